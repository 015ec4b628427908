//! What was measured about a model after training.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// Errors of the serving kernel against an independent solver, on points that training never saw.
/// It is a measurement on a sample, not a bound.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Certificate {
    /// What the model was compared with.
    pub reference: String,
    /// How many independent draws were compared: options, markets, contracts or paths. Where
    /// `comparisons` is zero, as in files of release 0.1, points that share a draw each count.
    pub points: usize,
    /// How many comparisons those gave. One market or contract can give many, at different spots.
    #[serde(default)]
    pub comparisons: usize,
    /// The scaled error of each output, by name.
    pub errors: BTreeMap<String, Errors>,
    /// The worst violation of each condition that should hold, such as no arbitrage, by name. Zero is none found.
    pub violations: BTreeMap<String, f64>,
}

/// The size of one output's errors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Errors {
    /// The mean.
    pub mean: f64,
    /// The root mean square.
    pub rms: f64,
    /// The 99th percentile.
    pub p99: f64,
    /// The largest.
    pub max: f64,
}

impl Certificate {
    /// The size of the sample, in words.
    pub fn sample(&self) -> String {
        match (self.points, self.comparisons) {
            (points, 0) => format!("{points} points"),
            (points, all) if all == points => format!("{points} independent points"),
            (points, all) => format!("{points} independent draws ({all} points)"),
        }
    }
}

impl fmt::Display for Certificate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "scaled errors on {} against {}", self.sample(), self.reference)?;
        writeln!(formatter, "  {:<26} {:>8} {:>8} {:>8} {:>8}", "", "mean", "rms", "p99", "max")?;
        for (name, Errors { mean, rms, p99, max }) in &self.errors {
            writeln!(formatter, "  {name:<26} {mean:>8.1e} {rms:>8.1e} {p99:>8.1e} {max:>8.1e}")?;
        }
        if !self.violations.is_empty() {
            writeln!(formatter, "worst violations")?;
        }
        self.violations
            .iter()
            .try_for_each(|(name, worst)| writeln!(formatter, "  {name:<26} {worst:>8.1e}"))
    }
}
