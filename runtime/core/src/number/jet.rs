//! Numbers that carry their own derivatives forward.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::{Arithmetic, Real, normal_density, unrolled};

/// A value, its first derivatives along `N` directions, and the sum of its second derivatives along
/// the first `C` of them: all that Greeks and parabolic equations need.
///
/// `None` is a derivative known to be zero. Which ones are is fixed by the formula, so once it is
/// inlined the compiler drops the tests and the work with them. The value goes through the same
/// operations as a plain number, so it has the same bits.
#[derive(Clone, Copy, Debug)]
pub struct Jet<T, const N: usize, const C: usize> {
    /// The value.
    pub value: T,
    /// The first derivatives.
    pub slopes: [Option<T>; N],
    /// The sum of the second derivatives.
    pub curvature: Option<T>,
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn sum<T: Real>(a: Option<T>, b: Option<T>) -> Option<T> {
    if let (Some(a), Some(b)) = (a, b) { Some(a + b) } else { a.or(b) }
}

/// `total += a × b`. It is one operation whatever is known to be zero, which keeps the code that the
/// compiler must inline small; adding −0 is an identity that it then removes.
#[cfg_attr(not(debug_assertions), inline(always))]
fn add_product<T: Real>(total: &mut Option<T>, a: &Option<T>, b: T) {
    if let Some(a) = a {
        *total = Some(a.times_plus(b, total.unwrap_or(b.constant(-0.0))));
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn choose<T: Real>(mask: T::Mask, yes: Option<T>, no: Option<T>, zero: T) -> Option<T> {
    match (yes, no) {
        (None, None) => None,
        _ => Some(T::select(mask, yes.unwrap_or(zero), no.unwrap_or(zero))),
    }
}

impl<T: Real, const N: usize, const C: usize> Jet<T, N, C> {
    /// A value that does not move.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn fixed(value: T) -> Self {
        Self { value, slopes: [None; N], curvature: None }
    }

    /// A value that moves along one direction, at a constant `speed`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn moving(value: T, direction: usize, speed: T) -> Self {
        let mut jet = Self::fixed(value);
        jet.slopes[direction] = Some(speed);
        jet
    }

    /// A value that moves along one direction at unit speed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn variable(value: T, direction: usize) -> Self {
        Self::moving(value, direction, value.constant(1.0))
    }

    /// The first derivative along a direction.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn slope(&self, direction: usize) -> T {
        self.slopes[direction].unwrap_or(self.value.constant(0.0))
    }

    /// The sum of the second derivatives.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn second(&self) -> T {
        self.curvature.unwrap_or(self.value.constant(0.0))
    }

    /// The chain rule, given a function's value and first two derivatives at `self.value`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn chain(self, [value, first, second]: [T; 3]) -> Self {
        let mut result = Self::fixed(value);
        result.add_derivatives(&self, first);
        add_product(&mut result.curvature, &self.curved_dot(&self), second);
        result
    }

    /// Adds `factor` times the derivatives of `other`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_derivatives(&mut self, other: &Self, factor: T) {
        unrolled!(i in 0..N => { add_product(&mut self.slopes[i], &other.slopes[i], factor) });
        add_product(&mut self.curvature, &other.curvature, factor);
    }

    /// Adds the derivatives of `a × b`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add_product_rule(&mut self, a: &Self, b: &Self) {
        self.add_derivatives(a, b.value);
        self.add_derivatives(b, a.value);
        add_product(&mut self.curvature, &a.curved_dot(b), a.value.constant(2.0));
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn curved_dot(&self, other: &Self) -> Option<T> {
        let mut total = None;
        unrolled!(i in 0..C => {
            if let Some(slope) = other.slopes[i] {
                add_product(&mut total, &self.slopes[i], slope);
            }
        });
        total
    }

    /// `value`, with this jet's derivatives times `factor`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn scaled(&self, value: T, factor: T) -> Self {
        let mut result = Self::fixed(value);
        result.add_derivatives(self, factor);
        result
    }
}

impl<T: Real, const N: usize, const C: usize> Add for Jet<T, N, C> {
    type Output = Self;
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add(mut self, other: Self) -> Self {
        self.value = self.value + other.value;
        unrolled!(i in 0..N => {
            self.slopes[i] = sum(self.slopes[i], other.slopes[i]);
        });
        self.curvature = sum(self.curvature, other.curvature);
        self
    }
}

impl<T: Real, const N: usize, const C: usize> Neg for Jet<T, N, C> {
    type Output = Self;
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn neg(self) -> Self {
        self.scaled(-self.value, self.value.constant(-1.0))
    }
}

impl<T: Real, const N: usize, const C: usize> Sub for Jet<T, N, C> {
    type Output = Self;
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn sub(mut self, other: Self) -> Self {
        self.value = self.value - other.value;
        self.add_derivatives(&other, self.value.constant(-1.0));
        self
    }
}

impl<T: Real, const N: usize, const C: usize> Mul for Jet<T, N, C> {
    type Output = Self;
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn mul(self, other: Self) -> Self {
        let mut result = Self::fixed(self.value * other.value);
        result.add_product_rule(&self, &other);
        result
    }
}

impl<T: Real, const N: usize, const C: usize> Div for Jet<T, N, C> {
    type Output = Self;
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn div(mut self, other: Self) -> Self {
        let (value, inverse) = (self.value / other.value, other.value.recip());
        self.add_derivatives(&other, -value);
        let mut result = self.scaled(value, inverse);
        let cross = result.curved_dot(&other);
        add_product(&mut result.curvature, &cross, inverse * -2.0);
        result
    }
}

impl<T: Real, const N: usize, const C: usize> Add<f64> for Jet<T, N, C> {
    type Output = Self;
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn add(mut self, literal: f64) -> Self {
        self.value = self.value + literal;
        self
    }
}

impl<T: Real, const N: usize, const C: usize> Sub<f64> for Jet<T, N, C> {
    type Output = Self;
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn sub(self, literal: f64) -> Self {
        self + -literal
    }
}

impl<T: Real, const N: usize, const C: usize> Mul<f64> for Jet<T, N, C> {
    type Output = Self;
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn mul(self, literal: f64) -> Self {
        self.scaled(self.value * literal, self.value.constant(literal))
    }
}

impl<T: Real, const N: usize, const C: usize> Arithmetic for Jet<T, N, C> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn constant(self, value: f64) -> Self {
        Self::fixed(self.value.constant(value))
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn times_plus(self, factor: Self, mut addend: Self) -> Self {
        addend.value = self.value.times_plus(factor.value, addend.value);
        addend.add_product_rule(&self, &factor);
        addend
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn recip(self) -> Self {
        let inverse = self.value.recip();
        let first = -inverse * inverse;
        self.chain([inverse, first, first * inverse * -2.0])
    }
}

impl<T: Real, const N: usize, const C: usize> Real for Jet<T, N, C> {
    type Mask = T::Mask;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn sqrt(self) -> Self {
        let root = self.value.sqrt();
        let first = root.constant(0.5) / root;
        self.chain([root, first, first * first * first * -2.0])
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn exp(self) -> Self {
        self.chain([self.value.exp(); 3])
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn ln(self) -> Self {
        let inverse = self.value.recip();
        self.chain([self.value.ln(), inverse, -inverse * inverse])
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn normal_cdf(self) -> Self {
        let density = normal_density(self.value);
        self.chain([self.value.normal_cdf(), density, -self.value * density])
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn below(self, other: Self) -> T::Mask {
        self.value.below(other.value)
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn at_most(self, other: Self) -> T::Mask {
        self.value.at_most(other.value)
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn select(mask: T::Mask, mut yes: Self, no: Self) -> Self {
        let zero = yes.value.constant(0.0);
        yes.value = T::select(mask, yes.value, no.value);
        unrolled!(i in 0..N => {
            yes.slopes[i] = choose(mask, yes.slopes[i], no.slopes[i], zero);
        });
        yes.curvature = choose(mask, yes.curvature, no.curvature, zero);
        yes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn every_operation<T: Real>(x: T, y: T) -> T {
        let ratio = (x * y + 2.0).sqrt() / (y.exp() - x);
        ratio.times_plus((x + y).ln(), -(x - y).normal_cdf()).max(x * -9.0).abs()
    }

    #[test]
    fn derivatives_match_finite_differences() {
        let (x, y, h) = (0.7, 1.3, 1e-4);
        let f = every_operation::<f64>;
        let jet = every_operation(Jet::<f64, 2, 2>::variable(x, 0), Jet::variable(y, 1));
        let around = f(x + h, y) + f(x - h, y) + f(x, y + h) + f(x, y - h);
        assert_eq!(jet.value, f(x, y));
        assert!((jet.slope(0) - (f(x + h, y) - f(x - h, y)) / (2.0 * h)).abs() < 1e-7);
        assert!((jet.slope(1) - (f(x, y + h) - f(x, y - h)) / (2.0 * h)).abs() < 1e-7);
        assert!((jet.second() - (around - 4.0 * f(x, y)) / (h * h)).abs() < 1e-6);
    }
}
