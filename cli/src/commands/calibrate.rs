//! `bsnn calibrate`.

use anyhow::{Context, Result, bail, ensure};
use bsnn::family::Role;
use bsnn::{
    Engine, Forward, Heston, Input, MAX_QUOTES, Observed, ParameterFit, QuoteFit, Quoted, Unknown,
};
use bsnn_report::Page;
use clap::{Arg, ArgAction, ArgMatches, Command};

use super::chains::{self, Forwards, on_forward};
use super::contracts::{self, Lists, Terms};
use super::quotes::{self, BID, PRICE, Prices};
use super::smiles::{self, SmilePoint};
use super::{SideFile, columns, engine, file_command, own, solver_flags};
use crate::Outcome;
use crate::table::{
    self, Answers, Column, Fault, Job, Kind, Layout, Row, Status, Table, Value, flag_number,
    readable, tell,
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
        .value_name("NUMBERS")
        .allow_hyphen_values(true)
        .value_delimiter(',')
        .value_parser(flag_number);
    let start = start.help("Where to start the search: variance, mean reversion, long variance, vol of vol and correlation, or your own model's parameters in their order");
    let help = "Fit only the options that are out of the money, whose markets are the tightest";
    let out_of_the_money =
        Arg::new("out-of-the-money").long("out-of-the-money").action(ArgAction::SetTrue).help(help);
    file_command(
        "calibrate",
        "Fit Heston's parameters, or those of your own model, to a chain, and append each quote's fit",
        solver_flags().into_iter().chain([
            contracts::market_flag(),
            chains::flag(),
            out_of_the_money,
            start,
            own::flag("hold", "Hold a parameter at a value"),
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

/// The model to fit.
struct Sought {
    /// `None` for Heston's.
    own: Option<String>,
    names: Vec<String>,
    known: Vec<Unknown>,
}

impl Sought {
    fn new(engine: &Engine, matches: &ArgMatches) -> Result<Self> {
        let models: Vec<_> = engine.own_models().filter_map(|model| model.dynamics()).collect();
        let (own, names): (_, Vec<&str>) = match models[..] {
            [] => (None, Heston::NAMES.to_vec()),
            [model] => (Some(model.name.clone()), model.names.iter().map(String::as_str).collect()),
            _ => bail!("--model: one model of your own can be fitted at a time"),
        };
        let start: Vec<f64> = matches.get_many("start").into_iter().flatten().copied().collect();
        let count = if own.is_some() { names.len().to_string() } else { "five".into() };
        ensure!(
            [0, names.len()].contains(&start.len()),
            "--start takes {count} numbers: {}",
            names.join(", ")
        );
        let known = |(place, held): (usize, Option<f64>)| {
            held.map(Unknown::Held)
                .or(start.get(place).copied().map(Unknown::From))
                .unwrap_or_default()
        };
        let known =
            own::values(matches, "hold", &names)?.into_iter().enumerate().map(known).collect();
        Ok(Self { own, names: names.into_iter().map(String::from).collect(), known })
    }
}

pub fn run(matches: &ArgMatches) -> Result<Outcome> {
    let engine = engine(matches, |family| family.role() != Role::Policy)?;
    let sought = Sought::new(&engine, matches)?;
    let mut columns = all_columns(&chains::contract_columns(matches));
    if sought.own.is_some() {
        // A parameter's column, as `price` reads it, is no misspelling of another.
        let named =
            |name: &String| Column::new(name.clone().leak(), Kind::Word, "").optional().unfilled();
        let others: Vec<_> = sought
            .names
            .iter()
            .filter(|name| !columns.iter().any(|column| column.is_named(name)))
            .map(named)
            .collect();
        columns.extend(others);
    }
    let mut table = Table::open(matches, &columns)?;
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
    let calibration = engine
        .calibrate_model(&chain, sought.own.as_deref(), &sought.known)
        .map_err(|error| match first_fault() {
            Some(fault) => fault.context(error),
            None => error.into(),
        })?;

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
            page(
                &sought,
                &calibration,
                forwards.as_ref(),
                (0..rows.len()).filter_map(point).collect(),
            )?
            .as_bytes(),
        )?;
    }
    let fitted =
        Fitted { faults: quotes.into_iter().map(Result::err).collect(), calibration, sought };
    let outcome = table::append(table, &fitted)?;
    Ok(if summarise(&fitted.sought, &fitted.calibration) { outcome } else { Outcome::SomeFailed })
}

fn page(
    sought: &Sought,
    calibration: &ParameterFit,
    forwards: Option<&Forwards>,
    points: Vec<SmilePoint>,
) -> Result<String> {
    let mut page = Page::new(&format!("{} calibration", sought.own.as_deref().unwrap_or("Heston")));
    let parameter = |(index, name): (usize, &String)| {
        let [value, error] = [&calibration.parameters, &calibration.standard_errors]
            .map(|list| readable(list[index].into()));
        let is_fixed = match sought.known[index] {
            Unknown::Held(_) => "held",
            _ if calibration.undetermined[index] => "no",
            _ => "yes",
        };
        vec![name.clone(), value, error, is_fixed.into()]
    };
    let header =
        ["parameter", "value", "standard error", "fixed by the quotes"].map(String::from).to_vec();
    page.paragraph(&verdict(calibration))
        .table([header].into_iter().chain(sought.names.iter().enumerate().map(parameter)));
    forwards.into_iter().try_for_each(|forwards| smiles::draw_forwards(&mut page, forwards))?;
    smiles::draw_smiles(&mut page, points)?;
    Ok(page.finish())
}

fn verdict(ParameterFit { converged, rms_vol_error, evaluations, .. }: &ParameterFit) -> String {
    let ending = if *converged { "converged" } else { "NOT converged" };
    format!(
        "rms error {:.2} bp of implied vol; {ending} after {evaluations} evaluations",
        1e4 * rms_vol_error
    )
}

/// Tells the parameters, and whether they can be trusted.
fn summarise(sought: &Sought, calibration: &ParameterFit) -> bool {
    let ParameterFit { parameters, standard_errors, converged, undetermined, .. } = calibration;
    for (index, name) in sought.names.iter().enumerate() {
        let error = match sought.known[index] {
            Unknown::Held(_) => "held".into(),
            _ => format!("± {:.1e}", standard_errors[index]),
        };
        let doubt = if undetermined[index] { "  undetermined by these quotes" } else { "" };
        tell(format_args!("{name:<15} {:>10.6} {error}{doubt}", parameters[index]));
    }
    tell(format_args!("{}", verdict(calibration)));
    *converged && !undetermined.contains(&true)
}

struct Fitted {
    faults: Vec<Option<Fault>>,
    calibration: ParameterFit,
    sought: Sought,
}

impl Job for Fitted {
    fn outputs(&self) -> Vec<String> {
        ["market_price", "market_vol", "model_price", "model_vol", "vol_error"]
            .into_iter()
            .map(String::from)
            .chain(self.sought.names.iter().cloned())
            .collect()
    }

    fn answer(&self, rows: &[Row<'_>], answers: &mut Answers) {
        for (index, row) in rows.iter().enumerate() {
            let values = |QuoteFit { market_price, market_vol, model_price, model_vol }| {
                [market_price, market_vol, model_price, model_vol, model_vol - market_vol]
                    .into_iter()
                    .chain(self.calibration.parameters.iter().copied())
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
