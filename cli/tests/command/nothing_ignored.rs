//! No row, flag or quote that a user gave is dropped without a word.

use crate::bsnn;
use crate::commands::SELLER;
use crate::real_files::{HEADER, with_row};

const PUT: &str = "put,american,100,100,1,0.05,0,0.2,";
const QUOTED: &str =
    "--type call --exercise european --spot 100 --strike 100 --expiry 0.25 --rate 0";

#[test]
fn a_stray_quotation_mark_stops_the_run_at_its_line() {
    let file = |notes: [&str; 3]| {
        format!(
            "{},note\n{}",
            HEADER.trim_end(),
            notes.map(|note| format!("{PUT},{note}\n")).concat()
        )
    };
    bsnn("price -", file(["", "\"roll in March", ""]))
        .assert_stopped(&["line 3", "quotation mark"]);
    bsnn("price -", file(["hedge", "\"", "\""]).replace(',', "\t"))
        .assert_stopped(&["line 3", "quotation mark"]);
    bsnn("price -", file([""; 3]).replace("note", "\"note"))
        .assert_stopped(&["line 1", "quotation mark"]);
    assert_eq!(
        bsnn("price -", file(["\"two, short\nlines\"", "5\" wide", "\"last"]))
            .numbers("price")
            .len(),
        3
    );
}

#[test]
fn a_run_that_stops_late_keeps_every_row_before_the_stop() {
    for stop in [PUT.replace("0.2", "20"), format!("\"{PUT}")] {
        let run =
            bsnn("price -", format!("{HEADER}{}{stop}\n{PUT}\n", format!("{PUT}\n").repeat(1500)));
        assert!(
            run.code == 2 && run.numbers("price").len() == 1500 && run.errors.contains("line 1502"),
            "{}",
            run.errors
        );
    }
}

#[test]
fn a_flag_that_would_change_nothing_is_refused() {
    let simulated = format!("backtest {SELLER} --spot 100 --expiry 0.1 --rebalance 0.004");
    for (command, flag) in [
        ("price -", "--side sell"),
        ("price -", "--day-count actual/360"),
        ("price -", "--close 17:00"),
        ("price -", "--percent vol_of_vol"),
        ("price -", "--model models/hedging.onnx"),
        ("price -", "--ignore desk"),
        ("implied-vol examples/quotes.csv", "--model models/heston_european.onnx"),
        ("hedge examples/hedges.csv", "--variance 0.04"),
        (&simulated, "--as-of 2027-01-05"),
        (&simulated, "--column spot=close"),
    ] {
        let word = flag.split(' ').find(|word| *word != "--percent").unwrap();
        bsnn(&format!("{command} {flag}"), with_row(PUT)).assert_stopped(&[word]);
    }
    let run = bsnn("price - --rate 0.01", format!("{HEADER}{}", format!("{PUT}\n").repeat(1500)));
    assert!(run.code == 2 && run.errors.contains("--rate"), "{}", run.errors);
}

#[test]
fn quotes_that_contradict_each_other_stop_the_run() {
    let (file, run) = ("bid,ask,price\n3.00,3.10,5.2\n", |command: &str, flags: &str, file| {
        bsnn(&format!("{command} - {QUOTED}{flags}"), file)
    });
    for command in ["implied-vol", "calibrate"] {
        run(command, "", file).assert_stopped(&["--ignore price", "--ignore bid,ask"]);
    }
    assert_eq!(
        run("implied-vol", " --ignore price", file).numbers("implied_vol"),
        run("implied-vol", "", "price\n3.05\n").numbers("implied_vol")
    );
    for file in ["bid,ask,implied_vol\n3.00,3.10,0.3\n", "price,implied_vol\n3.05,0.3\n"] {
        run("calibrate", "", file).assert_stopped(&["--ignore implied_vol"]);
    }
    assert_eq!(run("implied-vol", "", "bid,ask\n3.2,3.1\n").column("status"), ["crossed"]);
}

#[test]
fn a_quote_that_cannot_be_used_is_named_and_left_out_of_a_calibration() {
    let quoted = |line: &str| format!("{line},{},\n", line.rsplit(',').next().unwrap());
    let rows: String =
        include_str!("../../../examples/chain.csv").lines().skip(1).map(quoted).collect();
    let bad = "call,E,100,70,0.008,0.03,0.01,0.75,0.75,0.003:30\ncall,E,100,50,1,0.03,0.01,1,2,\n";
    let run = bsnn(
        "calibrate -",
        format!(
            "type,exercise,spot,strike,expiry,rate,dividend_yield,bid,ask,dividends\n{bad}{rows}"
        ),
    );
    let (statuses, details) = (run.column("status"), run.column("detail"));
    assert!(
        run.code == 1 && run.errors.contains("line 2") && run.errors.contains("; converged"),
        "{run:?}"
    );
    assert!(
        statuses[..3] == ["beyond_limits", "price_too_low", "ok"]
            && details[1].starts_with("column bid"),
        "{run:?}"
    );
}

#[test]
fn shares_are_totalled_only_within_one_underlying() {
    let (flags, file) = (
        "price - --exercise E --expiry 1 --rate 0 --vol 0.2 --multiplier 100",
        "underlying,type,spot,strike,quantity\nSPY,CE,590,0,1\nspy,stock,590,,-30\nSIRI,C,5,0,2\n",
    );
    let run = bsnn(flags, file);
    for line in [
        "total position_value: 42300\n",
        "total position_delta for SPY: 70\n",
        "total position_delta for SIRI: 200\n",
    ] {
        assert!(run.errors.contains(line), "{line} in {run:?}");
    }
    let unnamed = bsnn(flags, file.replace("underlying", "name")).errors;
    assert!(
        unnamed.contains("total position_delta at spot 5: 200\n")
            && unnamed.contains("--column underlying="),
        "{unnamed}"
    );
    assert!(!format!("{}{unnamed}", run.errors).contains("total position_delta:"));
}

#[test]
fn a_future_can_say_that_it_is_one_and_a_caller_which_greeks_it_wants() {
    let flags = "price - --type C --exercise E --spot 49 --strike 50 --expiry 0.3846 --vol 0.2 --greeks rho";
    let run = bsnn(flags, "rate,future\n0.05,yes\n0.05,\n");
    assert!(
        run.output.starts_with("rate,future,price,rho,method,")
            && (run.numbers("rho")[0] + 0.747).abs() < 1e-3
            && run.numbers("rho")[1] > 0.0,
        "{run:?}"
    );
    assert_eq!(
        bsnn(&format!("{flags} --future"), "rate\n0.05\n").numbers("rho")[0],
        run.numbers("rho")[0]
    );
}
