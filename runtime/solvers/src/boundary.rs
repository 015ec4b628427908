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

use super::linear;
use super::quadrature::gauss_legendre;
use bsnn_core::number::{
    Arithmetic, Instructions, Jet, Lanes, Real, dispatch, normal_density, square,
};
use bsnn_core::option::{ScaledPut, Vanilla};

/// Unknowns. With [`VECTORS`], enough for prices good to 1e-8 of the strike.
const NODES: usize = 16;
/// Each integral has this many vectors of eight points.
const VECTORS: usize = 4;
const MAX_ITERATIONS: usize = 80;
/// Steps in ln B this small are rounding noise.
const ROUNDING: f64 = 1e-12;
/// The boundary nears the perpetual one like e^−ρτ, and is held flat once ρτ passes this.
const SETTLED: f64 = 16.0;

type Points = [[f64; 8]; VECTORS];

/// What is the same for every put. Node i sits at (τ/horizon)^¼ = `nodes[i]`: the fourth root tames
/// the √(τ ln τ) with which the boundary leaves expiry.
struct Scheme {
    nodes: [f64; NODES],
    /// √(t/τ) at each point of an integral.
    roots: Points,
    /// dt/τ.
    weights: Points,
    /// `[i][j]`: the weight of node j in the boundary at each point of node i's integral.
    interpolation: Vec<[Points; NODES]>,
    /// `[k][j]`: the weight of node j in Chebyshev coefficient k.
    to_series: [[f64; NODES]; NODES + 1],
}

static SCHEME: LazyLock<Scheme> = LazyLock::new(|| {
    use std::array::from_fn;
    let halved_at_ends = |k: usize| if k.is_multiple_of(NODES) { 0.5 } else { 1.0 };
    // Node j is Chebyshev-Lobatto point j of NODES + 1; the last, at expiry, has the known value zero.
    let angle = |j: usize| PI * j as f64 / NODES as f64;
    let nodes: [f64; NODES] = from_fn(|j| 0.5 * (1.0 + angle(j).cos()));
    let to_series: [[f64; NODES]; NODES + 1] = from_fn(|k| {
        from_fn(|j| {
            2.0 / NODES as f64 * halved_at_ends(k) * halved_at_ends(j) * (k as f64 * angle(j)).cos()
        })
    });
    // t = τ·sin²θ removes the square roots at both ends.
    let (shares, share_weights) = gauss_legendre::<{ 8 * VECTORS }>();
    let points = |f: &dyn Fn(f64, f64) -> f64| -> Points {
        from_fn(|v| from_fn(|l| f(FRAC_PI_2 * shares[8 * v + l], share_weights[8 * v + l])))
    };
    let of_node = |node: f64| {
        from_fn(|j| {
            points(&|theta, _| chebyshev(&to_series.map(|row| row[j]), node * theta.cos().sqrt()))
        })
    };
    Scheme {
        nodes,
        roots: points(&|theta, _| theta.sin()),
        weights: points(&|theta, weight| FRAC_PI_2 * weight * (2.0 * theta).sin()),
        interpolation: nodes.into_iter().map(of_node).collect(),
        to_series,
    }
});

/// A Chebyshev series on [0, 1], by Clenshaw's recurrence.
#[inline(always)]
fn chebyshev<T: Arithmetic>(series: &[f64; NODES + 1], at: T) -> T {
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
pub fn log_boundary(instructions: Instructions, put: &Vanilla<f64>) -> Option<f64> {
    Boundary::solve(instructions, &ScaledPut::of(put), None).map(|boundary| boundary.log_at(1.0))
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
}

impl Boundary {
    /// Solves for a put with one boundary, starting from `near` if given. `None` if that fails.
    pub fn solve(
        instructions: Instructions,
        put: &ScaledPut<f64>,
        near: Option<&Self>,
    ) -> Option<Self> {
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
        let scheme = &*SCHEME;
        let start =
            near.map_or_else(|| first_guess(scheme, &moving, log_start), |near| near.values);
        let values =
            dispatch!(instructions, simd => newton(simd, scheme, &moving, log_start, start))?;
        let series = scheme
            .to_series
            .map(|row| row.iter().zip(values).map(|(weight, value)| weight * value).sum());
        Some(Self { log_start, horizon, values, series })
    }

    /// ln B with this share of the put's life left.
    #[inline(always)]
    pub fn log_at<T: Real>(&self, share_left: T) -> T {
        let node = (share_left * self.horizon.recip()).min(share_left.constant(1.0)).sqrt().sqrt();
        chebyshev(&self.series, node) + self.log_start
    }
}

/// Falls like σ√τ at first, and levels off at the perpetual boundary.
fn first_guess(scheme: &Scheme, put: &ScaledPut<f64>, log_start: f64) -> [f64; NODES] {
    let (s, drift) = (put.deviation, put.drift());
    let root = (drift * drift + 2.0 * put.rate).sqrt();
    let exponent = if drift > 0.0 { drift + root } else { 2.0 * put.rate / (root - drift) } / s;
    // The magnitude, since a rate of −0 must count as zero.
    let depth = (exponent.abs().recip().ln_1p() + log_start).clamp(1e-300, 1e3);
    scheme.nodes.map(|node| {
        let deviation = s * node * node;
        let speed = if -log_start > 3.0 * deviation { 0.7 } else { 2.0 };
        depth * (-deviation * (speed + 0.5 * deviation) / depth).exp_m1()
    })
}

#[inline(always)]
fn newton<S: Simd>(
    simd: S,
    scheme: &Scheme,
    put: &ScaledPut<f64>,
    log_start: f64,
    mut values: [f64; NODES],
) -> Option<[f64; NODES]> {
    for _ in 0..MAX_ITERATIONS {
        let (mut residuals, mut jacobian) = ([0.0; NODES], [[0.0; NODES]; NODES]);
        for i in 0..NODES {
            (residuals[i], jacobian[i]) = equation(simd, scheme, put, log_start, &values, i);
        }
        let step = linear::solve(jacobian, residuals);
        let mut largest = 0.0;
        for i in 0..NODES {
            // Each node moves at most one deviation of its own, and errors count in those units.
            let scale = put.deviation * square(scheme.nodes[i]);
            values[i] -= step[i].clamp(-scale, scale);
            largest = f64::max(largest, (step[i].abs() - ROUNDING) / scale);
        }
        if !values.iter().all(|value| value.is_finite()) {
            return None;
        }
        // Convergence is quadratic, so the error left is the square of this.
        if largest < 1e-6 {
            return Some(values);
        }
    }
    None
}

/// The residual at node `i`, and its derivative against each node's value.
#[inline(always)]
fn equation<S: Simd>(
    simd: S,
    scheme: &Scheme,
    put: &ScaledPut<f64>,
    log_start: f64,
    values: &[f64; NODES],
    i: usize,
) -> (f64, [f64; NODES]) {
    let root_time = square(scheme.nodes[i]);
    let (s, a, b) = (
        put.deviation * root_time,
        put.rate * square(root_time),
        put.dividend_yield * square(root_time),
    );
    let log_boundary = log_start + values[i];
    let rate_factor = a * (-log_boundary).exp();
    let zero = Lanes { simd, vector: f64x8::splat(simd, 0.0) };

    // The two integrals, and each point's derivative against ln(B(τ)/B(τ − t)).
    let (mut yield_total, mut rate_total) = (zero, zero);
    let (mut yield_slopes, mut rate_slopes) = ([zero; VECTORS], [zero; VECTORS]);
    for v in 0..VECTORS {
        let mut log_ratio = zero.constant(values[i]);
        for j in 0..NODES {
            log_ratio = zero
                .load(&scheme.interpolation[i][j][v])
                .times_plus(zero.constant(-values[j]), log_ratio);
        }
        let (root, weight) = (zero.load(&scheme.roots[v]), zero.load(&scheme.weights[v]));
        let (time, per_deviation) = (root * root, (root * s).recip());
        let d1 = time.times_plus(zero.constant(a - b + 0.5 * s * s), log_ratio) * per_deviation;
        let d2 = d1 - root * s;
        let discounted = weight * (time * -b).exp();
        let density = discounted * normal_density(d1) * per_deviation;
        yield_total = yield_total + discounted.times_plus(d1.normal_cdf(), density);
        yield_slopes[v] = -density * d2 * per_deviation;
        // e^−rt·φ(d₂) is e^−qt·φ(d₁) times the ratio of the boundaries.
        let rate_term = density * log_ratio.exp() * rate_factor;
        rate_total = rate_total + rate_term;
        rate_slopes[v] = -rate_term * d2 * per_deviation;
    }
    let (yield_total, rate_total) =
        (yield_total.vector.reduce_sum(), rate_total.vector.reduce_sum());
    let d1 = (Jet::<f64, 1, 0>::variable(log_boundary, 0) + (a - b)) * s.recip() + 0.5 * s;
    let european = d1.normal_cdf() * (-b).exp();

    // The yield's term goes on the side where it is positive.
    let left = european.value + b.max(0.0) * yield_total;
    let right = rate_total - b.min(0.0) * yield_total;
    let mut slopes = [zero; VECTORS];
    let mut own = zero;
    for v in 0..VECTORS {
        slopes[v] = yield_slopes[v] * (b / if b > 0.0 { left } else { right })
            - rate_slopes[v] * right.recip();
        own = own + slopes[v];
    }
    let mut row = [0.0; NODES];
    for j in 0..NODES {
        let mut total = zero;
        for v in 0..VECTORS {
            total = zero.load(&scheme.interpolation[i][j][v]).times_plus(slopes[v], total);
        }
        row[j] = -total.vector.reduce_sum();
    }
    row[i] += own.vector.reduce_sum() + european.slope(0) / left + rate_total / right;
    ((left / right).ln(), row)
}
