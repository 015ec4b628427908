//! The nodes' numbers as vectors of the processor's own width.

use bsnn_core::number::{Arithmetic, Lanes, Real};
use fearless_simd::f64x2;
use fearless_simd::prelude::*;

use super::nodes::Nodes;

pub type Vector<S> = Lanes<S, <S as Simd>::f64s>;

/// How many nodes a vector has.
#[inline(always)]
pub const fn lanes<S: Simd>() -> usize {
    S::f64s::LEN
}

/// Gives `$body` that number as a constant, with which a slice can be cut into arrays whose bounds need no checks.
macro_rules! with_lanes {
    ($simd:ty, $lanes:ident => $body:expr) => {
        if const { lanes::<$simd>() == 2 } {
            const $lanes: usize = 2;
            $body
        } else if const { lanes::<$simd>() == 4 } {
            const $lanes: usize = 4;
            $body
        } else {
            const $lanes: usize = 8;
            $body
        }
    };
}
pub(super) use with_lanes;

/// The nodes' grain: a vector, or enough for a kink's four nodes.
#[inline(always)]
pub fn grain<S: Simd>(_: S) -> usize {
    lanes::<S>().max(4)
}

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f64) -> Vector<S> {
    Lanes { simd, vector: S::f64s::splat(simd, value) }
}

/// The vector at the start of a slice.
#[inline(always)]
pub fn load<S: Simd>(simd: S, from: &[f64]) -> Vector<S> {
    Lanes { simd, vector: S::f64s::from_slice(simd, &from[..lanes::<S>()]) }
}

#[inline(always)]
pub fn store<S: Simd>(value: Vector<S>, to: &mut [f64]) {
    value.vector.store_slice(&mut to[..lanes::<S>()]);
}

/// 0, 1, 2 and so on.
pub const COUNTING: [f64; 8] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];

/// For each node `here`, the values at −2, −1, 1 and 2 from it.
#[inline(always)]
pub fn neighbours<S: Simd>(low: Vector<S>, here: Vector<S>, high: Vector<S>) -> [Vector<S>; 4] {
    let [low, middle, high] = [low.vector, here.vector, high.vector];
    let [second, first] = match lanes::<S>() {
        2 => [low, low.slide::<1>(middle)],
        4 => [low.slide::<2>(middle), low.slide::<3>(middle)],
        _ => [low.slide::<6>(middle), low.slide::<7>(middle)],
    };
    [
        here.with(second),
        here.with(first),
        here.with(middle.slide::<1>(high)),
        here.with(middle.slide::<2>(high)),
    ]
}

/// Two exponentials for the price of one.
#[inline(always)]
pub fn exponentials<S: Simd>(simd: S, of: [f64; 2]) -> [f64; 2] {
    Lanes { simd, vector: f64x2::load_array(simd, of) }.exp().vector.to_array()
}

/// Z at each node.
#[inline(always)]
pub fn place<S: Simd>(simd: S, nodes: &Nodes, z: &mut [f64]) {
    let (within, ratio) = (
        (load(simd, &COUNTING) * nodes.spacing + nodes.origin).exp(),
        splat(simd, lanes::<S>() as f64 * nodes.spacing).exp(),
    );
    let (mut up, mut down, back) = (within, within, ratio.recip());
    let (below, above) = z.split_at_mut(nodes.centre);
    for z in above.chunks_exact_mut(lanes::<S>()) {
        store(up, z);
        up = up * ratio;
    }
    for z in below.rchunks_exact_mut(lanes::<S>()) {
        down = down * back;
        store(down, z);
    }
}
