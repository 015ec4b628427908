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
    /// The risk aversion, times the money at stake, is outside the policy's box.
    RiskAversionOutsideBox = 65,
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
    /// No single spot parts exercise from holding: the option is European, has cash dividends or
    /// has two boundaries.
    NoSingleBoundary = 86,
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
    (Error::RiskAversionOutsideBox, c"risk_aversion times the money at stake is outside the policy's box"),
    (Error::SolverForbidden, c"the query needs the solver and the solver is forbidden"),
    (Error::BeyondSolverLimits, c"with cash dividends or two exercise boundaries vol * sqrt(expiry) must be at most 30 and rate * expiry and dividend_yield * expiry from -50 to 50"),
    (Error::Overflow, c"a result is too large for a double"),
    (Error::PriceTooLow, c"price is below the lowest possible price"),
    (Error::PriceTooHigh, c"price is above the highest possible price"),
    (Error::VolUndetermined, c"price does not determine the vol"),
    (Error::NoSingleBoundary, c"no single exercise boundary: the option is European or has cash dividends or two boundaries"),
];

impl Error {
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
