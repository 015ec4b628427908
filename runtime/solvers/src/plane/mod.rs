//! Finite differences in the spot and one more factor, such as Heston's variance. A model chooses the nodes
//! and gives the equation's terms at each.

mod adi;
mod field;
mod grid;
mod roll;
mod section;

pub use adi::{Operator, Terms};
pub use grid::{Axis, Grid, Spacing};
pub use roll::{Roll, carried};
pub use section::{Reading, Section, extrapolated};
