//! Classical methods under Heston.

mod adi;
mod finite_differences;
mod fourier;
mod grid;
mod roll;

pub use finite_differences::strip;

use bsnn_core::number::Instructions;
use bsnn_core::option::{Heston, HestonOption};
use bsnn_core::{Error, Task, Values};

use crate::Claim;

/// Solves a claim with a positive spot and total variance.
pub fn solve(
    instructions: Instructions,
    claim: &Claim<'_>,
    heston: &Heston,
    task: Task,
) -> Result<Values, Error> {
    if claim.is_european_on_the_forward() {
        fourier::european(instructions, &HestonOption::new(claim.option, heston), task)
    } else {
        Ok(strip(instructions, claim, heston, &[claim.option.spot], task, 1)?[0])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use bsnn_core::Output;
    use bsnn_core::option::Vanilla;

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
                let (claim, heston) = (
                    Claim { option, american: false, heston: None, dividends: &[] },
                    Heston::from_array(parameters),
                );
                let exact = solve(Instructions::best(), &claim, &heston, task).unwrap();
                let grid =
                    strip(Instructions::best(), &claim, &heston, &[spot], task, 1).unwrap()[0];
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
