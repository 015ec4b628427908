//! Finds a command's columns in a file.

use anyhow::{Result, bail, ensure};
use csv::ByteRecord;

use super::columns::{Column, Source, missing, other_remedy, simplified};
use super::options::Options;
use super::tell;

/// Headers of columns that may say when each row is to be valued.
const DATE_HEADERS: [&str; 17] = [
    "date",
    "datetime",
    "time",
    "timestamp",
    "day",
    "asofdate",
    "asoftime",
    "quotedate",
    "quotetime",
    "quotedatetime",
    "datadate",
    "valuationdate",
    "pricingdate",
    "pricedate",
    "businessdate",
    "cobdate",
    "snapshotdate",
];
/// In a file of quotes these say so too. In a book they say when a position was opened.
const TRADE_DATE_HEADERS: [&str; 2] = ["tradedate", "tradingdate"];
/// Parts of a header that say its times are not years.
const OTHER_TIME_UNITS: [&str; 6] = ["day", "dte", "dtm", "week", "month", "hour"];

/// Whether these are the columns of a file of quotes, and not of a book.
pub fn are_quotes(columns: &[Column]) -> bool {
    let has = |input| columns.iter().any(|column| column.input == Some(input));
    has(bsnn::Input::Price) && !has(bsnn::Input::Quantity)
}

/// A column's place in the file, and its header as written.
type Header = (usize, String);

/// A file's headers, as a command's columns see them.
pub struct Headers<'a> {
    written: &'a ByteRecord,
    /// Simplified, and empty where ignored.
    pub names: Vec<String>,
    columns: &'a [Column],
    options: &'a Options,
}

impl<'a> Headers<'a> {
    pub fn new(written: &'a ByteRecord, columns: &'a [Column], options: &'a Options) -> Self {
        let is_ignored = |name: &String| {
            options.flags.ignore.iter().any(|ignored| simplified(ignored.as_bytes()) == *name)
        };
        let names = written
            .iter()
            .map(simplified)
            .map(|name| if is_ignored(&name) { String::new() } else { name });
        Self { written, names: names.collect(), columns, options }
    }

    fn written(&self, place: usize) -> String {
        String::from_utf8_lossy(&self.written[place]).into_owned()
    }

    /// The places that may be the command's column of this name.
    pub fn candidates(&self, name: &str) -> Vec<usize> {
        let Some(column) = self.columns.iter().find(|column| column.name == name && column.is_read)
        else {
            return Vec::new();
        };
        let wanted = self.options.header_of(column);
        let having = |is: &dyn Fn(&str) -> bool| {
            (0..self.names.len()).filter(|&place| is(&self.names[place])).collect::<Vec<_>>()
        };
        // A header that --column gave to another of our names is no longer this column's.
        let own = having(&|header| {
            header == simplified(wanted.as_bytes())
                && (wanted != name || !self.options.renames_from(name))
        });
        // What the user gave outranks a guess.
        if !own.is_empty()
            || wanted != name
            || self.options.gives(column)
            || column.outranked_by.iter().any(|other| !self.candidates(other).is_empty())
        {
            return own;
        }
        let is_free = |header: &str| {
            !self.options.renames_from(header)
                && self.columns.iter().all(|other| simplified(other.name.as_bytes()) != header)
        };
        let groups = [column.aliases].into_iter().chain(column.last_resorts.chunks(1));
        let mut found =
            groups.map(|names| having(&|header| names.contains(&header) && is_free(header)));
        found.find(|places| !places.is_empty()).unwrap_or_default()
    }

    /// The place of the command's column of this name. It asks which, if there are two.
    pub fn find(&self, name: &str) -> Result<Option<usize>> {
        match self.candidates(name)[..] {
            [first, second, ..] if self.names[first] == self.names[second] => {
                bail!("the header has two columns named {}", self.written(first))
            }
            [first, second, ..] => bail!(
                "{name} may be the column {0:?} or {1:?}: say which with --column {name}={0:?} or --column {name}={1:?}",
                self.written(first),
                self.written(second)
            ),
            ref places => Ok(places.first().copied()),
        }
    }
}

/// Matches a command's columns with a file's headers and the command line. Also gives the place and the
/// header of each column that nothing reads, and that may be the valuation time.
pub fn locate(file: &Headers<'_>) -> Result<(Vec<Source>, Vec<Header>)> {
    let (columns, options, headers) = (file.columns, file.options, &file.names);
    for ignored in &options.flags.ignore {
        let is_there =
            file.written.iter().any(|header| simplified(header) == simplified(ignored.as_bytes()));
        ensure!(is_there, "--ignore {ignored}: the file has no such column");
    }
    let (mut sources, mut guesses) = (Vec::new(), Vec::new());
    for column in columns {
        let (name, wanted, field) =
            (column.name, options.header_of(column), file.find(column.name)?);
        ensure!(
            field.is_some() || wanted == name,
            "--column {name}={wanted}: the file has no column {wanted}"
        );
        let theirs = field.map_or("", |field| &headers[field]);
        guesses.extend(
            field
                .filter(|_| theirs != simplified(wanted.as_bytes()))
                .map(|field| format!("{:?} as {name}", file.written(field))),
        );
        let (filler, [percent, days]) = (options.filler(column), options.declared(column));
        ensure!(
            field.is_some()
                || options.gives(column)
                || options.is_second_file
                || percent.or(days).is_none(),
            "a flag gives the unit of {name}, but the file has no such column"
        );
        let days =
            days.or((!OTHER_TIME_UNITS.iter().any(|unit| theirs.contains(unit))).then_some(false));
        sources.push(Source {
            column: *column,
            field,
            derived: false,
            filler,
            filler_used: false.into(),
            percent,
            days,
        });
    }

    let unread: Vec<_> = (0..headers.len())
        .filter(|&place| sources.iter().all(|source| source.field != Some(place)))
        .collect();
    let written = |place: usize| file.written(place);
    for Source { column, .. } in
        sources.iter().filter(|source| source.field.is_none() && !options.gives(&source.column))
    {
        if let Some(&place) = unread.iter().find(|&&place| column.resembles(&headers[place])) {
            let (name, theirs) = (column.name, written(place));
            let leave = if column.optional {
                format!(", or leave it out with --ignore {theirs:?}")
            } else {
                String::new()
            };
            bail!(
                "the file has no column {name}, but has {theirs:?}: read that with --column {name}={theirs:?}{}{leave}",
                other_remedy(column)
            );
        }
        let stands_in = |other: &Source| {
            column.unless.is_some()
                && other.column.input == column.unless
                && (other.field.is_some() || options.gives(&other.column))
        };
        ensure!(column.optional || sources.iter().any(stands_in), "{}", missing(column));
    }
    if !guesses.is_empty() {
        tell(format_args!("note: reading {}", guesses.join(", ")));
    }
    let is_date = |place: &usize| {
        let name = headers[*place].as_str();
        DATE_HEADERS.contains(&name) || are_quotes(columns) && TRADE_DATE_HEADERS.contains(&name)
    };
    Ok((sources, unread.into_iter().filter(is_date).map(|place| (place, written(place))).collect()))
}
