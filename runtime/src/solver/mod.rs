//! Closed forms and classical methods. They share nothing with the networks, so they can both
//! certify them and answer where no network may.

mod boundary;
mod deterministic;
pub mod heston;
mod lattice;
mod linear;
mod premium;
mod quadrature;

pub use boundary::{log_boundary, log_boundary_at_expiry};
pub use deterministic::value as deterministic;
pub use lattice::MAX_DEVIATION as MAX_LATTICE_DEVIATION;
pub use linear::solve as solve_linear;

use crate::error::Error;
use crate::number::{Black, Greeks, Instructions, Vanilla};

/// The most cash dividends in one market.
pub const MAX_DIVIDENDS: usize = 1_000;

/// A cash dividend. It drops the spot by its amount on its date, but not below zero.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Dividend {
    /// Years until the share goes ex-dividend. It counts if this is above zero and not after expiry.
    pub time: f64,
    /// The cash for each share.
    pub amount: f64,
}

impl Dividend {
    /// Whether it affects an option with this expiry.
    #[inline]
    pub fn counts(&self, expiry: f64) -> bool {
        self.amount > 0.0 && self.time > 0.0 && self.time <= expiry
    }

    /// Calls `action` on the dividends that count, in order of time, with those on one date merged.
    /// They are kept on the stack, since a query with no vol is exact and may not allocate.
    pub(crate) fn scheduled<R>(
        dividends: &[Self],
        expiry: f64,
        action: impl FnOnce(&[Self]) -> R,
    ) -> R {
        if dividends.is_empty() {
            return action(dividends);
        }
        let mut buffer = [Self { time: 0.0, amount: 0.0 }; MAX_DIVIDENDS];
        let mut count = 0;
        for dividend in dividends.iter().filter(|dividend| dividend.counts(expiry)) {
            match buffer[..count].binary_search_by(|other| other.time.total_cmp(&dividend.time)) {
                Ok(place) => buffer[place].amount += dividend.amount,
                Err(place) => {
                    buffer.copy_within(place..count, place + 1);
                    (buffer[place], count) = (*dividend, count + 1);
                }
            }
        }
        action(&buffer[..count])
    }
}

/// An option as the solvers take it. Under Heston its vol is not read.
#[derive(Clone, Copy)]
pub struct Claim<'a> {
    pub option: Vanilla<f64>,
    pub american: bool,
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
}

/// Black's formula for any positive spot and strike, even if their ratio overflows.
pub fn european(option: &Vanilla<f64>) -> Greeks {
    let ratio = option.spot / option.strike;
    let log_moneyness =
        if ratio.is_normal() { ratio.ln() } else { option.spot.ln() - option.strike.ln() };
    Black::with_log_moneyness(option, log_moneyness).greeks()
}

/// An option that is exercised now.
fn exercised(option: &Vanilla<f64>) -> Greeks {
    Greeks { price: option.exercise_value(), delta: option.sign, ..Greeks::default() }
}

/// Solves a claim that has no closed form. Vega and the rhos are left out without `sensitivities`.
pub fn solve(
    instructions: Instructions,
    claim: &Claim<'_>,
    sensitivities: bool,
) -> Result<Greeks, Error> {
    let option = &claim.option;
    let plain = claim.dividends.is_empty();
    let by_integral = (plain && option.as_put().rate >= 0.0)
        .then(|| premium::american(instructions, option, sensitivities));
    let mut greeks = match by_integral.flatten() {
        Some(greeks) => greeks,
        None => lattice::value(instructions, claim, sensitivities, 1.0)?,
    };
    // Numerical error must not carry a result past a no-arbitrage bound.
    if claim.american {
        let held = Claim { american: false, ..*claim };
        let floor = |sensitivities| {
            if plain { Ok(european(option)) } else { solve(instructions, &held, sensitivities) }
        };
        if greeks.price < floor(false)?.price {
            greeks = floor(sensitivities)?;
        }
        if greeks.price < option.exercise_value() {
            greeks = exercised(option);
        }
    }
    greeks.price = greeks.price.clamp(0.0, claim.ceiling());
    Ok(if plain { greeks.within_american_bounds(option) } else { greeks })
}

#[cfg(test)]
mod tests;
