//! What each family is trained on: its equation or its utility, and never an answer.

mod allocation;
mod american;
mod european;
mod hedging;
mod heston;

use bsnn::family::Problem;

pub use allocation::disutility;

use crate::config::{Config, Training};
use crate::optimiser::{Adam, Levenberg, NaturalGradient, Optimiser, Schedule, Settling};

/// The optimiser for a config's family.
pub fn optimiser(config: &Config) -> Box<dyn Optimiser> {
    let (Training { steps, points, paths, learning_rate }, layout) =
        (config.training.clone(), config.layout());
    let depth = layout.depth();
    let schedule = |usual_rate| Schedule {
        layout,
        steps,
        points,
        learning_rate: learning_rate.unwrap_or(usual_rate),
    };
    // Heston's residuals have heavy tails, so each draw is overfitted unless damping rises early and far.
    let (equations, share, factor) = match config.problem {
        Problem::European(domain) => (european::equations(domain, depth), 0.2, 300.0),
        Problem::American(domain) => (american::equations(domain, depth), 0.2, 300.0),
        Problem::HestonEuropean(domain) => (heston::european(domain, depth), 0.56, 3000.0),
        Problem::HestonAmerican(domain) => (heston::american(domain, depth), 0.85, 3000.0),
        Problem::Allocation(policy) => {
            return Box::new(NaturalGradient(
                allocation::ExpectedUtility::new(policy, depth),
                schedule(0.4),
            ));
        }
        Problem::Hedging(domain) => {
            return Box::new(Adam(
                hedging::HedgingRisk::new(
                    domain,
                    config.contract,
                    paths.unwrap_or_default(),
                    depth,
                ),
                schedule(0.01),
            ));
        }
    };
    Box::new(Levenberg::new(equations, schedule(1.0), Settling { share, factor }))
}
