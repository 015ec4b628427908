//! What a lattice learns of the early-exercise premium on its way.
//!
//! An American may not be cheaper than its European, whose lattice errs differently. That one need be run only if
//! the two lattices differ, and yet the premium may be as small as their errors.

use bsnn_core::number::Real;

use super::Plan;

/// A premium of this share of the larger of the spot and the strike is clear of the lattices' errors.
const CLEAR: f64 = 4e-5;

pub struct Premium {
    sign: f64,
    /// How much more of it must be found for it to be clear.
    lacking: f64,
    /// Whether the European's lattice would have done anything else so far.
    pub has_departed: bool,
}

impl Premium {
    pub fn new(plan: &Plan) -> Self {
        Self {
            sign: plan.payoff.sign,
            lacking: CLEAR * plan.payoff.strike.max(1.0),
            has_departed: plan.is_sharpened,
        }
    }

    #[inline(always)]
    pub fn is_in_doubt(&self) -> bool {
        self.has_departed && self.lacking > 0.0
    }

    /// Counts a `gain` that exercise makes at `z` and deeper in the money, with this much variance from today.
    pub fn add(&mut self, gain: f64, (z, paid): (f64, f64), variance: f64) {
        // Z would move least if all the dividends so far had been paid today.
        let distance = (((z - paid) / (1.0 - paid)).ln() + 0.5 * variance) / variance.sqrt();
        if gain > 0.0 && paid < 0.5 && distance.is_finite() {
            self.lacking -= gain * (-self.sign * distance).normal_cdf();
        }
    }
}
