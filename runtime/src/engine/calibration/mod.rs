//! Fits Heston's parameters to a chain of quotes.
//!
//! It minimises what it reports: the weighted squares of the errors in implied vol. It first searches the
//! networks' box, where a step takes microseconds, and goes on through the solvers only if the best fit
//! there presses against a face.

mod chain;
mod least_squares;

use bsnn_core::option::Heston;
use bsnn_core::{Error, Range, ensure, in_default_float_mode};
use bsnn_kernel::family::heston::HestonBox;
use chain::Target;
use least_squares::{Fit, Linearised};

use super::gate::Formula;
use super::query::{Contract, Market, check_heston};
use super::{Engine, SolverUse};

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
/// Which quotes the solvers take depends on the parameters, so the fit is repeated up to this often.
const ROUNDS: usize = 3;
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
    /// Its implied vol. A time value too small to resolve counts as a billionth of the spot or the strike.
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

/// The parameters that a network's box allows, as far as that does not depend on the expiry.
fn first_bounds(domain: &HestonBox) -> [Range; 5] {
    let mut bounds = domain.annual().map_or(LIMITS, |ranges| {
        [ranges.variance, ranges.mean_reversion, ranges.long_variance, ranges.vol_of_vol, LIMITS[4]]
    });
    bounds[4] = domain.correlation;
    bounds
}

impl Engine {
    /// Fits Heston's parameters to the quotes, from `start` or else from a guess. A quote that is an
    /// `Err`, has no implied vol or cannot be priced is left out and reported.
    pub fn calibrate(
        &self,
        chain: &[Result<Observed<'_>, Error>],
        start: Option<Heston>,
    ) -> Result<Calibration, Error> {
        in_default_float_mode(|| {
            ensure(chain.len() <= MAX_QUOTES, Error::TooManyQuotes)?;
            start.as_ref().map(check_heston).transpose()?;
            let targets: Vec<_> = chain.iter().map(|observed| self.target(&(*observed)?)).collect();
            let usable: Vec<_> = targets.iter().flatten().copied().collect();
            let mut calibration = self.fit(&usable, start.unwrap_or_else(|| guess(&usable)))?;
            let mut fits = std::mem::take(&mut calibration.quotes).into_iter();
            calibration.quotes = targets
                .iter()
                .map(|target| (*target).and_then(|_| fits.next().unwrap_or(Err(Error::Internal))))
                .collect();
            self.carry_on().map(|()| calibration)
        })
    }

    fn fit(&self, targets: &[Target<'_>], start: Heston) -> Result<Calibration, Error> {
        let american = targets.iter().any(|target| {
            target.weight() > 0.0 && target.query.route().flat().may_exercise_early()
        });
        let network = self.surface(Formula::surface(american, true));
        let mut bounds = network.map_or(LIMITS, |model| first_bounds(model.problem().domain()));
        let mut heston =
            Heston::from_array(std::array::from_fn(|k| bounds[k].clamp(start.to_array()[k])));
        let (mut quotes, mut evaluations, mut round) = (self.compare(targets, &heston), 1, 0);
        let (fit, fitted) = loop {
            self.carry_on()?;
            let counted = targets
                .iter()
                .zip(&quotes)
                .filter(|(target, quote)| target.weight() > 0.0 && quote.is_ok());
            let fitted: Vec<_> = counted.map(|(target, _)| *target).collect();
            ensure(!fitted.is_empty(), Error::NoQuotes)?;
            let mut fit = self.search(&fitted, heston, &bounds)?;
            if fit.pinned.contains(&true) && bounds != LIMITS && self.solver_use != SolverUse::Never
            {
                evaluations += fit.evaluations;
                (fit, bounds) =
                    (self.search(&fitted, from_search(fit.point, &bounds).0, &LIMITS)?, LIMITS);
            }
            (heston, evaluations, round) =
                (from_search(fit.point, &bounds).0, evaluations + fit.evaluations + 1, round + 1);
            let before = std::mem::replace(&mut quotes, self.compare(targets, &heston));
            if round == ROUNDS
                || before.iter().zip(&quotes).all(|(before, now)| before.is_ok() == now.is_ok())
            {
                quotes =
                    before.into_iter().zip(quotes).map(|(before, now)| before.and(now)).collect();
                break (fit, fitted);
            }
        };

        let (total_weight, count) =
            (fitted.iter().map(Target::weight).sum::<f64>(), fitted.len() as f64);
        // The weights' own scale must not change the errors, so noise is per unit of mean weight.
        let noise = (fit.cost / (count - 5.0).max(1.0))
            .max(LEAST_NOISE * LEAST_NOISE * total_weight / count)
            .sqrt();
        let (errors, slopes) = (
            fit.variances.map(|variance| noise * variance.sqrt()),
            from_search(fit.point, &bounds).1,
        );
        Ok(Calibration {
            heston,
            standard_errors: Heston::from_array(std::array::from_fn(|k| errors[k] * slopes[k])),
            converged: fit.converged && (bounds == LIMITS || !fit.pinned.contains(&true)),
            undetermined: std::array::from_fn(|k| errors[k] > UNDETERMINED || fit.pinned[k]),
            rms_vol_error: (fit.cost / total_weight).sqrt(),
            evaluations,
            quotes: quotes.into_iter().map(|quote| quote.map(|(fit, _)| fit)).collect(),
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
        let start = std::array::from_fn(|k| to_search(k, start.to_array()[k]));
        let total_weight: f64 = targets.iter().map(Target::weight).sum();
        // The networks' own roughness in implied vol, below which nothing is to be gained.
        least_squares::minimise(start, &limits, total_weight * 1e-6f64.powi(2), |point| {
            self.carry_on()?;
            let (heston, slopes) = from_search(point, bounds);
            let mut sums = Linearised::default();
            for (target, quote) in targets.iter().zip(self.compare(targets, &heston)) {
                let ((fit, against), scale) = (quote?, target.weight().sqrt());
                sums.add(
                    scale * (fit.model_vol - fit.market_vol),
                    std::array::from_fn(|k| scale * against[k] * slopes[k]),
                );
            }
            Ok(sums)
        })
    }
}

/// Today's variance from the short end near the money, the long-run one from the long end, and the
/// rest as for a typical equity.
fn guess(targets: &[Target<'_>]) -> Heston {
    let variance = |preference: f64| {
        let distance = |target: &Target<'_>| {
            let (Contract { strike, expiry, .. }, spot) =
                (target.query.contract, target.query.carry.spot);
            (spot / strike).ln().abs() / (target.vol * expiry.sqrt()) + preference * expiry.ln()
        };
        targets
            .iter()
            .filter(|target| target.weight() > 0.0)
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
