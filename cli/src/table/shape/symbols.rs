//! Symbols of listed options, which say what the option is.

use anyhow::Result;
use bsnn::Input;
use csv::ByteRecord;
use jiff::civil::Date;

use super::{is_given, renamed, text};
use crate::table::columns::{Column, SYMBOL_HEADERS};
use crate::table::dates::{DateOrder, Moment};
use crate::table::locate::Headers;
use crate::table::options::Options;
use crate::table::reader::Record;
use crate::table::tell;

/// The roots of European options on indices, each with its index and whether it expires at the open.
/// Every other root is American, and expires at the close.
const INDEX_ROOTS: [(&str, &str, bool); 19] = [
    ("SPX", "SPX", true),
    ("SPXW", "SPX", false),
    ("SPXPM", "SPX", false),
    ("SPXQ", "SPX", false),
    ("XSP", "XSP", false),
    ("XEO", "OEX", false),
    ("NDX", "NDX", true),
    ("NDXP", "NDX", false),
    ("XND", "XND", false),
    ("NQX", "NQX", false),
    ("RUT", "RUT", true),
    ("RUTW", "RUT", false),
    ("MRUT", "MRUT", false),
    ("DJX", "DJX", true),
    ("DJXW", "DJX", false),
    ("VIX", "VIX", true),
    ("VIXW", "VIX", true),
    ("MXEA", "MXEA", false),
    ("MXEF", "MXEF", false),
];
/// What a broker's list has among its symbols, and is no share.
const NOT_TICKERS: [&str; 4] = ["TOTAL", "TOTALS", "CASH", "USD"];

struct Symbol<'a> {
    root: &'a str,
    expiry: Date,
    is_call: bool,
    strike: f64,
}

impl<'a> Symbol<'a> {
    /// The OCC's `AAPL  270115C00150000`, padded or not, or the brokers' `.AAPL270115C150` and `AAPL 01/15/2027 150.00 C`.
    fn read(text: &'a str) -> Option<Self> {
        let is_call = |letter: &str| Some(Input::Type.word(letter)? == 0);
        let amount = |text: &str| {
            text.bytes()
                .all(|byte| byte.is_ascii_digit() || byte == b'.')
                .then(|| text.parse().ok())?
        };
        let mut words = text.split_ascii_whitespace();
        if let [Some(root), Some(date), Some(strike), Some(letter), None] =
            std::array::from_fn(|_| words.next())
        {
            let expiry = Moment::read_in(date, DateOrder::Mdy)?.date;
            return Some(Self { root, expiry, is_call: is_call(letter)?, strike: amount(strike)? });
        }
        let short = text.strip_prefix(['.', '-']);
        let text = Some(short.or(text.strip_prefix("O:")).unwrap_or(text))
            .filter(|text| text.is_ascii())?;
        let letter = text.rfind(|c: char| c.is_ascii_alphabetic())?;
        let (root, date) = text[..letter].split_at(letter.checked_sub(6)?);
        let (root, digits) = (root.trim_end(), &text[letter + 1..]);
        let strike = match (digits.len(), short) {
            (8, _) if !digits.contains('.') => amount(digits)? / 1000.0,
            (_, Some(_)) => amount(digits)?,
            _ => return None,
        };
        let part = |at: usize| date[at..at + 2].parse::<i8>().ok().filter(|part| *part >= 0);
        let expiry = Date::new(2000 + i16::from(part(0)?), part(2)?, part(4)?).ok()?;
        is_ticker(root).then_some(Self {
            root,
            expiry,
            is_call: is_call(&text[letter..=letter])?,
            strike,
        })
    }

    fn index(&self) -> Option<(&'static str, bool)> {
        let found = INDEX_ROOTS.iter().find(|(root, ..)| root.eq_ignore_ascii_case(self.root));
        found.map(|&(_, index, at_open)| (index, at_open))
    }
}

fn is_ticker(text: &str) -> bool {
    (1..=6).contains(&text.len())
        && text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"./-".contains(&byte))
}

/// The name by which an underlying is matched and totalled, from its own name or an option's symbol.
pub fn underlying_of(text: &str) -> String {
    let symbol = Symbol::read(text);
    let name = symbol.map_or(text, |symbol| symbol.index().map_or(symbol.root, |(index, _)| index));
    name.trim_start_matches(['^', '$']).to_uppercase()
}

pub struct Symbols {
    /// The symbol's place.
    place: usize,
    /// The columns that are made from it.
    made: Vec<&'static str>,
    /// The place of the file's own expiry, and whether to write every one as its symbol's date.
    expiry: Option<(usize, bool)>,
    /// What follows the date of an expiry at the open.
    open: String,
}

impl Symbols {
    /// If the file has options' symbols, also starts its header with the columns that they supply.
    pub fn find(
        header: &mut ByteRecord,
        first: &[Record],
        is_wide: bool,
        columns: &[Column],
        options: &Options,
    ) -> Result<Option<Self>> {
        let file = Headers::new(header, columns, options);
        let rows_with_symbols = |place: usize| {
            first.iter().filter(move |record| Symbol::read(text(&record.fields, place)).is_some())
        };
        let places = SYMBOL_HEADERS
            .iter()
            .filter_map(|name| file.names.iter().position(|header| header == name));
        let mut places = places.chain(file.candidates("underlying"));
        let Some(place) = places.find(|&place| rows_with_symbols(place).next().is_some()) else {
            return Ok(None);
        };

        // A broker's "Type" may be the kind of account or of security.
        let other_type = file.find("type")?.filter(|&own| {
            rows_with_symbols(place)
                .all(|record| Input::Type.word(text(&record.fields, own)).is_none())
        });
        let lacks = |name: &str| {
            columns.iter().any(|column| column.name == name)
                && !is_given(name, &file, columns, options)
        };
        let mut made: Vec<_> = ["type", "strike", "expiry", "exercise"]
            .into_iter()
            .filter(|&name| lacks(name) || name == "type" && other_type.is_some())
            .collect();
        let must_have_quantity =
            columns.iter().any(|column| column.name == "quantity" && !column.optional);
        if lacks("multiplier") && !lacks("quantity") && (must_have_quantity || lacks("strike")) {
            made.push("multiplier");
        }
        if (is_wide || !made.is_empty())
            && file.candidates("underlying").iter().all(|&own| own == place)
            && !options.renames_from(text(header, place))
            && file.names[place] != "underlying"
        {
            made.splice(
                ..0,
                columns
                    .iter()
                    .find(|column| column.name == "underlying" && !options.gives(column))
                    .map(|column| column.name),
            );
        }
        let expiry = file.find("expiry")?.map(|own| (own, is_wide));
        if !made.is_empty() {
            let rules = [
                ("exercise", "; only options on known indices are European"),
                ("multiplier", "; an option is on 100 shares"),
            ];
            let rules: String = rules
                .iter()
                .filter(|(name, _)| made.contains(name))
                .map(|(_, rule)| *rule)
                .collect();
            tell(format_args!(
                "note: taking {} from the symbols in {:?}{rules}",
                made.join(", "),
                text(header, place)
            ));
        }
        if let Some(own) = other_type {
            *header = renamed(header, own, &format!("input_{}", text(header, own)));
        }
        *header = made.iter().map(|name| name.as_bytes()).chain(&*header).collect();

        let now = options
            .flags
            .as_of
            .as_deref()
            .and_then(|text| Moment::read(text, options.flags.date_order).ok()??.time);
        let zone =
            options.flags.close.and_then(|close| close.offset).or(now.and_then(|now| now.offset));
        let zone = zone.map(|seconds| {
            format!(
                "{}{:02}:{:02}",
                if seconds < 0 { '-' } else { '+' },
                seconds.abs() / 3600,
                seconds.abs() / 60 % 60
            )
        });
        Ok(Some(Self { place, made, expiry, open: format!("T09:30{}", zone.unwrap_or_default()) }))
    }

    /// Starts a row with the cells that its symbol supplies.
    pub fn spell_out(&self, fields: &mut ByteRecord) {
        let written = text(fields, self.place);
        let symbol = Symbol::read(written);
        let at_open = symbol.as_ref().and_then(Symbol::index).is_some_and(|(_, at_open)| at_open);
        let expiry = |symbol: &Symbol<'_>| {
            format!("{}{}", symbol.expiry, if at_open { &self.open } else { "" })
        };
        let cell = |name: &&str| match (*name, &symbol) {
            ("underlying", _) => underlying_of(written),
            ("type", Some(symbol)) => if symbol.is_call { "call" } else { "put" }.into(),
            ("type", None)
                if is_ticker(written)
                    && !NOT_TICKERS.contains(&written.to_uppercase().as_str()) =>
            {
                "stock".into()
            }
            ("type", None) if written.starts_with('/') => "future".into(),
            ("strike", Some(symbol)) => symbol.strike.to_string(),
            ("expiry", Some(symbol)) => expiry(symbol),
            ("exercise", Some(symbol)) => {
                if symbol.index().is_some() { "european" } else { "american" }.into()
            }
            ("multiplier", Some(_)) => "100".into(),
            _ => String::new(),
        };
        // The file's own date gains the hour, unless it has one or is another day.
        let timed = self.expiry.zip(symbol.as_ref()).filter(|&((own, always), symbol)| {
            let is_its_day = |order| {
                Moment::read_in(text(fields, own), order)
                    == Some(Moment { date: symbol.expiry, time: None })
            };
            (always || at_open) && [DateOrder::Mdy, DateOrder::Dmy].into_iter().any(is_its_day)
        });
        let timed = timed.map(|((own, _), symbol)| (own, expiry(symbol)));
        if self.made.is_empty() && timed.is_none() {
            return;
        }
        let mut spelled =
            ByteRecord::with_capacity(fields.as_slice().len() + 64, fields.len() + self.made.len());
        spelled.extend(self.made.iter().map(cell));
        for (place, own) in fields.iter().enumerate() {
            spelled.push_field(
                timed
                    .as_ref()
                    .filter(|(at, _)| *at == place)
                    .map_or(own, |(_, time)| time.as_bytes()),
            );
        }
        *fields = spelled;
    }
}
