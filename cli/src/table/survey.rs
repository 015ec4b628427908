//! Settles how a file writes numbers and dates from its first rows, or stops if they leave it open.

use std::sync::atomic::Ordering;

use anyhow::{Result, bail, ensure};

use super::cells::{Layout, Row};
use super::columns::Kind;
use super::dates::{DateOrder, Moment};
use super::numbers::{DecimalMark, Evidence, evidence};
use super::reader::Record;
use super::times::pairs;

/// How many rows are looked at before any is written.
pub const ROWS: usize = 1000;

/// Each cell that holds a number or a date, with each half of a pair as a cell of its own if `lists`.
fn samples<'a>(
    layout: &'a Layout,
    records: &'a [Record],
    lists: bool,
) -> impl Iterator<Item = (Kind, &'a str)> {
    let cells = records.iter().flat_map(move |record| {
        let row = Row { layout, record };
        layout
            .sources
            .iter()
            .filter(|source| !source.derived)
            .map(move |source| (source.column.kind, row.cell(source)))
    });
    cells.filter(|(kind, text)| *kind != Kind::Word && !text.is_empty()).flat_map(
        move |(kind, text)| {
            pairs(if kind.is_list() && lists { text } else { "" })
                .flatten()
                .flat_map(|(time, amount)| [(Kind::Time, time), (Kind::Number, amount)])
                .chain((!kind.is_list()).then_some((kind, text)))
        },
    )
}

/// The decimal mark, or `None` if no number has one that matters.
pub fn decimal_mark(layout: &Layout, records: &[Record], separator: u8) -> Option<DecimalMark> {
    let (mut points, mut commas, mut ambiguous_commas) = (0, 0, 0);
    for (_, text) in samples(layout, records, false) {
        match evidence(text) {
            Evidence::Only(DecimalMark::Point) => points += 1,
            Evidence::Only(DecimalMark::Comma) => commas += 1,
            Evidence::Ambiguous if text.contains(',') => ambiguous_commas += 1,
            _ => {}
        }
    }
    match (points, commas) {
        // Where commas part the fields, 1.234 has a decimal point.
        (0, 0) => (separator == b',' && ambiguous_commas == 0).then_some(DecimalMark::Point),
        // A few strays are bad rows; more mean that neither mark can be trusted.
        _ if points >= 4 * commas => Some(DecimalMark::Point),
        _ if commas >= 4 * points => Some(DecimalMark::Comma),
        _ => None,
    }
}

/// Whether a vol, a rate or a cost is written with a percent sign.
pub fn has_percent_signs(layout: &Layout, records: &[Record]) -> bool {
    samples(layout, records, false).any(|(kind, text)| kind.has_shares() && text.contains('%'))
}

/// The order of day and month, if some date allows only one.
pub fn date_order(layout: &Layout, records: &[Record]) -> Result<Option<DateOrder>> {
    let only = |order, other| {
        samples(layout, records, true).find(|(kind, text)| {
            matches!(kind, Kind::Time | Kind::Date)
                && text.contains(['/', '-'])
                && Moment::read_in(text, order).is_some()
                && Moment::read_in(text, other).is_none()
        })
    };
    match (only(DateOrder::Dmy, DateOrder::Mdy), only(DateOrder::Mdy, DateOrder::Dmy)) {
        (Some((_, day_first)), Some((_, month_first))) => bail!(
            "{day_first} has its day first and {month_first} its month: say which is right with --date-order dmy or --date-order mdy"
        ),
        (day_first, month_first) => {
            Ok(day_first.map(|_| DateOrder::Dmy).or(month_first.map(|_| DateOrder::Mdy)))
        }
    }
}

/// Whether the first row is valued at a time in UTC, which is seldom the exchange's own, and has a date alone.
pub fn counts_closes_in_utc(layout: &Layout, records: &[Record]) -> bool {
    let Some(record) = records.first() else { return false };
    let as_of = Row { layout, record }.moment(layout.sources.len() - 1).ok().or(layout.as_of);
    let is_date_alone = |(kind, text)| {
        kind == Kind::Time
            && Moment::read(text, layout.date_order)
                .is_ok_and(|date| date.is_some_and(|date| date.time.is_none()))
    };
    as_of.and_then(|as_of| as_of.time?.offset) == Some(0)
        && samples(layout, &records[..1], true).any(is_date_alone)
}

/// Refuses a flag for a column that has no gap for it to fill.
pub fn check_gap(layout: &Layout, records: &[Record], column: usize, flag: &str) -> Result<()> {
    let source = &layout.sources[column];
    let has_gap = records.iter().any(|record| Row { layout, record }.cell(source).is_empty());
    ensure!(
        has_gap || source.field.is_none() || records.len() >= ROWS,
        "--{flag} is only for where the file has no {}, and every row has one",
        source.column.name
    );
    Ok(())
}

/// Refuses a value on the command line that is unreadable, or that no row would use.
pub fn check_fillers(layout: &Layout, records: &[Record]) -> Result<()> {
    for (index, source) in
        layout.sources.iter().enumerate().filter(|(_, source)| source.filler.is_some())
    {
        let flag = source.column.flag().unwrap_or_default();
        check_gap(layout, records, index, &flag)?;
        // A date is counted from each row's own time, and is checked with the rows.
        let by_row = source.column.kind.has_times() && layout.has(layout.sources.len() - 1);
        if !by_row && let Err(fault) = (Row { layout, record: &Record::default() }).check(index) {
            bail!("--{flag}: {}", fault.describe());
        }
        source.filler_used.store(false, Ordering::Relaxed);
    }
    Ok(())
}
