//! `bsnn allocate`.

use anyhow::Result;
use bsnn::family::allocation::UtilityKind;
use bsnn::{Engine, Error, Investor, Utility};
use clap::{ArgMatches, Command};

use super::{columns, engine, file_command};
use crate::Outcome;
use crate::table::{self, Answers, Column, Fault, Job, Kind, Row, Table, Value};

columns! { COLUMNS after 0;
    UTILITY = Column::new("utility", Kind::Word, "log, power or exponential"),
    EXPONENT = Column::new("exponent", Kind::Number, "p in x^p/p; for power utility").optional(&[]),
    RISK_AVERSION = Column::new("risk_aversion", Kind::Number, "a in (1 - exp(-a x))/a; for exponential utility").flag("risk-aversion").optional(&[]),
    WEALTH = Column::new("wealth", Kind::Number, "Wealth now"),
    HORIZON = Column::new("horizon", Kind::Time, "Years until wealth is judged, or with --as-of a date"),
    DRIFT = Column::new("drift", Kind::RATE, "The stock's expected return: 0.08 or 8%"),
    VOL = Column::new("vol", Kind::VOL, "The stock's volatility"),
    RATE = Column::new("rate", Kind::RATE, "The interest rate on cash"),
}

const UTILITIES: [(&str, UtilityKind); 3] = [
    ("log", UtilityKind::Log),
    ("power", UtilityKind::Power),
    ("exponential", UtilityKind::Exponential),
];

pub fn command() -> Command {
    file_command("allocate", "Append the fraction of wealth to hold in the stock", [], COLUMNS)
}

pub fn run(matches: &ArgMatches) -> Result<Outcome> {
    let engine = engine(matches)?;
    table::append(Table::open(matches, COLUMNS)?, &Allocating(engine))
}

fn investor(row: &Row<'_>) -> Result<Investor, Fault> {
    let kind = row.word(UTILITY, &UTILITIES)?;
    for (column, user, error) in [
        (EXPONENT, UtilityKind::Power, Error::UnusedExponent),
        (RISK_AVERSION, UtilityKind::Exponential, Error::UnusedRiskAversion),
    ] {
        // A flag's value is for the rows that need it; a row's own is a sign of the wrong utility.
        if kind != user && row.is_written(column) && row.number(column)? != 0.0 {
            return Err(row.refusal(error));
        }
    }
    let utility = match kind {
        UtilityKind::Log => Utility::Log,
        UtilityKind::Power => Utility::Power { exponent: row.number(EXPONENT)? },
        UtilityKind::Exponential => {
            Utility::Exponential { risk_aversion: row.number(RISK_AVERSION)? }
        }
    };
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
        self.0.allocate_each(investors.into_iter(), |row, allocation| {
            answers.record(
                rows,
                row,
                allocation
                    .map(|allocation| [allocation.fraction, allocation.amount].map(Value::Number)),
            );
        });
    }
}
