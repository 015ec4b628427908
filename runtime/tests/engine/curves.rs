//! What curves and proportional dividends mean, and which are refused.

use bsnn::OptionType::{Call, Put};
use bsnn::{Error, Heston, Method};

use crate::cases::*;

fn put() -> Case {
    Case::american(Put, [100.0, 105.0, 1.5, 0.0, 0.0, 0.25])
}

fn curved() -> Case {
    Case {
        rate_curve: points(&[(0.5, 0.06), (1.0, 0.05), (2.0, 0.03)]),
        yield_curve: points(&[(0.25, 0.0), (1.0, 0.02)]),
        proportional_dividends: points(&[(0.7, 0.02)]),
        ..put()
    }
}

#[test]
fn a_flat_curve_gives_the_flat_answer_by_the_flat_route() {
    let flat = put().with(|case| (case.rate, case.dividend_yield) = (0.05, 0.01));
    let curves = Case {
        rate_curve: points(&[(0.0, 0.9), (0.5, 0.05), (2.0, 0.05), (3.0, 0.07)]),
        yield_curve: points(&[(0.1, 0.01)]),
        vol_curve: points(&[(0.3, 0.4), (0.9, 0.4)]),
        proportional_dividends: points(&[(-1.0, 0.1), (1.6, 0.1)]),
        ..put()
    };
    assert_eq!(curves.quote(&ENGINE), flat.quote(&ENGINE));
    assert_eq!(flat.quote(&ENGINE).unwrap().method, Method::Network);
}

#[test]
fn a_european_needs_only_its_forward_and_discount() {
    // Rate × time is 0.05 at one year and 0.06 at two. The yield goes on at its last slope.
    let (rate, dividend_yield) = (0.055 / 1.5, (0.02 + 0.5 * 0.02 / 0.75) / 1.5);
    let flat = Case::american(Put, [98.0, 105.0, 1.5, rate, dividend_yield, 0.25]).european();
    let heston = |case: Case| Case {
        vol: 0.0,
        heston: Some(Heston::from_array([0.04, 2.0, 0.05, 0.5, -0.7])),
        ..case
    };
    assert_eq!(curved().european().quote(&ENGINE).unwrap().method, Method::Exact);
    assert!((curved().european().price() - flat.price()).abs() < 1e-12);
    assert!((heston(curved().european()).price() - heston(flat).price()).abs() < 1e-3);
}

#[test]
fn heston_with_no_vol_of_vol_is_black_scholes_on_any_curves() {
    let heston = Some(Heston::from_array([0.0625, 1.0, 0.0625, 0.0, 0.0]));
    for case in [curved(), curved().paying(&[(0.7, 2.0), (1.5, 1.0)])] {
        for case in [Case { option_type: Call, ..case.clone() }, case.european(), case] {
            let (lattice, grid) =
                (case.greeks(), Case { vol: 0.0, heston, ..case.clone() }.greeks());
            let gaps = [
                (lattice.price - grid.price) * 10.0,
                lattice.delta - grid.delta,
                lattice.theta - grid.theta,
                0.05 * (lattice.rho - grid.rho),
            ];
            assert!(gaps.iter().all(|gap| gap.abs() < 0.02), "{lattice:?} {grid:?} {case:?}");
        }
    }
}

#[test]
fn a_tiny_vol_gives_the_best_exercise_along_the_forward() {
    for option_type in [Call, Put] {
        let case = Case {
            option_type,
            strike: 100.0 - 10.0 * option_type.sign(),
            ..curved().paying(&[(0.7, 2.0)])
        };
        let [certain, nearly] = [0.0, 1e-4].map(|vol| Case { vol, ..case.clone() }.price());
        assert!(certain > 10.0 && (certain - nearly).abs() < 1e-3, "{certain} {nearly}");
    }
}

#[test]
fn on_one_date_the_proportional_dividend_comes_off_first() {
    let call = Case {
        proportional_dividends: points(&[(0.5, 0.1)]),
        ..Case::american(Call, [100.0, 0.0, 1.0, 0.0, 0.0, 0.0]).european().paying(&[(0.5, 10.0)])
    };
    assert!((call.price() - 80.0).abs() < 1e-12);
}

#[test]
fn a_future_grows_at_no_part_of_the_rate_curve() {
    let future = Case { future: true, rate_curve: curved().rate_curve, ..put() };
    let share = Case { future: false, yield_curve: curved().rate_curve, ..future.clone() }.greeks();
    assert_eq!(
        (future.price(), future.greeks().rho),
        (share.price, share.rho + share.dividend_rho)
    );
}

#[test]
fn a_bad_curve_is_refused_by_name() {
    let refusal = |change: fn(&mut Case)| put().with(change).quote(&ENGINE).unwrap_err();
    assert_eq!(
        refusal(|case| case.rate_curve = points(&[(1.0, 0.04), (0.5, 0.04)])),
        Error::RateCurveOutOfOrder
    );
    assert_eq!(
        refusal(|case| case.yield_curve = points(&[(1.0, 0.04), (1.0, 0.04)])),
        Error::YieldCurveOutOfOrder
    );
    assert_eq!(
        refusal(|case| case.vol_curve = points(&[(1.0, 0.4), (2.0, 0.2)])),
        Error::NegativeForwardVariance
    );
    assert_eq!(
        refusal(|case| case.rate_curve = points(&[(1.0, f64::NAN)])),
        Error::InvalidRateCurve
    );
    assert_eq!(refusal(|case| case.rate_curve = points(&[(0.0, 0.04)])), Error::InvalidRateCurve);
    assert_eq!(
        refusal(|case| case.vol_curve = points(&[(-1.0, 0.2), (1.0, 0.2)])),
        Error::InvalidVolCurve
    );
    assert_eq!(
        refusal(|case| case.proportional_dividends = points(&[(1.0, 1.0)])),
        Error::InvalidProportionalDividend
    );
    assert_eq!(
        refusal(|case| (case.future, case.yield_curve) = (true, points(&[(1.0, 0.01)]))),
        Error::FutureWithDividends
    );
    let under_heston = |case: &mut Case| {
        (case.vol, case.heston, case.vol_curve) =
            (0.0, Some(Heston::from_array([0.1; 5])), points(&[(1.0, 0.2)]))
    };
    assert_eq!(refusal(under_heston), Error::VolCurveAndHeston);
}
