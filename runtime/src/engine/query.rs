//! What a caller asks about an option, and the checks that a query must pass.

use crate::error::{Error, ensure};
use crate::number::{Greeks, Heston, HestonOption, Vanilla};
use crate::solver::{Claim, Dividend, MAX_DIVIDENDS};

/// Limits far above real use, under which no intermediate result overflows.
const MAX_MONEY: f64 = 1e150;
const MAX_EXPIRY: f64 = 1e6;
const MAX_RATE: f64 = 100.0;
pub(super) const MAX_VOL: f64 = 1e4;

/// The right to buy or to sell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OptionType {
    /// The right to buy at the strike.
    Call,
    /// The right to sell at the strike.
    Put,
}

impl OptionType {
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
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Market<'a> {
    /// The price of the underlying.
    pub spot: f64,
    /// The interest rate.
    pub rate: f64,
    /// The dividend yield. For an option on a future, set it to the rate.
    pub dividend_yield: f64,
    /// The Black-Scholes volatility.
    pub vol: f64,
    /// Heston's parameters, in place of `vol`, which must then be zero.
    pub heston: Option<&'a Heston>,
    /// Cash dividends, in any order.
    pub dividends: &'a [Dividend],
}

/// How an answer was computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// A closed form.
    Exact,
    /// A network, inside its certified box.
    Network,
    /// A classical numerical method.
    Solver,
}

impl Method {
    /// The name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Network => "network",
            Self::Solver => "solver",
        }
    }
}

/// A price with its Greeks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quote {
    /// The price and its derivatives.
    pub greeks: Greeks,
    /// How they were computed.
    pub method: Method,
}

/// A contract in a market, checked.
#[derive(Clone, Copy)]
pub(crate) struct Query<'a> {
    pub option: Vanilla<f64>,
    pub american: bool,
    pub heston: Option<&'a Heston>,
    /// Empty unless one of them counts.
    pub dividends: &'a [Dividend],
}

impl<'a> Query<'a> {
    #[inline(always)]
    pub fn new(contract: &Contract, market: &Market<'a>) -> Result<Self, Error> {
        let (
            &Contract { strike, expiry, .. },
            &Market { spot, rate, dividend_yield, vol, heston, dividends },
        ) = (contract, market);
        let is_rate = |rate: f64| rate.abs() <= MAX_RATE && rate * expiry >= -MAX_RATE;
        ensure((0.0..=MAX_MONEY).contains(&spot), Error::InvalidSpot)?;
        ensure((0.0..=MAX_MONEY).contains(&strike), Error::InvalidStrike)?;
        ensure((0.0..=MAX_EXPIRY).contains(&expiry), Error::InvalidExpiry)?;
        ensure(is_rate(rate), Error::InvalidRate)?;
        ensure(is_rate(dividend_yield), Error::InvalidDividendYield)?;
        ensure((0.0..=MAX_VOL).contains(&vol), Error::InvalidVol)?;
        if let Some(heston) = heston {
            ensure(vol == 0.0, Error::VolAndHeston)?;
            check_heston(heston)?;
        }
        Ok(Self {
            option: Vanilla {
                sign: contract.option_type.sign(),
                spot,
                strike,
                expiry,
                rate,
                dividend_yield,
                vol,
            },
            american: contract.exercise == Exercise::American,
            heston,
            dividends: if dividends.is_empty() { dividends } else { checked(dividends, expiry)? },
        })
    }

    /// Whether, cash dividends apart, it may be worth more than the European.
    #[inline(always)]
    pub fn may_exercise_early(&self) -> bool {
        self.american & self.option.may_exercise_early()
    }

    /// The inputs of a Heston formula; zeros for a query under Black-Scholes.
    #[inline(always)]
    pub fn heston_inputs(&self) -> [f64; 11] {
        self.heston.map_or([0.0; 11], |heston| HestonOption::new(self.option, heston).to_array())
    }

    /// Calls `action` on the query as the solvers take it.
    pub fn as_claim<R>(&self, action: impl FnOnce(&Claim<'_>) -> R) -> R {
        Dividend::scheduled(self.dividends, self.option.expiry, |dividends| {
            action(&Claim { option: self.option, american: self.american, dividends })
        })
    }
}

pub(super) fn check_heston(heston: &Heston) -> Result<(), Error> {
    ensure((0.0..=100.0).contains(&heston.variance), Error::InvalidVariance)?;
    ensure((0.0..=1e3).contains(&heston.mean_reversion), Error::InvalidMeanReversion)?;
    ensure((0.0..=100.0).contains(&heston.long_variance), Error::InvalidLongVariance)?;
    ensure((0.0..=100.0).contains(&heston.vol_of_vol), Error::InvalidVolOfVol)?;
    ensure((-1.0..=1.0).contains(&heston.correlation), Error::InvalidCorrelation)
}

fn checked(dividends: &[Dividend], expiry: f64) -> Result<&[Dividend], Error> {
    ensure(dividends.len() <= MAX_DIVIDENDS, Error::TooManyDividends)?;
    let valid = |dividend: &Dividend| {
        dividend.time.is_finite() && (0.0..=MAX_MONEY).contains(&dividend.amount)
    };
    ensure(dividends.iter().all(valid), Error::InvalidDividend)?;
    Ok(if dividends.iter().any(|dividend| dividend.counts(expiry)) { dividends } else { &[] })
}
