//! What an option pays. Every formula, solver, backtest and loss asks here.

use crate::number::{Arithmetic, Real};

/// The payoff of a call or a put.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Payoff<T> {
    /// +1 for a call, −1 for a put.
    pub sign: T,
    /// The strike.
    pub strike: T,
}

impl<T: Arithmetic> Payoff<T> {
    /// What exercise pays at a spot; negative out of the money.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn on_exercise(&self, spot: T) -> T {
        self.sign * (spot - self.strike)
    }
}

impl<T: Real> Payoff<T> {
    /// What the holder gets at expiry, who need not exercise.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn at_expiry(&self, spot: T) -> T {
        self.on_exercise(spot).max(spot.constant(0.0))
    }
}
