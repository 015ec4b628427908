//! The exercise boundary of an American put, from its integral equation.
//!
//! As in Andersen, Lake and Offengenden (2016), the boundary is a polynomial through Chebyshev
//! nodes, at each of which delta must be −1. With strike 1, B the boundary at time to expiry τ, and
//! d₁, d₂ taken for the ratio B(τ)/B(τ − t) over time t:
//!
//! ```text
//! e^−qτ·N(d₁(τ, B)) + q∫e^−qt·(N(d₁) + φ(d₁)/σ√t) dt = (r/B)∫e^−rt·φ(d₂)/σ√t dt
//! ```
//!
//! They iterate it as a fixed point, which crawls at small rates and swings at small vols. Here
//! Newton's method solves the logarithm of the ratio of its two sides.

use std::f64::consts::{FRAC_PI_2, PI};
use std::sync::LazyLock;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::Effort;
use super::quadrature::gauss_legendre;
use bsnn_core::Range;
use bsnn_core::number::{Arithmetic, Lanes, Real, dispatch, normal_density, square};
use bsnn_core::option::{ScaledPut, Vanilla};

/// The most unknowns.
const NODES: usize = 16;
const MAX_ITERATIONS: usize = 80;
/// Steps in ln B this small are rounding noise.
const ROUNDING: f64 = 1e-12;
/// The boundary nears the perpetual one like e^−ρτ, and is held flat once ρτ passes this.
const SETTLED: f64 = 16.0;

/// What is the same for every put. Node i sits at (τ/horizon)^¼ = `nodes[i]`: the fourth root tames
/// the √(τ ln τ) with which the boundary leaves expiry.
struct Scheme {
    nodes: Vec<f64>,
    points: Vec<Point>,
    /// `[k][j]`: the weight of node j in Chebyshev coefficient k.
    to_series: Vec<[f64; NODES]>,
    /// Newton's method stops after a step of this many deviations, which leaves about its square.
    last_step: f64,
}

/// A point of every node's integral.
struct Point {
    /// √(t/τ), and its reciprocal.
    root: [f64; 2],
    /// dt/τ.
    weight: f64,
    /// `[j][i]`: the weight of node j in the boundary at this point of node i's integral.
    interpolation: Vec<Aligned>,
}

/// A number for each node, laid out so that no load straddles two cache lines.
#[repr(align(64))]
struct Aligned([f64; NODES]);

/// For prices good to 1e-8 of the strike.
static FINE: LazyLock<Scheme> = LazyLock::new(|| Scheme::new(NODES, 32, 1e-6));
/// For prices as good as the network's: up to a deviation of [`GENTLE`], and above it, where the boundary
/// plunges and then levels off.
static QUICK: LazyLock<[Scheme; 2]> =
    LazyLock::new(|| [Scheme::new(8, 12, 1e-3), Scheme::new(NODES, 16, 3e-3)]);
const GENTLE: f64 = 1.4;

impl Scheme {
    #[inline(never)]
    fn new(count: usize, points: usize, last_step: f64) -> Self {
        let halved_at_ends = |k: usize| if k.is_multiple_of(count) { 0.5 } else { 1.0 };
        // Node j is Chebyshev-Lobatto point j of count + 1; the last, at expiry, has the known value zero.
        let angle = |j: usize| PI * j as f64 / count as f64;
        let node = |j: usize| 0.5 * (1.0 + angle(j).cos());
        let coefficient = |k: usize, j: usize| {
            2.0 / count as f64 * halved_at_ends(k) * halved_at_ends(j) * (k as f64 * angle(j)).cos()
        };
        // t = τ·sin²θ removes the square roots at both ends.
        let point = |(share, weight): (f64, f64)| {
            let theta = FRAC_PI_2 * share;
            let of_node = |j: usize| {
                let series: Vec<_> = (0..=count).map(|k| coefficient(k, j)).collect();
                Aligned(std::array::from_fn(|i| chebyshev(&series, node(i) * theta.cos().sqrt())))
            };
            Point {
                root: [theta.sin(), theta.sin().recip()],
                weight: FRAC_PI_2 * weight * (2.0 * theta).sin(),
                interpolation: (0..count).map(of_node).collect(),
            }
        };
        Self {
            nodes: (0..count).map(node).collect(),
            points: gauss_legendre(points).into_iter().map(point).collect(),
            to_series: (0..=count).map(|k| std::array::from_fn(|j| coefficient(k, j))).collect(),
            last_step,
        }
    }
}

/// A Chebyshev series on [0, 1], by Clenshaw's recurrence.
#[inline(always)]
fn chebyshev<T: Arithmetic>(series: &[f64], at: T) -> T {
    let x = at * 2.0 - 1.0;
    let (mut current, mut next) = (x.constant(0.0), x.constant(0.0));
    for &coefficient in series[1..].iter().rev() {
        (current, next) = ((x * 2.0).times_plus(current, -next + coefficient), current);
    }
    x.times_plus(current, -next + series[0])
}

/// ln(B/K) at expiry, or with no vol: exercise pays once the interest on the strike beats the yield.
pub fn log_boundary_at_expiry(rate: f64, dividend_yield: f64) -> f64 {
    if dividend_yield > rate { rate.ln() - dividend_yield.ln() } else { 0.0 }
}

/// ln(B/K) today for a put with one boundary, or `None` if it was not found.
pub fn log_boundary(effort: Effort<'_>, put: &Vanilla<f64>) -> Option<f64> {
    Boundary::solve(Effort { quick: false, ..effort }, &ScaledPut::of(put), None)
        .map(|boundary| boundary.log_at(1.0).min(0.0))
}

/// The exercise boundary of a scaled put, over its life.
pub struct Boundary {
    /// ln B at expiry.
    log_start: f64,
    /// The share of the put's life over which the boundary moves.
    horizon: f64,
    /// ln B − `log_start` at the nodes.
    values: [f64; NODES],
    series: [f64; NODES + 1],
    scheme: &'static Scheme,
}

impl Boundary {
    /// Solves for a put with one boundary, starting from `near` if given. `None` if that fails.
    pub fn solve(effort: Effort<'_>, put: &ScaledPut<f64>, near: Option<&Self>) -> Option<Self> {
        let ScaledPut { deviation, rate, dividend_yield } = *put;
        let horizon = (SETTLED / (rate + 0.5 * square(put.drift()))).min(1.0);
        // With a large negative yield both sides grow like e^−qτ and their difference is lost.
        if dividend_yield * horizon < -2.0 * SETTLED {
            return None;
        }
        let log_start = log_boundary_at_expiry(rate, dividend_yield);
        let moving = ScaledPut {
            deviation: deviation * horizon.sqrt(),
            rate: rate * horizon,
            dividend_yield: dividend_yield * horizon,
        };
        let scheme = match near {
            Some(near) => near.scheme,
            None if effort.quick => &QUICK[usize::from(deviation > GENTLE)],
            None => &*FINE,
        };
        let search = |scheme: &'static Scheme, start| {
            let values = dispatch!(effort.instructions, simd => {
                let start = match start {
                    Some(start) => start,
                    None => first_guesses(simd, scheme, &moving, log_start),
                };
                match scheme.nodes.len() {
                    8 => newton::<_, 8>(simd, scheme, &moving, log_start, start),
                    _ => newton::<_, NODES>(simd, scheme, &moving, log_start, start),
                }
            })?;
            let (mut series, count) = ([0.0; NODES + 1], scheme.nodes.len());
            for (coefficient, row) in series.iter_mut().zip(&scheme.to_series) {
                *coefficient =
                    row[..count].iter().zip(values).map(|(weight, value)| weight * value).sum();
            }
            Some(Self { log_start, horizon, values, series, scheme })
        };
        if near.is_some() || scheme.nodes.len() < NODES {
            return search(scheme, near.map(|near| near.values));
        }
        // Most of the steps are taken on half the nodes, at a fraction of the cost.
        let start = search(&QUICK[0], None).map(|rough| {
            std::array::from_fn(|i| chebyshev(&rough.series[..=NODES / 2], scheme.nodes[i]))
        });
        search(scheme, start).or_else(|| search(scheme, None))
    }

    /// ln B with this share of the put's life left.
    #[inline(always)]
    pub fn log_at<T: Real>(&self, share_left: T) -> T {
        let node = (share_left * self.horizon.recip()).min(share_left.constant(1.0)).sqrt().sqrt();
        chebyshev(&self.series[..=self.scheme.nodes.len()], node) + self.log_start
    }
}

/// Falls like σ√τ at first, and levels off at the perpetual boundary.
#[inline(always)]
fn first_guess<T: Real>(nodes: T, put: &ScaledPut<f64>, log_start: f64) -> T {
    let (s, drift) = (put.deviation, put.drift());
    let root = (drift * drift + 2.0 * put.rate).sqrt();
    let exponent = if drift > 0.0 { drift + root } else { 2.0 * put.rate / (root - drift) } / s;
    // The magnitude, since a rate of −0 must count as zero.
    let depth = (exponent.abs().recip().ln_1p() + log_start).clamp(1e-300, 1e3);
    let deviation = nodes * nodes * s;
    let is_deep = (deviation * 3.0).below(nodes.constant(-log_start));
    // From the strike, it is as many deviations down as make the chance of getting back about the gain from exercise.
    let gain = square(square(nodes)) * (5.0 * (put.rate + (-put.dividend_yield).max(0.0)));
    let shallow = ((deviation / (gain + 1e-100) + 1.0).ln() * 2.0 + 0.5).sqrt();
    let speed = T::select(is_deep, nodes.constant(0.7), shallow);
    ((-deviation * (deviation * 0.5 + speed) * depth.recip()).exp() - 1.0) * depth
}

#[inline(always)]
fn first_guesses<S: Simd>(
    simd: S,
    scheme: &Scheme,
    put: &ScaledPut<f64>,
    log_start: f64,
) -> [f64; NODES] {
    let mut values = [0.0; NODES];
    for (values, nodes) in values.as_chunks_mut().0.iter_mut().zip(scheme.nodes.as_chunks().0) {
        let nodes = Lanes { simd, vector: f64x8::load_array_ref(simd, nodes) };
        *values = first_guess(nodes, put, log_start).vector.to_array();
    }
    values
}

/// The values at `N` nodes. Each lane has one node's equation.
#[inline(always)]
fn newton<S: Simd, const N: usize>(
    simd: S,
    scheme: &Scheme,
    put: &ScaledPut<f64>,
    log_start: f64,
    mut values: [f64; NODES],
) -> Option<[f64; NODES]> {
    let zero = Lanes { simd, vector: f64x8::splat(simd, 0.0) };
    for _ in 0..MAX_ITERATIONS {
        let (mut residuals, mut jacobian) = ([zero; 2], [[zero; 2]; N]);
        for block in 0..N / 8 {
            let (misses, own, others) =
                equations::<S, N>(zero, scheme, put, log_start, &values, block);
            residuals[block] = misses;
            for j in 0..N {
                jacobian[j][block] = own.times_plus(unit(zero, j, block), others[j]);
            }
        }
        let step = eliminate(jacobian, residuals);
        let mut largest = 0.0;
        for i in 0..N {
            // Each node moves at most one deviation of its own, and errors count in those units.
            let scale = put.deviation * square(scheme.nodes[i]);
            let step = step[i / 8].vector[i % 8];
            values[i] -= step.clamp(-scale, scale);
            largest = f64::max(largest, (step.abs() - ROUNDING) / scale);
        }
        if !values.iter().all(|value| value.is_finite()) {
            return None;
        }
        if largest < scheme.last_step {
            return Some(values);
        }
    }
    None
}

type Vector<S> = Lanes<S, f64x8<S>>;

/// One block of the column that is 1 at a node and 0 elsewhere.
#[inline(always)]
fn unit<S: Simd>(zero: Vector<S>, node: usize, block: usize) -> Vector<S> {
    let places = zero.load(&[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]) + (8 * block) as f64;
    (-(places - node as f64).abs() + 1.0).max(zero)
}

/// Solves a linear system, given by its columns, by Gauss and Jordan's elimination. Each node's equation
/// depends most on its own value, so the diagonal gives the pivots.
#[inline(always)]
fn eliminate<S: Simd, const N: usize>(
    mut columns: [[Vector<S>; 2]; N],
    mut right: [Vector<S>; 2],
) -> [Vector<S>; 2] {
    let zero = right[0].constant(0.0);
    for k in 0..N {
        let (per_pivot, mut factors) = (columns[k][k / 8].vector[k % 8].recip(), [zero; 2]);
        for block in 0..N / 8 {
            factors[block] = (unit(zero, k, block) - columns[k][block]) * per_pivot;
        }
        for column in columns[k + 1..].iter_mut().chain([&mut right]) {
            let entry = zero.constant(column[k / 8].vector[k % 8]);
            for block in 0..N / 8 {
                column[block] = factors[block].times_plus(entry, column[block]);
            }
        }
    }
    right
}

/// For a block of eight nodes: the residuals, their derivatives against each one's own value, and those
/// against every node's by way of the boundary inside the integrals.
#[inline(always)]
fn equations<S: Simd, const N: usize>(
    zero: Vector<S>,
    scheme: &Scheme,
    put: &ScaledPut<f64>,
    log_start: f64,
    values: &[f64; NODES],
    block: usize,
) -> (Vector<S>, Vector<S>, [Vector<S>; N]) {
    let (own, root_time) = (
        zero.load(&values.as_chunks().0[block]),
        square(zero.load(&scheme.nodes.as_chunks().0[block])),
    );
    let (s, a, b) = (
        root_time * put.deviation,
        square(root_time) * put.rate,
        square(root_time) * put.dividend_yield,
    );
    let (log_boundary, per_s, drift) = (own + log_start, s.recip(), a - b + s * s * 0.5);
    let rate_factor = a * (-log_boundary).exp();

    // The two integrals, and each point's derivatives of them against ln(B(τ)/B(τ − t)).
    let (mut yield_total, mut rate_total, mut slopes) = (zero, zero, [[zero; 2]; 32]);
    for (point, slopes) in scheme.points.iter().zip(&mut slopes) {
        let (mut log_ratio, [root, per_root], weights) =
            (own, point.root, &point.interpolation[..N]);
        for j in 0..N {
            log_ratio = zero
                .load(&weights[j].0.as_chunks().0[block])
                .times_plus(zero.constant(-values[j]), log_ratio);
        }
        let per_deviation = per_s * per_root;
        let d1 = drift.times_plus(zero.constant(root * root), log_ratio) * per_deviation;
        let discounted = (b * (-root * root)).exp() * point.weight;
        let density = discounted * normal_density(d1) * per_deviation;
        yield_total = yield_total + discounted.times_plus(d1.normal_cdf(), density);
        // e^−rt·φ(d₂) is e^−qt·φ(d₁) times the ratio of the boundaries.
        let (rate_term, falling) =
            (density * log_ratio.exp() * rate_factor, (s * root - d1) * per_deviation);
        rate_total = rate_total + rate_term;
        *slopes = [density * falling, rate_term * falling];
    }
    let (d1, carried) = ((log_boundary + drift) * per_s, (-b).exp());

    // The yield's term goes on the side where it is positive.
    let left = d1.normal_cdf() * carried + b.max(zero) * yield_total;
    let right = rate_total - b.min(zero) * yield_total;
    let (per_left, per_right) = (left.recip(), right.recip());
    let of_yield = b * if put.dividend_yield > 0.0 { per_left } else { per_right };
    let (mut by_own, mut by_others) =
        (normal_density(d1) * carried * per_s * per_left + rate_total * per_right, [zero; N]);
    for (point, [by_yield, by_rate]) in scheme.points.iter().zip(&slopes) {
        let (slope, weights) =
            (*by_rate * per_right - *by_yield * of_yield, &point.interpolation[..N]);
        by_own = by_own - slope;
        for j in 0..N {
            by_others[j] =
                zero.load(&weights[j].0.as_chunks().0[block]).times_plus(slope, by_others[j]);
        }
    }
    // The lanes' logarithm takes anything for a positive number, and a ratio that is none must end the search.
    let ratio = left * per_right;
    let is_normal = Range::new(f64::MIN_POSITIVE, f64::MAX).contains(ratio);
    (Vector::select(is_normal, ratio.ln(), zero.constant(f64::NAN)), by_own, by_others)
}
