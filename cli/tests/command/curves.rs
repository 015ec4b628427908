//! Curves, proportional dividends, and what a desk asks of a listed option.

use super::bsnn;

const PUT: &str = "price - --type put --exercise american --spot 100 --expiry 1";

#[test]
fn a_curve_is_read_as_typed_and_stands_in_for_its_number() {
    let price = |flags: &str, file: &str| bsnn(&format!("{PUT}{flags}"), file).numbers("price");
    let clean = price(
        "",
        "strike,rate,vol,rate_curve,proportional_dividends\n105,0,0.3,0.2:0.05 1:0.04,0.4:0.01\n",
    );
    for (flags, file) in [
        ("", "strike,vol,rate_curve,proportional_dividends\n105,30%,73d:5% 365d:4%,0.4:1%\n"),
        (
            " --percent rate_curve",
            "strike;vol_curve;Rate Curve;proportional_dividends\n105;1:0,3;0,2:5 1:4;0,4:0,01\n",
        ),
        (
            " --as-of 2027-01-01",
            "strike,rate,vol,rate_curve,proportional_dividends\n105,,0.3,2027-03-15:0.05 2028-01-01:0.04,0.4:0.01\n",
        ),
    ] {
        assert_eq!(price(flags, file), clean, "{file}");
    }
    bsnn(PUT, "strike,vol,rate_curve\n105,0.3,0.2:5 1:4\n")
        .assert_stopped(&["--percent rate_curve"]);
    bsnn(PUT, "strike,rate,vol,borrow curve\n105,0,0.3,1:0.1\n")
        .assert_stopped(&["--column yield_curve"]);
}

#[test]
fn a_bad_curve_is_named_and_spoils_only_its_row() {
    let run = bsnn(
        PUT,
        "strike,rate_curve,vol_curve\n105,1:0.04 1:0.05,1:0.3\n105,1:0.04,1:0.3 2:0.1\n105,,1:0.3\n105,1:0.04,1:0.3\n",
    );
    assert_eq!(run.column("status"), ["invalid", "invalid", "missing", "ok"]);
    let details = run.column("detail");
    assert!(
        details[0].contains("rate_curve has times")
            && details[1].contains("negative forward variance"),
        "{run:?}"
    );
}

#[test]
fn a_listed_book_inverts_to_its_vols_and_a_finer_lattice_agrees() {
    let priced =
        bsnn("price examples/listed.csv --as-of 2027-01-05T15:55 --greeks all --tonight", "");
    assert_eq!(priced.column("exercise_tonight"), ["no", "yes", "no", "no"]);
    assert!(priced.numbers("by_dividends")[0] > 0.0 && priced.numbers("vanna").len() == 4);
    let finer = bsnn("price examples/listed.csv --as-of 2027-01-05T15:55 --refinement 4", "")
        .numbers("price");
    let gaps: Vec<_> =
        finer.iter().zip(priced.numbers("price")).map(|(a, b)| (a - b).abs()).collect();
    assert!(gaps[0] > 0.0 && gaps.iter().all(|gap| *gap < 2e-3), "{gaps:?}");
    let vols = bsnn("implied-vol - --as-of 2027-01-05T15:55", &priced.output).column("implied_vol");
    assert!((vols[0].parse::<f64>().unwrap() - 0.28).abs() < 1e-6, "{vols:?}");
}
