//! Whole runs of the trainer's command, on small models.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use bsnn::{Engine, Investor, Model, Utility};
use rand::RngExt;
use rand::seq::{IndexedMutRandom, IndexedRandom};
use tempfile::TempDir;
use trainer::config::Config;
use trainer::random::{Purpose, stream};

const TEXTBOOK: &str = include_str!("../../examples/textbook.toml");
const LOG_UTILITY: &str = include_str!("../../models/log_utility.toml");

/// A folder with a config in it, named `model.toml`, that is also where runs write.
struct Workshop(TempDir);

impl Workshop {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn file(&self, ending: &str) -> PathBuf {
        self.0.path().join(format!("model.{ending}"))
    }

    fn command(&self, action: &str, file: &Path) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_trainer"));
        command.arg(action).arg(file).arg("--out").arg(self.0.path());
        command
    }

    fn training(&self, config: &str) -> Command {
        fs::write(self.file("toml"), config).unwrap();
        self.command("train", &self.file("toml"))
    }

    fn train(&self, config: &str) -> Model {
        let output = self.training(config).output().unwrap();
        assert!(output.status.success(), "{}", errors(&output));
        Model::open(self.file("onnx")).unwrap()
    }

    fn refusal(&self, config: &str) -> String {
        let output = self.training(config).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        errors(&output)
    }
}

fn errors(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// The config with the line that sets a key replaced.
fn with(config: &str, line: &str) -> String {
    let key = line.split_inclusive('=').next().unwrap();
    assert!(config.lines().any(|old| old.starts_with(key)), "no {key}");
    config
        .lines()
        .map(|old| if old.starts_with(key) { line } else { old })
        .collect::<Vec<_>>()
        .join("\n")
}

#[test]
fn the_textbook_case_trains_and_validates_and_its_report_stands_alone() {
    let workshop = Workshop::new();
    let model = workshop.train(&format!("{TEXTBOOK}# <script>alert(1)</script>"));
    assert!(model.metadata().certificate.errors["price"].max < 2e-6);
    let report = fs::read_to_string(workshop.file("html")).unwrap();
    assert!(report.matches("<svg").count() >= 10 && report.contains(model.checksum()));
    assert!(!report.contains("<script") && !report.contains("src=") && !report.contains("href="));

    for seed in [model.metadata().seed, 99] {
        let mut command = workshop.command("validate", &workshop.file("onnx"));
        let output = command.arg(format!("--seed={seed}")).output().unwrap();
        assert!(output.status.success(), "{}", errors(&output));
        let stored = model.metadata().certificate.to_string();
        assert_eq!(String::from_utf8_lossy(&output.stdout).contains(&stored), seed != 99);
    }
    assert!(
        workshop.command("recertify", &workshop.file("onnx")).output().unwrap().status.success()
    );
    assert_eq!(Model::open(workshop.file("onnx")).unwrap().checksum(), model.checksum());
    assert!(workshop.file("validation.html").exists() && !workshop.file("checkpoint").exists());

    let unchanged = with(TEXTBOOK, "steps = 0");
    assert!(workshop.refusal(&unchanged).contains("training.steps"));
    let again =
        workshop.train(&unchanged.replace("[network]", "[network]\nstart = \"model.onnx\""));
    assert_eq!(again.weights(), model.weights());
}

#[test]
fn three_seeds_each_meet_the_european_tolerance_over_the_whole_box() {
    let train = |seed| {
        Workshop::new()
            .train(&with(include_str!("../../models/european.toml"), &format!("seed = {seed}")))
    };
    let [first, second, third] = [11, 12, 13].map(train);
    assert!(first.weights() != second.weights() && second.weights() != third.weights());
}

#[cfg(unix)]
#[test]
fn an_interrupted_run_resumes_to_the_same_bytes_on_any_number_of_threads() {
    let config = with(TEXTBOOK, "steps = 600");
    let (unbroken, broken) = (Workshop::new(), Workshop::new());
    let running = broken.training(&config).stderr(Stdio::piped()).spawn().unwrap();
    while !broken.file("checkpoint").exists() {
        std::thread::yield_now();
    }
    std::thread::sleep(std::time::Duration::from_millis(50));
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -INT {}", running.id())])
            .status()
            .unwrap()
            .success()
    );
    let message = errors(&running.wait_with_output().unwrap());
    assert!(message.contains("interrupted at step") && !broken.file("onnx").exists(), "{message}");

    assert!(broken.refusal(&with(&config, "seed = 2")).contains("other settings"));
    assert!(
        broken.training(&config).env("RAYON_NUM_THREADS", "1").output().unwrap().status.success()
    );
    assert_eq!(
        unbroken.train(&config).checksum(),
        Model::open(broken.file("onnx")).unwrap().checksum()
    );
}

#[test]
fn a_run_that_misses_or_diverges_leaves_the_earlier_model() {
    let workshop = Workshop::new();
    fs::write(workshop.file("onnx"), "earlier").unwrap();
    let message = workshop.refusal(&with(TEXTBOOK, "steps = 2"));
    assert!(message.contains("price.max") && workshop.file("rejected.html").exists(), "{message}");
    fs::remove_file(workshop.file("checkpoint")).unwrap();
    let message =
        workshop.refusal(&LOG_UTILITY.replace("[training]", "[training]\nlearning_rate = 1e60"));
    assert!(message.contains("diverged"), "{message}");
    assert_eq!(fs::read(workshop.file("onnx")).unwrap(), b"earlier");
}

/// A limit on file size cuts the write short, as a full disk does; by default it also kills the
/// process in the middle of that write.
#[cfg(unix)]
#[test]
fn a_write_that_is_cut_short_leaves_the_earlier_model() {
    for (prelude, killed) in [("trap '' XFSZ;", false), ("", true)] {
        let workshop = Workshop::new();
        fs::write(workshop.file("onnx"), "earlier").unwrap();
        let training = workshop.training(&with(&with(TEXTBOOK, "steps = 60"), "price.max = 1e-3"));
        let mut limited = Command::new("sh");
        limited
            .args(["-c", &format!("{prelude} ulimit -c 0; ulimit -f 16; exec \"$@\""), "sh"])
            .arg(training.get_program())
            .args(training.get_args());
        let output = limited.output().unwrap();
        assert!(
            if killed {
                output.status.code().is_none()
            } else {
                errors(&output).contains("cannot write")
            },
            "{output:?}"
        );
        assert_eq!(fs::read(workshop.file("onnx")).unwrap(), b"earlier");
    }
}

#[test]
fn a_config_can_allow_short_sales_and_leverage() {
    let config = LOG_UTILITY.replace("fraction = [0.0, 1.0]", "fraction = [-1.0, 2.0]");
    let engine = Engine::without_models().with_model(Workshop::new().train(&config));
    for (drift, expected) in [(-0.05, -1.0), (-0.02, -0.5), (0.06, 1.5), (0.2, 2.0)] {
        let fraction = engine
            .allocate(&Investor {
                utility: Utility::Log,
                wealth: 1.0,
                horizon: 1.0,
                drift,
                vol: 0.2,
                rate: 0.0,
            })
            .unwrap()
            .fraction;
        assert!((fraction - expected).abs() < 0.03, "{fraction} at drift {drift}");
    }
}

#[test]
fn a_bad_config_is_refused_by_name() {
    let doubting = |keys: &str| {
        include_str!("../../models/heston_european.toml")
            .replace("[box]", &format!("[box]\ndoubts = [{{ {keys} }}]"))
    };
    for (config, name) in [
        (TEXTBOOK.replace("steps", "stepz"), "stepz"),
        (TEXTBOOK.replace("dividend_yield", "dividend_yeild"), "dividend_yeild"),
        (TEXTBOOK.replace("price.max", "prize.max"), "tolerance.prize"),
        (TEXTBOOK.replace("price.max", "price.worst"), "worst"),
        (
            TEXTBOOK.replace("[training]", "[training]\nlearning_rate = 0.1"),
            "training.learning_rate",
        ),
        (LOG_UTILITY.replace("[box]", "[box]\nexponent = [0.0, 0.5]"), "box.exponent"),
        (with(TEXTBOOK, "family = \"bermudan\""), "bermudan"),
        (with(TEXTBOOK, "vol = [0.4, 0.2]"), "box.vol"),
        (with(TEXTBOOK, "vol = [0.2, 0.3, 0.4]"), "vol"),
        (with(TEXTBOOK, "expiry = [-1.0, 1.0]"), "box.expiry"),
        (with(TEXTBOOK, "rate = [nan, 0.1]"), "box.rate"),
        (with(TEXTBOOK, "hidden = [500]"), "network.hidden"),
        (
            with(
                &with(include_str!("../../models/american.toml"), "rate = [0, 0]"),
                "dividend_yield = [0, 0]",
            ),
            "no early exercise",
        ),
        (with(TEXTBOOK, "points = 0"), "training.points"),
        (doubting("powers = { expiri = 1 }, above = 1, up_to = 0, fade = 1"), "expiri"),
        (doubting("powers = { expiry = 1 }, above = 1, up_to = 0, fade = 0"), "fade"),
        (doubting("powers = { expiry = 1 }, above = 1, up_to = 0, fade = 1"), "heston_american"),
    ] {
        let message = Workshop::new().refusal(&config);
        assert!(message.contains(name), "{name} is not in: {message}");
    }
}

/// Each case changes a few values or bytes of a good config. Whatever is accepted must be safe to draw from.
#[test]
fn a_mangled_config_is_refused_or_describes_a_usable_box() {
    const VALUES: [&str; 12] = [
        "0",
        "-1",
        "1e300",
        "nan",
        "inf",
        "9999999999999",
        "[]",
        "[0, 0]",
        "[0.0, 1e300]",
        "[1, 0]",
        "\"x\"",
        "{}",
    ];
    let configs = [
        TEXTBOOK,
        include_str!("../../models/power_utility.toml"),
        include_str!("../../models/hedging.toml"),
        include_str!("../../models/heston_european.toml"),
        include_str!("../../models/book_hedging.toml"),
        include_str!("../../examples/heston_shortfall.toml"),
    ];
    let (rng, mut accepted) = (&mut stream(7, Purpose::Report, 0), 0);
    for case in 0..20_000 {
        let mut lines: Vec<_> = configs[case % configs.len()].lines().map(String::from).collect();
        for _ in 0..rng.random_range(1..3) {
            let line = lines.choose_mut(rng).unwrap();
            match line.find('=') {
                Some(place) if rng.random() => {
                    line.replace_range(place + 1.., VALUES.choose(rng).unwrap())
                }
                _ => line.insert(
                    line.floor_char_boundary(rng.random_range(0..=line.len())),
                    rng.random_range(' '..='~'),
                ),
            }
        }
        let text = lines.join("\n");
        if let Ok(config) = Config::parse(&text) {
            let inputs = config.problem.inputs_at(&mut || rng.random());
            assert!(inputs.iter().all(|input| input.is_finite()), "{inputs:?} from {text}");
            accepted += 1;
        }
    }
    assert!((1_000..19_000).contains(&accepted), "{accepted}");
}

#[test]
fn each_shipped_model_was_trained_by_the_config_beside_it_and_meets_it() {
    for family in bsnn::Family::SHIPPED {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../models").join(family.name());
        let config = Config::open(&path.with_extension("toml")).unwrap();
        let model = Model::open(path.with_extension("onnx")).unwrap();
        assert_eq!(
            (&model.metadata().config, model.metadata().seed),
            (&config.text, config.seed),
            "{family}"
        );
        config.tolerance.accept(&model.metadata().certificate).unwrap();
    }
}

#[test]
fn every_released_config_opens_and_describes_the_box_of_its_model() {
    let released = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/released");
    let files = ["models", "configs"]
        .into_iter()
        .flat_map(|folder| fs::read_dir(released.join(folder)).unwrap());
    let configs: Vec<_> = files
        .map(|file| file.unwrap().path())
        .filter(|path| path.extension().unwrap() == "toml")
        .collect();
    assert_eq!(configs.len(), 11);
    for path in configs {
        let config = Config::open(&path).unwrap();
        if path.parent().unwrap().ends_with("models") {
            let model = Model::open(path.with_extension("onnx")).unwrap();
            assert_eq!(
                (&config.problem, &config.text),
                (model.problem(), &model.metadata().config)
            );
            config.tolerance.accept(&model.metadata().certificate).unwrap();
        }
    }
}

#[test]
fn the_hedging_examples_meet_their_tolerances_and_are_served_by_the_same_call() {
    let one = Workshop::new().train(include_str!("../../examples/one_contract.toml"));
    assert!(one.metadata().certificate.errors["excess"].max < 0.02);

    let workshop = Workshop::new();
    let engine = Engine::without_models()
        .with_model(workshop.train(include_str!("../../examples/heston_shortfall.toml")));
    assert!(fs::read_to_string(workshop.file("html")).unwrap().contains("whalley_wilmott"));
    let (option_type, variance) = (bsnn::OptionType::Call, 0.04);
    let hedger = bsnn::Hedger {
        option_type,
        spot: 100.0,
        strike: 100.0,
        expiry: 0.1,
        vol: 0.0,
        variance,
        rate: 0.0,
        cost: 0.002,
        risk_aversion: 0.0,
        rebalance: 0.004,
        quantity: -50.0,
        position: 0.0,
    };
    assert!((10.0..30.0).contains(&engine.hedge(&hedger).unwrap().target));
    assert_ne!(engine.hedge(&hedger), engine.hedge(&bsnn::Hedger { variance: 0.09, ..hedger }));
    assert_eq!(
        engine.hedge(&bsnn::Hedger { vol: 0.2, ..hedger }),
        Err(bsnn::Error::PolicyReadsVariance)
    );
}

#[test]
fn a_mean_variance_policy_trains_over_a_box() {
    let mut config =
        include_str!("../../models/hedging.toml").split("[tolerance]").next().unwrap().to_owned();
    for line in [
        "measure = \"mean_variance\"",
        "trades = [0, 8]",
        "cost = [0.003, 0.006]",
        "aversion = [5, 10]",
        "hidden = [8, 8]",
        "steps = 200",
        "points = 4",
        "paths = 200",
    ] {
        config = with(&config, line);
    }
    let model = Workshop::new().train(&format!("{config}\n[tolerance]\nfriction_ratio.mean = 1.0"));
    assert!(model.metadata().certificate.errors["friction_ratio"].mean > 0.1);
}

/// A few steps of each remaining equation, in a narrow box, which is enough to see it learn.
#[test]
fn the_american_and_heston_equations_train() {
    let shrink = |config: &str, lines: &[&str], limit: &str| {
        let common = [
            "hidden = [8, 8]",
            "steps = 60",
            "points = 800",
            "expiry = [0.2, 0.5]",
            "rate = [0.04, 0.06]",
            "dividend_yield = [0.0, 0.02]",
        ];
        let config = common
            .iter()
            .chain(lines)
            .fold(config.split("[tolerance]").next().unwrap().to_owned(), |config, line| {
                with(&config, line)
            });
        format!("{config}\n[tolerance]\nprice.rms = {limit}")
    };
    Workshop::new().train(&shrink(
        include_str!("../../models/american.toml"),
        &["vol = [0.2, 0.3]"],
        "2e-5",
    ));
    let narrow = [
        "variance = [0.04, 0.09]",
        "long_variance = [0.04, 0.09]",
        "vol_of_vol = [0.3, 0.4]",
        "mean_reversion = [1.0, 2.0]",
        "correlation = [-0.6, -0.4]",
    ];
    let workshop = Workshop::new();
    let scaled = [
        "hidden = [8, 8]",
        "steps = 60",
        "points = 800",
        "total_vol = [0.1, 0.2]",
        "reversion = [0.0, 1.0]",
        "straying = [0.0, 1.0]",
    ];
    let european =
        include_str!("../../models/heston_european.toml").split("[tolerance]").next().unwrap();
    let european = scaled.iter().fold(european.to_owned(), |config, line| with(&config, line));
    workshop.train(&format!("{european}\n[tolerance]\nprice.rms = 1e-4"));

    // A base whose box is in years, and whose formula is an earlier one.
    workshop.train(&shrink(
        include_str!("../../tests/released/models/heston_european.toml"),
        &narrow,
        "1e-4",
    ));
    let mut base = fs::read(workshop.file("onnx")).unwrap();
    base.truncate(base.len() - bsnn::model::seal(Vec::new()).len());
    let key = b"bsnn.revision\x12\x01";
    let place = base.windows(key.len()).position(|window| window == key).unwrap();
    base[place + key.len()] -= 1;
    fs::write(workshop.file("base"), bsnn::model::seal(base)).unwrap();
    let american = with(
        include_str!("../../tests/released/models/heston_american.toml"),
        "european = \"model.base\"",
    );
    assert!(workshop.refusal(&american).contains("does not cover"));
    workshop.train(&shrink(&american, &narrow, "2e-4"));
    assert_eq!(
        Model::open(workshop.file("base.onnx")).unwrap().revision(),
        bsnn::Family::HestonEuropean.revision()
    );
}
