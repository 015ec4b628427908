//! An option and its market some time on, with forward rates, yields and variance as they were.

use bsnn_core::{Dividend, Point};
use bsnn_solvers::{Curve, ExDate};

use crate::engine::query::{Contract, Market};

pub struct Later<'a> {
    contract: Contract,
    market: Market<'a>,
    /// The ex-dates on the way.
    passed: Vec<ExDate>,
    dividends: Vec<Dividend>,
    /// Proportional dividends, then the curves of rates, yields and vols.
    points: [Vec<Point>; 4],
}

/// The mean levels of a curve from `time` on, at the points that are left.
fn rolled(curve: Curve<'_>, points: &[Point], time: f64) -> impl Iterator<Item = Point> {
    let total = move |time: f64| curve.mean(time) * time;
    // A point that is nearly reached would leave a difference of rounding errors.
    let ahead = points.iter().map(|point| point.time).filter(move |end| *end > time + 1e-7);
    let beyond = points.last().filter(|last| last.time <= time + 1e-7).map(|_| time + 1.0);
    ahead.chain(beyond).map(move |end| Point {
        time: end - time,
        value: (total(end) - total(time)) / (end - time),
    })
}

impl<'a> Later<'a> {
    /// For a checked query. An option that expires on the way stops there.
    pub fn new(contract: &Contract, market: &Market<'a>, time: f64) -> Self {
        let (
            time,
            Market {
                dividends, proportional_dividends, rate_curve, yield_curve, vol_curve, ..
            },
        ) = (time.min(contract.expiry), *market);
        let (expiry, vols) = (contract.expiry - time, Curve::of_vols(vol_curve));
        let mut later = Self {
            contract: Contract { expiry, ..*contract },
            market: *market,
            passed: ExDate::of(dividends, proportional_dividends, time, <[ExDate]>::to_vec),
            dividends: dividends
                .iter()
                .map(|paid| Dividend { time: paid.time - time, ..*paid })
                .collect(),
            points: [proportional_dividends, rate_curve, yield_curve, vol_curve]
                .map(<[Point]>::to_vec),
        };
        if time > 0.0 {
            later.points[0].iter_mut().for_each(|paid| paid.time -= time);
            later.points[1] = rolled(Curve::of_rates(rate_curve), rate_curve, time).collect();
            later.points[2] = rolled(Curve::of_rates(yield_curve), yield_curve, time).collect();
            // Rounding must not leave a stretch with no variance, such as a weekend, with less than none.
            let mut least = 0.0f64;
            let as_vol = |point: Point| {
                least = least.max(point.value.max(1e-18) * point.time);
                Point { value: (least / point.time).sqrt(), ..point }
            };
            later.points[3] = rolled(vols, vol_curve, time).map(as_vol).collect();
            if !vol_curve.is_empty() && expiry > 0.0 {
                later.market.vol *= (Curve::of_vols(&later.points[3]).mean(expiry)
                    / vols.mean(contract.expiry))
                .sqrt();
            }
        }
        later
    }

    pub fn option(&self) -> (Contract, Market<'_>) {
        let [proportional_dividends, rate_curve, yield_curve, vol_curve] =
            self.points.each_ref().map(Vec::as_slice);
        let dividends = &self.dividends;
        (
            self.contract,
            Market {
                dividends,
                proportional_dividends,
                rate_curve,
                yield_curve,
                vol_curve,
                ..self.market
            },
        )
    }

    /// What the dividends on the way leave of a spot.
    pub fn ex_dividend(&self, spot: f64) -> f64 {
        self.passed.iter().fold(spot, |spot, date| date.drop(spot))
    }
}
