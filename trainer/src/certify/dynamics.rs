//! A user's model against the grid that is built from the same equations.

use anyhow::Result;
use bsnn::family::Problem;
use bsnn::family::dynamics::{DynamicsBox, TERMS, terms_of};
use bsnn::option::Vanilla;
use bsnn::{MAX_PARAMETERS, Model, Parameters};

use super::surface::{Priced, Pricers, measures};
use super::{Audit, Effort, Figures, run};
use crate::families::Judge;
use crate::report;

/// The type, the strike, the expiry, the forward, two rates, and the parameters.
pub const DIMENSIONS: usize = TERMS + MAX_PARAMETERS;

/// For a user's own dynamics.
pub(crate) const JUDGE: Judge = Judge {
    measures,
    certify: |model, _, seed| run(model, seed, &DynamicsAudit::new(model)),
    figures: |model, _| report::dynamics::figures(&DynamicsAudit::new(model)),
};

/// A user's model as served, beside its reference.
pub struct DynamicsAudit {
    /// The equations and the box.
    pub problem: Problem,
    /// The network and the solver.
    pub pricers: Pricers,
}

impl DynamicsAudit {
    /// For a model of the family `dynamics`.
    pub fn new(model: &Model) -> Self {
        Self { problem: model.problem().clone(), pricers: Pricers::new(model) }
    }

    /// The option at a point of the unit cube. Rates only move the forward and discount it, and are left at zero.
    pub fn option_at(&self, point: [f64; DIMENSIONS]) -> Result<Priced> {
        let (domain, mut shares): (&DynamicsBox, _) = (self.problem.domain(), point.into_iter());
        let inputs = self.problem.inputs_at(&mut || shares.next().unwrap_or(0.5));
        let (terms, parameters) = (terms_of(&inputs), &inputs[TERMS..]);
        let (spot, vol) = (terms.forward(), domain.dynamics.vol(terms.forward(), parameters));
        Ok(Priced {
            terms: Vanilla { spot, rate: 0.0, dividend_yield: 0.0, vol, ..terms },
            heston: None,
            own: Some(Parameters::new(&domain.name, parameters)?),
        })
    }
}

impl Audit<DIMENSIONS> for DynamicsAudit {
    fn effort(&self) -> Effort {
        Effort { draws: 3_000, climbs: 2, climb_steps: 40, emphasis: 6, paths: None }
    }

    fn reference(&self) -> &'static str {
        "finite differences on two grids, extrapolated"
    }

    fn measure(&self, point: [f64; DIMENSIONS]) -> Result<Vec<Figures>> {
        self.pricers.figures(&[self.option_at(point)?])
    }
}
