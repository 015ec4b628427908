//! A whole run: train, certify, export, report.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, ensure};
use bsnn::Model;
use bsnn::model::{Certificate, Metadata, Weights};
use indicatif::ProgressBar;

use crate::certify::certify;
use crate::config::Config;
use crate::{families, files, graph, report, training};

/// Where a run's files go.
pub struct Destination {
    /// The folder.
    pub folder: PathBuf,
    /// What the files' names begin with.
    pub name: String,
}

impl Destination {
    /// The run's file with this ending.
    pub fn file(&self, ending: &str) -> PathBuf {
        self.folder.join(format!("{}.{ending}", self.name))
    }
}

/// Trains a model and, if it meets its tolerance, writes its file and report.
///
/// A model that misses gets only a report, named `rejected.html`, and keeps its checkpoint. Any
/// earlier model and its report stay as they were.
pub fn train(
    config: &Config,
    destination: &Destination,
    bar: &ProgressBar,
    stop: &AtomicBool,
) -> Result<Model> {
    let config = &with_current_base(config, destination, bar, stop)?;
    let checkpoint = destination.file("checkpoint");
    let progress = training::train(config, &checkpoint, bar, stop)?;

    bar.set_message("certifying");
    let model =
        publish(config, config.layout().rounded(&progress.weights), &progress.losses, destination)?;
    std::fs::remove_file(&checkpoint)?;
    Ok(model)
}

/// A base of an earlier revision does not fit today's formula. It is trained again from the config in its own
/// file, and kept as `NAME.base.onnx`.
fn with_current_base(
    config: &Config,
    destination: &Destination,
    bar: &ProgressBar,
    stop: &AtomicBool,
) -> Result<Config> {
    let Some(base) =
        config.frozen.as_ref().filter(|base| base.revision() != base.family().revision())
    else {
        return Ok(config.clone());
    };
    let (text, seed) = (&base.metadata().config, base.metadata().seed);
    let beside = Destination {
        folder: destination.folder.clone(),
        name: format!("{}.base", destination.name),
    };
    let is_it = |model: &Model| {
        model.metadata().config == *text && model.revision() == model.family().revision()
    };
    let renewed = match Model::open(beside.file("onnx")).ok().filter(is_it) {
        Some(model) => model,
        None => train(&Config { seed, ..Config::parse(text)? }, &beside, bar, stop)
            .context("training network.european again, since it is of an earlier revision")?,
    };
    Ok(Config { frozen: Some(renewed), ..config.clone() })
}

/// Writes a model's weights again, under a certificate that this release has measured.
pub fn recertify(path: &Path, destination: &Destination) -> Result<Model> {
    let (model, mut config) = open(path)?;
    ensure!(
        model.revision() == model.family().revision(),
        "only a model of the current revision can be written again"
    );
    config.seed = model.metadata().seed;
    publish(&config, model.weights().clone(), &[], destination)
}

fn open(path: &Path) -> Result<(Model, Config)> {
    let model = Model::open(path).with_context(|| path.display().to_string())?;
    let config =
        Config::parse(&model.metadata().config).context("the config stored in the model")?;
    Ok((model, config))
}

fn publish(
    config: &Config,
    weights: Weights,
    losses: &[f64],
    destination: &Destination,
) -> Result<Model> {
    let mut metadata = Metadata {
        problem: config.problem.clone(),
        config: config.text.clone(),
        seed: config.seed,
        certificate: Certificate::default(),
    };
    let formula = families::graph(&config.problem, weights.depth());
    metadata.certificate = certify(
        &Model::from_parts(metadata.clone(), weights.clone(), formula)?,
        config,
        config.seed,
    )?;
    let file = graph::model_file(&metadata, &weights)?;
    // Loading it as a user would proves that the graph is the function that was certified.
    let model = Model::from_bytes(&file).context("the exported model does not load")?;
    let page = report::page(&model, config, &metadata.certificate, losses)?;

    if let Err(miss) = config.tolerance.accept(&metadata.certificate) {
        let report = destination.file("rejected.html");
        files::replace(&report, page.as_bytes())?;
        anyhow::bail!("{miss} (see {})", report.display());
    }
    // The model goes last, so that a full disk fails the run with the earlier one in place.
    files::replace(&destination.file("html"), page.as_bytes())?;
    files::replace(&destination.file("onnx"), &file)?;
    Ok(model)
}

/// Measures a model file on this seed's points and writes a report. The file is not touched. Returns the
/// new certificate, and whether it meets the tolerance in the file's own config.
pub fn validate(path: &Path, report: &Path, seed: u64) -> Result<(Certificate, Result<()>)> {
    let (model, config) = open(path)?;
    let certificate = certify(&model, &config, seed)?;
    files::replace(report, report::page(&model, &config, &certificate, &[])?.as_bytes())?;
    let verdict = config.tolerance.accept(&certificate);
    Ok((certificate, verdict))
}
