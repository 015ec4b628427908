//! Finds a command's columns in a file.

use anyhow::{Result, bail, ensure};
use csv::ByteRecord;

use super::columns::{Column, Source, missing, other_remedy, simplified};
use super::options::Options;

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

/// A column's place in the file, and its header as written.
type Header = (usize, String);

/// Matches a command's columns with a file's headers and the command line. Also gives the place and the
/// header of each column that nothing reads, and that may be the valuation time.
pub fn locate(
    columns: &[Column],
    header: &ByteRecord,
    options: &Options,
) -> Result<(Vec<Source>, Vec<Header>)> {
    let mut headers: Vec<String> = header.iter().map(simplified).collect();
    for ignored in &options.flags.ignore {
        ensure!(
            headers.contains(&simplified(ignored.as_bytes())),
            "--ignore {ignored}: the file has no such column"
        );
        headers
            .iter_mut()
            .filter(|name| **name == simplified(ignored.as_bytes()))
            .for_each(String::clear);
    }
    let mut sources = Vec::new();
    for column in columns {
        let (name, wanted) = (column.name, options.header_of(column));
        let theirs = simplified(wanted.as_bytes());
        let mut places = (0..headers.len()).filter(|&place| headers[place] == theirs);
        // A header that --column gave to another of our names is no longer this column's.
        let field = places.next().filter(|_| wanted != name || !options.renames_from(name));
        ensure!(
            field.is_none() || places.next().is_none(),
            "the header has two columns named {wanted}"
        );
        ensure!(
            field.is_some() || wanted == name,
            "--column {name}={wanted}: the file has no column {wanted}"
        );
        let (filler, [percent, days]) = (options.filler(column), options.declared(column));
        ensure!(
            field.is_some() || filler.is_some() || percent.or(days).is_none(),
            "a flag gives the unit of {name}, but the file has no such column"
        );
        let days =
            days.or((!OTHER_TIME_UNITS.iter().any(|unit| theirs.contains(unit))).then_some(false));
        sources.push(Source {
            column: *column,
            field,
            filler,
            filler_used: false.into(),
            percent,
            days,
        });
    }

    let unread: Vec<_> = (0..headers.len())
        .filter(|&place| sources.iter().all(|source| source.field != Some(place)))
        .collect();
    let written = |place: usize| String::from_utf8_lossy(&header[place]).into_owned();
    for Source { column, .. } in
        sources.iter().filter(|source| source.field.is_none() && source.filler.is_none())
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
                && (other.field.is_some() || other.filler.is_some())
        };
        ensure!(column.optional || sources.iter().any(stands_in), "{}", missing(column));
    }
    let has_quotes = columns.iter().any(|column| column.input == Some(bsnn::Input::Price));
    let is_date = |place: &usize| {
        let name = headers[*place].trim_matches(['[', ']']);
        DATE_HEADERS.contains(&name) || has_quotes && TRADE_DATE_HEADERS.contains(&name)
    };
    Ok((sources, unread.into_iter().filter(is_date).map(|place| (place, written(place))).collect()))
}
