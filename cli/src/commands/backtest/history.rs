//! Reads the dated prices that `bsnn backtest` replays.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use bsnn::Input;
use bsnn::backtest::Observation;
use clap::{ArgMatches, FromArgMatches};
use jiff::civil::Date;

use crate::commands::columns;
use crate::table::{Column, Flags, Kind, Status, Table};

/// Forty thousand years of daily prices.
const MAX_ROWS: usize = 10_000_000;

/// The most years that may part a path's first price from its start, or its last from expiry.
pub const LONG_WEEKEND: f64 = 4.0 / 365.0;

columns! { COLUMNS after 0;
    DATE = Column::new("date", Kind::Date, "The date or time of each price").unfilled(),
    SPOT = Column::of(Input::Spot).unfilled().aliases(&["close", "adjclose", "close/last", "last", "price"]),
    PATH = Column::new("path", Kind::Word, "Tells several paths apart").optional().unfilled(),
    VARIANCE = Column::of(Input::Variance).optional().unfilled(),
}

/// One path of the user's file.
pub struct History {
    pub name: String,
    pub observations: Vec<Observation>,
    /// Each date as it was written.
    pub dates: Vec<String>,
    /// The date of its first price, if that has no time.
    pub first_day: Option<Date>,
}

/// The mean time between these dates.
pub fn spacing(dates: &[Observation]) -> f64 {
    dates[dates.len() - 1].time / (dates.len() - 1) as f64
}

/// Every how many dates to trade, to come nearest to this period.
pub fn stride(dates: &[Observation], period: f64) -> usize {
    (period / spacing(dates)).round().max(1.0) as usize
}

/// The file's paths, each in order of time, from `--as-of` up to the last date not after `expiry` years.
/// If `rebalance` spans several of a path's dates, only every so many is kept.
pub fn read(
    matches: &ArgMatches,
    needs_variance: bool,
    expiry: Option<f64>,
    rebalance: Option<f64>,
) -> Result<Vec<History>> {
    let mut flags = Flags::from_arg_matches(matches)?;
    if matches.contains_id("book") {
        // Only the book has columns with units.
        [&mut flags.percent, &mut flags.decimal, &mut flags.days, &mut flags.years]
            .into_iter()
            .for_each(Vec::clear);
    }
    let table = Table::open_with(matches, flags, COLUMNS)?;
    if needs_variance {
        table.layout.require(VARIANCE)?;
    }
    let (clock, as_of) = (table.layout.clock, table.layout.as_of);
    let mut origin = as_of;
    let mut paths: BTreeMap<String, Vec<(Observation, String, Option<Date>)>> = BTreeMap::new();
    table.read_all(MAX_ROWS, |row| {
        let (moment, spot) = (row.moment(DATE)?, row.number(SPOT)?);
        let time = clock
            .years(*origin.get_or_insert(moment), moment)
            .map_err(|why| row.doubt(DATE, why))?;
        // With a date alone, the whole of that day counts.
        if as_of.is_some_and(|as_of| {
            if as_of.time.is_some() { time < 0.0 } else { moment.date < as_of.date }
        }) {
            return Ok(());
        }
        if !(spot > 0.0 && spot.is_finite()) {
            return Err(row.fault(SPOT, Status::INVALID, "a price must be positive"));
        }
        let variance = if needs_variance { row.number(VARIANCE)? } else { 0.0 };
        paths.entry(row.text(PATH).to_owned()).or_default().push((
            Observation { time, spot, variance },
            row.text(DATE).to_owned(),
            moment.time.is_none().then_some(moment.date),
        ));
        Ok(())
    })?;
    ensure!(
        !paths.is_empty(),
        "the file has no prices{}",
        if as_of.is_some() { " from --as-of on" } else { "" }
    );

    let history = |(name, mut rows): (String, Vec<(Observation, String, Option<Date>)>)| {
        let called = if name.is_empty() { "the file".to_owned() } else { format!("path {name:?}") };
        rows.sort_by(|a, b| a.0.time.total_cmp(&b.0.time));
        if let Some(pair) = rows.windows(2).find(|pair| pair[0].0.time == pair[1].0.time) {
            bail!("{called} has two prices for {}", pair[0].1);
        }
        let start = rows[0].0.time;
        ensure!(
            as_of.is_none() || start <= LONG_WEEKEND,
            "{called} has no price at --as-of: its next is for {}",
            rows[0].1
        );
        rows.iter_mut().for_each(|(observation, ..)| observation.time -= start);
        if let Some(expiry) = expiry {
            let span = rows[rows.len() - 1].0.time;
            ensure!(
                span >= expiry - LONG_WEEKEND,
                "{called} covers {span:.4} years, less than --expiry {expiry}"
            );
            rows.retain(|(observation, ..)| observation.time <= expiry + 1e-6);
        }
        ensure!(rows.len() >= 2, "{called} needs at least two prices");
        let (last, first_day) = (rows.len() - 1, rows[0].2);
        let all: Vec<_> = rows.iter().map(|row| row.0).collect();
        let stride = rebalance.map_or(1, |period| stride(&all, period));
        let kept =
            rows.into_iter().enumerate().filter(|(index, _)| index % stride == 0 || *index == last);
        let (observations, dates) = kept.map(|(_, row)| (row.0, row.1)).unzip();
        Ok(History { name, observations, dates, first_day })
    };
    paths.into_iter().map(history).collect()
}
