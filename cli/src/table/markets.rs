//! A file with one row for each underlying, which gives what the main file's rows leave out.

use std::collections::HashMap;

use anyhow::{Result, ensure};

use super::cells::{Layout, Row};
use super::columns::Column;
use super::options::Options;
use super::reader::Record;
use super::{Table, stop_at};

/// Several times the listed underlyings of the world.
const MAX_MARKETS: usize = 200_000;
/// What only an option or a position has, and a market does not.
const NOT_OF_A_MARKET: [&str; 9] =
    ["type", "strike", "expiry", "quantity", "side", "price", "bid", "ask", "weight"];

pub struct Markets {
    pub layout: Layout,
    records: Vec<Record>,
    places: HashMap<String, usize>,
}

impl Markets {
    pub fn open(columns: &[Column], options: Options) -> Result<Self> {
        let columns: Vec<_> = columns.iter().map(|column| column.optional()).collect();
        let mut table = Table::with(&columns, options, None)?;
        for (place, column) in columns.iter().enumerate() {
            ensure!(
                !(NOT_OF_A_MARKET.contains(&column.name) && table.layout.has(place)),
                "it has a column {}, but a market is the same for all of an underlying's options",
                column.name
            );
        }
        let mut places = HashMap::new();
        for row in table.load(MAX_MARKETS)? {
            row.check_alignment().map_err(|fault| stop_at(row.record.line, &fault))?;
            let name = row.underlying();
            ensure!(
                !places.contains_key(&name),
                "line {}: a second market for the underlying {name:?}",
                row.record.line
            );
            places.insert(name, row.record.index);
        }
        Ok(Self { layout: table.layout, records: table.first_rows, places })
    }

    /// The columns that it supplies.
    pub fn columns(&self) -> Vec<&'static str> {
        let supplied = self.layout.sources.iter().filter(|source| source.field.is_some());
        supplied.map(|source| source.column.name).filter(|name| *name != "underlying").collect()
    }

    /// The market of a row. A file that names no underlyings takes the only one that there is.
    #[inline]
    pub fn of(&self, row: &Row<'_>) -> Option<Row<'_>> {
        let place = row.record.market.get_or_init(|| {
            match row.layout.underlying.filter(|&column| row.layout.names(column)) {
                None => (self.records.len() == 1).then_some(0),
                Some(_) => self.places.get(&row.underlying()).copied(),
            }
        });
        Some(Row { layout: &self.layout, record: &self.records[(*place)?] })
    }
}
