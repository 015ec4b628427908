//! Reading a row's cells as numbers and words.

use std::sync::atomic::{AtomicBool, Ordering};

use bsnn::{Range, Unit};

use super::clock::Clock;
use super::columns::{Kind, Source, missing};
use super::dates::{DateOrder, Moment};
use super::fault::{Fault, Status};
use super::markets::Markets;
use super::numbers::{self, DecimalMark, Evidence, Number};
use super::reader::{Record, used_fields};
use super::shape::underlying_of;

const YES_OR_NO: [(&str, bool); 8] = [
    ("yes", true),
    ("no", false),
    ("Y", true),
    ("N", false),
    ("true", true),
    ("false", false),
    ("1", true),
    ("0", false),
];

/// How a file's rows are to be read.
pub struct Layout {
    /// One for each of the command's columns, in order. If any is a time, `as_of` comes last.
    pub sources: Vec<Source>,
    /// The place of the column of that name, if the command has it.
    pub underlying: Option<usize>,
    pub markets: Option<Box<Markets>>,
    pub has_percentages: bool,
    pub width: usize,
    pub decimal_mark: Option<DecimalMark>,
    pub date_order: Option<DateOrder>,
    /// The valuation time on the command line.
    pub as_of: Option<Moment>,
    /// The place and header of each unread column that may contradict it.
    pub unread_dates: Vec<(usize, String)>,
    pub clock: Clock,
    /// A flag that only matters if days or dates are counted, and whether any have been.
    pub clock_flag: Option<&'static str>,
    pub counted: AtomicBool,
}

/// Sets a flag that all threads share, without taking its cache line from them once it is set.
#[inline]
fn raise(flag: &AtomicBool) {
    if !flag.load(Ordering::Relaxed) {
        flag.store(true, Ordering::Relaxed);
    }
}

impl Layout {
    /// Whether the file, the command line or the markets give a column.
    #[inline]
    pub fn has(&self, column: usize) -> bool {
        self.names(column)
            || self.markets.as_ref().is_some_and(|markets| markets.layout.names(column))
    }

    /// The same, without the markets.
    #[inline]
    pub(super) fn names(&self, column: usize) -> bool {
        self.sources[column].field.is_some() || self.sources[column].filler.is_some()
    }

    pub(super) fn mark_counted(&self) {
        raise(&self.counted);
    }

    /// Once every row has been read, refuses a flag that changed nothing.
    pub fn check_flags_used(&self) -> anyhow::Result<()> {
        let unused = |source: &&Source| {
            source.filler.is_some() && !source.filler_used.load(Ordering::Relaxed)
        };
        let filler = self.sources.iter().find(unused).and_then(|source| source.column.flag());
        let clock =
            self.clock_flag.filter(|_| !self.counted.load(Ordering::Relaxed)).map(String::from);
        filler
            .or(clock)
            .map_or(Ok(()), |flag| anyhow::bail!("--{flag} was given, but no row needs it"))
    }

    /// Stops the run unless an optional column is given.
    pub fn require(&self, column: usize) -> anyhow::Result<()> {
        anyhow::ensure!(self.has(column), "{}", missing(&self.sources[column].column));
        Ok(())
    }
}

/// One row. Columns are given by their place in the command's list.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub layout: &'a Layout,
    pub record: &'a Record,
}

/// A cell's text, with the ways of writing that apply to it.
#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    pub column: usize,
    pub text: &'a str,
    pub mark: Option<DecimalMark>,
    pub order: Option<DateOrder>,
}

impl<'a> Row<'a> {
    /// The text that the file itself has for a column.
    #[inline]
    pub(super) fn cell(&self, source: &Source) -> &'a str {
        let text = source.field.map_or("", |field| self.field(field));
        if matches!(source.column.kind, Kind::Number | Kind::Share(_))
            && numbers::is_placeholder(text)
        {
            ""
        } else {
            text
        }
    }

    #[inline]
    pub(super) fn field(&self, field: usize) -> &'a str {
        str::from_utf8(self.record.fields.get(field).unwrap_or_default())
            .map_or("\u{fffd}", str::trim)
    }

    #[inline]
    pub(super) fn get(&self, column: usize) -> Cell<'a> {
        let source = &self.layout.sources[column];
        let (text, order) = (self.cell(source), self.layout.date_order);
        if text.is_empty() {
            if let Some(markets) = &self.layout.markets
                && Some(column) != self.layout.underlying
                && let Some(cell) = markets
                    .of(self)
                    .map(|market| market.get(column))
                    .filter(|cell| !cell.text.is_empty())
            {
                return cell;
            } else if let Some(filler) = &source.filler {
                raise(&source.filler_used);
                return Cell { column, text: filler.trim(), mark: Some(DecimalMark::Point), order };
            }
        }
        Cell {
            column,
            text,
            mark: if source.derived { Some(DecimalMark::Point) } else { self.layout.decimal_mark },
            order,
        }
    }

    /// A cell's text.
    pub fn text(&self, column: usize) -> &'a str {
        self.get(column).text
    }

    /// The name of its underlying, in capitals, or nothing.
    pub fn underlying(&self) -> String {
        self.layout.underlying.map_or(String::new(), |column| underlying_of(self.text(column)))
    }

    /// Its own valuation time, as it is written.
    pub fn time_text(&self) -> &'a str {
        self.text(self.layout.sources.len() - 1)
    }

    /// Its row in the file of markets.
    pub fn market(&self) -> Option<Row<'a>> {
        self.layout.markets.as_ref()?.of(self)
    }

    /// Whether the row itself has a value in a column.
    pub fn is_written(&self, column: usize) -> bool {
        !self.cell(&self.layout.sources[column]).is_empty()
    }

    /// A fault in a column.
    #[cold]
    pub fn fault(&self, column: usize, status: Status, why: impl ToString) -> Fault {
        Fault { status: Some(status), ..self.doubt(column, why) }
    }

    /// A cell that can be read in two ways, which stops the run.
    #[cold]
    pub fn doubt(&self, column: usize, why: impl ToString) -> Fault {
        let cell = (self.layout.sources[column].column.name, self.get(column).text.to_owned());
        Fault { status: None, cell: Some(cell), why: why.to_string() }
    }

    /// The engine's refusal, tied to the column of the input at fault.
    #[cold]
    pub fn refusal(&self, error: bsnn::Error) -> Fault {
        let status = Status::Refused(error.cause());
        match self
            .layout
            .sources
            .iter()
            .position(|source| error.input().is_some() && source.column.input == error.input())
        {
            Some(column) => self.fault(column, status, error),
            None => Fault::new(status, error.to_string()),
        }
    }

    /// Refuses a row whose cells may have shifted, or that lacks its market.
    #[inline]
    pub fn check_whole(&self) -> Result<(), Fault> {
        self.check_alignment()?;
        match self.layout.markets.as_ref().zip(self.layout.underlying) {
            Some((markets, column)) if markets.of(self).is_none() => {
                Err(self.fault(column, Status::NoMarket, "the file of markets has no row for it"))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    pub(super) fn check_alignment(&self) -> Result<(), Fault> {
        let (fields, width) = (&self.record.fields, self.layout.width);
        if let Some([count, width]) = self.record.misfit {
            return Err(Fault::new(
                Status::Misaligned,
                format!("the line has {count} cells where the header has {width}"),
            ));
        }
        if fields.len() > width && used_fields(fields) > width {
            let why = format!(
                "the row has {} cells where the header has {width} (is a separator inside an unquoted value?)",
                used_fields(fields)
            );
            return Err(Fault::new(Status::Misaligned, why));
        }
        // Leaving off empty lists at the end is safe: had they shifted, they would be no number.
        let is_list = |field| {
            self.layout
                .sources
                .iter()
                .any(|source| source.column.kind.is_list() && source.field == Some(field))
        };
        if !(fields.len()..width).all(is_list) {
            let why =
                format!("the row has only {} cells where the header has {width}", fields.len());
            return Err(Fault::new(Status::Misaligned, why));
        }
        Ok(())
    }

    /// Reads a cell as its column's kind, only to see whether that works.
    pub(super) fn check(&self, column: usize) -> Result<(), Fault> {
        match self.layout.sources[column].column.kind {
            Kind::Word => Ok(()),
            Kind::Flag => self.flag(column).map(drop),
            kind if kind.is_list() => self.list(column, f64::INFINITY, |_, _| {}).map(drop),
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
        choice.map(|(_, choice)| *choice).ok_or_else(|| self.not_one_of(column, &names()))
    }

    /// The choice whose place the cell's word has among those of the column's input.
    #[inline]
    pub fn choice<T: Copy>(&self, column: usize, choices: &[T]) -> Result<T, Fault> {
        let input = self.layout.sources[column].column.input;
        let words = || {
            if let Some(Unit::Word(words)) = input.map(bsnn::Input::unit) {
                words.join(", ")
            } else {
                String::new()
            }
        };
        input
            .and_then(|input| input.word(self.text(column)))
            .map(|place| choices[place])
            .ok_or_else(|| self.not_one_of(column, &words()))
    }

    fn not_one_of(&self, column: usize, words: &str) -> Fault {
        let status =
            if self.text(column).is_empty() { Status::Missing } else { Status::Unreadable };
        self.fault(column, status, format!("not one of {words}"))
    }

    /// Yes or no, where an empty cell is no.
    #[inline]
    pub fn flag(&self, column: usize) -> Result<bool, Fault> {
        if self.text(column).is_empty() { Ok(false) } else { self.word(column, &YES_OR_NO) }
    }

    /// A number that must be there. For a time, that is years.
    #[inline]
    pub fn number(&self, column: usize) -> Result<f64, Fault> {
        self.optional(column)?.ok_or_else(|| {
            let remedy = self.layout.sources[column]
                .column
                .flag()
                .map(|flag| format!(" (--{flag} fills gaps)"));
            self.fault(column, Status::Missing, format!("no value{}", remedy.unwrap_or_default()))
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
            Kind::Time | Kind::Period => self.years(cell),
            Kind::Share(limits) => self.share(cell, limits),
            _ => self.read(cell).map(|number| number.value),
        }
        .map(Some)
    }

    #[inline]
    pub(super) fn read(&self, cell: Cell<'_>) -> Result<Number, Fault> {
        let mark = match cell.mark {
            Some(mark) => mark,
            None => match numbers::evidence(cell.text) {
                Evidence::Only(mark) => mark,
                Evidence::None => DecimalMark::Point,
                Evidence::Ambiguous => return Err(self.doubt(cell.column, "the mark in it may part decimals or thousands: say which with --decimal-mark point or --decimal-mark comma")),
            },
        };
        numbers::read(cell.text, mark).ok_or_else(|| match numbers::evidence(cell.text) {
            Evidence::Only(_) => self.fault(
                cell.column,
                Status::Unreadable,
                "its decimal mark is not the one that the other numbers have",
            ),
            _ => self.fault(cell.column, Status::Unreadable, "not a number"),
        })
    }

    #[inline]
    pub(super) fn share(&self, cell: Cell<'_>, limits: [Range; 2]) -> Result<f64, Fault> {
        let usual = limits[usize::from(self.layout.has_percentages)];
        let Number { value, percent } = self.read(cell)?;
        match self.layout.sources[cell.column].percent {
            Some(true) if !percent => Ok(numbers::hundredth(value)),
            None if !percent && !usual.contains(value) && value.is_finite() => {
                let name = self.layout.sources[cell.column].column.name;
                Err(self.doubt(cell.column, format!("outside {usual}, so the column may hold percentages: say which with --percent {name} or --decimal {name}")))
            }
            _ => Ok(value),
        }
    }
}
