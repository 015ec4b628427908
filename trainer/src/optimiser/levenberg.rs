//! Levenberg-Marquardt with geodesic acceleration (Transtrum and Sethna 2012), on fresh points
//! each step. On networks of a few thousand weights it gains digits that Adam and L-BFGS never do.

use std::cell::RefCell;

use faer::linalg::solvers::Solve;
use faer::{Col, ColRef, Mat, MatRef, Side};

use super::jacobian::{Batch, Precision, gram, linearise, residuals};
use super::{Optimiser, Schedule};
use crate::graph::Graph;
use crate::random::Random;

/// The least damping, as a share of the squared residual. Without it each step overfits its draw.
const DAMPING_FLOOR: f64 = 0.03;
/// How far along a step the residuals' curvature is sampled.
const PROBE: f64 = 0.1;
/// How far into a run's settling one that refines trained weights begins.
const REFINING: f64 = 0.6;
const MAX_TRIES: usize = 12;

/// How steps grow more cautious towards the end of a run, so that the weights settle.
#[derive(Clone, Copy)]
pub struct Settling {
    /// The share of the run over which they do.
    pub share: f64,
    /// The factor by which the least damping rises.
    pub damping: f64,
    /// Over how many draws JᵀJ is summed by the end. A step then corrects only its own draw's share of
    /// the error, and cannot undo what the draws before it have pinned down.
    pub draws: f64,
}

impl Settling {
    /// For equations whose residuals have no heavy tails.
    pub const SMOOTH: Self = Self { share: 0.2, damping: 300.0, draws: 1.0 };
}

/// Adds `retention` times the lower triangle in `past` to `normal`'s, and keeps the sum in `past`.
fn accumulate<F: Precision>(normal: &mut Mat<F>, past: &mut Vec<f64>, retention: f64) {
    let size = normal.nrows();
    past.resize(size * (size + 1) / 2, 0.0);
    let mut past = past.iter_mut();
    for column in 0..size {
        for (entry, past) in normal.col_as_slice_mut(column)[column..].iter_mut().zip(&mut past) {
            *entry = F::round((*entry).into() + retention * *past);
            *past = (*entry).into();
        }
    }
}

fn rounded<F: Precision>(column: ColRef<'_, f64>) -> Col<F> {
    column.iter().map(|value| F::round(*value)).collect()
}

fn widened<F: Precision>(column: ColRef<'_, F>) -> Col<f64> {
    column.iter().map(|value| (*value).into()).collect()
}

/// Draws the inputs of a residual at one point.
pub type Sampler = Box<dyn Fn(&mut Random) -> Vec<f64>>;

/// Something that should be zero everywhere in a region.
pub struct Equation {
    /// The weighted residual at a point.
    pub residual: Graph,
    /// Draws a point.
    pub sample: Sampler,
    /// The share of each step's points that this equation gets.
    pub share: f64,
}

/// Minimises the sum of squared residuals.
pub struct Levenberg<F> {
    equations: Vec<Equation>,
    schedule: Schedule,
    settling: Settling,
    /// The Jacobian's memory, kept to spare the system clearing it each step.
    storage: RefCell<Vec<F>>,
}

impl<F> Levenberg<F> {
    /// For a run of this size.
    pub fn new(equations: Vec<Equation>, schedule: Schedule, settling: Settling) -> Self {
        Self { equations, schedule, settling, storage: RefCell::default() }
    }

    fn draw(&self, rng: &mut Random) -> Vec<Batch<'_>> {
        let batches = |equation: &'_ Equation| {
            let count = (equation.share * self.schedule.points as f64).ceil() as usize;
            (0..count).map(|_| (equation.sample)(rng)).collect::<Vec<_>>()
        };
        let points: Vec<_> = self.equations.iter().map(batches).collect();
        self.equations
            .iter()
            .zip(points)
            .flat_map(|(equation, points)| Batch::split(&equation.residual, &points))
            .collect()
    }
}

impl<F: Precision> Optimiser for Levenberg<F> {
    fn step(
        &self,
        step: usize,
        weights: &mut Vec<f64>,
        memory: &mut Vec<f64>,
        rng: &mut Random,
    ) -> f64 {
        let batches = self.draw(rng);
        let mut storage = self.storage.borrow_mut();
        let start = linearise(&batches, &self.schedule.layout, weights, &mut storage);
        let transposed = MatRef::from_column_major_slice(&storage, weights.len(), start.len());
        let start = ColRef::from_slice(&start);
        let (loss, mean) =
            (start.squared_norm_l2(), start.squared_norm_l2() / start.nrows() as f64);
        if !loss.is_finite() {
            return loss;
        }
        let first = if self.schedule.refines { REFINING } else { 0.0 };
        let progress = first + (1.0 - first) * step as f64 / self.schedule.steps as f64;
        let settled = ((progress - 1.0) / self.settling.share + 1.0).max(0.0);
        let mut damping = memory
            .pop()
            .unwrap_or(1.0)
            .max(DAMPING_FLOOR * self.settling.damping.powf(settled) * loss);
        let (mut normal, draws) = (gram(transposed), self.settling.draws.powf(settled));
        if draws > 1.0 {
            accumulate(&mut normal, memory, 1.0 - draws.recip());
        }
        // Until JᵀJ holds enough draws, a step would fit one of them and undo what the weights had learnt.
        if self.schedule.refines && (step as f64) < draws - 1.0 {
            memory.push(damping);
            return mean;
        }
        let (diagonal, gradient) =
            (widened(normal.diagonal().column_vector()), transposed * rounded::<F>(start));
        let moved = |by: Col<f64>| -> Vec<f64> {
            weights.iter().zip(by.iter()).map(|(weight, by)| weight + by).collect()
        };
        let residuals_at =
            |weights: &[f64]| Col::from_iter(residuals(&batches, &self.schedule.layout, weights));
        for _ in 0..MAX_TRIES {
            for i in 0..diagonal.nrows() {
                normal[(i, i)] = F::round(diagonal[i] * (1.0 + F::RIDGE) + damping);
            }
            if let Ok(factor) = normal.llt(Side::Lower) {
                let descent = -factor.solve(&gradient);
                let (velocity, predicted) = (
                    widened(descent.as_ref()),
                    widened((transposed.transpose() * descent).as_ref()),
                );
                let slope = (residuals_at(&moved(&velocity * PROBE)) - start) / PROBE;
                let bend = rounded::<F>(((slope - predicted) * (2.0 / PROBE)).as_ref());
                let trial =
                    moved(velocity - widened(factor.solve(transposed * bend).as_ref()) * 0.5);
                let reached = residuals_at(&trial).squared_norm_l2();
                if reached < loss {
                    *weights = trial;
                    damping /= if reached < 0.9 * loss { 2.0 } else { 1.2 };
                    break;
                }
            }
            damping *= 3.0;
        }
        memory.push(damping);
        mean
    }
}
