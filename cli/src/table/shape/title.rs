//! What Cboe's downloads say above their header.

use csv::ByteRecord;
use jiff::civil::{Time, Weekday};

use super::text;
use crate::table::dates::Moment;

fn labelled<'a>(titles: &'a [ByteRecord], label: &str) -> Option<&'a str> {
    titles
        .iter()
        .flat_map(|row| (0..row.len()).map(move |place| text(row, place)))
        .find_map(|cell| Some(cell.strip_prefix(label)?.trim()))
}

/// The underlying's last price.
pub fn spot(titles: &[ByteRecord]) -> Option<&str> {
    labelled(titles, "Last:").filter(|price| price.parse::<f64>().is_ok())
}

/// When the quotes are from, in New York: the time of the download, or the last close if the market was shut.
pub fn time(titles: &[ByteRecord]) -> Option<String> {
    let written = labelled(titles, "Date:")?;
    let local = written.strip_suffix(" EDT").or(written.strip_suffix(" EST"))?;
    let Moment { mut date, time } =
        Moment::read(&local.replace(" at ", " ").replace('.', ""), None).ok()??;
    let (mut time, close) = (time?.time, Time::constant(16, 0, 0, 0));
    while time < Time::constant(9, 30, 0, 0)
        || matches!(date.weekday(), Weekday::Saturday | Weekday::Sunday)
    {
        (date, time) = (date.yesterday().ok()?, close);
    }
    Some(format!("{date}T{}", time.min(close).strftime("%H:%M")))
}
