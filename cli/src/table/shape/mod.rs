//! Gives a vendor's rows the shape that the commands read: one option to a row, with its terms in columns.

mod symbols;
pub mod title;
mod wide;

use anyhow::Result;
use csv::ByteRecord;
use symbols::Symbols;
pub use symbols::underlying_of;
use wide::Wide;

use super::columns::Column;
use super::locate::Headers;
use super::options::Options;
use super::reader::{Reader, Record};

#[derive(Default)]
pub struct Shape {
    wide: Option<Wide>,
    symbols: Option<Symbols>,
}

impl Shape {
    /// Finds what a file needs from its first rows, and sets its reader to do that. It says how many columns
    /// were made from symbols, which come first.
    pub fn give(
        reader: &mut Reader,
        first: &mut Vec<Record>,
        columns: &[Column],
        options: &Options,
    ) -> Result<usize> {
        let (mut shape, mut header) = (Self::default(), reader.header.clone());
        if columns.iter().all(|column| column.name != "strike" || column.optional) {
            return Ok(0);
        }
        shape.wide = Wide::find(&mut header, &reader.titles, first, columns, options)?;
        let mut sample: Vec<_> = first
            .iter()
            .map(|record| Record { fields: record.fields.clone(), ..Record::default() })
            .collect();
        shape.apply(&mut sample);
        let width = header.len();
        shape.symbols =
            Symbols::find(&mut header, &sample, shape.wide.is_some(), columns, options)?;
        let derived = header.len() - width;
        reader.reshape(shape, header, first);
        Ok(derived)
    }

    pub fn apply(&self, records: &mut Vec<Record>) {
        if let Some(wide) = &self.wide {
            *records = records.iter().flat_map(|record| wide.split(record)).collect();
        }
        if let Some(symbols) = &self.symbols {
            records.iter_mut().for_each(|record| symbols.spell_out(&mut record.fields));
        }
    }
}

fn text(fields: &ByteRecord, place: usize) -> &str {
    fields.get(place).and_then(|cell| str::from_utf8(cell).ok()).unwrap_or_default().trim()
}

/// The header with another name at one place.
fn renamed(header: &ByteRecord, place: usize, name: &str) -> ByteRecord {
    header
        .iter()
        .enumerate()
        .map(|(index, own)| if index == place { name.as_bytes() } else { own })
        .collect()
}

/// Whether a file or the command line has the command's column of this name.
fn is_given(name: &str, file: &Headers<'_>, columns: &[Column], options: &Options) -> bool {
    !file.candidates(name).is_empty()
        || columns.iter().any(|column| column.name == name && options.gives(column))
}
