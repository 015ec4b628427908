//! The totals, rounded for a terminal or drawn on a page.

use anyhow::Result;
use bsnn::PositionRisk;
use bsnn_report::plot::{self, Axes, Curve};
use bsnn_report::{Figure, Page};

use super::tables::{Cell, Summary, TABLES};
use crate::commands::smiles::MAX_PLOTS;
use crate::table::{Sheet, readable};

/// One for each of the first [`TABLES`].
const TITLES: [&str; 4] = [
    "By underlying",
    "By expiry",
    "Profit on the ladder",
    "To exercise tonight, or likely to be assigned",
];

impl Summary<'_> {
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
