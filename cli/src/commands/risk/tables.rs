//! Adds up positions, and writes the totals as tables.

use std::collections::BTreeMap;

use bsnn::{Action, Contract, PositionRisk};

use super::positions::Assessed;
use crate::commands::contracts::{EXPIRY, SPOT, STRIKE, TYPE};
use crate::table::{Fault, Row, Sheet, Value};

pub const TABLES: [&str; 5] = ["underlyings", "expiries", "ladder", "exercise", "positions"];
/// The name of the whole book, where it has several underlyings.
const WHOLE: &str = "(all)";

pub enum Cell {
    Text(String),
    Number(f64),
}

impl Cell {
    pub fn value(&self) -> Value<'_> {
        match self {
            Self::Text(text) => text.as_str().into(),
            Self::Number(number) => Value::known(*number),
        }
    }
}

/// A row, as its columns' names and cells.
type Line = Vec<(&'static str, Cell)>;

fn text(name: &'static str, text: impl ToString) -> (&'static str, Cell) {
    (name, Cell::Text(text.to_string()))
}

fn number(name: &'static str, number: f64) -> (&'static str, Cell) {
    (name, Cell::Number(number))
}

fn figures(values: [f64; 8]) -> impl Iterator<Item = (&'static str, Cell)> {
    PositionRisk::FIGURES.into_iter().zip(values.map(Cell::Number))
}

#[derive(Default)]
pub struct Total {
    positions: usize,
    pub left_out: usize,
    figures: [f64; 8],
    pub profits: Vec<f64>,
}

impl Total {
    fn add(&mut self, risk: Option<&PositionRisk>, with_profits: bool) {
        let Some(risk) = risk else { return self.left_out += 1 };
        self.positions += 1;
        self.profits.resize(if with_profits { risk.profits.len() } else { 0 }, 0.0);
        let sums = self.figures.iter_mut().chain(&mut self.profits);
        sums.zip(risk.figures.iter().chain(&risk.profits)).for_each(|(sum, part)| *sum += part);
    }

    fn cells(&self) -> impl Iterator<Item = (&'static str, Cell)> {
        let known = if self.positions > 0 { self.figures } else { [f64::NAN; 8] };
        figures(known).chain([text("positions", self.positions), text("left_out", self.left_out)])
    }
}

pub struct Summary<'a> {
    /// The moves of the spot and of the vol, and the days ahead.
    pub grid: [&'a [f64]; 3],
    whole: Total,
    underlyings: BTreeMap<String, Total>,
    /// By the bits of the years, which sort as they do. Shares and futures come first, and unread expiries last.
    expiries: BTreeMap<(String, u64), (String, Total)>,
    pub exercise: Vec<Line>,
    positions: Option<Vec<Line>>,
    pub faults: Vec<(u64, Fault)>,
}

impl<'a> Summary<'a> {
    pub fn new(
        spot_moves: &'a [f64],
        vol_moves: &'a [f64],
        days: &'a [f64],
        list_positions: bool,
    ) -> Self {
        Self {
            grid: [spot_moves, vol_moves, days],
            whole: Total::default(),
            underlyings: BTreeMap::new(),
            expiries: BTreeMap::new(),
            exercise: Vec::new(),
            positions: list_positions.then(Vec::new),
            faults: Vec::new(),
        }
    }

    pub fn add(&mut self, row: &Row<'_>, assessed: Result<Assessed, Fault>) {
        // With no names, a spot is all that tells one underlying from another.
        let name = Some(row.underlying())
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| format!("at {}", row.text(SPOT)));
        let (good, risk) = (assessed.as_ref().ok(), assessed.as_ref().ok().map(|good| &good.risk));
        let is_linear =
            Contract::names_a_share(row.text(TYPE)) || Contract::names_a_future(row.text(TYPE));
        let (order, label) = match row.number(EXPIRY) {
            _ if is_linear => (0, "shares and futures"),
            Ok(years) => (years.to_bits().saturating_add(1), row.text(EXPIRY)),
            Err(_) => (u64::MAX, "expired or unread"),
        };
        self.whole.add(risk, true);
        self.underlyings.entry(name.clone()).or_default().add(risk, true);
        self.expiries
            .entry((name.clone(), order))
            .or_insert_with(|| (label.into(), Total::default()))
            .1
            .add(risk, false);

        let of = |value: fn(&Assessed) -> f64| good.map_or(f64::NAN, value);
        let terms = || {
            let strike =
                good.filter(|_| !is_linear).map_or(text("strike", row.text(STRIKE)), |good| {
                    number("strike", good.contract.strike)
                });
            let start = [
                text("underlying", &name),
                text("line", row.record.line),
                text("type", row.text(TYPE)),
                strike,
            ];
            start.into_iter().chain([
                text("expiry", row.text(EXPIRY)),
                number("shares", of(|good| good.shares)),
                number("spot", of(|good| good.spot)),
            ])
        };
        if let Some(risk) = risk.filter(|risk| risk.action != Action::Hold) {
            self.exercise.push(
                terms()
                    .chain([text("action", risk.action.name()), number("at_stake", risk.at_stake)])
                    .collect(),
            );
        }
        if let Some(positions) = &mut self.positions {
            let (status, detail) = Fault::cells(assessed.as_ref().err());
            let line = terms()
                .chain([number("vol", of(|good| good.vol))])
                .chain(figures(risk.map_or([f64::NAN; 8], |risk| risk.figures)));
            positions.push(line.chain([text("status", status), text("detail", detail)]).collect());
        }
        self.faults.extend(assessed.err().map(|fault| (row.record.line, fault)));
    }

    /// Each underlying's total, and the whole book's if it has several.
    pub fn totals(&self) -> impl Iterator<Item = (&str, &Total)> {
        let each = self.underlyings.iter().map(|(name, total)| (name.as_str(), total));
        each.chain((self.underlyings.len() > 1).then_some((WHOLE, &self.whole)))
    }

    fn lines(&self, table: &str) -> Vec<Line> {
        let [spot_moves, vol_moves, days] = self.grid;
        match table {
            "underlyings" => {
                let line = |(name, total): (&str, &Total)| {
                    // Shares of different underlyings do not add up.
                    let cells = total.cells().map(|cell| {
                        if std::ptr::eq(total, &self.whole) && cell.0 == "delta" {
                            number("delta", f64::NAN)
                        } else {
                            cell
                        }
                    });
                    [text("underlying", name)].into_iter().chain(cells).collect()
                };
                self.totals().map(line).collect()
            }
            "expiries" => {
                let line = |((name, _), (label, total)): (&(String, u64), &(String, Total))| {
                    [text("underlying", name), text("expiry", label)]
                        .into_iter()
                        .chain(total.cells())
                        .collect()
                };
                self.expiries.iter().map(line).collect()
            }
            "ladder" => {
                let cells = self.totals().flat_map(|(name, total)| {
                    total.profits.iter().enumerate().map(move |cell| (name, total, cell))
                });
                let line = |(name, total, (index, profit)): (&str, &Total, (usize, &f64))| {
                    let (spot, rest) =
                        (spot_moves[index % spot_moves.len()], index / spot_moves.len());
                    vec![
                        text("underlying", name),
                        number("days_ahead", days[rest / vol_moves.len()]),
                        number("vol_move", vol_moves[rest % vol_moves.len()]),
                        number("spot_move", spot),
                        number("profit", *profit),
                        text("left_out", total.left_out),
                    ]
                };
                cells.map(line).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Calls `action` on a table's columns and lines.
    pub fn with_table<R>(
        &self,
        table: &str,
        action: impl FnOnce(Vec<&'static str>, &[Line]) -> R,
    ) -> R {
        let made = self.lines(table);
        let lines = match table {
            "exercise" => &self.exercise,
            "positions" => self.positions.as_ref().unwrap_or(&made),
            _ => &made,
        };
        let empty: &[_] = match table {
            "exercise" => &[
                "underlying",
                "line",
                "type",
                "strike",
                "expiry",
                "shares",
                "spot",
                "action",
                "at_stake",
            ],
            _ => &["underlying", "days_ahead", "vol_move", "spot_move", "profit", "left_out"],
        };
        action(
            lines.first().map_or(empty.to_vec(), |line| line.iter().map(|cell| cell.0).collect()),
            lines,
        )
    }

    pub fn table(&self, table: &str) -> Vec<u8> {
        self.with_table(table, |columns, lines| {
            let mut sheet = Sheet::for_output();
            sheet.push(columns.into_iter().map(Value::from));
            lines.iter().for_each(|line| sheet.push(line.iter().map(|cell| cell.1.value())));
            sheet.finish()
        })
    }

    /// Every table of totals under one header, with its name in the first column.
    pub fn as_one_table(&self) -> Vec<u8> {
        let (mut all, mut sheet) = (Vec::new(), Sheet::for_output());
        for column in
            TABLES[..4].iter().flat_map(|table| self.with_table(table, |columns, _| columns))
        {
            all.extend((!all.contains(&column)).then_some(column));
        }
        sheet.push(["table"].iter().chain(&all).map(|name| Value::from(*name)));
        for table in &TABLES[..4] {
            self.with_table(table, |_, lines| {
                for line in lines {
                    let cell = |name: &&str| {
                        line.iter()
                            .find(|cell| cell.0 == *name)
                            .map_or(Value::Empty, |cell| cell.1.value())
                    };
                    sheet.push([Value::from(*table)].into_iter().chain(all.iter().map(cell)));
                }
            });
        }
        sheet.finish()
    }
}
