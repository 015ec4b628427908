//! Reading a row's times: years, days, dates, and lists of dated amounts.

use super::cells::{Cell, Row};
use super::columns::Kind;
use super::dates::{DateOrder, Moment};
use super::fault::{Fault, Status};
use super::numbers::{DecimalMark, Evidence, Number, evidence};

/// One more than the engine takes is enough for it to refuse the row.
const MOST_PAIRS: usize = bsnn::MAX_DIVIDENDS + 1;

/// Whether a number of years is more likely a date: a spreadsheet's serial number for one in this
/// century, or YYMMDD, or YYYYMM.
fn looks_like_date(years: f64) -> bool {
    let digits = years as u32;
    let [first, middle, last] = [digits / 10_000, digits / 100 % 100, digits % 100];
    let six_digits = (10..100).contains(&first)
        && ((1..=12).contains(&middle) && (1..=31).contains(&last)
            || first == 20 && (1..=12).contains(&last));
    (36_526..73_051).contains(&digits) || six_digits
}

/// The `time:amount` pairs of a list; `None` for a part that is not one.
pub fn pairs(text: &str) -> impl Iterator<Item = Option<(&str, &str)>> {
    text.split([' ', ';', '\n'])
        .filter(|pair| !pair.is_empty())
        .map(|pair| pair.strip_suffix(',').unwrap_or(pair).rsplit_once(':'))
}

/// A list's decimal mark. A spreadsheet takes the cell for text and leaves it as it was typed, so what
/// it shows itself outranks the file's.
pub fn mark_of_list(text: &str, file: Option<DecimalMark>) -> Option<DecimalMark> {
    if file == Some(DecimalMark::Point) && !text.contains(',') {
        return file;
    }
    let shown = |part| if let Evidence::Only(mark) = evidence(part) { Some(mark) } else { None };
    pairs(text).flatten().flat_map(<[_; 2]>::from).find_map(shown).or(file)
}

/// A time as it was written.
enum Written {
    Years(f64),
    Date(Moment),
}

impl Row<'_> {
    pub fn moment(&self, column: usize) -> Result<Moment, Fault> {
        self.date(self.get(column))?
            .ok_or_else(|| self.fault(column, Status::Unreadable, "not a date"))
    }

    /// Years from a fixed day to a cell's date, if it is one. Unlike a time to expiry, two files agree on it.
    pub fn dated(&self, column: usize) -> Option<f64> {
        let origin = Moment { date: jiff::civil::date(2000, 1, 1), time: None };
        self.layout.clock.years(origin, self.date(self.get(column)).ok()??).ok()
    }

    /// Passes on each pair of a list, for an option that has `expiry` years left. It says whether any
    /// time was a date, which another row might count differently.
    pub fn list(
        &self,
        column: usize,
        expiry: f64,
        mut add: impl FnMut(f64, f64),
    ) -> Result<bool, Fault> {
        let mut has_dates = false;
        let cell = self.get(column);
        let cell = Cell { mark: mark_of_list(cell.text, cell.mark), ..cell };
        let unreadable = |why| self.fault(column, Status::Unreadable, why);
        for pair in pairs(cell.text).take(MOST_PAIRS) {
            let (time, amount) = pair
                .ok_or_else(|| unreadable("write it as time:value pairs, with spaces between"))?;
            let (kind, amount) =
                (self.layout.sources[column].column.kind, Cell { text: amount, ..cell });
            let amount = match kind {
                Kind::Shares(limits) | Kind::Curve(limits) => self.share(amount, limits)?,
                _ => match self.read(amount)? {
                    Number { percent: true, .. } => {
                        return Err(unreadable(
                            "a cash dividend is an amount of money: give a percentage in proportional_dividends",
                        ));
                    }
                    number => number.value,
                },
            };
            let (time, clock) = (self.time(Cell { text: time, ..cell })?, &self.layout.clock);
            has_dates |= matches!(time, Written::Date(_));
            match time {
                Written::Years(years) => add(years, amount),
                Written::Date(date) if matches!(kind, Kind::Curve(_)) => {
                    add(
                        clock
                            .years_to_expiry(self.as_of(column)?, date)
                            .map_err(|why| self.doubt(column, why))?,
                        amount,
                    );
                }
                Written::Date(date) => add(
                    clock
                        .years_to_ex_date(self.as_of(column)?, date, expiry)
                        .map_err(|why| self.doubt(column, why))?,
                    amount,
                ),
            }
        }
        Ok(has_dates)
    }

    #[inline]
    pub(super) fn years(&self, cell: Cell<'_>) -> Result<f64, Fault> {
        match self.time(cell)? {
            Written::Years(years) => Ok(years),
            Written::Date(date) => {
                match self.layout.clock.years_to_expiry(self.as_of(cell.column)?, date) {
                    Ok(..0.0) => {
                        Err(self.fault(cell.column, Status::Expired, "before the valuation time"))
                    }
                    years => years.map_err(|why| self.doubt(cell.column, why)),
                }
            }
        }
    }

    #[inline]
    fn time(&self, cell: Cell<'_>) -> Result<Written, Fault> {
        let (source, days_a_year) =
            (&self.layout.sources[cell.column], self.layout.clock.days_a_year);
        let unreadable = |why| Err(self.fault(cell.column, Status::Unreadable, why));
        let number = self.read(cell);
        // A number as large as 20270618 is a date.
        if !number.as_ref().is_ok_and(|number| number.value < 1e7)
            && source.column.kind != Kind::Period
            && let Some(date) = self.date(cell)?
        {
            return Ok(Written::Date(date));
        }
        let years = match (number, source.days) {
            (Ok(number), _) if looks_like_date(number.value) => {
                return unreadable(
                    "this looks like a date saved as a number: write it as YYYY-MM-DD",
                );
            }
            (Ok(number), _) if number.percent => return unreadable("a time is not a percentage"),
            (Ok(number), Some(false)) => return Ok(Written::Years(number.value)),
            (Ok(number), Some(true)) => number.value / days_a_year,
            (Ok(_), None) => {
                let name = source.column.name;
                return Err(self.doubt(cell.column, format!("its header suggests that this is not years: say which it is with --days {name} or --years {name}")));
            }
            (Err(fault), _) if fault.stops_run() => return Err(fault),
            _ if let Some(text) = in_days(cell.text) => {
                self.read(Cell { text, ..cell })?.value / days_a_year
            }
            _ => return unreadable("neither years, days nor a date"),
        };
        self.layout.mark_counted();
        Ok(Written::Years(years))
    }

    fn date(&self, cell: Cell<'_>) -> Result<Option<Moment>, Fault> {
        Moment::read(cell.text, cell.order.or(self.layout.date_order))
            .map_err(|why| self.doubt(cell.column, why))
    }

    /// The row's valuation time, for a date in `column`.
    fn as_of(&self, column: usize) -> Result<Moment, Fault> {
        let layout = self.layout;
        layout.mark_counted();
        let own = layout.sources.len() - 1;
        if !self.text(own).is_empty() {
            return self.moment(own);
        }
        let Some(as_of) = layout.as_of else {
            return Err(match layout.unread_dates.first() {
                _ if layout.has(own) => self.fault(own, Status::Missing, "no value (--as-of fills gaps)"),
                Some((_, header)) => self.doubt(column, format!("a date needs a valuation time: read each row's with --column as_of={header:?}, or give one with --as-of")),
                None => self.doubt(column, "a date needs --as-of, the date to count it from, or a column as_of"),
            });
        };
        for (field, header) in &layout.unread_dates {
            let text = self.field(*field);
            let orders =
                layout.date_order.map_or([DateOrder::Dmy, DateOrder::Mdy], |order| [order; 2]);
            let agrees = |other: Moment| {
                other.date == as_of.date
                    && (other.time.is_none()
                        || as_of.time.is_none()
                        || layout.clock.years(as_of, other) == Ok(0.0))
            };
            let mut readings =
                orders.into_iter().filter_map(|order| Moment::read_in(text, order)).peekable();
            if readings.peek().is_some() && !readings.any(agrees) {
                let why = format!(
                    "column {header:?} has {text:?}, which is not --as-of: value each row at its own time with --column as_of={header:?}, or all at one with --ignore {header:?}"
                );
                return Err(Fault { status: None, cell: None, why });
            }
        }
        Ok(as_of)
    }
}

/// The number in "30d" or "30 days".
pub fn in_days(text: &str) -> Option<&str> {
    let number = text.trim_end_matches(char::is_alphabetic);
    ["d", "day", "days"]
        .iter()
        .any(|unit| text[number.len()..].eq_ignore_ascii_case(unit))
        .then(|| number.trim_end())
}
