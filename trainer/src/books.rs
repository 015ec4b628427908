//! Books of Europeans at no interest, with the spot on a lattice: what the book policy is trained and measured on.
//! The first spot and the risk aversion are 1, and time is the variance of the log spot.

use bsnn::family::book_hedging::{BookBox, Summary};
use bsnn::number::{Real, normal_density};
use bsnn::{Motion, Range, summarise};
use rand::RngExt;

use crate::random::{Random, normal};

/// A call. A put is one with a share and some cash, which change no band.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    /// The strike.
    pub strike: f64,
    /// How many periods it has left at the start.
    pub periods: usize,
    /// Negative if short.
    pub quantity: f64,
}

/// A book, and how it is traded.
#[derive(Clone, Debug)]
pub struct PlainBook {
    /// Its legs.
    pub calls: Vec<Call>,
    /// The cost of a trade, as a share of its value.
    pub cost: f64,
    /// The variance between two trades.
    pub period: f64,
}

/// A book on one date at one spot.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    /// The spot.
    pub spot: f64,
    /// The value and the delta hedge of the legs that outlive the date.
    pub open: [f64; 2],
    /// The same with those that expire on it. Their shares are then delivered into the hedge.
    pub arriving: [f64; 2],
}

impl PlainBook {
    /// A book of this many periods. `point` gives its total vol, how long its band lasts in the first `dates`
    /// periods, and the most risk that it runs in them, each from the least to the most that the box has.
    pub fn draw(
        domain: &BookBox,
        periods: usize,
        dates: usize,
        [vol, patience, risk]: [f64; 3],
        rng: &mut Random,
    ) -> Self {
        let total = domain.total_vol.high * 0.004f64.powf(1.0 - vol);
        let period = (total * total / periods as f64).min(domain.period_vol.high.powi(2));
        let count = 1
            + (rng.random::<f64>().powi(2) * if rng.random_bool(0.1) { 40.0 } else { 11.0 })
                as usize;
        let (mut calls, spread, short) =
            (Vec::<Call>::new(), rng.random_range(0.4..1.4), rng.random::<f64>());
        for _ in 0..count {
            let size = (0.7 * normal(rng)).exp() * if rng.random_bool(short) { -1.0 } else { 1.0 };
            let periods = match (calls.last(), rng.random::<f64>()) {
                (None, _) => periods,
                (Some(last), ..0.3) => last.periods,
                (_, ..0.7) => rng.random_range(1..=periods),
                _ => (periods as f64).powf(rng.random()).round() as usize,
            };
            let deviation = (periods as f64 * period).sqrt();
            calls.push(match calls.last() {
                // A tight spread, whose gammas nearly cancel.
                Some(last) if rng.random_bool(0.15) => Call {
                    strike: last.strike * (0.3 * deviation * normal(rng)).exp(),
                    periods,
                    quantity: -last.quantity,
                },
                _ => Call {
                    strike: (spread * deviation * normal(rng).clamp(-1.8, 1.8)).exp(),
                    periods,
                    quantity: size,
                },
            });
        }
        let gamma = calls
            .iter()
            .map(|call| (0.3 * call.quantity).powi(2) / (call.periods as f64 * period))
            .sum::<f64>()
            .sqrt();
        let lasting = period
            * Range::new(0.01, if dates < periods { 0.5 } else { 3.0 } * dates as f64)
                .log_at(patience);
        let mut book = Self { calls, cost: gamma * lasting.powf(1.5), period };

        // Scaling the cost with the size changes nothing but the risk, which is highest near a strike.
        let near = |call: &Call| {
            [-1.0, 0.0, 1.0].map(|by| {
                (call.periods.min(dates + 1) - 1, call.strike * (by * period.sqrt()).exp())
            })
        };
        let summaries = book
            .calls
            .iter()
            .flat_map(near)
            .chain([(0, 1.0)])
            .map(|(date, spot)| book.summary(date, spot));
        let [most, briefest] = summaries.fold([0.0, f64::MAX], |[most, briefest], summary| {
            [summary.risk().max(most), summary.patience.min(briefest)]
        });
        // Past this, one period's risk at the band's edge would lie in moves that the lattice lacks.
        let dearest =
            domain.cost.high.min(if dates < periods { briefest } else { period } / period.sqrt());
        let scale = (domain.risk.high * 3e-4f64.powf((1.0 - risk).powf(1.4)) / most)
            .min(dearest / book.cost);
        book.resize(scale);
        book
    }

    /// Multiplies its size and its cost.
    pub fn resize(&mut self, factor: f64) {
        self.cost *= factor;
        self.calls.iter_mut().for_each(|call| call.quantity *= factor);
    }

    /// The periods until its last expiry.
    pub fn periods(&self) -> usize {
        self.calls.iter().map(|call| call.periods).max().unwrap_or(0)
    }

    /// Each leg that outlives a date, with its variance left and Black's d₁.
    fn open(&self, date: usize, spot: f64) -> impl Iterator<Item = (&Call, f64, f64)> {
        self.calls.iter().filter(move |call| call.periods > date).map(move |call| {
            let left = (call.periods - date) as f64 * self.period;
            (call, left, ((spot / call.strike).ln() + 0.5 * left) / left.sqrt())
        })
    }

    /// What the policy sees.
    pub fn summary(&self, date: usize, spot: f64) -> Summary<f64> {
        let motion = |(call, left, d1): (&Call, f64, f64)| {
            Motion::new(
                -call.quantity * spot * normal_density(d1) / left.sqrt(),
                d1,
                left,
                left,
                self.period,
            )
        };
        summarise(&self.open(date, spot).map(motion).collect::<Vec<_>>(), self.cost, self.period)
    }

    /// Its value and its hedge.
    pub fn mark(&self, date: usize, spot: f64) -> Mark {
        let add = |[value, hedge]: [f64; 2], call: &Call, [shares, chance]: [f64; 2]| {
            [
                value + call.quantity * (spot * shares - call.strike * chance),
                hedge - call.quantity * shares,
            ]
        };
        let open = self.open(date, spot).fold([0.0; 2], |sums, (call, left, d1)| {
            add(sums, call, [d1, d1 - left.sqrt()].map(Real::normal_cdf))
        });
        let delivered = self.calls.iter().filter(|call| call.periods == date && spot > call.strike);
        Mark { spot, open, arriving: delivered.fold(open, |sums, call| add(sums, call, [1.0; 2])) }
    }
}

/// The spots that a path may have. They are a martingale.
pub struct Lattice {
    /// The chance of each move, from `reach` nodes down to `reach` up.
    pub chances: Vec<f64>,
    /// The most nodes that one move passes.
    pub reach: usize,
    resolution: f64,
    spacing: f64,
    drift: f64,
}

impl Lattice {
    /// With this many nodes to a period's deviation, and moves of up to this many deviations.
    pub fn new(period: f64, resolution: f64, deviations: f64) -> Self {
        let (reach, spacing) = ((deviations * resolution) as usize, period.sqrt() / resolution);
        let steps = || (0..=2 * reach).map(|k| k as f64 - reach as f64);
        let total: f64 = steps().map(|step| normal_density(step / resolution)).sum();
        let chances: Vec<_> =
            steps().map(|step| normal_density(step / resolution) / total).collect();
        let growth: f64 =
            steps().zip(&chances).map(|(step, chance)| chance * (step * spacing).exp_m1()).sum();
        Self { chances, reach, resolution, spacing, drift: -growth.ln_1p() }
    }

    /// How many nodes on each side of the middle cover this many deviations at a date.
    pub fn span(&self, date: usize, deviations: f64) -> usize {
        (date * self.reach)
            .min((deviations * self.resolution * (date as f64).sqrt()) as usize + self.reach / 3)
    }

    /// A date's spots, out to `span` nodes on each side.
    pub fn spots(&self, date: usize, span: usize) -> impl Iterator<Item = f64> {
        (0..=2 * span).map(move |node| {
            ((node as f64 - span as f64) * self.spacing + date as f64 * self.drift).exp()
        })
    }

    /// For each move from `here` to the marks that it may reach: what the delta-hedged book loses, and what a
    /// share gains.
    pub fn moves<'a>(
        &self,
        here: &'a Mark,
        reached: &'a [Mark],
    ) -> impl Iterator<Item = [f64; 2]> + 'a {
        let change = |there: &Mark| {
            there.arriving[0] - here.open[0] + here.open[1] * (there.spot - here.spot)
        };
        // It is zero but for the lattice's error at a payoff's kink, which may be larger than the friction.
        let mean: f64 =
            reached.iter().zip(&self.chances).map(|(there, chance)| chance * change(there)).sum();
        reached.iter().map(move |there| [mean - change(there), there.spot - here.spot])
    }
}
