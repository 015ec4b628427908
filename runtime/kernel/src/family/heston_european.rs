//! The European Heston surface, as a smile of implied total deviations Σ in Black's formula.
//!
//! With W the expected total variance, ε = ξτ/(√W·(1 + κτ/2)) the vol of vol in its units, and x the
//! log forward moneyness, it is an SVI smile (Gatheral 2004), which is Heston's own at long expiries, times a
//! correction that vanishes at the forward:
//!
//! ```text
//! Σ² = W·l·(1 + rφ + R)/2 · exp(0.6·φ/(R + 1)·g(z))        R = √((φ + r)² + 1 − r²)
//! φ ∝ −ε·x/(√W·l)                                          z = 0.4·asinh(0.7·(φ + r)/(1 − r²)^¼)
//! ```
//!
//! The network sees the parameters alone. It gives l, r, the factor in φ and the shape g, so one pass serves every
//! strike. Whatever the weights, parity and the price bounds hold, and no vol of vol gives Black-Scholes.

use super::heston::{HestonBox, HestonSurface, greeks_from, in_motion};
use super::{Descriptor, Differentiable, Facts, Network, OnJets, Role, bump};
use bsnn_core::number::{Real, asinh, both, square};
use bsnn_core::option::{Black, Greeks, HestonOption, Vanilla};

pub(super) static FAMILY: Descriptor<HestonBox> = Descriptor {
    facts: Facts {
        revision: 2,
        role: Role::Surface { american: false, heston: true },
        shape: (6, 22),
        builds_on: None,
    },
    with_box: |domain| match domain.sharpness.or(domain.fragility) {
        None if domain.doubts.is_empty() => Ok(domain.under(HestonEuropean)),
        _ => Err(
            "box.sharpness, box.fragility and box.doubts are only for the heston_american family"
                .into(),
        ),
    },
};

/// The implied deviation at every strike, for one expiry.
pub struct Smile<T> {
    /// W·l/2.
    level: T,
    /// φ/x.
    slope: T,
    /// r, 1 − r², and what φ + r is multiplied by in z.
    tilt: T,
    width: T,
    stretch: T,
    /// A constant, and six bumps.
    terms: [T; 19],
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
        let (amplitude, independence) =
            (asinh(straying), (-correlation * correlation + 1.0).sqrt());
        let features = [
            amplitude - 1.0,
            variance * persistence * expiry * 2.0 / total - 1.0,
            persistence * 2.0 - 1.0,
            correlation * 1.5 + 0.4,
            level * 2.0 - 0.8,
            // The smile sharpens without limit as the correlation nears ±1.
            independence * 2.0 - 1.5,
        ];
        let [height, steepness, turn, terms @ ..]: [T; 22] = network.call(features);
        let [height, steepness] = both!(exp, amplitude * height * 0.5, steepness * 0.3);
        let (height, tangent) =
            (height / (square(straying) * 0.1 + 1.0), correlation / independence + turn * 0.5);
        let secant = (square(tangent) + 1.0).sqrt();
        let cosine = secant.recip();
        Self {
            level: total * height * 0.5,
            slope: straying * steepness * -0.5 / (height * level),
            tilt: tangent * cosine,
            width: square(cosine),
            stretch: secant.sqrt() * 0.7,
            terms,
        }
    }

    /// Σ at ln(forward/strike).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn deviation(&self, log_moneyness: T) -> T {
        let phi = log_moneyness * self.slope;
        let (
            offset,
            [lift, s0, c0, h0, s1, c1, h1, s2, c2, h2, s3, c3, h3, s4, c4, h4, s5, c5, h5],
        ) = (phi + self.tilt, self.terms);
        let (root, z) = (
            offset.times_plus(offset, self.width).sqrt() + 1.0,
            asinh(offset * self.stretch) * 0.4,
        );
        let shape = (lift + bump(z, s0, c0 + 2.0, h0) + bump(z, s1, c1 + 1.2, h1))
            + (bump(z, s2, c2 + 0.4, h2) + bump(z, s3, c3 - 0.4, h3))
            + (bump(z, s4, c4 - 1.2, h4) + bump(z, s5, c5 - 2.0, h5));
        (self.level * self.tilt.times_plus(phi, root)).sqrt() * (phi * 0.3 / root * shape).exp()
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
    const LARGE: bool = false;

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
