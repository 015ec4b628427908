//! A portfolio policy against the optimal fraction.

use anyhow::Result;
use bsnn::family::allocation::{Allocation, Investor, UtilityKind};
use bsnn::{Engine, Model, Utility};

use super::merton::optimal_fraction;
use super::{Audit, Effort, Figures, run};
use crate::families::Judge;
use crate::report;

/// For portfolio policies.
pub(crate) const JUDGE: Judge = Judge {
    measures: |_| (vec!["fraction"], &[]),
    certify: |model, _, seed| run(model, seed, &AllocationAudit::new(model)),
    figures: |model, _| report::allocation::figures(&AllocationAudit::new(model)),
};

/// A policy as served, beside the optimum.
pub struct AllocationAudit {
    /// The utility and the box.
    pub problem: Allocation,
    engine: Engine,
}

impl AllocationAudit {
    /// For a portfolio policy.
    pub fn new(model: &Model) -> Self {
        Self {
            problem: *model.problem().domain(),
            engine: Engine::without_models().with_model(model.clone()),
        }
    }

    /// The fraction that the engine serves.
    pub fn learned(&self, investor: &Investor<f64>) -> Result<f64, bsnn::Error> {
        let Investor { parameter, wealth, horizon, drift, vol, rate } = *investor;
        let utility = match self.problem.utility {
            UtilityKind::Log => Utility::Log,
            UtilityKind::Power => Utility::Power { exponent: parameter },
            UtilityKind::Exponential => Utility::Exponential { risk_aversion: parameter },
        };
        Ok(self
            .engine
            .allocate(&bsnn::Investor { utility, wealth, horizon, drift, vol, rate })?
            .fraction)
    }

    /// The best fraction.
    pub fn optimal(&self, investor: &Investor<f64>) -> f64 {
        optimal_fraction(
            self.problem.utility,
            investor.scaled(self.problem.utility),
            self.problem.domain.fraction,
        )
    }
}

impl Audit<5> for AllocationAudit {
    fn effort(&self) -> Effort {
        Effort { draws: 20_000, climbs: 16, climb_steps: 200, emphasis: 1, paths: None }
    }

    fn reference(&self) -> &'static str {
        match self.problem.utility {
            UtilityKind::Exponential => {
                "finite differences on the constrained Hamilton-Jacobi-Bellman equation"
            }
            _ => "Merton's fraction within its bounds",
        }
    }

    fn measure(&self, point: [f64; 5]) -> Result<Vec<Figures>> {
        let investor = self.problem.investor_at(point);
        Ok(vec![vec![Some((self.learned(&investor)? - self.optimal(&investor)).abs())]])
    }
}
