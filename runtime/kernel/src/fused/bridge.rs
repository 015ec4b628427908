//! Carries a formula's features, one query to a lane, into the network's tiles and back.

use fearless_simd::prelude::*;

use super::BLOCK;
use super::dense::{Layer, TileRows, forward};
use super::tile::{Columns, Row};
use crate::family::{Differentiable, MAX_WIDTH, Network};
use bsnn_core::number::{Jet, Lanes, unrolled};

/// The network, for a formula whose first `Q` lanes hold queries.
#[derive(Clone, Copy)]
pub struct Bridge<'a, const Q: usize> {
    pub layers: &'a [Layer],
    pub frozen: &'a [Layer],
}

/// The most rows that one query's value and derivatives may fill.
const TALLEST: usize = 6;

impl<const Q: usize> Bridge<'_, Q> {
    /// Runs every query through tiles of `R` rows, in which each has a row for each of its `P` parts.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn run<S: Simd, const I: usize, const O: usize, const P: usize, const R: usize>(
        &self,
        simd: S,
        features: &[[[f32; Q]; I]; P],
        rows: TileRows,
    ) -> [[[f32; Q]; O]; P] {
        let mut outputs = [[[0.0; Q]; O]; P];
        if const { Q == BLOCK && S::f32s::LEN == BLOCK } {
            let mut tiles = [const { Columns([[[0.0; BLOCK]; P]; MAX_WIDTH]) }; 2];
            unrolled!(p in 0..P => {
                for i in 0..I {
                    tiles[0].0[i][p].copy_from_slice(&features[p][i]);
                }
            });
            let done = forward(simd, self.layers, rows, &mut tiles);
            unrolled!(p in 0..P => {
                for o in 0..O {
                    outputs[p][o].copy_from_slice(&done.0[o][p]);
                }
            });
            return outputs;
        }
        let mut tiles = [[Row::ZERO; R]; 2];
        for first in (0..Q).step_by(R / P) {
            unrolled!(r in 0..R => {
                // Inputs are read in pairs, and an odd one's partner must be finite.
                for i in 0..I.next_multiple_of(2) {
                    tiles[0][r].0[i] = if i < I { features[r % P][i][first + r / P] } else { 0.0 };
                }
            });
            let done = forward(simd, self.layers, rows, &mut tiles);
            unrolled!(r in 0..R => {
                for o in 0..O {
                    outputs[r % P][o][first + r / P] = done[r].0[o];
                }
            });
        }
        outputs
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn narrow<S: Simd, V: SimdFloat<S, Element = f64>>(number: Lanes<S, V>) -> [f32; Q] {
        let mut narrowed = [0.0; Q];
        for q in 0..Q {
            narrowed[q] = number.vector[q] as f32;
        }
        narrowed
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn widen<S: Simd, V: SimdFloat<S, Element = f64>>(
        mut number: Lanes<S, V>,
        values: &[f32; Q],
    ) -> Lanes<S, V> {
        for lane in 0..V::LEN {
            number.vector[lane] = f64::from(values[lane % Q]);
        }
        number
    }

    /// Carries as many slopes from `FIRST` on as fit in `P` rows, and the curvature if `FIRST` is zero.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn carry<
        S: Simd,
        V: SimdFloat<S, Element = f64>,
        const I: usize,
        const O: usize,
        const N: usize,
        const C: usize,
        const FIRST: usize,
        const P: usize,
    >(
        &self,
        features: [Jet<Lanes<S, V>, N, C>; I],
    ) -> [Jet<Lanes<S, V>, N, C>; O] {
        let (like, curved) = (features[0].value, if FIRST == 0 { C } else { 0 });
        let mut parts = [[[0.0; Q]; I]; P];
        unrolled!(i in 0..I => {
            parts[0][i] = Self::narrow(features[i].value);
            unrolled!(d in FIRST..N => {
                if let Some(part) = parts.get_mut(1 + d - FIRST) {
                    part[i] = Self::narrow(features[i].slope(d));
                }
            });
            if curved > 0 {
                parts[P - 1][i] = Self::narrow(features[i].second());
            }
        });
        let parts = self.run::<S, I, O, P, P>(like.simd, &parts, TileRows::Jet { curved });
        let mut outputs = [Jet::fixed(like); O];
        unrolled!(o in 0..O => {
            outputs[o].value = Self::widen(like, &parts[0][o]);
            unrolled!(d in FIRST..N => {
                if let Some(part) = parts.get(1 + d - FIRST) {
                    outputs[o].slopes[d] = Some(Self::widen(like, &part[o]));
                }
            });
            if curved > 0 {
                outputs[o].curvature = Some(Self::widen(like, &parts[P - 1][o]));
            }
        });
        outputs
    }
}

impl<S: Simd, V: SimdFloat<S, Element = f64>, const Q: usize> Network<Lanes<S, V>>
    for Bridge<'_, Q>
{
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn frozen(&self) -> Self {
        Self { layers: self.frozen, frozen: &[] }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn call<const I: usize, const O: usize>(&self, features: [Lanes<S, V>; I]) -> [Lanes<S, V>; O] {
        let (like, mut narrowed) = (features[0], [[[0.0; Q]; I]]);
        unrolled!(i in 0..I => { narrowed[0][i] = Self::narrow(features[i]) });
        let [results] = if const { Q == 1 } {
            self.run::<S, I, O, 1, 1>(like.simd, &narrowed, TileRows::Values)
        } else {
            self.run::<S, I, O, 1, 4>(like.simd, &narrowed, TileRows::Values)
        };
        let mut outputs = [like; O];
        unrolled!(o in 0..O => { outputs[o] = Self::widen(like, &results[o]) });
        outputs
    }
}

impl<S: Simd, V: SimdFloat<S, Element = f64>, const Q: usize> Differentiable<Lanes<S, V>>
    for Bridge<'_, Q>
{
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn call_jets<const I: usize, const O: usize, const N: usize, const C: usize>(
        &self,
        features: [Jet<Lanes<S, V>, N, C>; I],
    ) -> [Jet<Lanes<S, V>, N, C>; O] {
        // Where the features do not move with the spot, its slope and curvature need no rows. Which
        // branch is taken is known once this is inlined.
        let (mut bends, mut beyond_four) = (C != 1, false);
        unrolled!(i in 0..I => {
            bends |= features[i].curvature.is_some() | features[i].slopes[0].is_some();
            unrolled!(d in 4..N => { beyond_four |= features[i].slopes[d].is_some() });
        });
        if const { N + 1 + (C > 0) as usize <= TALLEST } && bends {
            return self.carry::<S, V, I, O, N, C, 0, TALLEST>(features);
        }
        assert!(!bends && N <= TALLEST, "the formula needs more rows than a tile has");
        if const { N > 4 } && beyond_four {
            self.carry::<S, V, I, O, N, C, 1, TALLEST>(features)
        } else {
            self.carry::<S, V, I, O, N, C, 1, 4>(features)
        }
    }
}
