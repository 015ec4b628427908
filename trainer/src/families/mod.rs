//! How each family is trained and judged. It is trained on its equation or its utility, and never on an
//! answer.

mod allocation;
mod american;
mod european;
mod hedging;
mod heston;
mod heston_american;
mod heston_european;

pub use allocation::disutility;
use anyhow::Result;
use bsnn::family::Problem;
use bsnn::model::Certificate;
use bsnn::{Family, Model};

use crate::certify::Measures;
use crate::config::Config;
use crate::optimiser::Optimiser;
use crate::report::Figure;

/// All that the trainer knows of a family.
pub struct Recipe {
    /// Refuses a config that the family cannot train on.
    pub check: fn(&Config) -> Result<()>,
    pub optimiser: fn(&Config) -> Box<dyn Optimiser>,
    pub judge: Judge,
}

/// How models of one kind are measured and drawn.
pub struct Judge {
    pub measures: fn(&Problem) -> Measures,
    /// The seed decides the points.
    pub certify: fn(&Model, &Config, u64) -> Result<Certificate>,
    pub figures: fn(&Model, &Config) -> Result<Vec<Figure>>,
}

macro_rules! recipes {
    ($($(#[$doc:meta])* $variant:ident $name:ident = $module:ident::$item:ident;)*) => {
        pub fn recipe(family: Family) -> &'static Recipe {
            match family {
                $(Family::$variant => &$module::$item,)*
            }
        }
    };
}
bsnn::families!(recipes);
