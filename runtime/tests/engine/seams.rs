//! Heston's smiles, across the places where a network hands over to a solver.

use bsnn::{Contract, Exercise, Heston, Market, Method, OptionType};
use proptest::prelude::*;

use crate::cases::{ENGINE, seeded};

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
    let price = |strike| {
        ENGINE
            .evaluate(
                &Contract { option_type: OptionType::Put, exercise, strike, expiry },
                &market,
                &[bsnn::Output::Price],
            )
            .unwrap()
    };
    let (prices, mut methods): (Vec<_>, Vec<_>) =
        strikes.map(price).map(|found| (found.values[bsnn::Output::Price], found.method)).unzip();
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
