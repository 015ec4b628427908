//! Which nodes the next few steps can leave out, and which need the choice to exercise.

use std::hint::cold_path;
use std::ops::Range;

use bsnn_core::number::Real;
use fearless_simd::prelude::*;

use super::exchange::{Choice, Exchange};
use super::vectors::{lanes, load};

/// The soft maximum changes next to nothing where holding beats exercising by this many steps' gains.
const SOFT_ZONE: f64 = 4.0;
/// An exercise boundary moves by fewer nodes than this between one look at the zones and the next.
const DRIFT: usize = 4;

/// Whole vectors of a window. Those outside both zones are surely exercised.
pub struct Zones {
    pub moving: Range<usize>,
    /// Those of them in which a node may be exercised.
    pub choosing: Range<usize>,
}

impl Zones {
    /// From the values now, and the choices that end the first and the last of the steps.
    #[inline(always)]
    pub fn new<S: Simd>(
        simd: S,
        window: Range<usize>,
        z: &[f64],
        values: &[f64],
        [first, last]: [Choice; 2],
    ) -> Self {
        let (lanes, now) = (lanes::<S>(), first.later);
        let (z, values) = (&z[window.clone()], &values[window.clone()]);
        let (soon, late) =
            (first.now.ahead(SOFT_ZONE, &first.later), last.now.ahead(SOFT_ZONE, &last.later));
        // As lines in Z, which overstate what a put on a bankrupt share pays.
        let [soon, late] =
            [soon, late].map(|line| Exchange { cash: line.cash - line.share * line.paid, ..line });
        let (mut start, mut end) = (z.len(), 0);
        for (index, (value, z)) in values.chunks_exact(lanes).zip(z.chunks_exact(lanes)).enumerate()
        {
            // Values only rise, so a node stays held if it is clear of the most that exercise will pay.
            let z = load(simd, z);
            if load(simd, value).below(soon.pays(z).max(late.pays(z))).any_true() {
                cold_path();
                (start, end) = (start.min(index * lanes), (index + 1) * lanes);
            }
        }
        let (is_put, mut exercised) = (now.share < 0.0, 0);
        if if is_put { start == 0 } else { end == z.len() } {
            for rank in (0..end.saturating_sub(start)).step_by(lanes) {
                let node = if is_put { rank } else { end - lanes - rank };
                let alive = now.alive(load(simd, &z[node..]));
                let payoff = now.pays(alive);
                let gain = (first.now.pays(alive) - payoff)
                    .min(last.now.pays(alive) - last.later.pays(alive));
                let mask = ((load(simd, &values[node..]) - payoff).below(gain * 1e-3)
                    & gain.is_above_zero())
                .to_bitmask();
                let run = if is_put {
                    mask.trailing_ones()
                } else {
                    (mask << (64 - lanes)).leading_ones()
                };
                exercised += run as usize;
                if run as usize != lanes {
                    break;
                }
            }
        }
        let (skipped, at) = (exercised.saturating_sub(DRIFT) / lanes * lanes, window.start);
        match is_put {
            true => {
                Self { moving: at + skipped..window.end, choosing: at + start + skipped..at + end }
            }
            false => {
                Self { moving: at..window.end - skipped, choosing: at + start..at + end - skipped }
            }
        }
    }
}
