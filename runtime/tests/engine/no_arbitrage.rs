//! What must hold of any American price.

use bsnn::{Method, OptionType};
use proptest::prelude::*;

use crate::cases::*;

/// The most that two methods may differ, as a share of max(spot, strike): the American model's tolerance.
const SEAM: f64 = 2.5e-5;

fn check_bounds(case: &Case) -> Result<(), TestCaseError> {
    let (price, european) = (case.price(), case.european().price());
    prop_assert!(price >= case.payoff() && european >= 0.0, "{price} {european}");
    prop_assert!(
        price >= european - 1e-14 * case.size(),
        "{price} is below the European's {european}"
    );
    prop_assert!(price <= case.ceiling(), "{price}");
    Ok(())
}

fn check_seam(one: &Case, other: &Case) -> Result<(), TestCaseError> {
    prop_assert!(
        (one.price() - other.price()).abs() <= SEAM * one.size(),
        "{} against {} for {other:?}",
        one.price(),
        other.price()
    );
    Ok(())
}

proptest! {
    #![proptest_config(seeded(3_000))]

    #[test]
    fn prices_and_greeks_are_within_their_bounds(case in anywhere()) {
        check_bounds(&case)?;
        let greeks = case.greeks();
        let steepest = (-case.dividend_yield * case.expiry).exp().max(1.0) * (1.0 + 1e-14);
        prop_assert!((0.0..=steepest).contains(&(case.option_type.sign() * greeks.delta)), "{greeks:?}");
        prop_assert!(greeks.gamma >= 0.0 && greeks.vega >= 0.0, "{greeks:?}");
    }

    #[test]
    fn more_time_or_more_vol_is_worth_no_less(case in anywhere(), factor in 1.02..1.5) {
        let floor = case.price() - 1e-6 * case.size();
        prop_assert!(case.with(|case| case.expiry *= factor).price() >= floor);
        prop_assert!(case.with(|case| case.vol *= factor).price() >= floor);
    }

    #[test]
    fn a_butterfly_is_worth_no_less_than_nothing(case in in_box(), width in 0.05..0.5f64) {
        let wing = case.strike * (width * case.vol * case.expiry.sqrt()).min(0.9);
        let wings = case.with(|case| case.strike -= wing).price() + case.with(|case| case.strike += wing).price();
        prop_assert!(wings - 2.0 * case.price() >= -1e-6 * case.size());
    }

    #[test]
    fn a_call_is_a_put_with_its_roles_swapped(case in anywhere()) {
        let option_type = if case.option_type == OptionType::Call { OptionType::Put } else { OptionType::Call };
        let mirror = Case::american(option_type, [case.strike, case.spot, case.expiry, case.dividend_yield, case.rate, case.vol]);
        // The lattice alone treats the two differently.
        let two_boundaries = case.rate < 0.0 && case.dividend_yield < 0.0;
        let tolerance = if two_boundaries { 5e-6 } else { 1e-12 };
        prop_assert!((case.price() - mirror.price()).abs() <= tolerance * case.size());
    }

    #[test]
    fn a_price_scales_with_the_spot_and_strike(case in anywhere(), scale in log_uniform(1e-30, 1e30)) {
        let scaled = case.with(|case| (case.spot, case.strike) = (case.spot * scale, case.strike * scale));
        prop_assert!((scaled.price() / scale - case.price()).abs() <= 1e-9 * case.size());
    }

    #[test]
    fn the_price_leaves_the_payoff_smoothly_at_the_exercise_boundary(case in in_box()) {
        let (contract, market) = case.row();
        if let Ok(boundary) = ENGINE.exercise_boundary(&contract, &market) && (1.0..1e4).contains(&boundary) {
            let at = |factor: f64| case.with(|case| case.spot = boundary * factor.powf(case.option_type.sign()));
            let (exercised, held) = (at(1.0 + 1e-9), at(1.0 - 1e-9));
            prop_assert!((exercised.price() - exercised.payoff()).abs() <= SEAM * exercised.size());
            prop_assert!((held.price() - exercised.price()).abs() <= 1e-8 * held.size());
            prop_assert!((held.greeks().delta - exercised.greeks().delta).abs() < 5e-3);
        }
    }

    #[test]
    fn prices_are_continuous_where_the_method_changes(case in in_box()) {
        let across = |set: &dyn Fn(&mut Case, f64)| check_seam(&case.with(|case| set(case, -1e-10)), &case.with(|case| set(case, 1e-10)));
        across(&|case, by| case.rate = by)?;
        across(&|case, by| case.dividend_yield = by)?;
        across(&|case, by| case.rate = case.dividend_yield + by)?;
        for edge in [-0.02, 0.12] {
            across(&|case, by| case.rate = edge + by)?;
            across(&|case, by| case.dividend_yield = edge + by)?;
        }
        for (vol, expiry) in [(0.05, 1e-4), (1.5, 5.0)] {
            across(&|case, by| case.vol = vol + by)?;
            across(&|case, by| case.expiry = expiry + by)?;
        }
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn prices_with_cash_dividends_are_within_their_bounds(case in with_dividends()) {
        check_bounds(&case)?;
        prop_assert_eq!(case.quote(&ENGINE).unwrap().method, Method::Solver);
    }

    #[test]
    fn a_vanishing_dividend_changes_nothing(case in in_box(), when in 0.01..1.0) {
        check_seam(&case, &case.clone().paying(&[(when * case.expiry, 1e-9)]))?;
    }
}
