//! The columns that a command reads, and where each is found in a file.

use anyhow::{Result, bail, ensure};
use csv::ByteRecord;

use super::options::Options;

/// What a column holds, which decides how its cells are read.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Word,
    Number,
    /// A decimal or a percentage. A bare number beyond this size puts its column in doubt.
    Share(f64),
    /// Years, or a date to be counted from `--as-of`.
    Time,
    /// A date.
    Date,
    /// Cash dividends, as `time:amount` pairs.
    Schedule,
}

impl Kind {
    /// A vol of 2.3 is a real 230%, but one of 20 is surely a percentage.
    pub const VOL: Self = Self::Share(6.0);
    pub const RATE: Self = Self::Share(0.75);
}

/// A column that a command reads.
#[derive(Clone, Copy)]
pub struct Column {
    pub name: &'static str,
    /// The flag that fills its gaps: the name, with hyphens. Empty if it has none.
    pub flag: &'static str,
    pub kind: Kind,
    pub help: &'static str,
    /// If the file may lack it, the headers that would then suggest it was meant to be there.
    pub optional: Option<&'static [&'static str]>,
}

impl Column {
    pub const fn new(name: &'static str, kind: Kind, help: &'static str) -> Self {
        Self { name, flag: name, kind, help, optional: None }
    }

    pub const fn flag(self, flag: &'static str) -> Self {
        Self { flag, ..self }
    }

    /// For a column that no single value could stand in for.
    pub const fn unfilled(self) -> Self {
        self.flag("")
    }

    pub const fn optional(self, suspects: &'static [&'static str]) -> Self {
        Self { optional: Some(suspects), ..self }
    }

    /// Whether a header that nothing reads looks like a misspelling or another name of this column.
    fn resembles(&self, header: &str) -> bool {
        let (name, letters): (_, String) = (
            simplified(self.name.as_bytes()),
            header.chars().filter(|c| c.is_alphabetic()).collect(),
        );
        let suspect = |suspect: &&str| {
            suspect.strip_prefix('*').map_or(letters == *suspect, |part| letters.contains(part))
        };
        strsim::damerau_levenshtein(&name, &letters) <= name.len() / 4
            || self.optional.unwrap_or_default().iter().any(suspect)
    }
}

/// A header without its case, spaces, hyphens and underscores.
pub fn simplified(header: &[u8]) -> String {
    String::from_utf8_lossy(header)
        .to_lowercase()
        .chars()
        .filter(|c| !c.is_whitespace() && !matches!(c, '_' | '-'))
        .collect()
}

/// Where a column's values come from.
pub struct Source {
    pub column: Column,
    /// Its place in each row.
    pub field: Option<usize>,
    /// The value from the command line, for where the file has none.
    pub filler: Option<String>,
}

/// Matches a command's columns with a file's headers and the command line.
pub fn locate(columns: &[Column], header: &ByteRecord, options: &Options) -> Result<Vec<Source>> {
    let headers: Vec<String> = header.iter().map(simplified).collect();
    let mut sources = Vec::new();
    for column in columns {
        let wanted = options.header_of(column);
        let mut places =
            (0..headers.len()).filter(|&place| headers[place] == simplified(wanted.as_bytes()));
        // A header that --column gave to another of our names is no longer this column's.
        let field =
            places.next().filter(|_| wanted != column.name || !options.renames_from(column.name));
        ensure!(
            field.is_none() || places.next().is_none(),
            "the header has two columns named {wanted}"
        );
        ensure!(
            field.is_some() || wanted == column.name,
            "--column {}={wanted}: the file has no column {wanted}",
            column.name
        );
        sources.push(Source { column: *column, field, filler: options.filler(column) });
    }

    let unread: Vec<_> = (0..headers.len())
        .filter(|&place| sources.iter().all(|source| source.field != Some(place)))
        .collect();
    for Source { column, .. } in
        sources.iter().filter(|source| source.field.is_none() && source.filler.is_none())
    {
        let name = column.name;
        if let Some(&place) = unread.iter().find(|&&place| column.resembles(&headers[place])) {
            let theirs = String::from_utf8_lossy(&header[place]);
            bail!(
                "the file has no column {name}, but has {theirs:?}: read that with --column {name}={theirs:?}{}",
                other_remedy(column)
            );
        }
        ensure!(column.optional.is_some(), "{}", missing(column));
    }
    Ok(sources)
}

/// The message for a column that is needed and absent.
pub fn missing(column: &Column) -> String {
    format!(
        "the file has no column {name}: name its header with --column {name}=HEADER{}",
        other_remedy(column),
        name = column.name
    )
}

fn other_remedy(Column { flag, .. }: &Column) -> String {
    if flag.is_empty() { String::new() } else { format!(", or give a value with --{flag}") }
}
