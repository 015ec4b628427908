//! The walk from expiry back to today, for a market and a few bumps of it on the same nodes and steps.

use bsnn_core::number::{Arithmetic, Instructions, Real, dispatch};
use fearless_simd::Simd;
use smallvec::SmallVec;

use super::kinks;
use super::nodes::{Block, LANES, Nodes, Row};
use super::step::{self, Choice, Exchange, Stencil, Vector, Zones};
use super::timeline::{Accrued, Stretch, Timeline};
use super::{Bump, Plan};

/// A step's variance, at most, in cells.
const STEP: f64 = 0.5;
/// The most times that the cells are halved for an exercise boundary, and for an ex-date close to today.
const FINEST: [i32; 2] = [6, 16];
/// The variance, in cells, that must lie between a kink and today to smooth it.
const RESOLVED: f64 = 10.0;

/// The market under one bump.
#[derive(Default)]
pub struct Scenario {
    pub bump: Bump,
    pub values: Row,
    weights: SmallVec<[[Block; 5]; 24]>,
    /// What the bump adds to each stretch's `paid`.
    more_paid: SmallVec<[f64; 48]>,
}

impl Scenario {
    /// Exercise when this much has accrued, in a stretch.
    fn exchange(&self, plan: &Plan, paid: f64, at: &Accrued) -> Exchange {
        let [share, cash] = self.present_values(plan, at);
        Exchange { share, cash, paid }
    }

    #[inline(always)]
    fn present_values<T: Real>(&self, plan: &Plan, at: &Accrued<T>) -> [T; 2] {
        [
            (-at.yields - at.time * self.bump.dividend_yield).exp() * plan.payoff.sign,
            (-at.interest - at.time * self.bump.rate).exp() * plan.payoff.on_exercise(0.0),
        ]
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
    stencil: Stencil,
    z: Row,
    inverse: Row,
    margins: Row,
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
        let (z, inverse, margins) = (Row::default(), Row::default(), Row::default());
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
            stencil: Stencil::default(),
            z,
            inverse,
            margins,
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
        let (payoff, z) = (self.plan.payoff, self.z.at(node));
        self.timeline.stretches[0].open
            && payoff.on_exercise(z) > 0.0
            && self.scenarios[0].values.at(node)
                <= payoff.on_exercise(z) + 1e-14 * payoff.strike.max(z)
    }

    fn reach(&self) -> [f64; 2] {
        self.plan.reach(self.variance)
    }

    fn most_variance(&self) -> f64 {
        STEP * self.nodes.spacing * self.nodes.spacing
    }

    fn set_level(&mut self, level: i32) {
        let (plan, spacing) = (self.plan, self.plan.spacing / f64::from(1 << level));
        // The origin is a node both before and after.
        let coarser = spacing.max(self.nodes.spacing);
        let origin = plan.anchor - coarser * (plan.anchor / coarser).round();
        let old = std::mem::replace(
            &mut self.nodes,
            Nodes::new(spacing, origin, plan.reach(self.variance)),
        );
        let blocks = self.nodes.with_edges().end;
        for scenario in self.scenarios.iter_mut() {
            if old.window.is_empty() {
                scenario.values.reset(blocks)
            } else {
                scenario.values.resample(&old, &self.nodes)
            }
        }
        (self.level, self.stencil) = (level, step::stencil(self.nodes.spacing));
        self.z.reset(blocks);
        self.inverse.reset(blocks);
        dispatch!(self.instructions, simd => step::place(simd, &self.nodes, &mut self.z, &mut self.inverse));
    }

    /// Whether exercising during a stretch can beat waiting, at a node that matters.
    fn is_live(&self, stretch: &Stretch) -> bool {
        let sign = self.plan.payoff.sign;
        self.exercisable
            && stretch.open
            && self.timeline.legs[stretch.legs.clone()].iter().any(|leg| {
                // In strikes, the spot that is deepest in the money: exercise gains its yield less the interest.
                let deepest = || {
                    if sign < 0.0 {
                        0.0
                    } else {
                        (self.plan.reach(leg.end.variance)[1]
                            + leg.end.interest.max(leg.start.interest)
                            - leg.start.yields.min(leg.end.yields))
                        .exp()
                            / self.plan.payoff.strike
                    }
                };
                sign * (leg.dividend_yield - leg.rate) > 0.0
                    || sign * leg.dividend_yield > 0.0
                        && sign > 0.0
                        && leg.dividend_yield * deepest() > leg.rate
                    || sign < 0.0 && leg.rate > 0.0
            })
    }

    /// Takes the last stretch. Its first step is Black's formula, and so is all of it if nobody exercises.
    fn leave_expiry(&mut self, last: usize) {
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
                    choice.step::<_, false>(simd, self.nodes.window.clone(), &[], &mut scenario.values);
                }
            });
        }
        if !is_whole {
            self.walk(last, reached);
        }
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

    /// Goes from just after the ex-date that ends a stretch to just before it.
    fn cross_ex_date(&mut self, index: usize) {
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
                if dispatch!(self.instructions, simd => step::exercise(simd, &before, &self.z[blocks.clone()], &mut values[blocks.clone()], &mut margins[blocks.clone()]))
                {
                    for node in inner
                        .clone()
                        .filter(|&node| (margins.at(node) < 0.0) != (margins.at(node + 1) < 0.0))
                    {
                        kinks::correct_crossing(
                            values,
                            node,
                            [node - 1, node, node + 1, node + 2].map(|node| margins.at(node)),
                        );
                    }
                }
            }
            let paid = scenario.paid(timeline, index + 1);
            if let Some(at) =
                ruin.filter(|_| (self.z.at(inner.start)..self.z.at(inner.end - 1)).contains(&paid))
            {
                let (place, cell) = (self.nodes.place(paid.ln()), self.nodes.spacing);
                // If the next dividend's kink falls in the same cell, the nodes cannot tell the two apart.
                let is_followed =
                    at.time == next.start.time && index + 2 < timeline.stretches.len();
                let apart =
                    if is_followed { (next.dividend / (paid * cell)).min(1.0) } else { 1.0 };
                let jump = scenario.exchange(plan, paid, &at).share * paid * cell * apart;
                kinks::correct(
                    &mut scenario.values,
                    place as usize,
                    place.fract(),
                    [jump, jump * cell, jump * cell * cell],
                );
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

    /// The variance at which a boundary near the spot needs the next level.
    fn halving_at(&self, level: i32) -> f64 {
        self.timeline.total().variance
            * 0.3
            * 0.2f64.powi(level.min(2))
            * 0.25f64.powi((level - 2).max(0))
    }

    /// Steps back through a stretch, from a time in it to its start.
    fn walk(&mut self, index: usize, mut from: Accrued) {
        let stretch = &self.timeline.stretches[index];
        let mut live = self.is_live(stretch);
        loop {
            while live && self.refining && self.variance <= self.halving_at(self.level) {
                self.look_ahead(index, &from);
                live &= self.exercisable;
            }
            let pause = if live && self.refining { self.halving_at(self.level) } else { 0.0 };
            // Whole steps reach the pause, so that none is shorter than it need be.
            let (most, left) = (self.most_variance(), self.variance - stretch.start.variance);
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
            dispatch!(self.instructions, simd => self.take_steps(simd, index, [&from, &to], steps as usize, live));
            if is_last {
                return;
            }
            from = to;
        }
    }

    /// Halves the cells if an exercise boundary may come near the spot between today and `now`.
    fn look_ahead(&mut self, index: usize, now: &Accrued) {
        let (plan, base) = (self.plan, &self.scenarios[0]);
        let near = self.nodes.within(plan.near(self.variance));
        let ends = [near.start, near.end - 1].map(|node| self.z.at(node));
        // Values only rise on the way back, as Z is a martingale and they are convex. So nobody exercises
        // if they are above the chord over the most that exercise can yet pay.
        let mut most = [f64::MIN; 2];
        let mut pays_now = [0.0; 2];
        for (place, stretch) in self.timeline.stretches[..=index].iter().enumerate() {
            for at in [&stretch.start, if place == index { now } else { &stretch.end }] {
                let exchange = base.exchange(plan, stretch.paid, at);
                pays_now = ends.map(|z| exchange.pays(exchange.alive(z)));
                most = [0, 1].map(|end| most[end].max(pays_now[end]));
            }
        }
        let above = |[low, high]: [f64; 2], node| {
            base.values.at(node)
                - low
                - (high - low) / (ends[1] - ends[0]) * (self.z.at(node) - ends[0])
        };
        let clear = ends[0] > self.timeline.stretches[index].paid;
        if clear && near.clone().all(|node| above(most, node) > 0.0) {
            self.exercisable = false;
        } else if self.level >= FINEST[0]
            || index == 0
                && near
                    .clone()
                    .all(|node| above(pays_now, node) < 1e-14 * plan.payoff.strike.max(1.0))
                && most[0] > pays_now[0]
                && most[1] > pays_now[1]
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
        self.nodes.trim(self.reach());
        let weighed = self.nodes.window.clone();
        let cells = step / (self.nodes.spacing * self.nodes.spacing);
        // For each scenario: its step in cells, then the share and the strike at the last step and the next eight.
        let mut lines = [([0.0; 2], [[0.0; LANES + 1]; 2]); super::MOST_SCENARIOS];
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
                self.nodes.trim(plan.reach(self.variance - done as f64 * step));
            }
            let (window, z, inverse) = (self.nodes.window.clone(), &self.z[..], &self.inverse[..]);
            let exchange =
                |scenario: &Scenario, [shares, cash]: &[[f64; LANES + 1]; 2], k: usize| Exchange {
                    share: shares[k],
                    cash: cash[k],
                    paid: scenario.paid(timeline, index),
                };
            let (base, line, none) = (&self.scenarios[0], &lines[0].1, window.end..window.end);
            let Zones { held_below, choosing, held_above } = match live {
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
                false => {
                    Zones { held_below: window.clone(), choosing: none.clone(), held_above: none }
                }
            };
            if choosing.is_empty() {
                for _ in 0..count {
                    for Scenario { weights, values, .. } in self.scenarios.iter_mut() {
                        let (low, high) = (
                            step::load(simd, &values[window.start - 1]),
                            step::load(simd, &values[window.end]),
                        );
                        step::diffuse(
                            simd,
                            &weights[window.clone()],
                            low,
                            &mut values[window.clone()],
                            high,
                        );
                    }
                }
                continue;
            }
            for k in 0..count {
                for (scenario, (variance, line)) in self.scenarios.iter_mut().zip(&lines) {
                    let choice = Choice {
                        now: exchange(scenario, line, k + 1),
                        later: exchange(scenario, line, k),
                        variance: *variance,
                        z,
                        inverse,
                    };
                    let (weights, values) = (&scenario.weights[..], &mut scenario.values[..]);
                    let (first, last) = (
                        step::load(simd, &values[choosing.start]),
                        step::load(simd, &values[choosing.end - 1]),
                    );
                    choice.step::<S, true>(simd, choosing.clone(), weights, values);
                    if !held_below.is_empty() {
                        step::diffuse(
                            simd,
                            &weights[held_below.clone()],
                            step::load(simd, &values[window.start - 1]),
                            &mut values[held_below.clone()],
                            first,
                        );
                    }
                    if !held_above.is_empty() {
                        let edge = step::load(simd, &values[window.end]);
                        step::diffuse(
                            simd,
                            &weights[held_above.clone()],
                            last,
                            &mut values[held_above.clone()],
                            edge,
                        );
                    }
                }
            }
            let skipped = if plan.payoff.sign < 0.0 {
                window.start - 1..held_below.start
            } else {
                held_above.end..window.end + 1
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
