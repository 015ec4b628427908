//! Forwards from a chain.

use super::pointers::{Output, array, batch, required};
use super::prices::rows;
use super::{bsnn_engine, bsnn_market, bsnn_option, bsnn_status};
use crate::{Forward, TwoSided};

impl Output for Forward {
    const FAILED: Self = Self {
        forward: f64::NAN,
        rate: f64::NAN,
        dividend_yield: f64::NAN,
        rate_shift: f64::NAN,
        yield_shift: f64::NAN,
        forward_error: f64::NAN,
        rate_error: f64::NAN,
        strikes: 0,
        stale: 0,
    };
}

/// For each of `count` quotes on one underlying, the forward that the quotes of its expiry imply. Those with
/// no bid or with a crossed market, and a minority of stale ones, do not count. The markets' vol and heston are
/// not read, and a European's spot may be zero, for unknown. It allocates.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_implied_forwards(
    engine: *const bsnn_engine,
    count: usize,
    options: *const bsnn_option,
    markets: *const bsnn_market,
    bids: *const f64,
    asks: *const f64,
    forwards: *mut Forward,
    statuses: *mut bsnn_status,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        batch(count, forwards, statuses, |outputs| {
            let sides = array(bids, count)?.iter().zip(array(asks, count)?);
            let chain: Vec<_> = rows(count, options, markets)?
                .zip(sides)
                .map(|(row, (&bid, &ask))| {
                    row.map(|(contract, market)| TwoSided { contract, market, bid, ask })
                })
                .collect();
            let forwards = required(engine)?.engine.implied_forwards(&chain);
            forwards.into_iter().enumerate().for_each(|(row, forward)| outputs.set(row, forward));
            Ok(())
        })
    }
}
