//! The trainer's command line.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::{Context, Result};
use bsnn::Model;
use bsnn::family::allocation::Allocation;
use clap::{Parser, Subcommand};
use indicatif::{ProgressBar, ProgressStyle};
use trainer::certify::allocation::AllocationAudit;
use trainer::config::Config;
use trainer::run::{self, Destination};
use trainer::wealth;

/// What is trained when no command is given.
const DEFAULT_CONFIGS: [&str; 4] = [
    include_str!("../../models/european.toml"),
    include_str!("../../models/log_utility.toml"),
    include_str!("../../models/power_utility.toml"),
    include_str!("../../models/exponential_utility.toml"),
];
const EXAMPLE_PATHS: usize = 200_000;

/// Trains, certifies and exports bsnn's models. With no command, trains the European surface and the
/// portfolio policies.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// The folder for models, reports and checkpoints
    #[arg(long, global = true, default_value = "out", value_name = "FOLDER")]
    out: PathBuf,
    /// Discard a checkpoint instead of resuming from it
    #[arg(long, global = true)]
    restart: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Train a model from a TOML config, and write it with its report
    Train {
        /// The config; the files written take its name
        config: PathBuf,
        /// Use this seed in place of the config's
        #[arg(long)]
        seed: Option<u64>,
    },
    /// Measure a model file on new points, check it against its own tolerance, and write a report
    Validate {
        /// The ONNX file, which is left as it is
        model: PathBuf,
        /// Draw the points from this seed, not a random one; the model's own repeats its certificate
        #[arg(long)]
        seed: Option<u64>,
    },
    /// Write a model again, with the same weights and a certificate measured by this release
    Recertify {
        /// The ONNX file
        model: PathBuf,
    },
}

static STOP: AtomicBool = AtomicBool::new(false);

fn main() -> ExitCode {
    match execute(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn execute(arguments: &Arguments) -> Result<()> {
    let named_after = |path: &Path| Destination {
        folder: arguments.out.clone(),
        name: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
    };
    match &arguments.command {
        Some(Command::Validate { model, seed }) => {
            let seed = seed.unwrap_or_else(|| rand::random::<u32>().into());
            let report = named_after(model).file("validation.html");
            let (certificate, verdict) = run::validate(model, &report, seed)?;
            println!("{certificate}points from seed {seed}, report in {}", report.display());
            verdict
        }
        Some(Command::Recertify { model }) => {
            print!("{}", run::recertify(model, &named_after(model))?.metadata().certificate);
            Ok(())
        }
        Some(Command::Train { config: path, seed }) => {
            let mut config = Config::open(path)?;
            config.seed = seed.unwrap_or(config.seed);
            stop_on_interrupt()?;
            train(&config, &named_after(path), arguments.restart)
        }
        None => {
            stop_on_interrupt()?;
            DEFAULT_CONFIGS.into_iter().try_for_each(|text| {
                let config = Config::parse(text)?;
                train(
                    &config,
                    &named_after(config.problem.family().name().as_ref()),
                    arguments.restart,
                )
            })
        }
    }
}

/// The first Ctrl-C ends the run after its current step; a second ends it at once.
fn stop_on_interrupt() -> Result<()> {
    let handler = || {
        if STOP.swap(true, Ordering::Relaxed) {
            std::process::exit(130);
        }
    };
    Ok(ctrlc::set_handler(handler)?)
}

fn train(config: &Config, destination: &Destination, restart: bool) -> Result<()> {
    let checkpoint = destination.file("checkpoint");
    if restart && checkpoint.exists() {
        std::fs::remove_file(&checkpoint)
            .with_context(|| format!("cannot remove {}", checkpoint.display()))?;
    }
    let style =
        ProgressStyle::with_template("{prefix:20} {wide_bar} {pos}/{len} {msg} {eta} left")?;
    let bar = ProgressBar::no_length().with_style(style).with_prefix(destination.name.clone());
    let started = Instant::now();
    let model = run::train(config, destination, &bar, &STOP).context(destination.name.clone());
    bar.finish_and_clear();
    let model = model?;
    println!(
        "{}: done in {:.0?}, report in {}",
        destination.file("onnx").display(),
        started.elapsed(),
        destination.file("html").display()
    );
    print!("{}", model.metadata().certificate);
    print_standard_example(&model)?;
    println!();
    Ok(())
}

fn print_standard_example(model: &Model) -> Result<()> {
    let Some(problem) = model.problem().any_domain().downcast_ref::<Allocation>() else {
        return Ok(());
    };
    let investor = wealth::standard_example(problem.utility);
    if problem.admit(&investor).is_ok() {
        let paths = wealth::simulate(&AllocationAudit::new(model), investor, EXAMPLE_PATHS)?;
        let (mean, deviation) = wealth::mean_and_deviation(&paths);
        println!(
            "standard example (wealth 100, drift 8%, vol 20%, one year), {EXAMPLE_PATHS} paths"
        );
        println!("  terminal wealth has mean {mean:.2} and deviation {deviation:.2}");
    }
    Ok(())
}
