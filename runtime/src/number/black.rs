//! A vanilla option as numbers, its Greeks, and Black's formula (Black 1976; Merton 1973).

use super::{Arithmetic, Real, both, normal_density};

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

    /// What exercise pays now; negative out of the money.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn exercise_value(&self) -> T {
        self.sign * (self.spot - self.strike)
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
    /// Delta, gamma and vega moved to the nearest values that an option without cash dividends can have.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn within_bounds(self, option: &Vanilla<T>) -> Self {
        let zero = self.price.constant(0.0);
        let steepest = (-option.dividend_yield * option.expiry).exp().max(zero.constant(1.0));
        Self {
            delta: option.sign * (option.sign * self.delta).max(zero).min(steepest),
            gamma: self.gamma.max(zero),
            vega: self.vega.max(zero),
            ..self
        }
    }

    /// The same for an American, which also never gains from passing time.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn within_american_bounds(self, option: &Vanilla<T>) -> Self {
        Self { theta: self.theta.min(self.theta.constant(0.0)), ..self.within_bounds(option) }
    }
}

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
