//! Files as people and spreadsheets save them.

use std::io::{Read, Write};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{bsnn, command};

pub const HEADER: &str = "type,exercise,spot,strike,expiry,rate,dividend_yield,vol,dividends\n";
const ROWS: &str =
    "put,american,1234.5,1300,1,0.029,0,0.2,\ncall,european,100,95,0.2,0.04,0.01,2.3,0.1:1.5\n";

pub fn with_row(row: &str) -> String {
    format!("{HEADER}{row}\n")
}

#[test]
fn every_way_of_saving_gives_the_same_numbers() {
    let clean = format!("{HEADER}{ROWS}");
    let expected = bsnn("price -", &clean).numbers("price");
    let utf16: Vec<u8> = format!("\u{feff}{}", clean.replace(',', "\t"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let semicolons = clean.replace(',', ";").replace('.', ",");
    for (flags, file) in [
        ("", format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes()),
        ("", clean.replace('\n', "\r").into()),
        ("", clean.trim_end().into()),
        ("", utf16),
        ("", semicolons.replace("1234,5", "1.234,5").into()),
        (
            "",
            format!(
                "sep=;\nBook as of 4 January, by type\n;;\n\n{}",
                semicolons.replace('\n', ";;\n;;;\n")
            )
            .into(),
        ),
        ("", clean.to_uppercase().replace("DIVIDEND_YIELD", " Dividend Yield ").into()),
        (
            "",
            clean
                .replace("put,american", "P, a")
                .replace("1234.5", "\"$1,234.50\"")
                .replace("0.029", "2.9%")
                .into(),
        ),
        (" --percent vol", clean.replace(",0.2,\n", ",20,\n").replace("2.3", "230").into()),
        (
            " --column vol=IV --column spot=Last",
            clean.replace("vol", "IV").replace("spot", "last").into(),
        ),
        (" --rate 2.9%", clean.replace("0.029", "").into()),
        (
            " --as-of 2027-01-01",
            clean
                .replace("1300,1,", "1300,01/01/2028,")
                .replace("95,0.2,", "95,3/15/2027,")
                .replace("0.1:", "2027-02-06T12:00:")
                .into(),
        ),
    ] {
        let run = bsnn(&format!("price -{flags}"), &file);
        assert_eq!(
            (run.code, run.numbers("price")),
            (0, expected.clone()),
            "{}",
            String::from_utf8_lossy(&file)
        );
    }
    // A spreadsheet leaves a cell of dividends as it was typed.
    let mixed = bsnn("price -", semicolons.replace("0,1:1,5", "0.1:1.5"));
    assert_eq!(
        (mixed.numbers("price"), mixed.numbers("spot")),
        (expected.clone(), vec![1234.5, 100.0])
    );
    // What a decimal-comma file turns into can be read again.
    assert_eq!(bsnn("price -", bsnn("price -", semicolons).output).numbers("price"), expected);
}

#[test]
fn what_could_mean_two_things_stops_the_run_and_names_the_flag() {
    let late = format!("{HEADER}{}put,american,100,100,1,0.05,0,20,\n", ROWS.repeat(490));
    bsnn("price -", &late).assert_stopped(&["line 982", "vol", "--percent vol"]);
    assert_eq!(bsnn("price - --decimal vol", &late).code, 0);
    bsnn("price -", with_row("put,american,100,100,1,4,0,0.2,"))
        .assert_stopped(&["--percent rate"]);
    bsnn("price -", with_row("put,american,100,100,1,-0.62,0,0.2,"))
        .assert_stopped(&["--percent rate"]);
    for (flags, rate, vol) in [(" --percent vol,rate", "4.5", "20"), ("", "4.5%", "20%")] {
        let file = with_row(&format!("put,american,100,100,1,{rate},0.5,{vol},"));
        bsnn(&format!("price -{flags}"), file).assert_stopped(&["--percent dividend_yield"]);
    }
    let dated = with_row("put,american,100,100,03/04/2027,0.05,0,0.2,");
    bsnn("price - --as-of 2027-01-01", &dated).assert_stopped(&["03/04/2027", "--date-order"]);
    bsnn("price - --date-order dmy", &dated).assert_stopped(&["--as-of"]);
    bsnn(
        "price -",
        "type;exercise;spot;strike;expiry;rate;vol\nput;american;1,234;1300;1;5%;20%\n",
    )
    .assert_stopped(&["1,234", "--decimal-mark"]);
    for (right, wrong) in [
        ("dividend_yield", "divident_yeild"),
        ("dividend_yield", "Div Yld"),
        ("exercise", "excercise"),
        ("exercise", "excersise"),
        ("dividends", "dividens"),
    ] {
        bsnn("price -", format!("{}{ROWS}", HEADER.replace(right, wrong)))
            .assert_stopped(&[wrong, &format!("--column {right}=")]);
    }
    bsnn("price - --rate 0.01", format!("{HEADER}{ROWS}")).assert_stopped(&["--rate"]);
    bsnn("price -", format!("spot,{HEADER}")).assert_stopped(&["two columns named spot"]);
    bsnn("price -", "").assert_stopped(&["empty"]);
    bsnn("price missing.csv", "").assert_stopped(&["missing.csv"]);
}

#[test]
fn a_bad_row_is_reported_and_kept_and_the_others_are_priced() {
    let bad = "put,american,abc,100,1,0.05,0,0.2,\r\n\r\nput,american,100,100,1,0.05,0,-0.2,\r\nput,american,1,234,100,1,0.05,0,0.2,lost\r\nput,american,100,100,46556,0.05,0,0.2,\r\n";
    let run = bsnn("price -", format!("A title\r\n{HEADER}{bad}{ROWS}"));
    assert_eq!(run.code, 1);
    for message in [
        "line 3, column spot, value \"abc\"",
        "line 5, column vol, value \"-0.2\"",
        "line 6, the row has 10 cells",
        "line 7, column expiry",
    ] {
        assert!(run.errors.contains(message), "no {message} in {run:?}");
    }
    assert_eq!(
        run.column("price").iter().map(String::is_empty).collect::<Vec<_>>(),
        [true, true, true, true, false, false]
    );
    assert_eq!(
        run.column("status"),
        ["unreadable", "invalid", "misaligned", "unreadable", "ok", "ok"]
    );
    assert!(run.column("dividends")[2].ends_with("lost"));
}

#[test]
fn a_short_row_fails_unless_only_its_dividends_are_left_off() {
    assert_eq!(bsnn("price -", with_row("put,american,100,100,1,0.05,0,0.2")).code, 0);
    let run =
        bsnn("price -", "type,exercise,spot,strike,expiry,rate,vol,desk\nP,E,100,100,1,0.25,7%\n");
    assert!(run.code == 1 && run.errors.contains("only 7 cells"), "{run:?}");
}

#[test]
fn a_date_saved_as_a_number_is_not_read_as_years() {
    for (expiry, code) in [("270618", 1), ("202706", 1), ("100000", 0)] {
        let run = bsnn("price -", with_row(&format!("put,european,100,100,{expiry},0.05,0,0.2,")));
        assert_eq!((run.code, run.errors.contains("looks like a date")), (code, code == 1));
    }
}

#[test]
fn a_dividend_on_the_day_of_expiry_counts_at_any_time_of_day() {
    let file = with_row("put,european,100,100,2027-06-18T16:00,0.04,0,0.2,2027-06-18:5");
    let [before, after] = ["15:59", "17:00"]
        .map(|time| bsnn(&format!("price - --as-of 2027-01-04T{time}"), &file).numbers("price")[0]);
    assert!(before > 7.0 && (before - after).abs() < 0.01, "{before} {after}");
}

#[test]
fn text_that_a_spreadsheet_would_run_stays_text() {
    let rows = ["=1+1", "@cmd", "-2+3", "-2.5", "\"a,\"\"b\"\"\""]
        .map(|note| format!("{note},put,american,100,100,1,0.05,0,0.2,\n"))
        .concat();
    assert_eq!(
        bsnn("price -", format!("+note,{HEADER}{rows}")).column("'+note"),
        ["'=1+1", "'@cmd", "'-2+3", "-2.5", "a,\"b\""]
    );
}

#[test]
fn a_long_file_keeps_its_order_and_a_closed_pipe_ends_the_run_quietly() {
    let rows: String =
        (0..30_000).map(|row| format!("call,european,{},100,1,0.05,0,0.2,\n", 100 + row)).collect();
    let prices = bsnn("price -", format!("{HEADER}{rows}")).numbers("price");
    assert!(prices.len() == 30_000 && prices.is_sorted());

    let mut child = command("price -").spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    std::thread::spawn(move || {
        std::iter::once(HEADER)
            .chain(std::iter::repeat(&*rows))
            .try_for_each(|text| input.write_all(text.as_bytes()))
    });
    child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    let ended = child.wait_with_output().unwrap();
    assert!(ended.status.success() && ended.stderr.is_empty(), "{ended:?}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_mangled_file_gets_results_or_a_message(edits in edits()) {
        let run = bsnn("price - --as-of 2027-01-01", mangled(&format!("{HEADER}{ROWS}"), edits));
        prop_assert!(run.code <= 2 && (run.code == 0) == run.errors.is_empty(), "{run:?}");
        prop_assert!(run.code == 2 || run.column("status").iter().all(|status| !status.is_empty()));
    }

    #[test]
    fn so_does_a_desk_s(job in 0..DESK.len(), edits in edits()) {
        let (words, file) = DESK[job];
        let run = bsnn(words, mangled(file, edits));
        prop_assert!(run.code == 0 || run.code <= 2 && !run.errors.is_empty(), "{run:?}");
        prop_assert!(!run.output.contains(",NaN") && !run.output.contains(",inf,"), "{run:?}");
    }
}

/// Commands, each with a file for its standard input.
const DESK: [(&str, &str); 4] = [
    (
        "forwards - --as-of 2027-01-05T15:55 --market examples/desk/known.csv",
        include_str!("../../../examples/desk/chain.csv"),
    ),
    (
        "risk - --as-of 2027-01-05T15:55 --market examples/desk/known.csv --chain examples/desk/chain.csv",
        include_str!("../../../examples/desk/positions.csv"),
    ),
    (
        "forwards examples/desk/chain.csv --as-of 2027-01-05T15:55 --market -",
        include_str!("../../../examples/desk/known.csv"),
    ),
    ("hedge-book -", include_str!("../../../examples/books.csv")),
];

fn edits() -> impl Strategy<Value = Vec<(prop::sample::Index, u8)>> {
    let byte = prop_oneof![any::<u8>(), prop::sample::select(&b",;\"\r\n%:/-. 0"[..])];
    prop::collection::vec((any::<prop::sample::Index>(), byte), 1..6)
}

fn mangled(file: &str, edits: Vec<(prop::sample::Index, u8)>) -> Vec<u8> {
    let mut file = file.as_bytes().to_vec();
    edits.into_iter().for_each(|(place, byte)| *place.get_mut(&mut file) = byte);
    file
}
