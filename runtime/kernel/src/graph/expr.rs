//! The number that records operations in place of doing them.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Sub};

use bsnn_core::number::{Arithmetic, Real};

use super::{Binary, Compound, Id, Node, Tape, Unary};

/// A node of a graph being recorded: a number, or the result of a comparison.
#[derive(Clone, Copy)]
pub struct Expr<'t> {
    pub(super) tape: &'t Tape,
    /// Its place on the tape.
    pub id: Id,
}

impl Expr<'_> {
    fn known_value(self) -> Option<f64> {
        match self.tape.nodes.borrow()[self.id] {
            Node::Constant(bits) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    /// A node with a row for each point, even if `self` is a constant.
    pub(super) fn as_column(self) -> Id {
        if self.known_value().is_none() || self.tape.compounds {
            return self.id;
        }
        let zeros = self.tape.push(Node::Binary(Binary::Mul, 0, self.constant(0.0).id));
        self.tape.push(Node::Binary(Binary::Add, zeros.id, self.id)).id
    }

    fn compound(operation: Compound, operands: &[Self]) -> Self {
        operands[0].tape.push(Node::Compound(operation, operands.iter().map(|x| x.id).collect()))
    }

    fn unary(self, operation: Unary, fold: fn(f64) -> f64) -> Self {
        match self.known_value() {
            Some(value) => self.constant(fold(value)),
            None => self.tape.push(Node::Unary(operation, self.id)),
        }
    }

    /// Records the operation, unless constants make it trivial.
    pub(super) fn binary(self, operation: Binary, other: Self) -> Self {
        use Binary::{Add, Div, Mul, Sub};
        match (operation, self.known_value(), other.known_value()) {
            (Add, Some(a), Some(b)) => self.constant(a + b),
            (Sub, Some(a), Some(b)) => self.constant(a - b),
            (Mul, Some(a), Some(b)) => self.constant(a * b),
            (Div, Some(a), Some(b)) => self.constant(a / b),
            (Add | Mul, Some(_), None) => other.binary(operation, self),
            (Add | Sub, None, Some(0.0)) | (Mul | Div, None, Some(1.0)) => self,
            (_, Some(_), Some(_)) => {
                self.tape.push(Node::Binary(operation, self.as_column(), other.id))
            }
            _ => self.tape.push(Node::Binary(operation, self.id, other.id)),
        }
    }
}

macro_rules! recorded_operators {
    ($($operator:ident $method:ident $operation:ident),*) => {$(
        impl $operator for Expr<'_> {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                self.binary(Binary::$operation, other)
            }
        }
    )*};
}
recorded_operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, BitAnd bitand And, BitOr bitor Or);
bsnn_core::literal_operators!([] Expr<'_>);

impl Neg for Expr<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.unary(Unary::Neg, f64::neg)
    }
}

impl Arithmetic for Expr<'_> {
    fn constant(self, value: f64) -> Self {
        self.tape.push(Node::Constant(value.to_bits()))
    }

    fn times_plus(self, factor: Self, addend: Self) -> Self {
        let folds = matches!(
            (self.known_value(), factor.known_value(), addend.known_value()),
            (Some(_), Some(_), _) | (Some(1.0), ..) | (_, Some(1.0), _) | (.., Some(0.0))
        );
        match self.tape.compounds && !folds {
            true => Self::compound(Compound::TimesPlus, &[self, factor, addend]),
            false => self * factor + addend,
        }
    }
}

impl Real for Expr<'_> {
    type Mask = Self;

    fn sqrt(self) -> Self {
        self.unary(Unary::Sqrt, f64::sqrt)
    }
    fn exp(self) -> Self {
        self.unary(Unary::Exp, f64::exp)
    }
    fn ln(self) -> Self {
        self.unary(Unary::Log, f64::ln)
    }
    fn below(self, other: Self) -> Self {
        self.binary(Binary::Less, other)
    }
    fn at_most(self, other: Self) -> Self {
        self.binary(Binary::LessOrEqual, other)
    }
    fn select(mask: Self, yes: Self, no: Self) -> Self {
        let is = |a: Self, b: Self| {
            mask.tape.compounds
                && mask.tape.nodes.borrow()[mask.id] == Node::Binary(Binary::Less, a.id, b.id)
        };
        if yes.id == no.id {
            yes
        } else if is(no, yes) {
            Self::compound(Compound::Max, &[no, yes])
        } else if is(yes, no) {
            Self::compound(Compound::Min, &[no, yes])
        } else {
            mask.tape.push(Node::Select([mask.id, yes.id, no.id]))
        }
    }
    fn normal_cdf(self) -> Self {
        match self.tape.compounds {
            true => Self::compound(Compound::NormalCdf, &[self]),
            false => bsnn_core::number::normal_cdf(self),
        }
    }
}
