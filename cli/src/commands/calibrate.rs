//! `bsnn calibrate`.

use anyhow::{Context, Result, bail, ensure};
use bsnn::family::Role;
use bsnn::{Calibration, Engine, Heston, Input, MAX_QUOTES, Observed, QuoteFit, Quoted};
use clap::{Arg, ArgMatches, Command};

use super::contracts::{self, Lists, Terms};
use super::quotes::{self, PRICE, Prices};
use super::{columns, engine, file_command, solver_flags};
use crate::Outcome;
use crate::table::{
    self, Answers, Column, Fault, Job, Layout, Row, Table, Value, flag_number, tell,
};

columns! { OWN after contracts::COLUMNS.len() + quotes::COLUMNS.len();
    IMPLIED_VOL = Column::of(Input::ImpliedVol).optional(),
    WEIGHT = Column::of(Input::Weight).optional(),
}

/// A row's price and its implied vol are one quote if they are within this much vol of each other.
const SAME_QUOTE: f64 = 0.01;

fn all_columns() -> Vec<Column> {
    [contracts::COLUMNS, quotes::COLUMNS, OWN].concat()
}

pub fn command() -> Command {
    let start = Arg::new("start")
        .long("start")
        .value_name("FIVE,NUMBERS")
        .value_delimiter(',')
        .value_parser(flag_number);
    let start = start.help("Where to start the search: variance, mean reversion, long variance, vol of vol and correlation");
    file_command(
        "calibrate",
        "Fit Heston's parameters to a chain, and append each quote's fit",
        solver_flags().into_iter().chain([start]),
        &all_columns(),
    )
}

fn read(engine: &Engine, row: &Row<'_>, lists: &mut Lists) -> Result<(Terms, Quoted, f64), Fault> {
    row.check_width()?;
    let (terms, prices) = (Terms::read(row, lists)?, Prices::read(row)?);
    let has_market = quotes::is_two_sided(row.layout) || prices.price.is_some();
    let vol = if row.is_written(IMPLIED_VOL) || !has_market && row.layout.has(IMPLIED_VOL) {
        Some(row.number(IMPLIED_VOL)?)
    } else {
        None
    };
    let (contract, market) = terms.with(lists);
    let (quoted, contradicted) = match (prices.price, vol) {
        (Some(price), Some(vol)) => (
            Quoted::Price(price),
            engine
                .implied_vol(&contract, &market, price)
                .is_ok_and(|own| (own - vol).abs() > SAME_QUOTE),
        ),
        (None, Some(vol)) => (
            Quoted::Vol(vol),
            has_market
                && engine
                    .price(&contract, &bsnn::Market { vol, ..market })
                    .is_ok_and(|price| !prices.allow(price)),
        ),
        (_, None) => (Quoted::Price(prices.price_or_middle(row)?), false),
    };
    if contradicted {
        let others = if prices.price.is_some() { "price" } else { "bid,ask" };
        return Err(row.doubt(IMPLIED_VOL, format!("the row's price says otherwise: say which to use with --ignore implied_vol or --ignore {others}")));
    }
    Ok((terms, quoted, row.number_or(WEIGHT, 1.0)?))
}

fn check_quoted(layout: &Layout) -> Result<()> {
    if layout.has(IMPLIED_VOL) || quotes::is_two_sided(layout) {
        return Ok(());
    }
    layout.require(PRICE).context("each quote needs a price, an implied_vol, or a bid and an ask")
}

pub fn run(matches: &ArgMatches) -> Result<Outcome> {
    let start = matches
        .get_many::<f64>("start")
        .map(|start| <[f64; 5]>::try_from(start.copied().collect::<Vec<_>>()));
    let Ok(start) = start.transpose() else { bail!("--start takes five numbers") };
    let (engine, mut table) = (
        engine(matches, |family| family.role() != Role::Policy)?,
        Table::open(matches, &all_columns())?,
    );
    check_quoted(&table.layout)?;
    let (rows, mut lists) = (table.load(MAX_QUOTES)?, Lists::default());
    let quotes: Vec<_> = rows.iter().map(|row| read(&engine, row, &mut lists)).collect();
    if let Some((row, Err(fault))) =
        rows.iter().zip(&quotes).find(|(_, quote)| quote.as_ref().is_err_and(Fault::stops_run))
    {
        return Err(table::stop_at(row.record.line, fault));
    }
    let mut chain = Vec::new();
    for quote in &quotes {
        chain.push(quote.as_ref().map_err(|_| bsnn::Error::InvalidArgument).map(
            |(terms, quoted, weight)| {
                let (contract, market) = terms.with(&lists);
                Observed { contract, market, quoted: *quoted, weight: *weight }
            },
        ));
    }
    ensure!(!chain.is_empty(), "the file has no quotes");
    let first_fault = || {
        rows.iter()
            .zip(&quotes)
            .find_map(|(row, quote)| Some(table::stop_at(row.record.line, quote.as_ref().err()?)))
    };
    let calibration =
        engine.calibrate(&chain, start.map(Heston::from_array)).map_err(
            |error| match first_fault() {
                Some(fault) => fault.context(error),
                None => error.into(),
            },
        )?;

    let lines = rows.iter().map(|row| row.record.line).collect();
    let fitted =
        Fitted { lines, faults: quotes.into_iter().map(Result::err).collect(), calibration };
    let outcome = table::append(table, &fitted)?;
    Ok(if summarise(&fitted.calibration) { outcome } else { Outcome::SomeFailed })
}

/// Tells the parameters, and whether they can be trusted.
fn summarise(calibration: &Calibration) -> bool {
    let Calibration {
        heston,
        standard_errors,
        converged,
        undetermined,
        rms_vol_error,
        evaluations,
        ..
    } = calibration;
    for (index, name) in Heston::NAMES.into_iter().enumerate() {
        let doubt = if undetermined[index] { "  undetermined by these quotes" } else { "" };
        tell(format_args!(
            "{name:<15} {:>10.6} ± {:.1e}{doubt}",
            heston.to_array()[index],
            standard_errors.to_array()[index]
        ));
    }
    let ending = if *converged { "converged" } else { "NOT converged" };
    tell(format_args!(
        "rms error {:.2} bp of implied vol; {ending} after {evaluations} evaluations",
        1e4 * rms_vol_error
    ));
    *converged && !undetermined.contains(&true)
}

struct Fitted {
    /// The line of each quote.
    lines: Vec<u64>,
    faults: Vec<Option<Fault>>,
    calibration: Calibration,
}

impl Job for Fitted {
    fn outputs(&self) -> Vec<String> {
        ["market_price", "market_vol", "model_price", "model_vol", "vol_error"]
            .into_iter()
            .chain(Heston::NAMES)
            .map(String::from)
            .collect()
    }

    fn answer(&self, rows: &[Row<'_>], answers: &mut Answers) {
        for (index, row) in rows.iter().enumerate() {
            let values = |QuoteFit { market_price, market_vol, model_price, model_vol }| {
                [market_price, market_vol, model_price, model_vol, model_vol - market_vol]
                    .into_iter()
                    .chain(self.calibration.heston.to_array())
                    .map(Value::Number)
            };
            let quote = self.lines.partition_point(|&line| line < row.record.line);
            match self.calibration.quotes[quote] {
                Ok(fit) => answers.set(index, 0, values(fit)),
                Err(error) => answers.fail(
                    index,
                    self.faults[quote].clone().unwrap_or_else(|| quotes::refusal(row, error)),
                ),
            }
        }
    }
}
