//! Simulated paths of the spot.

use crate::engine::Hedger;
use crate::family::hedging::VarianceProcess;

/// The market on one date of a path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Observation {
    /// Years since the path began.
    pub time: f64,
    /// The price of the underlying.
    pub spot: f64,
    /// The variance, which only a Heston policy reads.
    pub variance: f64,
}

const MAX_TRADES: f64 = 1e7;
const MAX_YEARS: f64 = 1e3;

/// The dates of the trades, every `rebalance` years from now, and then expiry. There are none, which
/// [`replay`](super::replay) refuses as a path, unless that makes 0 to ten million trades in up to 1,000 years.
pub fn dates(expiry: f64, rebalance: f64) -> Vec<f64> {
    if !((0.0..=MAX_YEARS).contains(&expiry) && rebalance > 0.0 && expiry / rebalance <= MAX_TRADES)
    {
        return Vec::new();
    }
    // A last period that is only rounding error is not one.
    let trades = (expiry / rebalance - 1e-4).ceil().max(1.0) as usize;
    (0..trades).map(|trade| trade as f64 * rebalance.min(expiry)).chain([expiry]).collect()
}

/// The log return of a forward over `period`, and the variance after it, from standard normal numbers.
///
/// Under Heston it takes Euler steps of at most a day, with the variance truncated at zero where it is
/// used (Lord, Koekkoek and van Dijk 2010), which keeps the forward a martingale.
#[inline]
pub fn advance(
    process: Option<VarianceProcess>,
    mut variance: f64,
    period: f64,
    normal: &mut impl FnMut() -> f64,
) -> (f64, f64) {
    let Some(VarianceProcess { mean_reversion, long_variance, vol_of_vol, correlation }) = process
    else {
        return ((variance * period).sqrt() * normal() - 0.5 * variance * period, variance);
    };
    let steps = (period * 250.0).ceil().max(1.0);
    let (step, mut log_return) = (period / steps, 0.0);
    for _ in 0..steps as usize {
        let (used, shock) = (variance.max(0.0), normal());
        let other = correlation * shock + (1.0 - correlation * correlation).sqrt() * normal();
        log_return += (used * step).sqrt() * shock - 0.5 * used * step;
        variance += mean_reversion * (long_variance - used) * step
            + vol_of_vol * (used * step).sqrt() * other;
    }
    (log_return, variance)
}

/// A path to the hedger's expiry on which the spot drifts at the rate, so that a hedge holds no view.
pub fn simulate(
    hedger: &Hedger,
    process: Option<VarianceProcess>,
    normal: &mut impl FnMut() -> f64,
) -> Vec<Observation> {
    let (mut spot, mut earlier) = (hedger.spot, 0.0);
    let mut variance = if process.is_some() { hedger.variance } else { hedger.vol * hedger.vol };
    let observe = |time: f64| {
        if time > earlier {
            let log_return;
            (log_return, variance) = advance(process, variance, time - earlier, normal);
            (spot, earlier) = (spot * (log_return + hedger.rate * (time - earlier)).exp(), time);
        }
        Observation { time, spot, variance: variance.max(0.0) }
    };
    dates(hedger.expiry, hedger.rebalance).into_iter().map(observe).collect()
}
