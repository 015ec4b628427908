//! Americans and cash dividends under Heston: which grid a claim needs. Short of the far wings and of
//! large dividends, that does not depend on the spot, so the price has no seams along it.

use bsnn_core::option::{Heston, HestonOption, Vanilla};
use bsnn_core::{Error, Output, Task, Values, ensure};

use super::grid::Span;
use super::solution::{Plan, Solution};
use crate::{Claim, Effort, exercised, plane};

/// The coarser grid's size, as [`Span::grid`] takes it: as a rule, for a price that bends abruptly, for a wild market,
/// and for one with a ridge.
const CELLS: [usize; 4] = [4, 6, 8, 12];
/// Time steps for each of those: for a European, whose error is mostly theirs, and for an American with little at
/// stake in early exercise.
const STEPS: [f64; 2] = [8.0, 6.0];
/// Hundreds of dividends share about this many of the coarsest steps, or have one each, which bounds the time.
const MOST_STEPS: f64 = 200.0;
/// Past this many dividends the steps are too short for an exercise boundary to need nodes of its own.
const MANY_DIVIDENDS: usize = 100;
/// Where vol of vol is this many deviations, the variance mostly collapses, and the spot's density has a spike. A
/// correlation near ±1 bends the price abruptly well before that.
const WILD: f64 = 4.0;
/// With a correlation and a straying beyond these, the spot can hardly pass a level that depends on the variance. The
/// price has a ridge there, which runs across the nodes.
const RIDGE: (f64, f64) = (0.965, 0.5);
/// Gamma at an exercise boundary is about twice the rate over today's variance. Where that times the
/// total variance is above this, the price bends abruptly.
const ABRUPT: f64 = 1.4;
/// Past these the grid no longer resolves the solution.
const MAX_DEVIATION: f64 = 5.0;
const MAX_GROWTH: f64 = 5.0;
const MAX_STRAYING: f64 = 100.0;
/// Cash dividends move the payoff's kink off the nodes that crowd around it. Past the first of these
/// many deviations the grid must be twice as fine, and past the second that no longer helps.
const DROPS: (f64, f64) = (2.0, 12.0);

/// The option at each of `spots`, which take the place of its own.
pub fn strip(
    effort: Effort<'_>,
    claim: &Claim<'_>,
    heston: &Heston,
    spots: &[f64],
    task: Task,
) -> Result<Vec<Values>, Error> {
    solve(effort, false, claim, heston, spots, task)
}

/// Its prices from grids half as fine, with no more nodes for hard markets.
pub fn rough(
    effort: Effort<'_>,
    claim: &Claim<'_>,
    heston: &Heston,
    spots: &[f64],
) -> Result<Vec<f64>, Error> {
    let solved = solve(effort, true, claim, heston, spots, Task::Value)?;
    Ok(solved.iter().map(|values| values[Output::Price]).collect())
}

fn solve(
    effort: Effort<'_>,
    roughly: bool,
    claim: &Claim<'_>,
    heston: &Heston,
    spots: &[f64],
    task: Task,
) -> Result<Vec<Values>, Error> {
    // Without cash dividends, all strikes have one solution in units of themselves.
    let unit = if claim.pays_cash() { 1.0 } else { claim.option.strike };
    let (low, high) =
        spots.iter().fold((f64::MAX, 0.0), |(low, high), &spot| (spot.min(low), spot.max(high)));
    let terms = Vanilla { spot: 1.0, strike: claim.option.strike / unit, ..claim.option };
    let (scaled, option) = (Claim { option: terms, ..*claim }, HestonOption::new(terms, heston));
    let refinement = (!roughly).then_some(effort.refinement);
    let plan = plan(refinement, &scaled, &option, (low / unit, high / unit), task)?;
    let shared =
        effort.recent.map(|recent| recent.entry(key(&scaled, &option, &plan))).unwrap_or_default();
    let solution =
        shared.get_or_init(|| Solution::new(effort.instructions, &scaled, option, &plan));
    let at = |&spot: &f64| {
        let Some(mut values) = solution.at(spot / unit) else {
            return exercised(&claim.at(spot).option);
        };
        for output in Output::all() {
            values[output] = match output {
                Output::Delta => values[output],
                Output::Gamma => values[output] / unit,
                _ => values[output] * unit,
            };
        }
        values
    };
    Ok(spots.iter().map(at).collect())
}

/// Every number that a solve reads.
fn key(claim: &Claim<'_>, option: &HestonOption<f64>, plan: &Plan) -> Vec<u64> {
    let Plan {
        span: Span { centre, reaches: [below, above], crowding },
        cells,
        steps,
        sharp,
        task,
    } = plan;
    let Claim { option: _, heston: _, american, ex_dates, curves } = claim;
    let curves = [curves.rate.points, curves.dividend_yield.points];
    let counts = [*cells, *task as usize, ex_dates.len(), curves[0].len(), curves[1].len()];
    let mut key = Vec::new();
    let mut add = |numbers: &[f64]| key.extend(numbers.iter().map(|number| number.to_bits()));
    counts.iter().chain(steps).for_each(|&count| add(&[count as f64]));
    add(&option.to_array());
    add(&[*centre, *below, *above, *crowding, f64::from(*american), f64::from(*sharp)]);
    ex_dates.iter().for_each(|date| add(&[date.time, date.kept, date.cash]));
    curves.into_iter().flatten().for_each(|point| add(&[point.time, point.value]));
    key
}

/// For spots from `low` to `high`. With no refinement the plan is a rough one.
fn plan(
    refinement: Option<usize>,
    claim: &Claim<'_>,
    option: &HestonOption<f64>,
    (low, high): (f64, f64),
    task: Task,
) -> Result<Plan, Error> {
    let (expiry, deviation) = (claim.option.expiry, option.total_variance().sqrt());
    let growth: f64 = claim
        .periods()
        .map(|period| period.rate.abs().max(period.dividend_yield.abs()) * period.duration())
        .sum();
    let straying = (option.vol_of_vol * option.persistence() * expiry).max(growth) / deviation;
    let lowest = (low - claim.cash_paid()).max(0.1 * low);
    let drop = (low / lowest).ln() / deviation;
    ensure(
        deviation <= MAX_DEVIATION
            && growth <= MAX_GROWTH
            && straying <= MAX_STRAYING
            && drop <= DROPS.1
            && deviation > 1e-6,
        Error::BeyondHestonLimits,
    )?;

    let at_boundary = 2.0 * claim.option.as_put().rate * deviation * deviation;
    let abrupt = claim.american && at_boundary > ABRUPT * option.variance
        || straying > WILD * (1.0 - option.correlation.powi(2)).powf(0.75);
    let wild = straying > WILD || drop > DROPS.0;
    let ridged = option.correlation.abs() > RIDGE.0 && straying > RIDGE.1;
    let needed = CELLS[[true, abrupt, wild, ridged].iter().rposition(|&holds| holds).unwrap_or(0)];
    let cells = refinement.map_or(CELLS[0] / 2, |times| needed.max(CELLS[0] * times));

    let steps = if claim.american { STEPS[1] * (1.0 + 10.0 * growth).sqrt() } else { STEPS[0] };
    let ends: Vec<_> = [expiry]
        .into_iter()
        .chain(claim.ex_dates.iter().rev().map(|dividend| dividend.time))
        .chain([0.0])
        .collect();
    let usual = ends
        .array_windows()
        .map(|[end, start]| cells as f64 * (steps * ((end - start) / expiry).sqrt()).ceil());
    let thrift = MOST_STEPS.max(cells as f64 * steps.ceil()) / usual.clone().sum::<f64>();
    let carried = plane::carried(claim);
    Ok(Plan {
        span: Span::new(option, (carried * lowest, carried * high)),
        cells,
        steps: usual.map(|steps| (steps * thrift.min(1.0)).ceil() as usize).collect(),
        sharp: refinement.is_some() && claim.american && claim.ex_dates.len() <= MANY_DIVIDENDS,
        task,
    })
}
