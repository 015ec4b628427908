//! A user's arithmetic: reading it, and running it on any kind of number.

use bsnn_core::number::Real;

/// The most characters in an expression.
pub const MAX_LENGTH: usize = 400;
/// The most brackets that may be open at once.
pub const MAX_NESTING: usize = 16;
/// A whole power up to this size is a product, and so takes a negative base.
const MAX_WHOLE_POWER: f64 = 8.0;

/// A formula in the forward and the parameters.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(not(feature = "files"), expect(dead_code))]
pub(super) enum Expression {
    Number(f64),
    Forward,
    Parameter(usize),
    /// `-`, or the first letter of sqrt, exp or log.
    Unary(char, Box<Self>),
    /// One of `+ - * / ^`.
    Binary(char, Box<[Self; 2]>),
}

impl Expression {
    pub fn value<T: Real>(&self, forward: T, parameters: &[T]) -> T {
        match self {
            Self::Number(number) => forward.constant(*number),
            Self::Forward => forward,
            Self::Parameter(place) => parameters[*place],
            Self::Unary(operator, operand) => {
                match (operator, operand.value(forward, parameters)) {
                    ('-', x) => -x,
                    ('s', x) => x.sqrt(),
                    ('e', x) => x.exp(),
                    (_, x) => x.ln(),
                }
            }
            Self::Binary(operator, operands) => {
                let [a, b] = operands.each_ref().map(|operand| operand.value(forward, parameters));
                match (operator, &operands[1]) {
                    ('+', _) => a + b,
                    ('-', _) => a - b,
                    ('*', _) => a * b,
                    ('/', _) => a / b,
                    (_, Self::Number(power))
                        if power.fract() == 0.0 && power.abs() <= MAX_WHOLE_POWER =>
                    {
                        let product = (0..power.abs() as usize).fold(a.constant(1.0), |x, _| x * a);
                        if *power < 0.0 { product.recip() } else { product }
                    }
                    _ => (b * a.ln()).exp(),
                }
            }
        }
    }

    /// Whether a part of it is this.
    pub fn has(&self, part: &Self) -> bool {
        match self {
            Self::Unary(_, operand) => operand.has(part),
            Self::Binary(_, operands) => operands.iter().any(|operand| operand.has(part)),
            leaf => leaf == part,
        }
    }

    /// Reads one that may name these parameters. A fault is described with the character at which it lies.
    pub fn parse(text: &str, names: &[String]) -> Result<Self, String> {
        if text.chars().count() > MAX_LENGTH {
            return Err(format!("it is longer than {MAX_LENGTH} characters"));
        }
        let mut open = 0usize;
        for character in text.chars() {
            open = (open + usize::from(character == '(')).saturating_sub((character == ')').into());
            if open > MAX_NESTING {
                return Err(format!("it has more than {MAX_NESTING} brackets open at once"));
            }
        }
        cfg_select! {
            feature = "files" => super::grammar::parse(text, names),
            _ => {
                _ = names;
                Err("this build of bsnn reads no expressions".into())
            }
        }
    }
}
