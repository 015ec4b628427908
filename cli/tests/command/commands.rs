//! What each command appends.

use crate::bsnn;

#[test]
fn price_keeps_every_column_and_says_how_it_priced() {
    let run = bsnn("price examples/book.csv", "");
    assert_eq!(run.code, 0);
    assert!(run.output.starts_with("trade,type,exercise,spot,strike,expiry,rate,dividend_yield,vol,dividends,price,delta,gamma,vega,theta,rho,dividend_rho,method,status,detail\nindex call,"));
    assert_eq!(run.column("method"), ["exact", "exact", "network", "network", "solver", "solver"]);
    assert!((run.numbers("price")[2] - 4.486674).abs() < 2e-4);
    assert_eq!(
        bsnn("price examples/book.csv --model models/european.onnx", "").column("method")[0],
        "network"
    );
    assert_eq!(bsnn("price examples/book.csv --solver always", "").column("method")[2], "solver");
    assert_eq!(bsnn("price examples/book.csv --solver never", "").code, 1);
    let boundaries = bsnn("price examples/book.csv --boundary", "").column("boundary");
    assert!(boundaries[0].is_empty() && boundaries[2].starts_with("32.9"), "{boundaries:?}");
}

#[test]
fn quantities_give_position_greeks_and_totals() {
    let run = bsnn(
        "price - --multiplier 100",
        "type,exercise,spot,strike,expiry,rate,vol,quantity\nP,A,36,40,1,0.06,0.2,-3\nC,E,36,40,1,0.06,0.2,5\n",
    );
    let (deltas, positions) = (run.numbers("delta"), run.numbers("position_delta"));
    assert_eq!(positions, [-300.0 * deltas[0], 500.0 * deltas[1]]);
    assert!(
        run.errors.contains(&format!("total position_delta: {}\n", positions[0] + positions[1])),
        "{run:?}"
    );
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
    let run = bsnn(
        "implied-vol - --type call --exercise european --spot 100 --expiry 1 --rate 0",
        "strike,bid,ask\n200,0,0.05\n",
    );
    assert_eq!(
        (run.code, run.column("bid_vol")[0].as_str(), run.column("bid_status")[0].as_str()),
        (0, "", "vol_undetermined")
    );
}

#[test]
fn a_market_whose_middle_has_no_vol_keeps_that_of_its_ask() {
    let run = bsnn(
        "implied-vol - --type put --exercise american --spot 36 --strike 40 --expiry 1 --rate 0",
        "bid,ask\n,6\n0,6\n",
    );
    let (asks, statuses) = (run.numbers("ask_vol"), run.column("status"));
    assert!(run.code == 1 && asks[0] > 0.2 && asks[0] == asks[1], "{run:?}");
    assert_eq!(statuses, ["missing", "price_too_low"]);
}

#[test]
fn a_position_takes_its_size_and_side_from_the_file_or_stops_the_run() {
    let price = "price - --type C --exercise E --spot 100 --strike 0 --expiry 1 --rate 0 --vol 0.2";
    let run = bsnn(price, "quantity,multiplier,Side\n2,10,Sell\n-2,10,S\n2,10,long\n");
    assert_eq!(run.numbers("position_value"), [-2000.0, -2000.0, 2000.0]);
    assert_eq!(bsnn(price, "quantity,side\n-2,buy\n").code, 1);
    assert_eq!(bsnn(price, "Qty,Mult\n2,10\n").numbers("position_value"), [2000.0]);
    bsnn(price, "quantity,Lot Size\n2,10\n").assert_stopped(&["--column multiplier=\"Lot Size\""]);
    bsnn(&price[..price.len() - 10], "vol,Lots\n0.2,10\n").assert_stopped(&["--column quantity="]);
}

#[test]
fn allocate_answers_inside_the_box_and_names_what_is_outside() {
    let run = bsnn("allocate examples/investors.csv", "");
    assert!((run.numbers("fraction")[0] - 0.04 / 0.09).abs() < 0.01);
    assert_eq!(run.numbers("amount")[1], 250_000.0 * run.numbers("fraction")[1]);
    let run = bsnn(
        "allocate -",
        "utility,exponent,wealth,horizon,drift,vol,rate\nlog,,1,9,0.05,0.2,0\nlog,0.5,1,1,0.05,0.2,0\n",
    );
    assert!(
        run.code == 1
            && run.errors.contains("line 2, column horizon")
            && run.errors.contains("which is 0 to 2")
            && run.errors.contains("line 3, column exponent"),
        "{run:?}"
    );
}

#[test]
fn inspect_shows_a_model_and_refuses_what_is_not_one() {
    let run = bsnn("inspect models/american.onnx", "");
    assert!(
        ["checksum", "dividend_yield", "p99", "butterfly"]
            .iter()
            .all(|word| run.output.contains(word)),
        "{run:?}"
    );
    assert_eq!(bsnn("inspect american", "").output, run.output);
    bsnn("inspect examples/book.csv", "").assert_stopped(&["not a bsnn model"]);
    bsnn("price examples/book.csv --model missing.onnx", "").assert_stopped(&["missing.onnx"]);
}

#[test]
fn the_shared_cases_have_the_bits_of_the_rust_api() {
    let (run, engine) = (bsnn("price tests/cases.csv", ""), bsnn::Engine::new());
    let cell = |name: &str, row: usize| run.column(name).swap_remove(row);
    for row in 0..run.column("type").len() {
        let number = |name: &str| cell(name, row).parse().unwrap_or(0.0);
        let option_type = if cell("type", row) == "call" {
            bsnn::OptionType::Call
        } else {
            bsnn::OptionType::Put
        };
        let exercise = if cell("exercise", row) == "european" {
            bsnn::Exercise::European
        } else {
            bsnn::Exercise::American
        };
        let heston = Some(bsnn::Heston::from_array(bsnn::Heston::NAMES.map(number)))
            .filter(|heston| heston.variance > 0.0);
        let pair = |pair: &str| {
            pair.split_once(':').map(|(time, amount)| bsnn::Dividend {
                time: time.parse().unwrap(),
                amount: amount.parse().unwrap(),
            })
        };
        let dividends: Vec<_> = cell("dividends", row).split(' ').filter_map(pair).collect();
        let market = bsnn::Market {
            spot: number("spot"),
            rate: number("rate"),
            dividend_yield: number("dividend_yield"),
            vol: number("vol"),
            heston: heston.as_ref(),
            dividends: &dividends,
            ..bsnn::Market::default()
        };
        match engine.greeks(
            &bsnn::Contract {
                option_type,
                exercise,
                strike: number("strike"),
                expiry: number("expiry"),
            },
            &market,
        ) {
            Ok(quote) => assert_eq!(
                (quote.greeks.to_array(), quote.method.name()),
                (bsnn::Greeks::NAMES.map(number), &*cell("method", row))
            ),
            Err(error) => assert!(cell("detail", row).ends_with(&error.to_string())),
        }
    }
}

#[test]
fn heston_rows_give_sensitivities_and_refuse_a_vol_as_well() {
    let header = "type,exercise,spot,strike,expiry,rate,vol,variance,mean_reversion,long_variance,vol_of_vol,correlation";
    let run = bsnn(
        "price - --sensitivities",
        format!(
            "{header}\nP,E,100,100,1,0,,0.04,1,0.04,0.5,-0.5\nP,E,100,100,1,0,0.2,,,,,\nP,E,100,100,1,0,0.2,0.04,1,0.04,0.5,-0.5\n"
        ),
    );
    let (vega, by_variance) = (run.column("vega"), run.column("by_variance"));
    assert!(
        (vega[0].parse::<f64>().unwrap() / by_variance[0].parse::<f64>().unwrap() - 0.4).abs()
            < 1e-5
            && by_variance[1].is_empty()
    );
    assert!(run.code == 1 && run.errors.contains("line 4, column vol"), "{run:?}");
    bsnn("price -", header.replace("correlation", "corelation"))
        .assert_stopped(&["--column correlation="]);
}

#[test]
fn calibrate_reports_each_quote_and_says_what_is_undetermined() {
    let run = bsnn("calibrate examples/chain.csv", "");
    assert!(
        run.code == 0 && run.numbers("vol_error").iter().all(|error| error.abs() < 1e-3),
        "{run:?}"
    );
    assert!(
        (run.numbers("correlation")[0] + 0.7).abs() < 0.02 && run.errors.contains("; converged")
    );
    let one_expiry =
        include_str!("../../../examples/chain.csv").lines().take(6).collect::<Vec<_>>().join("\n");
    let run = bsnn("calibrate -", one_expiry);
    assert!(run.code == 1 && run.errors.contains("undetermined"), "{run:?}");
}

#[test]
fn hedge_trades_to_the_nearest_edge_or_not_at_all() {
    let run = bsnn("hedge examples/hedges.csv", "");
    assert_eq!(
        (run.code, run.numbers("target")),
        (0, vec![run.numbers("lower")[0], 270.0]),
        "{run:?}"
    );
}

#[test]
fn hedge_refuses_the_rows_of_a_book_that_no_policy_covers() {
    let flags =
        "--cost 0.1% --risk-aversion 0.1 --rebalance 0.004 --quantity=-1 --position 0 --vol 0.2";
    let rows =
        ["E,0,", "A,0,", "E,0.02,", "E,0,0.2:8"].map(|row| format!("C,100,100,0.5,0,{row}\n"));
    let header = "type,spot,strike,expiry,rate,exercise,dividend_yield,dividends";
    let run = bsnn(&format!("hedge - {flags}"), format!("{header}\n{}", rows.concat()));
    let starts = ["", "column exercise", "column dividend_yield", "column dividends"];
    assert!(
        run.column("status") == ["ok", "outside_box", "outside_box", "outside_box"]
            && run
                .column("detail")
                .iter()
                .zip(starts)
                .all(|(detail, start)| detail.starts_with(start)),
        "{run:?}"
    );
}

pub const SELLER: &str = "--type call --vol 20% --cost 0.2% --risk-aversion 0.1";

#[test]
fn a_simulated_backtest_ranks_the_strategies_and_repeats() {
    let command = format!("backtest {SELLER} --spot 100 --expiry 0.1 --rebalance 0.004");
    let run = bsnn(&command, "");
    let (prices, errors) =
        (run.numbers("indifference_price"), run.numbers("indifference_price_error"));
    assert_eq!(run.column("strategy"), ["no_hedge", "delta", "whalley_wilmott", "learned"]);
    assert!(
        prices[..3].iter().all(|price| *price > prices[3]) && prices[3] > 2.52 && errors[3] < 0.02,
        "{run:?}"
    );
    assert_eq!((run.numbers("turnover")[0], &run.output), (0.0, &bsnn(&command, "").output));
}

#[test]
fn a_backtest_on_dated_prices_reads_them_in_any_order_and_records_each_trade() {
    let (prices, record) = (
        include_str!("../../../examples/simulated_prices.csv"),
        concat!(env!("CARGO_TARGET_TMPDIR"), "/trades.csv"),
    );
    let run = crate::run(
        crate::command(&format!("backtest examples/simulated_prices.csv {SELLER} --trades"))
            .arg(record),
        "",
    );
    assert!(run.code == 0 && run.column("risk").iter().all(String::is_empty), "{run:?}");
    let trades = crate::Run {
        code: 0,
        output: std::fs::read_to_string(record).unwrap(),
        errors: String::new(),
    };
    assert_eq!((trades.column("date").len(), &*trades.column("date")[1]), (4 * 21, "2027-01-05"));
    assert!(
        (trades.numbers("cost")[63..].iter().sum::<f64>() - run.numbers("costs")[3]).abs() < 1e-12
    );

    let newest_first = format!(
        "Date;Close\n{}",
        prices
            .lines()
            .skip(1)
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
            .collect::<Vec<_>>()
            .join("\n")
            .replace(',', ";")
    );
    let reversed = bsnn(&format!("backtest - {SELLER} --column spot=close"), &newest_first);
    assert!(
        reversed
            .numbers("profit")
            .iter()
            .zip(run.numbers("profit"))
            .all(|(a, b)| (a - b).abs() < 1e-6)
    );
    bsnn(&format!("backtest - {SELLER}"), format!("{prices}2027-01-05,99\n"))
        .assert_stopped(&["two prices for 2027-01-05"]);
    bsnn(&format!("backtest - {SELLER} --expiry 1"), prices).assert_stopped(&["--expiry"]);
}
