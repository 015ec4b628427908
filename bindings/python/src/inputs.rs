//! A call's inputs as columns, and each row of them as the engine takes it.

use bsnn::{
    Contract, Error, Exercise, Hedger, Heston, Input, Investor, Market, Observed, OptionType,
    Parameters, Quoted, Row, Utility,
};

use crate::lists::Lists;
use crate::operations::Operation;
use crate::words::SHARE;

pub const HESTON: [Input; 5] = [
    Input::Variance,
    Input::MeanReversion,
    Input::LongVariance,
    Input::VolOfVol,
    Input::Correlation,
];

/// A column for each input, with one value or one for each row. NaN is a value that was not given. A word
/// is its place among the choices, and a list its place in `lists`.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    columns: [&'a [f64]; Input::ALL.len()],
    lists: &'a [(Input, &'a Lists)],
    /// A model of the user's own, and a column for each of its parameters.
    pub own: Option<(&'a Parameters, &'a [&'a [f64]])>,
}

fn or_zero(value: f64) -> f64 {
    if value.is_nan() { 0.0 } else { value }
}

impl<'a> Inputs<'a> {
    /// With only the defaults.
    pub fn of(operation: Operation, lists: &'a [(Input, &'a Lists)]) -> Self {
        let mut inputs = Self { columns: [&[f64::NAN]; _], lists, own: None };
        lists.iter().for_each(|(input, _)| inputs.set(*input, &[0.0]));
        if operation == Operation::Boundary {
            inputs.set(Input::Exercise, &[Exercise::American as u8 as f64]);
            inputs.set(Input::Spot, &[1.0]);
        }
        inputs.set(Input::DividendYield, &[0.0]);
        inputs.set(Input::Future, &[0.0]);
        inputs.set(Input::Weight, &[1.0]);
        inputs
    }

    pub fn set(&mut self, input: Input, column: &'a [f64]) {
        self.columns[input as usize] = column;
    }

    /// Whether every column fits this many rows.
    pub fn fit(&self, count: usize) -> bool {
        self.columns
            .iter()
            .chain(self.own.map_or(&[][..], |own| own.1))
            .all(|column| column.len() == 1 || column.len() == count)
    }

    #[inline(always)]
    pub fn get(&self, input: Input, row: usize) -> f64 {
        let column = self.columns[input as usize];
        column[row.min(column.len() - 1)]
    }

    #[inline(always)]
    fn choice<T: Copy>(
        &self,
        input: Input,
        row: usize,
        choices: &[T],
        error: Error,
    ) -> Result<T, Error> {
        let code = self.get(input, row);
        choices.get(code as usize).copied().filter(|_| code >= 0.0).ok_or(error)
    }

    /// Whether any row may have Heston's parameters.
    pub fn has_heston(&self) -> bool {
        HESTON.iter().any(|&input| !self.is_absent(input))
    }

    pub fn is_absent(&self, input: Input) -> bool {
        matches!(self.columns[input as usize], [value] if value.is_nan())
    }

    pub fn heston(&self, row: usize) -> Option<Heston> {
        let values = HESTON.map(|input| self.get(input, row));
        values.iter().any(|value| !value.is_nan()).then(|| Heston::from_array(values))
    }

    pub fn parameters(&self, row: usize) -> Option<Parameters> {
        let (mut parameters, columns) = self.own.map(|(model, columns)| (*model, columns))?;
        parameters
            .values
            .iter_mut()
            .zip(columns)
            .for_each(|(value, column)| *value = column[row.min(column.len() - 1)]);
        Some(parameters)
    }

    #[inline(always)]
    pub fn option<'b>(
        &self,
        row: usize,
        heston: Option<&'b Heston>,
        parameters: Option<&'b Parameters>,
    ) -> Row<'b>
    where
        'a: 'b,
    {
        use Input::*;
        let [spot, strike, expiry, rate, dividend_yield, vol] =
            [Spot, Strike, Expiry, Rate, DividendYield, Vol].map(|input| self.get(input, row));
        if self.get(Type, row) == SHARE {
            return Ok((Contract::SHARE, Market { spot, ..Market::default() }));
        }
        let option_type = self.choice(Type, row, &OptionType::ALL, Error::InvalidType)?;
        let exercise = self.choice(Exercise, row, &self::Exercise::ALL, Error::InvalidExercise)?;
        let future = match self.get(Future, row) {
            0.0 => false,
            1.0 => true,
            _ => return Err(Error::InvalidFuture),
        };
        let vol = if heston.is_some() || parameters.is_some() { or_zero(vol) } else { vol };
        let mut market = Market {
            spot,
            rate,
            dividend_yield,
            vol,
            heston,
            parameters,
            future,
            ..Market::default()
        };
        for (input, lists) in self.lists {
            lists.put(*input, self.get(*input, row) as usize, &mut market);
        }
        if rate.is_nan() && !market.rate_curve.is_empty() && self.is_absent(Rate) {
            market.rate = 0.0;
        }
        if vol.is_nan() && !market.vol_curve.is_empty() {
            market.vol = market.vol_from_curve(expiry)?;
        }
        Ok((Contract { option_type, exercise, strike, expiry }, market))
    }

    /// A quote to calibrate to.
    pub fn observed(&self, row: usize) -> Result<Observed<'a>, Error> {
        let (contract, market) = self.option(row, None, None)?;
        let [price, vol, weight] =
            [Input::Price, Input::ImpliedVol, Input::Weight].map(|input| self.get(input, row));
        let quoted =
            if price.is_nan() && !vol.is_nan() { Quoted::Vol(vol) } else { Quoted::Price(price) };
        Ok(Observed { contract, market, quoted, weight })
    }

    #[inline(always)]
    pub fn investor(&self, row: usize) -> Result<Investor, Error> {
        use Input::*;
        let [exponent, risk_aversion, wealth, horizon, drift, vol, rate] =
            [Exponent, RiskAversion, Wealth, Horizon, Drift, Vol, Rate]
                .map(|input| self.get(input, row));
        // A parameter that the utility lacks may be left out. One that it has may not.
        let (place, exponent, risk_aversion) = self.choice(
            Utility,
            row,
            &[
                (0, or_zero(exponent), or_zero(risk_aversion)),
                (1, exponent, or_zero(risk_aversion)),
                (2, or_zero(exponent), risk_aversion),
            ],
            Error::InvalidUtility,
        )?;
        Ok(Investor {
            utility: self::Utility::from_parts(place, exponent, risk_aversion)?,
            wealth,
            horizon,
            drift,
            vol,
            rate,
        })
    }

    #[inline(always)]
    pub fn hedger(&self, row: usize) -> Result<Hedger, Error> {
        let get = |input| self.get(input, row);
        // Only the one that is not given may be read as zero: a Heston policy takes a variance of zero.
        let (vol, variance) = (get(Input::Vol), get(Input::Variance));
        let (vol, variance) = if vol.is_nan() { (0.0, variance) } else { (vol, or_zero(variance)) };
        Ok(Hedger {
            option_type: self.choice(Input::Type, row, &OptionType::ALL, Error::InvalidType)?,
            spot: get(Input::Spot),
            strike: get(Input::Strike),
            expiry: get(Input::Expiry),
            vol,
            variance,
            rate: get(Input::Rate),
            cost: get(Input::Cost),
            risk_aversion: get(Input::RiskAversion),
            rebalance: get(Input::Rebalance),
            quantity: get(Input::Quantity),
            position: get(Input::Position),
        })
    }
}
