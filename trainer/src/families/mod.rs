//! How each family is trained and judged. It is trained on its equation or its utility, and never on an
//! answer.

mod allocation;
mod american;
mod book_hedging;
mod dynamics;
mod european;
mod hedging;
mod heston;
mod heston_american;
mod heston_european;

pub(crate) use allocation::disutility;
use anyhow::Result;
use bsnn::family::Problem;
use bsnn::family::dynamics::DynamicsBox;
use bsnn::graph::{Depth, Graph};
use bsnn::model::Certificate;
use bsnn::{Family, Model};

use crate::certify::Measures;
use crate::config::Config;
use crate::optimiser::Optimiser;
use crate::report::Figure;

/// The function that a model's file computes.
pub fn graph(problem: &Problem, depth: Depth) -> Graph {
    match problem.any_domain().downcast_ref() {
        Some(domain) => dynamics::graph(problem, domain, depth),
        None => problem.graph(depth),
    }
}

/// How many inputs and outputs a model's network has.
pub fn shape(problem: &Problem) -> (usize, usize) {
    match problem.any_domain().downcast_ref::<DynamicsBox>() {
        Some(domain) => (dynamics::Formula::new(domain).features(), 1),
        None => problem.family().shape(),
    }
}

/// All that the trainer knows of a family.
pub(crate) struct Recipe {
    /// Refuses a config that the family cannot train on.
    pub check: fn(&Config) -> Result<()>,
    pub optimiser: fn(&Config) -> Box<dyn Optimiser>,
    pub judge: Judge,
}

/// How models of one kind are measured and drawn.
pub(crate) struct Judge {
    pub measures: fn(&Problem) -> Measures,
    /// The seed decides the points.
    pub certify: fn(&Model, &Config, u64) -> Result<Certificate>,
    pub figures: fn(&Model, &Config) -> Result<Vec<Figure>>,
}

macro_rules! recipes {
    ($($(#[$doc:meta])* $variant:ident $name:ident = $module:ident::$item:ident;)* ; $($own:tt)*) => {
        recipes! { $($variant $name = $module::$item;)* $($own)* }
    };
    ($($(#[$doc:meta])* $variant:ident $name:ident = $module:ident::$item:ident;)*) => {
        pub(crate) fn recipe(family: Family) -> &'static Recipe {
            match family {
                $(Family::$variant => &$module::$item,)*
            }
        }
    };
}
bsnn::families!(recipes);
