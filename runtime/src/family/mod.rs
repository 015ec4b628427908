//! Families of models. A family is its features, its box, and the formula that turns a network's
//! outputs into a price or a position, written once for the trainer, the model file and the kernel.

pub mod allocation;
pub mod american;
mod domain;
pub mod european;
mod network;
pub mod surface;

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use domain::Range;
pub use network::{Differentiable, Formula, MAX_DEPTH, MAX_WIDTH, Network, OnJets, activation};

use crate::number::Real;
use allocation::{Allocation, AllocationBox, UtilityKind};
use american::American;
use european::European;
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
}

impl Family {
    /// Every family.
    pub const ALL: [Self; 5] = [Self::European, Self::American, Self::LogUtility, Self::PowerUtility, Self::ExponentialUtility];

    /// The name in configs and model files.
    pub fn name(self) -> &'static str {
        match self {
            Self::European => "european",
            Self::American => "american",
            Self::LogUtility => "log_utility",
            Self::PowerUtility => "power_utility",
            Self::ExponentialUtility => "exponential_utility",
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
}

impl Problem {
    /// Reads a family's box, and refuses an impossible one by name.
    pub fn read<'de, D: Deserializer<'de>>(family: Family, domain: D) -> Result<Self, D::Error> {
        let allocation = |utility, domain| AllocationBox::deserialize(domain).map(|domain| Self::Allocation(Allocation { utility, domain }));
        let problem = match family {
            Family::European => Self::European(SurfaceBox::deserialize(domain)?),
            Family::American => Self::American(SurfaceBox::deserialize(domain)?),
            Family::LogUtility => allocation(UtilityKind::Log, domain)?,
            Family::PowerUtility => allocation(UtilityKind::Power, domain)?,
            Family::ExponentialUtility => allocation(UtilityKind::Exponential, domain)?,
        };
        let checked = match &problem {
            Self::European(domain) | Self::American(domain) => domain.check(),
            Self::Allocation(policy) => policy.check(),
        };
        checked.map(|()| problem).map_err(serde::de::Error::custom)
    }

    /// The family.
    pub fn family(&self) -> Family {
        match self {
            Self::European(_) => Family::European,
            Self::American(_) => Family::American,
            Self::Allocation(policy) => policy.utility.into(),
        }
    }

    /// How many inputs and outputs the network has.
    pub fn network_shape(&self) -> (usize, usize) {
        match self {
            Self::European(_) => european::SHAPE,
            Self::American(_) => american::SHAPE,
            Self::Allocation(_) => allocation::SHAPE,
        }
    }

    /// The names of a model file's inputs and of its outputs.
    pub fn signature(&self) -> (&'static [&'static str], &'static [&'static str]) {
        match self {
            Self::European(_) | Self::American(_) => (&surface::INPUTS, &["price", "delta"]),
            Self::Allocation(policy) => (policy.utility.inputs(), &["fraction", "amount"]),
        }
    }

    /// The function that a model file computes: the outputs, or NaN outside the box.
    pub fn standalone<T: Real>(&self, inputs: &[T], network: &impl Differentiable<T>) -> Vec<T> {
        let (outputs, covered) = match self {
            Self::European(domain) => surface::standalone::<European, T>(domain, inputs, network),
            Self::American(domain) => surface::standalone::<American, T>(domain, inputs, network),
            Self::Allocation(policy) => policy.standalone(inputs, network),
        };
        outputs.into_iter().map(|output| T::select(covered, output, output.constant(f64::NAN))).collect()
    }

    /// A model file's inputs at the point of the box whose coordinates, from 0 to 1, `share` yields.
    pub fn inputs_at(&self, mut share: impl FnMut() -> f64) -> Vec<f64> {
        match self {
            Self::European(domain) | Self::American(domain) => domain.option_at(std::array::from_fn(|_| share()), 3.0).to_array().to_vec(),
            Self::Allocation(policy) => {
                let fields = policy.investor_at(std::array::from_fn(|_| share())).to_array();
                fields[fields.len() - policy.utility.inputs().len()..].to_vec()
            }
        }
    }
}

impl Serialize for Problem {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::European(domain) | Self::American(domain) => domain.serialize(serializer),
            Self::Allocation(policy) => policy.domain.serialize(serializer),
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
