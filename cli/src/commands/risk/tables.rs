//! Adds up positions, and writes the totals as tables or as a page.

use std::collections::BTreeMap;

use anyhow::Result;
use bsnn::{Action, Contract, PositionRisk};
use bsnn_report::plot::{self, Axes, Curve};
use bsnn_report::{Figure, Page};

use super::positions::Assessed;
use crate::commands::contracts::{EXPIRY, SPOT, STRIKE, TYPE};
use crate::commands::smiles::MAX_PLOTS;
use crate::table::{Fault, Row, Sheet, Value, readable};

pub const TABLES: [&str; 5] = ["underlyings", "expiries", "ladder", "exercise", "positions"];
const TITLES: [&str; 4] = [
    "By underlying",
    "By expiry",
    "Profit on the ladder",
    "To exercise tonight, or likely to be assigned",
];
/// The name of the whole book, where it has several underlyings.
const WHOLE: &str = "(all)";

enum Cell {
    Text(String),
    Number(f64),
}

impl Cell {
    fn value(&self) -> Value<'_> {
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
struct Total {
    positions: usize,
    left_out: usize,
    figures: [f64; 8],
    profits: Vec<f64>,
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
    grid: [&'a [f64]; 3],
    whole: Total,
    underlyings: BTreeMap<String, Total>,
    /// By the bits of the years, which sort as they do. Shares and futures come first, and unread expiries last.
    expiries: BTreeMap<(String, u64), (String, Total)>,
    exercise: Vec<Line>,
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
    fn totals(&self) -> impl Iterator<Item = (&str, &Total)> {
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
    fn with_table<R>(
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

    /// A table for people, whose first row is its header.
    fn rounded(&self, table: &str) -> Vec<Vec<String>> {
        let cell = |(name, cell): &(&str, Cell)| match cell {
            Cell::Number(number)
                if (PositionRisk::FIGURES.contains(name) || *name == "at_stake")
                    && !number.is_nan() =>
            {
                money(*number)
            }
            Cell::Number(number) if !number.is_nan() => number.to_string(),
            cell => readable(cell.value()),
        };
        self.with_table(table, |columns, lines| {
            let header = columns.into_iter().map(String::from).collect();
            [header]
                .into_iter()
                .chain(lines.iter().map(|line| line.iter().map(cell).collect()))
                .collect()
        })
    }

    /// Each ladder, with its title and its profits for each move of the vol.
    fn ladders(&self) -> impl Iterator<Item = (String, Vec<&[f64]>)> {
        let [spot_moves, vol_moves, days] = self.grid;
        self.totals().flat_map(move |(name, total)| {
            total.profits.chunks(spot_moves.len() * vol_moves.len()).zip(days).map(
                move |(profits, days)| {
                    let when = if *days == 0.0 { "now".into() } else { format!("in {days} days") };
                    let gap = if total.left_out > 0 {
                        format!(", without {} of its positions", total.left_out)
                    } else {
                        String::new()
                    };
                    (
                        format!("{}, {when}{gap}", readable(name.into())),
                        profits.chunks(spot_moves.len()).collect(),
                    )
                },
            )
        })
    }

    /// The tables one under another, with each ladder as a grid.
    pub fn for_reading(&self) -> Vec<u8> {
        let ([spot_moves, vol_moves, _], mut text) = (self.grid, Vec::new());
        let mut section = |title: &str, rows: Vec<Vec<String>>| {
            text.extend([title.as_bytes(), b"\n", &Sheet::Table(rows).finish(), b"\n"].concat())
        };
        (0..2).for_each(|table| section(TITLES[table], self.rounded(TABLES[table])));
        for (title, profits) in self.ladders() {
            let header = ["spot".to_owned()]
                .into_iter()
                .chain(vol_moves.iter().map(|by| vol_label(*by)))
                .collect();
            let row = |(place, by): (usize, &f64)| {
                [percent(*by) + "%"]
                    .into_iter()
                    .chain(profits.iter().map(|profits| money(profits[place])))
                    .collect()
            };
            section(
                &format!("Profit: {title}"),
                [header].into_iter().chain(spot_moves.iter().enumerate().map(row)).collect(),
            );
        }
        if !self.exercise.is_empty() {
            section(TITLES[3], self.rounded(TABLES[3]));
        }
        text
    }

    pub fn page(&self) -> Result<String> {
        let ([spot_moves, vol_moves, _], mut page) = (self.grid, Page::new("Risk"));
        page.paragraph(
            "Delta is in shares, and the rest is money: cash gamma for a move of 1%, vega for a vol point, theta for a day, \
             and the rhos for a percentage point.",
        );
        let figure = |(title, profits): (String, Vec<&[f64]>)| {
            let curve = |(colour, (by, profits)): (usize, (&f64, &&[f64]))| {
                Curve::line(
                    vol_label(*by),
                    colour,
                    spot_moves.iter().map(|by| 100.0 * by).zip(profits.iter().copied()).collect(),
                )
            };
            let curves: Vec<_> = vol_moves
                .iter()
                .zip(&profits)
                .step_by(vol_moves.len().div_ceil(6))
                .enumerate()
                .map(curve)
                .collect();
            Ok(Figure::new(title, "", plot::lines(Axes("move of the spot, %", "profit"), &curves)?))
        };
        page.heading(TITLES[0]).table(self.rounded(TABLES[0])).heading(TITLES[2]);
        if self.ladders().count() > MAX_PLOTS {
            page.paragraph(&format!("These are the first {MAX_PLOTS} ladders."));
        }
        page.figures(self.ladders().take(MAX_PLOTS).map(figure).collect::<Result<Vec<_>>>()?);
        page.heading(TITLES[3])
            .table(self.rounded(TABLES[3]))
            .heading(TITLES[1])
            .table(self.rounded(TABLES[1]));
        if !self.faults.is_empty() {
            let rows =
                self.faults.iter().map(|(line, fault)| vec![line.to_string(), fault.describe()]);
            page.heading("Left out")
                .table([vec!["line".into(), "why".into()]].into_iter().chain(rows));
        }
        Ok(page.finish())
    }
}

fn money(amount: f64) -> String {
    format!("{:.2}", (100.0 * amount).round() / 100.0 + 0.0)
}

fn percent(share: f64) -> String {
    format!("{:+}", (share * 1e8).round() / 1e6 + 0.0)
}

fn vol_label(by: f64) -> String {
    format!("vol {}", percent(by))
}
