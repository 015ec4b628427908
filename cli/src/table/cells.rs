//! Reading a row's cells as numbers, words, times and dividends.

use bsnn::{Dividend, MAX_DIVIDENDS};

use super::columns::{Kind, Source, missing};
use super::dates::{DateOrder, DayCount, Moment};
use super::numbers::{self, DecimalMark, Evidence, Number};
use super::reader::{Record, used_fields};

/// Whether a number of years is more likely a date: a spreadsheet's serial number for one in this
/// century, or YYMMDD, or YYYYMM.
fn looks_like_date(years: f64) -> bool {
    let digits = years as u32;
    let [first, middle, last] = [digits / 10_000, digits / 100 % 100, digits % 100];
    let six_digits = (10..100).contains(&first)
        && ((1..=12).contains(&middle) && (1..=31).contains(&last)
            || first == 20 && (1..=12).contains(&last));
    (36_526..73_051).contains(&digits) || six_digits
}

/// Why a row has no answer.
#[derive(Clone)]
pub struct Fault {
    /// The column and the value at fault.
    pub cell: Option<(&'static str, String)>,
    pub why: String,
    /// Whether it puts the reading of the whole file in doubt, so that the run must stop.
    pub stops_run: bool,
}

impl Fault {
    pub fn describe(&self) -> String {
        match &self.cell {
            Some((column, value)) => format!(
                "column {column}, value {:?}: {}",
                value.chars().take(60).collect::<String>(),
                self.why
            ),
            None => self.why.clone(),
        }
    }
}

/// How a file's rows are to be read.
pub struct Layout {
    /// One for each of the command's columns, in order.
    pub sources: Vec<Source>,
    /// For each, whether its bare numbers were declared to be percentages, or not to be.
    pub percent: Vec<Option<bool>>,
    pub has_percentages: bool,
    pub width: usize,
    pub decimal_mark: Option<DecimalMark>,
    pub date_order: Option<DateOrder>,
    pub as_of: Option<Moment>,
    pub day_count: DayCount,
}

impl Layout {
    /// Whether the file or the command line gives a column.
    pub fn has(&self, column: usize) -> bool {
        self.sources[column].field.is_some() || self.sources[column].filler.is_some()
    }

    /// Stops the run unless an optional column is given.
    pub fn require(&self, column: usize) -> anyhow::Result<()> {
        anyhow::ensure!(self.has(column), "{}", missing(&self.sources[column].column));
        Ok(())
    }
}

/// The `time:amount` pairs of a dividends cell; `None` for a part that is not one.
pub fn pairs(text: &str) -> impl Iterator<Item = Option<(&str, &str)>> {
    text.split([' ', ';', '\n'])
        .filter(|pair| !pair.is_empty())
        .map(|pair| pair.strip_suffix(',').unwrap_or(pair).rsplit_once(':'))
}

/// One row. Columns are given by their place in the command's list.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub layout: &'a Layout,
    pub record: &'a Record,
}

/// A cell's text, with the decimal mark that applies to it.
#[derive(Clone, Copy)]
struct Cell<'a> {
    column: usize,
    text: &'a str,
    mark: Option<DecimalMark>,
}

impl<'a> Row<'a> {
    /// The text that the file itself has for a column.
    #[inline]
    pub(super) fn cell(&self, source: &Source) -> &'a str {
        let bytes =
            source.field.and_then(|field| self.record.fields.get(field)).unwrap_or_default();
        str::from_utf8(bytes).map_or("\u{fffd}", str::trim)
    }

    #[inline]
    fn get(&self, column: usize) -> Cell<'a> {
        let source = &self.layout.sources[column];
        match (self.cell(source), &source.filler) {
            ("", Some(filler)) => {
                Cell { column, text: filler.trim(), mark: Some(DecimalMark::Point) }
            }
            (text, _) => Cell { column, text, mark: self.layout.decimal_mark },
        }
    }

    /// A cell's text.
    pub fn text(&self, column: usize) -> &'a str {
        self.get(column).text
    }

    /// Whether the row itself has a value in a column.
    pub fn is_written(&self, column: usize) -> bool {
        !self.cell(&self.layout.sources[column]).is_empty()
    }

    /// A fault in a column.
    #[cold]
    pub fn fault(&self, column: usize, why: impl ToString) -> Fault {
        Fault {
            cell: Some((self.layout.sources[column].column.name, self.get(column).text.to_owned())),
            why: why.to_string(),
            stops_run: false,
        }
    }

    #[cold]
    fn doubt(&self, column: usize, why: impl ToString) -> Fault {
        Fault { stops_run: true, ..self.fault(column, why) }
    }

    /// The engine's refusal, tied to the column that its message begins with.
    #[cold]
    pub fn refusal(&self, error: bsnn::Error) -> Fault {
        let mut why = error.to_string();
        if why.ends_with("box") {
            why.push_str(", which bsnn inspect shows");
        }
        match self
            .layout
            .sources
            .iter()
            .position(|source| why.split(' ').next() == Some(source.column.name))
        {
            Some(column) => self.fault(column, why),
            None => Fault { cell: None, why, stops_run: false },
        }
    }

    /// Refuses a row whose cells may have shifted.
    #[inline]
    pub fn check_width(&self) -> Result<(), Fault> {
        let (fields, width) = (&self.record.fields, self.layout.width);
        if fields.len() > width && used_fields(fields) > width {
            let why = format!(
                "the row has {} cells where the header has {width} (is a separator inside an unquoted value?)",
                used_fields(fields)
            );
            return Err(Fault { cell: None, why, stops_run: false });
        }
        // Leaving off empty dividends at the end is safe: had they shifted, they would be no number.
        let is_last_and_missing = |source: &Source| {
            source.column.kind == Kind::Schedule
                && source.field == Some(fields.len())
                && fields.len() + 1 == width
        };
        if fields.len() < width && !self.layout.sources.iter().any(is_last_and_missing) {
            let why =
                format!("the row has only {} cells where the header has {width}", fields.len());
            return Err(Fault { cell: None, why, stops_run: false });
        }
        Ok(())
    }

    /// Reads a cell as its column's kind, only to see whether that works.
    pub(super) fn check(&self, column: usize) -> Result<(), Fault> {
        match self.layout.sources[column].column.kind {
            Kind::Word => Ok(()),
            Kind::Schedule => self.dividends(column, None, &mut Vec::new()),
            Kind::Date => self.moment(column).map(drop),
            _ => self.optional(column).map(drop),
        }
    }

    /// The choice whose name, in any case, the cell holds.
    #[inline]
    pub fn word<T: Copy>(&self, column: usize, choices: &[(&str, T)]) -> Result<T, Fault> {
        let text = self.get(column).text;
        let names = || choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
        let choice = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        choice
            .map(|(_, choice)| *choice)
            .ok_or_else(|| self.fault(column, format!("not one of {}", names())))
    }

    /// A number that must be there. For a time, that is years.
    #[inline]
    pub fn number(&self, column: usize) -> Result<f64, Fault> {
        self.optional(column)?.ok_or_else(|| {
            self.fault(
                column,
                match self.layout.sources[column].column.flag {
                    "" => "no value".to_owned(),
                    flag => format!("no value (--{flag} fills gaps)"),
                },
            )
        })
    }

    /// A number, or `default` if the file lacks the whole column. A gap in it is still a fault.
    #[inline]
    pub fn number_or(&self, column: usize, default: f64) -> Result<f64, Fault> {
        if self.layout.has(column) { self.number(column) } else { Ok(default) }
    }

    /// A number, or `None` for an empty cell.
    #[inline]
    pub fn optional(&self, column: usize) -> Result<Option<f64>, Fault> {
        let cell = self.get(column);
        match self.layout.sources[column].column.kind {
            _ if cell.text.is_empty() => return Ok(None),
            Kind::Time => self.years(cell),
            Kind::Share(limits) => {
                self.share(cell, limits[usize::from(self.layout.has_percentages)])
            }
            _ => self.read(cell).map(|number| number.value),
        }
        .map(Some)
    }

    /// Appends the cash dividends. One that is dated the day of the `expiry` column, with no time, is
    /// no later than expiry.
    pub fn dividends(
        &self,
        column: usize,
        expiry: Option<usize>,
        into: &mut Vec<Dividend>,
    ) -> Result<(), Fault> {
        let cell = self.get(column);
        let expiry = expiry.filter(|_| self.layout.as_of.is_some() && !cell.text.is_empty());
        let expiry = expiry.map(|expiry| Ok((expiry, self.number(expiry)?))).transpose()?;
        // One more than the engine takes is enough for it to refuse the row.
        for pair in pairs(cell.text).take(MAX_DIVIDENDS + 1) {
            let (time, amount) = pair.ok_or_else(|| {
                self.fault(column, "write dividends as time:amount, such as 0.5:7 1.5:7")
            })?;
            let amount = self.read(Cell { text: amount, ..cell })?;
            if amount.percent {
                return Err(
                    self.fault(column, "a cash dividend is an amount of money, not a percentage")
                );
            }
            let when = Cell { text: time, ..cell };
            let mut time = self.years(when)?;
            if let Some((expiry, years)) = expiry
                && (0.0..1.0 / 360.0).contains(&(time - years))
                && let (Some(day), Some(end)) = (self.date(when)?, self.date(self.get(expiry))?)
                && day == end.day()
            {
                time = years;
            }
            into.push(Dividend { time, amount: amount.value });
        }
        Ok(())
    }

    pub fn moment(&self, column: usize) -> Result<Moment, Fault> {
        self.date(self.get(column))?.ok_or_else(|| self.fault(column, "not a date"))
    }

    #[inline]
    fn read(&self, cell: Cell<'_>) -> Result<Number, Fault> {
        let mark = match cell.mark {
            Some(mark) => mark,
            None => match numbers::evidence(cell.text) {
                Evidence::Only(mark) => mark,
                Evidence::None => DecimalMark::Point,
                Evidence::Ambiguous => return Err(self.doubt(cell.column, "the mark in it may part decimals or thousands: say which with --decimal-mark point or --decimal-mark comma")),
            },
        };
        numbers::read(cell.text, mark).ok_or_else(|| match numbers::evidence(cell.text) {
            Evidence::Only(_) => self
                .fault(cell.column, "its decimal mark is not the one that the other numbers have"),
            _ => self.fault(cell.column, "not a number"),
        })
    }

    #[inline]
    fn share(&self, cell: Cell<'_>, limit: f64) -> Result<f64, Fault> {
        let Number { value, percent } = self.read(cell)?;
        match self.layout.percent[cell.column] {
            Some(true) if !percent => Ok(numbers::hundredth(value)),
            None if !percent && value.abs() > limit && value.is_finite() => {
                let name = self.layout.sources[cell.column].column.name;
                Err(self.doubt(cell.column, format!("beyond {limit}, so the column may hold percentages: say which with --percent {name} or --decimal {name}")))
            }
            _ => Ok(value),
        }
    }

    #[inline]
    fn years(&self, cell: Cell<'_>) -> Result<f64, Fault> {
        let number = self.read(cell);
        // A number as large as 20270618 is a date.
        if !number.as_ref().is_ok_and(|number| number.value < 1e7)
            && let Some(moment) = self.date(cell)?
        {
            let as_of = self.layout.as_of.ok_or_else(|| {
                self.doubt(cell.column, "a date needs --as-of, the date to count it from")
            })?;
            return moment
                .years_since(as_of, self.layout.day_count)
                .map_err(|why| self.doubt(cell.column, why));
        }
        match number {
            Ok(Number { value, .. }) if looks_like_date(value) => Err(self.fault(
                cell.column,
                "this looks like a date saved as a number: write it as YYYY-MM-DD",
            )),
            Err(fault) if !fault.stops_run => {
                Err(self.fault(cell.column, "neither years nor a date"))
            }
            number => number.map(|number| number.value),
        }
    }

    fn date(&self, cell: Cell<'_>) -> Result<Option<Moment>, Fault> {
        read_date(cell.text, self.layout.date_order).map_err(|why| self.doubt(cell.column, why))
    }
}

/// A date, if the text is one. Fails if its meaning depends on an order that is not known.
pub fn read_date(text: &str, order: Option<DateOrder>) -> Result<Option<Moment>, &'static str> {
    let first = Moment::read(text, order.unwrap_or(DateOrder::Dmy));
    if order.is_some()
        || text.get(..4).is_some_and(|year| year.bytes().all(|byte| byte.is_ascii_digit()))
    {
        return Ok(first);
    }
    match (first, Moment::read(text, DateOrder::Mdy)) {
        (Some(first), Some(second)) if first != second => Err(
            "the day or the month may come first: say which with --date-order dmy or --date-order mdy",
        ),
        (first, second) => Ok(first.or(second)),
    }
}
