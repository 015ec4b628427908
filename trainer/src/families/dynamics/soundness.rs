//! Refuses a model whose terms make no sense somewhere in its box.

use anyhow::{Result, bail};
use bsnn::MAX_PARAMETERS;
use bsnn::family::dynamics::{Dynamics, DynamicsBox};
use rand::RngExt;

use super::paths::place_in;
use crate::random::{Purpose, normal, pushed_point, stream};

/// The vols that a box may have, the most that any other term may be, and the most vol × √expiry.
const VOLS: [f64; 2] = [1e-4, 1e2];
const LARGEST: f64 = 1e6;
const MAX_DEVIATION: f64 = 3.5;

type Point = [f64; 1 + MAX_PARAMETERS];

pub fn check(domain: &DynamicsBox) -> Result<()> {
    let rng = &mut stream(0, Purpose::Weights, 2);
    let terms = |point: Point| {
        let (forward, parameters) = place_in(domain, point);
        domain.dynamics.terms(forward, &parameters)
    };
    let corners = (0..2usize << domain.names.len())
        .map(|bits| std::array::from_fn(|k| (bits >> k & 1) as f64));
    let points: Vec<Point> = corners.chain((0..20_000).map(|_| pushed_point(0.5, rng))).collect();
    for (term, direction) in (0..4).flat_map(|term| [(term, -1.0), (term, 1.0)]) {
        // The furthest that the term goes this way, where no value at all is the furthest. A climb finds a pole.
        let height = |point: Point| {
            Some(direction * terms(point)[term]).filter(|x| !x.is_nan()).unwrap_or(f64::INFINITY)
        };
        let mut best = points
            .iter()
            .map(|point| (height(*point), *point))
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .expect("there are points");
        for _ in 0..4_000 {
            let reach = 0.1 * 1e-12f64.powf(rng.random());
            let moved = best.1.map(|share| (share + reach * normal(rng)).clamp(0.0, 1.0));
            best = if height(moved) > best.0 { (height(moved), moved) } else { best };
        }
        let (value, (forward, parameters)) = (terms(best.1)[term], place_in(domain, best.1));
        let why = match term {
            _ if value.is_nan() || value.abs() > LARGEST => "is not finite".into(),
            0 if value <= 0.0 => "is not positive".into(),
            0 if !(VOLS[0]..=VOLS[1]).contains(&value) => {
                format!("is not from {} to {}", VOLS[0], VOLS[1])
            }
            0 if value * domain.expiry.high.sqrt() > MAX_DEVIATION => {
                format!("times the root of the longest expiry is above {MAX_DEVIATION}")
            }
            3 if value.abs() > 1.0 => "is beyond ±1".into(),
            _ => continue,
        };
        let place = domain
            .forward
            .map(|_| ("forward", forward))
            .into_iter()
            .chain(domain.names.iter().map(String::as_str).zip(parameters));
        let place: Vec<_> =
            place.map(|(name, value)| format!("{name} = {}", value as f32)).collect();
        bail!(
            "dynamics.{} {why} somewhere in the box: it is {} at {}",
            Dynamics::TERMS[term],
            value as f32,
            place.join(", ")
        );
    }
    Ok(())
}
