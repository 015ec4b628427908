//! A price surface against the closed form or the solver, and against the no-arbitrage conditions.

use anyhow::{Context, Result};
use bsnn::family::surface::SurfaceBox;
use bsnn::family::{Problem, Role};
use bsnn::model::Serving;
use bsnn::option::Vanilla;
use bsnn::{
    Contract, Engine, Exercise, Greeks, Heston, Market, Method, Model, OptionType, Parameters,
    SolverUse,
};

use super::{Audit, Effort, Figures, Measures, run};
use crate::families::Judge;
use crate::report;

/// How far the spot strays from the strike, in deviations.
const DEVIATIONS: f64 = 5.0;
/// The wings of a spread or butterfly in deviations, and the legs of a calendar as a share of expiry.
const LEG: f64 = 0.02;

/// A gap in price this large may be the grid's own error, and is measured again on a finer one.
const GRID_DOUBT: f64 = 1.5e-4;

/// The no-arbitrage conditions. The first three are prices, as shares of max(spot, strike).
const VIOLATIONS: [&str; 4] = ["spread", "butterfly", "calendar", "negative_gamma"];

/// For surfaces under Black-Scholes.
pub(crate) const JUDGE: Judge = Judge {
    measures,
    certify: |model, _, seed| {
        run(model, seed, &SurfaceAudit(Pricers::new(model), *model.problem().domain()))
    },
    figures: |model, _| {
        report::surface::black_scholes(&Pricers::new(model), model.problem().domain())
    },
};

pub(super) fn measures(problem: &Problem) -> Measures {
    let has_boundary = problem.family().role() == Role::Surface { american: true, heston: false };
    (Greeks::NAMES.into_iter().chain(has_boundary.then_some("boundary")).collect(), &VIOLATIONS)
}

/// What each Greek's error is multiplied by, to compare across contracts.
pub fn scales(option: &Vanilla<f64>) -> [f64; 7] {
    let per_size = 1.0 / option.spot.max(option.strike);
    [
        per_size,
        1.0,
        option.spot * option.deviation(),
        per_size,
        per_size * option.expiry.sqrt(),
        per_size,
        per_size,
    ]
}

/// An option under any model.
#[derive(Clone, Copy, Debug)]
pub struct Priced {
    /// Under Heston, the vol here is the one expected until expiry, and only sets scales.
    pub terms: Vanilla<f64>,
    /// Heston's parameters, if that is the model.
    pub heston: Option<Heston>,
    /// Those of a user's model, if that is it. The vol is then today's.
    pub own: Option<Parameters>,
}

/// A surface as served, beside its reference.
pub struct Pricers {
    /// The style of the options that it prices.
    pub exercise: Exercise,
    network: Engine,
    /// The network, before its Greeks are moved within their bounds.
    unbounded: Engine,
    /// The network, and the solvers where it does not answer.
    served: Engine,
    solver: Engine,
}

impl Pricers {
    /// For a model of a price surface.
    pub fn new(model: &Model) -> Self {
        let solver = Engine::without_models();
        let exercise = if matches!(model.family().role(), Role::Surface { american: true, .. }) {
            Exercise::American
        } else {
            Exercise::European
        };
        let served = solver.with_model(model.clone());
        let unbounded =
            model.served_by(Serving::Unbounded).expect("the trainer's graphs can be run");
        Self {
            exercise,
            network: served.without_solvers(),
            unbounded: solver.with_model(unbounded),
            solver: served.with_solver_use(SolverUse::Always),
            served,
        }
    }

    fn query<'a>(&self, option: &'a Priced) -> (Contract, Market<'a>) {
        let (Vanilla { sign, spot, strike, expiry, rate, dividend_yield, vol }, heston) =
            (option.terms, option.heston.as_ref());
        let (option_type, vol) = (
            if sign > 0.0 { OptionType::Call } else { OptionType::Put },
            if heston.is_some() || option.own.is_some() { 0.0 } else { vol },
        );
        (
            Contract { option_type, exercise: self.exercise, strike, expiry },
            Market {
                spot,
                rate,
                dividend_yield,
                vol,
                heston,
                parameters: option.own.as_ref(),
                ..Market::default()
            },
        )
    }

    /// The network's answer, if it is the network that answers.
    pub fn learned(&self, option: &Priced) -> Result<Option<Greeks>> {
        let (contract, market) = self.query(option);
        match self.network.greeks(&contract, &market) {
            Err(bsnn::Error::SolverForbidden) => Ok(None),
            quote => {
                let quote = quote.with_context(|| format!("the model fails at {option:?}"))?;
                Ok((quote.method == Method::Network).then_some(quote.greeks))
            }
        }
    }

    /// The right answers for options that differ only in their spots.
    pub fn solved(&self, options: &[Priced]) -> Result<Vec<Greeks>> {
        self.solved_on(1, options)
    }

    fn is_on_grid(&self, option: &Priced) -> bool {
        option.heston.is_some() && self.exercise == Exercise::American
    }

    fn solved_on(&self, refinement: usize, options: &[Priced]) -> Result<Vec<Greeks>> {
        let solve = |option| {
            let (contract, market) = self.query(option);
            self.solver
                .with_refinement(refinement)?
                .greeks(&contract, &market)
                .map(|quote| quote.greeks)
        };
        let solved = match options.first() {
            Some(first) if self.is_on_grid(first) => {
                let (contract, market) = self.query(first);
                self.solver.heston_strip(
                    &contract,
                    &market,
                    &options.iter().map(|option| option.terms.spot).collect::<Vec<_>>(),
                    refinement,
                )
            }
            _ => options.iter().map(solve).collect(),
        };
        solved.with_context(|| format!("the solver fails at {:?}", options[0]))
    }

    /// The errors and violations at those of these options that the network answers for.
    pub(super) fn figures(&self, options: &[Priced]) -> Result<Vec<Figures>> {
        let mut served = Vec::new();
        for option in options {
            served.extend(self.learned(option)?.map(|learned| (*option, learned)));
        }
        let options: Vec<_> = served.iter().map(|(option, _)| *option).collect();
        let mut solved = self.solved(&options)?;
        let in_doubt = |((option, learned), solved): (&(Priced, Greeks), &Greeks)| {
            (self.is_on_grid(option) || option.own.is_some())
                && (learned.price - solved.price).abs() * scales(&option.terms)[0] > GRID_DOUBT
        };
        if served.iter().zip(&solved).any(in_doubt) {
            solved = self.solved_on(2, &options)?;
        }
        let figures = |((option, learned), solved): ((Priced, Greeks), Greeks)| {
            let errors =
                learned.to_array().into_iter().zip(solved.to_array()).zip(scales(&option.terms));
            let mut figures: Figures = errors
                .map(|((learned, solved), scale)| Some((learned - solved).abs() * scale))
                .collect();
            if self.exercise == Exercise::American && option.heston.is_none() {
                figures.push(self.boundary_error(&option)?);
            }
            figures.extend(self.violations(&option, &learned)?);
            Ok(figures)
        };
        served.into_iter().zip(solved).map(figures).collect()
    }

    /// How far the served exercise boundary is off, as a share of the larger of it and the strike,
    /// where it is the network that gives one.
    fn boundary_error(&self, option: &Priced) -> Result<Option<f64>> {
        let (contract, market) = self.query(option);
        let served = match self.network.exercise_boundary(&contract, &market) {
            Err(bsnn::Error::SolverForbidden) => return Ok(None),
            served => served?,
        };
        let as_put = |boundary: f64| (boundary / option.terms.strike).powf(-option.terms.sign);
        Ok(Some(
            (as_put(served) - as_put(self.solver.exercise_boundary(&contract, &market)?)).abs(),
        ))
    }

    /// A leg that falls outside the box is priced as a user would get it, so arbitrage across an edge counts.
    fn violations(&self, priced: &Priced, greeks: &Greeks) -> Result<[Option<f64>; 4]> {
        let (option, american) = (&priced.terms, self.exercise == Exercise::American);
        let price = |terms| {
            let leg = Priced { terms, ..*priced };
            let (contract, market) = self.query(&leg);
            self.served.price(&contract, &market).with_context(|| format!("no price at {leg:?}"))
        };
        let wing = option.strike * (LEG * option.deviation()).min(0.5);
        // Moving the strike by sign × wing makes the option cheaper.
        let cheaper = price(Vanilla { strike: option.strike + option.sign * wing, ..*option })?;
        let dearer = price(Vanilla { strike: option.strike - option.sign * wing, ..*option })?;
        let discount = (-option.rate * option.expiry).exp();
        let most = 2.0 * wing * if american { discount.max(1.0) } else { discount };
        let (spread, butterfly) = (
            (cheaper - dearer).max(dearer - cheaper - most),
            2.0 * greeks.price - cheaper - dearer,
        );
        // A European gains with time only at a fixed share of the forward, and before its yield.
        let earlier = LEG * option.expiry;
        let carry = if american { 0.0 } else { earlier };
        let strike = option.strike * ((option.dividend_yield - option.rate) * carry).exp();
        let shorter = price(Vanilla { expiry: option.expiry - earlier, strike, ..*option })?;
        let calendar = shorter * (-option.dividend_yield * carry).exp() - greeks.price;
        let (contract, market) = self.query(priced);
        let gamma = self.unbounded.greeks(&contract, &market)?.greeks.gamma;
        let [per_size, _, per_gamma, ..] = scales(option);
        Ok([spread * per_size, butterfly * per_size, calendar * per_size, -gamma * per_gamma]
            .map(|excess| Some(excess.max(0.0) + 0.0)))
    }
}

/// A Black-Scholes surface over its box.
pub(super) struct SurfaceAudit(pub Pricers, pub SurfaceBox);

impl Audit<6> for SurfaceAudit {
    fn effort(&self) -> Effort {
        Effort { draws: 100_000, climbs: 16, climb_steps: 200, emphasis: 1, paths: None }
    }

    fn reference(&self) -> &'static str {
        match self.0.exercise {
            Exercise::European => "the closed form",
            Exercise::American => "the integral equation of the exercise boundary",
        }
    }

    fn measure(&self, mut point: [f64; 6]) -> Result<Vec<Figures>> {
        let Self(pricers, domain) = self;
        // Most points go near the strike, where errors are largest.
        let offset = 2.0 * point[5] - 1.0;
        point[5] = 0.5 + 0.5 * offset * (0.4 + 0.6 * offset.powi(4));
        let mut terms = domain.option_at(point, DEVIATIONS);
        // Zero is the commonest rate and yield, and the premium is least smooth there.
        for (value, range) in
            [(&mut terms.rate, domain.rate), (&mut terms.dividend_yield, domain.dividend_yield)]
        {
            let band = 0.03 * (range.high - range.low);
            if value.abs() < band && range.contains(0.0) {
                *value *= (2.0 * value.abs() / band - 1.0).max(0.0).powi(3);
            }
        }
        pricers.figures(&[Priced { terms, heston: None, own: None }])
    }
}
