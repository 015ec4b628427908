//! What the European and the American Heston equations share.
//!
//! Directions 0 and 1 are (1, ρξ) and (0, ξ√(1 − ρ²)) in the log spot and the variance. The diffusion
//! is then ½v times the sum of the second derivatives along them, which one jet carries.

use bsnn::family::Range;
use bsnn::family::heston::{Annual, HestonBox, at_rest};
use bsnn::number::{Jet, Real, square};
use bsnn::option::HestonOption;
use rand::RngExt;
use rand_distr::{Distribution, Gamma, Poisson};

use crate::optimiser::Settling;
use crate::random::{Random, widened};

/// Heston's residuals have heavy tails, so that one draw says too little about their curvature.
pub(super) const SETTLING: Settling = Settling { share: 0.9, damping: 30.0, draws: 16.0 };

/// An option that the paths of the box's options may reach, at a point of the unit cube. Its spot is left
/// for the caller to choose. Its expiry is a share of the longest, raised to `brevity`.
pub(super) fn draw(
    domain: &HestonBox,
    ranges: &Annual,
    point: [f64; 8],
    brevity: f64,
    rng: &mut Random,
) -> HestonOption<f64> {
    let [expiry, variance, reversion, long_variance, vol_of_vol, correlation, rate, dividend_yield] =
        point;
    let root = |range: Range| Range::new(range.low.sqrt(), range.high.sqrt());
    // Paths take the variance from zero to well past the box.
    let highest_vol = ranges.variance.high.max(ranges.long_variance.high).sqrt();
    let vol = if rng.random_bool(0.15) {
        highest_vol + (0.9 * ranges.vol_of_vol.high * rng.random::<f64>().powi(2))
    } else {
        highest_vol * variance
    };
    let rates = Range::new(
        ranges.rate.low.min(ranges.dividend_yield.low),
        ranges.rate.high.max(ranges.dividend_yield.high),
    );
    let mut option = HestonOption::from_array([
        if rng.random() { 1.0 } else { -1.0 },
        1.0,
        1.0,
        // From zero, whatever the box: a solution grows out of the payoff.
        1.03 * ranges.expiry.high * expiry.powf(brevity).max(4e-4),
        widened(rates, rate).abs().max(1e-6),
        widened(rates, dividend_yield).max(0.0),
        vol * vol,
        widened(ranges.mean_reversion, reversion).max(0.9 * ranges.mean_reversion.low),
        widened(root(ranges.long_variance), long_variance)
            .max(0.9 * ranges.long_variance.low.sqrt())
            .powi(2),
        widened(ranges.vol_of_vol, vol_of_vol).max(0.9 * ranges.vol_of_vol.low),
        domain.correlation.at(correlation),
    ]);
    // No path leads to a wilder market than it started in. One that is too wild is brought nearer
    // expiry, which puts extra points just where the box is hardest.
    let limit = 1.05 * domain.wildness.high;
    if option.wildness() > limit {
        let wanted = limit * rng.random::<f64>().powf(0.25);
        let scale = option.vol_of_vol / (1.0 - option.correlation.powi(2)).sqrt();
        option.terms.expiry = wanted / (scale - 0.5 * wanted * option.mean_reversion);
    }
    option
}

pub(super) fn option_of<T: Real>(inputs: &[T]) -> HestonOption<T> {
    HestonOption::from_array(std::array::from_fn(|i| inputs[i]))
}

/// The option with its variance moving along directions 0 and 1, scaled to its expiry, and along
/// direction 2 with time to expiry growing in proportion, less the variance's drift.
pub(super) fn diffusing<T: Real>(
    option: &HestonOption<T>,
    reversion: T,
    correlation: T,
) -> HestonOption<Jet<T, 3, 2>> {
    let (expiry, mut jets) = (option.terms.expiry, at_rest(option));
    let drift = option.mean_reversion * option.long_variance - reversion * option.variance;
    jets.variance.slopes = [
        correlation * option.vol_of_vol,
        (-square(correlation) + 1.0).sqrt() * option.vol_of_vol,
        -drift * expiry,
    ]
    .map(Some);
    jets.terms.expiry = Jet::moving(expiry, 2, expiry);
    jets
}

/// How fast the variance moves, against its own scale. The faster, the sooner a path leaves a point, and
/// the less error the residual there builds up.
pub(super) fn agitation<T: Real>(option: &HestonOption<T>) -> T {
    let expiry = option.terms.expiry;
    let scale = (option.mean_reversion * expiry * 0.5 + 1.0) * option.total_variance();
    square(option.vol_of_vol * expiry / scale) * option.variance * expiry
}

/// Makes the loss grow only linearly past a residual of this size. Near zero variance a rare point is
/// far worse than the rest, and would otherwise decide a whole step.
pub(super) fn tamed<T: Real>(residual: T, size: f64) -> T {
    residual / (square(residual * size.recip()) + 1.0).sqrt().sqrt()
}

/// A draw from the exact law of the variance after some time, under this mean reversion: a Poisson mixture of gammas.
pub(super) fn variance_after(
    option: &HestonOption<f64>,
    reversion: f64,
    elapsed: f64,
    rng: &mut Random,
) -> f64 {
    let reversion = reversion.max(0.01);
    let lasting = (-reversion * elapsed).exp();
    let scale = square(option.vol_of_vol) * (1.0 - lasting) / (2.0 * reversion) + 1e-9;
    let count = Poisson::new(option.variance * lasting / scale + 1e-12).expect("it is positive");
    let shape = feller_ratio(option) + count.sample(rng) + 1e-12;
    let variance = Gamma::new(shape, scale).expect("both are positive").sample(rng);
    variance.min(3.0 + option.variance)
}

/// 2κθ/ξ². Below 1 the variance reaches zero.
pub(super) fn feller_ratio(option: &HestonOption<f64>) -> f64 {
    2.0 * option.mean_reversion * option.long_variance / square(option.vol_of_vol)
}
