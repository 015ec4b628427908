//! An explicit finite-difference lattice, for cash dividends and for two exercise boundaries.
//!
//! An explicit step has no system to solve, so it runs at the full width of the vector unit, and
//! takes any shape of exercise region. Its error is of fourth order for a European. Exercise at
//! discrete times adds one of second order, which two resolutions cancel.

mod curve;
mod plan;

use super::{Claim, Dividend, exercised};
use bsnn_core::number::{Instructions, Jet, dispatch};
use bsnn_core::option::{Greeks, Vanilla};
use bsnn_core::{Error, Task, Values, ensure};
use curve::{Curve, project};
use plan::Stage;

/// The largest vol × √expiry. Work grows with its square, to a tenth of a second here.
pub const MAX_DEVIATION: f64 = 30.0;
/// The largest rate or yield × expiry.
const MAX_GROWTH: f64 = 50.0;
/// The widest spacing in ln S at which the fourth-order error stays under 1e-6.
const MAX_SPACING: f64 = 0.1;
/// The relative size of the bumps for vega and the rhos. They reuse the grid, so there is no noise.
const BUMP: f64 = 1e-6;

/// Nodes to a deviation, at `refinement` 1.
fn resolution(claim: &Claim<'_>) -> f64 {
    let option = &claim.option;
    let growth = option.rate.abs().max(option.dividend_yield.abs()) * option.expiry;
    // The error of discrete exercise grows with the interest lost between steps.
    let nodes = if claim.american { 20.0 * (growth / 0.1).sqrt().clamp(1.0, 8.0) } else { 10.0 };
    nodes.max(option.deviation() / MAX_SPACING)
}

/// The price, delta, gamma and theta, and if the task needs them vega and the rhos. `refinement`
/// multiplies the resolution, at its cube in cost.
pub fn value(
    instructions: Instructions,
    claim: &Claim<'_>,
    task: Task,
    refinement: f64,
) -> Result<Values, Error> {
    let option = &claim.option;
    let growth = option.rate.abs().max(option.dividend_yield.abs()) * option.expiry;
    ensure(option.deviation() <= MAX_DEVIATION && growth <= MAX_GROWTH, Error::BeyondSolverLimits)?;

    // In units of the spot, nothing overflows.
    let unit = option.spot;
    let in_units = |dividend: &Dividend| Dividend { amount: dividend.amount / unit, ..*dividend };
    let dividends: Vec<_> = claim.dividends.iter().map(in_units).collect();
    let scaled = Claim {
        option: Vanilla { spot: 1.0, strike: option.strike / unit, ..*option },
        dividends: &dividends,
        ..*claim
    };
    let roll = |stages: &[Stage], option: Vanilla<f64>| {
        roll_back(instructions, stages, &option, claim.american)
    };

    let resolution = resolution(claim) * refinement;
    let mut stages = plan::stages(&scaled, resolution);
    let (mut price, theta) = roll(&stages, scaled.option);
    let mut base = price;
    if claim.american {
        stages = plan::stages(&scaled, 0.5 * resolution);
        base = roll(&stages, scaled.option).0;
        price.value += (price.value - base.value) / 3.0;
        let payoff = scaled.option.exercise_value();
        if payoff > 0.0 && price.value <= payoff + 1e-12 * scaled.option.strike.max(1.0) {
            return Ok(exercised(option));
        }
    }
    let mut greeks = Greeks {
        price: unit * price.value,
        delta: price.slope(0),
        gamma: price.second() / unit,
        ..Greeks::UNKNOWN
    };
    // The equation is the more precise, but fails within a cell of an exercise boundary.
    greeks.theta = if claim.american {
        unit * theta
    } else {
        option.theta_from_equation(greeks.price, greeks.delta, greeks.gamma)
    };
    if task != Task::Value {
        let derivative = |bumped: Vanilla<f64>, size: f64| {
            unit * (roll(&stages, bumped).0.value - base.value) / size
        };
        let shift = BUMP * option.deviation().clamp(1e-4, 1.0) / option.expiry;
        let widening = option.vol * BUMP / option.deviation().clamp(1e-3, 1.0);
        greeks.vega = derivative(Vanilla { vol: option.vol + widening, ..scaled.option }, widening);
        greeks.rho = derivative(Vanilla { rate: option.rate + shift, ..scaled.option }, shift);
        greeks.dividend_rho = derivative(
            Vanilla { dividend_yield: option.dividend_yield + shift, ..scaled.option },
            shift,
        );
    }
    Ok(greeks.into())
}

/// Today's value, with its first two derivatives against the spot; and its change per year over the
/// first time step.
fn roll_back(
    instructions: Instructions,
    stages: &[Stage],
    option: &Vanilla<f64>,
    american: bool,
) -> (Jet<f64, 1, 1>, f64) {
    // What stopping at a spot pays. A European's holder cannot stop.
    let stopping =
        |spot: f64| if american { option.payoff().on_exercise(spot) } else { f64::NEG_INFINITY };
    let payoff = |spot: f64| option.payoff().at_expiry(spot);
    let mut later: Option<Curve> = None;
    let (mut at_zero, mut one_step_on) = (payoff(0.0), Vec::new());
    for stage in stages.iter().rev() {
        let values;
        [values, one_step_on] = dispatch!(instructions, _simd => {
            let mut cell = 0;
            let at_end = project(stage, #[inline(always)] |spot| {
                let after = (spot - stage.dividend).max(0.0);
                let held = later.as_ref().map_or_else(|| payoff(after), |curve| curve.at(after, after, &mut cell));
                larger(held, stopping(spot))
            });
            step_back(stage, option, american, at_end)
        });
        at_zero = (at_zero * (-option.rate * stage.duration).exp()).max(stopping(0.0));
        let drift_back = ((option.dividend_yield - option.rate) * stage.duration).exp();
        later = Some(Curve::new(&stage.spots, drift_back, &values, at_zero));
    }
    let (first, spot) = (&stages[0], option.spot);
    let today = later.expect("every plan has a stage").at(Jet::variable(spot, 0), spot, &mut 0);
    let step = first.duration / first.steps as f64;
    let drift_back = ((option.dividend_yield - option.rate) * (first.duration - step)).exp();
    let next = Curve::new(&first.spots, drift_back, &one_step_on, at_zero).at(spot, spot, &mut 0);
    (today, (next - today.value) / step)
}

/// One instruction, where `f64::max` spends three on NaN.
#[inline(always)]
fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// Takes values from a stage's end to its start, and to one step short of that.
#[inline(always)]
fn step_back(
    stage: &Stage,
    option: &Vanilla<f64>,
    american: bool,
    mut values: Vec<f64>,
) -> [Vec<f64>; 2] {
    let step = stage.duration / stage.steps as f64;
    let discount = (-option.rate * step).exp();
    // These make the spot a martingale on the drifting grid, and give its logarithm the right mean.
    let moving = discount * option.vol * option.vol * step
        / (2.0 * stage.spacing * (0.5 * stage.spacing).tanh());
    let up = moving / (1.0 + stage.spacing.exp());
    let (down, stay) = (moving - up, discount - moving);
    let shrink = ((option.dividend_yield - option.rate) * step).exp();
    let (mut shares, cash) =
        (option.sign, if american { option.sign * option.strike } else { f64::INFINITY });

    let spots = &stage.spots[..];
    let last = spots.len() - 1;
    let mut next = values.clone();
    for _ in 0..stage.steps {
        shares *= shrink;
        let (from, to) = (&values[..=last], &mut next[..=last]);
        for j in 1..last {
            to[j] = larger(
                down * from[j - 1] + stay * from[j] + up * from[j + 1],
                shares * spots[j] - cash,
            );
        }
        // At the edges the value is linear in the spot, so it is only discounted.
        for j in [0, last] {
            to[j] = larger(discount * from[j], shares * spots[j] - cash);
        }
        std::mem::swap(&mut values, &mut next);
    }
    [values, next]
}
