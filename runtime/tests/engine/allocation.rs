//! The shipped portfolio policies.

use bsnn::{Engine, Error, Investor, Utility};
use proptest::prelude::*;

use crate::cases::{ENGINE, seeded};

const STANDARD: Investor = Investor {
    utility: Utility::Log,
    wealth: 100.0,
    horizon: 1.0,
    drift: 0.08,
    vol: 0.2,
    rate: 0.0,
};
const UTILITIES: [Utility; 3] =
    [Utility::Log, Utility::Power { exponent: 0.5 }, Utility::Exponential { risk_aversion: 0.005 }];

#[test]
fn policies_reach_their_bounds_and_mertons_fractions_between_them() {
    for (utility, interior) in UTILITIES.into_iter().zip([0.125, 0.25, 0.25]) {
        let allocate = |drift| ENGINE.allocate(&Investor { utility, drift, ..STANDARD }).unwrap();
        assert_eq!(
            (allocate(0.08).fraction, allocate(0.08).amount, allocate(-0.03).fraction),
            (1.0, 100.0, 0.0)
        );
        assert!(
            (allocate(0.005).fraction - interior).abs() < 0.01,
            "{utility:?}: {:?}",
            allocate(0.005)
        );
    }
}

#[test]
fn outside_the_box_the_error_names_the_input() {
    for (investor, error) in [
        (Investor { horizon: 2.1, ..STANDARD }, Error::HorizonOutsideBox),
        (Investor { drift: f64::NAN, ..STANDARD }, Error::DriftOutsideBox),
        (Investor { vol: 0.05, ..STANDARD }, Error::VolOutsideBox),
        (Investor { rate: -0.01, ..STANDARD }, Error::RateOutsideBox),
        (Investor { wealth: 0.0, ..STANDARD }, Error::InvalidWealth),
        (
            Investor { utility: Utility::Power { exponent: 0.9 }, ..STANDARD },
            Error::ExponentOutsideBox,
        ),
        (
            Investor { utility: Utility::Exponential { risk_aversion: 1.0 }, ..STANDARD },
            Error::RiskAversionOutsideBox,
        ),
    ] {
        assert_eq!(ENGINE.allocate(&investor), Err(error));
    }
    assert_eq!(Engine::without_models().allocate(&STANDARD), Err(Error::NoModel));
}

proptest! {
    #![proptest_config(seeded(50))]

    #[test]
    fn an_allocation_has_the_same_bits_alone_and_in_any_batch(draws in prop::collection::vec((0..3usize, -0.06..0.2f64, 0.1..0.6f64), 0..60)) {
        let investors: Vec<_> = draws.into_iter().map(|(utility, drift, vol)| Investor { utility: UTILITIES[utility], drift, vol, ..STANDARD }).collect();
        prop_assert_eq!(ENGINE.allocate_batch(&investors), investors.iter().map(|investor| ENGINE.allocate(investor)).collect::<Vec<_>>());
    }
}
