//! Heston's sensitivities.

use super::pointers::{Output, batch, required, single};
use super::prices::{one_row, rows};
use super::{bsnn_engine, bsnn_market, bsnn_option, bsnn_status};
use crate::Heston;

impl Output for Heston {
    const FAILED: Self = Self {
        variance: f64::NAN,
        mean_reversion: f64::NAN,
        long_variance: f64::NAN,
        vol_of_vol: f64::NAN,
        correlation: f64::NAN,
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
