//! Backtests: hedging strategies replayed on the same paths, simulated or real.

mod book;
mod paths;
mod risk;

pub use book::{BookTrade, Tick, replay_book, simulate_book};
pub use paths::{Observation, advance, dates, simulate};
pub use risk::{Assessment, Estimate};

use crate::engine::{Band, Engine, Hedger};
use crate::family::hedging::{HedgingBox, in_shares};
use bsnn_core::number::{Real, normal_density, square};
use bsnn_core::option::{Payoff, Vanilla};
use bsnn_core::{Error, ensure};

/// A way to hedge. Each is a band, to whose nearest edge it trades.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// Keep the shares first held.
    NoHedge,
    /// Hold the Black-Scholes delta; under Heston, at the variance expected until expiry.
    Delta,
    /// Whalley and Wilmott's (1997) band around that delta. Expected shortfall has no risk aversion to
    /// give it, so there the hedger's is used, or else the policy's nominal one.
    WhalleyWilmott,
    /// The engine's policy.
    Learned,
}

impl Strategy {
    /// Every strategy.
    pub const ALL: [Self; 4] = [Self::NoHedge, Self::Delta, Self::WhalleyWilmott, Self::Learned];

    /// The name in reports.
    pub fn name(self) -> &'static str {
        ["no_hedge", "delta", "whalley_wilmott", "learned"][self as usize]
    }

    /// The band for each of these states.
    pub fn bands(self, engine: &Engine, states: &[Hedger]) -> Result<Vec<Band>, Error> {
        let policy = engine.hedging_policy()?;
        match self {
            Self::Learned => engine.hedge_batch(states).into_iter().collect(),
            Self::NoHedge => Ok(states
                .iter()
                .map(|state| Band {
                    lower: f64::NEG_INFINITY,
                    upper: f64::INFINITY,
                    target: state.position,
                })
                .collect()),
            _ => Ok(states.iter().map(|state| self.around_delta(policy, state)).collect()),
        }
    }

    fn around_delta(self, policy: &HedgingBox, state: &Hedger) -> Band {
        let exposure = state.exposure(policy);
        let call = policy.scaled(&exposure);
        let deviation = policy.deviation(call.variance, call.expiry);
        let d1 = call.log_forward / deviation + 0.5 * deviation;
        let aversion = if state.risk_aversion > 0.0 {
            state.risk_aversion * state.strike * state.quantity.abs()
        } else {
            call.aversion
        };
        let width = if self == Self::Delta {
            0.0
        } else {
            (1.5 * call.cost * square(normal_density(d1) / deviation)
                / (aversion * call.log_forward.exp()))
            .cbrt()
        };
        let [lower, upper, target] =
            in_shares(&exposure, d1.normal_cdf() - width, d1.normal_cdf() + width);
        Band { lower, upper, target }
    }
}

/// What a strategy did on one date.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trade {
    /// The band, whose target is the position after the trade.
    pub band: Band,
    /// Shares bought; negative if sold.
    pub shares: f64,
    /// The cost paid.
    pub cost: f64,
}

/// How a strategy did on one path. Money is valued at expiry.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Outcome {
    /// The options' payoff less their [`premium`], plus the gains on shares, less costs and interest.
    pub profit: f64,
    /// The costs alone.
    pub costs: f64,
    /// Shares traded, bought or sold.
    pub turnover: f64,
}

/// The Black-Scholes price of one of the hedger's options; under Heston, at the expected variance.
pub fn premium(policy: &HedgingBox, hedger: &Hedger) -> f64 {
    let Hedger { spot, strike, expiry, rate, .. } = *hedger;
    let vol =
        policy.deviation(policy.scaled(&hedger.exposure(policy)).variance, expiry) / expiry.sqrt();
    bsnn_solvers::european(&Vanilla {
        sign: hedger.option_type.sign(),
        spot,
        strike,
        expiry,
        rate,
        dividend_yield: 0.0,
        vol,
    })
    .price
}

/// Hedges along a path whose last date is expiry, trading on every date before it. Nothing is paid to
/// unwind at expiry. The path takes the place of the hedger's spot, expiry and variance. `record` gets
/// each trade in turn.
pub fn replay(
    engine: &Engine,
    strategy: Strategy,
    hedger: &Hedger,
    path: &[Observation],
    mut record: impl FnMut(Trade),
) -> Result<Outcome, Error> {
    let policy = engine.hedging_policy()?;
    ensure(path.len() >= 2 && path.is_sorted_by(|a, b| a.time < b.time), Error::InvalidPath)?;
    ensure(
        path.iter().all(|date| date.spot > 0.0 && date.spot <= 1e150 && date.variance >= 0.0),
        Error::InvalidPath,
    )?;
    let end = path[path.len() - 1];
    // A variance that wanders out of the policy's box is read as the nearest one inside.
    let state = |date: &Observation| Hedger {
        spot: date.spot,
        expiry: end.time - date.time,
        variance: policy.variance.map_or(0.0, |range| range.clamp(date.variance)),
        ..*hedger
    };
    let states: Vec<_> = path[..path.len() - 1].iter().map(state).collect();
    engine.hedge(&states[0])?;

    let grown =
        |date: &Observation, money: f64| money * (hedger.rate * (end.time - date.time)).exp();
    let payoff =
        Payoff { sign: hedger.option_type.sign(), strike: hedger.strike }.at_expiry(end.spot);
    let mut outcome = Outcome {
        profit: hedger.quantity * (payoff - grown(&path[0], premium(policy, &states[0]))),
        ..Outcome::default()
    };
    let (mut position, mut forward) = (hedger.position, grown(&path[0], path[0].spot));
    for (band, dates) in strategy.bands(engine, &states)?.into_iter().zip(path.windows(2)) {
        let target = position.clamp(band.lower, band.upper);
        let (shares, next_forward) = (target - position, grown(&dates[1], dates[1].spot));
        record(Trade {
            band: Band { target, ..band },
            shares,
            cost: hedger.cost * shares.abs() * dates[0].spot,
        });
        outcome.turnover += shares.abs();
        outcome.costs += hedger.cost * shares.abs() * forward;
        outcome.profit += target * (next_forward - forward);
        (position, forward) = (target, next_forward);
    }
    outcome.profit -= outcome.costs;
    Ok(outcome)
}

/// A strategy's outcomes under the policy's own risk measure.
pub fn assess(policy: &HedgingBox, hedger: &Hedger, outcomes: &[Outcome]) -> Assessment {
    Assessment::new(
        policy.risk,
        hedger.risk_aversion,
        &outcomes.iter().map(|outcome| -outcome.profit).collect::<Vec<_>>(),
    )
}

/// The price today of one option at which taking on the position, with that risk, is as good as not.
pub fn indifference_price(policy: &HedgingBox, hedger: &Hedger, risk: Estimate) -> Estimate {
    let per_option = (-hedger.rate * hedger.expiry).exp() / hedger.quantity;
    Estimate {
        value: premium(policy, hedger) - risk.value * per_option,
        error: risk.error * per_option.abs(),
    }
}
