//! Calibration of Heston, and of models of your own.

use bsnn_core::{Error, ensure};

use super::pointers::{Output, array, required, single};
use super::prices::rows;
use super::{bsnn_engine, bsnn_market, bsnn_option, bsnn_status};
use crate::{
    Calibration, Heston, MAX_PARAMETERS, MAX_QUOTES, Observed, Parameters, QuoteFit, Quoted,
    Unknown,
};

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

/// The result of calibrating a model of your own. Check `converged` and `undetermined` before using it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct bsnn_own_calibration {
    /// The best parameters found.
    pub parameters: Parameters,
    /// Their standard errors, were the fit's errors independent noise.
    pub standard_errors: [f64; MAX_PARAMETERS],
    /// The weighted root mean square of the errors in implied vol.
    pub rms_vol_error: f64,
    /// 1 if the search came to rest inside the model's box; else 0.
    pub converged: u32,
    /// Bit k is set if the quotes leave parameter k undetermined.
    pub undetermined: u32,
    /// How many quotes were left out. Their statuses say why.
    pub left_out: u32,
    /// How many times the chain was priced.
    pub evaluations: u32,
}

impl Output for bsnn_own_calibration {
    const FAILED: Self = Self {
        parameters: Parameters { model: [0; _], values: [f64::NAN; _] },
        standard_errors: [f64::NAN; _],
        rms_vol_error: f64::NAN,
        converged: 0,
        undetermined: 0,
        left_out: 0,
        evaluations: 0,
    };
}

unsafe fn observed<'a>(chain: &bsnn_chain) -> Result<Vec<Result<Observed<'a>, Error>>, Error> {
    super::prices::all_zero(&chain.reserved)?;
    ensure(chain.count <= MAX_QUOTES, Error::TooManyQuotes)?;
    let quoted = match chain.quoted_as {
        BSNN_QUOTES_PRICES => Quoted::Price,
        BSNN_QUOTES_VOLS => Quoted::Vol,
        _ => return Err(Error::InvalidArgument),
    };
    // SAFETY: by the contract in bsnn.h.
    let (rows, quotes, weights) = unsafe {
        (
            rows(chain.count, chain.options, chain.markets)?,
            array(chain.quotes, chain.count)?,
            array(chain.weights, chain.count).ok(),
        )
    };
    let observe = |(index, row): (usize, crate::Row<'a>)| {
        row.map(|(contract, market)| Observed {
            contract,
            market,
            quoted: quoted(quotes[index]),
            weight: weights.map_or(1.0, |weights| weights[index]),
        })
    };
    Ok(rows.enumerate().map(observe).collect())
}

fn as_bits(flags: &[bool]) -> u32 {
    flags.iter().rev().fold(0, |bits, &bit| bits << 1 | u32::from(bit))
}

/// Writes each quote's fit, or if the calibration failed its status, which is returned.
unsafe fn write_fits(
    chain: *const bsnn_chain,
    quotes: &[Result<QuoteFit, Error>],
    status: bsnn_status,
    fits: *mut QuoteFit,
    statuses: *mut bsnn_status,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    let count = unsafe { required(chain) }
        .map_or(0, |chain| if chain.count <= MAX_QUOTES { chain.count } else { 0 });
    // SAFETY: the same.
    let mut outputs = unsafe { super::pointers::Outputs::new(count, fits, statuses) };
    let failure = Err(Error::from_code(status).unwrap_or(Error::Internal));
    (0..count).for_each(|row| outputs.set(row, quotes.get(row).copied().unwrap_or(failure)));
    status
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
            } = {
                let chain = required(chain)?;
                required(engine)?
                    .engine
                    .calibrate(&observed(chain)?, required(chain.start).ok().copied())?
            };
            quotes = each;
            let undetermined = as_bits(&undetermined);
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
        write_fits(chain, &quotes, status, fits, statuses)
    }
}

/// bsnn_calibrate for the model that `start` names, within its box. The search starts from those of its values
/// that are not NaN, and if bit k of `held` is set, value k stays as it is. The chain's own start must be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_own_calibrate(
    engine: *const bsnn_engine,
    chain: *const bsnn_chain,
    start: *const Parameters,
    held: u32,
    result: *mut bsnn_own_calibration,
    fits: *mut QuoteFit,
    statuses: *mut bsnn_status,
) -> bsnn_status {
    let mut quotes = Vec::new();
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        let status = single(result, || {
            let (engine, chain, start) =
                (&required(engine)?.engine, required(chain)?, required(start)?);
            let (_, model) = engine.model_for(start)?;
            ensure(
                chain.start.is_null() && held >> model.names.len() == 0,
                Error::InvalidArgument,
            )?;
            let known = |k: usize| match start.values[k] {
                value if held >> k & 1 == 1 => Unknown::Held(value),
                value if value.is_nan() => Unknown::Free,
                value => Unknown::From(value),
            };
            let known: Vec<_> = (0..model.names.len()).map(known).collect();
            let fit = engine.calibrate_model(&observed(chain)?, Some(&model.name), &known)?;
            quotes = fit.quotes;
            Ok(bsnn_own_calibration {
                parameters: Parameters::new(&model.name, &fit.parameters)?,
                standard_errors: Parameters::new("", &fit.standard_errors)?.values,
                rms_vol_error: fit.rms_vol_error,
                converged: fit.converged.into(),
                undetermined: as_bits(&fit.undetermined),
                left_out: quotes.iter().filter(|quote| quote.is_err()).count() as u32,
                evaluations: fit.evaluations as u32,
            })
        });
        write_fits(chain, &quotes, status, fits, statuses)
    }
}
