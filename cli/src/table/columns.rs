//! The columns that a command reads.

/// What a column holds, which decides how its cells are read.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Word,
    Number,
    /// A decimal or a percentage. A bare number beyond the first size puts its column in doubt, and
    /// so does one beyond the second in a file that has percentages.
    Share([f64; 2]),
    /// Years, or a date to be counted from `--as-of`.
    Time,
    /// A date.
    Date,
    /// Cash dividends, as `time:amount` pairs.
    Schedule,
}

impl Kind {
    /// A vol of 2.3 is a real 230%, but one of 20 is surely a percentage.
    pub const VOL: Self = Self::Share([6.0, 3.0]);
    pub const RATE: Self = Self::Share([0.75, 0.2]);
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
    pub(super) fn resembles(&self, header: &str) -> bool {
        let (name, letters): (_, String) = (
            simplified(self.name.as_bytes()),
            header.chars().filter(|c| c.is_alphabetic()).collect(),
        );
        let suspect = |suspect: &&str| {
            suspect.strip_prefix('*').map_or(letters == *suspect, |part| letters.contains(part))
        };
        // One letter from a short name is another word, such as "size" for "side", and no reason to stop.
        let typos = if self.optional.is_some() && name.len() <= 4 { 0 } else { name.len() / 4 };
        strsim::damerau_levenshtein(&name, &letters) <= typos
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

/// The message for a column that is needed and absent.
pub fn missing(column: &Column) -> String {
    format!(
        "the file has no column {name}: name its header with --column {name}=HEADER{}",
        other_remedy(column),
        name = column.name
    )
}

pub(super) fn other_remedy(Column { flag, .. }: &Column) -> String {
    if flag.is_empty() { String::new() } else { format!(", or give a value with --{flag}") }
}
