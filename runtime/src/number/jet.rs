//! Numbers that carry their own derivatives forward.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::{Arithmetic, Real, normal_density};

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

#[inline(always)]
fn sum<T: Real>(a: Option<T>, b: Option<T>) -> Option<T> {
    match (a, b) {
        (Some(a), Some(b)) => Some(a + b),
        (_, None) => a,
        (None, _) => b,
    }
}

/// `a × b + addend`.
#[inline(always)]
fn product_plus<T: Real>(a: Option<T>, b: Option<T>, addend: Option<T>) -> Option<T> {
    match (a, b, addend) {
        (Some(a), Some(b), Some(addend)) => Some(a.times_plus(b, addend)),
        (Some(a), Some(b), None) => Some(a * b),
        _ => addend,
    }
}

#[inline(always)]
fn scaled<T: Real>(a: Option<T>, factor: T) -> Option<T> {
    product_plus(a, Some(factor), None)
}

#[inline(always)]
fn choose<T: Real>(mask: T::Mask, yes: Option<T>, no: Option<T>, zero: T) -> Option<T> {
    match (yes, no) {
        (None, None) => None,
        _ => Some(T::select(mask, yes.unwrap_or(zero), no.unwrap_or(zero))),
    }
}

impl<T: Real, const N: usize, const C: usize> Jet<T, N, C> {
    /// A value that does not move.
    #[inline(always)]
    pub fn fixed(value: T) -> Self {
        Self { value, slopes: [None; N], curvature: None }
    }

    /// A value that moves along one direction, at a constant `speed`.
    #[inline(always)]
    pub fn moving(value: T, direction: usize, speed: T) -> Self {
        let mut jet = Self::fixed(value);
        jet.slopes[direction] = Some(speed);
        jet
    }

    /// A value that moves along one direction at unit speed.
    #[inline(always)]
    pub fn variable(value: T, direction: usize) -> Self {
        Self::moving(value, direction, value.constant(1.0))
    }

    /// The first derivative along a direction.
    #[inline(always)]
    pub fn slope(&self, direction: usize) -> T {
        self.slopes[direction].unwrap_or(self.value.constant(0.0))
    }

    /// The sum of the second derivatives.
    #[inline(always)]
    pub fn second(&self) -> T {
        self.curvature.unwrap_or(self.value.constant(0.0))
    }

    /// The chain rule, given a function's value and first two derivatives at `self.value`.
    #[inline(always)]
    pub fn chain(self, [value, first, second]: [T; 3]) -> Self {
        let mut result = self.scale_derivatives(value, first);
        result.curvature = product_plus(self.curved_dot(&self), Some(second), result.curvature);
        result
    }

    #[inline(always)]
    fn scale_derivatives(mut self, value: T, factor: T) -> Self {
        self.value = value;
        for i in 0..N {
            self.slopes[i] = scaled(self.slopes[i], factor);
        }
        self.curvature = scaled(self.curvature, factor);
        self
    }

    /// Adds `factor` times the derivatives of `other`.
    #[inline(always)]
    fn add_derivatives(mut self, other: &Self, factor: T) -> Self {
        for i in 0..N {
            self.slopes[i] = product_plus(other.slopes[i], Some(factor), self.slopes[i]);
        }
        self.curvature = product_plus(other.curvature, Some(factor), self.curvature);
        self
    }

    #[inline(always)]
    fn curved_dot(&self, other: &Self) -> Option<T> {
        let mut total = None;
        for i in 0..C {
            total = product_plus(self.slopes[i], other.slopes[i], total);
        }
        total
    }
}

impl<T: Real, const N: usize, const C: usize> Add for Jet<T, N, C> {
    type Output = Self;
    #[inline(always)]
    fn add(mut self, other: Self) -> Self {
        self.value = self.value + other.value;
        for i in 0..N {
            self.slopes[i] = sum(self.slopes[i], other.slopes[i]);
        }
        self.curvature = sum(self.curvature, other.curvature);
        self
    }
}

impl<T: Real, const N: usize, const C: usize> Neg for Jet<T, N, C> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        self.scale_derivatives(-self.value, self.value.constant(-1.0))
    }
}

impl<T: Real, const N: usize, const C: usize> Sub for Jet<T, N, C> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        let derivatives = self.add_derivatives(&other, self.value.constant(-1.0));
        Self { value: self.value - other.value, ..derivatives }
    }
}

impl<T: Real, const N: usize, const C: usize> Mul for Jet<T, N, C> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let value = self.value * other.value;
        let mut result = self.scale_derivatives(value, other.value).add_derivatives(&other, self.value);
        let two = Some(value.constant(2.0));
        result.curvature = product_plus(self.curved_dot(&other), two, result.curvature);
        result
    }
}

impl<T: Real, const N: usize, const C: usize> Div for Jet<T, N, C> {
    type Output = Self;
    #[inline(always)]
    fn div(self, other: Self) -> Self {
        let (value, inverse) = (self.value / other.value, other.value.recip());
        let mut result = self.add_derivatives(&other, -value).scale_derivatives(value, inverse);
        let cross = result.curved_dot(&other);
        result.curvature = product_plus(cross, Some(inverse * -2.0), result.curvature);
        result
    }
}

crate::literal_operators!([T: Real, const N: usize, const C: usize] Jet<T, N, C>);

impl<T: Real, const N: usize, const C: usize> Arithmetic for Jet<T, N, C> {
    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        Self::fixed(self.value.constant(value))
    }
    #[inline(always)]
    fn times_plus(self, factor: Self, addend: Self) -> Self {
        Self { value: self.value.times_plus(factor.value, addend.value), ..self * factor + addend }
    }
}

impl<T: Real, const N: usize, const C: usize> Real for Jet<T, N, C> {
    type Mask = T::Mask;

    #[inline(always)]
    fn sqrt(self) -> Self {
        let root = self.value.sqrt();
        let first = root.constant(0.5) / root;
        self.chain([root, first, first * first * first * -2.0])
    }
    #[inline(always)]
    fn exp(self) -> Self {
        self.chain([self.value.exp(); 3])
    }
    #[inline(always)]
    fn ln(self) -> Self {
        let inverse = self.value.recip();
        self.chain([self.value.ln(), inverse, -inverse * inverse])
    }
    #[inline(always)]
    fn normal_cdf(self) -> Self {
        let density = normal_density(self.value);
        self.chain([self.value.normal_cdf(), density, -self.value * density])
    }
    #[inline(always)]
    fn below(self, other: Self) -> T::Mask {
        self.value.below(other.value)
    }
    #[inline(always)]
    fn at_most(self, other: Self) -> T::Mask {
        self.value.at_most(other.value)
    }
    #[inline(always)]
    fn select(mask: T::Mask, mut yes: Self, no: Self) -> Self {
        let zero = yes.value.constant(0.0);
        yes.value = T::select(mask, yes.value, no.value);
        for i in 0..N {
            yes.slopes[i] = choose(mask, yes.slopes[i], no.slopes[i], zero);
        }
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
