//! Why a query was refused.

use std::ffi::CStr;
use std::fmt;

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
    /// The query needs the solver, which this engine is forbidden to use.
    SolverForbidden = 80,
    /// With cash dividends or two exercise boundaries: vol × √expiry is above 30, or the rate or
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
    /// has cash dividends or two boundaries.
    NoSingleBoundary = 86,
    /// The Heston solvers cannot resolve the query: see the limits in the manual.
    BeyondHestonLimits = 87,
}

const TEXTS: &[(Error, &CStr)] = &[
    (Error::NullPointer, c"a required pointer is null"),
    (Error::ReservedField, c"a reserved field is not zero"),
    (Error::Internal, c"internal error in bsnn"),
    (Error::ModelUnreadable, c"the model file could not be read"),
    (Error::ModelRefused, c"the model file is damaged or foreign or in a newer format"),
    (Error::NoModel, c"the engine has no model of the family that this call needs"),
    (Error::InvalidArgument, c"an enum argument or a count is out of range"),
    (Error::InvalidType, c"type must be call or put"),
    (Error::InvalidExercise, c"exercise must be european or american"),
    (Error::InvalidSpot, c"spot must be from 0 to 1e150"),
    (Error::InvalidStrike, c"strike must be from 0 to 1e150"),
    (Error::InvalidExpiry, c"expiry must be from 0 to 1e6 years"),
    (Error::InvalidRate, c"rate must be from -100 to 100 with rate * expiry at least -100"),
    (Error::InvalidDividendYield, c"dividend_yield must be from -100 to 100 with dividend_yield * expiry at least -100"),
    (Error::InvalidVol, c"vol must be from 0 to 1e4"),
    (Error::InvalidDividend, c"dividends must have finite times and amounts from 0 to 1e150"),
    (Error::TooManyDividends, c"dividends must number at most 1000"),
    (Error::InvalidPrice, c"price must be finite"),
    (Error::VolAndHeston, c"vol must be zero when Heston parameters are given"),
    (Error::InvalidUtility, c"utility must be log or power or exponential"),
    (Error::InvalidWealth, c"wealth must be positive and finite"),
    (Error::UnusedExponent, c"exponent is only for power utility"),
    (Error::UnusedRiskAversion, c"risk_aversion is only for exponential utility"),
    (Error::HorizonOutsideBox, c"horizon is outside the policy's box"),
    (Error::DriftOutsideBox, c"drift is outside the policy's box"),
    (Error::VolOutsideBox, c"vol is outside the policy's box"),
    (Error::RateOutsideBox, c"rate is outside the policy's box"),
    (Error::ExponentOutsideBox, c"exponent is outside the policy's box"),
    (Error::RiskAversionOutsideBox, c"risk_aversion * wealth (for a hedge: * strike * |quantity|) is outside the policy's box"),
    (Error::SolverForbidden, c"the query needs the solver and the solver is forbidden"),
    (Error::BeyondSolverLimits, c"with cash dividends or two exercise boundaries vol * sqrt(expiry) must be at most 30 and rate * expiry and dividend_yield * expiry from -50 to 50"),
    (Error::Overflow, c"a result is too large for a double"),
    (Error::PriceTooLow, c"price is below the lowest possible price"),
    (Error::PriceTooHigh, c"price is above the highest possible price"),
    (Error::VolUndetermined, c"price does not determine the vol"),
    (Error::NoSingleBoundary, c"no single exercise boundary: the option is European or under Heston or has cash dividends or two boundaries"),
    (Error::InvalidPosition, c"position must be from -1e150 to 1e150"),
    (Error::PolicyReadsVol, c"variance is not read by this policy: give vol"),
    (Error::PolicyReadsVariance, c"vol is not read by this policy: give variance"),
    (Error::InvalidPath, c"a path needs two or more dates in order with positive spots and no negative variance"),
    (Error::InvalidVariance, c"variance must be from 0 to 100"),
    (Error::InvalidMeanReversion, c"mean_reversion must be from 0 to 1000"),
    (Error::InvalidLongVariance, c"long_variance must be from 0 to 100"),
    (Error::InvalidVolOfVol, c"vol_of_vol must be from 0 to 100"),
    (Error::InvalidCorrelation, c"correlation must be from -1 to 1"),
    (Error::NoHeston, c"the market has no Heston parameters"),
    (Error::InvalidWeight, c"weight must be from 0 to 1e100"),
    (Error::NoQuotes, c"no quote has both an implied vol and a positive weight"),
    (Error::TooManyQuotes, c"a chain must have at most 100000 quotes"),
    (Error::StrikeOutsideBox, c"strike must be from 1e-150 to 1e150 for a hedge"),
    (Error::QuantityOutsideBox, c"quantity is zero or not finite or on a side outside the policy's box"),
    (Error::VarianceOutsideBox, c"variance is outside the policy's box"),
    (Error::CostOutsideBox, c"cost is outside the policy's box"),
    (Error::RebalanceOutsideBox, c"rebalance is outside the policy's box"),
    (Error::ExpiryOutsideBox, c"expiry is outside the policy's box"),
    (Error::TradesOutsideBox, c"expiry / rebalance is more trades than the policy's box holds"),
    (Error::StepRiskOutsideBox, c"risk_aversion * strike * |quantity| * vol * sqrt(rebalance) is outside the policy's box"),
    (Error::BeyondHestonLimits, c"the Heston parameters or the cash dividends are too extreme for the solver at this expiry"),
];

impl Error {
    /// The error with a status code.
    pub fn from_code(code: u32) -> Option<Self> {
        TEXTS.iter().map(|(error, _)| *error).find(|error| *error as u32 == code)
    }

    /// The message for a status code, if it is one.
    pub(crate) fn text_of(code: u32) -> Option<&'static CStr> {
        TEXTS.iter().find(|(error, _)| *error as u32 == code).map(|(_, text)| *text)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&Self::text_of(*self as u32).unwrap_or_default().to_string_lossy())
    }
}

impl std::error::Error for Error {}

/// `Ok` if `holds`. Callers state what must hold, so that NaN fails.
#[inline(always)]
pub(crate) fn ensure(holds: bool, error: Error) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(error) }
}
