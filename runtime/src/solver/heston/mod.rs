//! Classical methods under Heston.

mod adi;
mod finite_differences;
mod fourier;
mod grid;

pub use finite_differences::strip;

use super::{Claim, exercised};
use crate::error::Error;
use crate::number::{Greeks, Heston, HestonOption, Instructions};

/// What a caller needs, since a solver pays for each derivative.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Price,
    Greeks,
    /// The derivatives against the five parameters.
    Sensitivities,
}

/// A solver's answer. Only what was wanted is sure to be filled in.
#[derive(Clone, Copy)]
pub struct Solved {
    pub greeks: Greeks,
    pub sensitivities: [f64; 5],
}

/// Solves a claim with a positive spot and total variance.
pub fn solve(
    instructions: Instructions,
    claim: &Claim<'_>,
    heston: &Heston,
    wanted: Wanted,
) -> Result<Solved, Error> {
    let option = &claim.option;
    let solved = if has_integral(claim) {
        fourier::european(instructions, &HestonOption::new(*option, heston), wanted)?
    } else {
        strip(instructions, claim, heston, &[option.spot], wanted, 1)?[0]
    };
    bounded(instructions, claim, heston, wanted, solved)
}

fn has_integral(claim: &Claim<'_>) -> bool {
    claim.dividends.is_empty() && !(claim.american && claim.option.may_exercise_early())
}

/// Takes back a result that numerical error has carried past a no-arbitrage bound.
pub fn bounded(
    instructions: Instructions,
    claim: &Claim<'_>,
    heston: &Heston,
    wanted: Wanted,
    mut solved: Solved,
) -> Result<Solved, Error> {
    let (option, plain) = (&claim.option, claim.dividends.is_empty());
    if claim.american && !has_integral(claim) {
        let held = solve(instructions, &Claim { american: false, ..*claim }, heston, wanted)?;
        if solved.greeks.price < held.greeks.price {
            solved = held;
        }
    }
    if claim.american && solved.greeks.price < option.exercise_value() {
        solved = Solved { greeks: exercised(option), sensitivities: [0.0; 5] };
    }
    let floor =
        if plain { super::deterministic(&Claim { american: false, ..*claim }).price } else { 0.0 };
    solved.greeks.price = solved.greeks.price.min(claim.ceiling()).max(floor);
    if plain && claim.american {
        solved.greeks = solved.greeks.within_american_bounds(option);
    } else if plain {
        solved.greeks = solved.greeks.within_bounds(option);
    }
    Ok(solved)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::number::Vanilla;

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
            for (sign, wanted) in [(1.0, Wanted::Greeks), (-1.0, Wanted::Sensitivities)] {
                let option = Vanilla {
                    sign,
                    spot,
                    strike: 1.0,
                    expiry,
                    rate: 0.05,
                    dividend_yield: 0.02,
                    vol: 0.0,
                };
                let (claim, heston) = (
                    Claim { option, american: false, dividends: &[] },
                    Heston::from_array(parameters),
                );
                let exact = solve(Instructions::best(), &claim, &heston, wanted).unwrap();
                let grid =
                    strip(Instructions::best(), &claim, &heston, &[spot], wanted, 1).unwrap()[0];
                let derivatives = |solved: Solved| {
                    if wanted == Wanted::Greeks {
                        solved.greeks.to_array().to_vec()
                    } else {
                        solved.sensitivities.to_vec()
                    }
                };
                let message = format!(
                    "{:?} against {:?} for {parameters:?}: {} {}",
                    derivatives(grid),
                    derivatives(exact),
                    grid.greeks.price,
                    exact.greeks.price
                );
                assert!((grid.greeks.price - exact.greeks.price).abs() < 3e-5, "{message}");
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
