//! Hedges under transaction costs.

use bsnn_core::{Error, Task, ensure, in_default_float_mode};
use bsnn_kernel::Rows;
use bsnn_kernel::family::Family;
use bsnn_kernel::family::hedging::{Exposure, HedgingBox};

use super::Engine;
use super::pricing::collected;
use super::query::OptionType;
use super::queue::{Queue, one};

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
    #[inline(always)]
    pub fn hedge(&self, hedger: &Hedger) -> Result<Band, Error> {
        in_default_float_mode(|| {
            let [lower, upper, target] =
                one(&admitted(self.hedging_policy()?, hedger)?, |rows| self.run_hedge(rows));
            Ok(Band { lower, upper, target })
        })
    }

    /// The band of each hedger, with the same bits as alone.
    pub fn hedge_batch(&self, hedgers: &[Hedger]) -> Vec<Result<Band, Error>> {
        collected(hedgers.len(), |bands| {
            self.hedge_each(hedgers.iter().copied().map(Ok), |row, band| bands[row] = band)
        })
    }

    /// [`Engine::hedge_batch`] in the manner of [`Engine::price_each`].
    #[inline]
    pub fn hedge_each<Emit: FnMut(usize, Result<Band, Error>)>(
        &self,
        rows: impl Iterator<Item = Result<Hedger, Error>>,
        mut emit: Emit,
    ) {
        let flush = |queue: &mut Queue<[f64; 11]>, emit: &mut Emit| {
            let emit = |row, _: &_, [lower, upper, target]: [f64; 3]| {
                emit(row, Ok(Band { lower, upper, target }))
            };
            queue.flush(|inputs| *inputs, |rows| self.run_hedge(rows), emit);
        };
        let (policy, mut queue) = (self.hedging_policy(), Queue::new());
        in_default_float_mode(|| {
            rows.enumerate().for_each(
                #[inline(always)]
                |(row, hedger)| match policy.and_then(|policy| admitted(policy, &hedger?)) {
                    Ok(inputs) if queue.push(row, inputs) => flush(&mut queue, &mut emit),
                    Ok(_) => {}
                    Err(error) => emit(row, Err(error)),
                },
            );
            flush(&mut queue, &mut emit);
        });
    }

    /// What the engine's hedging policy covers, and was trained to minimise.
    #[inline]
    pub fn hedging_policy(&self) -> Result<&HedgingBox, Error> {
        self.model(Family::Hedging).map(|model| model.problem().domain()).ok_or(Error::NoModel)
    }

    #[inline]
    fn run_hedge(&self, rows: Rows<'_>) {
        self.model(Family::Hedging).expect("it admitted these rows").evaluator().run(
            self.instructions,
            Task::Value,
            rows,
        );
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
