//! Each Greek agrees with repricing, on every route and right up to an exercise boundary.

use bsnn::OptionType::{Call, Put};
use bsnn::{Engine, Greeks, Heston, Method, SolverUse};
use proptest::prelude::*;

use crate::cases::*;

const ON_THE_LATTICE: [f64; 5] = [1e-3, 2e-3, 2e-3, 1e-2, 1e-2];

fn deviation(case: &Case) -> f64 {
    case.heston.map_or(case.vol, |heston| heston.variance.min(heston.long_variance).sqrt())
        * case.expiry.sqrt()
}

fn time_to_next_event(case: &Case) -> f64 {
    let points =
        [&case.proportional_dividends, &case.rate_curve, &case.yield_curve, &case.vol_curve]
            .into_iter()
            .flatten();
    points
        .map(|point| point.time)
        .chain(case.dividends.iter().map(|dividend| dividend.time))
        .fold(case.expiry, f64::min)
}

/// A Greek, the scale of its input, its own scale, and what moves that input.
type Bump = (f64, f64, f64, fn(&mut Case, f64));

/// Checks delta, vega, theta and the rhos against prices that are bumped by a share `step` of each input's
/// scale. A price has a corner in its slope at a boundary, so a Greek must lie between the slopes on the
/// two sides, give or take its scaled `tolerance`.
fn check(
    case: &Case,
    engine: &Engine,
    step: f64,
    tolerance: [f64; 5],
) -> Result<(), TestCaseError> {
    let (quote, (contract, market)) = (case.quote(engine).unwrap(), case.row());
    let Greeks { price, delta, vega, theta, rho, dividend_rho, .. } = quote.greeks;
    prop_assert_eq!(Ok(price), engine.price(&contract, &market));
    let (size, by_rate) = (case.size(), 0.1 * deviation(case).min(0.3) / case.expiry.max(0.3));
    let bumps: [Bump; 5] = [
        (delta, case.spot * deviation(case).min(1.0), 1.0, |case, by| case.spot += by),
        (vega, deviation(case) / case.expiry.sqrt(), size, |case, by| match &mut case.heston {
            Some(heston) => heston.variance = (heston.variance.sqrt() + by).powi(2),
            None => case.vol += by,
        }),
        (theta, time_to_next_event(case), size / case.expiry.sqrt(), |case, by| {
            *case = case.later(by)
        }),
        (rho, by_rate, size, |case, by| case.rate += by),
        (dividend_rho, by_rate, size, |case, by| case.dividend_yield += by),
    ];
    for (index, (greek, scale, unit, bump)) in bumps.into_iter().enumerate() {
        let [below, above] = [-step * scale, step * scale].map(|by| {
            let bumped = case.with(|case| bump(case, by)).quote(engine).unwrap();
            ((bumped.greeks.price - price) / by, bumped.method)
        });
        // A bump that changes the method measures the seam, not the Greek.
        if [below.1, above.1] == [quote.method; 2] {
            let miss = (below.0.min(above.0) - greek).max(greek - below.0.max(above.0)) / unit;
            prop_assert!(
                miss <= tolerance[index],
                "Greek {index} of {quote:?} is not between {below:?} and {above:?} for {case:?}"
            );
        }
    }
    Ok(())
}

/// The case with its spot this many deviations on the held side of the exercise boundary, if it has one.
fn near_boundary(case: &Case, engine: &Engine, distance: f64) -> Case {
    let sign = case.option_type.sign();
    let at = |depth: f64| case.with(|case| case.spot = case.strike * (sign * depth).exp());
    let is_exercised = |case: Case| {
        engine.price(&case.row().0, &case.row().1).unwrap() <= case.payoff() * (1.0 + 1e-12)
    };
    let (mut held, mut exercised) = (0.0, 2.0);
    for _ in 0..12 {
        let middle = 0.5 * (held + exercised);
        *if is_exercised(at(middle)) { &mut exercised } else { &mut held } = middle;
    }
    at(held - distance * deviation(case))
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn under_black_scholes(case in anywhere(), distance in -0.02..0.3f64) {
        prop_assume!(case.expiry > 1e-3 && case.vol > 0.03);
        // With two boundaries, or a bump away from them, the prices are the lattice's.
        let (earned, paid) = if case.option_type == Put { (case.rate, case.dividend_yield) } else { (case.dividend_yield, case.rate) };
        if paid < earned + 1e-3 && earned < 1e-3 {
            return check(&case, &ENGINE, 0.05, ON_THE_LATTICE);
        }
        for (engine, tolerance) in [(ENGINE.clone(), 1e-3), (ENGINE.with_solver_use(SolverUse::Always), 1e-5)] {
            for case in [case.european(), near_boundary(&case, &engine, distance), case.clone()] {
                check(&case, &engine, 0.01, [tolerance; 5])?;
            }
        }
    }

    #[test]
    fn on_the_lattice(case in listed(), distance in -0.02..0.3f64) {
        for case in [case.european(), near_boundary(&case, &ENGINE, distance), case.clone()] {
            check(&case, &ENGINE, 0.05, ON_THE_LATTICE)?;
        }
    }

    #[test]
    fn a_few_cells_from_the_lattices_boundary(case in listed(), distance in 0.0..0.02f64) {
        check(&near_boundary(&case, &ENGINE, distance), &ENGINE, 0.05, ON_THE_LATTICE)?;
    }

    #[test]
    fn on_the_heston_networks_and_the_integral(case in in_heston_box()) {
        check(&case.european(), &ENGINE.with_solver_use(SolverUse::Always), 0.01, [1e-6; 5])?;
        check(&case.european(), &ENGINE, 0.01, [1e-3; 5])?;
        check(&case, &ENGINE, 0.02, [3e-3; 5])?;
    }
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn on_the_heston_grid(case in in_heston_box(), distance in -0.02..0.2f64, pays: bool) {
        let engine = ENGINE.with_solver_use(SolverUse::Always);
        let case = if pays { case.clone().paying(&[(0.4 * case.expiry, 1.0)]) } else { case };
        check(&near_boundary(&case, &engine, distance), &engine, 0.05, [5e-3, 1e-2, 2e-3, 1e-2, 1e-2])?;
    }

    #[test]
    fn under_heston_with_curves(case in in_heston_box(), market in listed()) {
        let case = Case { rate: 0.0, rate_curve: market.rate_curve, proportional_dividends: market.proportional_dividends, ..case };
        for case in [case.european(), case] {
            check(&case, &ENGINE, 0.05, [5e-3, 1e-2, 2e-3, 1e-2, 1e-2])?;
        }
    }
}

#[test]
fn the_heston_grids_theta_is_right_next_to_the_boundary() {
    let put = |spot, strike, rate, parameters| Case {
        heston: Some(Heston::from_array(parameters)),
        ..Case::american(Put, [spot, strike, 180.0 / 365.0, rate, 0.0, 0.0])
    };
    for (case, theta) in [
        (put(100.5, 110.0, 0.05, [0.04, 2.0, 0.05, 1.2, -0.7]), -0.50),
        (put(99.0, 110.0, 0.05, [0.04, 2.0, 0.05, 1.2, -0.7]), -0.18),
        (put(100.0, 112.0, 0.051, [0.0385, 2.8, 0.0576, 0.62, -0.76]), -1.14),
    ] {
        let greeks = case.quote(&ENGINE.with_solver_use(SolverUse::Always)).unwrap().greeks;
        assert!((greeks.theta - theta).abs() < 0.05, "{greeks:?} for {case:?}");
    }
}

#[test]
fn an_option_whose_rho_a_network_would_miss_goes_to_the_solver() {
    for case in [
        Case::american(Put, [0.043, 100.0, 4.0, 7e-5, 5e-4, 1.46]),
        Case::american(Call, [100.0, 40.0, 4.4, 8e-4, 4e-4, 0.134]),
    ] {
        assert_eq!(case.quote(&ENGINE).unwrap().method, Method::Solver);
    }
}

/// Each Greek by repricing, with bumps of a share `step` of each input's natural scale.
fn bumped(case: &Case, engine: &Engine, step: f64) -> Greeks {
    let price = |change: &dyn Fn(&mut Case)| case.with(change).quote(engine).unwrap().greeks.price;
    let slope = |size: f64, change: &dyn Fn(&mut Case, f64)| {
        (price(&|case| change(case, size)) - price(&|case| change(case, -size))) / (2.0 * size)
    };
    let (move_size, here) = (step * case.spot * case.vol, price(&|_| {}));
    Greeks {
        price: here,
        delta: slope(move_size, &|case, by| case.spot += by),
        gamma: (price(&|case| case.spot += move_size) + price(&|case| case.spot -= move_size)
            - 2.0 * here)
            / (move_size * move_size),
        vega: slope(step * case.vol, &|case, by| case.vol += by),
        theta: slope(step * 0.1, &|case, by| *case = case.later(by)),
        rho: slope(step * 0.1, &|case, by| case.rate += by),
        dividend_rho: slope(step * 0.1, &|case, by| case.dividend_yield += by),
    }
}

#[test]
fn greeks_are_the_derivatives_of_the_price_on_every_route() {
    for option_type in [Call, Put] {
        let case = Case::american(option_type, [1.0, 1.05, 1.5, 0.05, 0.03, 0.3]);
        let paying = case.clone().paying(&[(0.4, 0.03), (1.2, 0.03)]);
        let certain = case.european().with(|case| case.strike = 0.0);
        for setting in [SolverUse::WhenNeeded, SolverUse::Always] {
            let engine = ENGINE.with_solver_use(setting);
            for case in [&case, &case.european(), &paying, &paying.european(), &certain] {
                let (analytic, repriced) =
                    (case.quote(&engine).unwrap().greeks, bumped(case, &engine, 0.04));
                let close = analytic
                    .to_array()
                    .into_iter()
                    .zip(repriced.to_array())
                    .all(|(a, b)| (a - b).abs() < 3e-3);
                assert!(close, "{analytic:?}, repriced {repriced:?}, for {case:?}");
            }
        }
    }
}
