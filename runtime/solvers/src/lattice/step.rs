//! Steps back in time: a five-point mean at each node.

use std::ops::Range;

use bsnn_core::number::{Arithmetic, Real};
use fearless_simd::Simd;

use super::MOST_SCENARIOS;
use super::exchange::{Choice, Exchange};
use super::vectors::{Vector, lanes, load, neighbours, splat, store, with_lanes};
use super::zones::Zones;

/// A vector's weights on its four neighbours and on itself lie together, as this many vectors.
pub const WEIGHTS: usize = 5;
type Weights<const L: usize> = [[f64; L]; WEIGHTS];

/// For the neighbours −2, −1, 1 and 2, what the second, third and fourth moments of ΔZ/Z add to its weight.
pub type Stencil = [[f64; 3]; 4];

/// Each weight is the mean of Lagrange's polynomial for its node.
pub fn stencil(spacing: f64) -> Stencil {
    let up = spacing.exp_m1();
    let down = -up / (1.0 + up);
    let moves = [down * (2.0 + down), down, up, up * (2.0 + up)];
    std::array::from_fn(|j| {
        let [a, b, c] = [1, 2, 3].map(|k| moves[(j + k) % 4]);
        let scale = (moves[j] * (moves[j] - a) * (moves[j] - b) * (moves[j] - c)).recip();
        [(a * b + a * c + b * c) * scale, -(a + b + c) * scale, scale]
    })
}

/// Each node's weights, for a step of this variance.
#[inline(always)]
pub fn weigh<S: Simd>(
    simd: S,
    stencil: &Stencil,
    variance: f64,
    paid: f64,
    z: &[f64],
    weights: &mut [f64],
) {
    let second =
        variance * (1.0 + variance * (0.5 + variance * (1.0 / 6.0 + variance * (1.0 / 24.0))));
    let moments = [
        second,
        second * second * (3.0 + second),
        second * second * (3.0 + second * (16.0 + second * (15.0 + 6.0 * second))),
    ];
    let (lanes, one) = (lanes::<S>(), splat(simd, 1.0));
    for (weights, z) in weights.chunks_exact_mut(WEIGHTS * lanes).zip(z.chunks_exact(lanes)) {
        // The share of Z that moves.
        let moving = splat(simd, 0.0).max(one - splat(simd, paid) / load(simd, z));
        let mut own = one;
        for j in 0..4 {
            let [a, b, c] = [
                splat(simd, stencil[j][0] * moments[0]),
                splat(simd, stencil[j][1] * moments[1]),
                splat(simd, stencil[j][2] * moments[2]),
            ];
            let weight = moving.times_plus(c, b).times_plus(moving, a) * (moving * moving);
            store(weight, &mut weights[j * lanes..]);
            own = own - weight;
        }
        store(own, &mut weights[4 * lanes..]);
    }
}

/// So many steps share one look at the window and the zones.
pub const RUN: usize = 8;

/// What exercise pays before a run and after each of its steps.
#[derive(Clone, Copy, Default)]
pub struct Schedule {
    pub share: [f64; RUN + 1],
    pub cash: [f64; RUN + 1],
    pub paid: f64,
}

impl Schedule {
    #[inline(always)]
    pub fn at(&self, done: usize) -> Exchange {
        Exchange { share: self.share[done], cash: self.cash[done], paid: self.paid }
    }

    #[inline(always)]
    pub fn choice(&self, step: usize) -> Choice {
        Choice { now: self.at(step + 1), later: self.at(step) }
    }
}

/// A scenario's values and weights, at every node.
pub type Track<'a> = (&'a mut [f64], &'a [f64]);

/// Takes up to a run of steps with no exercise at some nodes. The vector on each side of them is left as it is.
#[inline(always)]
pub fn diffuse<'a, S: Simd>(
    simd: S,
    count: usize,
    nodes: &Range<usize>,
    tracks: impl Iterator<Item = Track<'a>>,
) {
    with_lanes!(S, L => in_turns::<L>(count, nodes, tracks, #[inline(always)] |_, _, values, weights| {
        Sweep::new(simd, values, weights, None).hold(0..weights.len());
    }))
}

/// The same, with each step ending in a choice.
#[inline(always)]
pub fn diffuse_and_choose<'a, S: Simd>(
    simd: S,
    count: usize,
    Zones { moving, choosing }: &Zones,
    (schedules, z): (&[Schedule; MOST_SCENARIOS], &[f64]),
    tracks: impl Iterator<Item = Track<'a>>,
) {
    with_lanes!(S, L => {
        let z = z[moving.start - L..moving.end + L].as_chunks::<L>().0;
        let [first, end] = [(choosing.start - moving.start) / L, (choosing.end - moving.start) / L];
        in_turns::<L>(count, moving, tracks, #[inline(always)] |step, scenario, values, weights| {
            let (choice, count) = (schedules[scenario].choice(step), weights.len());
            let (z, later) = (&z[..count + 2], choice.later);
            assert!(first <= end && end <= count);
            // A neighbour that takes no steps is worth at least what exercise pays.
            if end == count {
                let least = later.pays(later.alive(load(simd, &z[count + 1])));
                store(load(simd, &values[count + 1]).max(least), &mut values[count + 1]);
            }
            let least = later.pays(later.alive(load(simd, &z[0])));
            let mut sweep = Sweep::new(simd, values, weights, Some(least));
            sweep.hold(0..first);
            for index in first..end.min(count) {
                let (before, held) = (sweep.here, sweep.advance(index));
                let best = choice.best(load(simd, &z[index + 1]), before, held);
                store(best, &mut sweep.values[index + 1]);
            }
            sweep.hold(end..count);
        })
    })
}

/// Calls `action` for each step and scenario, with the scenario's vectors. The scenarios take turns, so that the
/// processor has work while one waits on its last step.
#[inline(always)]
fn in_turns<'a, const L: usize>(
    count: usize,
    nodes: &Range<usize>,
    tracks: impl Iterator<Item = Track<'a>>,
    mut action: impl FnMut(usize, usize, &mut [[f64; L]], &[Weights<L>]),
) {
    let mut vectors: [(&mut [[f64; L]], &[Weights<L>]); MOST_SCENARIOS] = Default::default();
    let (mut scenarios, first, length) = (0, nodes.start / L, (nodes.end - nodes.start) / L);
    for ((values, weights), vectors) in tracks.zip(&mut vectors) {
        *vectors = (
            &mut values.as_chunks_mut().0[first - 1..][..length + 2],
            &weights.as_chunks::<L>().0[WEIGHTS * first..].as_chunks().0[..length],
        );
        scenarios += 1;
    }
    for step in 0..count.min(RUN) {
        for (scenario, (values, weights)) in vectors[..scenarios].iter_mut().enumerate() {
            action(step, scenario, &mut values[..length + 2], &weights[..length]);
        }
    }
}

/// A step on its way up the nodes, which it overwrites. The values have one vector more at each end than the weights.
struct Sweep<'a, S: Simd, const L: usize> {
    /// The old values of the vector that it has just left, and of the one that it is at.
    low: Vector<S>,
    here: Vector<S>,
    values: &'a mut [[f64; L]],
    weights: &'a [Weights<L>],
}

impl<'a, S: Simd, const L: usize> Sweep<'a, S, L> {
    /// The lowest vector counts as no less than `least`.
    #[inline(always)]
    fn new(
        simd: S,
        values: &'a mut [[f64; L]],
        weights: &'a [Weights<L>],
        least: Option<Vector<S>>,
    ) -> Self {
        let (mut low, here) = (load(simd, &values[0]), load(simd, &values[1]));
        if let Some(least) = least {
            low = low.max(least);
        }
        Self { low, here, values, weights }
    }

    /// The mean at a vector. It moves on to the next.
    #[inline(always)]
    fn advance(&mut self, index: usize) -> Vector<S> {
        let high = load(self.here.simd, &self.values[index + 2]);
        let mean = mean(&self.weights[index], [self.low, self.here, high]);
        (self.low, self.here) = (self.here, high);
        mean
    }

    /// Steps some vectors with no exercise.
    #[inline(always)]
    fn hold(&mut self, vectors: Range<usize>) {
        // Two at a time share a shuffle and the loop's own work.
        let (simd, weights) = (self.here.simd, &self.weights[vectors.clone()]);
        let (mut slot, values) = self.values[vectors.start + 1..vectors.end + 2]
            .split_first_mut()
            .expect("it is not empty");
        let ((pairs, last), (weights, last_weights)) =
            (values.as_chunks_mut::<2>(), weights.as_chunks::<2>());
        for ([above, further], weights) in pairs.iter_mut().zip(weights) {
            let (high, higher) = (load(simd, above), load(simd, further));
            store(mean(&weights[0], [self.low, self.here, high]), slot);
            store(mean(&weights[1], [self.here, high, higher]), above);
            (self.low, self.here, slot) = (high, higher, further);
        }
        if let ([above], [weights]) = (last, last_weights) {
            let high = load(simd, above);
            store(mean(weights, [self.low, self.here, high]), slot);
            (self.low, self.here) = (self.here, high);
        }
    }
}

#[inline(always)]
fn mean<S: Simd, const L: usize>(
    weights: &Weights<L>,
    [low, here, high]: [Vector<S>; 3],
) -> Vector<S> {
    let (simd, [a, b, c, d]) = (here.simd, neighbours(low, here, high));
    let own = here * load(simd, &weights[4]);
    b.times_plus(load(simd, &weights[1]), a.times_plus(load(simd, &weights[0]), own))
        + c.times_plus(load(simd, &weights[2]), d * load(simd, &weights[3]))
}
