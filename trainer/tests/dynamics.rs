//! Models that users write down: what is refused, and small ones trained and served.

use std::sync::atomic::AtomicBool;

use bsnn::family::dynamics::DynamicsBox;
use bsnn::{Contract, Engine, Exercise, Market, Model, OptionType, Parameters};
use indicatif::ProgressBar;
use rand::RngExt;
use rand::seq::IndexedRandom;
use trainer::config::Config;
use trainer::random::{Purpose, stream};
use trainer::run::{self, Destination};

const SABR: &str = include_str!("../../models/sabr.toml");
const CEV: &str = include_str!("../../examples/cev.toml");

fn with_vol(vol: &str) -> String {
    CEV.replace("alpha * forward^(beta - 1)", vol)
}

#[test]
fn a_fault_is_refused_with_its_place() {
    let nested = format!("{}alpha{} * beta", "(".repeat(17), ")".repeat(17));
    for (config, words) in [
        (
            with_vol("alpha * forwrd^beta"),
            "line 6: dynamics.vol: at character 9 of \"alpha * forwrd^beta\", \"forwrd\" is not",
        ),
        (with_vol("alpha * forward**beta"), "at character 17"),
        (with_vol("alpha * (beta"), "bracket open"),
        (with_vol("alpha beta"), "at character 7"),
        (with_vol("alpha"), "line 13: box.beta is a parameter that no expression names"),
        (with_vol(&nested), "more than 16 brackets"),
        (with_vol(&["alpha * beta"; 40].join(" + ")), "longer than 400"),
        (with_vol("alpha - beta"), "line 6: dynamics.vol is not positive"),
        (with_vol("sqrt(beta - alpha)"), "is not finite"),
        (with_vol("1e-6 * beta / (alpha - 0.3123)^2 + 0.1"), "dynamics.vol is not"),
        (
            SABR.replace("\"rho\"", "\"2 * rho\""),
            "line 10: dynamics.correlation is beyond ±1 somewhere in the box: it is -1.6",
        ),
        (SABR.replace("drift = \"0\"", ""), "dynamics.drift is needed"),
        (SABR.replace("drift =", "trend ="), "line 8: dynamics.trend is not"),
        (SABR.replace("forward = [0.7, 1.4]", ""), "box.forward is needed"),
        (SABR.replace("nu", "spot"), "spot means something else"),
        (SABR.replace("[0.1, 1.0]", "0.5"), "line 18: box.nu must be two numbers"),
    ] {
        let message = format!("{:#}", Config::parse(&config).unwrap_err());
        assert!(message.contains(words), "wanted {words} in {message}");
    }
}

fn parsed(vol: &str) -> Result<bsnn::family::Problem, serde_json::Error> {
    let domain = serde_json::json!({"name": "x", "dynamics": {"vol": format!("{vol} + 0 * a")}, "forward": [1, 2], "expiry": [1, 2], "deviations": [0, 1], "a": [0, 1]});
    bsnn::Family::Dynamics.with_box(domain)
}

#[test]
fn operators_bind_as_in_mathematics() {
    for (text, wanted) in [
        ("-a^2", -9.0),
        ("2^a^2", 512.0),
        ("a^-2 * 18", 2.0),
        ("(-a)^3", -27.0),
        ("a - 1 - 1", 1.0),
        ("12 / a / 2", 2.0),
        ("1 + - forward*a", -5.0),
        (" exp (log(a))+sqrt(.4e1)", 5.0),
    ] {
        let found: f64 = parsed(text).unwrap().domain::<DynamicsBox>().dynamics.vol(2.0, &[3.0]);
        assert!((found - wanted).abs() < 1e-9, "{text} is {found}");
    }
}

#[test]
fn any_text_is_read_or_refused() {
    let pieces = [
        "a", "forward", "1", "2.5", "1e999", "+", "-", "*", "/", "^", "(", ")", "sqrt(", "exp",
        "log(", " ", "é", ".", "nan", "\0", "-------",
    ];
    let (rng, mut accepted) = (&mut stream(1, Purpose::Report, 0), 0);
    for _ in 0..100_000 {
        let length = if rng.random_bool(0.01) { 300 } else { 7 };
        let text: String =
            (0..rng.random_range(1..length)).map(|_| *pieces.choose(rng).unwrap()).collect();
        match parsed(&text) {
            Ok(problem) => accepted += usize::from(!problem.inputs_at(&mut || 0.5).is_empty()),
            Err(error) => assert!(error.to_string().starts_with("dynamics.vol: "), "{error}"),
        }
    }
    assert!((3_000..50_000).contains(&accepted), "{accepted}");
}

fn train(config: &str) -> (anyhow::Result<Model>, bool) {
    let folder = tempfile::tempdir().unwrap();
    let destination = Destination { folder: folder.path().into(), name: "model".into() };
    let model = run::train(
        &Config::parse(config).unwrap(),
        &destination,
        &ProgressBar::hidden(),
        &AtomicBool::new(false),
    );
    (model, destination.file("onnx").exists())
}

#[test]
fn a_small_model_is_trained_and_served_beside_another_and_a_bad_one_is_not_written() {
    let small = |steps| {
        format!("{CEV}[network]\nhidden = [10, 10]\n[training]\nsteps = {steps}\npoints = 600\n")
    };
    let (bad, is_written) = train(&small(1));
    assert!(bad.unwrap_err().to_string().contains("price.max") && !is_written);

    let sabr = Model::from_bytes(include_bytes!("../../models/sabr.onnx")).unwrap();
    let config = Config::parse(SABR).unwrap();
    assert!(
        sabr.metadata().config == config.text
            && config.tolerance.accept(&sabr.metadata().certificate).is_ok()
    );
    let engine = Engine::without_models()
        .with_model(train(&small(150)).0.unwrap())
        .with_model(sabr)
        .without_solvers();
    let put = Contract {
        option_type: OptionType::Put,
        exercise: Exercise::European,
        strike: 0.9,
        expiry: 1.0,
    };
    let models = [
        Parameters::new("cev", &[0.3, 0.5]).unwrap(),
        Parameters::new("sabr", &[0.3, 0.5, 0.1, 0.0]).unwrap(),
    ];
    let book: Vec<_> = models
        .iter()
        .cycle()
        .take(9)
        .map(|model| (put, Market { spot: 1.0, parameters: Some(model), ..Market::default() }))
        .collect();
    let prices: Vec<_> = engine.price_batch(&book).into_iter().map(Result::unwrap).collect();
    // With next to no vol of vol, SABR is CEV.
    assert!(
        prices[0] != prices[1] && prices[0] == prices[8] && (prices[0] - prices[1]).abs() < 5e-4,
        "{prices:?}"
    );
}
