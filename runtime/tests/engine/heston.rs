//! Prices, derivatives and no arbitrage under Heston.

use bsnn::OptionType::{Call, Put};
use bsnn::{Error, Exercise, Family, Heston, Method, SolverUse};
use proptest::prelude::*;

use crate::cases::*;

/// Spot, strike, expiry, rate and yield, and then the five parameters.
fn american(
    option_type: bsnn::OptionType,
    [spot, strike, expiry, rate, dividend_yield]: [f64; 5],
    parameters: [f64; 5],
) -> Case {
    Case {
        heston: Some(Heston::from_array(parameters)),
        ..Case::american(option_type, [spot, strike, expiry, rate, dividend_yield, 0.0])
    }
}

fn solved(case: &Case) -> f64 {
    case.quote(&ENGINE.with_solver_use(SolverUse::Always)).unwrap().greeks.price
}

fn certified(family: Family) -> f64 {
    ENGINE.model(family).unwrap().metadata().certificate.errors["price"].max
}

#[test]
fn published_values_are_met_by_the_solvers_and_the_networks() {
    let lewis =
        american(Put, [100.0, 80.0, 1.0, 0.01, 0.02], [0.04, 4.0, 0.25, 1.0, -0.5]).european();
    let fang_oosterlee =
        american(Call, [100.0, 100.0, 10.0, 0.0, 0.0], [0.0175, 1.5768, 0.0398, 0.5751, -0.5711]);
    let ikonen_toivanen =
        american(Put, [10.0, 10.0, 0.25, 0.1, 0.0], [0.0625, 5.0, 0.16, 0.9, 0.1]);
    for (case, expected, tolerance, method) in [
        (lewis, 7.958878113, 1e-7, Method::Network),
        (fang_oosterlee, 22.31894579, 1e-7, Method::Network),
        (ikonen_toivanen, 0.520038, 5e-5, Method::Network),
    ] {
        assert!((solved(&case) - expected).abs() < tolerance, "{} for {case:?}", solved(&case));
        assert!(
            (case.price() - expected).abs() < 2e-4 * case.size(),
            "{} for {case:?}",
            case.price()
        );
        assert_eq!(case.quote(&ENGINE).unwrap().method, method);
    }
}

#[test]
fn without_vol_of_vol_it_is_black_scholes_from_a_day_to_thirty_years() {
    for expiry in [1.0 / 365.0, 1.0, 30.0] {
        for vol_of_vol in [0.0, 1e-9] {
            let case = american(
                Put,
                [100.0, 101.0, expiry, 0.04, 0.01],
                [0.09, 2.0, 0.09, vol_of_vol, -0.5],
            );
            let plain = |case: &Case| case.with(|case| (case.heston, case.vol) = (None, 0.3));
            let paying = case.clone().paying(&[(0.5 * expiry, 3.0)]);
            for (case, tolerance) in
                [(case.european(), 1e-7), (paying.european(), 1e-2), (paying, 1e-2), (case, 1e-2)]
            {
                assert!(
                    (case.price() - plain(&case).price()).abs() < tolerance,
                    "{} against {} for {case:?}",
                    case.price(),
                    plain(&case).price()
                );
            }
        }
    }
}

#[test]
fn a_narrow_band_of_exercise_at_negative_rates_ends_where_the_lattice_has_it() {
    for [rate, dividend_yield, variance] in [[-0.02, -0.05, 0.0342], [-0.0729, -0.2024, 0.1056]] {
        let case = |step: i32| {
            let terms = [f64::from(step), 100.0, 5.0, rate, dividend_yield];
            american(Put, terms, [variance, 2.0, variance, 1e-4, -0.3])
        };
        let cases: Vec<_> = (25..70).map(case).collect();
        let prices = ENGINE.price_batch(&cases.iter().map(Case::row).collect::<Vec<_>>());
        for (case, price) in cases.iter().zip(prices) {
            let plain = case.with(|case| (case.heston, case.vol) = (None, variance.sqrt())).price();
            assert!(
                (price.unwrap() - plain).abs() < 1e-2,
                "{price:?} against {plain} for {case:?}"
            );
        }
    }
}

#[test]
fn an_option_that_is_absurdly_far_out_of_the_money_is_worthless() {
    for far in [1e15, 1e20, 1e30, 1e50, 1e90] {
        for (option_type, spot, strike) in [(Call, 100.0, far), (Put, far, 100.0)] {
            let terms = [spot, strike, 1.0, 0.05, 0.02];
            let case = american(option_type, terms, [0.04, 2.0, 0.04, 0.5, -0.7]).european();
            assert!(case.price() < 1e-9, "{} for {case:?}", case.price());
        }
    }
}

#[test]
fn a_put_that_waits_for_an_imminent_dividend_earns_interest_on_it_and_the_strike() {
    let case = american(Put, [70.0, 100.0, 1.0, 0.05, 0.0], [0.04, 2.0, 0.04, 0.3, -0.7]);
    for time in [1e-12, 1e-6] {
        let theta = case.clone().paying(&[(time, 5.0)]).greeks().theta;
        assert!((theta - 5.25).abs() < 1e-2, "{theta} at {time}");
    }
}

/// Parity checks the integral too: with the roles swapped it has other parameters and another path.
#[test]
fn the_integral_stays_right_at_one_day_and_at_thirty_years() {
    for (expiry, strike) in [(1.0 / 365.0, 97.0), (1.0 / 365.0, 102.0), (30.0, 20.0), (30.0, 900.0)]
    {
        for [variance, reversion, level, vol_of_vol, correlation] in
            [[0.04, 0.5, 0.04, 1.0, -0.9], [0.002, 3.0, 0.2, 2.0, 0.7]]
        {
            let call = american(
                Call,
                [100.0, strike, expiry, 0.03, 0.01],
                [variance, reversion, level, vol_of_vol, correlation],
            )
            .european();
            let swapped = reversion - correlation * vol_of_vol;
            let put = american(
                Put,
                [strike, 100.0, expiry, 0.01, 0.03],
                [variance, swapped, reversion * level / swapped, vol_of_vol, -correlation],
            )
            .european();
            assert!(
                (solved(&call) - solved(&put)).abs() < 1e-8 * call.size(),
                "{} against {} for {call:?}",
                solved(&call),
                solved(&put)
            );
        }
    }
}

#[test]
fn greeks_and_sensitivities_are_the_derivatives_of_the_price() {
    for (option_type, exercise) in
        [(Call, Exercise::European), (Put, Exercise::American), (Call, Exercise::American)]
    {
        let case = Case {
            exercise,
            ..american(option_type, [1.0, 1.05, 1.5, 0.05, 0.04], [0.09, 2.0, 0.06, 0.5, -0.6])
        };
        for engine in [ENGINE.clone(), ENGINE.with_solver_use(SolverUse::Always)] {
            let slope = |step: f64, change: &dyn Fn(&mut Case, f64)| {
                let [above, below] = [step, -step]
                    .map(|by| case.with(|case| change(case, by)).quote(&engine).unwrap().greeks);
                (
                    (above.price - below.price) / (2.0 * step),
                    (above.delta - below.delta) / (2.0 * step),
                )
            };
            let ((contract, market), greeks) = (case.row(), case.quote(&engine).unwrap().greeks);
            let against =
                engine.heston_sensitivities(&contract, &market).unwrap().against.to_array();
            let (delta, gamma) = slope(0.01, &|case, by| case.spot += by);
            let mut pairs = vec![
                (greeks.delta, delta),
                (greeks.gamma, gamma),
                (greeks.vega, 0.6 * against[0]),
                (greeks.theta, slope(0.02, &|case, by| case.expiry -= by).0),
            ];
            pairs.extend([
                (greeks.rho, slope(0.004, &|case, by| case.rate += by).0),
                (greeks.dividend_rho, slope(0.004, &|case, by| case.dividend_yield += by).0),
            ]);
            for (k, step) in [0.005, 0.05, 0.004, 0.02, 0.02].into_iter().enumerate() {
                let bump = |case: &mut Case, by: f64| {
                    case.heston = case.heston.map(|heston| {
                        Heston::from_array(std::array::from_fn(|i| {
                            heston.to_array()[i] + if i == k { by } else { 0.0 }
                        }))
                    })
                };
                pairs.push((against[k], slope(step, &bump).0));
            }
            assert!(
                pairs.iter().all(|(analytic, repriced)| (analytic - repriced).abs() < 3e-3),
                "{pairs:?} for {case:?}"
            );
        }
    }
}

#[test]
fn the_wildest_markets_go_to_the_solver_and_an_american_stays_above_the_european() {
    let methods = |expiry, spot| {
        let case = american(Put, [spot, 100.0, expiry, 1e-3, 0.05], [0.09, 0.5, 0.09, 1.0, -0.7]);
        // The European by the American's own kind of method, since a network's has an error of its own.
        let on_network = case.quote(&ENGINE).unwrap().method == Method::Network;
        assert!(
            case.price()
                >= if on_network { case.european().price() } else { solved(&case.european()) },
            "{case:?}"
        );
        [case.european(), case].map(|case| case.quote(&ENGINE).unwrap().method)
    };
    for spot in [80.0, 90.0, 100.0, 110.0, 120.0, 150.0] {
        // Up to the money, one of the box's doubts holds.
        let american = if spot > 140.0 { Method::Network } else { Method::Solver };
        assert_eq!(methods(1.0, spot), [Method::Network, american]);
        assert_eq!(methods(1.52, spot), [Method::Network, Method::Solver]);
        assert_eq!(methods(2.0, spot), [Method::Solver, Method::Solver]);
    }
    // At next to no rate the premium is tiny, so that any error in it would show.
    for expiry in [1.0, 1.45, 2.0] {
        for spot in [80.0, 90.0, 100.0, 110.0, 120.0] {
            let case =
                american(Put, [spot, 100.0, expiry, 1e-7, 0.05], [0.09, 0.5, 0.09, 1.0, -0.7]);
            assert!(case.price() >= solved(&case.european()), "{case:?}");
        }
    }
    // Only the put earns the rate by exercise: too much of it for so wild a variance, or too little for good rhos.
    for rate in [0.1, 1e-4] {
        let methods = [Put, Call].map(|option_type| {
            let terms = [75.0, 100.0, 1.0, rate, 0.005];
            american(option_type, terms, [0.04, 1.0, 0.02, 0.9, -0.5])
                .quote(&ENGINE)
                .unwrap()
                .method
        });
        assert_eq!(methods, [Method::Solver, Method::Network], "{rate}");
    }
}

#[test]
fn a_price_from_the_solver_owes_nothing_to_a_network() {
    let case = american(Put, [100.0, 100.0, 1.45, 1e-7, 0.05], [0.09, 0.5, 0.09, 1.0, -0.7]);
    assert_eq!(case.quote(&ENGINE), case.quote(&ENGINE.with_solver_use(SolverUse::Always)));
    assert!((case.price() - 12.289827).abs() < 5e-4, "{}", case.price());
}

#[test]
fn a_bad_parameter_is_named() {
    let errors = [
        Error::InvalidVariance,
        Error::InvalidMeanReversion,
        Error::InvalidLongVariance,
        Error::InvalidVolOfVol,
        Error::InvalidCorrelation,
    ];
    for (k, error) in errors.into_iter().enumerate() {
        let case = american(
            Put,
            [1.0, 1.0, 1.0, 0.05, 0.0],
            std::array::from_fn(|i| if i == k { -2.0 } else { 0.5 }),
        );
        assert_eq!(case.quote(&ENGINE), Err(error));
    }
}

proptest! {
    #![proptest_config(seeded(2_000))]

    #[test]
    fn the_networks_allow_no_arbitrage(case in in_heston_box(), width in 0.1..0.4f64) {
        let (quote, european) = (case.quote(&ENGINE).unwrap(), case.european().price());
        let greeks = quote.greeks;
        prop_assert_eq!(quote.method, Method::Network);
        // The American model holds a copy of the European one.
        prop_assert!(greeks.price >= case.payoff() && greeks.price >= european - 1e-12 * case.size() && greeks.price <= case.ceiling());
        prop_assert!(greeks.delta.abs() <= 1.0 && greeks.gamma >= 0.0 && greeks.vega >= 0.0, "{greeks:?}");

        let forward = case.spot * (-case.dividend_yield * case.expiry).exp() - case.strike * (-case.rate * case.expiry).exp();
        let [call, put] = [Call, Put].map(|option_type| Case { option_type, ..case.european() }.price());
        prop_assert!((call - put - forward).abs() <= 1e-12 * case.size());

        let wing = case.strike * width * 0.1 * case.expiry.sqrt();
        let wings = case.with(|case| case.strike -= wing).price() + case.with(|case| case.strike += wing).price();
        prop_assert!(wings - 2.0 * greeks.price >= -2e-5 * case.size());
        prop_assert!(case.with(|case| case.expiry = (1.2 * case.expiry).min(3.0)).price() >= greeks.price - 5e-5 * case.size());
    }

    #[test]
    fn the_european_network_is_as_near_the_integral_as_its_certificate_says(case in in_heston_box()) {
        let case = case.european();
        prop_assert!((case.price() - solved(&case)).abs() <= certified(Family::HestonEuropean) * case.size());
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn the_american_network_is_as_near_the_grid_as_its_certificate_says(case in in_heston_box()) {
        prop_assert!((case.price() - solved(&case)).abs() <= certified(Family::HestonAmerican) * case.size());
    }
}
