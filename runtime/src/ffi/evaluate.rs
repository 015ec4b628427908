//! Outputs by number: how the results grow while every struct keeps its size.

use std::ffi::c_char;

use bsnn_core::{Error, Output, ensure};

use super::pointers::{Matrix, Outputs, array, required, single, text};
use super::prices::{method_code, one_row, row, rows};
use super::{bsnn_engine, bsnn_market, bsnn_option, bsnn_status};
use crate::Evaluation;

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
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        tabulate(count, (outputs, output_count), (values, methods, statuses), |wanted, emit| {
            required(engine)?.engine.evaluate_each(wanted, rows(count, options, markets)?, emit);
            Ok(())
        })
    }
}

/// bsnn_evaluate_batch for `count` options in one market. `vols` has each option's own vol, or is NULL
/// for the market's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_evaluate_chain(
    engine: *const bsnn_engine,
    count: usize,
    options: *const bsnn_option,
    market: *const bsnn_market,
    vols: *const f64,
    outputs: *const u32,
    output_count: usize,
    values: *mut f64,
    methods: *mut u32,
    statuses: *mut bsnn_status,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        tabulate(count, (outputs, output_count), (values, methods, statuses), |wanted, emit| {
            let (market, vols) =
                (required(market)?, array(vols, if vols.is_null() { 0 } else { count })?);
            let rows = array(options, count)?.iter().enumerate().map(|(place, option)| {
                let (contract, market) = row(option, market)?;
                Ok((
                    contract,
                    crate::Market { vol: *vols.get(place).unwrap_or(&market.vol), ..market },
                ))
            });
            required(engine)?.engine.evaluate_each(wanted, rows, emit);
            Ok(())
        })
    }
}

/// bsnn_evaluate_batch for one option at `count` spots, which take the place of the market's. Those that
/// need the lattice share one, so they agree with lone calls to its error and not to the bit. It allocates.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_evaluate_ladder(
    engine: *const bsnn_engine,
    count: usize,
    option: *const bsnn_option,
    market: *const bsnn_market,
    spots: *const f64,
    outputs: *const u32,
    output_count: usize,
    values: *mut f64,
    methods: *mut u32,
    statuses: *mut bsnn_status,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        tabulate(count, (outputs, output_count), (values, methods, statuses), |wanted, emit| {
            let (contract, market) = one_row(option, market)?;
            let ladder =
                required(engine)?.engine.ladder(&contract, &market, array(spots, count)?, wanted);
            ladder.into_iter().enumerate().for_each(|(row, result)| emit(row, result));
            Ok(())
        })
    }
}

/// Reads a call's list of outputs, and writes the rows that `action` emits for them.
pub(super) unsafe fn tabulate(
    count: usize,
    (outputs, output_count): (*const u32, usize),
    (values, methods, statuses): (*mut f64, *mut u32, *mut bsnn_status),
    action: impl FnOnce(
        &[Output],
        &mut dyn FnMut(usize, Result<Evaluation, Error>),
    ) -> Result<(), Error>,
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
            action(&wanted[..output_count], &mut |row, result| {
                if let Ok(result) = &result {
                    values.set(row, |column| result.values[wanted[column]]);
                }
                methods.set(row, result.map(|result| method_code(result.method)));
            })
        })
    }
}
