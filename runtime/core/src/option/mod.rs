//! Options as numbers: payoffs, Greeks, Black's formula and Heston's parameters.

mod black;
mod greeks;
mod heston;
mod payoff;
mod vanilla;

pub use black::Black;
pub use greeks::Greeks;
pub use heston::{Heston, HestonOption};
pub use payoff::Payoff;
pub use vanilla::{ScaledPut, Vanilla};
