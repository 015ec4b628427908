//! Times each price surface on its fused kernel and from its own graph.

use std::hint::black_box;
use std::time::{Duration, Instant};

use bsnn::family::Role;
use bsnn::{Contract, Engine, Exercise, Family, Heston, Market, Model, OptionType};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

const ROWS: usize = 4096;

/// The best of a third of a second's runs, in nanoseconds a row.
fn time(work: impl Fn()) -> f64 {
    let (began, mut best) = (Instant::now(), Duration::MAX);
    while began.elapsed() < Duration::from_millis(300) {
        let start = Instant::now();
        work();
        best = best.min(start.elapsed());
    }
    best.as_secs_f64() * 1e9 / ROWS as f64
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("ns a row, fused and from the graph: one price, a batch, one set of Greeks, a batch");
    for (family, set) in Family::SHIPPED.into_iter().flat_map(|family| {
        bsnn::Instructions::available().into_iter().take(2).map(move |set| (family, set))
    }) {
        let Role::Surface { american, heston } = family.role() else { continue };
        let (model, mut rng) = (Model::shipped(family), Xoshiro256PlusPlus::seed_from_u64(1));
        let base = Engine::without_models().with_instructions(set).without_solvers();
        let engines = [base.with_model(model.clone()), base.with_model(model.on_its_graph()?)];
        let drawn: Vec<_> =
            (0..4 * ROWS).map(|_| model.problem().inputs_at(&mut || rng.random())).collect();
        let parameters: Vec<_> = drawn
            .iter()
            .map(|row| heston.then(|| Heston::from_array(std::array::from_fn(|k| row[6 + k]))))
            .collect();
        let book = drawn.iter().zip(&parameters).map(|(row, parameters)| {
            let (option_type, exercise) =
                (OptionType::ALL[usize::from(row[0] < 0.0)], Exercise::ALL[usize::from(american)]);
            let (vol, heston) = (if heston { 0.0 } else { row[6] }, parameters.as_ref());
            (
                Contract { option_type, exercise, strike: row[2], expiry: row[3] },
                Market {
                    spot: row[1],
                    rate: row[4],
                    dividend_yield: row[5],
                    vol,
                    heston,
                    ..Market::default()
                },
            )
        });
        let by_network = |(contract, market): &(Contract, Market<'_>)| {
            engines[0]
                .greeks(contract, market)
                .is_ok_and(|quote| quote.method == bsnn::Method::Network)
        };
        let book: Vec<_> = book.filter(by_network).take(ROWS).collect();
        assert_eq!(book.len(), ROWS);
        let calls: [&dyn Fn(&Engine); 4] = [
            &|engine| {
                book.iter()
                    .for_each(|(contract, market)| _ = black_box(engine.price(contract, market)))
            },
            &|engine| _ = black_box(engine.price_batch(&book)),
            &|engine| {
                book.iter()
                    .for_each(|(contract, market)| _ = black_box(engine.greeks(contract, market)))
            },
            &|engine| _ = black_box(engine.greeks_batch(&book)),
        ];
        let times =
            calls.map(|call| engines.each_ref().map(|engine| time(|| call(engine)).round()));
        println!("{family:16} {set:8} {times:?}");
    }
    Ok(())
}
