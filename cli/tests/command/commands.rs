//! What each command appends.

use crate::bsnn;

#[test]
fn price_keeps_every_column_and_says_how_it_priced() {
    let run = bsnn("price examples/book.csv", "");
    assert_eq!(run.code, 0);
    assert!(run.output.starts_with("trade,type,exercise,spot,strike,expiry,rate,dividend_yield,vol,dividends,price,delta,gamma,vega,theta,rho,dividend_rho,method,status\nindex call,"));
    assert_eq!(run.column("method"), ["exact", "exact", "network", "network", "solver", "solver"]);
    assert!((run.numbers("price")[2] - 4.486674).abs() < 2e-4);
    assert_eq!(bsnn("price examples/book.csv --model models/european.onnx", "").column("method")[0], "network");
    assert_eq!(bsnn("price examples/book.csv --solver always", "").column("method")[2], "solver");
    assert_eq!(bsnn("price examples/book.csv --solver never", "").code, 1);
    let boundaries = bsnn("price examples/book.csv --boundary", "").column("boundary");
    assert!(boundaries[0].is_empty() && boundaries[2].starts_with("32.9"), "{boundaries:?}");
}

#[test]
fn quantities_give_position_greeks_and_totals() {
    let run = bsnn("price - --multiplier 100", "type,exercise,spot,strike,expiry,rate,vol,quantity\nP,A,36,40,1,0.06,0.2,-3\nC,E,36,40,1,0.06,0.2,5\n");
    let (deltas, positions) = (run.numbers("delta"), run.numbers("position_delta"));
    assert_eq!(positions, [-300.0 * deltas[0], 500.0 * deltas[1]]);
    assert!(run.errors.contains(&format!("total position_delta: {}\n", positions[0] + positions[1])), "{run:?}");
}

#[test]
fn implied_vol_undoes_price_through_a_pipe() {
    let run = bsnn("implied-vol -", bsnn("price examples/book.csv", "").output);
    assert_eq!((run.code, run.column("input_status").len()), (0, 6));
    for (found, given) in run.numbers("implied_vol").into_iter().zip(run.numbers("vol")) {
        assert!((found - given).abs() < 1e-5, "{found}, not {given}");
    }
}

#[test]
fn a_bid_and_an_ask_give_three_vols_and_a_zero_bid_fails_no_row() {
    let run = bsnn("implied-vol examples/quotes.csv", "");
    let [bids, mids, asks] = ["bid_vol", "implied_vol", "ask_vol"].map(|name| run.numbers(name));
    assert!((0..3).all(|row| bids[row] < mids[row] && mids[row] < asks[row]), "{run:?}");
    let run = bsnn("implied-vol - --type call --exercise european --spot 100 --expiry 1 --rate 0", "strike,bid,ask\n200,0,0.05\n");
    assert_eq!((run.code, run.column("bid_vol")[0].as_str(), run.column("bid_status")[0].as_str()), (0, "", "does not determine the vol"));
}

#[test]
fn allocate_answers_inside_the_box_and_names_what_is_outside() {
    let run = bsnn("allocate examples/investors.csv", "");
    assert!((run.numbers("fraction")[0] - 0.04 / 0.09).abs() < 0.01);
    assert_eq!(run.numbers("amount")[1], 250_000.0 * run.numbers("fraction")[1]);
    let run = bsnn("allocate -", "utility,exponent,wealth,horizon,drift,vol,rate\nlog,,1,9,0.05,0.2,0\nlog,0.5,1,1,0.05,0.2,0\n");
    assert!(run.code == 1 && run.errors.contains("line 2, column horizon") && run.errors.contains("line 3, column exponent"), "{run:?}");
}

#[test]
fn inspect_shows_a_model_and_refuses_what_is_not_one() {
    let run = bsnn("inspect models/american.onnx", "");
    assert!(["checksum", "dividend_yield", "p99", "butterfly"].iter().all(|word| run.output.contains(word)), "{run:?}");
    assert_eq!(bsnn("inspect american", "").output, run.output);
    bsnn("inspect examples/book.csv", "").assert_stopped(&["not a bsnn model"]);
    bsnn("price examples/book.csv --model missing.onnx", "").assert_stopped(&["missing.onnx"]);
}
