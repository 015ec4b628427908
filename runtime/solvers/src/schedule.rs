//! How a market changes over an option's life: its curves, and its ex-dates.

use bsnn_core::{Dividend, MAX_DIVIDENDS, Point};
use smallvec::SmallVec;

/// A curve whose total, which is rate × time or vol² × time, is linear between its points, zero at time
/// zero, and goes on at its last slope.
#[derive(Clone, Copy, Debug, Default)]
pub struct Curve<'a> {
    pub(crate) points: &'a [Point],
    squared: bool,
}

impl<'a> Curve<'a> {
    /// A curve of zero rates or yields, at rising times.
    pub fn of_rates(points: &'a [Point]) -> Self {
        // A point at time zero adds nothing to the total.
        let now = points.first().is_some_and(|point| point.time == 0.0);
        Self { points: &points[usize::from(now)..], squared: false }
    }

    /// A curve of implied vols, whose levels are variances.
    pub fn of_vols(points: &'a [Point]) -> Self {
        Self { squared: true, ..Self::of_rates(points) }
    }

    fn level(&self, point: &Point) -> f64 {
        if self.squared { point.value * point.value } else { point.value }
    }

    /// The time at which a segment ends, and its forward level. The last never ends.
    #[inline]
    pub(crate) fn segment(&self, index: usize) -> (f64, f64) {
        let Some(end) = self.points.get(index) else { return (f64::INFINITY, 0.0) };
        let forward = self.points.get(index.wrapping_sub(1)).map_or(self.level(end), |start| {
            self.level(end)
                + (self.level(end) - self.level(start)) * start.time / (end.time - start.time)
        });
        (if index + 1 == self.points.len() { f64::INFINITY } else { end.time }, forward)
    }

    /// The index of the segment that ends at or after a time.
    fn place(&self, time: f64) -> usize {
        self.points
            .partition_point(|point| point.time < time)
            .min(self.points.len().saturating_sub(1))
    }

    /// The mean level from now to a time: the zero rate, or the implied variance.
    #[inline]
    pub fn mean(&self, time: f64) -> f64 {
        match self.place(time) {
            0 => self.segment(0).1,
            place => {
                let (start, forward) = (&self.points[place - 1], self.segment(place).1);
                self.level(start) + (forward - self.level(start)) * (1.0 - start.time / time)
            }
        }
    }

    /// The mean up to an expiry, and the part of the curve that bends before it: nothing, if it is flat.
    pub fn until(self, expiry: f64) -> (f64, Self) {
        let points = self.points.get(..=self.place(expiry)).unwrap_or_default();
        let is_flat = points.iter().all(|point| point.value == points[0].value);
        (self.mean(expiry), Self { points: if is_flat { &[] } else { points }, ..self })
    }

    #[inline]
    pub(crate) fn is_flat(&self) -> bool {
        self.points.is_empty()
    }
}

/// How rates, yields and variance are spread over an option's life. Their means are the option's own.
#[derive(Clone, Copy, Debug, Default)]
pub struct Curves<'a> {
    /// Of zero rates.
    pub rate: Curve<'a>,
    /// Of zero yields.
    pub dividend_yield: Curve<'a>,
    /// Of implied vols.
    pub vol: Curve<'a>,
}

/// A date on which the spot drops: first to a share of itself, then by cash, but not below zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ExDate {
    /// Years from now.
    pub time: f64,
    /// The share of the spot that is left after a proportional dividend.
    pub kept: f64,
    /// The cash dividend.
    pub cash: f64,
}

impl ExDate {
    /// Calls `action` on the dates that count, in order, with all the dividends of one date merged.
    pub fn of<R>(
        cash: &[Dividend],
        proportional: &[Point],
        expiry: f64,
        action: impl FnOnce(&[Self]) -> R,
    ) -> R {
        // An exact query may not allocate, and a usual one should not need the stack of the largest.
        match cash.len() + proportional.len() {
            ..=64 => Self::merged::<64, R>(cash, proportional, expiry, action),
            _ => Self::merged::<{ 2 * MAX_DIVIDENDS }, R>(cash, proportional, expiry, action),
        }
    }

    #[inline(never)]
    fn merged<const ROOM: usize, R>(
        cash: &[Dividend],
        proportional: &[Point],
        expiry: f64,
        action: impl FnOnce(&[Self]) -> R,
    ) -> R {
        let mut dates = SmallVec::<[Self; ROOM]>::new();
        Self::merge(cash, proportional, expiry, &mut dates);
        action(&dates)
    }

    /// Kept apart, so that every action shares it.
    #[inline(never)]
    fn merge<const ROOM: usize>(
        cash: &[Dividend],
        proportional: &[Point],
        expiry: f64,
        dates: &mut SmallVec<[Self; ROOM]>,
    ) {
        let cash = cash.iter().map(|paid| Self { time: paid.time, kept: 1.0, cash: paid.amount });
        let shares = proportional.iter().map(|paid| Self {
            time: paid.time,
            kept: 1.0 - paid.value,
            cash: 0.0,
        });
        for date in cash.chain(shares) {
            if date.time > 0.0 && date.time <= expiry && (date.cash > 0.0 || date.kept < 1.0) {
                let place = dates
                    .iter()
                    .rposition(|other| other.time <= date.time)
                    .map_or(0, |before| before + 1);
                match dates[..place].last_mut().filter(|other| other.time == date.time) {
                    Some(same) => {
                        (same.kept, same.cash) = (same.kept * date.kept, same.cash + date.cash)
                    }
                    None => dates.insert(place, date),
                }
            }
        }
    }

    /// The spot just after it.
    pub fn drop(&self, spot: f64) -> f64 {
        (spot * self.kept - self.cash).max(0.0)
    }
}

/// A time through which the forward rate, yield and variance stay the same.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Period {
    pub start: f64,
    pub end: f64,
    pub rate: f64,
    pub dividend_yield: f64,
    /// The variance in a year.
    pub variance: f64,
    /// What is paid as it ends.
    pub ex_date: Option<ExDate>,
}

impl Period {
    pub fn duration(&self) -> f64 {
        self.end - self.start
    }
}
