//! The European Heston surface, as a smile of implied total deviations Σ in Black's formula.
//!
//! With W the expected total variance, ε = ξτ/(√W·(1 + κτ/2)) the vol of vol in its units, and x the
//! log forward moneyness:
//!
//! ```text
//! Σ = √W·exp(asinh(ε)·g(z))          z = 0.7·asinh(0.7·√(1 + ε²)·x/√W)
//! ```
//!
//! The network sees the parameters alone and gives the shape g, so one pass serves every strike.
//! Whatever the weights, parity and the price bounds hold, and no vol of vol gives Black-Scholes.

use super::heston::{HestonBox, HestonSurface, greeks_from, in_motion};
use super::{Descriptor, Differentiable, Facts, Network, OnJets, Role, bump};
use bsnn_core::number::{Real, asinh};
use bsnn_core::option::{Black, Greeks, HestonOption, Vanilla};

pub(super) static FAMILY: Descriptor<HestonBox> = Descriptor {
    facts: Facts {
        revision: 1,
        role: Role::Surface { american: false, heston: true },
        shape: (6, 16),
        builds_on: None,
    },
    with_box: |domain| match domain.sharpness {
        Some(_) => Err("box.sharpness is only for the heston_american family".into()),
        None => Ok(domain.under(HestonEuropean)),
    },
};

/// The implied deviation at every strike, for one expiry.
pub struct Smile<T> {
    level: T,
    amplitude: T,
    stretch: T,
    /// A line, a hyperbola for the wings, and four bumps.
    terms: [T; 16],
}

impl<T: Real> Smile<T> {
    /// One pass of the network.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(option: &HestonOption<T>, network: &impl Network<T>) -> Self {
        let HestonOption { variance, correlation, .. } = *option;
        let (expiry, persistence, total) =
            (option.terms.expiry, option.persistence(), option.total_variance());
        let level = total.sqrt();
        let straying = option.straying(level);
        let (amplitude, root) =
            (asinh(straying), straying.times_plus(straying, level.constant(1.0)).sqrt());
        let features = [
            amplitude - 1.0,
            variance * persistence * expiry * 2.0 / total - 1.0,
            persistence * 2.0 - 1.0,
            correlation * 1.5 + 0.4,
            level * 2.0 - 0.8,
            // The smile sharpens without limit as the correlation nears ±1.
            (-correlation * correlation + 1.0).sqrt() * 2.0 - 1.5,
        ];
        Self { level, amplitude, stretch: root * 0.7 / level, terms: network.call(features) }
    }

    /// Σ at ln(forward/strike).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn deviation(&self, log_moneyness: T) -> T {
        let z = asinh(log_moneyness * self.stretch) * 0.7;
        let [level, slope, wing, vertex, s0, c0, h0, s1, c1, h1, s2, c2, h2, s3, c3, h3] =
            self.terms;
        let (x, offset) = (z * 0.5, z - vertex);
        let frame = wing.times_plus(
            offset.times_plus(offset, z.constant(1.0)).sqrt(),
            slope.times_plus(z, level),
        );
        let bumps = (bump(x, s0, c0 + 1.5, h0) + bump(x, s1, c1 + 0.5, h1))
            + (bump(x, s2, c2 - 0.5, h2) + bump(x, s3, c3 - 1.5, h3));
        self.level * (self.amplitude * (frame + bumps)).exp()
    }

    /// The European option with these terms, given their ln(spot/strike).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn european(&self, terms: &Vanilla<T>, log_moneyness: T) -> Black<T> {
        let (rate, dividend_yield) =
            (terms.rate * terms.expiry, terms.dividend_yield * terms.expiry);
        let vol = self.deviation(log_moneyness + rate - dividend_yield);
        Black::with_log_moneyness(
            &Vanilla { expiry: vol.constant(1.0), rate, dividend_yield, vol, ..*terms },
            log_moneyness,
        )
    }
}

/// The European Heston surface.
#[derive(Clone, Copy, Debug)]
pub struct HestonEuropean;

impl HestonSurface for HestonEuropean {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn price<T: Real>(option: &HestonOption<T>, network: &impl Network<T>) -> T {
        Smile::new(option, network)
            .european(&option.terms, (option.terms.spot / option.terms.strike).ln())
            .price()
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn greeks<T: Real>(option: &HestonOption<T>, network: &impl Differentiable<T>) -> Greeks<T> {
        let price = Self::price(&in_motion::<T, 3>(option), &OnJets(*network));
        // The rates act only through the present values of the share and of the strike.
        let (expiry, shares) = (option.terms.expiry, price.slope(0));
        greeks_from(&price, option.terms.spot, expiry * (shares - price.value), -expiry * shares)
            .within_bounds(&option.terms, false)
    }
}
