//! The columns that a command reads.

use std::sync::atomic::AtomicBool;

use bsnn::{Input, Range, Unit};

/// Headers under which vendors put an option's symbol or its underlying's, simplified. The first are surest
/// to be the underlying's.
pub const SYMBOL_HEADERS: &[&str] = &[
    "symbol",
    "root",
    "optionsymbol",
    "occsymbol",
    "osisymbol",
    "contractsymbol",
    "localsymbol",
    "optionroot",
    "occ",
    "osi",
    "contract",
    "option",
    "instrument",
];

/// What a column holds, which decides how its cells are read.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Word,
    /// Yes or no.
    Flag,
    Number,
    /// A decimal or a percentage. A bare number outside the first range puts its column in doubt, and
    /// so does one outside the second in a file that has percentages.
    Share([Range; 2]),
    /// Years or days, or a date to be counted from the valuation time.
    Time,
    /// Years or days.
    Period,
    Date,
    /// Cash dividends, as `time:amount` pairs.
    Schedule,
    /// Ex-dates, each with a share of the spot, which is read as that of [`Kind::Share`] is.
    Shares([Range; 2]),
    /// Times, each with a rate or a vol, likewise.
    Curve([Range; 2]),
}

impl Kind {
    /// A vol of 2.3 is a real 230%, but one of 20 is surely a percentage.
    const VOL: [Range; 2] = [Range::new(-6.0, 6.0), Range::new(-3.0, 3.0)];
    const YIELD: [Range; 2] = [Range::new(-0.75, 0.75), Range::new(-0.2, 0.2)];
    /// Rates have been 45%, but never −20%.
    const RATE: [Range; 2] = [Range::new(-0.2, 0.75), Range::new(-0.2, 0.2)];

    /// Whether its cells are lists of pairs.
    pub fn is_list(self) -> bool {
        matches!(self, Self::Schedule | Self::Shares(_) | Self::Curve(_))
    }

    /// Whether its numbers may be percentages.
    pub fn has_shares(self) -> bool {
        matches!(self, Self::Share(_) | Self::Shares(_) | Self::Curve(_))
    }

    /// Whether its cells have times, which may be in days.
    pub fn has_times(self) -> bool {
        matches!(self, Self::Time | Self::Period) || self.is_list()
    }
}

/// A column that a command reads.
#[derive(Clone, Copy)]
pub struct Column {
    pub name: &'static str,
    /// The engine's input that it is, if any.
    pub input: Option<Input>,
    pub kind: Kind,
    meaning: &'static str,
    /// Whether a flag of its name fills its gaps.
    filled: bool,
    pub optional: bool,
    /// If not, it only keeps the places of the others.
    pub(super) is_read: bool,
    /// Another input that makes it optional.
    pub unless: Option<Input>,
    /// Headers that suggest it was meant to be there. One that starts with `*` may be part of a header.
    suspects: &'static [&'static str],
    /// Vendors' names for it, simplified. Two of these in one file are a doubt.
    pub(super) aliases: &'static [&'static str],
    /// Names that are taken only if none of those is there, the first being the best.
    pub(super) last_resorts: &'static [&'static str],
    /// Columns that say the same better. If the file has one, this is read only by its own name.
    pub(super) outranked_by: &'static [&'static str],
}

impl Column {
    /// A column of the command's own.
    pub const fn new(name: &'static str, kind: Kind, meaning: &'static str) -> Self {
        Self {
            name,
            input: None,
            kind,
            meaning,
            filled: true,
            optional: false,
            is_read: true,
            unless: None,
            suspects: &[],
            aliases: &[],
            last_resorts: &[],
            outranked_by: &[],
        }
    }

    /// The column of one of the engine's inputs.
    pub const fn of(input: Input) -> Self {
        let kind = match (input, input.unit()) {
            (Input::Rate, _) => Kind::Share(Kind::RATE),
            (Input::RateCurve, _) => Kind::Curve(Kind::RATE),
            (_, Unit::Rate) => Kind::Share(Kind::YIELD),
            (_, Unit::Rates) => Kind::Curve(Kind::YIELD),
            (_, Unit::Shares) => Kind::Shares(Kind::YIELD),
            (_, Unit::Vol) => Kind::Share(Kind::VOL),
            (_, Unit::Vols) => Kind::Curve(Kind::VOL),
            (_, Unit::Word(_)) => Kind::Word,
            (_, Unit::Flag) => Kind::Flag,
            (_, Unit::Years) => Kind::Time,
            (_, Unit::Period) => Kind::Period,
            (_, Unit::Schedule) => Kind::Schedule,
            _ => Kind::Number,
        };
        Self { input: Some(input), ..Self::new(input.name(), kind, input.meaning()) }
    }

    /// For a column that no single value could stand in for.
    pub const fn unfilled(self) -> Self {
        Self { filled: false, ..self }
    }

    pub const fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    pub const fn unread(self) -> Self {
        Self { is_read: false, ..self.optional() }
    }

    pub const fn unless(self, input: Input) -> Self {
        Self { unless: Some(input), ..self }
    }

    pub const fn suspects(self, suspects: &'static [&'static str]) -> Self {
        Self { suspects, ..self }
    }

    pub const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub const fn last_resorts(self, last_resorts: &'static [&'static str]) -> Self {
        Self { last_resorts, ..self }
    }

    pub const fn outranked_by(self, outranked_by: &'static [&'static str]) -> Self {
        Self { outranked_by, ..self }
    }

    pub fn is_named(&self, name: &str) -> bool {
        simplified(self.name.as_bytes()) == simplified(name.as_bytes())
    }

    /// Gives up its header and its flag to another column of the same name, which is returned.
    pub fn displaced_by(&mut self, other: Self) -> Self {
        let other = Self { filled: self.filled && self.name == other.name, ..other };
        *self = Self::new("", self.kind, "").unfilled().unread();
        other
    }

    /// The flag that fills its gaps, if it has one.
    pub fn flag(&self) -> Option<String> {
        self.filled.then(|| self.name.replace('_', "-"))
    }

    /// Its line in `--help`.
    pub fn help(&self) -> String {
        let form = match (self.input.map(Input::unit), self.kind) {
            (Some(Unit::Word(words)), _) => format!(": {}, or the initial", words.join(" or ")),
            (_, Kind::Share(_)) => ": 0.04 or 4%".into(),
            (_, Kind::Time) => ": years, days as 30d, or a date".into(),
            (_, Kind::Period) => ": years, or days as 1d".into(),
            (_, Kind::Schedule) => ", as time:amount, such as \"0.5:7 2027-06-18:7\"".into(),
            (_, Kind::Shares(_) | Kind::Curve(_)) => {
                ", as time:value, such as \"0.25:0.04 2027-06-18:3.9%\"".into()
            }
            _ => String::new(),
        };
        format!("{}{form}{}", self.meaning, if self.optional { " (optional)" } else { "" })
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
        let typos = if self.optional && name.len() <= 4 { 0 } else { name.len() / 4 };
        self.is_read
            && (strsim::damerau_levenshtein(&name, &letters) <= typos
                || self.suspects.iter().any(suspect))
    }
}

/// A header without its case, spaces, hyphens, underscores and square brackets.
pub fn simplified(header: &[u8]) -> String {
    String::from_utf8_lossy(header)
        .to_lowercase()
        .chars()
        .filter(|c| !c.is_whitespace() && !matches!(c, '_' | '-' | '[' | ']'))
        .collect()
}

/// Where a column's values come from.
pub struct Source {
    pub column: Column,
    /// Its place in each row.
    pub field: Option<usize>,
    /// Whether that cell was made from the row's symbol, and so has a decimal point.
    pub derived: bool,
    /// The value from the command line, for where the file has none.
    pub filler: Option<String>,
    /// Whether any row has taken that value.
    pub filler_used: AtomicBool,
    /// Whether its bare numbers were declared to be percentages, or not to be.
    pub percent: Option<bool>,
    /// Whether its bare times are days; `None` if its header leaves that in doubt.
    pub days: Option<bool>,
}

/// The message for a column that is needed and absent.
pub fn missing(column: &Column) -> String {
    format!(
        "the file has no column {name}: name its header with --column {name}=HEADER{}",
        other_remedy(column),
        name = column.name
    )
}

pub(super) fn other_remedy(column: &Column) -> String {
    column.flag().map_or(String::new(), |flag| format!(", or give a value with --{flag}"))
}
