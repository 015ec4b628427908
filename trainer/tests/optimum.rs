//! The dynamic programme against an independent one, and the shipped policy against both.

use bsnn::Model;
use bsnn::family::hedging::Exposure;
use trainer::certify::hedging::HedgingAudit;
use trainer::random::Purpose;

/// A short option at zero rates: sign, spot, strike, expiry, vol, cost, risk aversion and trades. Then
/// its Black-Scholes price, and its indifference prices under the optimum, delta hedging and Whalley and
/// Wilmott's band, from another implementation of the lattice.
const CONTRACTS: [([f64; 8], [f64; 4]); 16] = [
    (
        [1.0, 1.0, 1.0, 0.07671233, 0.2, 0.001, 1.0, 28.0],
        [0.022096176, 0.022575535, 0.024264438, 0.02281456],
    ),
    (
        [-1.0, 95.24, 100.0, 0.13095238, 0.185, 0.00139, 0.0196, 33.0],
        [5.6489792, 5.7598954, 5.9374136, 5.7876017],
    ),
    (
        [1.0, 106.65, 100.0, 0.13888889, 0.227, 0.00366, 0.487, 35.0],
        [7.7736672, 8.3657427, 8.684059, 8.3989104],
    ),
    (
        [-1.0, 102.04, 100.0, 0.09920635, 0.103, 0.000602, 0.0291, 25.0],
        [0.53278644, 0.55091806, 0.62734932, 0.55728027],
    ),
    (
        [-1.0, 103.72, 100.0, 0.0952381, 0.181, 0.00086, 0.86, 24.0],
        [0.87799224, 1.0337228, 1.067407, 1.0649081],
    ),
    (
        [-1.0, 102.39, 100.0, 0.77380952, 0.191, 0.000314, 0.25, 39.0],
        [5.646665, 5.8228966, 5.831842, 5.8583219],
    ),
    (
        [-1.0, 98.96, 100.0, 0.0515873, 0.114, 0.00052, 0.0221, 13.0],
        [1.6302002, 1.6600303, 1.7163361, 1.6723944],
    ),
    (
        [1.0, 99.39, 100.0, 0.0515873, 0.107, 0.000864, 0.0683, 13.0],
        [0.69202958, 0.73248624, 0.81967658, 0.74402691],
    ),
    (
        [1.0, 96.72, 100.0, 0.20238095, 0.306, 0.000113, 0.29, 51.0],
        [3.9148497, 4.0027814, 4.005541, 4.0211285],
    ),
    (
        [-1.0, 106.71, 100.0, 0.07539683, 0.401, 0.00136, 0.04, 19.0],
        [1.948885, 2.0588966, 2.1576269, 2.0707482],
    ),
    (
        [1.0, 114.56, 100.0, 0.18650794, 0.476, 0.000511, 0.171, 47.0],
        [17.905477, 18.102198, 18.123029, 18.131782],
    ),
    (
        [-1.0, 95.61, 100.0, 0.17063492, 0.227, 0.000328, 0.058, 43.0],
        [6.2633365, 6.3186113, 6.3492017, 6.3218597],
    ),
    (
        [-1.0, 99.88, 100.0, 0.03571429, 0.111, 0.00991, 0.0641, 9.0],
        [0.89771462, 0.94980155, 2.2883496, 1.2292289],
    ),
    (
        [1.0, 98.35, 100.0, 0.04761905, 0.16, 0.000332, 0.041, 12.0],
        [0.71024976, 0.73100244, 0.75346585, 0.73405706],
    ),
    (
        [1.0, 105.19, 100.0, 0.07936508, 0.314, 0.000112, 0.0749, 20.0],
        [6.7903521, 6.8242623, 6.8266502, 6.8294625],
    ),
    (
        [1.0, 89.14, 100.0, 0.55555556, 0.327, 0.00741, 0.321, 28.0],
        [4.7383274, 6.0378751, 6.492343, 6.3584675],
    ),
];

fn audit() -> HedgingAudit {
    let model = Model::from_bytes(include_bytes!("../../models/hedging.onnx")).unwrap();
    HedgingAudit::new(&model, None)
}

fn exposure(
    [sign, spot, strike, expiry, level, cost, risk_aversion, trades]: [f64; 8],
) -> Exposure<f64> {
    Exposure {
        sign,
        spot,
        strike,
        expiry,
        level,
        rate: 0.0,
        cost,
        risk_aversion,
        rebalance: expiry / trades,
        quantity: -1.0,
        position: 0.0,
    }
}

/// The frictions of the optimum, the policy, delta hedging and Whalley and Wilmott's band, in money.
fn frictions(audit: &HedgingAudit, exposure: &Exposure<f64>) -> Vec<f64> {
    let frictions = audit.frictions(exposure, 8.0, 0.0).unwrap();
    frictions
        .iter()
        .map(|strategy| exposure.strike * strategy[0][usize::from(exposure.sign < 0.0)])
        .collect()
}

#[test]
fn the_optimum_is_reproduced_and_the_policy_is_near_it() {
    let (audit, mut excesses) = (audit(), Vec::new());
    for (contract, [price, optimum, delta, whalley_wilmott]) in CONTRACTS {
        let found = frictions(&audit, &exposure(contract));
        let misses = [(0, optimum), (2, delta), (3, whalley_wilmott)]
            .map(|(strategy, expected)| found[strategy] / (expected - price) - 1.0);
        let excess = found[1] / found[0] - 1.0;
        println!("excess {excess:.5}, misses {misses:.5?}");
        assert!(
            misses[0].abs() < 1e-3 && misses.iter().all(|miss| miss.abs() < 5e-3),
            "{misses:?} for {contract:?}"
        );
        assert!(
            (-1e-4..0.01).contains(&excess) && found[1] < found[2].min(found[3]),
            "{found:?} for {contract:?}"
        );
        excesses.push(excess);
    }
    assert!(excesses.iter().sum::<f64>() / (excesses.len() as f64) < 0.003, "{excesses:?}");
}

/// The lattice and the backtest share no code, and the table has no buyers and no rates.
#[test]
fn the_lattice_values_a_band_as_simulation_does_for_a_buyer_at_a_positive_rate() {
    let (audit, buyer) = (
        audit(),
        Exposure {
            quantity: 3.0,
            rate: 0.06,
            risk_aversion: 0.05,
            expiry: 0.105,
            rebalance: 0.01,
            ..exposure([-1.0, 103.0, 100.0, 0.1, 0.3, 0.003, 0.0, 10.0])
        },
    );
    let (exact, trials) =
        (frictions(&audit, &buyer), audit.trials(&buyer, 100_000, Purpose::Report).unwrap());
    for (exact, simulated) in
        [(exact[1], &trials[3]), (exact[2], &trials[1]), (exact[3], &trials[2])]
    {
        assert!(
            (simulated.friction() / (3.0 * exact) - 1.0).abs() < 0.01,
            "{} against {}",
            simulated.friction(),
            3.0 * exact
        );
    }
}
