//! Training configs.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use bsnn::Family;
use bsnn::family::{MAX_DEPTH, MAX_WIDTH, Problem};
use bsnn::model::Certificate;
use serde::Deserialize;

use crate::certify;
use crate::weights::Layout;

const MAX_CONFIG_BYTES: u64 = 1 << 20;
const MAX_STEPS: usize = 10_000_000;
const MAX_POINTS: usize = 1_000_000;
/// A Jacobian holds points × weights doubles: 8 GB at this limit.
const MAX_JACOBIAN: usize = 1 << 30;

/// A checked config.
#[derive(Clone, Debug)]
pub struct Config {
    /// The TOML as written, which the model file keeps.
    pub text: String,
    /// The family and its box.
    pub problem: Problem,
    /// Decides the starting weights and every point drawn.
    pub seed: u64,
    /// The widths of the hidden layers.
    pub hidden: Vec<usize>,
    /// How long and how hard to train.
    pub training: Training,
    tolerance: BTreeMap<String, Tolerance>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    family: Family,
    seed: u64,
    #[serde(rename = "box")]
    domain: toml::Table,
    network: Network,
    training: Training,
    tolerance: BTreeMap<String, Tolerance>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Network {
    hidden: Vec<usize>,
}

/// The `[training]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Training {
    /// How many steps.
    pub steps: usize,
    /// How many fresh points, or cases, each step draws.
    pub points: usize,
    learning_rate: Option<f64>,
}

/// The largest figures that the certificate may show for one measure.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Tolerance {
    rms: Option<f64>,
    p99: Option<f64>,
    max: Option<f64>,
}

impl Tolerance {
    fn limits(&self) -> impl Iterator<Item = (usize, &str, f64)> {
        let all = [("rms", self.rms), ("p99", self.p99), ("max", self.max)];
        all.into_iter().enumerate().filter_map(|(index, (name, limit))| Some((index, name, limit?)))
    }
}

impl Config {
    /// Reads and checks a config file.
    pub fn open(path: &Path) -> Result<Self> {
        let read = || {
            let mut text = String::new();
            std::fs::File::open(path)?.take(MAX_CONFIG_BYTES + 1).read_to_string(&mut text)?;
            ensure!(text.len() as u64 <= MAX_CONFIG_BYTES, "it is larger than 1 MB");
            Self::parse(&text)
        };
        read().with_context(|| format!("config {}", path.display()))
    }

    /// Checks a config's text.
    pub fn parse(text: &str) -> Result<Self> {
        let Written { family, seed, domain, network, training, tolerance } = toml::from_str(text)?;
        let problem = Problem::read(family, domain).context("in [box]")?;
        let config = Self { text: text.to_owned(), problem, seed, hidden: network.hidden, training, tolerance };
        config.check_training()?;
        config.check_tolerance()?;
        Ok(config)
    }

    /// The network to train.
    pub fn layout(&self) -> Layout {
        Layout::new(self.problem.network_shape(), &self.hidden)
    }

    /// A policy's first learning rate.
    pub fn learning_rate(&self) -> f64 {
        self.training.learning_rate.unwrap_or(if matches!(self.problem, Problem::Allocation(_)) { 0.4 } else { 0.01 })
    }

    fn check_training(&self) -> Result<()> {
        let Training { steps, points, learning_rate } = self.training;
        ensure!((1..=MAX_DEPTH).contains(&self.hidden.len()), "network.hidden must have 1 to {MAX_DEPTH} layers");
        ensure!(self.hidden.iter().all(|width| (1..=MAX_WIDTH).contains(width)), "network.hidden must have 1 to {MAX_WIDTH} neurons in each layer");
        ensure!((1..=MAX_STEPS).contains(&steps), "training.steps must be from 1 to {MAX_STEPS}");
        ensure!((1..=MAX_POINTS).contains(&points), "training.points must be from 1 to {MAX_POINTS}");
        if matches!(self.problem, Problem::European(_) | Problem::American(_)) {
            ensure!(learning_rate.is_none(), "training.learning_rate is only for policies: surfaces are trained by Levenberg-Marquardt");
        }
        let most = MAX_JACOBIAN / self.layout().count();
        ensure!(points <= most, "training.points must be at most {most} for a network of this size");
        let rate = self.learning_rate();
        ensure!(rate > 0.0 && rate.is_finite(), "training.learning_rate must be positive");
        Ok(())
    }

    fn check_tolerance(&self) -> Result<()> {
        let (errors, violations) = certify::measures(&self.problem);
        for (name, tolerance) in &self.tolerance {
            let is_violation = violations.contains(&name.as_str());
            ensure!(is_violation || errors.contains(&name.as_str()), "tolerance.{name} is not a measure of this family: it has {}", [errors.as_slice(), violations].concat().join(", "));
            for (_, statistic, limit) in tolerance.limits() {
                ensure!(limit >= 0.0 && limit.is_finite(), "tolerance.{name}.{statistic} must be finite and not negative");
                ensure!(!is_violation || statistic == "max", "tolerance.{name} has only a max");
            }
        }
        ensure!(self.tolerance.values().flat_map(Tolerance::limits).next().is_some(), "tolerance must set at least one limit, such as {}.max", errors[0]);
        Ok(())
    }

    /// Fails, naming each figure, if the certificate misses the tolerance.
    pub fn accept(&self, certificate: &Certificate) -> Result<()> {
        let mut misses = Vec::new();
        for (name, tolerance) in &self.tolerance {
            let errors = certificate.errors.get(name).map(|errors| [errors.rms, errors.p99, errors.max]);
            let figures = errors.or(certificate.violations.get(name).map(|&worst| [worst; 3])).unwrap_or([f64::INFINITY; 3]);
            let missed = tolerance.limits().filter(|&(index, _, limit)| figures[index] > limit);
            misses.extend(missed.map(|(index, statistic, limit)| format!("{name}.{statistic} is {:.2e}, above {limit:e}", figures[index])));
        }
        if !misses.is_empty() {
            bail!("the model misses its tolerance: {}", misses.join("; "));
        }
        Ok(())
    }
}
