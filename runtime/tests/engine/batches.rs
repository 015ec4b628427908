//! Batches, threads and the hot path.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::LazyLock;

use bsnn::{Engine, Family, Instructions, Investor, Model, OptionType, Utility};
use proptest::prelude::*;

use crate::cases::*;

struct Counting;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

// SAFETY: it only counts, and leaves the work to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's contract is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's contract is passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn mixed_book() -> impl Strategy<Value = Vec<Case>> {
    let row = prop_oneof![
        30 => anywhere(),
        15 => anywhere().prop_map(|case| case.european()),
        10 => in_heston_box(),
        10 => in_heston_box().prop_map(|case| case.european()),
        1 => with_dividends(),
        2 => in_box().prop_map(|case| case.with(|case| case.vol = f64::NAN)),
        2 => in_box().prop_map(|case| case.with(|case| case.expiry = 0.0)),
    ];
    prop::collection::vec(row, 0..90)
}

static ENGINES: LazyLock<Vec<Engine>> = LazyLock::new(engines);

fn engines() -> Vec<Engine> {
    let with_european = ENGINE.with_model(Model::shipped(Family::European));
    let on_graphs = Family::SHIPPED.into_iter().fold(ENGINE.clone(), |engine, family| {
        engine.with_model(Model::shipped(family).on_its_graph().unwrap())
    });
    Instructions::available()
        .into_iter()
        .flat_map(|set| {
            [&*ENGINE, &with_european, &on_graphs].map(|engine| engine.with_instructions(set))
        })
        .collect()
}

proptest! {
    #![proptest_config(seeded(25))]

    #[test]
    fn a_row_has_the_same_bits_alone_and_in_any_batch(cases in mixed_book()) {
        let book: Vec<_> = cases.iter().map(Case::row).collect();
        for engine in ENGINES.iter() {
            let (prices, quotes) = (engine.price_batch(&book), engine.greeks_batch(&book));
            let priced: Vec<_> = book.iter().zip(&prices).map(|(&(contract, market), price)| (contract, market, price.unwrap_or(1.0))).collect();
            let vols = engine.implied_vol_batch(&priced);
            for (row, (contract, market, price)) in priced.iter().enumerate() {
                prop_assert_eq!(prices[row], engine.price(contract, market));
                prop_assert_eq!(quotes[row], engine.greeks(contract, market));
                prop_assert_eq!(prices[row], quotes[row].map(|quote| quote.greeks.price));
                prop_assert_eq!(vols[row], engine.implied_vol(contract, market, *price));
            }
        }
    }
}

#[test]
fn rows_share_a_heston_solve_only_if_nothing_that_it_reads_differs() {
    let base = Case {
        heston: Some(bsnn::Heston::from_array([0.04, 3.0, 0.05, 1.2, -0.6])),
        ..Case::american(OptionType::Put, [100.0, 105.0, 0.2, 0.04, 0.01, 0.0])
    };
    let changes: [fn(&mut Case); 14] = [
        |_| {},
        |case| case.strike = 120.0,
        |case| case.spot = 400.0,
        |case| case.option_type = OptionType::Call,
        |case| case.rate += 0.01,
        |case| case.heston.as_mut().unwrap().correlation = -0.5,
        |case| case.rate_curve = points(&[(0.1, 0.01), (0.2, 0.0)]),
        |case| case.rate_curve = points(&[(0.1, 0.02), (0.2, 0.0)]),
        |case| case.yield_curve = points(&[(0.1, 0.02), (0.2, 0.0)]),
        |case| case.proportional_dividends = points(&[(0.1, 0.02)]),
        |case| *case = case.clone().paying(&[(0.1, 2.0)]),
        |case| *case = case.european().paying(&[(0.1, 2.0)]),
        |case| *case = case.clone().paying(&[(0.1, 3.0)]),
        |case| *case = Case { strike: 120.0, ..case.clone() }.paying(&[(0.1, 3.0)]),
    ];
    let cases = changes.map(|change| base.with(change));
    let book = cases.each_ref().map(Case::row);
    let [alone, shared] = [ENGINE.clone(), ENGINE.with_shared_solves()]
        .map(|engine| cases.each_ref().map(|case| case.quote(&engine)));
    assert_eq!(ENGINE.greeks_batch(&book), alone);
    assert_eq!(shared, alone);
}

#[test]
fn the_exact_and_network_routes_allocate_nothing() {
    let american = Case::american(OptionType::Put, [36.0, 40.0, 1.0, 0.06, 0.0, 0.2]);
    let certain = american.with(|case| case.vol = 0.0);
    let heston = Case {
        vol: 0.0,
        heston: Some(bsnn::Heston::from_array([0.04, 1.5, 0.04, 0.5, -0.7])),
        ..american.clone()
    };
    let cases = [
        american.european(),
        american.clone().paying(&[(2.0, 1.0)]),
        certain.clone().paying(&[(0.7, 1.0), (0.5, 1.0)]),
        certain,
        american,
        heston.european(),
        heston,
    ];
    let book: Vec<_> = cases.iter().cycle().take(100).map(Case::row).collect();
    let investor = Investor {
        utility: Utility::Log,
        wealth: 100.0,
        horizon: 1.0,
        drift: 0.05,
        vol: 0.3,
        rate: 0.01,
    };
    for engine in ENGINES.iter() {
        let before = ALLOCATIONS.get();
        for (contract, market) in &book {
            assert!(
                engine.price(contract, market).is_ok() && engine.greeks(contract, market).is_ok()
            );
        }
        assert!(
            engine.implied_vol(&book[4].0, &book[4].1, 4.5).is_ok()
                && engine.allocate(&investor).is_ok()
                && engine.hedge(&crate::hedging::SELLER).is_ok()
        );
        engine.price_each(book.iter().copied().map(Ok), |_, price| assert!(price.is_ok()));
        engine.greeks_each(book.iter().copied().map(Ok), |_, quote| assert!(quote.is_ok()));
        engine.allocate_each(std::iter::repeat_n(Ok(investor), 20), |_, allocation| {
            assert!(allocation.is_ok())
        });
        assert_eq!(ALLOCATIONS.get(), before);
    }
    let before = ALLOCATIONS.get();
    assert_eq!(ENGINE.price_batch(&book).len(), book.len());
    assert!(ALLOCATIONS.get() > before, "the counter must see the batch's own vector");
}

proptest! {
    #![proptest_config(seeded(5_000))]

    #[test]
    fn instruction_sets_agree_to_a_millionth(case in prop_oneof![in_box(), in_heston_box()]) {
        for set in Instructions::available() {
            let price = case.quote(&ENGINE.with_instructions(set)).unwrap().greeks.price;
            prop_assert!((price - case.price()).abs() <= 1e-6 * case.size(), "{price} on {set}");
        }
    }
}
