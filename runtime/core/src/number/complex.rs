//! Complex numbers over any [`Real`], so that a Fourier integral takes a vector of nodes at once.

use std::f64::consts::{PI, TAU};
use std::ops::{Add, Div, Mul, Neg, Sub};

use super::functions::series;
use super::{Real, polynomial};

/// What 2π has beyond its nearest double.
const TAU_LOW: f64 = 2.449_293_598_294_706_4e-16;
/// Adding and subtracting it rounds a number to an integer.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// The series of the cosine and, over x, of the sine. Within ±π/2 the first term left out is 2e-17.
const COSINE_SERIES: [f64; 11] =
    series!(1.0, |k, previous| -previous / (2.0 * k * (2.0 * k - 1.0)));
const SINE_SERIES: [f64; 11] = series!(1.0, |k, previous| -previous / (2.0 * k * (2.0 * k + 1.0)));
/// (−1)ᵏ/(2k + 1), for atan t over t. Within ±tan(π/16) the first term left out is 2e-17.
const ARCTANGENT_SERIES: [f64; 11] =
    series!(1.0, |k, previous| -previous.signum() / (2.0 * k + 1.0));

/// A complex number.
#[derive(Clone, Copy)]
pub struct Complex<T> {
    /// The real part.
    pub re: T,
    /// The imaginary part.
    pub im: T,
}

impl<T: Real> Complex<T> {
    /// `yes` where `mask` holds, else `no`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn select(mask: T::Mask, yes: Self, no: Self) -> Self {
        Self { re: T::select(mask, yes.re, no.re), im: T::select(mask, yes.im, no.im) }
    }

    /// The product with i.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn times_i(self) -> Self {
        Self { re: -self.im, im: self.re }
    }

    /// The real part of the product with `other`'s conjugate.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn dot(self, other: Self) -> T {
        self.re.times_plus(other.re, self.im * other.im)
    }

    /// |re| + |im|.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn size(self) -> T {
        self.re.abs() + self.im.abs()
    }

    /// `1 / self`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn recip(self) -> Self {
        let scale = self.dot(self).recip();
        Self { re: self.re * scale, im: -self.im * scale }
    }

    /// The root whose real part is not negative.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn sqrt(self) -> Self {
        let larger = ((self.dot(self).sqrt() + self.re.abs()) * 0.5).sqrt();
        let smaller =
            T::select(larger.is_above_zero(), self.im * 0.5 / larger, larger.constant(0.0));
        let signed = T::select((-self.im).is_above_zero(), -larger, larger);
        Self::select(
            (-self.re).is_above_zero(),
            Self { re: smaller.abs(), im: signed },
            Self { re: larger, im: smaller },
        )
    }

    /// Past an imaginary part of 1e15 the angle is meaningless, though the size is still right.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn exp(self) -> Self {
        let x = self.im;
        let turns = (x * TAU.recip() + ROUNDER) - ROUNDER;
        let angle = turns.times_plus(x.constant(-TAU_LOW), turns.times_plus(x.constant(-TAU), x));
        let half = angle.max(x.constant(-4.0)).min(x.constant(4.0)) * 0.5;
        let cosine = polynomial(half * half, &COSINE_SERIES);
        let sine = polynomial(half * half, &SINE_SERIES) * half;
        let size = self.re.exp();
        Self { re: (cosine - sine) * (cosine + sine) * size, im: sine * cosine * (size * 2.0) }
    }

    /// The principal logarithm.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn ln(self) -> Self {
        let (size, one) = (self.dot(self).sqrt(), self.re.constant(1.0));
        // The tangent of half the angle from the nearer half of the real axis, and then of an eighth.
        let mut tangent = self.im / (size + self.re.abs());
        for _ in 0..2 {
            tangent = tangent / (tangent.times_plus(tangent, one).sqrt() + 1.0);
        }
        let angle = polynomial(tangent * tangent, &ARCTANGENT_SERIES) * tangent * 8.0;
        let opposite = T::select((-self.im).is_above_zero(), one * -PI, one * PI) - angle;
        Self { re: size.ln(), im: T::select((-self.re).is_above_zero(), opposite, angle) }
    }
}

macro_rules! operators {
    ($($operator:ident<$other:ty> $method:ident($a:ident, $b:ident) $result:expr;)*) => {$(
        impl<T: Real> $operator<$other> for Complex<T> {
            type Output = Self;
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn $method(self, $b: $other) -> Self {
                let $a = self;
                $result
            }
        }
    )*};
}
operators! {
    Add<Complex<T>> add(a, b) Self { re: a.re + b.re, im: a.im + b.im };
    Add<f64> add(a, b) Self { re: a.re + b, im: a.im };
    Sub<Complex<T>> sub(a, b) Self { re: a.re - b.re, im: a.im - b.im };
    Mul<Complex<T>> mul(a, b) Self {
        re: a.re.times_plus(b.re, -a.im * b.im),
        im: a.re.times_plus(b.im, a.im * b.re),
    };
    Mul<f64> mul(a, b) Self { re: a.re * b, im: a.im * b };
    Div<Complex<T>> div(a, b) a.mul(b.recip());
}

impl<T: Real> Neg for Complex<T> {
    type Output = Self;
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn neg(self) -> Self {
        Self { re: -self.re, im: -self.im }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_functions_agree_with_their_polar_forms_all_round_the_circle() {
        for step in -3140..=3140 {
            let angle = f64::from(step) * 1e-3;
            let polar =
                |size: f64, angle: f64| Complex { re: size * angle.cos(), im: size * angle.sin() };
            let (z, turned) = (polar(9.0, angle), angle * 1234.5);
            for (found, expected) in [
                (z.sqrt(), polar(3.0, 0.5 * angle)),
                (z.ln(), Complex { re: 9f64.ln(), im: angle }),
                (Complex { re: 1.0, im: angle }.exp(), polar(1f64.exp(), angle)),
                (z * z / polar(27.0, 1.0), polar(3.0, 2.0 * angle - 1.0)),
            ] {
                assert!((found - expected).size() < 5e-15, "at {angle}");
            }
            let far = Complex { re: 0.0, im: turned }.exp();
            assert!((far - polar(1.0, turned)).size() < 1e-12, "at {turned}");
        }
    }
}
