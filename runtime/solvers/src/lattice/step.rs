//! What is done to every node, on SIMD lanes.

use std::ops::Range;

use bsnn_core::number::{Arithmetic, Lanes, Real};
use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::nodes::{Block, LANES, Nodes};

pub type Vector<S> = Lanes<S, f64x8<S>>;

/// The soft maximum changes nothing where holding beats exercising by this many steps' gains.
const SOFT_ZONE: f64 = 6.0;
/// Let u be holding less exercising, g the gain from exercising now and not a step later, and m and k the
/// slope and the bend of u over one step's move. Within δ of zero, max(u, 0) gives way to (u + δ)²/4δ.
/// That width is g·max(a·m − b·k − c·g, 0)/(g + d·m + e·k), with these constants. They were
/// fitted to the lattice's own limit on drawn markets.
const SOFTNESS: [f64; 5] = [1.325, 0.234, 0.421, 0.072, 0.115];

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f64) -> Vector<S> {
    Lanes { simd, vector: f64x8::splat(simd, value) }
}

#[inline(always)]
pub fn load<S: Simd>(simd: S, block: &Block) -> Vector<S> {
    Lanes { simd, vector: f64x8::load_array_ref(simd, &block.0) }
}

#[inline(always)]
pub fn stored<S: Simd>(value: Vector<S>) -> Block {
    Block(value.vector.to_array())
}

/// 0, 1, … 7.
#[inline(always)]
pub fn counting<S: Simd>(simd: S) -> Vector<S> {
    load(simd, &Block([0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]))
}

/// The lanes from `SHIFT` on of two neighbouring vectors.
#[inline(always)]
fn slide<S: Simd, const SHIFT: usize>(low: Vector<S>, high: Vector<S>) -> Vector<S> {
    low.with(low.vector.slide::<SHIFT>(high.vector))
}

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
        (z - self.paid).max(z.constant(0.0))
    }

    #[inline(always)]
    pub fn pays<T: Real>(&self, alive: T) -> T {
        alive.times_plus(alive.constant(self.share), alive.constant(self.cash))
    }

    /// How much more it pays than a later one.
    #[inline(always)]
    fn less(&self, later: &Self) -> Self {
        Self { share: self.share - later.share, cash: self.cash - later.cash, ..*self }
    }
}

/// Z and 1/Z at each node.
#[inline(always)]
pub fn place<S: Simd>(simd: S, nodes: &Nodes, z: &mut [Block], inverse: &mut [Block]) {
    let (within, ratio) = (
        (counting(simd) * nodes.spacing + nodes.origin).exp(),
        (LANES as f64 * nodes.spacing).exp(),
    );
    let (mut up, mut down) = (within, within);
    for block in &mut z[nodes.centre..] {
        (*block, up) = (stored(up), up * ratio);
    }
    let back = ratio.recip();
    for block in z[..nodes.centre].iter_mut().rev() {
        down = down * back;
        *block = stored(down);
    }
    for (inverse, z) in inverse.iter_mut().zip(z) {
        *inverse = stored(load(simd, z).recip());
    }
}

/// Black's formula, with this much variance to go until the exchange.
#[inline(always)]
pub fn black<S: Simd>(
    simd: S,
    exchange: &Exchange,
    variance: f64,
    z: &[Block],
    values: &mut [Block],
) {
    const LEAST: f64 = 1e-140;
    /// This many deviations from the strike, time value is under 1e-15 of it.
    const FAR: f64 = 7.5;
    let (sign, strike, deviation) =
        (exchange.share.signum(), exchange.cash.abs().max(LEAST), variance.sqrt().max(LEAST));
    let (far, per_strike) =
        ((deviation * (FAR + 0.5 * deviation)).exp(), exchange.share.abs() / strike);
    for (value, z) in values.iter_mut().zip(z) {
        let alive = exchange.alive(load(simd, z));
        let ratio = (alive * per_strike).max(splat(simd, LEAST));
        let price = if ratio.vector[0] > far || ratio.vector[LANES - 1] * far < 1.0 {
            exchange.pays(alive)
        } else {
            let d1 = ratio
                .ln()
                .times_plus(splat(simd, sign / deviation), splat(simd, 0.5 * sign * deviation));
            (ratio * d1.normal_cdf() - (d1 - sign * deviation).normal_cdf()) * (sign * strike)
        };
        *value = stored(price.max(splat(simd, 0.0)));
    }
}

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

/// Each node's weights on itself and its neighbours, for a step of this variance.
#[inline(always)]
pub fn weigh<S: Simd>(
    simd: S,
    stencil: &Stencil,
    variance: f64,
    paid: f64,
    inverse: &[Block],
    weights: &mut [[Block; 5]],
) {
    let second =
        variance * (1.0 + variance * (0.5 + variance * (1.0 / 6.0 + variance * (1.0 / 24.0))));
    let moments = [
        second,
        second * second * (3.0 + second),
        second * second * (3.0 + second * (16.0 + second * (15.0 + 6.0 * second))),
    ];
    let one = splat(simd, 1.0);
    for (weights, inverse) in weights.iter_mut().zip(inverse) {
        // The share of Z that moves.
        let moving = load(simd, inverse).times_plus(splat(simd, -paid), one).max(splat(simd, 0.0));
        let mut own = one;
        for j in 0..4 {
            let [a, b, c] = [
                splat(simd, stencil[j][0] * moments[0]),
                splat(simd, stencil[j][1] * moments[1]),
                splat(simd, stencil[j][2] * moments[2]),
            ];
            let weight = moving.times_plus(c, b).times_plus(moving, a) * (moving * moving);
            (weights[j], own) = (stored(weight), own - weight);
        }
        weights[4] = stored(own);
    }
}

#[inline(always)]
fn mean<S: Simd>(simd: S, weights: &[Block; 5], [low, here, high]: [Vector<S>; 3]) -> Vector<S> {
    let own = here * load(simd, &weights[4]);
    let below = slide::<S, 7>(low, here).times_plus(
        load(simd, &weights[1]),
        slide::<S, 6>(low, here).times_plus(load(simd, &weights[0]), own),
    );
    let above = slide::<S, 1>(here, high)
        .times_plus(load(simd, &weights[2]), slide::<S, 2>(here, high) * load(simd, &weights[3]));
    below + above
}

/// One step with no exercise in some blocks, between two that are left as they are.
#[inline(always)]
pub fn diffuse<S: Simd>(
    simd: S,
    blocks: Range<usize>,
    weights: &[[Block; 5]],
    values: &mut [Block],
) {
    let (weights, values) =
        (&weights[blocks.clone()], &mut values[blocks.start - 1..blocks.end + 1]);
    let (mut low, mut here) = (load(simd, &values[0]), load(simd, &values[1]));
    for index in 0..weights.len() {
        let high = load(simd, &values[index + 2]);
        values[index + 1] = stored(mean(simd, &weights[index], [low, here, high]));
        (low, here) = (here, high);
    }
}

/// The largest share of the way from one exchange to another at which no node is worth less than it pays.
#[inline(always)]
pub fn clearance<S: Simd>(
    simd: S,
    [now, most]: [&Exchange; 2],
    z: &[Block],
    values: &[Block],
) -> f64 {
    let (gain, mut least) = (most.less(now), splat(simd, f64::MAX));
    for (value, z) in values.iter().zip(z) {
        let alive = now.alive(load(simd, z));
        least = least
            .min((load(simd, value) - now.pays(alive)) / gain.pays(alive).max(splat(simd, 1e-200)));
    }
    least.vector.to_array().into_iter().fold(f64::MAX, f64::min)
}

/// The blocks of a window, by what the next few steps must do with them. The rest are surely exercised.
pub struct Zones {
    pub moving: Range<usize>,
    /// Those of them in which a node may be exercised.
    pub choosing: Range<usize>,
}

impl Zones {
    /// From the values now, and what exercise pays: now, a step on, a step before the last, and at the last.
    #[inline(always)]
    pub fn new<S: Simd>(
        simd: S,
        window: Range<usize>,
        z: &[Block],
        values: &[Block],
        [now, next, before_last, last]: [Exchange; 4],
    ) -> Self {
        let (gains, mut choosing) =
            ([next.less(&now), last.less(&before_last)], window.end..window.end);
        for index in window.clone() {
            // Values only rise, so a node stays held if it is clear of the most that exercise will pay.
            let alive = now.alive(load(simd, &z[index]));
            let soft_zone =
                gains[0].pays(alive).max(gains[1].pays(alive)).max(splat(simd, 0.0)) * SOFT_ZONE;
            if load(simd, &values[index])
                .below(next.pays(alive).max(last.pays(alive)) + soft_zone)
                .any_true()
            {
                choosing = choosing.start.min(index)..index + 1;
            }
        }
        let mut moving = window.clone();
        // A block stays exercised if so is half of the next, since a boundary moves less than that.
        let is_put = now.share < 0.0;
        if if is_put { choosing.start == window.start } else { choosing.end == window.end } {
            let mut skipped = 0;
            for rank in 0..choosing.len() {
                let index = if is_put { choosing.start + rank } else { choosing.end - 1 - rank };
                let alive = now.alive(load(simd, &z[index]));
                let gains = gains[0].pays(alive).min(gains[1].pays(alive));
                let exercised = ((load(simd, &values[index]) - now.pays(alive))
                    .below(gains * 1e-3)
                    & gains.is_above_zero())
                .to_bitmask();
                let outer = if is_put { exercised } else { exercised >> 4 };
                skipped = if outer & 0xf == 0xf { rank } else { skipped };
                if exercised != 0xff {
                    break;
                }
            }
            if is_put {
                choosing.start += skipped;
                moving.start = choosing.start;
            } else {
                choosing.end -= skipped;
                moving.end = choosing.end;
            }
        }
        Self { moving, choosing }
    }
}

/// A step that ends with the choice to exercise.
pub struct Choice<'a> {
    pub now: Exchange,
    pub later: Exchange,
    /// The step's variance in cells, and its root.
    pub variance: [f64; 2],
    pub z: &'a [Block],
    pub inverse: &'a [Block],
}

impl Choice<'_> {
    /// Makes the choice in some blocks, which hold the values of waiting, as do their two neighbours.
    #[inline(always)]
    pub fn make<S: Simd>(&self, simd: S, blocks: Range<usize>, values: &mut [Block]) {
        let (count, around) = (blocks.len(), blocks.start - 1..blocks.end + 1);
        let (values, z, inverse) =
            (&mut values[around.clone()], &self.z[around.clone()], &self.inverse[around]);
        // Holding less exercising.
        let mut alive = self.now.alive(load(simd, &z[1]));
        let mut below = load(simd, &values[0]) - self.now.pays(self.now.alive(load(simd, &z[0])));
        let mut margin = load(simd, &values[1]) - self.now.pays(alive);
        for index in 1..count + 1 {
            let next = self.now.alive(load(simd, &z[index + 1]));
            let above = load(simd, &values[index + 1]) - self.now.pays(next);
            values[index] = stored(self.best(simd, alive, &inverse[index], [below, margin, above]));
            (below, margin, alive) = (margin, above, next);
        }
    }

    /// The better of holding and exercising, with what exercise inside a cell and a step would add.
    #[inline(always)]
    fn best<S: Simd>(
        &self,
        simd: S,
        alive: Vector<S>,
        inverse: &Block,
        [low, margin, high]: [Vector<S>; 3],
    ) -> Vector<S> {
        let [a, b, c, d, e] = SOFTNESS;
        let (zero, below, above) =
            (splat(simd, 0.0), slide::<S, 7>(low, margin), slide::<S, 1>(margin, high));
        let slope =
            (above - below).abs() * (alive * load(simd, inverse) * (0.5 * self.variance[1]));
        let gain = self.now.less(&self.later).pays(alive).max(zero);
        let bend = margin.times_plus(splat(simd, -2.0), above + below).max(zero);
        let width = gain
            * bend.times_plus(
                splat(simd, -b * self.variance[0]),
                slope.times_plus(splat(simd, a), gain * -c),
            );
        let over = bend
            .times_plus(splat(simd, e * self.variance[0]), slope.times_plus(splat(simd, d), gain));
        // (δ − |u|)²/4δ for δ = width/over, with one division.
        let (inside, hard) =
            ((-margin.abs()).times_plus(over, width), self.now.pays(alive) + margin.max(zero));
        Vector::select(
            inside.is_above_zero(),
            hard + inside * inside * 0.25 / (width * over + 1e-300),
            hard,
        )
    }
}

/// Raises values to what exercise pays.
#[inline(always)]
pub fn raise<S: Simd>(simd: S, exchange: &Exchange, z: &[Block], values: &mut [Block]) {
    for (value, z) in values.iter_mut().zip(z) {
        *value = stored(load(simd, value).max(exchange.pays(exchange.alive(load(simd, z)))));
    }
}

/// The hard choice at one instant. It leaves holding less exercising in `margins`, and passes `crossing` each node
/// after which the choice changes.
#[inline(always)]
pub fn exercise<S: Simd>(
    simd: S,
    exchange: &Exchange,
    z: &[Block],
    values: &mut [Block],
    margins: &mut [Block],
    mut crossing: impl FnMut(usize),
) {
    let mut before = 0;
    for (index, ((value, margin), z)) in values.iter_mut().zip(margins).zip(z).enumerate() {
        let (held, payoff) = (load(simd, value), exchange.pays(exchange.alive(load(simd, z))));
        (*value, *margin) = (stored(held.max(payoff)), stored(held - payoff));
        let exercised = held.below(payoff).to_bitmask();
        let changes =
            exercised ^ (exercised << 1 | if index == 0 { exercised & 1 } else { before });
        if changes & 0xff != 0 {
            (0..LANES)
                .filter(|lane| changes >> lane & 1 == 1)
                .for_each(|lane| crossing(index * LANES + lane - 1));
        }
        before = exercised >> (LANES - 1);
    }
}
