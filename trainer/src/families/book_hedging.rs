//! The entropic risk of random books, hedged by the policy on simulated paths.
//!
//! Each move is drawn with its chance times exp(its loss), and the path is charged the logarithm of the sum of
//! those. The utility is the same, but a path's own luck has left it: what remains is its friction, whose noise
//! is of its own size. At high vols most of it lies on the few paths that soar, so half are drawn in proportion to
//! the spot, and each date is weighted to undo that. An edge matters only on the paths that trade to it, until their next trade.

use bsnn::family::book_hedging::{BookBox, SUMMARY, Summary};
use burn::tensor::Tensor;
use rand::RngExt;

use super::Recipe;
use crate::books::{Lattice, Mark, PlainBook};
use crate::certify;
use crate::graph::{Graph, OnBurn, column, to_vec};
use crate::optimiser::{Adam, Gradient, Simulation};
use crate::random::{Random, cube_point, normal};
use crate::weights::Layout;

/// The most dates that are simulated, and the most that a book has when only its first are.
const DATES: [f64; 2] = [72.0, 3e5];
/// A book's paths make about this many moves in all.
const MOVES: usize = 4_000;
/// Nodes to a period's deviation, and how many deviations a move and a whole path may reach.
const RESOLUTION: f64 = 1.5;
const REACH: [f64; 2] = [7.0, 2.8];

pub(super) static FAMILY: Recipe = Recipe {
    check: |_| Ok(()),
    optimiser: |config| {
        let offsets = Graph::record(SUMMARY, config.layout().depth(), |x, network| {
            Summary::from_array(std::array::from_fn(|i| x[i])).offsets(&network).to_vec()
        });
        Box::new(Adam(
            BookRisk { domain: *config.problem.domain(), offsets },
            config.schedule(0.01),
        ))
    },
    judge: certify::book::JUDGE,
};

struct BookRisk {
    domain: BookBox,
    offsets: Graph,
}

/// A book on its lattice.
struct Episode {
    book: PlainBook,
    lattice: Lattice,
    /// For each date: its span, the place of its first state, and its marks out to where the last date's moves reach.
    dates: Vec<(usize, usize, Vec<Mark>)>,
    states: Vec<Summary<f64>>,
}

/// One path on one date.
#[derive(Clone, Copy, Default)]
struct Step {
    state: usize,
    /// The slope of the cost against the position traded to: above zero after buying.
    charge: f64,
    spot: f64,
    /// The spot's expected move, and how far the move that was drawn was from that, times its likelihood.
    expected: f64,
    surprise: f64,
    /// The friction from the next date on.
    later: f64,
    /// How much likelier the path so far is in truth than it was to be drawn.
    likelihood: f64,
}

impl Episode {
    fn draw(domain: &BookBox, rng: &mut Random) -> Self {
        let count = (DATES[0] + 1.0).powf(rng.random::<f64>().powf(0.7)) as usize;
        let periods = if count > 12 && rng.random_bool(0.25) {
            (count as f64 * (DATES[1] / DATES[0]).powf(rng.random())) as usize
        } else {
            count
        };
        let book = PlainBook::draw(domain, periods, count, cube_point(rng), rng);
        let (lattice, mut dates, mut states) =
            (Lattice::new(book.period, RESOLUTION, REACH[0]), Vec::new(), Vec::new());
        for date in 0..=count {
            let span = lattice.span(date, REACH[1] + (date as f64 * book.period).sqrt().min(3.0));
            let marks = lattice.spots(date, span + lattice.reach).map(|spot| book.mark(date, spot));
            dates.push((span, states.len(), marks.collect()));
            if date < periods {
                states.extend(lattice.spots(date, span).map(|spot| book.summary(date, spot)));
            }
        }
        Self { book, lattice, dates, states }
    }

    /// Fills in a path. Returns its friction, the same with each date weighted by its likelihood, and the slope of
    /// all later friction against its last position.
    fn walk(
        &self,
        offsets: &[Vec<f64>; 2],
        steps: &mut [Step],
        soars: bool,
        rng: &mut Random,
    ) -> [f64; 3] {
        let (Self { book, lattice, dates, .. }, reach) = (self, self.lattice.reach);
        let edges =
            |state: usize, spot: f64| offsets.each_ref().map(|offsets| offsets[state] / spot);
        // The node, counted from the middle, and the position less the delta hedge.
        let (mut node, mut error) =
            (0isize, 0.5 * normal(rng) * book.cost / self.states[0].patience * rng.random::<f64>());
        let (mut friction, mut weights) = (0.0, vec![0.0; lattice.chances.len()]);
        let (mut weighted, mut density) = (0.0, 1.0);
        for (step, [(span, first, marks), (next_span, _, next)]) in
            steps.iter_mut().zip(dates.array_windows())
        {
            let (state, here) = (
                first + span.wrapping_add_signed(node),
                &marks[(span + reach).wrapping_add_signed(node)],
            );
            let [lower, upper] = edges(state, here.spot);
            let trade = error.clamp(lower, upper.max(lower)) - error;
            let charge = if trade == 0.0 { 0.0 } else { (book.cost * here.spot).copysign(trade) };
            error += trade;

            let reached = &next[next_span.wrapping_add_signed(node)..][..weights.len()];
            let (mut total, mut expected) = (0.0, 0.0);
            for ((weight, chance), [loss, gain]) in
                weights.iter_mut().zip(&lattice.chances).zip(lattice.moves(here, reached))
            {
                let tilted = chance * (loss - error * gain).min(50.0).exp();
                (total, expected) = (total + tilted, expected + tilted * gain);
                *weight = total + if soars { expected / here.spot } else { 0.0 };
            }
            let drawn = weights[2 * reach] * rng.random::<f64>();
            let taken = weights.partition_point(|weight| *weight < drawn).min(2 * reach);
            let (there, expected) = (&reached[taken], expected / total);
            let (charged, likelihood) = (charge * trade + total.ln(), 2.0 / (1.0 + density));
            (friction, weighted) = (friction + charged, weighted + likelihood * charged);
            density *= there.spot / (here.spot + expected);
            *step = Step {
                state,
                charge,
                spot: here.spot,
                expected,
                surprise: (there.spot - here.spot - expected) * 2.0 / (1.0 + density),
                later: -friction,
                likelihood,
            };
            error += here.open[1] - there.arriving[1];
            node = (node + taken as isize - reach as isize)
                .clamp(-(*next_span as isize), *next_span as isize);
        }
        steps.iter_mut().for_each(|step| step.later += friction);
        // Where the book outlives the paths, the slope rises smoothly to the cost at each edge, as a best band's does.
        let (span, first, marks) = &dates[steps.len()];
        let slope = (steps.len() < book.periods()).then(|| {
            let spot = marks[(span + reach).wrapping_add_signed(node)].spot;
            let [lower, upper] = edges(first + span.wrapping_add_signed(node), spot);
            let x = ((2.0 * error - lower - upper) / (upper - lower)).clamp(-1.0, 1.0);
            book.cost * spot * x * (1.5 - 0.5 * x * x)
        });
        [friction, weighted, slope.unwrap_or(0.0) * 2.0 / (1.0 + density)]
    }

    /// The mean friction, and its derivatives against the lower and the upper offset at each state.
    fn friction(&self, offsets: &[Vec<f64>; 2], rng: &mut Random) -> (f64, [Vec<f64>; 2]) {
        let dates = self.dates.len() - 1;
        let count = (MOVES / dates).min(600);
        let mut steps = vec![Step::default(); count * dates];
        let ends: Vec<_> = steps
            .chunks_mut(dates)
            .enumerate()
            .map(|(index, path)| self.walk(offsets, path, index % 2 == 1, rng))
            .collect();
        let mean = ends.iter().map(|[_, weighted, _]| weighted).sum::<f64>() / count as f64;
        let mut slopes = [0, 1].map(|_| vec![0.0; self.states.len()]);
        let weights = utility_weights(ends.iter().map(|[friction, ..]| *friction).collect());
        let mut carried: Vec<_> =
            ends.iter().zip(&weights).map(|([.., slope], weight)| slope * weight).collect();
        for date in (0..dates).rev() {
            let today = || steps[date..].iter().step_by(dates);
            let later = utility_weights(today().map(|step| step.later).collect());
            for (((step, slope), weight), later) in
                today().zip(&mut carried).zip(&weights).zip(later)
            {
                // A position also shifts the chances of the moves, and so of what they lead to.
                let weight = weight * step.likelihood;
                *slope -= weight * step.expected + (later - 1.0) * step.surprise;
                if step.charge != 0.0 {
                    slopes[usize::from(step.charge < 0.0)][step.state] +=
                        (*slope + weight * step.charge) / (step.spot * count as f64);
                    *slope = -weight * step.charge;
                }
            }
        }
        (mean, slopes)
    }
}

/// exp(friction), with a mean of 1, and with no path allowed to outweigh the rest.
fn utility_weights(mut frictions: Vec<f64>) -> Vec<f64> {
    let mean = |list: &[f64]| list.iter().sum::<f64>() / list.len() as f64;
    let centre = mean(&frictions);
    frictions
        .iter_mut()
        .for_each(|friction| *friction = (*friction - centre).clamp(-3.0, 3.0).exp());
    let scale = mean(&frictions);
    frictions.into_iter().map(|weight| weight / scale).collect()
}

impl Simulation for BookRisk {
    fn gradient(&self, layout: &Layout, weights: &[f64], rng: &mut Random) -> Gradient {
        let episode = Episode::draw(&self.domain, rng);
        let states: Vec<_> = episode.states.iter().map(Summary::to_array).collect();
        let inputs: [_; SUMMARY] =
            std::array::from_fn(|i| column(states.iter().map(|state| state[i])));
        Gradient::of(layout, weights, |layers| {
            let edges = self.offsets.run(&inputs, layers, None);
            let (friction, slopes) =
                episode.friction(&[0, 1].map(|edge| to_vec(edges[edge].clone())), rng);
            let size = friction.max(1e-15);
            let pulled = edges.into_iter().zip(slopes).map(|(edge, slopes)| {
                (edge * column(slopes.into_iter().map(|slope| slope / size))).sum_dim(0)
            });
            (Tensor::cat(pulled.collect(), 0), size.ln())
        })
    }
}
