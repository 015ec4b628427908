//! The parameters of a model that a user has written down.

use crate::{Error, ensure};

/// The most parameters of a model of your own, its factor included.
pub const MAX_PARAMETERS: usize = 10;
/// The bytes of a model's name, with the zero that ends it.
pub const NAME_SIZE: usize = 32;

/// Which model of your own prices an option, and at what parameters.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Parameters {
    /// The name that its config gave the model, padded with zeros.
    pub model: [std::ffi::c_char; NAME_SIZE],
    /// The parameters, in the order that the model gives, which is that of the alphabet. The rest are zero.
    pub values: [f64; MAX_PARAMETERS],
}

impl Parameters {
    /// Fails if no model can have so long a name or so many parameters.
    pub fn new(model: &str, values: &[f64]) -> Result<Self, Error> {
        ensure(model.len() < NAME_SIZE, Error::UnknownModel)?;
        let mut parameters = Self::default();
        parameters.model.iter_mut().zip(model.bytes()).for_each(|(to, byte)| *to = byte as _);
        let room = parameters.values.get_mut(..values.len()).ok_or(Error::InvalidParameters)?;
        room.copy_from_slice(values);
        Ok(parameters)
    }

    /// Whether they are for the model of this name. Bytes after the first zero do not count.
    #[inline]
    pub fn are_for(&self, model: &str) -> bool {
        self.model.get(model.len()) == Some(&0)
            && self
                .model
                .iter()
                .zip(model.bytes())
                .all(|(own, byte)| *own == byte as std::ffi::c_char)
    }
}
