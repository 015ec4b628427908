//! Portfolio allocations.

use super::pointers::{Output, array, batch, required, single};
use super::prices::all_zero;
use super::{bsnn_engine, bsnn_status};
use crate::{Allocation, Investor, Utility};
use bsnn_core::Error;

/// ln x.
pub const BSNN_UTILITY_LOG: u32 = 1;
/// x^p / p.
pub const BSNN_UTILITY_POWER: u32 = 2;
/// (1 - exp(-a x)) / a.
pub const BSNN_UTILITY_EXPONENTIAL: u32 = 3;

/// An investor who splits wealth between one lognormal stock and cash, trading freely.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct bsnn_investor {
    /// One of the BSNN_UTILITY_ values: a function of terminal wealth x.
    pub utility: u32,
    /// p, for power utility; else zero.
    pub exponent: f64,
    /// a, per unit of money, for exponential utility; else zero.
    pub risk_aversion: f64,
    /// Wealth now.
    pub wealth: f64,
    /// Years until wealth is judged.
    pub horizon: f64,
    /// The stock's expected return.
    pub drift: f64,
    /// The stock's volatility.
    pub vol: f64,
    /// The interest rate on cash.
    pub rate: f64,
    /// Must be zero.
    pub reserved: [u64; 2],
}

impl Output for Allocation {
    const FAILED: Self = Self { fraction: f64::NAN, amount: f64::NAN };
}

impl bsnn_investor {
    #[inline(always)]
    fn read(&self) -> Result<Investor, Error> {
        let Self {
            utility: code,
            exponent,
            risk_aversion,
            wealth,
            horizon,
            drift,
            vol,
            rate,
            reserved,
        } = *self;
        let utility =
            Utility::from_parts((code as usize).wrapping_sub(1), exponent, risk_aversion)?;
        all_zero(&reserved)?;
        Ok(Investor { utility, wealth, horizon, drift, vol, rate })
    }
}

/// What to hold in the stock now. Outside the policy's box, the status names the input.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_allocate(
    engine: *const bsnn_engine,
    investor: *const bsnn_investor,
    allocation: *mut Allocation,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        single(allocation, || required(engine)?.engine.allocate(&required(investor)?.read()?))
    }
}

/// bsnn_allocate for `count` rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_allocate_batch(
    engine: *const bsnn_engine,
    count: usize,
    investors: *const bsnn_investor,
    allocations: *mut Allocation,
    statuses: *mut bsnn_status,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        batch(count, allocations, statuses, |outputs| {
            let rows = array(investors, count)?.iter().map(bsnn_investor::read);
            required(engine)?
                .engine
                .allocate_each(rows, |row, allocation| outputs.set(row, allocation));
            Ok(())
        })
    }
}
