//! An option as the solvers take it.

use bsnn_core::option::{Heston, HestonOption, Vanilla};
use bsnn_core::{Output, Values};

use crate::schedule::{Curves, ExDate, Period};

/// A checked option and its market.
#[derive(Clone, Copy)]
pub struct Claim<'a> {
    /// The terms, with the mean rate and yield to expiry. Under Heston its vol is not read.
    pub option: Vanilla<f64>,
    /// Whether it may be exercised before expiry.
    pub american: bool,
    /// Heston's parameters, if that is the model.
    pub heston: Option<&'a Heston>,
    /// From [`ExDate::of`].
    pub ex_dates: &'a [ExDate],
    /// From [`Curve::until`](crate::Curve::until).
    pub curves: Curves<'a>,
}

impl<'a> Claim<'a> {
    /// An option in a market with no ex-dates and no curves.
    #[inline]
    pub fn flat(option: Vanilla<f64>, american: bool, heston: Option<&'a Heston>) -> Self {
        Self { option, american, heston, ex_dates: &[], curves: Curves::default() }
    }

    /// Whether its market has no ex-dates and no curves.
    #[inline]
    pub fn is_flat(&self) -> bool {
        let Curves { rate, dividend_yield, vol } = self.curves;
        self.ex_dates.is_empty() && rate.is_flat() && dividend_yield.is_flat() && vol.is_flat()
    }

    /// Whether any dividend is in cash.
    pub fn pays_cash(&self) -> bool {
        self.ex_dates.iter().any(|date| date.cash > 0.0)
    }

    /// The same claim at another spot.
    #[must_use]
    pub fn at(&self, spot: f64) -> Self {
        Self { option: Vanilla { spot, ..self.option }, ..*self }
    }

    /// The option's life, cut at each ex-date and each point of a curve. The last period has no ex-date, so
    /// after one at expiry it has no length.
    #[inline(always)]
    pub(crate) fn periods(&self) -> impl Iterator<Item = Period> {
        let Vanilla { expiry, rate, dividend_yield, vol, .. } = self.option;
        let curves = [self.curves.rate, self.curves.dividend_yield, self.curves.vol];
        let means = curves.map(|curve| curve.mean(expiry));
        let (mut places, mut segments) = ([0; 3], curves.map(|curve| curve.segment(0)));
        let (mut next, mut ex_dates) = (Some(0.0), self.ex_dates.iter().copied().peekable());
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let start = next?;
                let end = segments
                    .iter()
                    .fold(ex_dates.peek().map_or(expiry, |date| date.time), |end, segment| {
                        end.min(segment.0)
                    });
                let period = Period {
                    start,
                    end,
                    rate: rate + (segments[0].1 - means[0]),
                    dividend_yield: dividend_yield + (segments[1].1 - means[1]),
                    variance: vol
                        * vol
                        * if curves[2].is_flat() { 1.0 } else { segments[2].1.max(0.0) / means[2] },
                    ex_date: ex_dates.next_if(|date| date.time == end),
                };
                next = (end < expiry || period.ex_date.is_some()).then_some(end);
                for k in 0..3 {
                    if segments[k].0 == end {
                        places[k] += 1;
                        segments[k] = curves[k].segment(places[k]);
                    }
                }
                Some(period)
            },
        )
    }

    /// The terms with the rate, the yield and the vol that hold in a period.
    pub(crate) fn during(&self, period: &Period) -> Vanilla<f64> {
        Vanilla {
            rate: period.rate,
            dividend_yield: period.dividend_yield,
            vol: period.variance.sqrt(),
            ..self.option
        }
    }

    /// The same for this instant, which is all that passing time uses up.
    #[inline(never)]
    pub(crate) fn today(&self) -> Vanilla<f64> {
        self.periods().next().map_or(self.option, |period| self.during(&period))
    }

    /// The price at infinite vol, which no price exceeds.
    #[inline(never)]
    pub fn ceiling(&self) -> f64 {
        // The logarithm of what the strike, or for a call the share, is worth today if received at each time.
        let (call, mut worth, mut best) = (self.option.sign > 0.0, 0.0, 0.0f64);
        for period in self.periods() {
            worth -= if call { period.dividend_yield } else { period.rate } * period.duration();
            best = best.max(worth);
            if let Some(date) = period.ex_date.filter(|date| call && date.kept < 1.0) {
                worth += date.kept.ln();
            }
        }
        let exponent = if self.american { best } else { worth };
        self.option.as_put().strike * if exponent == 0.0 { 1.0 } else { exponent.exp() }
    }

    /// The variance of the log spot at expiry.
    pub fn variance(&self) -> f64 {
        let Vanilla { vol, expiry, .. } = self.option;
        self.heston.map_or(vol * vol * expiry, |heston| {
            HestonOption::new(self.option, heston).total_variance()
        })
    }

    /// Whether it may be worth more than the European.
    #[inline(never)]
    pub fn may_exercise_early(&self) -> bool {
        self.american
            && (self.option.sign > 0.0 && !self.ex_dates.is_empty()
                || self.periods().any(|period| self.during(&period).may_exercise_early()))
    }

    /// The European in a flat market that has the same price, if only the spot at expiry matters and that
    /// is the forward times a martingale. Its Greeks are the claim's too, but for the [`Claim::roll`].
    pub fn as_flat_european(&self) -> Option<Vanilla<f64>> {
        (!self.pays_cash() && !self.may_exercise_early()).then(|| {
            let paid: f64 =
                self.ex_dates.iter().map(|date| -date.kept.ln() / self.option.expiry).sum();
            Vanilla { dividend_yield: self.option.dividend_yield + paid, ..self.option }
        })
    }

    /// What passing time adds to the theta of that `european`, as its means roll along the curves.
    pub fn roll(&self, european: &Vanilla<f64>, values: &Values) -> f64 {
        if self.is_flat() {
            return 0.0;
        }
        let today = self.today();
        let by_vol = if self.curves.vol.is_flat() || european.vol == 0.0 {
            0.0
        } else {
            0.5 * (european.vol - today.vol * today.vol / european.vol)
        };
        (values[Output::Rho] * (european.rate - today.rate)
            + values[Output::DividendRho] * (european.dividend_yield - today.dividend_yield)
            + values[Output::Vega] * by_vol)
            / european.expiry
    }

    /// The part of today's spot that the cash dividends take from the forward.
    pub fn cash_paid(&self) -> f64 {
        self.cash_paid_early()[0]
    }

    /// That, and the same with each dividend weighted by the share of the variance that comes after it.
    #[inline(never)]
    pub(crate) fn cash_paid_early(&self) -> [f64; 2] {
        let (mut growth, mut variance, mut paid, mut late) = (0.0, 0.0, 0.0, 0.0);
        for period in self.periods() {
            growth += (period.rate - period.dividend_yield) * period.duration();
            variance += period.variance * period.duration();
            if let Some(date) = period.ex_date {
                growth += if date.kept < 1.0 { date.kept.ln() } else { 0.0 };
                let worth = date.cash * (-growth).exp();
                (paid, late) = (paid + worth, late + worth * variance);
            }
        }
        [paid, paid - late / variance.max(f64::MIN_POSITIVE)]
    }

    /// The price agreed today for a share at expiry.
    pub fn forward(&self) -> f64 {
        let Vanilla { spot, expiry, rate, dividend_yield, .. } = self.option;
        let kept: f64 = self.ex_dates.iter().map(|date| date.kept).product();
        (spot - self.cash_paid()) * kept * ((rate - dividend_yield) * expiry).exp()
    }

    /// The values if the option is held, unless exercising it now is better.
    pub(crate) fn or_exercised(&self, held: Values) -> Values {
        match self.american && held[Output::Price] < self.option.exercise_value() {
            true => crate::exercised(&self.option),
            false => held,
        }
    }
}

/// Charm where an option is held, from the Black-Scholes equation. `bend` is the spot times gamma's slope.
pub(crate) fn charm(today: &Vanilla<f64>, delta: f64, gamma: f64, bend: f64) -> f64 {
    let variance = today.vol * today.vol;
    today.dividend_yield * delta
        - today.spot
            * ((today.rate - today.dividend_yield + variance) * gamma + 0.5 * variance * bend)
}
