//! What a caller can ask of an option, and the sets in which the methods compute it.

use std::ops::{Index, IndexMut};

use crate::option::Greeks;

/// A price or one of its derivatives, per unit, with every other input held fixed. The numbers are
/// the C ABI's and are never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[non_exhaustive]
pub enum Output {
    /// The present value of one option.
    Price = 1,
    /// Against the spot.
    Delta = 2,
    /// The second derivative against the spot.
    Gamma = 3,
    /// Against the vol, or under Heston the square root of the variance.
    Vega = 4,
    /// The change per year of passing time.
    Theta = 5,
    /// Against the rate.
    Rho = 6,
    /// Against the dividend yield.
    DividendRho = 7,
    /// Against Heston's variance.
    ByVariance = 8,
    /// Against Heston's mean reversion.
    ByMeanReversion = 9,
    /// Against Heston's long variance.
    ByLongVariance = 10,
    /// Against Heston's vol of vol.
    ByVolOfVol = 11,
    /// Against Heston's correlation.
    ByCorrelation = 12,
    /// Delta's derivative against the vol.
    Vanna = 13,
    /// Vega's derivative against the vol.
    Volga = 14,
    /// Delta's change per year of passing time.
    Charm = 15,
    /// Against a factor on every cash dividend: divide by 100 for a rise of 1% in all.
    ByDividends = 16,
    /// An American's value if exercised now, less its value if it cannot be for a day. Above zero,
    /// it is best exercised tonight.
    WaitingCost = 17,
    /// Against the first parameter of a model of your own.
    ByParameter1 = 18,
    /// Against the second.
    ByParameter2 = 19,
    /// Against the third.
    ByParameter3 = 20,
    /// Against the fourth.
    ByParameter4 = 21,
    /// Against the fifth.
    ByParameter5 = 22,
    /// Against the sixth.
    ByParameter6 = 23,
    /// Against the seventh.
    ByParameter7 = 24,
    /// Against the eighth.
    ByParameter8 = 25,
    /// Against the ninth.
    ByParameter9 = 26,
    /// Against the tenth.
    ByParameter10 = 27,
}
use Output::*;

/// Each output in the order of its number, with its name.
const TABLE: [(Output, &str); 27] = [
    (Price, "price"),
    (Delta, "delta"),
    (Gamma, "gamma"),
    (Vega, "vega"),
    (Theta, "theta"),
    (Rho, "rho"),
    (DividendRho, "dividend_rho"),
    (ByVariance, "by_variance"),
    (ByMeanReversion, "by_mean_reversion"),
    (ByLongVariance, "by_long_variance"),
    (ByVolOfVol, "by_vol_of_vol"),
    (ByCorrelation, "by_correlation"),
    (Vanna, "vanna"),
    (Volga, "volga"),
    (Charm, "charm"),
    (ByDividends, "by_dividends"),
    (WaitingCost, "waiting_cost"),
    (ByParameter1, "by_parameter_1"),
    (ByParameter2, "by_parameter_2"),
    (ByParameter3, "by_parameter_3"),
    (ByParameter4, "by_parameter_4"),
    (ByParameter5, "by_parameter_5"),
    (ByParameter6, "by_parameter_6"),
    (ByParameter7, "by_parameter_7"),
    (ByParameter8, "by_parameter_8"),
    (ByParameter9, "by_parameter_9"),
    (ByParameter10, "by_parameter_10"),
];

impl Output {
    /// The price and the standard Greeks.
    pub const STANDARD: &[Self] = Task::Greeks.outputs();
    /// The derivatives against Heston's parameters.
    pub const BY_HESTON: &[Self] = Task::Sensitivities.outputs().split_at(1).1;
    /// The further Greeks under Black-Scholes.
    pub const HIGHER: &[Self] = Task::Higher.outputs().split_at(1).1;

    /// The derivatives against the parameters of a model of your own, in the model's order.
    pub const BY_PARAMETERS: &[Self] = Task::Parameters.outputs().split_at(1).1;

    /// Every output.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        TABLE.iter().map(|(output, _)| *output)
    }

    /// The output with a number.
    #[inline]
    pub fn from_code(code: u32) -> Option<Self> {
        TABLE.get((code as usize).wrapping_sub(1)).map(|(output, _)| *output)
    }

    /// The output with a name.
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|output| output.name() == name)
    }

    /// Its name as a column.
    pub fn name(self) -> &'static str {
        TABLE[self as usize - 1].1
    }
}

/// A set of outputs that a method computes in one pass. The price comes first in each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    /// The price alone; of a policy, all that it gives.
    Value,
    /// The standard Greeks.
    Greeks,
    /// The derivatives against Heston's parameters.
    Sensitivities,
    /// The further Greeks under Black-Scholes.
    Higher,
    /// The derivatives against the parameters of a model of your own.
    Parameters,
}

impl Task {
    /// Every task, each after those whose outputs it includes.
    pub const ALL: [Self; 5] =
        [Self::Value, Self::Greeks, Self::Sensitivities, Self::Higher, Self::Parameters];

    /// What it computes, in order.
    pub const fn outputs(self) -> &'static [Output] {
        match self {
            Self::Value => &[Price],
            Self::Greeks => &[Price, Delta, Gamma, Vega, Theta, Rho, DividendRho],
            Self::Higher => &[Price, Vanna, Volga, Charm, ByDividends],
            Self::Parameters => &[
                Price,
                ByParameter1,
                ByParameter2,
                ByParameter3,
                ByParameter4,
                ByParameter5,
                ByParameter6,
                ByParameter7,
                ByParameter8,
                ByParameter9,
                ByParameter10,
            ],
            Self::Sensitivities => {
                &[Price, ByVariance, ByMeanReversion, ByLongVariance, ByVolOfVol, ByCorrelation]
            }
        }
    }
}

/// A number for each output. One that was not computed is NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Values([f64; TABLE.len()]);

impl Values {
    /// None computed.
    pub const UNKNOWN: Self = Self([f64::NAN; _]);

    /// These values, but with `numbers` for `outputs`.
    #[inline(always)]
    #[must_use]
    pub fn with(mut self, outputs: &[Output], numbers: &[f64]) -> Self {
        outputs.iter().zip(numbers).for_each(|(&output, &number)| self[output] = number);
        self
    }

    /// The price and the standard Greeks.
    #[inline(always)]
    pub fn greeks(&self) -> Greeks {
        Greeks::from_array(std::array::from_fn(|index| self[Output::STANDARD[index]]))
    }
}

impl From<Greeks> for Values {
    #[inline(always)]
    fn from(greeks: Greeks) -> Self {
        Self::UNKNOWN.with(Output::STANDARD, &greeks.to_array())
    }
}

impl Index<Output> for Values {
    type Output = f64;
    #[inline(always)]
    fn index(&self, output: Output) -> &f64 {
        &self.0[output as usize - 1]
    }
}

impl IndexMut<Output> for Values {
    #[inline(always)]
    fn index_mut(&mut self, output: Output) -> &mut f64 {
        &mut self.0[output as usize - 1]
    }
}
