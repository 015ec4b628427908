//! Chains with the call and the put of a strike on one line.

use anyhow::{Context, Result};
use csv::ByteRecord;

use super::{is_given, renamed, text};
use crate::table::columns::{Column, simplified};
use crate::table::locate::Headers;
use crate::table::numbers::{self, DecimalMark};
use crate::table::options::Options;
use crate::table::reader::{Record, used_fields};
use crate::table::tell;

/// Words that say whose a column is.
const SIDES: [&[&str]; 2] = [&["call", "calls", "c", "ce"], &["put", "puts", "p", "pe"]];
/// The columns of which a side must have one, for the file to be a chain.
const QUOTES: [&str; 6] = ["bid", "ask", "price", "implied_vol", "vol", "quantity"];

pub struct Wide {
    /// For each column after the type, its place for the call and for the put. They are the same if it is shared.
    places: Vec<[usize; 2]>,
    width: usize,
}

fn side_of(word: &str) -> Option<usize> {
    SIDES.iter().position(|words| words.iter().any(|side| side.eq_ignore_ascii_case(word)))
}

/// The side that a header such as "Call Bid", "bid_put" or "CallAsk" names, and the rest of it.
fn split_side(header: &str) -> Option<(usize, &str)> {
    let (header, gaps) = (header.trim_matches(['[', ']', ' ']), [' ', '_', '-', '.', '(', ')']);
    let joined = |word: &'static str| {
        let (start, rest) = header.split_at_checked(word.len())?;
        start.eq_ignore_ascii_case(word).then_some((word, rest))
    };
    let ends = [
        Some((header, "symbol")),
        header.split_once(gaps),
        header.trim_end_matches(')').rsplit_once(gaps).map(|(rest, word)| (word, rest)),
        joined("call"),
        joined("put"),
    ];
    ends.into_iter()
        .flatten()
        .find_map(|(word, rest)| Some((side_of(word)?, rest.trim_matches(gaps))))
}

impl Wide {
    /// If the file is such a chain, also rewrites its header to that of one side.
    pub fn find(
        header: &mut ByteRecord,
        titles: &[ByteRecord],
        first: &[Record],
        columns: &[Column],
        options: &Options,
    ) -> Result<Option<Self>> {
        if is_given("type", &Headers::new(header, columns, options), columns, options) {
            return Ok(None);
        }
        // pandas tells repeated headers apart as "Bid" and "Bid.1".
        let parts: Vec<_> = (0..header.len())
            .map(|place| text(header, place))
            .map(|name| {
                split_side(name)
                    .map_or((None, name.strip_suffix(".1").unwrap_or(name)), |(side, rest)| {
                        (Some(side), rest)
                    })
            })
            .collect();
        let stems: Vec<_> = parts.iter().map(|(_, stem)| simplified(stem.as_bytes())).collect();
        let (mut places, mut long, mut unnamed) =
            (Vec::new(), ByteRecord::from(vec!["type"]), Vec::new());
        for (place, &(side, stem)) in parts.iter().enumerate() {
            let twins: Vec<_> = (0..parts.len())
                .filter(|&other| {
                    stems[other] == stems[place] && parts[other].0.is_some() == side.is_some()
                })
                .collect();
            match twins[..] {
                [left, right]
                    if !stem.is_empty() && (side.is_none() || parts[left].0 != parts[right].0) =>
                {
                    if place == left {
                        unnamed.extend(side.is_none().then_some(places.len()));
                        places.push(if side == Some(1) { [right, left] } else { [left, right] });
                        long.push_field(stem.as_bytes());
                    }
                }
                _ => {
                    places.push([place; 2]);
                    long.push_field(&header[place]);
                }
            }
        }
        let file = Headers::new(&long, columns, options);
        let is_paired = |field: &usize| places[field - 1][0] != places[field - 1][1];
        let quote = QUOTES.iter().flat_map(|name| file.candidates(name)).find(is_paired);
        let (Some(quote), Some(strike)) = (quote, file.find("strike")?) else { return Ok(None) };
        let expiry = file.find("expiry")?;

        // Columns that do not say whose they are follow a banner, or else the prices themselves.
        let banner = titles.last().into_iter().chain([&*header]).find_map(|row| {
            let sides: Vec<_> = (0..row.len())
                .filter_map(|place| {
                    text(row, place).split(' ').filter(|word| word.len() > 2).find_map(side_of)
                })
                .collect();
            (sides.contains(&0) && sides.contains(&1)).then(|| sides[0] == 0)
        });
        let calls_first = unnamed.is_empty()
            || banner.or_else(|| falls_with_strike(first, places[strike - 1][0], places[quote - 1])).context(
                "each line seems to have a call and a put, but nothing says which is which: put a row above the header with CALLS and PUTS",
            )?;
        unnamed.into_iter().filter(|_| !calls_first).for_each(|column| places[column].reverse());
        let [call, put] = places[quote - 1];
        tell(format_args!(
            "note: each line has a call {} and a put {}",
            where_of(call < put),
            where_of(call > put)
        ));

        for (place, name) in [(Some(strike), "strike"), (expiry, "expiry")] {
            if let Some(place) = place.filter(|&place| !options.renames_from(text(&long, place))) {
                long = renamed(&long, place, name);
            }
        }
        Ok(Some(Self { places, width: std::mem::replace(header, long).len() }))
    }

    pub fn split(&self, record: &Record) -> [Record; 2] {
        let (fields, used) = (&record.fields, used_fields(&record.fields));
        let misfit = (fields.len() < self.width || used > self.width)
            .then(|| [used.max(fields.len().min(self.width)), self.width]);
        [0, 1].map(|side| {
            let cells =
                self.places.iter().map(|places| fields.get(places[side]).unwrap_or_default());
            let surplus = (self.width..used).map(|place| &fields[place]);
            let fields = [["call", "put"][side].as_bytes()]
                .into_iter()
                .chain(cells)
                .chain(surplus)
                .collect();
            Record { line: record.line, fields, misfit, ..Record::default() }
        })
    }
}

fn where_of(is_left: bool) -> &'static str {
    if is_left { "on the left" } else { "on the right" }
}

/// Whether the first of two prices loses to the second as the strike rises, as a call does to a put.
fn falls_with_strike(rows: &[Record], strike: usize, [left, right]: [usize; 2]) -> Option<bool> {
    let number = |row: &Record, place| {
        [DecimalMark::Point, DecimalMark::Comma]
            .into_iter()
            .find_map(|mark| Some(numbers::read(text(&row.fields, place), mark)?.value))
    };
    let points: Vec<_> = rows
        .iter()
        .filter_map(|row| Some((number(row, strike)?, number(row, left)? - number(row, right)?)))
        .collect();
    let slopes: Vec<_> = points
        .array_windows()
        .map(|[a, b]| (b.0 - a.0) * (b.1 - a.1))
        .filter(|slope| *slope != 0.0)
        .collect();
    let falling = slopes.iter().filter(|slope| **slope < 0.0).count();
    let is_clear = !slopes.is_empty() && 5 * falling.min(slopes.len() - falling) <= slopes.len();
    is_clear.then_some(2 * falling > slopes.len())
}
