//! Model files: reading them with tract, and the checks that a file must pass to be served.

mod certificate;
mod checksum;
mod evaluate;
mod graph;
mod metadata;
mod probe;
#[cfg(feature = "shipped-models")]
mod shipped;
mod weights;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

pub use certificate::{Certificate, Errors};
pub use checksum::seal;
pub use metadata::{FORMAT_VERSION, Metadata};
pub use weights::{Dense, Weights};

use crate::family::{Family, Problem, Range};
use crate::kernel::{Kernel, Layer};
use crate::number::Instructions;
use graph::{Document, Graph};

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
}

/// A trained network with its box and certificate.
#[derive(Clone, Debug)]
pub struct Model {
    metadata: Metadata,
    checksum: String,
    weights: Weights,
    /// The same, laid out for the kernel: the trained network, then the frozen one.
    layers: [Vec<Layer>; 2],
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
    /// agrees with the kernel.
    pub fn from_bytes(file: &[u8]) -> Result<Self, LoadError> {
        let (model, graph) = Self::parse(file)?;
        probe::compare(&model, graph)?;
        Ok(model)
    }

    fn parse(file: &[u8]) -> Result<(Self, Graph), LoadError> {
        if file.len() > MAX_FILE_BYTES {
            return Err(LoadError::TooLarge);
        }
        let checksum = checksum::verify(file)?;
        let document = Document::decode(file)?;
        let metadata = Metadata::from_entries(&document.metadata())?;
        let graph = document.graph()?;
        Ok((Self { checksum, ..Self::from_weights(metadata, graph.weights()?)? }, graph))
    }

    /// A model that has no file yet, and so no checksum: what the trainer certifies.
    #[doc(hidden)]
    pub fn from_weights(metadata: Metadata, weights: Weights) -> Result<Self, LoadError> {
        weights.check(&metadata.problem).map_err(LoadError::Malformed)?;
        let layers = [&weights.layers, &weights.frozen].map(|layers| {
            layers.iter().map(|layer| Layer::new(&layer.weights, &layer.bias)).collect()
        });
        Ok(Self { metadata, checksum: String::new(), weights, layers })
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

    /// The SHA-256, in hexadecimal, of all but the last 64 bytes of the file.
    pub fn checksum(&self) -> &str {
        &self.checksum
    }

    /// The networks.
    pub fn weights(&self) -> &Weights {
        &self.weights
    }

    /// The ranges of the box, by name.
    pub fn ranges(&self) -> BTreeMap<String, Range> {
        let serde_json::Value::Object(entries) = serde_json::json!(self.problem()) else {
            return BTreeMap::new();
        };
        entries
            .into_iter()
            .filter_map(|(name, range)| Some((name, serde_json::from_value(range).ok()?)))
            .collect()
    }

    /// The model's description as a JSON object.
    pub fn to_json(&self) -> String {
        let Metadata { problem, config, seed, certificate } = &self.metadata;
        let description = serde_json::json!({
            "family": self.family(),
            "format": FORMAT_VERSION,
            "revision": self.family().revision(),
            "checksum": self.checksum,
            "box": problem,
            "seed": seed,
            "config": config,
            "certificate": certificate,
        });
        description.to_string()
    }

    #[inline]
    pub(crate) fn kernel(&self, instructions: Instructions) -> Kernel<'_> {
        Kernel { instructions, layers: &self.layers[0], frozen: &self.layers[1] }
    }
}
