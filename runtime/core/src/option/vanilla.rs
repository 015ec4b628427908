//! A call or a put in a flat market, as numbers.

use super::{Black, Payoff};
use crate::number::Real;

/// A call or a put in a Black-Scholes market.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Vanilla<T> {
    /// +1 for a call, −1 for a put.
    pub sign: T,
    /// The price of the underlying.
    pub spot: T,
    /// The strike.
    pub strike: T,
    /// Years to expiry.
    pub expiry: T,
    /// The continuously compounded interest rate.
    pub rate: T,
    /// The continuously compounded dividend yield.
    pub dividend_yield: T,
    /// The volatility, per √year.
    pub vol: T,
}

impl<T: Real> Vanilla<T> {
    /// From the fields in order.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn from_array([sign, spot, strike, expiry, rate, dividend_yield, vol]: [T; 7]) -> Self {
        Self { sign, spot, strike, expiry, rate, dividend_yield, vol }
    }

    /// The fields in order.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn to_array(self) -> [T; 7] {
        [self.sign, self.spot, self.strike, self.expiry, self.rate, self.dividend_yield, self.vol]
    }

    /// The standard deviation of the log spot at expiry.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn deviation(&self) -> T {
        self.vol * self.expiry.sqrt()
    }

    /// The price agreed today for a share at expiry.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn forward(&self) -> T {
        self.spot * ((self.rate - self.dividend_yield) * self.expiry).exp()
    }

    /// What exercise pays now; negative out of the money.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn exercise_value(&self) -> T {
        self.payoff().on_exercise(self.spot)
    }

    /// What the option pays.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn payoff(&self) -> Payoff<T> {
        Payoff { sign: self.sign, strike: self.strike }
    }

    /// The put with the same price, American or European (McDonald and Schroder 1998):
    /// call(S, K, r, q) = put(K, S, q, r).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn as_put(&self) -> Self {
        let call = self.sign.is_above_zero();
        Self {
            sign: self.sign.constant(-1.0),
            spot: T::select(call, self.strike, self.spot),
            strike: T::select(call, self.spot, self.strike),
            rate: T::select(call, self.dividend_yield, self.rate),
            dividend_yield: T::select(call, self.rate, self.dividend_yield),
            ..*self
        }
    }

    /// Whether, without cash dividends, early exercise can ever beat waiting.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn may_exercise_early(&self) -> T::Mask {
        // Without `as_put`, whose selects a mixed book would mispredict.
        let (call, put) = (self.sign.is_above_zero(), (-self.sign).is_above_zero());
        let carry = self.sign * (self.dividend_yield - self.rate);
        carry.is_above_zero()
            | (call & self.dividend_yield.is_above_zero())
            | (put & self.rate.is_above_zero())
    }

    /// Theta where the option is held, from the Black-Scholes equation.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn theta_from_equation(&self, price: T, delta: T, gamma: T) -> T {
        let move_size = self.vol * self.spot;
        self.rate * price
            - (self.rate - self.dividend_yield) * self.spot * delta
            - move_size * gamma * move_size * 0.5
    }

    /// Theta from the other Greeks: a price depends on time only through σ²τ, rτ and qτ.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn theta_from_scaling(&self, vega: T, rho: T, dividend_rho: T) -> T {
        (self.vol * vega * -0.5 - self.rate * rho - self.dividend_yield * dividend_rho)
            / self.expiry
    }
}

/// A put in units in which its strike and its expiry are 1. Prices depend on nothing else.
#[derive(Clone, Copy, Debug)]
pub struct ScaledPut<T> {
    /// σ√τ.
    pub deviation: T,
    /// rτ.
    pub rate: T,
    /// qτ.
    pub dividend_yield: T,
}

impl<T: Real> ScaledPut<T> {
    /// Scales a put.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn of(put: &Vanilla<T>) -> Self {
        Self {
            deviation: put.deviation(),
            rate: put.rate * put.expiry,
            dividend_yield: put.dividend_yield * put.expiry,
        }
    }

    /// The drift of the log spot up to expiry, in deviations.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn drift(&self) -> T {
        (self.rate - self.dividend_yield) * self.deviation.recip() - self.deviation * 0.5
    }

    /// The European put at a spot whose logarithm is known.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn european(&self, spot: T, log_spot: T) -> Black<T> {
        let (one, Self { deviation, rate, dividend_yield }) = (spot.constant(1.0), *self);
        let put = Vanilla {
            sign: -one,
            spot,
            strike: one,
            expiry: one,
            rate,
            dividend_yield,
            vol: deviation,
        };
        Black::with_log_moneyness(&put, log_spot)
    }
}
