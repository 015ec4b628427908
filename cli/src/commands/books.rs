//! Reads books: a row for each leg, with what is the whole book's on any of its rows.

use std::collections::HashMap;

use anyhow::Result;
use bsnn::{Book, Contract, Engine, Error, Family, Input, Leg, Market, Trading};

use super::columns;
use super::contracts::{self, Lists, Terms};
use crate::table::{self, Column, Fault, Kind, Row, Status, Table};

/// The most rows in a file of books.
const MAX_ROWS: usize = 2_000_000;

columns! { OWN after contracts::COLUMNS.len();
    BOOK = Column::new("book", Kind::Word, "The name of the leg's book; if absent, each underlying is one").optional().unfilled().aliases(&["portfolio", "bookname", "bookid"]),
    VOL = contracts::VOL,
    QUANTITY = contracts::QUANTITY,
    MULTIPLIER = contracts::MULTIPLIER,
    SIDE = contracts::SIDE,
    COST = Column::of(Input::Cost).unless(Input::CostPerShare),
    COST_PER_SHARE = Column::of(Input::CostPerShare).optional(),
    RISK_AVERSION = Column::of(Input::RiskAversion).unless(Input::WouldPay),
    WOULD_PAY = Column::of(Input::WouldPay).optional(),
    TO_SHED = Column::of(Input::ToShed).optional(),
    REBALANCE = Column::of(Input::Rebalance),
    PATH_VOL = Column::of(Input::PathVol).optional(),
    POSITION = Column::of(Input::Position).optional(),
}

pub fn columns() -> Vec<Column> {
    [contracts::COLUMNS, OWN].concat()
}

/// One book of a file.
pub struct Held {
    pub legs: Vec<Leg>,
    pub trading: Trading,
    /// The row of its last expiry, whose market is the book's.
    terms: Terms,
    lists: Lists,
}

/// A book's name, and the book or the line and the fault of its first bad row. Part of a book is never hedged.
pub type Named = (String, Result<Held, (u64, Fault)>);

/// The books in the order of their first rows.
pub fn read(table: &mut Table) -> Result<Vec<Named>> {
    if !table.layout.has(contracts::VOL_CURVE) {
        table.layout.require(VOL)?;
    }
    let (mut places, mut books) = (HashMap::new(), Vec::<(String, Vec<Row<'_>>)>::new());
    for row in table.load(MAX_ROWS)? {
        // Its cells may have shifted, so that no book is known to be whole.
        if let Err(fault @ Fault { status: Some(Status::Misaligned), .. }) = row.check_whole() {
            return Err(table::stop_at(row.record.line, &fault));
        }
        let name = if row.layout.has(BOOK) { row.text(BOOK).to_owned() } else { row.underlying() };
        if let Some((first, rows)) = books.first()
            && name.is_empty() != first.is_empty()
        {
            let row = if name.is_empty() { &row } else { &rows[0] };
            let column = if row.layout.has(BOOK) { BOOK } else { contracts::UNDERLYING };
            return Err(table::stop_at(
                row.record.line,
                &row.doubt(column, "empty, so the leg's book is not known"),
            ));
        }
        let place = *places.entry(name.to_uppercase()).or_insert_with(|| {
            books.push((name, Vec::new()));
            books.len() - 1
        });
        books[place].1.push(row);
    }
    let held = |(name, rows): (String, Vec<Row<'_>>)| match Held::read(&rows) {
        Err((line, fault)) if fault.stops_run() => Err(table::stop_at(line, &fault)),
        book => Ok((name, book)),
    };
    books.into_iter().map(held).collect()
}

fn at_line<'a>(row: &'a Row<'_>) -> impl Fn(Fault) -> (u64, Fault) + 'a {
    |fault| (row.record.line, fault)
}

/// The one value that a book's rows give a column, or else the flag's.
fn shared(rows: &[Row<'_>], column: usize) -> Result<Option<f64>, (u64, Fault)> {
    let mut found = None;
    for row in rows.iter().filter(|row| row.is_written(column)) {
        let value = row.number(column).map_err(at_line(row))?;
        if *found.get_or_insert(value) != value && !value.is_nan() {
            return Err(at_line(row)(row.fault(
                column,
                Status::INVALID,
                "another row of its book has another value",
            )));
        }
    }
    found.map_or_else(
        || rows[0].optional(column).map_err(at_line(&rows[0])),
        |value| Ok(Some(value)),
    )
}

fn trading(rows: &[Row<'_>]) -> Result<Trading, (u64, Fault)> {
    let (first, or_zero) = (&rows[0], |column| Ok(shared(rows, column)?.unwrap_or(0.0)));
    let needed = |column| {
        shared(rows, column)?.map_or_else(|| first.number(column).map_err(at_line(first)), Ok)
    };
    let risk_aversion =
        match (shared(rows, WOULD_PAY)?, shared(rows, TO_SHED)?, shared(rows, RISK_AVERSION)?) {
            (None, None, _) => needed(RISK_AVERSION)?,
            (.., Some(_)) => {
                return Err(at_line(first)(first.fault(
                    RISK_AVERSION,
                    Status::INVALID,
                    "give it or would_pay and to_shed, and not both",
                )));
            }
            _ => bsnn::risk_aversion(needed(WOULD_PAY)?, needed(TO_SHED)?).map_err(|_| {
                at_line(first)(first.fault(
                    WOULD_PAY,
                    Status::INVALID,
                    "it and to_shed must be positive",
                ))
            })?,
        };
    let per_share = shared(rows, COST_PER_SHARE)?;
    Ok(Trading {
        cost: if per_share.is_some() { or_zero(COST)? } else { needed(COST)? },
        cost_per_share: per_share.unwrap_or(0.0),
        risk_aversion,
        rebalance: needed(REBALANCE)?,
        path_vol: or_zero(PATH_VOL)?,
        position: if first.layout.has(POSITION) { needed(POSITION)? } else { 0.0 },
    })
}

impl Held {
    fn read(rows: &[Row<'_>]) -> Result<Self, (u64, Fault)> {
        let (mut lists, mut legs, mut longest) =
            (Lists::default(), Vec::new(), None::<(&Row<'_>, Terms)>);
        for row in rows {
            let (terms, leg) = leg(row, &mut lists).map_err(at_line(row))?;
            if let Some((other, known)) = &longest {
                let has_market = |terms: &Terms| terms.contract != Contract::SHARE;
                let numbers = |Market { spot, rate, dividend_yield, future, .. }| {
                    [spot, rate, dividend_yield, f64::from(future)]
                };
                let columns = [
                    contracts::SPOT,
                    contracts::RATE,
                    contracts::DIVIDEND_YIELD,
                    contracts::FUTURE,
                ];
                let numbers = columns
                    .into_iter()
                    .zip(numbers(terms.market).into_iter().zip(numbers(known.market)))
                    .map(|(column, (a, b))| (column, a == b));
                let lists =
                    contracts::LISTS.map(|column| (column, row.text(column) == other.text(column)));
                let name = (contracts::UNDERLYING, row.underlying() == other.underlying());
                // Shares have only a name and a spot.
                let mut parts = [name]
                    .into_iter()
                    .chain(numbers)
                    .chain(lists)
                    .take(if has_market(&terms) && has_market(known) { usize::MAX } else { 2 });
                if let Some((column, _)) = parts.find(|(_, agrees)| !agrees) {
                    let why = format!(
                        "line {} of its book has another, and a book has one underlying and one market, in which curves may give each expiry its own rates",
                        other.record.line
                    );
                    return Err(at_line(row)(row.fault(column, Status::INVALID, why)));
                }
            }
            if longest.as_ref().is_none_or(|(_, known)| leg.contract.expiry > known.contract.expiry)
            {
                longest = Some((row, terms));
            }
            legs.push(leg);
        }
        let (_, terms) = longest.expect("a book has a row");
        lists.put_ex_dates_after_the_close(terms.contract.expiry);
        Ok(Self { legs, trading: trading(rows)?, terms, lists })
    }

    pub fn book(&self) -> Book<'_> {
        Book { legs: &self.legs, market: self.terms.with(&self.lists).1, trading: self.trading }
    }
}

fn leg(row: &Row<'_>, lists: &mut Lists) -> Result<(Terms, Leg), Fault> {
    row.check_whole()?;
    let quantity = contracts::shares(row, [QUANTITY, MULTIPLIER, SIDE])?;
    if contracts::is_share(row) {
        return Ok((Terms::share(row)?, Leg { contract: Contract::SHARE, vol: 0.0, quantity }));
    }
    let terms = Terms::read(row, lists)?;
    let (contract, market) = terms.with(lists);
    let vol = contracts::vol(row, VOL, &contract, &market)?;
    // The engine names a book's bad input, but not its row.
    for (input, value) in [
        (Input::Strike, contract.strike),
        (Input::Expiry, contract.expiry),
        (Input::Spot, market.spot),
        (Input::Vol, vol),
    ] {
        input.check(value).map_err(|error| row.refusal(error))?;
    }
    Ok((terms, Leg { contract, vol, quantity }))
}

/// The engine's refusal of a book, with the range that its policy covers.
pub fn refusal(engine: &Engine, error: Error) -> Fault {
    Fault::new(Status::Refused(error.cause()), engine.explain(Family::BookHedging, error))
}
