//! Functions built on the number traits.

use super::{Arithmetic, Real, unrolled};

/// 1/√(2π).
const DENSITY_AT_ZERO: f64 = 0.398_942_280_401_432_7;

/// N(−x)·exp(x²/2) as a ratio of polynomials on [0, 40], fitted by reweighted least squares in
/// 60-digit arithmetic to a relative error of 6e-17. All terms are positive, so none cancels.
const TAIL_NUMERATOR: [f64; 10] = [
    0.5,
    0.7744915691846584,
    0.5934728609497022,
    0.28891042629723823,
    0.09750402191940762,
    0.023560827659813297,
    0.00407577327680996,
    0.0004883826526856658,
    3.706093348682871e-5,
    1.376599474130932e-6,
];
const TAIL_DENOMINATOR: [f64; 11] = [
    1.0,
    2.346867699172176,
    2.559475225316066,
    1.7125142893099048,
    0.7808356439364446,
    0.25443697906318746,
    0.060275529730409796,
    0.01030934650927744,
    0.001227644389422812,
    9.289798376021043e-5,
    3.4506231647087762e-6,
];

/// The terms of a series, as a constant: `series!(first, |k, previous| next)`.
macro_rules! series {
    ($first:expr, |$k:ident, $previous:pat_param| $next:expr) => {{
        let mut terms = [$first; _];
        let mut index = 1;
        while index < terms.len() {
            let ($k, $previous): (f64, f64) = (index as f64, terms[index - 1]);
            terms[index] = $next;
            index += 1;
        }
        terms
    }};
}
pub(super) use series;

/// `x²`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn square<T: Arithmetic>(x: T) -> T {
    x * x
}

/// Σ coefficients[k]·xᵏ. Even and odd terms form two chains, which halves a lone query's wait.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn polynomial<T: Arithmetic, const N: usize>(x: T, coefficients: &[f64; N]) -> T {
    let x2 = x * x;
    let mut chains = [x; 2];
    unrolled!(from_top in 0..N => {
        let k = N - 1 - from_top;
        let term = x.constant(coefficients[k]);
        chains[k % 2] = if k + 2 >= N { term } else { chains[k % 2].times_plus(x2, term) };
    });
    chains[1].times_plus(x, chains[0])
}

/// The standard normal density.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn normal_density<T: Real>(x: T) -> T {
    (x * x * -0.5).exp() * DENSITY_AT_ZERO
}

/// [`Real::normal_cdf`], from plain arithmetic.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn normal_cdf<T: Real>(x: T) -> T {
    // Past 40 the exponential is zero; the cap keeps the polynomials finite.
    let distance = x.abs().min(x.constant(40.0));
    let ratio = polynomial(distance, &TAIL_NUMERATOR) / polynomial(distance, &TAIL_DENOMINATOR);
    let tail = (x * x * -0.5).exp() * ratio;
    T::select(x.is_above_zero(), -tail + 1.0, tail)
}

/// A smooth max(x, 0) that is ½ at zero: (x + √(x² + 1))/2. It costs one square root, where
/// ln(1 + eˣ) costs an exponential and a logarithm.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn softplus<T: Real>(x: T) -> T {
    (x + x.times_plus(x, x.constant(1.0)).sqrt()) * 0.5
}

/// The inverse hyperbolic sine, for features: it loses digits far below zero.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn asinh<T: Real>(x: T) -> T {
    (softplus(x) * 2.0).ln()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normal_cdf_keeps_its_relative_accuracy_in_the_tail() {
        for step in -3700..=900 {
            let x = f64::from(step) / 100.0;
            let expected = 0.5 * libm::erfc(-x * std::f64::consts::FRAC_1_SQRT_2);
            // Rounding x by one ulp moves the tail by x² ulps.
            let tolerance = 4.0 * f64::EPSILON * (1.0 + x * x);
            assert!((x.normal_cdf() / expected - 1.0).abs() < tolerance, "at {x}");
        }
        assert_eq!(f64::INFINITY.normal_cdf(), 1.0);
        assert_eq!(f64::NEG_INFINITY.normal_cdf(), 0.0);
    }
}
