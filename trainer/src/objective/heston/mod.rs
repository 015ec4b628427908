//! The Heston equation, for the European smile and for the American premium.
//!
//! Directions 0 and 1 are (1, ρξ) and (0, ξ√(1 − ρ²)) in the log spot and the variance. The diffusion
//! is then ½v times the sum of the second derivatives along them, which one jet carries.

use bsnn::family::heston::{HestonBox, at_rest};
use bsnn::family::heston_american::{Solution, put_dynamics};
use bsnn::family::heston_european::Smile;
use bsnn::family::{Differentiable, OnJets, Range};
use bsnn::number::{HestonOption, Jet, Real, square};
use rand::RngExt;

use crate::graph::{Depth, Graph};
use crate::optimiser::Equation;
use crate::random::{Random, cube_point, normal, widened};

/// An option that the paths of the box's options may reach. Its spot is left for the caller to choose.
/// Its expiry is a share of the longest, raised to `brevity`.
fn draw(domain: &HestonBox, brevity: f64, rng: &mut Random) -> HestonOption<f64> {
    let [expiry, variance, reversion, long_variance, vol_of_vol, correlation, rate, dividend_yield] =
        cube_point(rng);
    let root = |range: Range| Range::new(range.low.sqrt(), range.high.sqrt());
    // Paths take the variance from zero to well past the box.
    let highest_vol = domain.variance.high.max(domain.long_variance.high).sqrt();
    let vol = if rng.random_bool(0.15) {
        highest_vol + (0.9 * domain.vol_of_vol.high * rng.random::<f64>().powi(2))
    } else {
        highest_vol * variance
    };
    let rates = Range::new(
        domain.rate.low.min(domain.dividend_yield.low),
        domain.rate.high.max(domain.dividend_yield.high),
    );
    let mut option = HestonOption::from_array([
        if rng.random() { 1.0 } else { -1.0 },
        1.0,
        1.0,
        // From zero, whatever the box: a solution grows out of the payoff.
        1.03 * domain.expiry.high * expiry.powf(brevity).max(4e-4),
        widened(rates, rate).abs().max(1e-6),
        widened(rates, dividend_yield).max(0.0),
        vol * vol,
        widened(domain.mean_reversion, reversion).max(0.9 * domain.mean_reversion.low),
        widened(root(domain.long_variance), long_variance)
            .max(0.9 * domain.long_variance.low.sqrt())
            .powi(2),
        widened(domain.vol_of_vol, vol_of_vol).max(0.9 * domain.vol_of_vol.low),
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

fn option_of<T: Real>(inputs: &[T]) -> HestonOption<T> {
    HestonOption::from_array(std::array::from_fn(|i| inputs[i]))
}

/// The option with its variance moving along directions 0 and 1, scaled to its expiry, and along
/// direction 2 with time to expiry growing in proportion, less the variance's drift.
fn diffusing<T: Real>(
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

/// The equation of the European smile.
pub fn european(domain: HestonBox, depth: Depth) -> Vec<Equation> {
    let residual =
        Graph::record(12, depth, |x, network| vec![smile_residual(&option_of(x), x[11], &network)]);
    let sample = move |rng: &mut Random| {
        let option = draw(&domain, 2.0, rng);
        // A few go far out, where the American surface asks for prices at its boundary.
        let spread = [0.66, 0.66, 1.5, 2.2, 2.2, 2.2, 2.2, 4.5][rng.random_range(0..8)];
        [&option.to_array()[..], &[spread * normal(rng) * option.total_variance().sqrt()]].concat()
    };
    vec![Equation { residual, sample: Box::new(sample), share: 1.0 }]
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
    let weight = total * 2.0
        / ((total + variance)
            * deviation
            * (decay * (1.0 / 3.0) + 1.0)
            * distance
            * distance.sqrt());
    // Long lives and high variances count for more, as their vegas do.
    let stake = (total.sqrt() + 0.05) * (total.sqrt() * 1.5 + 1.0);
    let residual = smile.slope(2) - variance * bending * 0.5;
    tamed(residual * weight * (stake / (agitation(option) * 0.15 + 1.0)).sqrt(), 1.0 / 1500.0)
}

/// How fast the variance moves, against its own scale. The faster, the sooner a path leaves a point, and
/// the less error the residual there builds up.
fn agitation<T: Real>(option: &HestonOption<T>) -> T {
    let expiry = option.terms.expiry;
    let scale = (option.mean_reversion * expiry * 0.5 + 1.0) * option.total_variance();
    square(option.vol_of_vol * expiry / scale) * option.variance * expiry
}

/// Makes the loss grow only linearly past a residual of this size. Near zero variance a rare point is a
/// hundred times worse than the rest, and would otherwise decide a whole step.
fn tamed<T: Real>(residual: T, size: f64) -> T {
    residual / (square(residual * size.recip()) + 1.0).sqrt().sqrt()
}

/// The equations of the American premium: where the option is held, and at its boundary.
pub fn american(domain: HestonBox, depth: Depth) -> Vec<Equation> {
    // The put's rate decides the premium, whichever of the option's two that is.
    let draw = move |rng: &mut Random| {
        let mut option = draw(&domain, 1.4, rng);
        let terms = &mut option.terms;
        match rng.random::<f64>() {
            ..0.15 => terms.dividend_yield = 0.0,
            0.15..0.22 => terms.dividend_yield = terms.rate * (1.0 + 0.2 * normal(rng)).abs(),
            0.22..0.3 => terms.rate *= 0.2 * 1e-2f64.powf(rng.random()),
            _ => {}
        }
        let weight = (terms.rate * terms.expiry / 0.1 + 1e-6).powf(-0.2) / 0.1;
        if terms.sign > 0.0 {
            (terms.rate, terms.dividend_yield) = (terms.dividend_yield, terms.rate);
        }
        (option, weight)
    };
    let inside = move |rng: &mut Random| {
        let (option, weight) = draw(rng);
        let (put, total) = (option.terms.as_put(), option.total_variance());
        let drift = (put.rate - put.dividend_yield) * put.expiry / total.sqrt();
        let y = rng.random::<f64>().powi(2) * (5.5 + (-drift).max(0.0))
            / (1.0 + rng.random::<f64>() * drift.max(0.0));
        // Fast mean reversion, a high or agitated variance and a strong drift each sweep a residual away sooner.
        let pace = (1.0 + option.mean_reversion * put.expiry / 4.0)
            * (0.5 + 0.5 * option.variance * put.expiry / total).max(1.0)
            * (1.0 + 0.5 * drift.abs())
            * (1.0 + 0.05 * agitation(&option)).sqrt();
        [&option.to_array()[..], &[weight / pace, y]].concat()
    };
    let at_boundary = move |rng: &mut Random| {
        let (option, weight) = draw(rng);
        [
            &option.to_array()[..],
            &[0.3 * weight / (1.0 + option.mean_reversion * option.terms.expiry / 8.0)],
        ]
        .concat()
    };
    vec![
        Equation {
            residual: Graph::record(13, depth, |x, network| {
                vec![tamed(holding(&option_of(x), x[12], &network) * x[11], 5e-3)]
            }),
            sample: Box::new(inside),
            share: 0.8,
        },
        Equation {
            residual: Graph::record(12, depth, |x, network| {
                vec![tamed(smooth_fit(&option_of(x), &network) * x[11], 5e-3)]
            }),
            sample: Box::new(at_boundary),
            share: 0.2,
        },
    ]
}

/// The Heston equation for the premium, `y` deviations above the boundary.
fn holding<T: Real>(option: &HestonOption<T>, y: T, network: &impl Differentiable<T>) -> T {
    let (reversion, correlation) = put_dynamics(option);
    let solution = Solution::new(&diffusing(option, reversion, correlation), &OnJets(*network));
    let (put, variance) = (&solution.put, option.variance * option.terms.expiry);
    let mut log_spot = Jet::variable(solution.log_boundary.value + y * put.deviation.value, 0);
    log_spot.slopes[2] = Some(variance * 0.5 - put.rate.value + put.dividend_yield.value);
    let premium = solution.premium((log_spot - solution.log_boundary) / put.deviation);
    premium.slope(2) - variance * premium.second() * 0.5 + put.rate.value * premium.value
}

/// How far delta is from −1 at the boundary.
fn smooth_fit<T: Real>(option: &HestonOption<T>, network: &impl Differentiable<T>) -> T {
    let solution = Solution::<Jet<T, 1, 0>>::new(&at_rest(option), &OnJets(*network));
    let y = Jet::variable(option.variance.constant(0.0), 0);
    let log_spot = solution.log_boundary + y * solution.put.deviation;
    (solution.premium(y) + solution.european(log_spot) + log_spot.exp()).slope(0)
}
