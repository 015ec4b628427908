//! Burn's Adam, with a clipped gradient and a learning rate that falls to zero.

use super::{Optimiser, Schedule};
use crate::graph::{device, to_vec};
use crate::random::Random;
use crate::weights::{LayerTensors, Layout};
use burn::optim::{AdamConfig, AdamState, AdaptiveMomentumState, Optimizer};
use burn::tensor::{Tensor, TensorData};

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
        let slope: Vec<_> = (0..weights.len()).map(|i| mean(&|part| part.slope[i])).collect();
        let vector = |values: &[f64]| {
            Tensor::<1>::from_data(TensorData::new(values.to_vec(), [values.len()]), device())
                .inner()
        };
        let state = memory.split_at_checked(weights.len()).map(|(first, second)| {
            AdamState::new(AdaptiveMomentumState::new(step, vector(first), vector(second)))
        });
        let adam = AdamConfig::new().with_beta_2(0.99).with_epsilon(1e-10).build();
        let (updated, state) =
            adam.step(schedule.rate_at(step), vector(weights), vector(&slope), state);
        *weights = to_vec(updated);
        *memory = state
            .into_iter()
            .flat_map(|state| [state.momentum.moment_1, state.momentum.moment_2])
            .flat_map(to_vec)
            .collect();
        mean(&|part| part.loss)
    }
}
