//! Settles how a file writes numbers and dates from its first rows, or stops if they leave it open.

use anyhow::{Result, bail, ensure};

use super::cells::{Layout, Row, pairs};
use super::columns::Kind;
use super::dates::{DateOrder, Moment};
use super::numbers::{DecimalMark, Evidence, evidence};
use super::reader::Record;

/// How many rows are looked at before any is written.
pub const ROWS: usize = 1000;

/// Each cell that holds a number or a date, with each half of a dividend as a cell of its own.
fn samples<'a>(layout: &'a Layout, records: &'a [Record]) -> impl Iterator<Item = (Kind, &'a str)> {
    let cells = records.iter().flat_map(move |record| {
        let row = Row { layout, record };
        layout.sources.iter().map(move |source| (source.column.kind, row.cell(source)))
    });
    cells.filter(|(kind, text)| *kind != Kind::Word && !text.is_empty()).flat_map(|(kind, text)| {
        let is_schedule = kind == Kind::Schedule;
        pairs(if is_schedule { text } else { "" })
            .flatten()
            .flat_map(|(time, amount)| [(Kind::Time, time), (Kind::Number, amount)])
            .chain((!is_schedule).then_some((kind, text)))
    })
}

/// The decimal mark, or `None` if no number has one that matters.
pub fn decimal_mark(layout: &Layout, records: &[Record], separator: u8) -> Option<DecimalMark> {
    let (mut points, mut commas, mut ambiguous_commas) = (0, 0, 0);
    for (_, text) in samples(layout, records) {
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
    samples(layout, records)
        .any(|(kind, text)| matches!(kind, Kind::Share(_)) && text.contains('%'))
}

/// The order of day and month, if some date allows only one.
pub fn date_order(layout: &Layout, records: &[Record]) -> Result<Option<DateOrder>> {
    let only = |order, other| {
        samples(layout, records).find(|(kind, text)| {
            matches!(kind, Kind::Time | Kind::Date)
                && text.contains(['/', '-'])
                && Moment::read(text, order).is_some()
                && Moment::read(text, other).is_none()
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

/// Refuses a value on the command line that is unreadable, or that no row would use.
pub fn check_fillers(layout: &Layout, records: &[Record]) -> Result<()> {
    for (index, source) in
        layout.sources.iter().enumerate().filter(|(_, source)| source.filler.is_some())
    {
        let (name, flag) = (source.column.name, source.column.flag);
        let has_gap = records.iter().any(|record| Row { layout, record }.cell(source).is_empty());
        ensure!(
            has_gap || source.field.is_none() || records.len() >= ROWS,
            "--{flag} is only for where the file has no {name}, and every row has one"
        );
        if let Err(fault) = (Row { layout, record: &Record::default() }).check(index) {
            bail!("--{flag}: {}", fault.describe());
        }
    }
    Ok(())
}
