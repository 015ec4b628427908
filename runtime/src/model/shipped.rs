//! The models compiled into the library.

use std::sync::{Arc, OnceLock};

use super::Model;
use crate::family::Family;

impl Model {
    /// The compiled-in file of a family.
    pub fn shipped_file(family: Family) -> &'static [u8] {
        match family {
            Family::European => include_bytes!("../../models/european.onnx"),
            Family::American => include_bytes!("../../models/american.onnx"),
            Family::LogUtility => include_bytes!("../../models/log_utility.onnx"),
            Family::PowerUtility => include_bytes!("../../models/power_utility.onnx"),
            Family::ExponentialUtility => include_bytes!("../../models/exponential_utility.onnx"),
            Family::Hedging => include_bytes!("../../models/hedging.onnx"),
            Family::HestonEuropean => include_bytes!("../../models/heston_european.onnx"),
            Family::HestonAmerican => include_bytes!("../../models/heston_american.onnx"),
        }
    }

    /// The compiled-in model of a family, read once for each process. A test runs the probe that
    /// [`Model::from_bytes`] would, so it is not repeated here.
    pub fn shipped(family: Family) -> Arc<Self> {
        static MODELS: [OnceLock<Arc<Model>>; Family::ALL.len()] =
            [const { OnceLock::new() }; Family::ALL.len()];
        let read = || {
            Arc::new(
                Self::parse(Self::shipped_file(family)).expect("the shipped models are tested").0,
            )
        };
        Arc::clone(MODELS[family as usize].get_or_init(read))
    }
}
