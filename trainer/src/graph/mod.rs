//! A recorded formula, run on Burn tensors to train or written out as ONNX.

mod on_burn;
mod onnx;

pub use bsnn::graph::{Depth, Graph};
pub use on_burn::{OnBurn, Tap, column, device, to_vec};
pub use onnx::model_file;
