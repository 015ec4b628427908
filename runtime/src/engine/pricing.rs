//! Prices, the standard Greeks, and the derivatives against Heston's parameters.

use bsnn_core::option::{Greeks, Heston};
use bsnn_core::{Error, Task, in_default_float_mode};
use bsnn_solvers::Effort;

use super::Engine;
use super::answer::{Answer, Ask, GREEKS, Method, PRICE, SENSITIVITIES};
use super::query::{Checked, Contract, Market, Query, Row};

/// A price with its Greeks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quote {
    /// The price and its derivatives.
    pub greeks: Greeks,
    /// How they were computed.
    pub method: Method,
}

/// A price under Heston, and how it moves with each parameter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sensitivities {
    /// The price.
    pub price: f64,
    /// In each field, the price's derivative against that parameter.
    pub against: Heston,
}

#[inline(always)]
fn price(answer: Answer<1>) -> Result<f64, Error> {
    answer.map(|([price], _)| price)
}

#[inline(always)]
fn quote(answer: Answer<7>) -> Result<Quote, Error> {
    answer.map(|(outputs, method)| Quote { greeks: Greeks::from_array(outputs), method })
}

fn sensitivities(answer: Answer<6>) -> Result<Sensitivities, Error> {
    answer.map(|([price, against @ ..], _)| Sensitivities {
        price,
        against: Heston::from_array(against),
    })
}

/// The results that `each` gives for this many rows, in their order.
#[inline(always)]
pub(super) fn collected<T: Clone>(
    count: usize,
    each: impl FnOnce(&mut Vec<Result<T, Error>>),
) -> Vec<Result<T, Error>> {
    let mut results = vec![Err(Error::Internal); count];
    each(&mut results);
    results
}

impl Engine {
    #[inline(always)]
    fn ask<const O: usize>(
        &self,
        ask: Ask<O>,
        contract: &Contract,
        market: &Market<'_>,
    ) -> Answer<O> {
        in_default_float_mode(
            #[inline(always)]
            || self.answer(ask, &Query::new(contract, market)?),
        )
    }

    #[inline(always)]
    fn ask_each<'a, const O: usize>(
        &self,
        ask: Ask<O>,
        rows: impl Iterator<Item = Row<'a>>,
        emit: impl FnMut(usize, Answer<O>),
    ) {
        in_default_float_mode(|| {
            let mut checked = Checked::default();
            self.answer_each_inline(
                ask,
                rows.map(
                    #[inline(always)]
                    |row| Query::of_row(row, &mut checked),
                ),
                emit,
            )
        });
    }

    /// The present value of one option.
    #[inline]
    pub fn price(&self, contract: &Contract, market: &Market<'_>) -> Result<f64, Error> {
        price(self.ask(PRICE, contract, market))
    }

    /// The price, the Greeks and the method. The price has the same bits as from [`Engine::price`].
    #[inline]
    pub fn greeks(&self, contract: &Contract, market: &Market<'_>) -> Result<Quote, Error> {
        quote(self.ask(GREEKS, contract, market))
    }

    /// The price's derivatives against Heston's five parameters.
    pub fn heston_sensitivities(
        &self,
        contract: &Contract,
        market: &Market<'_>,
    ) -> Result<Sensitivities, Error> {
        sensitivities(self.ask(SENSITIVITIES, contract, market))
    }

    /// The price of each option, with the same bits as alone.
    pub fn price_batch(&self, book: &[(Contract, Market<'_>)]) -> Vec<Result<f64, Error>> {
        collected(book.len(), |prices| {
            self.price_each(book.iter().copied().map(Ok), |row, price| prices[row] = price)
        })
    }

    /// The quote of each option, with the same bits as alone.
    pub fn greeks_batch(&self, book: &[(Contract, Market<'_>)]) -> Vec<Result<Quote, Error>> {
        collected(book.len(), |quotes| {
            self.greeks_each(book.iter().copied().map(Ok), |row, quote| quotes[row] = quote)
        })
    }

    /// [`Engine::price_batch`] for rows in any layout. Only the solvers allocate. `emit` gets each row's
    /// index and result once, in no particular order.
    #[inline]
    pub fn price_each<'a>(
        &self,
        rows: impl Iterator<Item = Row<'a>>,
        mut emit: impl FnMut(usize, Result<f64, Error>),
    ) {
        self.ask_each(PRICE, rows, |row, answer| emit(row, price(answer)));
    }

    /// [`Engine::greeks_batch`] in the manner of [`Engine::price_each`].
    #[inline]
    pub fn greeks_each<'a>(
        &self,
        rows: impl Iterator<Item = Row<'a>>,
        mut emit: impl FnMut(usize, Result<Quote, Error>),
    ) {
        self.ask_each(GREEKS, rows, |row, answer| emit(row, quote(answer)));
    }

    /// [`Engine::heston_sensitivities`] for many rows, in the manner of [`Engine::price_each`].
    pub fn heston_sensitivities_each<'a>(
        &self,
        rows: impl Iterator<Item = Row<'a>>,
        mut emit: impl FnMut(usize, Result<Sensitivities, Error>),
    ) {
        self.ask_each(SENSITIVITIES, rows, |row, answer| emit(row, sensitivities(answer)));
    }

    /// The finite-difference solver's Greeks at many spots from one solve, at least `refinement` times
    /// its usual resolution. It is the reference for certificates.
    #[doc(hidden)]
    pub fn heston_strip(
        &self,
        contract: &Contract,
        market: &Market<'_>,
        spots: &[f64],
        refinement: usize,
    ) -> Result<Vec<Greeks>, Error> {
        bsnn_core::ensure(market.heston.is_some(), Error::NoHeston)?;
        let route = Query::new(contract, market)?.route();
        let strip = route.as_claim(|claim| {
            bsnn_solvers::strip(Effort { refinement, ..self.effort() }, claim, spots, Task::Greeks)
        })?;
        Ok(strip.into_iter().map(|values| route.flat().adjusted(values).greeks()).collect())
    }
}
