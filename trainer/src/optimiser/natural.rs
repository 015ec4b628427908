//! The natural gradient, for a loss that depends on the weights only through one decision in each case.
//!
//! The loss's slope against each decision is treated as a residual, and a damped Gauss-Newton step
//! moves the weights to cancel a share of it. For the same simulated paths this fits a policy
//! several times more closely than Adam does.

use faer::linalg::solvers::Solve;
use faer::{ColRef, MatRef, Side};

use super::jacobian::{Batch, gram, linearise};
use super::{Optimiser, Schedule};
use crate::graph::Graph;
use crate::random::Random;

/// The damping, as a share of the squared slopes.
const DAMPING: f64 = 0.004;

/// Cases, with how the loss changes with the decision in each.
pub struct Slopes {
    /// The loss to report.
    pub loss: f64,
    /// The inputs of each case's decision.
    pub cases: Vec<Vec<f64>>,
    /// Each case's slope, over the loss's curvature: about how far its decision is too high.
    pub slopes: Vec<f64>,
}

/// A loss on simulated paths, seen through each case's first decision.
pub trait Decisions: Sync {
    /// How many cases are worth a thread's while.
    const CASES_PER_TASK: usize;

    /// From a case to its decision.
    fn policy(&self) -> &Graph;

    /// Draws and simulates up to `count` cases.
    fn slopes(
        &self,
        schedule: &Schedule,
        weights: &[f64],
        count: usize,
        rng: &mut Random,
    ) -> Slopes;
}

/// Minimises such a loss.
pub struct NaturalGradient<D>(pub D, pub Schedule);

impl<D: Decisions> Optimiser for NaturalGradient<D> {
    fn step(&self, step: usize, weights: &mut Vec<f64>, _: &mut Vec<f64>, rng: &mut Random) -> f64 {
        let Self(decisions, schedule) = self;
        let parts = schedule.in_tasks(D::CASES_PER_TASK, rng, |count, rng| {
            decisions.slopes(schedule, weights, count, rng)
        });
        let batches: Vec<_> =
            parts.iter().flat_map(|part| Batch::split(decisions.policy(), &part.cases)).collect();
        let slopes: Vec<_> = parts.iter().flat_map(|part| part.slopes.iter().copied()).collect();
        let (slopes, mut storage) = (ColRef::from_slice(&slopes), Vec::<f64>::new());
        linearise(&batches, &schedule.layout, weights, &mut storage);
        let transposed = MatRef::from_column_major_slice(&storage, weights.len(), slopes.nrows());

        let mut normal = gram(transposed);
        let damping = DAMPING * slopes.squared_norm_l2() + 1e-6;
        (0..weights.len()).for_each(|i| normal[(i, i)] += damping);
        let Ok(factor) = normal.llt(Side::Lower) else { return f64::NAN };
        let rate = schedule.rate_at(step);
        weights
            .iter_mut()
            .zip(factor.solve(transposed * slopes).iter())
            .for_each(|(weight, change)| *weight -= rate * change);
        parts.iter().map(|part| part.loss).sum::<f64>() / parts.len() as f64
    }
}
