//! `hedge-book`, and the backtest of a book.

use crate::bsnn;

const BOOKS: &str = include_str!("../../../examples/books.csv");
const HEDGER: &str = "--book examples/strangle.csv --cost 0.1% --risk-aversion 1e-3";

#[test]
fn each_book_gets_one_band_at_each_spot_however_its_rows_lie() {
    let run = bsnn("hedge-book - --spots 60,70", BOOKS);
    assert_eq!(
        (run.code, run.column("book")),
        (0, ["ACME", "ACME", "INDEX", "INDEX"].map(String::from).to_vec())
    );
    let [lower, upper, target] = ["lower", "upper", "target"].map(|name| run.numbers(name));
    assert!(
        (0..2).all(|row| target[row] == 250f64.clamp(lower[row], upper[row]))
            && lower[0] != lower[1],
        "{run:?}"
    );
    let lines: Vec<_> = BOOKS.lines().collect();
    let shuffled =
        bsnn("hedge-book - --spots 60,70", [0, 3, 5, 2, 4, 1].map(|line| lines[line]).join("\n"));
    assert!(
        shuffled.numbers("lower").iter().zip(&lower).all(|(a, b)| (a / b - 1.0).abs() < 1e-5),
        "{shuffled:?}"
    );
    assert_eq!(
        bsnn("hedge-book - --spots 60,70", BOOKS.replace("ACME,call", "Acme,call")).output,
        run.output
    );
    let stated =
        BOOKS.replace("would_pay,to_shed", "risk_aversion,note").replace("500,10000", "1e-5,");
    assert_eq!(bsnn("hedge-book - --spots 60,70", stated).numbers("lower")[0], lower[0]);
}

#[test]
fn a_book_with_a_bad_row_gets_no_band_and_spoils_no_other() {
    for (good, bad, words) in [
        ("call,american,70", "call,american,", "line 3, column strike"),
        ("2500,64.2", "2500,65", "line 4, column spot"),
        ("2500,64.2,4.2%,92d:0.7,", "2500,64.2,4.2%,92d:0.7,1%", "line 4, column cost"),
        ("500,10000", "500,1", "which is 0 to 0.8"),
    ] {
        let run = bsnn("hedge-book -", BOOKS.replace(good, bad));
        assert!(
            run.code == 1 && run.column("lower")[0].is_empty() && run.column("status")[1] == "ok",
            "{run:?}"
        );
        assert!(run.column("detail")[0].contains(words), "{run:?}");
    }
    bsnn("hedge-book -", BOOKS.replace("ACME,call,american,70", ",call,american,70"))
        .assert_stopped(&["line 3", "book is not known"]);
    bsnn("hedge-book -", BOOKS.replace("ACME,put", ",put"))
        .assert_stopped(&["line 2", "book is not known"]);
    bsnn("hedge-book - --spots 0", BOOKS).assert_stopped(&["--spots"]);
}

#[test]
fn on_simulated_paths_the_policy_has_the_least_risk() {
    let run = bsnn(&format!("backtest {HEDGER} --rebalance 1d"), "");
    let [gaps, errors] =
        ["risk_above_learned", "risk_above_learned_error"].map(|name| run.numbers(name));
    assert!(
        (0..2).all(|other| gaps[other] > 2.0 * errors[other]) && gaps[2] > -2.0 * errors[2],
        "{run:?}"
    );
}

#[test]
fn a_rolled_book_is_scaled_to_each_start() {
    // Prices that repeat every thirty days at twice the level.
    let start = jiff::civil::date(2020, 1, 1);
    let price = |day: i32| {
        50.0 * 2f64.powi(day / 30)
            * (f64::from(day % 30) / 30.0 * 2f64.ln() + 0.02 * (f64::from(day % 30) * 2.1).sin())
                .exp()
    };
    let prices: String = (0..=125)
        .map(|day| format!("{},{}\n", start + jiff::Span::new().days(day), price(day)))
        .collect();
    let folder = tempfile::tempdir().unwrap();
    let [trades, page] =
        ["trades.csv", "page.html"].map(|name| folder.path().join(name).display().to_string());
    let [once, rolled] = [String::new(), format!(" --roll --trades {trades} --report {page}")]
        .map(|flags| bsnn(&format!("backtest - {HEDGER}{flags}"), format!("date,close\n{prices}")));
    assert_eq!((once.numbers("paths")[0], rolled.numbers("paths")[0]), (1.0, 4.0));
    // With no hedge the call, at 104% of the start, loses 96% of it each time, less the premiums.
    assert!((rolled.numbers("profit")[0] + 96e3 - 1_650.0).abs() < 100.0, "{rolled:?}");
    assert_eq!(std::fs::read_to_string(trades).unwrap().lines().count(), 1 + 4 * 4 * 30);
    assert!(std::fs::read_to_string(page).unwrap().contains("The band and the trades"));
}

#[test]
fn a_leg_that_expires_on_the_eve_of_an_ex_date_is_not_charged_its_dividend() {
    let book = "type,expiry,quantity\nput,2027-02-19,100\nput,2027-04-16,-50\n";
    let market = "- --as-of 2027-01-05 --exercise european --spot 100 --strike 100 --rate 0.03 --vol 0.3 --dividends 2027-02-22:2";
    let deltas = bsnn(&format!("price {market}"), book).numbers("delta");
    let hedged =
        bsnn(&format!("hedge-book {market} --cost 0.1% --risk-aversion 1e-4 --rebalance 1d"), book);
    assert!(
        (hedged.numbers("delta_hedge")[0] + 100.0 * deltas[0] - 50.0 * deltas[1]).abs() < 1e-3,
        "{hedged:?}"
    );
}

#[test]
fn a_backtest_reads_its_book_as_hedge_book_does() {
    let (book, flags) = (
        include_str!("../../../examples/strangle.csv").replace(",0,", ",0.05,"),
        "backtest --book - --cost 0.1% --risk-aversion 1e-3 --rebalance 1d --paths 20",
    );
    let risks = |more: &str, book: &str| bsnn(&format!("{flags}{more}"), book).numbers("risk");
    let renamed = book
        .replace("spot,rate", "Underlying Price,Interest Rate")
        .replace("vol,", "sigma,")
        .replace('%', "");
    assert_eq!(risks(" --column vol=sigma --percent vol", &renamed), risks("", &book));
    bsnn(&format!("{flags} --rate 0.01"), &book).assert_stopped(&["--rate"]);
}

#[test]
fn a_book_that_leaves_the_box_on_some_path_is_still_compared() {
    let book = "type,exercise,spot,rate,strike,expiry,vol,quantity\ncall,european,100,0,110,30d,20%,-1000\n";
    let run =
        bsnn("backtest --book - --cost 0.1% --risk-aversion 1e-2 --rebalance 1d --paths 200", book);
    assert!(run.code == 0 && run.errors.contains("outside the policy's box"), "{run:?}");
}
