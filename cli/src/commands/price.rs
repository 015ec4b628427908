//! `bsnn price`.

use anyhow::{Context, Result};
use bsnn::{Engine, Error, Greeks, Heston};
use clap::{Arg, ArgAction, ArgMatches, Command};

use super::contracts::{self, Terms};
use super::{columns, engine, file_command, solver_flag};
use crate::Outcome;
use crate::table::{self, Answers, Column, Fault, Job, Kind, Row, Table, Value};

columns! { OWN after contracts::COLUMNS.len();
    VOL = Column::new("vol", Kind::VOL, "The Black-Scholes volatility: 0.2 or 20%").optional(&[]),
    VARIANCE = Column::new("variance", Kind::Number, "Heston's variance now; the five parameters take the place of vol").optional(&[]),
    MEAN_REVERSION = Column::new("mean_reversion", Kind::Number, "Heston's speed of mean reversion").flag("mean-reversion").optional(&[]),
    LONG_VARIANCE = Column::new("long_variance", Kind::Number, "Heston's long-run variance").flag("long-variance").optional(&[]),
    VOL_OF_VOL = Column::new("vol_of_vol", Kind::VOL, "Heston's vol of vol").flag("vol-of-vol").optional(&[]),
    CORRELATION = Column::new("correlation", Kind::Number, "Heston's correlation").optional(&[]),
    QUANTITY = Column::new("quantity", Kind::Number, "Contracts held, negative if short; adds position Greeks and totals")
        .optional(&["qty", "*quantity", "position", "contracts", "lots"]),
    MULTIPLIER = contracts::MULTIPLIER,
    SIDE = contracts::SIDE,
}

const HESTON: [usize; 5] = [VARIANCE, MEAN_REVERSION, LONG_VARIANCE, VOL_OF_VOL, CORRELATION];

fn all_columns() -> Vec<Column> {
    [contracts::COLUMNS, OWN].concat()
}

pub fn command() -> Command {
    let boundary = Arg::new("boundary")
        .long("boundary")
        .action(ArgAction::SetTrue)
        .help("Also append each American's exercise boundary, where it has a single one");
    let sensitivities = Arg::new("sensitivities")
        .long("sensitivities")
        .action(ArgAction::SetTrue)
        .help("Also append each Heston price's derivatives against the five parameters");
    file_command(
        "price",
        "Append prices and Greeks",
        [solver_flag(), boundary, sensitivities],
        &all_columns(),
    )
}

pub fn run(matches: &ArgMatches) -> Result<Outcome> {
    let engine = engine(matches)?;
    let table = Table::open(matches, &all_columns())?;
    let positions = table.layout.has(QUANTITY);
    if table.layout.has(MULTIPLIER) {
        table.layout.require(QUANTITY).context("a multiplier needs a quantity")?;
    }
    let sensitivities = matches.get_flag("sensitivities");
    let heston = sensitivities
        || HESTON.iter().any(|&column| {
            table.layout.has(column) && (column != VARIANCE || !table.layout.has(VOL))
        });
    if heston {
        HESTON.iter().try_for_each(|&column| table.layout.require(column))?;
    } else {
        let needed = || format!("each row needs a vol, or Heston's {}", Heston::NAMES.join(", "));
        table.layout.require(VOL).with_context(needed)?;
    }
    table::append(
        table,
        &Pricing {
            engine,
            heston,
            positions,
            boundary: matches.get_flag("boundary"),
            sensitivities,
        },
    )
}

struct Pricing {
    engine: Engine,
    /// Whether the file has Heston's columns.
    heston: bool,
    positions: bool,
    boundary: bool,
    sensitivities: bool,
}

impl Pricing {
    /// The row's option, and how many shares it is on.
    fn read(
        &self,
        row: &Row<'_>,
        dividends: &mut Vec<bsnn::Dividend>,
    ) -> Result<(Terms, f64), Fault> {
        let mut terms = Terms::read(row, dividends)?;
        // In a mixed book a row with a vol is Black-Scholes, unless it has parameters too: the engine refuses that.
        if self.heston
            && (row.text(VOL).is_empty() || HESTON.iter().any(|&column| row.is_written(column)))
        {
            let [variance, mean_reversion, long_variance, vol_of_vol, correlation] =
                HESTON.map(|column| row.number(column));
            terms.heston = Some(Heston::from_array([
                variance?,
                mean_reversion?,
                long_variance?,
                vol_of_vol?,
                correlation?,
            ]));
            terms.market.vol = if row.is_written(VOL) { row.number(VOL)? } else { 0.0 };
        } else {
            terms.market.vol = row.number(VOL)?;
        }
        let shares = if self.positions {
            contracts::shares(row, [QUANTITY, MULTIPLIER, SIDE])?
        } else {
            1.0
        };
        Ok((terms, shares))
    }

    /// Empty for an option that has no single boundary.
    fn boundary_of(&self, option: bsnn::Row<'_>) -> Result<Value<'static>, Error> {
        let (contract, market) = option?;
        match self.engine.exercise_boundary(&contract, &market) {
            Err(Error::NoSingleBoundary) => Ok(Value::Empty),
            boundary => boundary.map(Value::Number),
        }
    }
}

impl Job for Pricing {
    fn outputs(&self) -> Vec<String> {
        let positions = Greeks::NAMES
            .into_iter()
            .filter(|_| self.positions)
            .map(|name| format!("position_{}", name.replace("price", "value")));
        let sensitivities = Heston::NAMES
            .into_iter()
            .filter(|_| self.sensitivities)
            .map(|name| format!("by_{name}"));
        let extras = self.boundary.then_some("boundary").into_iter().chain(["method"]);
        Greeks::NAMES
            .into_iter()
            .map(String::from)
            .chain(positions)
            .chain(extras.map(String::from))
            .chain(sensitivities)
            .collect()
    }

    fn answer(&self, rows: &[Row<'_>], answers: &mut Answers) {
        let mut dividends = Vec::new();
        let book = answers.read(rows, |row| self.read(row, &mut dividends));
        let option = |row: usize| {
            book[row].as_ref().map(|(terms, _)| terms.with(&dividends)).map_err(|error| *error)
        };
        self.engine.greeks_each((0..book.len()).map(option), |row, quote| {
            let values = quote.and_then(|quote| {
                let (greeks, shares) = (
                    quote.greeks.to_array(),
                    book[row].as_ref().map_or(0.0, |(_, shares)| *shares),
                );
                let positions =
                    greeks.into_iter().filter(|_| self.positions).map(move |greek| greek * shares);
                let boundary = self.boundary.then(|| self.boundary_of(option(row))).transpose()?;
                Ok(greeks
                    .into_iter()
                    .chain(positions)
                    .map(Value::Number)
                    .chain(boundary)
                    .chain([quote.method.name().into()]))
            });
            answers.record(rows, row, values);
        });
        if self.sensitivities {
            let first = self.outputs().len() - Heston::NAMES.len();
            self.engine.heston_sensitivities_each((0..book.len()).map(option), |row, result| {
                match result {
                    Ok(result) => {
                        answers.set(row, first, result.against.to_array().map(Value::Number))
                    }
                    Err(Error::NoHeston) => {}
                    Err(error) => answers.fail(row, rows[row].refusal(error)),
                }
            });
        }
    }
}
