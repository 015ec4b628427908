//! A position's risk, against plain prices.

use bsnn::{OptionType, Position, Scenarios};

use crate::cases::{Case, ENGINE};

#[test]
fn a_ladder_is_the_position_priced_again() {
    let flat = Case::american(OptionType::Put, [100.0, 105.0, 0.5, 0.04, 0.0, 0.3]);
    for case in [flat.clone(), flat.european(), flat.paying(&[(0.2, 1.0), (0.45, 1.0)])] {
        let scenarios = Scenarios {
            spot_moves: &[-0.1, 0.0, 0.05],
            vol_moves: &[0.0, 0.05],
            times: &[0.0, 0.1],
        };
        let (contract, market) = case.row();
        let risk =
            ENGINE.risk(&Position { contract, market, quantity: -300.0 }, &scenarios).unwrap();
        let price = |case: &Case| ENGINE.price(&case.row().0, &case.row().1).unwrap();
        let mut profits = risk.profits.iter();
        for &time in scenarios.times {
            for (vol, spot) in scenarios
                .vol_moves
                .iter()
                .flat_map(|vol| scenarios.spot_moves.iter().map(move |spot| (vol, spot)))
            {
                let moved = case.later(time).with(|case| {
                    (case.spot, case.vol) = (case.spot * (1.0 + spot), case.vol + vol)
                });
                let (wanted, found) =
                    (-300.0 * (price(&moved) - price(&case)), profits.next().unwrap());
                assert!((found - wanted).abs() < 0.3, "{found} against {wanted} for {moved:?}");
            }
        }
        assert_eq!(risk.figures[0], -300.0 * price(&case));
    }
}
