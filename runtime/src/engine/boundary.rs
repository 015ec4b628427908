//! The exercise boundary.

use bsnn_core::option::Vanilla;
use bsnn_core::{Error, ensure, in_default_float_mode};
use bsnn_kernel::family::american::{self, American};
use bsnn_kernel::family::surface::Surface;
use bsnn_solvers as solvers;

use super::Engine;
use super::gate::{Flat, Route};
use super::query::{Contract, Market, Query};

impl Engine {
    /// The spot at or below which an American put is best exercised now, or at or above which a call
    /// is. For an option that is not exercised now at any spot, it is zero for a put and infinite for a call.
    /// The market's spot is not used.
    pub fn exercise_boundary(
        &self,
        contract: &Contract,
        market: &Market<'_>,
    ) -> Result<f64, Error> {
        in_default_float_mode(|| {
            let route = Query::new(contract, &Market { spot: 1.0, ..*market })?.route();
            ensure(route.flat().american && route.is_black_scholes(), Error::NoSingleBoundary)?;
            let Some(flat) = route.as_claim(|claim| route.flat().folded(claim)) else {
                return route.as_claim(|claim| solvers::boundary_today(self.may_solve()?, claim));
            };
            let option = Vanilla { strike: 1.0, ..flat.option };
            if !(flat.american && option.may_exercise_early()) {
                return Ok(if option.sign > 0.0 { f64::INFINITY } else { 0.0 });
            }
            // The ratio to the strike can overflow, and zero times that is not a number.
            let ratio = (-option.sign * self.log_boundary(&Flat { option, ..flat })?).exp();
            Ok(if contract.strike == 0.0 { 0.0 } else { contract.strike * ratio })
        })
    }

    /// ln(B/K) of the put that mirrors an option whose spot and strike are 1.
    fn log_boundary(&self, flat: &Flat<'_>) -> Result<f64, Error> {
        let put = flat.option.as_put();
        ensure(put.rate >= 0.0, Error::NoSingleBoundary)?;
        // A file's own graph has no boundary, so only the fused kernel can give one.
        if let Some(model) = self.surface(self.formula(flat))
            && let Some(kernel) = model.evaluator().fused(self.instructions)
            && American::covers(model.problem().domain(), &flat.option)
            && let Some(learned) = american::log_boundary(&kernel, &put)
        {
            return Ok(learned);
        }
        if Route::Flat(*flat).as_claim(solvers::exact).is_some() {
            return Ok(solvers::log_boundary_at_expiry(put.rate, put.dividend_yield));
        }
        solvers::log_boundary(self.may_solve()?, &put).ok_or(Error::BeyondSolverLimits)
    }
}
