//! The Black-Scholes equation. Rates only move the forward and the discount, which the family's
//! formula does exactly, so it is solved at zero rates, where with s = σ√τ it reads
//!
//! ```text
//! s·∂V/∂s = s²·S²·∂²V/∂S²
//! ```
//!
//! The payoff is built into the formula, so this is the only condition.

use bsnn::family::european::European;
use bsnn::family::surface::{Surface, SurfaceBox, held_fixed};
use bsnn::family::{Network, OnJets};
use bsnn::number::{Jet, Real, square};
use bsnn::option::Vanilla;
use rand::RngExt;

use super::Recipe;
use crate::certify::surface;
use crate::graph::{Depth, Graph};
use crate::optimiser::{Equation, Levenberg, Settling};
use crate::random::{Random, cube_point};

/// Points are drawn this many deviations from the forward, beyond the drift of ½s.
const REACH: f64 = 6.5;

pub(super) static FAMILY: Recipe = Recipe {
    check: |_| Ok(()),
    optimiser: |config| {
        Box::new(Levenberg::<f64>::new(
            equations(*config.problem.domain(), config.layout().depth()),
            config.schedule(1.0),
            Settling::SMOOTH,
        ))
    },
    judge: surface::JUDGE,
};

fn equations(domain: SurfaceBox, depth: Depth) -> Vec<Equation> {
    let residual = Graph::record(2, depth, |inputs, network| {
        vec![residual(inputs[0], inputs[1], &OnJets(network))]
    });
    let widest = 1.03 * domain.vol.high * domain.expiry.high.sqrt();
    let sample = move |rng: &mut Random| {
        // From zero, whatever the box: a solution grows out of the payoff.
        let deviation = widest * cube_point::<1>(rng)[0].max(1e-4);
        vec![rng.random::<f64>().powf(1.5) * (REACH + 0.5 * deviation), deviation]
    };
    vec![Equation { residual, sample: Box::new(sample), share: 1.0 }]
}

/// The residual for a put `z` deviations out of the money. The formula is symmetric, so that covers calls.
fn residual<T: Real>(z: T, deviation: T, network: &impl Network<Jet<T, 2, 1>>) -> T {
    let (zero, one, spot) = (z.constant(0.0), z.constant(1.0), (z * deviation).exp());
    let put = Vanilla {
        sign: -one,
        spot,
        strike: one,
        expiry: one,
        rate: zero,
        dividend_yield: zero,
        vol: deviation,
    };
    let put = Vanilla {
        spot: Jet::moving(spot, 0, spot * deviation),
        vol: Jet::moving(deviation, 1, deviation),
        ..held_fixed(&put)
    };
    let price = European::price(&put, network);
    // Dividing by part of the price's decay keeps the tails, and so the sign of gamma there, in view.
    let size = deviation * spot.sqrt() * (square(z) * -0.3 + square(deviation) * -0.1).exp();
    (price.slope(1) - price.second()) / size
}
