//! `bsnn hedge`.

use anyhow::Result;
use bsnn::family::hedging::HedgingBox;
use bsnn::{Engine, Exercise, Hedger};
use clap::{ArgMatches, Command};

use super::contracts::{self, EXERCISES, OPTION_TYPES};
use super::{columns, engine, file_command};
use crate::Outcome;
use crate::table::{self, Answers, Column, Fault, Job, Kind, Row, Table, Value};

columns! { COLUMNS after 0;
    TYPE = Column::new("type", Kind::Word, "call or put, or C or P"),
    SPOT = Column::new("spot", Kind::Number, "The price of the underlying"),
    STRIKE = Column::new("strike", Kind::Number, "The strike"),
    EXPIRY = Column::new("expiry", Kind::Time, "Years to expiry, or with --as-of a date or time"),
    VOL = Column::new("vol", Kind::VOL, "The volatility: 0.2 or 20%").optional(&[]),
    VARIANCE = Column::new("variance", Kind::Number, "The variance, in place of vol, for a policy trained on Heston paths").optional(&[]),
    RATE = Column::new("rate", Kind::RATE, "The continuously compounded interest rate"),
    COST = Column::new("cost", Kind::RATE, "The cost of a trade, as a share of its value: 0.001 or 0.1%"),
    RISK_AVERSION = Column::new("risk_aversion", Kind::Number, "Your absolute risk aversion for the whole position, per unit of money").flag("risk-aversion").optional(&[]),
    REBALANCE = Column::new("rebalance", Kind::Number, "Years between trades"),
    QUANTITY = Column::new("quantity", Kind::Number, "Options held; negative if short"),
    MULTIPLIER = contracts::MULTIPLIER,
    SIDE = contracts::SIDE,
    POSITION = Column::new("position", Kind::Number, "Shares held now"),
    // Read only to refuse what no policy covers, since a book written for `price` has them.
    EXERCISE = Column::new("exercise", Kind::Word, "If present, european").unfilled().optional(&[]),
    DIVIDEND_YIELD = Column::new("dividend_yield", Kind::RATE, "If present, 0").unfilled().optional(&[]),
    DIVIDENDS = Column::new("dividends", Kind::Schedule, "If present, empty").unfilled().optional(&[]),
}

pub fn command() -> Command {
    file_command(
        "hedge",
        "Append the band inside which not to trade, and the shares to hold",
        [],
        COLUMNS,
    )
}

pub fn run(matches: &ArgMatches) -> Result<Outcome> {
    let engine = engine(matches)?;
    let (policy, table) = (*engine.hedging_policy()?, Table::open(matches, COLUMNS)?);
    table.layout.require(if policy.heston.is_some() { VARIANCE } else { VOL })?;
    if policy.risk.has_aversion() {
        table.layout.require(RISK_AVERSION)?;
    }
    table::append(table, &Hedging { engine, policy })
}

struct Hedging {
    engine: Engine,
    policy: HedgingBox,
}

impl Hedging {
    fn hedger(&self, row: &Row<'_>) -> Result<Hedger, Fault> {
        let american =
            row.is_written(EXERCISE) && row.word(EXERCISE, &EXERCISES)? == Exercise::American;
        let uncovered = [
            (EXERCISE, american),
            (DIVIDEND_YIELD, row.optional(DIVIDEND_YIELD)?.is_some_and(|paid| paid != 0.0)),
            (DIVIDENDS, row.is_written(DIVIDENDS)),
        ];
        if let Some(&(column, _)) = uncovered.iter().find(|(_, found)| *found) {
            return Err(
                row.fault(column, "a policy hedges only Europeans on a share that pays nothing")
            );
        }
        let read_if = |needed: bool, column| if needed { row.number(column) } else { Ok(0.0) };
        Ok(Hedger {
            option_type: row.word(TYPE, &OPTION_TYPES)?,
            spot: row.number(SPOT)?,
            strike: row.number(STRIKE)?,
            expiry: row.number(EXPIRY)?,
            vol: read_if(self.policy.heston.is_none(), VOL)?,
            variance: read_if(self.policy.heston.is_some(), VARIANCE)?,
            rate: row.number(RATE)?,
            cost: row.number(COST)?,
            risk_aversion: read_if(self.policy.risk.has_aversion(), RISK_AVERSION)?,
            rebalance: row.number(REBALANCE)?,
            quantity: contracts::shares(row, [QUANTITY, MULTIPLIER, SIDE])?,
            position: row.number(POSITION)?,
        })
    }
}

impl Job for Hedging {
    fn outputs(&self) -> Vec<String> {
        ["lower", "upper", "target"].map(String::from).to_vec()
    }

    fn answer(&self, rows: &[Row<'_>], answers: &mut Answers) {
        let hedgers = answers.read(rows, |row| self.hedger(row));
        self.engine.hedge_each(hedgers.into_iter(), |row, band| {
            answers.record(
                rows,
                row,
                band.map(|band| [band.lower, band.upper, band.target].map(Value::Number)),
            )
        });
    }
}
