//! What each family is trained on: its equation or its utility, and never an answer.

mod allocation;
mod american;
mod european;

use bsnn::family::Problem;

pub use allocation::disutility;

use crate::config::{Config, Training};
use crate::optimiser::{Levenberg, NaturalGradient, Optimiser, Schedule};

/// The optimiser for a config's family.
pub fn optimiser(config: &Config) -> Box<dyn Optimiser> {
    let Training { steps, points, .. } = config.training;
    let schedule = Schedule { layout: config.layout(), steps, points, learning_rate: config.learning_rate() };
    let layers = schedule.layout.0.len();
    match config.problem {
        Problem::European(domain) => Box::new(Levenberg::new(european::equations(domain, layers), schedule)),
        Problem::American(domain) => Box::new(Levenberg::new(american::equations(domain, layers), schedule)),
        Problem::Allocation(policy) => Box::new(NaturalGradient(allocation::ExpectedUtility::new(policy, layers), schedule)),
    }
}
