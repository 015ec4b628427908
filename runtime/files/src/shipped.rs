//! The models compiled into the library.

use std::sync::{Arc, OnceLock};

use bsnn_core::in_default_float_mode;
use bsnn_kernel::family::Family;

use crate::Model;

impl Model {
    /// The compiled-in file of a family.
    ///
    /// # Panics
    /// If it is not one of [`Family::SHIPPED`].
    pub fn shipped_file(family: Family) -> &'static [u8] {
        bsnn_models::FILES[family as usize]
    }

    /// The compiled-in model of the family with this name.
    pub fn shipped_named(name: &str) -> Result<Arc<Self>, String> {
        match name.parse()? {
            family if Family::SHIPPED.contains(&family) => Ok(Self::shipped(family)),
            family => Err(format!("no {family} model is compiled in: give the path of its file")),
        }
    }

    /// The compiled-in model of a family, read once for each process. A test runs the probe that
    /// [`Model::from_bytes`] would, so it is not repeated here.
    ///
    /// # Panics
    /// If the family is not one of [`Family::SHIPPED`].
    pub fn shipped(family: Family) -> Arc<Self> {
        static MODELS: [OnceLock<Arc<Model>>; Family::SHIPPED.len()] =
            [const { OnceLock::new() }; Family::SHIPPED.len()];
        let parse =
            || Self::parse(Self::shipped_file(family)).expect("the shipped models are tested");
        let read = || Arc::new(in_default_float_mode(parse));
        Arc::clone(MODELS[family as usize].get_or_init(read))
    }
}
