//! The fused kernel: runs a formula and its network on SIMD lanes, with no lock and no allocation.
//!
//! The formula runs in f64 with the lanes across queries; the network in f32, with the lanes across
//! neurons or, where a block fills a vector, queries.

mod bridge;
mod dense;
mod tile;

use fearless_simd::prelude::*;
use fearless_simd::{f64x2, f64x8};

pub use dense::{Layer, TileRows, forward};
pub use tile::Row;

use crate::family::Formula;
use bridge::Bridge;
use bsnn_core::number::{Instructions, Lanes, dispatch, unrolled};

/// How many queries a batch evaluates together.
pub const BLOCK: usize = 8;

/// One query's values in a block.
#[inline(always)]
fn row_of<const N: usize>(block: &[[f64; BLOCK]; N], row: usize) -> [f64; N] {
    std::array::from_fn(|column| block[column][row])
}

/// The inputs of a call, and room for its outputs.
pub enum Rows<'a> {
    /// One query.
    One(&'a [f64], &'a mut [f64]),
    /// A block of queries, laid out one input or output to an array.
    Block(&'a [[f64; BLOCK]], &'a mut [[f64; BLOCK]]),
}

/// A network's layers, and the instructions to run them with.
#[derive(Clone, Copy)]
pub struct Kernel<'a> {
    pub(crate) instructions: Instructions,
    /// Empty for a formula that calls no network.
    pub(crate) layers: &'a [Layer],
    /// The layers of the frozen network, if the family has one.
    pub(crate) frozen: &'a [Layer],
}

impl Kernel<'_> {
    /// Evaluates the rows, which must have the formula's inputs and outputs.
    #[inline(always)]
    pub(crate) fn run<const I: usize, const O: usize>(
        &self,
        formula: &impl Formula<I, O>,
        rows: Rows<'_>,
    ) {
        const MISFIT: &str = "the rows do not fit the formula";
        match rows {
            Rows::One(inputs, outputs) => {
                *outputs.as_mut_array().expect(MISFIT) =
                    self.one(formula, inputs.as_array().expect(MISFIT))
            }
            Rows::Block(inputs, outputs) => self.block(
                formula,
                inputs.as_array().expect(MISFIT),
                outputs.as_mut_array().expect(MISFIT),
            ),
        }
    }

    /// Evaluates one query.
    #[inline(never)]
    pub(crate) fn one<const I: usize, const O: usize>(
        &self,
        formula: &impl Formula<I, O>,
        inputs: &[f64; I],
    ) -> [f64; O] {
        dispatch!(self.instructions, simd => {
            // The narrowest vector has a scalar's latency, and a block's bits.
            let mut lanes = [Lanes { simd, vector: f64x2::splat(simd, 0.0) }; I];
            for i in 0..I {
                lanes[i].vector = f64x2::splat(simd, inputs[i]);
            }
            let results = formula.evaluate(lanes, &Bridge::<1> { layers: self.layers, frozen: self.frozen });
            let mut outputs = [0.0; O];
            for o in 0..O {
                outputs[o] = results[o].vector[0];
            }
            outputs
        })
    }

    /// Evaluates a block of queries, laid out one input to an array.
    #[inline(never)]
    fn block<const I: usize, const O: usize, F: Formula<I, O>>(
        &self,
        formula: &F,
        inputs: &[[f64; BLOCK]; I],
        outputs: &mut [[f64; BLOCK]; O],
    ) {
        dispatch!(self.instructions, simd => self.block_with(simd, formula, inputs, outputs))
    }

    #[inline(always)]
    fn block_with<S: Simd, const I: usize, const O: usize, F: Formula<I, O>>(
        &self,
        simd: S,
        formula: &F,
        inputs: &[[f64; BLOCK]; I],
        outputs: &mut [[f64; BLOCK]; O],
    ) {
        // SSE2 is there only for processors from before 2013, and is not worth a second copy of each formula.
        if const { !F::WIDE || cfg!(target_arch = "x86_64") && S::f64s::LEN == 2 } {
            for row in 0..BLOCK {
                outputs
                    .iter_mut()
                    .zip(self.one(formula, &row_of(inputs, row)))
                    .for_each(|(column, result)| column[row] = result);
            }
        } else {
            let mut lanes = [Lanes { simd, vector: f64x8::splat(simd, 0.0) }; I];
            unrolled!(i in 0..I => { lanes[i].vector = f64x8::load_array_ref(simd, &inputs[i]) });
            let results = formula
                .evaluate(lanes, &Bridge::<BLOCK> { layers: self.layers, frozen: self.frozen });
            unrolled!(o in 0..O => { outputs[o] = results[o].vector.to_array() });
        }
    }
}
