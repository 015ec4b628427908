//! The risk of a hedged option, on simulated paths.
//!
//! A band does not depend on the position held, so Burn computes it for all dates at once, and a
//! cheap scan of clamps then runs the paths. The scan's gradient is simple enough to write down: an
//! edge matters only on the paths that trade to it. Burn carries it back through the network.
//!
//! Each contract's loss is its friction, the risk less the mean loss before costs, on a logarithmic
//! scale. The mean that is subtracted does not depend on the policy, and cancels most of the noise.

mod steering;

use std::sync::LazyLock;

use anyhow::ensure;
use bsnn::backtest::{Assessment, advance, dates};
use bsnn::family::hedging::{Exposure, HedgingBox, Risk, ScaledExposure};
use bsnn::number::Real;
use bsnn::option::Payoff;
use burn::tensor::Tensor;
use rand::RngExt;

use super::Recipe;
use crate::certify;
use crate::graph::{Depth, Graph, OnBurn, column, to_vec};
use crate::optimiser::{Adam, Gradient, Simulation};
use crate::random::{Random, cube_point, normal};
use crate::weights::{LayerTensors, Layout};
use steering::Steering;

/// Under Black-Scholes a date's band depends on the spot alone, so the network runs at this many
/// spots and paths interpolate. They are even in [`warp`], between its ends ±[`WARP_END`].
const SPOTS: usize = 21;
const WARP_END: f64 = 0.95;

/// A contract with fewer dates than this gets more paths and more spots, in proportion.
const SHORT_PATH: usize = 32;

/// The most paths × trades of one contract. Under Heston each is a pass of the network, and takes 5 kB.
const MAX_VISITS: f64 = 1e6;

pub(super) static FAMILY: Recipe = Recipe {
    check: |config| {
        let most = (MAX_VISITS / config.problem.domain::<HedgingBox>().trades.high) as usize;
        ensure!(
            config.training.paths.is_some_and(|paths| (100..=most).contains(&paths)),
            "training.paths must be from 100 to {most} for this many trades"
        );
        Ok(())
    },
    optimiser: |config| {
        let (paths, depth) = (config.training.paths.unwrap_or_default(), config.layout().depth());
        let loss = HedgingRisk::new(*config.problem.domain(), config.contract, paths, depth);
        Box::new(Adam(loss, config.schedule(0.01)))
    },
    judge: certify::hedging::JUDGE,
};

/// d₁ squeezed into (−1, 1), with most of the room near the strike.
fn warp(d1: f64) -> f64 {
    d1 / (16.0 + d1 * d1).sqrt()
}

/// N(d₁) at even steps of [`warp`]. Read by interpolation it is good to 1e-6, and five times as fast.
static DELTAS: LazyLock<Vec<f64>> = LazyLock::new(|| {
    (0..=4096)
        .map(|step| unwarp((f64::from(step) / 2048.0 - 1.0) * (1.0 - 1e-12)).normal_cdf())
        .collect()
});

fn unwarp(warped: f64) -> f64 {
    4.0 * warped / (1.0 - warped * warped).sqrt()
}

/// The loss of a hedging policy.
pub struct HedgingRisk {
    domain: HedgingBox,
    /// The one contract to train on, if not the whole box.
    contract: Option<Exposure<f64>>,
    paths: usize,
    /// From a state to its band's offsets from delta.
    band: Graph,
}

/// One path on one trading date.
#[derive(Clone, Copy)]
struct Visit {
    forward: f64,
    delta: f64,
    /// The band here is that at this state, blended with a share `blend` of the next state's.
    state: u32,
    blend: f32,
}

/// A contract's paths, and the states at which they need the band.
struct Paths {
    call: ScaledExposure<f64>,
    first_position: f64,
    states: Vec<ScaledExposure<f64>>,
    /// Path by path: each trading date, and then expiry.
    visits: Vec<Visit>,
    dates: usize,
    /// How much likelier each path is in truth than it was to be drawn.
    likelihoods: Vec<f64>,
}

impl HedgingRisk {
    pub fn new(
        domain: HedgingBox,
        contract: Option<Exposure<f64>>,
        paths: usize,
        depth: Depth,
    ) -> Self {
        let band = Graph::record(7, depth, |x, network| {
            let call = ScaledExposure {
                log_forward: x[0],
                expiry: x[1],
                variance: x[2],
                rebalance: x[3],
                cost: x[4],
                aversion: x[5],
                side: x[6],
            };
            let [delta, lower, upper] = domain.band(&call, &network);
            vec![lower - delta, upper - delta]
        });
        Self { domain, contract, paths, band }
    }

    /// A contract, and the position first held in the units of a call's delta.
    fn draw_contract(&self, rng: &mut Random) -> (ScaledExposure<f64>, f64) {
        if let Some(contract) = &self.contract {
            return (
                self.domain.scaled(contract),
                -contract.position / contract.quantity + 0.5 * (1.0 - contract.sign),
            );
        }
        // The band is hardest to place at low vols, high costs and high risk aversions, so those are
        // drawn more often.
        let mut point: [f64; 9] = cube_point(rng);
        point[3] = point[3].powf(1.5);
        for high in [4, 8] {
            point[high] = 1.0 - (1.0 - point[high]).powi(2);
        }
        let mut call = self.domain.scaled(&self.domain.exposure_at(point));
        call.log_forward *= 1.2;
        // Half have equal periods; the rest end with a short one.
        if rng.random_bool(0.5) {
            call.expiry = (call.expiry / call.rebalance).round() * call.rebalance;
        }
        // No shares against a call, none against a put, or a hedge under way.
        (call, [0.0, 1.0, 0.0, 1.0, rng.random()][rng.random_range(0..5)])
    }

    fn simulate(&self, rng: &mut Random) -> Paths {
        let (call, first_position) = self.draw_contract(rng);
        let (dates, process) = (dates(call.expiry, call.rebalance), self.domain.heston);
        // Short paths are cheap, and their risk rests on fewer, rarer moves.
        let brevity = (SHORT_PATH / dates.len()).max(1);
        let (paths, spots) = (self.paths * brevity, SPOTS * brevity.isqrt());
        let mut states = Vec::new();
        let deviations: Vec<_> = dates
            .iter()
            .map(|date| self.domain.deviation(call.variance, call.expiry - date))
            .collect();
        if process.is_none() {
            for (date, deviation) in dates.iter().zip(&deviations).take(dates.len() - 1) {
                let d1 =
                    |spot: usize| unwarp(WARP_END * (2.0 * spot as f64 / (spots - 1) as f64 - 1.0));
                states.extend((0..spots).map(|spot| ScaledExposure {
                    log_forward: (d1(spot) - 0.5 * deviation) * deviation,
                    expiry: call.expiry - date,
                    ..call
                }));
            }
        }
        let steering = (process.is_none() && self.domain.risk == Risk::Entropic).then(|| {
            let strike = 0.5 * deviations[0] - call.log_forward / deviations[0];
            Steering::new(&dates, strike, paths, rng)
        });
        let (deltas, mut visits) = (&*DELTAS, Vec::with_capacity(paths * dates.len()));
        let (mut shocks, mut likelihoods) = (Vec::<f64>::new(), vec![1.0; paths]);
        for (path, likelihood) in likelihoods.iter_mut().enumerate() {
            // Every second path mirrors the one before it.
            if path % 2 == 1 {
                shocks.iter_mut().for_each(|shock| *shock = -*shock);
            } else {
                shocks.clear();
            }
            if let Some(steering) = &steering {
                shocks.resize_with(dates.len() - 1, || normal(rng));
                *likelihood = steering.steer(path, &mut shocks);
            }
            let mut used = 0;
            let mut shock = || {
                if used == shocks.len() {
                    shocks.push(normal(rng));
                }
                used += 1;
                shocks[used - 1]
            };
            let (mut log_forward, mut variance) = (call.log_forward, call.variance);
            for (date, period) in dates.windows(2).enumerate() {
                let here = ScaledExposure {
                    log_forward,
                    expiry: call.expiry - period[0],
                    variance: variance.max(0.0),
                    ..call
                };
                let deviation = if process.is_some() {
                    self.domain.deviation(here.variance, here.expiry)
                } else {
                    deviations[date]
                };
                let warped = warp(log_forward / deviation + 0.5 * deviation);
                let (state, blend) = if process.is_some() {
                    states.push(here);
                    (states.len() - 1, 0.0)
                } else {
                    let (spot, blend) = locate(warped / WARP_END, spots);
                    (date * spots + spot, blend)
                };
                let (step, part) = locate(warped, deltas.len());
                let delta = deltas[step] + part * (deltas[step + 1] - deltas[step]);
                visits.push(Visit {
                    forward: log_forward.exp(),
                    delta,
                    state: state as u32,
                    blend: blend as f32,
                });
                let log_return;
                (log_return, variance) =
                    advance(process, variance, period[1] - period[0], &mut shock);
                log_forward += log_return;
            }
            visits.push(Visit { forward: log_forward.exp(), delta: 0.0, state: 0, blend: 0.0 });
        }
        // The last state needs a next one to blend nothing of.
        states.push(call);
        Paths { call, first_position, states, visits, dates: dates.len(), likelihoods }
    }

    /// A tensor whose gradient is that of one contract's log friction, and that logarithm.
    fn surrogate(&self, layers: &[LayerTensors], rng: &mut Random) -> (Tensor<2>, f64) {
        let paths = self.simulate(rng);
        let fields: [fn(&ScaledExposure<f64>) -> f64; 7] = [
            |x| x.log_forward,
            |x| x.expiry,
            |x| x.variance,
            |x| x.rebalance,
            |x| x.cost,
            |x| x.aversion,
            |x| x.side,
        ];
        let edges = self.band.run(
            &fields.map(|field| column(paths.states.iter().map(field))),
            layers,
            None,
        );
        let (friction, slopes) =
            paths.scan(&self.domain, [0, 1].map(|edge| to_vec(edges[edge].clone())));
        // Contracts with next to no friction would otherwise have the loudest say.
        let deviation = self.domain.deviation(paths.call.variance, paths.call.expiry);
        let size = friction.max(0.0) + 0.01 * paths.call.cost * deviation.min(0.1) + 1e-7;
        let pulled = edges.into_iter().zip(slopes).map(|(edge, slopes)| {
            (edge * column(slopes.into_iter().map(|slope| slope / size))).sum_dim(0)
        });
        (Tensor::cat(pulled.collect(), 0), size.ln())
    }
}

/// The cell in which `x`, from −1 to 1, falls among `nodes` even nodes, and how far across it.
#[inline]
fn locate(x: f64, nodes: usize) -> (usize, f64) {
    let place = (0.5 * (x + 1.0)).clamp(0.0, 1.0) * (nodes - 1) as f64;
    let cell = (place as u32 as usize).min(nodes - 2);
    (cell, place - cell as f64)
}

impl Paths {
    /// The friction, and its derivative against the lower and the upper offset at each state.
    fn scan(&self, domain: &HedgingBox, offsets: [Vec<f64>; 2]) -> (f64, [Vec<f64>; 2]) {
        let ScaledExposure { cost, side, aversion, .. } = self.call;
        // +1 where the position rose to the lower edge, −1 where it fell to the upper.
        let mut directions = vec![0i8; self.visits.len()];
        let (mut losses, mut before_costs) = (Vec::new(), 0.0);
        let (count, total) = (self.likelihoods.len() as f64, self.likelihoods.iter().sum::<f64>());
        let chances: Vec<_> =
            self.likelihoods.iter().map(|likelihood| likelihood / total).collect();
        for ((path, directions), chance) in
            self.visits.chunks(self.dates).zip(directions.chunks_mut(self.dates)).zip(&chances)
        {
            let (mut position, mut gains, mut costs) = (self.first_position, 0.0, 0.0);
            for (pair, direction) in path.windows(2).zip(directions) {
                let Visit { forward, delta, state, blend } = pair[0];
                let edge = |offsets: &[f64]| {
                    delta
                        + offsets[state as usize]
                        + f64::from(blend) * (offsets[state as usize + 1] - offsets[state as usize])
                };
                let target = position.max(edge(&offsets[0])).min(edge(&offsets[1]));
                *direction = i8::from(target > position) - i8::from(target < position);
                costs += cost * forward * (target - position).abs();
                gains += target * (pair[1].forward - forward);
                position = target;
            }
            let loss = -side
                * (Payoff { sign: 1.0, strike: 1.0 }.at_expiry(path[self.dates - 1].forward)
                    - gains);
            before_costs += chance * loss;
            // Under entropic risk, weighting a path is the same as adding to its loss.
            losses.push(loss + costs + (chance * count).ln() / aversion);
        }
        let assessment = Assessment::new(domain.risk, aversion, &losses);

        let mut slopes = [0, 1].map(|_| vec![0.0; self.states.len()]);
        for ((path, directions), (&weight, chance)) in self
            .visits
            .chunks(self.dates)
            .zip(directions.chunks(self.dates))
            .zip(assessment.weights.iter().zip(chances))
        {
            // The derivative against the position held after each date, from the last backwards.
            let mut slope = 0.0;
            for (pair, &direction) in path.windows(2).zip(directions).rev() {
                let Visit { forward, state, blend, .. } = pair[0];
                slope += side * (weight - chance) * (pair[1].forward - forward);
                // No branch: whether a path trades is a coin toss.
                let (charge, traded) =
                    (weight * cost * forward * f64::from(direction), f64::from(direction.abs()));
                let (slopes, pull) =
                    (&mut slopes[usize::from(direction < 0)], traded * (slope + charge));
                slopes[state as usize] += pull * f64::from(1.0 - blend);
                slopes[state as usize + 1] += pull * f64::from(blend);
                slope -= pull;
            }
        }
        (assessment.risk().value - before_costs, slopes)
    }
}

impl Simulation for HedgingRisk {
    fn gradient(&self, layout: &Layout, weights: &[f64], rng: &mut Random) -> Gradient {
        Gradient::of(layout, weights, |layers| self.surrogate(layers, rng))
    }
}
