//! Portfolio policies: the fraction of wealth to hold in one stock, the rest earning the rate.
//!
//! Measured in variance time σ²τ and in money at the horizon, the problem has three inputs: the
//! excess drift per unit of variance, the relative risk aversion at today's wealth, and the
//! variance left. The network maps those to a fraction, which is then kept within its bounds.

use std::any::Any;
use std::sync::Arc;

use bsnn_core::number::{Real, asinh};
use bsnn_core::{Error, Input, Task, ensure};
use serde::{Deserialize, Serialize};

use super::{Descriptor, Differentiable, Facts, Formula, Formulas, Network, Range, Role};
use crate::fused::{Kernel, Rows};
use crate::graph::{Expr, Recorded};

const FACTS: Facts = Facts { revision: 1, role: Role::Policy, shape: (3, 1), builds_on: None };
pub(super) static LOG: Descriptor<AllocationBox> =
    Descriptor { facts: FACTS, with_box: |domain| domain.under(UtilityKind::Log) };
pub(super) static POWER: Descriptor<AllocationBox> =
    Descriptor { facts: FACTS, with_box: |domain| domain.under(UtilityKind::Power) };
pub(super) static EXPONENTIAL: Descriptor<AllocationBox> =
    Descriptor { facts: FACTS, with_box: |domain| domain.under(UtilityKind::Exponential) };

/// Any positive, finite wealth.
const WEALTH: Range = Range::new(f64::MIN_POSITIVE, 1e300);

/// A family of utility functions of terminal wealth x.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UtilityKind {
    /// ln x.
    Log,
    /// xᵖ/p.
    Power,
    /// (1 − e^−αx)/α.
    Exponential,
}

/// An investor and the market, as numbers.
#[derive(Clone, Copy, Debug)]
pub struct Investor<T> {
    /// The exponent p or the risk aversion α; zero for log utility.
    pub parameter: T,
    /// Wealth now.
    pub wealth: T,
    /// Years until wealth is judged.
    pub horizon: T,
    /// The stock's expected return.
    pub drift: T,
    /// The stock's volatility.
    pub vol: T,
    /// The interest rate.
    pub rate: T,
}

impl<T: Real> Investor<T> {
    /// From the fields in order.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn from_array([parameter, wealth, horizon, drift, vol, rate]: [T; 6]) -> Self {
        Self { parameter, wealth, horizon, drift, vol, rate }
    }

    /// The fields in order.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn to_array(self) -> [T; 6] {
        [self.parameter, self.wealth, self.horizon, self.drift, self.vol, self.rate]
    }

    /// From a model file's inputs, which for log utility lack the parameter.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn from_inputs(inputs: &[T]) -> Self {
        let mut fields = [inputs[0].constant(0.0); 6];
        fields[6 - inputs.len()..].copy_from_slice(inputs);
        Self::from_array(fields)
    }

    /// The three numbers that the best fraction depends on.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn scaled(&self, utility: UtilityKind) -> ScaledInvestor<T> {
        let variance = self.vol * self.vol;
        ScaledInvestor {
            excess_drift: (self.drift - self.rate) / variance,
            aversion: match utility {
                UtilityKind::Log | UtilityKind::Power => -self.parameter + 1.0,
                UtilityKind::Exponential => {
                    self.parameter * self.wealth * (self.rate * self.horizon).exp()
                }
            },
            variance: variance * self.horizon,
        }
    }
}

/// An investor's problem without units.
#[derive(Clone, Copy, Debug)]
pub struct ScaledInvestor<T> {
    /// (μ − r)/σ².
    pub excess_drift: T,
    /// −xU″/U′ at the wealth x that holding only cash would reach.
    pub aversion: T,
    /// σ²τ.
    pub variance: T,
}

impl<T: Real> ScaledInvestor<T> {
    /// The fraction in the stock, before its bounds.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn unbounded_fraction(&self, network: &impl Network<T>) -> T {
        let features = [
            asinh(self.excess_drift * 5.0) * 0.8 - 1.2,
            self.aversion.ln() - 0.3,
            self.variance * 2.0 - 0.5,
        ];
        let [output] = network.call(features);
        output + 0.5
    }
}

/// The investors and markets that a policy covers, and the positions it may take.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AllocationBox {
    /// The exponent; power utility only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exponent: Option<Range>,
    /// Risk aversion × wealth; exponential utility only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub risk_aversion_times_wealth: Option<Range>,
    /// Years until wealth is judged.
    pub horizon: Range,
    /// The stock's expected return.
    pub drift: Range,
    /// The stock's volatility.
    pub vol: Range,
    /// The interest rate.
    pub rate: Range,
    /// The fraction of wealth in the stock: below 0 is a short sale, above 1 is leverage.
    #[serde(default = "long_only")]
    pub fraction: Range,
}

fn long_only() -> Range {
    Range::new(0.0, 1.0)
}

/// A portfolio policy's problem.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Allocation {
    /// The utility.
    pub utility: UtilityKind,
    /// The box.
    pub domain: AllocationBox,
}

impl Allocation {
    fn preference(&self) -> Range {
        self.domain
            .exponent
            .or(self.domain.risk_aversion_times_wealth)
            .unwrap_or(Range::new(0.0, 0.0))
    }

    /// Each condition on the inputs, with the error for breaking it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn conditions<T: Real>(&self, investor: &Investor<T>) -> [(T::Mask, Error); 6] {
        let preference = match self.utility {
            UtilityKind::Exponential => (
                self.preference().forgiving().contains(investor.parameter * investor.wealth),
                Error::RiskAversionOutsideBox,
            ),
            _ => (self.preference().contains(investor.parameter), Error::ExponentOutsideBox),
        };
        [
            (WEALTH.contains(investor.wealth), Error::InvalidWealth),
            preference,
            (self.domain.horizon.contains(investor.horizon), Error::HorizonOutsideBox),
            (self.domain.drift.contains(investor.drift), Error::DriftOutsideBox),
            (self.domain.vol.contains(investor.vol), Error::VolOutsideBox),
            (self.domain.rate.contains(investor.rate), Error::RateOutsideBox),
        ]
    }

    /// `Ok` if the policy covers the investor, or else the input at fault.
    #[inline]
    pub fn admit(&self, investor: &Investor<f64>) -> Result<(), Error> {
        self.conditions(investor).into_iter().try_for_each(|(holds, error)| ensure(holds, error))
    }

    /// The investor at a point of the unit cube.
    pub fn investor_at(&self, [preference, horizon, drift, vol, rate]: [f64; 5]) -> Investor<f64> {
        let (wealth, range) = (100.0, self.preference());
        Investor {
            parameter: match self.utility {
                UtilityKind::Exponential => range.log_at(preference) / wealth,
                _ => range
                    .clamp(1.0 - Range::new(1.0 - range.high, 1.0 - range.low).log_at(preference)),
            },
            wealth,
            horizon: self.domain.horizon.at(horizon),
            drift: self.domain.drift.at(drift),
            vol: self.domain.vol.at(vol),
            rate: self.domain.rate.at(rate),
        }
    }
}

impl AllocationBox {
    /// Checks the box, and puts a policy over it.
    fn under(self, utility: UtilityKind) -> Result<Arc<dyn Formulas>, String> {
        let (power, exponential) =
            (utility == UtilityKind::Power, utility == UtilityKind::Exponential);
        Range::check_if(
            self.exponent,
            power,
            "exponent",
            Range::new(-50.0, 0.99),
            "power utility",
        )?;
        Range::check_if(
            self.risk_aversion_times_wealth,
            exponential,
            "risk_aversion_times_wealth",
            Range::new(0.01, 50.0),
            "exponential utility",
        )?;
        self.horizon.check("horizon", Range::new(0.0, 100.0))?;
        self.drift.check("drift", Range::new(-1.0, 1.0))?;
        self.vol.check("vol", Range::new(0.01, 5.0))?;
        self.rate.check("rate", Range::new(-1.0, 1.0))?;
        self.fraction.check("fraction", Range::new(-10.0, 10.0))?;
        Ok(Arc::new(Allocation { utility, domain: self }))
    }
}

impl<const I: usize> Formula<I, 2> for Allocation {
    /// The fraction and the amount in the stock.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Real>(&self, inputs: [T; I], network: &impl Differentiable<T>) -> [T; 2] {
        let investor = Investor::from_inputs(&inputs);
        let fraction =
            self.domain.fraction.clamp(investor.scaled(self.utility).unbounded_fraction(network));
        [fraction, fraction * investor.wealth]
    }
}

impl Formulas for Allocation {
    fn any_domain(&self) -> &dyn Any {
        self
    }

    fn json(&self) -> serde_json::Result<String> {
        serde_json::to_string(&self.domain)
    }

    fn signature(&self) -> (Vec<&str>, &'static [&'static str]) {
        use Input::*;
        let inputs: &[_] = match self.utility {
            UtilityKind::Log => &[Wealth, Horizon, Drift, Vol, Rate],
            UtilityKind::Power => &[Exponent, Wealth, Horizon, Drift, Vol, Rate],
            UtilityKind::Exponential => &[RiskAversion, Wealth, Horizon, Drift, Vol, Rate],
        };
        (super::names(inputs), &["fraction", "amount"])
    }

    fn inputs_at(&self, share: &mut dyn FnMut() -> f64) -> Vec<f64> {
        let fields = self.investor_at(std::array::from_fn(|_| share())).to_array();
        fields[fields.len() - self.signature().0.len()..].to_vec()
    }

    fn record<'t>(&self, inputs: &[Expr<'t>], network: &Recorded<'t>) -> (Vec<Expr<'t>>, Expr<'t>) {
        super::only_with_files();
        let investor = Investor::from_inputs(inputs);
        let outputs = self.evaluate(investor.to_array(), network);
        (outputs.to_vec(), super::all_hold::<Expr<'t>, _>(self.conditions(&investor)))
    }

    fn run(&self, kernel: &Kernel<'_>, _: Task, rows: Rows<'_>) {
        match self.utility {
            UtilityKind::Log => kernel.run::<5, 2>(self, rows),
            _ => kernel.run::<6, 2>(self, rows),
        }
    }

    fn admit_inputs(&self, inputs: &[f64]) -> Result<(), Error> {
        self.admit(&Investor::from_inputs(inputs))
    }

    fn range_of(&self, error: Error) -> Option<Range> {
        match error {
            Error::ExponentOutsideBox => self.domain.exponent,
            Error::RiskAversionOutsideBox => self.domain.risk_aversion_times_wealth,
            Error::HorizonOutsideBox => Some(self.domain.horizon),
            Error::DriftOutsideBox => Some(self.domain.drift),
            Error::VolOutsideBox => Some(self.domain.vol),
            Error::RateOutsideBox => Some(self.domain.rate),
            _ => None,
        }
    }
}
