//! Checks that a file's graph, which validators inspect, is the function that the kernel serves.

use bsnn_core::number::Instructions;
use bsnn_kernel::Serving;
use bsnn_kernel::family::{Problem, Role};

use crate::{LoadError, Model, tract};

const POINTS: usize = 64;

/// The gap allowed between the fused kernel and the graph run on the same layers, as a share of an
/// output's size. They differ only if a feature rounds to the next f32. It is under every shipped
/// model's certified error, so a graph cannot hide that much of a difference.
const SAME_LAYERS: f64 = 2e-7;
/// The same against tract, which sums the f32 layers in another order. That moves a price by a few
/// 1e-7, and a derivative or a position by ten times as much.
const OTHER_LAYERS: [f64; 2] = [2e-6, 2e-5];

pub(super) fn compare(model: &Model, file: &[u8]) -> Result<(), LoadError> {
    let problem = model.problem();
    let (rows, (inputs, outputs)) = (probe_rows(problem), problem.signature());
    let evaluate = |model: &Model| -> Vec<_> {
        rows.iter().map(|row| model.evaluate(Instructions::best(), row)).collect()
    };
    let (served, from_graph) = (evaluate(model), evaluate(&model.served_by(Serving::Graph)?));
    let columns: Vec<Vec<f64>> =
        (0..inputs.len()).map(|i| rows.iter().map(|row| row[i]).collect()).collect();
    let from_tract = tract::run(file, &columns)?;

    for (o, name) in outputs.iter().enumerate() {
        let is_price = o == 0 && problem.family().role() != Role::Policy;
        let largest = served.iter().map(|row| row[o].abs()).fold(1.0, f64::max);
        for (index, row) in rows.iter().enumerate() {
            // A surface's second and third inputs are the spot and the strike.
            let (size, served) =
                (if is_price { row[1].max(row[2]) } else { largest }, served[index][o]);
            let tract = from_tract
                .get(o)
                .and_then(|column| column.get(index))
                .map_or(f64::INFINITY, |x| *x);
            for (graph, tolerance) in
                [(from_graph[index][o], SAME_LAYERS), (tract, OTHER_LAYERS[usize::from(!is_price)])]
            {
                if !((graph - served).abs() <= tolerance * size
                    || graph.is_nan() && served.is_nan())
                {
                    return Err(LoadError::Malformed(format!(
                        "its graph gives {name} {graph} where bsnn would serve {served}, at {inputs:?} = {row:?}"
                    )));
                }
            }
        }
    }
    Ok(())
}

/// Points spread over the box, then one for each input with that input far outside it.
fn probe_rows(problem: &Problem) -> Vec<Vec<f64>> {
    // Squares times the golden ratio are equidistributed, in every dimension.
    let mut count = 0.0;
    let mut share = || {
        count += 1.0;
        (count * count * 0.618_033_988_749_895_f64).fract()
    };
    let mut rows: Vec<_> = (0..POINTS).map(|_| problem.inputs_at(&mut share)).collect();
    for input in 0..rows[0].len() {
        let mut outside = rows[input].clone();
        outside[input] = -1e3;
        rows.push(outside);
    }
    rows
}
