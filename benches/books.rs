//! The book policy's excess over the optimum, on the books of a CSV file with the columns of `bsnn hedge-book`.
//! They must be Europeans at one vol and no rate, which expire on dates of trading.
//!
//! Arguments: the file, and optionally a model.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use bsnn::{Family, Model};
use trainer::books::{Call, PlainBook};
use trainer::certify::book::BookAudit;

fn main() -> Result<()> {
    let mut paths = std::env::args().skip(1).filter(|word| word != "--bench");
    let text = std::fs::read_to_string(paths.next().context("give a file of books")?)?;
    let model = paths.next().map_or(Ok(Model::shipped(Family::BookHedging)), |path| {
        Model::open(path).map(Into::into)
    })?;
    let mut lines = text.lines().map(|line| line.split(','));
    let (header, mut books) = (lines.next().context("it is empty")?, BTreeMap::new());
    for line in lines {
        let row: BTreeMap<_, _> = header.clone().zip(line).collect();
        let number = |name| row.get(name).and_then(|cell| cell.parse::<f64>().ok()).context(name);
        let (spot, rebalance, aversion) =
            (number("spot")?, number("rebalance")?, number("risk_aversion")?);
        let empty = PlainBook {
            calls: Vec::new(),
            cost: number("cost")?,
            period: number("vol")?.powi(2) * rebalance,
        };
        books.entry(row["book"]).or_insert((aversion, empty)).1.calls.push(Call {
            strike: number("strike")? / spot,
            periods: (number("expiry")? / rebalance).round() as usize,
            quantity: number("quantity")? * aversion * spot,
        });
    }
    let (audit, mut excesses) = (BookAudit::new(&model), Vec::new());
    println!("book,optimum,excess,delta_excess,whalley_wilmott_excess");
    for (name, (aversion, book)) in books {
        let [best, others @ ..] = audit.frictions(&book, 4.0)?;
        let [learned, delta, whalley_wilmott] = others.map(|friction| friction / best - 1.0);
        println!("{name},{:.4},{learned:.5},{delta:.3},{whalley_wilmott:.3}", best / aversion);
        excesses.push(learned);
    }
    let mean = excesses.iter().sum::<f64>() / excesses.len() as f64;
    eprintln!("mean excess {mean:.5}, max {:.5}", excesses.into_iter().fold(0.0, f64::max));
    Ok(())
}
