//! The no-trade band of a whole book, from a few sums over its legs.
//!
//! Positions are in units of 1/(γS) shares, for risk aversion γ and spot S, and time is the variance of ln S.
//! The hedger then tracks the book's delta hedge, at a cost of ½·error² for each unit of time and c for each
//! unit traded. A half-width H lasts about θ = c/H, and H is about how far the hedge moves in θ. That movement
//! has a Hermite series whose terms add over the legs, so the network needs nothing else of them.
//!
//! With one period of trading added to θ, and M the size of the movement and the half-width together:
//!
//! ```text
//! edges = hedge + o₀·(H/2 + M/8) ∓ H·exp(o₁,₂)          H = c/θ
//! ```

use std::any::Any;
use std::sync::Arc;

use bsnn_core::number::{Real, both, square, unrolled};
use bsnn_core::{Error, Task, ensure};
use serde::{Deserialize, Serialize};

use super::{Descriptor, Differentiable, Facts, Formula, Formulas, Range, Role, all_hold};
use crate::fused::{Kernel, Rows};
use crate::graph::{Expr, Recorded};

pub(super) static FAMILY: Descriptor<BookBox> = Descriptor {
    facts: Facts { revision: 1, role: Role::Policy, shape: (20, 3), builds_on: None },
    with_box: |domain| domain.check().map(|()| Arc::new(domain) as _),
};

/// The multiples of θ over which the hedge's movement is summed.
pub const SPANS: [f64; 3] = [0.3, 2.0, 12.0];
/// How many inputs a [`Summary`] has.
pub const SUMMARY: usize = 17;
const NAMES: [&str; SUMMARY] = [
    "cost", "period", "horizon", "patience", "gamma", "short_1", "short_2", "short_3", "short_4",
    "middle_1", "middle_2", "middle_3", "middle_4", "long_1", "long_2", "long_3", "long_4",
];

/// The books that a policy covers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BookBox {
    /// The cost of a trade, as a share of its value.
    pub cost: Range,
    /// The deviation of the log spot from one chance to trade to the next.
    pub period_vol: Range,
    /// The same until the last expiry.
    pub total_vol: Range,
    /// The [risk](Summary::risk).
    pub risk: Range,
}

/// All that the policy sees of a book.
#[derive(Clone, Copy, Debug)]
pub struct Summary<T> {
    /// c.
    pub cost: T,
    /// The variance from one chance to trade to the next.
    pub period: T,
    /// The variance until the last expiry, and at least a period's.
    pub horizon: T,
    /// θ, with the period.
    pub patience: T,
    /// The hedge's slope against ln S.
    pub gamma: T,
    /// For each of the [`SPANS`], the first four terms of the hedge's movement over it.
    pub moves: [[T; 4]; 3],
}

impl<T: Real> Summary<T> {
    /// From a model file's inputs.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn from_array(x: [T; SUMMARY]) -> Self {
        let [cost, period, horizon, patience, gamma, ..] = x;
        let moves =
            [[x[5], x[6], x[7], x[8]], [x[9], x[10], x[11], x[12]], [x[13], x[14], x[15], x[16]]];
        Self { cost, period, horizon, patience, gamma, moves }
    }

    /// The reverse.
    pub fn to_array(&self) -> [T; SUMMARY] {
        let first = [self.cost, self.period, self.horizon, self.patience, self.gamma];
        std::array::from_fn(|k| if k < 5 { first[k] } else { self.moves.as_flattened()[k - 5] })
    }

    /// The squared size of the hedge's movement in θ.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn movement(&self) -> T {
        let mut sum = square(self.gamma) * self.patience * 0.5;
        unrolled!(n in 0..4 => {
            sum = sum + square(self.moves[0][n]) + square(self.moves[1][n]) * 0.5;
        });
        sum
    }

    /// Risk aversion times about the money that the hedge's own movement puts at risk between two trades. Near 1
    /// the hedger's utility is decided by the rarest moves.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn risk(&self) -> T {
        (self.movement() * self.patience).sqrt()
    }

    /// How far the band's edges lie above the delta hedge.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn offsets(&self, network: &impl super::Network<T>) -> [T; 2] {
        let Self { cost, period, horizon, patience, gamma, moves } = *self;
        let (width, movement, deviation) = (cost / patience, self.movement(), patience.sqrt());
        let size = (width.times_plus(width, movement) + 1e-200).sqrt();
        let (unit, risk) = (size.recip(), self.risk());
        let mut features = [unit; 20];
        unrolled!(k in 0..8 => { features[k] = moves[k / 4][k % 4] * unit * 2.0 });
        // The longest span has no part in the size, and may be far larger.
        unrolled!(n in 0..4 => { features[8 + n] = squashed(moves[2][n] * unit * 0.5) * 1.5 });
        features[12] = gamma * deviation * unit * 1.2;
        features[13] = width * unit * 2.5 - 1.2;
        features[14] = (patience / (horizon + period)).sqrt() * 2.5 - 1.2;
        features[15] = (period / patience).sqrt() * 2.5 - 1.2;
        features[16] = deviation * 3.0 / (deviation + 0.4) - 0.5;
        features[17] = squashed(gamma * patience * 3.0) * 2.0;
        features[18] = risk * 3.0 / (risk + 0.5) - 0.4;
        features[19] = squashed(risk * (horizon / patience).sqrt() * 0.5) * 2.0 - 0.4;
        let [shift, low, high] = network.call(features);
        let (centre, [low, high]) = (shift * (width * 0.5 + size * 0.125), both!(exp, low, high));
        [centre - width * low, centre + width * high]
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn squashed<T: Real>(x: T) -> T {
    x / x.times_plus(x, x.constant(1.0)).sqrt()
}

impl BookBox {
    fn check(&self) -> Result<(), String> {
        self.cost.check("cost", Range::new(0.0, 0.1))?;
        self.period_vol.check("period_vol", Range::new(0.0, 0.5))?;
        self.total_vol.check("total_vol", Range::new(0.0, 10.0))?;
        self.risk.check("risk", Range::new(0.0, 2.0))?;
        let ranges = [self.cost, self.period_vol, self.total_vol, self.risk];
        match ranges.iter().all(|range| range.low == 0.0 && range.high >= 1e-4) {
            true => Ok(()),
            false => Err("each range of this box must run from 0 to at least 0.0001".into()),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn conditions<T: Real>(&self, book: &Summary<T>) -> [(T::Mask, Error); 4] {
        let squared = |range: Range| Range::new(0.0, square(range.high)).forgiving();
        let is_ordered = book.period.is_above_zero() & book.period.at_most(book.patience);
        [
            (self.cost.forgiving().contains(book.cost), Error::CostOutsideBox),
            (
                is_ordered & squared(self.period_vol).contains(book.period),
                Error::PeriodVolOutsideBox,
            ),
            (squared(self.total_vol).contains(book.horizon), Error::TotalVolOutsideBox),
            (self.risk.contains(book.risk()), Error::BookRiskOutsideBox),
        ]
    }

    /// `Ok` if it covers the book.
    #[inline]
    pub fn admit(&self, book: &Summary<f64>) -> Result<(), Error> {
        self.conditions(book).into_iter().try_for_each(|(holds, error)| ensure(holds, error))
    }
}

impl Formula<SUMMARY, 2> for BookBox {
    const WIDE: bool = false;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Real>(&self, inputs: [T; SUMMARY], network: &impl Differentiable<T>) -> [T; 2] {
        Summary::from_array(inputs).offsets(network)
    }
}

impl Formulas for BookBox {
    fn any_domain(&self) -> &dyn Any {
        self
    }

    fn json(&self) -> serde_json::Result<String> {
        serde_json::to_string(self)
    }

    fn signature(&self) -> (Vec<&str>, &'static [&'static str]) {
        (NAMES.to_vec(), &["lower", "upper"])
    }

    fn inputs_at(&self, share: &mut dyn FnMut() -> f64) -> Vec<f64> {
        let period =
            square(self.period_vol.high.min(self.total_vol.high) * (0.01 + 0.99 * share()));
        let horizon = Range::new(period, square(self.total_vol.high)).log_at(share());
        let patience = period + horizon * share();
        let cost = self.cost.at(share());
        let mut term = || (2.0 * share() - 1.0) * 0.35 * self.risk.high / patience.sqrt();
        let (gamma, moves) =
            (term() / patience.sqrt(), [[(); 4]; 3].map(|span| span.map(|()| term())));
        Summary { cost, period, horizon, patience, gamma, moves }.to_array().to_vec()
    }

    fn record<'t>(&self, inputs: &[Expr<'t>], network: &Recorded<'t>) -> (Vec<Expr<'t>>, Expr<'t>) {
        super::only_with_files();
        let book = Summary::from_array(std::array::from_fn(|i| inputs[i]));
        (book.offsets(network).to_vec(), all_hold::<Expr<'t>, _>(self.conditions(&book)))
    }

    fn run(&self, kernel: &Kernel<'_>, _: Task, rows: Rows<'_>) {
        kernel.run(self, rows);
    }

    fn admit_inputs(&self, inputs: &[f64]) -> Result<(), Error> {
        self.admit(&Summary::from_array(std::array::from_fn(|i| inputs[i])))
    }

    fn range_of(&self, error: Error) -> Option<Range> {
        match error {
            Error::CostOutsideBox => Some(self.cost),
            Error::PeriodVolOutsideBox => Some(self.period_vol),
            Error::TotalVolOutsideBox => Some(self.total_vol),
            Error::BookRiskOutsideBox => Some(self.risk),
            _ => None,
        }
    }
}
