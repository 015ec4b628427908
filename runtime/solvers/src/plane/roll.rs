//! One solve: from the payoff back to today, on one grid.

use bsnn_core::number::{Instructions, dispatch};
use bsnn_core::option::Vanilla;

use super::adi::{Operator, State};
use super::field::Field;
use super::grid::Grid;
use super::section::{Cut, Section};
use crate::{Claim, ExDate};

/// The last step over the mean one. Short steps damp the ripples that long ones leave in small cells.
const ENDING: f64 = 0.2;

/// What the forward grows by up to a time, without dividends.
fn growth(claim: &Claim<'_>, time: f64) -> f64 {
    let (option, curves) = (&claim.option, &claim.curves);
    let carry = |time| curves.rate.mean(time) - curves.dividend_yield.mean(time);
    ((option.rate - option.dividend_yield + (carry(time) - carry(option.expiry))) * time).exp()
}

/// What a spot today is multiplied by to give its node.
pub fn carried(claim: &Claim<'_>) -> f64 {
    growth(claim, claim.option.expiry)
        * claim.ex_dates.iter().map(|date| date.kept).product::<f64>()
}

/// What all the solves for one claim share.
pub struct Roll<'a> {
    pub instructions: Instructions,
    pub claim: &'a Claim<'a>,
    /// The factor today.
    pub factor: f64,
    /// The usual steps in each stretch between dividends, latest first.
    pub steps: &'a [usize],
}

impl Roll<'_> {
    /// Solves for `option`, which is the claim's own or a bump of it, with `haste` times the usual steps.
    /// `operator` is given the rate at which the spot drifts across the grid.
    pub fn back(
        &self,
        grid: &Grid,
        option: &Vanilla<f64>,
        haste: f64,
        operator: &dyn Fn(f64) -> Operator,
    ) -> Section {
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
        let cut = |state: &State, time: f64, kept: f64| {
            Cut::new(grid, &state.values, self.factor, shrink(time, kept), weight(time))
        };

        let (mut state, mut after) = (State::new(grid), Field::zeros(grid));
        let none = ExDate { time: 0.0, kept: 1.0, cash: 0.0 };
        let last = claim.ex_dates.last().filter(|date| date.time == expiry).unwrap_or(&none);
        let mut kept = last.kept;
        for (i, &spot) in nodes.iter().enumerate() {
            state
                .values
                .row_mut(i)
                .as_flattened_mut()
                .fill(payoff.at_expiry((spot - last.cash).max(0.0)).max(floor(spot / kept, 1.0)));
        }
        let (mut end, mut at_zero) = (expiry, payoff.at_expiry(0.0));
        let starts = claim.ex_dates.iter().rev().chain([&none]);
        let mut later = None;
        for (&ExDate { time, kept: share_kept, cash }, steps) in
            starts.zip(self.steps).filter(|(start, _)| start.time < expiry)
        {
            let steps = (*steps as f64 * haste).ceil() as usize;
            // Steps start small, since the payoff and each dividend leave a kink.
            let at = |step: usize| {
                let share = step as f64 / steps as f64;
                let ending = if time == 0.0 { ENDING } else { 1.0 };
                end - (end - time) * share * share * (3.0 - ending - (2.0 - ending) * share)
            };
            for step in 0..steps {
                if time == 0.0 && steps - step <= 2 {
                    later.get_or_insert_with(|| (at(step), cut(&state, at(step), kept)));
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
                    let row = state.values.row_mut(i).as_flattened_mut();
                    interpolate(grid, &after, (node - cash / shrink).max(0.0), at_zero, row);
                    row.iter_mut().for_each(|value| {
                        *value = value.max(floor(node * shrink / share_kept, weight))
                    });
                    state.multiplier.row_mut(i).as_flattened_mut().fill(0.0);
                }
            }
        }
        let (today, (gap, later)) =
            (cut(&state, 0.0, kept), later.expect("a stretch starts today"));
        step_back(&mut state, 0.0, -0.5 * gap, kept);
        step_back(&mut state, -0.5 * gap, -gap, kept);
        Section { axis: grid.spots.clone(), today, around: [later, cut(&state, -gap, kept)], gap }
    }
}

/// The row of values at a point between nodes. Below the grid it is on the line to the value at zero.
fn interpolate(grid: &Grid, field: &Field, node: f64, at_zero: f64, row: &mut [f64]) {
    let share = node / grid.spots.nodes[0];
    let (first, weights) =
        if share < 1.0 { (0, [share, 0.0, 0.0, 0.0]) } else { grid.spots.weights(node, node) };
    let [a, b, c, d] = [0, 1, 2, 3].map(|k| &field.row(first + k).as_flattened()[..row.len()]);
    let rest = at_zero * (1.0 - share).max(0.0);
    for j in 0..row.len() {
        row[j] =
            rest + weights[0] * a[j] + weights[1] * b[j] + weights[2] * c[j] + weights[3] * d[j];
    }
}
