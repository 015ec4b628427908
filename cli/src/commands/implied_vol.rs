//! `bsnn implied-vol`.

use std::sync::Mutex;

use anyhow::Result;
use bsnn::{Engine, Forward};
use bsnn_report::Page;
use clap::{ArgMatches, Command};

use super::chains::{self, Forwards, on_forward};
use super::contracts::{self, Lists, Terms};
use super::quotes::{self, Prices};
use super::smiles::{self, MAX_POINTS, SmilePoint};
use super::{SideFile, engine, file_command, prices_by_vol, solver_flags};
use crate::Outcome;
use crate::table::{self, Answers, Fault, Job, Row, Status, Table, Value};

pub fn command() -> Command {
    let flags = solver_flags().into_iter().chain([
        contracts::market_flag(),
        chains::flag(),
        SideFile::report_flag(),
    ]);
    file_command(
        "implied-vol",
        "Append the vol that gives each price",
        flags,
        &[contracts::COLUMNS, quotes::COLUMNS].concat(),
    )
}

pub fn run(matches: &ArgMatches) -> Result<Outcome> {
    let (engine, report) = (engine(matches, prices_by_vol)?, SideFile::named(matches, "report")?);
    let mut table =
        Table::open(matches, &[&chains::contract_columns(matches), quotes::COLUMNS].concat())?;
    quotes::require(&table.layout)?;
    let forwards = matches
        .get_flag("imply-forwards")
        .then(|| Forwards::imply(&engine, &table.load(chains::MAX_ROWS)?));
    let job = Inverting {
        forwards: forwards.transpose()?,
        engine,
        two_sided: quotes::is_two_sided(&table.layout),
        points: report.is_some().then(Mutex::default),
    };
    let outcome = table::append(table, &job)?;
    if let Some((file, points)) = report.zip(job.points) {
        let mut page = Page::new("Implied vols");
        job.forwards.iter().try_for_each(|forwards| smiles::draw_forwards(&mut page, forwards))?;
        smiles::draw_smiles(&mut page, points.into_inner().unwrap_or_default())?;
        file.write(page.finish().as_bytes())?;
    }
    Ok(outcome)
}

struct Inverting {
    engine: Engine,
    two_sided: bool,
    forwards: Option<Forwards>,
    /// What a report will draw.
    points: Option<Mutex<Vec<SmilePoint>>>,
}

impl Inverting {
    fn read(
        &self,
        row: &Row<'_>,
        lists: &mut Lists,
    ) -> Result<(Terms, Prices, Option<Forward>), Fault> {
        let (terms, prices) = (Terms::read(row, lists)?, Prices::read(row)?);
        let forward = self.forwards.as_ref().map(|forwards| forwards.of(row)).transpose();
        // That the row has no quote comes before what that does to its expiry.
        Ok((terms, prices, forward.or_else(|fault| prices.price_or_middle(row).and(Err(fault)))?))
    }
}

impl Job for Inverting {
    fn outputs(&self) -> Vec<String> {
        let sides = ["bid_vol", "bid_status", "ask_vol", "ask_status"]
            .into_iter()
            .filter(|_| self.two_sided);
        let carry = ["forward", "implied_rate", "implied_yield"]
            .into_iter()
            .filter(|_| self.forwards.is_some());
        ["implied_vol"].into_iter().chain(sides).chain(carry).map(String::from).collect()
    }

    fn answer(&self, rows: &[Row<'_>], answers: &mut Answers) {
        let mut lists = Lists::default();
        let chain = answers.read(rows, |row| self.read(row, &mut lists));
        let option = |row: usize| {
            let (terms, prices, forward) = chain[row].as_ref().map_err(|error| *error)?;
            let (contract, market) = terms.with(&lists);
            Ok((contract, on_forward(market, forward.as_ref()), prices))
        };
        let quotes: Vec<_> = (0..rows.len())
            .map(|row| {
                let (contract, market, prices) = option(row)?;
                let middle = prices.price_or_middle(&rows[row]).ok();
                Ok((
                    contract,
                    market,
                    [prices.bid, middle, prices.ask].map(|price| price.unwrap_or(f64::NAN)),
                ))
            })
            .collect();
        let mut points = Vec::new();
        self.engine.implied_spread_each(quotes.iter().copied(), |row, vols| {
            let (Ok((_, prices, forward)), Ok((contract, market, _))) = (&chain[row], &quotes[row])
            else {
                return;
            };
            match (vols[1], prices.price_or_middle(&rows[row])) {
                (Ok(vol), _) => answers.set(row, 0, [Value::Number(vol)]),
                (_, Err(unquoted)) => answers.fail(row, unquoted),
                (Err(error), _) => answers.fail(row, quotes::refusal(&rows[row], error)),
            }
            // A side with no vol, as a bid of zero has none, is routine and does not fail its row.
            let side = |(price, vol): (Option<f64>, Result<f64, bsnn::Error>)| match vol {
                _ if price.is_none() => [Value::Empty, Status::Missing.name().into()],
                Ok(vol) => [Value::Number(vol), "ok".into()],
                Err(error) => [Value::Empty, error.cause().name().into()],
            };
            let sides = [(prices.bid, vols[0]), (prices.ask, vols[2])]
                .into_iter()
                .filter(|_| self.two_sided)
                .flat_map(side);
            let carry =
                forward.iter().flat_map(|found| [found.forward, found.rate, found.dividend_yield]);
            answers.set(row, 1, sides.chain(carry.map(Value::known)));
            if self.points.is_some() && vols[1].is_ok() && prices.bid != Some(0.0) {
                let [bid, middle, ask] = vols.map(|vol| vol.unwrap_or(f64::NAN));
                points.extend(SmilePoint::new(
                    &rows[row],
                    *contract,
                    smiles::forward_of(contract, market),
                    [bid, middle, ask, f64::NAN],
                ));
            }
        });
        if let Some(Ok(mut all)) = self.points.as_ref().map(Mutex::lock)
            && all.len() < MAX_POINTS
        {
            all.append(&mut points);
        }
    }
}
