//! `bsnn risk`.

mod for_people;
mod positions;
mod tables;

use std::io::{IsTerminal, Write};

use anyhow::{Result, anyhow, ensure};
use bsnn::{MAX_SCENARIOS, Scenarios};
use clap::{Arg, ArgMatches, Command, value_parser};
use positions::Marks;
use rayon::prelude::*;
use tables::{Summary, TABLES};

use super::contracts::{self, Lists};
use super::{SideFile, engine, file_command, prices_by_vol, solver_flags};
use crate::Outcome;
use crate::table::{Clock, DayCount, Table, flag_number, stop_at, tell_left_out};

const MAX_POSITIONS: usize = 2_000_000;
/// How many profits are held at once, before they are added up.
const PROFITS_AT_ONCE: usize = 1 << 21;

/// A list such as `-5%,0,5%`, in which `-20%:20%:21` stands for that many even steps.
fn steps(text: &str) -> Result<Vec<f64>, String> {
    let mut values = Vec::new();
    for part in text.split(',') {
        match part.split(':').map(flag_number).collect::<Result<Vec<_>, _>>()?[..] {
            [value] => values.push(value),
            [from, to, count]
                if count.fract() == 0.0 && (2.0..=MAX_SCENARIOS as f64).contains(&count) =>
            {
                // Rounded, so that the middle is zero and each step reads as it would be typed.
                let at = |step| {
                    ((from + (to - from) * f64::from(step) / (count - 1.0)) * 1e12).round() / 1e12
                };
                values.extend((0..count as u32).map(at));
            }
            _ => {
                return Err(format!(
                    "write a range as FROM:TO:COUNT, with a count from 2 to {MAX_SCENARIOS}"
                ));
            }
        }
    }
    Ok(values)
}

fn moves(text: &str) -> Result<Vec<f64>, String> {
    let values = steps(text)?;
    match !text.contains('%') && values.iter().any(|value| value.abs() >= 1.0) {
        true => Err("a move is a decimal or a percentage, such as 0.05 or 5%".into()),
        false => Ok(values),
    }
}

pub fn command() -> Command {
    let list = |name: &'static str, default: &'static str, help: &'static str| {
        Arg::new(name)
            .long(name)
            .value_name("LIST")
            .allow_hyphen_values(true)
            .default_value(default)
            .help(help)
    };
    let chain = Arg::new("chain")
        .long("chain")
        .value_name("FILE")
        .value_parser(value_parser!(std::path::PathBuf));
    let flags = [
        contracts::market_flag(),
        chain.help("Quotes, whose middles are the marks of the options that have no vol or price of their own"),
        list("spot-moves", "-20%:20%:21", "The ladder's moves of each spot, as a list or as FROM:TO:COUNT").value_parser(moves),
        list("vol-moves", "-10%:10%:5", "Its moves of each vol: 5% is five points").value_parser(moves),
        list("days-ahead", "0", "Its calendar days from now").value_parser(steps),
        Arg::new("table").long("table").value_name("WHICH").value_parser(TABLES).help("Write only this table"),
        SideFile::report_flag(),
    ];
    let about = "Total a book's value and Greeks in money, reprice it on a ladder, and list what may be exercised";
    file_command("risk", about, solver_flags().into_iter().chain(flags), &positions::all_columns())
}

pub fn run(matches: &ArgMatches) -> Result<Outcome> {
    let (engine, report) = (engine(matches, prices_by_vol)?, SideFile::named(matches, "report")?);
    let [spot_moves, vol_moves, days] = ["spot-moves", "vol-moves", "days-ahead"]
        .map(|name| matches.get_one::<Vec<f64>>(name).map_or(&[][..], Vec::as_slice));
    let clock = Clock::with(None, matches.get_one::<DayCount>("day_count").copied());
    let times: Vec<_> = days.iter().map(|days| days / clock.days_a_year).collect();
    let scenarios = Scenarios { spot_moves, vol_moves, times: &times };
    let count = scenarios.count().map_err(|_| anyhow!(Scenarios::LIMITS))?;
    let (mut table, marks) =
        (Table::open(matches, &positions::all_columns())?, Marks::open(matches)?);
    let rows = table.load(MAX_POSITIONS)?;
    ensure!(!rows.is_empty(), "the file has no positions");
    positions::check_columns(&rows, marks.as_ref())?;

    let which = matches.get_one::<String>("table").map(String::as_str);
    let mut summary = Summary::new(spot_moves, vol_moves, days, which == Some("positions"));
    for wave in rows.chunks(PROFITS_AT_ONCE / count.max(64)) {
        let assess = |lists: &mut Lists, row| {
            positions::assess(&engine, row, lists, marks.as_ref(), &scenarios)
        };
        let assessed: Vec<_> =
            wave.par_iter().with_max_len(64).map_init(Lists::default, assess).collect();
        for (row, assessed) in wave.iter().zip(assessed) {
            match assessed {
                Err(fault) if fault.stops_run() => return Err(stop_at(row.record.line, &fault)),
                assessed => summary.add(row, assessed),
            }
        }
    }
    let (positions, left_out) = (rows.len(), summary.faults.len());
    let layout = table.finish();
    if left_out == 0 {
        layout.check_flags_used()?;
    }
    if let Some(file) = report {
        file.write(summary.page()?.as_bytes())?;
    }
    let text = match which {
        Some(name) => summary.table(name),
        None if std::io::stdout().is_terminal() => summary.for_reading(),
        None => summary.as_one_table(),
    };
    std::io::stdout().write_all(&text)?;
    tell_left_out(summary.faults.iter().map(|(line, fault)| (*line, fault)), positions);
    Ok(if left_out == 0 { Outcome::AllGood } else { Outcome::SomeFailed })
}
