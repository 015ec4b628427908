//! Model families, and the two ways to run a model on SIMD lanes.
//!
//! A [`family`] writes its formula once. `fused` compiles that into machine code, for files of the
//! family's current revision. [`graph`] records it for the trainer, and runs any file from the graph that
//! the file holds. An [`Evaluator`] is a model ready to run either way.

#![allow(clippy::needless_range_loop, reason = "as in bsnn-core")]
#![forbid(unsafe_code)]

mod closed_form;
mod evaluator;
pub mod family;
mod fused;
pub mod graph;
mod weights;

pub use closed_form::closed_form;
pub use evaluator::{Evaluator, Serving};
pub use fused::{BLOCK, Kernel, Rows};
pub use weights::{Dense, Weights};
