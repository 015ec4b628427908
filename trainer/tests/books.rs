//! The dynamic programme for books, and the policy that it certifies.

use bsnn::family::hedging::Exposure;
use bsnn::{Family, Model};
use trainer::books::{Call, PlainBook};
use trainer::certify::book::BookAudit;
use trainer::certify::hedging::HedgingAudit;

fn shipped(family: Family) -> Model {
    Model::open(format!("{}/../models/{family}.onnx", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn on_one_option_it_agrees_with_the_programme_on_a_grid_of_positions() {
    let (audit, single) = (
        BookAudit::new(&shipped(Family::BookHedging)),
        HedgingAudit::new(&shipped(Family::Hedging), None),
    );
    for (quantity, cost) in [(-5.0, 2e-3), (10.0, 5e-4)] {
        // Far out of the money the delta hedge, where the one starts, is no shares, where the other does.
        let (strike, periods, period) = (1.22, 20, 0.09 / 252.0);
        let exposure = Exposure {
            sign: 1.0,
            spot: 1.0,
            strike,
            expiry: 20.0 / 252.0,
            level: 0.3,
            rate: 0.0,
            cost,
            risk_aversion: 1.0,
            rebalance: 1.0 / 252.0,
            quantity,
            position: 0.0,
        };
        let book = PlainBook { calls: vec![Call { strike, periods, quantity }], cost, period };
        let [_, _, delta, _] = audit.frictions(&book, 4.0).unwrap();
        // Delta hedging from no shares first pays to reach the hedge.
        let wanted =
            single.frictions(&exposure, 6.0, 0.0).unwrap()[2][0][0] * strike * f64::abs(quantity)
                - cost * book.mark(0, 1.0).open[1].abs();
        assert!((delta / wanted - 1.0).abs() < 0.01, "{delta} against {wanted}");
    }
}

#[test]
fn the_policy_is_near_the_optimum_on_a_book_whose_gammas_cancel() {
    let calls = [(0.95, 30, -2.0), (1.0, 30, 3.0), (1.06, 18, -2.5), (0.98, 7, 1.0)]
        .map(|(strike, periods, quantity)| Call { strike, periods, quantity });
    let book = PlainBook { calls: calls.to_vec(), cost: 1e-3, period: 0.09 / 252.0 };
    let [best, learned, delta, whalley_wilmott] =
        BookAudit::new(&shipped(Family::BookHedging)).frictions(&book, 3.0).unwrap();
    assert!(
        (1.0..1.006).contains(&(learned / best)) && delta.min(whalley_wilmott) > 1.1 * best,
        "{best} {learned} {delta} {whalley_wilmott}"
    );
}
