//! The trainer's formula on Burn, the kernel on each instruction set, tract and ONNX Runtime all
//! compute the same function from each exported file.

use bsnn::{Family, Instructions, Model};
use interop::{OnnxRuntime, Peer, Tract, columns};
use rand::RngExt;
use trainer::families;
use trainer::graph::{OnBurn, column, to_vec};
use trainer::random::{Purpose, stream};
use trainer::weights::Layout;

/// f32 layers, summed in different orders.
const TOLERANCE: f64 = 1e-5;

/// The trainer's own evaluation, in f64.
struct Burn<'a>(&'a Model);

impl Peer for Burn<'_> {
    fn run(&mut self, columns: &[Vec<f64>]) -> anyhow::Result<Vec<Vec<f64>>> {
        let (problem, layers) = (self.0.problem(), &self.0.weights().layers);
        let hidden: Vec<_> =
            layers[..layers.len() - 1].iter().map(|layer| layer.bias.len()).collect();
        let flat: Vec<_> = layers
            .iter()
            .flat_map(|layer| layer.weights.iter().chain(&layer.bias))
            .map(|&weight| f64::from(weight))
            .collect();
        let layout = Layout::new(families::shape(problem), &hidden, &self.0.weights().frozen);
        let graph = families::graph(problem, layout.depth());
        let inputs: Vec<_> = columns.iter().map(|values| column(values.iter().copied())).collect();
        Ok(graph.run(&inputs, &layout.tensors(&flat), None).into_iter().map(to_vec).collect())
    }
}

/// Rows inside the box, but for every tenth, which has one input far outside it.
fn rows(model: &Model, count: usize) -> Vec<Vec<f64>> {
    let rng = &mut stream(1, Purpose::Report, 0);
    let mut rows: Vec<_> =
        (0..count).map(|_| model.problem().inputs_at(&mut || rng.random())).collect();
    for (index, row) in rows.iter_mut().skip(9).step_by(10).enumerate() {
        let input = index % row.len();
        row[input] = if index % 3 == 0 { f64::NAN } else { -1e300 };
    }
    rows
}

/// Each model in the library and the example of a user's own, with its file.
fn models() -> impl Iterator<Item = (Model, &'static [u8])> {
    let sabr: &[u8] = include_bytes!("../../../models/sabr.onnx");
    let files = Family::SHIPPED.map(Model::shipped_file).into_iter().chain([sabr]);
    files.map(|file| (Model::from_bytes(file).unwrap(), file))
}

fn check(model: &Model, count: usize, peer: &mut dyn Peer) {
    let (family, rows) = (model.family(), rows(model, count));
    let theirs = peer.run(&columns(&rows)).unwrap();
    assert_eq!(theirs.len(), model.problem().signature().1.len());
    for instructions in Instructions::available() {
        let ours =
            columns(&rows.iter().map(|row| model.evaluate(instructions, row)).collect::<Vec<_>>());
        for (theirs, ours) in theirs.iter().zip(&ours) {
            assert_eq!(theirs.len(), count);
            let outside = ours.iter().filter(|value| value.is_nan()).count();
            assert!(
                (count / 12..=count / 4).contains(&outside),
                "{family}: {outside} of {count} rows are outside the box"
            );
            let size = ours.iter().fold(1.0, |size: f64, value| size.max(value.abs().min(100.0)));
            for ((theirs, ours), row) in theirs.iter().zip(ours).zip(&rows) {
                let agree = (theirs - ours).abs() <= TOLERANCE * size.max(ours.abs())
                    || theirs.is_nan() && ours.is_nan();
                assert!(
                    agree,
                    "{family} on {instructions}: {theirs} against the kernel's {ours} at {row:?}"
                );
            }
        }
    }
}

#[test]
fn the_kernel_agrees_with_the_trainer() {
    for (model, _) in models() {
        check(&model, 500, &mut Burn(&model));
    }
}

#[test]
fn the_kernel_agrees_with_tract() {
    for (model, file) in models() {
        check(&model, 500, &mut Tract::new(file, 500).unwrap());
    }
}

#[test]
#[ignore = "needs ONNX Runtime: .ci/run installs it and runs this as a step of its own"]
fn the_kernel_agrees_with_onnx_runtime_at_any_batch_size() {
    for (model, file) in models() {
        let mut session = OnnxRuntime::new(file).unwrap();
        for count in [1, 500] {
            check(&model, count, &mut session);
        }
    }
}
