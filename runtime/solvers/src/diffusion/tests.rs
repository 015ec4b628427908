//! The general grid against closed forms, a Fourier integral and Monte Carlo.

use bsnn_core::number::{Real, normal_density};
use bsnn_core::option::Heston;
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::*;

fn put(strike: f64, expiry: f64) -> Vanilla<f64> {
    Vanilla { sign: -1.0, spot: 1.0, strike, expiry, rate: 0.0, dividend_yield: 0.0, vol: 0.0 }
}

fn solved(
    terms: &dyn Fn(f64, &[f64]) -> [f64; 4],
    parameters: &[f64],
    factor: Option<usize>,
    option: &Vanilla<f64>,
) -> Values {
    Diffusion { terms, parameters, factor, local: true }
        .solve(Effort::default(), option, Task::Greeks)
        .unwrap()
}

#[test]
fn a_normal_forward_that_is_absorbed_at_zero_has_its_price_by_reflection() {
    for (strike, deviation) in [(1.0, 0.02), (0.3, 0.5), (1.0, 1.0), (2.5, 0.8)] {
        let call = |forward: f64| {
            (forward - strike) * ((forward - strike) / deviation).normal_cdf()
                + deviation * normal_density((forward - strike) / deviation)
        };
        let found = solved(
            &|forward, _| [deviation / forward, 0.0, 0.0, 0.0],
            &[],
            None,
            &Vanilla { sign: 1.0, ..put(strike, 1.0) },
        )[Output::Price];
        assert!(
            (found - (call(1.0) - call(-1.0))).abs() < 2e-6,
            "{found} against {} at {strike}",
            call(1.0) - call(-1.0)
        );
    }
}

#[test]
fn heston_written_out_has_the_greeks_of_the_fourier_integral() {
    for [strike, expiry, parameters @ ..] in [
        [1.0, 1.0, 0.04, 1.5, 0.04, 0.5, -0.7],
        [0.9, 2.0, 0.49, 4.0, 0.01, 0.1, -0.5],
        [1.1, 3.0, 0.02, 0.3, 0.02, 1.0, -0.9],
        [0.99, 0.02, 0.01, 5.0, 0.3, 1.0, 0.3],
    ] {
        let (option, heston) = (
            Vanilla { rate: 0.05, dividend_yield: 0.02, ..put(strike, expiry) },
            Heston::from_array(parameters),
        );
        let terms = |_, x: &[f64]| [x[0].sqrt(), x[1] * (x[2] - x[0]), x[3] * x[0].sqrt(), x[4]];
        let found = solved(&terms, &parameters, Some(0), &option).greeks().to_array();
        let exact = crate::solve(
            Effort::default(),
            &Claim::flat(option, false, Some(&heston)),
            Task::Greeks,
        )
        .unwrap()
        .greeks()
        .to_array();
        // The wildest market has a near kink at this strike, where the grid's gamma is rough.
        let gamma = if option.expiry == 3.0 { 0.1 } else { 0.01 };
        let shares = [0.01, 0.01, gamma, 0.01, 0.01, 0.01, 0.01];
        let is_near =
            (0..7).all(|k| (found[k] - exact[k]).abs() < 2e-3 + shares[k] * exact[k].abs());
        assert!(is_near && (found[0] - exact[0]).abs() < 3e-5, "{found:?} against {exact:?}");
    }
}

#[test]
fn a_factor_that_passes_zero_and_drifts_with_the_forward_agrees_with_monte_carlo() {
    let terms = |forward: f64, x: &[f64]| {
        [0.25 * x[0].exp() * forward.powf(-0.2), -2.0 * x[0] - forward.ln(), 0.8, -0.5]
    };
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    let (paths, steps) = (60_000, 100);
    let payoff = |_| {
        let (mut forward, mut factor, step) = (1.0f64, -0.1, 1.0 / f64::from(steps));
        for _ in 0..steps {
            let (radius, (first, second)) = (
                (-2.0 * step * (1.0 - rng.random::<f64>()).ln()).sqrt(),
                (std::f64::consts::TAU * rng.random::<f64>()).sin_cos(),
            );
            let [vol, drift, noise, correlation] = terms(forward, &[factor]);
            forward = (forward * (vol * radius * first - 0.5 * vol * vol * step).exp()).max(1e-3);
            factor += drift * step
                + noise
                    * radius
                    * (correlation * first + (1.0 - correlation * correlation).sqrt() * second);
        }
        // The forward's mean is known, which takes out most of the noise.
        (1.0 - forward).max(0.0) + 0.55 * (forward - 1.0)
    };
    let mean = (0..paths).map(payoff).sum::<f64>() / f64::from(paths);
    let found = solved(&terms, &[-0.1], Some(0), &put(1.0, 1.0))[Output::Price];
    assert!((found - mean).abs() < 1.2e-3, "{found} against {mean}");
}
