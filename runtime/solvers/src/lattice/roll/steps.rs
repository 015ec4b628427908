//! Even steps between two times, a run of them at a time.

use bsnn_core::number::{Arithmetic, Real};
use fearless_simd::Simd;

use super::{Roll, Scenario};
use crate::lattice::MOST_SCENARIOS;
use crate::lattice::exchange::raise;
use crate::lattice::step::{self, RUN, Schedule, Track, WEIGHTS};
use crate::lattice::timeline::Accrued;
use crate::lattice::vectors::{COUNTING, Vector, lanes, load, store};
use crate::lattice::zones::Zones;

#[inline(always)]
fn tracks(scenarios: &mut [Scenario]) -> impl Iterator<Item = Track<'_>> {
    scenarios.iter_mut().map(|Scenario { values, weights, .. }| (&mut values[..], &weights[..]))
}

impl Roll<'_> {
    /// Steps back to a time in a stretch, with no exercise.
    #[inline(always)]
    pub(super) fn take_steps<S: Simd>(
        &mut self,
        simd: S,
        index: usize,
        to: &Accrued,
        steps: usize,
    ) {
        let step = self.weigh(simd, index, to, steps);
        for done in (0..steps).step_by(RUN) {
            self.trim(done, step);
            step::diffuse(simd, steps - done, &self.nodes.window, tracks(self.scenarios));
        }
        self.variance = to.variance;
    }

    /// The same, with the choice to exercise after each step.
    #[inline(always)]
    pub(super) fn take_choices<S: Simd>(
        &mut self,
        simd: S,
        index: usize,
        [from, to]: [&Accrued; 2],
        steps: usize,
    ) {
        let (step, is_put) = (self.weigh(simd, index, to, steps), self.plan.payoff.sign < 0.0);
        let (start, mut schedules) =
            (self.exchange(0.0, from), [Schedule::default(); MOST_SCENARIOS]);
        for (scenario, schedule) in self.scenarios.iter().zip(&mut schedules) {
            let start = scenario.bumped(start, from.time, scenario.paid(self.timeline, index));
            (schedule.share[RUN], schedule.cash[RUN], schedule.paid) =
                (start.share, start.cash, start.paid);
        }
        for done in (0..steps).step_by(RUN) {
            self.trim(done, step);
            self.schedule(simd, (index, to), (steps - done, step), &mut schedules);
            let (count, base) = (RUN.min(steps - done), &schedules[0]);
            let (window, choices) =
                (self.nodes.window.clone(), [base.choice(0), base.choice(count - 1)]);
            let zones =
                Zones::new(simd, window.clone(), &self.z, &self.scenarios[0].values, choices);
            if zones.choosing.is_empty() {
                step::diffuse(simd, count, &window, tracks(self.scenarios));
                continue;
            }
            step::diffuse_and_choose(
                simd,
                count,
                &zones,
                (&schedules, &self.z),
                tracks(self.scenarios),
            );
            let all = self.nodes.with_edges();
            let idle =
                if is_put { all.start..zones.moving.start } else { zones.moving.end..all.end };
            for (scenario, schedule) in self.scenarios.iter_mut().zip(&schedules) {
                raise(
                    simd,
                    &schedule.at(count),
                    &self.z[idle.clone()],
                    &mut scenario.values[idle.clone()],
                );
            }
            if zones.moving != window && self.premium.is_in_doubt() {
                let z = self.z[if is_put { idle.end - 1 } else { idle.start }];
                let gain = base.at(count).pays(z - base.paid) - base.at(0).pays(z - base.paid);
                self.premium.add(
                    gain,
                    (z, base.paid),
                    self.variance - (done + count) as f64 * step,
                );
            }
        }
        self.variance = to.variance;
    }

    /// Gives each scenario its weights, and returns the variance of a step.
    #[inline(always)]
    fn weigh<S: Simd>(&mut self, simd: S, index: usize, to: &Accrued, steps: usize) -> f64 {
        self.nodes.trim(self.reach(), self.plan.span);
        let (window, step) =
            (self.nodes.window.clone(), (self.variance - to.variance) / steps as f64);
        for scenario in self.scenarios.iter_mut() {
            let (paid, variance) =
                (scenario.paid(self.timeline, index), step * scenario.bump.variance);
            scenario.weights.hold(WEIGHTS * window.end);
            let weights = &mut scenario.weights[WEIGHTS * window.start..];
            step::weigh(simd, &self.stencil, variance, paid, &self.z[window.clone()], weights);
        }
        step
    }

    #[inline(always)]
    fn trim(&mut self, done: usize, step: f64) {
        if done > 0 {
            self.nodes.trim(self.plan.reach(self.variance - done as f64 * step), self.plan.span);
        }
    }

    /// Moves the schedules on to the next run, with so many steps `left` to a time in a stretch.
    #[inline(always)]
    fn schedule<S: Simd>(
        &self,
        simd: S,
        (index, to): (usize, &Accrued),
        (left, step): (usize, f64),
        schedules: &mut [Schedule; MOST_SCENARIOS],
    ) {
        for Schedule { share, cash, .. } in &mut schedules[..self.scenarios.len()] {
            (share[0], cash[0]) = (share[RUN], cash[RUN]);
        }
        for first in (0..RUN.min(left)).step_by(lanes::<S>()) {
            let left = -load(simd, &COUNTING[first..]) + (left - 1) as f64;
            let variance = left.times_plus(left.constant(step), left.constant(to.variance));
            let mut at = self.accrued(&self.timeline.stretches[index], variance);
            // The last step ends where it was told to, even if no variance passes on the way.
            let is_last = left.at_most(left.constant(0.0));
            at.time = Vector::select(is_last, left.constant(to.time), at.time);
            at.interest = Vector::select(is_last, left.constant(to.interest), at.interest);
            at.yields = Vector::select(is_last, left.constant(to.yields), at.yields);
            let worth = self.present_values([(-at.yields).exp(), (-at.interest).exp()]);
            for (scenario, schedule) in self.scenarios.iter().zip(&mut *schedules) {
                let [share, cash] = scenario.bump.discounted(worth, at.time);
                store(share, &mut schedule.share[first + 1..]);
                store(cash, &mut schedule.cash[first + 1..]);
            }
        }
    }
}
