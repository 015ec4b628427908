//! What a caller asks about an option, and the checks that a query must pass.

use bsnn_core::option::{Heston, Parameters};
use bsnn_core::{Dividend, Error, Input, MAX_DIVIDENDS, MAX_POINTS, Point, Range, ensure};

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
    /// The parameters of a model of your own, in place of `vol`, which must then be zero.
    pub parameters: Option<&'a Parameters>,
    /// Cash dividends, in any order.
    pub dividends: &'a [Dividend],
    /// Whether the underlying is a future, whose price is `spot`. It then has no yield and no dividends,
    /// and rho holds that price fixed.
    pub future: bool,
    /// Dividends that are a share of the spot, in any order. On a date with both, this comes off before the cash.
    pub proportional_dividends: &'a [Point],
    /// Zero rates at rising times, to which `rate` is added. Rate × time is linear between them.
    pub rate_curve: &'a [Point],
    /// Zero yields or borrow costs in the same way, to which `dividend_yield` is added.
    pub yield_curve: &'a [Point],
    /// Implied vols at rising times, with vol² × time linear between them. They say only how the
    /// option's own variance, which `vol` gives, is spread over its life.
    pub vol_curve: &'a [Point],
}

impl<'a> Market<'a> {
    /// The vol that its vol curve gives an expiry, for an option that has none of its own.
    pub fn vol_from_curve(&self, expiry: f64) -> Result<f64, Error> {
        ensure(!self.vol_curve.is_empty(), Error::InvalidVol)?;
        Input::Expiry.check(expiry)?;
        bsnn_core::in_default_float_mode(|| {
            check_vols(self.vol_curve)
                .map(|()| bsnn_solvers::Curve::of_vols(self.vol_curve).mean(expiry).sqrt())
        })
    }

    /// The same market with no vol and no model: all that a quote is inverted in.
    #[must_use]
    pub(super) fn without_model(&self) -> Self {
        Self { vol: 0.0, heston: None, parameters: None, ..*self }
    }

    pub(super) fn is_black_scholes(&self) -> bool {
        self.heston.is_none() && self.parameters.is_none()
    }

    /// The price agreed today for a share at an expiry.
    pub fn forward(&self, expiry: f64) -> Result<f64, Error> {
        let contract = Contract { expiry, ..Contract::SHARE };
        bsnn_core::in_default_float_mode(|| {
            Ok(Query::new(&contract, self)?.route().as_claim(|claim| claim.forward()))
        })
    }

    /// The field of an input that is a list of points.
    pub fn points_mut(&mut self, input: Input) -> Option<&mut &'a [Point]> {
        match input {
            Input::ProportionalDividends => Some(&mut self.proportional_dividends),
            Input::RateCurve => Some(&mut self.rate_curve),
            Input::YieldCurve => Some(&mut self.yield_curve),
            Input::VolCurve => Some(&mut self.vol_curve),
            _ => None,
        }
    }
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
        ["stock", "share", "shares", "equity", "stk", "etf"]
            .iter()
            .any(|name| name.eq_ignore_ascii_case(word))
    }

    /// What exercising it at this spot gives, or zero if it is out of the money.
    pub fn payoff(&self, spot: f64) -> f64 {
        (self.option_type.sign() * (spot - self.strike)).max(0.0)
    }

    /// Whether a position's type means a future.
    pub fn names_a_future(word: &str) -> bool {
        ["future", "futures", "fut"].iter().any(|name| name.eq_ignore_ascii_case(word))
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
    pub dividends: &'a [Dividend],
    pub proportional_dividends: &'a [Point],
    pub rate_curve: &'a [Point],
    pub yield_curve: &'a [Point],
    pub future: bool,
}

/// How the spot moves about its forward.
#[derive(Clone, Copy)]
pub(super) enum Dynamics<'a> {
    BlackScholes {
        vol: f64,
        vol_curve: &'a [Point],
    },
    Heston(&'a Heston),
    /// A model of the user's own.
    Own(&'a Parameters),
}

impl<'a> Query<'a> {
    #[inline(always)]
    pub fn new(contract: &Contract, market: &Market<'a>) -> Result<Self, Error> {
        Self::checking(contract, market, check_lists)
    }

    #[inline(always)]
    fn checking(
        contract: &Contract,
        market: &Market<'a>,
        check_lists: impl FnOnce(&'a [Dividend], [&'a [Point]; 4]) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let Market {
            spot,
            rate,
            dividend_yield,
            vol,
            heston,
            parameters,
            dividends,
            future,
            proportional_dividends,
            rate_curve,
            yield_curve,
            vol_curve,
        } = *market;
        let expiry = contract.expiry;
        Input::Spot.check(spot)?;
        Input::Strike.check(contract.strike)?;
        Input::Expiry.check(expiry)?;
        for (input, value) in [(Input::Rate, rate), (Input::DividendYield, dividend_yield)] {
            // Over a long life a negative one compounds beyond what a double holds.
            input.check(value).and(input.check((value * expiry).min(0.0)))?;
        }
        Input::Vol.check(vol)?;
        let dynamics = match (heston, parameters) {
            (_, Some(parameters)) => ensure(
                vol == 0.0 && vol_curve.is_empty() && heston.is_none(),
                Error::VolAndParameters,
            )
            .map(|()| Dynamics::Own(parameters))?,
            (Some(heston), None) => ensure(vol == 0.0, Error::VolAndHeston)
                .and(ensure(vol_curve.is_empty(), Error::VolCurveAndHeston))
                .and(check_heston(heston))
                .map(|()| Dynamics::Heston(heston))?,
            (None, None) => Dynamics::BlackScholes { vol, vol_curve },
        };
        ensure(
            !future
                || dividend_yield == 0.0
                    && dividends.len() + proportional_dividends.len() + yield_curve.len() == 0,
            Error::FutureWithDividends,
        )?;
        if dividends.len()
            | proportional_dividends.len()
            | rate_curve.len()
            | yield_curve.len()
            | vol_curve.len()
            != 0
        {
            check_lists(dividends, [proportional_dividends, rate_curve, yield_curve, vol_curve])?;
        }
        Ok(Self { dynamics, ..Self::of_checked(contract, market) })
    }

    /// The contract and the carry of a row that has passed its checks, at no vol.
    #[inline(always)]
    pub fn of_checked(contract: &Contract, market: &Market<'a>) -> Self {
        let Market {
            spot,
            rate,
            dividend_yield,
            dividends,
            future,
            proportional_dividends,
            rate_curve,
            yield_curve,
            ..
        } = *market;
        Self {
            contract: *contract,
            carry: Carry {
                spot,
                rate,
                dividend_yield,
                dividends,
                proportional_dividends,
                rate_curve,
                yield_curve,
                future,
            },
            dynamics: Dynamics::BlackScholes { vol: 0.0, vol_curve: &[] },
        }
    }

    #[inline(always)]
    pub fn of_row(row: Row<'a>, checked: &mut Checked<'a>) -> Result<Self, Error> {
        let (contract, market) = row?;
        Self::checking(&contract, &market, |cash, points| checked.check(cash, points))
    }

    /// The same contract and carry under Black-Scholes.
    #[inline(always)]
    pub fn at_vol(&self, vol: f64) -> Self {
        let vol_curve = if let Dynamics::BlackScholes { vol_curve, .. } = self.dynamics {
            vol_curve
        } else {
            &[]
        };
        Self { dynamics: Dynamics::BlackScholes { vol, vol_curve }, ..*self }
    }

    pub fn at_spot(&self, spot: f64) -> Self {
        Self { carry: Carry { spot, ..self.carry }, ..*self }
    }
}

/// The last lists in a batch that passed their checks. The options of one chain share them.
#[derive(Default)]
pub(super) struct Checked<'a>(&'a [Dividend], [&'a [Point]; 4]);

impl<'a> Checked<'a> {
    #[inline(never)]
    fn check(&mut self, cash: &'a [Dividend], points: [&'a [Point]; 4]) -> Result<(), Error> {
        if !(std::ptr::eq(cash, self.0)
            && std::iter::zip(points, self.1).all(|(new, old)| std::ptr::eq(new, old)))
        {
            check_lists(cash, points)?;
            *self = Self(cash, points);
        }
        Ok(())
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

#[inline(never)]
fn check_lists(
    cash: &[Dividend],
    [shares, rates, yields, vols]: [&[Point]; 4],
) -> Result<(), Error> {
    ensure(cash.len() <= MAX_DIVIDENDS, Error::TooManyDividends)?;
    let is_cash =
        |paid: &Dividend| paid.time.is_finite() && Input::Spot.limits().contains(paid.amount);
    ensure(cash.iter().all(is_cash), Error::InvalidDividend)?;
    let is_share = |paid: &Point| paid.time.is_finite() && (0.0..1.0).contains(&paid.value);
    ensure(
        shares.len() <= MAX_DIVIDENDS && shares.iter().all(is_share),
        Error::InvalidProportionalDividend,
    )?;
    check_curve(
        rates,
        Input::Rate.limits(),
        [Error::InvalidRateCurve, Error::RateCurveOutOfOrder],
    )?;
    check_curve(
        yields,
        Input::DividendYield.limits(),
        [Error::InvalidYieldCurve, Error::YieldCurveOutOfOrder],
    )?;
    check_vols(vols)
}

fn check_curve(
    points: &[Point],
    values: Range,
    [invalid, out_of_order]: [Error; 2],
) -> Result<(), Error> {
    let is_valid =
        |point: &Point| Input::Expiry.limits().contains(point.time) & values.contains(point.value);
    ensure(points.len() <= MAX_POINTS && points.iter().all(is_valid), invalid)?;
    ensure(points.is_sorted_by(|earlier, later| earlier.time < later.time), out_of_order)?;
    ensure(points.last().is_none_or(|last| last.time > 0.0), invalid)
}

fn check_vols(points: &[Point]) -> Result<(), Error> {
    let values = Range::new(1e-10, Input::Vol.limits().high);
    check_curve(points, values, [Error::InvalidVolCurve, Error::VolCurveOutOfOrder])?;
    // A weekend with no variance is not refused for its last bits.
    let total = |point: &Point| point.value * point.value * point.time;
    ensure(
        points.is_sorted_by(|earlier, later| total(earlier) * (1.0 - 1e-12) <= total(later)),
        Error::NegativeForwardVariance,
    )
}
