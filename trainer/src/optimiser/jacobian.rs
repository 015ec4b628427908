//! Residuals and their Jacobian, from Burn.

use burn::tensor::Tensor;
use faer::linalg::matmul::matmul;
use faer::traits::RealField;
use faer::{Accum, Mat, MatRef, Par};
use rayon::prelude::*;

use crate::graph::{Graph, OnBurn, Tap, column, to_vec};
use crate::weights::Layout;

/// Points to a task: enough to outweigh Burn's cost for each operation, few enough to stay in cache.
const CHUNK: usize = 1024;

/// Columns of JᵀJ to a task.
const PANEL: usize = 192;

/// The numbers in which a Jacobian is kept and JᵀJ is factored. Residuals and weights are always f64.
pub trait Precision: RealField + Copy + Into<f64> {
    /// The share of its diagonal that JᵀJ needs added, to stay positive definite despite rounding.
    const RIDGE: f64;

    /// Rounds a number.
    fn round(value: f64) -> Self;
}

impl Precision for f64 {
    const RIDGE: f64 = 0.0;

    fn round(value: f64) -> Self {
        value
    }
}

impl Precision for f32 {
    const RIDGE: f64 = 2e-6;

    fn round(value: f64) -> Self {
        // A product of two such would be subnormal, and slow.
        if value.abs() < 1e-15 { 0.0 } else { value as f32 }
    }
}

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
    fn linearise<F: Precision>(
        &self,
        layout: &Layout,
        weights: &[f64],
        gradients: &mut [F],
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
        let mut gradient = vec![0.0; stride];
        for (point, rounded) in gradients.chunks_mut(stride).enumerate() {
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
            rounded.iter_mut().zip(&gradient).for_each(|(rounded, sum)| *rounded = F::round(*sum));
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
pub fn linearise<F: Precision>(
    batches: &[Batch<'_>],
    layout: &Layout,
    weights: &[f64],
    storage: &mut Vec<F>,
) -> Vec<f64> {
    let stride = layout.count();
    storage.resize(stride * batches.iter().map(|batch| batch.len).sum::<usize>(), F::round(0.0));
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
pub fn gram<F: Precision>(transposed: MatRef<'_, F>) -> Mat<F> {
    let size = transposed.nrows();
    let mut gram = Mat::zeros(size, size);
    let (mut rest, mut panels) = (gram.as_mut(), Vec::new());
    while rest.ncols() > 0 {
        let width = PANEL.min(rest.ncols());
        let (panel, others) = rest.split_at_col_mut(width);
        panels.push(panel);
        rest = others.split_at_row_mut(width).1;
    }
    panels.into_iter().par_bridge().for_each(|panel| {
        let rows = transposed.get(size - panel.nrows().., ..);
        let columns = rows.get(..panel.ncols(), ..).transpose();
        matmul(panel, Accum::Replace, rows, columns, F::round(1.0), Par::Seq);
    });
    gram
}
