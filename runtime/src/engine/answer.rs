//! The two things that a caller may want for an option, and the kernel calls that give each.

use super::Engine;
use super::query::Method;
use crate::error::{Error, ensure};
use crate::family::american::American;
use crate::family::european::European;
use crate::family::heston_american::HestonAmerican;
use crate::family::heston_european::HestonEuropean;
use crate::family::surface::{GreeksOf, PriceOf};
use crate::family::{Differentiable, Family, Formula};
use crate::kernel::{BLOCK, Kernel, row_of};
use crate::number::{Black, Greeks, Real, Vanilla};

/// A Black-Scholes formula that the kernel runs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Vectorised {
    Black,
    European,
    American,
}

impl Vectorised {
    pub const ALL: [Self; 3] = [Self::Black, Self::European, Self::American];

    #[inline(always)]
    pub fn method(self) -> Method {
        if self == Self::Black { Method::Exact } else { Method::Network }
    }
}

/// Black's formula, for the kernel.
struct ClosedForm;

impl Formula<7, 1> for ClosedForm {
    #[inline(always)]
    fn evaluate<T: Real>(&self, inputs: [T; 7], _: &impl Differentiable<T>) -> [T; 1] {
        [Black::new(&Vanilla::from_array(inputs)).price()]
    }
}

impl Formula<7, 7> for ClosedForm {
    #[inline(always)]
    fn evaluate<T: Real>(&self, inputs: [T; 7], _: &impl Differentiable<T>) -> [T; 7] {
        Black::new(&Vanilla::from_array(inputs)).greeks().to_array()
    }
}

/// What a caller wants for each option: its price, or its Greeks.
pub(super) trait Answer: Copy + From<Greeks> {
    const NEEDS_GREEKS: bool;

    fn one(engine: &Engine, formula: Vectorised, inputs: &[f64; 7]) -> Self;
    fn block(engine: &Engine, formula: Vectorised, inputs: &[[f64; BLOCK]; 7]) -> [Self; BLOCK];
    fn heston_one(engine: &Engine, american: bool, inputs: &[f64; 11]) -> Self;
    fn heston_block(engine: &Engine, american: bool, inputs: &[[f64; BLOCK]; 11]) -> [Self; BLOCK];
    fn is_finite(&self) -> bool;

    #[inline(always)]
    fn finite(self, method: Method) -> Result<(Self, Method), Error> {
        ensure(self.is_finite(), Error::Overflow).map(|()| (self, method))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Price(pub f64);

impl From<Greeks> for Price {
    fn from(greeks: Greeks) -> Self {
        Self(greeks.price)
    }
}

/// The kernel calls of an [`Answer`] that `$of` computes and `$make` builds from its outputs. They are
/// never inlined, or another crate would compile its own copy of every formula.
macro_rules! kernel_calls {
    ($of:ident, $make:expr) => {
        #[inline(never)]
        fn one(engine: &Engine, formula: Vectorised, inputs: &[f64; 7]) -> Self {
            $make(kernel_calls!(@plain engine, formula, one, $of, inputs))
        }

        #[inline(never)]
        fn block(engine: &Engine, formula: Vectorised, inputs: &[[f64; BLOCK]; 7]) -> [Self; BLOCK] {
            let columns = kernel_calls!(@plain engine, formula, block, $of, inputs);
            std::array::from_fn(|row| $make(row_of(&columns, row)))
        }

        #[inline(never)]
        fn heston_one(engine: &Engine, american: bool, inputs: &[f64; 11]) -> Self {
            $make(kernel_calls!(@heston engine, american, one, $of, inputs))
        }

        #[inline(never)]
        fn heston_block(engine: &Engine, american: bool, inputs: &[[f64; BLOCK]; 11]) -> [Self; BLOCK] {
            let columns = kernel_calls!(@heston engine, american, block, $of, inputs);
            std::array::from_fn(|row| $make(row_of(&columns, row)))
        }
    };
    (@plain $engine:ident, $formula:ident, $how:ident, $of:ident, $inputs:ident) => {
        match $formula {
            Vectorised::Black => Kernel::bare($engine.instructions).$how(&ClosedForm, $inputs),
            Vectorised::European => $engine.kernel(Family::European).$how(&$of(European), $inputs),
            Vectorised::American => $engine.kernel(Family::American).$how(&$of(American), $inputs),
        }
    };
    (@heston $engine:ident, $american:ident, $how:ident, $of:ident, $inputs:ident) => {
        match $american {
            false => $engine.kernel(Family::HestonEuropean).$how(&$of(HestonEuropean), $inputs),
            true => $engine.kernel(Family::HestonAmerican).$how(&$of(HestonAmerican), $inputs),
        }
    };
}

impl Answer for Price {
    const NEEDS_GREEKS: bool = false;
    kernel_calls!(PriceOf, |[price]: [f64; 1]| Self(price));

    #[inline(always)]
    fn is_finite(&self) -> bool {
        self.0.is_finite()
    }
}

impl Answer for Greeks {
    const NEEDS_GREEKS: bool = true;
    kernel_calls!(GreeksOf, Self::from_array);

    #[inline(always)]
    fn is_finite(&self) -> bool {
        self.to_array().iter().fold(true, |all, greek| all & greek.is_finite())
    }
}
