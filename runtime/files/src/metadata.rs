//! The `bsnn.*` entries of a model file's ONNX metadata.

use super::{Certificate, LoadError};
use bsnn_kernel::family::{Family, Problem};

/// The version of the file format that this library writes.
pub const FORMAT_VERSION: u32 = 1;

/// What a model file says about itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Metadata {
    /// The family and its box.
    pub problem: Problem,
    /// The TOML that trained the model.
    pub config: String,
    /// The seed that trained it.
    pub seed: u64,
    /// Its measured errors.
    pub certificate: Certificate,
}

impl Metadata {
    /// The entries to store, as keys and values.
    pub fn entries(&self) -> serde_json::Result<Vec<(String, String)>> {
        let family = self.problem.family();
        let entries = [
            ("format", FORMAT_VERSION.to_string()),
            ("family", family.to_string()),
            ("revision", family.revision().to_string()),
            ("box", self.problem.json()?),
            ("config", self.config.clone()),
            ("seed", self.seed.to_string()),
            ("certificate", serde_json::to_string(&self.certificate)?),
        ];
        Ok(entries.into_iter().map(|(key, value)| (format!("bsnn.{key}"), value)).collect())
    }

    /// The metadata, and the revision of the formula that the file was trained under.
    pub(super) fn from_entries(entries: &[crate::onnx::Entry]) -> Result<(Self, u32), LoadError> {
        let malformed = |key: &str, why: &dyn std::fmt::Display| {
            LoadError::Malformed(format!("metadata bsnn.{key}: {why}"))
        };
        let text = |key: &str| {
            let entry = entries.iter().find(|entry| entry.key.strip_prefix("bsnn.") == Some(key));
            entry.map(|entry| &*entry.value).ok_or_else(|| malformed(key, &"missing"))
        };
        let number = |key: &str| text(key)?.parse::<u64>().map_err(|error| malformed(key, &error));

        let format = number("format")?;
        if format != u64::from(FORMAT_VERSION) {
            return Err(LoadError::Newer(format!(
                "it is in format {format}, and this version reads format {FORMAT_VERSION}"
            )));
        }
        let name = text("family")?;
        let family = Family::named(name)
            .ok_or_else(|| LoadError::Newer(format!("its family {name:?} is unknown")))?;
        let (revision, known) = (number("revision")?, family.revision());
        if revision > u64::from(known) {
            return Err(LoadError::Newer(format!(
                "it uses revision {revision} of the {family} formula, and this version has revision {known}"
            )));
        }
        let domain = &mut serde_json::Deserializer::from_str(text("box")?);
        let metadata = Self {
            problem: family.with_box(domain).map_err(|error| malformed("box", &error))?,
            config: text("config")?.to_owned(),
            seed: number("seed")?,
            certificate: serde_json::from_str(text("certificate")?)
                .map_err(|error| malformed("certificate", &error))?,
        };
        Ok((metadata, revision as u32))
    }
}
