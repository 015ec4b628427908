//! The gate: the one place that says which methods may take a query.
//!
//! It names every field of a query, with no `..`, so a new one does not compile until it is routed here.
//! Past the gate, formulas see only a [`Flat`] and solvers only a [`Claim`].

use std::hint::{cold_path, select_unpredictable};

use bsnn_core::option::{Heston, HestonOption, Parameters, Vanilla};
use bsnn_core::{Dividend, Output, Point, Values};
use bsnn_solvers::{Claim, Curve, Curves, ExDate};

use super::Engine;
use super::query::{Carry, Contract, Dynamics, Exercise, Query};

/// An option in a market that a few numbers describe: all that a closed form or a network can take.
#[derive(Clone, Copy)]
pub(super) struct Flat<'a> {
    pub option: Vanilla<f64>,
    pub american: bool,
    pub heston: Option<&'a Heston>,
    /// Whether the yield is the rate, and moves with it.
    pub future: bool,
}

/// A query, by the methods that may take it.
#[derive(Clone, Copy)]
pub(super) enum Route<'a> {
    /// Its formula if that covers it, and otherwise a solver.
    Flat(Flat<'a>),
    /// A solver, which adds the lists to the flat market; or a formula, once [`Flat::folded`] allows it.
    Scheduled(Flat<'a>, Lists<'a>),
    /// The user's own model that these parameters name, and nothing else. Its claim has the carry, and no vol.
    Own(Flat<'a>, Lists<'a>, &'a Parameters),
}

/// What a market has beyond a few numbers.
#[derive(Clone, Copy)]
pub(super) struct Lists<'a> {
    dividends: &'a [Dividend],
    proportional_dividends: &'a [Point],
    rate_curve: &'a [Point],
    yield_curve: &'a [Point],
    vol_curve: &'a [Point],
}

impl<'a> Query<'a> {
    #[inline(always)]
    pub fn route(&self) -> Route<'a> {
        let Self {
            contract: Contract { option_type, exercise, strike, expiry },
            carry:
                Carry {
                    spot,
                    rate,
                    dividend_yield,
                    dividends,
                    proportional_dividends,
                    rate_curve,
                    yield_curve,
                    future,
                },
            dynamics,
        } = *self;
        let (vol, vol_curve, heston) = match dynamics {
            Dynamics::BlackScholes { vol, vol_curve } => (vol, vol_curve, None),
            Dynamics::Heston(heston) => (0.0, &[][..], Some(heston)),
            Dynamics::Own(_) => (0.0, &[][..], None),
        };
        let american = match exercise {
            Exercise::European => false,
            Exercise::American => true,
        };
        // A future costs nothing to hold, like a share that yields the rate.
        let dividend_yield = if future { rate } else { dividend_yield };
        let option =
            Vanilla { sign: option_type.sign(), spot, strike, expiry, rate, dividend_yield, vol };
        let flat = Flat { option, american, heston, future };
        let yield_curve = if future { rate_curve } else { yield_curve };
        let lists = Lists { dividends, proportional_dividends, rate_curve, yield_curve, vol_curve };
        match dynamics {
            Dynamics::Own(parameters) => Route::Own(flat, lists, parameters),
            _ if lists.are_empty() => Route::Flat(flat),
            _ => Route::Scheduled(flat, lists),
        }
    }
}

impl Lists<'_> {
    #[inline(always)]
    pub fn are_empty(&self) -> bool {
        let Self { dividends, proportional_dividends, rate_curve, yield_curve, vol_curve } = self;
        dividends.len()
            | proportional_dividends.len()
            | rate_curve.len()
            | yield_curve.len()
            | vol_curve.len()
            == 0
    }
}

impl<'a> Route<'a> {
    /// The flat part of the market.
    #[inline(always)]
    pub fn flat(&self) -> &Flat<'a> {
        let (Self::Flat(flat) | Self::Scheduled(flat, _) | Self::Own(flat, ..)) = self;
        flat
    }

    /// Whether the methods for Black-Scholes may take it.
    pub fn is_black_scholes(&self) -> bool {
        self.flat().heston.is_none() && !matches!(self, Self::Own(..))
    }

    /// Calls `action` on the query as the solvers take it.
    #[inline(always)]
    pub fn as_claim<R>(&self, action: impl FnOnce(&Claim<'_>) -> R) -> R {
        let Flat { mut option, american, heston, future: _ } = *self.flat();
        let (Self::Scheduled(_, lists) | Self::Own(_, lists, _)) = *self else {
            return action(&Claim::flat(option, american, heston));
        };
        let Lists { dividends, proportional_dividends, rate_curve, yield_curve, vol_curve } = lists;
        let [(mean_rate, rate), (mean_yield, dividend_yield), (_, vol)] =
            [Curve::of_rates(rate_curve), Curve::of_rates(yield_curve), Curve::of_vols(vol_curve)]
                .map(|curve| curve.until(option.expiry));
        option.rate += mean_rate;
        option.dividend_yield += mean_yield;
        let curves = Curves { rate, dividend_yield, vol };
        ExDate::of(dividends, proportional_dividends, option.expiry, |ex_dates| {
            action(&Claim { option, american, heston, ex_dates, curves })
        })
    }
}

impl Flat<'_> {
    /// The flat option that is worth as much as this one's claim, if there is one: nothing in its lists falls
    /// within its life, or only its forward matters.
    #[inline]
    pub fn folded(&self, claim: &Claim<'_>) -> Option<Self> {
        match claim.is_flat() {
            true => Some(Self { option: claim.option, ..*self }),
            false => {
                claim.as_flat_european().map(|option| Self { option, american: false, ..*self })
            }
        }
    }

    /// Whether it may be worth more than the European.
    #[inline(always)]
    pub fn may_exercise_early(&self) -> bool {
        self.american & self.option.may_exercise_early()
    }

    /// Whether exercise earns next to no interest. The boundary then moves by far more than the rate does, and
    /// deep in the money a network that has the price right has the rhos wrong. Under Heston the test leaves out
    /// the strike, so that a smile has no seam.
    #[inline(always)]
    fn is_ill_conditioned(&self) -> bool {
        let Vanilla { sign, rate, dividend_yield, .. } = self.option;
        let earned = select_unpredictable(sign > 0.0, dividend_yield, rate);
        (earned > 0.0) & (earned < 0.003) && self.american && {
            let put = self.option.as_put();
            match self.heston {
                Some(_) => earned < 2e-4,
                None => {
                    put.spot
                        < put.strike * if put.dividend_yield.abs() < 0.004 { 0.8 } else { 0.25 }
                }
            }
        }
    }

    /// The inputs of a Heston formula.
    #[inline(always)]
    pub fn heston_inputs(&self) -> [f64; 11] {
        self.heston
            .map_or([f64::NAN; 11], |heston| HestonOption::new(self.option, heston).to_array())
    }

    /// Whether a method's Greeks are the query's own, with no need of [`Flat::adjusted`].
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        !self.future
    }

    /// The query's values, from those that a method gave.
    pub fn adjusted(&self, mut values: Values) -> Values {
        if self.future {
            values[Output::Rho] += std::mem::take(&mut values[Output::DividendRho]);
        }
        values
    }
}

/// What prices a flat option on lanes: one of the four kinds of surface, Black's formula, or nothing.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Formula(u8);

/// cbindgen:ignore
impl Formula {
    pub const COUNT: usize = 6;
    pub const BLACK: Self = Self(4);
    const NONE: Self = Self(5);

    #[inline(always)]
    pub const fn surface(american: bool, heston: bool) -> Self {
        Self(american as u8 + 2 * heston as u8)
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT as u8).map(Self)
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

impl Engine {
    /// The formula to try first. Each says itself whether it covers an option.
    #[inline(always)]
    pub(super) fn formula(&self, flat: &Flat<'_>) -> Formula {
        if flat.is_ill_conditioned() {
            cold_path();
            return Formula::NONE;
        }
        // Calls, puts and exercise styles come in any order, so these tests are combined without branches.
        let (early, heston) = (flat.may_exercise_early(), flat.heston.is_some());
        let learned_european =
            !flat.american & self.surface(Formula::surface(false, false)).is_some();
        select_unpredictable(
            early | heston | learned_european,
            Formula::surface(early, heston),
            Formula::BLACK,
        )
    }
}
