//! A model of a user's own, by its parameters' names.

use crate::bsnn;

const SABR: &str = include_str!("../../../examples/sabr.csv");
const PRICE: &str = "price - --model models/sabr.onnx";

#[test]
fn parameters_are_columns_and_one_named_like_a_result_is_echoed() {
    let run = bsnn(&format!("{PRICE} --sensitivities"), SABR);
    assert_eq!(run.column("method"), ["network", "network", "solver"]);
    assert_eq!(run.numbers("input_rho"), [-0.4; 3]);
    let [down, up] =
        ["-0.41", "-0.39"].map(|rho| bsnn(PRICE, SABR.replace("-0.4", rho)).numbers("price"));
    assert!(
        (0..3).all(|row| (run.numbers("by_rho")[row] - (up[row] - down[row]) / 0.02).abs() < 2e-4),
        "{run:?}"
    );
    let lacking = SABR.replace(",beta", "").replace(",0.5,0.6", ",0.6");
    assert_eq!(
        bsnn(&format!("{PRICE} --parameter beta=0.5"), &lacking).column("price"),
        run.column("price")
    );
    bsnn(PRICE, &lacking).assert_stopped(&["beta"]);
    bsnn(&format!("{PRICE} --parameter gamma=1"), SABR).assert_stopped(&["alpha, beta, nu, rho"]);
}

#[test]
fn a_book_may_mix_it_with_black_scholes_but_a_row_may_not() {
    let book = "type,exercise,vol,alpha,beta,nu,rho\nput,e,0.2,,,,\nput,e,,0.2,1,0.1,0\nput,e,0.2,0.2,1,0.1,0\nput,a,,0.2,1,0.1,0\nput,e,,0.2,,0.1,0\n";
    let run = bsnn(&format!("{PRICE} --spot 1 --strike 1 --expiry 1 --rate 0.03"), book);
    assert_eq!(run.column("status"), ["ok", "ok", "invalid", "beyond_limits", "missing"]);
    assert_eq!(run.column("method")[..2], ["exact", "network"]);
}

#[test]
fn calibration_holds_what_it_is_told_to() {
    let rows: String = (0..18)
        .map(|step| format!("{},{}\n", 0.8 + 0.05 * f64::from(step % 9), 1 + step / 9))
        .collect();
    let market = "--type put --exercise european --spot 1 --rate 0";
    let chain = bsnn(
        &format!("{PRICE} {market} --greeks none --parameter alpha=0.3,beta=0.7,nu=0.4,rho=-0.5"),
        format!("strike,expiry\n{rows}"),
    );
    let fit = bsnn(
        &format!("calibrate - --model models/sabr.onnx {market} --hold beta=0.7"),
        chain.output,
    );
    assert!(
        fit.code == 0 && fit.errors.contains("held") && (fit.numbers("rho")[0] + 0.5).abs() < 1e-3,
        "{fit:?}"
    );
}
