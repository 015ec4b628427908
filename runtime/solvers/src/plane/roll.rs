//! One solve: from the payoff back to today, on one grid.

use bsnn_core::number::{Arithmetic, Instructions, Jet, dispatch};
use bsnn_core::option::Vanilla;

use super::adi::{Field, Operator, State};
use super::grid::Grid;
use crate::{Claim, ExDate};

/// The last step over the mean one. Short steps damp the ripples that long ones leave in small cells.
const ENDING: f64 = 0.2;

/// At one spot: the price, delta, gamma, the derivative against the factor, and theta.
pub type Reading = [f64; 5];

/// The reading with no error of second order, from those on a grid and on one twice as fine.
pub fn extrapolated(coarse: &Reading, fine: &Reading) -> Reading {
    std::array::from_fn(|k| fine[k] + (fine[k] - coarse[k]) / 3.0)
}

/// What the forward grows by up to a time, without dividends.
pub fn growth(claim: &Claim<'_>, time: f64) -> f64 {
    let (option, curves) = (&claim.option, &claim.curves);
    let carry = |time| curves.rate.mean(time) - curves.dividend_yield.mean(time);
    ((option.rate - option.dividend_yield + (carry(time) - carry(option.expiry))) * time).exp()
}

/// What all the solves for one claim share.
pub struct Roll<'a> {
    pub instructions: Instructions,
    pub claim: &'a Claim<'a>,
    pub spots: &'a [f64],
    /// The factor today.
    pub factor: f64,
    /// The coarsest solve's steps in each stretch between dividends, latest first.
    pub steps: Vec<usize>,
}

impl Roll<'_> {
    /// Solves for `option`, which is the claim's own or a bump of it, with `haste` times the coarsest steps.
    /// `operator` is given the rate at which the spot drifts across the grid.
    pub fn back(
        &self,
        grid: &Grid,
        option: &Vanilla<f64>,
        haste: usize,
        operator: &dyn Fn(f64) -> Operator,
    ) -> Vec<Reading> {
        let (claim, Vanilla { expiry, rate, dividend_yield, .. }, payoff) =
            (self.claim, *option, option.payoff());
        // The operator discounts at the mean rate. Values are kept times this, which puts back the curve.
        let weight = |time: f64| {
            ((claim.curves.rate.mean(expiry) - claim.curves.rate.mean(time)) * time).exp()
        };
        let floor = |spot: f64, weight: f64| {
            if claim.american { weight * payoff.on_exercise(spot) } else { f64::NEG_INFINITY }
        };
        // The nodes drift with the claim's own forward, so that bumping a rate does not move them.
        let (drift, at_expiry) =
            (claim.option.rate - claim.option.dividend_yield, growth(claim, expiry));
        // What a node's spot at expiry is multiplied by to give its spot at an earlier time, given the share
        // that later proportional dividends leave.
        let shrink = |time: f64, kept: f64| growth(claim, time) / at_expiry / kept;
        let (nodes, operator) = (&grid.spots.nodes, operator(rate - dividend_yield - drift));
        let step_back = |state: &mut State, from: f64, to: f64, kept: f64| {
            let (shrink, weight) = (shrink(to, kept), weight(to));
            let floors: Vec<_> = nodes.iter().map(|node| floor(node * shrink, weight)).collect();
            dispatch!(self.instructions, simd => operator.step_back(simd, state, from - to, &floors));
        };
        let read = |values: &Field, time: f64, kept: f64| {
            let at = |spot: &f64| {
                read(grid, values, *spot, shrink(time, kept), self.factor)
                    .map(|value| value / weight(time))
            };
            self.spots.iter().map(at).collect::<Vec<_>>()
        };

        let (mut state, mut after) = (State::new(grid), Field::zeros(grid));
        let none = ExDate { time: 0.0, kept: 1.0, cash: 0.0 };
        let last = claim.ex_dates.last().filter(|date| date.time == expiry).unwrap_or(&none);
        let mut kept = last.kept;
        for (i, &spot) in nodes.iter().enumerate() {
            state
                .values
                .row_mut(i)
                .fill(payoff.at_expiry((spot - last.cash).max(0.0)).max(floor(spot / kept, 1.0)));
        }
        let (mut end, mut at_zero) = (expiry, payoff.at_expiry(0.0));
        let starts = claim.ex_dates.iter().rev().chain([&none]);
        let mut earlier = Vec::new();
        for (&ExDate { time, kept: share_kept, cash }, steps) in
            starts.zip(&self.steps).filter(|(start, _)| start.time < expiry)
        {
            // Steps start small, since the payoff and each dividend leave a kink.
            let at = |step: usize| {
                let share = step as f64 / (steps * haste) as f64;
                let ending = if time == 0.0 { ENDING } else { 1.0 };
                end - (end - time) * share * share * (3.0 - ending - (2.0 - ending) * share)
            };
            for step in 0..steps * haste {
                if time == 0.0 && steps * haste - step <= 2 {
                    earlier.push((at(step), read(&state.values, at(step), kept)));
                }
                step_back(&mut state, at(step), at(step + 1), kept);
            }
            (end, at_zero) =
                (time, (at_zero * (-rate * (end - time)).exp()).max(floor(0.0, weight(time))));
            if time > 0.0 {
                std::mem::swap(&mut after, &mut state.values);
                let (shrink, weight) = (shrink(time, kept), weight(time));
                kept *= share_kept;
                for (i, &node) in nodes.iter().enumerate() {
                    let row = state.values.row_mut(i);
                    interpolate(grid, &after, (node - cash / shrink).max(0.0), at_zero, row);
                    row.iter_mut().for_each(|value| {
                        *value = value.max(floor(node * shrink / share_kept, weight))
                    });
                    state.multiplier.row_mut(i).fill(0.0);
                }
            }
        }
        let mut today = read(&state.values, 0.0, kept);
        let (time, before) = &earlier[0];
        step_back(&mut state, 0.0, -0.5 * time, kept);
        step_back(&mut state, -0.5 * time, -time, kept);
        for ((today, before), after) in
            today.iter_mut().zip(before).zip(read(&state.values, -time, kept))
        {
            today[4] = (before[0] - after[0]) / (2.0 * time);
        }
        today
    }
}

/// The row of values at a point between nodes. Below the grid it is on the line to the value at zero.
fn interpolate(grid: &Grid, field: &Field, node: f64, at_zero: f64, row: &mut [f64]) {
    let share = node / grid.spots.nodes[0];
    let (first, weights) =
        if share < 1.0 { (0, [share, 0.0, 0.0, 0.0]) } else { grid.spots.weights(node, node) };
    let [a, b, c, d] = [0, 1, 2, 3].map(|k| &field.row(first + k)[..row.len()]);
    let rest = at_zero * (1.0 - share).max(0.0);
    for j in 0..row.len() {
        row[j] =
            rest + weights[0] * a[j] + weights[1] * b[j] + weights[2] * c[j] + weights[3] * d[j];
    }
}

/// From a quintic in the spot and a cubic in the factor through the nearest nodes, whose spots are `shrink` times those at expiry.
fn read(grid: &Grid, field: &Field, spot: f64, shrink: f64, factor: f64) -> Reading {
    let (row, across) = grid
        .spots
        .weights::<_, 6>(Jet::<f64, 2, 1>::variable(spot, 0) * shrink.recip(), spot / shrink);
    let (column, along) = grid.factors.weights::<_, 4>(Jet::variable(factor, 1), factor);
    let term = |k: usize| across[k / 4] * along[k % 4] * field.row(row + k / 4)[column + k % 4];
    let price = (0..24).fold(across[0].constant(0.0), |sum, k| sum + term(k));
    [price.value, price.slope(0), price.second(), price.slope(1), f64::NAN]
}
