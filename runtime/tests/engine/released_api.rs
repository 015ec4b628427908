//! A program written to the Rust API of 0.1.0, with the one upgrade step that the changelog asks of it.

use bsnn::backtest::{self, Strategy};
use bsnn::{
    Allocation, Band, Calibration, Contract, Dividend, Engine, Error, Exercise, Family, Greeks,
    Hedger, Heston, Investor, LoadError, MAX_DIVIDENDS, Market, Method, Model, Observed,
    OptionType, Quote, QuoteFit, Quoted, Sensitivities, SolverUse, Utility,
};

const PUT: Contract = Contract {
    option_type: OptionType::Put,
    exercise: Exercise::American,
    strike: 40.0,
    expiry: 1.0,
};

fn market() -> Market<'static> {
    Market { spot: 36.0, rate: 0.06, vol: 0.2, ..Market::default() }
}

#[test]
fn it_prices_and_inverts() -> Result<(), Error> {
    let (engine, book) = (Engine::new(), [(PUT, market())]);
    let price: f64 = engine.price(&PUT, &market())?;
    assert!((price - 4.4867).abs() < 1e-3);
    let Quote { greeks, method } = engine.greeks(&PUT, &market())?;
    let Greeks { price: _, delta, gamma, vega, theta, rho, dividend_rho } = greeks;
    assert!(delta.max(theta).max(rho) < 0.0 && gamma.min(vega).min(dividend_rho) > 0.0);
    assert_eq!((method, method.name()), (Method::Network, "network"));

    assert_eq!(engine.price_batch(&book), [Ok(price)]);
    assert_eq!(engine.greeks_batch(&book)[0]?.greeks, greeks);
    let mut each = Vec::new();
    engine.price_each(book.into_iter().map(Ok), |_, price| each.push(price));
    engine.greeks_each(book.into_iter().map(Ok), |_, quote| each.push(quote.map(|q| q.greeks.rho)));
    engine.implied_vol_each([(Ok(book[0]), price)].into_iter(), |_, vol| each.push(vol));
    let vol = engine.implied_vol(&PUT, &market(), price)?;
    assert_eq!(each, [Ok(price), Ok(rho), Ok(vol)]);
    assert_eq!(engine.implied_vol_batch(&[(PUT, market(), price)]), [Ok(vol)]);
    assert!((vol - 0.2).abs() < 1e-5);
    assert!((32.0..34.0).contains(&engine.exercise_boundary(&PUT, &market())?));

    let dividends = vec![Dividend { time: 0.5, amount: 0.01 }; MAX_DIVIDENDS + 1];
    let paying = |count: usize| Market { dividends: &dividends[..count], ..market() };
    assert!(engine.price(&PUT, &paying(20))? > price);
    assert_eq!(engine.price(&PUT, &paying(dividends.len())), Err(Error::TooManyDividends));
    let bare = Engine::without_models().with_solver_use(SolverUse::Never);
    assert_eq!(bare.price(&PUT, &market()), Err(Error::SolverForbidden));
    Ok(())
}

#[test]
fn it_loads_a_model() -> Result<(), LoadError> {
    let model = Model::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../models/american.onnx"))?;
    assert_eq!(model.family(), Family::American);
    assert!(model.ranges().contains_key("vol") && model.to_json().contains(model.checksum()));
    assert!(Engine::without_models().with_model(model).model(Family::American).is_some());
    assert!(matches!(Model::from_bytes(b""), Err(LoadError::Foreign)));
    Ok(())
}

#[test]
fn it_calibrates() -> Result<(), Error> {
    let heston = Heston {
        variance: 0.04,
        mean_reversion: 1.5,
        long_variance: 0.05,
        vol_of_vol: 0.5,
        correlation: -0.6,
    };
    let (engine, plain) = (Engine::new(), Market { vol: 0.0, ..market() });
    let smiling = Market { heston: Some(&heston), ..plain };
    let observe = |index: u8| {
        let (strike, expiry) = (28.0 + 4.0 * f64::from(index % 5), 0.5 + f64::from(index / 5));
        let contract = Contract { exercise: Exercise::European, strike, expiry, ..PUT };
        let Sensitivities { price, against } = engine.heston_sensitivities(&contract, &smiling)?;
        assert!(against.variance > 0.0);
        Ok(Observed { contract, market: plain, quoted: Quoted::Price(price), weight: 1.0 })
    };
    let chain: Vec<_> = (0..15).map(observe).collect();
    let Calibration { heston: fitted, converged, quotes, .. } = engine.calibrate(&chain, None)?;
    assert!(converged && (fitted.correlation - heston.correlation).abs() < 1e-2);
    let QuoteFit { market_price, market_vol, model_price, model_vol } = quotes[7]?;
    assert!((market_price - model_price).abs() < 1e-3 && (market_vol - model_vol).abs() < 1e-4);
    Ok(())
}

#[test]
fn it_hedges_and_allocates() -> Result<(), Error> {
    let engine = Engine::new();
    let hedger = Hedger {
        option_type: OptionType::Call,
        spot: 100.0,
        strike: 100.0,
        expiry: 0.25,
        vol: 0.2,
        variance: 0.0,
        rate: 0.0,
        cost: 0.001,
        risk_aversion: 0.1,
        rebalance: 0.004,
        quantity: -1.0,
        position: 0.0,
    };
    let Band { lower, upper, target } = engine.hedge(&hedger)?;
    assert!(target == lower && lower < 0.52 && 0.52 < upper);
    assert_eq!(engine.hedge_batch(&[hedger])[0]?.lower, lower);
    let path = backtest::simulate(&hedger, None, &mut || 0.1);
    let outcome = backtest::replay(&engine, Strategy::NoHedge, &hedger, &path, |_| ())?;
    assert_eq!(outcome.turnover, 0.0);

    let investor = Investor {
        utility: Utility::Log,
        wealth: 100.0,
        horizon: 1.0,
        drift: 0.04,
        vol: 0.2,
        rate: 0.02,
    };
    let Allocation { fraction, amount } = engine.allocate(&investor)?;
    assert!((fraction - 0.5).abs() < 1e-3 && (amount - 50.0).abs() < 0.1);
    assert_eq!(engine.allocate_batch(&[investor])[0]?.amount, amount);
    Ok(())
}
