//! A hedging policy against the optimum where one is known, and otherwise against the baselines.

use anyhow::Result;
use bsnn::backtest::{self, Assessment, Outcome, Strategy};
use bsnn::family::hedging::{Exposure, HedgingBox, Risk};
use bsnn::{Engine, Hedger, Model, OptionType};
use rayon::prelude::*;

use super::optimum::{Bands, Lattice};
use super::{Audit, Effort, Figures, Measures, run};
use crate::families::Judge;
use crate::random::{Purpose, normal, stream};
use crate::report;

/// Nodes to one period's deviation. The lattice's error nearly cancels between a band and the optimum.
const RESOLUTION: f64 = 3.0;
/// Each contract is started from this many spots, as a call and as a put.
const SPOTS: usize = 25;
/// Fresh paths for a policy with no known optimum, shared among its contracts.
const PATHS: usize = 200_000;
const CONTRACTS_ON_PATHS: usize = 20;
/// Whalley and Wilmott's band is given each of these risk aversions × strike × |quantity| where the
/// risk measure has none, and is judged at its best.
const BASELINE_AVERSIONS: [f64; 6] = [3.0, 10.0, 30.0, 100.0, 300.0, 1000.0];

/// Whether the optimum is known.
fn is_solved(domain: &HedgingBox) -> bool {
    domain.risk == Risk::Entropic && domain.heston.is_none()
}

/// The names of a policy's errors and violations.
fn measures(domain: &HedgingBox) -> Measures {
    if is_solved(domain) {
        (vec!["excess"], &["worse_than_delta", "worse_than_whalley_wilmott"])
    } else {
        (vec!["friction_ratio", "friction_ratio_bound"], &[])
    }
}

/// For hedging policies.
pub(crate) const JUDGE: Judge = Judge {
    measures: |problem| measures(problem.domain()),
    certify: |model, config, seed| run(model, seed, &HedgingAudit::new(model, config.contract)),
    figures: |model, config| report::hedging::figures(&HedgingAudit::new(model, config.contract)),
};

/// A policy as served, beside its rivals.
pub struct HedgingAudit {
    /// The box.
    pub domain: HedgingBox,
    /// The one contract that the policy was trained on, if not the whole box.
    pub contract: Option<Exposure<f64>>,
    /// Serves the policy.
    pub engine: Engine,
}

/// One strategy on a set of paths.
pub struct Trial {
    /// How it did on each.
    pub outcomes: Vec<Outcome>,
    /// Its risk.
    pub assessment: Assessment,
}

impl Trial {
    /// The risk less the mean loss before costs.
    pub fn friction(&self) -> f64 {
        self.assessment.risk().value
            + self.outcomes.iter().map(|outcome| outcome.profit + outcome.costs).sum::<f64>()
                / self.outcomes.len() as f64
    }
}

impl HedgingAudit {
    /// For a hedging policy.
    pub fn new(model: &Model, contract: Option<Exposure<f64>>) -> Self {
        Self {
            domain: *model.problem().domain(),
            contract,
            engine: Engine::without_models().with_model(model.clone()),
        }
    }

    /// The exact frictions of the optimum, the policy, delta hedging and Whalley and Wilmott's band,
    /// as shares of the strike, in the form of [`Lattice::frictions`].
    pub fn frictions(
        &self,
        exposure: &Exposure<f64>,
        resolution: f64,
        spread: f64,
    ) -> Result<Vec<Vec<[f64; 2]>>> {
        let hedger = Hedger {
            option_type: OptionType::Call,
            ..Hedger::from_exposure(*exposure, &self.domain)
        };
        let bands =
            [Strategy::Learned, Strategy::Delta, Strategy::WhalleyWilmott].map(|strategy| {
                move |expiry: f64, log_forwards: &[f64]| -> Result<Vec<[f64; 2]>> {
                    let states: Vec<_> = log_forwards
                        .iter()
                        .map(|x| Hedger {
                            spot: hedger.strike * (x - hedger.rate * expiry).exp(),
                            expiry,
                            ..hedger
                        })
                        .collect();
                    let in_deltas = |band: bsnn::Band| {
                        if hedger.quantity < 0.0 {
                            [band.lower, band.upper]
                        } else {
                            [band.upper, band.lower]
                        }
                        .map(|shares| -shares / hedger.quantity)
                    };
                    Ok(strategy.bands(&self.engine, &states)?.into_iter().map(in_deltas).collect())
                }
            });
        Lattice::new(self.domain.scaled(exposure), resolution, spread)
            .frictions(&bands.each_ref().map(|band| band as Bands<'_>))
    }

    /// Every strategy, in the order of [`Strategy::ALL`], on the same fresh paths.
    pub fn trials(
        &self,
        exposure: &Exposure<f64>,
        paths: usize,
        purpose: Purpose,
    ) -> Result<Vec<Trial>> {
        let hedger = Hedger::from_exposure(*exposure, &self.domain);
        let trial = |strategy, hedger: Hedger| -> Result<Trial> {
            let outcome = |path| {
                let rng = &mut stream(exposure.spot.to_bits(), purpose, path);
                backtest::replay(
                    &self.engine,
                    strategy,
                    &hedger,
                    &backtest::simulate(&hedger, self.domain.heston, &mut || normal(rng)),
                    drop,
                )
            };
            let outcomes =
                (0..paths).into_par_iter().map(outcome).collect::<Result<Vec<_>, _>>()?;
            Ok(Trial { assessment: backtest::assess(&self.domain, &hedger, &outcomes), outcomes })
        };
        let at_best = |strategy| {
            if strategy != Strategy::WhalleyWilmott || self.domain.risk.has_aversion() {
                return trial(strategy, hedger);
            }
            let tuned = BASELINE_AVERSIONS.map(|aversion| {
                trial(
                    strategy,
                    Hedger {
                        risk_aversion: aversion / (hedger.strike * hedger.quantity.abs()),
                        ..hedger
                    },
                )
            });
            let trials = tuned.into_iter().collect::<Result<Vec<_>>>()?;
            Ok(trials
                .into_iter()
                .min_by(|a, b| a.assessment.risk().value.total_cmp(&b.assessment.risk().value))
                .expect("there are aversions"))
        };
        Strategy::ALL.into_iter().map(at_best).collect()
    }

    fn against_optimum(&self, exposure: Exposure<f64>) -> Result<Vec<Figures>> {
        let (start, spread) = match self.contract {
            Some(_) => (exposure, 0.0),
            None => (
                Exposure {
                    spot: exposure.strike * (-exposure.rate * exposure.expiry).exp(),
                    ..exposure
                },
                2.0,
            ),
        };
        // Few trades leave few nodes between the starting spots, unless the grid is finer.
        let resolution = if spread == 0.0 {
            2.0 * RESOLUTION
        } else {
            RESOLUTION.max(SPOTS as f64 / 4.0 / (exposure.expiry / exposure.rebalance).sqrt())
        };
        let frictions = self.frictions(&start, resolution, spread)?;
        let figures = |node: usize, kind: usize| {
            let [best, learned, delta, whalley_wilmott] =
                [0, 1, 2, 3].map(|strategy| frictions[strategy][node][kind]);
            [learned - best, learned - delta, learned - whalley_wilmott]
                .map(|gap| Some((gap / best).max(0.0)))
                .to_vec()
        };
        if self.contract.is_some() {
            return Ok(vec![figures(0, usize::from(exposure.sign < 0.0))]);
        }
        Ok((0..2 * SPOTS)
            .map(|index| figures(index / 2 * (frictions[0].len() - 1) / (SPOTS - 1), index % 2))
            .collect())
    }

    /// The policy's friction over the better baseline's, and the same three standard errors higher.
    fn against_baselines(&self, exposure: Exposure<f64>) -> Result<Vec<Figures>> {
        let trials = self.trials(&exposure, PATHS / self.effort().draws, Purpose::Certificate)?;
        let learned = &trials[Strategy::Learned as usize];
        let ratio = |errors: f64| {
            let against = |baseline: &Trial| {
                let gap = learned.assessment.above(&baseline.assessment);
                1.0 + (gap.value + errors * gap.error) / baseline.friction()
            };
            against(&trials[Strategy::Delta as usize])
                .max(against(&trials[Strategy::WhalleyWilmott as usize]))
        };
        Ok(vec![vec![Some(ratio(0.0)), Some(ratio(3.0))]])
    }
}

impl Audit<9> for HedgingAudit {
    fn effort(&self) -> Effort {
        let on_paths =
            |draws| Effort { draws, climbs: 0, climb_steps: 0, emphasis: 1, paths: Some(PATHS) };
        match (is_solved(&self.domain), self.contract) {
            (true, None) => {
                Effort { draws: 400, climbs: 2, climb_steps: 12, emphasis: 1, paths: None }
            }
            (true, Some(_)) => Effort { paths: None, ..on_paths(1) },
            (false, contract) => on_paths(if contract.is_some() { 1 } else { CONTRACTS_ON_PATHS }),
        }
    }

    fn reference(&self) -> &'static str {
        if is_solved(&self.domain) {
            "the optimum by dynamic programming"
        } else {
            "the better of delta hedging and Whalley and Wilmott's band, on fresh paths"
        }
    }

    fn measure(&self, point: [f64; 9]) -> Result<Vec<Figures>> {
        let exposure = self.contract.unwrap_or_else(|| self.domain.exposure_at(point));
        match self.domain.admit(&exposure) {
            Err(_) => Ok(Vec::new()),
            Ok(()) if is_solved(&self.domain) => self.against_optimum(exposure),
            Ok(()) => self.against_baselines(exposure),
        }
    }
}
