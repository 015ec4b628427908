//! The solvers against each other: they share no numerics, so agreement is evidence for both.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use bsnn_core::option::Heston;

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    }
}

fn log_uniform(low: f64, high: f64) -> impl Strategy<Value = f64> {
    (low.ln()..high.ln()).prop_map(f64::exp)
}

prop_compose! {
    fn ordinary_option()(call: bool, moneyness in -2.0..2.0f64, expiry in 0.05..3.0f64, rate in 0.0..0.12, dividend_yield in 0.0..0.12, vol in log_uniform(0.08, 1.0)) -> Vanilla<f64> {
        let spot = (moneyness * vol * expiry.sqrt()).exp();
        Vanilla { sign: if call { 1.0 } else { -1.0 }, spot, strike: 1.0, expiry, rate, dividend_yield, vol }
    }
}

fn any_rate() -> impl Strategy<Value = f64> {
    prop_oneof![1 => Just(0.0), 1 => Just(-0.0), 2 => log_uniform(1e-12, 1e-3), 5 => log_uniform(1e-3, 2.0)]
}

proptest! {
    #![proptest_config(config(20_000))]

    #[test]
    fn the_boundary_is_found_far_outside_any_box(expiry in log_uniform(1e-7, 300.0), vol in log_uniform(1e-4, 30.0), rate in any_rate(), size in any_rate(), side in 0..3) {
        let dividend_yield = [size, -size.min(5.0 / expiry), rate * (1.0 + size)][side as usize];
        let put = Vanilla { sign: -1.0, spot: 1.0, strike: 1.0, expiry, rate, dividend_yield, vol };
        if put.may_exercise_early() {
            let found = log_boundary(Effort::default(), &put);
            prop_assert!(found.is_some_and(|found| found < log_boundary_at_expiry(rate, dividend_yield)), "{found:?} for {put:?}");
        }
    }
}

/// The lattice, and Heston's grid with no vol of vol, at spots that cross a put's boundary of 0.809.
#[test]
fn greeks_on_a_grid_stay_near_the_true_ones_across_the_exercise_boundary() {
    let (effort, constant) = (Effort::default(), Heston::from_array([0.04, 1.0, 0.04, 0.0, 0.0]));
    for spot in (0..16).map(|step| 0.8 + 0.002 * f64::from(step)) {
        let option = Vanilla {
            sign: -1.0,
            spot,
            strike: 1.0,
            expiry: 1.0,
            rate: 0.05,
            dividend_yield: 0.0,
            vol: 0.2,
        };
        let claim = Claim::flat(option, true, None);
        let exact = solve(effort, &claim, Task::Greeks).unwrap().greeks();
        for found in [
            lattice::value(effort, &claim, 0.0, Task::Greeks).unwrap().greeks(),
            solve(effort, &Claim { heston: Some(&constant), ..claim }, Task::Greeks)
                .unwrap()
                .greeks(),
        ] {
            assert!(
                (found.rho - exact.rho).abs() < 0.03 && (found.theta - exact.theta).abs() < 2e-3,
                "{found:?} against {exact:?} at {spot}"
            );
        }
    }
}

#[test]
fn a_large_dividend_under_heston_is_priced_right_or_refused() {
    let (effort, constant) =
        (Effort::default(), Heston::from_array([0.0225, 1.0, 0.0225, 0.0, 0.0]));
    for (amount, priced) in [(0.05, true), (0.2, true), (0.4, true), (0.9, false)] {
        let option = Vanilla {
            sign: -1.0,
            spot: 1.0,
            strike: 1.0 - amount,
            expiry: 0.1,
            rate: 0.04,
            dividend_yield: 0.0,
            vol: 0.15,
        };
        let claim = Claim {
            ex_dates: &[ExDate { time: 0.05, kept: 1.0, cash: amount }],
            ..Claim::flat(option, false, None)
        };
        let exact = solve(effort, &claim, Task::Value).unwrap()[Output::Price];
        match heston::solve(effort, &claim, &constant, Task::Value) {
            Ok(found) => assert!(
                priced && (found[Output::Price] - exact).abs() < 2e-5,
                "{} against {exact}",
                found[Output::Price]
            ),
            Err(error) => assert!(!priced && error == Error::BeyondHestonLimits),
        }
    }
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn the_integral_equation_agrees_with_a_fine_lattice(option in ordinary_option()) {
        let claim = Claim::flat(option, true, None);
        let integral = premium::american(Effort::default(), &option, Task::Greeks).unwrap().greeks();
        let quick = premium::american(Effort { quick: true, ..Effort::default() }, &option, Task::Value).unwrap()[Output::Price];
        prop_assert!((quick - integral.price).abs() < 1e-5 * option.spot.max(1.0), "{quick} against {integral:?}");
        let lattice = lattice::value(Effort { refinement: 8, ..Effort::default() }, &claim, 0.0, Task::Greeks).unwrap().greeks();
        let size = option.spot.max(1.0);
        prop_assert!((integral.price - lattice.price).abs() < 1e-7 * size, "{integral:?} {lattice:?}");
        for (a, b) in [(integral.delta, lattice.delta), (integral.vega, lattice.vega), (integral.rho, lattice.rho), (integral.dividend_rho, lattice.dividend_rho)] {
            prop_assert!((a - b).abs() < 1e-3 * size, "{integral:?} {lattice:?}");
        }
    }

    #[test]
    fn the_lattice_without_dividends_gives_blacks_formula(option in ordinary_option()) {
        let lattice = lattice::value(Effort::default(), &Claim::flat(option, false, None), 0.0, Task::Greeks).unwrap().greeks();
        let (exact, size) = (european(&option), option.spot.max(1.0));
        prop_assert!((exact.price - lattice.price).abs() < 1e-6 * size, "{exact:?} {lattice:?}");
        for (a, b) in exact.to_array().into_iter().zip(lattice.to_array()) {
            prop_assert!((a - b).abs() < 1e-3 * size.max(a.abs()), "{exact:?} {lattice:?}");
        }
    }

    #[test]
    fn the_lattice_has_converged_with_dividends(option in ordinary_option(), american: bool, first in 0.001..0.25f64, size in 0.002..0.05f64) {
        let dividends = [0.0, 0.25, 0.5, 0.75].map(|share| ExDate { time: (first + share) * option.expiry, kept: 1.0, cash: size * option.spot });
        let price = |refinement| lattice::value(Effort { refinement, ..Effort::default() }, &Claim { ex_dates: &dividends, ..Claim::flat(option, american, None) }, 0.0, Task::Value).unwrap()[Output::Price];
        prop_assert!((price(1) - price(4)).abs() < 1e-5 * option.spot.max(1.0), "{} {}", price(1), price(4));
    }
}

fn long_put(spot: f64, expiry: f64, rate: f64) -> Vanilla<f64> {
    Vanilla { sign: -1.0, spot, strike: 1.0, expiry, rate, dividend_yield: 0.01, vol: 0.0 }
}

proptest! {
    #![proptest_config(config(12))]

    /// A fast and noisy variance, as calibrations give, is where a splitting scheme is apt to blow up.
    #[test]
    fn hestons_grid_is_stable_on_an_index(
        expiry in 1.0..3.0, rate in 0.03..0.1, variance in 0.004..0.06, reversion in 6.0..20.0, vol_of_vol in 1.4..3.3, correlation in -0.85..-0.6,
    ) {
        let heston = Heston::from_array([variance, reversion, 0.055, vol_of_vol, correlation]);
        for spot in [0.72, 0.87, 1.0] {
            let claim = |american| Claim::flat(long_put(spot, expiry, rate), american, Some(&heston));
            let on_grid = |american| heston::strip(Effort::default(), &claim(american), &heston, &[spot], Task::Value).unwrap()[0][Output::Price];
            let exact = solve(Effort::default(), &claim(false), Task::Value).unwrap()[Output::Price];
            prop_assert!((on_grid(false) - exact).abs() < 3e-5, "{} against {exact} at {spot}", on_grid(false));
            let rough = rough_heston(Effort::default(), &claim(true), &heston, &[spot]).unwrap()[0];
            prop_assert!((on_grid(true) - rough).abs() < 2e-3, "{} against {rough} at {spot}", on_grid(true));
        }
    }

    #[test]
    fn a_heston_american_is_convex_through_its_exercise_boundary(
        expiry in 0.3..3.0, rate in 0.03..0.1, variance in log_uniform(0.01, 0.3), reversion in 0.2..5.0, level in 0.02..0.36, vol_of_vol in 0.1..1.0, correlation in -0.95..0.3,
    ) {
        let (heston, recent) = (Heston::from_array([variance, reversion, level, vol_of_vol, correlation]), Recent::default());
        let price = |step: i32| {
            let claim = Claim::flat(long_put(f64::from(step) / 1e3, expiry, rate), true, Some(&heston));
            solve(Effort { recent: Some(&recent), ..Effort::default() }, &claim, Task::Value).unwrap()[Output::Price]
        };
        let prices: Vec<_> = (400..1100).map(price).collect();
        let worst = prices.array_windows().map(|[a, b, c]| 2.0 * b - a - c).fold(0.0, f64::max);
        prop_assert!(worst < 2e-6, "{worst}");
    }
}
