//! Training configs.

mod contract;
mod dynamics;
mod tolerance;

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bsnn::family::hedging::Exposure;
use bsnn::family::{MAX_DEPTH, MAX_WIDTH, Problem, Role};
use bsnn::{Family, Model};
use serde::Deserialize;
use toml::Table;

use crate::families::{self, recipe};
use crate::optimiser::Schedule;
use crate::weights::Layout;
use contract::Contract;
use tolerance::Tolerance;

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
    /// The one position that a hedging policy is for, if not its whole box.
    pub contract: Option<Exposure<f64>>,
    /// Decides the starting weights and every point drawn.
    pub seed: u64,
    /// The network to train.
    pub network: Network,
    /// The model to freeze into this one, once [`Config::open`] has read it.
    pub frozen: Option<Model>,
    /// The weights to start from, if not random ones, once [`Config::open`] has read them.
    pub start: Option<Model>,
    /// How long and how hard to train.
    pub training: Training,
    /// What the certificate may show.
    pub tolerance: Tolerance,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    family: Family,
    seed: u64,
    #[serde(rename = "box")]
    domain: Option<Table>,
    risk: Option<Table>,
    heston: Option<Table>,
    contract: Option<Contract>,
    network: Network,
    training: Training,
    tolerance: Tolerance,
}

/// The `[network]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Network {
    /// The widths of the hidden layers.
    pub hidden: Vec<usize>,
    /// The European model that an American one under Heston builds on.
    european: Option<PathBuf>,
    /// A model with the same layers or narrower ones, from whose weights to start.
    start: Option<PathBuf>,
}

/// The `[training]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Training {
    /// How many steps.
    pub steps: usize,
    /// How many fresh points, investors or contracts each step draws.
    pub points: usize,
    /// For hedging, how many paths each contract gets.
    pub paths: Option<usize>,
    /// For a policy, the learning rate at the first step.
    pub learning_rate: Option<f64>,
}

impl Config {
    /// Reads and checks a config file, and the model that it builds on.
    pub fn open(path: &Path) -> Result<Self> {
        let read = || {
            let mut text = String::new();
            std::fs::File::open(path)?.take(MAX_CONFIG_BYTES + 1).read_to_string(&mut text)?;
            ensure!(text.len() as u64 <= MAX_CONFIG_BYTES, "it is larger than 1 MB");
            let mut config = Self::parse(&text)?;
            if let Some(european) =
                config.network.european.as_ref().map(|name| path.with_file_name(name))
            {
                config = config
                    .with_base(&european)
                    .with_context(|| format!("network.european, {}", european.display()))?;
            }
            if let Some(start) = config.network.start.as_ref().map(|name| path.with_file_name(name))
            {
                config = config
                    .with_start(&start)
                    .with_context(|| format!("network.start, {}", start.display()))?;
            }
            Ok(config)
        };
        read().with_context(|| format!("config {}", path.display()))
    }

    /// Checks a config's text.
    pub fn parse(text: &str) -> Result<Self> {
        let family = toml::from_str::<Table>(text)?.remove("family");
        match family.as_ref().and_then(toml::Value::as_str) == Some(Family::Dynamics.name()) {
            true => dynamics::read(text)
                .and_then(|written| Self::checked(text, written))
                .map_err(|error| dynamics::located(error, text)),
            false => Self::checked(text, toml::from_str(text)?),
        }
    }

    fn checked(text: &str, written: Written) -> Result<Self> {
        let Written { family, seed, domain, risk, heston, contract, network, training, tolerance } =
            written;
        let long_variance =
            heston.as_ref().and_then(|heston| heston.get("long_variance")?.clone().try_into().ok());
        let (mut domain, place) = match (domain, contract) {
            (Some(domain), None) => (domain, "in [box]"),
            (None, Some(contract)) => (
                contract.domain(long_variance.unwrap_or(0.0)),
                "in the box that [contract] implies",
            ),
            _ => bail!("a config needs either a [box] or, for hedging, a [contract]"),
        };
        ensure!(
            family == Family::Hedging
                || risk.is_none()
                    && heston.is_none()
                    && contract.is_none()
                    && training.paths.is_none(),
            "[risk], [heston], [contract] and training.paths are only for the hedging family"
        );
        // What a policy was trained for is stored with its box.
        domain.extend(
            [("risk", risk), ("heston", heston)]
                .into_iter()
                .filter_map(|(name, table)| Some((name.to_owned(), table?.into()))),
        );
        let problem = match family.with_box(domain) {
            Err(error) if family == Family::Dynamics => bail!("{}", error.to_string().trim_end()),
            problem => problem.context(place)?,
        };
        let contract = contract.map(|contract| contract.exposure(problem.domain())).transpose()?;
        tolerance.check(&problem)?;
        let config = Self {
            text: text.to_owned(),
            problem,
            contract,
            seed,
            network,
            frozen: None,
            start: None,
            training,
            tolerance,
        };
        config.check_network()?;
        config.check_training()?;
        (recipe(family).check)(&config)?;
        Ok(config)
    }

    /// The network to train, and the frozen one.
    pub fn layout(&self) -> Layout {
        Layout::new(
            families::shape(&self.problem),
            &self.network.hidden,
            self.frozen.as_ref().map_or(&[], |model| &model.weights().layers),
        )
    }

    /// The schedule of a run, with this learning rate unless the config has its own.
    pub(crate) fn schedule(&self, usual_rate: f64) -> Schedule {
        let Training { steps, points, learning_rate, .. } = self.training;
        Schedule {
            layout: self.layout(),
            steps,
            points,
            learning_rate: learning_rate.unwrap_or(usual_rate),
            refines: self.start.is_some(),
        }
    }

    fn with_base(mut self, path: &Path) -> Result<Self> {
        let (model, family) = (Model::open(path)?, self.problem.family());
        ensure!(
            Some(model.family()) == family.builds_on(),
            "it is a {} model, on which {family} does not build",
            model.family()
        );
        self.frozen = Some(model);
        (recipe(family).check)(&self).map(|()| self)
    }

    fn with_start(mut self, path: &Path) -> Result<Self> {
        let (model, spans) = (Model::open(path)?, self.layout().spans);
        let layers = &model.weights().layers;
        let shape = layers.first().zip(layers.last());
        ensure!(
            model.family() == self.problem.family()
                && shape
                    .map(|(first, last)| (first.weights.len() / first.bias.len(), last.bias.len()))
                    == Some(families::shape(&self.problem))
                && layers.len() == spans.len()
                && layers.iter().zip(&spans).all(|(layer, span)| layer.bias.len() <= span.outputs),
            "it is not a network of this family with these layers, or narrower ones"
        );
        self.start = Some(model);
        Ok(self)
    }

    fn check_network(&self) -> Result<()> {
        let Network { hidden, european, .. } = &self.network;
        ensure!(
            (1..=MAX_DEPTH).contains(&hidden.len()),
            "network.hidden must have 1 to {MAX_DEPTH} layers"
        );
        ensure!(
            hidden.iter().all(|width| (1..=MAX_WIDTH).contains(width)),
            "network.hidden must have 1 to {MAX_WIDTH} neurons in each layer"
        );
        ensure!(
            european.is_some() == self.problem.family().builds_on().is_some(),
            "network.european is needed for the heston_american family, and only for it"
        );
        Ok(())
    }

    fn check_training(&self) -> Result<()> {
        let Training { steps, points, learning_rate, .. } = self.training;
        // With none, trained weights are only certified in this config's box.
        let least = usize::from(self.network.start.is_none());
        ensure!(
            (least..=MAX_STEPS).contains(&steps),
            "training.steps must be from {least} to {MAX_STEPS}"
        );
        let most = MAX_POINTS.min(MAX_JACOBIAN / self.layout().count());
        ensure!(
            (1..=most).contains(&points),
            "training.points must be from 1 to {most} for a network of this size"
        );
        let is_policy = self.problem.family().role() == Role::Policy;
        ensure!(
            is_policy || learning_rate.is_none(),
            "training.learning_rate is only for policies: surfaces are trained by Levenberg-Marquardt"
        );
        ensure!(
            learning_rate.is_none_or(|rate| rate > 0.0 && rate.is_finite()),
            "training.learning_rate must be positive"
        );
        Ok(())
    }
}
