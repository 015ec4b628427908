//! A file's quotes by underlying and expiry, and the forward of each.

use std::collections::BTreeMap;

use anyhow::Result;
use bsnn::{Engine, Error, Forward, Market, TwoSided};
use clap::{Arg, ArgAction, ArgMatches};
use rayon::prelude::*;

use super::contracts::{self, EXPIRY, Lists, Terms};
use super::quotes::Prices;
use crate::table::{Column, Fault, Row, stop_at};

/// A day of every listed option in the United States, and as many again.
pub const MAX_ROWS: usize = 4_000_000;

pub fn flag() -> Arg {
    let help = "Find each expiry's forward from its calls and puts, and value them on that";
    Arg::new("imply-forwards").long("imply-forwards").action(ArgAction::SetTrue).help(help)
}

/// The columns of an option and its market, as that flag leaves them.
pub fn contract_columns(matches: &ArgMatches) -> Vec<Column> {
    if matches.get_flag("imply-forwards") {
        contracts::without_carry()
    } else {
        contracts::COLUMNS.to_vec()
    }
}

/// The quotes that share an underlying, a valuation time, an expiry, an exercise style and a spot.
pub struct Expiry {
    pub underlying: String,
    /// The valuation time and the expiry, as they are written.
    pub as_of: String,
    pub label: String,
    pub years: f64,
    pub spot: f64,
    /// The index of its first row.
    pub first: usize,
    pub forward: Result<Forward, Error>,
}

pub struct Forwards {
    /// By underlying, then valuation time, then expiry.
    pub expiries: Vec<Expiry>,
    /// For each row, its place among those, or why it could not be read.
    pub rows: Vec<Result<usize, Box<Fault>>>,
}

impl Forwards {
    pub fn imply(engine: &Engine, rows: &[Row<'_>]) -> Result<Self> {
        let (mut lists, mut groups, mut places) =
            (Lists::default(), BTreeMap::<_, Vec<_>>::new(), vec![Ok(0); rows.len()]);
        for (index, row) in rows.iter().enumerate() {
            match row
                .check_whole()
                .and_then(|()| Ok((Terms::read(row, &mut lists)?, Prices::read(row)?)))
            {
                Ok((terms, prices)) => {
                    let (contract, spot) = (terms.contract, terms.market.spot);
                    let key = (
                        row.underlying(),
                        row.time_text(),
                        contract.expiry.to_bits(),
                        contract.exercise as u8,
                        spot.to_bits(),
                    );
                    groups.entry(key).or_default().push((index, terms, prices.sides()));
                }
                Err(fault) if fault.stops_run() => return Err(stop_at(row.record.line, &fault)),
                Err(fault) => places[index] = Err(Box::new(fault)),
            }
        }
        for (place, quotes) in groups.values().enumerate() {
            quotes.iter().for_each(|(index, ..)| places[*index] = Ok(place));
        }
        let expiries = groups.into_iter().collect::<Vec<_>>().into_par_iter().with_max_len(1).map(
            |((underlying, as_of, ..), quotes)| {
                let mut chain = Vec::new();
                for (_, terms, [bid, ask]) in &quotes {
                    let (contract, market) = terms.with(&lists);
                    chain.push(TwoSided { contract, market, bid: *bid, ask: *ask });
                }
                let (first, TwoSided { contract, market, .. }) = (quotes[0].0, chain[0]);
                Expiry {
                    underlying,
                    as_of: as_of.into(),
                    label: rows[first].text(EXPIRY).into(),
                    years: contract.expiry,
                    spot: market.spot,
                    first,
                    forward: engine.implied_forward(&chain),
                }
            },
        );
        Ok(Self { expiries: expiries.collect(), rows: places })
    }

    /// The forward of a row's expiry.
    pub fn of(&self, row: &Row<'_>) -> Result<Forward, Fault> {
        let place = self.rows[row.record.index].as_ref().map_err(|fault| Fault::clone(fault))?;
        self.expiries[*place].forward.map_err(|error| row.refusal(error))
    }
}

/// A market, moved to its forward if it has one.
#[inline]
pub fn on_forward<'a>(market: Market<'a>, forward: Option<&Forward>) -> Market<'a> {
    forward.map_or(market, |forward| forward.applied_to(&market))
}
