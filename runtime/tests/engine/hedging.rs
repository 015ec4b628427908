//! The shipped hedging policy, and backtests.

use bsnn::backtest::{self, Observation, Strategy};
use bsnn::{Error, Hedger, OptionType};
use proptest::prelude::*;

use crate::cases::{ENGINE, log_uniform, option_type, seeded};
use crate::hostile::{cases, wild};

pub const SELLER: Hedger = Hedger {
    option_type: OptionType::Call,
    spot: 100.0,
    strike: 100.0,
    expiry: 0.25,
    vol: 0.2,
    variance: 0.0,
    rate: 0.04,
    cost: 0.001,
    risk_aversion: 1e-4,
    rebalance: 0.004,
    quantity: -1000.0,
    position: 0.0,
};

#[test]
fn the_band_holds_delta_and_widens_with_cost_and_with_tolerance_for_risk() {
    let width = |hedger: Hedger| ENGINE.hedge(&hedger).map(|band| band.upper - band.lower).unwrap();
    let band = ENGINE.hedge(&SELLER).unwrap();
    assert!(band.lower < 560.0 && 560.0 < band.upper && band.target == band.lower, "{band:?}");
    assert_eq!(ENGINE.hedge(&Hedger { position: 560.0, ..SELLER }).unwrap().target, 560.0);
    assert!(width(Hedger { cost: 0.005, ..SELLER }) > 1.5 * width(SELLER));
    assert!(width(Hedger { risk_aversion: 1e-5, ..SELLER }) > 1.5 * width(SELLER));
    let buyer = ENGINE.hedge(&Hedger { quantity: 1000.0, ..SELLER }).unwrap();
    assert!(buyer.lower < -560.0 && -560.0 < buyer.upper, "{buyer:?}");
}

#[test]
fn outside_the_box_the_error_names_the_input() {
    for (hedger, error) in [
        (Hedger { spot: -1.0, ..SELLER }, Error::InvalidSpot),
        (Hedger { quantity: 0.0, ..SELLER }, Error::QuantityOutsideBox),
        (Hedger { position: f64::NAN, ..SELLER }, Error::InvalidPosition),
        (Hedger { vol: 0.7, ..SELLER }, Error::VolOutsideBox),
        (Hedger { variance: 0.04, ..SELLER }, Error::PolicyReadsVol),
        (Hedger { cost: 0.02, ..SELLER }, Error::CostOutsideBox),
        (Hedger { rate: -0.01, ..SELLER }, Error::RateOutsideBox),
        (Hedger { rebalance: 0.1, ..SELLER }, Error::RebalanceOutsideBox),
        (Hedger { expiry: 1.4, rebalance: 0.02, ..SELLER }, Error::ExpiryOutsideBox),
        (Hedger { expiry: 1.1, ..SELLER }, Error::TradesOutsideBox),
        (Hedger { risk_aversion: 1.0, ..SELLER }, Error::RiskAversionOutsideBox),
        (Hedger { risk_aversion: 1e-3, vol: 0.5, ..SELLER }, Error::StepRiskOutsideBox),
    ] {
        assert_eq!(ENGINE.hedge(&hedger), Err(error));
    }
}

#[test]
fn a_replay_accounts_for_every_share_and_cost() {
    let path = [(0.0, 100.0), (0.01, 104.0), (0.02, 103.0)].map(|(time, spot)| Observation {
        time,
        spot,
        variance: 0.0,
    });
    let (hedger, mut trades) = (Hedger { expiry: 0.02, rebalance: 0.01, ..SELLER }, Vec::new());
    let outcome =
        backtest::replay(&ENGINE, Strategy::Delta, &hedger, &path, |trade| trades.push(trade))
            .unwrap();

    // The same with a bank account.
    let mut cash = 1000.0 * backtest::premium(ENGINE.hedging_policy().unwrap(), &hedger);
    for (trade, date) in trades.iter().zip(path) {
        cash = (cash - trade.shares * date.spot - trade.cost) * (0.04f64 * 0.01).exp();
    }
    assert!(
        (outcome.profit - (cash + trades[1].band.target * 103.0 - 3000.0)).abs() < 1e-8,
        "{outcome:?}"
    );
    assert_eq!(
        (outcome.turnover, trades[0].cost),
        (trades[0].shares + trades[1].shares, 0.001 * trades[0].shares * 100.0)
    );
    assert_eq!(
        backtest::replay(&ENGINE, Strategy::Delta, &hedger, &[path[1], path[0]], drop),
        Err(Error::InvalidPath)
    );
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn any_spot_is_served_with_the_same_bits_alone_and_in_a_batch(draws in prop::collection::vec((option_type(), log_uniform(1e-60, 1e60), 0.0..1.0f64, any::<bool>()), 0..40)) {
        let hedger = |(option_type, far, expiry, long): (_, f64, f64, _)| Hedger { option_type, spot: 100.0 * far.powf(expiry.powi(6)), expiry: expiry.powi(4), quantity: if long { 1e3 } else { -1e3 }, ..SELLER };
        let hedgers: Vec<_> = draws.into_iter().map(hedger).chain([Hedger { spot: 0.0, ..SELLER }, Hedger { expiry: 0.0, ..SELLER }]).collect();
        for (hedger, band) in hedgers.iter().zip(ENGINE.hedge_batch(&hedgers)) {
            prop_assert_eq!(band, ENGINE.hedge(hedger));
            let band = band.unwrap();
            prop_assert!(band.lower.is_finite() && band.lower <= band.target && band.target <= band.upper && band.target.abs() <= 1200.0, "{band:?} for {hedger:?}");
        }
    }

    #[test]
    fn a_put_is_hedged_as_a_call_less_one_share_in_any_currency(spot in 60.0..160.0, scale in log_uniform(1e-6, 1e6)) {
        let call = ENGINE.hedge(&Hedger { spot, ..SELLER }).unwrap();
        let put = ENGINE.hedge(&Hedger { option_type: OptionType::Put, spot: spot * scale, strike: 100.0 * scale, risk_aversion: 1e-4 / scale, ..SELLER }).unwrap();
        prop_assert!((call.lower - put.lower - 1000.0).abs() < 1e-3 && (call.upper - put.upper - 1000.0).abs() < 1e-3);
    }
}

proptest! {
    #![proptest_config(seeded(cases()))]

    #[test]
    fn any_hedger_gets_a_finite_band_or_an_error([spot, strike, expiry, risk_aversion, quantity, position] in [wild(100.0), wild(100.0), wild(0.3), wild(0.1), wild(-1.0), wild(0.5)]) {
        if let Ok(band) = ENGINE.hedge(&Hedger { spot, strike, expiry, risk_aversion, quantity, position, ..SELLER }) {
            prop_assert!(band.lower.is_finite() && band.upper.is_finite() && (band.lower..=band.upper).contains(&band.target), "{band:?}");
        }
    }
}
