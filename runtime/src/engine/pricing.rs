//! Prices and Greeks.

use super::Engine;
use super::answer::Price;
use super::query::{Contract, Market, Query, Quote};
use crate::error::Error;

/// A row of a batch. An `Err` stands for a row that the caller could not read, and is passed through.
pub type Row<'a> = Result<(Contract, Market<'a>), Error>;

#[inline(always)]
pub(super) fn checked(row: Row<'_>) -> Result<Query<'_>, Error> {
    let (contract, market) = row?;
    Query::new(&contract, &market)
}

impl Engine {
    /// The present value of one option.
    #[inline]
    pub fn price(&self, contract: &Contract, market: &Market<'_>) -> Result<f64, Error> {
        self.answer(&Query::new(contract, market)?).map(|(Price(price), _)| price)
    }

    /// The price, the Greeks and the method. The price has the same bits as from [`Engine::price`].
    #[inline]
    pub fn greeks(&self, contract: &Contract, market: &Market<'_>) -> Result<Quote, Error> {
        self.answer(&Query::new(contract, market)?).map(|(greeks, method)| Quote { greeks, method })
    }

    /// The price of each option, with the same bits as alone.
    pub fn price_batch(&self, book: &[(Contract, Market<'_>)]) -> Vec<Result<f64, Error>> {
        let mut prices = vec![Err(Error::Internal); book.len()];
        self.price_each(book.iter().copied().map(Ok), |row, price| prices[row] = price);
        prices
    }

    /// The quote of each option, with the same bits as alone.
    pub fn greeks_batch(&self, book: &[(Contract, Market<'_>)]) -> Vec<Result<Quote, Error>> {
        let mut quotes = vec![Err(Error::Internal); book.len()];
        self.greeks_each(book.iter().copied().map(Ok), |row, quote| quotes[row] = quote);
        quotes
    }

    /// [`Engine::price_batch`] for rows in any layout. Only the solvers allocate. `emit` gets each row's
    /// index and result once, in no particular order.
    #[inline]
    pub fn price_each<'a>(
        &self,
        rows: impl Iterator<Item = Row<'a>>,
        mut emit: impl FnMut(usize, Result<f64, Error>),
    ) {
        self.answer_each(rows.map(checked), |row, answer| {
            emit(row, answer.map(|(Price(price), _)| price))
        });
    }

    /// [`Engine::greeks_batch`] in the manner of [`Engine::price_each`].
    #[inline]
    pub fn greeks_each<'a>(
        &self,
        rows: impl Iterator<Item = Row<'a>>,
        mut emit: impl FnMut(usize, Result<Quote, Error>),
    ) {
        self.answer_each(rows.map(checked), |row, answer| {
            emit(row, answer.map(|(greeks, method)| Quote { greeks, method }))
        });
    }
}
