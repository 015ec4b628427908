//! The book policy against the optimum and the baselines, each valued exactly.

use anyhow::Result;
use bsnn::backtest::Strategy;
use bsnn::family::book_hedging::BookBox;
use bsnn::{Book, Contract, Engine, Error, Exercise, Leg, Market, Model, OptionType, Trading};
use rand::SeedableRng;

use super::book_optimum::friction;
use super::{Audit, Effort, Figures, run};
use crate::books::{Call, PlainBook};
use crate::families::Judge;
use crate::random::Random;
use crate::report;

/// Nodes to one period's deviation. The lattice's error nearly cancels between a band and the optimum.
const RESOLUTION: f64 = 2.0;
/// The most trades of a book that is measured.
const MOST_PERIODS: f64 = 64.0;

/// For book policies.
pub(crate) const JUDGE: Judge = Judge {
    measures: |_| (vec!["excess"], &["worse_than_delta", "worse_than_whalley_wilmott"]),
    certify: |model, _, seed| run(model, seed, &BookAudit::new(model)),
    figures: |model, _| report::book::figures(&BookAudit::new(model)),
};

/// A book policy as served.
pub struct BookAudit {
    /// The box.
    pub domain: BookBox,
    engine: Engine,
}

impl BookAudit {
    /// For a book policy.
    pub fn new(model: &Model) -> Self {
        Self {
            domain: *model.problem().domain(),
            engine: Engine::without_models().with_model(model.clone()),
        }
    }

    /// How far a strategy's edges lie above the delta hedge.
    pub fn offsets(
        &self,
        strategy: Strategy,
        book: &PlainBook,
        date: usize,
        spot: f64,
    ) -> Result<[f64; 2], Error> {
        // At a vol of 1, years are variance.
        let leg = |&Call { strike, periods, quantity }: &Call| {
            let expiry = (periods - date) as f64 * book.period;
            Leg {
                contract: Contract {
                    option_type: OptionType::Call,
                    exercise: Exercise::European,
                    strike,
                    expiry,
                },
                vol: 1.0,
                quantity,
            }
        };
        let legs: Vec<_> = book.calls.iter().filter(|call| call.periods > date).map(leg).collect();
        let trading = Trading {
            cost: book.cost,
            risk_aversion: 1.0,
            rebalance: book.period,
            ..Trading::default()
        };
        let book = Book { legs: &legs, market: Market { spot, ..Market::default() }, trading };
        let hedged = self.engine.hedge_book(&book)?;
        Ok(strategy.edges(&book, &hedged, spot).map(|edge| edge - hedged.delta_hedge))
    }

    /// The frictions of the optimum, the policy, delta hedging, and Whalley and Wilmott's band.
    pub fn frictions(&self, book: &PlainBook, resolution: f64) -> Result<[f64; 4]> {
        let of = |strategy| {
            friction(
                book,
                resolution,
                Some(&|date, spot| Ok(self.offsets(strategy, book, date, spot)?)),
            )
        };
        let learned = of(Strategy::Learned)?;
        Ok([
            friction(book, resolution, None)?,
            learned,
            of(Strategy::Delta)?,
            of(Strategy::WhalleyWilmott)?,
        ])
    }
}

impl Audit<5> for BookAudit {
    fn effort(&self) -> Effort {
        Effort { draws: 400, climbs: 2, climb_steps: 16, emphasis: 2, paths: None }
    }

    fn reference(&self) -> &'static str {
        "the optimum by dynamic programming"
    }

    fn measure(&self, [length, legs, shape @ ..]: [f64; 5]) -> Result<Vec<Figures>> {
        let periods = (2.0 * (0.5 * MOST_PERIODS).powf(length)).round() as usize;
        let rng = &mut Random::seed_from_u64((legs * 1e3) as u64 ^ (periods as u64) << 32);
        let book = PlainBook::draw(&self.domain, periods, periods, shape, rng);
        match self.frictions(&book, RESOLUTION) {
            // Somewhere on its lattice the book leaves the box.
            Err(error) if error.downcast_ref() == Some(&Error::BookRiskOutsideBox) => {
                Ok(Vec::new())
            }
            frictions => {
                let [best, learned, delta, whalley_wilmott] = frictions?;
                Ok(vec![
                    [best, delta, whalley_wilmott]
                        .map(|other| Some(((learned - other) / best).max(0.0)))
                        .to_vec(),
                ])
            }
        }
    }
}
