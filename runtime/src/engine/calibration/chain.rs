//! A chain under one set of parameters: each quote's model vol, and how that moves with them.

use std::collections::BTreeMap;

use bsnn_core::option::{Heston, Vanilla};
use bsnn_core::{Error, Input, Output, Task, ensure};
use bsnn_solvers::{self as solvers, Claim};

use super::{Observed, QuoteFit, Quoted};
use crate::engine::Engine;
use crate::engine::answer::{Answer, GREEKS, Method, PRICE, SENSITIVITIES};
use crate::engine::gate::Route;
use crate::engine::pricing::collected;
use crate::engine::query::{Dynamics, Market, Query};

/// The least time value that every method resolves, as a share of max(spot, strike). Below it a model's
/// implied vol would be noise, so it is held at this level, which keeps the cost continuous.
const LEAST_TIME_VALUE: f64 = 1e-9;

/// A quote that can be fitted.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    observed: Observed<'a>,
    pub query: Query<'a>,
    price: f64,
    pub vol: f64,
    /// The lowest model price that is inverted as it is.
    floor: f64,
}

impl Target<'_> {
    pub fn weight(&self) -> f64 {
        self.observed.weight
    }
}

impl Engine {
    pub(super) fn target<'a>(&self, observed: &Observed<'a>) -> Result<Target<'a>, Error> {
        let Observed { contract, market, quoted, weight } = *observed;
        ensure(market.vol_curve.is_empty(), Error::VolCurveAndHeston)?;
        let query = Query::new(&contract, &Market { vol: 0.0, heston: None, ..market })?;
        Input::Weight.check(weight)?;
        let (price, vol) = match quoted {
            Quoted::Price(price) => (price, self.implied_vol(&contract, &market, price)?),
            Quoted::Vol(vol) => {
                (self.price(&contract, &Market { vol, heston: None, ..market })?, vol)
            }
        };
        let ([certain], _) = self.answer(PRICE, &query)?;
        ensure(
            price > certain && market.spot.min(contract.strike) * contract.expiry > 0.0,
            Error::VolUndetermined,
        )?;
        let floor = price.min(certain + LEAST_TIME_VALUE * market.spot.max(contract.strike));
        Ok(Target { observed: *observed, query, price, vol, floor })
    }

    /// Each quote's fit, and the derivatives of its model vol against the parameters.
    pub(super) fn compare(
        &self,
        targets: &[Target<'_>],
        heston: &Heston,
    ) -> Vec<Result<(QuoteFit, [f64; 5]), Error>> {
        let (count, priced) = (targets.len(), self.price_chain(targets, heston));
        let quotes = targets.iter().zip(&priced).map(|(target, priced)| {
            let Observed { contract, market, .. } = target.observed;
            (
                priced.map(|_| (contract, market)),
                priced.map_or(0.0, |([price, ..], _)| price.max(target.floor)),
            )
        });
        let vols =
            collected(count, |vols| self.implied_vol_each(quotes, |row, vol| vols[row] = vol));
        let at_model_vols =
            targets.iter().zip(&vols).map(|(target, vol)| Ok(target.query.at_vol((*vol)?)));
        let greeks = collected(count, |all| {
            self.answer_each(GREEKS, at_model_vols, |row, answer| all[row] = answer)
        });
        let fit = |(row, target): (usize, &Target<'_>)| {
            let ([model_price, against @ ..], _) = priced[row]?;
            let fit = |model_vol| QuoteFit {
                market_price: target.price,
                market_vol: target.vol,
                model_price,
                model_vol,
            };
            // Neither the model's price nor the market's can be told from that at zero vol.
            if model_price <= target.floor && target.floor == target.price {
                return Ok((fit(target.vol), [0.0; 5]));
            }
            let ([_, _, _, vega, ..], _) = greeks[row]?;
            let moves = model_price > target.floor && vega > 0.0;
            Ok((fit(vols[row]?), against.map(|slope| if moves { slope / vega } else { 0.0 })))
        };
        targets.iter().enumerate().map(fit).collect()
    }

    /// Each price with its sensitivities. Americans that need the grid and differ only in spot and strike
    /// share one solve.
    fn price_chain<'a>(&self, targets: &[Target<'a>], heston: &'a Heston) -> Vec<Answer<6>> {
        let query = |row: usize| Query { dynamics: Dynamics::Heston(heston), ..targets[row].query };
        let (queries, formulas) =
            ((0..targets.len()).map(|row| Ok(query(row))), self.without_solvers());
        let mut results = collected(targets.len(), |all| {
            formulas.answer_each(SENSITIVITIES, queries, |row, answer| all[row] = answer)
        });
        let mut strips: BTreeMap<[u64; 4], Vec<_>> = BTreeMap::new();
        for (row, result) in results
            .iter_mut()
            .enumerate()
            .filter(|(_, result)| **result == Err(Error::SolverForbidden))
        {
            let route = query(row).route();
            match route.as_claim(|claim| route.flat().folded(claim)) {
                Some(flat) if flat.may_exercise_early() => {
                    let Vanilla { sign, expiry, rate, dividend_yield, .. } = flat.option;
                    strips
                        .entry([sign, expiry, rate, dividend_yield].map(f64::to_bits))
                        .or_default()
                        .push((row, flat));
                }
                _ => *result = self.answer(SENSITIVITIES, &query(row)),
            }
        }
        for strip in strips.into_values() {
            let spots: Vec<_> =
                strip.iter().map(|(_, flat)| flat.option.spot / flat.option.strike).collect();
            let solved = Route::Flat(strip[0].1).as_claim(|claim| {
                let per_strike = Claim {
                    option: Vanilla { spot: spots[0], strike: 1.0, ..claim.option },
                    ..*claim
                };
                solvers::strip(self.may_solve()?, &per_strike, &spots, Task::Sensitivities)
            });
            for (index, (row, flat)) in strip.iter().enumerate() {
                results[*row] = solved.as_ref().map_err(|error| *error).and_then(|solved| {
                    let mut values = solved[index];
                    Output::all().for_each(|output| values[output] *= flat.option.strike);
                    SENSITIVITIES.pick(flat, values, Method::Solver)
                });
            }
        }
        results
    }
}
