//! Closed forms and classical methods. They share nothing with the networks, so they can both
//! certify them and answer where no network may.

#![allow(clippy::needless_range_loop, reason = "as in bsnn-core")]
#![forbid(unsafe_code)]

mod boundary;
mod claim;
mod deterministic;
mod heston;
mod lattice;
mod linear;
mod premium;
mod quadrature;

pub use boundary::{log_boundary, log_boundary_at_expiry};
use bsnn_core::number::Instructions;
use bsnn_core::option::{Black, Greeks, Vanilla};
use bsnn_core::{Dividend, Error, Output, Task, Values};
pub use claim::Claim;
pub use deterministic::value as deterministic;
pub use lattice::MAX_DEVIATION as MAX_LATTICE_DEVIATION;
pub use linear::solve as solve_linear;

/// With less variance than this, time value is under 1e-9 of the strike, which no numerical method
/// resolves, and the path is taken as certain.
const LEAST_SOLVED_VARIANCE: f64 = 1e-18;

/// Black's formula for any positive spot and strike, even if their ratio overflows.
pub fn european(option: &Vanilla<f64>) -> Greeks {
    let ratio = option.spot / option.strike;
    let log_moneyness =
        if ratio.is_normal() { ratio.ln() } else { option.spot.ln() - option.strike.ln() };
    Black::with_log_moneyness(option, log_moneyness).greeks()
}

/// An option whose value moves with nothing but the spot, as one that is exercised now.
fn linear_in_spot(price: f64, delta: f64) -> Values {
    let mut values = Values::UNKNOWN;
    Output::all().for_each(|output| values[output] = 0.0);
    values.with(&[Output::Price, Output::Delta], &[price, delta])
}

fn exercised(option: &Vanilla<f64>) -> Values {
    linear_in_spot(option.exercise_value(), option.sign)
}

/// The claim's values, if a closed form has them.
pub fn exact(claim: &Claim<'_>) -> Option<Values> {
    let (Vanilla { spot, strike, .. }, variance) = (claim.option, claim.variance());
    // The solvers work with the ratio of spot and strike. Past 1e100 the smaller is as good as zero.
    // Dividends can bankrupt the share, so with them even a zero strike leaves something uncertain.
    let uncertain = variance >= LEAST_SOLVED_VARIANCE
        && spot > 1e-100 * strike
        && (strike > 1e-100 * spot || !claim.dividends.is_empty());
    match claim.heston.is_none() && claim.is_european_on_the_forward() {
        true if variance >= f64::MIN_POSITIVE && spot > 0.0 && strike > 0.0 => {
            Some(european(&claim.option).into())
        }
        false if uncertain => None,
        _ => Some(deterministic(claim)),
    }
}

/// Solves a claim that has no closed form. Only the task's outputs are sure to be computed.
pub fn solve(instructions: Instructions, claim: &Claim<'_>, task: Task) -> Result<Values, Error> {
    let option = &claim.option;
    if let [first, rest @ ..] = claim.dividends
        && claim.is_imminent(first)
    {
        let option = Vanilla { spot: (option.spot - first.amount).max(0.0), ..*option };
        let after = Claim { option, dividends: rest, ..*claim };
        let mut values = match exact(&after) {
            Some(values) => values,
            None => solve(instructions, &after, task)?,
        };
        if option.spot == 0.0 {
            values[Output::Delta] = 0.0;
        }
        return Ok(claim.or_exercised(values));
    }
    let values = match claim.heston {
        Some(heston) => heston::solve(instructions, claim, heston, task)?,
        None if claim.dividends.is_empty()
            && option.as_put().rate >= 0.0
            && let Some(values) = premium::american(instructions, option, task) =>
        {
            values
        }
        None => lattice::value(instructions, claim, task, 1.0)?,
    };
    bounded(instructions, claim, task, values)
}

/// A Heston claim at each of `spots`, which take the place of its own, from one solve on the grid. The
/// resolution is at least `refinement` times the usual, at its cube in cost.
pub fn strip(
    instructions: Instructions,
    claim: &Claim<'_>,
    spots: &[f64],
    task: Task,
    refinement: usize,
) -> Result<Vec<Values>, Error> {
    let solved = heston::strip(
        instructions,
        claim,
        claim.heston.ok_or(Error::NoHeston)?,
        spots,
        task,
        refinement,
    )?;
    let finish = |(&spot, values)| {
        bounded(
            instructions,
            &Claim { option: Vanilla { spot, ..claim.option }, ..*claim },
            task,
            values,
        )
    };
    spots.iter().zip(solved).map(finish).collect()
}

/// Takes back a result that numerical error has carried past a no-arbitrage bound.
fn bounded(
    instructions: Instructions,
    claim: &Claim<'_>,
    task: Task,
    mut values: Values,
) -> Result<Values, Error> {
    let (held, plain) = (Claim { american: false, ..*claim }, claim.dividends.is_empty());
    if claim.american && !claim.is_european_on_the_forward() {
        let european = |task| exact(&held).map_or_else(|| solve(instructions, &held, task), Ok);
        if values[Output::Price] < european(Task::Value)?[Output::Price] {
            values = european(task)?;
        }
    }
    values = claim.or_exercised(values);
    let floor = if plain { deterministic(&held)[Output::Price] } else { 0.0 };
    values[Output::Price] = values[Output::Price].min(claim.ceiling()).max(floor);
    let greeks = values.greeks().within_bounds(&claim.option, claim.american);
    Ok(if plain { values.with(Output::STANDARD, &greeks.to_array()) } else { values })
}

#[cfg(test)]
mod tests;
