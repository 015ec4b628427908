//! `bsnn hedge`.

use anyhow::Result;
use bsnn::family::hedging::HedgingBox;
use bsnn::{Engine, Exercise, Family, Hedger, Input, OptionType};
use clap::{ArgMatches, Command};

use super::contracts;
use super::{columns, engine, file_command};
use crate::Outcome;
use crate::table::{self, Answers, Column, Fault, Job, Row, Status, Table, Value};

columns! { COLUMNS after 0;
    TYPE = Column::of(Input::Type),
    SPOT = Column::of(Input::Spot),
    STRIKE = Column::of(Input::Strike),
    EXPIRY = Column::of(Input::Expiry),
    VOL = Column::of(Input::Vol).optional(),
    VARIANCE = Column::of(Input::Variance).optional(),
    RATE = Column::of(Input::Rate),
    COST = Column::of(Input::Cost),
    RISK_AVERSION = Column::of(Input::RiskAversion).optional(),
    REBALANCE = Column::of(Input::Rebalance),
    QUANTITY = contracts::QUANTITY,
    MULTIPLIER = contracts::MULTIPLIER,
    SIDE = contracts::SIDE,
    POSITION = Column::of(Input::Position),
    // Read only to refuse what no policy covers, since a book written for `price` has them.
    EXERCISE = Column::of(Input::Exercise).unfilled().optional(),
    DIVIDEND_YIELD = Column::of(Input::DividendYield).unfilled().optional(),
    DIVIDENDS = Column::of(Input::Dividends).unfilled().optional(),
    PROPORTIONAL_DIVIDENDS = Column::of(Input::ProportionalDividends).unfilled().optional(),
    RATE_CURVE = Column::of(Input::RateCurve).unfilled().optional(),
    YIELD_CURVE = Column::of(Input::YieldCurve).unfilled().optional(),
    VOL_CURVE = Column::of(Input::VolCurve).unfilled().optional(),
    FUTURE = Column::of(Input::Future).unfilled().optional(),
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
    let engine = engine(matches, |family| family == Family::Hedging)?;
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
            row.is_written(EXERCISE) && row.choice(EXERCISE, &Exercise::ALL)? == Exercise::American;
        let uncovered = [
            (EXERCISE, american),
            (DIVIDEND_YIELD, row.optional(DIVIDEND_YIELD)?.is_some_and(|paid| paid != 0.0)),
            (FUTURE, row.flag(FUTURE)?),
        ];
        let lists = [DIVIDENDS, PROPORTIONAL_DIVIDENDS, RATE_CURVE, YIELD_CURVE, VOL_CURVE]
            .map(|column| (column, row.is_written(column)));
        if let Some(&(column, _)) = uncovered.iter().chain(&lists).find(|(_, found)| *found) {
            return Err(row.fault(
                column,
                Status::Refused(bsnn::Cause::OutsideBox),
                "a policy hedges only Europeans on a share that pays nothing, in a flat market",
            ));
        }
        let read_if = |needed: bool, column| if needed { row.number(column) } else { Ok(0.0) };
        Ok(Hedger {
            option_type: row.choice(TYPE, &OptionType::ALL)?,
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
        self.engine.hedge_each(hedgers.into_iter(), |row, band| match band {
            Ok(band) => {
                answers.set(row, 0, [band.lower, band.upper, band.target].map(Value::Number))
            }
            Err(error) => answers.fail(
                row,
                Fault {
                    why: self.engine.explain(Family::Hedging, error),
                    ..rows[row].refusal(error)
                },
            ),
        });
    }
}
