//! The two ways in which a layer's values lie on the lanes.

use fearless_simd::prelude::*;

use super::BLOCK;
use crate::family::MAX_WIDTH;

/// One value for each neuron of a layer, padded with zeros.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub struct Row(pub [f32; MAX_WIDTH]);

impl Row {
    pub const ZERO: Self = Self([0.0; MAX_WIDTH]);
}

/// `R` rows of a layer's values.
pub trait Tile<const R: usize> {
    /// Whether a vector is one neuron for a block of queries, and not several neurons for one.
    const ACROSS_QUERIES: bool;

    /// How many neurons a vector has.
    #[inline(always)]
    fn neurons<S: Simd>() -> usize {
        if Self::ACROSS_QUERIES { 1 } else { S::f32s::LEN }
    }

    /// The weights of the vector that starts at a neuron.
    #[inline(always)]
    fn spread<S: Simd>(simd: S, weights: &Row, neuron: usize) -> S::f32s {
        match Self::ACROSS_QUERIES {
            true => S::f32s::splat(simd, weights.0[neuron]),
            false => S::f32s::from_slice(simd, &weights.0[neuron..][..S::f32s::LEN]),
        }
    }

    /// One neuron's value, as each lane of the next layer sees it.
    fn get<S: Simd>(&self, simd: S, row: usize, neuron: usize) -> S::f32s;

    /// Sets the vector that starts at a neuron.
    fn set<S: Simd>(&mut self, row: usize, neuron: usize, values: S::f32s);
}

/// With the lanes across neurons, which suits a lone query and any width of vector.
impl<const R: usize> Tile<R> for [Row; R] {
    const ACROSS_QUERIES: bool = false;

    #[inline(always)]
    fn get<S: Simd>(&self, simd: S, row: usize, neuron: usize) -> S::f32s {
        S::f32s::splat(simd, self[row].0[neuron])
    }

    #[inline(always)]
    fn set<S: Simd>(&mut self, row: usize, neuron: usize, values: S::f32s) {
        values.store_slice(&mut self[row].0[neuron..][..S::f32s::LEN]);
    }
}

/// With the lanes across queries, for vectors as wide as a block. No lane is padding, and nothing is transposed.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Columns<const R: usize>(pub [[[f32; BLOCK]; R]; MAX_WIDTH]);

impl<const R: usize> Tile<R> for Columns<R> {
    const ACROSS_QUERIES: bool = true;

    #[inline(always)]
    fn get<S: Simd>(&self, simd: S, row: usize, neuron: usize) -> S::f32s {
        S::f32s::from_slice(simd, &self.0[neuron][row])
    }

    #[inline(always)]
    fn set<S: Simd>(&mut self, row: usize, neuron: usize, values: S::f32s) {
        values.store_slice(&mut self.0[neuron][row]);
    }
}
