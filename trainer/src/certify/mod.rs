//! Certificates: a model's errors, measured on the kernel that serves it, against solvers that
//! training never used.

pub mod allocation;
pub mod book;
mod book_optimum;
pub mod dynamics;
pub mod hedging;
pub mod heston;
mod merton;
mod optimum;
pub mod surface;

use anyhow::{Result, bail, ensure};
use bsnn::Model;
use bsnn::model::{Certificate, Errors};
use rand::RngExt;
use rayon::prelude::*;

use crate::config::Config;
use crate::families::recipe;
use crate::random::{Purpose, Random, cube_point, normal, stream};

/// A box in which the network answers as rarely as once in this many draws has no use for one.
const MAX_DRAWS: usize = 1_000;

/// At one point, the size of each error and then of each violation, in the order of their names. One that
/// cannot be measured there is `None`, and is not counted.
type Figures = Vec<Option<f64>>;

/// How hard an audit looks.
#[derive(Clone, Copy)]
struct Effort {
    /// How many places in the box to draw.
    draws: usize,
    /// The search for each max climbs from this many of the worst, for this many steps.
    climbs: usize,
    climb_steps: usize,
    /// How many times as many climbs the first measure gets, where a reference is too slow for all to.
    emphasis: usize,
    /// For an audit by simulation, the paths, which the certificate counts in place of points.
    paths: Option<usize>,
}

/// A comparison of a model with its reference over the unit cube in `N` dimensions.
trait Audit<const N: usize>: Sync {
    fn effort(&self) -> Effort;

    /// What the model is compared with.
    fn reference(&self) -> &'static str;

    /// The figures at each point that one run of the reference gives here. There are none where the
    /// network does not answer.
    fn measure(&self, place: [f64; N]) -> Result<Vec<Figures>>;
}

/// The names of the errors and of the violations in a certificate.
pub(crate) type Measures = (Vec<&'static str>, &'static [&'static str]);

/// Measures a model: over its box, or from the one contract that its config trained a hedging policy for.
/// The seed decides the points.
pub fn certify(model: &Model, config: &Config, seed: u64) -> Result<Certificate> {
    (recipe(model.family()).judge.certify)(model, config, seed)
}

struct Sample<const N: usize> {
    place: [f64; N],
    points: Vec<Figures>,
}

impl<const N: usize> Sample<N> {
    fn at(audit: &impl Audit<N>, place: [f64; N]) -> Result<Self> {
        let points = audit.measure(place)?;
        ensure!(
            points.iter().flatten().flatten().all(|figure| figure.is_finite()),
            "the model or its reference is not finite at {place:?}, in shares of the box"
        );
        Ok(Self { place, points })
    }

    fn worst(&self, measure: usize) -> f64 {
        self.points.iter().filter_map(|figures| figures[measure]).fold(0.0, f64::max)
    }
}

fn run<const N: usize>(model: &Model, seed: u64, audit: &impl Audit<N>) -> Result<Certificate> {
    let (effort, rng) = (audit.effort(), |index| stream(seed, Purpose::Certificate, index));
    let mut samples: Vec<_> = (0..effort.draws)
        .into_par_iter()
        .map(|index| draw(audit, &mut rng(index)))
        .collect::<Result<_>>()?;
    let count: usize = samples.iter().map(|sample| sample.points.len()).sum();
    let mut certificate = Certificate {
        reference: audit.reference().into(),
        points: effort.paths.unwrap_or(effort.draws),
        comparisons: effort.paths.unwrap_or(count),
        ..Certificate::default()
    };

    let (errors, violations) = (recipe(model.family()).judge.measures)(model.problem());
    for (measure, name) in errors.iter().chain(violations).enumerate() {
        samples.sort_by_cached_key(|sample| std::cmp::Reverse(sample.worst(measure).to_bits()));
        let climbs = samples[..effort.climbs * if measure == 0 { effort.emphasis } else { 1 }]
            .par_iter()
            .enumerate()
            .map(|(index, start)| climb(audit, measure, start, &mut rng(effort.draws + index)));
        let max = climbs
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .fold(samples[0].worst(measure), f64::max);
        if measure >= errors.len() {
            certificate.violations.insert((*name).into(), max);
            continue;
        }
        let mut all: Vec<_> = samples
            .iter()
            .flat_map(|sample| &sample.points)
            .filter_map(|figures| figures[measure])
            .collect();
        // A tolerance on a measure that was never taken then fails.
        let count @ 1.. = all.len() else { continue };
        all.sort_by(f64::total_cmp);
        let mean = |power| all.iter().map(|error| error.powi(power)).sum::<f64>() / count as f64;
        certificate.errors.insert(
            (*name).into(),
            Errors { mean: mean(1), rms: mean(2).sqrt(), p99: all[count - 1 - count / 100], max },
        );
    }
    Ok(certificate)
}

fn draw<const N: usize>(audit: &impl Audit<N>, rng: &mut Random) -> Result<Sample<N>> {
    for _ in 0..MAX_DRAWS {
        // Places that are nearly on a face go exactly onto it.
        let sample = Sample::at(
            audit,
            cube_point(rng).map(
                |share: f64| if (0.01..0.99).contains(&share) { share } else { share.round() },
            ),
        )?;
        if !sample.points.is_empty() {
            return Ok(sample);
        }
    }
    bail!("the network answers nowhere in its box")
}

/// The largest value of one measure that a random local search finds from a start.
fn climb<const N: usize>(
    audit: &impl Audit<N>,
    measure: usize,
    start: &Sample<N>,
    rng: &mut Random,
) -> Result<f64> {
    let (mut place, mut worst, steps) =
        (start.place, start.worst(measure), audit.effort().climb_steps);
    for _ in 0..steps {
        // The fewer the steps, the fewer are spent on fine moves.
        let reach = 0.15 * (5.0 * steps as f64).powf(-rng.random::<f64>());
        let moved = Sample::at(
            audit,
            place.map(|share| {
                if rng.random_bool(0.5) {
                    (share + reach * normal(rng)).clamp(0.0, 1.0)
                } else {
                    share
                }
            }),
        )?;
        if moved.worst(measure) > worst {
            (place, worst) = (moved.place, moved.worst(measure));
        }
    }
    Ok(worst)
}
