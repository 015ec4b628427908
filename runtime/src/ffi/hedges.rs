//! Hedges under transaction costs.

use super::pointers::{Output, array, batch, required, single};
use super::prices::{self, all_zero, contract, option_type};
use super::{bsnn_engine, bsnn_market, bsnn_option, bsnn_status};
use crate::{Band, Book, BookBand, Error, Hedger, Leg, MAX_LEGS, Trading};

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

/// One leg of a book. Shares that are not part of the hedge are a European call with no strike and no expiry.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct bsnn_leg {
    /// The option. It settles by delivery.
    pub option: bsnn_option,
    /// Its own implied vol.
    pub vol: f64,
    /// How many are held, each on one share; negative if short.
    pub quantity: f64,
}

/// How a book is hedged.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct bsnn_trading {
    /// The cost of a trade, as a share of its value: 0.001 is 10 bp.
    pub cost: f64,
    /// The cost of trading one share, in money, on top of that.
    pub cost_per_share: f64,
    /// Your absolute risk aversion for the whole book, per unit of today's money. One who would pay
    /// p to shed a risk with standard deviation s has 2 * p / (s * s).
    pub risk_aversion: f64,
    /// Years between chances to trade.
    pub rebalance: f64,
    /// The vol at which the underlying moves, or zero for the legs' mean, weighted by the size of their vegas.
    pub path_vol: f64,
    /// Shares held now as the hedge.
    pub position: f64,
    /// Must be zero.
    pub reserved: [u64; 4],
}

/// A book's band, in shares.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct bsnn_book_band {
    /// Below this, buy up to it.
    pub lower: f64,
    /// Above this, sell down to it.
    pub upper: f64,
    /// The shares to hold now.
    pub target: f64,
    /// The shares that would leave the book with no delta.
    pub delta_hedge: f64,
}

impl Output for bsnn_book_band {
    const FAILED: Self =
        Self { lower: f64::NAN, upper: f64::NAN, target: f64::NAN, delta_hedge: f64::NAN };
}

/// One band for the net of up to 100,000 legs on one underlying. The market's vol is not read. A bad leg fails
/// the whole book. With no option left, the band is the delta hedge itself. Past 32 legs it allocates.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_hedge_book(
    engine: *const bsnn_engine,
    count: usize,
    legs: *const bsnn_leg,
    market: *const bsnn_market,
    trading: *const bsnn_trading,
    band: *mut bsnn_book_band,
) -> bsnn_status {
    let read = |leg: &bsnn_leg| {
        Ok(Leg { contract: contract(&leg.option)?, vol: leg.vol, quantity: leg.quantity })
    };
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        single(band, || {
            bsnn_core::ensure(count <= MAX_LEGS, Error::TooManyLegs)?;
            let legs: smallvec::SmallVec<[_; 32]> =
                array(legs, count)?.iter().map(read).collect::<Result<_, Error>>()?;
            let bsnn_trading {
                cost,
                cost_per_share,
                risk_aversion,
                rebalance,
                path_vol,
                position,
                reserved,
            } = *required(trading)?;
            all_zero(&reserved)?;
            let book = Book {
                legs: &legs,
                market: prices::market(required(market)?)?,
                trading: Trading {
                    cost,
                    cost_per_share,
                    risk_aversion,
                    rebalance,
                    path_vol,
                    position,
                },
            };
            let BookBand { band: Band { lower, upper, target }, delta_hedge, .. } =
                required(engine)?.engine.hedge_book(&book)?;
            Ok(bsnn_book_band { lower, upper, target, delta_hedge })
        })
    }
}
