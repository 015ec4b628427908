//! Fits Heston's parameters to a chain of quotes.
//!
//! It minimises the weighted squares of the price errors over their Black-Scholes vegas, which to
//! first order are the errors in implied vol. It first searches the networks' box, where a step takes
//! microseconds, and goes on through the solvers only if the best fit there presses against a face.

use std::collections::BTreeMap;

use super::heston::Sensitivities;
use super::least_squares::{self, Fit, Linearised};
use super::query::{Contract, Market, Query};
use super::route::Route;
use super::{Engine, SolverUse};
use crate::error::{Error, ensure};
use crate::family::Range;
use crate::number::{Heston, Vanilla};
use crate::solver;

/// The most quotes in a chain.
pub const MAX_QUOTES: usize = 100_000;
/// The widest search: vols from 0.3% to 300%, and the rest as far as they mean anything.
const LIMITS: [Range; 5] = [
    Range::new(1e-5, 9.0),
    Range::new(1e-3, 50.0),
    Range::new(1e-5, 9.0),
    Range::new(1e-3, 10.0),
    Range::new(-0.999, 0.999),
];
/// A quote's vega counts as at least this share of that at the money, so that the far wings, where
/// a price says little about the vol, cannot take over.
const LEAST_VEGA: f64 = 0.02;
/// Quotes are taken to be no more precise than this, in implied vol.
const LEAST_NOISE: f64 = 1e-4;
/// A parameter is undetermined if its standard error is above this: a share of the parameter, or for
/// the correlation a distance in Fisher's transform.
const UNDETERMINED: f64 = 0.5;

/// What the market says of an option.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quoted {
    /// Its price.
    Price(f64),
    /// Its Black-Scholes implied vol, for its own exercise style and dividends.
    Vol(f64),
}

/// One quote of a chain. Its market's vol and Heston parameters are not read.
#[derive(Clone, Copy, Debug)]
pub struct Observed<'a> {
    /// The option.
    pub contract: Contract,
    /// Its market.
    pub market: Market<'a>,
    /// The quote.
    pub quoted: Quoted,
    /// How much its squared error counts; zero leaves it out of the fit.
    pub weight: f64,
}

/// How the fitted model meets one quote.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct QuoteFit {
    /// The quote as a price.
    pub market_price: f64,
    /// The quote as an implied vol.
    pub market_vol: f64,
    /// The model's price.
    pub model_price: f64,
    /// Its implied vol; zero if it is the price at zero vol.
    pub model_vol: f64,
}

/// The result of a calibration.
#[derive(Clone, Debug)]
pub struct Calibration {
    /// The best parameters found.
    pub heston: Heston,
    /// Their standard errors, were the fit's errors independent noise.
    pub standard_errors: Heston,
    /// Whether the search came to rest. If not, `heston` is only where it stopped.
    pub converged: bool,
    /// For each parameter in order, whether the quotes leave it undetermined.
    pub undetermined: [bool; 5],
    /// The weighted root mean square of the errors in implied vol.
    pub rms_vol_error: f64,
    /// How many times the chain was priced.
    pub evaluations: usize,
    /// Each quote's fit, or why it was left out.
    pub quotes: Vec<Result<QuoteFit, Error>>,
}

/// A quote that can be fitted.
#[derive(Clone, Copy)]
struct Target<'a> {
    observed: Observed<'a>,
    query: Query<'a>,
    price: f64,
    vol: f64,
    /// √weight ÷ vega.
    scale: f64,
}

/// The search runs in logarithms, and Fisher's transform of the correlation.
fn to_search(parameter: usize, value: f64) -> f64 {
    if parameter == 4 { value.atanh() } else { value.ln() }
}

/// The parameters within `bounds`, and each one's derivative against its coordinate.
fn from_search(point: [f64; 5], bounds: &[Range; 5]) -> (Heston, [f64; 5]) {
    let values: [f64; 5] = std::array::from_fn(|k| {
        bounds[k].clamp(if k == 4 { point[k].tanh() } else { point[k].exp() })
    });
    (
        Heston::from_array(values),
        std::array::from_fn(|k| if k == 4 { 1.0 - values[k] * values[k] } else { values[k] }),
    )
}

impl Engine {
    /// Fits Heston's parameters to the quotes, from `start` or else from a guess. A quote that is an
    /// `Err`, or has no implied vol, is left out and reported.
    pub fn calibrate(
        &self,
        chain: &[Result<Observed<'_>, Error>],
        start: Option<Heston>,
    ) -> Result<Calibration, Error> {
        ensure(chain.len() <= MAX_QUOTES, Error::TooManyQuotes)?;
        start.as_ref().map(super::query::check_heston).transpose()?;
        let targets: Vec<_> = chain.iter().map(|observed| self.target(&(*observed)?)).collect();
        let fitted: Vec<_> =
            targets.iter().flatten().copied().filter(|target| target.scale > 0.0).collect();
        ensure(!fitted.is_empty(), Error::NoQuotes)?;
        let total_weight: f64 = fitted.iter().map(|target| target.observed.weight).sum();

        let american = fitted.iter().any(|target| target.query.may_exercise_early());
        let mut bounds = self.heston_box(american).map_or(LIMITS, |domain| domain.parameters());
        let mut fit = self.search(&fitted, start.unwrap_or_else(|| guess(&fitted)), &bounds)?;
        let pressed = fit.pinned.contains(&true) && bounds != LIMITS;
        if pressed && self.solver_use != SolverUse::Never {
            let inside = fit.evaluations;
            fit = self.search(&fitted, from_search(fit.point, &bounds).0, &LIMITS)?;
            (fit.evaluations, bounds) = (fit.evaluations + inside, LIMITS);
        }

        let (heston, slopes) = from_search(fit.point, &bounds);
        let quotes = self.compare(&targets, &heston);
        let squares = |(fit, target): (&Result<QuoteFit, Error>, &Result<Target<'_>, Error>)| {
            Some(
                target.ok()?.observed.weight * (fit.ok()?.model_vol - fit.ok()?.market_vol).powi(2),
            )
        };
        // The weights' own scale must not change the errors, so noise is per unit of mean weight.
        let noise = (fit.cost / fitted.len().saturating_sub(5).max(1) as f64)
            .max(LEAST_NOISE * LEAST_NOISE * total_weight / fitted.len() as f64)
            .sqrt();
        let errors = fit.variances.map(|variance| noise * variance.sqrt());
        Ok(Calibration {
            heston,
            standard_errors: Heston::from_array(std::array::from_fn(|k| errors[k] * slopes[k])),
            converged: fit.converged && (bounds == LIMITS || !pressed),
            undetermined: std::array::from_fn(|k| errors[k] > UNDETERMINED || fit.pinned[k]),
            rms_vol_error: (quotes.iter().zip(&targets).filter_map(squares).sum::<f64>()
                / total_weight)
                .sqrt(),
            evaluations: fit.evaluations,
            quotes,
        })
    }

    fn target<'a>(&self, observed: &Observed<'a>) -> Result<Target<'a>, Error> {
        let observed =
            Observed { market: Market { vol: 0.0, heston: None, ..observed.market }, ..*observed };
        let Observed { contract, market, quoted, weight } = observed;
        let query = Query::new(&contract, &market)?;
        ensure((0.0..=1e100).contains(&weight), Error::InvalidWeight)?;
        let (price, vol) = match quoted {
            Quoted::Price(price) => (price, self.implied_vol(&contract, &market, price)?),
            Quoted::Vol(vol) => (self.price(&contract, &Market { vol, ..market })?, vol),
        };
        let at_the_money = 0.4 * market.spot.min(contract.strike) * contract.expiry.sqrt();
        ensure(vol > 0.0 && at_the_money > 0.0, Error::VolUndetermined)?;
        let vega = if query.american {
            self.greeks(&contract, &Market { vol, ..market })?.greeks.vega
        } else {
            solver::european(&Vanilla { vol, ..query.option }).vega
        };
        Ok(Target {
            observed,
            query,
            price,
            vol,
            scale: weight.sqrt() / vega.max(LEAST_VEGA * at_the_money),
        })
    }

    fn search(
        &self,
        targets: &[Target<'_>],
        start: Heston,
        bounds: &[Range; 5],
    ) -> Result<Fit, Error> {
        let limits = std::array::from_fn(|k| {
            Range::new(to_search(k, bounds[k].low), to_search(k, bounds[k].high))
        });
        let start = std::array::from_fn(|k| to_search(k, bounds[k].clamp(start.to_array()[k])));
        let total_weight: f64 = targets.iter().map(|target| target.observed.weight).sum();
        // The networks' own roughness in implied vol, below which nothing is to be gained.
        least_squares::minimise(start, &limits, total_weight * 1e-6f64.powi(2), |point| {
            let (heston, slopes) = from_search(point, bounds);
            let mut sums = Linearised::default();
            for (target, model) in targets
                .iter()
                .zip(self.price_chain(targets.iter().map(|target| target.query), &heston))
            {
                let Sensitivities { price, against } = model?;
                sums.add(
                    target.scale * (price - target.price),
                    std::array::from_fn(|k| target.scale * against.to_array()[k] * slopes[k]),
                );
            }
            Ok(sums)
        })
    }

    /// Americans that need the grid and differ only in spot and strike share one solve.
    fn price_chain<'a>(
        &self,
        queries: impl Iterator<Item = Query<'a>>,
        heston: &'a Heston,
    ) -> Vec<Result<Sensitivities, Error>> {
        let queries: Vec<_> =
            queries.map(|query| Query { heston: Some(heston), ..query }).collect();
        let mut results = vec![Err(Error::Internal); queries.len()];
        let mut strips: BTreeMap<[u64; 4], Vec<usize>> = BTreeMap::new();
        let mut others = queries
            .iter()
            .enumerate()
            .filter(|(row, query)| {
                let Vanilla { sign, expiry, rate, dividend_yield, .. } = query.option;
                let on_grid = query.may_exercise_early()
                    && query.dividends.is_empty()
                    && self.solver_use != SolverUse::Never;
                let shares_a_solve = on_grid && self.heston_route(query, heston) == Route::Solver;
                if shares_a_solve {
                    strips
                        .entry([sign, expiry, rate, dividend_yield].map(f64::to_bits))
                        .or_default()
                        .push(*row);
                }
                !shares_a_solve
            })
            .map(|(row, query)| (row, Ok(*query)));
        self.differentiate(&mut others, &mut |row, result| results[row] = result);
        for rows in strips.into_values() {
            let strip: Vec<_> = rows.iter().map(|&row| queries[row]).collect();
            let strip = self.solve_together(&strip, heston);
            for (index, row) in rows.into_iter().enumerate() {
                results[row] = strip.as_ref().map(|strip| strip[index]).map_err(|error| *error);
            }
        }
        results
    }

    fn compare(
        &self,
        targets: &[Result<Target<'_>, Error>],
        heston: &Heston,
    ) -> Vec<Result<QuoteFit, Error>> {
        let mut prices = self
            .price_chain(targets.iter().flatten().map(|target| target.query), heston)
            .into_iter();
        let compare = |target: &Result<Target<'_>, Error>| {
            let (target, model_price) = ((*target)?, prices.next().ok_or(Error::Internal)??.price);
            let model_vol = match self.implied_vol(
                &target.observed.contract,
                &target.observed.market,
                model_price,
            ) {
                Err(Error::PriceTooLow | Error::VolUndetermined) => 0.0,
                vol => vol?,
            };
            Ok(QuoteFit {
                market_price: target.price,
                market_vol: target.vol,
                model_price,
                model_vol,
            })
        };
        targets.iter().map(compare).collect()
    }
}

/// Today's variance from the short end near the money, the long-run one from the long end, and the
/// rest as for a typical equity.
fn guess(targets: &[Target<'_>]) -> Heston {
    let variance = |preference: f64| {
        let distance = |target: &Target<'_>| {
            let Vanilla { spot, strike, expiry, .. } = target.query.option;
            (spot / strike).ln().abs() / (target.vol * expiry.sqrt()) + preference * expiry.ln()
        };
        targets
            .iter()
            .min_by(|a, b| distance(a).total_cmp(&distance(b)))
            .map_or(0.04, |target| target.vol * target.vol)
    };
    Heston {
        variance: variance(1.0),
        mean_reversion: 1.5,
        long_variance: 1.1 * variance(-1.0),
        vol_of_vol: 0.5,
        correlation: -0.5,
    }
}
