//! Families of models. A family is its features, its box, and the formula that turns a network's
//! outputs into a price or a position, written once for the trainer, the model file and the kernel.

pub mod allocation;
pub mod american;
pub mod book_hedging;
pub mod dynamics;
pub mod european;
pub mod hedging;
pub mod heston;
pub mod heston_american;
mod heston_box;
pub mod heston_european;
mod heston_handover;
mod network;
mod registry;
pub mod surface;

use std::any::Any;
use std::fmt::Debug;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

pub use bsnn_core::Range;
use bsnn_core::number::{Arithmetic, Real};
use bsnn_core::{Error, Input, Task};
use network::bump;
pub use network::{Differentiable, Formula, MAX_DEPTH, MAX_WIDTH, Network, OnJets, activation};
pub use registry::Family;

use crate::fused::{Kernel, Rows};
use crate::graph::{Depth, Expr, Graph, Recorded};

/// All that the runtime knows of a family whose box is a `Domain`.
struct Descriptor<Domain> {
    facts: Facts,
    /// Checks a box. It must read those of every earlier revision too.
    with_box: fn(Domain) -> Result<Arc<dyn Formulas>, String>,
}

struct Facts {
    revision: u32,
    role: Role,
    shape: (usize, usize),
    builds_on: Option<Family>,
}

/// Which queries a family's models answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Prices in a flat market.
    Surface {
        /// Of options that may be exercised early.
        american: bool,
        /// Under Heston, not Black-Scholes.
        heston: bool,
    },
    /// European prices under a user's own dynamics. No formula is compiled for them: the file's graph is run.
    Dynamics,
    /// Positions.
    Policy,
}

impl Role {
    pub(crate) fn tasks(self) -> &'static [Task] {
        match self {
            Self::Surface { heston: true, .. } => &[Task::Value, Task::Greeks, Task::Sensitivities],
            Self::Surface { heston: false, .. } => &[Task::Value, Task::Greeks],
            Self::Dynamics => &[Task::Value, Task::Greeks, Task::Parameters],
            Self::Policy => &[Task::Value],
        }
    }
}

/// A family's formulas over one box.
pub trait Formulas: Debug + Send + Sync + RefUnwindSafe {
    /// The box, for [`Problem::domain`].
    fn any_domain(&self) -> &dyn Any;

    /// The box, as JSON.
    fn json(&self) -> serde_json::Result<String>;

    /// The names of a model file's inputs, and of its outputs.
    fn signature(&self) -> (Vec<&str>, &'static [&'static str]);

    /// A model file's inputs at the point of the box whose coordinates, from 0 to 1, `share` yields.
    fn inputs_at(&self, share: &mut dyn FnMut() -> f64) -> Vec<f64>;

    /// Records a model file's outputs, and whether the model may answer.
    fn record<'t>(&self, inputs: &[Expr<'t>], network: &Recorded<'t>) -> (Vec<Expr<'t>>, Expr<'t>);

    /// Does a task with the compiled formula.
    fn run(&self, kernel: &Kernel<'_>, task: Task, rows: Rows<'_>);

    /// For a policy, `Ok` if it covers a model file's inputs, or else the input at fault.
    fn admit_inputs(&self, _inputs: &[f64]) -> Result<(), Error> {
        Ok(())
    }

    /// For a policy, the range that a query with this error has left.
    fn range_of(&self, _error: Error) -> Option<Range> {
        None
    }
}

/// A family with its box.
#[derive(Clone, Debug)]
pub struct Problem {
    family: Family,
    formulas: Arc<dyn Formulas>,
}

impl Problem {
    /// The family.
    #[inline]
    pub fn family(&self) -> Family {
        self.family
    }

    /// The box.
    ///
    /// # Panics
    /// If the family's box is of another type.
    #[inline]
    pub fn domain<Domain: Any>(&self) -> &Domain {
        self.any_domain().downcast_ref().expect("the family has a box of this type")
    }

    /// The function that a model file computes: the outputs, or NaN outside the box.
    ///
    /// # Panics
    /// Under `dynamics`, whose formula only the trainer has.
    pub fn graph(&self, depth: Depth) -> Graph {
        self.graph_of(depth, |inputs, network| self.record(inputs, network))
    }

    /// The same for a formula that gives the outputs, and whether the model may answer.
    pub fn graph_of(
        &self,
        depth: Depth,
        formula: impl for<'t> FnOnce(&[Expr<'t>], &Recorded<'t>) -> (Vec<Expr<'t>>, Expr<'t>),
    ) -> Graph {
        Graph::record(self.signature().0.len(), depth, |inputs, network| {
            let (outputs, covered) = formula(inputs, &network);
            outputs
                .into_iter()
                .map(|output| Expr::select(covered, output, output.constant(f64::NAN)))
                .collect()
        })
    }
}

impl std::ops::Deref for Problem {
    type Target = dyn Formulas;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &*self.formulas
    }
}

impl PartialEq for Problem {
    fn eq(&self, other: &Self) -> bool {
        self.family == other.family && self.json().ok() == other.json().ok()
    }
}

fn names(inputs: &[Input]) -> Vec<&'static str> {
    inputs.iter().map(|input| input.name()).collect()
}

/// The outputs, with a price of NaN where the formula may not answer.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn only_where<T: Real, const O: usize>(covered: T::Mask, mut outputs: [T; O]) -> [T; O] {
    outputs[0] = T::select(covered, outputs[0], outputs[0].constant(f64::NAN));
    outputs
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn is_call_or_put<T: Real>(sign: T) -> T::Mask {
    Range::new(1.0, 1.0).contains(sign.abs())
}

/// Whether all of a policy's conditions hold.
fn all_hold<T: Real, const N: usize>(conditions: [(T::Mask, Error); N]) -> T::Mask {
    conditions[1..].iter().fold(conditions[0].0, |all, (holds, _)| all & *holds)
}

/// Leaves what follows out of a build that takes no files.
#[inline(always)]
fn only_with_files() {
    if !cfg!(feature = "files") {
        unreachable!("this build only serves its own models");
    }
}
