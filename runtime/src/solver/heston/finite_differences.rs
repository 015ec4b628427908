//! Americans and cash dividends under Heston, on two grids whose leading errors cancel.

use super::super::lattice::Curve;
use super::super::{Claim, Dividend, exercised};
use super::adi::{Operator, State};
use super::grid::Grid;
use super::{Solved, Wanted};
use crate::error::{Error, ensure};
use crate::number::{Greeks, Heston, HestonOption, Instructions, Jet, Vanilla, dispatch};

/// The coarser grid's size, as [`Grid::new`] takes it.
const CELLS: usize = 4;
/// Time steps for each of those, if little is at stake in early exercise.
const STEPS: f64 = 6.0;
/// Halving the time step cuts an American's error by only this factor, since the multiplier lags a step
/// behind the exercise boundary. Halving the cells cuts theirs by four.
const EXERCISE_CONVERGENCE: f64 = 2.5;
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
/// The relative size of the bumps for the rhos and the parameters. They reuse the grid, and are wide
/// enough to average over nodes that enter or leave the exercise region.
const BUMP: f64 = 2e-3;

/// At one spot: the price, delta, gamma, the derivative against the variance, and theta.
type Reading = [f64; 5];

/// The option at each of `spots`, which take the place of its own. The resolution is at least
/// `refinement` times the usual, at its cube in cost.
pub fn strip(
    instructions: Instructions,
    claim: &Claim<'_>,
    heston: &Heston,
    spots: &[f64],
    wanted: Wanted,
    refinement: usize,
) -> Result<Vec<Solved>, Error> {
    let option = HestonOption::new(claim.option, heston);
    let (Vanilla { expiry, rate, dividend_yield, .. }, deviation) =
        (claim.option, option.total_variance().sqrt());
    let growth = rate.abs().max(dividend_yield.abs()) * expiry;
    let straying = (heston.vol_of_vol * option.persistence() * expiry).max(growth) / deviation;
    let (low, high) =
        spots.iter().fold((f64::MAX, 0.0), |(low, high), &spot| (spot.min(low), spot.max(high)));
    let paid: f64 = claim.dividends.iter().map(|dividend| dividend.amount).sum();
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
    let solve = |grid: &Grid, option: &HestonOption<f64>, cells| {
        roll_back(instructions, grid, option, claim, (steps, cells), spots)
    };
    let abrupt = 2.0 * claim.option.as_put().rate * deviation * deviation
        > ABRUPT * heston.variance
        || straying > WILD * (1.0 - heston.correlation.powi(2)).sqrt();
    let rough = straying > WILD || drop > DROPS.0 || claim.american && abrupt;
    let refinement = refinement.max(if rough { 2 } else { 1 });
    let (cells, carried) = (CELLS * refinement, ((rate - dividend_yield) * expiry).exp());
    let [coarse_grid, fine_grid] = [cells, 2 * cells]
        .map(|cells| Grid::new(&option, (carried * lowest, carried * high), cells));
    let (coarse, fine) =
        (solve(&coarse_grid, &option, cells), solve(&fine_grid, &option, 2 * cells));
    // The coarse grid with the fine one's steps tells the error in time from that in space.
    let between = claim.american.then(|| solve(&coarse_grid, &option, 2 * cells));
    let between = between.as_ref().unwrap_or(&coarse);

    // Derivatives against the inputs at these places in `HestonOption::to_array`.
    let bumped: &[usize] = match wanted {
        Wanted::Price => &[],
        Wanted::Greeks => &[4, 5],
        Wanted::Sensitivities => &[7, 8, 9, 10],
    };
    // Near an exercise boundary the coarse grid is too rough for them.
    let (grid, cells) =
        if claim.american { (&fine_grid, 2 * cells) } else { (&coarse_grid, cells) };
    let base = if claim.american { &fine } else { &coarse };
    let mut derivatives = vec![[0.0; 11]; spots.len()];
    for &input in bumped {
        let (mut moved, bump) = (option.to_array(), BUMP * deviation.min(1.0) / expiry.max(1.0));
        moved[input] += bump;
        let moved = solve(grid, &HestonOption::from_array(moved), cells);
        for ((derivatives, moved), base) in derivatives.iter_mut().zip(moved).zip(base) {
            derivatives[input] = (moved[0] - base[0]) / bump;
        }
    }
    let solved = |index: usize| {
        let (
            terms,
            [.., rho, dividend_rho, _, by_reversion, by_level, by_vol_of_vol, by_correlation],
        ) = (Vanilla { spot: spots[index], ..claim.option }, derivatives[index]);
        let [price, delta, gamma, by_variance, theta] = std::array::from_fn(|k| {
            let [fine, between, coarse] = [&fine, between, &coarse].map(|solve| solve[index][k]);
            fine + (fine - between) / 3.0 + (between - coarse) / (EXERCISE_CONVERGENCE - 1.0)
        });
        if claim.american
            && terms.exercise_value() > 0.0
            && price.min(fine[index][0]) <= terms.exercise_value() * (1.0 + 1e-12)
        {
            return Solved { greeks: exercised(&terms), sensitivities: [0.0; 5] };
        }
        let greeks = Greeks {
            price,
            delta,
            gamma,
            vega: 2.0 * heston.variance.sqrt() * by_variance,
            theta,
            rho,
            dividend_rho,
        };
        Solved {
            greeks,
            sensitivities: [by_variance, by_reversion, by_level, by_vol_of_vol, by_correlation],
        }
    };
    Ok((0..spots.len()).map(solved).collect())
}

fn roll_back(
    instructions: Instructions,
    grid: &Grid,
    option: &HestonOption<f64>,
    claim: &Claim<'_>,
    (steps, cells): (f64, usize),
    spots: &[f64],
) -> Vec<Reading> {
    let (Vanilla { sign, strike, expiry, rate, dividend_yield, .. }, nodes, width) =
        (option.terms, &grid.spots.nodes, grid.variances.nodes.len());
    let payoff = |spot: f64| (sign * (spot - strike)).max(0.0);
    let floor = |spot: f64| if claim.american { sign * (spot - strike) } else { f64::NEG_INFINITY };
    // The nodes drift at the claim's own carry, so that bumping a rate does not move them.
    let drift = claim.option.rate - claim.option.dividend_yield;
    // What a node's spot at expiry is multiplied by to give its spot at an earlier time.
    let shrink = |time: f64| (-drift * (expiry - time)).exp();
    let floors = |shrink: f64| nodes.iter().map(|&node| floor(node * shrink)).collect::<Vec<_>>();
    let mut state = State::new(
        nodes.iter().flat_map(|&spot| std::iter::repeat_n(payoff(spot), width)).collect(),
    );
    let curve = |field: &[f64], j: usize, time, at_zero| {
        Curve::new(
            nodes,
            shrink(time),
            &field[j..].iter().step_by(width).copied().collect::<Vec<_>>(),
            at_zero,
        )
    };

    let operator = Operator::new(grid, option, rate - dividend_yield - drift);
    let (mut end, mut at_zero) = (expiry, payoff(0.0));
    for &Dividend { time, amount } in
        claim.dividends.iter().rev().chain([&Dividend { time: 0.0, amount: 0.0 }])
    {
        // Steps start small, since the payoff and each dividend leave a kink.
        let steps = cells * (steps * ((end - time) / expiry).sqrt()).ceil() as usize;
        dispatch!(instructions, _simd => for step in 0..steps {
            let shares = [step, step + 1].map(|step| step as f64 / steps as f64);
            let [from, to] = shares.map(|share| (end - time) * share * share * (2.0 - share));
            operator.step_back(&mut state, to - from, &floors(shrink(end - to)));
        });
        at_zero = (at_zero * (-rate * (end - time)).exp()).max(floor(0.0));
        for j in (0..width).filter(|_| amount > 0.0) {
            let (after, mut cell) = (curve(&state.values, j, time, at_zero), 0);
            let shrink = shrink(time);
            for (i, spot) in nodes.iter().map(|node| node * shrink).enumerate() {
                let spot_after = (spot - amount).max(0.0);
                let held = if time == expiry {
                    payoff(spot_after)
                } else {
                    after.at(spot_after, spot_after, &mut cell)
                };
                (state.values[i * width + j], state.multiplier[i * width + j]) =
                    (held.max(floor(spot)), 0.0);
            }
        }
        end = time;
    }

    // Cubics in the spot at the four nearest variances, and then a cubic through those.
    let (thetas, variances) = (
        Operator::new(grid, option, rate - dividend_yield).theta(&mut state),
        &grid.variances.nodes,
    );
    let first = variances.partition_point(|&node| node < option.variance).clamp(2, width - 2) - 2;
    let curves = [0, 1, 2, 3].map(|k| {
        [curve(&state.values, first + k, 0.0, at_zero), curve(&thetas, first + k, 0.0, 0.0)]
    });
    let read = |&spot: &f64| {
        let prices = curves
            .each_ref()
            .map(|[price, _]| price.at(Jet::<f64, 1, 1>::variable(spot, 0), spot, &mut 0));
        let across =
            |values: [f64; 4]| {
                Curve::new(&variances[first..first + 4], 1.0, &values, 0.0)
                    .within_first_cell(Jet::<f64, 1, 0>::variable(option.variance, 0))
            };
        let (price, theta) = (
            across(prices.map(|price| price.value)),
            across(curves.each_ref().map(|[_, theta]| theta.at(spot, spot, &mut 0))),
        );
        [
            price.value,
            across(prices.map(|price| price.slope(0))).value,
            across(prices.map(|price| price.second())).value,
            price.slope(0),
            theta.value,
        ]
    };
    spots.iter().map(read).collect()
}
