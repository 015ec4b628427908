//! What the Heston surfaces share: their inputs and their derivatives.

use std::any::Any;
use std::fmt::Debug;
use std::panic::RefUnwindSafe;

use bsnn_core::number::{Jet, Real};
use bsnn_core::option::{Greeks, HestonOption, Vanilla};
use bsnn_core::{Input, Task};

pub use super::heston_box::{Annual, HestonBox, Markets, Scaled};
pub use super::heston_handover::{Doubt, Handover};
use super::surface::{Over, held_fixed};
use super::{Differentiable, Formula, Formulas, Network, OnJets, is_call_or_put, only_where};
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
    /// Whether its derivatives are very much code. Then only its Greeks are compiled for whole blocks, and not in the
    /// light library, which has no such sensitivities either.
    const LARGE: bool;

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
    const WIDE: bool = !S::LARGE || cfg!(feature = "files");

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Real>(&self, inputs: [T; 11], network: &impl Differentiable<T>) -> [T; 7] {
        let option = HestonOption::from_array(inputs);
        only_where(self.1.contains(&option), S::greeks(&option, network).to_array())
    }
}

impl<S: HestonSurface> Formula<11, 6> for Over<S, HestonBox> {
    const WIDE: bool = !S::LARGE && cfg!(feature = "files");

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

    fn signature(&self) -> (Vec<&str>, &'static [&'static str]) {
        (super::names(INPUTS), &Greeks::NAMES[..2])
    }

    fn inputs_at(&self, share: &mut dyn FnMut() -> f64) -> Vec<f64> {
        self.1.option_at(std::array::from_fn(|_| share())).to_array().to_vec()
    }

    fn record<'t>(&self, inputs: &[Expr<'t>], network: &Recorded<'t>) -> (Vec<Expr<'t>>, Expr<'t>) {
        super::only_with_files();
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
