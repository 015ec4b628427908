//! Numbers as people and spreadsheets write them.

use clap::ValueEnum;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum DecimalMark {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Number {
    pub value: f64,
    /// Whether it was written with a percent sign, which `value` has taken into account.
    pub percent: bool,
}

/// A hundredth, rounded as if the decimal point had been moved in the text: 2.9 gives the bits of 0.029.
pub fn hundredth(value: f64) -> f64 {
    format!("{}e-2", zmij::Buffer::new().format(value)).parse().unwrap_or(value / 100.0)
}

/// Reads a number, allowing thousands separators, a currency or percent sign, and an accountant's brackets.
#[inline]
pub fn read(text: &str, mark: DecimalMark) -> Option<Number> {
    match text.parse() {
        Ok(value) if mark == DecimalMark::Point => Some(Number { value, percent: false }),
        _ => read_decorated(text, mark),
    }
}

/// Whether a cell is what vendors write for no number.
#[inline]
pub fn is_placeholder(text: &str) -> bool {
    text.len() <= 4
        && ["-", "--", "---", "–", "—", "n/a", "na", "#n/a"]
            .iter()
            .any(|mark| mark.eq_ignore_ascii_case(text))
}

/// A number on the command line.
pub fn flag_number(text: &str) -> Result<f64, &'static str> {
    read(text, DecimalMark::Point).map(|number| number.value).ok_or("not a number")
}

fn read_decorated(text: &str, mark: DecimalMark) -> Option<Number> {
    let (point, separator) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    fn plain(text: &str) -> &str {
        text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '$' | '€' | '£' | '¥' | '₹'))
    }
    let text = plain(text);
    let negated = text
        .strip_prefix('(')
        .and_then(|inner| inner.strip_suffix(')'))
        .or(text.strip_prefix(['-', '−']));
    let text = plain(negated.or(text.strip_prefix('+')).unwrap_or(text));
    let digits = text.strip_suffix('%').map_or(text, str::trim_end);

    let (whole, fraction) = digits
        .split_once(point)
        .map_or((digits, None), |(whole, fraction)| (whole, Some(fraction)));
    let mut groups = whole.split([separator, ' ', '\u{a0}', '\u{202f}', '\'', '’']).peekable();
    let mut cleaned = groups.next()?.to_owned();
    let can_lead = (1..=3).contains(&cleaned.len()) && !cleaned.starts_with('0');
    let mut has_thousands = cleaned.len() == 3;
    while let Some(group) = groups.next() {
        // In India's 1,07,458 only the last group has three digits.
        let is_lakh = group.len() == 2
            && groups.peek().is_some()
            && mark == DecimalMark::Point
            && !has_thousands;
        has_thousands |= group.len() == 3;
        (can_lead
            && (group.len() == 3 || is_lakh)
            && group.bytes().all(|byte| byte.is_ascii_digit()))
        .then(|| cleaned.push_str(group))?;
    }
    if let Some(fraction) = fraction {
        cleaned.push('.');
        cleaned.push_str(fraction);
    }
    let size: f64 = cleaned.parse().ok().filter(|_| !cleaned.starts_with(['-', '+']))?;
    let percent = digits.len() < text.len();
    let size = if percent { hundredth(size) } else { size };
    Some(Number { value: if negated.is_some() { -size } else { size }, percent })
}

/// What one cell shows about a file's decimal mark.
pub enum Evidence {
    None,
    Only(DecimalMark),
    /// It is a different number under each.
    Ambiguous,
}

pub fn evidence(text: &str) -> Evidence {
    match (read(text, DecimalMark::Point), read(text, DecimalMark::Comma)) {
        (Some(_), None) => Evidence::Only(DecimalMark::Point),
        (None, Some(_)) => Evidence::Only(DecimalMark::Comma),
        (Some(point), Some(comma)) if point.value.to_bits() != comma.value.to_bits() => {
            Evidence::Ambiguous
        }
        _ => Evidence::None,
    }
}

#[cfg(test)]
mod tests {
    use super::DecimalMark::{Comma, Point};
    use super::*;

    #[test]
    fn spellings_give_the_bits_of_the_plain_number() {
        for (text, mark, expected) in [
            ("2.9%", Point, 0.029),
            ("2,9 %", Comma, 0.029),
            ("1,234,567.5", Point, 1234567.5),
            ("1,07,458", Point, 107458.0),
            ("1.234,5", Comma, 1234.5),
            ("1\u{a0}234,5 €", Comma, 1234.5),
            ("-$1,200", Point, -1200.0),
            ("(250)", Point, -250.0),
            ("−0,5", Comma, -0.5),
            ("1,5E-03", Comma, 0.0015),
        ] {
            assert_eq!(read(text, mark).map(|number| number.value), Some(expected), "{text}");
        }
    }

    #[test]
    fn misplaced_separators_are_not_numbers() {
        for (text, mark) in [
            ("0,200", Point),
            ("1,23", Point),
            ("123,45,678", Point),
            ("1.5", Comma),
            ("1,2,3", Comma),
            ("--1", Point),
            ("(-1)", Point),
            ("%", Point),
            ("1 2", Point),
        ] {
            assert!(read(text, mark).is_none(), "{text}");
        }
    }
}
