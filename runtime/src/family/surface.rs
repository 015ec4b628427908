//! What the Black-Scholes price surfaces share: their inputs, their box and their Greeks.

use serde::{Deserialize, Serialize};

use super::{Differentiable, Formula, Network, OnJets, Range};
use crate::number::{Greeks, Jet, Real, Vanilla};

/// The names of a surface's inputs, in the order of [`Vanilla`]'s fields.
pub const INPUTS: [&str; 7] = ["type", "spot", "strike", "expiry", "rate", "dividend_yield", "vol"];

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

    pub(super) fn check(&self) -> Result<(), String> {
        self.expiry.check("expiry", Range::new(1e-9, 100.0))?;
        self.vol.check("vol", Range::new(1e-3, 10.0))?;
        self.rate.check("rate", Range::new(-1.0, 1.0))?;
        self.dividend_yield.check("dividend_yield", Range::new(-1.0, 1.0))
    }
}

/// A formula for the price of a call or put.
pub trait Surface: Copy {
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

/// A surface's price, for the kernel.
pub struct PriceOf<S>(pub S);

impl<S: Surface> Formula<7, 1> for PriceOf<S> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Real>(&self, inputs: [T; 7], network: &impl Differentiable<T>) -> [T; 1] {
        [S::price(&Vanilla::from_array(inputs), network)]
    }
}

/// A surface's price and Greeks, for the kernel.
pub struct GreeksOf<S>(pub S);

impl<S: Surface> Formula<7, 7> for GreeksOf<S> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Real>(&self, inputs: [T; 7], network: &impl Differentiable<T>) -> [T; 7] {
        S::greeks(&Vanilla::from_array(inputs), network).to_array()
    }
}

/// Price and delta as a model file yields them, and whether the surface covers the inputs.
pub(super) fn standalone<S: Surface, T: Real>(
    domain: &SurfaceBox,
    inputs: &[T],
    network: &impl Differentiable<T>,
) -> (Vec<T>, T::Mask) {
    let option = Vanilla::from_array(std::array::from_fn(|i| inputs[i]));
    let greeks = S::greeks(&option, network);
    (
        vec![greeks.price, greeks.delta],
        super::is_call_or_put(option.sign) & S::covers(domain, &option),
    )
}
