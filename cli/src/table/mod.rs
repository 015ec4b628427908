//! CSV files as desks really save them. Whatever can mean only one thing is read; whatever can mean
//! two stops the run with the flag that settles it.

mod cells;
mod clock;
mod columns;
mod dates;
mod echo;
mod fault;
mod locate;
mod numbers;
mod options;
mod reader;
mod stream;
mod survey;
mod times;
mod totals;
mod writer;

use std::io::Write;

use anyhow::{Context, Result, anyhow, ensure};
use clap::ArgMatches;

pub use cells::{Layout, Row};
pub use clock::{Clock, DayCount};
pub use columns::{Column, Kind};
pub use fault::{Fault, Status};
pub use numbers::flag_number;
pub use options::{Flags, Options};
pub use stream::{Answers, Job, append};
pub use times::in_days;
pub use totals::Group;
pub use writer::{Sheet, Value};

use dates::Moment;
use reader::{Reader, Record};

/// Every command that reads a time also has this column.
const AS_OF: Column =
    Column::new("as_of", Kind::Date, "The row's valuation time").unfilled().optional();

/// An open file whose first rows have been surveyed.
pub struct Table {
    reader: Reader,
    pub layout: Layout,
    first_rows: Vec<Record>,
}

impl Table {
    /// Opens the file that the command line names, for a command that reads these columns.
    pub fn open(matches: &ArgMatches, columns: &[Column]) -> Result<Self> {
        let has_times = columns.iter().any(|column| column.kind == Kind::Time);
        let columns = &[columns, if has_times { &[AS_OF] } else { &[] }].concat();
        let options = Options::new(matches, columns)?;
        let flags = &options.flags;
        let names: Vec<_> = columns.iter().map(|column| options.header_of(column)).collect();
        let mut reader = Reader::open(&flags.file, &names)?;
        let (sources, unread_dates) = locate::locate(columns, &reader.header, &options)?;
        let mut layout = Layout {
            sources,
            has_percentages: !flags.percent.is_empty(),
            width: reader.header.len(),
            decimal_mark: flags.decimal_mark,
            date_order: flags.date_order,
            as_of: None,
            unread_dates,
            clock: Clock::new(flags),
            clock_flag: flags.close.map(|_| "close").or(flags.day_count.map(|_| "day-count")),
            counted: false.into(),
        };
        let mut first_rows = Vec::new();
        reader.fill(&mut first_rows, survey::ROWS)?;
        layout.decimal_mark = layout
            .decimal_mark
            .or_else(|| survey::decimal_mark(&layout, &first_rows, reader.separator));
        layout.has_percentages |= survey::has_percent_signs(&layout, &first_rows);
        if layout.date_order.is_none() {
            layout.date_order = survey::date_order(&layout, &first_rows)?;
        }
        if let Some(text) = &flags.as_of {
            let as_of = Moment::read(text, flags.date_order)
                .map_err(|why| anyhow!(why))
                .and_then(|date| date.context("not a date"));
            layout.as_of = Some(as_of.with_context(|| format!("--as-of {text}"))?);
            if has_times {
                survey::check_gap(&layout, &first_rows, columns.len() - 1, "as-of")?;
            }
        }
        if flags.close.is_none() && has_times && survey::counts_closes_in_utc(&layout, &first_rows)
        {
            tell(format_args!(
                "note: a date alone is taken at 16:00 UTC; --close 16:00-05:00 would be New York's close"
            ));
        }
        survey::check_fillers(&layout, &first_rows)?;
        Ok(Self { reader, layout, first_rows })
    }

    /// Reads the whole file into memory, for a command that must see every row before it answers any.
    pub fn load(&mut self, most: usize) -> Result<Vec<Row<'_>>> {
        loop {
            let mut more = Vec::new();
            self.reader.fill(&mut more, survey::ROWS)?;
            if more.is_empty() {
                return Ok(self
                    .first_rows
                    .iter()
                    .map(|record| Row { layout: &self.layout, record })
                    .collect());
            }
            self.first_rows.append(&mut more);
            ensure!(self.first_rows.len() <= most, "the file has more than {most} rows");
        }
    }

    /// Passes every row to `read`, for a command that appends nothing. Any bad row stops the run.
    pub fn read_all(
        mut self,
        most: usize,
        mut read: impl FnMut(&Row<'_>) -> Result<(), Fault>,
    ) -> Result<()> {
        let (mut count, mut records) = (0, self.first_rows);
        while !records.is_empty() {
            count += records.len();
            ensure!(count <= most, "the file has more than {most} rows");
            for record in &records {
                let row = Row { layout: &self.layout, record };
                row.check_width()
                    .and_then(|()| read(&row))
                    .map_err(|fault| stop_at(record.line, &fault))?;
            }
            self.reader.fill(&mut records, survey::ROWS)?;
        }
        self.reader.progress.finish_and_clear();
        Ok(())
    }
}

/// The error that ends a run at a bad row.
pub fn stop_at(line: u64, fault: &Fault) -> anyhow::Error {
    anyhow!("line {line}, {}", fault.describe())
}

/// Writes a line to standard error. If that is closed, there is nobody left to tell.
pub fn tell(message: std::fmt::Arguments<'_>) {
    let _ = writeln!(std::io::stderr(), "{message}");
}
