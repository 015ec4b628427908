//! The options that a Heston surface covers.

use std::sync::Arc;

use bsnn_core::number::Real;
use bsnn_core::option::{HestonOption, Vanilla};
use serde::{Deserialize, Serialize};

use super::heston::HestonSurface;
use super::heston_handover::{Doubt, MAX_DOUBTS};
use super::surface::{Over, PRICES};
use super::{Formulas, Range};

const ANY: Range = Range::new(0.0, 1e6);

/// The options that a Heston surface covers. W is the expected total variance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Keys", into = "Keys")]
pub struct HestonBox {
    /// ln(spot/strike) over √W. Over [`Markets::Scaled`] the forward takes the place of the spot.
    pub deviations: Range,
    /// Over this many deviations inside each end of that range, the solver's share of a price rises to all of it.
    pub handover: Option<f64>,
    /// The ranges of time and of the variance's parameters.
    pub markets: Markets,
    /// ρ.
    pub correlation: Range,
    /// The [wildness](HestonOption::wildness). Errors grow quickly with it, so a limit leaves the
    /// few hardest markets to the solver.
    pub wildness: Range,
    /// The [straying](HestonOption::straying), which is limited for the same reason.
    pub straying: Option<Range>,
    /// For Americans, the [sharpness](HestonOption::sharpness), likewise.
    pub sharpness: Option<Range>,
    /// For Americans, the [fragility](HestonOption::fragility), likewise.
    pub fragility: Option<Range>,
    /// For Americans, the markets in which the solver also takes the strikes beside the exercise boundary.
    pub doubts: Vec<Doubt>,
}

/// The two ways to state which markets a box has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Markets {
    /// By each parameter, in years.
    Annual(Annual),
    /// By the numbers with no unit on which a European's price depends.
    Scaled(Scaled),
}

/// A range for each input of its name.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "the names are the inputs'")]
pub struct Annual {
    pub expiry: Range,
    pub rate: Range,
    pub dividend_yield: Range,
    pub variance: Range,
    pub mean_reversion: Range,
    pub long_variance: Range,
    pub vol_of_vol: Range,
}

/// Any rates, and any split of W between today's variance and the long-run one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scaled {
    /// √W.
    pub total_vol: Range,
    /// κτ.
    pub reversion: Range,
}

/// A box as it is written.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    #[serde(skip_serializing_if = "Option::is_none")]
    deviations: Option<Range>,
    #[serde(skip_serializing_if = "Option::is_none")]
    handover: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    total_vol: Option<Range>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reversion: Option<Range>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expiry: Option<Range>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rate: Option<Range>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dividend_yield: Option<Range>,
    #[serde(skip_serializing_if = "Option::is_none")]
    variance: Option<Range>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mean_reversion: Option<Range>,
    #[serde(skip_serializing_if = "Option::is_none")]
    long_variance: Option<Range>,
    #[serde(skip_serializing_if = "Option::is_none")]
    vol_of_vol: Option<Range>,
    #[serde(skip_serializing_if = "Option::is_none")]
    correlation: Option<Range>,
    #[serde(skip_serializing_if = "Option::is_none")]
    wildness: Option<Range>,
    #[serde(skip_serializing_if = "Option::is_none")]
    straying: Option<Range>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sharpness: Option<Range>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fragility: Option<Range>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    doubts: Vec<Doubt>,
}

impl TryFrom<Keys> for HestonBox {
    type Error = String;

    fn try_from(keys: Keys) -> Result<Self, String> {
        let needed = |range: Option<Range>, name: &str, low: f64, high: f64| {
            let range = range.ok_or_else(|| format!("box.{name} is missing"))?;
            range.check(name, Range::new(low, high)).map(|()| range)
        };
        let limit = |range: Option<Range>, name: &str| match range {
            Some(range) if range.low != 0.0 || !(0.1..=ANY.high).contains(&range.high) => {
                Err(format!("box.{name} must run from 0 to at least 0.1"))
            }
            _ => Ok(range),
        };
        let annual = [
            keys.expiry,
            keys.rate,
            keys.dividend_yield,
            keys.variance,
            keys.mean_reversion,
            keys.long_variance,
            keys.vol_of_vol,
        ];
        let markets = match keys.total_vol.or(keys.reversion) {
            Some(_) if annual.iter().any(Option::is_some) => {
                return Err(
                    "box.total_vol and box.reversion take the place of the expiry, the rates and \
                            the variance's parameters: give one set"
                        .into(),
                );
            }
            Some(_) => {
                needed(keys.straying, "straying", 0.0, 50.0)?;
                Markets::Scaled(Scaled {
                    total_vol: needed(keys.total_vol, "total_vol", 1e-4, 3.0)?,
                    reversion: needed(keys.reversion, "reversion", 0.0, 200.0)?,
                })
            }
            None => Markets::Annual(Annual {
                expiry: needed(keys.expiry, "expiry", 1e-4, 30.0)?,
                rate: needed(keys.rate, "rate", -1.0, 1.0)?,
                dividend_yield: needed(keys.dividend_yield, "dividend_yield", -1.0, 1.0)?,
                variance: needed(keys.variance, "variance", 1e-4, 4.0)?,
                mean_reversion: needed(keys.mean_reversion, "mean_reversion", 0.0, 50.0)?,
                long_variance: needed(keys.long_variance, "long_variance", 1e-4, 4.0)?,
                vol_of_vol: needed(keys.vol_of_vol, "vol_of_vol", 0.01, 5.0)?,
            }),
        };
        let deviations = needed(keys.deviations, "deviations", -30.0, 30.0)?;
        let widest = 0.5 * (deviations.high - deviations.low);
        if keys.handover.is_some_and(|width| !(width > 0.0 && width < widest)) {
            return Err(
                "box.handover must be above 0, and under half the width of box.deviations".into()
            );
        }
        if keys.doubts.len() > MAX_DOUBTS {
            return Err(format!("a box may have at most {MAX_DOUBTS} doubts"));
        }
        keys.doubts.iter().try_for_each(Doubt::check)?;
        Ok(Self {
            deviations,
            handover: keys.handover,
            markets,
            correlation: needed(keys.correlation, "correlation", -0.999, 0.999)?,
            wildness: limit(keys.wildness, "wildness")?.unwrap_or(ANY),
            straying: limit(keys.straying, "straying")?,
            sharpness: limit(keys.sharpness, "sharpness")?,
            fragility: limit(keys.fragility, "fragility")?,
            doubts: keys.doubts,
        })
    }
}

impl From<HestonBox> for Keys {
    fn from(domain: HestonBox) -> Self {
        let shared = Self {
            deviations: Some(domain.deviations),
            handover: domain.handover,
            correlation: Some(domain.correlation),
            wildness: Some(domain.wildness),
            straying: domain.straying,
            sharpness: domain.sharpness,
            fragility: domain.fragility,
            doubts: domain.doubts,
            ..Self::default()
        };
        match domain.markets {
            Markets::Scaled(Scaled { total_vol, reversion }) => {
                Self { total_vol: Some(total_vol), reversion: Some(reversion), ..shared }
            }
            Markets::Annual(ranges) => Self {
                expiry: Some(ranges.expiry),
                rate: Some(ranges.rate),
                dividend_yield: Some(ranges.dividend_yield),
                variance: Some(ranges.variance),
                mean_reversion: Some(ranges.mean_reversion),
                long_variance: Some(ranges.long_variance),
                vol_of_vol: Some(ranges.vol_of_vol),
                ..shared
            },
        }
    }
}

impl HestonBox {
    /// The ranges in years, if that is how the box is stated.
    pub fn annual(&self) -> Option<&Annual> {
        if let Markets::Annual(ranges) = &self.markets { Some(ranges) } else { None }
    }

    /// Whether the option is inside.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn contains<T: Real>(&self, option: &HestonOption<T>) -> T::Mask {
        let Vanilla { spot, strike, expiry, rate, dividend_yield, .. } = option.terms;
        let (total_vol, log_moneyness) = (option.total_variance().sqrt(), (spot / strike).ln());
        let mut tame = self.wildness.contains(option.wildness());
        if let Some(range) = self.sharpness {
            tame = tame & range.contains(option.sharpness());
        }
        if let Some(range) = self.fragility {
            tame = tame & range.contains(option.fragility());
        }
        if let Some(range) = self.straying {
            tame = tame & range.forgiving().contains(option.straying(total_vol));
        }
        let deviations = self.deviations.forgiving();
        match &self.markets {
            Markets::Annual(ranges) => {
                tame & deviations.contains(log_moneyness / total_vol)
                    & ranges.expiry.contains(expiry)
                    & ranges.rate.contains(rate)
                    & ranges.dividend_yield.contains(dividend_yield)
                    & ranges.variance.forgiving().contains(option.variance)
                    & ranges.mean_reversion.contains(option.mean_reversion)
                    & ranges.long_variance.forgiving().contains(option.long_variance)
                    & ranges.vol_of_vol.contains(option.vol_of_vol)
                    & self.correlation.contains(option.correlation)
                    & PRICES.contains(spot)
                    & PRICES.contains(strike)
            }
            Markets::Scaled(ranges) => {
                let forward = log_moneyness + rate * expiry - dividend_yield * expiry;
                // Within this, discounting cannot overflow a second derivative.
                let growth = Range::new(-20.0, 20.0);
                tame & deviations.contains(forward / total_vol)
                    & ranges.total_vol.forgiving().contains(total_vol)
                    & ranges.reversion.forgiving().contains(option.mean_reversion * expiry)
                    & growth.contains(rate * expiry)
                    & growth.contains(dividend_yield * expiry)
                    & self.correlation.contains(option.correlation)
                    & PRICES.contains(spot)
                    & PRICES.contains(strike)
            }
        }
    }

    /// The option at a point of the unit cube.
    pub fn option_at(&self, point: [f64; 10]) -> HestonOption<f64> {
        let [
            kind,
            spot,
            life,
            rate,
            dividend_yield,
            variance,
            reversion,
            level,
            noise,
            correlation,
        ] = point;
        let correlation = self.correlation.at(correlation);
        let [expiry, rate, dividend_yield, variance, reversion, level, noise] = match &self.markets
        {
            Markets::Annual(ranges) => [
                ranges.expiry.root_at(life),
                ranges.rate.at(rate),
                ranges.dividend_yield.at(dividend_yield),
                ranges.variance.root_at(variance),
                ranges.mean_reversion.at(reversion),
                ranges.long_variance.root_at(level),
                ranges.vol_of_vol.at(noise),
            ],
            Markets::Scaled(ranges) => {
                let total_vol = ranges.total_vol.root_at(life.powf(1.3));
                // Even in 1/(1 + κτ/2), on which the smile depends about evenly.
                let damping = Range::new(
                    2.0 / (2.0 + ranges.reversion.high),
                    2.0 / (2.0 + ranges.reversion.low),
                )
                .at(1.0 - reversion);
                let decay = ranges.reversion.clamp(2.0 / damping - 2.0);
                let wildest = self.wildness.high * (1.0 - correlation * correlation).sqrt();
                let most =
                    self.straying.unwrap_or(ANY).high.min((1.0 - 1e-9) * wildest / total_vol);
                let spread = (noise * most.asinh()).sinh() * total_vol / damping;
                // Any expiry would do. This one keeps the parameters like a market's.
                let (total, usual) = (total_vol * total_vol, Range::new(0.1, 0.7).at(level));
                let expiry = (total / (usual * usual))
                    .max(decay / 20.0)
                    .max(spread / 4.0)
                    .clamp(1.0 / 365.0, 3.0);
                let lasting = if decay > 0.0 { -(-decay).exp_m1() / decay } else { 1.0 };
                // With next to no mean reversion, no finite long-run variance has much of a share.
                let level =
                    ((1.0 - variance) * total / ((1.0 - lasting).max(1e-12) * expiry)).min(50.0);
                let variance = (total / expiry - level * (1.0 - lasting)).max(0.0) / lasting;
                let rates = Range::new(-0.02, 0.12);
                [
                    expiry,
                    rates.at(rate),
                    rates.at(dividend_yield),
                    variance,
                    decay / expiry,
                    level,
                    spread / expiry,
                ]
            }
        };
        let sign = if kind < 0.5 { -1.0 } else { 1.0 };
        let mut option = HestonOption::from_array([
            sign,
            100.0,
            100.0,
            expiry,
            rate,
            dividend_yield,
            variance,
            reversion,
            level,
            noise,
            correlation,
        ]);
        let log_moneyness = self.deviations.at(spot) * option.total_variance().sqrt();
        option.terms.spot *= (log_moneyness - self.carry(&option)).exp();
        option
    }

    /// What is added to ln(spot/strike) to give the distance that `deviations` limits.
    pub(super) fn carry(&self, option: &HestonOption<f64>) -> f64 {
        let Vanilla { expiry, rate, dividend_yield, .. } = option.terms;
        if self.annual().is_some() { 0.0 } else { (rate - dividend_yield) * expiry }
    }

    /// Puts a surface over the box.
    pub(super) fn under(self, surface: impl HestonSurface) -> Arc<dyn Formulas> {
        Arc::new(Over(surface, self))
    }
}
