//! One option at many spots.

use bsnn_core::{Error, Input, Output, Task, Values, ensure, in_default_float_mode};
use bsnn_solvers::{self as solvers, Claim};

use super::Engine;
use super::answer::Method;
use super::evaluate::Evaluation;
use super::gate::Flat;
use super::pricing::collected;
use super::query::{Contract, Market, Query};

/// Spots within this many deviations of each other, and a factor of e², share a lattice.
const SHARED: f64 = 6.0;

impl Engine {
    /// [`Engine::evaluate`] at each of `spots`, which take the place of the market's own. Those that need the
    /// lattice share one, so they agree with lone calls to its error and not to the bit.
    pub fn ladder(
        &self,
        contract: &Contract,
        market: &Market<'_>,
        spots: &[f64],
        wanted: &[Output],
    ) -> Vec<Result<Evaluation, Error>> {
        let rows = |places: &[usize]| {
            places
                .iter()
                .map(|&place| Ok((*contract, Market { spot: spots[place], ..*market })))
                .collect::<Vec<_>>()
        };
        let mut alone: Vec<_> = (0..spots.len()).collect();
        collected(spots.len(), |results| {
            in_default_float_mode(|| {
                let Ok(query) = Query::new(contract, &Market { spot: 1.0, ..*market }) else {
                    return;
                };
                let route = query.route();
                route.as_claim(|claim| {
                    if !route.is_black_scholes()
                        || route.flat().folded(claim).is_some()
                        || wanted.contains(&Output::WaitingCost)
                    {
                        return;
                    }
                    let is_solved = |&mut place: &mut usize| {
                        Input::Spot.check(spots[place]).is_ok()
                            && solvers::exact(&claim.at(spots[place])).is_none()
                    };
                    let mut shared: Vec<_> = alone.extract_if(.., is_solved).collect();
                    shared.sort_by(|a, b| spots[*a].total_cmp(&spots[*b]));
                    let (widest, mut rest) =
                        ((SHARED * claim.option.deviation()).min(2.0).exp(), &shared[..]);
                    while let Some(&first) = rest.first() {
                        let group;
                        (group, rest) = rest.split_at(
                            rest.partition_point(|&place| spots[place] <= spots[first] * widest),
                        );
                        let rungs: Vec<_> = group.iter().map(|&place| spots[place]).collect();
                        let solved = self.rungs(
                            route.flat(),
                            &claim.at(rungs[rungs.len() / 2]),
                            &rungs,
                            wanted,
                        );
                        for (rung, &place) in group.iter().enumerate() {
                            results[place] = solved
                                .as_ref()
                                .map_err(|error| *error)
                                .and_then(|solved| solved[rung]);
                        }
                    }
                });
            });
            self.evaluate_each(wanted, rows(&alone).into_iter(), |row, result| {
                results[alone[row]] = result
            });
        })
    }

    fn rungs(
        &self,
        flat: &Flat<'_>,
        claim: &Claim<'_>,
        spots: &[f64],
        wanted: &[Output],
    ) -> Result<Vec<Result<Evaluation, Error>>, Error> {
        let mut results =
            vec![Ok(Evaluation { values: Values::UNKNOWN, method: Method::Solver }); spots.len()];
        let mut tasks: Vec<_> = [Task::Greeks, Task::Higher]
            .into_iter()
            .filter(|task| task.outputs()[1..].iter().any(|output| wanted.contains(output)))
            .collect();
        tasks.extend(tasks.is_empty().then_some(Task::Value));
        for task in tasks {
            for (result, values) in
                results.iter_mut().zip(solvers::strip(self.may_solve()?, claim, spots, task)?)
            {
                let values = flat.adjusted(values);
                *result = result.and_then(|mut known| {
                    for &output in task.outputs().iter().filter(|output| wanted.contains(output)) {
                        ensure(values[output].is_finite(), Error::Overflow)?;
                        known.values[output] = values[output];
                    }
                    Ok(known)
                });
            }
        }
        Ok(results)
    }
}
