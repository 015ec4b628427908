//! The engine: checks a query, picks the method, and returns the answer.

mod allocate;
mod answer;
mod batch;
mod boundary;
mod calibration;
mod hedge;
mod heston;
mod implied_vol;
mod least_squares;
mod pricing;
mod query;
mod route;
mod vol_search;

use std::sync::Arc;

pub use allocate::{Allocation, Investor, Utility};
pub use calibration::{Calibration, MAX_QUOTES, Observed, QuoteFit, Quoted};
pub use hedge::{Band, Hedger};
pub use heston::Sensitivities;
pub use pricing::Row;
pub use query::{Contract, Exercise, Market, Method, OptionType, Quote};

use crate::family::Family;
use crate::model::Model;
use crate::number::Instructions;

/// When an engine prices with its classical solvers. Closed forms are used under all three.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SolverUse {
    /// Wherever no network is certified.
    #[default]
    WhenNeeded,
    /// In place of the networks: to audit an answer, or keep one method across bumped scenarios.
    Always,
    /// Not at all, for a hard bound on latency. A query that needs one fails instead.
    Never,
}

/// Answers queries. It never changes once made, is cheap to clone, and is safe from any number of
/// threads.
#[derive(Clone, Debug)]
pub struct Engine {
    instructions: Instructions,
    solver_use: SolverUse,
    models: [Option<Arc<Model>>; Family::ALL.len()],
}

#[cfg(feature = "shipped-models")]
impl Default for Engine {
    fn default() -> Self {
        Self::new()
    }
}

impl Engine {
    /// An engine with the shipped models. The European network is left out, since the closed form is
    /// both faster and exact; add it with [`Engine::with_model`].
    #[cfg(feature = "shipped-models")]
    pub fn new() -> Self {
        let families = Family::ALL.into_iter().filter(|family| *family != Family::European);
        families.fold(Self::without_models(), |engine, family| {
            engine.with_model(Model::shipped(family))
        })
    }

    /// An engine with only closed forms and solvers.
    pub fn without_models() -> Self {
        Self {
            instructions: Instructions::best(),
            solver_use: SolverUse::default(),
            models: Default::default(),
        }
    }

    /// This engine, but with `model` answering for its family.
    #[must_use]
    pub fn with_model(&self, model: impl Into<Arc<Model>>) -> Self {
        let (mut engine, model) = (self.clone(), model.into());
        let slot = model.family() as usize;
        engine.models[slot] = Some(model);
        engine
    }

    /// This engine, but using the solvers as given.
    #[must_use]
    pub fn with_solver_use(&self, solver_use: SolverUse) -> Self {
        Self { solver_use, ..self.clone() }
    }

    /// This engine, but on other vector instructions than the fastest.
    #[must_use]
    pub fn with_instructions(&self, instructions: Instructions) -> Self {
        Self { instructions, ..self.clone() }
    }

    /// The model that answers for a family.
    #[inline]
    pub fn model(&self, family: Family) -> Option<&Model> {
        self.models[family as usize].as_deref()
    }
}
