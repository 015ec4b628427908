//! Which method answers a query, and the answer itself.

use std::hint::select_unpredictable;

use super::answer::{Answer, Vectorised};
use super::query::{Method, Query};
use super::{Engine, SolverUse};
use crate::error::{Error, ensure};
use crate::family::american::American;
use crate::family::european::European;
use crate::family::surface::{PRICES, Surface, SurfaceBox};
use crate::family::{Differentiable, Family, Formula, Problem, Range};
use crate::kernel::{BLOCK, Kernel};
use crate::number::{Real, Vanilla};
use crate::solver::{self, heston::Wanted};

/// With less variance than this, time value is under 1e-9 of the strike, which no numerical method
/// resolves, and the path is taken as certain.
const LEAST_SOLVED_VARIANCE: f64 = 1e-18;
const PLAIN_VARIANCES: Range = Range::new(1e-100, 1e100);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Route {
    Kernel(Vectorised),
    /// One of the Heston networks.
    Heston {
        american: bool,
    },
    /// The spot's path, or the decision to exercise, is certain.
    Certain,
    /// Black's formula at extreme sizes.
    ExtremeBlack,
    Solver,
}

/// Whether Black's formula needs no special care.
#[inline(always)]
fn is_plain<T: Real>(option: &Vanilla<T>) -> T::Mask {
    PRICES.contains(option.spot)
        & PRICES.contains(option.strike)
        & PLAIN_VARIANCES.contains(option.vol * option.vol * option.expiry)
}

/// 1 where the American network with this box, or else Black's formula, covers an option.
struct Coverage<'a>(Option<&'a SurfaceBox>);

impl Formula<7, 1> for Coverage<'_> {
    #[inline(always)]
    fn evaluate<T: Real>(&self, inputs: [T; 7], _: &impl Differentiable<T>) -> [T; 1] {
        let option = Vanilla::from_array(inputs);
        let covered = match self.0 {
            Some(domain) => American::covers(domain, &option),
            None => is_plain(&option),
        };
        [T::select(covered, option.spot.constant(1.0), option.spot.constant(0.0))]
    }
}

impl Engine {
    #[inline(always)]
    pub(super) fn route(&self, query: &Query<'_>) -> Route {
        if let Some(heston) = query.heston {
            return self.heston_route(query, heston);
        }
        // Calls, puts and exercise styles come in any order, so these tests are combined without branches.
        let option = &query.option;
        let early = query.may_exercise_early();
        let american = self.american_box().is_some_and(|domain| American::covers(domain, option));
        let european = matches!(self.network(Family::European), Some(Problem::European(domain)) if !query.american & European::covers(domain, option));
        if query.dividends.is_empty()
            & select_unpredictable(early, american, european | is_plain(option))
        {
            let without_exercise =
                select_unpredictable(european, Vectorised::European, Vectorised::Black);
            Route::Kernel(select_unpredictable(early, Vectorised::American, without_exercise))
        } else {
            scalar_route(query)
        }
    }

    /// [`Engine::route`], but taking on trust that the usual formula covers the option. A batch checks
    /// that later, a block at a time, with [`Engine::covered`].
    #[inline(always)]
    pub(super) fn likely_route(&self, query: &Query<'_>) -> Route {
        let usual = self.american_box().is_some() && self.network(Family::European).is_none();
        if usual && query.heston.is_none() && query.dividends.is_empty() {
            let early = query.may_exercise_early();
            Route::Kernel(select_unpredictable(early, Vectorised::American, Vectorised::Black))
        } else {
            self.route(query)
        }
    }

    /// Whether each option of a block really belongs to its likely formula.
    #[inline(never)]
    pub(super) fn covered(&self, formula: Vectorised, inputs: &[[f64; BLOCK]; 7]) -> [bool; BLOCK] {
        let coverage = match formula {
            Vectorised::European => return [true; BLOCK],
            Vectorised::American => Coverage(self.american_box()),
            Vectorised::Black => Coverage(None),
        };
        Kernel::bare(self.instructions).block(&coverage, inputs)[0].map(|flag| flag > 0.0)
    }

    #[inline(always)]
    fn american_box(&self) -> Option<&SurfaceBox> {
        match self.network(Family::American)? {
            Problem::American(domain) => Some(domain),
            _ => None,
        }
    }

    /// The problem of a family's model, if that may answer.
    #[inline(always)]
    pub(super) fn network(&self, family: Family) -> Option<&Problem> {
        self.model(family)
            .filter(|_| self.solver_use != SolverUse::Always)
            .map(|model| model.problem())
    }

    #[inline(always)]
    pub(super) fn kernel(&self, family: Family) -> Kernel<'_> {
        self.model(family)
            .map_or(Kernel::bare(self.instructions), |model| model.kernel(self.instructions))
    }

    /// The answer to one query.
    #[inline(always)]
    pub(super) fn answer<A: Answer>(&self, query: &Query<'_>) -> Result<(A, Method), Error> {
        match self.route(query) {
            Route::Kernel(formula) => {
                A::one(self, formula, &query.option.to_array()).finite(formula.method())
            }
            Route::Heston { american } => {
                A::heston_one(self, american, &query.heston_inputs()).finite(Method::Network)
            }
            route => self.scalar_answer(query, route),
        }
    }

    #[inline(never)]
    pub(super) fn scalar_answer<A: Answer>(
        &self,
        query: &Query<'_>,
        route: Route,
    ) -> Result<(A, Method), Error> {
        let (greeks, method) = match route {
            Route::Certain => (query.as_claim(solver::deterministic), Method::Exact),
            Route::ExtremeBlack => (solver::european(&query.option), Method::Exact),
            _ if let Some(heston) = query.heston => {
                let wanted = if A::NEEDS_GREEKS { Wanted::Greeks } else { Wanted::Price };
                (self.solve_heston(query, heston, wanted)?.greeks, Method::Solver)
            }
            _ => {
                ensure(self.solver_use != SolverUse::Never, Error::SolverForbidden)?;
                (
                    query.as_claim(|claim| {
                        solver::solve(self.instructions, claim, A::NEEDS_GREEKS)
                    })?,
                    Method::Solver,
                )
            }
        };
        A::from(greeks).finite(method)
    }
}

/// Whether there is anything for a solver to do, given the variance of the log spot at expiry.
pub(super) fn is_uncertain(query: &Query<'_>, variance: f64) -> bool {
    // The solvers work with the ratio of spot and strike. Past 1e100 the smaller is as good as zero.
    let Vanilla { spot, strike, .. } = query.option;
    // Dividends can bankrupt the share, so with them even a zero strike leaves something uncertain.
    variance >= LEAST_SOLVED_VARIANCE
        && spot > 1e-100 * strike
        && (strike > 1e-100 * spot || !query.dividends.is_empty())
}

/// The route of a Black-Scholes query that no kernel formula covers.
#[inline(never)]
pub(super) fn scalar_route(query: &Query<'_>) -> Route {
    let option = &query.option;
    let variance = option.vol * option.vol * option.expiry;
    let has_formula = query.dividends.is_empty() && !query.may_exercise_early();
    match has_formula {
        true if variance >= f64::MIN_POSITIVE && option.spot > 0.0 && option.strike > 0.0 => {
            Route::ExtremeBlack
        }
        false if is_uncertain(query, variance) => Route::Solver,
        _ => Route::Certain,
    }
}
