//! The least entropic risk of a hedged book, and the risk of any band, by dynamic programming. It only certifies:
//! no policy is trained on it.
//!
//! The state is the spot and the error, which is the position less the delta hedge. Outside a band the friction to
//! come is a line in the error, so a node needs only the band and a few values inside it.

use anyhow::Result;

use crate::books::{Lattice, Mark, PlainBook};

/// A period's move is cut off at the first of these many deviations, and the lattice at the second.
const REACH: [f64; 2] = [7.0, 5.0];
/// The cells across a band: as a rule, and past a total variance of 1. There the friction is far from a
/// parabola, and in the middle of a wide band may be a thousandth of that at its edges.
const CELLS: [usize; 2] = [8, 64];

/// Given a date and a spot, how far a band's edges lie above the delta hedge.
pub type Rule<'a> = &'a dyn Fn(usize, f64) -> Result<[f64; 2]>;

/// The friction to come on arriving at a node.
struct Node {
    edges: [f64; 2],
    /// The cost of trading one share.
    charge: f64,
    /// The friction of holding each error, and its slope, at even steps across the band.
    held: Vec<[f64; 2]>,
}

impl Node {
    /// The friction and its slope.
    fn at(&self, error: f64) -> [f64; 2] {
        let ([lower, upper], cells) = (self.edges, self.held.len() - 1);
        if error <= lower {
            return [self.held[0][0] + self.charge * (lower - error), -self.charge];
        } else if error >= upper {
            return [self.held[cells][0] + self.charge * (error - upper), self.charge];
        }
        let width = (upper - lower) / cells as f64;
        let cell = (((error - lower) / width) as usize).min(cells - 1);
        let (t, [start, first], [end, last]) =
            ((error - lower) / width - cell as f64, self.held[cell], self.held[cell + 1]);
        let secant = (end - start) / width;
        let (square, cube) = (3.0 * secant - 2.0 * first - last, first + last - 2.0 * secant);
        [
            start + width * t * (first + t * (square + t * cube)),
            first + t * (2.0 * square + 3.0 * t * cube),
        ]
    }
}

/// Where a rising function is zero, from a guess and the size of its likely error.
fn root(function: impl Fn(f64) -> f64, guess: f64, mut step: f64) -> f64 {
    let (mut a, mut at_a) = (guess, function(guess));
    step = step.copysign(-at_a);
    let (mut b, mut at_b) = (a + step, function(a + step));
    for _ in 0..60 {
        if at_a * at_b <= 0.0 {
            break;
        }
        (a, at_a, step) = (b, at_b, 2.0 * step);
        (b, at_b) = (a + step, function(a + step));
    }
    // The Illinois method. An edge's error costs only its square.
    for _ in 0..12 {
        let c = if at_a == at_b { b } else { b - at_b * (b - a) / (at_b - at_a) };
        if (c - b).abs() <= 1e-3 * step.abs() {
            return c;
        }
        let at_c = function(c);
        (a, at_a) = if at_c * at_b < 0.0 { (b, at_b) } else { (a, 0.5 * at_a) };
        (b, at_b) = (c, at_c);
    }
    b
}

/// The friction of a book that starts at its delta hedge, under a rule or with `None` the best one. `resolution` is
/// the number of nodes to a period's deviation.
pub fn friction(book: &PlainBook, resolution: f64, rule: Option<Rule<'_>>) -> Result<f64> {
    let (lattice, periods) = (Lattice::new(book.period, resolution, REACH[0]), book.periods());
    let (reach, mut later) = (lattice.reach, Vec::<Node>::new());
    let cells = CELLS[usize::from(periods as f64 * book.period > 1.0)];
    for date in (0..periods).rev() {
        let span = lattice.span(date, REACH[1] + (date as f64 * book.period).sqrt().min(3.0));
        let next: Vec<Mark> =
            lattice.spots(date + 1, span + reach).map(|spot| book.mark(date + 1, spot)).collect();
        let mut nodes: Vec<Node> = Vec::new();
        for (place, spot) in lattice.spots(date, span).enumerate() {
            let (here, reached) = (book.mark(date, spot), &next[place..=place + 2 * reach]);
            let moves: Vec<_> = lattice.moves(&here, reached).collect();
            let hold = |error: f64| {
                let [mut total, mut slope] = [0.0; 2];
                let mut base = None;
                // From the middle outwards, so that the first loss is a fair base for the rest.
                for k in (reach..=2 * reach).chain(0..reach) {
                    // Past the lattice, which next to no path leaves, the friction is that at its edge.
                    let node = (place + k + later.len() / 2).saturating_sub(span + reach);
                    let arriving = error + here.open[1] - reached[k].arriving[1];
                    let [ahead, by_error] =
                        later.get(node).or(later.last()).map_or([0.0; 2], |node| node.at(arriving));
                    let loss = moves[k][0] - error * moves[k][1] + ahead;
                    let excess = (loss - *base.get_or_insert(loss)).min(600.0).exp_m1();
                    total += lattice.chances[k] * excess;
                    slope += lattice.chances[k] * (1.0 + excess) * (by_error - moves[k][1]);
                }
                [base.unwrap_or(0.0) + total.ln_1p(), slope / (1.0 + total)]
            };
            let charge = book.cost * spot;
            let edges = match rule {
                Some(rule) => rule(date, spot)?,
                None => {
                    let scale = book.cost / (spot * book.summary(date, spot).patience);
                    let near = nodes.last().map_or([-scale, scale], |node| node.edges);
                    [0, 1].map(|edge| {
                        root(
                            |error| hold(error)[1] + [charge, -charge][edge],
                            near[edge],
                            0.2 * scale,
                        )
                    })
                }
            };
            let held = match edges[1] - edges[0] {
                ..=0.0 => vec![hold(edges[0])],
                width => {
                    (0..=cells).map(|k| hold(edges[0] + width * k as f64 / cells as f64)).collect()
                }
            };
            nodes.push(Node { edges, charge, held });
        }
        later = nodes;
    }
    Ok(later.first().map_or(0.0, |node| node.at(0.0)[0]))
}
