//! Implied vol inverts the function that prices.

use bsnn::OptionType::{Call, Put};
use bsnn::{Error, Family, Model};
use proptest::prelude::*;

use crate::cases::*;

fn implied(case: &Case, price: f64) -> Result<f64, Error> {
    let (contract, market) = case.row();
    ENGINE.implied_vol(&contract, &market, price)
}

/// `noise` is the pricing method's own roughness, as a share of max(spot, strike).
fn check_round_trip(case: &Case, noise: f64) -> Result<(), TestCaseError> {
    let (price, floor) = (case.price(), case.with(|case| case.vol = 0.0).price());
    match implied(case, price) {
        Ok(vol) => {
            let repriced = case.with(|case| case.vol = vol).price();
            prop_assert!(
                (repriced - price).abs() <= noise * case.size(),
                "{vol} gives {repriced}, not {price}"
            );
        }
        Err(error) => prop_assert!(
            error == Error::VolUndetermined && price - floor <= noise * case.size(),
            "{error} at {price} over {floor}"
        ),
    }
    Ok(())
}

proptest! {
    #![proptest_config(seeded(5_000))]

    #[test]
    fn it_inverts_american_and_european_prices(case in anywhere()) {
        check_round_trip(&case, 5e-7)?;
        check_round_trip(&case.european(), 1e-13)?;
    }

    #[test]
    fn it_recovers_the_vol_wherever_the_price_depends_on_it(case in in_box()) {
        if case.greeks().vega > 0.01 * case.size() {
            prop_assert!((implied(&case, case.price()).unwrap() - case.vol).abs() < 1e-5);
        }
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn it_inverts_prices_with_cash_dividends(case in with_dividends()) {
        // A share that its dividends may bankrupt can lose value with vol.
        if case.greeks().vega > 1e-3 * case.size() && case.dividends.iter().map(|cash| cash.amount).sum::<f64>() < 0.2 * case.spot {
            check_round_trip(&case, 5e-6)?;
            check_round_trip(&case.european(), 5e-6)?;
        }
    }
}

#[test]
fn it_inverts_the_european_network_when_that_prices() {
    let engine = ENGINE.with_model(Model::shipped(Family::European));
    let case = Case::american(Call, [100.0, 110.0, 2.0, 0.03, 0.01, 0.4]).european();
    let (contract, market) = case.row();
    let vol = engine.implied_vol(&contract, &market, engine.price(&contract, &market).unwrap());
    assert!((vol.unwrap() - 0.4).abs() < 1e-6);
}

#[test]
fn it_says_why_there_is_no_vol() {
    let put = Case::american(Put, [60.0, 100.0, 1.0, 0.05, 0.0, 0.0]);
    assert_eq!(implied(&put, 39.99), Err(Error::PriceTooLow));
    assert_eq!(implied(&put, 40.0), Err(Error::VolUndetermined));
    assert_eq!(implied(&put, 100.01), Err(Error::PriceTooHigh));
    assert_eq!(implied(&put, f64::NAN), Err(Error::InvalidPrice));
    assert_eq!(implied(&put.european(), 96.0), Err(Error::PriceTooHigh));
    assert!(implied(&put.european(), 39.99).is_ok());
    let expired = put.with(|case| case.expiry = 0.0);
    assert_eq!(
        [39.0, 40.0, 41.0].map(|price| implied(&expired, price)),
        [Error::PriceTooLow, Error::VolUndetermined, Error::PriceTooHigh].map(Err)
    );
    let far = put.with(|case| case.spot = 200.0);
    assert_eq!(
        [-1.0, 0.0].map(|price| implied(&far, price)),
        [Error::PriceTooLow, Error::VolUndetermined].map(Err)
    );
}
