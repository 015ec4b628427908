//! Outputs by name, futures, and messages.

use bsnn::OptionType::{Call, Put};
use bsnn::{Error, Family, Hedger, Output, SolverUse};
use proptest::prelude::*;

use crate::cases::*;

proptest! {
    #![proptest_config(seeded(20))]

    #[test]
    fn a_caller_gets_the_outputs_that_it_names_and_nan_for_the_rest(
        cases in prop::collection::vec(prop_oneof![in_box(), in_heston_box(), with_dividends()], 0..150),
        wanted in prop::sample::subsequence([Output::STANDARD, Output::BY_HESTON].concat(), 1..5),
    ) {
        let mut results = vec![Err(Error::Internal); cases.len()];
        ENGINE.evaluate_each(&wanted, cases.iter().map(|case| Ok(case.row())), |row, result| results[row] = result);
        for (case, result) in cases.iter().zip(results) {
            let ((contract, market), result) = (case.row(), result.unwrap());
            let against = ENGINE.heston_sensitivities(&contract, &market).map_or([f64::NAN; 5], |found| found.against.to_array());
            let all = bsnn::Values::from(case.greeks()).with(Output::BY_HESTON, &against);
            prop_assert_eq!(result.method, case.quote(&ENGINE).unwrap().method);
            for output in Output::all() {
                let expected = if wanted.contains(&output) { all[output] } else { f64::NAN };
                prop_assert_eq!(result.values[output].to_bits(), expected.to_bits(), "{:?}", output);
            }
        }
    }
}

#[test]
fn the_rho_of_an_option_on_a_future_holds_the_future_fixed() {
    let call = Case { future: true, ..Case::american(Call, [49.0, 50.0, 0.3846, 0.05, 0.0, 0.2]) };
    assert!((call.european().greeks().rho + 0.747).abs() < 1e-3);
    let heston = Some(bsnn::Heston::from_array([0.04, 2.0, 0.05, 0.5, -0.5]));
    for case in [
        call.european(),
        Case { option_type: Put, ..call.clone() },
        Case { vol: 0.0, heston, ..call.european() },
    ] {
        for engine in [ENGINE.clone(), ENGINE.with_solver_use(SolverUse::Always)] {
            let greeks = |by: f64| case.with(|case| case.rate += by).quote(&engine).unwrap().greeks;
            let repriced = (greeks(0.005).price - greeks(-0.005).price) / 0.01;
            assert!(
                (greeks(0.0).rho - repriced).abs() < 0.01 && greeks(0.0).dividend_rho == 0.0,
                "{case:?}"
            );
        }
    }
    for case in [call.with(|case| case.dividend_yield = 0.01), call.paying(&[(0.1, 1.0)])] {
        assert_eq!(case.quote(&ENGINE), Err(Error::FutureWithDividends));
    }
}

#[test]
fn a_policys_refusal_gives_the_range() {
    let error = ENGINE.hedge(&Hedger { vol: 0.7, ..crate::hedging::SELLER }).unwrap_err();
    assert_eq!(
        ENGINE.explain(Family::Hedging, error),
        "vol is outside the policy's box, which is 0.1 to 0.6"
    );
}

#[test]
fn impossible_dates_and_samples_give_nothing_and_do_not_panic() {
    use bsnn::backtest::{Assessment, dates};
    for [expiry, rebalance] in
        [[1.0, 0.0], [1.0, -1.0], [1.0, 1e-300], [f64::NAN, 0.1], [f64::INFINITY, 0.1]]
    {
        assert!(dates(expiry, rebalance).is_empty());
    }
    assert_eq!(dates(1.0, f64::INFINITY), [0.0, 1.0]);
    let shortfall = bsnn::family::hedging::Risk::ExpectedShortfall { level: 0.9 };
    assert!(Assessment::new(shortfall, 0.0, &[]).risk().value.is_nan());
}
