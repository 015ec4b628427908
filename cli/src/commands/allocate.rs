//! `bsnn allocate`.

use anyhow::Result;
use bsnn::family::Role;
use bsnn::{Engine, Family, Input, Investor, Utility};
use clap::{ArgMatches, Command};

use super::{columns, engine, file_command};
use crate::Outcome;
use crate::table::{self, Answers, Column, Fault, Job, Row, Table, Value};

columns! { COLUMNS after 0;
    UTILITY = Column::of(Input::Utility),
    EXPONENT = Column::of(Input::Exponent).optional(),
    RISK_AVERSION = Column::of(Input::RiskAversion).optional(),
    WEALTH = Column::of(Input::Wealth),
    HORIZON = Column::of(Input::Horizon),
    DRIFT = Column::of(Input::Drift),
    VOL = Column::of(Input::Vol),
    RATE = Column::of(Input::Rate),
}

pub fn command() -> Command {
    file_command("allocate", "Append the fraction of wealth to hold in the stock", [], COLUMNS)
}

pub fn run(matches: &ArgMatches) -> Result<Outcome> {
    let engine = engine(matches, |family| {
        family.role() == Role::Policy && ![Family::Hedging, Family::BookHedging].contains(&family)
    })?;
    table::append(Table::open(matches, COLUMNS)?, &Allocating(engine))
}

fn investor(row: &Row<'_>) -> Result<Investor, Fault> {
    // The three utilities take no parameter, the exponent and the risk aversion. A flag's value is for the
    // rows that need it; a row's own is a sign of the wrong utility.
    let (place, own) =
        row.choice(UTILITY, &[(0, None), (1, Some(EXPONENT)), (2, Some(RISK_AVERSION))])?;
    let parameter = |column| {
        if own == Some(column) || row.is_written(column) { row.number(column) } else { Ok(0.0) }
    };
    let utility = Utility::from_parts(place, parameter(EXPONENT)?, parameter(RISK_AVERSION)?)
        .map_err(|error| row.refusal(error))?;
    Ok(Investor {
        utility,
        wealth: row.number(WEALTH)?,
        horizon: row.number(HORIZON)?,
        drift: row.number(DRIFT)?,
        vol: row.number(VOL)?,
        rate: row.number(RATE)?,
    })
}

struct Allocating(Engine);

impl Job for Allocating {
    fn outputs(&self) -> Vec<String> {
        vec!["fraction".into(), "amount".into()]
    }

    fn answer(&self, rows: &[Row<'_>], answers: &mut Answers) {
        let investors = answers.read(rows, investor);
        self.0.allocate_each(investors.iter().copied(), |row, allocation| {
            match (allocation, investors[row]) {
                (Ok(allocation), _) => {
                    answers.set(row, 0, [allocation.fraction, allocation.amount].map(Value::Number))
                }
                (Err(error), Ok(investor)) => answers.fail(
                    row,
                    Fault {
                        why: self.0.explain(investor.utility.family(), error),
                        ..rows[row].refusal(error)
                    },
                ),
                (Err(_), Err(_)) => {}
            }
        });
    }
}
