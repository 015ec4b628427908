//! A claim under Heston, solved for every spot on two grids whose leading errors cancel.

use bsnn_core::number::Instructions;
use bsnn_core::option::{Greeks, HestonOption, Vanilla};
use bsnn_core::{Output, Task, Values};

use super::frontier::{Approach, locate};
use super::grid::{Span, terms};
use crate::Claim;
use crate::plane::{self, Grid, Operator, Roll, Section};

/// The relative size of the bumps for the rhos and the parameters, which reuse the grid.
const BUMP: f64 = 4e-4;
/// The boundary moves with the logarithm of the rate that exercise earns, so its bump is at most this share of it.
const RATE_SHARE: f64 = 0.02;

/// What a solve depends on besides its claim.
pub struct Plan {
    pub span: Span,
    /// The coarser grid's size, as [`Span::grid`] takes it.
    pub cells: usize,
    /// Its time steps in each stretch between ex-dates, latest first.
    pub steps: Vec<usize>,
    /// Whether nodes crowd around today's exercise boundary, and derivatives are taken on the finer grid.
    pub sharp: bool,
    pub task: Task,
}

pub struct Solution {
    option: HestonOption<f64>,
    american: bool,
    coarse: Section,
    fine: Section,
    /// For each further output: its bump, and the solve with it.
    bumped: Vec<(Output, f64, Section)>,
    sharp: bool,
    approach: Option<Approach>,
}

impl Solution {
    /// The claim's spot is not read.
    pub fn new(
        instructions: Instructions,
        claim: &Claim<'_>,
        option: HestonOption<f64>,
        Plan { span, cells, steps, sharp, task }: &Plan,
    ) -> Self {
        let (expiry, deviation) = (claim.option.expiry, option.total_variance().sqrt());
        let roll = Roll { instructions, claim, factor: option.variance, steps };
        let back = |grid: &Grid, option: &HestonOption<f64>, haste| {
            roll.back(grid, &option.terms, haste, &|carry| {
                Operator::new(grid, &option.terms, carry, false, |_, v| terms(option, v))
            })
        };
        let rough = || back(&span.grid(&option, None, cells / 2, 1), &option, 0.5);
        let boundary = if *sharp { locate(&rough(), &claim.today()) } else { None };
        let focus = boundary.map(|spot| spot * plane::carried(claim));
        let [coarse, fine] = [1, 2].map(|fineness| span.grid(&option, focus, *cells, fineness));

        let outputs: &[Output] = match task {
            Task::Value | Task::Higher | Task::Parameters => &[],
            Task::Greeks => &[Output::Rho, Output::DividendRho],
            Task::Sensitivities => &Output::BY_HESTON[1..],
        };
        let bump = |&output: &Output| {
            let (mut moved, usual) = (option, BUMP * deviation.min(1.0) / expiry.max(1.0));
            let (input, is_rate) = match output {
                Output::Rho => (&mut moved.terms.rate, true),
                Output::DividendRho => (&mut moved.terms.dividend_yield, true),
                Output::ByMeanReversion => (&mut moved.mean_reversion, false),
                Output::ByLongVariance => (&mut moved.long_variance, false),
                Output::ByVolOfVol => (&mut moved.vol_of_vol, false),
                _ => (&mut moved.correlation, false),
            };
            let most = if is_rate && *input > 0.0 { RATE_SHARE * *input } else { usual };
            let bump = most.clamp(1e-2 * usual, usual);
            *input += bump;
            (
                output,
                bump,
                if *sharp { back(&fine, &moved, 2.0) } else { back(&coarse, &moved, 1.0) },
            )
        };
        let mut solution = Self {
            option,
            american: claim.american,
            coarse: back(&coarse, &option, 1.0),
            fine: back(&fine, &option, 2.0),
            bumped: outputs.iter().map(bump).collect(),
            sharp: *sharp,
            approach: None,
        };
        solution.approach = boundary.and_then(|guess| {
            Approach::find(&solution.fine, &claim.option, (guess, deviation), |spot| {
                let [price, delta, ..] =
                    plane::extrapolated(&solution.coarse.at(spot), &solution.fine.at(spot));
                [price, delta]
            })
        });
        solution
    }

    /// The values at a spot, or none where the option is exercised.
    pub fn at(&self, spot: f64) -> Option<Values> {
        let payoff = |spot| Vanilla { spot, ..self.option.terms }.exercise_value();
        let Some((approach, share)) = self
            .approach
            .as_ref()
            .and_then(|approach| Some((approach, approach.share_left(spot)?)))
        else {
            let values = self.held(spot);
            let least = values[Output::Price].min(self.fine.price(spot));
            let is_exercised =
                self.american && payoff(spot) > 0.0 && least <= payoff(spot) * (1.0 + 1e-12);
            return (!is_exercised).then_some(values);
        };
        // Every derivative of the time value but gamma falls to nothing in a straight line.
        let (Vanilla { sign, strike, .. }, mut values) =
            (self.option.terms, self.held(approach.anchor));
        let (slope, left) = (values[Output::Delta] - sign, spot - approach.boundary);
        Output::all().for_each(|output| values[output] *= share);
        values[Output::Price] = sign * (spot - strike) + 0.5 * slope * share * left;
        values[Output::Delta] = sign + slope * share;
        values[Output::Gamma] = slope / (approach.anchor - approach.boundary);
        (share > 0.0).then_some(values)
    }

    fn held(&self, spot: f64) -> Values {
        let (coarse, fine) = (self.coarse.at(spot), self.fine.at(spot));
        let [price, delta, gamma, by_variance, theta] = plane::extrapolated(&coarse, &fine);
        let mut values = Values::from(Greeks {
            price,
            delta,
            gamma,
            vega: 2.0 * self.option.variance.sqrt() * by_variance,
            theta: if self.american { fine[4] } else { theta },
            rho: f64::NAN,
            dividend_rho: f64::NAN,
        });
        values[Output::ByVariance] = by_variance;
        let base = if self.sharp { fine[0] } else { coarse[0] };
        for (output, bump, moved) in &self.bumped {
            values[*output] = (moved.price(spot) - base) / bump;
        }
        values
    }
}
