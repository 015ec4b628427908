//! Fits Heston's parameters to a chain of quotes.
//!
//! It minimises what it reports: the weighted squares of the errors in implied vol. The search only ever prices
//! Europeans, where a step takes microseconds. For an American, or an option with cash dividends, a European
//! stands in, whose vol is moved by the gap between the two in the model. Those gaps barely depend on the
//! parameters, so a few rounds of measuring them and searching again are enough.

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
/// The most searches, and the most if the gaps between them take the grid.
const ROUNDS: [usize; 2] = [8, 3];
/// The rounds end once the gaps move by less than this in vol, as a root mean square.
const SETTLED_GAP: f64 = 2e-6;
/// A long chain is first searched on about this many of its quotes.
const SAMPLE: usize = 300;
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
        let network = self.surface(Formula::surface(false, true));
        let mut bounds = network.map_or(LIMITS, |model| first_bounds(model.problem().domain()));
        let mut heston =
            Heston::from_array(std::array::from_fn(|k| bounds[k].clamp(start.to_array()[k])));
        // For each quote, what the search fits, or why it cannot.
        let mut stand_ins: Vec<_> =
            targets
                .iter()
                .map(|target| {
                    if target.is_european() {
                        Ok(*target)
                    } else {
                        self.stand_in(target, target.vol)
                    }
                })
                .collect();
        let (mut evaluations, mut round, mut rounds) = (1, 0, ROUNDS[0]);
        let (fit, fitted) = loop {
            let counted: Vec<_> = (0..targets.len())
                .filter(|&row| targets[row].weight() > 0.0 && stand_ins[row].is_ok())
                .collect();
            let fitted: Vec<_> = counted.iter().flat_map(|&row| stand_ins[row]).collect();
            let mut search = |targets: &[Target<'_>]| {
                let fit = self.search_widening(targets, heston, &mut bounds)?;
                heston = from_search(fit.point, &bounds).0;
                Ok::<_, Error>(fit)
            };
            if round == 0 && fitted.len() > 2 * SAMPLE {
                // An odd stride takes both types where they alternate.
                _ = search(
                    &fitted
                        .iter()
                        .step_by((fitted.len() / SAMPLE) | 1)
                        .copied()
                        .collect::<Vec<_>>(),
                );
            }
            ensure(!fitted.is_empty(), Error::NoQuotes)?;
            let fit = match search(&fitted) {
                // Only where the search starts can a quote fail it.
                Err(error) if error != Error::Interrupted => {
                    let fits = self.compare(&fitted, &self.price_chain(&fitted, &heston, false).0);
                    ensure(fits.iter().any(Result::is_err), error)?;
                    counted
                        .iter()
                        .zip(fits)
                        .for_each(|(&row, fit)| stand_ins[row] = fit.and(stand_ins[row]));
                    continue;
                }
                fit => fit?,
            };
            (evaluations, round) = (evaluations + fit.evaluations, round + 1);
            if round >= rounds {
                break (fit, fitted);
            }
            let (moved, took_grid) = self.measure_gaps(targets, &mut stand_ins, &heston);
            rounds = rounds.min(ROUNDS[usize::from(took_grid)]);
            if moved < SETTLED_GAP {
                break (fit, fitted);
            }
        };
        let mut quotes = self.compare(targets, &self.price_chain(targets, &heston, false).0);
        quotes
            .iter_mut()
            .zip(&stand_ins)
            .for_each(|(quote, stand_in)| *quote = stand_in.and(*quote));
        let [cost, weight] = targets.iter().zip(&quotes).fold(
            [0.0; 2],
            |[cost, weight], (target, quote)| match quote {
                Ok(fit) => [
                    cost + target.weight() * (fit.model_vol - fit.market_vol).powi(2),
                    weight + target.weight(),
                ],
                Err(_) => [cost, weight],
            },
        );
        ensure(weight > 0.0, Error::NoQuotes)?;

        let (total_weight, count) =
            (fitted.iter().map(Target::weight).sum::<f64>(), fitted.len() as f64);
        // The weights' own scale must not change the errors, so noise is per unit of mean weight.
        let noise = (cost / (count - 5.0).max(1.0))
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
            rms_vol_error: (cost / weight).sqrt(),
            evaluations,
            quotes,
        })
    }

    /// Moves each stand-in's vol by the model's gap between it and its quote. Says how far they moved, and whether
    /// that took the grid.
    fn measure_gaps<'a>(
        &self,
        targets: &[Target<'a>],
        stand_ins: &mut [Result<Target<'a>, Error>],
        heston: &Heston,
    ) -> (f64, bool) {
        let is_open = |&row: &usize| {
            targets[row].weight() > 0.0 && stand_ins[row].is_ok() && !targets[row].is_european()
        };
        let rows: Vec<_> = (0..targets.len()).filter(is_open).collect();
        let (own, others): (Vec<_>, Vec<_>) =
            rows.iter().filter_map(|&row| Some((targets[row], stand_ins[row].ok()?))).unzip();
        let (prices, took_grid) = self.price_chain(&own, heston, true);
        let (fits, other_fits) = (
            self.compare(&own, &prices),
            self.compare(&others, &self.price_chain(&others, heston, false).0),
        );
        let mut moved = 0.0;
        for (place, &row) in rows.iter().enumerate() {
            stand_ins[row] = fits[place].and_then(|fit| {
                let vol = fit.market_vol + other_fits[place]?.model_vol - fit.model_vol;
                self.stand_in(&targets[row], vol.clamp(0.5 * fit.market_vol, 2.0 * fit.market_vol))
            });
            moved +=
                stand_ins[row].map_or(1.0, |stand_in| (stand_in.vol - others[place].vol).powi(2));
        }
        ((moved / rows.len().max(1) as f64).sqrt(), took_grid)
    }

    /// Searches within the bounds, and beyond them if the best fit there presses against one.
    fn search_widening(
        &self,
        targets: &[Target<'_>],
        start: Heston,
        bounds: &mut [Range; 5],
    ) -> Result<Fit, Error> {
        let first = self.search(targets, start, bounds)?;
        if !first.pinned.contains(&true) || *bounds == LIMITS || self.solver_use == SolverUse::Never
        {
            return Ok(first);
        }
        let wider = self.search(targets, from_search(first.point, bounds).0, &LIMITS)?;
        *bounds = LIMITS;
        Ok(Fit { evaluations: first.evaluations + wider.evaluations, ..wider })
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
            for (target, (error, against)) in targets.iter().zip(self.linearise(targets, &heston)?)
            {
                let scale = target.weight().sqrt();
                sums.add(scale * error, std::array::from_fn(|k| scale * against[k] * slopes[k]));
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
