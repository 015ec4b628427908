//! The `[tolerance]` table: the largest figures that a certificate may show.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use bsnn::family::Problem;
use bsnn::model::{Certificate, Errors};
use serde::Deserialize;

use crate::families::recipe;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Statistic {
    Mean,
    Rms,
    P99,
    Max,
}

/// Limits, by measure and statistic.
#[derive(Clone, Debug, Deserialize)]
pub struct Tolerance(BTreeMap<String, BTreeMap<Statistic, f64>>);

impl Tolerance {
    /// Each limit, with its key as written.
    fn limits(&self) -> impl Iterator<Item = (String, &str, Statistic, f64)> {
        let limit = |name, statistic, limit| {
            (format!("{name}.{statistic:?}").to_lowercase(), name, statistic, limit)
        };
        self.0.iter().flat_map(move |(name, limits)| {
            limits.iter().map(move |(statistic, value)| limit(name.as_str(), *statistic, *value))
        })
    }

    pub(super) fn check(&self, problem: &Problem) -> Result<()> {
        let (errors, violations) = (recipe(problem.family()).judge.measures)(problem);
        ensure!(
            self.limits().next().is_some(),
            "tolerance must set at least one limit, such as {}.max",
            errors[0]
        );
        for (key, name, statistic, limit) in self.limits() {
            let is_violation = violations.contains(&name);
            ensure!(
                is_violation || errors.contains(&name),
                "tolerance.{name} is not a measure of this model, which has {}",
                [errors.as_slice(), violations].concat().join(", ")
            );
            ensure!(
                limit >= 0.0 && limit.is_finite(),
                "tolerance.{key} must be finite and not negative"
            );
            ensure!(
                !is_violation || statistic == Statistic::Max,
                "tolerance.{name} has only a max"
            );
        }
        Ok(())
    }

    /// Fails, naming each figure, if the certificate misses a limit.
    pub fn accept(&self, certificate: &Certificate) -> Result<()> {
        let miss = |(key, name, statistic, limit): (String, &str, Statistic, f64)| {
            let error = certificate
                .errors
                .get(name)
                .map(|&Errors { mean, rms, p99, max }| [mean, rms, p99, max][statistic as usize]);
            let figure =
                error.or(certificate.violations.get(name).copied()).unwrap_or(f64::INFINITY);
            (figure > limit).then(|| format!("{key} is {figure:.2e}, above {limit:e}"))
        };
        let misses: Vec<_> = self.limits().filter_map(miss).collect();
        ensure!(misses.is_empty(), "the model misses its tolerance: {}", misses.join("; "));
        Ok(())
    }
}
