//! The engine: checks a query, picks the method, and returns the answer.

mod allocate;
mod answer;
mod book;
mod boundary;
mod calibration;
mod evaluate;
mod forwards;
mod gate;
mod hedge;
mod higher;
mod implied_vol;
mod ladder;
pub(crate) mod later;
mod own;
mod pricing;
mod query;
mod queue;
mod risk;
mod vol_search;

use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

pub use allocate::{Allocation, Investor, Utility};
pub use answer::Method;
pub use book::{Book, BookBand, Leg, MAX_LEGS, Motion, Trading, risk_aversion, summarise};
use bsnn_core::number::Instructions;
use bsnn_core::{Error, ensure, in_default_float_mode};
use bsnn_files::Model;
use bsnn_kernel::family::heston::Handover;
use bsnn_kernel::family::{Family, Role};
use bsnn_solvers::{Effort, Recent};
pub use calibration::{Calibration, MAX_QUOTES, Observed, ParameterFit, QuoteFit, Quoted, Unknown};
pub use evaluate::Evaluation;
pub use forwards::{Forward, TwoSided};
use gate::Formula;
pub use hedge::{Band, Hedger};
pub use pricing::{Quote, Sensitivities};
pub use query::{Contract, Exercise, Market, OptionType, Row};
pub use risk::{Action, MAX_SCENARIOS, Position, PositionRisk, Scenarios};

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

impl std::str::FromStr for SolverUse {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "when-needed" => Ok(Self::WhenNeeded),
            "always" => Ok(Self::Always),
            "never" => Ok(Self::Never),
            _ => Err("solver must be 'when-needed', 'always' or 'never'"),
        }
    }
}

/// The most that [`Engine::with_refinement`] takes.
pub const MAX_REFINEMENT: usize = 8;

/// Says whether to stop.
#[derive(Clone)]
struct Interrupt(Arc<dyn Fn() -> bool + Send + Sync + RefUnwindSafe>);

impl fmt::Debug for Interrupt {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Interrupt")
    }
}

/// Answers queries. It never changes once made, is cheap to clone, and is safe from any number of
/// threads.
#[derive(Clone, Debug)]
pub struct Engine {
    instructions: Instructions,
    solver_use: SolverUse,
    refinement: usize,
    models: [Option<Arc<Model>>; Family::SHIPPED.len()],
    /// The user's own, each with another name.
    own: Arc<[Arc<Model>]>,
    /// The same models, by the formula that each is. `None` where no network may answer.
    surfaces: [Option<Arc<Model>>; Formula::COUNT],
    /// For the European Heston surface, then the American.
    handovers: [Option<Arc<Handover>>; 2],
    interrupt: Option<Interrupt>,
    /// Solves that all its calls share. Otherwise only the rows of one batch do.
    recent: Option<Arc<Recent>>,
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
        let families = Family::SHIPPED.into_iter().filter(|family| *family != Family::European);
        families.fold(Self::without_models(), |engine, family| {
            engine.with_model(Model::shipped(family))
        })
    }

    /// An engine with only closed forms and solvers.
    pub fn without_models() -> Self {
        Self {
            instructions: Instructions::best(),
            solver_use: SolverUse::default(),
            refinement: 1,
            models: Default::default(),
            own: Arc::default(),
            surfaces: Default::default(),
            handovers: Default::default(),
            interrupt: None,
            recent: None,
        }
    }

    /// This engine, but with `model` answering for its family, or if it is of your own, for its name.
    #[must_use]
    pub fn with_model(&self, model: impl Into<Arc<Model>>) -> Self {
        let (mut engine, model) = (self.clone(), model.into());
        match engine.models.get_mut(model.family() as usize) {
            Some(slot) => *slot = Some(model),
            None => {
                let others = self.own.iter().filter(|other| other.name() != model.name()).cloned();
                engine.own = others.chain([Arc::clone(&model)]).collect();
            }
        }
        engine.routed()
    }

    /// This engine, but using the solvers as given.
    #[must_use]
    pub fn with_solver_use(&self, solver_use: SolverUse) -> Self {
        Self { solver_use, ..self.clone() }.routed()
    }

    /// This engine, but with the lattice and the grid from 1 to 8 times as fine, to audit an answer.
    /// Their time grows with the cube of that.
    pub fn with_refinement(&self, refinement: usize) -> Result<Self, Error> {
        ensure((1..=MAX_REFINEMENT).contains(&refinement), Error::InvalidArgument)?;
        Ok(Self { refinement, ..self.clone() })
    }

    /// This engine, but failing with [`Error::SolverForbidden`] where it would run a solver. Its other
    /// answers are the same, so a caller can set a batch's slow rows aside.
    #[must_use]
    pub fn without_solvers(&self) -> Self {
        Self { solver_use: SolverUse::Never, ..self.clone() }
    }

    /// This engine, but asking `should_stop` before each run of a solver and each step of a calibration.
    /// While it says yes, those fail with [`Error::Interrupted`].
    #[must_use]
    pub fn with_interrupt(
        &self,
        should_stop: impl Fn() -> bool + Send + Sync + RefUnwindSafe + 'static,
    ) -> Self {
        Self { interrupt: Some(Interrupt(Arc::new(should_stop))), ..self.clone() }
    }

    /// This engine, but keeping its last few solves on Heston's grid, for a batch that is cut up among calls or
    /// threads. Its answers are the same.
    #[must_use]
    pub fn with_shared_solves(&self) -> Self {
        Self { recent: Some(Arc::default()), ..self.clone() }
    }

    /// This engine, but on other vector instructions than the fastest.
    #[must_use]
    pub fn with_instructions(&self, instructions: Instructions) -> Self {
        Self { instructions, ..self.clone() }
    }

    /// The model that answers for a family. For those of your own, see [`Engine::own_model`].
    #[inline]
    pub fn model(&self, family: Family) -> Option<&Model> {
        self.models.get(family as usize)?.as_deref()
    }

    /// An error's message. If a policy of this family refused an input, it has the range that is covered.
    pub fn explain(&self, family: Family, error: Error) -> String {
        match self.model(family).and_then(|model| model.problem().range_of(error)) {
            Some(range) => in_default_float_mode(|| format!("{error}, which is {range}")),
            None => error.to_string(),
        }
    }

    fn routed(mut self) -> Self {
        (self.surfaces, self.handovers) = Default::default();
        for model in self.models.iter().flatten().filter(|_| self.solver_use != SolverUse::Always) {
            if let Role::Surface { american, heston } = model.family().role() {
                self.surfaces[Formula::surface(american, heston).index()] = Some(Arc::clone(model));
                if heston {
                    self.handovers[usize::from(american)] =
                        in_default_float_mode(|| Handover::of(model.problem().domain()))
                            .map(Arc::new);
                }
            }
        }
        self
    }

    /// The model that is a formula, if there is one and it may answer.
    #[inline(always)]
    fn surface(&self, formula: Formula) -> Option<&Model> {
        self.surfaces[formula.index()].as_deref()
    }

    fn carry_on(&self) -> Result<(), Error> {
        ensure(!self.interrupt.as_ref().is_some_and(|interrupt| interrupt.0()), Error::Interrupted)
    }

    /// To be asked before each run of a solver.
    fn may_solve(&self) -> Result<Effort<'_>, Error> {
        ensure(self.solver_use != SolverUse::Never, Error::SolverForbidden)
            .and_then(|()| self.carry_on())
            .map(|()| self.effort())
    }

    fn effort(&self) -> Effort<'_> {
        let quick = self.refinement == 1 && self.surface(Formula::surface(true, false)).is_some();
        Effort {
            instructions: self.instructions,
            refinement: self.refinement,
            quick,
            recent: self.recent.as_deref(),
        }
    }
}
