//! SIMD vectors as numbers. No operation mixes lanes, so a value's bits do not depend on its lane,
//! its neighbours or the width of the vector.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};
use std::ops::{Add, Div, Mul, Neg, Sub};

use fearless_simd::prelude::*;

use super::functions::series;
use super::{Arithmetic, Real, polynomial};

/// A SIMD vector of `f32` or `f64`. One of two doubles holds a single number twice.
#[derive(Clone, Copy)]
pub struct Lanes<S, V> {
    /// Proof that the vector instructions are available.
    pub simd: S,
    /// The values.
    pub vector: V,
}

/// What a lane can hold.
pub trait Element {
    fn round_from(value: f64) -> Self;
}

impl Element for f32 {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn round_from(value: f64) -> Self {
        value as f32
    }
}

impl Element for f64 {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn round_from(value: f64) -> Self {
        value
    }
}

impl<S: Simd, V> Lanes<S, V> {
    /// Other values under the same instructions.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn with(self, vector: V) -> Self {
        Self { simd: self.simd, vector }
    }
}

impl<S: Simd, V: SimdFloat<S>> Lanes<S, V> {
    /// An array's values under the same instructions.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn load(self, values: &V::Array) -> Self {
        self.with(V::load_array_ref(self.simd, values))
    }
}

macro_rules! lane_operators {
    ($($operator:ident $method:ident),*) => {$(
        impl<S: Simd, V: SimdFloat<S>> $operator for Lanes<S, V> {
            type Output = Self;
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn $method(self, other: Self) -> Self {
                self.with(<V as $operator>::$method(self.vector, other.vector))
            }
        }
    )*};
}
lane_operators!(Add add, Sub sub, Mul mul, Div div);
crate::literal_operators!([S: Simd, V: SimdFloat<S, Element: Element>] Lanes<S, V>);

impl<S: Simd, V: SimdFloat<S>> Neg for Lanes<S, V> {
    type Output = Self;
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn neg(self) -> Self {
        self.with(-self.vector)
    }
}

impl<S: Simd, V: SimdFloat<S, Element: Element>> Arithmetic for Lanes<S, V> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn constant(self, value: f64) -> Self {
        self.with(V::splat(self.simd, V::Element::round_from(value)))
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn times_plus(self, factor: Self, addend: Self) -> Self {
        self.with(self.vector.mul_add(factor.vector, addend.vector))
    }
}

/// ln 2 in two parts. The first has 32 significant bits, so its product with an exponent is exact.
const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
const MANTISSA_BITS: u32 = 52;
const EXPONENT_BIAS: f64 = 1023.0;
/// 2⁵²: added to a small number, it leaves that number's nearest integer in the low bits.
const INTEGER_SHIFT: f64 = (1u64 << MANTISSA_BITS) as f64;

/// 1/k!. On |r| ≤ ln 2/2 the first term left out is 1.7e-16.
const EXP_SERIES: [f64; 13] = series!(1.0, |k, previous| previous / k);

/// 2/(2k + 1), from ln m = 2·atanh f. On |f| ≤ 0.172 the first term left out is 2e-17 of the sum.
const LN_SERIES: [f64; 10] = series!(2.0, |k, _| 2.0 / (2.0 * k + 1.0));

impl<S: Simd, V> Real for Lanes<S, V>
where
    V: SimdFloat<S, Element = f64>,
{
    type Mask = V::Mask;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn sqrt(self) -> Self {
        self.with(self.vector.sqrt())
    }

    /// Zero below −708.7 and infinite above 709.4.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn exp(self) -> Self {
        let x = self.max(self.constant(-709.0)).min(self.constant(710.0));
        let shift = x.constant(INTEGER_SHIFT + EXPONENT_BIAS);
        let biased = x.times_plus(x.constant(LOG2_E), shift);
        let exponent = biased - shift;
        let rest = exponent.times_plus(x.constant(-LN_2_HIGH), x);
        let rest = exponent.times_plus(x.constant(-LN_2_LOW), rest);
        let power = x.with(V::from_bits(biased.vector.to_bits() << MANTISSA_BITS));
        polynomial(rest, &EXP_SERIES) * power
    }

    /// Meaningless unless `self` is positive, finite and normal.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn ln(self) -> Self {
        // Carries into the exponent at √2, which leaves a mantissa in [1/√2, √2).
        let low = FRAC_1_SQRT_2.to_bits();
        let bits = self.vector.to_bits() + (1f64.to_bits() - low);
        let biased = self.with(V::from_bits((bits >> MANTISSA_BITS) | INTEGER_SHIFT.to_bits()));
        let exponent = biased - (INTEGER_SHIFT + EXPONENT_BIAS);
        let mantissa = self.with(V::from_bits((bits & ((1 << MANTISSA_BITS) - 1)) + low));
        let f = (mantissa - 1.0) / (mantissa + 1.0);
        f.times_plus(polynomial(f * f, &LN_SERIES), exponent * std::f64::consts::LN_2)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn of_both([mut a, b]: [Self; 2], function: impl Fn(Self) -> Self) -> [Self; 2] {
        if V::LEN > 2 {
            return [function(a), function(b)];
        }
        a.vector[1] = b.vector[1];
        let results = function(a).vector;
        [a.constant(results[0]), a.constant(results[1])]
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn below(self, other: Self) -> V::Mask {
        self.vector.simd_lt(other.vector)
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn at_most(self, other: Self) -> V::Mask {
        self.vector.simd_le(other.vector)
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn select(mask: V::Mask, yes: Self, no: Self) -> Self {
        yes.with(mask.select(yes.vector, no.vector))
    }
    // Only x86's instructions follow the trait's rule for NaN. Elsewhere the trait compares and selects.
    #[cfg(target_arch = "x86_64")]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn max(self, other: Self) -> Self {
        self.with(other.vector.max(self.vector))
    }
    #[cfg(target_arch = "x86_64")]
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn min(self, other: Self) -> Self {
        self.with(other.vector.min(self.vector))
    }
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn abs(self) -> Self {
        self.with(self.vector.abs())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use fearless_simd::{Level, dispatch, f64x2};

    fn exp_and_ln(x: f64) -> (f64, f64) {
        dispatch!(Level::new(), simd => {
            let lanes = Lanes { simd, vector: f64x2::splat(simd, x) };
            (lanes.exp().vector[0], lanes.ln().vector[0])
        })
    }

    #[test]
    fn exp_and_ln_are_within_a_few_ulps_of_the_standard_library() {
        for step in -70_000..70_000 {
            let x = f64::from(step) * 0.010_03;
            let (exp, ln) = (exp_and_ln(x).0, exp_and_ln(x.exp()).1);
            assert!((exp / x.exp() - 1.0).abs() < 4.0 * f64::EPSILON, "exp at {x}");
            assert!((ln - x.exp().ln()).abs() <= 4.0 * f64::EPSILON * x.abs(), "ln at {x}");
        }
    }

    #[test]
    fn max_and_min_keep_their_first_argument_if_either_is_nan() {
        for set in crate::number::Instructions::available() {
            let [max, min, kept_max, kept_min] = crate::dispatch!(set, simd => {
                let [nan, one] = [f64::NAN, 1.0].map(|x| Lanes { simd, vector: f64x2::splat(simd, x) });
                [one.max(nan), one.min(nan), nan.max(one), nan.min(one)].map(|x| x.vector[0])
            });
            assert!(max == 1.0 && min == 1.0 && kept_max.is_nan() && kept_min.is_nan(), "{set}");
        }
    }

    #[test]
    fn exp_saturates() {
        assert_eq!(exp_and_ln(-1e300).0, 0.0);
        assert_eq!(exp_and_ln(0.0).0, 1.0);
        assert_eq!(exp_and_ln(1e300).0, f64::INFINITY);
    }
}
