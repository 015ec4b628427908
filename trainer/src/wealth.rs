//! Wealth along simulated paths, under a portfolio policy as the engine serves it.

use anyhow::Result;
use bsnn::family::allocation::{Investor, UtilityKind};
use rayon::prelude::*;

use crate::certify::allocation::AllocationAudit;
use crate::random::{Purpose, normal, stream};

const TRADES: usize = 50;

/// One simulated life of a portfolio.
pub struct WealthPath {
    /// The time of each trade, and the fraction then put in the stock.
    pub fractions: Vec<(f64, f64)>,
    /// Wealth at the horizon.
    pub terminal: f64,
}

/// The standard example: wealth 100, drift 8%, vol 20%, one year, no interest, p = 0.5, α = 0.005.
/// Every utility then holds only the stock, for a mean of 108.33 and a deviation of 21.88.
pub fn standard_example(utility: UtilityKind) -> Investor<f64> {
    let parameter = match utility {
        UtilityKind::Log => 0.0,
        UtilityKind::Power => 0.5,
        UtilityKind::Exponential => 0.005,
    };
    Investor { parameter, wealth: 100.0, horizon: 1.0, drift: 0.08, vol: 0.2, rate: 0.0 }
}

/// Paths in antithetic pairs.
pub fn simulate(
    policy: &AllocationAudit,
    start: Investor<f64>,
    paths: usize,
) -> Result<Vec<WealthPath>> {
    let domain = &policy.problem.domain;
    let period = start.horizon / TRADES as f64;
    let path = |index: usize| {
        let (rng, mirror) = (
            &mut stream(0, Purpose::Report, index / 2),
            if index.is_multiple_of(2) { 1.0 } else { -1.0 },
        );
        let (mut wealth, mut fractions) = (start.wealth, Vec::with_capacity(TRADES));
        for trade in 0..TRADES {
            let time = trade as f64 * period;
            // A path that leaves the box is given the position at the nearest point inside.
            let asked = domain
                .risk_aversion_times_wealth
                .map_or(wealth, |range| range.clamp(start.parameter * wealth) / start.parameter);
            let fraction = policy.learned(&Investor {
                wealth: asked,
                horizon: domain.horizon.clamp(start.horizon - time),
                ..start
            })?;
            let (drift, vol) =
                (start.rate + fraction * (start.drift - start.rate), fraction * start.vol);
            wealth *= ((drift - 0.5 * vol * vol) * period
                + vol * period.sqrt() * mirror * normal(rng))
            .exp();
            fractions.push((time, fraction));
        }
        Ok(WealthPath { fractions, terminal: wealth })
    };
    (0..paths).into_par_iter().map(path).collect()
}

/// The mean and the standard deviation of terminal wealth.
pub fn mean_and_deviation(paths: &[WealthPath]) -> (f64, f64) {
    let count = paths.len() as f64;
    let mean = paths.iter().map(|path| path.terminal).sum::<f64>() / count;
    (
        mean,
        (paths.iter().map(|path| (path.terminal - mean).powi(2)).sum::<f64>() / (count - 1.0))
            .sqrt(),
    )
}
