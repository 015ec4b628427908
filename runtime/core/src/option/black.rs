//! Black's formula (Black 1976; Merton 1973).

use super::{Greeks, Vanilla};
use crate::number::{Real, both, normal_density};

/// The closed form of a European option with a positive spot, strike and deviation.
pub struct Black<T> {
    option: Vanilla<T>,
    yield_discount: T,
    d1: T,
    /// The shares that replicate the option.
    delta: T,
    /// The cash borrowed to hold them.
    loan: T,
}

impl<T: Real> Black<T> {
    /// Evaluates the terms that the price and the Greeks share.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(option: &Vanilla<T>) -> Self {
        Self::with_log_moneyness(option, (option.spot / option.strike).ln())
    }

    /// The same, for a caller that has ln(spot/strike).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn with_log_moneyness(option: &Vanilla<T>, log_moneyness: T) -> Self {
        let Vanilla { sign, strike, expiry, rate, dividend_yield, .. } = *option;
        let deviation = option.deviation();
        let centre = (rate - dividend_yield).times_plus(expiry, log_moneyness) * deviation.recip();
        let (d1, d2) = (centre + deviation * 0.5, centre - deviation * 0.5);
        let [yield_discount, discount] = both!(exp, -dividend_yield * expiry, -rate * expiry);
        let [hedge, chance] = both!(normal_cdf, sign * d1, sign * d2);
        Self {
            option: *option,
            yield_discount,
            d1,
            delta: sign * yield_discount * hedge,
            loan: sign * strike * discount * chance,
        }
    }

    /// The price.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn price(&self) -> T {
        // Far out of the money the difference can round below zero.
        (self.option.spot * self.delta - self.loan).max(self.loan.constant(0.0))
    }

    /// ∂price/∂spot.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn delta(&self) -> T {
        self.delta
    }

    /// The price and all Greeks.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn greeks(&self) -> Greeks<T> {
        let Vanilla { spot, expiry, .. } = self.option;
        let density = self.yield_discount * normal_density(self.d1);
        let vega = spot * density * expiry.sqrt();
        let (rho, dividend_rho) = (expiry * self.loan, -expiry * spot * self.delta);
        Greeks {
            price: self.price(),
            delta: self.delta,
            gamma: density / spot / self.option.deviation(),
            vega,
            theta: self.option.theta_from_scaling(vega, rho, dividend_rho),
            rho,
            dividend_rho,
        }
    }
}
