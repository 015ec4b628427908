//! Outputs by number: how the results grow while every struct keeps its size.

use std::ffi::c_char;

use bsnn_core::{Error, Output, ensure};

use super::pointers::{Matrix, Outputs, array, required, single, text};
use super::prices::{method_code, rows};
use super::{bsnn_engine, bsnn_market, bsnn_option, bsnn_status};

/// The most outputs in one call.
const MAX_OUTPUTS: usize = 64;

/// The number of the output with a name, such as "dividend_rho". One that this release lacks gets
/// BSNN_ERROR_INVALID_ARGUMENT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_output_named(name: *const c_char, output: *mut u32) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        single(output, || {
            text(name)?
                .to_str()
                .ok()
                .and_then(Output::named)
                .map(|output| output as u32)
                .ok_or(Error::InvalidArgument)
        })
    }
}

/// The `output_count` outputs that `outputs` lists, up to 64 bsnn_output values in any order, with no more
/// work than they need. `values` gets one number for each: NaN if the model has no such output. `method`
/// gets a BSNN_METHOD_ value, and may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_evaluate(
    engine: *const bsnn_engine,
    option: *const bsnn_option,
    market: *const bsnn_market,
    outputs: *const u32,
    output_count: usize,
    values: *mut f64,
    method: *mut u32,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        bsnn_evaluate_batch(
            engine,
            1,
            option,
            market,
            outputs,
            output_count,
            values,
            method,
            std::ptr::null_mut(),
        )
    }
}

/// bsnn_evaluate for `count` rows. `values` gets `output_count` numbers for one row after another.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_evaluate_batch(
    engine: *const bsnn_engine,
    count: usize,
    options: *const bsnn_option,
    markets: *const bsnn_market,
    outputs: *const u32,
    output_count: usize,
    values: *mut f64,
    methods: *mut u32,
    statuses: *mut bsnn_status,
) -> bsnn_status {
    if output_count > MAX_OUTPUTS || count > isize::MAX as usize / size_of::<bsnn_market>() {
        return Error::InvalidArgument as bsnn_status;
    }
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        Outputs::new(count, methods, statuses).filled_by(|methods| {
            let (mut values, mut wanted) =
                (Matrix::new(values, count, output_count)?, [Output::Price; MAX_OUTPUTS]);
            for (output, &code) in wanted.iter_mut().zip(array(outputs, output_count)?) {
                *output = Output::from_code(code).ok_or(Error::InvalidArgument)?;
            }
            ensure(output_count > 0, Error::InvalidArgument)?;
            required(engine)?.engine.evaluate_each(
                &wanted[..output_count],
                rows(count, options, markets)?,
                |row, result| {
                    if let Ok(result) = &result {
                        values.set(row, |column| result.values[wanted[column]]);
                    }
                    methods.set(row, result.map(|result| method_code(result.method)));
                },
            );
            Ok(())
        })
    }
}
