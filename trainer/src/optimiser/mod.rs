//! Optimisers: Levenberg-Marquardt for equations; the natural gradient and Adam for simulated utility.

mod adam;
mod jacobian;
mod levenberg;
mod natural;

pub use adam::{Adam, Gradient, Simulation};
pub use levenberg::{Equation, Levenberg, Settling};
pub use natural::{Decisions, NaturalGradient, Slopes};

use rand::SeedableRng;
use rayon::prelude::*;

use crate::random::Random;
use crate::weights::Layout;

/// The size of a run.
#[derive(Clone)]
pub struct Schedule {
    /// The network.
    pub layout: Layout,
    /// How many steps the run has.
    pub steps: usize,
    /// How many points or cases each step draws.
    pub points: usize,
    /// The learning rate at the first step, if the optimiser has one.
    pub learning_rate: f64,
    /// Whether the weights start trained, so that bold early steps would only undo that.
    pub refines: bool,
}

impl Schedule {
    /// The learning rate falls to zero, which averages out the last steps' noise.
    fn rate_at(&self, step: usize) -> f64 {
        self.learning_rate * (1.0 - step as f64 / self.steps as f64).powi(2)
    }

    /// Shares a step's cases among the cores. The split does not depend on how many there are, so
    /// neither do the bits.
    fn in_tasks<R: Send>(
        &self,
        cases_per_task: usize,
        rng: &mut Random,
        task: impl Fn(usize, &mut Random) -> R + Sync,
    ) -> Vec<R> {
        let tasks = self.points.div_ceil(cases_per_task);
        let streams: Vec<_> = (0..tasks).map(|_| Random::from_rng(rng)).collect();
        streams.into_par_iter().map(|mut rng| task(self.points.div_ceil(tasks), &mut rng)).collect()
    }
}

/// Takes training steps.
pub trait Optimiser {
    /// Improves `weights` on fresh points, and returns the loss on them. `memory` is all that is kept
    /// between steps, and is empty at the first.
    fn step(
        &self,
        step: usize,
        weights: &mut Vec<f64>,
        memory: &mut Vec<f64>,
        rng: &mut Random,
    ) -> f64;
}
