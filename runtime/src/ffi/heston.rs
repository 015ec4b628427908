//! Heston's sensitivities and calibration.

use super::pointers::{Output, array, batch, required, single};
use super::prices::{one_row, rows};
use super::{bsnn_engine, bsnn_market, bsnn_option, bsnn_status};
use crate::{Calibration, Heston, MAX_QUOTES, Observed, QuoteFit, Quoted};
use bsnn_core::{Error, ensure};

/// The quotes are prices.
pub const BSNN_QUOTES_PRICES: u32 = 1;
/// The quotes are Black-Scholes implied vols, each for its option's own exercise style and dividends.
pub const BSNN_QUOTES_VOLS: u32 = 2;

/// A chain to calibrate to: `count` options, each with its market and its quote.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct bsnn_chain {
    /// How many quotes there are: at most 100,000.
    pub count: usize,
    /// The options.
    pub options: *const bsnn_option,
    /// Their markets, whose vol and heston are not read.
    pub markets: *const bsnn_market,
    /// The quotes.
    pub quotes: *const f64,
    /// How much each squared error counts, or NULL for equal weights.
    pub weights: *const f64,
    /// Where to start the search, or NULL for a guess from the quotes.
    pub start: *const Heston,
    /// BSNN_QUOTES_PRICES or BSNN_QUOTES_VOLS.
    pub quoted_as: u32,
    /// Must be zero.
    pub reserved: [u64; 2],
}

/// The result of a calibration. Check `converged` and `undetermined` before using it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct bsnn_calibration {
    /// The best parameters found.
    pub heston: Heston,
    /// Their standard errors, were the fit's errors independent noise.
    pub standard_errors: Heston,
    /// The weighted root mean square of the errors in implied vol.
    pub rms_vol_error: f64,
    /// 1 if the search came to rest; 0 if `heston` is only where it stopped.
    pub converged: u32,
    /// Bit k is set if the quotes leave field k of `heston` undetermined.
    pub undetermined: u32,
    /// How many quotes were left out. Their statuses say why.
    pub left_out: u32,
    /// How many times the chain was priced.
    pub evaluations: u32,
}

impl Output for Heston {
    const FAILED: Self = Self {
        variance: f64::NAN,
        mean_reversion: f64::NAN,
        long_variance: f64::NAN,
        vol_of_vol: f64::NAN,
        correlation: f64::NAN,
    };
}

impl Output for QuoteFit {
    const FAILED: Self = Self {
        market_price: f64::NAN,
        market_vol: f64::NAN,
        model_price: f64::NAN,
        model_vol: f64::NAN,
    };
}

impl Output for bsnn_calibration {
    const FAILED: Self = Self {
        heston: Heston::FAILED,
        standard_errors: Heston::FAILED,
        rms_vol_error: f64::NAN,
        converged: 0,
        undetermined: 0,
        left_out: 0,
        evaluations: 0,
    };
}

/// The price's derivative against each of the market's Heston parameters, in that parameter's field.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_heston_sensitivities(
    engine: *const bsnn_engine,
    option: *const bsnn_option,
    market: *const bsnn_market,
    against: *mut Heston,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        single(against, || {
            one_row(option, market).and_then(|(contract, market)| {
                Ok(required(engine)?.engine.heston_sensitivities(&contract, &market)?.against)
            })
        })
    }
}

/// bsnn_heston_sensitivities for `count` rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_heston_sensitivities_batch(
    engine: *const bsnn_engine,
    count: usize,
    options: *const bsnn_option,
    markets: *const bsnn_market,
    against: *mut Heston,
    statuses: *mut bsnn_status,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        batch(count, against, statuses, |outputs| {
            required(engine)?
                .engine
                .heston_sensitivities_each(rows(count, options, markets)?, |row, result| {
                    outputs.set(row, result.map(|result| result.against))
                });
            Ok(())
        })
    }
}

unsafe fn calibrate(engine: &bsnn_engine, chain: &bsnn_chain) -> Result<Calibration, Error> {
    super::prices::all_zero(&chain.reserved)?;
    ensure(chain.count <= MAX_QUOTES, Error::TooManyQuotes)?;
    let quoted = match chain.quoted_as {
        BSNN_QUOTES_PRICES => Quoted::Price,
        BSNN_QUOTES_VOLS => Quoted::Vol,
        _ => return Err(Error::InvalidArgument),
    };
    // SAFETY: by the contract in bsnn.h.
    let (rows, quotes, weights, start) = unsafe {
        (
            rows(chain.count, chain.options, chain.markets)?,
            array(chain.quotes, chain.count)?,
            array(chain.weights, chain.count).ok(),
            required(chain.start).ok(),
        )
    };
    let observe = |(index, row): (usize, crate::Row<'static>)| {
        row.map(|(contract, market)| Observed {
            contract,
            market,
            quoted: quoted(quotes[index]),
            weight: weights.map_or(1.0, |weights| weights[index]),
        })
    };
    engine.engine.calibrate(&rows.enumerate().map(observe).collect::<Vec<_>>(), start.copied())
}

/// Fits Heston's parameters to a chain. A quote that is bad or has no implied vol is left out, and does
/// not fail the call. `fits` and `statuses` get an entry for each quote; either may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_calibrate(
    engine: *const bsnn_engine,
    chain: *const bsnn_chain,
    result: *mut bsnn_calibration,
    fits: *mut QuoteFit,
    statuses: *mut bsnn_status,
) -> bsnn_status {
    let mut quotes = Vec::new();
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        let status = single(result, || {
            let Calibration {
                heston,
                standard_errors,
                converged,
                undetermined,
                rms_vol_error,
                evaluations,
                quotes: each,
            } = calibrate(required(engine)?, required(chain)?)?;
            quotes = each;
            let undetermined =
                undetermined.iter().rev().fold(0, |bits, &bit| bits << 1 | u32::from(bit));
            let left_out = quotes.iter().filter(|quote| quote.is_err()).count() as u32;
            Ok(bsnn_calibration {
                heston,
                standard_errors,
                rms_vol_error,
                converged: converged.into(),
                undetermined,
                left_out,
                evaluations: evaluations as u32,
            })
        });
        let count = required(chain)
            .map_or(0, |chain| if chain.count <= MAX_QUOTES { chain.count } else { 0 });
        let mut outputs = super::pointers::Outputs::new(count, fits, statuses);
        (0..count).for_each(|row| {
            outputs.set(
                row,
                quotes
                    .get(row)
                    .copied()
                    .unwrap_or(Err(Error::from_code(status).unwrap_or(Error::Internal))),
            )
        });
        status
    }
}
