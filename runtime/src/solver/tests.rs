//! The solvers against each other: they share no numerics, so agreement is evidence for both.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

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
            let found = log_boundary(Instructions::best(), &put);
            prop_assert!(found.is_some_and(|found| found < log_boundary_at_expiry(rate, dividend_yield)), "{found:?} for {put:?}");
        }
    }
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn the_integral_equation_agrees_with_a_fine_lattice(option in ordinary_option()) {
        let claim = Claim { option, american: true, dividends: &[] };
        let integral = premium::american(Instructions::best(), &option, true).unwrap();
        let lattice = lattice::value(Instructions::best(), &claim, true, 8.0).unwrap();
        let size = option.spot.max(1.0);
        prop_assert!((integral.price - lattice.price).abs() < 1e-7 * size, "{integral:?} {lattice:?}");
        for (a, b) in [(integral.delta, lattice.delta), (integral.vega, lattice.vega), (integral.rho, lattice.rho), (integral.dividend_rho, lattice.dividend_rho)] {
            prop_assert!((a - b).abs() < 1e-3 * size, "{integral:?} {lattice:?}");
        }
    }

    #[test]
    fn the_lattice_without_dividends_gives_blacks_formula(option in ordinary_option()) {
        let lattice = lattice::value(Instructions::best(), &Claim { option, american: false, dividends: &[] }, true, 1.0).unwrap();
        let (exact, size) = (european(&option), option.spot.max(1.0));
        prop_assert!((exact.price - lattice.price).abs() < 1e-6 * size, "{exact:?} {lattice:?}");
        for (a, b) in exact.to_array().into_iter().zip(lattice.to_array()) {
            prop_assert!((a - b).abs() < 1e-3 * size.max(a.abs()), "{exact:?} {lattice:?}");
        }
    }

    #[test]
    fn the_lattice_has_converged_with_dividends(option in ordinary_option(), american: bool, first in 0.001..0.25f64, size in 0.002..0.05f64) {
        let dividends = [0.0, 0.25, 0.5, 0.75].map(|share| Dividend { time: (first + share) * option.expiry, amount: size * option.spot });
        let price = |refinement| lattice::value(Instructions::best(), &Claim { option, american, dividends: &dividends }, false, refinement).unwrap().price;
        prop_assert!((price(1.0) - price(4.0)).abs() < 1e-5 * option.spot.max(1.0), "{} {}", price(1.0), price(4.0));
    }
}
