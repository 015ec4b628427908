//! Times one call of the Rust API for `sweep.py`, and prints nanoseconds a row.
//!
//! Usage: `interfaces CALL ROWS TABLE`, where the table is doubles in the layout that `sweep.py` states.

use std::hint::black_box;
use std::time::{Duration, Instant};

use bsnn::{
    Book, Contract, Dividend, Engine, Exercise, Hedger, Heston, Investor, Leg, Market, Model,
    OptionType, Output, Parameters, Trading, Utility,
};

const WIDTH: usize = 15;

/// Runs through the rows in calls of `size`, for a third of a second, and prints the best time.
fn time<Row, One, Many>(
    rows: &[Row],
    size: usize,
    one: impl Fn(&Row) -> One,
    many: impl Fn(&[Row]) -> Many,
) {
    let (began, mut best) = (Instant::now(), Duration::MAX);
    while began.elapsed() < Duration::from_millis(300) {
        let start = Instant::now();
        match size {
            1 => rows.iter().for_each(|row| drop(black_box(one(row)))),
            _ => rows.chunks(size).for_each(|rows| drop(black_box(many(rows)))),
        }
        best = best.min(start.elapsed());
    }
    println!("{}", best.as_secs_f64() * 1e9 / rows.len() as f64);
}

fn option_type(row: &[f64; WIDTH]) -> OptionType {
    if row[0] == 1.0 { OptionType::Call } else { OptionType::Put }
}

fn time_options(engine: &Engine, call: &str, size: usize, table: &[[f64; WIDTH]]) {
    let extras = |row: &[f64; WIDTH]| {
        let dividend = |quarter| Dividend { time: row[4] * quarter, amount: row[14] };
        (
            Heston::from_array(std::array::from_fn(|k| row[8 + k])),
            [0.2, 0.4, 0.6, 0.8].map(dividend),
        )
    };
    let extras: Vec<_> = table.iter().map(extras).collect();
    let book: Vec<_> = table
        .iter()
        .zip(&extras)
        .map(|(row, (heston, dividends))| {
            let [_, style, spot, strike, expiry, rate, dividend_yield, vol, .., dividend] = *row;
            let exercise = if style == 1.0 { Exercise::European } else { Exercise::American };
            let heston = (vol == 0.0).then_some(heston);
            let dividends = if dividend > 0.0 { &dividends[..] } else { &[] };
            (
                Contract { option_type: option_type(row), exercise, strike, expiry },
                Market { spot, rate, dividend_yield, vol, heston, dividends, ..Market::default() },
            )
        })
        .collect();
    match call {
        "price" => time(&book, size, |(c, m)| engine.price(c, m), |rows| engine.price_batch(rows)),
        "greeks" => {
            time(&book, size, |(c, m)| engine.greeks(c, m), |rows| engine.greeks_batch(rows))
        }
        "heston_sensitivities" => time(
            &book,
            size,
            |(c, m)| engine.heston_sensitivities(c, m),
            |rows| {
                let rows = rows.iter().copied().map(Ok);
                engine.heston_sensitivities_each(rows, |_, result| _ = black_box(result));
            },
        ),
        "implied_vol" => time(
            &book.iter().zip(table).map(|(&(c, m), row)| (c, m, row[13])).collect::<Vec<_>>(),
            size,
            |(c, m, price)| engine.implied_vol(c, m, *price),
            |rows| engine.implied_vol_batch(rows),
        ),
        "evaluate" => {
            let wanted = [Output::Price, Output::Delta, Output::Gamma];
            time(
                &book,
                size,
                |(c, m)| engine.evaluate(c, m, &wanted),
                |rows| {
                    engine.evaluate_each(&wanted, rows.iter().copied().map(Ok), |_, found| {
                        _ = black_box(found)
                    })
                },
            )
        }
        "own_price" => {
            let sabr = |row: &[f64; WIDTH]| Parameters::new("sabr", &row[8..12]).expect("they fit");
            let parameters: Vec<_> = table.iter().map(sabr).collect();
            let book: Vec<_> = (book.iter().zip(&parameters))
                .map(|(&(c, m), own)| (c, Market { heston: None, parameters: Some(own), ..m }))
                .collect();
            time(&book, size, |(c, m)| engine.price(c, m), |rows| engine.price_batch(rows))
        }
        "hedge_book" => {
            let legs: Vec<_> = (book.iter().zip(table))
                .map(|(&(contract, _), row)| Leg { contract, vol: row[7], quantity: row[13] })
                .collect();
            let trading = Trading {
                cost: 0.001,
                risk_aversion: 0.001,
                rebalance: 0.004,
                ..Trading::default()
            };
            let band = |legs: &[Leg]| engine.hedge_book(&Book { legs, market: book[0].1, trading });
            time(&legs, size, |leg| band(&[*leg]), band)
        }
        _ => panic!("there is no call {call}"),
    }
}

fn hedger(row: &[f64; WIDTH]) -> Hedger {
    Hedger {
        option_type: option_type(row),
        spot: row[1],
        strike: row[2],
        expiry: row[3],
        vol: row[4],
        variance: 0.0,
        rate: row[5],
        cost: row[6],
        risk_aversion: row[7],
        rebalance: row[8],
        quantity: row[9],
        position: row[10],
    }
}

fn investor(&[_, risk_aversion, wealth, horizon, drift, vol, rate, ..]: &[f64; WIDTH]) -> Investor {
    Investor { utility: Utility::Exponential { risk_aversion }, wealth, horizon, drift, vol, rate }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, call, size, path] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: interfaces CALL ROWS TABLE".into());
    };
    let numbers: Vec<_> =
        std::fs::read(path)?.as_chunks().0.iter().copied().map(f64::from_ne_bytes).collect();
    let engine = Engine::new().with_model(Model::open("models/sabr.onnx")?);
    let (size, table) = (size.parse()?, numbers.as_chunks::<WIDTH>().0);
    match call.as_str() {
        "hedge" => time(
            &table.iter().map(hedger).collect::<Vec<_>>(),
            size,
            |row| engine.hedge(row),
            |rows| engine.hedge_batch(rows),
        ),
        "allocate" => time(
            &table.iter().map(investor).collect::<Vec<_>>(),
            size,
            |row| engine.allocate(row),
            |rows| engine.allocate_batch(rows),
        ),
        call => time_options(&engine, call, size, table),
    }
    Ok(())
}
