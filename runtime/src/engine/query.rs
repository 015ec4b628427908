//! What a caller asks about an option, and the checks that a query must pass.

use bsnn_core::option::Heston;
use bsnn_core::{Dividend, Error, Input, MAX_DIVIDENDS, ensure};

/// The right to buy or to sell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OptionType {
    /// The right to buy at the strike.
    Call,
    /// The right to sell at the strike.
    Put,
}

impl OptionType {
    /// Each type, in the order of the words of [`Input::Type`].
    pub const ALL: [Self; 2] = [Self::Call, Self::Put];

    /// +1 for a call, −1 for a put.
    #[inline]
    pub fn sign(self) -> f64 {
        [1.0, -1.0][self as usize]
    }
}

/// When the holder may exercise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exercise {
    /// At expiry.
    European,
    /// At any time up to expiry.
    American,
}

impl Exercise {
    /// Each style, in the order of the words of [`Input::Exercise`].
    pub const ALL: [Self; 2] = [Self::European, Self::American];
}

/// A vanilla option on one share.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Contract {
    /// Call or put.
    pub option_type: OptionType,
    /// European or American.
    pub exercise: Exercise,
    /// The strike.
    pub strike: f64,
    /// Years to expiry.
    pub expiry: f64,
}

/// The underlying and its market. Rates are continuously compounded decimals: 0.05 is 5%.
///
/// Later releases add fields, so end a literal with `..Market::default()`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Market<'a> {
    /// The price of the underlying.
    pub spot: f64,
    /// The interest rate.
    pub rate: f64,
    /// The dividend yield.
    pub dividend_yield: f64,
    /// The Black-Scholes volatility.
    pub vol: f64,
    /// Heston's parameters, in place of `vol`, which must then be zero.
    pub heston: Option<&'a Heston>,
    /// Cash dividends, in any order.
    pub dividends: &'a [Dividend],
    /// Whether the underlying is a future, whose price is `spot`. It then has no yield and no dividends,
    /// and rho holds that price fixed.
    pub future: bool,
}

impl Contract {
    /// One share, as the option that is worth the spot: a call with no strike that expires now.
    pub const SHARE: Self = Self {
        option_type: OptionType::Call,
        exercise: Exercise::European,
        strike: 0.0,
        expiry: 0.0,
    };

    /// Whether a position's type, as desks write it, means the share itself.
    pub fn names_a_share(word: &str) -> bool {
        ["stock", "share", "shares"].iter().any(|name| name.eq_ignore_ascii_case(word))
    }
}

/// A row of a batch. An `Err` stands for a row that the caller could not read, and is passed through.
pub type Row<'a> = Result<(Contract, Market<'a>), Error>;

/// A contract in a market, checked. Only the gate may take it apart.
#[derive(Clone, Copy)]
pub(super) struct Query<'a> {
    pub contract: Contract,
    pub carry: Carry<'a>,
    pub dynamics: Dynamics<'a>,
}

/// What decides the forward and the discount.
#[derive(Clone, Copy)]
pub(super) struct Carry<'a> {
    pub spot: f64,
    pub rate: f64,
    pub dividend_yield: f64,
    /// Empty unless one of them counts.
    pub dividends: &'a [Dividend],
    pub future: bool,
}

/// How the spot moves about its forward.
#[derive(Clone, Copy)]
pub(super) enum Dynamics<'a> {
    BlackScholes { vol: f64 },
    Heston(&'a Heston),
}

impl<'a> Query<'a> {
    #[inline(always)]
    pub fn new(contract: &Contract, market: &Market<'a>) -> Result<Self, Error> {
        let Market { spot, rate, dividend_yield, vol, heston, dividends, future } = *market;
        let expiry = contract.expiry;
        Input::Spot.check(spot)?;
        Input::Strike.check(contract.strike)?;
        Input::Expiry.check(expiry)?;
        for (input, value) in [(Input::Rate, rate), (Input::DividendYield, dividend_yield)] {
            // Over a long life a negative one compounds beyond what a double holds.
            input.check(value).and(input.check((value * expiry).min(0.0)))?;
        }
        Input::Vol.check(vol)?;
        let dynamics = match heston {
            Some(heston) => ensure(vol == 0.0, Error::VolAndHeston)
                .and(check_heston(heston))
                .map(|()| Dynamics::Heston(heston))?,
            None => Dynamics::BlackScholes { vol },
        };
        ensure(
            !future || dividend_yield == 0.0 && dividends.is_empty(),
            Error::FutureWithDividends,
        )?;
        let dividends = if dividends.is_empty() { dividends } else { checked(dividends, expiry)? };
        Ok(Self {
            contract: *contract,
            carry: Carry { spot, rate, dividend_yield, dividends, future },
            dynamics,
        })
    }

    #[inline(always)]
    pub fn of_row(row: Row<'a>) -> Result<Self, Error> {
        let (contract, market) = row?;
        Self::new(&contract, &market)
    }

    /// The same contract and carry under Black-Scholes.
    #[inline(always)]
    pub fn at_vol(&self, vol: f64) -> Self {
        Self { dynamics: Dynamics::BlackScholes { vol }, ..*self }
    }
}

#[inline(always)]
pub(super) fn check_heston(heston: &Heston) -> Result<(), Error> {
    Input::Variance.check(heston.variance)?;
    Input::MeanReversion.check(heston.mean_reversion)?;
    Input::LongVariance.check(heston.long_variance)?;
    Input::VolOfVol.check(heston.vol_of_vol)?;
    Input::Correlation.check(heston.correlation)
}

fn checked(dividends: &[Dividend], expiry: f64) -> Result<&[Dividend], Error> {
    ensure(dividends.len() <= MAX_DIVIDENDS, Error::TooManyDividends)?;
    let valid = |dividend: &Dividend| {
        dividend.time.is_finite() && Input::Spot.limits().contains(dividend.amount)
    };
    ensure(dividends.iter().all(valid), Error::InvalidDividend)?;
    Ok(if dividends.iter().any(|dividend| dividend.counts(expiry)) { dividends } else { &[] })
}
