//! Fits a model's parameters to a chain of quotes: Heston's, or those of a user's own.
//!
//! It minimises what it reports: the weighted squares of the errors in implied vol. The search only ever prices
//! Europeans, where a step takes microseconds. For an American, or an option with cash dividends, a European
//! stands in, whose vol is moved by the gap between the two in the model. Those gaps barely depend on the
//! parameters, so a few rounds of measuring them and searching again are enough.

mod chain;
mod least_squares;
mod unknowns;

use bsnn_core::option::Heston;
use bsnn_core::{Error, ensure, in_default_float_mode};
use chain::Target;
use least_squares::{Fit, Linearised};
pub use unknowns::Unknown;
use unknowns::{Candidate, Numbers, Unknowns};

use super::Engine;
use super::answer::PRICE;
use super::query::{Contract, Market};

/// The most quotes in a chain.
pub const MAX_QUOTES: usize = 100_000;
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

/// One quote of a chain. Its market's vol and parameters are not read.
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

/// The result of calibrating any model. The fields are those of [`Calibration`], with lists in the model's order.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "`Calibration` explains them")]
pub struct ParameterFit {
    pub parameters: Vec<f64>,
    /// Zero for a parameter that was held.
    pub standard_errors: Vec<f64>,
    pub converged: bool,
    pub undetermined: Vec<bool>,
    pub rms_vol_error: f64,
    pub evaluations: usize,
    pub quotes: Vec<Result<QuoteFit, Error>>,
}

impl Engine {
    /// Fits Heston's parameters to the quotes, from `start` or else from a guess. A quote that is an
    /// `Err`, has no implied vol or cannot be priced is left out and reported.
    pub fn calibrate(
        &self,
        chain: &[Result<Observed<'_>, Error>],
        start: Option<Heston>,
    ) -> Result<Calibration, Error> {
        let known = start.map_or([Unknown::Free; 5], |start| start.to_array().map(Unknown::From));
        let fit = self.calibrate_model(chain, None, &known)?;
        let [heston, standard_errors] = [&fit.parameters, &fit.standard_errors]
            .map(|list| Heston::from_array(std::array::from_fn(|k| list[k])));
        let undetermined = std::array::from_fn(|k| fit.undetermined[k]);
        let ParameterFit { converged, rms_vol_error, evaluations, quotes, .. } = fit;
        Ok(Calibration {
            heston,
            standard_errors,
            converged,
            undetermined,
            rms_vol_error,
            evaluations,
            quotes,
        })
    }

    /// The same for the model of your own with this name, within its box, or for `None` Heston's. `known` is in the
    /// order of its parameters, and those past its end are free.
    pub fn calibrate_model(
        &self,
        chain: &[Result<Observed<'_>, Error>],
        model: Option<&str>,
        known: &[Unknown],
    ) -> Result<ParameterFit, Error> {
        in_default_float_mode(|| {
            ensure(chain.len() <= MAX_QUOTES, Error::TooManyQuotes)?;
            let target = |observed: &Result<_, Error>| {
                let target = self.target(&(*observed)?)?;
                ensure(model.is_none() || target.is_european(), Error::OnlyEuropean)
                    .map(|()| target)
            };
            let targets: Vec<_> = chain.iter().map(target).collect();
            let usable: Vec<_> = targets.iter().flatten().copied().collect();
            let (unknowns, start) = Unknowns::new(self, model, known, guess(&usable))?;
            ensure(
                !usable.is_empty()
                    || !targets.iter().any(|target| matches!(target, Err(Error::OnlyEuropean))),
                Error::OnlyEuropean,
            )?;
            let mut calibration = self.fit(&usable, unknowns, start)?;
            let mut fits = std::mem::take(&mut calibration.quotes).into_iter();
            calibration.quotes = targets
                .iter()
                .map(|target| (*target).and_then(|_| fits.next().unwrap_or(Err(Error::Internal))))
                .collect();
            self.carry_on().map(|()| calibration)
        })
    }

    fn fit(
        &self,
        targets: &[Target<'_>],
        mut unknowns: Unknowns,
        mut values: Numbers,
    ) -> Result<ParameterFit, Error> {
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
            if round == 0 {
                values = self.head_start(&fitted, &unknowns, values);
            }
            ensure(!fitted.is_empty(), Error::NoQuotes)?;
            let fit = match self.search_widening(&fitted, values, &mut unknowns) {
                // Only where the search starts can a quote fail it.
                Err(error) if error != Error::Interrupted => {
                    let fits = self.compare(
                        &fitted,
                        &self.price_chain(&fitted, &unknowns.candidate(values), false).0,
                    );
                    ensure(fits.iter().any(Result::is_err), error)?;
                    counted
                        .iter()
                        .zip(fits)
                        .for_each(|(&row, fit)| stand_ins[row] = fit.and(stand_ins[row]));
                    continue;
                }
                fit => fit?,
            };
            values = unknowns.values(fit.point);
            (evaluations, round) = (evaluations + fit.evaluations, round + 1);
            if round >= rounds {
                break (fit, fitted);
            }
            let (moved, took_grid) =
                self.measure_gaps(targets, &mut stand_ins, &unknowns.candidate(values));
            rounds = rounds.min(ROUNDS[usize::from(took_grid)]);
            if moved < SETTLED_GAP {
                break (fit, fitted);
            }
        };
        let mut quotes =
            self.compare(targets, &self.price_chain(targets, &unknowns.candidate(values), false).0);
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
        let free = (0..unknowns.count).filter(|k| !unknowns.is_held(*k)).count();
        // The weights' own scale must not change the errors, so noise is per unit of mean weight.
        let noise = (cost / (count - free as f64).max(1.0))
            .max(LEAST_NOISE * LEAST_NOISE * total_weight / count)
            .sqrt();
        let error =
            |k: usize| if unknowns.is_held(k) { 0.0 } else { noise * fit.variances[k].sqrt() };
        let (each, slopes) = (0..unknowns.count, unknowns.slopes(values));
        Ok(ParameterFit {
            parameters: values[each.clone()].to_vec(),
            standard_errors: each.clone().map(|k| error(k) * slopes[k]).collect(),
            converged: fit.converged && !(unknowns.is_confined() && fit.pinned.contains(&true)),
            undetermined: each.map(|k| error(k) > UNDETERMINED || fit.pinned[k]).collect(),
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
        model: &Candidate,
    ) -> (f64, bool) {
        let is_open = |&row: &usize| {
            targets[row].weight() > 0.0 && stand_ins[row].is_ok() && !targets[row].is_european()
        };
        let rows: Vec<_> = (0..targets.len()).filter(is_open).collect();
        let (own, others): (Vec<_>, Vec<_>) =
            rows.iter().filter_map(|&row| Some((targets[row], stand_ins[row].ok()?))).unzip();
        let (prices, took_grid) = self.price_chain(&own, model, true);
        let (fits, other_fits) = (
            self.compare(&own, &prices),
            self.compare(&others, &self.price_chain(&others, model, false).0),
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

    /// Better parameters to start from, found on quotes that are quick to price: a sample of a long chain, and
    /// under a user's model, whose solver takes milliseconds, those that its network covers.
    fn head_start(&self, targets: &[Target<'_>], unknowns: &Unknowns, start: Numbers) -> Numbers {
        let (model, network) = (unknowns.candidate(start), self.without_solvers());
        let is_quick = |target: &&Target<'_>| {
            matches!(model, Candidate::Heston(_))
                || network.answer(PRICE, &target.under(&model)).is_ok()
        };
        // An odd stride takes both types where they alternate.
        let quick: Vec<_> = targets
            .iter()
            .step_by((targets.len() / SAMPLE) | 1)
            .filter(is_quick)
            .copied()
            .collect();
        match quick.is_empty() || quick.len() == targets.len() {
            true => start,
            false => {
                self.search(&quick, start, unknowns).map_or(start, |fit| unknowns.values(fit.point))
            }
        }
    }

    /// Searches within the bounds, and beyond them if the best fit there presses against one.
    fn search_widening(
        &self,
        targets: &[Target<'_>],
        start: Numbers,
        unknowns: &mut Unknowns,
    ) -> Result<Fit, Error> {
        let first = self.search(targets, start, unknowns)?;
        if !(first.pinned.contains(&true) && unknowns.can_widen) {
            return Ok(first);
        }
        let wider = self.search(targets, unknowns.values(first.point), &unknowns.widened())?;
        *unknowns = unknowns.widened();
        Ok(Fit { evaluations: first.evaluations + wider.evaluations, ..wider })
    }

    fn search(
        &self,
        targets: &[Target<'_>],
        start: Numbers,
        unknowns: &Unknowns,
    ) -> Result<Fit, Error> {
        let (start, limits) = (unknowns.point(start), unknowns.limits());
        let total_weight: f64 = targets.iter().map(Target::weight).sum();
        // The networks' own roughness in implied vol, below which nothing is to be gained.
        least_squares::minimise(start, &limits, total_weight * 1e-6f64.powi(2), |point| {
            self.carry_on()?;
            let values = unknowns.values(point);
            let (model, slopes) = (unknowns.candidate(values), unknowns.slopes(values));
            let mut sums = Linearised::default();
            for (target, (error, against)) in targets.iter().zip(self.linearise(targets, &model)?) {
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
