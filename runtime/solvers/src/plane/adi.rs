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
//!
//! The solve along the factor carries ripples in the spot from high variances down to low ones, where A₁ would not
//! damp them, and exercise would turn them into a value that grows without bound. So on the left, A₁ takes the
//! variance that a node meets within θΔ, if that is higher than its own. The scheme stays of second order.

use bsnn_core::number::{Arithmetic, Lanes, Real};
use bsnn_core::option::Vanilla;
use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::field::{Field, LANES, ROWS};
use super::grid::{Grid, Stencil};

/// θ: the least weight on the implicit parts for which the scheme is stable with a mixed derivative.
const IMPLICIT: f64 = 1.0 / 3.0;

type Vector<S> = Lanes<S, f64x8<S>>;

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
    /// One row's derivative against the log spot.
    slopes: Field,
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
            slopes: Field::with_rows(grid, 1),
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
        let met = self.variances_met(&pivots);
        let zero = Lanes { simd, vector: f64x8::splat(simd, 0.0) };
        // Opaque, so that both stages share one copy of the code.
        for last in std::hint::black_box(&[false, true][..]).iter().copied() {
            let State { values, multiplier, right, change, spare, slopes, .. } = state;
            let (from, weights, base, sum) = match last {
                false => (&*values, [step, step], (&*multiplier, step), &mut *right),
                true => (&*change, [0.5 * step, 0.5 * step - weight], (&*right, 1.0), &mut *spare),
            };
            self.apply(zero, from, weights, base, sum, slopes);
            match last {
                false => change.nodes_mut().copy_from_slice(right.nodes_mut()),
                true => std::mem::swap(change, spare),
            }
            Self::solve_along_factor(&pivots, change);
            self.solve_along_spot(zero, state, (step, last), floors, &met);
        }
    }

    /// The variances for the solves along the spot, laid out as `at_nodes` is.
    #[inline(never)]
    fn variances_met(&self, pivots: &[Vec<[f64; 3]>]) -> Vec<[f64; LANES]> {
        let mut met: Vec<_> = self.at_nodes.iter().map(|terms| terms[0]).collect();
        for (row, pivots) in met.chunks_mut(self.vectors).zip(pivots.iter().cycle()) {
            sweep::<1>(pivots, row.as_flattened_mut());
        }
        for (met, own) in met.iter_mut().zip(&self.at_nodes) {
            *met = std::array::from_fn(|lane| met[lane].max(own[0][lane]));
        }
        met
    }

    /// Sets `sum` to the mixed part and the other parts of the operator on `from`, plus a `base`, with these weights.
    #[inline(always)]
    fn apply<S: Simd>(
        &self,
        zero: Vector<S>,
        from: &Field,
        [on_mixed, on_others]: [f64; 2],
        (base, on_base): (&Field, f64),
        sum: &mut Field,
        slopes: &mut Field,
    ) {
        let count = self.vectors;
        for (i, [diffusion, drift, slope]) in self.at_spot.iter().enumerate() {
            let (terms, sum, base) =
                (self.row(i), &mut sum.row_mut(i)[..count], &base.row(i)[..count]);
            let (rows, [lower, higher]) = ([i.wrapping_sub(1), i, i + 1], from.beside(i));
            let rows =
                [&from.row(rows[0])[..count], &from.row(i)[..count], &from.row(rows[2])[..count]];
            let (lower, higher, tilted) =
                (&lower[..count], &higher[..count], &mut slopes.row_mut(0)[..count]);
            for k in 0..count {
                let along_spot =
                    [zero.load(&rows[0][k]), zero.load(&rows[1][k]), zero.load(&rows[2][k])];
                let own = lanewise(zero, &terms[k][1..4], [&lower[k], &rows[1][k], &higher[k]]);
                let others = weighted(along_spot, diffusion)
                    .times_plus(zero.load(&terms[k][0]), weighted(along_spot, drift) + own);
                let total =
                    others.times_plus(zero.constant(on_others), zero.load(&base[k]) * on_base);
                (sum[k], tilted[k]) =
                    (total.vector.to_array(), weighted(along_spot, slope).vector.to_array());
            }
            let (tilted, [lower, higher]) = (&slopes.row(0)[..count], slopes.beside(0));
            let (lower, higher) = (&lower[..count], &higher[..count]);
            for k in 0..count {
                let mixed = lanewise(zero, &terms[k][4..], [&lower[k], &tilted[k], &higher[k]]);
                sum[k] =
                    mixed.times_plus(zero.constant(on_mixed), zero.load(&sum[k])).vector.to_array();
            }
        }
    }

    /// Solves for the change by Thomas's algorithm, for all factors at once. It eliminates towards the
    /// exercise region, and on the way back keeps the values above the floors. If it is the step's `last`
    /// solve, it then moves the values and the multiplier.
    #[inline(always)]
    fn solve_along_spot<S: Simd>(
        &self,
        zero: Vector<S>,
        state: &mut State,
        (step, last): (f64, bool),
        floors: &[f64],
        variances: &[[f64; LANES]],
    ) {
        let State { values, multiplier, change, beside, spare: pivots, .. } = state;
        let (count, spots) = (self.vectors, self.at_spot.len());
        // The stencil's entry on the side that is eliminated first, and the distance to that neighbour.
        let (first, back) = if self.put { (2, 1) } else { (0, usize::MAX) };
        let spot_at = |rank: usize| if self.put { spots - 1 - rank } else { rank };
        for i in (0..spots).map(spot_at) {
            let [diffusion, drift] =
                [0, 1].map(|part| self.at_spot[i][part].map(|weight| IMPLICIT * step * weight));
            let pair = [i, i.wrapping_add(back)];
            let ([change, changed], [beside, eliminated]) =
                (change.rows_mut(pair), beside.rows_mut(pair));
            let (change, changed) = (&mut change[..count], &changed[..count]);
            let (beside, eliminated) = (&mut beside[..count], &eliminated[..count]);
            let (multiplier, pivots) =
                (&multiplier.row(i)[..count], &mut pivots.row_mut(i)[..count]);
            for (k, variance) in variances[i * self.stride..][..count].iter().enumerate() {
                let v = zero.load(variance);
                let behind = line(v, diffusion[first], drift[first]);
                let pivot = (-behind)
                    .times_plus(zero.load(&eliminated[k]), line(v, -diffusion[1], 1.0 - drift[1]));
                let own = zero
                    .load(&multiplier[k])
                    .times_plus(zero.constant(-step), zero.load(&change[k]));
                let inverse = pivot.recip();
                beside[k] =
                    (line(v, diffusion[2 - first], drift[2 - first]) * inverse).vector.to_array();
                change[k] =
                    (behind.times_plus(zero.load(&changed[k]), own) * inverse).vector.to_array();
                pivots[k] = pivot.vector.to_array();
            }
        }
        for i in (0..spots).rev().map(spot_at) {
            let pair = [i, i.wrapping_sub(back)];
            let ([change, changed], [multiplier, next]) =
                (change.rows_mut(pair), multiplier.rows_mut(pair));
            let (change, changed) = (&mut change[..count], &changed[..count]);
            let (multiplier, next) = (&mut multiplier[..count], &mut next[..count]);
            let (values, beside) = (&mut values.row_mut(i)[..count], &beside.row(i)[..count]);
            // Past the end there is no row to have been eliminated into.
            let (neighbour, weight) = if pair[1] < spots { (pair[1], IMPLICIT) } else { (i, 0.0) };
            let [diffusion, drift] =
                [0, 1].map(|part| -weight * self.at_spot[neighbour][part][first]);
            let (pivots, variances) =
                (&pivots.row(i)[..count], &variances[neighbour * self.stride..][..count]);
            for k in 0..count {
                let value = zero.load(&values[k]);
                let held =
                    zero.load(&beside[k]).times_plus(zero.load(&changed[k]), zero.load(&change[k]));
                let moved = held.max(zero.constant(floors[i]) - value);
                change[k] = moved.vector.to_array();
                if last {
                    // What was added to reach the floor, carried back through the elimination.
                    let (added, behind) =
                        (moved - held, line(zero.load(&variances[k]), diffusion, drift));
                    values[k] = (value + moved).vector.to_array();
                    multiplier[k] =
                        (added * zero.load(&pivots[k]) * step.recip()).vector.to_array();
                    next[k] =
                        behind.times_plus(added, zero.load(&next[k])).max(zero).vector.to_array();
                }
            }
        }
    }

    /// Thomas's pivot and the multipliers of its two sweeps for 1 − weight × A₂ at a spot.
    #[inline(never)]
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
    #[inline(never)]
    fn solve_along_factor(pivots: &[Vec<[f64; 3]>], field: &mut Field) {
        let (width, rows) = (pivots[0].len(), field.nodes_mut());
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

#[inline(always)]
fn line<S: Simd>(x: Vector<S>, slope: f64, level: f64) -> Vector<S> {
    x.times_plus(x.constant(slope), x.constant(level))
}

/// A stencil that is the same in every lane, on three vectors.
#[inline(always)]
fn weighted<S: Simd>([a, b, c]: [Vector<S>; 3], stencil: &Stencil) -> Vector<S> {
    a.times_plus(a.constant(stencil[0]), b.times_plus(b.constant(stencil[1]), c * stencil[2]))
}

/// One that differs from lane to lane.
#[inline(always)]
fn lanewise<S: Simd>(
    zero: Vector<S>,
    stencil: &[[f64; LANES]],
    [a, b, c]: [&[f64; LANES]; 3],
) -> Vector<S> {
    let last = zero.load(c) * zero.load(&stencil[2]);
    zero.load(a)
        .times_plus(zero.load(&stencil[0]), zero.load(b).times_plus(zero.load(&stencil[1]), last))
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
