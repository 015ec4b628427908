//! The dense layers, in f32.
//!
//! A pass carries a tile of `R` rows through every layer. The rows are different queries, or one
//! query's value and derivatives. Each row is summed in the same order whatever the tile is, which is why
//! a query has the same bits alone, in a batch, and with its Greeks.

use fearless_simd::prelude::*;

use super::tile::{Row, Tile};
use crate::family::{MAX_WIDTH, activation};
use bsnn_core::number::{Arithmetic, Lanes};

/// A layer's weights, laid out for the kernel.
#[derive(Clone, Debug)]
pub struct Layer {
    /// The weights leaving each input, two inputs at a time.
    weights: Vec<[Row; 2]>,
    bias: Row,
    outputs: usize,
}

impl Layer {
    /// From an inputs × outputs matrix in row-major order. Neither side may exceed [`MAX_WIDTH`].
    pub fn new(matrix: &[f32], bias: &[f32]) -> Self {
        let padded = |values: Option<&[f32]>| {
            let (mut row, values) = (Row::ZERO, values.unwrap_or_default());
            row.0[..values.len()].copy_from_slice(values);
            row
        };
        let outputs = bias.len();
        let pair = |pair: &[f32]| [padded(pair.get(..outputs)), padded(pair.get(outputs..))];
        Self {
            weights: matrix.chunks(2 * outputs).map(pair).collect(),
            bias: padded(Some(bias)),
            outputs,
        }
    }
}

/// What the rows of a tile are.
#[derive(Clone, Copy)]
pub enum TileRows {
    /// Independent queries.
    Values,
    /// A value, then its slopes. If `curved` is not zero, the last row is the sum of its second
    /// derivatives along the first `curved` slopes.
    Jet { curved: usize },
}

/// Runs the network on the features in the first buffer, and returns its outputs.
#[inline(always)]
pub fn forward<'a, S: Simd, const R: usize, T: Tile<R>>(
    simd: S,
    layers: &[Layer],
    rows: TileRows,
    buffers: &'a mut [T; 2],
) -> &'a T {
    pass(simd, layers, rows, buffers);
    &buffers[layers.len() % 2]
}

/// Kept out of line, so that all formulas share one copy for each kind of tile.
#[inline(never)]
fn pass<S: Simd, const R: usize, T: Tile<R>>(
    simd: S,
    layers: &[Layer],
    rows: TileRows,
    buffers: &mut [T; 2],
) {
    simd.vectorize(
        #[inline(always)]
        move || {
            let [mut from, mut to] = buffers.each_mut();
            for (index, layer) in layers.iter().enumerate() {
                let step =
                    Step { simd, layer, rows, hidden: index + 1 < layers.len(), from: &*from };
                let vectors = layer.outputs.div_ceil(T::neurons::<S>());
                let mut done = 0;
                // The widest panel that leaves a register spare. One spilled sum halves the speed.
                let roomy = S::f32s::LEN != 8;
                while done < vectors {
                    done += match vectors - done {
                        3.. if const { T::ACROSS_QUERIES && R == 1 } => step.panel::<4>(done, to),
                        3.. if const { T::ACROSS_QUERIES && R == 4 } => step.panel::<3>(done, to),
                        _ if const { T::ACROSS_QUERIES } => step.panel::<2>(done, to),
                        4.. if R == 1 => step.panel::<4>(done, to),
                        3 | 5.. if R == 1 || R <= 4 && roomy => step.panel::<3>(done, to),
                        2.. => step.panel::<2>(done, to),
                        _ => step.panel::<1>(done, to),
                    };
                }
                (from, to) = (to, from);
            }
        },
    );
}

type Vector<S> = Lanes<S, <S as Simd>::f32s>;

/// One layer applied to one tile.
struct Step<'a, S, T, const R: usize> {
    simd: S,
    layer: &'a Layer,
    rows: TileRows,
    hidden: bool,
    from: &'a T,
}

impl<S: Simd, T: Tile<R>, const R: usize> Step<'_, S, T, R> {
    /// Computes `V` vectors of neurons, starting at vector `first`, and returns `V`.
    #[inline(always)]
    fn panel<const V: usize>(&self, first: usize, to: &mut T) -> usize {
        let width = T::neurons::<S>();
        let start = first * width;
        assert!(start <= MAX_WIDTH && V * width <= MAX_WIDTH - start);
        let mut sums = self.weighted_sums::<V>(start);
        for v in 0..V {
            let column = start + v * width;
            if self.hidden {
                self.activate(&mut sums, v);
            }
            for r in 0..R {
                to.set::<S>(r, column, sums[r][v].vector);
            }
        }
        V
    }

    /// Even and odd inputs are summed apart, which halves the chain that a lone row waits on.
    #[inline(always)]
    fn weighted_sums<const V: usize>(&self, start: usize) -> [[Vector<S>; V]; R] {
        let zero = self.splat(0.0);
        let (mut even, mut odd) = ([[zero; V]; R], [[zero; V]; R]);
        for r in 0..R {
            if r == 0 || matches!(self.rows, TileRows::Values) {
                even[r] = self.load(&self.layer.bias, start);
            }
        }
        let pairs = &self.layer.weights[..self.layer.weights.len().min(MAX_WIDTH / 2)];
        if R * V <= 6 {
            for (k, pair) in pairs.iter().enumerate() {
                self.accumulate(&mut even, &pair[0], 2 * k, start);
                self.accumulate(&mut odd, &pair[1], 2 * k + 1, start);
            }
        } else {
            for (k, pair) in pairs.iter().enumerate() {
                self.accumulate(&mut even, &pair[0], 2 * k, start);
            }
            for (k, pair) in pairs.iter().enumerate() {
                self.accumulate(&mut odd, &pair[1], 2 * k + 1, start);
            }
        }
        for r in 0..R {
            for v in 0..V {
                even[r][v] = even[r][v] + odd[r][v];
            }
        }
        even
    }

    #[inline(always)]
    fn accumulate<const V: usize>(
        &self,
        sums: &mut [[Vector<S>; V]; R],
        weights: &Row,
        input: usize,
        start: usize,
    ) {
        let weights = self.load::<V>(weights, start);
        for r in 0..R {
            let x = weights[0].with(self.from.get(self.simd, r, input));
            for v in 0..V {
                sums[r][v] = x.times_plus(weights[v], sums[r][v]);
            }
        }
    }

    #[inline(always)]
    fn activate<const V: usize>(&self, sums: &mut [[Vector<S>; V]; R], v: usize) {
        match self.rows {
            TileRows::Jet { curved } if R > 1 => {
                let [value, first, second] = activation(sums[0][v]);
                let mut bend = self.splat(0.0);
                sums[0][v] = value;
                for r in 1..R {
                    if r <= curved {
                        bend = sums[r][v].times_plus(sums[r][v], bend);
                    }
                    sums[r][v] = sums[r][v] * first;
                }
                if curved > 0 {
                    sums[R - 1][v] = bend.times_plus(second, sums[R - 1][v]);
                }
            }
            _ => {
                for r in 0..R {
                    sums[r][v] = activation(sums[r][v])[0];
                }
            }
        }
    }

    #[inline(always)]
    fn splat(&self, x: f32) -> Vector<S> {
        Lanes { simd: self.simd, vector: S::f32s::splat(self.simd, x) }
    }

    #[inline(always)]
    fn load<const V: usize>(&self, row: &Row, start: usize) -> [Vector<S>; V] {
        let mut vectors = [self.splat(0.0); V];
        for v in 0..V {
            vectors[v].vector = T::spread(self.simd, row, start + v * T::neurons::<S>());
        }
        vectors
    }
}
