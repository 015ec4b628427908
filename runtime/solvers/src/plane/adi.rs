//! Time steps: the modified Craig-Sneyd splitting (in 't Hout and Foulon 2010),
//! with Ikonen and Toivanen's (2009) multiplier λ for early exercise.
//!
//! With A the operator, A₀ its mixed part, and A₁ and A₂ its parts in the spot and the factor, a step of
//! Δ changes the values U by D:
//!
//! ```text
//! (1 − θΔA₂)(1 − θΔA₁)E = R = Δ(AU + λ)
//! (1 − θΔA₂)(1 − θΔA₁)D = R + Δ(½A₀ + (½ − θ)(A₁ + A₂))E
//! ```
//!
//! The solve along the spot comes last, and finds the new λ with the values by Brennan and Schwartz's
//! (1977) projection. So the exercise boundary does not lag a step behind.

use bsnn_core::number::{Arithmetic, Lanes, Real};
use bsnn_core::option::Vanilla;
use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::grid::{Grid, Stencil};

/// θ: the least weight on the implicit parts for which the scheme is stable with a mixed derivative.
const IMPLICIT: f64 = 1.0 / 3.0;
const LANES: usize = 8;
/// Rows that are solved along the factor together, so that no step waits on the one before.
const ROWS: usize = 8;

type Vector<S> = Lanes<S, f64x8<S>>;

/// A value for each node, in a row for each spot. Rows are padded to whole vectors, and there are
/// rows of zeros before and after, so that every node has neighbours to read.
#[derive(Clone)]
pub struct Field {
    values: Vec<f64>,
    width: usize,
}

impl Field {
    pub fn zeros(grid: &Grid) -> Self {
        let width = grid.factors.nodes.len().next_multiple_of(LANES);
        Self { values: vec![0.0; (grid.spots.nodes.len() + 2 + ROWS) * width], width }
    }

    pub fn row(&self, spot: usize) -> &[f64] {
        &self.values[(spot + 2) * self.width..][..self.width]
    }

    pub fn row_mut(&mut self, spot: usize) -> &mut [f64] {
        &mut self.values[(spot + 2) * self.width..][..self.width]
    }

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, at: usize) -> Vector<S> {
        Lanes { simd, vector: f64x8::from_slice(simd, &self.values[at..at + LANES]) }
    }

    #[inline(always)]
    fn store<S: Simd>(&mut self, at: usize, value: Vector<S>) {
        value.vector.store_slice(&mut self.values[at..at + LANES]);
    }
}

/// How the log spot and the factor move in a year, at one node.
#[derive(Clone, Copy)]
pub struct Terms {
    pub variance: f64,
    /// The factor's.
    pub drift: f64,
    pub factor_variance: f64,
    pub covariance: f64,
}

/// The equation's terms on a grid.
pub struct Operator {
    /// At each spot: the terms in S for each unit of variance, those that do not depend on it, and S·∂/∂S.
    at_spot: Vec<[Stencil; 3]>,
    /// For each vector of nodes: the variance, the three diagonals of the terms in the factor, and those of the
    /// covariance times its slope. One row serves every spot unless the terms depend on that.
    at_nodes: Vec<[[f64; LANES]; 7]>,
    /// How many vectors a row has, and how far it is from one spot's to the next's.
    vectors: usize,
    stride: usize,
    /// Whether the factor's own terms are the same at every spot.
    autonomous: bool,
    /// Whether exercise lies towards the low spots.
    put: bool,
}

/// A solution on its way back from expiry.
pub struct State {
    pub values: Field,
    /// What it costs, per year, to hold each node at the payoff: positive where the option is exercised.
    pub multiplier: Field,
    right: Field,
    change: Field,
    spare: Field,
    /// What elimination along the spot leaves beside the diagonal.
    beside: Field,
}

impl State {
    pub fn new(grid: &Grid) -> Self {
        let zeros = || Field::zeros(grid);
        Self {
            values: zeros(),
            multiplier: zeros(),
            right: zeros(),
            change: zeros(),
            spare: zeros(),
            beside: zeros(),
        }
    }
}

impl Operator {
    /// `carry` is the rate at which the spot drifts across the grid. `terms` takes a spot and a factor, and is
    /// asked at one spot alone unless they are `local`.
    pub fn new(
        Grid { spots, factors }: &Grid,
        option: &Vanilla<f64>,
        carry: f64,
        local: bool,
        mut terms: impl FnMut(f64, f64) -> Terms,
    ) -> Self {
        let decay = 0.5 * option.rate;
        let at_spot = spots.nodes.iter().enumerate().map(|(i, spot)| {
            [
                spots.operator(i, 0.5 * spot * spot, 0.0, 0.0),
                spots.operator(i, 0.0, carry * spot, decay),
                spots.slope[i].map(|weight| weight * spot),
            ]
        });
        let vectors = factors.nodes.len().div_ceil(LANES);
        let mut at_nodes =
            vec![[[0.0; LANES]; 7]; vectors * if local { spots.nodes.len() } else { 1 }];
        for (row, &spot) in at_nodes.chunks_mut(vectors).zip(&spots.nodes) {
            for (j, &factor) in factors.nodes.iter().enumerate() {
                let Terms { variance, drift, factor_variance, covariance } = terms(spot, factor);
                let [a, b, c] = factors.operator(j, 0.5 * factor_variance, drift, decay);
                let [d, e, f] = factors.slope[j].map(|weight| covariance * weight);
                row[j / LANES]
                    .iter_mut()
                    .zip([variance, a, b, c, d, e, f])
                    .for_each(|(lanes, term)| lanes[j % LANES] = term);
            }
        }
        Self {
            at_spot: at_spot.collect(),
            vectors,
            stride: if local { vectors } else { 0 },
            autonomous: at_nodes.iter().zip(&at_nodes[vectors..]).all(|(a, b)| a[1..4] == b[1..4]),
            at_nodes,
            put: option.sign < 0.0,
        }
    }

    #[inline(always)]
    fn row(&self, spot: usize) -> &[[[f64; LANES]; 7]] {
        &self.at_nodes[spot * self.stride..][..self.vectors]
    }

    /// Goes back by `step` years. `floors` is what exercise pays at each spot.
    #[inline(always)]
    pub fn step_back<S: Simd>(&self, simd: S, state: &mut State, step: f64, floors: &[f64]) {
        let weight = IMPLICIT * step;
        let rows = if self.autonomous { 1 } else { self.at_spot.len() };
        let pivots: Vec<_> = (0..rows).map(|spot| self.factor_pivots(spot, weight)).collect();
        for (right, multiplier) in state.right.values.iter_mut().zip(&state.multiplier.values) {
            *right = step * multiplier;
        }
        self.apply(simd, &state.values, [step, step], &mut state.right, &mut state.change);
        Self::solve_along_factor(&pivots, &mut state.change);
        self.solve_along_spot::<S, false>(simd, state, step, floors);
        self.apply(
            simd,
            &state.change,
            [0.5 * step, 0.5 * step - weight],
            &mut state.right,
            &mut state.spare,
        );
        std::mem::swap(&mut state.change, &mut state.spare);
        Self::solve_along_factor(&pivots, &mut state.change);
        self.solve_along_spot::<S, true>(simd, state, step, floors);
    }

    /// Adds to `sum` the mixed part and the other parts of the operator on `from`, with these weights.
    #[inline(always)]
    fn apply<S: Simd>(
        &self,
        simd: S,
        from: &Field,
        [on_mixed, on_others]: [f64; 2],
        sum: &mut Field,
        copy: &mut Field,
    ) {
        let (width, zero) = (from.width, from.load(simd, 0));
        for (i, [diffusion, drift, slope]) in self.at_spot.iter().enumerate() {
            for (vector, terms) in self.row(i).iter().enumerate() {
                let (at, mut mixed, mut others) = ((i + 2) * width + vector * LANES, zero, zero);
                for k in 0..3 {
                    let (row, mut tilt) = (at + k * width - width, zero);
                    for l in 0..3 {
                        tilt =
                            from.load(simd, row + l - 1).times_plus(zero.load(&terms[4 + l]), tilt);
                    }
                    mixed = tilt.times_plus(zero.constant(slope[k]), mixed);
                    others = from
                        .load(simd, row)
                        .times_plus(zero.load(&terms[0]) * diffusion[k] + drift[k], others);
                    others =
                        from.load(simd, at + k - 1).times_plus(zero.load(&terms[1 + k]), others);
                }
                let total = sum.load(simd, at) + mixed * on_mixed + others * on_others;
                sum.store(at, total);
                copy.store(at, total);
            }
        }
    }

    /// Solves for the change by Thomas's algorithm, for all factors at once. It eliminates towards the
    /// exercise region, and on the way back keeps the values above the floors. If it is the step's `LAST`
    /// solve, it then moves the values and the multiplier.
    #[inline(always)]
    fn solve_along_spot<S: Simd, const LAST: bool>(
        &self,
        simd: S,
        state: &mut State,
        step: f64,
        floors: &[f64],
    ) {
        let State { values, multiplier, change, beside, spare: pivots, .. } = state;
        let (width, count, zero) = (values.width, self.at_spot.len(), values.load(simd, 0));
        // The stencil's entry on the side that is eliminated first, and the distance to that neighbour.
        let (first, back) = if self.put { (2, width) } else { (0, width.wrapping_neg()) };
        let spot_at = |rank: usize| if self.put { count - 1 - rank } else { rank };
        for i in (0..count).map(spot_at) {
            let [diffusion, drift] =
                [0, 1].map(|part| self.at_spot[i][part].map(|weight| IMPLICIT * step * weight));
            for (vector, terms) in self.row(i).iter().enumerate() {
                let (at, v) = ((i + 2) * width + vector * LANES, zero.load(&terms[0]));
                let (behind, before) = (v * diffusion[first] + drift[first], at.wrapping_add(back));
                let pivot =
                    -(behind * beside.load(simd, before)) - (v * diffusion[1] + (drift[1] - 1.0));
                let (inverse, own) =
                    (pivot.recip(), change.load(simd, at) - multiplier.load(simd, at) * step);
                beside.store(at, (v * diffusion[2 - first] + drift[2 - first]) * inverse);
                change.store(at, behind.times_plus(change.load(simd, before), own) * inverse);
                if LAST {
                    pivots.store(at, pivot);
                }
            }
        }
        for i in (0..count).rev().map(spot_at) {
            for vector in 0..self.vectors {
                let at = (i + 2) * width + vector * LANES;
                let (value, after) = (values.load(simd, at), at.wrapping_sub(back));
                let held = beside
                    .load(simd, at)
                    .times_plus(change.load(simd, after), change.load(simd, at));
                let moved = held.max(-value + floors[i]);
                change.store(at, moved);
                if LAST {
                    // What was added to reach the floor, carried back through the elimination.
                    values.store(at, value + moved);
                    multiplier.store(at, (moved - held) * pivots.load(simd, at) * step.recip());
                    let next = if self.put { i.wrapping_sub(1) } else { i + 1 };
                    if let Some([diffusion, drift, _]) = self.at_spot.get(next) {
                        let variance = zero.load(&self.row(next)[vector][0]);
                        let behind = (variance * diffusion[first] + drift[first]) * IMPLICIT;
                        multiplier.store(
                            after,
                            (multiplier.load(simd, after) - behind * (moved - held)).max(zero),
                        );
                    }
                }
            }
        }
    }

    /// Thomas's pivot and the multipliers of its two sweeps for 1 − weight × A₂ at a spot.
    fn factor_pivots(&self, spot: usize, weight: f64) -> Vec<[f64; 3]> {
        let mut upper = 0.0;
        let factors = |j: usize| {
            let [_, below, middle, above, ..] =
                self.row(spot)[j / LANES].map(|lanes| weight * lanes[j % LANES]);
            let pivot = 1.0 / (1.0 - middle - below * upper);
            upper = above * pivot;
            [pivot, below * pivot, upper]
        };
        (0..self.vectors * LANES).map(factors).collect()
    }

    /// With one list of pivots for all spots, or one for each.
    #[inline(always)]
    fn solve_along_factor(pivots: &[Vec<[f64; 3]>], field: &mut Field) {
        let width = field.width;
        let rows = &mut field.values[2 * width..];
        match pivots {
            // The rows of zeros at the end make up the last block.
            [shared] => {
                rows.chunks_exact_mut(ROWS * width).for_each(|block| sweep::<ROWS>(shared, block))
            }
            _ => {
                rows.chunks_exact_mut(width).zip(pivots).for_each(|(row, own)| sweep::<1>(own, row))
            }
        }
    }
}

/// Thomas's two sweeps along each of `R` rows.
#[inline(always)]
fn sweep<const R: usize>(pivots: &[[f64; 3]], block: &mut [f64]) {
    let width = pivots.len();
    let mut rows = block.chunks_exact_mut(width);
    let (rows, mut last): ([_; R], _) =
        (std::array::from_fn(|_| &mut rows.next().expect("a block has them")[..width]), [0.0; R]);
    for (j, [pivot, below, _]) in pivots.iter().enumerate() {
        for r in 0..R {
            last[r] = rows[r][j] * pivot + below * last[r];
            rows[r][j] = last[r];
        }
    }
    for (j, [.., above]) in pivots.iter().enumerate().rev() {
        for r in 0..R {
            last[r] = rows[r][j] + above * last[r];
            rows[r][j] = last[r];
        }
    }
}
