//! Closed forms and classical methods. They share nothing with the networks, so they can both
//! certify them and answer where no network may.

#![allow(clippy::needless_range_loop, reason = "as in bsnn-core")]
#![forbid(unsafe_code)]

mod boundary;
mod claim;
mod deterministic;
mod diffusion;
mod heston;
mod lattice;
mod linear;
mod plane;
mod premium;
mod quadrature;
mod schedule;

pub use boundary::{log_boundary, log_boundary_at_expiry};
use bsnn_core::number::Instructions;
use bsnn_core::option::{Black, Greeks, Vanilla};
use bsnn_core::{Error, Output, Task, Values};
pub use claim::Claim;
pub use deterministic::price as certain_price;
pub use diffusion::Diffusion;
pub use heston::{Recent, rough as rough_heston};
pub use lattice::{MAX_DEVIATION as MAX_LATTICE_DEVIATION, boundary_today};
pub use linear::solve as solve_linear;
pub use schedule::{Curve, Curves, ExDate};

/// What a solver may spend.
#[derive(Clone, Copy)]
pub struct Effort<'a> {
    /// The vector instructions to use.
    pub instructions: Instructions,
    /// How many times finer than usual the lattice and the grid are, at its cube in cost.
    pub refinement: usize,
    /// Whether a flat American only stands in for the network, and need be no more accurate than that.
    pub quick: bool,
    /// Solves on Heston's grid that the rows of a batch share.
    pub recent: Option<&'a Recent>,
}

impl Default for Effort<'_> {
    fn default() -> Self {
        Self { instructions: Instructions::best(), refinement: 1, quick: false, recent: None }
    }
}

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

/// All the outputs of a claim that is worth as much as this European.
fn black(claim: &Claim<'_>, option: &Vanilla<f64>) -> Values {
    let (greeks, deviation) = (european(option), option.deviation());
    let d1 = (option.spot.ln() - option.strike.ln()
        + (option.rate - option.dividend_yield) * option.expiry)
        / deviation
        + 0.5 * deviation;
    // Where the density has underflowed, these factors may have overflowed.
    let times = |size: f64, factor: f64| if size == 0.0 { 0.0 } else { size * factor };
    let bend = times(greeks.gamma, -1.0 - d1 / deviation);
    let higher = [
        times(greeks.vega / option.spot, 1.0 - d1 / deviation),
        times(greeks.vega, d1 * (d1 - deviation) / option.vol),
        claim::charm(&claim.today(), greeks.delta, greeks.gamma, bend),
        0.0,
    ];
    let mut values = Values::from(greeks).with(Output::HIGHER, &higher);
    values[Output::Theta] += claim.roll(option, &values);
    values
}

/// The claim's values, if a closed form has them.
pub fn exact(claim: &Claim<'_>) -> Option<Values> {
    let (Vanilla { spot, strike, .. }, variance) = (claim.option, claim.variance());
    // The solvers work with the ratio of spot and strike. Past 1e100 the smaller is as good as zero.
    // Dividends can bankrupt the share, so with them even a zero strike leaves something uncertain.
    let uncertain = variance >= LEAST_SOLVED_VARIANCE
        && spot > 1e-100 * strike
        && (strike > 1e-100 * spot || claim.pays_cash());
    match claim.as_flat_european().filter(|_| claim.heston.is_none()) {
        Some(option) if variance >= f64::MIN_POSITIVE && spot > 0.0 && strike > 0.0 => {
            Some(black(claim, &option))
        }
        None if uncertain => None,
        _ => Some(deterministic::value(claim)),
    }
}

/// Solves a claim that has no closed form. An output that the method does not give is NaN.
pub fn solve(effort: Effort<'_>, claim: &Claim<'_>, task: Task) -> Result<Values, Error> {
    let mut in_doubt = true;
    let values = match claim.heston {
        Some(heston) => heston::solve(effort, claim, heston, task)?,
        None if claim.is_flat()
            && claim.option.as_put().rate >= 0.0
            && let Some(values) = premium::american(effort, &claim.option, task) =>
        {
            values
        }
        None => {
            let (mut values, spots) = (Values::UNKNOWN, [claim.option.spot]);
            in_doubt =
                lattice::ladder(effort, claim, 0.0, &spots, task, &mut |found| values = found)?;
            values
        }
    };
    bounded(effort, claim, task, values, in_doubt)
}

/// An American under Black-Scholes that cannot be exercised before a time.
pub fn price_after_waiting(effort: Effort<'_>, claim: &Claim<'_>, wait: f64) -> Result<f64, Error> {
    let claim = Claim { american: wait < claim.option.expiry, ..*claim };
    match exact(&claim) {
        Some(_) if claim.may_exercise_early() => Ok(certain_price(&claim, wait)),
        Some(values) => Ok(values[Output::Price]),
        None => Ok(lattice::value(effort, &claim, wait, Task::Value)?[Output::Price].max(0.0)),
    }
}

/// A claim at each of `spots`, which take the place of its own, from one solve on the lattice or on Heston's grid.
pub fn strip(
    effort: Effort<'_>,
    claim: &Claim<'_>,
    spots: &[f64],
    task: Task,
) -> Result<Vec<Values>, Error> {
    let mut solved = Vec::with_capacity(spots.len());
    match claim.heston {
        Some(heston) => solved = heston::strip(effort, claim, heston, spots, task)?,
        None => {
            lattice::ladder(effort, claim, 0.0, spots, task, &mut |values| solved.push(values))?;
        }
    }
    spots
        .iter()
        .zip(solved)
        .map(|(&spot, values)| bounded(effort, &claim.at(spot), task, values, true))
        .collect()
}

/// A price that the European with cash dividends stays under, which spares most Americans a second lattice. Were
/// they all paid at expiry it would be dearer. Bos and Vandermark (2002) split each between today and expiry, which
/// misses by a small share of that gap.
fn most_if_held(claim: &Claim<'_>) -> f64 {
    let (option, kept) =
        (&claim.option, claim.ex_dates.iter().map(|date| date.kept).product::<f64>());
    let growth = kept * ((option.rate - option.dividend_yield) * option.expiry).exp();
    let [paid, early] = claim.cash_paid_early();
    let price = |early: f64| {
        Black::new(&Vanilla {
            spot: (option.spot - early) * kept,
            strike: option.strike + (paid - early) * growth,
            ..*option
        })
        .price()
    };
    let dearest = price(0.0);
    let split = if paid < 0.3 * option.spot { price(early) } else { dearest };
    split
        + (dearest - split) * (0.2 + 0.3 * option.deviation()).min(1.0)
        + 1e-5 * option.spot.max(option.strike)
}

/// Takes back a result that numerical error has carried past a no-arbitrage bound. Only one that is `in_doubt` may
/// be below the European with cash dividends.
fn bounded(
    effort: Effort<'_>,
    claim: &Claim<'_>,
    task: Task,
    mut values: Values,
    in_doubt: bool,
) -> Result<Values, Error> {
    let (held, plain) = (Claim { american: false, ..*claim }, !claim.pays_cash());
    if (plain || in_doubt)
        && claim.may_exercise_early()
        && (plain || claim.heston.is_some() || values[Output::Price] < most_if_held(claim))
    {
        let european = |task| exact(&held).map_or_else(|| solve(effort, &held, task), Ok);
        if values[Output::Price] < european(Task::Value)?[Output::Price] {
            values = european(task)?;
        }
    }
    values = claim.or_exercised(values);
    let floor = if plain { certain_price(&held, 0.0) } else { 0.0 };
    // An American's ceiling is at least what exercise hands over, so most need not find it.
    let price = values[Output::Price];
    let is_low = claim.american && price < claim.option.as_put().strike;
    values[Output::Price] = if is_low { price } else { price.min(claim.ceiling()) }.max(floor);
    // No option moves by more than the share that a call could deliver.
    if values[Output::Delta].abs() > 1.0 {
        let share = Vanilla { sign: 1.0, spot: 1.0, ..claim.option };
        let most = Claim { option: share, american: true, ..*claim }.ceiling();
        values[Output::Delta] = values[Output::Delta].min(most).max(-most);
    }
    // A call is convex in the spot, whatever its dividends.
    if claim.option.sign > 0.0 && values[Output::Gamma] < 0.0 {
        values[Output::Gamma] = 0.0;
    }
    if claim.is_flat() {
        let greeks = values.greeks().within_bounds(&claim.option, claim.american);
        values = values.with(Output::STANDARD, &greeks.to_array());
    }
    Ok(values)
}

#[cfg(test)]
mod tests;
