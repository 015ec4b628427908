//! What is kept of a solve: its values along the spot, at today's factor.

use bsnn_core::number::{Arithmetic, Jet};

use super::field::Field;
use super::grid::{Axis, Grid};

/// At one spot: the price, delta, gamma, the derivative against the factor, and theta.
pub type Reading = [f64; 5];

/// The reading with no error of second order, from those on a grid and on one twice as fine.
pub fn extrapolated(coarse: &Reading, fine: &Reading) -> Reading {
    std::array::from_fn(|k| fine[k] + (fine[k] - coarse[k]) / 3.0)
}

/// At one time and factor, each node's value and its derivative against the factor.
pub(super) struct Cut {
    /// A node's spot at that time, over its spot at expiry.
    shrink: f64,
    values: Vec<[f64; 2]>,
}

impl Cut {
    /// From a cubic in the factor. The field's values are `weight` times the option's.
    pub fn new(grid: &Grid, field: &Field, factor: f64, shrink: f64, weight: f64) -> Self {
        let (first, along) =
            grid.factors.weights::<_, 4>(Jet::<f64, 1, 0>::variable(factor, 0), factor);
        let at = |node: usize| {
            let near = &field.row(node).as_flattened()[first..];
            let sum = (1..4).fold(along[0] * near[0], |sum, k| sum + along[k] * near[k]);
            [sum.value / weight, sum.slope(0) / weight]
        };
        Self { shrink, values: (0..grid.spots.nodes.len()).map(at).collect() }
    }

    /// From a quintic through the nearest nodes. It has no theta.
    fn at(&self, axis: &Axis, spot: f64) -> Reading {
        let moving = Jet::<f64, 1, 1>::variable(spot, 0) * self.shrink.recip();
        let (first, across) = axis.weights::<_, 6>(moving, spot / self.shrink);
        let [price, by_factor] = [0, 1].map(|part| {
            let terms = across.iter().zip(&self.values[first..]);
            terms.fold(moving.constant(0.0), |sum, (weight, node)| sum + *weight * node[part])
        });
        [price.value, price.slope(0), price.second(), by_factor.value, f64::NAN]
    }
}

/// A solution that can be read at any spot.
pub struct Section {
    pub(super) axis: Axis,
    pub(super) today: Cut,
    /// `gap` years from now, and as long ago, for theta.
    pub(super) around: [Cut; 2],
    pub(super) gap: f64,
}

impl Section {
    /// The nodes' spots today, rising.
    pub fn spots(&self) -> impl DoubleEndedIterator<Item = f64> {
        self.axis.nodes.iter().map(|node| node * self.today.shrink)
    }

    pub fn price(&self, spot: f64) -> f64 {
        self.today.at(&self.axis, spot)[0]
    }

    pub fn at(&self, spot: f64) -> Reading {
        let [later, earlier] = self.around.each_ref().map(|cut| cut.at(&self.axis, spot)[0]);
        let [price, delta, gamma, by_factor, _] = self.today.at(&self.axis, spot);
        [price, delta, gamma, by_factor, (later - earlier) / (2.0 * self.gap)]
    }
}
