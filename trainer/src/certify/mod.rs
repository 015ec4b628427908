//! Certificates: a model's errors, measured on the kernel that serves it, against solvers that
//! training never used.

pub mod allocation;
mod merton;
pub mod surface;

use anyhow::{Result, ensure};
use bsnn::Model;
use bsnn::family::Problem;
use bsnn::model::{Certificate, Errors};
use rand::RngExt;
use rayon::prelude::*;

use crate::random::{Purpose, Random, cube_point, normal, stream};

/// A comparison of a model with its reference at points of the unit cube in `N` dimensions.
trait Audit<const N: usize>: Sync {
    /// How many points to draw.
    const POINTS: usize;

    /// What the model is compared with.
    fn reference(&self) -> &'static str;

    /// The size of each error and then of each violation, in the order of [`measures`]. `None` where
    /// the network does not answer.
    fn measure(&self, point: [f64; N]) -> Result<Option<Vec<f64>>>;
}

/// The names of the errors and of the violations in a family's certificate.
pub fn measures(problem: &Problem) -> (Vec<&'static str>, &'static [&'static str]) {
    match problem {
        Problem::European(_) | Problem::American(_) => (surface::errors(problem.family()), &surface::VIOLATIONS),
        Problem::Allocation(_) => (vec!["fraction"], &[]),
    }
}

/// Measures a model.
pub fn certify(model: &Model) -> Result<Certificate> {
    match model.problem() {
        Problem::European(domain) | Problem::American(domain) => run(model, &surface::SurfaceAudit::new(model, *domain)),
        Problem::Allocation(problem) => run(model, &allocation::AllocationAudit::new(model, *problem)),
    }
}

/// For each measure, the search for its max climbs from this many of the worst points, for this many steps.
const CLIMBS: usize = 16;
const CLIMB_STEPS: usize = 200;
/// A box whose points the network answers for this rarely has no use for a network.
const MAX_DRAWS: usize = 1_000;

struct Sample<const N: usize> {
    point: [f64; N],
    figures: Vec<f64>,
}

fn run<const N: usize, A: Audit<N>>(model: &Model, audit: &A) -> Result<Certificate> {
    let rng = |index| stream(model.metadata().seed, Purpose::Certificate, index);
    let samples: Vec<_> = (0..A::POINTS).into_par_iter().map(|index| draw(audit, &mut rng(index))).collect::<Result<_>>()?;
    let (errors, violations) = measures(model.problem());
    let mut certificate = Certificate { reference: audit.reference().into(), points: samples.len(), ..Certificate::default() };
    for (measure, name) in errors.iter().chain(violations).enumerate() {
        let mut ranked: Vec<_> = samples.iter().collect();
        ranked.par_sort_by(|a, b| b.figures[measure].total_cmp(&a.figures[measure]));
        let climbs = ranked[..CLIMBS].par_iter().enumerate().map(|(index, start)| climb(audit, measure, start, &mut rng(A::POINTS + index)));
        let max = climbs.collect::<Result<Vec<_>>>()?.into_iter().fold(0.0, f64::max);
        if measure < errors.len() {
            let squares: f64 = samples.iter().map(|sample| sample.figures[measure].powi(2)).sum();
            let (rms, p99) = ((squares / samples.len() as f64).sqrt(), ranked[samples.len() / 100].figures[measure]);
            certificate.errors.insert((*name).into(), Errors { rms, p99, max });
        } else {
            certificate.violations.insert((*name).into(), max);
        }
        if std::env::var("WORST").is_ok() && (measure < 1 || *name == "rho") { for s in &ranked[..6] { eprintln!("{name} {:.1e} {:.3?}", s.figures[measure], s.point); } }
    }
    Ok(certificate)
}

fn measured<const N: usize>(audit: &impl Audit<N>, point: [f64; N]) -> Result<Option<Sample<N>>> {
    let Some(figures) = audit.measure(point)? else { return Ok(None) };
    ensure!(figures.iter().all(|figure| figure.is_finite()), "the model gives a result that is not finite inside its box");
    Ok(Some(Sample { point, figures }))
}

fn draw<const N: usize>(audit: &impl Audit<N>, rng: &mut Random) -> Result<Sample<N>> {
    for _ in 0..MAX_DRAWS {
        // Points that are nearly on a face go exactly onto it.
        let point = cube_point(rng).map(|share: f64| if (0.01..0.99).contains(&share) { share } else { share.round() });
        if let Some(sample) = measured(audit, point)? {
            return Ok(sample);
        }
    }
    anyhow::bail!("the network answers nowhere in its box")
}

/// The largest value of one measure that a random local search finds from a start.
fn climb<const N: usize>(audit: &impl Audit<N>, measure: usize, start: &Sample<N>, rng: &mut Random) -> Result<f64> {
    let (mut point, mut worst) = (start.point, start.figures[measure]);
    for _ in 0..CLIMB_STEPS {
        let reach = 0.1 * 1e-3f64.powf(rng.random());
        let moved = point.map(|share| if rng.random_bool(0.5) { (share + reach * normal(rng)).clamp(0.0, 1.0) } else { share });
        if let Some(sample) = measured(audit, moved)?.filter(|sample| sample.figures[measure] > worst) {
            (point, worst) = (moved, sample.figures[measure]);
        }
    }
    Ok(worst)
}
