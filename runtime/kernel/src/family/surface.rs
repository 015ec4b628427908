//! What the Black-Scholes price surfaces share: their inputs, their box and their Greeks.

use std::any::Any;
use std::fmt::Debug;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use bsnn_core::number::{Jet, Real};
use bsnn_core::option::{Greeks, Vanilla};
use bsnn_core::{Input, Task};
use serde::{Deserialize, Serialize};

use super::{
    Differentiable, Formula, Formulas, Network, OnJets, Range, is_call_or_put, only_where,
};
use crate::fused::{Kernel, Rows};
use crate::graph::{Expr, Recorded};

/// In the order of [`Vanilla`]'s fields.
const INPUTS: &[Input] = {
    use Input::*;
    &[Type, Spot, Strike, Expiry, Rate, DividendYield, Vol]
};

/// Spots and strikes that a surface takes: any for which the powers of their ratio that a second
/// derivative forms still fit in a double.
pub const PRICES: Range = Range::new(1e-40, 1e40);

/// The markets that a surface covers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SurfaceBox {
    /// Years to expiry.
    pub expiry: Range,
    /// The volatility.
    pub vol: Range,
    /// The interest rate.
    pub rate: Range,
    /// The dividend yield.
    pub dividend_yield: Range,
}

impl SurfaceBox {
    /// Whether the option is inside.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn contains<T: Real>(&self, option: &Vanilla<T>) -> T::Mask {
        self.expiry.contains(option.expiry)
            & self.vol.contains(option.vol)
            & self.rate.contains(option.rate)
            & self.dividend_yield.contains(option.dividend_yield)
            & PRICES.contains(option.spot)
            & PRICES.contains(option.strike)
    }

    /// The option at a point of the unit cube. `deviations` is how far the spot may stray from the
    /// strike, in standard deviations beyond the drift.
    pub fn option_at(
        &self,
        [kind, expiry, vol, rate, dividend_yield, spot]: [f64; 6],
        deviations: f64,
    ) -> Vanilla<f64> {
        let mut option = Vanilla {
            sign: if kind < 0.5 { -1.0 } else { 1.0 },
            spot: 100.0,
            strike: 100.0,
            expiry: self.expiry.root_at(expiry),
            rate: self.rate.at(rate),
            dividend_yield: self.dividend_yield.at(dividend_yield),
            vol: self.vol.log_at(vol),
        };
        let drift = (option.rate - option.dividend_yield).abs() * option.expiry;
        option.spot *= ((2.0 * spot - 1.0) * (deviations * option.deviation() + drift)).exp();
        option
    }

    /// Checks the box, and puts a surface over it.
    pub(super) fn under(self, surface: impl Surface) -> Result<Arc<dyn Formulas>, String> {
        self.expiry.check("expiry", Range::new(1e-9, 100.0))?;
        self.vol.check("vol", Range::new(1e-3, 10.0))?;
        self.rate.check("rate", Range::new(-1.0, 1.0))?;
        self.dividend_yield.check("dividend_yield", Range::new(-1.0, 1.0))?;
        Ok(Arc::new(Over(surface, self)))
    }
}

/// A formula for the price of a call or put.
pub trait Surface: Copy + Debug + Send + Sync + RefUnwindSafe + 'static {
    /// The price of an option that the surface covers.
    fn price<T: Real>(option: &Vanilla<T>, network: &impl Network<T>) -> T;

    /// Whether the surface answers for this option.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn covers<T: Real>(domain: &SurfaceBox, option: &Vanilla<T>) -> T::Mask {
        domain.contains(option)
    }

    /// Moves Greeks that the network's error has pushed past a no-arbitrage bound back onto it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn bound<T: Real>(_option: &Vanilla<T>, greeks: Greeks<T>) -> Greeks<T> {
        greeks
    }

    /// The price and its derivatives.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn greeks<T: Real>(option: &Vanilla<T>, network: &impl Differentiable<T>) -> Greeks<T> {
        let jets = Vanilla::<Jet<T, 4, 1>> {
            // A relative move keeps the derivatives of the size of the price.
            spot: Jet::moving(option.spot, 0, option.spot),
            vol: Jet::variable(option.vol, 1),
            rate: Jet::variable(option.rate, 2),
            dividend_yield: Jet::variable(option.dividend_yield, 3),
            ..held_fixed(option)
        };
        let price = Self::price(&jets, &OnJets(*network));
        let (vega, rho, dividend_rho) = (price.slope(1), price.slope(2), price.slope(3));
        let greeks = Greeks {
            price: price.value,
            delta: price.slope(0) / option.spot,
            gamma: price.second() / (option.spot * option.spot),
            vega,
            theta: option.theta_from_scaling(vega, rho, dividend_rho),
            rho,
            dividend_rho,
        };
        Self::bound(option, greeks)
    }
}

/// The option as jets that do not move.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn held_fixed<T: Real, const N: usize, const C: usize>(
    option: &Vanilla<T>,
) -> Vanilla<Jet<T, N, C>> {
    Vanilla {
        sign: Jet::fixed(option.sign),
        spot: Jet::fixed(option.spot),
        strike: Jet::fixed(option.strike),
        expiry: Jet::fixed(option.expiry),
        rate: Jet::fixed(option.rate),
        dividend_yield: Jet::fixed(option.dividend_yield),
        vol: Jet::fixed(option.vol),
    }
}

/// A surface over a box. As a formula, its outputs are those of the task that has so many.
#[derive(Debug)]
pub(super) struct Over<S, Domain>(pub S, pub Domain);

impl<S: Surface> Formula<7, 1> for Over<S, SurfaceBox> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Real>(&self, inputs: [T; 7], network: &impl Differentiable<T>) -> [T; 1] {
        let option = Vanilla::from_array(inputs);
        only_where(S::covers(&self.1, &option), [S::price(&option, network)])
    }
}

impl<S: Surface> Formula<7, 7> for Over<S, SurfaceBox> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Real>(&self, inputs: [T; 7], network: &impl Differentiable<T>) -> [T; 7] {
        let option = Vanilla::from_array(inputs);
        only_where(S::covers(&self.1, &option), S::greeks(&option, network).to_array())
    }
}

impl<S: Surface> Formulas for Over<S, SurfaceBox> {
    fn any_domain(&self) -> &dyn Any {
        &self.1
    }

    fn json(&self) -> serde_json::Result<String> {
        serde_json::to_string(&self.1)
    }

    fn signature(&self) -> (Vec<&str>, &'static [&'static str]) {
        (super::names(INPUTS), &Greeks::NAMES[..2])
    }

    fn inputs_at(&self, share: &mut dyn FnMut() -> f64) -> Vec<f64> {
        self.1.option_at(std::array::from_fn(|_| share()), 3.0).to_array().to_vec()
    }

    fn record<'t>(&self, inputs: &[Expr<'t>], network: &Recorded<'t>) -> (Vec<Expr<'t>>, Expr<'t>) {
        super::only_with_files();
        let option = Vanilla::from_array(std::array::from_fn(|i| inputs[i]));
        let Greeks { price, delta, .. } = S::greeks(&option, network);
        (vec![price, delta], is_call_or_put(option.sign) & S::covers(&self.1, &option))
    }

    fn run(&self, kernel: &Kernel<'_>, task: Task, rows: Rows<'_>) {
        match task {
            Task::Value => kernel.run::<7, 1>(self, rows),
            _ => kernel.run::<7, 7>(self, rows),
        }
    }
}
