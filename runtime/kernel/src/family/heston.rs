//! What the Heston surfaces share: their inputs, their box and their derivatives.

use std::any::Any;
use std::fmt::Debug;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use bsnn_core::number::{Jet, Real};
use bsnn_core::option::{Greeks, HestonOption, Vanilla};
use bsnn_core::{Input, Task};
use serde::{Deserialize, Serialize};

use super::surface::{Over, PRICES, held_fixed};
use super::{
    Differentiable, Formula, Formulas, Network, OnJets, Range, is_call_or_put, only_where,
};
use crate::fused::{Kernel, Rows};
use crate::graph::{Expr, Recorded};

/// In the order of [`HestonOption::to_array`].
const INPUTS: &[Input] = {
    use Input::*;
    &[
        Type,
        Spot,
        Strike,
        Expiry,
        Rate,
        DividendYield,
        Variance,
        MeanReversion,
        LongVariance,
        VolOfVol,
        Correlation,
    ]
};

/// The markets that a Heston surface covers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HestonBox {
    /// ln(spot/strike), in square roots of the expected total variance.
    pub deviations: Range,
    /// Years to expiry.
    pub expiry: Range,
    /// The interest rate.
    pub rate: Range,
    /// The dividend yield.
    pub dividend_yield: Range,
    /// v.
    pub variance: Range,
    /// κ.
    pub mean_reversion: Range,
    /// θ.
    pub long_variance: Range,
    /// ξ.
    pub vol_of_vol: Range,
    /// ρ.
    pub correlation: Range,
    /// The [wildness](HestonOption::wildness). Errors grow quickly with it, so a limit leaves the
    /// few hardest markets to the solver.
    #[serde(default = "any_wildness")]
    pub wildness: Range,
    /// For Americans, the [sharpness](HestonOption::sharpness), which is limited for the same reason.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sharpness: Option<Range>,
}

fn any_wildness() -> Range {
    Range::new(0.0, 1e6)
}

impl HestonBox {
    /// The ranges of the five parameters, in their order.
    pub fn parameters(&self) -> [Range; 5] {
        [self.variance, self.mean_reversion, self.long_variance, self.vol_of_vol, self.correlation]
    }

    /// Whether the option is inside.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn contains<T: Real>(&self, option: &HestonOption<T>) -> T::Mask {
        let Vanilla { spot, strike, expiry, rate, dividend_yield, .. } = option.terms;
        let distance = (spot / strike).ln() / option.total_variance().sqrt();
        let mut tame = self.wildness.contains(option.wildness());
        if let Some(range) = self.sharpness {
            tame = tame & range.contains(option.sharpness());
        }
        tame & self.deviations.forgiving().contains(distance)
            & self.expiry.contains(expiry)
            & self.rate.contains(rate)
            & self.dividend_yield.contains(dividend_yield)
            & self.variance.forgiving().contains(option.variance)
            & self.mean_reversion.contains(option.mean_reversion)
            & self.long_variance.forgiving().contains(option.long_variance)
            & self.vol_of_vol.contains(option.vol_of_vol)
            & self.correlation.contains(option.correlation)
            & PRICES.contains(spot)
            & PRICES.contains(strike)
    }

    /// The option at a point of the unit cube.
    pub fn option_at(
        &self,
        [
            kind,
            spot,
            expiry,
            rate,
            dividend_yield,
            variance,
            mean_reversion,
            long_variance,
            vol_of_vol,
            correlation,
        ]: [f64; 10],
    ) -> HestonOption<f64> {
        let mut option = HestonOption::from_array([
            if kind < 0.5 { -1.0 } else { 1.0 },
            100.0,
            100.0,
            self.expiry.root_at(expiry),
            self.rate.at(rate),
            self.dividend_yield.at(dividend_yield),
            self.variance.root_at(variance),
            self.mean_reversion.at(mean_reversion),
            self.long_variance.root_at(long_variance),
            self.vol_of_vol.at(vol_of_vol),
            self.correlation.at(correlation),
        ]);
        option.terms.spot *= (self.deviations.at(spot) * option.total_variance().sqrt()).exp();
        option
    }

    /// Checks the box, and puts a surface over it.
    pub(super) fn under(self, surface: impl HestonSurface) -> Result<Arc<dyn Formulas>, String> {
        self.deviations.check("deviations", Range::new(-8.0, 8.0))?;
        self.expiry.check("expiry", Range::new(1e-4, 30.0))?;
        self.rate.check("rate", Range::new(-1.0, 1.0))?;
        self.dividend_yield.check("dividend_yield", Range::new(-1.0, 1.0))?;
        self.variance.check("variance", Range::new(1e-4, 4.0))?;
        self.mean_reversion.check("mean_reversion", Range::new(0.0, 50.0))?;
        self.long_variance.check("long_variance", Range::new(1e-4, 4.0))?;
        self.vol_of_vol.check("vol_of_vol", Range::new(0.01, 5.0))?;
        for (name, range) in [("wildness", Some(self.wildness)), ("sharpness", self.sharpness)] {
            let range = range.unwrap_or_else(any_wildness);
            range.check(name, any_wildness())?;
            if range.low > 0.0 || range.high < 0.1 {
                return Err(format!("box.{name} must run from 0 to at least 0.1"));
            }
        }
        self.correlation.check("correlation", Range::new(-0.999, 0.999))?;
        Ok(Arc::new(Over(surface, self)))
    }
}

/// The option as jets that do not move.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn at_rest<T: Real, const N: usize, const C: usize>(
    option: &HestonOption<T>,
) -> HestonOption<Jet<T, N, C>> {
    HestonOption {
        terms: held_fixed(&option.terms),
        variance: Jet::fixed(option.variance),
        mean_reversion: Jet::fixed(option.mean_reversion),
        long_variance: Jet::fixed(option.long_variance),
        vol_of_vol: Jet::fixed(option.vol_of_vol),
        correlation: Jet::fixed(option.correlation),
    }
}

/// The option moving with its log spot, √variance and passing time, along directions 0, 1 and 2.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn in_motion<T: Real, const N: usize>(
    option: &HestonOption<T>,
) -> HestonOption<Jet<T, N, 1>> {
    let (Vanilla { spot, expiry, .. }, mut jets) = (option.terms, at_rest(option));
    jets.terms.spot = Jet::moving(spot, 0, spot);
    jets.variance = Jet::moving(option.variance, 1, option.variance.sqrt() * 2.0);
    jets.terms.expiry = Jet::moving(expiry, 2, expiry.constant(-1.0));
    jets
}

/// The Greeks of a price computed from [`in_motion`].
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn greeks_from<T: Real, const N: usize>(
    price: &Jet<T, N, 1>,
    spot: T,
    rho: T,
    dividend_rho: T,
) -> Greeks<T> {
    Greeks {
        price: price.value,
        delta: price.slope(0) / spot,
        gamma: price.second() / (spot * spot),
        vega: price.slope(1),
        theta: price.slope(2),
        rho,
        dividend_rho,
    }
}

/// A formula for the price of a call or put under Heston.
pub trait HestonSurface: Copy + Debug + Send + Sync + RefUnwindSafe + 'static {
    /// [`Formula::WIDE`], for the derivatives.
    const WIDE: bool = true;

    /// The price of an option in the box.
    fn price<T: Real>(option: &HestonOption<T>, network: &impl Network<T>) -> T;

    /// The price and its derivatives, with vega against √variance.
    fn greeks<T: Real>(option: &HestonOption<T>, network: &impl Differentiable<T>) -> Greeks<T>;
}

impl<S: HestonSurface> Formula<11, 1> for Over<S, HestonBox> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Real>(&self, inputs: [T; 11], network: &impl Differentiable<T>) -> [T; 1] {
        let option = HestonOption::from_array(inputs);
        only_where(self.1.contains(&option), [S::price(&option, network)])
    }
}

impl<S: HestonSurface> Formula<11, 7> for Over<S, HestonBox> {
    const WIDE: bool = S::WIDE;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Real>(&self, inputs: [T; 11], network: &impl Differentiable<T>) -> [T; 7] {
        let option = HestonOption::from_array(inputs);
        only_where(self.1.contains(&option), S::greeks(&option, network).to_array())
    }
}

impl<S: HestonSurface> Formula<11, 6> for Over<S, HestonBox> {
    const WIDE: bool = S::WIDE;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Real>(&self, inputs: [T; 11], network: &impl Differentiable<T>) -> [T; 6] {
        let option = HestonOption::from_array(inputs);
        let jets = HestonOption::<Jet<T, 5, 0>> {
            terms: held_fixed(&option.terms),
            variance: Jet::variable(option.variance, 0),
            mean_reversion: Jet::variable(option.mean_reversion, 1),
            long_variance: Jet::variable(option.long_variance, 2),
            vol_of_vol: Jet::variable(option.vol_of_vol, 3),
            correlation: Jet::variable(option.correlation, 4),
        };
        let price = S::price(&jets, &OnJets(*network));
        only_where(
            self.1.contains(&option),
            [
                price.value,
                price.slope(0),
                price.slope(1),
                price.slope(2),
                price.slope(3),
                price.slope(4),
            ],
        )
    }
}

impl<S: HestonSurface> Formulas for Over<S, HestonBox> {
    fn any_domain(&self) -> &dyn Any {
        &self.1
    }

    fn json(&self) -> serde_json::Result<String> {
        serde_json::to_string(&self.1)
    }

    fn signature(&self) -> (&'static [Input], &'static [&'static str]) {
        (INPUTS, &Greeks::NAMES[..2])
    }

    fn inputs_at(&self, share: &mut dyn FnMut() -> f64) -> Vec<f64> {
        self.1.option_at(std::array::from_fn(|_| share())).to_array().to_vec()
    }

    fn record<'t>(&self, inputs: &[Expr<'t>], network: &Recorded<'t>) -> (Vec<Expr<'t>>, Expr<'t>) {
        if !cfg!(feature = "recording") {
            unreachable!("this build only serves models");
        }
        let option = HestonOption::from_array(std::array::from_fn(|i| inputs[i]));
        let Greeks { price, delta, .. } = S::greeks(&option, network);
        (vec![price, delta], is_call_or_put(option.terms.sign) & self.1.contains(&option))
    }

    fn run(&self, kernel: &Kernel<'_>, task: Task, rows: Rows<'_>) {
        match task {
            Task::Value => kernel.run::<11, 1>(self, rows),
            Task::Sensitivities => kernel.run::<11, 6>(self, rows),
            _ => kernel.run::<11, 7>(self, rows),
        }
    }
}
