//! One band for a whole book.

use bsnn::backtest::{Assessment, Estimate, Strategy, replay_book, simulate_book};
use bsnn::family::hedging::Risk;
use bsnn::{
    Book, BookBand, Contract, Dividend, Error, Exercise, Family, Leg, MAX_LEGS, Market, Method,
    OptionType, Trading,
};
use proptest::prelude::*;
use proptest::strategy::Strategy as _;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::cases::{ENGINE, seeded};

const TRADING: Trading = Trading {
    cost: 1e-3,
    cost_per_share: 0.0,
    risk_aversion: 1e-4,
    rebalance: 1.0 / 252.0,
    path_vol: 0.0,
    position: 0.0,
};

fn leg(option_type: OptionType, strike: f64, expiry: f64, quantity: f64) -> Leg {
    Leg {
        contract: Contract { option_type, exercise: Exercise::European, strike, expiry },
        vol: 0.3,
        quantity,
    }
}

fn hedge(legs: &[Leg], spot: f64, trading: Trading) -> Result<BookBand, Error> {
    ENGINE.hedge_book(&Book { legs, market: Market { spot, ..Market::default() }, trading })
}

fn offsets(hedged: BookBand) -> [f64; 2] {
    [hedged.band.lower - hedged.delta_hedge, hedged.band.upper - hedged.delta_hedge]
}

#[track_caller]
fn assert_alike(found: [f64; 2], wanted: [f64; 2]) {
    assert!(
        found.iter().zip(wanted).all(|(a, b)| (a - b).abs() < 1e-4 * (wanted[1] - wanted[0])),
        "{found:?} against {wanted:?}"
    );
}

fn any_legs() -> impl proptest::strategy::Strategy<Value = Vec<Leg>> {
    let one = (0..2usize, 70.0..140.0, 0.0..1.0f64, -500.0..500.0);
    prop::collection::vec(
        one.prop_map(|(kind, strike, life, quantity)| {
            leg(OptionType::ALL[kind], strike, life.powi(3), quantity)
        }),
        1..50,
    )
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn only_the_net_of_a_book_and_its_scaled_size_matter(legs in any_legs(), power in -6.0..6.0f64) {
        let spot = 100.0 * power.powi(3).clamp(-20.0, 20.0).exp();
        let base = hedge(&legs, spot, TRADING).unwrap();
        prop_assert!(base.band.lower < base.band.upper && base.band.target == 0f64.clamp(base.band.lower, base.band.upper));
        // By parity each put is a call and shares, and each leg is here split in two.
        let halves = |leg: &Leg| [0.25, 0.75].map(|share| self::leg(OptionType::Call, leg.contract.strike, leg.contract.expiry, share * leg.quantity));
        let calls: Vec<_> = legs.iter().rev().flat_map(halves).collect();
        assert_alike(offsets(hedge(&calls, spot, TRADING).unwrap()), offsets(base));
        let larger: Vec<_> = legs.iter().map(|leg| Leg { quantity: 1e6 * leg.quantity, ..*leg }).collect();
        let found = hedge(&larger, spot, Trading { risk_aversion: 1e-6 * TRADING.risk_aversion, ..TRADING }).unwrap();
        assert_alike(offsets(found).map(|offset| 1e-6 * offset), offsets(base));
        let by_the_share = hedge(&legs, spot, Trading { cost: 0.0, cost_per_share: TRADING.cost * spot, ..TRADING }).unwrap();
        assert_alike(offsets(by_the_share), offsets(base));
    }

    #[test]
    fn any_numbers_give_a_finite_band_or_a_status(numbers in prop::array::uniform11(prop_oneof![any::<f64>(), 0.0..1.0, Just(0.0), Just(f64::NAN), Just(100.0)])) {
        let [strike, expiry, quantity, vol, spot, cost, cost_per_share, risk_aversion, rebalance, path_vol, position]: [f64; 11] = numbers.map(f64::abs);
        let legs = [Leg { vol, ..leg(OptionType::Put, strike, expiry, quantity) }];
        for trading in [Trading { cost, cost_per_share, ..TRADING }, Trading { risk_aversion, rebalance, path_vol, position, ..TRADING }] {
            if let Ok(BookBand { band, .. }) = hedge(&legs, spot, trading) {
                prop_assert!((band.lower..=band.upper).contains(&band.target) && band.lower.is_finite() && band.upper.is_finite());
            }
        }
    }
}

#[test]
fn books_with_no_gamma_have_sensible_bands() {
    let shares = [
        Leg { contract: Contract::SHARE, vol: 0.0, quantity: 300.0 },
        leg(OptionType::Call, 90.0, 0.0, 200.0),
    ];
    let done = hedge(&shares, 100.0, TRADING).unwrap();
    assert_eq!(
        (done.band.lower, done.band.upper, done.band.target, done.method),
        (-500.0, -500.0, -500.0, Method::Exact)
    );
    // A position is worth unwinding once its risk until expiry outweighs the cost.
    let netted = hedge(
        &[1e3, -1e3].map(|quantity| leg(OptionType::Put, 100.0, 0.25, quantity)),
        100.0,
        TRADING,
    )
    .unwrap();
    let edge = TRADING.cost / (TRADING.risk_aversion * 100.0 * 0.09 * 0.25);
    assert!(
        [-netted.band.lower, netted.band.upper]
            .iter()
            .all(|found| (found / edge - 1.0).abs() < 0.15),
        "{netted:?} against {edge}"
    );
    // A leg that expires before the next trade counts as one that expires at it.
    let [brief, whole] = [1e-9, 1.0].map(|share| {
        let legs = [
            leg(OptionType::Call, 100.0, share * TRADING.rebalance, -500.0),
            leg(OptionType::Call, 100.0, 0.25, -500.0),
        ];
        offsets(hedge(&legs, 100.0, TRADING).unwrap())
    });
    assert!(
        (0..2).all(|edge| (brief[edge] / whole[edge] - 1.0).abs() < 0.1),
        "{brief:?} against {whole:?}"
    );
}

#[test]
fn a_desk_s_range_is_served_and_a_refusal_gives_the_limit() {
    for (vol, rebalance, cost) in [0.05, 2.0].into_iter().flat_map(|vol| {
        [1.0 / 525_600.0, 1.0 / 50.0]
            .into_iter()
            .flat_map(move |period| [1e-5, 1e-2].map(|cost| (vol, period, cost)))
    }) {
        let legs = [Leg { vol, ..leg(OptionType::Put, 100.0, 2.0, -100.0) }];
        assert!(
            hedge(&legs, 100.0, Trading { rebalance, cost, ..TRADING }).is_ok(),
            "{vol} {rebalance} {cost}"
        );
    }
    let legs = vec![leg(OptionType::Call, 100.0, 0.1, -1.0); MAX_LEGS + 1];
    assert!(hedge(&legs[..10_000], 100.0, Trading { risk_aversion: 1e-6, ..TRADING }).is_ok());
    assert_eq!(hedge(&legs, 100.0, TRADING), Err(Error::TooManyLegs));
    let refusal =
        hedge(&legs[..10], 100.0, Trading { risk_aversion: 10.0, ..TRADING }).unwrap_err();
    assert!(ENGINE.explain(Family::BookHedging, refusal).ends_with("which is 0 to 0.8"));
}

#[test]
fn with_americans_dividends_and_rates_hedges_are_fair_and_the_policy_is_best() {
    let american = |leg: Leg| Leg {
        contract: Contract { exercise: Exercise::American, ..leg.contract },
        ..leg
    };
    let legs = [
        leg(OptionType::Call, 95.0, 0.06, -800.0),
        leg(OptionType::Put, 106.0, 0.045, -600.0),
        leg(OptionType::Call, 104.0, 0.06, 500.0),
    ]
    .map(american);
    let market = Market {
        spot: 100.0,
        rate: 0.08,
        dividends: &[Dividend { time: 0.03, amount: 1.5 }],
        ..Market::default()
    };
    let (book, mut rng) = (
        Book { legs: &legs, market, trading: TRADING },
        TestRng::deterministic_rng(RngAlgorithm::ChaCha),
    );
    let mut normal = || {
        (-2.0 * (1.0 - rng.random::<f64>()).ln()).sqrt()
            * (std::f64::consts::TAU * rng.random::<f64>()).cos()
    };
    let outcomes: Vec<_> = (0..1_500)
        .map(|_| {
            replay_book(&ENGINE, &book, &simulate_book(&book, 0.3, &mut normal).unwrap(), drop)
                .unwrap()
        })
        .collect();
    let of = |strategy: Strategy| outcomes.iter().map(move |outcomes| outcomes[strategy as usize]);
    let before_costs =
        Estimate::mean(of(Strategy::Delta).map(|outcome| outcome.profit + outcome.costs));
    assert!(
        before_costs.value.abs() < 3.0 * before_costs.error && before_costs.error < 15.0,
        "{before_costs:?}"
    );
    let risk = |strategy| {
        Assessment::new(
            Risk::Entropic,
            TRADING.risk_aversion,
            &of(strategy).map(|outcome| -outcome.profit).collect::<Vec<_>>(),
        )
    };
    for other in [Strategy::NoHedge, Strategy::Delta, Strategy::WhalleyWilmott] {
        let gap = risk(other).above(&risk(Strategy::Learned));
        assert!(
            gap.value > -3.0 * gap.error
                && (other != Strategy::Delta || gap.value > 3.0 * gap.error),
            "{other:?}: {gap:?}"
        );
    }
}
