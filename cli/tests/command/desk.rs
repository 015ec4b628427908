//! From a vendor's chain to a desk's risk.

use std::fs;

use crate::{Run, bsnn};

const NOW: &str = "--as-of 2027-01-05T15:55";
const KNOWN: &str = "--market examples/desk/known.csv";
const POSITIONS: &str = include_str!("../../../examples/desk/positions.csv");

#[test]
fn forwards_find_the_borrow_and_their_market_file_brings_calls_and_puts_together() {
    let folder = tempfile::tempdir().unwrap();
    let market = folder.path().join("market.csv").display().to_string();
    let forwards =
        bsnn(&format!("forwards examples/desk/chain.csv {NOW} {KNOWN} --market-out {market}"), "");
    assert_eq!(forwards.column("expiry"), ["2027-02-19", "2027-04-16", "2027-09-17"]);
    assert!(
        forwards.numbers("dividend_yield").iter().all(|found| (found - 0.018).abs() < 2e-4),
        "{forwards:?}"
    );
    let gap = |flags: &str| {
        let vols = bsnn(&format!("implied-vol examples/desk/chain.csv {NOW} {flags}"), "")
            .column("implied_vol");
        let pairs = vols[18..]
            .chunks(2)
            .map(|pair| pair[0].parse::<f64>().unwrap() - pair[1].parse::<f64>().unwrap());
        pairs.fold(0.0, |worst, gap| gap.abs().max(worst))
    };
    assert!(
        gap(KNOWN) > 0.02
            && gap(&format!("--market {market}")) < 2e-3
            && gap(&format!("{KNOWN} --imply-forwards")) < 2e-3
    );
}

#[test]
fn a_mirrored_chain_with_dashes_gives_a_row_for_each_option() {
    let chain = "CALLS,,,,,,PUTS\nOI,BID,ASK,STRIKE,BID,ASK,OI\n\"1,20,500\",6.1,6.3,95,1.0,1.1,-\n7,-,-,100,2.9,2.8,3\n";
    let run = bsnn("implied-vol - --spot 100 --rate 0.03 --expiry 30d --exercise european", chain);
    assert_eq!(run.column("type"), ["call", "put", "call", "put"]);
    assert_eq!(run.column("status"), ["ok", "ok", "missing", "crossed"]);
}

#[test]
fn a_symbol_gives_the_contract_and_some_index_roots_expire_at_the_open() {
    let book = "symbol\nSPX   270115C04000000\nSPXW270115C04000000\n";
    let run = bsnn("price - --spot 4000 --rate 0 --vol 0.2 --as-of 2027-01-15T09:00", book);
    let [open, close] = run.numbers("price")[..] else { panic!("{run:?}") };
    assert!(
        (close / open - 14f64.sqrt()).abs() < 1e-3 && run.column("method") == ["exact"; 2],
        "{run:?}"
    );
}

fn risk(flags: &str, positions: &str) -> Run {
    bsnn(format!("risk - {NOW} {KNOWN} --chain examples/desk/chain.csv {flags}").trim(), positions)
}

#[test]
fn risk_marks_a_book_to_its_chain_and_says_what_it_leaves_out() {
    let totals = risk("--table underlyings", POSITIONS);
    // The shares at the spot, and each option at the middle of its quote.
    assert!((totals.numbers("value")[0] - 107_880.0).abs() < 0.5 && totals.code == 0, "{totals:?}");
    let ladder =
        risk("--table ladder --spot-moves -0.1%,0.1% --vol-moves 0", POSITIONS).numbers("profit");
    assert!(
        ((ladder[1] - ladder[0]) / 0.002 / totals.numbers("cash_delta")[0] - 1.0).abs() < 2e-3,
        "{ladder:?}"
    );
    assert_eq!(risk("--table exercise", POSITIONS).numbers("strike"), [55.0]);

    let more = risk(
        "--table underlyings",
        &format!("{POSITIONS}OTHER 270219C00055000,1\nACME  270219C00099000,1\n"),
    );
    assert_eq!(
        (more.code, more.column("left_out"), &more.column("value")[0]),
        (1, ["1", "1", "2"].map(String::from).to_vec(), &totals.column("value")[0])
    );
}

#[test]
fn names_on_a_page_stay_text() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("page.html");
    let rows = [90, 95, 100, 105, 110]
        .map(|strike| format!("<script>x,call,{strike},{},{},1\n", 115 - strike, 116 - strike))
        .concat();
    for command in ["implied-vol", "calibrate", "risk"] {
        let flags = format!(
            "{command} - --spot 100 --rate 0 --expiry 1 --exercise european --report {}",
            page.display()
        );
        let run = bsnn(&flags, format!("underlying,type,strike,bid,ask,quantity\n{rows}"));
        let html = fs::read_to_string(&page).unwrap_or_else(|_| panic!("{run:?}")).to_lowercase();
        assert!(
            html.contains("<svg") && html.contains("&lt;script") && !html.contains("<script"),
            "{command}"
        );
        fs::remove_file(&page).unwrap();
    }
}

#[test]
fn a_chain_s_own_rate_is_not_counted_twice_with_the_market_that_it_gave() {
    let folder = tempfile::tempdir().unwrap();
    let market = folder.path().join("market.csv").display().to_string();
    let quotes = [(95, 12.9, 4.2), (100, 9.9, 6.0), (105, 7.5, 8.4)];
    let rows = quotes.map(|(strike, call, put)| {
        format!(
            "call,{strike},{call},{0},0.04\nput,{strike},{put},{1},0.04\n",
            call + 0.1,
            put + 0.1
        )
    });
    let (chain, flags) = (format!("type,strike,bid,ask,rate\n{}", rows.concat()), "- --expiry 1");
    let known = "--spot 100 --exercise european";
    assert_eq!(bsnn(&format!("forwards {flags} {known} --market-out {market}"), &chain).code, 0);
    let joined = format!("implied-vol {flags} --market {market}");
    let [direct, stored] = [&format!("implied-vol {flags} {known} --imply-forwards"), &joined]
        .map(|words| bsnn(words, &chain).numbers("implied_vol"));
    assert!(
        direct.iter().zip(&stored).all(|(a, b)| (a - b).abs() < 1e-9),
        "{direct:?} against {stored:?}"
    );
    bsnn(&joined, chain.replace(",0.04", ",0.05")).assert_stopped(&["added to the market's curve"]);
}

#[test]
fn a_mark_at_parity_is_listed_for_exercise_and_days_follow_the_day_count() {
    let book =
        "type,exercise,spot,strike,expiry,rate,price,quantity\nput,american,60,100,0.5,0.04,40,1\n";
    assert_eq!(bsnn("risk - --table exercise", book).column("action"), ["exercise"]);
    let flags =
        "--table ladder --spot-moves 0 --vol-moves 0 --days-ahead 30 --day-count actual/360";
    let ladder =
        bsnn(&format!("risk - {flags}"), book.replace("60,100,0.5,0.04,40", "100,100,30d,0.04,2"));
    assert!((ladder.numbers("profit")[0] + 2.0).abs() < 1e-4, "{ladder:?}");
}

#[test]
fn a_chain_that_was_saved_earlier_is_matched_by_its_dates() {
    let folder = tempfile::tempdir().unwrap();
    let chain = folder.path().join("chain.csv");
    fs::write(&chain, "as_of,type,strike,expiry,price\n2027-01-04,put,100,2027-01-07,1\n2027-01-04,put,100,2027-01-08,2\n").unwrap();
    let flags = format!(
        "risk - --table positions --spot 100 --rate 0 --exercise european --chain {}",
        chain.display()
    );
    let run = bsnn(&flags, "as_of,type,strike,expiry,quantity\n2027-01-05,put,100,2027-01-08,1\n");
    assert!((run.numbers("value")[0] - 2.0).abs() < 1e-9, "{run:?}");
}
