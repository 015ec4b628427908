//! Numbers: the trait that every formula is written against, and its plain instance.
//!
//! A formula generic over [`Real`] runs on `f64`, on SIMD [`Lanes`], on derivative-carrying
//! [`Jet`]s and on the trainer's graph. It cannot branch: it computes both sides and selects.
//!
//! Everything a formula calls is inlined and avoids closures: code gets the vector instructions chosen
//! at run time only if it is inlined into the kernel's entry point. A debug build does not inline,
//! since unoptimised that one function would need megabytes of stack.

mod complex;
mod functions;
pub mod instructions;
mod jet;
mod lanes;

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Sub};

pub use crate::{both, dispatch, unrolled};
pub use complex::Complex;
pub use functions::{asinh, normal_cdf, normal_density, polynomial, softplus, square};
pub use instructions::Instructions;
pub use jet::Jet;
pub use lanes::Lanes;

/// The four operations, between numbers and with literals.
pub trait Arithmetic:
    Copy
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
{
    /// `value` as a number of the same kind as `self`.
    fn constant(self, value: f64) -> Self;

    /// `self × factor + addend`, fused where the hardware can.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn times_plus(self, factor: Self, addend: Self) -> Self {
        self * factor + addend
    }

    /// `1 / self`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn recip(self) -> Self {
        self.constant(1.0) / self
    }
}

/// Something like a real number.
pub trait Real: Arithmetic {
    /// The result of a comparison. Every comparison with NaN is false.
    type Mask: Copy + BitAnd<Output = Self::Mask> + BitOr<Output = Self::Mask>;

    /// The square root.
    fn sqrt(self) -> Self;
    /// The exponential.
    fn exp(self) -> Self;
    /// The natural logarithm of a positive number.
    fn ln(self) -> Self;
    /// Whether `self < other`.
    fn below(self, other: Self) -> Self::Mask;
    /// Whether `self <= other`.
    fn at_most(self, other: Self) -> Self::Mask;
    /// `yes` where `mask` holds, else `no`.
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;

    /// `function` of each of two numbers. A lone query has an idle lane, and does both at once.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of_both([a, b]: [Self; 2], function: impl Fn(Self) -> Self) -> [Self; 2] {
        [function(a), function(b)]
    }

    /// Whether `self > 0`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_above_zero(self) -> Self::Mask {
        self.constant(0.0).below(self)
    }

    /// The larger of the two; `self` on a tie or if either is NaN.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn max(self, other: Self) -> Self {
        Self::select(self.below(other), other, self)
    }

    /// The smaller of the two; `self` on a tie or if either is NaN.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn min(self, other: Self) -> Self {
        Self::select(other.below(self), other, self)
    }

    /// The magnitude.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn abs(self) -> Self {
        self.max(-self)
    }

    /// The standard normal distribution function, with full relative accuracy in the lower tail.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn normal_cdf(self) -> Self {
        functions::normal_cdf(self)
    }
}

/// Implements `number + 1.5`, `number - 1.5` and `number * 1.5` by way of `constant`.
#[macro_export]
#[doc(hidden)]
macro_rules! literal_operators {
    ([$($generics:tt)*] $number:ty) => {
        $crate::literal_operators!([$($generics)*] $number, Add add);
        $crate::literal_operators!([$($generics)*] $number, Sub sub);
        $crate::literal_operators!([$($generics)*] $number, Mul mul);
    };
    ([$($generics:tt)*] $number:ty, $operator:ident $method:ident) => {
        impl<$($generics)*> std::ops::$operator<f64> for $number {
            type Output = Self;
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn $method(self, literal: f64) -> Self {
                std::ops::$operator::$method(self, self.constant(literal))
            }
        }
    };
}

/// A loop over a constant range, written out in full. The compiler only sees through an array of
/// jets, to which derivatives are zero, if it is never indexed by a variable.
#[macro_export]
macro_rules! unrolled {
    ($index:ident in $start:tt..$end:tt => $body:block) => {{
        const { assert!($end <= 22) };
        $crate::unrolled!(@each $index $start $end $body 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21);
    }};
    (@each $index:ident $start:tt $end:tt $body:block $($value:literal)*) => {$(
        if const { $crate::number::is_between($value, $start, $end) } {
            let $index: usize = $crate::number::opaque_to_lints($value);
            $body
        }
    )*};
}

/// `both!(exp, a, b)` is `[a.exp(), b.exp()]`, by [`Real::of_both`].
#[macro_export]
macro_rules! both {
    ($function:ident, $a:expr, $b:expr) => {
        $crate::number::Real::of_both(
            [$a, $b],
            #[inline(always)]
            |x| x.$function(),
        )
    };
}

/// Keeps the compiler from reporting an index in a copy of the body that never runs.
#[cfg_attr(not(debug_assertions), inline(always))]
pub const fn opaque_to_lints(index: usize) -> usize {
    index
}

/// Whether `value` is in `start..end`.
pub const fn is_between(value: usize, start: usize, end: usize) -> bool {
    start <= value && value < end
}

impl Arithmetic for f64 {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn constant(self, value: f64) -> Self {
        value
    }
}

impl Real for f64 {
    type Mask = bool;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn sqrt(self) -> Self {
        f64::sqrt(self)
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn exp(self) -> Self {
        f64::exp(self)
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn ln(self) -> Self {
        f64::ln(self)
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn below(self, other: Self) -> bool {
        self < other
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn at_most(self, other: Self) -> bool {
        self <= other
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn select(mask: bool, yes: Self, no: Self) -> Self {
        if mask { yes } else { no }
    }
}
