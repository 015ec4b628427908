//! Seeded random numbers.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Beta, Distribution, StandardNormal};

/// A generator whose sequence is the same on every platform.
pub type Random = Xoshiro256PlusPlus;

/// What numbers are drawn for. Each purpose has its own streams, so a certificate never sees
/// training's points.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// Starting weights.
    Weights,
    /// A training step's points or paths.
    Training,
    /// The certificate's points.
    Certificate,
    /// Paths for reports.
    Report,
}

/// Stream number `index` of a purpose. With one for each step, a resumed run repeats an unbroken one.
pub fn stream(seed: u64, purpose: Purpose, index: usize) -> Random {
    let base: u64 = Random::seed_from_u64(seed).random();
    Random::seed_from_u64(base ^ ((purpose as u64) << 56) ^ index as u64)
}

/// A standard normal number.
pub fn normal(rng: &mut Random) -> f64 {
    StandardNormal.sample(rng)
}

/// A point of the unit cube. Three in ten are pushed to its faces and corners, where a network that
/// has seen only even draws is at its worst.
pub fn cube_point<const N: usize>(rng: &mut Random) -> [f64; N] {
    pushed_point(0.3, rng)
}

/// The same, with this chance of being pushed.
pub fn pushed_point<const N: usize>(chance: f64, rng: &mut Random) -> [f64; N] {
    let pushed = rng.random_bool(chance);
    let towards_ends = Beta::new(0.25, 0.25).expect("the shapes are positive");
    std::array::from_fn(|_| if pushed { towards_ends.sample(rng) } else { rng.random() })
}

/// A share from 0 to 1, stretched a little past both so that a box's faces are not the edge of training.
pub fn widened(range: bsnn::family::Range, share: f64) -> f64 {
    range.low + (range.high - range.low) * (1.04 * share - 0.02)
}
