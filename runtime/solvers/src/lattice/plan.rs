//! How fine a lattice is, and how far it reaches.

use bsnn_core::option::{Payoff, Vanilla};
use bsnn_core::{Error, ensure};

use super::timeline::Timeline;
use crate::Claim;

/// The largest vol × √expiry.
pub const MAX_DEVIATION: f64 = 30.0;
/// The most interest or yield over the option's life.
const MAX_GROWTH: f64 = 50.0;
/// In ln Z, the furthest that nodes reach below and above. Z gets e¹⁴ times higher with probability under
/// 1e-6, and below e⁻²⁰ it no longer counts.
const FARTHEST: [f64; 2] = [20.0, 14.0];
/// The most cells to a deviation at refinement 1, which bounds the time.
const MOST_CELLS: f64 = 160.0;
/// Cells to a deviation where nothing asks for more. This and the factors on it were tuned on drawn markets,
/// to keep the price within about 2e-5 of the lattice's limit.
const CELLS: f64 = 5.3;
/// The widest cell in ln Z, and the same for a put on a share that its dividends may bankrupt.
const WIDEST: [f64; 2] = [0.165, 0.11];
/// How many deviations the nodes reach, and within how many a small error would show.
const REACH: f64 = 3.8;
const NEAR: f64 = 2.5;

/// The size of a lattice, in units of the claim's spot.
pub struct Plan {
    pub payoff: Payoff<f64>,
    /// The widest cell, in ln Z.
    pub spacing: f64,
    /// The ln Z of one node. The nodes stay with the strike as the spot moves, so prices are smooth in both.
    pub anchor: f64,
    /// Whether exercise has made the cells finer than the European's.
    pub is_sharpened: bool,
    /// How far below and above the claim's spot today's values are wanted, in ln Z.
    pub span: [f64; 2],
    /// How many deviations the nodes reach beyond that.
    deviations: [f64; 2],
    near: f64,
}

impl Plan {
    pub fn new(
        claim: &Claim<'_>,
        timeline: &Timeline,
        span: [f64; 2],
        refinement: usize,
    ) -> Result<Self, Error> {
        let (Vanilla { sign, spot, strike, .. }, total) = (claim.option, timeline.total());
        let ([interest, yields], deviation, strike) =
            (timeline.at_stake, claim.option.deviation(), strike / spot);
        let paid = timeline.stretches[timeline.stretches.len() - 1].paid;
        ensure(
            deviation <= MAX_DEVIATION
                && interest.max(yields).max(total.yields) <= MAX_GROWTH
                && paid.is_finite(),
            Error::BeyondSolverLimits,
        )?;
        // What exercise can gain decides how sharply the value bends at its boundary.
        let at_stake = if claim.american {
            if sign > 0.0 { yields.max(-total.interest) } else { interest.max(-total.yields) }
        } else {
            0.0
        };
        // If the forward runs away from the boundary, only the first steps meet it, and those are refined anyway.
        let steepest = if sign * (total.interest - total.yields) > 0.0 { f64::MAX } else { 1.5 };
        let sharpness =
            1.2 * (at_stake / 0.04 * (at_stake / deviation).clamp(1.0, steepest)).cbrt();
        // After each ex-date a put's boundary sweeps in from far away, however little is at stake.
        let sweeps = sign < 0.0 && paid > 0.0 && at_stake > 0.0;
        let sharpness = if sweeps { sharpness.max(1.3) } else { sharpness };
        // Rounded, so that a small move of the spot leaves the cells as they are.
        let octaves = (strike * span[0].exp()).log2().round().max(0.0).exp2();
        // Cells are even in Z, and so coarse in the spot where little of Z is left.
        let thinning = (1.0 + 0.55 * paid / strike * octaves).min(4.0);
        let width = (1.8 * deviation).sqrt().max(1.0);
        let cells = CELLS * sharpness.max(width) * thinning;
        // A put on a share that its dividends may bankrupt has kinks there, which need cells that are small
        // beside its strike, and smaller the likelier that is.
        let share_paid = paid / strike * strike.log2().round().exp2();
        let may_be_ruined = sign < 0.0
            && share_paid > 0.01
            && share_paid.ln() > -deviation * (2.5 + 0.5 * deviation);
        let widest = if may_be_ruined {
            WIDEST[1]
                .min(0.02 * strike / paid)
                .min(0.044 / deviation.min(2.0) / share_paid.min(1.0).sqrt())
        } else {
            WIDEST[0]
        };
        let cells = cells.max(deviation / widest).min(MOST_CELLS) * refinement as f64;
        let further = 0.5 * (refinement.min(3) - 1) as f64;
        // Far out of the money, the price comes from beyond the strike.
        let to_strike = (strike * (total.yields - total.interest).exp() + paid).ln() / deviation;
        let deviations = [-to_strike, to_strike].map(
            |distance| if distance < 7.0 { (distance + 1.5).max(REACH) } else { REACH } + further,
        );
        let (spacing, anchor) = (deviation / cells, if strike > 0.0 { strike.ln() } else { 0.0 });
        Ok(Self {
            payoff: Payoff { sign, strike },
            spacing,
            anchor: anchor - spacing * (anchor / spacing).round(),
            is_sharpened: sharpness > width,
            span,
            deviations,
            near: NEAR + 1.5 * further,
        })
    }

    #[inline(always)]
    fn spread(&self, variance: f64, deviations: [f64; 2]) -> [f64; 2] {
        let deviation = variance.max(0.0).sqrt();
        // Past a deviation of 2, the drift of ln Z begins to matter.
        let drift = 0.5 * (variance - 4.0).max(0.0);
        [
            self.span[0] + (deviation * deviations[0] + drift).min(FARTHEST[0]),
            self.span[1] + (deviation * deviations[1] + drift).min(FARTHEST[1]),
        ]
    }

    /// How far below and above the nodes must reach, with this much variance between them and today.
    #[inline(always)]
    pub fn reach(&self, variance: f64) -> [f64; 2] {
        self.spread(variance, self.deviations)
    }

    /// The same, for the nodes at which a small error would show.
    pub fn near(&self, variance: f64) -> [f64; 2] {
        self.spread(variance, [self.near; 2])
    }
}
