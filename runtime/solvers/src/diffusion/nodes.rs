//! Where a model's forward and factor can go, found by walking its own equations, and nodes that cover that.

use super::Diffusion;
use crate::plane::{Axis, Grid, Spacing};

/// How many deviations the grid reaches, in the factor and in the forward.
const REACH: f64 = 5.0;
/// The steps of each walk.
const STEPS: usize = 24;
/// The grid stops where the vol gives this much variance by expiry: a price is then at its ceiling.
const MOST_VARIANCE: f64 = 400.0;
/// The furthest that the log forward reaches.
const FURTHEST: f64 = 12.0;
/// Where the forward can reach zero, nodes are even in it below this share of the forward or the strike.
const FLOOR: f64 = 0.02;

/// How the factor's nodes are spaced.
#[derive(Clone, Copy, PartialEq)]
enum Scale {
    /// There is no factor.
    None,
    /// It takes either sign: nodes crowd gently around today's.
    Free,
    /// Its noise vanishes at zero like a root, so it gets there: nodes are spaced in its square root.
    Root,
    /// Its noise vanishes faster: nodes are spaced in its logarithm, down to next to nothing.
    Log,
}

pub(super) struct Reach {
    scale: Scale,
    today: f64,
    /// The least and the most of the factor's expected path, then of all that it may reach.
    usual: [f64; 2],
    factors: [f64; 2],
    /// The forward's node, and what is added to a node before its logarithm is spaced. Both are over the strike.
    centre: f64,
    shift: f64,
    crowding: f64,
    /// How far that logarithm goes down and up.
    logs: [f64; 2],
}

impl Reach {
    pub fn new(model: &Diffusion<'_>, forward: f64, strike: f64, expiry: f64) -> Self {
        let (today, noise) = (model.today(), |factor| model.at(forward, factor)[2].abs());
        let size = today.abs().max(1e-3);
        let scale = match model.factor {
            None => Scale::None,
            // The noise's power of the factor, near zero. No noise at all leaves it NaN.
            Some(_) => match (noise(1e-6 * size) / noise(1e-8 * size)).log10() / 2.0 {
                _ if today < 0.0 => Scale::Free,
                ..0.05 => Scale::Free,
                0.75.. => Scale::Log,
                _ => Scale::Root,
            },
        };
        let mut reach = Self {
            scale,
            today,
            usual: [today; 2],
            factors: [today; 2],
            centre: 1.0,
            shift: 0.0,
            crowding: 0.0,
            logs: [0.0; 2],
        };
        let vol = |forward: f64, factor: f64| model.at(forward, factor)[0].abs();
        // The variance that the forward is expected to have, and that which it has if the factor is high.
        let (mut mean, mut spread, mut variances, step) =
            (today, 0.0, [0.0; 2], expiry / STEPS as f64);
        let mut highest = today;
        for _ in 0..STEPS {
            let [drift, further] =
                [mean, mean + 1e-4 * size].map(|factor| model.at(forward, reach.inside(factor))[1]);
            let pull = ((drift - further) / (1e-4 * size)).max(0.0) * step;
            mean = reach.inside(mean + drift * step / (1.0 + pull));
            spread = (spread + step) / (1.0 + 2.0 * pull);
            // In the factor's own unit of noise it moves like a Brownian motion.
            let strayed = |deviations: f64| {
                (0..STEPS).fold(mean, |factor, _| {
                    let shock = deviations * spread.sqrt() / STEPS as f64;
                    let halfway = reach.inside(factor + 0.5 * shock * noise(factor));
                    let next = reach.inside(factor + shock * noise(halfway));
                    if vol(forward, next).powi(2) * expiry < MOST_VARIANCE
                        && next.abs() < 1e4 * size.max(mean.abs())
                    {
                        next
                    } else {
                        factor
                    }
                })
            };
            let (ends, likely) = ([-REACH, REACH].map(strayed), [-2.0, 2.0].map(strayed));
            highest = likely
                .into_iter()
                .fold(highest, |a, b| if vol(forward, b) > vol(forward, a) { b } else { a });
            variances = [
                variances[0] + vol(forward, mean).powi(2) * step,
                variances[1] + vol(forward, highest).powi(2) * step,
            ];
            reach.usual = [reach.usual[0].min(mean), reach.usual[1].max(mean)];
            reach.factors = [reach.factors[0].min(ends[0]), reach.factors[1].max(ends[1])];
        }
        let [deviation, wide] = variances.map(f64::sqrt);
        let walked = |start: f64, direction: f64| {
            let relative = |log: f64| vol(start * log.exp(), highest) / vol(forward, highest);
            let moved = |log: f64, _| {
                (log + direction * REACH * wide * relative(log) / STEPS as f64)
                    .clamp(-FURTHEST, FURTHEST)
            };
            (0..STEPS).fold(0.0, moved)
        };
        // Nodes crowd around the strike, which is one of them, unless it is too far away to matter.
        let centre = strike.clamp(
            forward * walked(forward, -1.0).min(-1e-6).exp(),
            forward * walked(forward, 1.0).max(1e-6).exp(),
        );
        let (low, high) = (forward.min(centre), forward.max(centre));
        let (lowest, highest) = (low * walked(low, -1.0).exp(), high * walked(high, 1.0).exp());
        let shift = if model.local && lowest < FLOOR * low { FLOOR * low } else { 0.0 };
        let distance = |to: f64| ((to + shift) / (centre + shift)).ln().abs();
        Self {
            centre: centre / strike,
            shift: shift / strike,
            // The more the factor strays, the sharper the density's peak.
            crowding: 0.5 * deviation.min(1.0) * (deviation / wide).sqrt()
                + 0.15 * distance(forward),
            logs: [if shift > 0.0 { 0.0 } else { lowest }, highest].map(distance),
            ..reach
        }
    }

    /// The nearest factor at which the terms have a value.
    pub fn inside(&self, factor: f64) -> f64 {
        if matches!(self.scale, Scale::Root | Scale::Log) {
            factor.max(1e-12 * self.today.max(1e-3))
        } else {
            factor
        }
    }

    /// A grid with about `cells` × 24 by `cells` × 7 cells. Doubling `cells` halves each and keeps every node.
    pub fn grid(&self, cells: usize) -> Grid {
        let spacing = |crowding| Spacing { crowding, focus: None };
        let (around, across) =
            (spacing(self.crowding), if self.scale == Scale::None { 48.0 } else { 24.0 });
        let mut logs: Vec<_> = around.around_zero(self.logs, across, cells).collect();
        if self.shift > 0.0 {
            // The lowest node must be zero itself, where the forward is absorbed.
            let below = logs.partition_point(|log| *log < 0.0);
            let step = around.place(-self.logs[0]) / below as f64;
            logs[..=below]
                .iter_mut()
                .rev()
                .zip(around.nodes(step, below))
                .for_each(|(log, node)| *log = node);
        }
        let spots =
            logs.iter().map(|log| ((self.centre + self.shift) * log.exp() - self.shift).max(0.0));

        let ([low, high], count) = (self.factors, (7.75 * cells as f64) as usize);
        let from_zero = |crowding: f64, end: f64| {
            spacing(crowding).nodes(spacing(crowding).place(end) / count as f64, count)
        };
        let (typical, top) =
            (0.5 * (self.usual[0] + self.usual[1]), high.max(1.2 * self.usual[1]).max(1e-9));
        let factors = match self.scale {
            Scale::None => (0..8).map(f64::from).collect(),
            Scale::Root => from_zero(0.7 * typical.max(1e-3 * top).sqrt(), top.sqrt())
                .map(|root| root * root)
                .collect(),
            Scale::Log => from_zero(low.max(0.12 * self.usual[0]).max(1e-4 * top), top).collect(),
            Scale::Free => {
                let margin = 0.05 * (high - low) + 1e-3 * self.today.abs() + 1e-9;
                let (low, high) = (low - margin - self.today, high + margin - self.today);
                let around = spacing(0.25 * (high - low));
                let (first, last) = (around.place(low), around.place(high));
                let node = |k| {
                    self.today
                        + around.crowding
                            * (first + (last - first) * k as f64 / count as f64).sinh()
                };
                (0..=count).map(node).collect()
            }
        };
        Grid { spots: Axis::new(spots.collect()), factors: Axis::new(factors) }
    }
}
