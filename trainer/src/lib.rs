//! Trains bsnn's models with Burn, certifies them, and exports them to ONNX.
//!
//! [`config`] says what to train. `families` holds each one's equation or utility, recorded as a
//! [`graph`] and minimised by an `optimiser`. [`certify`] measures the result, `report` plots it, and
//! [`run`] joins these up.

pub mod books;
pub mod certify;
pub mod config;
pub mod families;
mod files;
pub mod graph;
mod optimiser;
pub mod random;
mod report;
pub mod run;
mod training;
pub mod wealth;
pub mod weights;
