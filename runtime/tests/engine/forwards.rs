//! Forwards from chains that are quoted in cents.

use bsnn::{Contract, Dividend, Error, Exercise, Market, OptionType, TwoSided};
use proptest::prelude::*;

use crate::cases::{ENGINE, seeded};

const DIVIDENDS: [Dividend; 2] =
    [Dividend { time: 0.1, amount: 0.6 }, Dividend { time: 0.35, amount: 0.6 }];

/// Quotes of the `real` market with a smile, to be read in the `known` one.
fn chain<'a>(
    exercise: Exercise,
    expiry: f64,
    real: &Market<'_>,
    known: Market<'a>,
) -> Vec<TwoSided<'a>> {
    let quote = |(step, option_type): (i32, OptionType)| {
        let contract =
            Contract { option_type, exercise, strike: 100.0 + 2.5 * f64::from(step), expiry };
        let price = ENGINE
            .price(&contract, &Market { vol: real.vol - 0.004 * f64::from(step), ..*real })
            .unwrap();
        let half = 0.01 + 0.004 * price;
        TwoSided {
            contract,
            market: known,
            bid: ((100.0 * (price - half)).floor() / 100.0).max(0.0),
            ask: (100.0 * (price + half)).ceil() / 100.0,
        }
    };
    (-8..=8)
        .flat_map(|step| OptionType::ALL.map(|option_type| (step, option_type)))
        .map(quote)
        .collect()
}

fn forward_of(chain: &[TwoSided<'_>]) -> Result<bsnn::Forward, Error> {
    ENGINE.implied_forwards(&chain.iter().copied().map(Ok).collect::<Vec<_>>())[0]
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn a_known_borrow_is_found_whatever_a_few_stale_quotes_say(
        borrow in 0.0..0.25, expiry in 0.03..2.0, vol in 0.15..0.8, spot in 97.0..103.0, pays: bool, style in 0..2usize,
    ) {
        let known = Market { spot, rate: 0.04, dividends: if pays { &DIVIDENDS } else { &[] }, ..Market::default() };
        let real = Market { dividend_yield: borrow, vol, ..known };
        let mut chain = chain(Exercise::ALL[style], expiry, &real, known);
        let error = |chain: &[_]| (forward_of(chain).unwrap().forward / real.forward(expiry).unwrap() - 1.0).abs();
        prop_assert!(error(&chain) < 5e-4, "{}", error(&chain));
        // The call at the money and a put beside it are left from a spot that was 2% higher.
        let earlier = self::chain(Exercise::ALL[style], expiry, &Market { spot: 1.02 * spot, ..real }, known);
        (chain[16], chain[19]) = (earlier[16], earlier[19]);
        prop_assert!(error(&chain) < 5e-4, "stale: {}", error(&chain));
    }
}

#[test]
fn europeans_give_their_rate_and_one_side_alone_gives_nothing() {
    let real =
        Market { spot: 100.0, rate: 0.05, dividend_yield: 0.01, vol: 0.2, ..Market::default() };
    let mut chain = chain(Exercise::European, 1.0, &real, Market::default());
    let found = forward_of(&chain).unwrap();
    assert!(
        (found.rate - 0.05).abs() < 5e-4
            && (found.forward - real.forward(1.0).unwrap()).abs() < 0.01,
        "{found:?}"
    );
    chain.retain(|quote| quote.contract.option_type == OptionType::Call);
    assert_eq!(forward_of(&chain).unwrap_err(), Error::ForwardUndetermined);
}
