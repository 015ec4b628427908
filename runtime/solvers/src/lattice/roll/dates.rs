//! The times at which the value gets a kink: expiry, and each ex-date.

use bsnn_core::number::dispatch;
use smallvec::SmallVec;

use super::{FINEST, Roll, STEP};
use crate::lattice::exchange::{Exchange, black, crossings, raise};
use crate::lattice::kinks;
use crate::lattice::timeline::Accrued;

/// The variance, in cells, that must lie between a kink and today to smooth it.
const RESOLVED: f64 = 8.0;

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
        let level_for = |cells: f64| {
            (0..3)
                .find(|level| whole * moving * moving * f64::from(1 << (2 * level)) >= cells * cell)
                .unwrap_or(3)
        };
        let [plain, kinked] = [0.4, 2.0].map(level_for);
        let level = if kinked > plain && self.tempts(last) { kinked } else { plain };
        self.premium.has_departed |= live || level > plain;
        let steps =
            if live { (whole * f64::from(1 << (2 * level)) / (STEP * cell)).ceil() } else { 1.0 };
        let (is_whole, step) = (steps <= 1.0, whole / steps.max(1.0));
        self.variance = if is_whole { stretch.start.variance } else { stretch.end.variance - step };
        self.set_level(level);
        let reached = if is_whole { stretch.start } else { self.accrued(stretch, self.variance) };
        let (later, nodes) = (self.exchange(stretch.paid, &stretch.end), self.nodes.with_edges());
        let now = live.then(|| self.exchange(stretch.paid, &reached));
        for scenario in self.scenarios.iter_mut() {
            let (paid, variance) = (scenario.paid(timeline, last), step * scenario.bump.variance);
            let later = scenario.bumped(later, stretch.end.time, paid);
            let now = now.map(|now| scenario.bumped(now, reached.time, paid));
            dispatch!(self.instructions, simd => black(simd, (&later, now), variance, &self.z[nodes.clone()], &mut scenario.values[nodes.clone()]));
        }
        if !is_whole {
            self.walk(last, reached);
        }
    }

    /// Whether a call may be exercised just before the last stretch begins, and not at its end.
    fn tempts(&self, last: usize) -> bool {
        let [.., before, after] = &self.timeline.stretches[..=last] else { return false };
        self.plan.payoff.sign > 0.0 && self.timeline.stretches[0].open && {
            let [early, late] =
                [before, after].map(|stretch| self.exchange(stretch.paid, &stretch.end));
            let ends = [
                early.paid - early.cash / early.share,
                self.plan.reach(before.end.variance)[1].exp(),
            ];
            ends.iter().any(|z| early.pays(z - early.paid) > late.pays(z - late.paid))
        }
    }

    /// Goes from just after the ex-date that ends a stretch to just before it.
    pub(super) fn cross_ex_date(&mut self, index: usize) {
        let (plan, timeline) = (self.plan, self.timeline);
        let (stretch, next) = (&timeline.stretches[index], &timeline.stretches[index + 1]);
        let may_exercise = self.exercisable && stretch.open && plan.payoff.sign > 0.0;
        let before = may_exercise.then(|| self.exchange(stretch.paid, &stretch.end));
        let ruin = self.slope_at_ruin(index + 1);
        let is_coarse = |roll: &Self, factor: f64| {
            roll.variance < RESOLVED * (factor * roll.nodes.spacing).powi(2)
        };
        while is_coarse(self, 1.0) && self.level < FINEST[1] && {
            let (near, z, values) =
                (self.nodes.within(self.reach()), &self.z[..], &self.scenarios[0].values[..]);
            let is_held =
                |before: &Exchange, node: usize| values[node] >= before.pays(before.alive(z[node]));
            before.is_some_and(|before| {
                near.clone().any(|node| is_held(&before, node) != is_held(&before, near.start))
            }) || ruin.is_some() && (z[near.start]..z[near.end - 1]).contains(&next.paid)
        } {
            self.premium.has_departed |= may_exercise;
            self.set_level(self.level + 1);
        }
        if let Some(before) = before {
            self.exercise_before(index, before);
        }
        if let Some(at) = ruin {
            self.correct_ruin(index + 1, &at);
        }
        while self.level > 0
            && index + 2 == timeline.stretches.len()
            && self.variance > self.halving_at(self.level - 1)
            && !is_coarse(self, 2.0)
        {
            self.set_level(self.level - 1);
        }
    }

    /// Gives a call the hard choice to exercise as a stretch ends.
    fn exercise_before(&mut self, index: usize, exchange: Exchange) {
        let (nodes, time) = (self.nodes.with_edges(), self.timeline.stretches[index].end.time);
        let (z, inner) = (
            &self.z[nodes.clone()],
            self.nodes.window.start - nodes.start..self.nodes.window.end - nodes.start,
        );
        for (rank, scenario) in self.scenarios.iter_mut().enumerate() {
            let exchange = scenario.bumped(exchange, time, scenario.paid(self.timeline, index));
            let values = &mut scenario.values[nodes.clone()];
            let margin = |node: usize| values[node] - exchange.pays(exchange.alive(z[node]));
            let (mut kinks, mut last) = (SmallVec::<[(usize, [f64; 4]); 4]>::new(), None);
            let note = |node: usize| {
                last = Some(node);
                if inner.contains(&node) {
                    kinks.push((node, [node - 1, node, node + 1, node + 2].map(margin)));
                }
            };
            let all =
                dispatch!(self.instructions, simd => crossings(simd, &exchange, z, values, note));
            if !all && last.is_none() {
                continue;
            }
            self.premium.has_departed = true;
            if let Some(node) = last.filter(|_| rank == 0 && self.premium.is_in_doubt()) {
                // Most of the gain is made about half a deviation past the boundary, or else at the spot.
                let past = node + 1 + (0.5 * self.variance.sqrt() * self.nodes.density) as usize;
                let node = past.max(self.nodes.centre - nodes.start).min(z.len() - 1);
                self.premium.add(-margin(node), (z[node], exchange.paid), self.variance);
            }
            dispatch!(self.instructions, simd => raise(simd, &exchange, z, values));
            kinks
                .into_iter()
                .for_each(|(node, margins)| kinks::correct_crossing(values, node, margins));
        }
    }

    /// Makes up for the kink where the dividend that begins a stretch leaves nothing of the share.
    fn correct_ruin(&mut self, index: usize, exercised: &Accrued) {
        let (timeline, cell, window) = (self.timeline, self.nodes.spacing, &self.nodes.window);
        let stretch = &timeline.stretches[index];
        for rank in 0..self.scenarios.len() {
            let paid = self.scenarios[rank].paid(timeline, index);
            if !(self.z[window.start]..self.z[window.end - 1]).contains(&paid) {
                continue;
            }
            let exchange =
                self.scenarios[rank].bumped(self.exchange(paid, exercised), exercised.time, paid);
            // A share that is worth more than the interest until the next dividend waits for that, so
            // the value may level off again within a cell or two.
            let interest = (stretch.end.interest - stretch.start.interest).min(1.0);
            let width = exchange.cash / -exchange.share * -(-interest).exp_m1();
            let levels_off = exercised.time == stretch.start.time
                && timeline.stretches.get(index + 1).is_some_and(|after| width < after.dividend)
                && width < 4.0 * paid * cell
                && paid + width < self.z[window.end - 1];
            for (z, sign) in
                [(paid, 1.0), (paid + width, -1.0)].into_iter().take(1 + usize::from(levels_off))
            {
                let (place, jump) = (self.nodes.place(z.ln()), sign * exchange.share * z * cell);
                kinks::correct(
                    &mut self.scenarios[rank].values,
                    place as usize,
                    place.fract(),
                    [jump, jump * cell, jump * cell * cell],
                );
            }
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
