//! Model files: reading them, and the checks that a file must pass to be served.

#![forbid(unsafe_code)]

mod certificate;
mod checksum;
mod metadata;
mod onnx;
#[cfg(feature = "model-files")]
mod probe;
mod reader;
#[cfg(feature = "shipped-models")]
mod shipped;
#[cfg(feature = "model-files")]
mod tract;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use bsnn_core::number::Instructions;
use bsnn_core::{Range, Task, in_default_float_mode};
use bsnn_kernel::family::dynamics::DynamicsBox;
use bsnn_kernel::family::{Family, Problem, Role};
use bsnn_kernel::graph::Graph;
pub use bsnn_kernel::{Dense, Serving, Weights};
use bsnn_kernel::{Evaluator, Rows};
pub use certificate::{Certificate, Errors};
pub use checksum::seal;
pub use metadata::{FORMAT_VERSION, Metadata};

/// The largest model file, well above the largest that the trainer can write.
pub const MAX_FILE_BYTES: usize = 2 << 20;

/// Why a model was not loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The file could not be read.
    #[error("cannot read the model: {0}")]
    Unreadable(std::io::Error),
    /// The file is larger than [`MAX_FILE_BYTES`].
    #[error("not a bsnn model: it is larger than {} MB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    /// The file was not written by bsnn's trainer.
    #[error("not a bsnn model, or one cut short: it has no bsnn metadata")]
    Foreign,
    /// The file does not match its checksum.
    #[error("the model is damaged or was edited: it does not match its checksum")]
    Damaged,
    /// The file needs a later release.
    #[error("the model needs a newer bsnn: {0}")]
    Newer(String),
    /// The file is intact but is not a model that can be served.
    #[error("the model is malformed: {0}")]
    Malformed(String),
    /// This build loads no files.
    #[error("{}", bsnn_core::Error::NoModelFiles)]
    NoModelFiles,
}

/// A trained network with its box and certificate.
#[derive(Clone, Debug)]
pub struct Model {
    metadata: Metadata,
    checksum: String,
    revision: u32,
    weights: Weights,
    graph: Arc<Graph>,
    evaluator: Evaluator,
}

impl Model {
    /// Reads and checks a model file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(LoadError::Unreadable)?;
        Self::from_bytes(&bytes)
    }

    /// Checks a model file's contents: its checksum, its metadata, and that its graph, run in tract,
    /// agrees with what would be served.
    pub fn from_bytes(file: &[u8]) -> Result<Self, LoadError> {
        in_default_float_mode(|| {
            cfg_select! {
                feature = "model-files" => Self::parse(file).and_then(|model| probe::compare(&model, file).map(|()| model)),
                _ => {
                    _ = file;
                    Err(LoadError::NoModelFiles)
                }
            }
        })
    }

    #[cfg_attr(not(any(feature = "model-files", feature = "shipped-models")), expect(dead_code))]
    fn parse(file: &[u8]) -> Result<Self, LoadError> {
        if file.len() > MAX_FILE_BYTES {
            return Err(LoadError::TooLarge);
        }
        let checksum = checksum::verify(file)?;
        let decoded = onnx::decode(file).map_err(LoadError::Malformed)?;
        let (metadata, revision) = Metadata::from_entries(&decoded.metadata)?;
        let (graph, weights) =
            reader::read(&decoded, &metadata.problem).map_err(LoadError::Malformed)?;
        Ok(Self { checksum, ..Self::assemble(metadata, revision, weights, graph)? })
    }

    /// A model that has no file yet, and so no checksum: what the trainer certifies.
    #[doc(hidden)]
    pub fn from_parts(
        metadata: Metadata,
        weights: Weights,
        graph: Graph,
    ) -> Result<Self, LoadError> {
        let revision = metadata.problem.family().revision();
        Self::assemble(metadata, revision, weights, graph)
    }

    fn assemble(
        metadata: Metadata,
        revision: u32,
        weights: Weights,
        graph: Graph,
    ) -> Result<Self, LoadError> {
        let family = metadata.problem.family();
        let serving = if revision == family.revision() && family.role() != Role::Dynamics {
            Serving::Fused
        } else {
            Serving::Graph
        };
        let evaluator = Evaluator::new(&metadata.problem, &weights, &graph, serving)
            .map_err(LoadError::Malformed)?;
        Ok(Self {
            metadata,
            checksum: String::new(),
            revision,
            weights,
            graph: Arc::new(graph),
            evaluator,
        })
    }

    /// This model, but answering from its file's own graph, as one of an earlier revision does.
    pub fn on_its_graph(&self) -> Result<Self, LoadError> {
        self.served_by(Serving::Graph)
    }

    #[doc(hidden)]
    pub fn served_by(&self, serving: Serving) -> Result<Self, LoadError> {
        let evaluator = in_default_float_mode(|| {
            Evaluator::new(self.problem(), &self.weights, &self.graph, serving)
        });
        Ok(Self { evaluator: evaluator.map_err(LoadError::Malformed)?, ..self.clone() })
    }

    /// What the file's graph computes for one row of its inputs, as bsnn serves it: the graph's outputs in
    /// order, or NaN outside the box.
    ///
    /// # Panics
    /// If `inputs` is not as long as the graph's list of inputs.
    pub fn evaluate(&self, instructions: Instructions, inputs: &[f64]) -> Vec<f64> {
        let (problem, (input_names, output_names)) = (self.problem(), self.problem().signature());
        assert_eq!(inputs.len(), input_names.len(), "the inputs are {input_names:?}");
        in_default_float_mode(|| {
            let (task, width, admitted) = match self.family().role() {
                Role::Policy => {
                    (Task::Value, output_names.len(), problem.admit_inputs(inputs).is_ok())
                }
                Role::Surface { .. } | Role::Dynamics => {
                    (Task::Greeks, Task::Greeks.outputs().len(), inputs[0].abs() == 1.0)
                }
            };
            let mut outputs = vec![f64::NAN; width];
            self.evaluator.run(instructions, task, Rows::One(inputs, &mut outputs));
            outputs.truncate(output_names.len());
            if !admitted || outputs[0].is_nan() {
                outputs.fill(f64::NAN);
            }
            outputs
        })
    }

    #[doc(hidden)]
    #[inline]
    pub fn evaluator(&self) -> &Evaluator {
        &self.evaluator
    }

    /// The revision of its family's formula that it was trained under.
    pub fn revision(&self) -> u32 {
        self.revision
    }

    /// The box, the training config and the certificate.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// The family and its box.
    #[inline]
    pub fn problem(&self) -> &Problem {
        &self.metadata.problem
    }

    /// What the model answers.
    pub fn family(&self) -> Family {
        self.problem().family()
    }

    /// What an engine knows it by: its family, or for a model of your own the name in its config.
    pub fn name(&self) -> &str {
        self.dynamics().map_or(self.family().name(), |own| &own.name)
    }

    /// For a model of your own, its equations and its parameters.
    #[inline]
    pub fn dynamics(&self) -> Option<&DynamicsBox> {
        self.problem().any_domain().downcast_ref()
    }

    /// The SHA-256, in hexadecimal, of all but the last 64 bytes of the file.
    pub fn checksum(&self) -> &str {
        &self.checksum
    }

    /// The networks.
    pub fn weights(&self) -> &Weights {
        &self.weights
    }

    fn domain(&self) -> serde_json::Map<String, serde_json::Value> {
        self.problem().json().and_then(|text| serde_json::from_str(&text)).unwrap_or_default()
    }

    /// The ranges of the box, by name.
    pub fn ranges(&self) -> BTreeMap<String, Range> {
        let range = |(name, range)| Some((name, serde_json::from_value(range).ok()?));
        in_default_float_mode(|| self.domain().into_iter().filter_map(range).collect())
    }

    /// The model's description as a JSON object.
    pub fn to_json(&self) -> String {
        let Metadata { config, seed, certificate, .. } = &self.metadata;
        in_default_float_mode(|| {
            let description = serde_json::json!({
                "family": self.family(),
                "format": FORMAT_VERSION,
                "revision": self.revision,
                "checksum": self.checksum,
                "box": self.domain(),
                "seed": seed,
                "config": config,
                "certificate": certificate,
            });
            description.to_string()
        })
    }
}
