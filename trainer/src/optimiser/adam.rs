//! Burn's Adam, run on each layer in the eigenbasis of its gradients' covariance (SOAP: Vyas and others
//! 2024), with a clipped gradient and a learning rate that falls to zero. The rotation lets it move along
//! the weak directions that only the corners of a box depend on.

use burn::optim::{AdamConfig, AdamState, AdaptiveMomentumState, Optimizer};
use burn::tensor::{Tensor, TensorData};
use faer::{Mat, MatRef, Side};

use super::{Optimiser, Schedule};
use crate::graph::{device, to_vec};
use crate::random::Random;
use crate::weights::{LayerTensors, Layout};

/// How much of the gradients' squares and covariances is kept from one step to the next.
const RETENTION: f64 = 0.99;
/// The learning rate rises over this many steps, while the eigenbases form.
const WARM_UP: f64 = 20.0;

/// A loss and its gradient against the flat weights.
pub struct Gradient {
    /// The loss to report.
    pub loss: f64,
    /// The direction in which it rises.
    pub slope: Vec<f64>,
}

impl Gradient {
    /// Differentiates what `objective` makes of the layers: a tensor whose sum is to be minimised, and
    /// the loss to report.
    pub fn of(
        layout: &Layout,
        weights: &[f64],
        objective: impl FnOnce(&[LayerTensors]) -> (Tensor<2>, f64),
    ) -> Self {
        let tracked = |layer: LayerTensors| LayerTensors {
            weights: layer.weights.require_grad(),
            bias: layer.bias.require_grad(),
        };
        let layers: Vec<_> = layout.tensors(weights).into_iter().map(tracked).collect();
        let (objective, loss) = objective(&layers);
        let backward = objective.sum().backward();
        let parts = layers.iter().flat_map(|layer| [&layer.weights, &layer.bias]);
        let slope: Vec<_> = parts
            .flat_map(|part| to_vec(part.grad(&backward).expect("every layer is used")))
            .collect();
        // Clipping each case keeps one with a freak path from drowning the rest.
        let norm = slope.iter().map(|slope| slope * slope).sum::<f64>().sqrt().max(1.0);
        Self { loss, slope: slope.into_iter().map(|slope| slope / norm).collect() }
    }
}

/// A loss estimated on simulated paths.
pub trait Simulation: Sync {
    /// The gradient on one fresh case.
    fn gradient(&self, layout: &Layout, weights: &[f64], rng: &mut Random) -> Gradient;
}

/// Minimises such a loss.
pub struct Adam<S>(pub S, pub Schedule);

impl<S: Simulation> Optimiser for Adam<S> {
    fn step(
        &self,
        step: usize,
        weights: &mut Vec<f64>,
        memory: &mut Vec<f64>,
        rng: &mut Random,
    ) -> f64 {
        let Self(simulation, schedule) = self;
        let parts =
            schedule.in_tasks(1, rng, |_, rng| simulation.gradient(&schedule.layout, weights, rng));
        let mean = |part: &dyn Fn(&Gradient) -> f64| {
            parts.iter().map(part).sum::<f64>() / parts.len() as f64
        };
        let loss = mean(&|part| part.loss);
        let rate = schedule.rate_at(step) * ((step + 1) as f64 / WARM_UP).min(1.0);
        let mut recalled = std::mem::take(memory).into_iter();
        for span in &schedule.layout.spans {
            // The bias is one more row of weights.
            let (range, columns) = (span.weights.start..span.bias.end, span.outputs);
            let slope: Vec<_> = range.clone().map(|i| mean(&|part| part.slope[i])).collect();
            let slope = MatRef::from_row_major_slice(&slope, range.len() / columns, columns);
            let mut history = History::recall(slope.shape(), &mut recalled);
            let Some(change) = history.update(step, rate, slope) else { return f64::NAN };
            weights[range].iter_mut().zip(flat(&change)).for_each(|(weight, by)| *weight += by);
            memory.extend(history.0.iter().flat_map(flat));
        }
        loss
    }
}

fn flat(matrix: &Mat<f64>) -> impl Iterator<Item = f64> {
    matrix.row_iter().flat_map(|row| row.iter().copied())
}

/// Running means for one layer: of its gradient, of the gradient's square in the eigenbasis, and of its
/// covariances between rows and between columns.
struct History([Mat<f64>; 4]);

impl History {
    fn recall((rows, columns): (usize, usize), memory: &mut impl Iterator<Item = f64>) -> Self {
        let shapes = [(rows, columns), (rows, columns), (rows, rows), (columns, columns)];
        Self(shapes.map(|(rows, columns)| {
            let values: Vec<_> =
                (0..rows * columns).map(|_| memory.next().unwrap_or(0.0)).collect();
            MatRef::from_row_major_slice(&values, rows, columns).to_owned()
        }))
    }

    /// The change to make to the weights, unless the gradient is not finite.
    fn update(&mut self, step: usize, rate: f64, slope: MatRef<'_, f64>) -> Option<Mat<f64>> {
        let [momentum, squares, by_rows, by_columns] = &mut self.0;
        let basis = |covariance: &mut Mat<f64>, slope: MatRef<'_, f64>| {
            *covariance = &*covariance * RETENTION + slope * slope.transpose();
            Some(covariance.self_adjoint_eigen(Side::Lower).ok()?.U().to_owned())
        };
        let (left, right) = (basis(by_rows, slope)?, basis(by_columns, slope.transpose())?);
        let tensor = |matrix: &Mat<f64>| {
            let data = TensorData::new(flat(matrix).collect(), [slope.nrows(), slope.ncols()]);
            Tensor::<2>::from_data(data, device()).inner()
        };
        let matrix = |tensor: Tensor<2>| {
            MatRef::from_row_major_slice(&to_vec(tensor), slope.nrows(), slope.ncols()).to_owned()
        };
        let rotated = |matrix: MatRef<'_, f64>| tensor(&(left.transpose() * matrix * &right));
        let restored = |tensor: Tensor<2>| &left * matrix(tensor) * right.transpose();

        let state = AdaptiveMomentumState::new(step, rotated(momentum.as_ref()), tensor(squares));
        let adam = AdamConfig::new().with_beta_2(RETENTION as f32).with_epsilon(1e-10).build();
        let gradient = rotated(slope);
        let (change, state) =
            adam.step(rate, gradient.zeros_like(), gradient, Some(AdamState::new(state)));
        let state = state?.momentum;
        (*momentum, *squares) = (restored(state.moment_1), matrix(state.moment_2));
        Some(restored(change))
    }
}
