//! Prices under models of your own.

use std::ffi::c_char;

use bsnn_core::Error;
use bsnn_core::option::{MAX_PARAMETERS, NAME_SIZE};

use super::evaluate::tabulate;
use super::pointers::{array, batch, required, single, text};
use super::prices::{one_row, rows};
use super::{bsnn_engine, bsnn_market, bsnn_option, bsnn_status};
use crate::{Market, Parameters, Row};

/// The most parameters of a model of your own, its factor included.
pub const BSNN_MAX_PARAMETERS: usize = 10;
/// The bytes of a model's name, with the zero that ends it.
pub const BSNN_NAME_SIZE: usize = 32;
// cbindgen writes only the constants of this crate.
const _: () = assert!(BSNN_MAX_PARAMETERS == MAX_PARAMETERS && BSNN_NAME_SIZE == NAME_SIZE);

#[inline(always)]
fn under<'a>((row, parameters): (Row<'a>, &'a Parameters)) -> Row<'a> {
    row.map(|(contract, market)| (contract, Market { parameters: Some(parameters), ..market }))
}

/// The name of the parameter at a place in the `values` of the engine's model of this name, or NULL past the
/// last. The engine owns the string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_parameter_name(
    engine: *const bsnn_engine,
    model: *const c_char,
    place: usize,
    name: *mut *const c_char,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        single(name, || {
            let texts = required(engine)?.texts(text(model)?).map_err(|_| Error::UnknownModel)?;
            Ok(texts.parameters.get(place).map_or(std::ptr::null(), |name| name.as_ptr()))
        })
    }
}

/// bsnn_price under a model of your own, which the engine must have loaded. The market's vol must be zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_own_price(
    engine: *const bsnn_engine,
    option: *const bsnn_option,
    market: *const bsnn_market,
    parameters: *const Parameters,
    price: *mut f64,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        single(price, || {
            let (contract, market) = under((one_row(option, market), required(parameters)?))?;
            required(engine)?.engine.own_price(&contract, &market)
        })
    }
}

/// bsnn_own_price for `count` rows, each with its own parameters.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_own_price_batch(
    engine: *const bsnn_engine,
    count: usize,
    options: *const bsnn_option,
    markets: *const bsnn_market,
    parameters: *const Parameters,
    prices: *mut f64,
    statuses: *mut bsnn_status,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        batch(count, prices, statuses, |outputs| {
            let rows = rows(count, options, markets)?.zip(array(parameters, count)?).map(under);
            required(engine)?
                .engine
                .own_price_each(rows, &mut |row, price| outputs.set(row, price));
            Ok(())
        })
    }
}

/// bsnn_evaluate_batch under models of your own. BSNN_OUTPUT_BY_PARAMETER1 and those after it are the
/// derivatives against the parameters, in their order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_own_evaluate_batch(
    engine: *const bsnn_engine,
    count: usize,
    options: *const bsnn_option,
    markets: *const bsnn_market,
    parameters: *const Parameters,
    outputs: *const u32,
    output_count: usize,
    values: *mut f64,
    methods: *mut u32,
    statuses: *mut bsnn_status,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        tabulate(count, (outputs, output_count), (values, methods, statuses), |wanted, emit| {
            let rows = rows(count, options, markets)?.zip(array(parameters, count)?).map(under);
            required(engine)?.engine.evaluate_each(wanted, rows, emit);
            Ok(())
        })
    }
}
