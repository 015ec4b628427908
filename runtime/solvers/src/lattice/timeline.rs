//! An option's life as the lattice walks it: in variance time, from ex-date to ex-date.

use std::ops::Range;

use bsnn_core::option::Vanilla;
use smallvec::SmallVec;

use crate::Claim;

/// A period with no variance is given this share of the mean, so that time is a function of variance.
const LEAST_VARIANCE: f64 = 1e-9;

/// What has accrued by some time.
#[derive(Clone, Copy, Default)]
pub struct Accrued<T = f64> {
    pub time: T,
    pub variance: T,
    /// −ln of the discount factor.
    pub interest: T,
    /// −ln of today's value of a share that is received then, with no cash dividends.
    pub yields: T,
}

/// A time through which all of those grow evenly.
#[derive(Clone, Copy)]
pub struct Leg {
    pub start: Accrued,
    pub end: Accrued,
    pub rate: f64,
    pub dividend_yield: f64,
}

/// The time between two ex-dates.
#[derive(Clone)]
pub struct Stretch {
    pub legs: Range<usize>,
    pub start: Accrued,
    /// Just before the dividend that ends it.
    pub end: Accrued,
    /// The cash dividend that begins it, as a part of today's spot.
    pub dividend: f64,
    /// The sum of those so far: c in the module's equation.
    pub paid: f64,
    /// Whether the holder may exercise during it.
    pub open: bool,
}

#[derive(Default)]
pub struct Timeline {
    pub legs: SmallVec<[Leg; 96]>,
    pub stretches: SmallVec<[Stretch; 48]>,
    /// The sums of rate × time and of yield × time, without their signs.
    pub at_stake: [f64; 2],
}

impl Timeline {
    /// Lays out a claim in units of its spot. An American may not be exercised before `opens`.
    pub fn fill(&mut self, claim: &Claim<'_>, opens: f64) {
        let Vanilla { spot, vol, .. } = claim.option;
        let (mut now, mut dividend, mut paid) = (Accrued::default(), 0.0, 0.0);
        let mut first = 0;
        let mut close = |timeline: &mut Self, dividend: f64, paid: f64| {
            let legs = first..timeline.legs.len();
            let (start, end) = (timeline.legs[first].start, timeline.legs[legs.end - 1].end);
            first = legs.end;
            timeline.stretches.push(Stretch {
                legs,
                start,
                end,
                dividend,
                paid,
                open: claim.american && start.time >= opens,
            });
        };
        for period in claim.periods() {
            let (rate, dividend_yield) = (period.rate, period.dividend_yield);
            let mut reach = |timeline: &mut Self, time: f64| {
                let (start, wait) = (now, time - now.time);
                now = Accrued {
                    time,
                    variance: now.variance + period.variance.max(LEAST_VARIANCE * vol * vol) * wait,
                    interest: now.interest + rate * wait,
                    yields: now.yields + dividend_yield * wait,
                };
                timeline.at_stake[0] += rate.abs() * wait;
                timeline.at_stake[1] += dividend_yield.abs() * wait;
                timeline.legs.push(Leg { start, end: now, rate, dividend_yield });
            };
            if period.start < opens && opens < period.end {
                reach(self, opens);
                close(self, std::mem::take(&mut dividend), paid);
            }
            reach(self, period.end);
            if let Some(date) = period.ex_date {
                close(self, dividend, paid);
                now.yields -= if date.kept < 1.0 { date.kept.ln() } else { 0.0 };
                dividend = date.cash / spot * (now.yields - now.interest).exp();
                paid += dividend;
            } else if period.end == opens && opens < claim.option.expiry {
                close(self, std::mem::take(&mut dividend), paid);
            }
        }
        close(self, dividend, paid);
    }

    /// What has accrued by expiry.
    pub fn total(&self) -> Accrued {
        self.stretches[self.stretches.len() - 1].end
    }
}
