//! The least entropic risk of a hedged option, and the risk of any band, by dynamic programming
//! (Hodges and Neuberger 1989). It only certifies: no policy is trained on it.
//!
//! It works on a call with strike 1 at zero rates, on a grid of log forwards x and of positions u in
//! the units of delta. With f the friction, the risk less the Black-Scholes value, it carries
//! J = exp(A·f) back from expiry. The expectation is then a weighted sum, and a trade a product.

use anyhow::Result;
use bsnn::backtest::dates;
use bsnn::family::hedging::ScaledExposure;
use bsnn::number::{Real, normal_density};
use bsnn::option::ScaledPut;

/// A period's move is cut off at this many deviations.
const MOVE_REACH: f64 = 7.0;
/// The grid reaches this many deviations beyond the starting spots.
const GRID_REACH: f64 = 5.0;

/// Given the years left and some log forwards, a band's edges at each, in the units of delta.
pub type Bands<'a> = &'a dyn Fn(f64, &[f64]) -> Result<Vec<[f64; 2]>>;

/// A contract on a grid.
pub struct Lattice {
    call: ScaledExposure<f64>,
    /// The distance between log forwards.
    spacing: f64,
    /// Starting spots lie up to this many nodes from the contract's own.
    spread: usize,
    positions: Vec<f64>,
}

impl Lattice {
    /// `resolution` is the number of nodes to one period's deviation, and `spread` how many of the
    /// contract's deviations the starting spots cover on each side of its own.
    pub fn new(call: ScaledExposure<f64>, resolution: f64, spread: f64) -> Self {
        let spacing = (call.variance * call.rebalance.min(call.expiry)).sqrt() / resolution;
        // Far from the strike bands narrow around 0 and 1, so positions crowd there.
        let half = (10.0 * resolution) as i32;
        let inside =
            (-half..=half).map(|step| (3.6 * f64::from(step) / f64::from(half)).normal_cdf());
        let outside = [0.0, 3e-4, 1e-3, 3e-3, 0.01, 0.025, 0.05, 0.1, 0.2];
        let positions = outside
            .iter()
            .rev()
            .map(|gap| -gap)
            .chain(inside)
            .chain(outside.map(|gap| 1.0 + gap))
            .collect();
        Self {
            call,
            spacing,
            spread: (spread * (call.variance * call.expiry).sqrt() / spacing) as usize,
            positions,
        }
    }

    /// For the optimum and then each band: at each starting spot, the friction of a call and of a put
    /// with no shares held.
    pub fn frictions(&self, bands: &[Bands<'_>]) -> Result<Vec<Vec<[f64; 2]>>> {
        let dates = dates(self.call.expiry, self.call.rebalance);
        let width = self.positions.len();
        let reach = (MOVE_REACH * (self.call.variance * self.call.rebalance).sqrt() / self.spacing)
            as usize;
        let half_span = |date: usize| {
            self.spread
                + ((GRID_REACH * (self.call.variance * dates[date]).sqrt() / self.spacing) as usize
                    + reach / 2)
                    .min(date * reach)
        };
        let last = dates.len() - 2;
        let centre = half_span(last);
        let log_forward =
            |node: usize| self.call.log_forward + (node as f64 - centre as f64) * self.spacing;
        let moves = (last > 0).then(|| Moves::new(self, (0..=2 * centre).map(log_forward), reach));

        // One J for each strategy, on the nodes in use at the date just done.
        let mut values: Vec<Vec<f64>> = vec![Vec::new(); 1 + bands.len()];
        let mut later = Vec::new();
        for date in (0..=last).rev() {
            let (first, left) = (centre - half_span(date), self.call.expiry - dates[date]);
            let xs: Vec<_> = (first..=2 * centre - first).map(log_forward).collect();
            let marks: Vec<_> = xs.iter().map(|&x| self.mark(x, left)).collect();
            let mut held = vec![vec![0.0; xs.len() * width]; values.len()];
            for (row, &x) in xs.iter().enumerate() {
                let mut rows: Vec<_> =
                    held.iter_mut().map(|held| &mut held[row * width..][..width]).collect();
                match moves.as_ref().filter(|_| date < last) {
                    Some(moves) => moves.expect(
                        first + row,
                        marks[row],
                        (centre - half_span(date + 1), &later),
                        &values,
                        &mut rows,
                    ),
                    None => {
                        let last_period = self.last_period(x, left, marks[row]);
                        rows.iter_mut().for_each(|row| row.copy_from_slice(&last_period));
                    }
                }
            }
            for (strategy, held) in held.iter_mut().enumerate() {
                let edges =
                    strategy.checked_sub(1).map(|band| bands[band](left, &xs)).transpose()?;
                for (row, held) in held.chunks_mut(width).enumerate() {
                    self.trade(xs[row].exp(), held, edges.as_ref().map(|edges| edges[row]));
                }
            }
            (values, later) = (held, marks);
        }
        let unhedged = [0.0, 1.0].map(|position| {
            self.positions.iter().position(|&other| other == position).expect("both are nodes")
        });
        Ok(values
            .iter()
            .map(|value| {
                value
                    .chunks(width)
                    .map(|row| unhedged.map(|node| row[node].ln() / self.call.aversion))
                    .collect()
            })
            .collect())
    }

    /// A times the Black-Scholes value of what is owed.
    fn mark(&self, log_forward: f64, left: f64) -> f64 {
        let put = ScaledPut {
            deviation: (self.call.variance * left).sqrt(),
            rate: 0.0,
            dividend_yield: 0.0,
        }
        .european(log_forward.exp(), log_forward);
        -self.call.side * self.call.aversion * (put.price() + log_forward.exp_m1())
    }

    /// J for holding each position to expiry. Its own nodes put one on the strike, and Simpson's rule
    /// keeps the payoff's kink from costing any accuracy.
    fn last_period(&self, x: f64, left: f64, mark: f64) -> Vec<f64> {
        const STEP: f64 = 0.125;
        let (deviation, exposure) =
            ((self.call.variance * left).sqrt(), -self.call.side * self.call.aversion);
        let strike = 0.5 * deviation - x / deviation;
        let (mut sums, mut total) = (vec![0.0; self.positions.len()], 0.0);
        for step in ((-MOVE_REACH - strike) / STEP).ceil() as i64
            ..=((MOVE_REACH - strike) / STEP).floor() as i64
        {
            let z = strike + step as f64 * STEP;
            let (weight, forward) = (
                normal_density(z) * if step % 2 == 0 { 1.0 } else { 2.0 },
                (x + deviation * (z - 0.5 * deviation)).exp(),
            );
            let (owed, gain) =
                (exposure * (forward - 1.0).max(0.0) - mark, exposure * (forward - x.exp()));
            sums.iter_mut().zip(&self.positions).for_each(|(sum, position)| {
                *sum += weight * (owed - position * gain).min(LOG_CEILING).exp()
            });
            total += weight;
        }
        sums.iter().map(|sum| sum / total).collect()
    }

    /// Turns J for holding each position into J for arriving with it: outside the band, which is the
    /// best one if none is given, trade to its edge.
    fn trade(&self, forward: f64, values: &mut [f64], edges: Option<[f64; 2]>) {
        let (positions, charge) = (&self.positions, self.call.aversion * self.call.cost * forward);
        let logs: Vec<_> = values.iter().map(|value| value.ln()).collect();
        // ln J as a parabola through three nodes: its value, slope and half its curvature at the middle one.
        let parabola = |node: usize| {
            let node = node.clamp(1, positions.len() - 2);
            let slopes = [node - 1, node]
                .map(|j| (logs[j + 1] - logs[j]) / (positions[j + 1] - positions[j]));
            let bend = (slopes[1] - slopes[0]) / (positions[node + 1] - positions[node - 1]);
            (
                positions[node],
                logs[node],
                slopes[0] + bend * (positions[node] - positions[node - 1]),
                bend,
            )
        };
        let best = |sign: f64| {
            let total = |node: &usize| logs[*node] + sign * charge * positions[*node];
            let node = (0..positions.len())
                .min_by(|a, b| total(a).total_cmp(&total(b)))
                .expect("there are positions");
            let (middle, _, slope, bend) = parabola(node);
            if node == 0 || node + 1 == positions.len() || bend <= 0.0 {
                positions[node]
            } else {
                middle - (slope + sign * charge) / (2.0 * bend)
            }
        };
        let log_at = |position: f64| {
            let above =
                positions.partition_point(|&node| node < position).clamp(1, positions.len() - 1);
            let (middle, value, slope, bend) =
                parabola(if positions[above] - position < position - positions[above - 1] {
                    above
                } else {
                    above - 1
                });
            value + (position - middle) * (slope + (position - middle) * bend)
        };
        let [lower, upper] = edges.unwrap_or_else(|| [best(1.0), best(-1.0)]);
        let (at_lower, at_upper) = (log_at(lower), log_at(upper));
        for (value, &position) in values.iter_mut().zip(positions) {
            if position < lower {
                *value = (at_lower + charge * (lower - position)).exp();
            } else if position > upper {
                *value = (at_upper + charge * (position - upper)).exp();
            }
        }
    }
}

/// Caps exponents that only hopeless positions reach, so that none overflows.
const LOG_CEILING: f64 = 300.0;

/// What is the same in every full period: each move's probability, and the hedge's gain on it.
struct Moves {
    reach: usize,
    width: usize,
    log_probabilities: Vec<f64>,
    /// By node and move: the change in the mark if delta were 0 below the strike and 1 above it.
    linear_changes: Vec<f64>,
    /// By node, move and position: exp of that change less A × the hedge's gain, which stays in range.
    gains: Vec<f64>,
}

impl Moves {
    fn new(lattice: &Lattice, log_forwards: impl Iterator<Item = f64>, reach: usize) -> Self {
        let (call, deviation) =
            (&lattice.call, (lattice.call.variance * lattice.call.rebalance).sqrt());
        let shifts: Vec<_> =
            (0..=2 * reach).map(|step| (step as f64 - reach as f64) * lattice.spacing).collect();
        let density = |shift: f64| normal_density(shift / deviation + 0.5 * deviation);
        let total: f64 = shifts.iter().map(|&shift| density(shift)).sum();
        let (mut linear_changes, mut gains) = (Vec::new(), Vec::new());
        for x in log_forwards {
            let usual = if x > 0.0 { 1.0 } else { 0.0 };
            for &shift in &shifts {
                let gain = -call.side * call.aversion * x.exp() * shift.exp_m1();
                linear_changes.push(usual * gain);
                gains.extend(
                    lattice
                        .positions
                        .iter()
                        .map(|position| ((usual - position) * gain).min(LOG_CEILING).exp()),
                );
            }
        }
        let log_probabilities = shifts.iter().map(|&shift| (density(shift) / total).ln()).collect();
        Self { reach, width: lattice.positions.len(), log_probabilities, linear_changes, gains }
    }

    /// Adds up each strategy's J over the moves from a node. `later` is the next date's first node and marks.
    fn expect(
        &self,
        node: usize,
        mark: f64,
        (first, later): (usize, &[f64]),
        values: &[Vec<f64>],
        sums: &mut [&mut [f64]],
    ) {
        for step in 0..=2 * self.reach {
            let (entry, landing) = (
                node * (2 * self.reach + 1) + step,
                (node + step) as isize - (self.reach + first) as isize,
            );
            // Past the grid, which next to no path leaves, the friction is that at its edge and the
            // option's value is a line.
            let row = landing.clamp(0, later.len() as isize - 1) as usize;
            let beyond = if row as isize == landing {
                later[row]
            } else {
                mark + self.linear_changes[entry]
            };
            let weight =
                (self.log_probabilities[step] + beyond - mark - self.linear_changes[entry]).exp();
            let gains = &self.gains[entry * self.width..][..self.width];
            for (sums, values) in sums.iter_mut().zip(values) {
                for ((sum, value), gain) in
                    sums.iter_mut().zip(&values[row * self.width..][..self.width]).zip(gains)
                {
                    *sum += weight * gain * value;
                }
            }
        }
    }
}
