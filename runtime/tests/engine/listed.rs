//! The lattice on single-stock markets: its accuracy and smoothness, and what a desk asks next.

use bsnn::OptionType::{Call, Put};
use bsnn::{Engine, Instructions, Method, Output, SolverUse, Values};
use proptest::prelude::*;

use crate::cases::*;

fn all(case: &Case, engine: &Engine) -> Values {
    let (contract, market) = case.row();
    engine.evaluate(&contract, &market, &Output::all().collect::<Vec<_>>()).unwrap().values
}

fn boundary(case: &Case) -> f64 {
    ENGINE.exercise_boundary(&case.row().0, &case.row().1).unwrap()
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_finer_lattice_and_other_instructions_agree(case in listed()) {
        let price = |engine: Engine| engine.price(&case.row().0, &case.row().1).unwrap();
        prop_assert!((case.price() - price(ENGINE.with_refinement(3).unwrap())).abs() < 2.5e-5 * case.size());
        for set in Instructions::available() {
            prop_assert!((case.price() - price(ENGINE.with_instructions(set))).abs() < 2e-6 * case.size());
        }
    }

    #[test]
    fn strikes_a_percent_apart_show_no_arbitrage(case in listed()) {
        let step = 0.01 * case.strike * case.vol.min(1.0);
        let [low, middle, high] = [-step, 0.0, step].map(|by| case.with(|case| case.strike += by).price());
        let rounding = 1e-8 * case.size();
        prop_assert!(low + high - 2.0 * middle > -rounding && case.option_type.sign() * (low - high) > -rounding, "{low} {middle} {high}");
        prop_assert!(middle >= case.payoff() && middle > case.european().price() - 1e-12, "{middle} {}", case.european().price());
    }

    #[test]
    fn as_the_premium_fades_out_of_the_money_an_american_stays_above_its_european(case in listed()) {
        let step = case.option_type.sign() * (0.3 * case.vol * case.expiry.sqrt()).min(0.2);
        for rung in 0..12 {
            let case = case.with(|case| case.strike *= (f64::from(rung) * step).exp());
            prop_assert!(case.price() >= case.european().price() - 1e-14 * case.size(), "{case:?}");
        }
    }

    #[test]
    fn an_implied_vol_gives_back_the_price(case in listed()) {
        let ((contract, market), greeks) = (case.row(), case.greeks());
        if greeks.vega > 1e-3 * case.size() {
            let vol = ENGINE.implied_vol(&contract, &market, greeks.price).unwrap();
            prop_assert!((case.with(|case| case.vol = vol).price() - greeks.price).abs() < 2e-6 * case.size());
        }
    }

    #[test]
    fn a_ladder_agrees_with_lone_calls(case in listed()) {
        let ((contract, market), spots) = (case.row(), [120.0, 0.0, 100.0, -1.0, 80.0, 101.0, 30.0]);
        for (spot, rung) in spots.into_iter().zip(ENGINE.ladder(&contract, &market, &spots, Output::STANDARD)) {
            let case = Case { spot, ..case.clone() };
            prop_assert_eq!(rung.map(|rung| rung.method), case.quote(&ENGINE).map(|quote| quote.method));
            if let Ok(rung) = rung {
                let (shared, alone) = (rung.values.greeks(), case.greeks());
                prop_assert!((shared.price - alone.price).abs() < 3e-5 * case.size() && (shared.delta - alone.delta).abs() < 2e-3, "{shared:?} {alone:?}");
            }
        }
    }
}

#[test]
fn the_higher_greeks_are_the_slopes_of_the_standard_ones_on_every_route() {
    let flat = Case::american(Put, [100.0, 105.0, 1.5, 0.05, 0.02, 0.3]);
    let curved = Case {
        rate_curve: points(&[(0.5, 0.02), (2.0, 0.0)]),
        vol_curve: points(&[(0.2, 0.4), (2.0, 0.3)]),
        ..flat.clone()
    };
    let paying = curved.clone().paying(&[(0.4, 2.0), (1.2, 2.0)]);
    let certain = Case { strike: 80.0, option_type: Call, vol: 1e-12, ..paying.european() };
    for engine in [ENGINE.clone(), ENGINE.with_solver_use(SolverUse::Always)] {
        for case in [
            &flat,
            &flat.european(),
            &curved,
            &curved.european(),
            &paying,
            &Case { option_type: Call, ..paying.clone() },
            &certain,
        ] {
            let slope = |output, step: f64, moved: &dyn Fn(f64) -> Case| {
                (all(&moved(step), &engine)[output] - all(&moved(-step), &engine)[output])
                    / (2.0 * step)
            };
            let with_vol = |by: f64| case.with(|case| case.vol *= 1.0 + by / 0.3);
            let with_dividends = |by: f64| {
                case.with(|case| {
                    case.dividends.iter_mut().for_each(|dividend| dividend.amount *= 1.0 + by)
                })
            };
            let values = all(case, &engine);
            for (output, repriced, tolerance) in [
                (Output::Vanna, slope(Output::Delta, 0.01, &with_vol), 2e-3),
                (Output::Volga, slope(Output::Vega, 0.01, &with_vol), 1.5),
                (Output::Charm, slope(Output::Delta, 0.02, &|by| case.later(by)), 1e-3),
                (Output::ByDividends, slope(Output::Price, 0.05, &with_dividends), 5e-3),
            ] {
                assert!(
                    (values[output] - repriced).abs() < tolerance,
                    "{output:?} is {} and not {repriced} for {case:?}",
                    values[output]
                );
            }
        }
    }
}

#[test]
fn a_put_that_is_best_exercised_as_its_borrow_falls_has_converged() {
    let fine = ENGINE.with_refinement(4).unwrap();
    for day in 30..45 {
        let put = Case {
            yield_curve: points(&[(f64::from(day) / 365.0, 0.5), (1.0, 0.25)]),
            ..Case::american(Put, [13.0, 100.0, 0.8, 0.05, 0.0, 0.35])
        };
        let miss = put.price() - put.quote(&fine).unwrap().greeks.price;
        assert!(miss.abs() < 1e-5 * put.size(), "{miss} on day {day}");
    }
}

#[test]
fn a_ladder_that_ends_beside_the_boundary_has_the_right_gamma_there() {
    let put = Case::american(Put, [100.0, 100.0, 1.0, 0.06, 0.0, 0.2]).paying(&[(0.9, 0.3)]);
    let fine = ENGINE.with_refinement(4).unwrap();
    for above in [0.001, 0.002, 0.004, 0.008] {
        // Gamma is read from the held side, which is past this ladder's highest spot.
        let held = Case { spot: boundary(&put) * (1.0 + above), ..put.clone() };
        let (contract, market) = held.row();
        let ladder =
            ENGINE.ladder(&contract, &market, &[0.9 * held.spot, held.spot], Output::STANDARD);
        let (shared, alone) =
            (ladder[1].unwrap().values[Output::Gamma], held.quote(&fine).unwrap().greeks.gamma);
        assert!((shared / alone - 1.0).abs() < 0.05, "{shared} against {alone} at {above}");
    }
}

#[test]
fn greeks_far_from_the_boundary_are_smooth_across_small_dividends() {
    let dividends = [88.0, 179.0, 270.0, 361.0].map(|day| (day / 365.0, 0.17));
    let greeks =
        Case::american(Put, [100.0, 115.0, 1.0, 0.054, 0.0, 0.18]).paying(&dividends).greeks();
    assert!((greeks.vega - 19.22).abs() < 0.1 && (greeks.rho + 20.90).abs() < 0.3, "{greeks:?}");
}

#[test]
fn a_put_that_is_cheaper_than_at_zero_vol_still_has_an_implied_vol() {
    let dividends: Vec<_> = (0..20).map(|quarter| (0.2 + 0.25 * f64::from(quarter), 5.0)).collect();
    let put =
        Case::american(Put, [100.0, 100.0, 5.0, 0.04, 0.0, 0.3]).european().paying(&dividends);
    assert!(put.price() < Case { vol: 0.0, ..put.clone() }.price());
    let vol = ENGINE.implied_vol(&put.row().0, &put.row().1, put.price()).unwrap();
    assert!((Case { vol, ..put.clone() }.price() - put.price()).abs() < 1e-3);
    assert_eq!(ENGINE.implied_vol(&put.row().0, &put.row().1, 30.0), Err(bsnn::Error::PriceTooLow));
}

#[test]
fn a_call_is_exercised_the_night_before_a_dividend_beyond_its_boundary() {
    let call = Case::american(Call, [100.0, 90.0, 0.1, 0.05, 0.0, 0.25]).paying(&[(1e-18, 1.0)]);
    // After the dividend it is a European.
    let waiting = |spot: f64| {
        spot - 90.0 - Case { spot: spot - 1.0, dividends: Vec::new(), ..call.european() }.price()
    };
    assert!(
        waiting(100.0) > 0.0
            && (all(&call, &ENGINE)[Output::WaitingCost] - waiting(100.0)).abs() < 1e-4
    );
    assert!(waiting(boundary(&call)).abs() < 1e-3);
    assert_eq!(boundary(&call.clone().paying(&[(0.05, 1.0)])), f64::INFINITY);
    assert!(all(&call.european(), &ENGINE)[Output::WaitingCost].is_nan());
}

#[test]
fn waiting_costs_a_deep_put_a_days_interest_and_its_boundary_barely_feels_a_tiny_dividend() {
    let put = Case::american(Put, [60.0, 100.0, 1.0, 0.05, 0.0, 0.2]);
    assert!((all(&put, &ENGINE)[Output::WaitingCost] - 5.0 / 365.0).abs() < 1e-5);
    assert!(all(&Case { spot: 95.0, ..put.clone() }, &ENGINE)[Output::WaitingCost] < 0.0);
    let paying = put.clone().paying(&[(0.5, 1e-6)]);
    assert_eq!(paying.quote(&ENGINE).unwrap().method, Method::Solver);
    assert!(
        (boundary(&paying) - boundary(&put)).abs() < 0.05,
        "{} {}",
        boundary(&paying),
        boundary(&put)
    );
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn with_a_vanishing_dividend_the_lattice_gives_the_flat_price_far_from_any_listed_market(option_type in option_type(), moneyness in -2.0..2.0f64, expiry in log_uniform(0.005, 20.0), vol in log_uniform(0.005, 1.0), rate in log_uniform(0.001, 0.4), paid in log_uniform(0.001, 1.0)) {
        let strike = 100.0 * (moneyness * (vol * expiry.sqrt()).min(1.0)).exp();
        let flat = Case::american(option_type, [100.0, strike, expiry, rate, paid, vol]);
        let integral = flat.quote(&ENGINE.with_solver_use(SolverUse::Always)).unwrap().greeks.price;
        prop_assert!((flat.clone().paying(&[(0.001, 1e-12)]).price() - integral).abs() < 2e-5 * flat.size());
    }
}

#[test]
fn a_put_whose_best_time_is_years_away_is_still_exercised_then() {
    let put = Case::american(Put, [100.0, 99.0011, 16.635, 0.1233, 0.37635, 0.01691]);
    assert!((put.clone().paying(&[(0.001, 1e-12)]).price() - put.price()).abs() < 1e-3);
}
