//! Families of models. A family is its features, its box, and the formula that turns a network's
//! outputs into a price or a position, written once for the trainer, the model file and the kernel.

pub mod allocation;
pub mod american;
mod domain;
pub mod european;
pub mod hedging;
pub mod heston;
pub mod heston_american;
pub mod heston_european;
mod network;
pub mod surface;

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use domain::Range;
use network::bump;
pub use network::{Differentiable, Formula, MAX_DEPTH, MAX_WIDTH, Network, OnJets, activation};

use crate::Error;
use crate::number::Real;
use allocation::{Allocation, AllocationBox, UtilityKind};
use american::American;
use european::European;
use hedging::HedgingBox;
use heston::HestonBox;
use heston_american::HestonAmerican;
use heston_european::HestonEuropean;
use surface::SurfaceBox;

/// What a model answers. An engine holds at most one model of each family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    /// European prices under Black-Scholes.
    European,
    /// American prices under Black-Scholes.
    American,
    /// The portfolio policy for log utility.
    LogUtility,
    /// The portfolio policy for power utility.
    PowerUtility,
    /// The portfolio policy for exponential utility.
    ExponentialUtility,
    /// The no-trade band for hedging under costs.
    Hedging,
    /// European prices under Heston.
    HestonEuropean,
    /// American prices under Heston.
    HestonAmerican,
}

impl Family {
    /// Every family.
    pub const ALL: [Self; 8] = [
        Self::European,
        Self::American,
        Self::LogUtility,
        Self::PowerUtility,
        Self::ExponentialUtility,
        Self::Hedging,
        Self::HestonEuropean,
        Self::HestonAmerican,
    ];

    /// The name in configs and model files.
    pub fn name(self) -> &'static str {
        match self {
            Self::European => "european",
            Self::American => "american",
            Self::LogUtility => "log_utility",
            Self::PowerUtility => "power_utility",
            Self::ExponentialUtility => "exponential_utility",
            Self::Hedging => "hedging",
            Self::HestonEuropean => "heston_european",
            Self::HestonAmerican => "heston_american",
        }
    }

    /// The family with this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|family| family.name() == name)
    }

    /// The revision of the formula. Weights mean nothing under another revision's formula.
    pub fn revision(self) -> u32 {
        1
    }
}

impl fmt::Display for Family {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// A family with its box. It serialises as the box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Problem {
    /// European prices.
    European(SurfaceBox),
    /// American prices.
    American(SurfaceBox),
    /// A portfolio policy.
    Allocation(Allocation),
    /// A hedging policy.
    Hedging(HedgingBox),
    /// European prices under Heston.
    HestonEuropean(HestonBox),
    /// American prices under Heston.
    HestonAmerican(HestonBox),
}

impl Problem {
    /// Reads a family's box, and refuses an impossible one by name.
    pub fn read<'de, D: Deserializer<'de>>(family: Family, domain: D) -> Result<Self, D::Error> {
        let allocation = |utility, domain| {
            AllocationBox::deserialize(domain)
                .map(|domain| Self::Allocation(Allocation { utility, domain }))
        };
        let problem = match family {
            Family::European => Self::European(SurfaceBox::deserialize(domain)?),
            Family::American => Self::American(SurfaceBox::deserialize(domain)?),
            Family::LogUtility => allocation(UtilityKind::Log, domain)?,
            Family::PowerUtility => allocation(UtilityKind::Power, domain)?,
            Family::ExponentialUtility => allocation(UtilityKind::Exponential, domain)?,
            Family::Hedging => Self::Hedging(HedgingBox::deserialize(domain)?),
            Family::HestonEuropean => Self::HestonEuropean(HestonBox::deserialize(domain)?),
            Family::HestonAmerican => Self::HestonAmerican(HestonBox::deserialize(domain)?),
        };
        let checked = match &problem {
            Self::European(domain) | Self::American(domain) => domain.check(),
            Self::Allocation(policy) => policy.check(),
            Self::Hedging(domain) => domain.check(),
            Self::HestonEuropean(domain) if domain.sharpness.is_some() => {
                Err("box.sharpness is only for the heston_american family".into())
            }
            Self::HestonEuropean(domain) => domain.check(),
            Self::HestonAmerican(domain)
                if domain.rate.low.min(domain.dividend_yield.low) < 0.0 =>
            {
                Err("box.rate and box.dividend_yield must not be negative for this family".into())
            }
            Self::HestonAmerican(domain) => domain.check(),
        };
        checked.map(|()| problem).map_err(serde::de::Error::custom)
    }

    /// The family.
    pub fn family(&self) -> Family {
        match self {
            Self::European(_) => Family::European,
            Self::American(_) => Family::American,
            Self::Allocation(policy) => policy.utility.into(),
            Self::Hedging(_) => Family::Hedging,
            Self::HestonEuropean(_) => Family::HestonEuropean,
            Self::HestonAmerican(_) => Family::HestonAmerican,
        }
    }

    /// How many inputs and outputs the network has.
    pub fn network_shape(&self) -> (usize, usize) {
        match self {
            Self::European(_) => european::SHAPE,
            Self::American(_) => american::SHAPE,
            Self::Allocation(_) => allocation::SHAPE,
            Self::Hedging(_) => hedging::SHAPE,
            Self::HestonEuropean(_) => heston_european::SHAPE,
            Self::HestonAmerican(_) => heston_american::SHAPE,
        }
    }

    /// The same for the frozen network, if the family has one.
    pub fn frozen_shape(&self) -> Option<(usize, usize)> {
        matches!(self, Self::HestonAmerican(_)).then_some(heston_european::SHAPE)
    }

    /// The names of a model file's inputs and of its outputs.
    pub fn signature(&self) -> (&'static [&'static str], &'static [&'static str]) {
        match self {
            Self::European(_) | Self::American(_) => (&surface::INPUTS, &["price", "delta"]),
            Self::Allocation(policy) => (policy.utility.inputs(), &["fraction", "amount"]),
            Self::Hedging(domain) => (domain.inputs(), &["lower", "upper", "target"]),
            Self::HestonEuropean(_) | Self::HestonAmerican(_) => {
                (&heston::INPUTS, &["price", "delta"])
            }
        }
    }

    /// The function that a model file computes: the outputs, or NaN outside the box.
    pub fn standalone<T: Real>(&self, inputs: &[T], network: &impl Differentiable<T>) -> Vec<T> {
        let (outputs, covered) = match self {
            Self::European(domain) => surface::standalone::<European, T>(domain, inputs, network),
            Self::American(domain) => surface::standalone::<American, T>(domain, inputs, network),
            Self::Allocation(policy) => policy.standalone(inputs, network),
            Self::Hedging(domain) => domain.standalone(inputs, network),
            Self::HestonEuropean(domain) => {
                heston::standalone::<HestonEuropean, T>(domain, inputs, network)
            }
            Self::HestonAmerican(domain) => {
                heston::standalone::<HestonAmerican, T>(domain, inputs, network)
            }
        };
        outputs
            .into_iter()
            .map(|output| T::select(covered, output, output.constant(f64::NAN)))
            .collect()
    }

    /// A model file's inputs at the point of the box whose coordinates, from 0 to 1, `share` yields.
    pub fn inputs_at(&self, mut share: impl FnMut() -> f64) -> Vec<f64> {
        match self {
            Self::European(domain) | Self::American(domain) => {
                domain.option_at(std::array::from_fn(|_| share()), 3.0).to_array().to_vec()
            }
            Self::Allocation(policy) => {
                let fields = policy.investor_at(std::array::from_fn(|_| share())).to_array();
                fields[fields.len() - policy.utility.inputs().len()..].to_vec()
            }
            Self::Hedging(domain) => {
                domain.exposure_at(std::array::from_fn(|_| share())).to_array().to_vec()
            }
            Self::HestonEuropean(domain) | Self::HestonAmerican(domain) => {
                domain.option_at(std::array::from_fn(|_| share())).to_array().to_vec()
            }
        }
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn is_call_or_put<T: Real>(sign: T) -> T::Mask {
    Range::new(1.0, 1.0).contains(sign.abs())
}

/// Whether all of a policy's conditions hold.
fn all_hold<T: Real, const N: usize>(conditions: [(T::Mask, Error); N]) -> T::Mask {
    conditions[1..].iter().fold(conditions[0].0, |all, (holds, _)| all & *holds)
}

impl Serialize for Problem {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::European(domain) | Self::American(domain) => domain.serialize(serializer),
            Self::Allocation(policy) => policy.domain.serialize(serializer),
            Self::Hedging(domain) => domain.serialize(serializer),
            Self::HestonEuropean(domain) | Self::HestonAmerican(domain) => {
                domain.serialize(serializer)
            }
        }
    }
}

impl From<UtilityKind> for Family {
    fn from(utility: UtilityKind) -> Self {
        match utility {
            UtilityKind::Log => Self::LogUtility,
            UtilityKind::Power => Self::PowerUtility,
            UtilityKind::Exponential => Self::ExponentialUtility,
        }
    }
}
