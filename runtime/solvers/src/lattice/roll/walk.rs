//! The way between two ex-dates: where to step with a choice, where without, and where to halve the cells.

use bsnn_core::number::dispatch;

use super::{FINEST, Roll, STEP};
use crate::lattice::exchange::clearance;
use crate::lattice::timeline::{Accrued, Leg, Stretch};

/// With more than this many cells of variance to today, steps without exercise grow longer than [`STEP`].
const FINE: f64 = 10.0;
/// Variance past this smooths the value no further, since a cell in ln Z is then large for its own sake.
const MOST_SMOOTHING: f64 = 0.1;
/// A step may pass over a smaller jump of the forward rate and yield than this.
const SHARP_TURN: f64 = 0.02;

impl Roll<'_> {
    /// Steps back through a stretch, from a time in it to its start.
    pub(super) fn walk(&mut self, index: usize, mut from: Accrued) {
        let stretch = &self.timeline.stretches[index];
        let mut live = self.is_live(stretch);
        self.premium.has_departed |= live;
        if live
            && index + 1 < self.timeline.stretches.len()
            && let Some(to) = self.held_until(index, &from)
        {
            self.drift(index, &to);
            if to.variance == stretch.start.variance {
                return;
            }
            from = to;
        }
        loop {
            while live && self.refining && self.variance <= self.halving_at(self.level) {
                self.look_ahead(index, &from);
                live &= self.exercisable;
            }
            if !live {
                return self.drift(index, &stretch.start);
            }
            let pause = if self.refining { self.halving_at(self.level) } else { 0.0 };
            let turn = self.last_turn(stretch, &from);
            let goal = turn.unwrap_or(stretch.start);
            // Whole steps reach the pause, so that none is shorter than it need be.
            let (most, left) = (STEP * self.nodes.spacing.powi(2), self.variance - goal.variance);
            let all = (left / most - 1e-9).ceil().max(1.0);
            let steps = if pause > goal.variance {
                ((self.variance - pause) * all / left).ceil().min(all)
            } else {
                all
            };
            let to = if steps == all {
                goal
            } else {
                self.accrued(stretch, self.variance - steps * left / all)
            };
            dispatch!(self.instructions, simd => self.take_choices(simd, index, [&from, &to], steps as usize));
            if steps == all && turn.is_none() {
                return;
            }
            from = to;
        }
    }

    /// The last time before `now` at which the forward rate or yield jumps. For many spots that instant is the
    /// best to exercise at, so a step must end on it.
    fn last_turn(&self, stretch: &Stretch, now: &Accrued) -> Option<Accrued> {
        let mut turns = self.timeline.legs[stretch.legs.clone()].array_windows().rev();
        turns.find_map(|[before, after]| {
            let jump = (after.rate - before.rate).abs()
                + (after.dividend_yield - before.dividend_yield).abs();
            (after.start.time < now.time && jump > SHARP_TURN).then_some(after.start)
        })
    }

    /// Steps back through a time in which nobody exercises.
    fn drift(&mut self, index: usize, to: &Accrued) {
        let cell = self.nodes.spacing.powi(2);
        let resolution = self.variance.min(MOST_SMOOTHING) / (FINE * cell);
        // A step's error in the sixth moment is 1 + 60·(step − ½)² times the least, and counts as 1/resolution².
        let step = (STEP + ((resolution * resolution - 1.0).max(0.0) / 60.0).sqrt()).min(1.0);
        let steps = ((self.variance - to.variance) / (step * cell) - 1e-9).ceil().max(1.0);
        dispatch!(self.instructions, simd => self.take_steps(simd, index, to, steps as usize));
    }

    /// A time before `now` since which every node is surely held, as a put is when a dividend is near.
    fn held_until(&self, index: usize, now: &Accrued) -> Option<Accrued> {
        let (stretch, base, window) =
            (&self.timeline.stretches[index], &self.scenarios[0], self.nodes.window.clone());
        let (step, here) = (STEP * self.nodes.spacing.powi(2), self.exchange(stretch.paid, now));
        let mut since = stretch.start;
        // Under curves, what exercise pays is not linear in the variance, and the first answer is only a guess.
        for _ in 0..2 {
            let most = self.exchange(stretch.paid, &self.best_between(stretch, &since, now));
            let share = dispatch!(self.instructions, simd => clearance(simd, [&here, &most], &self.z[window.clone()], &base.values[window.clone()]));
            let (span, margin) = (now.variance - since.variance, 2.0 * step);
            // The margin keeps clear of the soft maximum, and a few steps are not worth a call of their own.
            let clear = share * span - margin;
            if clear >= span {
                return Some(since);
            } else if clear.is_nan() || clear < 4.0 * step {
                return None;
            }
            since = self.accrued(stretch, now.variance - (clear - step));
        }
        None
    }

    /// What has accrued at the best time to get the share, and at the best for the strike, which need not be the same.
    fn best_between(&self, stretch: &Stretch, since: &Accrued, now: &Accrued) -> Accrued {
        let sign = self.plan.payoff.sign;
        let legs = self.timeline.legs[stretch.legs.clone()]
            .iter()
            .filter(|leg| leg.start.time <= now.time && leg.end.time >= since.time);
        legs.map(|leg| if leg.end.time < now.time { &leg.end } else { now }).fold(
            *since,
            |best, at| Accrued {
                interest: sign * (sign * best.interest).max(sign * at.interest),
                yields: sign * (sign * best.yields).min(sign * at.yields),
                ..best
            },
        )
    }

    /// Halves the cells if an exercise boundary may come near the spot between today and `now`.
    fn look_ahead(&mut self, index: usize, now: &Accrued) {
        let (plan, base) = (self.plan, &self.scenarios[0]);
        let near = self.nodes.within(plan.near(self.variance));
        let ends = [near.start, near.end - 1].map(|node| self.z[node]);
        // Values only rise on the way back, as Z is a martingale and they are convex. So nobody exercises
        // if they are above the chord over the most that exercise can yet pay.
        let (sign, mut most) = (plan.payoff.sign, [f64::MIN; 2]);
        let pays = |paid: f64, at: &Accrued| {
            let exchange = self.exchange(paid, at);
            ends.map(|z| exchange.pays(exchange.alive(z)))
        };
        let legs = |stretch: &Stretch| {
            self.timeline.legs[stretch.legs.clone()].iter().filter(|leg| leg.start.time <= now.time)
        };
        for stretch in &self.timeline.stretches[..=index] {
            let [low, high] = pays(stretch.paid, &self.best_between(stretch, &stretch.start, now));
            most = [most[0].max(low), most[1].max(high)];
        }
        // Where waiting always loses, what is exercised now was exercised before.
        let waiting_loses = |leg: &Leg| {
            if sign > 0.0 {
                leg.dividend_yield > leg.rate.max(0.0)
            } else {
                leg.rate > leg.dividend_yield.max(0.0)
            }
        };
        let above = |[low, high]: [f64; 2], node| {
            base.values[node] - low - (high - low) / (ends[1] - ends[0]) * (self.z[node] - ends[0])
        };
        let clear = ends[0] > self.timeline.stretches[index].paid;
        if clear && near.clone().all(|node| above(most, node) > 0.0) {
            self.exercisable = false;
        } else if self.level >= FINEST[0]
            || index == 0 && legs(&self.timeline.stretches[0]).all(waiting_loses) && {
                let pays_now = pays(0.0, now);
                near.clone().all(|node| above(pays_now, node) < 1e-14 * plan.payoff.strike.max(1.0))
            }
        {
            self.refining = false;
        } else {
            self.set_level(self.level + 1);
        }
    }
}
