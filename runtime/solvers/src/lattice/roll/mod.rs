//! The walk from expiry back to today, for a market and a few bumps of it on the same nodes and steps.

mod dates;
mod steps;
mod walk;

use bsnn_core::number::{Instructions, Real, dispatch};
use smallvec::SmallVec;

use super::exchange::Exchange;
use super::nodes::{Nodes, Row};
use super::premium::Premium;
use super::step::{self, Stencil};
use super::timeline::{Accrued, Leg, Stretch, Timeline};
use super::vectors;
use super::{Bump, Plan};

/// A step's variance in cells, at which its error is least. None that may end in exercise is longer.
const STEP: f64 = 0.5;
/// The most times that the cells are halved for an exercise boundary, and for an ex-date close to today.
const FINEST: [i32; 2] = [6, 16];

/// The market under one bump.
#[derive(Default)]
pub struct Scenario {
    pub bump: Bump,
    pub values: Row,
    weights: Row<128>,
    /// What the bump adds to each stretch's `paid`.
    more_paid: SmallVec<[f64; 48]>,
}

impl Scenario {
    /// What becomes of the unbumped market's exchange at a time.
    #[inline(always)]
    fn bumped(&self, exchange: Exchange, time: f64, paid: f64) -> Exchange {
        let [share, cash] = self.bump.discounted([exchange.share, exchange.cash], time);
        Exchange { share, cash, paid }
    }

    #[inline(always)]
    fn paid(&self, timeline: &Timeline, index: usize) -> f64 {
        timeline.stretches[index].paid + self.more_paid.get(index).unwrap_or(&0.0)
    }
}

pub struct Roll<'a> {
    instructions: Instructions,
    plan: &'a Plan,
    timeline: &'a Timeline,
    pub scenarios: &'a mut [Scenario],
    pub nodes: Nodes,
    /// How many times the plan's cells have been halved. It starts above zero to resolve the payoff.
    level: i32,
    /// The variance from today to the time that the values are for.
    variance: f64,
    /// Whether exercise may still matter, and whether its boundary may still need finer cells.
    exercisable: bool,
    refining: bool,
    pub premium: Premium,
    stencil: Stencil,
    z: Row,
}

impl<'a> Roll<'a> {
    #[inline(always)]
    pub fn new(
        instructions: Instructions,
        plan: &'a Plan,
        timeline: &'a Timeline,
        scenarios: &'a mut [Scenario],
    ) -> Self {
        let (nodes, variance) = (Nodes::default(), timeline.total().variance);
        Self {
            instructions,
            plan,
            timeline,
            scenarios,
            nodes,
            level: 0,
            variance,
            exercisable: true,
            refining: true,
            premium: Premium::new(plan),
            stencil: Stencil::default(),
            z: Row::default(),
        }
    }

    /// Leaves today's values in each scenario.
    pub fn run(&mut self) {
        let stretches = &self.timeline.stretches[..];
        for Scenario { bump, more_paid, .. } in self.scenarios.iter_mut().skip(1) {
            let mut sum = 0.0;
            more_paid.extend(stretches.iter().map(|stretch| {
                sum += stretch.dividend
                    * (bump.dividends + (bump.dividend_yield - bump.rate) * stretch.start.time);
                sum
            }));
        }
        let last = stretches.len() - 1;
        self.leave_expiry(last);
        for index in (0..last).rev() {
            self.cross_ex_date(index);
            self.walk(index, stretches[index].end);
        }
    }

    /// Whether today's value at a node is what exercise pays.
    pub fn is_exercised(&self, node: usize) -> bool {
        let (payoff, z) = (self.plan.payoff, self.z[node]);
        self.timeline.stretches[0].open
            && payoff.on_exercise(z) > 0.0
            && self.scenarios[0].values[node]
                <= payoff.on_exercise(z) + 1e-14 * payoff.strike.max(z)
    }

    fn reach(&self) -> [f64; 2] {
        self.plan.reach(self.variance)
    }

    fn set_level(&mut self, level: i32) {
        let (plan, spacing) = (self.plan, self.plan.spacing / f64::from(1 << level));
        // The origin is a node both before and after.
        let coarser = spacing.max(self.nodes.spacing);
        let origin = plan.anchor - coarser * (plan.anchor / coarser).round();
        let grain = dispatch!(self.instructions, simd => vectors::grain(simd));
        let nodes = Nodes::new(spacing, origin, grain, self.reach(), plan.span);
        let (count, old) = (nodes.with_edges().end, std::mem::replace(&mut self.nodes, nodes));
        for scenario in self.scenarios.iter_mut() {
            if old.window.is_empty() {
                scenario.values.hold(count)
            } else {
                scenario.values.resample(&old, &self.nodes)
            }
        }
        (self.level, self.stencil) = (level, step::stencil(self.nodes.spacing));
        self.z.hold(count);
        dispatch!(self.instructions, simd => vectors::place(simd, &self.nodes, &mut self.z[..count]));
    }

    /// Exercise in the unbumped market when this much has accrued, and these dividends are paid.
    fn exchange(&self, paid: f64, at: &Accrued) -> Exchange {
        let accrued = [-at.yields, -at.interest];
        let discounts = dispatch!(self.instructions, simd => vectors::exponentials(simd, accrued));
        let [share, cash] = self.present_values(discounts);
        Exchange { share, cash, paid }
    }

    /// Today's values of the share and the strike that exercise trades, given the discount on each.
    #[inline(always)]
    fn present_values<T: Real>(&self, [share, cash]: [T; 2]) -> [T; 2] {
        [share * self.plan.payoff.sign, cash * self.plan.payoff.on_exercise(0.0)]
    }

    /// Whether exercising during a stretch can beat waiting, at a node that matters.
    fn is_live(&self, stretch: &Stretch) -> bool {
        let gains = |leg: &Leg| {
            if self.plan.payoff.sign < 0.0 {
                return leg.rate > leg.dividend_yield.min(0.0);
            }
            // A call gains the yield on the highest spot, less the interest on the strike.
            let growth =
                leg.end.interest.max(leg.start.interest) - leg.start.yields.min(leg.end.yields);
            let highest = || (self.plan.reach(leg.end.variance)[1] + growth).exp();
            leg.dividend_yield > leg.rate
                || leg.dividend_yield > 0.0
                    && leg.dividend_yield * highest() > leg.rate * self.plan.payoff.strike
        };
        self.exercisable
            && stretch.open
            && self.timeline.legs[stretch.legs.clone()].iter().any(gains)
    }

    /// What has accrued when the variance reaches a value inside a stretch.
    #[inline(always)]
    fn accrued<T: Real>(&self, stretch: &Stretch, variance: T) -> Accrued<T> {
        let (zero, start) = (variance.constant(0.0), &stretch.start);
        let mut sum = Accrued {
            time: zero + start.time,
            variance,
            interest: zero + start.interest,
            yields: zero + start.yields,
        };
        for leg in &self.timeline.legs[stretch.legs.clone()] {
            let (duration, spanned) =
                (leg.end.time - leg.start.time, leg.end.variance - leg.start.variance);
            let wait = ((variance - leg.start.variance) * (duration / spanned.max(1e-200)))
                .max(zero)
                .min(zero + duration);
            sum.time = sum.time + wait;
            sum.interest = wait.times_plus(zero + leg.rate, sum.interest);
            sum.yields = wait.times_plus(zero + leg.dividend_yield, sum.yields);
        }
        sum
    }

    /// The variance at which a boundary near the spot needs the next level.
    fn halving_at(&self, level: i32) -> f64 {
        let share = match level {
            0 => 0.16,
            1 => 0.027,
            _ => 0.07 / f64::from(1 << (2 * level.min(12))),
        };
        share * self.timeline.total().variance
    }
}
