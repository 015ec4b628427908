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
//! [`Engine`] answers every query. The modules [`number`], [`option`], [`family`], [`graph`] and [`model`]
//! are there for the trainer, and may change in any release.

#![deny(unsafe_code)]

pub mod backtest;
mod engine;
pub mod ffi;

pub use bsnn_core::number::Instructions;
pub use bsnn_core::option::{Greeks, Heston, MAX_PARAMETERS, Parameters};
pub use bsnn_core::{
    Cause, Dividend, Error, Input, MAX_DIVIDENDS, MAX_POINTS, Output, Point, Range, Unit, Values,
    in_default_float_mode, number, option,
};
pub use bsnn_files as model;
pub use bsnn_files::{LoadError, Model};
pub use bsnn_kernel::family::Family;
pub use bsnn_kernel::{families, family, graph};
pub use engine::{
    Action, Allocation, Band, Book, BookBand, Calibration, Contract, Engine, Evaluation, Exercise,
    Forward, Hedger, Investor, Leg, MAX_LEGS, MAX_QUOTES, MAX_REFINEMENT, MAX_SCENARIOS, Market,
    Method, Observed, OptionType, ParameterFit, Position, PositionRisk, Quote, QuoteFit, Quoted,
    Row, Scenarios, Sensitivities, SolverUse, Trading, TwoSided, Unknown, Utility, risk_aversion,
};
#[doc(hidden)]
pub use engine::{Motion, summarise};
