//! Reads a position, finds its vol, and asks the engine for its risk.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use bsnn::{Contract, Engine, Error, Market, OptionType, Position, PositionRisk, Scenarios};
use clap::ArgMatches;

use crate::commands::chains::MAX_ROWS;
use crate::commands::columns;
use crate::commands::contracts::{
    self, EXERCISE, EXPIRY, Lists, SPOT, STRIKE, TYPE, Terms, VOL_CURVE,
};
use crate::commands::quotes::{self, PRICE, Prices};
use crate::table::{Column, Fault, Row, Status, Table, stop_at};

columns! { OWN after contracts::COLUMNS.len() + quotes::COLUMNS.len();
    VOL = contracts::VOL,
    QUANTITY = contracts::QUANTITY,
    MULTIPLIER = contracts::MULTIPLIER,
    SIDE = contracts::SIDE,
}

pub fn all_columns() -> Vec<Column> {
    [contracts::COLUMNS, quotes::COLUMNS, OWN].concat()
}

/// An option's underlying, whether it is a call, its strike in millionths, and its expiry.
type Key = (String, bool, i64, Expiry);

/// In minutes. Two files may be valued at different times, so where both have dates it is those that match.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Expiry {
    Dated(i64),
    Left(i64),
}

fn minutes(years: f64) -> i64 {
    (years * 365.0 * 1440.0).round() as i64
}

fn key(underlying: String, option_type: OptionType, strike: f64, expiry: Expiry) -> Key {
    (underlying, option_type == OptionType::Call, (strike * 1e6).round() as i64, expiry)
}

/// The middles of a chain's quotes. An option that it quotes at two prices has NaN.
pub struct Marks {
    prices: HashMap<Key, f64>,
    underlyings: BTreeSet<String>,
    has_dates: bool,
}

impl Marks {
    pub fn open(matches: &ArgMatches) -> Result<Option<Self>> {
        let read = |path: &PathBuf| {
            Self::read(matches, path).with_context(|| format!("--chain {}", path.display()))
        };
        matches.get_one::<PathBuf>("chain").map(read).transpose()
    }

    fn read(matches: &ArgMatches, path: &std::path::Path) -> Result<Self> {
        // The positions have their own markets, so the chain's is not read.
        let mut columns = [contracts::COLUMNS, quotes::COLUMNS].concat();
        for place in
            (EXERCISE..contracts::UNDERLYING).filter(|place| ![STRIKE, EXPIRY].contains(place))
        {
            columns[place] = columns[place].unread();
        }
        let mut table = Table::open_second(matches, &all_columns(), path, &columns)?;
        quotes::require(&table.layout)?;
        let (mut prices, mut underlyings, mut has_dates) = (HashMap::new(), BTreeSet::new(), false);
        for row in table.load(MAX_ROWS)? {
            let quote = || {
                row.check_whole()?;
                let key = key(
                    row.underlying(),
                    row.choice(TYPE, &OptionType::ALL)?,
                    row.number(STRIKE)?,
                    Expiry::Left(minutes(row.number(EXPIRY)?)),
                );
                Ok::<_, Fault>((key, Prices::read(&row)?.price_or_middle(&row)?))
            };
            match quote() {
                Ok((key, price)) => {
                    underlyings.insert(key.0.clone());
                    let dated = row.dated(EXPIRY).map(|years| Expiry::Dated(minutes(years)));
                    has_dates |= dated.is_some();
                    for expiry in dated.into_iter().chain([key.3]) {
                        let known =
                            prices.entry((key.0.clone(), key.1, key.2, expiry)).or_insert(price);
                        *known = if *known == price { price } else { f64::NAN };
                    }
                }
                Err(fault) if fault.stops_run() => return Err(stop_at(row.record.line, &fault)),
                Err(_) => {}
            }
        }
        table.finish();
        Ok(Self { prices, underlyings, has_dates })
    }

    /// Where only one of the two files names its underlying, it is the other's too.
    fn of(&self, row: &Row<'_>, contract: &Contract) -> Option<f64> {
        let (own, only) =
            (row.underlying(), self.underlyings.first().filter(|_| self.underlyings.len() == 1));
        let name = only.filter(|only| only.is_empty() || own.is_empty()).cloned().unwrap_or(own);
        let dated = row.dated(EXPIRY).filter(|_| self.has_dates);
        let expiry = dated
            .map_or(Expiry::Left(minutes(contract.expiry)), |years| Expiry::Dated(minutes(years)));
        self.prices.get(&key(name, contract.option_type, contract.strike, expiry)).copied()
    }
}

fn is_future(row: &Row<'_>) -> bool {
    Contract::names_a_future(row.text(TYPE))
}

pub fn check_columns(rows: &[Row<'_>], marks: Option<&Marks>) -> Result<()> {
    let (layout, options) =
        (rows[0].layout, || rows.iter().filter(|row| !contracts::is_share(row) && !is_future(row)));
    ensure!(
        marks.is_some()
            || quotes::is_two_sided(layout)
            || [VOL, VOL_CURVE, PRICE].iter().any(|&column| layout.has(column))
            || options().next().is_none(),
        "each option needs a vol, a price, a bid and an ask, or a quote in --chain FILE"
    );
    let is_unnamed = marks.is_some_and(|marks| marks.underlyings.contains(""));
    let names = || options().map(Row::underlying).collect::<BTreeSet<_>>().len();
    ensure!(
        !is_unnamed || names() <= 1,
        "the chain does not name its underlying, and the positions have several: give it a column underlying"
    );
    Ok(())
}

/// A position with its risk.
pub struct Assessed {
    pub contract: Contract,
    pub spot: f64,
    /// NaN for shares and futures.
    pub vol: f64,
    pub shares: f64,
    pub risk: PositionRisk,
}

pub fn assess(
    engine: &Engine,
    row: &Row<'_>,
    lists: &mut Lists,
    marks: Option<&Marks>,
    scenarios: &Scenarios<'_>,
) -> Result<Assessed, Fault> {
    row.check_whole()?;
    let (future, terms) = (
        is_future(row),
        if contracts::is_share(row) || is_future(row) {
            None
        } else {
            Some(Terms::read(row, lists)?)
        },
    );
    let shares = contracts::shares(row, [QUANTITY, MULTIPLIER, SIDE])?;
    let (contract, market, vol) = match &terms {
        Some(terms) => {
            let (contract, market) = terms.with(lists);
            let vol = vol_of(engine, row, &contract, &market, marks)?;
            (contract, Market { vol, ..market }, vol)
        }
        None => {
            // A future has a price of its own, beside its underlying's spot.
            let spot = row.number(if future && row.is_written(PRICE) { PRICE } else { SPOT })?;
            (Contract::SHARE, Market { spot, future, ..Market::default() }, f64::NAN)
        }
    };
    let risk = engine
        .risk(&Position { contract, market, quantity: shares }, scenarios)
        .map_err(|error| row.refusal(error))?;
    Ok(Assessed { contract, spot: market.spot, vol, shares, risk })
}

/// The row's own vol, or that of its own mark, of its quote in the chain, of `--vol` or the market, or of its curve.
fn vol_of(
    engine: &Engine,
    row: &Row<'_>,
    contract: &Contract,
    market: &Market<'_>,
    marks: Option<&Marks>,
) -> Result<f64, Fault> {
    if row.is_written(VOL) {
        return row.number(VOL);
    } else if contract.expiry == 0.0 {
        return Ok(0.0);
    }
    let prices = Prices::read(row)?;
    let mark = match prices.price.or(prices.bid).or(prices.ask) {
        Some(_) => Some(prices.price_or_middle(row)?),
        None => marks.and_then(|marks| marks.of(row, contract)),
    };
    let found = mark.map(|mark| engine.implied_vol(contract, market, mark));
    // Deep in the money a mark often has no vol. The other type at its strike has the same one.
    let other =
        Contract { option_type: OptionType::ALL[1 - contract.option_type as usize], ..*contract };
    let mirrored = || engine.implied_vol(&other, market, marks?.of(row, &other)?).ok();
    if let Some(vol) = found.and_then(Result::ok).or_else(mirrored) {
        return Ok(vol);
    }
    let has_other = !(row.text(VOL).is_empty() && market.vol_curve.is_empty());
    match found {
        Some(_) if mark.is_some_and(f64::is_nan) => {
            Err(Fault::new(Status::INVALID, "the chain quotes this option at two prices".into()))
        }
        // A mark at parity fits any low vol, and says that the option is to be exercised.
        Some(Err(Error::VolUndetermined)) if !has_other => Ok(0.0),
        None | Some(Err(Error::VolUndetermined)) if has_other => {
            contracts::vol(row, VOL, contract, market)
        }
        Some(Err(error)) if row.text(PRICE).is_empty() && prices.bid.is_none() => Err(Fault::new(
            Status::Refused(error.cause()),
            format!("at the middle of the chain's quote, the {error}"),
        )),
        Some(Err(error)) => Err(quotes::refusal(row, error)),
        _ => Err(Fault::new(
            Status::NoQuote,
            "the option has no vol, no price and no quote in a chain".into(),
        )),
    }
}
