//! Queries through the C ABI, beside tract and ONNX Runtime running the same model file.

use std::hint::black_box;
use std::ptr::null_mut;

use bsnn::ffi::*;
use bsnn::{Allocation, Band, Family, Model};
use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, Throughput, criterion_group, criterion_main};
use interop::{OnnxRuntime, Peer, Tract, columns};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

const ROWS: usize = 1024;

/// An engine whose shipped model of this family answers, and rows of that model's inputs inside its box.
fn prepare(family: Family) -> (*const bsnn_engine, Vec<Vec<f64>>) {
    let (mut base, mut engine, file) = (null_mut(), null_mut(), Model::shipped_file(family));
    // SAFETY: every pointer is to a live local or a static.
    unsafe {
        assert_eq!(bsnn_engine_new(&mut base), BSNN_OK);
        assert_eq!(
            bsnn_engine_with_model_bytes(base, file.as_ptr(), file.len(), &mut engine),
            BSNN_OK
        );
    }
    let (model, mut rng) = (Model::shipped(family), Xoshiro256PlusPlus::seed_from_u64(1));
    let rows = std::iter::repeat_with(|| model.problem().inputs_at(&mut || rng.random()));
    (
        engine,
        rows.filter(|row| model.evaluate(bsnn::Instructions::best(), row)[0].is_finite())
            .take(ROWS)
            .collect(),
    )
}

/// Times `call` on one row after another.
fn one_by_one(
    group: &mut BenchmarkGroup<'_, WallTime>,
    name: &str,
    mut call: impl FnMut(usize) -> bsnn_status,
) {
    assert!((0..ROWS).all(|row| call(row) == BSNN_OK), "{name}");
    let mut rows = (0..ROWS).cycle();
    group.throughput(Throughput::Elements(1)).bench_function(format!("one/{name}"), |bencher| {
        bencher.iter(|| rows.next().map(&mut call))
    });
}

fn together(
    group: &mut BenchmarkGroup<'_, WallTime>,
    name: &str,
    mut call: impl FnMut() -> bsnn_status,
) {
    assert_eq!(call(), BSNN_OK, "{name}");
    group
        .throughput(Throughput::Elements(ROWS as u64))
        .bench_function(format!("{ROWS}/{name}"), |bencher| bencher.iter(&mut call));
}

fn peers(group: &mut BenchmarkGroup<'_, WallTime>, family: Family, rows: &[Vec<f64>]) {
    let file = Model::shipped_file(family);
    for (label, count) in [("one".to_owned(), 1), (ROWS.to_string(), ROWS)] {
        let inputs = columns(&rows[..count]);
        let peers: [(_, Box<dyn Peer>); 2] = [
            ("tract", Box::new(Tract::new(file, count).unwrap())),
            ("ort", Box::new(OnnxRuntime::new(file).unwrap())),
        ];
        for (name, mut peer) in peers {
            group.throughput(Throughput::Elements(count as u64));
            group.bench_function(format!("{label}/{name}"), |bencher| {
                bencher.iter(|| peer.run(black_box(&inputs)).unwrap())
            });
        }
    }
}

fn surfaces(criterion: &mut Criterion) {
    for (family, exercise) in [
        (Family::European, BSNN_EUROPEAN),
        (Family::American, BSNN_AMERICAN),
        (Family::HestonEuropean, BSNN_EUROPEAN),
        (Family::HestonAmerican, BSNN_AMERICAN),
    ] {
        let (engine, rows) = prepare(family);
        let option = |row: &Vec<f64>| bsnn_option {
            r#type: if row[0] > 0.0 { BSNN_CALL } else { BSNN_PUT },
            exercise,
            strike: row[2],
            expiry: row[3],
            ..Default::default()
        };
        let market = |row: &Vec<f64>| {
            // Heston's five parameters lie in a row as they do in their struct.
            let (vol, heston) = if row.len() == 7 {
                (row[6], std::ptr::null())
            } else {
                (0.0, row[6..].as_ptr().cast())
            };
            bsnn_market {
                spot: row[1],
                rate: row[4],
                dividend_yield: row[5],
                vol,
                heston,
                ..Default::default()
            }
        };
        // At a box's outermost strikes a solver joins in, which the peers do not run.
        let is_learned = |row: &&Vec<f64>| {
            let (mut strict, mut price) = (null_mut(), 0.0);
            // SAFETY: every pointer is to a live local, and the engine is freed once.
            unsafe {
                assert_eq!(
                    bsnn_engine_with_solver(engine, BSNN_SOLVER_NEVER, &mut strict),
                    BSNN_OK
                );
                let status = bsnn_price(strict, &option(row), &market(row), &mut price);
                bsnn_engine_free(strict);
                status == BSNN_OK
            }
        };
        let rows: Vec<_> = rows.iter().filter(is_learned).cycle().take(ROWS).cloned().collect();
        let (options, markets): (Vec<_>, Vec<_>) =
            rows.iter().map(|row| (option(row), market(row))).unzip();
        let (mut prices, mut quotes) = (vec![0.0; ROWS], vec![bsnn_quote::default(); ROWS]);
        let group = &mut criterion.benchmark_group(family.name());
        // SAFETY: the arrays have ROWS elements, and the engine is never freed.
        unsafe {
            one_by_one(group, "bsnn_price", |row| {
                bsnn_price(engine, &options[row], &markets[row], &mut prices[row])
            });
            one_by_one(group, "bsnn_greeks", |row| {
                bsnn_greeks(engine, &options[row], &markets[row], &mut quotes[row])
            });
            together(group, "bsnn_price_batch", || {
                bsnn_price_batch(
                    engine,
                    ROWS,
                    options.as_ptr(),
                    markets.as_ptr(),
                    prices.as_mut_ptr(),
                    null_mut(),
                )
            });
            together(group, "bsnn_greeks_batch", || {
                bsnn_greeks_batch(
                    engine,
                    ROWS,
                    options.as_ptr(),
                    markets.as_ptr(),
                    quotes.as_mut_ptr(),
                    null_mut(),
                )
            });
        }
        peers(group, family, &rows);
    }
}

fn allocation(criterion: &mut Criterion) {
    // Exponential utility has the longest formula.
    let family = Family::ExponentialUtility;
    let (engine, rows) = prepare(family);
    let investor = |row: &Vec<f64>| bsnn_investor {
        utility: BSNN_UTILITY_EXPONENTIAL,
        risk_aversion: row[0],
        wealth: row[1],
        horizon: row[2],
        drift: row[3],
        vol: row[4],
        rate: row[5],
        ..Default::default()
    };
    let investors: Vec<_> = rows.iter().map(investor).collect();
    let mut allocations = vec![Allocation { fraction: 0.0, amount: 0.0 }; ROWS];
    let group = &mut criterion.benchmark_group(family.name());
    // SAFETY: the arrays have ROWS elements, and the engine is never freed.
    unsafe {
        one_by_one(group, "bsnn_allocate", |row| {
            bsnn_allocate(engine, &investors[row], &mut allocations[row])
        });
        together(group, "bsnn_allocate_batch", || {
            bsnn_allocate_batch(
                engine,
                ROWS,
                investors.as_ptr(),
                allocations.as_mut_ptr(),
                null_mut(),
            )
        });
    }
    peers(group, family, &rows);
}

fn hedging(criterion: &mut Criterion) {
    let (engine, rows) = prepare(Family::Hedging);
    let hedger = |row: &Vec<f64>| {
        let [
            sign,
            spot,
            strike,
            expiry,
            vol,
            rate,
            cost,
            risk_aversion,
            rebalance,
            quantity,
            position,
        ] = row[..]
        else {
            panic!("a hedge has eleven inputs")
        };
        let r#type = if sign > 0.0 { BSNN_CALL } else { BSNN_PUT };
        bsnn_hedger {
            r#type,
            spot,
            strike,
            expiry,
            vol,
            rate,
            cost,
            risk_aversion,
            rebalance,
            quantity,
            position,
            ..Default::default()
        }
    };
    let hedgers: Vec<_> = rows.iter().map(hedger).collect();
    let mut bands = vec![Band { lower: 0.0, upper: 0.0, target: 0.0 }; ROWS];
    let group = &mut criterion.benchmark_group("hedging");
    // SAFETY: the arrays have ROWS elements, and the engine is never freed.
    unsafe {
        one_by_one(group, "bsnn_hedge", |row| bsnn_hedge(engine, &hedgers[row], &mut bands[row]));
        together(group, "bsnn_hedge_batch", || {
            bsnn_hedge_batch(engine, ROWS, hedgers.as_ptr(), bands.as_mut_ptr(), null_mut())
        });
    }
    peers(group, Family::Hedging, &rows);
}

criterion_group! {
    name = serving;
    config = Criterion::default().warm_up_time(std::time::Duration::from_millis(300)).measurement_time(std::time::Duration::from_secs(1)).sample_size(30);
    targets = surfaces, allocation, hedging
}
criterion_main!(serving);
