//! The engine through its Rust API, in one binary so that tract is linked once.

mod allocation;
mod batches;
mod books;
mod calibration;
mod cases;
mod curves;
mod forwards;
mod hedging;
mod heston;
mod host;
mod hostile;
mod implied_vol;
mod known_values;
mod listed;
mod model_files;
mod no_arbitrage;
mod outputs;
mod own;
mod released;
mod released_api;
mod repricing;
mod risk;
mod seams;
