//! Checks that a file's graph, which validators inspect, is the function that the kernel serves.

use super::graph::Graph;
use super::{LoadError, Model};
use crate::family::Problem;
use crate::number::Instructions;

const POINTS: usize = 64;

/// The gap allowed, as a share of an output's size. tract sums the f32 layers in another order,
/// which moves an output by a few 1e-7 and a derivative by ten times that.
const TOLERANCE: f64 = 2e-5;

pub(super) fn compare(model: &Model, graph: Graph) -> Result<(), LoadError> {
    let problem = model.problem();
    let rows = probe_rows(problem);
    let (inputs, outputs) = problem.signature();
    let columns: Vec<Vec<f64>> =
        (0..inputs.len()).map(|i| rows.iter().map(|row| row[i]).collect()).collect();
    let results = graph.run((inputs, outputs), &columns)?;
    let served: Vec<_> = rows.iter().map(|row| model.evaluate(Instructions::best(), row)).collect();
    for (o, (name, column)) in outputs.iter().zip(&results).enumerate() {
        let size = served.iter().map(|row| row[o].abs()).fold(1.0, f64::max);
        for (index, row) in rows.iter().enumerate() {
            let (graph, kernel) =
                (column.get(index).copied().unwrap_or(f64::INFINITY), served[index][o]);
            if !((graph - kernel).abs() <= TOLERANCE * size || graph.is_nan() && kernel.is_nan()) {
                return Err(LoadError::Malformed(format!(
                    "its graph gives {name} {graph} where its weights give {kernel}, at {inputs:?} = {row:?}"
                )));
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
