//! A model of a user's own: the example, SABR.

use std::sync::LazyLock;

use bsnn::{
    Contract, Dividend, Engine, Error, Exercise, Market, Method, Model, Observed, OptionType,
    Output, Parameters, Point, Quoted, SolverUse, Unknown,
};
use proptest::prelude::*;

use crate::cases::{ENGINE, seeded};

static SABR: LazyLock<Engine> = LazyLock::new(|| {
    ENGINE.with_model(Model::from_bytes(include_bytes!("../../../models/sabr.onnx")).unwrap())
});
const VALUES: [f64; 4] = [0.25, 0.6, 0.5, -0.3];

fn european(option_type: OptionType, strike: f64, expiry: f64) -> Contract {
    Contract { option_type, exercise: Exercise::European, strike, expiry }
}

fn market(parameters: &Parameters) -> Market<'_> {
    Market {
        spot: 1.0,
        rate: 0.04,
        dividend_yield: 0.01,
        parameters: Some(parameters),
        ..Market::default()
    }
}

fn sabr(values: [f64; 4]) -> Parameters {
    Parameters::new("sabr", &values).unwrap()
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn the_network_and_the_solver_agree_on_every_output(
        kind in 0..2usize, deviations in -2.0..2.0f64, expiry in 0.1..2.5f64, values in [0.12..0.45f64, 0.35..0.95, 0.15..0.9, -0.75..0.25],
    ) {
        let (contract, parameters) = (european(OptionType::ALL[kind], (deviations * values[0] * expiry.sqrt()).exp(), expiry), sabr(values));
        let wanted: Vec<_> = Output::all().collect();
        let [learned, solved] = [SolverUse::Never, SolverUse::Always].map(|solver| SABR.with_solver_use(solver).evaluate(&contract, &market(&parameters), &wanted).unwrap());
        prop_assert_eq!((learned.method, solved.method), (Method::Network, Method::Solver));
        for output in wanted {
            let (a, b) = (learned.values[output], solved.values[output]);
            let has_it = Output::STANDARD.contains(&output) || Output::BY_PARAMETERS[..4].contains(&output);
            let tolerance = if output == Output::Price { 1.5e-4 } else { 3e-3 + 5e-3 * b.abs() } * contract.strike.max(1.0);
            prop_assert!(if has_it { (a - b).abs() < tolerance } else { a.is_nan() && b.is_nan() }, "{output:?}: {a} against {b}");
        }
    }

    #[test]
    fn any_numbers_give_a_bounded_price_or_a_status(numbers in prop::array::uniform6(prop_oneof![any::<f64>(), -1.0..1.0f64, 0.0..1.0, 0.0..1.0, 0.0..30.0, Just(0.0)])) {
        let [strike, expiry, values @ ..]: [f64; 6] = numbers;
        if let Ok(price) = SABR.price(&european(OptionType::Put, strike.abs(), expiry.abs()), &market(&sabr(values))) {
            prop_assert!((0.0..=strike.abs()).contains(&price), "{price}");
        }
    }
}

#[test]
fn a_row_has_the_same_bits_in_a_mixed_batch() {
    let parameters: Vec<_> =
        (0..40).map(|row| sabr([0.1 + 0.0105 * f64::from(row), 0.6, 0.5, -0.3])).collect();
    let row = |(row, parameters)| match row % 7 {
        3 => (
            european(OptionType::Put, 1.0, 1.0),
            Market { spot: 1.0, vol: 0.2, ..Market::default() },
        ),
        _ => {
            (european(OptionType::ALL[row % 2], 0.9 + 0.005 * row as f64, 0.7), market(parameters))
        }
    };
    let book: Vec<_> = parameters.iter().enumerate().map(row).collect();
    assert_eq!(
        SABR.greeks_batch(&book),
        book.iter().map(|(contract, market)| SABR.greeks(contract, market)).collect::<Vec<_>>()
    );
    let prices =
        SABR.greeks_batch(&book).into_iter().map(|quote| quote.map(|quote| quote.greeks.price));
    assert_eq!(SABR.price_batch(&book), prices.collect::<Vec<_>>());
}

#[test]
fn curves_give_the_forward_and_theta_rolls_along_them() {
    let parameters = sabr(VALUES);
    let quote = |passed: f64| {
        let rate_curve = [
            Point { time: 0.5 - passed, value: 0.01 },
            Point { time: 1.0 - passed, value: (0.03 - 0.01 * passed) / (1.0 - passed) },
        ];
        SABR.greeks(
            &european(OptionType::Call, 1.1, 1.0 - passed),
            &Market { rate: 0.0, rate_curve: &rate_curve, ..market(&parameters) },
        )
        .unwrap()
        .greeks
    };
    let flat = SABR
        .price(&european(OptionType::Call, 1.1, 1.0), &Market { rate: 0.03, ..market(&parameters) })
        .unwrap();
    assert!((quote(0.0).price - flat).abs() < 1e-7);
    assert!((quote(0.0).theta - (quote(0.01).price - quote(-0.01).price) / 0.02).abs() < 1e-4);
}

#[test]
fn what_it_cannot_price_gets_a_status() {
    let (put, parameters) = (european(OptionType::Put, 1.0, 1.0), sabr(VALUES));
    let (good, american) = (market(&parameters), Contract { exercise: Exercise::American, ..put });
    assert_eq!(ENGINE.price(&put, &good), Err(Error::UnknownModel));
    assert_eq!(SABR.price(&american, &good), Err(Error::OnlyEuropean));
    assert_eq!(
        SABR.price(&put, &Market { dividends: &[Dividend { time: 0.5, amount: 0.01 }], ..good }),
        Err(Error::OnlyEuropean)
    );
    assert_eq!(SABR.price(&put, &Market { vol: 0.2, ..good }), Err(Error::VolAndParameters));
    assert_eq!(
        SABR.price(&put, &market(&Parameters::new("sabr", &[0.2; 5]).unwrap())),
        Err(Error::InvalidParameters)
    );
    assert_eq!(
        SABR.price(&put, &market(&sabr([0.2, 0.5, 0.5, -1.2]))),
        Err(Error::BeyondDynamicsLimits)
    );
    assert_eq!(SABR.exercise_boundary(&american, &good), Err(Error::NoSingleBoundary));
    assert_eq!(
        SABR.without_solvers().price(&Contract { expiry: 5.0, ..put }, &good),
        Err(Error::SolverForbidden)
    );
    assert_eq!(SABR.price(&Contract { expiry: 0.0, strike: 1.25, ..put }, &good), Ok(0.25));
}

#[test]
fn calibration_finds_the_parameters_that_are_not_held() {
    let parameters = sabr(VALUES);
    let observe = |step: u32| {
        let contract = european(
            OptionType::Put,
            0.8 + 0.05 * f64::from(step % 9),
            0.5 * f64::from(1 + step / 9),
        );
        Ok(Observed {
            contract,
            market: market(&parameters),
            quoted: Quoted::Price(SABR.price(&contract, &market(&parameters))?),
            weight: 1.0,
        })
    };
    let fit = SABR
        .calibrate_model(
            &(0..27).map(observe).collect::<Vec<_>>(),
            Some("sabr"),
            &[Unknown::Free, Unknown::Held(0.6)],
        )
        .unwrap();
    assert!(
        fit.converged
            && fit.undetermined == [false; 4]
            && fit.parameters[1] == 0.6
            && fit.standard_errors[1] == 0.0,
        "{fit:?}"
    );
    assert!(
        fit.parameters.iter().zip(VALUES).all(|(found, wanted)| (found - wanted).abs() < 1e-3),
        "{fit:?}"
    );
}
