//! Time steps for the Heston equation: the modified Craig-Sneyd splitting (in 't Hout and Foulon 2010),
//! with Ikonen and Toivanen's (2009) multiplier for early exercise.
//!
//! A field holds a value for each node, with the variance running fastest.

use super::grid::{Grid, Stencil};
use crate::number::HestonOption;

/// The least weight on the implicit parts for which the scheme is stable with a mixed derivative.
const IMPLICIT: f64 = 1.0 / 3.0;

/// The equation's terms on a grid.
pub struct Operator<'a> {
    grid: &'a Grid,
    /// The three diagonals of the terms in S, each a field.
    along_spot: [Vec<f64>; 3],
    /// The three diagonals of the terms in v, which are the same at every spot.
    along_variance: [Vec<f64>; 3],
    /// ρξv·∂/∂v, likewise.
    mixed: [Vec<f64>; 3],
}

/// The operator's mixed, spot and variance parts applied to a field.
pub type Parts = [Vec<f64>; 3];

fn diagonals(stencils: impl Iterator<Item = Stencil> + Clone) -> [Vec<f64>; 3] {
    [0, 1, 2].map(|k| stencils.clone().map(|stencil| stencil[k]).collect())
}

/// Multiplies by a tridiagonal matrix whose neighbours lie `stride` apart.
#[inline(always)]
fn multiply([lower, middle, upper]: &[Vec<f64>; 3], stride: usize, from: &[f64], to: &mut [f64]) {
    to.iter_mut().zip(middle).zip(from).for_each(|((to, weight), from)| *to = weight * from);
    to[stride..]
        .iter_mut()
        .zip(&lower[stride..])
        .zip(from)
        .for_each(|((to, weight), from)| *to += weight * from);
    to.iter_mut()
        .zip(upper)
        .zip(&from[stride..])
        .for_each(|((to, weight), from)| *to += weight * from);
}

/// I − weight × a tridiagonal matrix, factored by Thomas's algorithm.
struct Factors {
    stride: usize,
    lower: Vec<f64>,
    pivots: Vec<f64>,
    upper: Vec<f64>,
}

impl Factors {
    #[inline(always)]
    fn new([lower, middle, upper]: &[Vec<f64>; 3], stride: usize, weight: f64) -> Self {
        let scaled =
            |diagonal: &[f64]| diagonal.iter().map(|entry| -weight * entry).collect::<Vec<_>>();
        let (mut lower, mut pivots, mut upper) = (scaled(lower), scaled(middle), scaled(upper));
        let mut before = vec![0.0; stride];
        for ((lower, pivots), upper) in
            lower.chunks_mut(stride).zip(pivots.chunks_mut(stride)).zip(upper.chunks_mut(stride))
        {
            for (((lower, pivot), upper), before) in
                lower.iter_mut().zip(pivots).zip(upper).zip(&mut before)
            {
                *pivot = 1.0 / (1.0 + *pivot - *lower * *before);
                (*lower, *upper) = (*lower * *pivot, *upper * *pivot);
                *before = *upper;
            }
        }
        Self { stride, lower, pivots, upper }
    }

    /// Solves along the spot, for all variances at once.
    #[inline(always)]
    fn solve_across_rows(&self, field: &mut [f64]) {
        field.iter_mut().zip(&self.pivots).for_each(|(value, pivot)| *value *= pivot);
        for start in (self.stride..field.len()).step_by(self.stride) {
            let (done, row) = field[start - self.stride..].split_at_mut(self.stride);
            row.iter_mut()
                .zip(done)
                .zip(&self.lower[start..])
                .for_each(|((value, before), lower)| *value -= lower * *before);
        }
        for start in (0..field.len() - self.stride).step_by(self.stride).rev() {
            let (row, done) = field[start..].split_at_mut(self.stride);
            row.iter_mut()
                .zip(done)
                .zip(&self.upper[start..])
                .for_each(|((value, after), upper)| *value -= upper * *after);
        }
    }

    /// Solves along the variance. Rows are the inner loop, so that no step waits on the one before.
    #[inline(always)]
    fn solve_within_rows(&self, field: &mut [f64]) {
        let width = self.pivots.len();
        for block in field.chunks_mut(16 * width) {
            block.chunks_exact_mut(width).for_each(|row| {
                row.iter_mut().zip(&self.pivots).for_each(|(value, pivot)| *value *= pivot)
            });
            for j in 1..width {
                block.chunks_exact_mut(width).for_each(|row| row[j] -= self.lower[j] * row[j - 1]);
            }
            for j in (1..width).rev() {
                block
                    .chunks_exact_mut(width)
                    .for_each(|row| row[j - 1] -= self.upper[j - 1] * row[j]);
            }
        }
    }
}

/// A solution on its way back from expiry.
pub struct State {
    pub values: Vec<f64>,
    /// What it costs, per year, to hold each node at the payoff: positive where the option is exercised.
    pub multiplier: Vec<f64>,
    first: Parts,
    second: Parts,
    explicit: Vec<f64>,
    trial: Vec<f64>,
}

impl State {
    pub fn new(values: Vec<f64>) -> Self {
        let zeros = || vec![0.0; values.len()];
        Self {
            multiplier: zeros(),
            first: [zeros(), zeros(), zeros()],
            second: [zeros(), zeros(), zeros()],
            explicit: zeros(),
            trial: zeros(),
            values,
        }
    }
}

impl<'a> Operator<'a> {
    /// `carry` is the rate at which the spot drifts across the grid.
    pub fn new(grid: &'a Grid, option: &HestonOption<f64>, carry: f64) -> Self {
        let (rate, Grid { spots, variances }) = (option.terms.rate, grid);
        let at_spot = |i: usize| {
            variances.nodes.iter().map(move |v| {
                spots.operator(
                    i,
                    0.5 * v * spots.nodes[i].powi(2),
                    carry * spots.nodes[i],
                    0.5 * rate,
                )
            })
        };
        let each_variance = || variances.nodes.iter().enumerate();
        let drift = |v: f64| option.mean_reversion * (option.long_variance - v);
        Self {
            grid,
            along_spot: diagonals((0..spots.nodes.len()).flat_map(at_spot)),
            along_variance: diagonals(each_variance().map(|(j, &v)| {
                variances.operator(j, 0.5 * option.vol_of_vol.powi(2) * v, drift(v), 0.5 * rate)
            })),
            mixed: diagonals(each_variance().map(|(j, v)| {
                variances.slope[j].map(|weight| option.correlation * option.vol_of_vol * v * weight)
            })),
        }
    }

    #[inline(always)]
    fn apply(&self, field: &[f64], [mixed, along_spot, along_variance]: &mut Parts) {
        let (spots, width) = (&self.grid.spots, self.grid.variances.nodes.len());
        // `along_spot` first holds ρξv·∂/∂v, from which the mixed term follows.
        for ((row, to), tilt) in field
            .chunks(width)
            .zip(along_variance.chunks_mut(width))
            .zip(along_spot.chunks_mut(width))
        {
            multiply(&self.along_variance, 1, row, to);
            multiply(&self.mixed, 1, row, tilt);
        }
        for i in 1..spots.nodes.len() - 1 {
            let [a, b, c] = spots.slope[i].map(|weight| weight * spots.nodes[i]);
            let tilts = along_spot[(i - 1) * width..]
                .iter()
                .zip(&along_spot[i * width..])
                .zip(&along_spot[(i + 1) * width..]);
            mixed[i * width..][..width]
                .iter_mut()
                .zip(tilts)
                .for_each(|(to, ((x, y), z))| *to = a * x + b * y + c * z);
        }
        multiply(&self.along_spot, width, field, along_spot);
    }

    /// The change in each node's value per year of passing time.
    pub fn theta(&self, state: &mut State) -> Vec<f64> {
        self.apply(&state.values, &mut state.first);
        let [a, b, c] = &state.first;
        (0..a.len())
            .map(|n| if state.multiplier[n] > 0.0 { 0.0 } else { -(a[n] + b[n] + c[n]) })
            .collect()
    }

    /// Goes back by `step` years. `floors` is what exercise pays at each spot.
    #[inline(always)]
    pub fn step_back(&self, state: &mut State, step: f64, floors: &[f64]) {
        let (width, size, weight) =
            (self.grid.variances.nodes.len(), state.values.len(), IMPLICIT * step);
        let (in_spot, in_variance) = (
            Factors::new(&self.along_spot, width, weight),
            Factors::new(&self.along_variance, 1, weight),
        );
        let State { values, multiplier, first, second, explicit, trial } = state;
        self.apply(values, first);
        let [mixed, along_spot, along_variance] =
            [&first[0][..size], &first[1][..size], &first[2][..size]];
        let (values, multiplier, explicit, trial) = (
            &mut values[..size],
            &mut multiplier[..size],
            &mut explicit[..size],
            &mut trial[..size],
        );
        for n in 0..size {
            explicit[n] =
                values[n] + step * (mixed[n] + along_spot[n] + along_variance[n] + multiplier[n]);
        }
        for pass in 0..2 {
            if pass == 1 {
                self.apply(trial, second);
                let [new_mixed, new_spot, new_variance] =
                    [&second[0][..size], &second[1][..size], &second[2][..size]];
                for n in 0..size {
                    let others = new_spot[n] - along_spot[n] + new_variance[n] - along_variance[n];
                    explicit[n] +=
                        0.5 * step * (new_mixed[n] - mixed[n]) + (0.5 * step - weight) * others;
                }
            }
            for n in 0..size {
                trial[n] = explicit[n] - weight * along_spot[n];
            }
            in_spot.solve_across_rows(trial);
            for n in 0..size {
                trial[n] -= weight * along_variance[n];
            }
            in_variance.solve_within_rows(trial);
        }
        for (((values, multiplier), trial), &floor) in values
            .chunks_mut(width)
            .zip(multiplier.chunks_mut(width))
            .zip(trial.chunks(width))
            .zip(floors)
        {
            for ((value, multiplier), trial) in values.iter_mut().zip(multiplier).zip(trial) {
                let held = trial - step * *multiplier;
                (*value, *multiplier) =
                    if held < floor { (floor, (floor - held) / step) } else { (held, 0.0) };
            }
        }
    }
}
