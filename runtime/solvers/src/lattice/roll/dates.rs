//! The times at which the value gets a kink: expiry, and each ex-date.

use bsnn_core::number::dispatch;
use smallvec::SmallVec;

use super::{FINEST, Roll, STEP};
use crate::lattice::kinks;
use crate::lattice::nodes::LANES;
use crate::lattice::step::{self, Choice, Exchange};
use crate::lattice::timeline::Accrued;

/// The variance, in cells, that must lie between a kink and today to smooth it.
const RESOLVED: f64 = 10.0;

impl Roll<'_> {
    /// Takes the last stretch. Its first step is Black's formula, and so is all of it if nobody exercises.
    pub(super) fn leave_expiry(&mut self, last: usize) {
        let (plan, timeline) = (self.plan, self.timeline);
        let (stretch, cell) = (&timeline.stretches[last], plan.spacing * plan.spacing);
        let (live, whole) = (self.is_live(stretch), stretch.end.variance - stretch.start.variance);
        // An ex-date close to expiry finds the payoff's kink still sharp, and finer nodes are needed to see it.
        let moving = if live {
            1.0
        } else {
            1.0 / (1.0
                + stretch.paid / plan.payoff.strike
                    * (stretch.end.interest - stretch.end.yields).exp())
        };
        // The variance that smooths it enough, which is more if the choice to exercise then adds a kink of its own.
        let needed =
            cell * if plan.payoff.sign > 0.0 && timeline.stretches[0].open { 2.0 } else { 0.4 };
        let level = (0..3)
            .find(|level| whole * moving * moving * f64::from(1 << (2 * level)) >= needed)
            .unwrap_or(3);
        let steps =
            if live { (whole * f64::from(1 << (2 * level)) / (STEP * cell)).ceil() } else { 1.0 };
        let (is_whole, step) = (steps <= 1.0, whole / steps.max(1.0));
        self.variance = if is_whole { stretch.start.variance } else { stretch.end.variance - step };
        self.set_level(level);
        let reached = if is_whole { stretch.start } else { self.accrued(stretch, self.variance) };
        let cells = step / (self.nodes.spacing * self.nodes.spacing);
        for scenario in self.scenarios.iter_mut() {
            let (paid, cells) = (scenario.paid(timeline, last), cells * scenario.bump.variance);
            let later = scenario.exchange(plan, paid, &stretch.end);
            let choice = live.then(|| Choice {
                now: scenario.exchange(plan, paid, &reached),
                later,
                variance: [cells, cells.sqrt()],
                z: &self.z,
                inverse: &self.inverse,
            });
            dispatch!(self.instructions, simd => {
                step::black(simd, &later, step * scenario.bump.variance, &self.z, &mut scenario.values);
                if let Some(choice) = &choice {
                    choice.make(simd, self.nodes.window.clone(), &mut scenario.values);
                }
            });
        }
        if !is_whole {
            self.walk(last, reached);
        }
    }

    /// Goes from just after the ex-date that ends a stretch to just before it.
    pub(super) fn cross_ex_date(&mut self, index: usize) {
        let (plan, timeline) = (self.plan, self.timeline);
        let (stretch, next) = (&timeline.stretches[index], &timeline.stretches[index + 1]);
        let may_exercise = self.exercisable && stretch.open && plan.payoff.sign > 0.0;
        let before =
            may_exercise.then(|| self.scenarios[0].exchange(plan, stretch.paid, &stretch.end));
        let ruin = self.slope_at_ruin(index + 1);
        let is_coarse = |roll: &Self, factor: f64| {
            roll.variance < RESOLVED * (factor * roll.nodes.spacing).powi(2)
        };
        while is_coarse(self, 1.0) && self.level < FINEST[1] && {
            let near = self.nodes.within(self.reach());
            let is_held = |node| {
                before.is_none_or(|before| {
                    self.scenarios[0].values.at(node) >= before.pays(before.alive(self.z.at(node)))
                })
            };
            near.clone().any(|node| is_held(node) != is_held(near.start))
                || ruin.is_some()
                    && (self.z.at(near.start)..self.z.at(near.end - 1)).contains(&next.paid)
        } {
            self.set_level(self.level + 1);
        }
        let (blocks, inner) = (
            self.nodes.with_edges(),
            self.nodes.window.start * LANES..self.nodes.window.end * LANES,
        );
        for scenario in self.scenarios.iter_mut() {
            if let Some(before) = before {
                let paid = scenario.paid(timeline, index);
                let before = if scenario.bump.rate == 0.0 && scenario.bump.dividend_yield == 0.0 {
                    Exchange { paid, ..before }
                } else {
                    scenario.exchange(plan, paid, &stretch.end)
                };
                self.margins.reset(blocks.end);
                let (values, margins) = (&mut scenario.values, &mut self.margins);
                let mut crossings = SmallVec::<[usize; 8]>::new();
                let note = |node| crossings.push(blocks.start * LANES + node);
                dispatch!(self.instructions, simd => step::exercise(simd, &before, &self.z[blocks.clone()], &mut values[blocks.clone()], &mut margins[blocks.clone()], note));
                for node in crossings.into_iter().filter(|node| inner.contains(node)) {
                    kinks::correct_crossing(
                        values,
                        node,
                        [node - 1, node, node + 1, node + 2].map(|node| margins.at(node)),
                    );
                }
            }
            let paid = scenario.paid(timeline, index + 1);
            if let Some(at) =
                ruin.filter(|_| (self.z.at(inner.start)..self.z.at(inner.end - 1)).contains(&paid))
            {
                let (cell, exchange) = (self.nodes.spacing, scenario.exchange(plan, paid, &at));
                // A share that is worth more than the interest until the next dividend waits for that, so
                // the value may level off again within a cell or two.
                let interest = (next.end.interest - next.start.interest).min(1.0);
                let width = exchange.cash / -exchange.share * -(-interest).exp_m1();
                let levels_off = at.time == next.start.time
                    && timeline
                        .stretches
                        .get(index + 2)
                        .is_some_and(|after| width < after.dividend)
                    && width < 4.0 * paid * cell;
                for (z, sign) in [(paid, 1.0), (paid + width, -1.0)]
                    .into_iter()
                    .take(1 + usize::from(levels_off))
                {
                    let (place, jump) =
                        (self.nodes.place(z.ln()), sign * exchange.share * z * cell);
                    kinks::correct(
                        &mut scenario.values,
                        place as usize,
                        place.fract(),
                        [jump, jump * cell, jump * cell * cell],
                    );
                }
            }
        }
        while self.level > 0
            && index + 2 == timeline.stretches.len()
            && self.variance > self.halving_at(self.level - 1)
            && !is_coarse(self, 2.0)
        {
            self.set_level(self.level - 1);
        }
    }

    /// A dividend that bankrupts the share leaves a kink in a put. This is when the put on a share that
    /// has just survived the one that begins a stretch is exercised, if before the next one ruins it.
    fn slope_at_ruin(&self, index: usize) -> Option<Accrued> {
        let stretch = &self.timeline.stretches[index];
        if self.plan.payoff.sign > 0.0 || stretch.dividend == 0.0 {
            None
        } else if stretch.open && stretch.end.interest > stretch.start.interest {
            Some(stretch.start)
        } else {
            (self.timeline.total().time == stretch.end.time
                || self.timeline.stretches.last()?.paid == stretch.paid)
                .then(|| self.timeline.total())
        }
    }
}
