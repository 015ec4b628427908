//! Today's exercise boundary in a market with dividends or curves.

use bsnn_core::{Error, Output, Task, ensure};

use crate::{Claim, Effort, exact};

/// How far into the money the search goes, in ln(spot/strike).
const DEEPEST: f64 = 12.0;

/// The spot beyond which an American is exercised now: zero for a put or infinite for a call if there is none.
pub fn boundary_today(effort: Effort<'_>, claim: &Claim<'_>) -> Result<f64, Error> {
    let (sign, strike) = (claim.option.sign, claim.option.strike);
    let spot = |depth: f64| strike * (sign * depth).exp();
    let is_exercised = |depth: f64| {
        let claim = claim.at(spot(depth));
        let values =
            exact(&claim).map_or_else(|| super::value(effort, &claim, 0.0, Task::Value), Ok)?;
        Ok::<_, Error>(values[Output::Price] <= claim.option.exercise_value())
    };
    ensure(strike > 0.0, Error::NoSingleBoundary)?;
    let (mut held, mut exercised) = (0.0, (0.5 * claim.option.deviation()).clamp(1e-3, 0.25));
    while !is_exercised(exercised)? {
        if exercised > DEEPEST {
            return Ok(spot(f64::INFINITY));
        }
        (held, exercised) = (exercised, 1.4 * exercised);
    }
    // Under negative rates, the deepest options are held again.
    ensure(is_exercised(DEEPEST.max(exercised))?, Error::NoSingleBoundary)?;
    for _ in 0..16 {
        let middle = 0.5 * (held + exercised);
        *if is_exercised(middle)? { &mut exercised } else { &mut held } = middle;
    }
    Ok(spot(exercised))
}
