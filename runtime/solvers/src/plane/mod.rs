//! Finite differences in the spot and one more factor, such as Heston's variance. A model chooses the nodes
//! and gives the equation's terms at each.

mod adi;
mod grid;
mod roll;

pub use adi::{Operator, Terms};
pub use grid::{Axis, Grid, Spacing};
pub use roll::{Reading, Roll, extrapolated, growth};
