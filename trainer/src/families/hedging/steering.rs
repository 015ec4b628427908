//! Importance sampling of Black-Scholes paths.
//!
//! At a high risk aversion, the risk of an option far from the money rests on the few paths that reach
//! the strike. So each path is bridged to an end that is chosen first: half of the ends around the
//! forward and half around the strike, evenly spread and with heavier tails than the true ones.

use bsnn::number::normal_density;
use rand::RngExt;

use crate::random::Random;

/// The scale of the ends' logistic distributions, which gives them a deviation of 1.09.
const SCALE: f64 = 0.6;

/// Where one contract's paths end, in deviations from the forward.
pub struct Steering {
    /// How much each period's shock moves the end. Their squares sum to 1.
    loadings: Vec<f64>,
    centres: [f64; 2],
    paths: usize,
    /// Where in its stratum each end lies.
    offset: f64,
}

impl Steering {
    /// For this many paths over these dates, with the strike this many deviations away.
    pub fn new(dates: &[f64], strike: f64, paths: usize, rng: &mut Random) -> Self {
        let expiry = dates[dates.len() - 1];
        Self {
            loadings: dates.windows(2).map(|pair| ((pair[1] - pair[0]) / expiry).sqrt()).collect(),
            centres: [0.0, strike],
            paths,
            offset: rng.random_range(1e-6..1.0 - 1e-6),
        }
    }

    /// Moves a path's shocks so that it ends in its own stratum. Returns how much likelier the path is
    /// in truth than it is here.
    pub fn steer(&self, path: usize, shocks: &mut [f64]) -> f64 {
        let place = 2.0 * (path as f64 + self.offset) / self.paths as f64;
        let end =
            self.centres[place as usize] + SCALE * (place.fract() / (1.0 - place.fract())).ln();
        let unsteered: f64 = shocks.iter().zip(&self.loadings).map(|(z, load)| z * load).sum();
        for (shock, loading) in shocks.iter_mut().zip(&self.loadings) {
            *shock += loading * (end - unsteered);
        }
        let density = |centre: f64| 0.25 / SCALE / (0.5 * (end - centre) / SCALE).cosh().powi(2);
        2.0 * normal_density(end) / (density(self.centres[0]) + density(self.centres[1]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{Purpose, normal, stream};

    #[test]
    fn weighted_paths_have_the_moments_of_unsteered_ones() {
        let (rng, paths) = (&mut stream(1, Purpose::Training, 0), 200_000);
        let steering = Steering::new(&[0.0, 0.4, 0.8, 1.0], 2.0, paths, rng);
        let mut moments = [0.0; 4];
        for path in 0..paths {
            let mut shocks = [0; 3].map(|_| normal(rng));
            let weight = steering.steer(path, &mut shocks) / paths as f64;
            let [first, _, last] = shocks;
            for (sum, term) in moments.iter_mut().zip([1.0, first, last * last, first * last]) {
                *sum += weight * term;
            }
        }
        for (moment, expected) in moments.into_iter().zip([1.0, 0.0, 1.0, 0.0]) {
            assert!((moment - expected).abs() < 0.015, "{moments:?}");
        }
    }
}
