//! The Heston equation for the European smile.

use bsnn::family::heston::HestonBox;
use bsnn::family::heston_european::Smile;
use bsnn::family::{Differentiable, OnJets};
use bsnn::number::{Jet, Real, square};
use bsnn::option::HestonOption;
use rand::RngExt;

use super::Recipe;
use super::heston::{SETTLING, agitation, diffusing, draw, option_of, tamed, variance_after};
use crate::certify;
use crate::graph::{Depth, Graph};
use crate::optimiser::{Equation, Levenberg};
use crate::random::{Random, cube_point, normal};

/// The weighted residual past which the loss grows only linearly.
const OUTLIER: f64 = 1.5e-4;

pub(super) static FAMILY: Recipe = Recipe {
    check: |_| Ok(()),
    optimiser: |config| {
        Box::new(Levenberg::<f64>::new(
            equations(config.problem.domain::<HestonBox>().clone(), config.layout().depth()),
            config.schedule(1.0),
            SETTLING,
        ))
    },
    judge: certify::heston::JUDGE,
};

fn equations(domain: HestonBox, depth: Depth) -> Vec<Equation> {
    let residual =
        Graph::record(12, depth, |x, network| vec![smile_residual(&option_of(x), x[11], &network)]);
    let sample = move |rng: &mut Random| {
        // A few go far out, for the wings and for the American surface's prices at its boundary.
        let (option, spreads) = match domain.annual() {
            Some(ranges) => (
                draw(&domain, ranges, cube_point(rng), 2.0, rng),
                [0.66, 0.66, 1.5, 2.2, 2.2, 2.2, 2.2, 4.5],
            ),
            None => (
                draw_scaled(&domain, rng),
                [
                    0.66,
                    0.66,
                    1.2,
                    1.5,
                    2.2,
                    2.2,
                    4.0,
                    0.5 * domain.deviations.high.max(-domain.deviations.low),
                ],
            ),
        };
        let spread = spreads[rng.random_range(0..8)];
        [&option.to_array()[..], &[spread * normal(rng) * option.total_variance().sqrt()]].concat()
    };
    vec![Equation { residual, sample: Box::new(sample), share: 1.0 }]
}

/// An option of the box, or one that its paths reach, where the variance may have collapsed or soared.
fn draw_scaled(domain: &HestonBox, rng: &mut Random) -> HestonOption<f64> {
    let mut option = domain.option_at(cube_point(rng));
    // The box's faces should not be the edge of training.
    option.vol_of_vol = (option.vol_of_vol * 1.04).max(1e-3);
    if rng.random_bool(0.55) {
        // Fast mean reversion does its work early on, and half the points go there.
        let span = if rng.random() {
            0.999
        } else {
            0.999 / (1.0 + option.mean_reversion * option.terms.expiry / 3.0)
        };
        let elapsed = span * option.terms.expiry * rng.random::<f64>().powf(1.3);
        let reached = variance_after(&option, option.mean_reversion, elapsed, rng);
        option.terms.expiry -= elapsed;
        // A variance that is gone for good leaves nothing to learn.
        option.variance = reached.max(2e-3 * option.total_variance() / option.terms.expiry);
    }
    // Nor does one that is next to gone, and its residuals would drown the rest.
    if option.straying(option.total_variance().sqrt())
        > 2.5 * domain.straying.map_or(6.0, |range| range.high)
    {
        return draw_scaled(domain, rng);
    }
    option
}

/// The Heston equation over Black's vega, at log forward moneyness x. With D = τ·∂/∂τ and v times τ:
///
/// ```text
/// DΣ − κ(θ − v)Σ_v − ½v·[1/Σ − Σ_x − 2d₂Σ₀/Σ + d₁d₂(Σ₀² + Σ₁²)/Σ + Σ₀₀ + Σ₁₁] = 0
/// ```
fn smile_residual<T: Real>(option: &HestonOption<T>, x: T, network: &impl Differentiable<T>) -> T {
    let (variance, total) = (option.variance * option.terms.expiry, option.total_variance());
    let mut moving = Jet::variable(x, 0);
    moving.slopes[2] = Some(variance * 0.5);
    let smile = Smile::new(
        &diffusing(option, option.mean_reversion, option.correlation),
        &OnJets(*network),
    )
    .deviation(moving);
    let deviation = smile.value;
    let d2 = x / deviation - deviation * 0.5;
    let bending = (d2 * smile.slope(0) * -2.0
        + (d2 + deviation) * d2 * (square(smile.slope(0)) + square(smile.slope(1)))
        + 1.0)
        / deviation
        + smile.second();
    // Far strikes count for less, but far more than their vega would give them.
    let distance = square(d2) * 0.5 + 1.0;
    let decay = option.mean_reversion * option.terms.expiry;
    // Mean reversion and a high variance sweep a residual away. A collapsed variance has little at stake.
    let pace = (decay * (1.0 / 3.0) + 1.0).sqrt() * (variance * 0.5 / total + decay * 0.1 + 0.5);
    let collapse = (square(option.straying(total.sqrt()) * 0.15) + 1.0).sqrt();
    let weight = (pace * collapse * deviation * distance * distance.sqrt()).recip();
    // Long lives and high variances count for more, as their vegas do.
    let stake = (total.sqrt() + 0.05) * (total.sqrt() * 1.5 + 1.0);
    let residual = smile.slope(2) - variance * bending * 0.5;
    tamed(residual * weight * (stake / (agitation(option) * 0.15 + 1.0)).sqrt(), OUTLIER)
}
