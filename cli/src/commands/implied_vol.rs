//! `bsnn implied-vol`.

use anyhow::{Context, Result};
use bsnn::Engine;
use bsnn::family::Role;
use clap::{ArgMatches, Command};

use super::contracts::{self, Lists, Terms};
use super::quotes::{self, PRICE, Prices};
use super::{engine, file_command, solver_flags};
use crate::Outcome;
use crate::table::{self, Answers, Column, Job, Row, Status, Table, Value};

fn all_columns() -> Vec<Column> {
    [contracts::COLUMNS, quotes::COLUMNS].concat()
}

pub fn command() -> Command {
    file_command(
        "implied-vol",
        "Append the vol that gives each price",
        solver_flags(),
        &all_columns(),
    )
}

pub fn run(matches: &ArgMatches) -> Result<Outcome> {
    let engine =
        engine(matches, |family| matches!(family.role(), Role::Surface { heston: false, .. }))?;
    let table = Table::open(matches, &all_columns())?;
    let two_sided = quotes::is_two_sided(&table.layout);
    if !two_sided {
        table.layout.require(PRICE).context("each row needs a price, or a bid and an ask")?;
    }
    table::append(table, &Inverting { engine, two_sided })
}

struct Inverting {
    engine: Engine,
    two_sided: bool,
}

impl Job for Inverting {
    fn outputs(&self) -> Vec<String> {
        let names = ["implied_vol", "bid_vol", "bid_status", "ask_vol", "ask_status"];
        names[..if self.two_sided { 5 } else { 1 }].iter().map(|&name| name.into()).collect()
    }

    fn answer(&self, rows: &[Row<'_>], answers: &mut Answers) {
        let mut lists = Lists::default();
        let chain =
            answers.read(rows, |row| Ok((Terms::read(row, &mut lists)?, Prices::read(row)?)));
        let invert = |price: &dyn Fn(usize, &Prices) -> Option<f64>,
                      emit: &mut dyn FnMut(usize, _)| {
            let quotes = chain.iter().enumerate().map(|(row, quote)| {
                match quote
                    .as_ref()
                    .ok()
                    .and_then(|(terms, prices)| Some((terms, price(row, prices)?)))
                {
                    Some((terms, price)) => (Ok(terms.with(&lists)), price),
                    None => (Err(bsnn::Error::NoQuotes), 0.0),
                }
            });
            self.engine.implied_vol_each(quotes, emit);
        };
        invert(&|row, prices| prices.price_or_middle(&rows[row]).ok(), &mut |row, vol| match vol {
            Ok(vol) => answers.set(row, 0, [Value::Number(vol)]),
            Err(error) => {
                let unquoted = chain[row]
                    .as_ref()
                    .ok()
                    .and_then(|(_, prices)| prices.price_or_middle(&rows[row]).err());
                answers.fail(row, unquoted.unwrap_or_else(|| quotes::refusal(&rows[row], error)));
            }
        });
        // A side with no vol, as a bid of zero has none, is routine and does not fail its row.
        for side in (0..2).filter(|_| self.two_sided) {
            invert(&|_, prices| [prices.bid, prices.ask][side], &mut |row, vol| {
                let cells = match vol {
                    _ if chain[row].is_err() => return,
                    Ok(vol) => [Value::Number(vol), "ok".into()],
                    Err(bsnn::Error::NoQuotes) => [Value::Empty, Status::Missing.name().into()],
                    Err(error) => [Value::Empty, error.cause().name().into()],
                };
                answers.set(row, 1 + 2 * side, cells);
            });
        }
    }
}
