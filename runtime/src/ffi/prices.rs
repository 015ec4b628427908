//! Prices, Greeks, implied vols and exercise boundaries.

use super::pointers::{Output, array, batch, required, single};
use super::{bsnn_engine, bsnn_status};
use crate::{
    Contract, Dividend, Exercise, Greeks, Heston, MAX_DIVIDENDS, MAX_POINTS, Market, Method,
    OptionType, Point, Quote, Row,
};
use bsnn_core::{Error, ensure};

/// The right to buy at the strike.
pub const BSNN_CALL: u32 = 1;
/// The right to sell at the strike.
pub const BSNN_PUT: u32 = 2;
/// Exercise at expiry.
pub const BSNN_EUROPEAN: u32 = 1;
/// Exercise at any time up to expiry.
pub const BSNN_AMERICAN: u32 = 2;
/// A closed form.
pub const BSNN_METHOD_EXACT: u32 = 1;
/// A network, inside its certified box.
pub const BSNN_METHOD_NETWORK: u32 = 2;
/// A classical numerical method.
pub const BSNN_METHOD_SOLVER: u32 = 3;

/// A vanilla option on one share.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct bsnn_option {
    /// BSNN_CALL or BSNN_PUT.
    pub r#type: u32,
    /// BSNN_EUROPEAN or BSNN_AMERICAN.
    pub exercise: u32,
    /// The strike.
    pub strike: f64,
    /// Years to expiry.
    pub expiry: f64,
    /// Must be zero.
    pub reserved: [u64; 3],
}

/// A list of up to 1,000 points.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct bsnn_curve {
    /// May be NULL if there are none.
    pub points: *const Point,
    /// How many there are.
    pub count: usize,
}

/// How a market changes over time. Any of the lists may be empty.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct bsnn_curves {
    /// Zero rates at rising times, to which the market's rate is added. Rate * time is linear between
    /// them, is zero at time zero, and goes on at its last slope.
    pub rate_curve: bsnn_curve,
    /// Zero yields or borrow costs in the same way, to which the market's yield is added.
    pub yield_curve: bsnn_curve,
    /// Implied vols at rising times, with vol * vol * time linear. They say only how the option's own
    /// variance, which the market's vol gives, is spread over its life. Not for Heston.
    pub vol_curve: bsnn_curve,
    /// Ex-dates in any order, each with the share of the spot that is paid. On a date with both, this
    /// comes off before the cash.
    pub proportional_dividends: bsnn_curve,
    /// Must be zero.
    pub reserved: [u64; 8],
}

/// The underlying and its market.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct bsnn_market {
    /// The price of the underlying.
    pub spot: f64,
    /// The interest rate.
    pub rate: f64,
    /// The dividend yield.
    pub dividend_yield: f64,
    /// The Black-Scholes volatility. Must be zero if heston is given.
    pub vol: f64,
    /// Heston's parameters, or NULL for Black-Scholes.
    pub heston: *const Heston,
    /// Cash dividends, in any order. May be NULL if there are none.
    pub dividends: *const Dividend,
    /// How many there are: at most 1,000.
    pub dividend_count: usize,
    /// Must be zero.
    pub reserved: [u64; 1],
    /// Curves and proportional dividends, or NULL for none.
    pub curves: *const bsnn_curves,
    /// 1 if the underlying is a future, whose price is spot; else 0. It then has no yield and no
    /// dividends, and rho holds that price fixed.
    pub future: u64,
}

/// A price and its plain derivatives per unit, each with every other input held fixed.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct bsnn_quote {
    /// The present value of one option.
    pub price: f64,
    /// Against the spot.
    pub delta: f64,
    /// The second derivative against the spot.
    pub gamma: f64,
    /// Against the vol, or under Heston the square root of the variance. Divide by 100 for a vol point.
    pub vega: f64,
    /// The change per year of passing time, in which dividend dates draw nearer too.
    pub theta: f64,
    /// Against the rate.
    pub rho: f64,
    /// Against the dividend yield.
    pub dividend_rho: f64,
    /// One of the BSNN_METHOD_ values, or zero after a failure.
    pub method: u32,
    /// Set to zero.
    pub reserved: u32,
}

impl Output for bsnn_quote {
    const FAILED: Self = {
        let nan = f64::NAN;
        Self {
            price: nan,
            delta: nan,
            gamma: nan,
            vega: nan,
            theta: nan,
            rho: nan,
            dividend_rho: nan,
            method: 0,
            reserved: 0,
        }
    };
}

impl From<Quote> for bsnn_quote {
    #[inline(always)]
    fn from(Quote { greeks, method }: Quote) -> Self {
        let Greeks { price, delta, gamma, vega, theta, rho, dividend_rho } = greeks;
        let method = method_code(method);
        Self { price, delta, gamma, vega, theta, rho, dividend_rho, method, reserved: 0 }
    }
}

#[inline(always)]
pub(super) fn method_code(method: Method) -> u32 {
    match method {
        Method::Exact => BSNN_METHOD_EXACT,
        Method::Network => BSNN_METHOD_NETWORK,
        Method::Solver => BSNN_METHOD_SOLVER,
    }
}

#[inline(always)]
pub(super) fn option_type(code: u32) -> Result<OptionType, Error> {
    match code {
        BSNN_CALL => Ok(OptionType::Call),
        BSNN_PUT => Ok(OptionType::Put),
        _ => Err(Error::InvalidType),
    }
}

#[inline(always)]
pub(super) fn all_zero(reserved: &[u64]) -> Result<(), Error> {
    ensure(reserved.iter().fold(0, |any, word| any | word) == 0, Error::ReservedField)
}

#[inline(always)]
pub(super) fn contract(option: &bsnn_option) -> Result<Contract, Error> {
    let option_type = option_type(option.r#type)?;
    let exercise = match option.exercise {
        BSNN_EUROPEAN => Exercise::European,
        BSNN_AMERICAN => Exercise::American,
        _ => return Err(Error::InvalidExercise),
    };
    all_zero(&option.reserved)?;
    Ok(Contract { option_type, exercise, strike: option.strike, expiry: option.expiry })
}

#[inline(always)]
pub(super) unsafe fn row<'a>(option: &bsnn_option, market: &'a bsnn_market) -> Row<'a> {
    // SAFETY: by the contract in bsnn.h.
    Ok((contract(option)?, unsafe { self::market(market) }?))
}

#[inline(always)]
pub(super) unsafe fn market(market: &bsnn_market) -> Result<Market<'_>, Error> {
    all_zero(&market.reserved)?;
    ensure(market.dividend_count <= MAX_DIVIDENDS, Error::TooManyDividends)?;
    // SAFETY: by the contract in bsnn.h.
    let (heston, dividends) =
        unsafe { (required(market.heston).ok(), array(market.dividends, market.dividend_count)?) };
    let bsnn_market { spot, rate, dividend_yield, vol, future, .. } = *market;
    ensure(future <= 1, Error::InvalidFuture)?;
    let mut read = Market {
        spot,
        rate,
        dividend_yield,
        vol,
        heston,
        dividends,
        future: future == 1,
        ..Market::default()
    };
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        if let Ok(curves) = required(market.curves) {
            all_zero(&curves.reserved)?;
            // One more than the limit is enough for the engine to refuse it.
            let points = |curve: bsnn_curve| array(curve.points, curve.count.min(MAX_POINTS + 1));
            (read.rate_curve, read.yield_curve) =
                (points(curves.rate_curve)?, points(curves.yield_curve)?);
            (read.vol_curve, read.proportional_dividends) =
                (points(curves.vol_curve)?, points(curves.proportional_dividends)?);
        }
    }
    Ok(read)
}

#[inline(always)]
pub(super) unsafe fn one_row<'a>(
    option: *const bsnn_option,
    market: *const bsnn_market,
) -> Row<'a> {
    // SAFETY: by the contract in bsnn.h.
    unsafe { row(required(option)?, required(market)?) }
}

#[inline(always)]
pub(super) unsafe fn rows<'a>(
    count: usize,
    options: *const bsnn_option,
    markets: *const bsnn_market,
) -> Result<impl Iterator<Item = Row<'a>>, Error> {
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        Ok(array(options, count)?.iter().zip(array(markets, count)?).map(
            #[inline(always)]
            |(option, market)| row(option, market),
        ))
    }
}

/// The present value of one option.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_price(
    engine: *const bsnn_engine,
    option: *const bsnn_option,
    market: *const bsnn_market,
    price: *mut f64,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        single(price, || {
            one_row(option, market)
                .and_then(|(contract, market)| required(engine)?.engine.price(&contract, &market))
        })
    }
}

/// The price, the Greeks and the method. The price has the same bits as from bsnn_price.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_greeks(
    engine: *const bsnn_engine,
    option: *const bsnn_option,
    market: *const bsnn_market,
    quote: *mut bsnn_quote,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        single(quote, || {
            one_row(option, market)
                .and_then(|(contract, market)| required(engine)?.engine.greeks(&contract, &market))
                .map(Into::into)
        })
    }
}

/// The Black-Scholes vol at which bsnn_price gives `price`. The market's own vol and heston are not used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_implied_vol(
    engine: *const bsnn_engine,
    option: *const bsnn_option,
    market: *const bsnn_market,
    price: f64,
    vol: *mut f64,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        single(vol, || {
            one_row(option, market).and_then(|(contract, market)| {
                required(engine)?.engine.implied_vol(&contract, &market, price)
            })
        })
    }
}

/// The spot at or below which an American put is best exercised now, or at or above which a call is.
/// If it is never exercised early, that is zero for a put and infinite for a call. The market's spot
/// is not used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_exercise_boundary(
    engine: *const bsnn_engine,
    option: *const bsnn_option,
    market: *const bsnn_market,
    boundary: *mut f64,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        single(boundary, || {
            one_row(option, market).and_then(|(contract, market)| {
                required(engine)?.engine.exercise_boundary(&contract, &market)
            })
        })
    }
}

/// bsnn_price for `count` rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_price_batch(
    engine: *const bsnn_engine,
    count: usize,
    options: *const bsnn_option,
    markets: *const bsnn_market,
    prices: *mut f64,
    statuses: *mut bsnn_status,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        batch(count, prices, statuses, |outputs| {
            required(engine)?
                .engine
                .price_each(rows(count, options, markets)?, |row, price| outputs.set(row, price));
            Ok(())
        })
    }
}

/// bsnn_greeks for `count` rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_greeks_batch(
    engine: *const bsnn_engine,
    count: usize,
    options: *const bsnn_option,
    markets: *const bsnn_market,
    quotes: *mut bsnn_quote,
    statuses: *mut bsnn_status,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        batch(count, quotes, statuses, |outputs| {
            required(engine)?.engine.greeks_each(rows(count, options, markets)?, |row, quote| {
                outputs.set(row, quote.map(Into::into))
            });
            Ok(())
        })
    }
}

/// bsnn_implied_vol for `count` rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_implied_vol_batch(
    engine: *const bsnn_engine,
    count: usize,
    options: *const bsnn_option,
    markets: *const bsnn_market,
    prices: *const f64,
    vols: *mut f64,
    statuses: *mut bsnn_status,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        batch(count, vols, statuses, |outputs| {
            let quotes = rows(count, options, markets)?.zip(array(prices, count)?.iter().copied());
            required(engine)?.engine.implied_vol_each(quotes, |row, vol| outputs.set(row, vol));
            Ok(())
        })
    }
}
