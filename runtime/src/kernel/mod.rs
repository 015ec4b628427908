//! The kernel: runs a formula and its network on SIMD lanes, with no lock and no allocation.
//!
//! The formula runs in f64 with the lanes across queries; the network in f32 with the lanes across
//! neurons.

mod bridge;
mod dense;

use fearless_simd::prelude::*;
use fearless_simd::{f64x2, f64x8};

pub use dense::Layer;

use crate::family::Formula;
use crate::number::{Instructions, Lanes, dispatch, unrolled};
use bridge::Bridge;

/// How many queries a batch evaluates together.
pub const BLOCK: usize = 8;

/// A network's layers, and the instructions to run them with.
#[derive(Clone, Copy)]
pub struct Kernel<'a> {
    pub instructions: Instructions,
    /// Empty for a formula that calls no network.
    pub layers: &'a [Layer],
}

impl Kernel<'_> {
    /// Evaluates one query.
    #[inline]
    pub fn one<const I: usize, const O: usize>(&self, formula: &impl Formula<I, O>, inputs: &[f64; I]) -> [f64; O] {
        dispatch!(self.instructions, simd => {
            // The narrowest vector has a scalar's latency, and a block's bits.
            let mut lanes = [Lanes { simd, vector: f64x2::splat(simd, 0.0) }; I];
            for i in 0..I {
                lanes[i].vector = f64x2::splat(simd, inputs[i]);
            }
            let results = formula.evaluate(lanes, &Bridge::<1>(self.layers));
            let mut outputs = [0.0; O];
            for o in 0..O {
                outputs[o] = results[o].vector[0];
            }
            outputs
        })
    }

    /// Evaluates a block of queries, laid out one input to an array.
    #[inline]
    pub fn block<const I: usize, const O: usize>(&self, formula: &impl Formula<I, O>, inputs: &[[f64; BLOCK]; I]) -> [[f64; BLOCK]; O] {
        dispatch!(self.instructions, simd => {
            let mut lanes = [Lanes { simd, vector: f64x8::splat(simd, 0.0) }; I];
            unrolled!(i in 0..I => { lanes[i].vector = f64x8::load_array_ref(simd, &inputs[i]) });
            let results = formula.evaluate(lanes, &Bridge::<BLOCK>(self.layers));
            let mut outputs = [[0.0; BLOCK]; O];
            for o in 0..O {
                outputs[o] = results[o].vector.to_array();
            }
            outputs
        })
    }
}
