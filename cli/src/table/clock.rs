//! A desk's time: how dates become years.
//!
//! An expiry that is a date alone stands for that day's close. A valuation date alone has no hour, so
//! from it every expiry is a whole number of days.

use clap::ValueEnum;
use jiff::civil::{Time, Weekday};

use super::dates::{Moment, TimeOfDay};
use super::options::Flags;

/// The time of a dividend whose last close has come but whose ex-date has not: it is still to be paid,
/// and exercising now still gets it.
const IMMINENT: f64 = 1e-18;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum DayCount {
    #[value(name = "actual/365")]
    Actual365,
    #[value(name = "actual/360")]
    Actual360,
}

#[derive(Clone, Copy)]
pub struct Clock {
    close: TimeOfDay,
    pub days_a_year: f64,
}

impl Clock {
    pub fn new(flags: &Flags) -> Self {
        Self::with(flags.close, flags.day_count)
    }

    pub fn with(close: Option<TimeOfDay>, day_count: Option<DayCount>) -> Self {
        Self {
            close: close.unwrap_or(TimeOfDay { time: Time::constant(16, 0, 0, 0), offset: None }),
            days_a_year: if day_count == Some(DayCount::Actual360) { 360.0 } else { 365.0 },
        }
    }

    /// Years from `start` to `end`. A close that has no UTC offset is on the clock of the other time.
    pub fn years(&self, start: Moment, end: Moment) -> Result<f64, &'static str> {
        let [from, to] = [start, end].map(|moment| moment.time.unwrap_or(self.close));
        let zone_shift = match (from.offset, to.offset) {
            (Some(from), Some(to)) => from - to,
            (None, None) => 0,
            _ if start.time.is_none() || end.time.is_none() => 0,
            _ => {
                return Err(
                    "only one of this time and the one it is counted from has a UTC offset",
                );
            }
        };
        let span = end.date.to_datetime(to.time).duration_since(start.date.to_datetime(from.time));
        Ok((span.as_secs_f64() + f64::from(zone_shift)) / 86_400.0 / self.days_a_year)
    }

    /// Years from `now` to an expiry or a horizon.
    pub fn years_to_expiry(&self, now: Moment, expiry: Moment) -> Result<f64, &'static str> {
        self.years(now, Moment { time: now.time.and(expiry.time), ..expiry })
    }

    /// Years from `now` to an ex-date, for an option that has `expiry` years left.
    ///
    /// A date alone falls at the previous weekday's close, the last chance to exercise before it. Whether
    /// it counts is decided on the dates: after today, and not after the day of expiry.
    pub fn years_to_ex_date(
        &self,
        now: Moment,
        ex: Moment,
        expiry: f64,
    ) -> Result<f64, &'static str> {
        let share_of_day = |time: Time| {
            time.duration_since(Time::midnight()).as_secs_f64() / 86_400.0 / self.days_a_year
        };
        if let Some(written) = ex.time {
            // From a date alone, a written time is counted from the start of the day.
            let day = self.years_to_expiry(now, ex)?;
            let at = |date, time| Moment { date, time: Some(TimeOfDay { time, offset: None }) };
            let years = if now.time.is_some() {
                day
            } else {
                self.years(at(now.date, Time::midnight()), at(ex.date, written.time))?
            };
            return Ok(if day <= expiry { years.min(expiry) } else { years });
        } else if ex.date <= now.date {
            return Ok(0.0);
        }
        let day_begins = self.years(now, ex)? - share_of_day(self.close.time);
        if day_begins > expiry {
            return Ok(day_begins);
        }
        let eves = std::iter::successors(ex.date.yesterday().ok(), |date| date.yesterday().ok());
        let date = eves
            .take(3)
            .find(|date| !matches!(date.weekday(), Weekday::Saturday | Weekday::Sunday));
        Ok(self.years(now, Moment { date: date.unwrap_or(ex.date), time: None })?.max(IMMINENT))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn moment(text: &str) -> Moment {
        Moment::read(text, None).unwrap().unwrap()
    }

    fn hours(years: Result<f64, &str>) -> Option<f64> {
        years.ok().map(|years| (years * 365.0 * 240.0).round() / 10.0)
    }

    #[test]
    fn a_date_alone_is_its_close_and_offsets_count() {
        let between = |close: Option<&str>, start, end| {
            hours(
                Clock::with(close.map(|close| close.parse().unwrap()), None)
                    .years_to_expiry(moment(start), moment(end)),
            )
        };
        assert_eq!(between(None, "2027-03-04T09:30", "2027-03-04"), Some(6.5));
        assert_eq!(between(None, "2027-03-04", "2027-03-06"), Some(48.0));
        assert_eq!(between(None, "2027-03-04", "2027-03-06T16:00"), Some(48.0));
        assert_eq!(between(None, "2027-03-04T12:00", "4 Mar 2027 6:00 PM"), Some(6.0));
        assert_eq!(between(None, "2027-03-04T12:00:00Z", "2027-03-04T13:00-05:00"), Some(6.0));
        assert_eq!(between(Some("16:00-05"), "2027-03-04T14:30Z", "2027-03-04"), Some(6.5));
        assert_eq!(between(None, "2027-03-04T12:00", "2027-03-05T12:00Z"), None);
    }

    #[test]
    fn an_ex_date_falls_at_the_close_before_but_counts_by_its_day() {
        let (clock, day) = (Clock::with(None, None), 1.0 / 365.0);
        let time = |now, ex, expiry| clock.years_to_ex_date(moment(now), moment(ex), expiry);
        // A Monday's, from the Thursday before.
        assert_eq!(hours(time("2027-01-07T10:00", "2027-01-11", 1.0)), Some(30.0));
        assert_eq!(time("2027-01-09T10:00", "2027-01-11", 1.0), Ok(IMMINENT));
        assert_eq!(time("2027-01-11T08:00", "2027-01-11", 1.0), Ok(0.0));
        assert!(time("2027-01-07", "2027-01-11", 1.0 * day).unwrap() > 1.0 * day);
        assert!(time("2027-01-07", "2027-01-11", 4.0 * day).unwrap() <= 4.0 * day);
    }
}
