//! Options as numbers: payoffs, Greeks, Black's formula and Heston's parameters.

mod black;
mod greeks;
mod heston;
mod parameters;
mod payoff;
mod vanilla;

pub use black::Black;
pub use greeks::Greeks;
pub use heston::{Heston, HestonOption};
pub use parameters::{MAX_PARAMETERS, NAME_SIZE, Parameters};
pub use payoff::Payoff;
pub use vanilla::{ScaledPut, Vanilla};
