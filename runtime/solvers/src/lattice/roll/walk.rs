//! The steps between two ex-dates.

use bsnn_core::number::{Arithmetic, Real, dispatch};
use fearless_simd::Simd;

use super::{FINEST, Roll, STEP, Scenario};
use crate::lattice::MOST_SCENARIOS;
use crate::lattice::nodes::LANES;
use crate::lattice::step::{self, Choice, Exchange, Vector, Zones};
use crate::lattice::timeline::{Accrued, Leg, Stretch};

/// With more than this many cells of variance to today, steps without exercise grow longer than [`STEP`].
const FINE: f64 = 12.0;
/// Variance past this smooths the value no further, since a cell in ln Z is then large for its own sake.
const MOST_SMOOTHING: f64 = 0.1;

impl Roll<'_> {
    /// Steps back through a stretch, from a time in it to its start.
    pub(super) fn walk(&mut self, index: usize, mut from: Accrued) {
        let stretch = &self.timeline.stretches[index];
        let mut live = self.is_live(stretch);
        if live
            && index + 1 < self.timeline.stretches.len()
            && let Some(to) = self.held_until(index, &from)
        {
            self.drift(index, [&from, &to]);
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
                return self.drift(index, [&from, &stretch.start]);
            }
            let pause = if self.refining { self.halving_at(self.level) } else { 0.0 };
            // Whole steps reach the pause, so that none is shorter than it need be.
            let (most, left) =
                (STEP * self.nodes.spacing.powi(2), self.variance - stretch.start.variance);
            let all = (left / most - 1e-9).ceil().max(1.0);
            let steps = if pause > stretch.start.variance {
                ((self.variance - pause) * all / left).ceil().min(all)
            } else {
                all
            };
            let is_last = steps == all;
            let to = if is_last {
                stretch.start
            } else {
                self.accrued(stretch, self.variance - steps * left / all)
            };
            dispatch!(self.instructions, simd => self.take_steps(simd, index, [&from, &to], steps as usize, true));
            if is_last {
                return;
            }
            from = to;
        }
    }

    /// Steps back through a time in which nobody exercises.
    fn drift(&mut self, index: usize, times: [&Accrued; 2]) {
        let cell = self.nodes.spacing.powi(2);
        let resolution = self.variance.min(MOST_SMOOTHING) / (FINE * cell);
        // A step's error in the sixth moment is 1 + 60·(step − ½)² times the least, and counts as 1/resolution².
        let step = (STEP + ((resolution * resolution - 1.0).max(0.0) / 60.0).sqrt()).min(1.0);
        let steps = ((self.variance - times[1].variance) / (step * cell) - 1e-9).ceil().max(1.0);
        dispatch!(self.instructions, simd => self.take_steps(simd, index, times, steps as usize, false));
    }

    /// A time before `now` since which every node is surely held, as a put is when a dividend is near.
    fn held_until(&self, index: usize, now: &Accrued) -> Option<Accrued> {
        let (stretch, base, window) =
            (&self.timeline.stretches[index], &self.scenarios[0], self.nodes.window.clone());
        let (step, here) =
            (STEP * self.nodes.spacing.powi(2), base.exchange(self.plan, stretch.paid, now));
        let mut since = stretch.start;
        // Under curves, what exercise pays is not linear in the variance, and the first answer is only a guess.
        for _ in 0..2 {
            let most =
                base.exchange(self.plan, stretch.paid, &self.best_between(stretch, &since, now));
            let share = dispatch!(self.instructions, simd => step::clearance(simd, [&here, &most], &self.z[window.clone()], &base.values[window.clone()]));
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
        let ends = [near.start, near.end - 1].map(|node| self.z.at(node));
        // Values only rise on the way back, as Z is a martingale and they are convex. So nobody exercises
        // if they are above the chord over the most that exercise can yet pay.
        let (sign, mut most) = (plan.payoff.sign, [f64::MIN; 2]);
        let pays = |paid: f64, at: &Accrued| {
            let exchange = base.exchange(plan, paid, at);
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
            base.values.at(node)
                - low
                - (high - low) / (ends[1] - ends[0]) * (self.z.at(node) - ends[0])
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

    /// Takes even steps between two times of a stretch. The scenarios take turns, so that the processor
    /// has work while one waits on its last step.
    #[inline(always)]
    fn take_steps<S: Simd>(
        &mut self,
        simd: S,
        index: usize,
        [from, to]: [&Accrued; 2],
        steps: usize,
        live: bool,
    ) {
        let (plan, timeline) = (self.plan, self.timeline);
        let (stretch, step) =
            (&timeline.stretches[index], (self.variance - to.variance) / steps as f64);
        self.nodes.trim(self.reach(), plan.span);
        let weighed = self.nodes.window.clone();
        let cells = step / (self.nodes.spacing * self.nodes.spacing);
        // For each scenario: its step in cells, then the share and the strike at the last step and the next eight.
        let mut lines = [([0.0; 2], [[0.0; LANES + 1]; 2]); MOST_SCENARIOS];
        for (scenario, (variance, line)) in self.scenarios.iter_mut().zip(&mut lines) {
            if scenario.weights.len() < weighed.end {
                scenario.weights.resize(weighed.end, Default::default());
            }
            let paid = scenario.paid(timeline, index);
            step::weigh(
                simd,
                &self.stencil,
                step * scenario.bump.variance,
                paid,
                &self.inverse[weighed.clone()],
                &mut scenario.weights[weighed.clone()],
            );
            if live {
                *variance =
                    [cells * scenario.bump.variance, (cells * scenario.bump.variance).sqrt()];
                [line[0][LANES], line[1][LANES]] = scenario.present_values(plan, from);
            }
        }
        for done in (0..steps).step_by(LANES) {
            let count = LANES.min(steps - done);
            if live {
                let left = -step::counting(simd) + (steps - done - 1) as f64;
                let mut at = self.accrued(
                    stretch,
                    left.times_plus(left.constant(step), left.constant(to.variance)),
                );
                // The last step ends where it was told to, even if no variance passes on the way.
                let is_last = left.at_most(left.constant(0.0));
                at.time = Vector::select(is_last, left.constant(to.time), at.time);
                at.interest = Vector::select(is_last, left.constant(to.interest), at.interest);
                at.yields = Vector::select(is_last, left.constant(to.yields), at.yields);
                for (scenario, (_, line)) in self.scenarios.iter().zip(&mut lines) {
                    let values = scenario.present_values(plan, &at);
                    for k in 0..2 {
                        line[k][0] = line[k][LANES];
                        line[k][1..].copy_from_slice(&step::stored(values[k]).0);
                    }
                }
            }
            if done > 0 {
                self.nodes.trim(plan.reach(self.variance - done as f64 * step), plan.span);
            }
            let (window, z, inverse) = (self.nodes.window.clone(), &self.z[..], &self.inverse[..]);
            let exchange =
                |scenario: &Scenario, [shares, cash]: &[[f64; LANES + 1]; 2], k: usize| Exchange {
                    share: shares[k],
                    cash: cash[k],
                    paid: scenario.paid(timeline, index),
                };
            let (base, line, none) = (&self.scenarios[0], &lines[0].1, window.end..window.end);
            let Zones { moving, choosing } = match live {
                true => Zones::new(
                    simd,
                    window.clone(),
                    z,
                    &base.values,
                    [
                        exchange(base, line, 0),
                        exchange(base, line, 1),
                        exchange(base, line, count - 1),
                        exchange(base, line, count),
                    ],
                ),
                false => Zones { moving: window.clone(), choosing: none },
            };
            if choosing.is_empty() {
                for _ in 0..count {
                    for Scenario { weights, values, .. } in self.scenarios.iter_mut() {
                        step::diffuse(simd, window.clone(), weights, values);
                    }
                }
                continue;
            }
            // A neighbour that takes no steps is worth at least what exercise pays.
            let edges = [
                (choosing.start == moving.start, moving.start - 1),
                (choosing.end == moving.end, moving.end),
            ];
            for k in 0..count {
                for (scenario, (variance, line)) in self.scenarios.iter_mut().zip(&lines) {
                    let [later, now] =
                        [exchange(scenario, line, k), exchange(scenario, line, k + 1)];
                    let choice = Choice { now, later, variance: *variance, z, inverse };
                    let (weights, values) = (&scenario.weights[..], &mut scenario.values[..]);
                    for (is_idle, edge) in edges {
                        if is_idle {
                            step::raise(
                                simd,
                                &choice.later,
                                &z[edge..=edge],
                                &mut values[edge..=edge],
                            );
                        }
                    }
                    step::diffuse(simd, moving.clone(), weights, values);
                    choice.make(simd, choosing.clone(), values);
                }
            }
            let skipped = if plan.payoff.sign < 0.0 {
                window.start - 1..moving.start
            } else {
                moving.end..window.end + 1
            };
            for (scenario, (_, line)) in self.scenarios.iter_mut().zip(&lines) {
                step::raise(
                    simd,
                    &exchange(scenario, line, count),
                    &z[skipped.clone()],
                    &mut scenario.values[skipped.clone()],
                );
            }
        }
        self.variance = to.variance;
    }
}
