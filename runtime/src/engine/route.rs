//! Which method answers a query, and the answer itself.

use std::hint::select_unpredictable;

use super::query::{Method, Query};
use super::{Engine, SolverUse};
use crate::error::{Error, ensure};
use crate::family::american::American;
use crate::family::european::European;
use crate::family::surface::{GreeksOf, PRICES, PriceOf, Surface};
use crate::family::{Differentiable, Family, Formula, Problem, Range};
use crate::kernel::{BLOCK, Kernel};
use crate::number::{Black, Greeks, Real, Vanilla};
use crate::solver;

/// With less variance than this, time value is under 1e-9 of the strike, which no numerical method
/// resolves, and the path is taken as certain.
const LEAST_SOLVED_VARIANCE: f64 = 1e-18;
/// Variances at which Black's formula needs no special care.
const PLAIN_VARIANCES: Range = Range::new(1e-100, 1e100);

/// A formula that the kernel runs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Vectorised {
    Black,
    European,
    American,
}

impl Vectorised {
    pub const ALL: [Self; 3] = [Self::Black, Self::European, Self::American];

    #[inline(always)]
    pub fn method(self) -> Method {
        if self == Self::Black { Method::Exact } else { Method::Network }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Route {
    Kernel(Vectorised),
    /// The spot's path, or the decision to exercise, is certain.
    Certain,
    /// Black's formula at extreme sizes.
    ExtremeBlack,
    Solver,
}

impl Engine {
    #[inline(always)]
    pub(super) fn route(&self, query: &Query<'_>) -> Route {
        // Calls, puts and exercise styles come in any order, so these tests are combined without branches.
        let option = &query.option;
        let early = query.american & option.may_exercise_early();
        let american = matches!(self.network(Family::American), Some(Problem::American(domain)) if American::covers(domain, option));
        let european = matches!(self.network(Family::European), Some(Problem::European(domain)) if !query.american & European::covers(domain, option));
        let variance = option.vol * option.vol * option.expiry;
        let black = PRICES.contains(option.spot) & PRICES.contains(option.strike) & PLAIN_VARIANCES.contains(variance);
        if query.dividends.is_empty() & select_unpredictable(early, american, european | black) {
            let without_exercise = select_unpredictable(european, Vectorised::European, Vectorised::Black);
            Route::Kernel(select_unpredictable(early, Vectorised::American, without_exercise))
        } else {
            scalar_route(query)
        }
    }

    /// The problem of a family's model, if that may answer.
    #[inline(always)]
    pub(super) fn network(&self, family: Family) -> Option<&Problem> {
        self.model(family).filter(|_| self.solver_use != SolverUse::Always).map(|model| model.problem())
    }

    #[inline(always)]
    pub(super) fn kernel(&self, family: Family) -> Kernel<'_> {
        let bare = Kernel { instructions: self.instructions, layers: &[] };
        self.model(family).map_or(bare, |model| model.kernel(self.instructions))
    }

    /// The answer to one query.
    #[inline(always)]
    pub(super) fn answer<A: Answer>(&self, query: &Query<'_>) -> Result<(A, Method), Error> {
        match self.route(query) {
            Route::Kernel(formula) => A::one(self, formula, &query.option.to_array()).finite(formula.method()),
            route => self.scalar_answer(query, route),
        }
    }

    #[inline(never)]
    pub(super) fn scalar_answer<A: Answer>(&self, query: &Query<'_>, route: Route) -> Result<(A, Method), Error> {
        let (greeks, method) = match route {
            Route::Certain => (query.as_claim(solver::deterministic), Method::Exact),
            Route::ExtremeBlack => (solver::european(&query.option), Method::Exact),
            _ => {
                ensure(self.solver_use != SolverUse::Never, Error::SolverForbidden)?;
                (query.as_claim(|claim| solver::solve(self.instructions, claim, A::NEEDS_GREEKS))?, Method::Solver)
            }
        };
        A::from(greeks).finite(method)
    }
}

#[inline(never)]
fn scalar_route(query: &Query<'_>) -> Route {
    let option = &query.option;
    let variance = option.vol * option.vol * option.expiry;
    let plain = query.dividends.is_empty();
    let has_formula = plain && !(query.american && option.may_exercise_early());
    let least_variance = if has_formula { f64::MIN_POSITIVE } else { LEAST_SOLVED_VARIANCE };
    // The solvers work with the ratio of spot and strike. Past 1e100 the smaller is as good as zero.
    let least_ratio = if has_formula { 0.0 } else { 1e-100 };
    // Dividends can bankrupt the share, so with them even a zero strike leaves something uncertain.
    let strike_counts = !plain || option.strike > least_ratio * option.spot;
    if !(variance >= least_variance && option.spot > least_ratio * option.strike && strike_counts) {
        Route::Certain
    } else if has_formula {
        Route::ExtremeBlack
    } else {
        Route::Solver
    }
}

/// Black's formula, for the kernel.
struct ClosedForm;

impl Formula<7, 1> for ClosedForm {
    #[inline(always)]
    fn evaluate<T: Real>(&self, inputs: [T; 7], _: &impl Differentiable<T>) -> [T; 1] {
        [Black::new(&Vanilla::from_array(inputs)).price()]
    }
}

impl Formula<7, 7> for ClosedForm {
    #[inline(always)]
    fn evaluate<T: Real>(&self, inputs: [T; 7], _: &impl Differentiable<T>) -> [T; 7] {
        Black::new(&Vanilla::from_array(inputs)).greeks().to_array()
    }
}

/// What a caller wants for each option: its price, or its Greeks.
pub(super) trait Answer: Copy + From<Greeks> {
    const NEEDS_GREEKS: bool;

    fn one(engine: &Engine, formula: Vectorised, inputs: &[f64; 7]) -> Self;
    fn block(engine: &Engine, formula: Vectorised, inputs: &[[f64; BLOCK]; 7]) -> [Self; BLOCK];
    fn is_finite(&self) -> bool;

    #[inline(always)]
    fn finite(self, method: Method) -> Result<(Self, Method), Error> {
        ensure(self.is_finite(), Error::Overflow).map(|()| (self, method))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Price(pub f64);

impl From<Greeks> for Price {
    fn from(greeks: Greeks) -> Self {
        Self(greeks.price)
    }
}

/// Runs `Kernel::one` or `Kernel::block` on the formula that a [`Vectorised`] names.
macro_rules! run {
    ($engine:expr, $formula:expr, $how:ident, $of:ident, $inputs:expr) => {
        match $formula {
            Vectorised::Black => Kernel { instructions: $engine.instructions, layers: &[] }.$how(&ClosedForm, $inputs),
            Vectorised::European => $engine.kernel(Family::European).$how(&$of(European), $inputs),
            Vectorised::American => $engine.kernel(Family::American).$how(&$of(American), $inputs),
        }
    };
}

// Never inlined: another crate would compile its own copy of every formula.
impl Answer for Price {
    const NEEDS_GREEKS: bool = false;

    #[inline(never)]
    fn one(engine: &Engine, formula: Vectorised, inputs: &[f64; 7]) -> Self {
        let [price] = run!(engine, formula, one, PriceOf, inputs);
        Self(price)
    }

    #[inline(never)]
    fn block(engine: &Engine, formula: Vectorised, inputs: &[[f64; BLOCK]; 7]) -> [Self; BLOCK] {
        let [prices] = run!(engine, formula, block, PriceOf, inputs);
        prices.map(Self)
    }

    #[inline(always)]
    fn is_finite(&self) -> bool {
        self.0.is_finite()
    }
}

impl Answer for Greeks {
    const NEEDS_GREEKS: bool = true;

    #[inline(never)]
    fn one(engine: &Engine, formula: Vectorised, inputs: &[f64; 7]) -> Self {
        Self::from_array(run!(engine, formula, one, GreeksOf, inputs))
    }

    #[inline(never)]
    fn block(engine: &Engine, formula: Vectorised, inputs: &[[f64; BLOCK]; 7]) -> [Self; BLOCK] {
        let columns: [[f64; BLOCK]; 7] = run!(engine, formula, block, GreeksOf, inputs);
        std::array::from_fn(|row| Self::from_array(std::array::from_fn(|greek| columns[greek][row])))
    }

    #[inline(always)]
    fn is_finite(&self) -> bool {
        self.to_array().iter().fold(true, |all, greek| all & greek.is_finite())
    }
}
