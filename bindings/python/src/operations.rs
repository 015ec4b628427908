//! Each of the engine's calls as a function from a row of numbers to a row of numbers.

use std::ops::Range;

use bsnn::{
    Contract, Dividend, Engine, Error, Exercise, Hedger, Heston, Investor, Market, Observed,
    OptionType, Quoted, Row, Utility,
};
use pyo3::prelude::*;

pub const MAX_INPUTS: usize = 14;
pub const MAX_OUTPUTS: usize = 8;

/// For an option: type, exercise, spot, strike, expiry, rate, yield, the number of its dividend
/// schedule, and from here on what the operation adds.
const OWN: usize = 8;

/// A call of the engine.
#[pyclass(frozen, eq, from_py_object)]
#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Price,
    Greeks,
    Sensitivities,
    Boundary,
    ImpliedVol,
    Allocate,
    Hedge,
}

/// Columns with one value, or one for each row. NaN is an input that was not given.
pub struct Inputs<'a> {
    pub columns: &'a [&'a [f64]],
    pub schedules: &'a [Vec<Dividend>],
}

#[inline(always)]
fn choose<T: Copy>(code: f64, choices: &[T], error: Error) -> Result<T, Error> {
    choices.get(code as usize).copied().filter(|_| code >= 0.0).ok_or(error)
}

fn or_zero(value: f64) -> f64 {
    if value.is_nan() { 0.0 } else { value }
}

impl<'a> Inputs<'a> {
    #[inline(always)]
    fn values<const N: usize>(&self, first: usize, row: usize) -> [f64; N] {
        let columns = &self.columns[first..first + N];
        std::array::from_fn(|index| columns[index][row.min(columns[index].len() - 1)])
    }

    #[inline(always)]
    fn option<'b>(&self, row: usize, vol: f64, heston: Option<&'b Heston>) -> Row<'b>
    where
        'a: 'b,
    {
        let [option_type, exercise, spot, strike, expiry, rate, dividend_yield, schedule] =
            self.values(0, row);
        let option_type =
            choose(option_type, &[OptionType::Call, OptionType::Put], Error::InvalidType)?;
        let exercise =
            choose(exercise, &[Exercise::European, Exercise::American], Error::InvalidExercise)?;
        let dividends = if self.schedules.is_empty() {
            &[][..]
        } else {
            self.schedules.get(schedule as usize).ok_or(Error::InvalidDividend)?
        };
        Ok((
            Contract { option_type, exercise, strike, expiry },
            Market { spot, rate, dividend_yield, vol, heston, dividends },
        ))
    }

    /// Each row's Heston parameters, if it has any; empty if no row can.
    fn parameters(&self, rows: Range<usize>) -> Vec<Option<Heston>> {
        if self.columns[OWN + 1..OWN + 6]
            .iter()
            .all(|column| matches!(column, [value] if value.is_nan()))
        {
            return Vec::new();
        }
        rows.map(|row| {
            Some(self.values(OWN + 1, row))
                .filter(|values: &[f64; 5]| !values.iter().all(|value| value.is_nan()))
                .map(Heston::from_array)
        })
        .collect()
    }

    #[inline(always)]
    fn book<'b>(
        &'b self,
        rows: Range<usize>,
        parameters: &'b [Option<Heston>],
    ) -> impl Iterator<Item = Row<'b>> {
        rows.enumerate().map(
            #[inline(always)]
            move |(index, row)| {
                let ([vol], heston) =
                    (self.values(OWN, row), parameters.get(index).and_then(Option::as_ref));
                self.option(row, if heston.is_some() { or_zero(vol) } else { vol }, heston)
            },
        )
    }

    /// A quote to calibrate to: its price, its implied vol and its weight follow the option.
    pub fn observed(&self, row: usize) -> Result<Observed<'a>, Error> {
        let ((contract, market), [price, vol, weight]) =
            (self.option(row, 0.0, None)?, self.values(OWN, row));
        Ok(Observed {
            contract,
            market,
            quoted: if price.is_nan() && !vol.is_nan() {
                Quoted::Vol(vol)
            } else {
                Quoted::Price(price)
            },
            weight,
        })
    }

    fn investor(&self, row: usize) -> Result<Investor, Error> {
        let [utility, exponent, risk_aversion, wealth, horizon, drift, vol, rate] =
            self.values(0, row);
        let utility = choose(
            utility,
            &[Utility::Log, Utility::Power { exponent }, Utility::Exponential { risk_aversion }],
            Error::InvalidUtility,
        )?;
        match utility {
            Utility::Log | Utility::Exponential { .. } if or_zero(exponent) != 0.0 => {
                Err(Error::UnusedExponent)
            }
            Utility::Log | Utility::Power { .. } if or_zero(risk_aversion) != 0.0 => {
                Err(Error::UnusedRiskAversion)
            }
            _ => Ok(Investor { utility, wealth, horizon, drift, vol, rate }),
        }
    }

    #[inline(always)]
    fn hedger(&self, row: usize) -> Result<Hedger, Error> {
        let [
            option_type,
            spot,
            strike,
            expiry,
            vol,
            variance,
            rate,
            cost,
            risk_aversion,
            rebalance,
            quantity,
            position,
        ] = self.values(0, row);
        let option_type =
            choose(option_type, &[OptionType::Call, OptionType::Put], Error::InvalidType)?;
        // Only the one that is not given may be read as zero: a Heston policy takes a variance of zero.
        let (vol, variance) = if vol.is_nan() { (0.0, variance) } else { (vol, or_zero(variance)) };
        Ok(Hedger {
            option_type,
            spot,
            strike,
            expiry,
            vol,
            variance,
            rate,
            cost,
            risk_aversion,
            rebalance,
            quantity,
            position,
        })
    }
}

impl Operation {
    /// The words that an input may be, if it is not a number.
    pub fn choices(self, input: usize) -> Option<&'static [&'static str]> {
        match (self, input) {
            (Self::Allocate, 0) => Some(&["log", "power", "exponential"]),
            (_, 0) => Some(&["call", "put"]),
            (Self::Allocate | Self::Hedge, _) => None,
            (_, 1) => Some(&["european", "american"]),
            _ => None,
        }
    }

    /// Whether an input is the dividends.
    pub fn takes_dividends_at(self, input: usize) -> bool {
        input == OWN - 1 && !matches!(self, Self::Allocate | Self::Hedge)
    }

    /// Answers some rows, passing `emit` each one's place among them and its outputs.
    pub fn run(
        self,
        engine: &Engine,
        inputs: &Inputs<'_>,
        rows: Range<usize>,
        mut emit: impl FnMut(usize, Result<&[f64], Error>),
    ) {
        macro_rules! emitting {
            ($outputs:expr) => {
                |row, result: Result<_, Error>| {
                    emit(
                        row,
                        result
                            .map($outputs)
                            .as_ref()
                            .map(|outputs| &outputs[..])
                            .map_err(|error| *error),
                    )
                }
            };
        }
        let parameters = if matches!(self, Self::ImpliedVol | Self::Allocate | Self::Hedge) {
            Vec::new()
        } else {
            inputs.parameters(rows.clone())
        };
        let book = || inputs.book(rows.clone(), &parameters);
        match self {
            Self::Price => engine.price_each(book(), emitting!(|price: f64| [price])),
            Self::Greeks => engine.greeks_each(
                book(),
                emitting!(|quote: bsnn::Quote| {
                    let [price, delta, gamma, vega, theta, rho, dividend_rho] =
                        quote.greeks.to_array();
                    [
                        price,
                        delta,
                        gamma,
                        vega,
                        theta,
                        rho,
                        dividend_rho,
                        f64::from(quote.method as u8 + 1),
                    ]
                }),
            ),
            Self::Sensitivities => engine.heston_sensitivities_each(
                book(),
                emitting!(|result: bsnn::Sensitivities| result.against.to_array()),
            ),
            Self::Boundary => {
                let mut emit = emitting!(|boundary: f64| [boundary]);
                book().enumerate().for_each(|(row, option)| {
                    emit(
                        row,
                        option.and_then(|(contract, market)| {
                            engine.exercise_boundary(&contract, &market)
                        }),
                    )
                });
            }
            Self::ImpliedVol if rows.len() == 1 => {
                let [price] = inputs.values(OWN, rows.start);
                emitting!(|vol: f64| [vol])(
                    0,
                    inputs.option(rows.start, 0.0, None).and_then(|(contract, market)| {
                        engine.implied_vol(&contract, &market, price)
                    }),
                );
            }
            Self::ImpliedVol => engine.implied_vol_each(
                rows.clone()
                    .map(|row| (inputs.option(row, 0.0, None), inputs.values::<1>(OWN, row)[0])),
                emitting!(|vol: f64| [vol]),
            ),
            Self::Allocate => engine.allocate_each(
                rows.clone().map(|row| inputs.investor(row)),
                emitting!(|result: bsnn::Allocation| [result.fraction, result.amount]),
            ),
            Self::Hedge => engine.hedge_each(
                rows.clone().map(|row| inputs.hedger(row)),
                emitting!(|band: bsnn::Band| [band.lower, band.upper, band.target]),
            ),
        }
    }
}
