//! Hedges under transaction costs.

use super::pointers::{Output, array, batch, required, single};
use super::prices::{all_zero, option_type};
use super::{bsnn_engine, bsnn_status};
use crate::{Band, Error, Hedger};

/// A position in a European option on a share that pays no dividends, and how it is hedged.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct bsnn_hedger {
    /// BSNN_CALL or BSNN_PUT.
    pub r#type: u32,
    /// The price of the underlying.
    pub spot: f64,
    /// The strike.
    pub strike: f64,
    /// Years to expiry.
    pub expiry: f64,
    /// The volatility; zero for a policy trained on Heston paths.
    pub vol: f64,
    /// The variance now, for a policy trained on Heston paths; else zero.
    pub variance: f64,
    /// The interest rate.
    pub rate: f64,
    /// The cost of a trade, as a share of its value: 0.001 is 10 bp.
    pub cost: f64,
    /// Your own absolute risk aversion g, as the one who hedges, for this whole position. Its unit is
    /// one over money at expiry. To choose it, decide what you would pay to shed a risk with standard
    /// deviation s: that is g * s * s / 2. Paying 500 to shed a deviation of 10,000 makes g 0.00001.
    /// The shipped policy needs g * strike * |quantity| from 1 to 100. A policy for expected shortfall
    /// does not read it.
    pub risk_aversion: f64,
    /// Years between chances to trade.
    pub rebalance: f64,
    /// Options held, each on one share; negative if short.
    pub quantity: f64,
    /// Shares held now.
    pub position: f64,
    /// Must be zero.
    pub reserved: [u64; 4],
}

impl Output for Band {
    const FAILED: Self = Self { lower: f64::NAN, upper: f64::NAN, target: f64::NAN };
}

impl bsnn_hedger {
    #[inline(always)]
    fn read(&self) -> Result<Hedger, Error> {
        let Self {
            spot,
            strike,
            expiry,
            vol,
            variance,
            rate,
            cost,
            risk_aversion,
            rebalance,
            quantity,
            position,
            ..
        } = *self;
        all_zero(&self.reserved)?;
        Ok(Hedger {
            option_type: option_type(self.r#type)?,
            spot,
            strike,
            expiry,
            vol,
            variance,
            rate,
            cost,
            risk_aversion,
            rebalance,
            quantity,
            position,
        })
    }
}

/// The band of positions inside which not to trade, and the position to hold now. Any spot is served;
/// for another input outside the policy's box, the status names it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_hedge(
    engine: *const bsnn_engine,
    hedger: *const bsnn_hedger,
    band: *mut Band,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe { single(band, || required(engine)?.engine.hedge(&required(hedger)?.read()?)) }
}

/// bsnn_hedge for `count` rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_hedge_batch(
    engine: *const bsnn_engine,
    count: usize,
    hedgers: *const bsnn_hedger,
    bands: *mut Band,
    statuses: *mut bsnn_status,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        batch(count, bands, statuses, |outputs| {
            required(engine)?
                .engine
                .hedge_each(array(hedgers, count)?.iter().map(bsnn_hedger::read), |row, band| {
                    outputs.set(row, band)
                });
            Ok(())
        })
    }
}
