//! Other ONNX engines, running bsnn's model files with no bsnn code.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use ort::environment::Environment;
use ort::session::Session;
use ort::value::TensorRef;
use tract_onnx::prelude::*;

/// An engine with one model file loaded.
pub trait Peer {
    /// The graph's outputs, given a column for each of its inputs.
    fn run(&mut self, columns: &[Vec<f64>]) -> Result<Vec<Vec<f64>>>;
}

/// tract, optimised for one batch size, with its state kept between calls.
pub struct Tract(TypedSimpleState);

impl Tract {
    /// Loads a file for batches of `rows`.
    pub fn new(mut file: &[u8], rows: usize) -> Result<Self> {
        let mut model = onnx().model_for_read(&mut file)?;
        for input in 0..model.inputs.len() {
            model.set_input_fact(input, f64::fact([rows]).into())?;
        }
        for output in 0..model.outputs.len() {
            model.set_output_fact(output, InferenceFact::default())?;
        }
        Ok(Self(model.into_optimized()?.into_runnable()?.spawn()?))
    }
}

impl Peer for Tract {
    fn run(&mut self, columns: &[Vec<f64>]) -> Result<Vec<Vec<f64>>> {
        let outputs = self.0.run(columns.iter().map(|column| tensor1(column).into()).collect())?;
        outputs
            .iter()
            .map(|output| Ok(output.to_plain_array_view::<f64>()?.iter().copied().collect()))
            .collect()
    }
}

/// ONNX Runtime on one thread.
pub struct OnnxRuntime {
    session: Session,
    inputs: Vec<String>,
}

impl OnnxRuntime {
    /// Loads a file, with the library that `ORT_DYLIB_PATH` names.
    pub fn new(file: &[u8]) -> Result<Self> {
        // A process may have only one.
        static ENVIRONMENT: LazyLock<Result<Environment>> = LazyLock::new(|| {
            let library = std::env::var("ORT_DYLIB_PATH")
                .context("set ORT_DYLIB_PATH=$(tests/interop/install-onnxruntime)")?;
            Ok(ort::init_from(library)?.with_telemetry(false).build()?)
        });
        let session =
            Session::builder(ENVIRONMENT.as_ref().map_err(|error| anyhow::anyhow!("{error:#}"))?)?
                .with_intra_threads(1)
                .map_err(ort::Error::<()>::from)?
                .commit_from_memory(file)?;
        Ok(Self {
            inputs: session.inputs().iter().map(|input| input.name().to_owned()).collect(),
            session,
        })
    }
}

impl Peer for OnnxRuntime {
    fn run(&mut self, columns: &[Vec<f64>]) -> Result<Vec<Vec<f64>>> {
        let named = self.inputs.iter().zip(columns).map(|(name, column)| {
            Ok((name.as_str(), TensorRef::from_array_view(([column.len()], &column[..]))?))
        });
        let outputs = self.session.run(named.collect::<Result<Vec<_>>>()?)?;
        outputs.values().map(|output| Ok(output.try_extract_tensor::<f64>()?.1.to_vec())).collect()
    }
}

/// Rows as columns.
pub fn columns(rows: &[Vec<f64>]) -> Vec<Vec<f64>> {
    (0..rows[0].len()).map(|input| rows.iter().map(|row| row[input]).collect()).collect()
}
