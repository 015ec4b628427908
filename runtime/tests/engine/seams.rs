//! Heston's smiles, across the places where a network hands over to a solver.

use bsnn::{Contract, Exercise, Heston, Market, Method, OptionType, Output, SolverUse};
use proptest::prelude::*;

use crate::cases::{Case, ENGINE, seeded};

/// The worst spread or butterfly of puts at these strikes, as a share of the spot, and the methods that priced them.
fn arbitrage(
    exercise: Exercise,
    expiry: f64,
    heston: &Heston,
    strikes: impl Iterator<Item = f64>,
) -> (f64, Vec<Method>) {
    let market = Market {
        spot: 1.0,
        rate: 0.04,
        dividend_yield: 0.01,
        heston: Some(heston),
        ..Market::default()
    };
    let put =
        |strike| (Contract { option_type: OptionType::Put, exercise, strike, expiry }, market);
    let rows: Vec<_> = strikes.map(put).collect();
    let mut found = vec![(f64::NAN, Method::Exact); rows.len()];
    ENGINE.evaluate_each(&[Output::Price], rows.into_iter().map(Ok), |row, result| {
        found[row] = result.map(|result| (result.values[Output::Price], result.method)).unwrap()
    });
    let (prices, mut methods): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    methods.dedup();
    (
        prices.array_windows().map(|[a, b, c]| (2.0 * b - a - c).max(a - b)).fold(0.0, f64::max),
        methods,
    )
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn no_european_smile_has_an_edge(
        life in 0.052..1.73f64, vol in 0.08..1.0f64, reversion in 0.1..20.0, level in 0.1..0.6f64, vol_of_vol in 0.1..4.0, correlation in -0.95..0.3,
    ) {
        let heston = Heston::from_array([vol * vol, reversion, level * level, vol_of_vol, correlation]);
        let (worst, _) = arbitrage(Exercise::European, life * life, &heston, (250..=1500).map(|step| f64::from(step) / 1e3));
        prop_assert!(worst < 2e-8, "{worst}");
    }
}

#[test]
fn an_index_is_served_by_the_network_from_a_day_to_three_years() {
    let heston = Heston::from_array([0.025, 6.0, 0.05, 1.6, -0.72]);
    for expiry in [1.0 / 365.0, 0.1, 1.0, 3.0f64] {
        let strikes =
            (-10..=4).map(|deviations| (f64::from(deviations) * (0.025 * expiry).sqrt()).exp());
        assert_eq!(arbitrage(Exercise::European, expiry, &heston, strikes).1, [Method::Network]);
    }
}

#[test]
fn an_american_smile_has_no_jump_where_the_solver_takes_over() {
    for (expiry, parameters) in
        [(0.1, [0.04, 2.0, 0.05, 0.9, -0.8]), (0.5, [0.03, 1.0, 0.04, 0.6, -0.7])]
    {
        let deviation: f64 = f64::sqrt(parameters[0] * expiry);
        let (low, high) = ((-6.3 * deviation).exp(), (-3.6 * deviation).exp());
        let strikes = (0..=60).map(|step| low + (high - low) * f64::from(step) / 60.0);
        let (worst, methods) =
            arbitrage(Exercise::American, expiry, &Heston::from_array(parameters), strikes);
        assert!(
            worst < 2e-6 && methods == [Method::Solver, Method::Network],
            "{worst} by {methods:?}"
        );
    }
}

#[test]
fn an_american_smile_has_no_jump_where_the_network_is_doubted() {
    for (expiry, parameters) in [
        // Beside the boundary alone, and from there to beyond the money.
        (2.0, [0.012, 1.0, 0.3, 0.2, -0.7]),
        (2.2, [0.03, 0.3, 0.2, 0.42, 0.25]),
    ] {
        let strikes = (450..=2600).map(|step| f64::from(step) / 1e3);
        let (worst, methods) =
            arbitrage(Exercise::American, expiry, &Heston::from_array(parameters), strikes);
        let through = [Method::Network, Method::Solver, Method::Network];
        assert!(worst < 2e-6 && methods.starts_with(&through), "{worst} by {methods:?}");
    }
}

/// The markets in which the network alone is furthest off, by up to 5.7e-4 in the price and 0.44 in a rho.
#[test]
fn the_hardest_americans_in_the_box_have_good_prices_and_rhos() {
    let solver = ENGINE.with_solver_use(SolverUse::Always);
    for [expiry, rate, dividend_yield, parameters @ ..] in [
        [0.513, 0.096, 0.028, 0.023, 0.368, 0.319, 0.931, -0.95],
        [3.0, 0.1, 0.0, 0.011, 0.2, 0.324, 0.1, -0.95],
        [2.522, 0.086, 0.003, 0.138, 1.299, 0.012, 0.546, -0.879],
        [2.961, 0.1, 0.032, 0.01, 1.396, 0.36, 0.104, -0.907],
        [2.997, 0.0012, 0.0, 0.018, 0.495, 0.031, 0.729, 0.289],
    ] {
        let case = |step: i32| Case {
            heston: Some(Heston::from_array(parameters)),
            ..Case::american(
                OptionType::Put,
                [f64::from(step) / 100.0, 1.0, expiry, rate, dividend_yield, 0.0],
            )
        };
        let cases: Vec<_> = (35..120).map(case).collect();
        let book: Vec<_> = cases.iter().map(Case::row).collect();
        let quotes = ENGINE.greeks_batch(&book).into_iter().zip(solver.greeks_batch(&book));
        for (case, (served, solved)) in cases.iter().zip(quotes) {
            let [served, solved] = [served, solved].map(|quote| quote.unwrap().greeks);
            let rho = (served.rho - solved.rho)
                .abs()
                .max((served.dividend_rho - solved.dividend_rho).abs());
            assert!(
                (served.price - solved.price).abs() < 3e-4 * case.size()
                    && rho < 0.05 * case.size(),
                "{served:?} against {solved:?} for {case:?}"
            );
        }
    }
}
