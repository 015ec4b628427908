//! Files that users stored with a release still open, and give the values that they gave then.

use std::collections::HashMap;

use bsnn::{
    Engine, Family, Hedger, Heston, Input, Investor, Method, Model, OptionType, Output, Utility,
};

use crate::cases::Case;
use crate::model_files::of_earlier_revision;

type Cells<'a> = HashMap<&'a str, &'a str>;

/// Each result's name, its value and the size that its rounding is a share of.
fn results(engine: &Engine, cells: &Cells<'_>) -> Vec<(&'static str, f64, f64)> {
    let number = |name: &str| cells.get(name).map_or(0.0, |cell| cell.parse().unwrap());
    let word = |input: Input| cells.get(input.name()).map(|cell| input.word(cell).unwrap());
    let [spot, strike, expiry, rate, vol] = ["spot", "strike", "expiry", "rate", "vol"].map(number);
    if let Some(place) = word(Input::Utility) {
        let utility =
            Utility::from_parts(place, number("exponent"), number("risk_aversion")).unwrap();
        let [wealth, horizon, drift] = ["wealth", "horizon", "drift"].map(number);
        let found =
            engine.allocate(&Investor { utility, wealth, horizon, drift, vol, rate }).unwrap();
        return vec![("fraction", found.fraction, 3.0), ("amount", found.amount, 3.0 * wealth)];
    }
    let option_type = OptionType::ALL[word(Input::Type).unwrap()];
    let Some(style) = word(Input::Exercise) else {
        let [cost, risk_aversion, rebalance, quantity, position] =
            ["cost", "risk_aversion", "rebalance", "quantity", "position"].map(number);
        let hedger = Hedger {
            option_type,
            spot,
            strike,
            expiry,
            vol,
            variance: 0.0,
            rate,
            cost,
            risk_aversion,
            rebalance,
            quantity,
            position,
        };
        let band = engine.hedge(&hedger).unwrap();
        return vec![
            ("lower", band.lower, 3.0),
            ("upper", band.upper, 3.0),
            ("target", band.target, 3.0),
        ];
    };
    let case = Case {
        exercise: bsnn::Exercise::ALL[style],
        heston: (vol == 0.0).then(|| Heston::from_array(Heston::NAMES.map(number))),
        ..Case::american(option_type, [spot, strike, expiry, rate, number("dividend_yield"), vol])
    };
    let wanted: Vec<_> = Output::all().filter(|output| cells.contains_key(output.name())).collect();
    let (contract, market) = case.row();
    let found = engine.evaluate(&contract, &market, &wanted).unwrap();
    assert_eq!(found.method, Method::Network);
    let size = |output| match output {
        Output::Price => case.size(),
        Output::Delta | Output::Gamma => 10.0,
        _ => 30.0 * case.size(),
    };
    wanted.into_iter().map(|output| (output.name(), found.values[output], size(output))).collect()
}

#[test]
fn each_released_model_gives_its_recorded_values_fused_and_from_its_graph() {
    for name in [
        "european",
        "american",
        "heston_european",
        "heston_american",
        "hedging",
        "log_utility",
        "power_utility",
        "exponential_utility",
    ] {
        let path = format!("{}/../tests/released/models/{name}", env!("CARGO_MANIFEST_DIR"));
        let (file, table) = (
            std::fs::read(format!("{path}.onnx")).unwrap(),
            std::fs::read_to_string(format!("{path}.csv")).unwrap(),
        );
        let model = Model::from_bytes(&file).unwrap();
        assert_eq!(Some(model.family()), Family::named(name));
        assert!(model.metadata().certificate.points >= 20_000 && !model.ranges().is_empty());
        for model in [
            model.on_its_graph().unwrap(),
            Model::from_bytes(&of_earlier_revision(&file)).unwrap(),
            model,
        ] {
            let (engine, header) =
                (Engine::without_models().with_model(model), table.lines().next().unwrap());
            for line in table.lines().skip(1) {
                let cells: Cells<'_> = header.split(',').zip(line.split(',')).collect();
                for (result, found, size) in results(&engine, &cells) {
                    // The layers are in f32, which other instructions round otherwise.
                    let recorded: f64 = cells[result].parse().unwrap();
                    assert!(
                        (found - recorded).abs() <= 1e-6 * size,
                        "{name} gives {result} {found} for {line}"
                    );
                }
            }
        }
    }
}
