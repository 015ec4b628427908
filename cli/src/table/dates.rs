//! Dates and times as people and spreadsheets write them.

use clap::ValueEnum;
use jiff::civil::{Date, Time};
use jiff::fmt::strtime;
use jiff::tz::Offset;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum DateOrder {
    /// Day first
    Dmy,
    /// Month first
    Mdy,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum DayCount {
    #[default]
    #[value(name = "actual/365")]
    Actual365,
    #[value(name = "actual/360")]
    Actual360,
}

/// A date, with as much of a time as was written.
#[derive(Clone, Copy, PartialEq)]
pub struct Moment {
    date: Date,
    time: Option<Time>,
    offset: Option<Offset>,
}

const UNAMBIGUOUS: [&str; 14] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%d %b %Y",
    "%d %B %Y",
    "%d%b%Y",
    "%d%b%y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%Y%m%d",
];
const DAY_FIRST: [&str; 3] = ["%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y"];
const MONTH_FIRST: [&str; 3] = ["%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y"];
const CLOCKS: [&str; 6] =
    ["%H:%M:%S%.f", "%H:%M", "%H:%M:%S%.f%:z", "%H:%M%:z", "%I:%M:%S %p", "%I:%M %p"];

impl Moment {
    pub fn read(text: &str, order: DateOrder) -> Option<Self> {
        let ordered = if order == DateOrder::Dmy { DAY_FIRST } else { MONTH_FIRST };
        UNAMBIGUOUS.iter().chain(&ordered).find_map(|format| Self::read_as(format, text))
    }

    fn read_as(format: &str, text: &str) -> Option<Self> {
        let (fields, used) = strtime::BrokenDownTime::parse_prefix(format, text).ok()?;
        // %Y also takes "27" or "03", which is then not a year.
        let date = fields.to_date().ok().filter(|date| date.year() >= 1000)?;
        let rest = text.get(used..)?;
        if rest.is_empty() {
            return Some(Self { date, time: None, offset: None });
        }
        let clock = rest.strip_prefix(['T', ' '])?.replace('Z', "+00:00");
        let fields = CLOCKS.iter().find_map(|format| strtime::parse(format, &clock).ok())?;
        Some(Self { date, time: Some(fields.to_time().ok()?), offset: fields.offset() })
    }

    /// The date alone.
    pub fn day(self) -> Self {
        Self { time: None, offset: None, ..self }
    }

    /// Years from `start`. A date with no time is taken at the same time of day as `start`.
    pub fn years_since(self, start: Self, day_count: DayCount) -> Result<f64, &'static str> {
        let start_time = start.time.unwrap_or_default();
        let zone_shift = match (self.offset, start.offset, self.time) {
            (Some(offset), Some(start), _) => start.seconds() - offset.seconds(),
            (None, None, _) | (_, _, None) => 0,
            _ => {
                return Err(
                    "only one of this time and the one it is counted from has a UTC offset",
                );
            }
        };
        let span = self
            .date
            .to_datetime(self.time.unwrap_or(start_time))
            .duration_since(start.date.to_datetime(start_time));
        let days = (span.as_secs_f64() + f64::from(zone_shift)) / 86_400.0;
        Ok(days / if matches!(day_count, DayCount::Actual365) { 365.0 } else { 360.0 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn days(text: &str, start: &str) -> Option<f64> {
        let read = |text| Moment::read(text, DateOrder::Mdy);
        read(text)?
            .years_since(read(start)?, DayCount::Actual365)
            .ok()
            .map(|years| (years * 365.0 * 24.0).round() / 24.0)
    }

    #[test]
    fn every_spelling_of_a_date_is_the_same_day() {
        for text in [
            "2027-03-04",
            "2027/03/04",
            "20270304",
            "04.03.2027",
            "4.3.27",
            "3/4/2027",
            "03/04/27",
            "4-Mar-27",
            "04MAR2027",
            "4 March 2027",
            "Mar 4, 2027",
            "2027-03-04 00:00:00",
        ] {
            assert_eq!(days(text, "2027-03-01"), Some(3.0), "{text}");
        }
        assert_eq!(days("2027-02-30", "2027-01-01"), None);
    }

    #[test]
    fn times_and_offsets_count() {
        assert_eq!(days("3/4/2027 6:00 PM", "2027-03-04T12:00"), Some(0.25));
        assert_eq!(days("2027-03-04T13:00-05:00", "2027-03-04T12:00:00Z"), Some(0.25));
        assert_eq!(days("2027-03-05", "2027-03-04T12:00"), Some(1.0));
        assert_eq!(days("2027-03-05T12:00Z", "2027-03-04T12:00"), None);
    }
}
