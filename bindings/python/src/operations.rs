//! Each of the engine's calls as a function from a row of numbers to a row of numbers.

use bsnn::{Engine, Error, Input, Market, Output, Position, PositionRisk, Scenarios};
use pyo3::prelude::*;

use crate::inputs::{HESTON, Inputs};

/// A call of the engine.
#[pyclass(frozen, eq, hash, from_py_object)]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operation {
    Price,
    Greeks,
    Evaluate,
    Sensitivities,
    Boundary,
    ImpliedVol,
    Allocate,
    Hedge,
    Risk,
}

impl Operation {
    /// The keywords that it needs, and the others that it takes, each in groups.
    pub fn keywords(self) -> [&'static [&'static [Input]]; 2] {
        use Input::*;
        const OPTION: &[Input] = &[Type, Exercise, Spot, Strike, Expiry];
        const CARRY: &[Input] =
            &[Rate, DividendYield, Dividends, Future, ProportionalDividends, RateCurve, YieldCurve];
        match self {
            Self::Price | Self::Greeks | Self::Evaluate | Self::Risk => {
                [&[OPTION], &[&[Vol, VolCurve], CARRY, &HESTON]]
            }
            Self::Sensitivities => [&[OPTION, &HESTON], &[CARRY]],
            Self::Boundary => [&[&[Type, Strike, Expiry]], &[&[Vol, VolCurve], CARRY]],
            Self::ImpliedVol => [&[OPTION, &[Price]], &[&[VolCurve], CARRY]],
            Self::Allocate => {
                [&[&[Utility, Wealth, Horizon, Drift, Vol, Rate]], &[&[Exponent, RiskAversion]]]
            }
            Self::Hedge => [
                &[&[Type, Spot, Strike, Expiry, Rate, Cost, Rebalance, Quantity, Position]],
                &[&[Vol, Variance, RiskAversion]],
            ],
        }
    }
}

/// An operation with all that it needs.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub operation: Operation,
    /// What [`Operation::Evaluate`] is to give.
    pub wanted: &'a [Output],
    /// The ladder of [`Operation::Risk`].
    pub scenarios: Scenarios<'a>,
    pub inputs: &'a Inputs<'a>,
}

impl Call<'_> {
    /// How many numbers each row gives. Where Greeks are among them, the last is the method.
    pub fn width(&self) -> usize {
        match self.operation {
            Operation::Price | Operation::Boundary | Operation::ImpliedVol => 1,
            Operation::Greeks => Output::STANDARD.len() + 1,
            Operation::Evaluate => self.wanted.len() + 1,
            Operation::Sensitivities => HESTON.len(),
            Operation::Allocate => 2,
            Operation::Hedge => 3,
            Operation::Risk => {
                PositionRisk::FIGURES.len() + 2 + self.scenarios.count().unwrap_or(0)
            }
        }
    }

    /// Answers some rows, passing `emit` each one's place among them and its outputs.
    pub fn run(
        &self,
        engine: &Engine,
        rows: impl ExactSizeIterator<Item = usize> + Clone,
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
        let (inputs, method) = (self.inputs, |method: bsnn::Method| f64::from(method as u8 + 1));
        let takes_heston = self.operation != Operation::Hedge && inputs.has_heston();
        let parameters: Vec<_> = if takes_heston {
            rows.clone().map(|row| inputs.heston(row)).collect()
        } else {
            Vec::new()
        };
        let own: Vec<_> = rows.clone().map_while(|row| inputs.parameters(row)).collect();
        let book = rows.clone().enumerate().map(
            #[inline(always)]
            |(place, row)| {
                inputs.option(row, parameters.get(place).and_then(Option::as_ref), own.get(place))
            },
        );
        match self.operation {
            Operation::Price => engine.price_each(book, emitting!(|price: f64| [price])),
            Operation::Greeks => engine.greeks_each(
                book,
                emitting!(|quote: bsnn::Quote| {
                    let [price, delta, gamma, vega, theta, rho, dividend_rho] =
                        quote.greeks.to_array();
                    [price, delta, gamma, vega, theta, rho, dividend_rho, method(quote.method)]
                }),
            ),
            Operation::Evaluate => {
                let mut numbers = Vec::new();
                engine.evaluate_each(self.wanted, book, |row, result| {
                    numbers.clear();
                    result.iter().for_each(|result| {
                        numbers.extend(
                            self.wanted
                                .iter()
                                .map(|&output| result.values[output])
                                .chain([method(result.method)]),
                        )
                    });
                    emit(row, result.map(|_| &numbers[..]));
                });
            }
            Operation::Sensitivities => engine.heston_sensitivities_each(
                book,
                emitting!(|result: bsnn::Sensitivities| result.against.to_array()),
            ),
            Operation::Boundary => {
                let mut emit = emitting!(|boundary: f64| [boundary]);
                for (place, option) in book.enumerate() {
                    emit(
                        place,
                        option.and_then(|(contract, market)| {
                            engine.exercise_boundary(&contract, &market)
                        }),
                    );
                }
            }
            Operation::ImpliedVol => engine.implied_vol_each(
                book.zip(rows.map(|row| inputs.get(Input::Price, row))),
                emitting!(|vol: f64| [vol]),
            ),
            Operation::Risk => {
                let mut emit = emitting!(|risk: PositionRisk| [
                    &risk.figures[..],
                    &[f64::from(risk.action as u8), risk.at_stake],
                    &risk.profits
                ]
                .concat());
                for (place, (option, row)) in book.zip(rows).enumerate() {
                    let risk = option.and_then(|(contract, market)| {
                        let market =
                            Market { future: inputs.get(Input::Future, row) == 1.0, ..market };
                        engine.risk(
                            &Position {
                                contract,
                                market,
                                quantity: inputs.get(Input::Quantity, row),
                            },
                            &self.scenarios,
                        )
                    });
                    emit(place, risk);
                }
            }
            Operation::Allocate => engine.allocate_each(
                rows.map(|row| inputs.investor(row)),
                emitting!(|result: bsnn::Allocation| [result.fraction, result.amount]),
            ),
            Operation::Hedge => engine.hedge_each(
                rows.map(|row| inputs.hedger(row)),
                emitting!(|band: bsnn::Band| [band.lower, band.upper, band.target]),
            ),
        }
    }
}
