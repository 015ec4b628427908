//! A chain under one set of parameters: each quote's model vol, and how that moves with them.

use std::collections::BTreeMap;

use bsnn_core::option::Vanilla;
use bsnn_core::{Error, Input, Output, Task, ensure};
use bsnn_solvers::{self as solvers, Claim};

use super::unknowns::{Candidate, Numbers};
use super::{Observed, QuoteFit, Quoted};
use crate::engine::Engine;
use crate::engine::answer::{Answer, GREEKS, PARAMETERS, PRICE, SENSITIVITIES};
use crate::engine::gate::Route;
use crate::engine::pricing::collected;
use crate::engine::query::{Contract, Exercise, Market, OptionType, Query};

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

impl<'a> Target<'a> {
    pub fn under<'b>(&self, model: &'b Candidate) -> Query<'b>
    where
        'a: 'b,
    {
        Query { dynamics: model.dynamics(), ..self.query }
    }

    /// Whether only its forward matters, so that it never needs the grid.
    pub fn is_european(&self) -> bool {
        self.query.route().as_claim(|claim| claim.as_flat_european().is_some())
    }

    pub fn weight(&self) -> f64 {
        self.observed.weight
    }
}

impl Engine {
    pub(super) fn target<'a>(&self, observed: &Observed<'a>) -> Result<Target<'a>, Error> {
        let Observed { contract, market, quoted, weight } = *observed;
        ensure(market.vol_curve.is_empty(), Error::VolCurveAndHeston)?;
        let query = Query::new(&contract, &market.without_model())?;
        Input::Weight.check(weight)?;
        let (price, vol) = match quoted {
            Quoted::Price(price) => (price, self.implied_vol(&contract, &market, price)?),
            Quoted::Vol(vol) => {
                (self.price(&contract, &Market { vol, ..market.without_model() })?, vol)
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

    /// Each quote's fit, given the model's prices.
    pub(super) fn compare(
        &self,
        targets: &[Target<'_>],
        prices: &[Result<f64, Error>],
    ) -> Vec<Result<QuoteFit, Error>> {
        let quotes = targets.iter().zip(prices).map(|(target, price)| {
            let Observed { contract, market, .. } = target.observed;
            (price.map(|_| (contract, market)), price.map_or(0.0, |price| price.max(target.floor)))
        });
        let vols = collected(targets.len(), |vols| {
            self.implied_vol_each(quotes, |row, vol| vols[row] = vol)
        });
        let fit = |(row, target): (usize, &Target<'_>)| {
            let model_price = prices[row]?;
            // Neither the model's price nor the market's can be told from that at zero vol.
            let is_unresolved = model_price <= target.floor && target.floor == target.price;
            let model_vol = if is_unresolved { target.vol } else { vols[row]? };
            Ok(QuoteFit {
                market_price: target.price,
                market_vol: target.vol,
                model_price,
                model_vol,
            })
        };
        targets.iter().enumerate().map(fit).collect()
    }

    /// Each quote's error in vol, and its derivatives against the parameters.
    pub(super) fn linearise(
        &self,
        targets: &[Target<'_>],
        model: &Candidate,
    ) -> Result<Vec<(f64, Numbers)>, Error> {
        let (count, queries) =
            (targets.len(), targets.iter().map(|target| Ok(target.under(model))));
        let priced = collected(count, |all| match model {
            // A build that takes no files has no such model.
            Candidate::Own(_) if !cfg!(feature = "model-files") => {}
            Candidate::Own(_) => {
                self.answer_each(PARAMETERS, &mut { queries }, &mut |row, answer| all[row] = answer)
            }
            Candidate::Heston(_) => {
                self.answer_each(SENSITIVITIES, &mut { queries }, &mut |row, answer| {
                    let padded = |outputs: [f64; 6]| {
                        std::array::from_fn(|k| *outputs.get(k).unwrap_or(&0.0))
                    };
                    all[row] = answer.map(|(outputs, method)| (padded(outputs), method));
                })
            }
        });
        let fits = self.compare(
            targets,
            &priced.iter().map(|answer| answer.map(|([price, ..], _)| price)).collect::<Vec<_>>(),
        );
        let at_model_vols = targets
            .iter()
            .zip(&fits)
            .map(|(target, fit)| Ok(target.query.at_vol((*fit)?.model_vol)));
        let greeks = collected(count, |all| {
            self.answer_each(GREEKS, &mut { at_model_vols }, &mut |row, answer| all[row] = answer)
        });
        let line = |(row, target): (usize, &Target<'_>)| {
            let (fit, ([_, against @ ..], _), ([_, _, _, vega, ..], _)) =
                (fits[row]?, priced[row]?, greeks[row]?);
            let moves = fit.model_price > target.floor && vega > 0.0;
            Ok((
                fit.model_vol - fit.market_vol,
                against.map(|slope| if moves { slope / vega } else { 0.0 }),
            ))
        };
        targets.iter().enumerate().map(line).collect()
    }

    /// Each price, and whether any took the grid, which is a coarse one if `roughly`. Americans that differ only
    /// in spot and strike share one solve.
    pub(super) fn price_chain(
        &self,
        targets: &[Target<'_>],
        model: &Candidate,
        roughly: bool,
    ) -> (Vec<Result<f64, Error>>, bool) {
        let (queries, formulas) =
            (targets.iter().map(|target| Ok(target.under(model))), self.without_solvers());
        let price = |answer: Answer<1>| answer.map(|([price], _)| price);
        let mut prices = collected(targets.len(), |all| {
            formulas
                .answer_each(PRICE, &mut { queries }, &mut |row, answer| all[row] = price(answer))
        });
        let solve = |claim: &Claim<'_>, spots: &[f64]| -> Result<Vec<f64>, Error> {
            let effort = self.may_solve()?;
            match claim.heston {
                Some(heston) if roughly => solvers::rough_heston(effort, claim, heston, spots),
                _ => Ok(solvers::strip(effort, claim, spots, Task::Value)?
                    .iter()
                    .map(|values| values[Output::Price])
                    .collect()),
            }
        };
        let (mut strips, mut took_grid) = (BTreeMap::<[u64; 4], Vec<_>>::new(), false);
        for (row, result) in prices
            .iter_mut()
            .enumerate()
            .filter(|(_, result)| **result == Err(Error::SolverForbidden))
        {
            let query = targets[row].under(model);
            let (route, is_european) = (query.route(), targets[row].is_european());
            took_grid |= !is_european;
            match route.as_claim(|claim| route.flat().folded(claim)) {
                Some(flat) if !is_european => {
                    let Vanilla { sign, expiry, rate, dividend_yield, .. } = flat.option;
                    strips
                        .entry([sign, expiry, rate, dividend_yield].map(f64::to_bits))
                        .or_default()
                        .push((row, flat));
                }
                None if roughly => {
                    *result = route.as_claim(|claim| Ok(solve(claim, &[claim.option.spot])?[0]))
                }
                _ => *result = price(self.answer(PRICE, &query)),
            }
        }
        for strip in strips.into_values() {
            let spots: Vec<_> =
                strip.iter().map(|(_, flat)| flat.option.spot / flat.option.strike).collect();
            let solved = Route::Flat(strip[0].1).as_claim(|claim| {
                solve(
                    &Claim {
                        option: Vanilla { spot: spots[0], strike: 1.0, ..claim.option },
                        ..*claim
                    },
                    &spots,
                )
            });
            for (index, (row, flat)) in strip.iter().enumerate() {
                prices[*row] = solved
                    .as_ref()
                    .map(|solved| solved[index] * flat.option.strike)
                    .map_err(|error| *error);
            }
        }
        (prices, took_grid)
    }

    /// The European out of the money that has a quote's strike, expiry and forward, quoted at this vol.
    pub(super) fn stand_in(&self, target: &Target<'_>, vol: f64) -> Result<Target<'static>, Error> {
        let Observed { contract, weight, .. } = target.observed;
        let (spot, rate) =
            target.query.route().as_claim(|claim| (claim.forward(), claim.option.rate));
        // Dividends that may bankrupt the share can leave no forward.
        let spot = spot.max(0.1 * target.query.carry.spot);
        let option_type = if contract.strike < spot { OptionType::Put } else { OptionType::Call };
        self.target(&Observed {
            contract: Contract { option_type, exercise: Exercise::European, ..contract },
            market: Market { spot, rate, future: true, ..Market::default() },
            quoted: Quoted::Vol(vol),
            weight,
        })
    }
}
