//! The American Heston surface: the exercise boundary B, which now moves with the variance, and a
//! premium over a base that is made from the European surface, whose network is frozen into this model.
//!
//! It is built like the Black-Scholes one. A call is a put with its roles swapped, under the measure
//! in which the share is the unit: there ρ becomes −ρ, κ becomes κ − ρξ, and κθ stays. The premium's
//! tail is exponential, not Gaussian.
//!
//! Where the variance often collapses, a European has a near kink at the forward and an American has
//! one near the strike. No smooth premium turns one into the other, so the network also moves the
//! European's rates and smile, by amounts that vanish with the gain from exercise. That is the base.

use super::american::{NEGLIGIBLE_GAIN, PremiumShape, describe};
use super::heston::{HestonBox, HestonSurface, greeks_from, in_motion};
use super::heston_european::Smile;
use super::{Descriptor, Differentiable, Facts, Family, Network, OnJets, Role};
use bsnn_core::number::{Jet, Real, asinh, softplus, square};
use bsnn_core::option::{Greeks, HestonOption, ScaledPut, Vanilla};

pub(super) static FAMILY: Descriptor<HestonBox> = Descriptor {
    facts: Facts {
        revision: 2,
        role: Role::Surface { american: true, heston: true },
        // The outputs are the boundary, the warp, the base, then the premium's shape.
        shape: (16, 19),
        builds_on: Some(Family::HestonEuropean),
    },
    with_box: |domain| match domain
        .annual()
        .map(|ranges| ranges.rate.low.min(ranges.dividend_yield.low))
    {
        None => {
            Err("box.total_vol and box.reversion are only for the heston_european family".into())
        }
        Some(..0.0) => {
            Err("box.rate and box.dividend_yield must not be negative for this family".into())
        }
        Some(_) => Ok(domain.under(HestonAmerican)),
    },
};

/// The mean reversion and the correlation of the put that has this option's price.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn put_dynamics<T: Real>(option: &HestonOption<T>) -> (T, T) {
    let is_call = (option.terms.sign + 1.0) * 0.5;
    (
        option.mean_reversion - is_call * option.correlation * option.vol_of_vol,
        -option.terms.sign * option.correlation,
    )
}

/// The European put with the rates and the smile that the network asks for.
struct Base<T> {
    put: ScaledPut<T>,
    /// The smile of the option itself, which for a call is the put's mirrored.
    smile: Smile<T>,
    sign: T,
    /// What is added to ln Σ: this everywhere, and this times a step through the forward.
    lift: T,
    tilt: T,
}

impl<T: Real> Base<T> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn price(&self, spot: T, log_spot: T) -> T {
        let forward = log_spot + self.put.rate - self.put.dividend_yield;
        let step = forward / forward.times_plus(forward, square(self.put.deviation)).sqrt();
        let deviation = self.smile.deviation(-self.sign * forward)
            * self.tilt.times_plus(step, self.lift).exp();
        ScaledPut { deviation, ..self.put }.european(spot, log_spot).price()
    }
}

/// An option as a put with strike 1, for every spot.
pub struct Solution<T> {
    /// The put, with about its expected total deviation.
    pub put: ScaledPut<T>,
    /// ln B.
    pub log_boundary: T,
    base: Base<T>,
    shape: PremiumShape<T>,
    /// The shape is read at m·asinh(λy)/λ. These are λ and m/λ.
    warp: (T, T),
    /// How much the premium's size changes with remoteness. The base may lie on either side of the price.
    swell: T,
}

impl<T: Real> Solution<T> {
    /// One pass of each network.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(option: &HestonOption<T>, network: &impl Network<T>) -> Self {
        let Vanilla { expiry, rate, dividend_yield, .. } = option.terms.as_put();
        let (reversion, correlation) = put_dynamics(option);
        // Algebraic stand-ins for (1 − e^−κ)/κ and its complement over κ, since a call's κ may pass through zero.
        let (decay, supply) = (reversion * expiry, option.mean_reversion * option.long_variance);
        let persistence = (decay * (decay * 0.9 + 1.0) + 1.0).sqrt().recip();
        let inflow = supply * expiry / (decay * (decay + 2.7) + 4.0).sqrt();
        let average = option.variance.times_plus(persistence, inflow);
        let deviation = (average * expiry).sqrt();
        let put =
            ScaledPut { deviation, rate: rate * expiry, dividend_yield: dividend_yield * expiry };

        let ([f0, f1, f2, f3, f4, f5], log_start) = describe(&put);
        // How far the variance is apt to stray, against the deviation; then on two gentler scales.
        let straying = option.vol_of_vol * expiry * persistence.sqrt() / deviation;
        let (log_straying, share) = (asinh(straying), option.variance / average);
        let straying_share = log_straying / (log_straying + 0.7);
        // Near the boundary the rates compete with today's variance, not with the average.
        let local = (share + 0.1) * deviation * deviation;
        let (gap, noise) = (put.rate - put.dividend_yield, square(option.vol_of_vol));
        let features = [
            f0,
            f1,
            f2,
            f3,
            f4,
            f5,
            log_straying - 1.0,
            (share + 0.2).ln() * 0.8,
            persistence.sqrt() * 3.0 - 2.0,
            put.rate * 2.5 / (put.rate + local * 0.5) - 0.9,
            gap * 1.5 / gap.times_plus(gap, local * local).sqrt(),
            correlation * straying_share * 2.0,
            // The rest describe the market once today's variance is gone.
            ((share + 0.02).ln() * 0.5 + 0.5) * straying_share,
            (inflow / average + 0.03).ln() * 0.6 + 0.7,
            gap * 1.5 / gap.times_plus(gap, inflow * expiry * 2.0).sqrt(),
            (noise * 2.5 / (noise + supply * 6.0) - 1.2) * log_straying / (log_straying + 0.3),
        ];
        let [depth, steepness, bend, shift, growth, lift, tilt, swell, terms @ ..]: [T; 19] =
            network.call(features);

        let (drift, escape) = (put.drift(), softplus(put.drift()));
        let bend = bend.exp() * ((straying + put.rate * deviation / local) * 0.5 + 0.15);
        // The interest at stake near the strike: little, if the boundary starts far below it.
        let stake = put.rate / (square(log_start / deviation) + 1.0);
        let reach = stake / (stake + deviation);
        let moved = ScaledPut {
            deviation,
            rate: put.rate - stake * growth,
            dividend_yield: put.dividend_yield + stake * (shift + 0.5 - growth),
        };
        Self {
            put,
            log_boundary: log_start - (depth + 1.5) * deviation / (escape + 1.0),
            base: Base {
                put: moved,
                smile: Smile::new(option, &network.frozen()),
                sign: option.terms.sign,
                lift: reach * lift,
                tilt: reach * tilt,
            },
            shape: PremiumShape { drift, escape, terms },
            warp: (bend, (steepness + log_straying * 0.3).exp() / bend),
            swell: stake * swell * 3.0,
        }
    }

    /// The put's value if held, at a spot that is not below the boundary. There it meets the payoff.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn held(&self, spot: T, log_spot: T) -> T {
        let PremiumShape { drift, escape, .. } = self.shape;
        let y = (log_spot - self.log_boundary) / self.put.deviation;
        // A high vol of vol makes the premium steep at the boundary, and yet long in the tail.
        let y = asinh(y * self.warp.0) * self.warp.1;
        // The network's correction to the decay is weighted by y and y² near the boundary, which lets it
        // shape a Gaussian tail. Far away the weight levels off, so that it cannot undo the decay.
        let (weight, u) = (y * (y * 0.4 + 1.0) / (y * y * 0.01 + 1.0), self.shape.remoteness(y));
        let decay = weight
            .times_plus(self.shape.correction(u), (escape - softplus(y + drift)) * 1.3 - y * escape)
            .exp();
        let boundary = self.log_boundary.exp();
        let shortfall = -boundary + 1.0 - self.base.price(boundary, self.log_boundary);
        self.swell.times_plus(u, shortfall).times_plus(decay, self.base.price(spot, log_spot))
    }
}

/// The American Heston surface.
#[derive(Clone, Copy, Debug)]
pub struct HestonAmerican;

impl HestonSurface for HestonAmerican {
    const LARGE: bool = true;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn price<T: Real>(option: &HestonOption<T>, network: &impl Network<T>) -> T {
        let (terms, solution) = (&option.terms, Solution::new(option, network));
        let log_moneyness = (terms.spot / terms.strike).ln();
        let (put, log_spot) = (terms.as_put(), -terms.sign * log_moneyness);
        let value = solution.held(put.spot / put.strike, log_spot) * put.strike;
        let european = solution.base.smile.european(terms, log_moneyness).price();
        let held = solution.log_boundary.below(log_spot)
            & value.constant(NEGLIGIBLE_GAIN).below(solution.put.rate)
            & european.below(value);
        T::select(held, value, european).max(terms.exercise_value())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn greeks<T: Real>(option: &HestonOption<T>, network: &impl Differentiable<T>) -> Greeks<T> {
        let mut jets = in_motion::<T, 5>(option);
        jets.terms.rate = Jet::variable(option.terms.rate, 3);
        jets.terms.dividend_yield = Jet::variable(option.terms.dividend_yield, 4);
        let price = Self::price(&jets, &OnJets(*network));
        greeks_from(&price, option.terms.spot, price.slope(3), price.slope(4))
            .within_bounds(&option.terms, true)
    }
}
