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
    let smooth = Settling { share: 0.2, damping: 300.0, draws: 1.0 };
    // Heston's residuals have heavy tails, so that one draw says too little about their curvature.
    let heavy_tailed = Settling { share: 0.9, damping: 30.0, draws: 16.0 };
    let (equations, settling) = match config.problem {
        Problem::European(domain) => (european::equations(domain, depth), smooth),
        Problem::American(domain) => (american::equations(domain, depth), smooth),
        Problem::HestonEuropean(domain) => {
            (heston::european::equations(domain, depth), heavy_tailed)
        }
        Problem::HestonAmerican(domain) => {
            // Its network is the largest and its residuals the roughest, so single precision is enough.
            let equations = heston::american::equations(domain, depth);
            return Box::new(Levenberg::<f32>::new(equations, schedule(1.0), heavy_tailed));
        }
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
    Box::new(Levenberg::<f64>::new(equations, schedule(1.0), settling))
}
