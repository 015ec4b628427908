//! An option as the solvers take it.

use bsnn_core::option::{Heston, HestonOption, Vanilla};
use bsnn_core::{Dividend, Output, Values};

/// A dividend that is paid within this share of the option's life is paid before the spot can move by
/// more than a grid's own error.
const IMMINENT: f64 = 1e-11;

/// A checked option and its market.
#[derive(Clone, Copy)]
pub struct Claim<'a> {
    /// The terms. Under Heston its vol is not read.
    pub option: Vanilla<f64>,
    /// Whether it may be exercised before expiry.
    pub american: bool,
    /// Heston's parameters, if that is the model.
    pub heston: Option<&'a Heston>,
    /// From [`Dividend::scheduled`].
    pub dividends: &'a [Dividend],
}

impl Claim<'_> {
    /// The price at infinite vol, which no price exceeds.
    pub fn ceiling(&self) -> f64 {
        let put = self.option.as_put();
        let discount = (-put.rate * put.expiry).exp();
        put.strike * if self.american { discount.max(1.0) } else { discount }
    }

    /// The variance of the log spot at expiry.
    pub fn variance(&self) -> f64 {
        let Vanilla { vol, expiry, .. } = self.option;
        self.heston.map_or(vol * vol * expiry, |heston| {
            HestonOption::new(self.option, heston).total_variance()
        })
    }

    /// Whether only the spot at expiry matters, and that is the forward times a martingale.
    pub fn is_european_on_the_forward(&self) -> bool {
        self.dividends.is_empty() && !(self.american && self.option.may_exercise_early())
    }

    pub(crate) fn is_imminent(&self, dividend: &Dividend) -> bool {
        dividend.time <= IMMINENT * self.option.expiry
    }

    /// The values if the option is held, unless exercising it now is better.
    pub(crate) fn or_exercised(&self, held: Values) -> Values {
        match self.american && held[Output::Price] < self.option.exercise_value() {
            true => crate::exercised(&self.option),
            false => held,
        }
    }
}
