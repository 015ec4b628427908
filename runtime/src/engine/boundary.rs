//! The exercise boundary.

use super::answer::Vectorised;
use super::query::{Contract, Market, Query};
use super::route::Route;
use super::{Engine, SolverUse};
use crate::error::{Error, ensure};
use crate::family::Family;
use crate::family::american::{self, ExerciseBoundary};
use crate::number::Vanilla;
use crate::solver;

impl Engine {
    /// The spot at or below which an American put is best exercised now, or at or above which a call
    /// is. For an option that is never exercised early, it is zero for a put and infinite for a call.
    /// The market's spot is not used.
    pub fn exercise_boundary(
        &self,
        contract: &Contract,
        market: &Market<'_>,
    ) -> Result<f64, Error> {
        let query = Query::new(contract, &Market { spot: 1.0, ..*market })?;
        let option = Vanilla { strike: 1.0, ..query.option };
        let put = option.as_put();
        ensure(
            query.american && query.heston.is_none() && query.dividends.is_empty(),
            Error::NoSingleBoundary,
        )?;
        if !option.may_exercise_early() {
            return Ok(if option.sign > 0.0 { f64::INFINITY } else { 0.0 });
        }
        ensure(put.rate >= 0.0, Error::NoSingleBoundary)?;
        let log_boundary = match self.route(&Query { option, ..query }) {
            Route::Certain => solver::log_boundary_at_expiry(put.rate, put.dividend_yield),
            Route::Kernel(Vectorised::American) if american::locates_boundary(&put) => {
                self.learned_log_boundary(&put)
            }
            _ => {
                ensure(self.solver_use != SolverUse::Never, Error::SolverForbidden)?;
                solver::log_boundary(self.instructions, &put).ok_or(Error::BeyondSolverLimits)?
            }
        };
        // The ratio to the strike can overflow, and zero times that is not a number.
        let ratio = (-option.sign * log_boundary).exp();
        Ok(if contract.strike == 0.0 { 0.0 } else { contract.strike * ratio })
    }

    #[inline(never)]
    fn learned_log_boundary(&self, put: &Vanilla<f64>) -> f64 {
        self.kernel(Family::American).one(&ExerciseBoundary, &put.to_array())[0]
    }
}
