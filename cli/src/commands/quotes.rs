//! The columns that give an option's price, shared by the commands that invert prices.

use anyhow::Context;
use bsnn::{Error, Input};

use super::columns;
use super::contracts::{self, DIVIDEND_YIELD, RATE};
use crate::table::{Column, Fault, Kind, Layout, Row, Status};

columns! { COLUMNS after contracts::COLUMNS.len();
    PRICE = Column::of(Input::Price)
        .optional()
        .aliases(&["mark", "markprice", "mid", "midprice", "optionprice", "marketprice"])
        .last_resorts(&["last", "lastprice", "lastsale", "ltp"])
        .outranked_by(&["bid"]),
    BID = Column::new("bid", Kind::Number, "The bid. For a row with no price, its middle with the ask is taken").optional().aliases(&["bidprice", "bidpx", "bestbid"]),
    ASK = Column::new("ask", Kind::Number, "The ask").optional().aliases(&["askprice", "askpx", "bestask", "offer", "bestoffer"]),
}

pub fn is_two_sided(layout: &Layout) -> bool {
    layout.has(BID) && layout.has(ASK)
}

/// Stops the run unless the file has prices.
pub fn require(layout: &Layout) -> anyhow::Result<()> {
    if is_two_sided(layout) {
        Ok(())
    } else {
        layout.require(PRICE).context("each row needs a price, or a bid and an ask")
    }
}

/// What a row says of its option's price.
#[derive(Clone, Copy)]
pub struct Prices {
    pub price: Option<f64>,
    pub bid: Option<f64>,
    pub ask: Option<f64>,
}

impl Prices {
    pub fn read(row: &Row<'_>) -> Result<Self, Fault> {
        let prices =
            Self { price: row.optional(PRICE)?, bid: row.optional(BID)?, ask: row.optional(ASK)? };
        if prices.bid.zip(prices.ask).is_some_and(|(bid, ask)| bid > ask && ask != 0.0) {
            return Err(row.fault(BID, Status::Crossed, "above the ask"));
        }
        match prices.price {
            Some(price) if !prices.allow(price) => Err(row.doubt(PRICE, "outside the bid and the ask, so it may be stale: say which to use with --ignore price or --ignore bid,ask")),
            _ => Ok(prices),
        }
    }

    /// Whether a price is within the bid and the ask. An ask of zero is no ask.
    pub fn allow(&self, price: f64) -> bool {
        let rounding = 1e-6 * price.abs();
        !self.bid.is_some_and(|bid| price < bid - rounding)
            && !self.ask.is_some_and(|ask| ask > 0.0 && price > ask + rounding)
    }

    /// The bid and the ask, or else the price for both, with NaN for what is missing.
    pub fn sides(&self) -> [f64; 2] {
        self.bid
            .zip(self.ask)
            .or(self.price.zip(self.price))
            .map_or([f64::NAN; 2], <[f64; 2]>::from)
    }

    /// The price, or else the middle of the market.
    pub fn price_or_middle(&self, row: &Row<'_>) -> Result<f64, Fault> {
        match *self {
            Self { price: Some(price), .. } => Ok(price),
            Self { ask: Some(0.0), .. } => {
                Err(row.fault(ASK, Status::NoQuote, "zero, so the market has no middle"))
            }
            Self { bid: Some(bid), ask: Some(ask), .. } => Ok(0.5 * (bid + ask)),
            _ if !is_two_sided(row.layout) => row.number(PRICE),
            Self { bid, .. } => Err(row.fault(
                if bid.is_none() { BID } else { ASK },
                Status::Missing,
                "no value, so the market has no middle",
            )),
        }
    }
}

/// The engine's refusal, tied to the cells that the price came from.
pub fn refusal(row: &Row<'_>, error: Error) -> Fault {
    let mut fault = row.refusal(error);
    if error.input() != Some(Input::Price) {
        return fault;
    }
    if row.text(PRICE).is_empty() && row.layout.has(BID) {
        fault = row.fault(
            BID,
            Status::Refused(error.cause()),
            format!("at the middle of it and the ask, the {error}"),
        );
    }
    // The commonest reason for an impossible price is a rate that was meant as a percentage.
    for (column, name) in [(RATE, "rate"), (DIVIDEND_YIELD, "dividend_yield")] {
        if let Ok(Some(value)) = row.optional(column)
            && value.abs() > 0.2
        {
            fault.why += &format!(
                "; {name} is read as {:.0}%, unless --percent {name} is given",
                100.0 * value
            );
        }
    }
    fault
}
