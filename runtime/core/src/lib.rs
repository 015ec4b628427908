//! What every layer of bsnn shares: numbers, options as numbers, and the tables of inputs, outputs
//! and statuses.

// Loops over small arrays are written with indices: an iterator adaptor's closure may not be inlined,
// and would then be compiled without the vector instructions.
#![allow(clippy::needless_range_loop)]
#![deny(unsafe_code)]

mod carry;
mod error;
mod float_mode;
mod input;
pub mod number;
pub mod option;
mod output;
mod range;

pub use carry::{Dividend, MAX_DIVIDENDS, MAX_POINTS, Point};
pub use error::{Cause, Error, ensure};
pub use float_mode::in_default_float_mode;
pub use input::{Input, Unit};
pub use output::{Output, Task, Values};
pub use range::Range;
