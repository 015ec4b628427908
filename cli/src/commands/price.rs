//! `bsnn price`.

use anyhow::{Result, ensure};
use bsnn::{Engine, Greeks};
use clap::{Arg, ArgAction, ArgMatches, Command};

use super::contracts::{self, Terms};
use super::{columns, engine, file_command, solver_flag};
use crate::Outcome;
use crate::table::{self, Answers, Column, Fault, Job, Kind, Row, Table, Value};

columns! { OWN after contracts::COLUMNS.len();
    VOL = Column::new("vol", Kind::VOL, "The Black-Scholes volatility: 0.2 or 20%"),
    QUANTITY = Column::new("quantity", Kind::Number, "Contracts held, negative if short; adds position Greeks and totals").optional(&[]),
    MULTIPLIER = Column::new("multiplier", Kind::Number, "Shares to a contract; 1 if the column is absent").optional(&[]),
}

fn all_columns() -> Vec<Column> {
    [contracts::COLUMNS, OWN].concat()
}

pub fn command() -> Command {
    let boundary = Arg::new("boundary").long("boundary").action(ArgAction::SetTrue).help("Also append each American's exercise boundary, where it has a single one");
    file_command("price", "Append prices and Greeks", [solver_flag(), boundary], &all_columns())
}

pub fn run(matches: &ArgMatches) -> Result<Outcome> {
    let engine = engine(matches)?;
    let table = Table::open(matches, &all_columns())?;
    let positions = table.layout.has(QUANTITY);
    ensure!(positions || !table.layout.has(MULTIPLIER), "there is a multiplier, but {}", table::missing(&all_columns()[QUANTITY]));
    table::append(table, &Pricing { engine, positions, boundary: matches.get_flag("boundary") })
}

struct Pricing {
    engine: Engine,
    positions: bool,
    boundary: bool,
}

impl Pricing {
    /// The row's option, and how many shares it is on.
    fn read(&self, row: &Row<'_>, dividends: &mut Vec<bsnn::Dividend>) -> Result<(Terms, f64), Fault> {
        let mut terms = Terms::read(row, dividends)?;
        terms.market.vol = row.number(VOL)?;
        let mut shares = 1.0;
        for column in [QUANTITY, MULTIPLIER] {
            shares *= row.number_or(column, 1.0)?;
            if !(-1e30..=1e30).contains(&shares) {
                return Err(row.fault(column, "a position must be within ±1e30 shares"));
            }
        }
        Ok((terms, shares))
    }
}

impl Job for Pricing {
    fn outputs(&self) -> Vec<String> {
        let positions = Greeks::NAMES.into_iter().filter(|_| self.positions).map(|name| format!("position_{}", name.replace("price", "value")));
        let extras = self.boundary.then_some("boundary").into_iter().chain(["method"]);
        Greeks::NAMES.into_iter().map(String::from).chain(positions).chain(extras.map(String::from)).collect()
    }

    fn answer(&self, rows: &[Row<'_>], answers: &mut Answers) {
        let mut dividends = Vec::new();
        let book = answers.read(rows, |row| self.read(row, &mut dividends));
        let option = |row: usize| book[row].as_ref().map(|(terms, _)| terms.with(&dividends)).map_err(|error| *error);
        self.engine.greeks_each((0..book.len()).map(option), |row, quote| {
            let values = quote.map(|quote| {
                let (greeks, shares) = (quote.greeks.to_array(), book[row].as_ref().map_or(0.0, |(_, shares)| *shares));
                let positions = greeks.into_iter().filter(|_| self.positions).map(move |greek| greek * shares);
                let boundary = self.boundary.then(|| option(row).and_then(|(contract, market)| self.engine.exercise_boundary(&contract, &market)).map_or(Value::Empty, Value::Number));
                greeks.into_iter().chain(positions).map(Value::Number).chain(boundary).chain([quote.method.name().into()])
            });
            answers.record(rows, row, values);
        });
    }
}
