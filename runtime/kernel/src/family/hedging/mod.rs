//! Hedging a European option under proportional costs: the band of positions inside which not to trade.
//!
//! In money at expiry the rate drops out, and a put is a call less one share. So the band is found
//! for one call, in forward terms, in the units of its delta. With cost c, s = σ√τ, n trades left,
//! A = risk aversion × forward × |quantity| and outputs o of the network, each edge lies at
//!
//! ```text
//! N(d) ± [(1.5·c·φ(d)²/(A·s²))^⅓·exp(o₁) + c/(A·s²)·exp(o₂)]          d = d₁ + o₀
//! ```
//!
//! The first width is Whalley and Wilmott's (1997). The second is the position that is not worth
//! unwinding before expiry, which matters far from the strike, where theirs shrinks to nothing.

mod domain;
mod exposure;

pub use domain::{HedgingBox, Risk, VarianceProcess};
pub use exposure::{Exposure, ScaledExposure};

use std::any::Any;
use std::sync::Arc;

use bsnn_core::number::{Real, both, square};
use bsnn_core::{Error, Input, Task};

use super::{Descriptor, Differentiable, Facts, Formula, Formulas, Network, Range, Role};
use crate::fused::{Kernel, Rows};
use crate::graph::{Expr, Recorded};

pub(super) static FAMILY: Descriptor<HedgingBox> = Descriptor {
    facts: Facts { revision: 1, role: Role::Policy, shape: (7, 5), builds_on: None },
    with_box: |domain| domain.check().map(|()| Arc::new(domain) as _),
};

/// With less deviation left than this, the band is that at this deviation: many options wide.
const LEAST_DEVIATION: f64 = 1e-4;
/// Spots further from the strike than this get the band at this ratio, which is already as wide or
/// as narrow as a position can be.
const MONEYNESS: Range = Range::new(1e-30, 1e30);
/// Expected shortfall has no risk aversion. This stands in for it, as a scale for the starting widths.
pub const NOMINAL_AVERSION: f64 = 30.0;

impl HedgingBox {
    /// The standard deviation of the log spot at expiry.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn deviation<T: Real>(&self, variance: T, expiry: T) -> T {
        let total = match self.heston {
            None => variance * expiry,
            Some(VarianceProcess { mean_reversion, long_variance, .. }) => {
                let lasting = (-(expiry * -mean_reversion).exp() + 1.0) * mean_reversion.recip();
                (variance - long_variance) * lasting + expiry * long_variance
            }
        };
        total.max(total.constant(square(LEAST_DEVIATION))).sqrt()
    }

    /// The exposure without units.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn scaled<T: Real>(&self, exposure: &Exposure<T>) -> ScaledExposure<T> {
        let Exposure { expiry, level, rebalance, cost, quantity, .. } = *exposure;
        let one = expiry.constant(1.0);
        ScaledExposure {
            log_forward: exposure
                .rate
                .times_plus(expiry, MONEYNESS.clamp(exposure.spot / exposure.strike).ln()),
            expiry,
            variance: if self.heston.is_some() { level } else { level * level },
            rebalance,
            cost,
            aversion: if self.risk.has_aversion() {
                exposure.risk_aversion * exposure.strike * quantity.abs()
            } else {
                one.constant(NOMINAL_AVERSION)
            },
            side: T::select(quantity.is_above_zero(), one, -one),
        }
    }

    /// The call's delta, and the band's lower and upper edges.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn band<T: Real>(&self, call: &ScaledExposure<T>, network: &impl Network<T>) -> [T; 3] {
        let s = self.deviation(call.variance, call.expiry);
        let d1 = call.log_forward.times_plus(s.recip(), s * 0.5);
        let [log_cost, log_risk] = both!(ln, call.cost * s.recip(), call.aversion * s);
        let period = (call.rebalance / call.expiry.max(call.rebalance)).sqrt();
        let features = [
            d1 * 2.5 / d1.times_plus(d1, s.constant(9.0)).sqrt(),
            period * 2.5 - 0.8,
            s * 4.0 - 0.8,
            log_cost * 0.5 + 2.0,
            log_risk * 0.5,
            call.side * 0.5,
            match self.heston {
                None => (call.aversion * s * period).min(s.constant(4.0)) * 1.2 - 0.6,
                Some(process) => {
                    (call.variance - process.long_variance)
                        / (call.variance + process.long_variance)
                }
            },
        ];
        let [shift, near_low, far_low, near_high, far_high] = network.call(features);
        // Both widths in logarithms. The constant is ln(1.5/2π)/3, less 0.4 for trading at intervals.
        let far = log_cost - log_risk - call.log_forward;
        let d = d1 + shift;
        let near = (far - d * d).times_plus(s.constant(1.0 / 3.0), s.constant(-0.88));
        let centre = d.normal_cdf();
        let [near_low, near_high] = both!(exp, near + near_low, near + near_high);
        let [far_low, far_high] = both!(exp, far + far_low, far + far_high);
        [d1.normal_cdf(), centre - near_low - far_low, centre + near_high + far_high]
    }
}

/// A band in the units of a call's delta, as shares to hold against the exposure.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn in_shares<T: Real>(exposure: &Exposure<T>, low: T, high: T) -> [T; 3] {
    let put_shift = (exposure.sign - 1.0) * 0.5;
    let (one, other) =
        (-exposure.quantity * (low + put_shift), -exposure.quantity * (high + put_shift));
    let (lower, upper) = (one.min(other), one.max(other));
    [lower, upper, exposure.position.max(lower).min(upper)]
}

impl Formula<11, 3> for HedgingBox {
    /// The lower edge, the upper edge and the target, in shares.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Real>(&self, inputs: [T; 11], network: &impl Differentiable<T>) -> [T; 3] {
        let exposure = Exposure::from_array(inputs);
        let [_, low, high] = self.band(&self.scaled(&exposure), network);
        in_shares(&exposure, low, high)
    }
}

impl Formulas for HedgingBox {
    fn any_domain(&self) -> &dyn Any {
        self
    }

    fn json(&self) -> serde_json::Result<String> {
        serde_json::to_string(self)
    }

    fn signature(&self) -> (Vec<&str>, &'static [&'static str]) {
        use Input::*;
        let inputs = match self.heston {
            None => &[
                Type,
                Spot,
                Strike,
                Expiry,
                Vol,
                Rate,
                Cost,
                RiskAversion,
                Rebalance,
                Quantity,
                Position,
            ],
            Some(_) => &[
                Type,
                Spot,
                Strike,
                Expiry,
                Variance,
                Rate,
                Cost,
                RiskAversion,
                Rebalance,
                Quantity,
                Position,
            ],
        };
        (super::names(inputs), &["lower", "upper", "target"])
    }

    fn inputs_at(&self, share: &mut dyn FnMut() -> f64) -> Vec<f64> {
        self.exposure_at(std::array::from_fn(|_| share())).to_array().to_vec()
    }

    fn record<'t>(&self, inputs: &[Expr<'t>], network: &Recorded<'t>) -> (Vec<Expr<'t>>, Expr<'t>) {
        super::only_with_files();
        let inputs = std::array::from_fn(|i| inputs[i]);
        let outputs = self.evaluate(inputs, network);
        (
            outputs.to_vec(),
            super::all_hold::<Expr<'t>, _>(self.conditions(&Exposure::from_array(inputs))),
        )
    }

    fn run(&self, kernel: &Kernel<'_>, _: Task, rows: Rows<'_>) {
        kernel.run(self, rows);
    }

    fn admit_inputs(&self, inputs: &[f64]) -> Result<(), Error> {
        self.admit(&Exposure::from_array(std::array::from_fn(|i| inputs[i])))
    }

    fn range_of(&self, error: Error) -> Option<Range> {
        match error {
            Error::VolOutsideBox => self.vol,
            Error::VarianceOutsideBox => self.variance,
            Error::RiskAversionOutsideBox => self.aversion,
            Error::CostOutsideBox => Some(self.cost),
            Error::RateOutsideBox => Some(self.rate),
            Error::RebalanceOutsideBox => Some(self.rebalance),
            Error::ExpiryOutsideBox => Some(self.expiry),
            Error::TradesOutsideBox => Some(self.trades),
            Error::StepRiskOutsideBox => Some(self.step_risk),
            _ => None,
        }
    }
}
