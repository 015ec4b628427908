//! Americans and cash dividends under Heston, on two grids whose leading errors cancel.

use bsnn_core::number::Instructions;
use bsnn_core::option::{Greeks, Heston, HestonOption, Vanilla};
use bsnn_core::{Error, Output, Task, Values, ensure};

use super::grid::{grid, terms};
use crate::plane::{self, Grid, Operator, Reading, Roll};
use crate::{Claim, Effort, exercised};

/// The coarser grid's size, as [`grid`] takes it.
const CELLS: usize = 4;
/// Time steps for each of those, if little is at stake in early exercise.
const STEPS: f64 = 6.0;
/// Hundreds of dividends share about this many of the coarsest steps, or have one each, which bounds the time.
const MOST_STEPS: f64 = 200.0;
/// Past this many dividends the steps are too short for an exercise boundary to need nodes of its own.
const MANY_DIVIDENDS: usize = 100;
/// Within the first of these many deviations of an exercise boundary, nodes crowd around the spot. Within
/// the second the rhos rise from nothing over a few cells, and are taken on a grid twice as fine.
const NEAR_BOUNDARY: [f64; 2] = [0.3, 0.08];
/// Where vol of vol is this many deviations, or for an American that times √(1 − ρ²), the variance mostly
/// collapses, the spot's density has a spike, and the grid must be twice as fine.
const WILD: f64 = 4.0;
/// Gamma at an exercise boundary is about twice the rate over today's variance. Where that times the
/// total variance is above this, the price bends within a cell, and the grid must be twice as fine.
const ABRUPT: f64 = 1.4;
/// Past these the grid no longer resolves the solution.
const MAX_DEVIATION: f64 = 5.0;
const MAX_GROWTH: f64 = 5.0;
const MAX_STRAYING: f64 = 100.0;
/// Cash dividends move the payoff's kink off the nodes that crowd around it. Past the first of these
/// many deviations the grid must be twice as fine, and past the second that no longer helps.
const DROPS: (f64, f64) = (2.0, 12.0);
/// The relative size of the bumps for the rhos and the parameters, which reuse the grid.
const BUMP: f64 = 4e-4;

/// The option at each of `spots`, which take the place of its own.
pub fn strip(
    effort: Effort,
    claim: &Claim<'_>,
    heston: &Heston,
    spots: &[f64],
    task: Task,
) -> Result<Vec<Values>, Error> {
    solve(effort.instructions, Some(effort.refinement), claim, heston, spots, task)
}

/// Its prices from grids half as fine, with no more nodes for hard markets.
pub fn rough(
    effort: Effort,
    claim: &Claim<'_>,
    heston: &Heston,
    spots: &[f64],
) -> Result<Vec<f64>, Error> {
    let solved = solve(effort.instructions, None, claim, heston, spots, Task::Value)?;
    Ok(solved.iter().map(|values| values[Output::Price]).collect())
}

fn solve(
    instructions: Instructions,
    refinement: Option<usize>,
    claim: &Claim<'_>,
    heston: &Heston,
    spots: &[f64],
    task: Task,
) -> Result<Vec<Values>, Error> {
    let option = HestonOption::new(claim.option, heston);
    let (Vanilla { expiry, .. }, deviation) = (claim.option, option.total_variance().sqrt());
    let growth: f64 = claim
        .periods()
        .map(|period| period.rate.abs().max(period.dividend_yield.abs()) * period.duration())
        .sum();
    let straying = (heston.vol_of_vol * option.persistence() * expiry).max(growth) / deviation;
    let (low, high) =
        spots.iter().fold((f64::MAX, 0.0), |(low, high), &spot| (spot.min(low), spot.max(high)));
    let paid = claim.cash_paid();
    let lowest = (low - paid).max(0.1 * low);
    let drop = (low / lowest).ln() / deviation;
    ensure(
        deviation <= MAX_DEVIATION
            && growth <= MAX_GROWTH
            && straying <= MAX_STRAYING
            && drop <= DROPS.1
            && deviation > 1e-6,
        Error::BeyondHestonLimits,
    )?;

    let steps = STEPS * if claim.american { (1.0 + 10.0 * growth).sqrt() } else { 1.0 };
    let abrupt = 2.0 * claim.option.as_put().rate * deviation * deviation
        > ABRUPT * heston.variance
        || straying > WILD * (1.0 - heston.correlation.powi(2)).sqrt();
    let rough = straying > WILD || drop > DROPS.0 || claim.american && abrupt;
    let refinement = refinement.map(|times| times.max(if rough { 2 } else { 1 }));
    let (cells, carried) = (
        refinement.map_or(CELLS / 2, |times| CELLS * times),
        plane::growth(claim, expiry) * claim.ex_dates.iter().map(|date| date.kept).product::<f64>(),
    );
    let crowded = claim.ex_dates.len() > MANY_DIVIDENDS;
    let grid = |focus, cells| grid(&option, (carried * lowest, carried * high), focus, cells);
    let ends: Vec<_> = [expiry]
        .into_iter()
        .chain(claim.ex_dates.iter().rev().map(|dividend| dividend.time))
        .chain([0.0])
        .collect();
    let usual = ends
        .array_windows()
        .map(|[end, start]| cells as f64 * (steps * ((end - start) / expiry).sqrt()).ceil());
    let thrift = MOST_STEPS.max(cells as f64 * steps.ceil()) / usual.clone().sum::<f64>();
    let roll = Roll {
        instructions,
        claim,
        spots,
        factor: heston.variance,
        steps: usual.map(|steps| (steps * thrift.min(1.0)).ceil() as usize).collect(),
    };
    let back = |grid: &Grid, option: &HestonOption<f64>, haste| {
        roll.back(grid, &option.terms, haste, &|carry| {
            Operator::new(grid, &option.terms, carry, false, |_, variance| terms(option, variance))
        })
    };
    // Delta meets the payoff's slope at an exercise boundary, and gamma says how far off that is.
    let is_within = |deviations: f64, [_, delta, gamma, ..]: Reading| {
        (delta - claim.option.sign).abs() < deviations * deviation * low * gamma
    };
    let mut coarse_grid = grid(None, cells);
    let mut coarse = back(&coarse_grid, &option, 1);
    let payoff = claim.at(low).option.exercise_value();
    let is_close =
        is_within(NEAR_BOUNDARY[0], coarse[0]) || coarse[0][0] < payoff + 1e-3 * deviation * low;
    let focus = (refinement.is_some()
        && claim.american
        && !crowded
        && low == high
        && payoff > 0.0
        && is_close)
        .then_some(carried * low);
    if focus.is_some() {
        coarse_grid = grid(focus, cells);
        coarse = back(&coarse_grid, &option, 1);
    }
    let fine_grid = grid(focus, 2 * cells);
    let fine = back(&fine_grid, &option, 2);

    // Derivatives against the inputs at these places in `HestonOption::to_array`.
    let bumped: &[usize] = match task {
        Task::Value | Task::Higher | Task::Parameters => &[],
        Task::Greeks => &[4, 5],
        Task::Sensitivities => &[7, 8, 9, 10],
    };
    let near = focus.is_some() && is_within(NEAR_BOUNDARY[1], fine[0]);
    let finest = (near && refinement == Some(1) && !bumped.is_empty()).then(|| {
        let grid = grid(focus, 4 * cells);
        (back(&grid, &option, 4), grid)
    });
    let (grid, haste, base) = match &finest {
        Some((base, grid)) => (grid, 4, base),
        None if claim.american && !crowded => (&fine_grid, 2, &fine),
        None => (&coarse_grid, 1, &coarse),
    };
    let mut derivatives = vec![[f64::NAN; 11]; spots.len()];
    for &input in bumped {
        let (mut moved, bump) = (option.to_array(), BUMP * deviation.min(1.0) / expiry.max(1.0));
        moved[input] += bump;
        let moved = back(grid, &HestonOption::from_array(moved), haste);
        for ((derivatives, moved), base) in derivatives.iter_mut().zip(moved).zip(base) {
            derivatives[input] = (moved[0] - base[0]) / bump;
        }
    }
    let solved = |index: usize| {
        let (
            terms,
            [.., rho, dividend_rho, _, by_reversion, by_level, by_vol_of_vol, by_correlation],
        ) = (Vanilla { spot: spots[index], ..claim.option }, derivatives[index]);
        let [price, delta, gamma, by_variance, theta] =
            plane::extrapolated(&coarse[index], &fine[index]);
        if claim.american
            && terms.exercise_value() > 0.0
            && price.min(fine[index][0]) <= terms.exercise_value() * (1.0 + 1e-12)
        {
            return exercised(&terms);
        }
        let greeks = Greeks {
            price,
            delta,
            gamma,
            vega: 2.0 * heston.variance.sqrt() * by_variance,
            theta: if claim.american { fine[index][4] } else { theta },
            rho,
            dividend_rho,
        };
        Values::from(greeks).with(
            Output::BY_HESTON,
            &[by_variance, by_reversion, by_level, by_vol_of_vol, by_correlation],
        )
    };
    Ok((0..spots.len()).map(solved).collect())
}
