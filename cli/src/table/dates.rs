//! Dates and times as people and spreadsheets write them.

use std::cell::Cell;
use std::str::FromStr;

use clap::ValueEnum;
use jiff::civil::{Date, Time};
use jiff::fmt::strtime;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum DateOrder {
    /// Day first
    Dmy,
    /// Month first
    Mdy,
}

/// A time on a clock, with that clock's seconds ahead of UTC if they were written.
#[derive(Clone, Copy, PartialEq)]
pub struct TimeOfDay {
    pub time: Time,
    pub offset: Option<i32>,
}

/// A date, with a time if one was written.
#[derive(Clone, Copy, PartialEq)]
pub struct Moment {
    pub date: Date,
    pub time: Option<TimeOfDay>,
}

/// No text fits two of these, or one of these and one of the next lists.
const UNAMBIGUOUS: [&str; 23] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%d %b %Y",
    "%d %b %y",
    "%d %B %Y",
    "%d%b%Y",
    "%d%b%y",
    "%d/%b/%Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%B %d %Y",
    "%b-%d-%Y",
    "%a %b %d %Y",
    "%a, %b %d, %Y",
    "%a, %d %b %Y",
    "%A, %B %d, %Y",
    "%Y%m%d",
];
const DAY_FIRST: [&str; 3] = ["%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y"];
const MONTH_FIRST: [&str; 3] = ["%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y"];
const CLOCKS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];

impl FromStr for TimeOfDay {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = || {
            let (clock, zone) = text.split_at(text.find(['+', '-']).unwrap_or(text.len()));
            let in_utc = ["Z", "z", "UTC", "GMT"]
                .into_iter()
                .find_map(|name| clock.trim_end().strip_suffix(name));
            let offset = match zone.replace(':', "").as_str() {
                "" => in_utc.map(|_| 0),
                hours if hours.len() <= 3 => Some(i32::from(hours.parse::<i8>().ok()?) * 3600),
                both => Some(strtime::parse("%z", both).ok()?.offset()?.seconds()),
            };
            let fields = CLOCKS
                .iter()
                .find_map(|format| strtime::parse(format, in_utc.unwrap_or(clock).trim()).ok())?;
            Some(Self { time: fields.to_time().ok()?, offset })
        };
        read().ok_or("not a time of day, such as 16:00")
    }
}

impl Moment {
    /// A date, if the text is one. Fails if its meaning depends on an order that is not known.
    pub fn read(text: &str, order: Option<DateOrder>) -> Result<Option<Self>, &'static str> {
        let first = Self::read_in(text, order.unwrap_or(DateOrder::Dmy));
        if order.is_some()
            || text.get(..4).is_some_and(|year| year.bytes().all(|byte| byte.is_ascii_digit()))
        {
            return Ok(first);
        }
        match (first, Self::read_in(text, DateOrder::Mdy)) {
            (Some(first), Some(second)) if first != second => Err(
                "the day or the month may come first: say which with --date-order dmy or --date-order mdy",
            ),
            (first, second) => Ok(first.or(second)),
        }
    }

    pub fn read_in(text: &str, order: DateOrder) -> Option<Self> {
        thread_local! {
            /// A file keeps to one spelling, so the last that fitted is tried first.
            static LAST: Cell<usize> = const { Cell::new(0) };
        }
        let ordered = if order == DateOrder::Dmy { &DAY_FIRST } else { &MONTH_FIRST };
        [LAST.get()].into_iter().chain(0..UNAMBIGUOUS.len() + ordered.len()).find_map(|place| {
            let format =
                UNAMBIGUOUS.get(place).unwrap_or_else(|| &ordered[place - UNAMBIGUOUS.len()]);
            Self::read_as(format, text).inspect(|_| LAST.set(place))
        })
    }

    fn read_as(format: &str, text: &str) -> Option<Self> {
        let (fields, used) = strtime::BrokenDownTime::parse_prefix(format, text).ok()?;
        // %Y also takes "27" or "03", which is then not a year.
        let date = fields.to_date().ok().filter(|date| date.year() >= 1000)?;
        let time = match text.get(used..)? {
            "" => None,
            rest => Some(rest.strip_prefix(['T', ' '])?.parse::<TimeOfDay>().ok()?),
        };
        // Spreadsheets and data frames write a date alone as its midnight.
        Some(Self { date, time: time.filter(|time| time.time != Time::midnight()) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
            "Mar 4 2027",
            "Thu Mar 04 2027",
            "Thursday, March 4, 2027",
            "2027-03-04 00:00:00",
        ] {
            assert!(
                Moment::read_in(text, DateOrder::Mdy)
                    == Some(Moment { date: jiff::civil::date(2027, 3, 4), time: None }),
                "{text}"
            );
        }
        assert!(
            ["2027-02-30", "Fri Mar 04 2027"].iter().all(|text| Moment::read_in(
                text,
                DateOrder::Mdy
            )
            .is_none())
        );
    }

    #[test]
    fn every_spelling_of_an_offset_is_read() {
        for (zone, hours) in [
            ("Z", 0.0),
            (" UTC", 0.0),
            ("+00", 0.0),
            ("+0000", 0.0),
            ("-05", -5.0),
            ("-05:00", -5.0),
            (" +0530", 5.5),
            (" GMT-0400", -4.0),
        ] {
            let time: TimeOfDay = format!("13:00:00{zone}").parse().unwrap();
            assert!(
                time.time.hour() == 13 && time.offset == Some((hours * 3600.0) as i32),
                "{zone}"
            );
        }
    }
}
