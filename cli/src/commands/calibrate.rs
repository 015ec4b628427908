//! `bsnn calibrate`.

use anyhow::{Context, Result, bail, ensure};
use bsnn::{Calibration, Heston, MAX_QUOTES, Observed, QuoteFit, Quoted};
use clap::{Arg, ArgMatches, Command};

use super::contracts::{self, Terms};
use super::{columns, engine, file_command, solver_flag};
use crate::Outcome;
use crate::table::{
    self, Answers, Column, Fault, Job, Kind, Layout, Row, Table, Value, flag_number, tell,
};

columns! { OWN after contracts::COLUMNS.len();
    PRICE = Column::new("price", Kind::Number, "The quote as a price").optional(&[]),
    IMPLIED_VOL = Column::new("implied_vol", Kind::VOL, "The quote as a Black-Scholes vol, for a row with no price").flag("implied-vol").optional(&[]),
    BID = Column::new("bid", Kind::Number, "With ask, for a row with neither: their middle is the price").optional(&[]),
    ASK = Column::new("ask", Kind::Number, "The ask").optional(&[]),
    WEIGHT = Column::new("weight", Kind::Number, "How much the quote's squared error counts; 1 if the column is absent").optional(&[]),
}

fn all_columns() -> Vec<Column> {
    [contracts::COLUMNS, OWN].concat()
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
        [solver_flag(), start],
        &all_columns(),
    )
}

fn read(row: &Row<'_>, dividends: &mut Vec<bsnn::Dividend>) -> Result<(Terms, Quoted, f64), Fault> {
    row.check_width()?;
    let terms = Terms::read(row, dividends)?;
    let quoted = match row.optional(PRICE)? {
        Some(price) => Quoted::Price(price),
        None if row.layout.has(BID) && !row.is_written(IMPLIED_VOL) => {
            Quoted::Price(0.5 * (row.number(BID)? + row.number(ASK)?))
        }
        None if row.layout.has(IMPLIED_VOL) => Quoted::Vol(row.number(IMPLIED_VOL)?),
        None => Quoted::Price(row.number(PRICE)?),
    };
    Ok((terms, quoted, row.number_or(WEIGHT, 1.0)?))
}

fn check_quoted(layout: &Layout) -> Result<()> {
    if layout.has(IMPLIED_VOL) || layout.has(BID) && layout.has(ASK) {
        return Ok(());
    }
    layout.require(PRICE).context("each quote needs a price, an implied_vol, or a bid and an ask")
}

pub fn run(matches: &ArgMatches) -> Result<Outcome> {
    let start = matches
        .get_many::<f64>("start")
        .map(|start| <[f64; 5]>::try_from(start.copied().collect::<Vec<_>>()));
    let Ok(start) = start.transpose() else { bail!("--start takes five numbers") };
    let (engine, mut table) = (engine(matches)?, Table::open(matches, &all_columns())?);
    check_quoted(&table.layout)?;
    let (rows, mut dividends) = (table.load(MAX_QUOTES)?, Vec::new());
    let quotes: Vec<_> = rows.iter().map(|row| read(row, &mut dividends)).collect();
    if let Some((row, Err(fault))) = rows
        .iter()
        .zip(&quotes)
        .find(|(_, quote)| quote.as_ref().is_err_and(|fault| fault.stops_run))
    {
        return Err(table::stop_at(row.record.line, fault));
    }
    let mut chain = Vec::new();
    for quote in &quotes {
        chain.push(quote.as_ref().map_err(|_| bsnn::Error::InvalidArgument).map(
            |(terms, quoted, weight)| {
                let (contract, market) = terms.with(&dividends);
                Observed { contract, market, quoted: *quoted, weight: *weight }
            },
        ));
    }
    ensure!(!chain.is_empty(), "the file has no quotes");
    let calibration = engine.calibrate(&chain, start.map(Heston::from_array))?;

    let fitted = Fitted { lines: rows.iter().map(|row| row.record.line).collect(), calibration };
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
        answers.read(rows, |row| read(row, &mut Vec::new()));
        for (index, row) in rows.iter().enumerate() {
            let values = |QuoteFit { market_price, market_vol, model_price, model_vol }| {
                [market_price, market_vol, model_price, model_vol, model_vol - market_vol]
                    .into_iter()
                    .chain(self.calibration.heston.to_array())
                    .map(Value::Number)
            };
            answers.record(
                rows,
                index,
                self.calibration.quotes[self.lines.partition_point(|&line| line < row.record.line)]
                    .map(values),
            );
        }
    }
}
