//! Hedges under transaction costs.

use super::Engine;
use super::batch::Queue;
use super::query::OptionType;
use crate::error::{Error, ensure};
use crate::family::hedging::{Exposure, HedgingBox};
use crate::family::{Family, Problem};
use crate::kernel::BLOCK;

/// A position in a European option on a share that pays no dividends, and how it is hedged.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hedger {
    /// Call or put.
    pub option_type: OptionType,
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
    /// The hedger's own absolute risk aversion γ, for this whole position, per unit of money at expiry.
    /// Such a hedger would pay ½γσ² to shed a risk of deviation σ, so 1/γ is about the loss that
    /// starts to hurt. A policy for expected shortfall does not read it.
    pub risk_aversion: f64,
    /// Years between chances to trade.
    pub rebalance: f64,
    /// Options held, each on one share; negative if short.
    pub quantity: f64,
    /// Shares held now.
    pub position: f64,
}

/// The positions from which not to trade, in shares.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Band {
    /// Below this, buy up to it.
    pub lower: f64,
    /// Above this, sell down to it.
    pub upper: f64,
    /// The position to hold now: the nearest one in the band.
    pub target: f64,
}

impl Hedger {
    /// As a policy reads it.
    #[inline(always)]
    pub fn exposure(&self, policy: &HedgingBox) -> Exposure<f64> {
        let Self {
            spot,
            strike,
            expiry,
            rate,
            cost,
            risk_aversion,
            rebalance,
            quantity,
            position,
            ..
        } = *self;
        let level = if policy.heston.is_some() { self.variance } else { self.vol };
        Exposure {
            sign: self.option_type.sign(),
            spot,
            strike,
            expiry,
            level,
            rate,
            cost,
            risk_aversion,
            rebalance,
            quantity,
            position,
        }
    }

    /// The hedger that a policy reads as this exposure.
    pub fn from_exposure(exposure: Exposure<f64>, policy: &HedgingBox) -> Self {
        let Exposure {
            sign,
            spot,
            strike,
            expiry,
            level,
            rate,
            cost,
            risk_aversion,
            rebalance,
            quantity,
            position,
        } = exposure;
        let (vol, variance) = if policy.heston.is_some() { (0.0, level) } else { (level, 0.0) };
        let option_type = if sign > 0.0 { OptionType::Call } else { OptionType::Put };
        Self {
            option_type,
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
        }
    }
}

impl Engine {
    /// The learned band. A policy has no fallback: outside its box the error names the input.
    #[inline]
    pub fn hedge(&self, hedger: &Hedger) -> Result<Band, Error> {
        let policy = self.hedging_policy()?;
        Ok(self.hedge_one(policy, &admitted(policy, hedger)?))
    }

    /// The band of each hedger, with the same bits as alone.
    pub fn hedge_batch(&self, hedgers: &[Hedger]) -> Vec<Result<Band, Error>> {
        let mut bands = vec![Err(Error::Internal); hedgers.len()];
        self.hedge_each(hedgers.iter().copied().map(Ok), |row, band| bands[row] = band);
        bands
    }

    /// [`Engine::hedge_batch`] in the manner of [`Engine::price_each`].
    #[inline]
    pub fn hedge_each(
        &self,
        rows: impl Iterator<Item = Result<Hedger, Error>>,
        mut emit: impl FnMut(usize, Result<Band, Error>),
    ) {
        let Ok(policy) = self.hedging_policy() else {
            return rows.enumerate().for_each(|(row, _)| emit(row, Err(Error::NoModel)));
        };
        let (one, block) = (
            |inputs: &_| self.hedge_one(policy, inputs),
            |inputs: &_| self.hedge_block(policy, inputs),
        );
        let mut queue = Queue::EMPTY;
        rows.enumerate().for_each(
            #[inline(always)]
            |(row, hedger)| match hedger.and_then(|hedger| admitted(policy, &hedger)) {
                Ok(inputs) if queue.push(row, inputs) => {
                    queue.flush(one, block, |row, band| emit(row, Ok(band)))
                }
                Ok(_) => {}
                Err(error) => emit(row, Err(error)),
            },
        );
        queue.flush(one, block, |row, band| emit(row, Ok(band)));
    }

    /// What the engine's hedging policy covers, and was trained to minimise.
    #[inline]
    pub fn hedging_policy(&self) -> Result<&HedgingBox, Error> {
        match self.model(Family::Hedging).map(|model| model.problem()) {
            Some(Problem::Hedging(policy)) => Ok(policy),
            _ => Err(Error::NoModel),
        }
    }

    #[inline(never)]
    fn hedge_one(&self, policy: &HedgingBox, inputs: &[f64; 11]) -> Band {
        let [lower, upper, target] = self.kernel(Family::Hedging).one(policy, inputs);
        Band { lower, upper, target }
    }

    #[inline(never)]
    fn hedge_block(&self, policy: &HedgingBox, inputs: &[[f64; BLOCK]; 11]) -> [Band; BLOCK] {
        let [lower, upper, target] = self.kernel(Family::Hedging).block(policy, inputs);
        std::array::from_fn(|row| Band {
            lower: lower[row],
            upper: upper[row],
            target: target[row],
        })
    }
}

#[inline(always)]
fn admitted(policy: &HedgingBox, hedger: &Hedger) -> Result<[f64; 11], Error> {
    match policy.heston {
        Some(_) => ensure(hedger.vol == 0.0, Error::PolicyReadsVariance)?,
        None => ensure(hedger.variance == 0.0, Error::PolicyReadsVol)?,
    }
    let exposure = hedger.exposure(policy);
    policy.admit(&exposure).map(|()| exposure.to_array())
}
