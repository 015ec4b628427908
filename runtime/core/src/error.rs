//! Why a query was refused.

use std::ffi::{CStr, CString};
use std::fmt;
use std::sync::LazyLock;

use crate::input::Input;

/// Why a call or a row failed. Each value names the input at fault. The numbers are the C ABI's
/// status codes and are never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[non_exhaustive]
pub enum Error {
    /// A required pointer is null.
    NullPointer = 1,
    /// A reserved field is not zero.
    ReservedField = 2,
    /// A fault in the library was caught at the boundary. The engine is still usable.
    Internal = 3,
    /// The model file could not be read.
    ModelUnreadable = 4,
    /// The model file is damaged, foreign, or in a newer format.
    ModelRefused = 5,
    /// The engine has no model of the family that the call needs.
    NoModel = 6,
    /// An enum argument or a count is out of range.
    InvalidArgument = 7,
    /// The library was built without the feature `model-files`, and serves only its compiled-in models.
    NoModelFiles = 8,
    /// The engine's interrupt check asked for the call to stop.
    Interrupted = 9,
    /// The option type is neither call nor put.
    InvalidType = 20,
    /// The exercise style is neither European nor American.
    InvalidExercise = 21,
    /// The spot is negative, NaN or above 1e150.
    InvalidSpot = 22,
    /// The strike is negative, NaN or above 1e150.
    InvalidStrike = 23,
    /// The expiry is negative, NaN or above 1e6 years.
    InvalidExpiry = 24,
    /// The rate is NaN or beyond ±100, or rate × expiry is below −100.
    InvalidRate = 25,
    /// The yield is NaN or beyond ±100, or yield × expiry is below −100.
    InvalidDividendYield = 26,
    /// The vol is negative, NaN or above 1e4.
    InvalidVol = 27,
    /// A cash dividend's time is not finite, or its amount is negative, NaN or above 1e150.
    InvalidDividend = 28,
    /// There are more than 1,000 cash dividends.
    TooManyDividends = 29,
    /// The price to invert is not finite.
    InvalidPrice = 30,
    /// Both a vol and Heston parameters are given.
    VolAndHeston = 31,
    /// The utility is not log, power or exponential.
    InvalidUtility = 32,
    /// The wealth is not positive and finite.
    InvalidWealth = 33,
    /// The exponent is given for a utility other than power.
    UnusedExponent = 34,
    /// The risk aversion is given for a utility other than exponential.
    UnusedRiskAversion = 35,
    /// The position in shares is NaN or beyond ±1e150.
    InvalidPosition = 36,
    /// A variance is given to a hedging policy that was trained on Black-Scholes paths.
    PolicyReadsVol = 37,
    /// A vol is given to a hedging policy that was trained on Heston paths.
    PolicyReadsVariance = 38,
    /// A path has under two dates, dates out of order, a spot that is not positive or a negative variance.
    InvalidPath = 39,
    /// Heston's variance is negative, NaN or above 100.
    InvalidVariance = 40,
    /// The mean reversion is negative, NaN or above 1,000.
    InvalidMeanReversion = 41,
    /// The long variance is negative, NaN or above 100.
    InvalidLongVariance = 42,
    /// The vol of vol is negative, NaN or above 100.
    InvalidVolOfVol = 43,
    /// The correlation is NaN or beyond ±1.
    InvalidCorrelation = 44,
    /// The call needs Heston parameters, and the market has none.
    NoHeston = 45,
    /// A quote's weight is negative, NaN or above 1e100.
    InvalidWeight = 46,
    /// No quote of the chain can be fitted.
    NoQuotes = 47,
    /// The chain has more than 100,000 quotes.
    TooManyQuotes = 48,
    /// The flag that marks a future is neither yes nor no.
    InvalidFuture = 49,
    /// The underlying is a future, and yet has a yield or dividends.
    FutureWithDividends = 50,
    /// There are over 1,000 proportional dividends, or one has no finite time or no share from 0 to under 1.
    InvalidProportionalDividend = 51,
    /// The rate curve has over 1,000 points, none after now, a negative time or a value beyond ±100.
    InvalidRateCurve = 52,
    /// The same of the yield curve.
    InvalidYieldCurve = 53,
    /// The same of the vol curve, whose values must be from 1e-10 to 1e4.
    InvalidVolCurve = 54,
    /// The rate curve's times are out of order, or one is repeated.
    RateCurveOutOfOrder = 55,
    /// The same of the yield curve.
    YieldCurveOutOfOrder = 56,
    /// The same of the vol curve.
    VolCurveOutOfOrder = 57,
    /// On the vol curve, vol² × time falls from one point to the next.
    NegativeForwardVariance = 58,
    /// Both a vol curve and Heston parameters are given.
    VolCurveAndHeston = 59,
    /// The horizon is outside the policy's box.
    HorizonOutsideBox = 60,
    /// The drift is outside the policy's box.
    DriftOutsideBox = 61,
    /// The vol is outside the policy's box.
    VolOutsideBox = 62,
    /// The rate is outside the policy's box.
    RateOutsideBox = 63,
    /// The exponent is outside the policy's box.
    ExponentOutsideBox = 64,
    /// Risk aversion × wealth, or for a hedge × strike × |quantity|, is outside the policy's box.
    RiskAversionOutsideBox = 65,
    /// The strike of a hedge is not from 1e-150 to 1e150.
    StrikeOutsideBox = 66,
    /// The quantity is zero, not finite, or on a side that the policy does not cover.
    QuantityOutsideBox = 67,
    /// The variance is outside the policy's box.
    VarianceOutsideBox = 68,
    /// The cost is outside the policy's box.
    CostOutsideBox = 69,
    /// The time between trades is outside the policy's box.
    RebalanceOutsideBox = 70,
    /// The expiry is outside the policy's box.
    ExpiryOutsideBox = 71,
    /// Expiry ÷ rebalance is more trades than the policy covers.
    TradesOutsideBox = 72,
    /// Risk aversion × strike × |quantity| × vol × √rebalance is outside the policy's box.
    StepRiskOutsideBox = 73,
    /// The risk that a book runs between two trades, times the risk aversion, is outside the policy's box.
    BookRiskOutsideBox = 74,
    /// The path's vol × √rebalance is outside the policy's box.
    PeriodVolOutsideBox = 75,
    /// The path's vol × √(the last expiry) is outside the policy's box.
    TotalVolOutsideBox = 76,
    /// The query needs the solver, which this engine is forbidden to use.
    SolverForbidden = 80,
    /// With dividends, curves or two exercise boundaries: vol × √expiry is above 30, or the rate or
    /// yield × expiry is beyond ±50.
    BeyondSolverLimits = 81,
    /// A result is too large for a double.
    Overflow = 82,
    /// The price is below the lowest that any vol gives.
    PriceTooLow = 83,
    /// The price is above the highest that any vol gives.
    PriceTooHigh = 84,
    /// A range of vols gives this price, as when it is the value of exercising now.
    VolUndetermined = 85,
    /// No single spot parts exercise from holding: the option is European or under Heston, or
    /// has two boundaries.
    NoSingleBoundary = 86,
    /// The Heston solvers cannot resolve the query: see the limits in the manual.
    BeyondHestonLimits = 87,
    /// The quotes of an expiry do not fix its forward.
    ForwardUndetermined = 88,
    /// A position's quantity is NaN or beyond ±1e150.
    InvalidQuantity = 89,
    /// The risk aversion is not from 1e-100 to 1e100.
    InvalidRiskAversion = 90,
    /// The cost is not from 0 to 1.
    InvalidCost = 91,
    /// The cost for each share is negative, NaN or above 1e150.
    InvalidCostPerShare = 92,
    /// The time between trades is not from 1e-10 to 100 years.
    InvalidRebalance = 93,
    /// The vol of the path is negative, NaN or above 1e4.
    InvalidPathVol = 94,
    /// A book has more than 100,000 legs.
    TooManyLegs = 95,
    /// The call is only for Black-Scholes, and the market has another model.
    NeedsVol = 96,
    /// The engine has no model of the name that the market's parameters give.
    UnknownModel = 97,
    /// A model's parameter is not finite, or one is given that the model does not have.
    InvalidParameters = 98,
    /// A model's own parameters are given with a vol, a vol curve or Heston's.
    VolAndParameters = 99,
    /// A model of your own prices no cash dividends, and no American that may be exercised early.
    OnlyEuropean = 100,
    /// At these parameters the model's vol is not positive, its correlation is beyond ±1, a term is not
    /// finite, or vol × √expiry is above 5.
    BeyondDynamicsLimits = 101,
}

/// The kinds of failure: a short list, by which bad rows can be counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// An input is impossible, or contradicts another.
    Invalid,
    /// A policy does not cover the input.
    OutsideBox,
    /// The inputs are possible, but too extreme to answer.
    BeyondLimits,
    /// Only a solver can answer, and solvers are forbidden.
    SolverForbidden,
    /// No vol gives so low a price.
    PriceTooLow,
    /// No vol gives so high a price.
    PriceTooHigh,
    /// Many vols give the price.
    VolUndetermined,
    /// The quotes of its expiry do not fix a forward.
    ForwardUndetermined,
    /// The engine lacks the model.
    NoModel,
    /// The call itself failed, whatever its rows.
    Failed,
}

impl Cause {
    /// Its name in a `status` column.
    pub fn name(self) -> &'static str {
        match self {
            Self::Invalid => "invalid",
            Self::OutsideBox => "outside_box",
            Self::BeyondLimits => "beyond_limits",
            Self::SolverForbidden => "solver_forbidden",
            Self::PriceTooLow => "price_too_low",
            Self::PriceTooHigh => "price_too_high",
            Self::VolUndetermined => "vol_undetermined",
            Self::ForwardUndetermined => "forward_undetermined",
            Self::NoModel => "no_model",
            Self::Failed => "failed",
        }
    }
}

/// Each error that is not for a plain limit in the table of inputs: its cause, input and message.
#[rustfmt::skip]
const DESCRIBED: &[(Error, Cause, Option<Input>, &str)] = &[
    (Error::NullPointer, Cause::Failed, None, "a required pointer is null"),
    (Error::ReservedField, Cause::Failed, None, "a reserved field is not zero"),
    (Error::Internal, Cause::Failed, None, "internal error in bsnn"),
    (Error::ModelUnreadable, Cause::Failed, None, "the model file could not be read"),
    (Error::ModelRefused, Cause::Failed, None, "the model file is damaged or foreign or in a newer format"),
    (Error::NoModel, Cause::NoModel, None, "the engine has no model of the family that this call needs"),
    (Error::InvalidArgument, Cause::Invalid, None, "an enum argument or a count is out of range"),
    (Error::NoModelFiles, Cause::Failed, None, "this build of bsnn serves only its compiled-in models: build it with the feature model-files to load a file"),
    (Error::Interrupted, Cause::Failed, None, "the call was interrupted"),
    (Error::InvalidType, Cause::Invalid, Some(Input::Type), "type must be call or put"),
    (Error::InvalidExercise, Cause::Invalid, Some(Input::Exercise), "exercise must be european or american"),
    (Error::InvalidDividend, Cause::Invalid, Some(Input::Dividends), "dividends must have finite times and amounts from 0 to 1e150"),
    (Error::TooManyDividends, Cause::Invalid, Some(Input::Dividends), "dividends must number at most 1000"),
    (Error::InvalidPrice, Cause::Invalid, Some(Input::Price), "price must be finite"),
    (Error::VolAndHeston, Cause::Invalid, Some(Input::Vol), "vol must be zero when Heston parameters are given"),
    (Error::InvalidUtility, Cause::Invalid, Some(Input::Utility), "utility must be log or power or exponential"),
    (Error::InvalidWealth, Cause::Invalid, Some(Input::Wealth), "wealth must be positive and finite"),
    (Error::UnusedExponent, Cause::Invalid, Some(Input::Exponent), "exponent is only for power utility"),
    (Error::UnusedRiskAversion, Cause::Invalid, Some(Input::RiskAversion), "risk_aversion is only for exponential utility"),
    (Error::PolicyReadsVol, Cause::Invalid, Some(Input::Variance), "variance is not read by this policy: give vol"),
    (Error::PolicyReadsVariance, Cause::Invalid, Some(Input::Vol), "vol is not read by this policy: give variance"),
    (Error::InvalidPath, Cause::Invalid, None, "a path needs two or more dates in order with positive spots and no negative variance"),
    (Error::NoHeston, Cause::Invalid, None, "the market has no Heston parameters"),
    (Error::NoQuotes, Cause::Invalid, None, "no quote has both an implied vol and a positive weight"),
    (Error::TooManyQuotes, Cause::Invalid, None, "a chain must have at most 100000 quotes"),
    (Error::InvalidFuture, Cause::Invalid, Some(Input::Future), "future must be yes or no"),
    (Error::FutureWithDividends, Cause::Invalid, Some(Input::Future), "future rules out dividends and yields"),
    (Error::InvalidProportionalDividend, Cause::Invalid, Some(Input::ProportionalDividends), "proportional_dividends must number at most 1000 and have finite times and shares from 0 to under 1"),
    (Error::InvalidRateCurve, Cause::Invalid, Some(Input::RateCurve), "rate_curve must have at most 1000 points and end after now with no negative time and values from -100 to 100"),
    (Error::InvalidYieldCurve, Cause::Invalid, Some(Input::YieldCurve), "yield_curve must have at most 1000 points and end after now with no negative time and values from -100 to 100"),
    (Error::InvalidVolCurve, Cause::Invalid, Some(Input::VolCurve), "vol_curve must have at most 1000 points and end after now with no negative time and values from 1e-10 to 1e4"),
    (Error::RateCurveOutOfOrder, Cause::Invalid, Some(Input::RateCurve), "rate_curve has times that are out of order or repeated"),
    (Error::YieldCurveOutOfOrder, Cause::Invalid, Some(Input::YieldCurve), "yield_curve has times that are out of order or repeated"),
    (Error::VolCurveOutOfOrder, Cause::Invalid, Some(Input::VolCurve), "vol_curve has times that are out of order or repeated"),
    (Error::NegativeForwardVariance, Cause::Invalid, Some(Input::VolCurve), "vol_curve implies a negative forward variance: vol * vol * time falls between two points"),
    (Error::VolCurveAndHeston, Cause::Invalid, Some(Input::VolCurve), "vol_curve must be empty when Heston parameters are given"),
    (Error::HorizonOutsideBox, Cause::OutsideBox, Some(Input::Horizon), "horizon is outside the policy's box"),
    (Error::DriftOutsideBox, Cause::OutsideBox, Some(Input::Drift), "drift is outside the policy's box"),
    (Error::VolOutsideBox, Cause::OutsideBox, Some(Input::Vol), "vol is outside the policy's box"),
    (Error::RateOutsideBox, Cause::OutsideBox, Some(Input::Rate), "rate is outside the policy's box"),
    (Error::ExponentOutsideBox, Cause::OutsideBox, Some(Input::Exponent), "exponent is outside the policy's box"),
    (Error::RiskAversionOutsideBox, Cause::OutsideBox, Some(Input::RiskAversion), "risk_aversion * wealth (for a hedge: * strike * |quantity|) is outside the policy's box"),
    (Error::StrikeOutsideBox, Cause::OutsideBox, Some(Input::Strike), "strike must be from 1e-150 to 1e150 for a hedge"),
    (Error::QuantityOutsideBox, Cause::OutsideBox, Some(Input::Quantity), "quantity is zero or not finite or on a side outside the policy's box"),
    (Error::VarianceOutsideBox, Cause::OutsideBox, Some(Input::Variance), "variance is outside the policy's box"),
    (Error::CostOutsideBox, Cause::OutsideBox, Some(Input::Cost), "cost is outside the policy's box"),
    (Error::RebalanceOutsideBox, Cause::OutsideBox, Some(Input::Rebalance), "rebalance is outside the policy's box"),
    (Error::ExpiryOutsideBox, Cause::OutsideBox, Some(Input::Expiry), "expiry is outside the policy's box"),
    (Error::TradesOutsideBox, Cause::OutsideBox, Some(Input::Expiry), "expiry / rebalance is more trades than the policy's box holds"),
    (Error::StepRiskOutsideBox, Cause::OutsideBox, Some(Input::RiskAversion), "risk_aversion * strike * |quantity| * vol * sqrt(rebalance) is outside the policy's box"),
    (Error::SolverForbidden, Cause::SolverForbidden, None, "the query needs the solver and the solver is forbidden"),
    (Error::BeyondSolverLimits, Cause::BeyondLimits, None, "with dividends or curves or two exercise boundaries vol * sqrt(expiry) must be at most 30 and rate * expiry and dividend_yield * expiry from -50 to 50"),
    (Error::Overflow, Cause::BeyondLimits, None, "a result is too large for a double"),
    (Error::PriceTooLow, Cause::PriceTooLow, Some(Input::Price), "price is below the lowest possible price"),
    (Error::PriceTooHigh, Cause::PriceTooHigh, Some(Input::Price), "price is above the highest possible price"),
    (Error::VolUndetermined, Cause::VolUndetermined, Some(Input::Price), "price does not determine the vol"),
    (Error::NoSingleBoundary, Cause::Invalid, None, "no single exercise boundary: the option is European or under Heston or has two boundaries"),
    (Error::BeyondHestonLimits, Cause::BeyondLimits, None, "the Heston parameters or the cash dividends are too extreme for the solver at this expiry"),
    (Error::ForwardUndetermined, Cause::ForwardUndetermined, None, "the quotes do not fix this expiry's forward: it needs a call and a put of one strike near the money with bids and asks that agree with the other strikes"),
    (Error::BookRiskOutsideBox, Cause::OutsideBox, Some(Input::RiskAversion), "risk_aversion * the book's risk from one trade to the next is outside the policy's box"),
    (Error::PeriodVolOutsideBox, Cause::OutsideBox, Some(Input::Rebalance), "rebalance gives a path_vol * sqrt(rebalance) outside the policy's box"),
    (Error::TotalVolOutsideBox, Cause::OutsideBox, Some(Input::Expiry), "expiry of the last leg gives a path_vol * sqrt(expiry) outside the policy's box"),
    (Error::TooManyLegs, Cause::Invalid, None, "a book must have at most 100000 legs"),
    (Error::NeedsVol, Cause::Invalid, None, "this call takes a Black-Scholes vol and no other model"),
    (Error::UnknownModel, Cause::NoModel, None, "the engine has no model of the name that the parameters give"),
    (Error::InvalidParameters, Cause::Invalid, None, "each of the model's parameters must be finite and no others may be given"),
    (Error::VolAndParameters, Cause::Invalid, Some(Input::Vol), "vol and vol_curve and Heston's parameters must be left out when a model's own are given"),
    (Error::OnlyEuropean, Cause::BeyondLimits, None, "a model of your own prices no cash dividends and no American that may be exercised early"),
    (Error::BeyondDynamicsLimits, Cause::BeyondLimits, None, "at these parameters the model has a vol that is not positive or a correlation beyond 1 or a term that is not finite or vol * sqrt(expiry) above 5"),
];

type Entry = (Error, Cause, Option<Input>, CString);

static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let limits = Input::ALL.iter().filter_map(|&input| {
        let (range, error, rider) = input.checks()?;
        Some((
            error,
            Cause::Invalid,
            Some(input),
            format!("{} must be from {range}{rider}", input.name()),
        ))
    });
    let others =
        DESCRIBED.iter().map(|&(error, cause, input, text)| (error, cause, input, text.into()));
    let entry =
        |(error, cause, input, text)| (error, cause, input, CString::new(text).unwrap_or_default());
    crate::in_default_float_mode(|| limits.chain(others).map(entry).collect())
});

impl Error {
    /// Every error.
    pub fn all() -> impl Iterator<Item = Self> {
        ENTRIES.iter().map(|entry| entry.0)
    }

    /// The error with a status code.
    pub fn from_code(code: u32) -> Option<Self> {
        Self::all().find(|error| *error as u32 == code)
    }

    fn entry(self) -> &'static Entry {
        ENTRIES
            .iter()
            .find(|entry| entry.0 == self)
            .expect("every error is in one of the two tables")
    }

    /// The kind of failure.
    pub fn cause(self) -> Cause {
        self.entry().1
    }

    /// The input at fault, if it is one alone.
    pub fn input(self) -> Option<Input> {
        self.entry().2
    }

    /// The message, for C.
    #[doc(hidden)]
    pub fn text(self) -> &'static CStr {
        &self.entry().3
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text().to_string_lossy())
    }
}

impl std::error::Error for Error {}

/// `Ok` if `holds`. Callers state what must hold, so that NaN fails.
#[inline(always)]
pub fn ensure(holds: bool, error: Error) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(error) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_in_this_file_has_a_message_that_begins_with_its_input() {
        let code = |line: &str| line.strip_suffix(',')?.split_once(" = ")?.1.parse().ok();
        let codes: Vec<u32> = include_str!("error.rs").lines().filter_map(code).collect();
        assert_eq!(codes.len(), ENTRIES.len());
        for error in codes.into_iter().map(|code| Error::from_code(code).unwrap()) {
            assert!(
                error.to_string().starts_with(error.input().map_or("", Input::name)),
                "{error}"
            );
        }
        assert_eq!(Error::InvalidExpiry.to_string(), "expiry must be from 0 to 1e6 years");
    }
}
