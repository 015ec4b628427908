//! Option prices, Greeks and portfolio policies from small certified networks, with closed forms
//! and classical solvers behind them.
//!
//! ```
//! use bsnn::{Contract, Engine, Exercise, Market, OptionType};
//!
//! let engine = Engine::new();
//! let put = Contract { option_type: OptionType::Put, exercise: Exercise::American, strike: 40.0, expiry: 1.0 };
//! let market = Market { spot: 36.0, rate: 0.06, vol: 0.2, ..Market::default() };
//! assert!((engine.price(&put, &market)? - 4.4867).abs() < 1e-3);
//! # Ok::<(), bsnn::Error>(())
//! ```
//!
//! The modules are layers, each using only those before it: `error`, [`number`], [`family`],
//! `kernel`, [`model`], `solver`, `engine`, [`backtest`], [`ffi`]. The first three public ones are
//! there for the trainer, and may change in any release.

// Loops over small arrays are written with indices: an iterator adaptor's closure may not be inlined,
// and would then be compiled without the vector instructions.
#![allow(clippy::needless_range_loop)]
#![deny(unsafe_code)]

pub mod backtest;
mod engine;
mod error;
pub mod family;
pub mod ffi;
mod kernel;
pub mod model;
pub mod number;
mod solver;

pub use engine::{
    Allocation, Band, Calibration, Contract, Engine, Exercise, Hedger, Investor, MAX_QUOTES,
    Market, Method, Observed, OptionType, Quote, QuoteFit, Quoted, Row, Sensitivities, SolverUse,
    Utility,
};
pub use error::Error;
pub use family::Family;
pub use model::{LoadError, Model};
pub use number::{Greeks, Heston, Instructions};
pub use solver::{Dividend, MAX_DIVIDENDS};
