//! `bsnn hedge-book`.

use std::io::Write;

use anyhow::{Result, ensure};
use bsnn::{Book, BookBand, Family, Market};
use clap::{Arg, ArgMatches, Command};
use rayon::prelude::*;

use super::{books, contracts, engine, file_command, solver_flags};
use crate::Outcome;
use crate::table::{FAULTS_TOLD, Fault, Sheet, Table, Value, flag_number, tell};

const MAX_SPOTS: usize = 10_000;
/// How many bands are found before they are written.
const CHUNK: usize = 20_000;

pub fn command() -> Command {
    let spots = Arg::new("spots")
        .long("spots")
        .value_name("PRICES")
        .value_delimiter(',')
        .value_parser(flag_number);
    let spots = spots.help("Give each book's band at each of these prices of the underlying");
    let flags = solver_flags().into_iter().chain([contracts::market_flag(), spots]);
    file_command(
        "hedge-book",
        "Give each book one band inside which not to trade, and the shares to hold",
        flags,
        &books::columns(),
    )
}

pub fn run(matches: &ArgMatches) -> Result<Outcome> {
    let engine =
        engine(matches, |family| family == Family::BookHedging || super::prices_by_vol(family))?;
    let spots: Vec<Option<f64>> =
        matches.get_many("spots").map_or(vec![None], |spots| spots.copied().map(Some).collect());
    ensure!(spots.len() <= MAX_SPOTS, "--spots takes at most {MAX_SPOTS} prices");
    ensure!(
        spots.iter().flatten().all(|spot| *spot > 0.0 && spot.is_finite()),
        "--spots must be positive prices"
    );
    let mut table = Table::open(matches, &books::columns())?;
    let books = books::read(&mut table)?;
    let layout = table.finish();
    if books.iter().all(|(_, book)| book.is_ok()) {
        layout.check_flags_used()?;
    }

    let (mut sheet, mut widths, mut failures) = (Sheet::for_output(), Vec::new(), 0);
    sheet.push(
        ["book", "spot", "lower", "upper", "target", "delta_hedge", "method", "status", "detail"]
            .map(Value::from),
    );
    let count = books.len() * spots.len();
    for first in (0..count.max(1)).step_by(CHUNK) {
        let places = first..count.min(first + CHUNK);
        let band = |place: usize| -> (Option<f64>, Result<BookBand, Fault>) {
            match (&books[place / spots.len()].1, spots[place % spots.len()]) {
                (Err((line, fault)), spot) => (
                    spot,
                    Err(Fault {
                        cell: None,
                        why: format!("line {line}, {}", fault.describe()),
                        ..fault.clone()
                    }),
                ),
                (Ok(held), spot) => {
                    let book = held.book();
                    let spot = spot.unwrap_or(book.market.spot);
                    let band =
                        engine.hedge_book(&Book { market: Market { spot, ..book.market }, ..book });
                    (Some(spot), band.map_err(|error| books::refusal(&engine, error)))
                }
            }
        };
        for (place, (spot, band)) in
            places.clone().zip(places.into_par_iter().map(band).collect::<Vec<_>>())
        {
            let (name, (status, detail)) =
                (&books[place / spots.len()].0, Fault::cells(band.as_ref().err()));
            failures += usize::from(band.is_err());
            if band.is_err() && failures <= FAULTS_TOLD {
                tell(format_args!("book {name:?}: {detail}"));
            }
            let numbers =
                band.as_ref().map_or([f64::NAN; 4], |BookBand { band, delta_hedge, .. }| {
                    [band.lower, band.upper, band.target, *delta_hedge]
                });
            let words =
                [band.map_or("", |band| band.method.name()), status, &detail].map(Value::from);
            sheet.push(
                [name.as_str().into(), spot.map_or(Value::Empty, Value::Number)]
                    .into_iter()
                    .chain(numbers.map(Value::known))
                    .chain(words),
            );
        }
        sheet.measure(&mut widths);
        std::io::stdout()
            .write_all(&std::mem::replace(&mut sheet, Sheet::for_output()).render(&widths))?;
    }
    if failures > 0 {
        tell(format_args!("{failures} of {count} rows have no band"));
    }
    Ok(if failures > 0 { Outcome::SomeFailed } else { Outcome::AllGood })
}
