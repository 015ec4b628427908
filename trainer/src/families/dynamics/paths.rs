//! Where the equation is enforced: along the model's own paths from its box. That is where prices depend on it,
//! so no boundary condition is needed.

use bsnn::MAX_PARAMETERS;
use bsnn::family::dynamics::DynamicsBox;
use rand::RngExt;

use super::formula::Formula;
use crate::random::{Random, cube_point, normal};

const STEPS: usize = 16;
/// A path is dropped if its vol until expiry leaves this range, as a deviation. Nothing is left to learn there.
const DEVIATIONS: std::ops::Range<f64> = 1e-6..8.0;

/// The forward and the parameters at a point of the unit cube.
pub fn place_in(
    domain: &DynamicsBox,
    [forward, shares @ ..]: [f64; 1 + MAX_PARAMETERS],
) -> (f64, Vec<f64>) {
    let parameters = domain.parameters.iter().zip(shares).map(|(range, share)| range.at(share));
    (domain.forward.map_or(1.0, |range| range.at(forward)), parameters.collect())
}

/// A forward, ln(forward/strike), an expiry, and the parameters.
pub fn draw(formula: &Formula, rng: &mut Random) -> Vec<f64> {
    // Should nothing be sound, training stops at a loss that is not a number.
    (0..10_000)
        .find_map(|_| attempt(formula, rng.random_bool(0.65), rng))
        .unwrap_or_else(|| vec![f64::NAN; 3 + formula.domain.names.len()])
}

fn attempt(formula: &Formula, walks: bool, rng: &mut Random) -> Option<Vec<f64>> {
    let (domain, [life, side]) = (&formula.domain, cube_point(rng));
    let (mut forward, mut parameters) = place_in(domain, cube_point(rng));
    // From zero, whatever the box: a solution grows out of the payoff.
    let mut expiry = 1.02 * domain.expiry.high * life.powf(0.7).max(3e-4);
    let deviation = domain.dynamics.vol(forward, &parameters) * expiry.sqrt();
    let mut strike = forward * (-1.05 * domain.deviations.at(side) * deviation).exp();
    if walks {
        let step = 0.999 * expiry * rng.random::<f64>().powf(1.2) / STEPS as f64;
        for _ in 0..STEPS {
            forward = advance(formula, forward, &mut parameters, step, rng)?;
        }
        expiry -= step * STEPS as f64;
    }
    let smile =
        |strike: f64| formula.smile(forward, (forward / strike).ln(), expiry, &parameters, |_| 0.0);
    let money = smile(forward);
    if rng.random_bool(0.45)
        || (forward / strike).ln().abs() > 6.0 * money.level * money.straying.hypot(1.0).sqrt()
    {
        strike = forward
            * (money.level.min(1.5) * normal(rng) * [0.6, 1.0, 1.6][rng.random_range(0..3)]).exp();
    }
    let (smile, [vol, drift, noise, correlation]) =
        (smile(strike), domain.dynamics.terms(forward, &parameters));
    let is_sound = (vol + drift + noise + smile.deviation).is_finite() && correlation.abs() <= 1.0;
    if !(is_sound && DEVIATIONS.contains(&smile.level) && smile.straying.abs() < 15.0) {
        return None;
    }
    Some([&[forward, (forward / strike).ln(), expiry], &parameters[..]].concat())
}

/// One Euler step, with the drift's pull taken implicitly. `None` if the forward is as good as absorbed.
fn advance(
    formula: &Formula,
    forward: f64,
    parameters: &mut [f64],
    step: f64,
    rng: &mut Random,
) -> Option<f64> {
    let [vol, drift, noise, correlation] = formula.domain.dynamics.terms(forward, parameters);
    let shock = normal(rng) * step.sqrt();
    if let Some(place) = formula.domain.dynamics.factor() {
        let (factor, nudge) = (parameters[place], 1e-6 * parameters[place].abs().max(1e-3));
        let pull = ((drift - formula.terms_at(forward, parameters, factor + nudge)[1]) / nudge
            * step)
            .max(0.0);
        let other = correlation * shock
            + (1.0 - correlation * correlation).sqrt() * normal(rng) * step.sqrt();
        let next = factor + drift * step / (1.0 + pull) + noise * other / (1.0 + 2.0 * pull).sqrt();
        let least = (0.05 * factor).max(1e-5 * formula.domain.parameters[place].high);
        parameters[place] = if formula.stays_positive { next.max(least) } else { next };
    }
    (vol * vol * step < 8.0).then(|| forward * (vol * shock - 0.5 * vol * vol * step).exp())
}
