//! Time as a desk counts it.

use crate::bsnn;
use crate::commands::SELLER;
use crate::real_files::with_row;

const CALL: &str =
    "price - --type call --exercise european --spot 100 --strike 100 --rate 4% --vol 20%";

#[test]
fn an_option_lives_until_the_close_of_its_last_day() {
    let file = with_row("call,european,590,590,2027-01-05,0.05,0,0.15,");
    let price = |flags: &str| bsnn(&format!("price - --as-of {flags}"), &file).numbers("price")[0];
    assert!((price("2027-01-05T09:30") - 0.973).abs() < 1e-3);
    assert_eq!(price("2027-01-05T11:00 --close 17:30"), price("2027-01-05T09:30"));
    assert_eq!((price("2027-01-05"), price("2027-01-04")), (0.0, price("2027-01-04T16:00")));
    assert_eq!(bsnn("price - --as-of 2027-01-05T16:01", &file).column("status"), ["expired"]);
    assert!(bsnn("price - --as-of 2027-01-05T14:30Z", &file).errors.contains("--close"));
}

#[test]
fn the_last_chance_to_exercise_is_the_close_before_an_ex_date() {
    let file = with_row("call,american,100,97,2027-01-15,0.05,0,0.25,2027-01-06:0.9");
    let at = |time: &str| bsnn(&format!("price - --as-of {time}"), &file);
    let run = at("2027-01-05T15:55");
    assert!(
        (run.numbers("price")[0] - 3.001).abs() < 1e-3
            && (run.numbers("delta")[0] - 0.967).abs() < 3e-3,
        "{run:?}"
    );
    assert_eq!(
        (at("2027-01-05").numbers("price"), at("2027-01-05").numbers("delta")),
        (vec![3.0], vec![1.0])
    );
    assert_eq!(at("2027-01-06T09:00").column("method"), ["exact"]);
    // The eve of this ex-date is the day of expiry, but the dividend comes after it.
    assert_eq!(
        bsnn("price - --as-of 2027-01-05", file.replace("01-06", "01-18")).column("method"),
        ["exact"]
    );
}

#[test]
fn each_row_can_have_its_own_time_and_a_date_column_is_never_passed_over() {
    let file = "date,expiry\n2027-01-05,2027-02-04\n2027-01-20,2027-02-04\n";
    let expected = bsnn(CALL, "expiry\n30d\n15 days\n").numbers("price");
    assert_eq!(bsnn(&format!("{CALL} --column as_of=date"), file).numbers("price"), expected);
    assert_eq!(bsnn(CALL, file.replace("date", "As Of")).numbers("price"), expected);
    assert_eq!(
        bsnn(&format!("{CALL} --expiry 2027-02-04"), "as_of\n2027-01-05\n2027-01-20\n")
            .numbers("price"),
        expected
    );
    bsnn(CALL, file).assert_stopped(&["--column as_of=\"date\""]);
    bsnn(&format!("{CALL} --as-of 2027-01-05"), file).assert_stopped(&[
        "line 3",
        "--column as_of=",
        "--ignore",
    ]);
    assert_eq!(
        bsnn(&format!("{CALL} --as-of 2027-01-05 --ignore date"), file).numbers("price"),
        [expected[0]; 2]
    );
    bsnn(&format!("{CALL} --as-of 2027-01-05 --column as_of=date"), file)
        .assert_stopped(&["--as-of is only for"]);
}

#[test]
fn days_are_not_read_as_years() {
    let flags = format!("{CALL} --column expiry=dte");
    bsnn(&flags, "dte\n30\n").assert_stopped(&["--days expiry"]);
    assert!(
        (bsnn(&format!("{flags} --days expiry"), "dte\n30\n").numbers("price")[0] - 2.4513).abs()
            < 1e-4
    );
    assert!(bsnn(&format!("{flags} --years expiry"), "dte\n30\n").numbers("price")[0] > 70.0);
}

#[test]
fn a_backtest_starts_at_its_as_of_date_and_trades_as_often_as_it_is_told() {
    let prices = include_str!("../../../examples/simulated_prices.csv");
    let run = |flags: &str, prices: &str| bsnn(&format!("backtest - {SELLER}{flags}"), prices);
    let later = format!("date,spot\n{}", &prices[prices.find("2027-01-11").unwrap()..]);
    assert_eq!(
        run(" --as-of 2027-01-11", prices).numbers("profit"),
        run("", &later).numbers("profit")
    );
    run(" --as-of 2026-01-11", prices).assert_stopped(&["no price at --as-of"]);
    assert!(
        run(" --rebalance 7d", prices).numbers("turnover")[1]
            < run("", prices).numbers("turnover")[1]
    );
}
