//! The dense layers, in f32, with the lanes across neurons.
//!
//! A pass carries a tile of `R` rows through every layer. The rows are different queries, or one
//! query's value and derivatives. Each row is summed in the same order whatever `R` is, which is why
//! a query has the same bits alone, in a batch, and with its Greeks.

use fearless_simd::prelude::*;

use crate::family::{MAX_WIDTH, activation};
use bsnn_core::number::{Arithmetic, Lanes};

/// One value for each neuron of a layer, padded with zeros.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub struct Row(pub [f32; MAX_WIDTH]);

impl Row {
    pub const ZERO: Self = Self([0.0; MAX_WIDTH]);
}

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

/// The two buffers between which a tile moves from layer to layer.
pub struct Tile<const R: usize>([[Row; R]; 2]);

impl<const R: usize> Tile<R> {
    #[inline(always)]
    pub fn new() -> Self {
        Self([[Row::ZERO; R]; 2])
    }

    /// Where the features go.
    #[inline(always)]
    pub fn features(&mut self) -> &mut [Row; R] {
        &mut self.0[0]
    }

    /// Runs the network on the features, and returns its outputs.
    #[inline(always)]
    pub fn forward<S: Simd>(&mut self, simd: S, layers: &[Layer], rows: TileRows) -> &[Row; R] {
        pass(simd, layers, rows, &mut self.0);
        &self.0[layers.len() % 2]
    }
}

/// Kept out of line, so that all formulas share one copy for each tile height.
#[inline(never)]
fn pass<S: Simd, const R: usize>(
    simd: S,
    layers: &[Layer],
    rows: TileRows,
    buffers: &mut [[Row; R]; 2],
) {
    simd.vectorize(
        #[inline(always)]
        move || {
            let [mut from, mut to] = buffers.each_mut();
            for (index, layer) in layers.iter().enumerate() {
                let step =
                    Step { simd, layer, rows, hidden: index + 1 < layers.len(), from: &*from };
                let vectors = layer.outputs.div_ceil(S::f32s::LEN);
                let mut done = 0;
                // The widest panel that leaves a register spare. One spilled sum halves the speed.
                let roomy = S::f32s::LEN != 8;
                while done < vectors {
                    done += match vectors - done {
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
struct Step<'a, S, const R: usize> {
    simd: S,
    layer: &'a Layer,
    rows: TileRows,
    hidden: bool,
    from: &'a [Row; R],
}

impl<S: Simd, const R: usize> Step<'_, S, R> {
    /// Computes `V` vectors of neurons, starting at vector `first`, and returns `V`.
    #[inline(always)]
    fn panel<const V: usize>(&self, first: usize, to: &mut [Row; R]) -> usize {
        let width = S::f32s::LEN;
        let start = first * width;
        assert!(start <= MAX_WIDTH && V * width <= MAX_WIDTH - start);
        let mut sums = self.weighted_sums::<V>(start);
        for v in 0..V {
            let column = start + v * width;
            if self.hidden {
                self.activate(&mut sums, v);
            }
            for r in 0..R {
                sums[r][v].vector.store_slice(&mut to[r].0[column..column + width]);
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
            let x = self.splat(self.from[r].0[input]);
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
        let width = S::f32s::LEN;
        let mut vectors = [self.splat(0.0); V];
        for v in 0..V {
            vectors[v].vector =
                S::f32s::from_slice(self.simd, &row.0[start + v * width..][..width]);
        }
        vectors
    }
}
