//! The pricing equation of a user's own dynamics.

mod formula;
mod paths;
mod soundness;

use bsnn::family::Problem;
use bsnn::family::dynamics::{DynamicsBox, TERMS, terms_of};
use bsnn::graph::{Expr, Recorded};
use bsnn::number::{Arithmetic, Jet, Real, square};
use bsnn::option::{Black, Vanilla};
pub(super) use formula::Formula;

use super::Recipe;
use super::heston::{SETTLING, tamed};
use crate::certify;
use crate::graph::{Depth, Graph};
use crate::optimiser::{Equation, Levenberg};

/// The weighted residual past which the loss grows only linearly.
const OUTLIER: f64 = 3e-3;

pub(super) static FAMILY: Recipe = Recipe {
    check: |config| soundness::check(config.problem.domain()),
    optimiser: |config| {
        let formula = Formula::new(config.problem.domain());
        let residual =
            Graph::record(3 + formula.domain.names.len(), config.layout().depth(), |x, network| {
                vec![residual(&formula, [x[0], x[1], x[2]], &x[3..], &network)]
            });
        let sample = Box::new(move |rng: &mut _| paths::draw(&formula, rng));
        Box::new(Levenberg::<f32>::new(
            vec![Equation { residual, sample, share: 1.0 }],
            config.schedule(1.0),
            SETTLING,
        ))
    },
    judge: certify::dynamics::JUDGE,
};

/// The function that a model's file computes: the price and delta.
pub(super) fn graph(problem: &Problem, domain: &DynamicsBox, depth: Depth) -> Graph {
    problem.graph_of(depth, |inputs, network| {
        let mut jets: Vec<_> = inputs.iter().copied().map(Jet::<_, 1, 0>::fixed).collect();
        jets[1] = Jet::variable(inputs[1], 0);
        let option = terms_of(&jets);
        let (forward, one) = (option.forward(), option.spot.constant(1.0));
        let distance = (forward / option.strike).ln();
        let smile = Formula::new(domain).smile(
            forward,
            distance,
            option.expiry,
            &jets[TERMS..],
            |features| network.call_on::<1, 1, 0>(features)[0],
        );
        let zero = one.constant(0.0);
        let on_forward = Vanilla {
            spot: forward,
            expiry: one,
            rate: zero,
            dividend_yield: zero,
            vol: smile.deviation,
            ..option
        };
        let price = Black::with_log_moneyness(&on_forward, distance).price()
            * (-option.rate * option.expiry).exp();
        (vec![price.value, price.slope(0)], domain.contains(inputs))
    })
}

/// The equation over Black's vega, times τ. Directions 0 and 1 are the two independent shocks over √τ, in the log
/// forward and the factor, and direction 2 is passing time less their drifts:
///
/// ```text
/// Σ₂ − ½[σ²τ/Σ − 2σ√τ·d₂Σ₀/Σ + d₁d₂(Σ₀² + Σ₁²)/Σ + Σ₀₀ + Σ₁₁] = 0
/// ```
fn residual<'t>(
    formula: &Formula,
    [forward, distance, expiry]: [Expr<'t>; 3],
    parameters: &[Expr<'t>],
    network: &Recorded<'t>,
) -> Expr<'t> {
    let dynamics = &formula.domain.dynamics;
    let [vol, drift, noise, correlation] = dynamics.terms(forward, parameters);
    let (shock, noise) = (vol * expiry.sqrt(), noise * expiry.sqrt());
    let mut moved = Jet::<_, 3, 2>::moving(forward.constant(0.0), 0, shock);
    moved.slopes[2] = Some(square(shock) * 0.5);
    let mut jets: Vec<_> = parameters.iter().copied().map(Jet::fixed).collect();
    if let Some(place) = dynamics.factor() {
        jets[place].slopes =
            [correlation * noise, (-square(correlation) + 1.0).sqrt() * noise, -drift * expiry]
                .map(Some);
    }
    let smile = formula.smile(
        moved.exp() * Jet::fixed(forward),
        moved + Jet::fixed(distance),
        Jet::moving(expiry, 2, expiry),
        &jets,
        |features| network.call_on::<1, 3, 2>(features)[0],
    );
    let (jet, deviation) = (smile.deviation, smile.deviation.value);
    let d2 = distance / deviation - deviation * 0.5;
    let bending = (square(shock) - shock * d2 * jet.slope(0) * 2.0
        + (d2 + deviation) * d2 * (square(jet.slope(0)) + square(jet.slope(1))))
        / deviation
        + jet.second();

    // Far strikes count for less, but far more than their vega would give them. Mean reversion and a high or
    // agitated vol sweep a residual away. Long lives and high vols count for more, until the price is at its ceiling.
    let [level, pull, straying, share] =
        [smile.level, smile.pull, smile.straying, smile.share].map(|jet| jet.value);
    let remoteness = square(d2) * 0.5 + 1.0;
    let pace = (pull * (1.0 / 3.0) + 1.0).sqrt() * (share * 0.5 + pull * 0.1 + 0.5);
    let stake =
        (level + 0.05) * (level * 1.5 + 1.0) / (square(straying) * (share * 0.15 + 0.02) + 1.0);
    let weight = stake.sqrt()
        / (pace * deviation * remoteness * remoteness.sqrt() * (square(level) * 0.1 + 1.0));
    tamed((jet.slope(2) - bending * 0.5) * weight, OUTLIER)
}
