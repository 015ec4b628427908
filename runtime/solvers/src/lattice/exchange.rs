//! What exercise pays at the nodes, and the choice between that and holding.

use std::hint::cold_path;

use bsnn_core::number::{Arithmetic, Real, square};
use fearless_simd::prelude::*;

use super::vectors::{lanes, load, splat, store};

/// Let u be holding less exercising, g the gain from exercising now and not a step later, p = u + g, and r what the
/// step has added to the value. Within δ of zero, max(u, 0) is raised by (1 − |u|/δ)⁸·δ/16. That width is
/// g·(a·g + b·r + c·p)/(g + d·p), with these constants. They were fitted to the lattice's own limit on drawn markets.
/// The high power gives the long tail that exercise inside a step has, so the error barely changes as a boundary
/// passes the nodes, and vega and the rhos are as good as the price.
const SOFTNESS: [f64; 4] = [-1.03, 6.47, 1.31, 0.195];

/// What exercise at some time pays, in today's money.
#[derive(Clone, Copy)]
pub struct Exchange {
    /// For each unit of Z above `paid`: positive for a call.
    pub share: f64,
    /// With the other sign.
    pub cash: f64,
    pub paid: f64,
}

impl Exchange {
    #[inline(always)]
    pub fn alive<T: Real>(&self, z: T) -> T {
        z.constant(0.0).max(z - self.paid)
    }

    #[inline(always)]
    pub fn pays<T: Real>(&self, alive: T) -> T {
        alive.times_plus(alive.constant(self.share), alive.constant(self.cash))
    }

    /// What it pays, and this many times how much more that is than a `later` one pays.
    #[inline(always)]
    pub fn ahead(&self, times: f64, later: &Self) -> Self {
        Self {
            share: self.share + times * (self.share - later.share),
            cash: self.cash + times * (self.cash - later.cash),
            ..*self
        }
    }
}

/// The choice to exercise that ends a step.
#[derive(Clone, Copy)]
pub struct Choice {
    pub now: Exchange,
    pub later: Exchange,
}

impl Choice {
    /// The better of holding and exercising, with what exercise inside a cell and a step would add. The step has
    /// taken the value from `before` to `held`.
    #[inline(always)]
    pub fn best<T: Real>(&self, z: T, before: T, held: T) -> T {
        let [a, b, c, d] = SOFTNESS;
        let (zero, least, alive) = (z.constant(0.0), z.constant(1e-100), self.now.alive(z));
        let payoff = self.now.pays(alive);
        let gain = least.max(payoff - self.later.pays(alive));
        let (margin, lead) = (held - payoff, zero.max(held - (payoff - gain)));
        let over = lead.times_plus(z.constant(d), gain);
        let width = gain
            * least.max(
                lead.times_plus(z.constant(c), (held - before).times_plus(z.constant(b), gain * a)),
            );
        let inside = zero.max((-margin.abs()).times_plus(over, width)) / width;
        square(square(square(inside))).times_plus(width * 0.0625 / over, payoff.max(held))
    }
}

/// Black's formula, with this much variance to go until the exchange, and then the choice to exercise `now`.
#[inline(always)]
pub fn black<S: Simd>(
    simd: S,
    (exchange, now): (&Exchange, Option<Exchange>),
    variance: f64,
    z: &[f64],
    values: &mut [f64],
) {
    const LEAST: f64 = 1e-140;
    /// This many deviations from the strike, time value is under 1e-11 of it.
    const FAR: f64 = 6.3;
    let (sign, strike, deviation) =
        (exchange.share.signum(), exchange.cash.abs().max(LEAST), variance.sqrt().max(LEAST));
    let (far, per_strike) =
        ((deviation * (FAR + 0.5 * deviation)).exp(), exchange.share.abs() / strike);
    let zero = splat(simd, 0.0);
    for (value, z) in values.chunks_exact_mut(lanes::<S>()).zip(z.chunks_exact(lanes::<S>())) {
        let z = load(simd, z);
        let alive = exchange.alive(z);
        let (ratio, payoff) =
            ((alive * per_strike).max(splat(simd, LEAST)), exchange.pays(alive).max(zero));
        let held = if ratio.vector[0] > far || ratio.vector[lanes::<S>() - 1] * far < 1.0 {
            payoff
        } else {
            let d1 = ratio
                .ln()
                .times_plus(splat(simd, sign / deviation), splat(simd, 0.5 * sign * deviation));
            ((ratio * d1.normal_cdf() - (d1 - sign * deviation).normal_cdf()) * (sign * strike))
                .max(zero)
        };
        match now {
            Some(now) => store(Choice { now, later: *exchange }.best(z, payoff, held), value),
            None => store(held, value),
        }
    }
}

/// The largest share of the way from one exchange to another at which no node is worth less than it pays.
#[inline(always)]
pub fn clearance<S: Simd>(simd: S, [now, most]: [&Exchange; 2], z: &[f64], values: &[f64]) -> f64 {
    let mut least = splat(simd, f64::MAX);
    for (value, z) in values.chunks_exact(lanes::<S>()).zip(z.chunks_exact(lanes::<S>())) {
        let alive = now.alive(load(simd, z));
        let payoff = now.pays(alive);
        least = least.min(
            (load(simd, value) - payoff) / (most.pays(alive) - payoff).max(splat(simd, 1e-200)),
        );
    }
    least.vector.reduce_min()
}

/// Raises values to what exercise pays.
#[inline(always)]
pub fn raise<S: Simd>(simd: S, exchange: &Exchange, z: &[f64], values: &mut [f64]) {
    for (value, z) in values.chunks_exact_mut(lanes::<S>()).zip(z.chunks_exact(lanes::<S>())) {
        store(load(simd, value).max(exchange.pays(exchange.alive(load(simd, z)))), value);
    }
}

/// Passes `crossing` each node after which the better of holding and exercising changes. It returns whether the
/// first node is exercised.
#[inline(always)]
pub fn crossings<S: Simd>(
    simd: S,
    exchange: &Exchange,
    z: &[f64],
    values: &[f64],
    mut crossing: impl FnMut(usize),
) -> bool {
    let (lanes, first) = (lanes::<S>(), values[0] < exchange.pays(exchange.alive(z[0])));
    // A bit for each lane, as they would be with no change.
    let all = (1 << lanes) - 1;
    let mut expected = if first { all } else { 0 };
    for (index, (value, z)) in values.chunks_exact(lanes).zip(z.chunks_exact(lanes)).enumerate() {
        let exercised =
            load(simd, value).below(exchange.pays(exchange.alive(load(simd, z)))).to_bitmask();
        if exercised != expected {
            cold_path();
            let mut changes = (exercised ^ (exercised << 1 | expected & 1)) & all;
            while changes != 0 {
                crossing((index * lanes + changes.trailing_zeros() as usize).saturating_sub(1));
                changes &= changes - 1;
            }
            expected = all * (exercised >> (lanes - 1));
        }
    }
    first
}
