//! An explicit lattice, for dividends, curves and two exercise boundaries.
//!
//! Let G(t) be the growth of the forward without cash dividends, and c(t) the sum of Dᵢ/G(tᵢ) so far. Then
//! Z = S/G + c is a continuous martingale, with dZ = (Z − c)·dW in variance time. The nodes are even in
//! ln Z, so no dividend moves them, and values are discounted to today, so the curves enter only through
//! what exercise pays: ±(G·(Z − c)₊ − K), discounted.
//!
//! A step is a five-point mean that has the first four moments of ΔZ. With no system to solve, it runs at
//! the full width of the vector unit and takes any shape of exercise region. A soft maximum makes up for
//! exercise between nodes and steps, so the error falls with the cube of the cell and is smooth in every input.

mod exchange;
mod frontier;
mod kinks;
mod nodes;
mod plan;
mod premium;
mod roll;
mod step;
mod timeline;
mod vectors;
mod zones;

use bsnn_core::number::Real;
use bsnn_core::option::Vanilla;
use bsnn_core::{Error, Output, Task, Values};

use crate::claim::charm;
use crate::{Claim, Effort, exercised};
pub use frontier::boundary_today;
pub use plan::MAX_DEVIATION;
use plan::Plan;
use roll::{Roll, Scenario};
use timeline::Timeline;

const MOST_SCENARIOS: usize = 4;
/// The relative sizes of the bumps for first derivatives, and of the vol's for second ones.
const BUMP: f64 = 1e-4;
const WIDE_BUMP: f64 = 0.02;

/// A small change to the market: shifts of the rate and the yield, a factor on the variance, and a share
/// added to every cash dividend.
#[derive(Clone, Copy)]
struct Bump {
    rate: f64,
    dividend_yield: f64,
    variance: f64,
    dividends: f64,
}

impl Bump {
    /// What today's values of a share and of cash at a time become. The shifts are small.
    #[inline(always)]
    fn discounted<T: Real>(&self, [share, cash]: [T; 2], time: T) -> [T; 2] {
        [share - share * time * self.dividend_yield, cash - cash * time * self.rate]
    }
}

impl Default for Bump {
    fn default() -> Self {
        Self { rate: 0.0, dividend_yield: 0.0, variance: 1.0, dividends: 0.0 }
    }
}

/// The claim's values. It cannot be exercised before the time at which it `opens`.
pub fn value(
    effort: Effort<'_>,
    claim: &Claim<'_>,
    opens: f64,
    task: Task,
) -> Result<Values, Error> {
    let mut values = Values::UNKNOWN;
    ladder(effort, claim, opens, &[claim.option.spot], task, &mut |found| values = found)?;
    Ok(values)
}

/// The same at each of `spots`, from one lattice around the claim's own. It returns whether the price at the claim's
/// own spot may have come out below the European's.
pub fn ladder(
    effort: Effort<'_>,
    claim: &Claim<'_>,
    opens: f64,
    spots: &[f64],
    task: Task,
    emit: &mut dyn FnMut(Values),
) -> Result<bool, Error> {
    // One that is never exercised early gets the European's lattice, and so its price to the bit.
    let claim = &Claim { american: claim.may_exercise_early(), ..*claim };
    let (option, mut timeline) = (&claim.option, Timeline::default());
    timeline.fill(claim, opens);
    let log = |spot: f64| if spot == option.spot { 0.0 } else { (spot / option.spot).ln() };
    let span = spots
        .iter()
        .fold([0.0f64; 2], |[below, above], &spot| [below.max(-log(spot)), above.max(log(spot))]);
    let plan = Plan::new(claim, &timeline, span, effort.refinement)?;

    // The bumps share the nodes and the steps, so their differences have no noise, and can be small.
    let small = BUMP * option.deviation().min(1.0);
    let (none, shift, wide) = (Bump::default(), small / option.expiry, WIDE_BUMP);
    let vol_times = |factor: f64| Bump { variance: factor * factor, ..none };
    let bumps: &[Bump] = match task {
        Task::Greeks => &[
            none,
            vol_times(1.0 + BUMP),
            Bump { rate: shift, ..none },
            Bump { dividend_yield: shift, ..none },
        ],
        Task::Higher => {
            &[none, vol_times(1.0 + wide), vol_times(1.0 - wide), Bump { dividends: small, ..none }]
        }
        Task::Value | Task::Sensitivities | Task::Parameters => &[none],
    };
    let mut scenarios: [_; MOST_SCENARIOS] =
        [Scenario::default(), Scenario::default(), Scenario::default(), Scenario::default()];
    scenarios.iter_mut().zip(bumps).for_each(|(scenario, bump)| scenario.bump = *bump);
    let mut roll = Roll::new(effort.instructions, &plan, &timeline, &mut scenarios[..bumps.len()]);
    roll.run();

    for &spot in spots {
        let (place, cell) = (roll.nodes.place(log(spot)), roll.nodes.spacing);
        let read = |scenario: usize| {
            roll.scenarios[scenario].values.read(place).map(|value| value * option.spot)
        };
        let ([price, first, second, third], terms) = (read(0), Vanilla { spot, ..*option });
        let payoff = terms.exercise_value();
        let node = place as usize;
        let is_open = timeline.stretches[0].open && payoff > 0.0;
        if is_open && (price <= payoff || roll.is_exercised(node) && roll.is_exercised(node + 1)) {
            emit(exercised(&terms));
            continue;
        }
        let mut values = Values::UNKNOWN.with(&[Output::Price], &[price]);
        if bumps.len() > 1 {
            // Gamma jumps at an exercise boundary, so next to one it is read a few cells into the held side.
            let towards =
                |side: isize| is_open && roll.is_exercised(node.saturating_add_signed(side));
            let away = 5.0 * (f64::from(towards(-4)) - f64::from(towards(5)));
            let [second, third] = if away == 0.0 {
                [second, third]
            } else {
                let [_, _, second, third] = roll.scenarios[0].values.read(place + away);
                [(second - away * third) * option.spot, third * option.spot]
            };
            let [first, second, third] =
                [first / cell, second / cell / cell, third / cell / cell / cell];
            let (delta, gamma, today) =
                (first / spot, (second - first) / spot / spot, Vanilla { spot, ..claim.today() });
            let [a, b, c] = [1, 2, 3].map(read);
            values = if task == Task::Greeks {
                let theta = today.theta_from_equation(price, delta, gamma);
                values.with(
                    Output::STANDARD,
                    &[
                        price,
                        delta,
                        gamma,
                        (a[0] - price) / (BUMP * option.vol),
                        theta,
                        (b[0] - price) / shift,
                        (c[0] - price) / shift,
                    ],
                )
            } else {
                let (step, bend) =
                    (wide * option.vol, (third - 3.0 * second + 2.0 * first) / spot / spot);
                values.with(
                    Output::HIGHER,
                    &[
                        (a[1] - b[1]) / (2.0 * step * cell * spot),
                        (a[0] + b[0] - 2.0 * price) / (step * step),
                        charm(&today, delta, gamma, bend),
                        (c[0] - price) / small,
                    ],
                )
            };
        }
        emit(values);
    }
    Ok(roll.premium.is_in_doubt())
}
