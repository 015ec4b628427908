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

mod frontier;
mod kinks;
mod nodes;
mod roll;
mod step;
mod timeline;

use bsnn_core::option::{Payoff, Vanilla};
use bsnn_core::{Error, Output, Task, Values, ensure};

use crate::claim::charm;
use crate::{Claim, Effort, exercised};
pub use frontier::boundary_today;
use roll::{Roll, Scenario};
use timeline::Timeline;

/// The largest vol × √expiry.
pub const MAX_DEVIATION: f64 = 30.0;
/// The most interest or yield over the option's life.
const MAX_GROWTH: f64 = 50.0;
/// In ln Z, the furthest that nodes reach below and above. Z gets e¹⁴ times higher with probability under
/// 1e-6, and below e⁻²⁰ it no longer counts.
const FARTHEST: [f64; 2] = [20.0, 14.0];
/// The most cells to a deviation at refinement 1, which bounds the time.
const MOST_CELLS: f64 = 160.0;
const MOST_SCENARIOS: usize = 4;
/// Cells to a deviation where nothing asks for more. This and the factors on it were tuned on drawn markets,
/// to keep the price within about 2e-5 of the lattice's limit.
const CELLS: f64 = 5.3;
/// The widest cell in ln Z, and the same for a put on a share that its dividends may bankrupt.
const WIDEST: [f64; 2] = [0.165, 0.11];
/// How many deviations the nodes reach, and within how many a small error would show.
const REACH: f64 = 4.0;
const NEAR: f64 = 2.5;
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

impl Default for Bump {
    fn default() -> Self {
        Self { rate: 0.0, dividend_yield: 0.0, variance: 1.0, dividends: 0.0 }
    }
}

/// The size of a lattice, in units of the claim's spot.
struct Plan {
    payoff: Payoff<f64>,
    /// The widest cell, in ln Z.
    spacing: f64,
    /// The ln Z of one node. The nodes stay with the strike as the spot moves, so prices are smooth in both.
    anchor: f64,
    /// How far below and above the claim's spot today's values are wanted, in ln Z.
    span: [f64; 2],
    /// How many deviations the nodes reach beyond that.
    deviations: [f64; 2],
}

impl Plan {
    fn new(
        claim: &Claim<'_>,
        timeline: &Timeline,
        span: [f64; 2],
        refinement: usize,
    ) -> Result<Self, Error> {
        let (Vanilla { sign, spot, strike, .. }, total) = (claim.option, timeline.total());
        let ([interest, yields], deviation, strike) =
            (timeline.at_stake, claim.option.deviation(), strike / spot);
        let paid = timeline.stretches[timeline.stretches.len() - 1].paid;
        ensure(
            deviation <= MAX_DEVIATION
                && interest.max(yields).max(total.yields) <= MAX_GROWTH
                && paid.is_finite(),
            Error::BeyondSolverLimits,
        )?;
        // What exercise can gain decides how sharply the value bends at its boundary.
        let at_stake = if claim.american {
            if sign > 0.0 { yields.max(-total.interest) } else { interest.max(-total.yields) }
        } else {
            0.0
        };
        let sharpness = 1.38 * (at_stake / 0.04 * (at_stake / deviation).clamp(1.0, 1.5)).cbrt();
        // Rounded, so that a small move of the spot leaves the cells as they are.
        let octaves = (strike * span[0].exp()).log2().round().max(0.0).exp2();
        // Cells are even in Z, and so coarse in the spot where little of Z is left.
        let thinning = (1.0 + 0.7 * paid / strike * octaves).min(4.0);
        let cells = CELLS * sharpness.max((1.8 * deviation).sqrt()).max(1.0) * thinning;
        let cells = cells
            .max(deviation / WIDEST[usize::from(sign < 0.0 && paid > 0.01 * strike / octaves)])
            .min(MOST_CELLS)
            * refinement as f64;
        // Far out of the money, the price comes from beyond the strike.
        let to_strike = (strike * (total.yields - total.interest).exp() + paid).ln() / deviation;
        let deviations = [-to_strike, to_strike].map(|distance| if distance < 7.0 { (distance + 1.5).max(REACH) } else { REACH } + 0.5 * (refinement.min(3) - 1) as f64);
        let (spacing, anchor) = (deviation / cells, if strike > 0.0 { strike.ln() } else { 0.0 });
        Ok(Self {
            payoff: Payoff { sign, strike },
            spacing,
            anchor: anchor - spacing * (anchor / spacing).round(),
            span,
            deviations,
        })
    }

    #[inline(always)]
    fn spread(&self, variance: f64, deviations: [f64; 2]) -> [f64; 2] {
        let deviation = variance.max(0.0).sqrt();
        // Past a deviation of 2, the drift of ln Z begins to matter.
        let drift = 0.5 * (variance - 4.0).max(0.0);
        [
            self.span[0] + (deviation * deviations[0] + drift).min(FARTHEST[0]),
            self.span[1] + (deviation * deviations[1] + drift).min(FARTHEST[1]),
        ]
    }

    /// How far below and above the nodes must reach, with this much variance between them and today.
    #[inline(always)]
    fn reach(&self, variance: f64) -> [f64; 2] {
        self.spread(variance, self.deviations)
    }

    /// The same, for the nodes at which a small error would show.
    fn near(&self, variance: f64) -> [f64; 2] {
        self.spread(variance, [NEAR; 2])
    }
}

/// The claim's values. It cannot be exercised before the time at which it `opens`.
pub fn value(effort: Effort, claim: &Claim<'_>, opens: f64, task: Task) -> Result<Values, Error> {
    let mut values = Values::UNKNOWN;
    ladder(effort, claim, opens, &[claim.option.spot], task, &mut |found| values = found)?;
    Ok(values)
}

/// The same at each of `spots`, from one lattice around the claim's own.
pub fn ladder(
    effort: Effort,
    claim: &Claim<'_>,
    opens: f64,
    spots: &[f64],
    task: Task,
    emit: &mut dyn FnMut(Values),
) -> Result<(), Error> {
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
        Task::Value | Task::Sensitivities => &[none],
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
    Ok(())
}
