//! Routes and derivatives under Heston.

use super::answer::{Answer, Price};
use super::batch::Queue;
use super::pricing::{Row, checked};
use super::query::{Contract, Market, Query};
use super::route::{Route, is_uncertain};
use super::{Engine, SolverUse};
use crate::error::{Error, ensure};
use crate::family::heston::{HestonBox, SensitivitiesOf};
use crate::family::heston_american::HestonAmerican;
use crate::family::heston_european::HestonEuropean;
use crate::family::{Family, Problem};
use crate::kernel::{BLOCK, row_of};
use crate::number::{Greeks, Heston, HestonOption, Vanilla};
use crate::solver;
use crate::solver::heston::{Solved, Wanted};

/// A price under Heston, and how it moves with each parameter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sensitivities {
    /// The price.
    pub price: f64,
    /// In each field, the price's derivative against that parameter.
    pub against: Heston,
}

impl Sensitivities {
    pub(super) fn new(price: f64, against: [f64; 5]) -> Result<Self, Error> {
        ensure(
            price.is_finite() && against.iter().all(|slope| slope.is_finite()),
            Error::Overflow,
        )?;
        Ok(Self { price, against: Heston::from_array(against) })
    }
}

impl Engine {
    /// The box of the European or the American Heston model, if that may answer.
    #[inline(always)]
    pub(super) fn heston_box(&self, american: bool) -> Option<&HestonBox> {
        match self.network(if american {
            Family::HestonAmerican
        } else {
            Family::HestonEuropean
        })? {
            Problem::HestonEuropean(domain) | Problem::HestonAmerican(domain) => Some(domain),
            _ => None,
        }
    }

    pub(super) fn heston_route(&self, query: &Query<'_>, heston: &Heston) -> Route {
        let (option, american) =
            (HestonOption::new(query.option, heston), query.may_exercise_early());
        if query.dividends.is_empty()
            && self.heston_box(american).is_some_and(|domain| domain.admits(&option))
        {
            Route::Heston { american }
        } else if is_uncertain(query, option.total_variance()) {
            Route::Solver
        } else {
            Route::Certain
        }
    }

    /// The price's derivatives against Heston's five parameters.
    pub fn heston_sensitivities(
        &self,
        contract: &Contract,
        market: &Market<'_>,
    ) -> Result<Sensitivities, Error> {
        let mut result = Err(Error::Internal);
        self.heston_sensitivities_each(
            std::iter::once(Ok((*contract, *market))),
            |_, sensitivities| result = sensitivities,
        );
        result
    }

    /// [`Engine::heston_sensitivities`] for many rows, in the manner of [`Engine::price_each`].
    pub fn heston_sensitivities_each<'a>(
        &self,
        rows: impl Iterator<Item = Row<'a>>,
        mut emit: impl FnMut(usize, Result<Sensitivities, Error>),
    ) {
        self.differentiate(&mut rows.map(checked).enumerate(), &mut emit);
    }

    pub(super) fn differentiate(
        &self,
        queries: &mut dyn Iterator<Item = (usize, Result<Query<'_>, Error>)>,
        emit: &mut dyn FnMut(usize, Result<Sensitivities, Error>),
    ) {
        let unpack = |[price, against @ ..]: [f64; 6]| Sensitivities::new(price, against);
        // A lone European pays for a block, which spares compiling the formula twice.
        let block = |inputs: &[[f64; BLOCK]; 11]| {
            let columns =
                self.kernel(Family::HestonEuropean).block(&SensitivitiesOf(HestonEuropean), inputs);
            std::array::from_fn(|row| unpack(row_of(&columns, row)))
        };
        let mut queue = Queue::EMPTY;
        for (row, query) in queries {
            match query.and_then(|query| Ok((query, query.heston.ok_or(Error::NoHeston)?))) {
                Err(error) => emit(row, Err(error)),
                Ok((query, heston)) => match self.heston_route(&query, heston) {
                    Route::Heston { american: true } => emit(
                        row,
                        unpack(
                            self.kernel(Family::HestonAmerican)
                                .one(&SensitivitiesOf(HestonAmerican), &query.heston_inputs()),
                        ),
                    ),
                    Route::Heston { american: false } if queue.push(row, query.heston_inputs()) => {
                        queue.flush_as_block(block, &mut *emit)
                    }
                    Route::Heston { .. } => {}
                    Route::Certain => emit(
                        row,
                        Sensitivities::new(query.as_claim(solver::deterministic).price, [0.0; 5]),
                    ),
                    _ => emit(
                        row,
                        self.solve_heston(&query, heston, Wanted::Sensitivities).and_then(
                            |solved| Sensitivities::new(solved.greeks.price, solved.sensitivities),
                        ),
                    ),
                },
            }
        }
        queue.flush_as_block(block, emit);
    }

    pub(super) fn solve_heston(
        &self,
        query: &Query<'_>,
        heston: &Heston,
        wanted: Wanted,
    ) -> Result<Solved, Error> {
        ensure(self.solver_use != SolverUse::Never, Error::SolverForbidden)?;
        let solved = query
            .as_claim(|claim| solver::heston::solve(self.instructions, claim, heston, wanted))?;
        Ok(self.floored(query, heston, solved))
    }

    fn floored(&self, query: &Query<'_>, heston: &Heston, mut solved: Solved) -> Solved {
        // The European network's box is the wider one, and its price is a floor too.
        let held = Query { american: false, ..*query };
        if matches!(self.heston_route(&held, heston), Route::Heston { .. }) {
            let Price(floor) = Price::heston_one(self, false, &held.heston_inputs());
            solved.greeks.price = solved.greeks.price.max(floor);
        }
        solved
    }

    /// The sensitivities of Americans on the grid that differ only in spot and strike, from one solve.
    pub(super) fn solve_together(
        &self,
        queries: &[Query<'_>],
        heston: &Heston,
    ) -> Result<Vec<Sensitivities>, Error> {
        let (instructions, wanted) = (self.instructions, Wanted::Sensitivities);
        let per_strike = |query: &Query<'_>| Query {
            option: Vanilla {
                spot: query.option.spot / query.option.strike,
                strike: 1.0,
                ..query.option
            },
            dividends: &[],
            heston: Some(heston),
            american: true,
        };
        let spots: Vec<_> = queries.iter().map(|query| per_strike(query).option.spot).collect();
        let strip = per_strike(&queries[0]).as_claim(|claim| {
            solver::heston::strip(instructions, claim, heston, &spots, wanted, 1)
        })?;
        let finish = |(query, solved): (&Query<'_>, Solved)| {
            let (unit, strike) = (per_strike(query), query.option.strike);
            let solved = unit.as_claim(|claim| {
                solver::heston::bounded(instructions, claim, heston, wanted, solved)
            })?;
            let Solved { greeks, sensitivities } = self.floored(&unit, heston, solved);
            Sensitivities::new(strike * greeks.price, sensitivities.map(|slope| strike * slope))
        };
        queries.iter().zip(strip).map(finish).collect()
    }

    /// The finite-difference solver's Greeks at many spots from one solve, at least `refinement` times
    /// its usual resolution. It is the reference for certificates.
    #[doc(hidden)]
    pub fn heston_strip(
        &self,
        contract: &Contract,
        market: &Market<'_>,
        spots: &[f64],
        refinement: usize,
    ) -> Result<Vec<Greeks>, Error> {
        let query = Query::new(contract, market)?;
        let heston = query.heston.ok_or(Error::NoHeston)?;
        let strip = query.as_claim(|claim| {
            solver::heston::strip(
                self.instructions,
                claim,
                heston,
                spots,
                Wanted::Greeks,
                refinement,
            )
        })?;
        Ok(strip.into_iter().map(|solved| solved.greeks).collect())
    }
}
