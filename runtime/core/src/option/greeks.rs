//! The standard Greeks, and the bounds that they must keep.

use super::Vanilla;
use crate::number::{Arithmetic, Real};

/// A price and its plain derivatives per unit, each with every other input held fixed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Greeks<T = f64> {
    /// The present value of one option.
    pub price: T,
    /// ∂price/∂spot.
    pub delta: T,
    /// ∂²price/∂spot².
    pub gamma: T,
    /// ∂price/∂vol: divide by 100 for a vol point.
    pub vega: T,
    /// The change per year of passing time, in which dividend dates draw nearer too.
    pub theta: T,
    /// ∂price/∂rate.
    pub rho: T,
    /// ∂price/∂dividend_yield.
    pub dividend_rho: T,
}

impl Greeks {
    /// The fields' names, in order.
    pub const NAMES: [&str; 7] =
        ["price", "delta", "gamma", "vega", "theta", "rho", "dividend_rho"];

    /// None computed yet.
    #[doc(hidden)]
    pub const UNKNOWN: Self = {
        let nan = f64::NAN;
        Self {
            price: nan,
            delta: nan,
            gamma: nan,
            vega: nan,
            theta: nan,
            rho: nan,
            dividend_rho: nan,
        }
    };
}

impl<T: Arithmetic> Greeks<T> {
    /// From the fields in order.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn from_array([price, delta, gamma, vega, theta, rho, dividend_rho]: [T; 7]) -> Self {
        Self { price, delta, gamma, vega, theta, rho, dividend_rho }
    }

    /// The fields in order.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn to_array(self) -> [T; 7] {
        [self.price, self.delta, self.gamma, self.vega, self.theta, self.rho, self.dividend_rho]
    }
}

impl<T: Real> Greeks<T> {
    /// The nearest Greeks that an option without cash dividends can have. An American also never gains
    /// from passing time.
    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn within_bounds(self, option: &Vanilla<T>, american: bool) -> Self {
        let zero = self.price.constant(0.0);
        let steepest = (-option.dividend_yield * option.expiry).exp().max(zero.constant(1.0));
        Self {
            delta: option.sign * (option.sign * self.delta).max(zero).min(steepest),
            gamma: self.gamma.max(zero),
            vega: self.vega.max(zero),
            theta: if american { self.theta.min(zero) } else { self.theta },
            ..self
        }
    }
}
