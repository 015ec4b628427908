//! Classical methods under Heston.

mod finite_differences;
mod fourier;
mod frontier;
mod grid;
mod recent;
mod solution;

pub use finite_differences::{rough, strip};
pub use recent::Recent;

use bsnn_core::option::{Heston, HestonOption, Vanilla};
use bsnn_core::{Error, Output, Task, Values};

use crate::{Claim, Effort, ExDate};

/// A dividend that is paid within this share of the option's life is paid before the spot can move by
/// more than the grid's own error.
const IMMINENT: f64 = 1e-11;

/// Solves a claim with a positive spot and total variance.
pub fn solve(
    effort: Effort<'_>,
    claim: &Claim<'_>,
    heston: &Heston,
    task: Task,
) -> Result<Values, Error> {
    match (claim.as_flat_european(), claim.ex_dates) {
        (Some(option), _) => {
            let mut values =
                fourier::european(effort.instructions, &HestonOption::new(option, heston), task)?;
            values[Output::Theta] += claim.roll(&option, &values);
            Ok(values)
        }
        (_, [first, rest @ ..]) if first.time <= IMMINENT * claim.option.expiry => {
            just_before(effort, claim, heston, (first, rest), task)
        }
        _ => Ok(strip(effort, claim, heston, &[claim.option.spot], task)?[0]),
    }
}

/// The values of what remains after an imminent dividend, as seen from the spot before it.
#[cold]
#[inline(never)]
fn just_before(
    effort: Effort<'_>,
    claim: &Claim<'_>,
    heston: &Heston,
    (first, rest): (&ExDate, &[ExDate]),
    task: Task,
) -> Result<Values, Error> {
    let (spot, after) = (claim.option.spot, first.drop(claim.option.spot));
    let remains = |spot: f64| {
        let claim = Claim { ex_dates: rest, ..claim.at(spot) };
        crate::exact(&claim).map_or_else(|| crate::solve(effort, &claim, task), Ok)
    };
    let mut values = remains(after)?;
    if task == Task::Greeks && after > 0.0 {
        // Until the date it is the whole spot that drifts and moves, so theta has terms for the cash.
        let (today, whole, step) =
            (claim.today(), spot * first.kept, 0.01 * after * claim.variance().sqrt().min(1.0));
        let vanna = (remains(after + step)?[Output::Vega] - values[Output::Vega]) / step;
        let by_cash = (today.rate - today.dividend_yield) * values[Output::Delta]
            + 0.5 * heston.variance * (whole + after) * values[Output::Gamma]
            + 0.5 * heston.correlation * heston.vol_of_vol * heston.variance.sqrt() * vanna;
        // An option that is exercised just after the date is still held until then.
        let rest = Vanilla { spot: after, ..today };
        if claim.american && values[Output::Price] <= rest.exercise_value() {
            values[Output::Theta] =
                rest.theta_from_equation(values[Output::Price], values[Output::Delta], 0.0);
        }
        values[Output::Theta] -= first.cash * by_cash;
    }
    values[Output::Delta] *= if after > 0.0 { first.kept } else { 0.0 };
    values[Output::Gamma] *= first.kept * first.kept;
    Ok(values)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Spot, expiry, and the five parameters.
    const CASES: [[f64; 7]; 5] = [
        [1.0, 1.0, 0.04, 1.5, 0.04, 0.5, -0.7],
        // The variance starts far above its long-run level.
        [1.1, 2.0, 0.49, 4.0, 0.01, 0.1, -0.5],
        // Far from the Feller condition.
        [0.9, 3.0, 0.02, 0.3, 0.02, 1.0, -0.9],
        [1.01, 0.02, 0.01, 5.0, 0.3, 1.0, 0.3],
        [0.5, 10.0, 0.1, 1.0, 0.2, 1.5, 0.5],
    ];

    #[test]
    fn the_grid_and_the_fourier_integral_agree_on_europeans() {
        for [spot, expiry, parameters @ ..] in CASES {
            for (sign, task) in [(1.0, Task::Greeks), (-1.0, Task::Sensitivities)] {
                let option = Vanilla {
                    sign,
                    spot,
                    strike: 1.0,
                    expiry,
                    rate: 0.05,
                    dividend_yield: 0.02,
                    vol: 0.0,
                };
                let (claim, heston) =
                    (Claim::flat(option, false, None), Heston::from_array(parameters));
                let exact = solve(Effort::default(), &claim, &heston, task).unwrap();
                let grid = strip(Effort::default(), &claim, &heston, &[spot], task).unwrap()[0];
                let derivatives = |values: Values| {
                    task.outputs().iter().map(|&output| values[output]).collect::<Vec<_>>()
                };
                let message = format!(
                    "{:?} against {:?} for {parameters:?}: {} {}",
                    derivatives(grid),
                    derivatives(exact),
                    grid[Output::Price],
                    exact[Output::Price]
                );
                assert!((grid[Output::Price] - exact[Output::Price]).abs() < 3e-5, "{message}");
                assert!(
                    derivatives(grid)
                        .iter()
                        .zip(derivatives(exact))
                        .all(|(a, b)| (a - b).abs() < 3e-3 + 0.02 * b.abs()),
                    "{message}"
                );
            }
        }
    }
}
