//! `bsnn forwards`.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Result, ensure};
use bsnn::{Forward, Input, Point};
use clap::{ArgMatches, Command};

use super::chains::{Expiry, Forwards, MAX_ROWS};
use super::contracts::{self, DIVIDENDS, EXERCISE, EXPIRY, PROPORTIONAL_DIVIDENDS, VOL_CURVE};
use super::{SideFile, engine, file_command, prices_by_vol, quotes, solver_flags};
use crate::Outcome;
use crate::table::{Column, Fault, Row, Sheet, Status, Table, Value, tell, tell_left_out};

fn all_columns() -> Vec<Column> {
    [&contracts::without_carry(), quotes::COLUMNS].concat()
}

pub fn command() -> Command {
    let market_out =
        SideFile::flag("market-out", "Also write the forwards as curves, in a file for --market");
    let flags = solver_flags().into_iter().chain([contracts::market_flag(), market_out]);
    file_command(
        "forwards",
        "Find each expiry's forward, rate and yield from its calls and puts",
        flags,
        &all_columns(),
    )
}

pub fn run(matches: &ArgMatches) -> Result<Outcome> {
    let (engine, market_out) =
        (engine(matches, prices_by_vol)?, SideFile::named(matches, "market-out")?);
    let mut table = Table::open(matches, &all_columns())?;
    quotes::require(&table.layout)?;
    let rows = table.load(MAX_ROWS)?;
    ensure!(!rows.is_empty(), "the file has no quotes");
    let forwards = Forwards::imply(&engine, &rows)?;
    let faults: Vec<_> = rows
        .iter()
        .zip(&forwards.rows)
        .filter_map(|(row, read)| Some((*row, &**read.as_ref().err()?)))
        .collect();
    if faults.is_empty() {
        rows[0].layout.check_flags_used()?;
    }

    let mut sheet = Sheet::for_output();
    let header = "underlying as_of expiry years spot forward rate dividend_yield forward_error rate_error strikes stale status detail";
    sheet.push(header.split(' ').map(Value::from));
    let expired = faults.iter().filter(|(_, fault)| fault.status == Some(Status::Expired));
    let expired: BTreeMap<_, _> = expired
        .map(|(row, fault)| ((row.underlying(), row.time_text(), row.text(EXPIRY)), *fault))
        .collect();
    for ((underlying, as_of, label), fault) in expired {
        push(&mut sheet, [&underlying, as_of, label], [f64::NAN; 2], Err(fault.clone()));
    }
    for Expiry { underlying, as_of, label, years, spot, first, forward } in &forwards.expiries {
        let spot = if *spot > 0.0 { *spot } else { f64::NAN };
        push(
            &mut sheet,
            [underlying, as_of, label],
            [*years, spot],
            forward.map_err(|error| rows[*first].refusal(error)),
        );
    }
    if let Some(file) = market_out {
        file.write(&markets(&forwards, &rows)?)?;
    }
    let (open, all) = (
        forwards.expiries.iter().filter(|expiry| expiry.forward.is_err()).count(),
        forwards.expiries.len(),
    );
    tell_left_out(faults.iter().map(|(row, fault)| (row.record.line, *fault)), rows.len());
    if open > 0 {
        tell(format_args!(
            "{open} of {all} expiries have no forward; the columns status and detail say why"
        ));
    }
    let outcome = if open + faults.len() == 0 { Outcome::AllGood } else { Outcome::SomeFailed };
    table.finish();
    std::io::stdout().write_all(&sheet.finish())?;
    Ok(outcome)
}

fn push(
    sheet: &mut Sheet,
    names: [&str; 3],
    [years, spot]: [f64; 2],
    forward: Result<Forward, Fault>,
) {
    let numbers = forward.as_ref().map_or([f64::NAN; 5], |found| {
        [found.forward, found.rate, found.dividend_yield, found.forward_error, found.rate_error]
    });
    let counts = forward.as_ref().map_or_else(
        |_| Default::default(),
        |found| [found.strikes, found.stale].map(|count| count.to_string()),
    );
    let (status, detail) = Fault::cells(forward.as_ref().err());
    let words = counts.iter().map(String::as_str).chain([status, &detail]);
    sheet.push(
        names
            .map(Value::from)
            .into_iter()
            .chain([years, spot].into_iter().chain(numbers).map(Value::known))
            .chain(words.map(Value::from)),
    );
}

/// A row for each underlying, whose curves pass through its forwards.
fn markets(forwards: &Forwards, rows: &[Row<'_>]) -> Result<Vec<u8>> {
    let copied = [DIVIDENDS, PROPORTIONAL_DIVIDENDS, VOL_CURVE];
    let mut sheet = Sheet::Csv(Vec::new());
    let lists = [
        Input::RateCurve,
        Input::YieldCurve,
        Input::Dividends,
        Input::ProportionalDividends,
        Input::VolCurve,
    ];
    sheet.push(
        ["underlying", "spot", "exercise", "rate", "dividend_yield"]
            .into_iter()
            .chain(lists.map(Input::name))
            .map(Value::from),
    );
    for expiries in forwards.expiries.chunk_by(|a, b| a.underlying == b.underlying) {
        let mut found: Vec<_> =
            expiries.iter().filter_map(|expiry| Some((expiry, expiry.forward.ok()?))).collect();
        let Some(&(first, _)) = found.first() else { continue };
        let (name, row) = (&first.underlying, rows[first.first]);
        ensure!(
            found.iter().all(|(expiry, forward)| (expiry.spot, &expiry.as_of)
                == (first.spot, &first.as_of)
                && !forward.dividend_yield.is_nan()),
            "--market-out: {name:?} needs one spot at one valuation time, and must not be a future"
        );
        let is_one_style =
            found.iter().all(|(expiry, _)| rows[expiry.first].text(EXERCISE) == row.text(EXERCISE));
        found.dedup_by_key(|(expiry, _)| expiry.years);
        found.truncate(bsnn::MAX_POINTS);
        // A number that all the chain's rows have stays beside its curve, so that the chain can be read with this market.
        let [rate, dividend_yield] = [contracts::RATE, contracts::DIVIDEND_YIELD].map(|column| {
            let own = |row: &Row<'_>| {
                row.optional(column).ok().flatten().filter(|_| row.is_written(column))
            };
            own(&row)
                .filter(|_| found.iter().all(|(expiry, _)| own(&rows[expiry.first]) == own(&row)))
                .unwrap_or(0.0)
        });
        let curve = |value: &dyn Fn(&Forward) -> f64| {
            let points = found
                .iter()
                .map(|(expiry, forward)| Point { time: expiry.years, value: value(forward) });
            // With a percent sign, no yield of a near expiry is mistaken for a percentage that lacks one.
            points
                .map(|Point { time, value }| format!("{time}:{}%", 100.0 * value))
                .collect::<Vec<_>>()
                .join(" ")
        };
        let curves = [
            curve(&|forward| forward.rate - rate),
            curve(&|forward| forward.dividend_yield - dividend_yield),
        ];
        let spreads = [rate, dividend_yield].map(|spread| format!("{}%", 100.0 * spread));
        let start = [
            name.as_str().into(),
            first.spot.into(),
            if is_one_style { row.text(EXERCISE) } else { "" }.into(),
        ];
        let lists = spreads
            .iter()
            .chain(&curves)
            .map(String::as_str)
            .chain(copied.map(|column| row.text(column)));
        sheet.push(start.into_iter().chain(lists.map(Value::from)));
    }
    Ok(sheet.finish())
}
