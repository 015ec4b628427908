//! Reads the dated prices that `bsnn backtest` replays.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use bsnn::backtest::Observation;
use clap::ArgMatches;

use super::columns;
use crate::table::{Column, Kind, Table};

/// Forty thousand years of daily prices.
const MAX_ROWS: usize = 10_000_000;

columns! { COLUMNS after 0;
    DATE = Column::new("date", Kind::Date, "The date or time of each price").unfilled(),
    SPOT = Column::new("spot", Kind::Number, "The price of the underlying").unfilled(),
    PATH = Column::new("path", Kind::Word, "Tells several paths apart").optional(&[]).unfilled(),
    VARIANCE = Column::new("variance", Kind::Number, "The variance, for a policy trained on Heston paths").optional(&[]).unfilled(),
}

/// One path of the user's file.
pub struct History {
    pub name: String,
    pub observations: Vec<Observation>,
    /// Each date as it was written.
    pub dates: Vec<String>,
}

/// The file's paths, each in order of time, up to the last date not after `expiry` years.
pub fn read(
    matches: &ArgMatches,
    needs_variance: bool,
    expiry: Option<f64>,
) -> Result<Vec<History>> {
    let table = Table::open(matches, COLUMNS)?;
    if needs_variance {
        table.layout.require(VARIANCE)?;
    }
    let (day_count, mut origin) = (table.layout.day_count, None);
    let mut paths: BTreeMap<String, Vec<(Observation, String)>> = BTreeMap::new();
    table.read_all(MAX_ROWS, |row| {
        let (moment, spot) = (row.moment(DATE)?, row.number(SPOT)?);
        let time = moment
            .years_since(*origin.get_or_insert(moment), day_count)
            .map_err(|why| row.fault(DATE, why))?;
        if !(spot > 0.0 && spot.is_finite()) {
            return Err(row.fault(SPOT, "a price must be positive"));
        }
        let variance = if needs_variance { row.number(VARIANCE)? } else { 0.0 };
        paths
            .entry(row.text(PATH).to_owned())
            .or_default()
            .push((Observation { time, spot, variance }, row.text(DATE).to_owned()));
        Ok(())
    })?;
    ensure!(!paths.is_empty(), "the file has no prices");

    let history = |(name, mut rows): (String, Vec<(Observation, String)>)| {
        let called = if name.is_empty() { "the file".to_owned() } else { format!("path {name:?}") };
        rows.sort_by(|a, b| a.0.time.total_cmp(&b.0.time));
        if let Some(pair) = rows.windows(2).find(|pair| pair[0].0.time == pair[1].0.time) {
            bail!("{called} has two prices for {}", pair[0].1);
        }
        let start = rows[0].0.time;
        rows.iter_mut().for_each(|(observation, _)| observation.time -= start);
        if let Some(expiry) = expiry {
            // A long weekend may part the last price from expiry.
            let span = rows[rows.len() - 1].0.time;
            ensure!(
                span >= expiry - 4.0 / 365.0,
                "{called} covers {span:.4} years, less than --expiry {expiry}"
            );
            rows.retain(|(observation, _)| observation.time <= expiry + 1e-6);
        }
        ensure!(rows.len() >= 2, "{called} needs at least two prices");
        let (observations, dates) = rows.into_iter().unzip();
        Ok(History { name, observations, dates })
    };
    paths.into_iter().map(history).collect()
}
