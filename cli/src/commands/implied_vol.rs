//! `bsnn implied-vol`.

use anyhow::{Context, Result};
use bsnn::{Engine, Error};
use clap::{ArgMatches, Command};

use super::contracts::{self, Terms};
use super::{columns, engine, file_command, solver_flag};
use crate::Outcome;
use crate::table::{self, Answers, Column, Fault, Job, Kind, Row, Table, Value};

columns! { OWN after contracts::COLUMNS.len();
    PRICE = Column::new("price", Kind::Number, "The option's price; if absent, the middle of bid and ask").optional(&[]),
    BID = Column::new("bid", Kind::Number, "The bid; with ask, adds bid_vol and ask_vol").optional(&[]),
    ASK = Column::new("ask", Kind::Number, "The ask").optional(&[]),
}

fn all_columns() -> Vec<Column> {
    [contracts::COLUMNS, OWN].concat()
}

pub fn command() -> Command {
    file_command(
        "implied-vol",
        "Append the vol that gives each price",
        [solver_flag()],
        &all_columns(),
    )
}

pub fn run(matches: &ArgMatches) -> Result<Outcome> {
    let engine = engine(matches)?;
    let table = Table::open(matches, &all_columns())?;
    let two_sided = table.layout.has(BID) && table.layout.has(ASK);
    if !two_sided {
        table.layout.require(PRICE).context("each row needs a price, or a bid and an ask")?;
    }
    table::append(table, &Inverting { engine, two_sided })
}

struct Inverting {
    engine: Engine,
    two_sided: bool,
}

impl Inverting {
    /// The price to invert, the bid and the ask.
    fn prices(&self, row: &Row<'_>) -> Result<[Option<f64>; 3], Fault> {
        if !self.two_sided {
            return Ok([Some(row.number(PRICE)?), None, None]);
        }
        let (bid, ask) = (row.optional(BID)?, row.optional(ASK)?);
        if bid.zip(ask).is_some_and(|(bid, ask)| bid > ask) {
            return Err(row.fault(BID, "above the ask"));
        }
        let middle = bid.zip(ask).map(|(bid, ask)| 0.5 * (bid + ask));
        Ok([row.optional(PRICE)?.or(middle), bid, ask])
    }
}

/// Why one side of a market has no vol. A bid of zero is routine, and does not fail its row.
fn side_status(error: Error) -> &'static str {
    match error {
        Error::PriceTooLow => "below the lowest possible price",
        Error::PriceTooHigh => "above the highest possible price",
        Error::VolUndetermined => "does not determine the vol",
        _ => "no vol",
    }
}

/// Why the middle of a row's bid and ask has no vol.
fn middle_fault(row: &Row<'_>, error: Error) -> Fault {
    match ([BID, ASK].into_iter().find(|&side| row.text(side).is_empty()), error) {
        (Some(side), _) => row.fault(side, "no value, so the market has no middle"),
        (None, Error::PriceTooLow | Error::PriceTooHigh | Error::VolUndetermined) => {
            row.fault(BID, format!("the middle of it and the ask: {}", side_status(error)))
        }
        (None, _) => row.refusal(error),
    }
}

impl Job for Inverting {
    fn outputs(&self) -> Vec<String> {
        let names = ["implied_vol", "bid_vol", "bid_status", "ask_vol", "ask_status"];
        names[..if self.two_sided { 5 } else { 1 }].iter().map(|&name| name.into()).collect()
    }

    fn answer(&self, rows: &[Row<'_>], answers: &mut Answers) {
        let mut dividends = Vec::new();
        let chain =
            answers.read(rows, |row| Ok((Terms::read(row, &mut dividends)?, self.prices(row)?)));
        let quotes = |side: usize| {
            let dividends = &dividends;
            chain.iter().map(move |quote| {
                match quote.as_ref().ok().and_then(|(terms, prices)| Some((terms, prices[side]?))) {
                    Some((terms, price)) => (Ok(terms.with(dividends)), price),
                    None => (Err(Error::InvalidPrice), 0.0),
                }
            })
        };
        self.engine.implied_vol_each(quotes(0), |row, vol| match vol {
            Err(error) if rows[row].text(PRICE).is_empty() => {
                answers.fail(row, middle_fault(&rows[row], error))
            }
            vol => answers.record(rows, row, vol.map(|vol| [Value::Number(vol)])),
        });
        for side in (1..3).filter(|_| self.two_sided) {
            self.engine.implied_vol_each(quotes(side), |row, vol| {
                answers.set(
                    row,
                    2 * side - 1,
                    [
                        vol.map_or(Value::Empty, Value::Number),
                        vol.map_or_else(side_status, |_| "ok").into(),
                    ],
                );
            });
        }
    }
}
