//! A price surface against the closed form or the solver, and against the no-arbitrage conditions.

use anyhow::{Context, Result};
use bsnn::family::surface::SurfaceBox;
use bsnn::number::Vanilla;
use bsnn::{Contract, Engine, Exercise, Family, Greeks, Market, Method, Model, OptionType, SolverUse};

use super::Audit;

/// How far the spot strays from the strike, in deviations.
const DEVIATIONS: f64 = 5.0;
/// The wings of a spread or butterfly in deviations, and the legs of a calendar as a share of expiry.
const LEG: f64 = 0.02;

/// The no-arbitrage conditions. The first three are prices, as shares of max(spot, strike).
pub const VIOLATIONS: [&str; 4] = ["spread", "butterfly", "calendar", "negative_gamma"];

/// The names of a surface's errors.
pub fn errors(family: Family) -> Vec<&'static str> {
    Greeks::NAMES.into_iter().chain((family == Family::American).then_some("boundary")).collect()
}

/// What each Greek's error is multiplied by, to compare across contracts.
pub fn scales(option: &Vanilla<f64>) -> [f64; 7] {
    let per_size = 1.0 / option.spot.max(option.strike);
    [per_size, 1.0, option.spot * option.deviation(), per_size, per_size * option.expiry.sqrt(), per_size, per_size]
}

/// A surface as served, beside its reference.
pub struct SurfaceAudit {
    /// The box.
    pub domain: SurfaceBox,
    exercise: Exercise,
    network: Engine,
    solver: Engine,
}

impl SurfaceAudit {
    /// For a model with this box.
    pub fn new(model: &Model, domain: SurfaceBox) -> Self {
        let solver = Engine::without_models();
        let exercise = if model.family() == Family::American { Exercise::American } else { Exercise::European };
        Self { domain, exercise, network: solver.with_model(model.clone()).with_solver_use(SolverUse::Never), solver }
    }

    fn query(&self, option: &Vanilla<f64>) -> (Contract, Market<'static>) {
        let Vanilla { sign, spot, strike, expiry, rate, dividend_yield, vol } = *option;
        let option_type = if sign > 0.0 { OptionType::Call } else { OptionType::Put };
        (Contract { option_type, exercise: self.exercise, strike, expiry }, Market { spot, rate, dividend_yield, vol, ..Market::default() })
    }

    /// The network's answer, if it is the network that answers.
    pub fn learned(&self, option: &Vanilla<f64>) -> Result<Option<Greeks>> {
        let (contract, market) = self.query(option);
        match self.network.greeks(&contract, &market) {
            Err(bsnn::Error::SolverForbidden) => Ok(None),
            quote => {
                let quote = quote.with_context(|| format!("the model fails at {option:?}"))?;
                Ok((quote.method == Method::Network).then_some(quote.greeks))
            }
        }
    }

    /// The right answer.
    pub fn solved(&self, option: &Vanilla<f64>) -> Result<Greeks> {
        let (contract, market) = self.query(option);
        Ok(self.solver.greeks(&contract, &market).with_context(|| format!("the solver fails at {option:?}"))?.greeks)
    }

    /// How far the served exercise boundary is off, as a share of the larger of it and the strike.
    fn boundary_error(&self, option: &Vanilla<f64>) -> Result<f64> {
        let (contract, market) = self.query(option);
        let solved = self.solver.exercise_boundary(&contract, &market)?;
        let served = self.network.with_solver_use(SolverUse::WhenNeeded).exercise_boundary(&contract, &market)?;
        let as_put = |boundary: f64| (boundary / option.strike).powf(-option.sign);
        Ok((as_put(served) - as_put(solved)).abs())
    }

    fn violations(&self, option: &Vanilla<f64>, greeks: &Greeks) -> Result<[f64; 4]> {
        let price = |option: Vanilla<f64>| Ok::<_, anyhow::Error>(self.learned(&option)?.map(|greeks| greeks.price));
        let american = self.exercise == Exercise::American;
        let wing = option.strike * (LEG * option.deviation()).min(0.5);
        // Moving the strike by sign × wing makes the option cheaper.
        let cheaper = price(Vanilla { strike: option.strike + option.sign * wing, ..*option })?;
        let dearer = price(Vanilla { strike: option.strike - option.sign * wing, ..*option })?;
        let (spread, butterfly) = cheaper.zip(dearer).map_or((0.0, 0.0), |(cheaper, dearer)| {
            let discount = (-option.rate * option.expiry).exp();
            let most = 2.0 * wing * if american { discount.max(1.0) } else { discount };
            ((cheaper - dearer).max(dearer - cheaper - most), 2.0 * greeks.price - cheaper - dearer)
        });
        // A European gains with time only at a fixed share of the forward, and before its yield.
        let earlier = LEG * option.expiry;
        let carry = if american { 0.0 } else { earlier };
        let strike = option.strike * ((option.dividend_yield - option.rate) * carry).exp();
        let shorter = price(Vanilla { expiry: option.expiry - earlier, strike, ..*option })?;
        let calendar = shorter.map_or(0.0, |shorter| shorter * (-option.dividend_yield * carry).exp() - greeks.price);
        let [per_size, _, per_gamma, ..] = scales(option);
        Ok([spread * per_size, butterfly * per_size, calendar * per_size, -greeks.gamma * per_gamma].map(|excess| excess.max(0.0)))
    }
}

impl Audit<6> for SurfaceAudit {
    const POINTS: usize = 100_000;

    fn reference(&self) -> &'static str {
        match self.exercise {
            Exercise::European => "the closed form",
            Exercise::American => "the integral equation of the exercise boundary",
        }
    }

    fn measure(&self, mut point: [f64; 6]) -> Result<Option<Vec<f64>>> {
        // Most points go near the strike, where errors are largest.
        let offset = 2.0 * point[5] - 1.0;
        point[5] = 0.5 + 0.5 * offset * (0.4 + 0.6 * offset.powi(4));
        let mut option = self.domain.option_at(point, DEVIATIONS);
        // Zero is the commonest rate and yield, and the premium is least smooth there.
        for (value, range) in [(&mut option.rate, self.domain.rate), (&mut option.dividend_yield, self.domain.dividend_yield)] {
            let band = 0.03 * (range.high - range.low);
            if value.abs() < band && range.contains(0.0) {
                *value *= (2.0 * value.abs() / band - 1.0).max(0.0).powi(3);
            }
        }
        let Some(learned) = self.learned(&option)? else { return Ok(None) };
        let (served, solved, scales) = (learned.to_array(), self.solved(&option)?.to_array(), scales(&option));
        let mut figures: Vec<_> = (0..scales.len()).map(|i| (served[i] - solved[i]).abs() * scales[i]).collect();
        if self.exercise == Exercise::American {
            figures.push(self.boundary_error(&option)?);
        }
        figures.extend(self.violations(&option, &learned)?);
        Ok(Some(figures))
    }
}
