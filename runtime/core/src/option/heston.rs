//! Heston's (1993) model of the variance v:  dv = κ(θ − v)dt + ξ√v dW.

use super::Vanilla;
use crate::number::Real;

/// Heston's five parameters.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Heston {
    /// The variance now: 0.04 for a vol of 20%.
    pub variance: f64,
    /// The speed, per year, at which the variance returns to its long-run level.
    pub mean_reversion: f64,
    /// The long-run variance.
    pub long_variance: f64,
    /// The volatility of the variance.
    pub vol_of_vol: f64,
    /// The correlation between the spot and the variance.
    pub correlation: f64,
}

impl Heston {
    /// The fields' names, in order.
    pub const NAMES: [&str; 5] =
        ["variance", "mean_reversion", "long_variance", "vol_of_vol", "correlation"];

    /// From the fields in order.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn from_array(
        [variance, mean_reversion, long_variance, vol_of_vol, correlation]: [f64; 5],
    ) -> Self {
        Self { variance, mean_reversion, long_variance, vol_of_vol, correlation }
    }

    /// The fields in order.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn to_array(self) -> [f64; 5] {
        [self.variance, self.mean_reversion, self.long_variance, self.vol_of_vol, self.correlation]
    }
}

/// A call or a put under Heston, as numbers.
#[derive(Clone, Copy, Debug)]
pub struct HestonOption<T> {
    /// The contract, the spot and the rates. Its vol is not read.
    pub terms: Vanilla<T>,
    /// v.
    pub variance: T,
    /// κ.
    pub mean_reversion: T,
    /// θ.
    pub long_variance: T,
    /// ξ.
    pub vol_of_vol: T,
    /// ρ.
    pub correlation: T,
}

impl HestonOption<f64> {
    /// These terms under these parameters.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(terms: Vanilla<f64>, heston: &Heston) -> Self {
        let Heston { variance, mean_reversion, long_variance, vol_of_vol, correlation } = *heston;
        Self { terms, variance, mean_reversion, long_variance, vol_of_vol, correlation }
    }

    /// The parameters.
    pub fn parameters(&self) -> Heston {
        Heston::from_array([
            self.variance,
            self.mean_reversion,
            self.long_variance,
            self.vol_of_vol,
            self.correlation,
        ])
    }
}

impl<T: Real> HestonOption<T> {
    /// From the terms without their vol, and then the parameters.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn from_array(
        [
            sign,
            spot,
            strike,
            expiry,
            rate,
            dividend_yield,
            variance,
            mean_reversion,
            long_variance,
            vol_of_vol,
            correlation,
        ]: [T; 11],
    ) -> Self {
        let terms =
            Vanilla { sign, spot, strike, expiry, rate, dividend_yield, vol: sign.constant(0.0) };
        Self { terms, variance, mean_reversion, long_variance, vol_of_vol, correlation }
    }

    /// The reverse.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn to_array(self) -> [T; 11] {
        let Vanilla { sign, spot, strike, expiry, rate, dividend_yield, .. } = self.terms;
        [
            sign,
            spot,
            strike,
            expiry,
            rate,
            dividend_yield,
            self.variance,
            self.mean_reversion,
            self.long_variance,
            self.vol_of_vol,
            self.correlation,
        ]
    }

    /// (1 − e^−κτ)/κτ: how much of today's variance lasts, on average, until expiry.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn persistence(&self) -> T {
        let decay = self.mean_reversion * self.terms.expiry;
        let small = decay.below(decay.constant(1e-4));
        let safe = T::select(small, decay.constant(1.0), decay);
        T::select(small, decay * (decay * (1.0 / 6.0) - 0.5) + 1.0, (-(-safe).exp() + 1.0) / safe)
    }

    /// The variance of the log spot that is expected until expiry.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn total_variance(&self) -> T {
        (self.variance - self.long_variance).times_plus(self.persistence(), self.long_variance)
            * self.terms.expiry
    }

    /// ξτ/((1 + κτ/2)·√W), given the root of the total variance W: how far the variance is apt to stray,
    /// as a share of itself. Well above 1 it mostly collapses, and the smile has a sharp vertex.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn straying(&self, total_vol: T) -> T {
        let expiry = self.terms.expiry;
        self.vol_of_vol * expiry / (total_vol * (self.mean_reversion * expiry * 0.5 + 1.0))
    }

    /// ξτ/((1 + κτ/2)·√(1 − ρ²)): how far the variance is apt to stray, and how sharply that bends the
    /// smile. It does not depend on today's variance, and falls as expiry nears.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn wildness(&self) -> T {
        let (expiry, independence) =
            (self.terms.expiry, -self.correlation * self.correlation + 1.0);
        self.vol_of_vol * expiry
            / ((self.mean_reversion * expiry * 0.5 + 1.0) * independence.sqrt())
    }

    /// rτξ/(v + κθτ/2), with r the rate that exercise earns: the interest at stake, over the width of
    /// the kink that a collapse of the variance leaves in an American's price. If the variance falls as
    /// the spot nears exercise, paths are led to the kink, and this is divided by √(1 − ρ²).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn sharpness(&self) -> T {
        let (Vanilla { expiry, rate, .. }, supply) =
            (self.terms.as_put(), self.mean_reversion * self.long_variance);
        rate * expiry * self.vol_of_vol
            / ((supply * expiry * 0.5 + self.variance) * self.unled().sqrt())
    }

    /// ξ²τ·√(r/(vκθ(1 + κτ/2))), with r as for [`Self::sharpness`], and where paths are led to the kink divided by
    /// 1 − ρ². Of such products, it is the simplest that was found to pick out the markets where an American network errs most.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn fragility(&self) -> T {
        let Vanilla { expiry, rate, .. } = self.terms.as_put();
        let cushion = self.variance
            * self.mean_reversion
            * self.long_variance
            * (self.mean_reversion * expiry * 0.5 + 1.0);
        self.vol_of_vol * self.vol_of_vol * expiry * (rate / cushion).sqrt() / self.unled()
    }

    /// 1 − ρ² if the variance falls as the spot nears exercise, and otherwise 1.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn unled(&self) -> T {
        let leading = (-self.terms.sign * self.correlation).max(self.correlation.constant(0.0));
        -leading * leading + 1.0
    }
}
