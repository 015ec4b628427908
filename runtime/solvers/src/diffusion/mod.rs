//! Europeans under any dynamics of a forward and at most one more factor, on two grids whose leading errors
//! cancel. The put is solved, in units of the strike, and the call follows by parity.

mod nodes;
#[cfg(test)]
mod tests;

use std::cell::Cell;

use bsnn_core::option::{Greeks, MAX_PARAMETERS, Vanilla};
use bsnn_core::{Error, Output, Task, Values, ensure};

use crate::plane::{Grid, Operator, Reading, Roll, Terms, extrapolated};
use crate::{Claim, Effort};
use nodes::Reach;

/// The coarser grid's size, as [`Reach::grid`] takes it.
const CELLS: usize = 4;
/// Time steps for each of those.
const STEPS: usize = 6;
/// Past this the grid no longer resolves the solution.
const MAX_DEVIATION: f64 = 5.0;
/// A parameter's bump, as a share of its size.
const BUMP: f64 = 1e-5;

/// A model at one set of parameters.
#[derive(Clone, Copy)]
pub struct Diffusion<'a> {
    /// At a forward and parameters: the vol, and the factor's drift, noise and correlation with the forward.
    pub terms: &'a dyn Fn(f64, &[f64]) -> [f64; 4],
    /// The parameters, with today's factor among them.
    pub parameters: &'a [f64],
    /// The factor's place.
    pub factor: Option<usize>,
    /// Whether any term depends on the forward.
    pub local: bool,
}

impl Diffusion<'_> {
    fn today(&self) -> f64 {
        self.factor.map_or(0.0, |place| self.parameters[place])
    }

    fn at(&self, forward: f64, factor: f64) -> [f64; 4] {
        let mut room = [0.0; MAX_PARAMETERS];
        let parameters = &mut room[..self.parameters.len()];
        parameters.copy_from_slice(self.parameters);
        self.factor.into_iter().for_each(|place| parameters[place] = factor);
        (self.terms)(forward, parameters)
    }

    /// The option's values, if a closed form has them because nothing is left to chance.
    pub fn exact(&self, option: &Vanilla<f64>) -> Result<Option<Values>, Error> {
        let forward = option.forward();
        let is_certain = option.expiry == 0.0
            || forward <= 1e-100 * option.strike
            || option.strike <= 1e-100 * forward;
        let certain = || {
            crate::deterministic::value(&Claim::flat(Vanilla { vol: 0.0, ..*option }, false, None))
        };
        if !is_certain {
            let [vol, drift, noise, correlation] = self.at(forward, self.today());
            let deviation = vol * option.expiry.sqrt();
            let is_sound = (drift + noise).is_finite() && correlation.abs() <= 1.0;
            ensure(
                is_sound && deviation > 1e-7 && deviation <= MAX_DEVIATION,
                Error::BeyondDynamicsLimits,
            )?;
        }
        Ok(is_certain.then(|| certain().with(Output::BY_PARAMETERS, &[0.0; MAX_PARAMETERS])))
    }

    /// Solves an option that has no closed form.
    pub fn solve(
        &self,
        effort: Effort<'_>,
        option: &Vanilla<f64>,
        task: Task,
    ) -> Result<Values, Error> {
        let Vanilla { sign, spot, strike, expiry, rate, dividend_yield, .. } = *option;
        let (forward, cells) = (option.forward(), CELLS * effort.refinement);
        let put = Vanilla {
            sign: -1.0,
            spot: forward / strike,
            strike: 1.0,
            expiry,
            rate: 0.0,
            dividend_yield: 0.0,
            vol: 0.0,
        };
        let (reach, claim) =
            (Reach::new(self, forward, strike, expiry), Claim::flat(put, false, None));
        let roll = Roll {
            instructions: effort.instructions,
            claim: &claim,
            factor: self.today(),
            steps: &[STEPS * cells],
        };
        let is_sound = Cell::new(true);
        let back = |model: &Diffusion<'_>, grid: &Grid, haste| -> Reading {
            let terms = |node: f64, factor: f64| {
                // Where the forward is absorbed the vol is not used, and may have no value.
                let node = node.max(1e-3 * grid.spots.nodes[1]);
                let [vol, drift, noise, correlation] =
                    model.at(node * strike, reach.inside(factor));
                is_sound.update(|sound| {
                    sound && correlation.abs() <= 1.0 && (vol + drift + noise).is_finite()
                });
                Terms {
                    variance: vol * vol,
                    drift,
                    factor_variance: noise * noise,
                    covariance: correlation * vol * noise,
                }
            };
            roll.back(grid, &put, haste, &|carry| {
                Operator::new(grid, &put, carry, self.local, terms)
            })
            .at(put.spot)
        };
        let (grid, fine_grid) = (reach.grid(cells), reach.grid(2 * cells));
        let coarse = back(self, &grid, 1.0);
        let [value, slope, bend, by_factor, decay] =
            extrapolated(&coarse, &back(self, &fine_grid, 2.0));
        ensure(is_sound.get() && value.is_finite(), Error::BeyondDynamicsLimits)?;

        let (money, is_call) = (strike * (-rate * expiry).exp(), f64::from(sign > 0.0));
        let price =
            money * (value.clamp((1.0 - put.spot).max(0.0), 1.0) + is_call * (put.spot - 1.0));
        let shares = money * put.spot * (slope.clamp(-1.0, 0.0) + is_call);
        let gamma = money * bend.max(0.0) * (put.spot / spot).powi(2);
        let vol_at = |factor| self.at(forward, factor)[0];
        let step = BUMP * (self.today().abs() + 1e-3);
        let greeks = Greeks {
            price: price.max(0.0),
            delta: shares / spot,
            gamma,
            vega: match self.factor {
                Some(_) => {
                    money * by_factor * step
                        / (vol_at(self.today() + 0.5 * step) - vol_at(self.today() - 0.5 * step))
                }
                None => gamma * spot * spot * vol_at(0.0) * expiry,
            },
            theta: money * decay + rate * price - (rate - dividend_yield) * shares,
            rho: expiry * (shares - price),
            dividend_rho: -expiry * shares,
        };
        let mut values = Values::from(greeks);
        for (place, &output) in
            Output::BY_PARAMETERS.iter().enumerate().filter(|_| task == Task::Parameters)
        {
            values[output] = money
                * match self.parameters.get(place) {
                    None => 0.0,
                    Some(_) if self.factor == Some(place) => by_factor,
                    Some(value) => {
                        // Towards zero, which keeps a correlation of 1 sound.
                        let (mut parameters, bump) = (
                            self.parameters.to_vec(),
                            if *value == 0.0 {
                                BUMP
                            } else {
                                -BUMP * (value.abs() + 1e-2).min(1e4 * value.abs()).copysign(*value)
                            },
                        );
                        parameters[place] += bump;
                        (back(&Diffusion { parameters: &parameters, ..*self }, &grid, 1.0)[0]
                            - coarse[0])
                            / bump
                    }
                };
        }
        Ok(values)
    }
}
