//! CSV files as desks really save them. Whatever can mean only one thing is read; whatever can mean
//! two stops the run with the flag that settles it.

mod cells;
mod clock;
mod columns;
mod dates;
mod echo;
mod fault;
mod locate;
mod markets;
mod numbers;
mod options;
mod reader;
mod shape;
mod stream;
mod survey;
mod times;
mod totals;
mod writer;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::{ArgMatches, FromArgMatches};

pub use cells::{Layout, Row};
pub use clock::{Clock, DayCount};
pub use columns::{Column, Kind, SYMBOL_HEADERS};
pub use fault::{Fault, Status};
pub use numbers::flag_number;
pub use options::{Flags, Options};
pub use stream::{Answers, Job, append};
pub use times::in_days;
pub use totals::Group;
pub use writer::{Sheet, Value, readable};

use dates::Moment;
use locate::Headers;
use markets::Markets;
use reader::{Reader, Record};
use shape::{Shape, title};

/// How many bad rows are named on standard error.
pub const FAULTS_TOLD: usize = 20;

/// Every command that reads a time also has this column.
const AS_OF: Column =
    Column::new("as_of", Kind::Date, "The row's valuation time").unfilled().optional();

/// Vendors' names for it in a file of quotes. In a book they may say when a position was opened.
const QUOTE_TIMES: &[&str] = &[
    "date",
    "datetime",
    "asofdate",
    "quotedate",
    "quotedatetime",
    "datadate",
    "valuationdate",
    "tradedate",
];

/// A command's columns, and the valuation time if it reads any times.
fn with_as_of(columns: &[Column]) -> Vec<Column> {
    let as_of = AS_OF.aliases(if locate::are_quotes(columns) { QUOTE_TIMES } else { &[] });
    let has_times = columns.iter().any(|column| column.kind == Kind::Time);
    columns.iter().copied().chain(has_times.then_some(as_of)).collect()
}

/// An open file whose first rows have been surveyed.
pub struct Table {
    reader: Reader,
    pub layout: Layout,
    first_rows: Vec<Record>,
}

impl Table {
    /// Opens the file that the command line names, for a command that reads these columns.
    pub fn open(matches: &ArgMatches, columns: &[Column]) -> Result<Self> {
        Self::open_with(matches, Flags::from_arg_matches(matches)?, columns)
    }

    /// The same, with these flags in place of the command line's.
    pub fn open_with(matches: &ArgMatches, flags: Flags, columns: &[Column]) -> Result<Self> {
        let columns = &with_as_of(columns);
        let mut options = Options::new(matches, flags, columns)?;
        let open = |path: &PathBuf| {
            Markets::open(columns, options.for_second_file(path))
                .with_context(|| format!("--market {}", path.display()))
        };
        let markets =
            matches.try_get_one::<PathBuf>("market").ok().flatten().map(open).transpose()?;
        options.joined = markets.as_ref().map(Markets::columns).unwrap_or_default();
        Self::with(columns, options, markets)
    }

    /// Opens another file of a run whose main file has the `main` columns.
    pub fn open_second(
        matches: &ArgMatches,
        main: &[Column],
        path: &Path,
        columns: &[Column],
    ) -> Result<Self> {
        Self::with(
            &with_as_of(columns),
            Options::new(matches, Flags::from_arg_matches(matches)?, &with_as_of(main))?
                .for_second_file(path),
            None,
        )
    }

    fn with(columns: &[Column], mut options: Options, markets: Option<Markets>) -> Result<Self> {
        let has_times = columns.last().is_some_and(|column| column.name == AS_OF.name);
        let names: Vec<_> = columns.iter().map(|column| options.header_of(column)).collect();
        let (mut reader, mut first_rows) =
            (Reader::open(&options.flags.file, &names, columns)?, Vec::new());
        reader.fill(&mut first_rows, survey::ROWS)?;
        fill_lacking(&reader, columns, &mut options);
        let derived = Shape::give(&mut reader, &mut first_rows, columns, &options)?;
        let (mut sources, unread_dates) =
            locate::locate(&Headers::new(&reader.header, columns, &options))?;
        sources
            .iter_mut()
            .for_each(|source| source.derived = source.field.is_some_and(|field| field < derived));
        let flags = &options.flags;
        let mut layout = Layout {
            sources,
            underlying: columns.iter().position(|column| column.name == "underlying"),
            has_percentages: !flags.percent.is_empty()
                || markets.as_ref().is_some_and(|markets| markets.layout.has_percentages),
            markets: markets.map(Box::new),
            width: reader.header.len(),
            decimal_mark: flags.decimal_mark,
            date_order: flags.date_order,
            as_of: None,
            unread_dates,
            clock: Clock::new(flags),
            clock_flag: flags.close.map(|_| "close").or(flags.day_count.map(|_| "day-count")),
            counted: false.into(),
        };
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
            if has_times && !options.is_second_file {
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
        reader.progress.set_draw_target(indicatif::ProgressDrawTarget::stderr());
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

    /// Ends the reading of a file that was loaded, and gives back how it was read.
    pub fn finish(self) -> Layout {
        self.reader.progress.finish_and_clear();
        self.layout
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
                row.check_whole()
                    .and_then(|()| read(&row))
                    .map_err(|fault| stop_at(record.line, &fault))?;
            }
            self.reader.fill(&mut records, survey::ROWS)?;
        }
        self.reader.progress.finish_and_clear();
        Ok(())
    }
}

/// Takes the spot and the valuation time from above the header, and then the defaults, if nothing else gives them.
fn fill_lacking(reader: &Reader, columns: &[Column], options: &mut Options) {
    let file = Headers::new(&reader.header, columns, options);
    let lacks = |name: &str| {
        file.candidates(name).is_empty()
            && columns.iter().any(|column| column.name == name && !options.gives(column))
    };
    let (spot, time) = (
        title::spot(&reader.titles).filter(|_| lacks("spot")),
        title::time(&reader.titles).filter(|_| lacks("as_of")),
    );
    let defaults: Vec<_> =
        options.flags.defaults.iter().filter(|(name, _)| lacks(name)).cloned().collect();
    if let Some(spot) = spot {
        tell(format_args!("note: taking the spot, {spot}, from the title"));
        options.fill("spot", spot.into());
    }
    if let Some(time) = time {
        tell(format_args!(
            "note: valuing at {time}, the last time of trading by the title's date; after a holiday, give --as-of"
        ));
        options.flags.as_of = Some(time);
    }
    for (name, value) in defaults.into_iter().filter(|(name, _)| *name != "spot" || spot.is_none())
    {
        options.fill(name, value);
    }
}

/// The error that ends a run at a bad row.
pub fn stop_at(line: u64, fault: &Fault) -> anyhow::Error {
    anyhow!("line {line}, {}", fault.describe())
}

/// Names the first of the rows that a command's totals leave out, and counts them all.
pub fn tell_left_out<'a>(faults: impl ExactSizeIterator<Item = (u64, &'a Fault)>, rows: usize) {
    let count = faults.len();
    faults
        .take(FAULTS_TOLD)
        .for_each(|(line, fault)| tell(format_args!("line {line}, {}", fault.describe())));
    if count > 0 {
        tell(format_args!("{count} of {rows} rows are left out"));
    }
}

/// Writes a line to standard error. If that is closed, there is nobody left to tell.
pub fn tell(message: std::fmt::Arguments<'_>) {
    let _ = writeln!(std::io::stderr(), "{message}");
}
