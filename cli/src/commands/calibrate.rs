//! `bsnn calibrate`.

use anyhow::{Context, Result, bail, ensure};
use bsnn::family::Role;
use bsnn::{Calibration, Engine, Forward, Heston, Input, MAX_QUOTES, Observed, QuoteFit, Quoted};
use bsnn_report::Page;
use clap::{Arg, ArgAction, ArgMatches, Command};

use super::chains::{self, Forwards, on_forward};
use super::contracts::{self, Lists, Terms};
use super::quotes::{self, BID, PRICE, Prices};
use super::smiles::{self, SmilePoint};
use super::{SideFile, columns, engine, file_command, solver_flags};
use crate::Outcome;
use crate::table::{
    self, Answers, Column, Fault, Job, Layout, Row, Status, Table, Value, flag_number, readable,
    tell,
};

columns! { OWN after contracts::COLUMNS.len() + quotes::COLUMNS.len();
    IMPLIED_VOL = Column::of(Input::ImpliedVol).optional().aliases(contracts::VOL_HEADERS).outranked_by(&["price", "bid"]),
    WEIGHT = Column::of(Input::Weight).optional(),
}

/// A row's price and its implied vol are one quote if they are within this much vol of each other.
const SAME_QUOTE: f64 = 0.01;

fn all_columns(contract: &[Column]) -> Vec<Column> {
    [contract, quotes::COLUMNS, OWN].concat()
}

pub fn command() -> Command {
    let start = Arg::new("start")
        .long("start")
        .value_name("FIVE,NUMBERS")
        .value_delimiter(',')
        .value_parser(flag_number);
    let start = start.help("Where to start the search: variance, mean reversion, long variance, vol of vol and correlation");
    let help = "Fit only the options that are out of the money, whose markets are the tightest";
    let out_of_the_money =
        Arg::new("out-of-the-money").long("out-of-the-money").action(ArgAction::SetTrue).help(help);
    file_command(
        "calibrate",
        "Fit Heston's parameters to a chain, and append each quote's fit",
        solver_flags().into_iter().chain([
            contracts::market_flag(),
            chains::flag(),
            out_of_the_money,
            start,
            SideFile::report_flag(),
        ]),
        &all_columns(contracts::COLUMNS),
    )
}

/// A row's quote.
struct Quote {
    terms: Terms,
    forward: Option<Forward>,
    prices: Prices,
    quoted: Quoted,
    weight: f64,
}

fn read(
    engine: &Engine,
    row: &Row<'_>,
    lists: &mut Lists,
    forwards: Option<&Forwards>,
) -> Result<Quote, Fault> {
    row.check_whole()?;
    let (terms, prices) = (Terms::read(row, lists)?, Prices::read(row)?);
    let has_market = quotes::is_two_sided(row.layout) || prices.price.is_some();
    let vol = if row.is_written(IMPLIED_VOL) || !has_market && row.layout.has(IMPLIED_VOL) {
        Some(row.number(IMPLIED_VOL)?)
    } else {
        None
    };
    if vol.is_none() && prices.price.is_none() && prices.bid == Some(0.0) {
        return Err(row.fault(BID, Status::NoQuote, "zero, so the middle is no price to fit"));
    }
    let forward = forwards.map(|forwards| forwards.of(row)).transpose()?;
    let (contract, market) = terms.with(lists);
    let market = on_forward(market, forward.as_ref());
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
    Ok(Quote { terms, forward, prices, quoted, weight: row.number_or(WEIGHT, 1.0)? })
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
        Table::open(matches, &all_columns(&chains::contract_columns(matches)))?,
    );
    let report = SideFile::named(matches, "report")?;
    check_quoted(&table.layout)?;
    let (rows, mut lists) = (table.load(MAX_QUOTES)?, Lists::default());
    let forwards =
        matches.get_flag("imply-forwards").then(|| Forwards::imply(&engine, &rows)).transpose()?;
    let quotes: Vec<_> =
        rows.iter().map(|row| read(&engine, row, &mut lists, forwards.as_ref())).collect();
    if let Some((row, Err(fault))) =
        rows.iter().zip(&quotes).find(|(_, quote)| quote.as_ref().is_err_and(Fault::stops_run))
    {
        return Err(table::stop_at(row.record.line, fault));
    }
    let (mut chain, only_out) = (Vec::new(), matches.get_flag("out-of-the-money"));
    for quote in &quotes {
        chain.push(quote.as_ref().map_err(|_| bsnn::Error::InvalidArgument).map(
            |Quote { terms, forward, quoted, weight, .. }| {
                let (contract, market) = terms.with(&lists);
                let market = on_forward(market, forward.as_ref());
                let counts = !only_out
                    || smiles::is_out_of_the_money(
                        &contract,
                        smiles::forward_of(&contract, &market),
                    );
                Observed {
                    contract,
                    market,
                    quoted: *quoted,
                    weight: if counts { *weight } else { 0.0 },
                }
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

    if let Some(file) = report {
        let point =
            |index: usize| {
                let (Observed { contract, market, .. }, fit) =
                    (chain[index].ok()?, calibration.quotes[index].ok()?);
                let [bid, ask] =
                    quotes[index].as_ref().ok()?.prices.sides().map(|price| {
                        engine.implied_vol(&contract, &market, price).unwrap_or(f64::NAN)
                    });
                SmilePoint::new(
                    &rows[index],
                    contract,
                    smiles::forward_of(&contract, &market),
                    [bid, fit.market_vol, ask, fit.model_vol],
                )
            };
        file.write(
            page(&calibration, forwards.as_ref(), (0..rows.len()).filter_map(point).collect())?
                .as_bytes(),
        )?;
    }
    let fitted = Fitted { faults: quotes.into_iter().map(Result::err).collect(), calibration };
    let outcome = table::append(table, &fitted)?;
    Ok(if summarise(&fitted.calibration) { outcome } else { Outcome::SomeFailed })
}

fn page(
    calibration: &Calibration,
    forwards: Option<&Forwards>,
    points: Vec<SmilePoint>,
) -> Result<String> {
    let mut page = Page::new("Heston calibration");
    let parameter = |(index, name): (usize, &str)| {
        let [value, error] = [calibration.heston, calibration.standard_errors]
            .map(|heston| readable(heston.to_array()[index].into()));
        vec![
            name.into(),
            value,
            error,
            if calibration.undetermined[index] { "no" } else { "yes" }.into(),
        ]
    };
    let header =
        ["parameter", "value", "standard error", "fixed by the quotes"].map(String::from).to_vec();
    page.paragraph(&verdict(calibration))
        .table([header].into_iter().chain(Heston::NAMES.into_iter().enumerate().map(parameter)));
    forwards.into_iter().try_for_each(|forwards| smiles::draw_forwards(&mut page, forwards))?;
    smiles::draw_smiles(&mut page, points)?;
    Ok(page.finish())
}

fn verdict(Calibration { converged, rms_vol_error, evaluations, .. }: &Calibration) -> String {
    let ending = if *converged { "converged" } else { "NOT converged" };
    format!(
        "rms error {:.2} bp of implied vol; {ending} after {evaluations} evaluations",
        1e4 * rms_vol_error
    )
}

/// Tells the parameters, and whether they can be trusted.
fn summarise(calibration: &Calibration) -> bool {
    let Calibration { heston, standard_errors, converged, undetermined, .. } = calibration;
    for (index, name) in Heston::NAMES.into_iter().enumerate() {
        let doubt = if undetermined[index] { "  undetermined by these quotes" } else { "" };
        tell(format_args!(
            "{name:<15} {:>10.6} ± {:.1e}{doubt}",
            heston.to_array()[index],
            standard_errors.to_array()[index]
        ));
    }
    tell(format_args!("{}", verdict(calibration)));
    *converged && !undetermined.contains(&true)
}

struct Fitted {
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
            let quote = row.record.index;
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
