//! A network's weights as one flat vector, which is how the optimisers see them.

use std::ops::Range;

use bsnn::model::{Dense, Weights};
use burn::tensor::{Tensor, TensorData};
use rand::Rng;
use rand_distr::{Distribution, StandardNormal};

use crate::graph::{Depth, device};

/// One layer as Burn tensors.
pub struct LayerTensors {
    /// Inputs × outputs.
    pub weights: Tensor<2>,
    /// 1 × outputs.
    pub bias: Tensor<2>,
}

/// Where one layer lies in the flat vector.
#[derive(Clone)]
pub struct Span {
    /// How many neurons.
    pub outputs: usize,
    /// An inputs × outputs matrix in row-major order.
    pub weights: Range<usize>,
    /// The bias, which follows it.
    pub bias: Range<usize>,
}

/// The layers of a dense network, and of the frozen one that it builds on.
#[derive(Clone)]
pub struct Layout {
    /// The layers that are trained.
    pub spans: Vec<Span>,
    frozen: Vec<Dense>,
}

impl Layout {
    /// A network of this shape, with hidden layers of these widths.
    pub fn new((mut inputs, outputs): (usize, usize), hidden: &[usize], frozen: &[Dense]) -> Self {
        let mut start = 0;
        let span = |&outputs: &usize| {
            let middle = start + inputs * outputs;
            let span = Span { outputs, weights: start..middle, bias: middle..middle + outputs };
            (start, inputs) = (span.bias.end, outputs);
            span
        };
        Self { spans: hidden.iter().chain([&outputs]).map(span).collect(), frozen: frozen.to_vec() }
    }

    /// How many layers there are.
    pub fn depth(&self) -> Depth {
        Depth { layers: self.spans.len(), frozen: self.frozen.len() }
    }

    /// How many weights and biases there are.
    pub fn count(&self) -> usize {
        self.spans.last().map_or(0, |span| span.bias.end)
    }

    /// Starting weights. The last layer is small, so training starts from the family's own guess.
    pub fn random(&self, rng: &mut impl Rng) -> Vec<f64> {
        let mut flat = Vec::with_capacity(self.count());
        for span in &self.spans {
            let (gain, bias) = if span.bias.end == self.count() { (0.05, 0.0) } else { (1.0, 0.3) };
            let deviation = gain * (span.outputs as f64 / span.weights.len() as f64).sqrt();
            for index in span.weights.start..span.bias.end {
                let normal: f64 = StandardNormal.sample(rng);
                flat.push(normal * if span.bias.contains(&index) { bias } else { deviation });
            }
        }
        flat
    }

    /// Weights that compute what these layers do, which may be narrower. Each new neuron listens at random, and
    /// the old ones do not yet listen to it.
    pub fn widened(&self, layers: &[Dense], rng: &mut impl Rng) -> Vec<f64> {
        let mut flat = self.random(rng);
        for (span, Dense { weights, bias }) in self.spans.iter().zip(layers) {
            let mut rows = weights.chunks(bias.len());
            let copy = |to: &mut [f64], from: Option<&[f32]>| {
                for (k, weight) in to[..bias.len()].iter_mut().enumerate() {
                    *weight = from.map_or(0.0, |from| from[k].into());
                }
            };
            flat[span.weights.clone()]
                .chunks_mut(span.outputs)
                .for_each(|row| copy(row, rows.next()));
            copy(&mut flat[span.bias.clone()], Some(bias));
        }
        flat
    }

    /// The layers as tensors.
    pub fn tensors(&self, flat: &[f64]) -> Vec<LayerTensors> {
        let matrix = |values: &[f64], columns| {
            Tensor::from_data(
                TensorData::new(values.to_vec(), [values.len() / columns, columns]),
                device(),
            )
        };
        let layer = |span: &Span| LayerTensors {
            weights: matrix(&flat[span.weights.clone()], span.outputs),
            bias: matrix(&flat[span.bias.clone()], span.outputs),
        };
        let widened = |values: &[f32], columns| {
            matrix(&values.iter().map(|&value| f64::from(value)).collect::<Vec<_>>(), columns)
        };
        let frozen = |Dense { weights, bias }: &Dense| LayerTensors {
            weights: widened(weights, bias.len()),
            bias: widened(bias, bias.len()),
        };
        self.spans.iter().map(layer).chain(self.frozen.iter().map(frozen)).collect()
    }

    /// The layers in f32, as they are served.
    pub fn rounded(&self, flat: &[f64]) -> Weights {
        let round = |range: &Range<usize>| {
            flat[range.clone()].iter().map(|&weight| weight as f32).collect()
        };
        let layers = self
            .spans
            .iter()
            .map(|span| Dense { weights: round(&span.weights), bias: round(&span.bias) });
        Weights { layers: layers.collect(), frozen: self.frozen.clone() }
    }
}

#[cfg(test)]
mod tests {
    use bsnn::family::activation;

    use super::*;
    use crate::random::{Purpose, stream};

    fn outputs(layers: &[Dense], features: &[f64]) -> Vec<f64> {
        layers.iter().enumerate().fold(
            features.to_vec(),
            |inputs, (depth, Dense { weights, bias })| {
                let sum = |neuron: usize| {
                    let column = weights[neuron..].iter().step_by(bias.len());
                    column.zip(&inputs).fold(f64::from(bias[neuron]), |sum, (weight, input)| {
                        sum + f64::from(*weight) * input
                    })
                };
                (0..bias.len())
                    .map(sum)
                    .map(|x| if depth + 1 < layers.len() { activation(x)[0] } else { x })
                    .collect()
            },
        )
    }

    #[test]
    fn a_widened_network_starts_with_the_same_outputs_and_live_neurons() {
        let rng = &mut stream(1, Purpose::Weights, 0);
        let [narrow, wide] = [[5, 4], [8, 7]].map(|hidden| Layout::new((3, 2), &hidden, &[]));
        let old = narrow.rounded(&narrow.random(rng)).layers;
        let new = wide.rounded(&wide.widened(&old, rng)).layers;
        let features = [0.3, -1.1, 0.7];
        assert_eq!(outputs(&new, &features), outputs(&old, &features));
        assert!(outputs(&new[..2], &features).iter().all(|sum| *sum != 0.0));
    }
}
