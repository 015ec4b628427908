//! The list of families.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize};

use super::{Facts, Problem, Role};

/// Passes every family to a macro: its name in Rust, its name in files, and the item that describes it
/// here and, under the same path, in the trainer. Those with a model in the library come first.
#[macro_export]
macro_rules! families {
    ($each:ident) => {
        $each! {
            /** European prices under Black-Scholes. */ European european = european::FAMILY;
            /** American prices under Black-Scholes. */ American american = american::FAMILY;
            /** The portfolio policy for log utility. */ LogUtility log_utility = allocation::LOG;
            /** The portfolio policy for power utility. */ PowerUtility power_utility = allocation::POWER;
            /** The portfolio policy for exponential utility. */ ExponentialUtility exponential_utility = allocation::EXPONENTIAL;
            /** The no-trade band for hedging under costs. */ Hedging hedging = hedging::FAMILY;
            /** European prices under Heston. */ HestonEuropean heston_european = heston_european::FAMILY;
            /** American prices under Heston. */ HestonAmerican heston_american = heston_american::FAMILY;
            /** The no-trade band for a whole book. */ BookHedging book_hedging = book_hedging::FAMILY;
            ;
            /** European prices under dynamics that the config writes down. */ Dynamics dynamics = dynamics::FAMILY;
        }
    };
}

macro_rules! register {
    ($($(#[$doc:meta])* $variant:ident $name:ident = $module:ident::$item:ident;)* ; $($own:tt)*) => {
        impl Family {
            /// The families with a model in the library.
            pub const SHIPPED: [Self; [$(Self::$variant),*].len()] = [$(Self::$variant),*];
        }
        register! { $($(#[$doc])* $variant $name = $module::$item;)* $($own)* }
    };
    ($($(#[$doc:meta])* $variant:ident $name:ident = $module:ident::$item:ident;)*) => {
        /// What a model answers. An engine holds one model of each family, and of `dynamics` one of each name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Family {
            $($(#[$doc])* $variant,)*
        }

        impl Family {
            /// Every family.
            pub const ALL: [Self; [$(Self::$variant),*].len()] = [$(Self::$variant),*];

            /// The name in configs and model files.
            pub fn name(self) -> &'static str {
                [$(stringify!($name)),*][self as usize]
            }

            fn facts(self) -> &'static Facts {
                [$(&super::$module::$item.facts),*][self as usize]
            }

            /// Reads a box, and refuses an impossible one by name.
            #[doc(hidden)]
            pub fn with_box<'de, D: Deserializer<'de>>(self, domain: D) -> Result<Problem, D::Error> {
                let formulas = match self {
                    $(Self::$variant => (super::$module::$item.with_box)(Deserialize::deserialize(domain)?),)*
                };
                Ok(Problem { family: self, formulas: formulas.map_err(serde::de::Error::custom)? })
            }
        }
    };
}
families!(register);

impl Family {
    /// The family with this name.
    pub fn named(name: &str) -> Option<Self> {
        name.parse().ok()
    }

    /// The revision of the compiled formula. A file of an earlier one is run from its own graph.
    pub fn revision(self) -> u32 {
        self.facts().revision
    }

    /// Which queries its models answer.
    pub fn role(self) -> Role {
        self.facts().role
    }

    /// How many inputs and outputs its network has. Under `dynamics` the inputs depend on the equations.
    pub fn shape(self) -> (usize, usize) {
        self.facts().shape
    }

    /// The family whose network is frozen into its models, if any.
    pub fn builds_on(self) -> Option<Self> {
        self.facts().builds_on
    }
}

impl std::str::FromStr for Family {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let unknown = || {
            format!("{name:?} is not one of the families {}", Self::ALL.map(Self::name).join(", "))
        };
        Self::ALL.into_iter().find(|family| family.name() == name).ok_or_else(unknown)
    }
}

impl fmt::Display for Family {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
