//! The grammar of expressions.

use std::cell::Cell;

use winnow::ascii::{float, multispace0};
use winnow::combinator::{
    Infix, Prefix, cut_err, delimited, dispatch, expression, fail, peek, preceded,
};
use winnow::error::{ContextError, ErrMode};
use winnow::prelude::*;
use winnow::token::{any, take_while};

use super::expression::Expression;

struct Grammar<'a> {
    names: &'a [String],
    /// The word that stopped it, if one did.
    unknown: Cell<Option<&'a str>>,
}

pub(super) fn parse(text: &str, names: &[String]) -> Result<Expression, String> {
    let grammar = Grammar { names, unknown: Cell::new(None) };
    let parsed = (|input: &mut _| grammar.sum(input)).parse(text);
    parsed.map_err(|error| {
        let (before, rest) = text.split_at(error.offset());
        let why = match (grammar.unknown.get(), rest.chars().next()) {
            (Some(word), _) => format!(
                "{word:?} is not forward, sqrt, exp, log or a parameter in the box, which has {}",
                if names.is_empty() { "none".into() } else { names.join(", ") }
            ),
            (None, Some(found)) => {
                format!("{found:?} cannot come here; the operators are + - * / and ^")
            }
            (None, None) => "it ends too soon, or leaves a bracket open".into(),
        };
        format!("at character {} of {text:?}, {why}", before.chars().count() + 1)
    })
}

fn binary<const OPERATOR: char>(
    _: &mut &str,
    a: Expression,
    b: Expression,
) -> ModalResult<Expression> {
    Ok(Expression::Binary(OPERATOR, Box::new([a, b])))
}

impl<'a> Grammar<'a> {
    fn sum(&self, input: &mut &'a str) -> ModalResult<Expression> {
        let negated = |_: &mut &str, operand| {
            Ok(match operand {
                Expression::Number(number) => Expression::Number(-number),
                operand => Expression::Unary('-', Box::new(operand)),
            })
        };
        let operand =
            delimited(multispace0, cut_err(|input: &mut _| self.operand(input)), multispace0);
        let operand_unless_signed = preceded(
            winnow::combinator::not((multispace0, winnow::token::one_of(['+', '-']))),
            operand,
        );
        expression(operand_unless_signed)
            .prefix(preceded(
                multispace0,
                dispatch! {any;
                    '-' => Prefix(5, negated),
                    '+' => Prefix(5, |_, operand| Ok(operand)),
                    _ => fail,
                },
            ))
            .infix(dispatch! {any;
                '+' => Infix::Left(1, binary::<'+'>),
                '-' => Infix::Left(1, binary::<'-'>),
                '*' => Infix::Left(3, binary::<'*'>),
                '/' => Infix::Left(3, binary::<'/'>),
                '^' => Infix::Right(8, binary::<'^'>),
                _ => fail,
            })
            .parse_next(input)
    }

    fn bracketed(&self, input: &mut &'a str) -> ModalResult<Expression> {
        delimited((multispace0, '('), |input: &mut _| self.sum(input), ')').parse_next(input)
    }

    fn operand(&self, input: &mut &'a str) -> ModalResult<Expression> {
        match peek(any).parse_next(input)? {
            '(' => return self.bracketed(input),
            '0'..='9' | '.' => {
                let finite = float.verify(|number: &f64| number.is_finite());
                return finite.map(Expression::Number).parse_next(input);
            }
            _ => {}
        }
        let start = *input;
        let word = take_while(1.., |c: char| c.is_alphanumeric() || c == '_').parse_next(input)?;
        match (word, self.names.iter().position(|name| name == word)) {
            (_, Some(place)) => Ok(Expression::Parameter(place)),
            ("forward", _) => Ok(Expression::Forward),
            ("sqrt" | "exp" | "log", _) => {
                Ok(Expression::Unary(word.as_bytes()[0].into(), Box::new(self.bracketed(input)?)))
            }
            _ => {
                *input = start;
                self.unknown.set(Some(word));
                Err(ErrMode::Cut(ContextError::new()))
            }
        }
    }
}
