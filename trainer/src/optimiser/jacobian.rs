//! Residuals and their Jacobian, from Burn.

use burn::tensor::Tensor;
use faer::Mat;
use rayon::prelude::*;

use crate::graph::{Graph, Tap, column, to_vec};
use crate::weights::Layout;

/// Points to a task: enough to outweigh Burn's cost for each operation, few enough to stay in cache.
const CHUNK: usize = 1024;

/// Points at which one residual is taken.
pub struct Batch<'a> {
    graph: &'a Graph,
    columns: Vec<Tensor<2>>,
    len: usize,
}

impl<'a> Batch<'a> {
    /// Splits a residual's points into tasks.
    pub fn split(graph: &'a Graph, points: &[Vec<f64>]) -> Vec<Self> {
        let batch = |points: &[Vec<f64>]| Self {
            graph,
            columns: (0..points[0].len())
                .map(|i| column(points.iter().map(|point| point[i])))
                .collect(),
            len: points.len(),
        };
        let tasks = points.len().div_ceil(CHUNK).max(1);
        points.chunks(points.len().div_ceil(tasks).max(1)).map(batch).collect()
    }

    fn residuals(
        &self,
        layout: &Layout,
        weights: &[f64],
        taps: Option<&mut Vec<Tap>>,
    ) -> Tensor<2> {
        self.graph.run(&self.columns, &layout.tensors(weights), taps).remove(0)
    }

    /// Fills in each point's gradient, and returns the residuals.
    ///
    /// Points are independent, so one backward pass of the summed residual gives each point's own
    /// gradient at each layer's output. Its outer product with the layer's input, summed over the
    /// passes (the value and each derivative), is the gradient against that layer's weights.
    fn linearise(
        &self,
        layout: &Layout,
        weights: &[f64],
        gradients: &mut [f64],
        stride: usize,
    ) -> Vec<f64> {
        let mut taps = Vec::new();
        let residuals = self.residuals(layout, weights, Some(&mut taps));
        let backward = residuals.clone().sum().backward();
        let read = |tap: Tap| {
            Some((
                &layout.spans[tap.layer],
                tap.bias,
                to_vec(tap.nudge.grad(&backward)?),
                to_vec(tap.input),
            ))
        };
        let passes: Vec<_> = taps.into_iter().filter_map(read).collect();
        for (point, gradient) in gradients.chunks_mut(stride).enumerate() {
            gradient.fill(0.0);
            for (span, bias, outputs, inputs) in &passes {
                let width = inputs.len() / self.len;
                let output = &outputs[point * span.outputs..][..span.outputs];
                // The bias is one more row of weights, whose input is 1.
                let inputs = inputs[point * width..][..width].iter().chain(bias.then_some(&1.0));
                for (row, input) in gradient[span.weights.start..span.bias.end]
                    .chunks_exact_mut(span.outputs)
                    .zip(inputs)
                {
                    row.iter_mut().zip(output).for_each(|(sum, output)| *sum += input * output);
                }
            }
        }
        to_vec(residuals)
    }
}

/// The residual at every point.
pub fn residuals(batches: &[Batch<'_>], layout: &Layout, weights: &[f64]) -> Vec<f64> {
    batches
        .par_iter()
        .flat_map_iter(|batch| to_vec(batch.residuals(layout, weights, None)))
        .collect()
}

/// The residuals. Their gradients go into `storage`, one after another.
pub fn linearise(
    batches: &[Batch<'_>],
    layout: &Layout,
    weights: &[f64],
    storage: &mut Vec<f64>,
) -> Vec<f64> {
    let stride = layout.count();
    storage.resize(stride * batches.iter().map(|batch| batch.len).sum::<usize>(), 0.0);
    let mut rest = &mut storage[..];
    let tasks: Vec<_> = batches
        .iter()
        .map(|batch| (batch, rest.split_off_mut(..stride * batch.len).expect("sized above")))
        .collect();
    tasks
        .into_par_iter()
        .flat_map_iter(|(batch, gradients)| batch.linearise(layout, weights, gradients, stride))
        .collect()
}

/// The lower triangle of JᵀJ, given Jᵀ. The split into tasks does not depend on the number of
/// threads, so neither do the bits.
pub fn gram(transposed: faer::MatRef<'_, f64>) -> Mat<f64> {
    use faer::linalg::matmul::triangular::{BlockStructure, matmul};
    const PARTS: usize = 4;
    let (size, points) = transposed.shape();
    let part = |index: usize| {
        let (start, end) = (points * index / PARTS, points * (index + 1) / PARTS);
        let (columns, full) = (transposed.subcols(start, end - start), BlockStructure::Rectangular);
        let mut sum = Mat::zeros(size, size);
        matmul(
            &mut sum,
            BlockStructure::TriangularLower,
            faer::Accum::Replace,
            columns,
            full,
            columns.transpose(),
            full,
            1.0,
            faer::Par::Seq,
        );
        sum
    };
    let mut parts: Vec<Mat<f64>> = (0..PARTS).into_par_iter().map(part).collect();
    let mut total = parts.remove(0);
    parts.iter().for_each(|part| total += part);
    total
}
