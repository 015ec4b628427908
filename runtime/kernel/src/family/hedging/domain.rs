//! The box of a hedging policy: what it was trained to minimise, on which paths, and for whom.

use serde::{Deserialize, Serialize};

use super::{Exposure, NOMINAL_AVERSION, ScaledExposure};
use crate::family::{Range, is_call_or_put};
use bsnn_core::number::Real;
use bsnn_core::{Error, Input, ensure};

const SPOTS: Range = Input::Spot.limits();
const STRIKES: Range = Range::new(1e-150, 1e150);
const SHARES: Range = Input::Position.limits();

/// What a policy minimises, as a function of the loss L at expiry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "measure", rename_all = "snake_case", deny_unknown_fields)]
pub enum Risk {
    /// ln E[exp(γL)]/γ: the same as maximising exponential utility.
    #[default]
    Entropic,
    /// E[L] + ½γ·Var[L].
    MeanVariance,
    /// The mean of the losses above the quantile at `level`.
    ExpectedShortfall {
        /// 0.95 averages the worst 5%.
        level: f64,
    },
}

impl Risk {
    /// Whether it has a risk aversion γ.
    pub fn has_aversion(self) -> bool {
        !matches!(self, Self::ExpectedShortfall { .. })
    }
}

/// How the variance moves, for a policy trained on Heston paths.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VarianceProcess {
    /// κ.
    pub mean_reversion: f64,
    /// θ.
    pub long_variance: f64,
    /// ξ.
    pub vol_of_vol: f64,
    /// ρ.
    pub correlation: f64,
}

/// The positions and markets that a hedging policy covers, and what it was trained to minimise.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HedgingBox {
    /// The risk measure.
    #[serde(default)]
    pub risk: Risk,
    /// Heston paths, in place of Black-Scholes ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heston: Option<VarianceProcess>,
    /// The volatility, for Black-Scholes paths.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vol: Option<Range>,
    /// The variance, for Heston paths.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variance: Option<Range>,
    /// Risk aversion × strike × |quantity|, for a measure that has a risk aversion.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub aversion: Option<Range>,
    /// That × vol × √rebalance. Where it is large, rare jumps between trades decide the risk.
    #[serde(default = "any_step_risk")]
    pub step_risk: Range,
    /// The sign of the quantity: −1 is short, 1 long.
    pub side: Range,
    /// The cost of trading, as a share of the value traded.
    pub cost: Range,
    /// The interest rate.
    pub rate: Range,
    /// Years between trades.
    pub rebalance: Range,
    /// Years to expiry.
    pub expiry: Range,
    /// Expiry ÷ rebalance.
    pub trades: Range,
}

fn any_step_risk() -> Range {
    Range::new(0.0, 1e6)
}

impl HedgingBox {
    /// The range of [`Exposure::level`].
    pub fn level(&self) -> Range {
        self.vol.or(self.variance).unwrap_or(Range::new(0.0, 0.0))
    }

    /// Each condition on the inputs, with the error for breaking it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn conditions<T: Real>(&self, exposure: &Exposure<T>) -> [(T::Mask, Error); 13] {
        let ScaledExposure { aversion, side, variance, .. } = self.scaled(exposure);
        let quantity = Range::new(f64::MIN_POSITIVE, SHARES.high).contains(exposure.quantity.abs());
        let aversions = self.aversion.unwrap_or(Range::new(NOMINAL_AVERSION, NOMINAL_AVERSION));
        let step_risk = aversion * (variance * exposure.rebalance).sqrt();
        [
            (is_call_or_put(exposure.sign), Error::InvalidType),
            (SPOTS.contains(exposure.spot), Error::InvalidSpot),
            (STRIKES.contains(exposure.strike), Error::StrikeOutsideBox),
            (quantity & self.side.contains(side), Error::QuantityOutsideBox),
            (SHARES.contains(exposure.position), Error::InvalidPosition),
            (
                self.level().contains(exposure.level),
                if self.heston.is_some() {
                    Error::VarianceOutsideBox
                } else {
                    Error::VolOutsideBox
                },
            ),
            (self.cost.contains(exposure.cost), Error::CostOutsideBox),
            (self.rate.contains(exposure.rate), Error::RateOutsideBox),
            (self.rebalance.forgiving().contains(exposure.rebalance), Error::RebalanceOutsideBox),
            (self.expiry.forgiving().contains(exposure.expiry), Error::ExpiryOutsideBox),
            (
                self.trades.forgiving().contains(exposure.expiry / exposure.rebalance),
                Error::TradesOutsideBox,
            ),
            (aversions.forgiving().contains(aversion), Error::RiskAversionOutsideBox),
            (self.step_risk.forgiving().contains(step_risk), Error::StepRiskOutsideBox),
        ]
    }

    /// `Ok` if the policy covers the exposure, or else the input at fault.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn admit(&self, exposure: &Exposure<f64>) -> Result<(), Error> {
        let conditions = self.conditions(exposure);
        if conditions.iter().fold(true, |all, (holds, _)| all & holds) {
            return Ok(());
        }
        conditions.into_iter().try_for_each(|(holds, error)| ensure(holds, error))
    }

    /// An exposure at a point of the unit cube, with no shares held and the spot within two deviations.
    pub fn exposure_at(
        &self,
        [kind, side, spot, level, cost, rate, rebalance, trades, aversion]: [f64; 9],
    ) -> Exposure<f64> {
        let (strike, level, rebalance) =
            (100.0, self.level().at(level), self.rebalance.log_at(rebalance));
        let variance = if self.heston.is_some() { level } else { level * level };
        let most_trades = self.trades.high.min(self.expiry.high / rebalance);
        let expiry = Range::new(most_trades.min(1.0), most_trades).log_at(trades) * rebalance;
        let rate = self.rate.at(rate);
        let aversions = self.aversion.map(|range| {
            Range::new(range.low, range.clamp(self.step_risk.high / (variance * rebalance).sqrt()))
        });
        Exposure {
            sign: if kind < 0.5 { -1.0 } else { 1.0 },
            spot: strike
                * ((4.0 * spot - 2.0) * self.deviation(variance, expiry) - rate * expiry).exp(),
            strike,
            expiry,
            level,
            rate,
            cost: self.cost.log_at(cost),
            risk_aversion: aversions.map_or(0.0, |range| range.log_at(aversion) / strike),
            rebalance,
            quantity: if side < 0.5 { self.side.low } else { self.side.high },
            position: 0.0,
        }
    }

    pub(super) fn check(&self) -> Result<(), String> {
        let heston = self.heston.is_some();
        Range::check_if(self.vol, !heston, "vol", Range::new(0.01, 3.0), "Black-Scholes paths")?;
        Range::check_if(self.variance, heston, "variance", Range::new(0.0, 9.0), "Heston paths")?;
        Range::check_if(
            self.aversion,
            self.risk.has_aversion(),
            "aversion",
            Range::new(0.01, 1e3),
            "entropic or mean-variance risk",
        )?;
        self.step_risk.check("step_risk", any_step_risk())?;
        self.side.check("side", Range::new(-1.0, 1.0))?;
        self.cost.check("cost", Range::new(1e-6, 0.1))?;
        self.rate.check("rate", Range::new(-1.0, 1.0))?;
        self.rebalance.check("rebalance", Range::new(1e-5, 1.0))?;
        self.expiry.check("expiry", Range::new(0.0, 30.0))?;
        self.trades.check("trades", Range::new(0.0, 2000.0))?;
        let mut rules = vec![
            (
                self.side.low.abs() == 1.0 && self.side.high.abs() == 1.0,
                "box.side must be [-1, -1], [1, 1] or [-1, 1]",
            ),
            (
                self.expiry.low == 0.0 && self.expiry.high > 0.0,
                "box.expiry must run from 0, since a hedge is kept until expiry",
            ),
            (
                self.trades.low == 0.0 && self.trades.high >= 1.0,
                "box.trades must run from 0 to at least 1",
            ),
            (
                self.step_risk.low == 0.0 && self.step_risk.high > 0.0,
                "box.step_risk must run from 0",
            ),
        ];
        if let Risk::ExpectedShortfall { level } = self.risk {
            rules.push(((0.0..=0.99).contains(&level), "risk.level must be from 0 to 0.99"));
        }
        if let Some(process) = self.heston {
            rules.extend([
                (
                    (0.01..=50.0).contains(&process.mean_reversion),
                    "heston.mean_reversion must be from 0.01 to 50",
                ),
                (
                    (1e-4..=9.0).contains(&process.long_variance),
                    "heston.long_variance must be from 0.0001 to 9",
                ),
                (
                    (0.0..=5.0).contains(&process.vol_of_vol),
                    "heston.vol_of_vol must be from 0 to 5",
                ),
                (
                    (-1.0..=1.0).contains(&process.correlation),
                    "heston.correlation must be from -1 to 1",
                ),
            ]);
        }
        rules
            .into_iter()
            .try_for_each(|(holds, rule)| if holds { Ok(()) } else { Err(rule.into()) })
    }
}
