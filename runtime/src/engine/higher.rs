//! The outputs that only Black-Scholes has: vanna, volga, charm, the sensitivity to the cash dividends, and
//! the cost of waiting a day.

use bsnn_core::{Error, Output, Task, Values, ensure};
use bsnn_solvers::{self as solvers, Claim};

use super::Engine;
use super::answer::{GREEKS, Method};
use super::evaluate::Evaluation;
use super::query::Query;

/// How long a holder who does not exercise tonight must wait.
const A_DAY: f64 = 1.0 / 365.0;
/// The step over which Greeks are differenced, as a share of the vol or of the spot's deviation. It is
/// wide enough that a network's rounding does not show.
const STEP: f64 = 0.004;

impl Engine {
    /// Adds those that are wanted to what is known of a query.
    pub(super) fn add_further(
        &self,
        query: &Query<'_>,
        wanted: &[Output],
        mut known: Evaluation,
    ) -> Result<Evaluation, Error> {
        if !query.route().is_black_scholes() {
            return Ok(known);
        }
        query.route().as_claim(|claim| {
            if Output::HIGHER.iter().any(|output| wanted.contains(output)) {
                let values = self.higher(query, claim, known.method)?;
                for &output in Output::HIGHER.iter().filter(|output| wanted.contains(output)) {
                    ensure(values[output].is_finite(), Error::Overflow)?;
                    known.values[output] = values[output];
                }
            }
            if claim.american && wanted.contains(&Output::WaitingCost) {
                let effort =
                    if known.method == Method::Exact { self.effort() } else { self.may_solve()? };
                let cost = claim.option.exercise_value()
                    - solvers::price_after_waiting(effort, claim, A_DAY)?;
                ensure(cost.is_finite(), Error::Overflow)?;
                known.values[Output::WaitingCost] = cost;
            }
            Ok(known)
        })
    }

    /// The higher Greeks, by the method that gave the price.
    fn higher<'a>(
        &self,
        query: &Query<'a>,
        claim: &Claim<'_>,
        method: Method,
    ) -> Result<Values, Error> {
        match method {
            Method::Exact if let Some(values) = solvers::exact(claim) => return Ok(values),
            Method::Solver if !claim.is_flat() => {
                return solvers::solve(self.may_solve()?, claim, Task::Higher);
            }
            _ => {}
        }
        // The networks and the boundary's integral have smooth Greeks, whose slopes these are.
        let (option, (here, _)) = (&claim.option, self.answer(GREEKS, query)?);
        let is_held = |[_, _, gamma, ..]: [f64; 7]| gamma != 0.0;
        let slopes = |step: f64, moved: &dyn Fn(f64) -> Query<'a>| {
            // A side that is across the exercise boundary or the box's edge is left out.
            let [below, above] = [-step, step].map(|by| match self.answer(GREEKS, &moved(by)) {
                Ok((there, how)) if how == method && is_held(there) == is_held(here) => (there, by),
                _ => (here, 0.0),
            });
            Values::UNKNOWN.with(
                Output::STANDARD,
                &std::array::from_fn::<_, 7, _>(|k| {
                    (above.0[k] - below.0[k]) / (above.1 - below.1).max(step)
                }),
            )
        };
        let by_vol = slopes(STEP * option.vol, &|by| query.at_vol(option.vol + by));
        let by_spot = slopes(STEP * option.spot * option.deviation().min(1.0), &|by| {
            query.at_spot(option.spot + by)
        });
        Ok(Values::UNKNOWN.with(
            Output::HIGHER,
            &[by_vol[Output::Delta], by_vol[Output::Vega], by_spot[Output::Theta], 0.0],
        ))
    }
}
