//! Expected utility of terminal wealth, on simulated paths.
//!
//! The loss is −U. It is very flat in the fraction held, so plain Monte Carlo drowns its gradient in
//! noise. Here each case starts with a short period in which the stock moves one deviation up on
//! one path and one down on its twin; both then follow the current policy through the same shocks.
//! Only the first decision is improved, which by Bellman's principle improves them all, since every
//! horizon is some case's first. Nearly all the noise cancels between the twins.

use bsnn::family::allocation::{Allocation, ScaledInvestor, UtilityKind};
use bsnn::family::{Network, Range};
use bsnn::number::Real;
use rand::RngExt;

use super::Recipe;
use crate::certify;
use crate::graph::{Depth, Graph, OnBurn, column, to_vec};
use crate::optimiser::{Decisions, NaturalGradient, Schedule, Slopes};
use crate::random::{Random, cube_point, normal};

/// The share of the horizon that the first period takes.
const FIRST_PERIOD: f64 = 0.012;
/// The first decision may go this far past its bounds, so that the network is smooth where it meets them.
const MARGIN: f64 = 0.15;
/// Twins, each with its antithetic path.
const PATHS: [(f64, f64); 4] = [(1.0, 1.0), (-1.0, 1.0), (1.0, -1.0), (-1.0, -1.0)];

const RECIPE: Recipe = Recipe {
    check: |_| Ok(()),
    optimiser: |config| {
        let loss = ExpectedUtility::new(*config.problem.domain(), config.layout().depth());
        Box::new(NaturalGradient(loss, config.schedule(0.4)))
    },
    judge: certify::allocation::JUDGE,
};
pub(super) static LOG: Recipe = RECIPE;
pub(super) static POWER: Recipe = RECIPE;
pub(super) static EXPONENTIAL: Recipe = RECIPE;

/// The loss of a portfolio policy.
pub struct ExpectedUtility {
    problem: Allocation,
    periods: usize,
    /// From a case to its unbounded fraction.
    policy: Graph,
    /// From a case, its first fraction and its shocks to −U.
    path: Graph,
}

impl ExpectedUtility {
    pub fn new(problem: Allocation, depth: Depth) -> Self {
        // Only under exponential utility does the policy react to wealth, and need frequent trades.
        let periods = if problem.utility == UtilityKind::Exponential { 20 } else { 2 };
        Self {
            problem,
            periods,
            policy: Graph::record(3, depth, |case, network| {
                vec![case_of(case).unbounded_fraction(&network)]
            }),
            path: Graph::record(5 + periods, depth, |x, network| {
                vec![path_loss(&problem, case_of(x), x[3], &x[4..], &network)]
            }),
        }
    }

    fn draw_case(&self, rng: &mut Random) -> [f64; 3] {
        // The bounds matter most to a cautious investor at low vols, and to a bold one at high vols.
        let [preference, horizon, drift, vol, rate] = cube_point(rng);
        let mut case = self
            .problem
            .investor_at([
                preference,
                horizon.sqrt(),
                drift,
                vol.powf(0.3 + 2.0 * preference),
                rate,
            ])
            .scaled(self.problem.utility);
        if self.problem.utility == UtilityKind::Exponential && rng.random_bool(0.25) {
            // Paths carry wealth out of the box, and the policy must be sound there too.
            case.aversion *= (0.6 * normal(rng)).exp();
        }
        [case.excess_drift, case.aversion, case.variance.max(1e-6)]
    }
}

fn case_of<T: Real>(inputs: &[T]) -> ScaledInvestor<T> {
    ScaledInvestor { excess_drift: inputs[0], aversion: inputs[1], variance: inputs[2] }
}

/// The loss on one path.
fn path_loss<T: Real>(
    problem: &Allocation,
    case: ScaledInvestor<T>,
    first: T,
    shocks: &[T],
    network: &impl Network<T>,
) -> T {
    // Within a period the fraction is held constant, so wealth is exactly lognormal.
    let log_return = |fraction: T, variance: T, shock: T| {
        fraction * ((case.excess_drift - fraction * 0.5) * variance + variance.sqrt() * shock)
    };
    let mut log_growth = log_return(first, case.variance * FIRST_PERIOD, shocks[0]);
    let periods = shocks.len() - 1;
    let period = case.variance * ((1.0 - FIRST_PERIOD) / periods as f64);
    let mut noise = first.constant(0.0);
    for (done, &shock) in shocks[1..].iter().enumerate() {
        let exponential = problem.utility == UtilityKind::Exponential;
        let aversion = if exponential { case.aversion * log_growth.exp() } else { case.aversion };
        let now = ScaledInvestor { aversion, variance: period * (periods - done) as f64, ..case };
        let fraction = problem.domain.fraction.clamp(now.unbounded_fraction(network));
        if exponential {
            // Twins on either side of a bound hold different amounts, so their luck does not cancel.
            // This is that luck to first order, valued at today's marginal utility. Its mean is zero.
            noise = noise
                + (case.aversion - aversion + log_growth).exp() * fraction * period.sqrt() * shock;
        }
        log_growth = log_growth + log_return(fraction, period, shock);
    }
    disutility(problem.utility, case.aversion, log_growth) + noise
}

/// −U for wealth that beats cash by `log_growth`, shifted and scaled to be 0, with slope −1, at cash.
pub fn disutility<T: Real>(utility: UtilityKind, aversion: T, log_growth: T) -> T {
    match utility {
        UtilityKind::Log => -log_growth,
        UtilityKind::Power => {
            // The nudge keeps an exponent of exactly zero from dividing by it.
            let exponent = -aversion + (1.0 + 1e-9);
            (-(exponent * log_growth).exp() + 1.0) / exponent
        }
        UtilityKind::Exponential => ((aversion * (-log_growth.exp() + 1.0)).exp() - 1.0) / aversion,
    }
}

impl Decisions for ExpectedUtility {
    const CASES_PER_TASK: usize = 256;

    fn policy(&self) -> &Graph {
        &self.policy
    }

    fn slopes(
        &self,
        schedule: &Schedule,
        weights: &[f64],
        count: usize,
        rng: &mut Random,
    ) -> Slopes {
        let layers = schedule.layout.tensors(weights);
        let bounds = Range::new(
            self.problem.domain.fraction.low - MARGIN,
            self.problem.domain.fraction.high + MARGIN,
        );
        // Over most of the box the position is at a bound, and there is little to learn from it.
        let drawn: Vec<_> = (0..5 * count).map(|_| self.draw_case(rng)).collect();
        let decisions = self
            .policy
            .run(&[0, 1, 2].map(|i| column(drawn.iter().map(|case| case[i]))), &layers, None)
            .remove(0);
        let mut cases: Vec<_> = drawn.into_iter().zip(to_vec(decisions)).collect();
        cases[count / 8..].sort_by_key(|(_, fraction)| !bounds.contains(*fraction));
        cases.truncate(count);

        let on_paths = |values: Vec<f64>, sign: fn((f64, f64)) -> f64| {
            column(values.into_iter().flat_map(|value| PATHS.map(|path| value * sign(path))))
        };
        let mut inputs = [0, 1, 2]
            .map(|i| on_paths(cases.iter().map(|(case, _)| case[i]).collect(), |_| 1.0))
            .to_vec();
        let first =
            on_paths(cases.iter().map(|(_, fraction)| bounds.clamp(*fraction)).collect(), |_| 1.0)
                .require_grad();
        inputs.extend([first.clone(), on_paths(vec![1.0; count], |(twin, _)| twin)]);
        inputs
            .extend((0..self.periods).map(|_| {
                on_paths((0..count).map(|_| normal(rng)).collect(), |(_, mirror)| mirror)
            }));
        let losses = self.path.run(&inputs, &layers, None).remove(0);
        let by_path = to_vec(
            first.grad(&losses.clone().sum().backward()).expect("the loss depends on the decision"),
        );

        let slope = |((case, fraction), paths): (([f64; 3], f64), &[f64])| {
            let slope =
                paths.iter().sum::<f64>() / (PATHS.len() as f64 * case[1] * case[2] * FIRST_PERIOD);
            // Past a bound, only a pull back towards it counts.
            let outwards =
                fraction > bounds.high && slope < 0.0 || fraction < bounds.low && slope > 0.0;
            (!outwards).then(|| (case.to_vec(), slope.clamp(-4.0, 4.0)))
        };
        let (cases, slopes) =
            cases.into_iter().zip(by_path.chunks(PATHS.len())).filter_map(slope).unzip();
        Slopes { loss: to_vec(losses.mean())[0], cases, slopes }
    }
}
