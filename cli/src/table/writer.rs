//! Writes results: CSV at full precision into a pipe or a file, an aligned table on a terminal.

use std::io::IsTerminal;

use super::numbers::{self, DecimalMark};

/// One cell of output.
#[derive(Clone, Copy)]
pub enum Value<'a> {
    Empty,
    Number(f64),
    /// Text, which a spreadsheet must not take for a formula.
    Text(&'a [u8]),
}

impl Value<'_> {
    /// A number, or an empty cell for NaN.
    #[inline]
    pub fn known(number: f64) -> Self {
        if number.is_nan() { Self::Empty } else { Self::Number(number) }
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.as_bytes())
    }
}

impl From<f64> for Value<'_> {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

/// Rows on their way out.
pub enum Sheet {
    Csv(Vec<u8>),
    Table(Vec<Vec<String>>),
}

impl Sheet {
    /// An empty sheet of the kind that standard output wants.
    pub fn for_output() -> Self {
        if std::io::stdout().is_terminal() {
            Self::Table(Vec::new())
        } else {
            Self::Csv(Vec::new())
        }
    }

    #[inline]
    pub fn push<'a>(&mut self, row: impl IntoIterator<Item = Value<'a>>) {
        match self {
            Self::Csv(bytes) => {
                for value in row {
                    match value {
                        Value::Empty => {}
                        // Adding zero turns −0 into 0.
                        Value::Number(number) => bytes
                            .extend_from_slice(zmij::Buffer::new().format(number + 0.0).as_bytes()),
                        Value::Text(text) => push_text(bytes, text),
                    }
                    bytes.push(b',');
                }
                bytes.pop();
                bytes.push(b'\n');
            }
            Self::Table(rows) => rows.push(row.into_iter().map(readable).collect()),
        }
    }

    /// Widens `widths` to fit a table's columns.
    pub fn measure(&self, widths: &mut Vec<usize>) {
        let Self::Table(rows) = self else { return };
        for row in rows {
            widths.resize(widths.len().max(row.len()), 0);
            widths
                .iter_mut()
                .zip(row)
                .for_each(|(width, cell)| *width = cell.chars().count().min(24).max(*width));
        }
    }

    /// The bytes to write.
    pub fn render(self, widths: &[usize]) -> Vec<u8> {
        let line = |row: Vec<String>| {
            let last = row.len().saturating_sub(1);
            let cells = row.iter().zip(widths).enumerate().map(|(index, (cell, &width))| {
                if index == last && cell.parse::<f64>().is_err() {
                    cell.clone()
                } else {
                    format!("{cell:>width$}")
                }
            });
            cells.collect::<Vec<_>>().join("  ") + "\n"
        };
        match self {
            Self::Csv(bytes) => bytes,
            Self::Table(rows) => rows.into_iter().map(line).collect::<String>().into_bytes(),
        }
    }

    /// The bytes of a sheet that is a whole table.
    pub fn finish(self) -> Vec<u8> {
        let mut widths = Vec::new();
        self.measure(&mut widths);
        self.render(&widths)
    }
}

#[inline]
fn push_text(bytes: &mut Vec<u8>, text: &[u8]) {
    let is_number = |text: &str| {
        [DecimalMark::Point, DecimalMark::Comma]
            .into_iter()
            .any(|mark| numbers::read(text, mark).is_some_and(|number| number.value.is_finite()))
    };
    let is_formula = matches!(text.trim_ascii_start().first(), Some(b'=' | b'+' | b'-' | b'@'))
        && !str::from_utf8(text).is_ok_and(|text| is_number(text) || numbers::is_placeholder(text));
    // Semicolons and tabs are quoted too: a spreadsheet may split on them, and start a formula after one.
    let quoted = text.iter().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b';' | b'\t'));
    if !is_formula && !quoted {
        return bytes.extend_from_slice(text);
    }
    bytes.push(b'"');
    bytes.extend(is_formula.then_some(b'\''));
    for &byte in text {
        bytes.extend((byte == b'"').then_some(byte));
        bytes.push(byte);
    }
    bytes.push(b'"');
}

/// Six significant digits, and no control characters.
pub fn readable(value: Value<'_>) -> String {
    match value {
        Value::Empty => String::new(),
        Value::Number(0.0) => "0".into(),
        Value::Number(number) if (1e-4..1e12).contains(&number.abs()) => {
            format!("{number:.*}", (5.0 - number.abs().log10().floor()).max(0.0) as usize)
        }
        Value::Number(number) => format!("{number:.3e}"),
        Value::Text(text) => String::from_utf8_lossy(text).replace(char::is_control, " "),
    }
}
