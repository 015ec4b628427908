//! The American put's free-boundary problem, for the premium E over the European put p.
//!
//! With s = σ√τ, a = rτ, b = qτ, c = (a − b)/s − s/2, D = τ·∂/∂τ, and y the distance from the
//! boundary B in deviations:
//!
//! ```text
//! where y > 0:   DE − (y/2 + D ln B/s + c)·E_y − ½E_yy + a·E = 0
//! at y = 0:      E_y + s·B·(1 + ∂p/∂S) = 0
//! ```
//!
//! The formula already meets the payoff at B, and staying bounded as τ → 0 is the initial condition.

use anyhow::ensure;
use bsnn::family::american::{SLIVER_DEVIATION, SLIVER_RATIO, Solution};
use bsnn::family::surface::SurfaceBox;
use bsnn::family::{Differentiable, OnJets, Range};
use bsnn::number::{Jet, Real};
use bsnn::option::ScaledPut;
use rand::RngExt;

use super::Recipe;
use crate::certify::surface;
use crate::graph::{Depth, Graph};
use crate::optimiser::{Equation, Levenberg, Settling};
use crate::random::{Random, cube_point, normal, widened};

/// Smooth fit counts for less than the equation, since a miss in it costs the price only its square.
const BOUNDARY_WEIGHT: f64 = 0.35;

pub(super) static FAMILY: Recipe = Recipe {
    check: |config| {
        let SurfaceBox { rate, dividend_yield, .. } = *config.problem.domain();
        ensure!(
            rate.high.max(dividend_yield.high) > 0.0 || rate.low.min(dividend_yield.low) < 0.0,
            "box.rate and box.dividend_yield are both zero, so there is no early exercise to learn"
        );
        Ok(())
    },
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
    let inside = move |rng: &mut Random| {
        let put = draw_put(&domain, rng);
        let drift = put.drift();
        let reach = (4.5 + (-drift).max(0.0)) / (1.0 + rng.random::<f64>() * drift.max(0.0));
        // A strong drift sweeps a residual away before it can build up an error.
        let y = rng.random::<f64>().powi(2) * reach;
        vec![
            put.deviation,
            put.rate,
            put.dividend_yield,
            weight(&put) / (1.0 + drift.max(-0.3 * drift)),
            y,
        ]
    };
    let at_boundary = move |rng: &mut Random| {
        let put = draw_put(&domain, rng);
        vec![put.deviation, put.rate, put.dividend_yield, BOUNDARY_WEIGHT * weight(&put)]
    };
    vec![
        Equation {
            residual: Graph::record(5, depth, |x, network| {
                vec![holding(put_of(x), x[4], &network) * x[3]]
            }),
            sample: Box::new(inside),
            share: 0.8,
        },
        Equation {
            residual: Graph::record(4, depth, |x, network| {
                vec![smooth_fit(put_of(x), &network) * x[3]]
            }),
            sample: Box::new(at_boundary),
            share: 0.2,
        },
    ]
}

fn put_of<T: Real>(inputs: &[T]) -> ScaledPut<T> {
    ScaledPut { deviation: inputs[0], rate: inputs[1], dividend_yield: inputs[2] }
}

/// The residual where the put is held.
fn holding<T: Real>(put: ScaledPut<T>, y: T, network: &impl Differentiable<T>) -> T {
    let ScaledPut { deviation, rate, dividend_yield } = put;
    let ageing = ScaledPut::<Jet<T, 2, 1>> {
        deviation: Jet::moving(deviation, 1, deviation * 0.5),
        rate: Jet::moving(rate, 1, rate),
        dividend_yield: Jet::moving(dividend_yield, 1, dividend_yield),
    };
    let solution = Solution::new(&ageing, &OnJets(*network));
    let premium = solution.premium(Jet::variable(y, 0));
    let speed = y * 0.5 + solution.log_boundary.slope(1) / deviation + put.drift();
    premium.slope(1) - speed * premium.slope(0) - premium.second() * 0.5 + rate * premium.value
}

/// How far delta is from −1 at the boundary.
fn smooth_fit<T: Real>(put: ScaledPut<T>, network: &impl Differentiable<T>) -> T {
    let fixed = [put.deviation, put.rate, put.dividend_yield].map(Jet::<T, 1, 0>::fixed);
    let solution = Solution::new(&put_of(&fixed), &OnJets(*network));
    let (log_boundary, boundary) = (solution.log_boundary.value, solution.log_boundary.value.exp());
    let premium = solution.premium(Jet::variable(boundary.constant(0.0), 0));
    premium.slope(0)
        + put.deviation * boundary * (put.european(boundary, log_boundary).delta() + 1.0)
}

/// Residuals scale with the gain from exercising. Dividing by a power of it keeps small gains in
/// view, for the sake of their Greeks, while prices are still judged mostly in money.
fn weight(put: &ScaledPut<f64>) -> f64 {
    let s = put.deviation;
    let gain = put.rate + (-put.dividend_yield).max(0.0) / (1.0 + s + s * s).powi(3);
    (gain / 0.1 + 1e-7).powf(-0.3) / 0.1
}

/// A put with one boundary, from a little beyond the box or its mirror image for calls.
fn draw_put(domain: &SurfaceBox, rng: &mut Random) -> ScaledPut<f64> {
    let rates = Range::new(
        domain.rate.low.min(domain.dividend_yield.low),
        domain.rate.high.max(domain.dividend_yield.high),
    );
    loop {
        let [mut expiry, mut vol, rate, dividend_yield] = cube_point(rng);
        if rng.random_bool(0.1) {
            // Long expiries at low vols have the strongest drifts, and few even draws reach them.
            (expiry, vol) = (1.0 - 0.3 * expiry, 0.2 * vol);
        }
        // From zero, whatever the box: a solution grows out of the payoff.
        let expiry = 1.03 * domain.expiry.high * expiry.max(2e-3).powi(2);
        let deviation =
            widened(Range::new(domain.vol.low.ln(), domain.vol.high.ln()), 0.01 + 0.98 * vol).exp()
                * expiry.sqrt();
        let mut rate = widened(Range::new(rates.low.max(0.0), rates.high), rate).max(0.0);
        let mut dividend_yield = widened(rates, dividend_yield);
        // The solution changes fastest where either is near zero, and where they are near each other.
        let mut shrink = |value: f64| {
            if rates.low <= 0.0 && rng.random_bool(0.15) {
                value * 1e-3f64.powf(rng.random::<f64>().powi(2)) * 0.2
            } else {
                value
            }
        };
        (rate, dividend_yield) = (shrink(rate), shrink(dividend_yield));
        match rng.random::<f64>() {
            ..0.07 => dividend_yield = rate * (1.0 + 3.0 * deviation.min(0.1) * normal(rng)),
            0.07..0.14 if rates.low < 0.0 => {
                dividend_yield = 1.1 * rates.low * rng.random::<f64>().sqrt();
                rate *= if rng.random_bool(0.4) { 0.0 } else { 0.1 * 1e-4f64.powf(rng.random()) };
            }
            _ => {}
        }
        let in_sliver =
            deviation > 1.1 * SLIVER_DEVIATION && rate < -0.7 * SLIVER_RATIO * dividend_yield;
        if (rate > 0.0 || dividend_yield < 0.0) && !in_sliver {
            return ScaledPut {
                deviation,
                rate: rate * expiry,
                dividend_yield: dividend_yield * expiry,
            };
        }
    }
}
