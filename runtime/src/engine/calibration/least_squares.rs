//! Levenberg-Marquardt in a few bounded unknowns.

use std::array::from_fn;

use bsnn_core::option::MAX_PARAMETERS as N;
use bsnn_core::{Error, Range};
use bsnn_solvers::solve_linear;

const MAX_EVALUATIONS: usize = 100;
/// The search is at rest once a full step could lower the cost by no more than this share.
const SETTLED: f64 = 1e-5;
/// No coordinate moves by more than this in one step.
const LONGEST_STEP: f64 = 1.0;

/// The sums that a Gauss-Newton step needs.
#[derive(Clone, Copy, Default)]
pub(super) struct Linearised {
    cost: f64,
    gradient: [f64; N],
    normal: [[f64; N]; N],
}

impl Linearised {
    /// Adds a residual and its derivatives.
    pub fn add(&mut self, residual: f64, slopes: [f64; N]) {
        self.cost += residual * residual;
        for (i, slope) in slopes.into_iter().enumerate() {
            self.gradient[i] += slope * residual;
            self.normal[i].iter_mut().zip(slopes).for_each(|(sum, other)| *sum += slope * other);
        }
    }

    /// Solves (JᵀJ + damping × a fifth of its trace)x = right, with the pinned unknowns held at zero.
    fn solve(&self, right: [f64; N], damping: f64, pinned: [bool; N]) -> [f64; N] {
        let ridge = damping * (0..N).map(|i| self.normal[i][i]).sum::<f64>() / 5.0 + 1e-200;
        let entry = |i: usize, j: usize| if pinned[i] || pinned[j] { 0.0 } else { self.normal[i][j] } + if i == j { ridge } else { 0.0 };
        solve_linear(
            from_fn(|i| from_fn(|j| entry(i, j))),
            from_fn(|i| if pinned[i] { 0.0 } else { right[i] }),
        )
    }
}

/// Where a search ended.
pub(super) struct Fit {
    pub point: [f64; N],
    /// The diagonal of (JᵀJ)⁻¹: each unknown's variance for unit noise.
    pub variances: [f64; N],
    /// Which unknowns press against a bound.
    pub pinned: [bool; N],
    pub converged: bool,
    pub evaluations: usize,
}

/// Minimises a sum of squares. An unknown with no slopes stays where it is. A gain in the cost under `negligible` counts as none.
pub(super) fn minimise(
    mut point: [f64; N],
    bounds: &[Range; N],
    negligible: f64,
    mut evaluate: impl FnMut([f64; N]) -> Result<Linearised, Error>,
) -> Result<Fit, Error> {
    let (mut here, mut damping, mut evaluations) = (evaluate(point)?, 1e-3, 1);
    loop {
        let pinned = from_fn(|k| {
            if here.gradient[k] > 0.0 {
                point[k] <= bounds[k].low
            } else {
                point[k] >= bounds[k].high
            }
        });
        let gain = |damping| {
            here.solve(here.gradient, damping, pinned)
                .iter()
                .zip(here.gradient)
                .map(|(step, slope)| step * slope)
                .sum::<f64>()
        };
        let is_within = |share: f64, damping| gain(damping) <= share * here.cost + negligible;
        // Where methods meet, or on a grid, the cost is a little rough, and steps fail near its least.
        let stalled = damping > 1.0;
        let converged = is_within(SETTLED, 1e-9) || stalled && is_within(0.05, 1e-4);
        if converged || damping > 1e4 || evaluations == MAX_EVALUATIONS {
            let variances =
                from_fn(|k| here.solve(from_fn(|i| f64::from(i == k)), 1e-14, [false; N])[k].abs());
            return Ok(Fit { point, variances, pinned, converged, evaluations });
        }
        let step = here.solve(here.gradient, damping, pinned);
        let shrink =
            step.iter().fold(1.0, |shrink: f64, step| shrink.min(LONGEST_STEP / step.abs()));
        let trial = from_fn(|k| bounds[k].clamp(point[k] - shrink * step[k]));
        evaluations += 1;
        // A point that the solvers refuse is only a step too far.
        match evaluate(trial) {
            Ok(there) if there.cost < here.cost => {
                (point, here, damping) = (trial, there, (0.1 * damping).max(1e-10))
            }
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            _ => damping *= 8.0,
        }
    }
}
