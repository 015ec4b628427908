//! The trade-by-trade record that `--trades` writes.

use std::io::{BufWriter, Write};

use anyhow::{Context, Result};
use bsnn::backtest::{Strategy, Trade};

use crate::commands::SideFile;
use crate::table::{Sheet, Value};

const COLUMNS: [&str; 10] =
    ["path", "strategy", "date", "time", "spot", "lower", "upper", "traded", "position", "cost"];

/// The record of one path.
pub struct Record(Sheet);

impl Record {
    /// Adds a trade at a date, a time and a spot, with a number for each of the further columns.
    pub fn add(
        &mut self,
        path: &str,
        strategy: Strategy,
        (date, time, spot): (&str, f64, f64),
        trade: Trade,
        further: &[f64],
    ) {
        let Trade { band, shares, cost } = trade;
        let numbers = [time, spot, band.lower, band.upper, shares, band.target, cost]
            .into_iter()
            .chain(further.iter().copied());
        // With no hedge the band has no edges.
        let cells =
            numbers.map(|number| if number.is_finite() { number.into() } else { Value::Empty });
        self.0.push([path, strategy.name(), date].map(Value::from).into_iter().chain(cells));
    }
}

/// Writes what `replay` records of each path, holding one path at a time.
pub fn write(
    SideFile(name): &SideFile,
    further: &[&str],
    paths: usize,
    mut replay: impl FnMut(usize, &mut Record) -> Result<()>,
) -> Result<()> {
    let mut all = || -> Result<()> {
        let (mut file, mut record) =
            (BufWriter::new(std::fs::File::create(name)?), Record(Sheet::Csv(Vec::new())));
        record.0.push(COLUMNS.iter().chain(further).map(|column| Value::from(*column)));
        for index in 0..paths {
            replay(index, &mut record)?;
            file.write_all(&std::mem::replace(&mut record.0, Sheet::Csv(Vec::new())).finish())?;
        }
        Ok(file.flush()?)
    };
    all().with_context(|| format!("cannot write {}", name.display()))
}
