//! Values known from limits, from other libraries and from papers.

use bsnn::OptionType::{Call, Put};
use bsnn::{Engine, Error, Family, Method, Model, SolverUse};
use proptest::prelude::*;

use crate::cases::*;

#[track_caller]
fn assert_price(case: &Case, expected: f64, tolerance: f64, method: Method) {
    let quote = case.quote(&ENGINE).unwrap();
    assert!(
        (quote.greeks.price - expected).abs() <= tolerance,
        "{quote:?}, not {expected}, for {case:?}"
    );
    assert_eq!(quote.method, method, "{case:?}");
}

#[test]
fn limits_are_exact() {
    for (option_type, inputs, expected) in [
        (Put, [100.0, 120.0, 0.0, 0.05, 0.0, 0.25], 20.0),
        (Call, [100.0, 100.0, 0.0, 0.05, 0.0, 0.2], 0.0),
        (Call, [100.0, 0.0, 1.0, 0.05, 0.01, 0.25], 100.0),
        (Put, [0.0, 120.0, 1.0, 0.05, 0.0, 0.25], 120.0),
        (Put, [0.0, 120.0, 1.0, -0.05, 0.0, 0.25], 120.0 * 0.05f64.exp()),
        (
            Call,
            [100.0, 100.0, 0.5, 0.05, 0.02, 0.0],
            100.0 * ((-0.01f64).exp() - (-0.025f64).exp()),
        ),
        // Best exercised when the spot has fallen to rK/q = 50, after ln 2/0.05 years.
        (Put, [100.0, 100.0, 30.0, 0.05, 0.1, 0.0], 25.0),
    ] {
        assert_price(&Case::american(option_type, inputs), expected, 1e-12, Method::Exact);
    }
    let certain = Case::american(Call, [100.0, 90.0, 1.0, 0.0, 0.0, 0.0]).paying(&[(0.5, 4.0)]);
    assert_price(&certain, 10.0, 1e-12, Method::Exact);
    assert_price(&certain.european(), 6.0, 1e-12, Method::Exact);
}

/// From QuantLib 1.44.
#[test]
fn awkward_americans_are_right() {
    for (option_type, inputs, expected, tolerance, method) in [
        (Put, [100.0, 100.0, 1.902587519e-6, 0.05, 0.0, 0.3], 0.01650384615, 1e-7, Method::Solver),
        (Put, [36.0, 40.0, 1.0, -0.012, 0.0, 0.2], 5.795075696, 1e-8, Method::Exact),
        (Call, [100.0, 80.0, 3.0, -0.05, 0.0, 0.03], 20.0, 1e-12, Method::Solver),
        (Call, [100.0, 100.0, 1.0, 0.0, 0.04, 0.3], 10.22854319, 1e-3, Method::Network),
        (Put, [80.0, 100.0, 0.5, 0.05, 0.02, 0.001], 20.0, 1e-12, Method::Solver),
        (Put, [37.0, 40.0, 0.25, 0.04, 0.0, 3.0], 22.31156012, 1e-5, Method::Solver),
        (Put, [100.0, 100.0, 30.0, 0.04, 0.01, 0.25], 22.37576616, 1e-5, Method::Solver),
        (Put, [100.0, 100.0, 1.0, 0.45, 0.0, 0.35], 4.542984705, 1e-5, Method::Solver),
        (Put, [3.6e-6, 4e-6, 1.0, 0.06, 0.0, 0.2], 4.486674419e-7, 4e-11, Method::Network),
    ] {
        assert_price(&Case::american(option_type, inputs), expected, tolerance, method);
    }
}

#[test]
fn a_very_long_expiry_gives_the_perpetual_put() {
    let exponent: f64 = 2.0 * 0.05 / 0.09;
    let boundary = 100.0 * exponent / (1.0 + exponent);
    let case = Case::american(Put, [100.0, 100.0, 1e5, 0.05, 0.0, 0.3]);
    assert_price(
        &case,
        (100.0 - boundary) * (boundary / 100.0).powf(exponent),
        1e-5,
        Method::Solver,
    );
    let (contract, market) = case.row();
    assert!((ENGINE.exercise_boundary(&contract, &market).unwrap() - boundary).abs() < 1e-4);
}

#[test]
fn two_boundaries_and_cash_dividends_match_published_values() {
    // Healy, AQFED.jl.
    assert_price(
        &Case::american(Put, [80.0, 100.0, 5.0, -0.005, -0.05, 0.2]),
        21.89483671,
        5e-3,
        Method::Solver,
    );
    // Haug, Haug and Lewis's model, as computed by AQFED.jl.
    let call = Case::american(Call, [100.0, 100.0, 1.0, 0.06, 0.0, 0.3]);
    assert_price(&call.european().paying(&[(0.5, 7.0)]), 11.10624246, 2e-4, Method::Solver);
    // Vellekoop and Nieuwenhuis (2006), to two decimals.
    assert_price(
        &call.with(|case| case.rate = 0.05).paying(&[(0.9, 7.0)]),
        13.49,
        0.01,
        Method::Solver,
    );
    // QuantLib 1.44's finite differences.
    let eve = Case::american(Call, [2900.0, 2800.0, 0.07671232877, 0.0, 0.0, 0.2])
        .paying(&[(0.07397260274, 40.0)]);
    assert_price(&eve, 124.3031139, 0.03, Method::Solver);
    let quarterly =
        [0.08219178082, 0.3315068493, 0.5808219178, 0.8301369863].map(|time| (time, 1.0));
    assert_price(
        &Case::american(Put, [100.0, 105.0, 1.0, 0.05, 0.0, 0.3]).paying(&quarterly),
        14.27507652,
        2e-3,
        Method::Solver,
    );
}

#[test]
fn a_dividend_counts_from_just_after_now_up_to_expiry() {
    let put = Case::american(Put, [100.0, 100.0, 1.0, 0.03, 0.0, 0.3]).european();
    assert_price(
        &put.clone().paying(&[(0.0, 5.0), (-1.0, 5.0), (1.0001, 5.0), (0.5, 0.0)]),
        put.price(),
        0.0,
        Method::Exact,
    );
    assert_price(
        &put.clone().paying(&[(1.0, 5.0)]),
        put.with(|case| case.strike += 5.0).price(),
        3e-4,
        Method::Solver,
    );
    assert_price(
        &put.clone().paying(&[(1e-9, 5.0)]),
        put.with(|case| case.spot -= 5.0).price(),
        3e-4,
        Method::Solver,
    );
    assert_price(
        &put.clone().paying(&[(0.5, 1e6)]),
        100.0 * (-0.03f64).exp(),
        1e-9,
        Method::Solver,
    );
    let merged = put.clone().paying(&[(0.2, 1.0), (0.7, 4.0)]).price();
    assert_price(&put.paying(&[(0.7, 1.0), (0.2, 1.0), (0.7, 3.0)]), merged, 0.0, Method::Solver);
}

#[test]
fn a_dividend_that_is_as_good_as_paid_leaves_the_greeks_of_what_remains() {
    let call = Case::american(Call, [100.0, 100.0, 0.25, 0.045, 0.0, 0.25]);
    let heston = Some(bsnn::Heston::from_array([0.0625, 1.0, 0.0625, 0.0, 0.0]));
    for time in [5e-324, 8.7e-19, 1e-13, 1e-11, 1e-9, 1e-7] {
        let case = call.clone().paying(&[(time, 1.0)]);
        for (case, tolerance) in [
            (Case { vol: 0.0, heston, ..case.clone() }, 3e-3),
            (case.european(), 1e-3),
            (case, 1e-3),
        ] {
            let greeks = case.greeks();
            assert!(
                (greeks.gamma / 0.03215 - 1.0).abs() < tolerance
                    && (greeks.theta / -12.20 - 1.0).abs() < tolerance,
                "{greeks:?} for {case:?}"
            );
        }
    }
    assert_price(
        &call.with(|case| case.strike = 70.0).paying(&[(8.7e-19, 1.0)]),
        30.0,
        0.0,
        Method::Solver,
    );
}

#[test]
fn the_solver_can_be_forced_or_forbidden() {
    let inside = Case::american(Put, [36.0, 40.0, 1.0, 0.06, 0.0, 0.2]);
    let method = |case: &Case, setting| {
        case.quote(&ENGINE.with_solver_use(setting)).map(|quote| quote.method)
    };
    assert_eq!(method(&inside, SolverUse::Always), Ok(Method::Solver));
    assert_eq!(method(&inside, SolverUse::Never), Ok(Method::Network));
    assert_eq!(
        method(&inside.with(|case| case.vol = 1.6), SolverUse::Never),
        Err(Error::SolverForbidden)
    );
    assert_eq!(method(&inside.european(), SolverUse::Never), Ok(Method::Exact));
}

#[test]
fn the_european_network_answers_only_when_loaded_and_inside_its_box() {
    let engine: Engine = ENGINE.with_model(Model::shipped(Family::European));
    let case = Case::american(Call, [90.0, 100.0, 1.0, 0.03, 0.0, 0.15]).european();
    // BENCHOP, problem 1.
    assert_price(&case, 2.758443856, 1e-8, Method::Exact);
    let learned = case.quote(&engine).unwrap();
    assert_eq!(learned.method, Method::Network);
    assert!((learned.greeks.price - 2.758443856).abs() < 2e-4);
    assert_eq!(case.with(|case| case.expiry = 6.0).quote(&engine).unwrap().method, Method::Exact);
}

proptest! {
    #![proptest_config(seeded(2_000))]

    #[test]
    fn the_network_is_as_near_the_solver_as_its_certificate_says(case in in_box()) {
        let (served, solved) = (case.price(), case.quote(&ENGINE.with_solver_use(SolverUse::Always)).unwrap().greeks.price);
        let certified = ENGINE.model(Family::American).unwrap().metadata().certificate.errors["price"].max;
        prop_assert!((served - solved).abs() <= certified * case.size(), "{served} {solved}");
    }
}
