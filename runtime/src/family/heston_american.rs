//! The American Heston surface: the exercise boundary B, which now moves with the variance, and the
//! premium over the European surface, whose network is frozen into this model.
//!
//! It is built like the Black-Scholes one. A call is a put with its roles swapped, under the measure
//! in which the share is the unit: there ρ becomes −ρ, κ becomes κ − ρξ, and κθ stays. The premium's
//! tail is exponential, not Gaussian.

use super::american::{NEGLIGIBLE_GAIN, PremiumShape, describe};
use super::heston::{HestonSurface, greeks_from, in_motion};
use super::heston_european::Smile;
use super::{Differentiable, Network, OnJets};
use crate::number::{Greeks, HestonOption, Jet, Real, ScaledPut, Vanilla, asinh, softplus};

/// The network's inputs and outputs: the boundary, the warp, then the shape.
pub(super) const SHAPE: (usize, usize) = (12, 14);

/// The mean reversion and the correlation of the put that has this option's price.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn put_dynamics<T: Real>(option: &HestonOption<T>) -> (T, T) {
    let is_call = (option.terms.sign + 1.0) * 0.5;
    (
        option.mean_reversion - is_call * option.correlation * option.vol_of_vol,
        -option.terms.sign * option.correlation,
    )
}

/// An option's boundary and premium as a put with strike 1, for every spot.
pub struct Solution<T> {
    /// The put, with about its expected total deviation.
    pub put: ScaledPut<T>,
    /// ln B.
    pub log_boundary: T,
    shape: PremiumShape<T>,
    /// The shape is read at m·asinh(λy)/λ. These are λ and m/λ.
    warp: (T, T),
    /// The smile of the option itself, which for a call is the put's mirrored.
    smile: Smile<T>,
    sign: T,
}

impl<T: Real> Solution<T> {
    /// One pass of each network.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(option: &HestonOption<T>, network: &impl Network<T>) -> Self {
        let Vanilla { expiry, rate, dividend_yield, .. } = option.terms.as_put();
        let (sign, (reversion, correlation)) = (option.terms.sign, put_dynamics(option));
        // Algebraic stand-ins for (1 − e^−κ)/κ and its complement over κ, since a call's κ may pass through zero.
        let decay = reversion * expiry;
        let persistence = (decay * (decay * 0.9 + 1.0) + 1.0).sqrt().recip();
        let inflow = option.mean_reversion * option.long_variance * expiry
            / (decay * (decay + 2.7) + 4.0).sqrt();
        let lasting = option.variance * persistence;
        let deviation = ((lasting + inflow) * expiry).sqrt();
        let put =
            ScaledPut { deviation, rate: rate * expiry, dividend_yield: dividend_yield * expiry };

        let ([f0, f1, f2, f3, f4, f5], log_start) = describe(&put);
        let straying = option.vol_of_vol * expiry * persistence.sqrt() / deviation;
        let wildness = asinh(straying);
        let share = option.variance / (lasting + inflow);
        // Near the boundary the rates compete with today's variance, not with the average.
        let local = (share + 0.1) * deviation * deviation;
        let gap = put.rate - put.dividend_yield;
        let features = [
            f0,
            f1,
            f2,
            f3,
            f4,
            f5,
            wildness - 1.0,
            (share + 0.2).ln() * 0.8,
            persistence.sqrt() * 3.0 - 2.0,
            put.rate * 2.5 / (put.rate + local * 0.5) - 0.9,
            gap * 1.5 / gap.times_plus(gap, local * local).sqrt(),
            correlation * (wildness * 2.0 / (wildness + 0.7)),
        ];
        let [depth, steepness, bend, terms @ ..]: [T; 14] = network.call(features);
        let (drift, escape) = (put.drift(), softplus(put.drift()));
        let log_boundary = log_start - (depth + 1.5) * deviation / (escape + 1.0);
        let bend = bend.exp() * (straying * 0.5 + 0.15);
        Self {
            put,
            warp: (bend, (steepness + wildness * 0.3).exp() / bend),
            log_boundary,
            shape: PremiumShape { drift, escape, terms },
            smile: Smile::new(option, &network.frozen()),
            sign,
        }
    }

    /// The European put at a spot, given as its logarithm.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn european(&self, log_spot: T) -> T {
        let deviation =
            self.smile.deviation(-self.sign * (log_spot + self.put.rate - self.put.dividend_yield));
        ScaledPut { deviation, ..self.put }.european(log_spot.exp(), log_spot).price()
    }

    /// The premium at `y` ≥ 0 deviations above the boundary.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn premium(&self, y: T) -> T {
        let PremiumShape { drift, escape, .. } = self.shape;
        // A wild variance makes the premium steep at the boundary, and yet long in the tail.
        let y = asinh(y * self.warp.0) * self.warp.1;
        // The network's say grows like y² at first, as a Gaussian needs, and then levels off.
        let say = y * (y * 0.4 + 1.0) / (y * y * 0.01 + 1.0);
        let decay = say
            .times_plus(self.shape.correction(y), (escape - softplus(y + drift)) * 1.3 - y * escape)
            .exp();
        (-self.log_boundary.exp() + 1.0 - self.european(self.log_boundary)) * decay
    }
}

/// The American Heston surface.
#[derive(Clone, Copy)]
pub struct HestonAmerican;

impl HestonSurface for HestonAmerican {
    const WIDE: bool = false;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn price<T: Real>(option: &HestonOption<T>, network: &impl Network<T>) -> T {
        let (terms, solution) = (&option.terms, Solution::new(option, network));
        let log_moneyness = (terms.spot / terms.strike).ln();
        let y = (-terms.sign * log_moneyness - solution.log_boundary) / solution.put.deviation;
        let premium = solution.premium(y);
        let held = y.is_above_zero()
            & y.constant(NEGLIGIBLE_GAIN).below(solution.put.rate)
            & premium.is_above_zero();
        let european = solution.smile.european(terms, log_moneyness).price();
        T::select(held, premium, y.constant(0.0))
            .times_plus(terms.as_put().strike, european)
            .max(terms.exercise_value())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn greeks<T: Real>(option: &HestonOption<T>, network: &impl Differentiable<T>) -> Greeks<T> {
        let mut jets = in_motion::<T, 5>(option);
        jets.terms.rate = Jet::variable(option.terms.rate, 3);
        jets.terms.dividend_yield = Jet::variable(option.terms.dividend_yield, 4);
        let price = Self::price(&jets, &OnJets(*network));
        greeks_from(&price, option.terms.spot, price.slope(3), price.slope(4))
            .within_american_bounds(&option.terms)
    }
}
