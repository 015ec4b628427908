//! An option's values on a grid, as a function of the spot.

use super::plan::{SAMPLES, Stage};
use bsnn_core::number::Arithmetic;

/// The values as a stage begins.
pub struct Curve {
    /// The cubic in S that spans each cell, through that cell's nodes and their neighbours. Being in
    /// S, it is exact for the linear tails.
    cells: Vec<Cubic>,
    /// The value if the spot is zero.
    at_zero: f64,
}

/// A cubic in Newton's form.
struct Cubic {
    knots: [f64; 3],
    differences: [f64; 4],
}

impl Cubic {
    #[inline(always)]
    fn at<T: Arithmetic>(&self, spot: T) -> T {
        let ([x0, x1, x2], [c0, c1, c2, c3]) = (self.knots, self.differences);
        (spot - x0) * ((spot - x1) * ((spot - x2) * c3 + c2) + c1) + c0
    }
}

impl Curve {
    /// `values` stand at `spots` × `scale`.
    pub fn new(spots: &[f64], scale: f64, values: &[f64], at_zero: f64) -> Self {
        let divided = |lower: &[f64], order: usize| -> Vec<f64> {
            let spans = spots.iter().zip(&spots[order..]);
            lower
                .iter()
                .zip(&lower[1..])
                .zip(spans)
                .map(|((a, b), (from, to))| (b - a) / ((to - from) * scale))
                .collect()
        };
        let first = divided(values, 1);
        let second = divided(&first, 2);
        let third = divided(&second, 3);
        let cell = |j: usize| Cubic {
            knots: [spots[j] * scale, spots[j + 1] * scale, spots[j + 2] * scale],
            differences: [values[j], first[j], second[j], third[j]],
        };
        let mut cells: Vec<_> = (0..third.len()).map(cell).collect();
        // Above the grid, the line through its last two nodes.
        let (top, slope) = (spots.len() - 2, first[first.len() - 1]);
        cells.push(Cubic {
            knots: [spots[top] * scale; 3],
            differences: [values[top], slope, 0.0, 0.0],
        });
        Self { cells, at_zero }
    }

    /// The value at `spot`, which is `position` or a jet on it. The search starts at `cell`, so
    /// rising spots can share one.
    #[inline(always)]
    pub fn at<T: Arithmetic>(&self, spot: T, position: f64, cell: &mut usize) -> T {
        let lowest = &self.cells[0];
        if position < lowest.knots[0] {
            return spot * ((lowest.differences[0] - self.at_zero) / lowest.knots[0])
                + self.at_zero;
        }
        while *cell + 1 < self.cells.len() && position > self.cells[*cell].knots[2] {
            *cell += 1;
        }
        self.cells[*cell].at(spot)
    }
}

/// The transpose of cubic interpolation from nodes to samples: each node's weights for the samples
/// within two cells of it. It leaves a cubic as it is, and gives a kink its fair weight.
const FILTER: [f64; 4 * SAMPLES] = {
    let mut weights = [0.0; 4 * SAMPLES];
    let mut k = 0;
    while k < weights.len() {
        let x = (k as f64 / SAMPLES as f64 - 2.0).abs();
        let outer = if x < 1.0 { (x + 1.0) / 2.0 } else { (3.0 - x) / 6.0 };
        weights[k] = (x - 1.0) * (x - 2.0) * outer / SAMPLES as f64;
        k += 1;
    }
    weights
};

/// Values for a stage's nodes from a function that may have kinks. It is called on rising spots.
#[inline(always)]
pub fn project(stage: &Stage, mut value: impl FnMut(f64) -> f64) -> Vec<f64> {
    let ratio = (stage.spacing / SAMPLES as f64).exp();
    let mut spot = stage.spots[0] * (-2.0 * stage.spacing).exp();
    let mut samples = vec![0.0; (stage.spots.len() + 3) * SAMPLES];
    for sample in &mut samples {
        *sample = value(spot);
        spot *= ratio;
    }
    // On S itself the filter is off by spacing⁴/65. Taking that out keeps the forward exact.
    let offsets = (0..FILTER.len()).map(|k| (k as f64 / SAMPLES as f64 - 2.0) * stage.spacing);
    let bias: f64 = offsets.zip(FILTER).map(|(offset, weight)| weight * offset.exp_m1()).sum();
    let mut filter = FILTER;
    if stage.spacing > 1e-3 {
        let correction = bias / (2.0 * stage.spacing.cosh() - 2.0);
        for (cell, weight) in [(1, -1.0), (2, 2.0), (3, -1.0)] {
            filter[cell * SAMPLES] += weight * correction;
        }
    }
    let mut values = vec![0.0; stage.spots.len()];
    for (j, value) in values.iter_mut().enumerate() {
        let mut sums = [0.0; SAMPLES];
        for (k, sample) in samples[j * SAMPLES..][..filter.len()].iter().enumerate() {
            sums[k % SAMPLES] += filter[k] * sample;
        }
        *value = sums.iter().sum();
    }
    values
}
