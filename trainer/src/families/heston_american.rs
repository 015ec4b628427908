//! The Heston equation for an American put with strike 1, and smooth fit at its boundary.
//!
//! A price's error is the residual summed along the paths from its spot and variance until they are
//! exercised. So points are drawn, and weighted, by the time that paths spend near them: much of it at
//! next to no variance, and little at the boundary, though that is where residuals are largest.

use anyhow::{Result, ensure};
use bsnn::family::heston::{HestonBox, at_rest};
use bsnn::family::heston_american::{Solution, put_dynamics};
use bsnn::family::{Differentiable, OnJets};
use bsnn::number::{Jet, Real, square};
use bsnn::option::HestonOption;
use rand::RngExt;

use super::Recipe;
use super::heston::{
    SETTLING, agitation, diffusing, draw, feller_ratio, option_of, tamed, variance_after,
};
use crate::certify;
use crate::config::Config;
use crate::graph::{Depth, Graph};
use crate::optimiser::{Equation, Levenberg, Settling};
use crate::random::{Purpose, Random, normal, pushed_point, stream};

/// The weighted residual past which the loss grows only linearly.
const OUTLIER: f64 = 7e-3;

pub(super) static FAMILY: Recipe = Recipe {
    check: check_base,
    // Its network is the largest and its residuals the roughest, so single precision is enough.
    optimiser: |config| {
        Box::new(Levenberg::<f32>::new(
            equations(config.problem.domain(), config.layout().depth()),
            config.schedule(1.0),
            // Its worst corners are rare, and settle only over more draws.
            Settling { draws: 36.0, ..SETTLING },
        ))
    },
    judge: certify::heston::JUDGE,
};

fn check_base(config: &Config) -> Result<()> {
    let Some(base) = &config.frozen else { return Ok(()) };
    let [theirs, ours]: [&HestonBox; 2] = [base.problem().domain(), config.problem.domain()];
    // The two may be stated in different terms, so they are compared on draws.
    let rng = &mut stream(0, Purpose::Training, 0);
    let mut options = (0..20_000)
        .map(|_| ours.option_at(pushed_point(0.9, rng)))
        .filter(|option| ours.contains(option));
    let covers = |mut option: HestonOption<f64>| {
        (option.terms.rate, option.terms.dividend_yield) = theirs
            .annual()
            .map_or((0.0, 0.0), |ranges| (ranges.rate.low, ranges.dividend_yield.low));
        theirs.contains(&option)
    };
    ensure!(options.all(covers), "its box does not cover this one");
    Ok(())
}

fn equations(domain: &HestonBox, depth: Depth) -> Vec<Equation> {
    let states = |domain: HestonBox| move |rng: &mut Random| draw_state(&domain, rng);
    let (held, exercised) = (states(domain.clone()), states(domain.clone()));
    let inside = move |rng: &mut Random| {
        let (option, weight) = held(rng);
        let y = draw_distance(&option, rng);
        let dwelling = (y + 0.03) / (y + 0.3);
        [&option.to_array()[..], &[weight * dwelling / pace(&option), y]].concat()
    };
    let at_boundary = move |rng: &mut Random| {
        let (option, weight) = exercised(rng);
        [&option.to_array()[..], &[weight * fit_weight(&option)]].concat()
    };
    vec![
        Equation {
            residual: Graph::record(13, depth, |x, network| {
                vec![tamed(holding(&option_of(x), x[12], &network) * x[11], OUTLIER)]
            }),
            sample: Box::new(inside),
            share: 0.8,
        },
        Equation {
            residual: Graph::record(12, depth, |x, network| {
                vec![tamed(smooth_fit(&option_of(x), &network) * x[11], OUTLIER)]
            }),
            sample: Box::new(at_boundary),
            share: 0.2,
        },
    ]
}

/// The Heston equation, `y` deviations above the boundary.
fn holding<T: Real>(option: &HestonOption<T>, y: T, network: &impl Differentiable<T>) -> T {
    let (reversion, correlation) = put_dynamics(option);
    let solution = Solution::new(&diffusing(option, reversion, correlation), &OnJets(*network));
    let (put, variance) = (&solution.put, option.variance * option.terms.expiry);
    let mut log_spot = Jet::variable(solution.log_boundary.value + y * put.deviation.value, 0);
    log_spot.slopes[2] = Some(variance * 0.5 - put.rate.value + put.dividend_yield.value);
    let price = solution.held(log_spot.exp(), log_spot);
    price.slope(2) - variance * price.second() * 0.5 + put.rate.value * price.value
}

/// How far delta is from −1 at the boundary.
fn smooth_fit<T: Real>(option: &HestonOption<T>, network: &impl Differentiable<T>) -> T {
    let solution = Solution::<Jet<T, 1, 0>>::new(&at_rest(option), &OnJets(*network));
    let log_spot = Jet::moving(solution.log_boundary.value, 0, solution.put.deviation.value);
    (solution.held(log_spot.exp(), log_spot) + log_spot.exp()).slope(0)
}

/// An option at some time in its life, and the weight of its residuals.
fn draw_state(domain: &HestonBox, rng: &mut Random) -> (HestonOption<f64>, f64) {
    let (mut option, start) = draw_market(domain, rng);
    let weight = if rng.random_bool(0.6) {
        let elapsed = option.terms.expiry * square(rng.random::<f64>());
        option.variance = variance_after(
            &HestonOption { variance: start, ..option },
            put_dynamics(&option).0,
            elapsed,
            rng,
        );
        // By less than has passed, since errors are largest at long expiries.
        option.terms.expiry -= 0.5 * elapsed;
        // These points come from a path, so one that a path soon leaves is already drawn less often. This
        // undoes the division by `pace` that the other points need.
        0.6 * pace(&option)
    } else {
        // At zero variance the equation is the boundary condition. Were it seldom drawn, the network
        // would hide a wrong one in a thin layer there.
        let straying = square(option.vol_of_vol) * option.terms.expiry;
        let stuck = straying / (straying + 0.08) / square(1.0 + feller_ratio(&option));
        match rng.random::<f64>() / stuck {
            ..0.1 => option.variance = 0.0,
            0.1..0.2 => option.variance = 0.02 * 1e-4f64.powf(rng.random()),
            _ => {}
        }
        1.0
    };
    // Small gains from exercise count for a little more, for the sake of their Greeks.
    let gain = option.terms.as_put().rate * option.terms.expiry;
    (option, weight * (gain / 0.1 + 1e-6).powf(-0.1) / 0.1)
}

/// An option, and a variance in the box from which its paths may start.
fn draw_market(domain: &HestonBox, rng: &mut Random) -> (HestonOption<f64>, f64) {
    let mut point = pushed_point(0.6, rng);
    let hard = rng.random_bool(0.7);
    if hard {
        harden(&mut point, rng);
    }
    let ranges = domain.annual().expect("the family takes no other box");
    let start = ranges.variance.root_at(point[1]);
    let mut option = draw(domain, ranges, point, 1.4, rng);

    // These are the put's rates, whichever of the option's two they become.
    let (mut rate, mut dividend_yield) = (option.terms.rate, option.terms.dividend_yield);
    match rng.random::<f64>() {
        ..0.15 => dividend_yield = 0.0,
        0.15..0.22 => dividend_yield = rate * (1.0 + 0.2 * normal(rng)).abs(),
        0.22..0.3 if !hard => rate *= 0.2 * 1e-2f64.powf(rng.random()),
        _ => {}
    }
    if let Some(range) = domain.sharpness {
        // At no correlation the limit is at its loosest, so the draws cover the box.
        let variance = option.variance.max(start);
        let mut put = HestonOption { variance, correlation: 0.0, ..option };
        (put.terms.sign, put.terms.rate) = (-1.0, rate);
        let excess = put.sharpness() / (1.12 * range.high);
        if excess > 1.0 {
            rate *= rng.random::<f64>().powf(0.25) / excess;
        }
    }
    (option.terms.rate, option.terms.dividend_yield) =
        if option.terms.sign > 0.0 { (dividend_yield, rate) } else { (rate, dividend_yield) };
    // A market that is too fragile is brought just inside the limit, where errors are largest.
    let fragility = HestonOption { variance: option.variance.max(start), ..option }.fragility();
    if let Some(excess @ 1.0..) = domain.fragility.map(|range| fragility / (1.1 * range.high)) {
        let (cut, by_expiry) = (rng.random::<f64>().powf(0.3) / excess, rng.random::<f64>());
        option.terms.expiry *= cut.powf(by_expiry);
        option.vol_of_vol *= cut.powf(0.5 * (1.0 - by_expiry));
    }
    (option, start)
}

/// Moves a point of the unit cube towards one of the corners where errors are largest.
fn harden(point: &mut [f64; 8], rng: &mut Random) {
    let [expiry, variance, reversion, long_variance, vol_of_vol, correlation, rate, paid] = point;
    let raise = |share: &mut f64| *share = 1.0 - square(1.0 - *share);
    let corner = rng.random::<f64>();
    let mut lower = |share: &mut f64, chance: f64| {
        if rng.random_bool(chance) {
            *share = 0.6 * square(*share);
        }
    };
    // In all of them, errors grow with the interest at stake.
    raise(expiry);
    raise(rate);
    match corner {
        // The vol of vol is high against the variance.
        ..0.58 => {
            raise(vol_of_vol);
            lower(long_variance, 0.6);
            lower(variance, 0.3);
        }
        // A calm, low variance moves nearly as one with the spot.
        0.58..0.74 => {
            (*vol_of_vol, *correlation) = (0.5 * *vol_of_vol, 0.1 * *correlation);
            lower(long_variance, 0.2);
            lower(variance, 0.8);
        }
        // A low variance is sure to rise, which leaves a near kink at the boundary.
        0.74..0.86 => {
            raise(long_variance);
            (*variance, *vol_of_vol) = (0.05 + 0.25 * *variance, square(*vol_of_vol));
            lower(correlation, 0.4);
        }
        // A variance that is tied to the spot dies out, and a yield above the rate then carries the spot to the boundary.
        _ => {
            (*correlation, *long_variance) = (0.05 * *correlation, 0.2 * *long_variance);
            (*expiry, *variance) = (0.6 + 0.4 * *expiry, 0.1 + 0.5 * *variance);
            *vol_of_vol *= 0.15 + 0.6 * *reversion;
            *paid = 0.6 + 0.4 * *paid;
            *rate = *paid * (0.45 + 0.55 * rng.random::<f64>());
        }
    }
}

/// How many deviations above the boundary to take a residual.
fn draw_distance(option: &HestonOption<f64>, rng: &mut Random) -> f64 {
    let (put, drift) = (option.terms.as_put(), drift(option));
    if rng.random_bool(0.07) {
        // A few reach the far side of the box, however deep the boundary starts.
        let depth = (put.dividend_yield / put.rate).max(1.0).ln() / option.total_variance().sqrt();
        return rng.random::<f64>() * (10.0 + depth.min(20.0));
    }
    rng.random::<f64>().powf(1.2) * (5.5 + (-drift).max(0.0))
        / (1.0 + rng.random::<f64>() * drift.max(0.0))
}

/// The put's carry until expiry, in deviations.
fn drift(option: &HestonOption<f64>) -> f64 {
    let put = option.terms.as_put();
    (put.rate - put.dividend_yield) * put.expiry / option.total_variance().sqrt()
}

/// Today's variance over the average until expiry.
fn variance_share(option: &HestonOption<f64>) -> f64 {
    option.variance * option.terms.expiry / option.total_variance()
}

/// Fast mean reversion, a high or agitated variance and a strong drift each sweep a residual away sooner.
fn pace(option: &HestonOption<f64>) -> f64 {
    (1.0 + option.mean_reversion * option.terms.expiry / 4.0)
        * (0.5 + 0.5 * variance_share(option)).max(1.0).powf(0.3)
        * (1.0 + 0.5 * drift(option).abs())
        * (1.0 + 0.05 * agitation(option)).sqrt()
}

/// A miss in delta at the boundary costs about its square over gamma there. An agitated variance makes
/// that gamma small. One that sticks at zero makes it infinite, and the true price has a kink.
fn fit_weight(option: &HestonOption<f64>) -> f64 {
    let share = variance_share(option) + 1e-9;
    0.35 * (1.0 + 0.3 * agitation(option).min(100.0)).sqrt() * share
        / (share + 0.1 / (1.0 + feller_ratio(option)).powi(3))
        / (1.0 + option.mean_reversion * option.terms.expiry / 8.0)
}
