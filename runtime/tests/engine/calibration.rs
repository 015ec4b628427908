//! Calibration recovers the parameters that made the quotes, and says when it cannot.

use bsnn::{
    Calibration, Contract, Error, Exercise, Heston, Market, Observed, OptionType, Quoted, SolverUse,
};

use crate::cases::ENGINE;

const TYPICAL: [f64; 5] = [0.05, 2.0, 0.08, 0.6, -0.65];
const EXPIRIES: [f64; 4] = [0.1, 0.4, 1.0, 2.5];

/// Out-of-the-money options priced by the solvers.
fn chain(parameters: [f64; 5], exercise: Exercise, expiries: &[f64]) -> Vec<Observed<'static>> {
    let (heston, solver) =
        (Heston::from_array(parameters), ENGINE.with_solver_use(SolverUse::Always));
    let market = Market { spot: 100.0, rate: 0.03, dividend_yield: 0.01, ..Market::default() };
    let quote = |expiry: f64, step: i32| {
        let option_type = if step < 0 { OptionType::Put } else { OptionType::Call };
        let contract = Contract {
            option_type,
            exercise,
            strike: 100.0 * (0.08 * f64::from(step) * expiry.sqrt()).exp(),
            expiry,
        };
        Observed {
            contract,
            market,
            quoted: Quoted::Price(
                solver.price(&contract, &Market { heston: Some(&heston), ..market }).unwrap(),
            ),
            weight: 1.0,
        }
    };
    expiries
        .iter()
        .flat_map(|&expiry| (-4..=3).map(move |step| (expiry, step)))
        .map(|(expiry, step)| quote(expiry, step))
        .collect()
}

fn calibrate(chain: &[Observed<'_>]) -> Calibration {
    ENGINE.calibrate(&chain.iter().copied().map(Ok).collect::<Vec<_>>(), None).unwrap()
}

#[track_caller]
fn assert_recovers(fit: &Calibration, truth: [f64; 5], share: f64) {
    let near = fit
        .heston
        .to_array()
        .into_iter()
        .zip(truth)
        .all(|(found, truth)| (found / truth - 1.0).abs() < share);
    assert!(
        near && fit.converged && fit.undetermined == [false; 5] && fit.rms_vol_error < 5e-4,
        "{:?}",
        Calibration { quotes: vec![], ..fit.clone() }
    );
}

#[test]
fn prices_or_vols_of_either_style_give_back_their_parameters() {
    for (exercise, share) in [(Exercise::European, 0.02), (Exercise::American, 0.05)] {
        let mut quotes = chain(TYPICAL, exercise, &EXPIRIES);
        let fit = calibrate(&quotes);
        assert_recovers(&fit, TYPICAL, share);
        quotes
            .iter_mut()
            .zip(fit.quotes)
            .for_each(|(quote, fit)| quote.quoted = Quoted::Vol(fit.unwrap().market_vol));
        assert_recovers(&calibrate(&quotes), TYPICAL, share);
    }
}

#[test]
fn a_best_fit_outside_the_box_is_found_by_way_of_the_solver() {
    let outside = [0.05, 7.0, 0.08, 1.6, -0.65];
    assert_recovers(&calibrate(&chain(outside, Exercise::American, &EXPIRIES[..3])), outside, 0.05);
    let outside = [0.05, 7.0, 0.08, 1.6, 0.5];
    let quotes = chain(outside, Exercise::European, &EXPIRIES);
    assert_recovers(&calibrate(&quotes), outside, 0.005);
    let confined = ENGINE
        .with_solver_use(SolverUse::Never)
        .calibrate(&quotes.into_iter().map(Ok).collect::<Vec<_>>(), None)
        .unwrap();
    assert!(!confined.converged);
}

#[test]
fn one_expiry_leaves_parameters_undetermined() {
    let fit = calibrate(&chain(TYPICAL, Exercise::European, &[0.1]));
    assert!(fit.rms_vol_error < 5e-4 && fit.undetermined[1] && fit.undetermined[2], "{fit:?}");
}

#[test]
fn a_bad_quote_is_left_out_and_a_zero_weight_is_only_reported() {
    let mut quotes = chain(TYPICAL, Exercise::European, &EXPIRIES);
    quotes[3].quoted = Quoted::Price(-1.0);
    (quotes[5].quoted, quotes[5].weight) = (Quoted::Vol(0.9), 0.0);
    quotes[7].weight = f64::NAN;
    let fit = calibrate(&quotes);
    assert_recovers(&fit, TYPICAL, 0.02);
    assert_eq!(
        (fit.quotes[3], fit.quotes[7]),
        (Err(Error::PriceTooLow), Err(Error::InvalidWeight))
    );
    assert!(fit.quotes[5].unwrap().model_vol < 0.3);
    assert_eq!(ENGINE.calibrate(&[Ok(quotes[3])], None).unwrap_err(), Error::NoQuotes);
}

#[test]
fn no_nearby_parameters_have_a_smaller_error_in_vol() {
    // A smile that Heston cannot fit, so that errors in price and in vol pull apart.
    let mut quotes = chain(TYPICAL, Exercise::European, &EXPIRIES);
    for quote in &mut quotes {
        let distance = (quote.contract.strike / 100.0).ln() / quote.contract.expiry.sqrt();
        quote.quoted = Quoted::Vol(
            0.25 + 0.5 * distance.abs() - 0.1 * distance
                + 0.03 * (9.0 * quote.contract.expiry).sin(),
        );
    }
    let (engine, chain) = (
        ENGINE.with_solver_use(SolverUse::Always),
        quotes.iter().copied().map(Ok).collect::<Vec<_>>(),
    );
    let fit = engine.calibrate(&chain, None).unwrap();
    let rms = |heston: Heston| {
        let square = |(quote, fit): (&Observed<'_>, &Result<bsnn::QuoteFit, Error>)| {
            let price = engine
                .price(&quote.contract, &Market { heston: Some(&heston), ..quote.market })
                .unwrap();
            (engine.implied_vol(&quote.contract, &quote.market, price).unwrap()
                - fit.unwrap().market_vol)
                .powi(2)
        };
        (quotes.iter().zip(&fit.quotes).map(square).sum::<f64>() / quotes.len() as f64).sqrt()
    };
    assert!(
        fit.converged
            && fit.rms_vol_error > 5e-3
            && (rms(fit.heston) / fit.rms_vol_error - 1.0).abs() < 1e-9,
        "{fit:?}"
    );
    for (parameter, factor) in
        (0..5).filter(|&k| !fit.undetermined[k]).flat_map(|k| [(k, 0.98), (k, 1.02)])
    {
        let mut moved = fit.heston.to_array();
        moved[parameter] *= factor;
        assert!(
            rms(Heston::from_array(moved)) > fit.rms_vol_error * (1.0 - 1e-5),
            "{moved:?} beats {:?}",
            fit.heston
        );
    }
}
