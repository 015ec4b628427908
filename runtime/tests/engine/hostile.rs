//! Queries from the whole range of doubles: each gets a finite answer within the bounds, or an error.
//! `BSNN_HOSTILE_CASES` sets how many are drawn.

use std::sync::LazyLock;

use bsnn::{
    Book, BookBand, Dividend, Engine, Error, Exercise, Family, Heston, Investor, Leg,
    MAX_DIVIDENDS, Model, Observed, OptionType, Output, Point, Position, Quoted, Scenarios,
    SolverUse, Trading, TwoSided, Utility,
};
use proptest::prelude::*;

use crate::cases::*;

/// The shipped surfaces, run from their graphs as a file of an earlier revision is.
static ON_GRAPHS: LazyLock<Engine> = LazyLock::new(|| {
    let surfaces = [Family::American, Family::HestonEuropean, Family::HestonAmerican];
    let models = surfaces.map(|family| {
        Model::from_bytes(Model::shipped_file(family)).unwrap().on_its_graph().unwrap()
    });
    models
        .into_iter()
        .fold(ENGINE.with_solver_use(SolverUse::Never), |engine, model| engine.with_model(model))
});

pub fn cases() -> u32 {
    std::env::var("BSNN_HOSTILE_CASES").map_or(20_000, |count| count.parse().unwrap())
}

/// Mostly near `ordinary`, so that a row gets past its other checks.
pub fn wild(ordinary: f64) -> impl Strategy<Value = f64> + Clone {
    const SPECIAL: [f64; 12] = [
        0.0,
        -0.0,
        f64::NAN,
        f64::INFINITY,
        f64::NEG_INFINITY,
        5e-324,
        1e-300,
        1e300,
        -1e300,
        f64::MAX,
        f64::MIN_POSITIVE,
        -1.0,
    ];
    prop_oneof![
        10 => (0.2..2.0).prop_map(move |factor| factor * ordinary),
        2 => prop::sample::select(&SPECIAL[..]),
        1 => any::<u64>().prop_map(f64::from_bits),
        2 => log_uniform(1e-200, 1e160),
        3 => log_uniform(1e-12, 1e5),
        1 => log_uniform(1e-12, 1e2).prop_map(|size| -size),
    ]
}

prop_compose! {
    fn wild_case()(option_type in option_type(), american: bool, inputs in [wild(100.0), wild(100.0), wild(1.0), wild(0.05), wild(0.03), wild(0.3)],
                   dividends in prop_oneof![30 => Just(vec![]), 1 => prop::collection::vec((wild(0.4), wild(3.0)), 1..4)]) -> Case {
        Case { exercise: if american { Exercise::American } else { Exercise::European }, ..Case::american(option_type, inputs).paying(&dividends) }
    }
}

prop_compose! {
    fn wild_curved_case()(case in wild_case(), lists in [wild_points(0.02), wild_points(0.05), wild_points(0.03), wild_points(0.3)], heston in prop::option::weighted(0.03, [wild(0.09), wild(2.0), wild(0.09), wild(0.5), wild(-0.45)])) -> Case {
        let [proportional_dividends, rate_curve, yield_curve, vol_curve] = lists;
        let case = Case { proportional_dividends, rate_curve, yield_curve, vol_curve, ..case };
        heston.map_or(case.clone(), |heston| Case { vol: 0.0, vol_curve: Vec::new(), heston: Some(Heston::from_array(heston)), ..case })
    }
}

fn wild_points(value: f64) -> impl Strategy<Value = Vec<Point>> {
    prop::collection::vec((wild(0.5), wild(value)), 0..3).prop_map(|mut pairs| {
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        points(&pairs)
    })
}

prop_compose! {
    fn wild_heston_case()(case in wild_case(), parameters in [wild(0.09), wild(2.0), wild(0.09), wild(0.5), wild(-0.45)]) -> Case {
        Case { vol: 0.0, heston: Some(Heston::from_array(parameters)), ..case }
    }
}

fn check_answers(engine: &Engine, case: &Case) -> Result<(), TestCaseError> {
    let (contract, market) = case.row();
    if let Ok(price) = engine.price(&contract, &market) {
        let floor = if case.exercise == Exercise::American { case.payoff() } else { 0.0 };
        prop_assert!(
            price >= floor * (1.0 - 1e-12) && price <= case.ceiling() * (1.0 + 1e-12) + 1e-300,
            "{price}"
        );
    }
    if let Ok(quote) = engine.greeks(&contract, &market) {
        prop_assert!(quote.greeks.to_array().iter().all(|greek| greek.is_finite()), "{quote:?}");
    }
    if let Ok(result) = engine.heston_sensitivities(&contract, &market) {
        prop_assert!(result.against.to_array().iter().all(|slope| slope.is_finite()));
    }
    Ok(())
}

proptest! {
    #![proptest_config(seeded(cases()))]

    #[test]
    fn any_option_gets_a_bounded_answer_or_an_error(case in wild_case(), quoted in wild(10.0)) {
        let (contract, market) = case.row();
        check_answers(&ENGINE, &case)?;
        if let Ok(vol) = ENGINE.implied_vol(&contract, &market, quoted) {
            prop_assert!(vol > 0.0 && vol.is_finite(), "{vol}");
        }
        if let Ok(boundary) = ENGINE.exercise_boundary(&contract, &market) {
            prop_assert!(case.option_type.sign() * (boundary - case.strike) >= 0.0, "{boundary}");
        }
    }

    #[test]
    fn any_curves_give_finite_answers_or_an_error(case in wild_curved_case(), quoted in wild(10.0)) {
        let (contract, market) = case.row();
        let wanted: Vec<_> = Output::all().filter(|output| !Output::BY_HESTON.contains(output)).collect();
        let ladder = ENGINE.ladder(&contract, &market, &[case.spot, quoted], &[Output::Price, Output::Delta]);
        for result in ladder.into_iter().chain([ENGINE.evaluate(&contract, &market, &wanted)]).flatten() {
            prop_assert!(result.values[Output::Price] >= 0.0 && Output::all().all(|output| !result.values[output].is_infinite()), "{result:?}");
        }
        for found in [ENGINE.implied_vol(&contract, &market, quoted), ENGINE.exercise_boundary(&contract, &market)].into_iter().flatten() {
            prop_assert!(found >= 0.0, "{found}");
        }
    }

    #[test]
    fn any_heston_option_gets_one_without_the_grid(case in wild_heston_case()) {
        let on_grid = case.exercise == Exercise::American || !case.dividends.is_empty();
        let solver_use = if on_grid { SolverUse::Never } else { SolverUse::WhenNeeded };
        check_answers(&ENGINE.with_solver_use(solver_use), &case)?;
    }

    #[test]
    fn any_option_gets_one_from_a_graph(case in prop_oneof![wild_case(), wild_heston_case()]) {
        check_answers(&ON_GRAPHS, &case)?;
    }

    #[test]
    fn any_investor_gets_a_bounded_answer_or_an_error(kind in 0..3usize, [parameter, wealth, horizon, drift, vol, rate] in [wild(0.01), wild(100.0), wild(1.0), wild(0.05), wild(0.3), wild(0.03)]) {
        let utility = [Utility::Log, Utility::Power { exponent: parameter }, Utility::Exponential { risk_aversion: parameter }][kind];
        if let Ok(allocation) = ENGINE.allocate(&Investor { utility, wealth, horizon, drift, vol, rate }) {
            prop_assert!((0.0..=1.0).contains(&allocation.fraction) && allocation.amount.is_finite(), "{allocation:?}");
        }
    }
}

proptest! {
    // Each of these is many queries, or takes milliseconds.
    #![proptest_config(seeded(cases() / 20))]

    #[test]
    fn any_heston_option_gets_one_with_the_grid(case in wild_heston_case()) {
        check_answers(&ENGINE, &case)?;
    }

    #[test]
    fn any_batch_gets_the_answers_of_its_rows(cases in prop::collection::vec(prop_oneof![wild_case(), wild_heston_case()], 0..40)) {
        let engine = ENGINE.with_solver_use(SolverUse::Never);
        let book: Vec<_> = cases.iter().map(Case::row).collect();
        let answers = engine.price_batch(&book).into_iter().zip(engine.greeks_batch(&book));
        for ((contract, market), answer) in book.iter().zip(answers) {
            prop_assert_eq!(answer, (engine.price(contract, market), engine.greeks(contract, market)));
        }
    }

    #[test]
    fn any_position_gets_a_finite_ladder_or_an_error(case in wild_curved_case(), [shares, spot_move, vol_move, time] in [wild(100.0), wild(-0.1), wild(-0.2), wild(0.3)]) {
        let (contract, market) = case.row();
        let scenarios = Scenarios { spot_moves: &[0.0, spot_move], vol_moves: &[vol_move], times: &[0.0, time] };
        if let Ok(risk) = ENGINE.risk(&Position { contract, market, quantity: shares }, &scenarios) {
            prop_assert!(risk.profits.len() == 4 && risk.profits.iter().chain(&risk.figures).all(|value| value.is_finite()) && risk.at_stake >= 0.0, "{risk:?}");
        }
    }

    #[test]
    fn any_book_gets_a_finite_band_or_an_error(
        case in wild_curved_case(), legs in prop::collection::vec((wild_case(), wild(-100.0)), 0..3), [cost, risk_aversion, rebalance] in [wild(1e-3), wild(1e-4), wild(4e-3)],
    ) {
        let legs: Vec<_> = legs.iter().map(|(leg, quantity)| Leg { contract: leg.row().0, vol: leg.vol, quantity: *quantity }).collect();
        let trading = Trading { cost, risk_aversion, rebalance, ..Trading::default() };
        if let Ok(BookBand { band, .. }) = ENGINE.hedge_book(&Book { legs: &legs, market: case.row().1, trading }) {
            prop_assert!((band.lower..=band.upper).contains(&band.target) && band.lower.is_finite() && band.upper.is_finite(), "{band:?}");
        }
    }

    #[test]
    fn any_quotes_give_positive_forwards_or_errors(case in wild_curved_case(), strikes in prop::collection::vec([wild(100.0), wild(10.0), wild(10.0), wild(0.1)], 0..8)) {
        let (contract, market) = case.row();
        let pair = |&[strike, call, put, spread]: &[f64; 4]| {
            [(OptionType::Call, call), (OptionType::Put, put)]
                .map(|(option_type, bid)| Ok(TwoSided { contract: bsnn::Contract { option_type, strike, ..contract }, market, bid, ask: bid + spread }))
        };
        let quotes: Vec<_> = strikes.iter().flat_map(pair).collect();
        for found in ENGINE.implied_forwards(&quotes).into_iter().flatten() {
            prop_assert!(found.forward > 0.0 && found.forward.is_finite() && found.rate.is_finite(), "{found:?}");
        }
    }

    #[test]
    fn any_chain_gets_a_finite_fit_or_an_error(quotes in prop::collection::vec((wild_case(), wild(0.3), wild(1.0), any::<bool>()), 0..20)) {
        let chain: Vec<_> = quotes.iter().map(|(case, quote, weight, is_vol)| {
            let (contract, market) = case.row();
            let quoted = if *is_vol { Quoted::Vol(*quote) } else { Quoted::Price(30.0 * quote) };
            Ok(Observed { contract, market, quoted, weight: *weight })
        }).collect();
        if let Ok(fit) = ENGINE.with_solver_use(SolverUse::Never).calibrate(&chain, None) {
            prop_assert!(fit.heston.to_array().iter().all(|value| value.is_finite()) && fit.rms_vol_error.is_finite(), "{fit:?}");
        }
    }
}

#[test]
fn a_zero_strike_has_a_zero_boundary_even_if_exercise_gains_next_to_nothing() {
    let case = Case::american(OptionType::Call, [100.0, 0.0, 1e-108, 0.08, 5e-324, 3e-7]);
    let (contract, market) = case.row();
    assert_eq!(ENGINE.exercise_boundary(&contract, &market), Ok(0.0));
}

#[test]
fn an_error_names_the_input_at_fault() {
    let good = Case::american(OptionType::Put, [36.0, 40.0, 1.0, 0.06, 0.0, 0.2]);
    for (case, error, name) in [
        (good.with(|case| case.spot = -1.0), Error::InvalidSpot, "spot"),
        (good.with(|case| case.strike = f64::INFINITY), Error::InvalidStrike, "strike"),
        (good.with(|case| case.expiry = -0.1), Error::InvalidExpiry, "expiry"),
        (good.with(|case| case.rate = f64::NAN), Error::InvalidRate, "rate"),
        (
            good.with(|case| case.dividend_yield = 1e3),
            Error::InvalidDividendYield,
            "dividend_yield",
        ),
        (good.with(|case| case.vol = -0.2), Error::InvalidVol, "vol"),
        (good.clone().paying(&[(0.5, -1.0)]), Error::InvalidDividend, "dividends"),
        (
            good.with(|case| {
                case.dividends = vec![Dividend { time: 0.5, amount: 0.0 }; MAX_DIVIDENDS + 1]
            }),
            Error::TooManyDividends,
            "dividends",
        ),
    ] {
        assert_eq!(case.quote(&ENGINE), Err(error));
        assert!(error.to_string().starts_with(&format!("{name} ")), "{error}");
    }
}
