//! The training loop, and the checkpoints that let it resume.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressBar;
use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::random::{Purpose, stream};
use crate::{families, files};

const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(20);

/// Where a run stands. Carrying on from it gives the same bits as never having stopped.
#[derive(Serialize, Deserialize)]
pub struct Progress {
    /// What the weights depend on, to tell whether a checkpoint is this run's.
    run: String,
    /// The weights, flat.
    pub weights: Vec<f64>,
    optimiser_memory: Vec<f64>,
    /// The loss at each step so far.
    pub losses: Vec<f64>,
}

impl Progress {
    fn start(config: &Config) -> Self {
        // The tolerance is left out, so that changing it does not cost a finished run.
        let Config { problem, contract, seed, network, training, .. } = config;
        let revision = problem.family().revision();
        let [frozen, start] = [&config.frozen, &config.start]
            .map(|model| model.as_ref().map(|model| model.checksum()));
        let rng = &mut stream(*seed, Purpose::Weights, 0);
        Self {
            run: format!(
                "{problem:?} {contract:?} revision {revision} seed {seed} {:?} {frozen:?} {start:?} {training:?}",
                network.hidden
            ),
            weights: match &config.start {
                Some(model) => config.layout().widened(&model.weights().layers, rng),
                None => config.layout().random(rng),
            },
            optimiser_memory: Vec::new(),
            losses: Vec::new(),
        }
    }

    fn resume_or_start(config: &Config, checkpoint: &Path) -> Result<Self> {
        let fresh = Self::start(config);
        if !checkpoint.exists() {
            return Ok(fresh);
        }
        let read = || -> Result<Self> {
            let saved: Self = serde_json::from_slice(&std::fs::read(checkpoint)?)?;
            ensure!(
                saved.run == fresh.run && saved.weights.len() == fresh.weights.len(),
                "it belongs to a run with other settings"
            );
            Ok(saved)
        };
        read().with_context(|| {
            format!("cannot resume from {} (--restart discards it)", checkpoint.display())
        })
    }

    fn save(&self, checkpoint: &Path) -> Result<()> {
        files::replace(checkpoint, &serde_json::to_vec(self)?)
    }
}

/// Trains to the config's last step, from the checkpoint if there is one. If `stop` is set on the
/// way, it saves the checkpoint and fails.
pub fn train(
    config: &Config,
    checkpoint: &Path,
    bar: &ProgressBar,
    stop: &AtomicBool,
) -> Result<Progress> {
    let mut progress = Progress::resume_or_start(config, checkpoint)?;
    // Finds out now, not after the run, if the folder cannot be written to.
    progress.save(checkpoint)?;
    let optimiser = (families::recipe(config.problem.family()).optimiser)(config);
    let mut due = Instant::now() + CHECKPOINT_INTERVAL;
    bar.set_length(config.training.steps as u64);
    bar.set_position(progress.losses.len() as u64);
    bar.reset_eta();
    for step in progress.losses.len()..config.training.steps {
        if stop.load(Ordering::Relaxed) {
            progress.save(checkpoint)?;
            bail!(
                "interrupted at step {step}; the same command resumes from {}",
                checkpoint.display()
            );
        }
        let rng = &mut stream(config.seed, Purpose::Training, step);
        let loss = optimiser.step(step, &mut progress.weights, &mut progress.optimiser_memory, rng);
        if !(loss.is_finite() && progress.weights.iter().all(|&weight| (weight as f32).is_finite()))
        {
            std::fs::remove_file(checkpoint)?;
            bail!("training diverged at step {step}, with a loss of {loss:e}");
        }
        progress.losses.push(loss);
        bar.set_message(format!("loss {loss:.2e}"));
        bar.inc(1);
        let now = Instant::now();
        if now > due {
            progress.save(checkpoint)?;
            // A large network's checkpoint takes seconds to write, and is written less often.
            due = now + CHECKPOINT_INTERVAL.max(100 * now.elapsed());
        }
    }
    progress.save(checkpoint)?;
    Ok(progress)
}
