//! The formula around the network of a user's model. It gives Black's total deviation Σ, and its scale and its
//! features come from derivatives of the user's own expressions.
//!
//! With m the factor's mean until expiry under its linearised drift, k the pull of that drift times τ, and σ and η
//! the vol and the noise at m and halfway from the forward to the strike:
//!
//! ```text
//! s = asinh(0.7σ√τ)/0.7      ε = 2·(∂ ln σ/∂v)·η·√τ/(1 + k/2)      b = F·(∂σ/∂F)·√τ
//! Σ = s·exp(√(a/(1 + a))·network)                                  a = ε² + 4b² + …
//! ```
//!
//! Whatever the weights, parity and the price bounds hold, and near expiry the vol at the money is today's.

use bsnn::Range;
use bsnn::family::dynamics::DynamicsBox;
use bsnn::number::{Jet, Real, asinh, square};

use super::paths::place_in;
use crate::random::{Purpose, cube_point, stream};

/// The most steps in the search for the drift's root. Each is part of every query.
const MOST_STEPS: usize = 10;

/// Where the factor's drift is taken to be a line.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Anchor {
    /// There is no drift.
    Nowhere,
    /// At today's factor. It is a line anyway, or has no stable root.
    Today,
    /// At its stable root, where paths spend their time. Newton's method finds that from `start`, on the drift or
    /// on the drift over the factor, and in the factor or in its logarithm.
    Root { start: f64, relative: bool, logarithmic: bool, steps: usize },
}

#[derive(Clone)]
pub struct Formula {
    pub domain: DynamicsBox,
    anchor: Anchor,
    /// Whether the vol is sound so far beyond the box that it can be taken halfway to any strike.
    halfway: bool,
    /// Whether the factor's noise vanishes at zero, so that it never passes it.
    pub stays_positive: bool,
}

/// Σ, and the sizes by which its equation is weighted.
pub struct Smile<T> {
    pub deviation: T,
    /// s.
    pub level: T,
    /// k.
    pub pull: T,
    /// ε.
    pub straying: T,
    /// Today's variance over that at m.
    pub share: T,
}

impl Formula {
    pub fn new(domain: &DynamicsBox) -> Self {
        let mut formula = Self {
            domain: domain.clone(),
            anchor: Anchor::Nowhere,
            halfway: false,
            stays_positive: true,
        };
        let rng = &mut stream(0, Purpose::Weights, 1);
        let markets: Vec<_> = (0..500).map(|_| place_in(domain, cube_point(rng))).collect();
        let everywhere = |holds: &dyn Fn(f64, &[f64]) -> bool| {
            markets.iter().all(|(forward, parameters)| holds(*forward, parameters))
        };
        formula.halfway = domain.dynamics.name_the_forward()[0]
            && everywhere(&|forward, parameters| {
                let ratio = |step: i32| {
                    domain.dynamics.vol(forward * (0.1 * f64::from(step)).exp(), parameters)
                        / domain.dynamics.vol(forward, parameters)
                };
                (-30..=30).map(ratio).all(|ratio| (0.02..50.0).contains(&ratio))
            });
        let Some(place) = domain.dynamics.factor() else { return formula };
        let range = domain.parameters[place];
        let noise = |forward, parameters: &[f64], factor| {
            formula.terms_at(forward, parameters, factor)[2].abs()
        };
        let stays_positive = range.low >= 0.0
            && everywhere(&|forward, parameters| {
                noise(forward, parameters, 1e-14 * range.high)
                    <= 1e-2 * noise(forward, parameters, range.high)
            });
        let drift =
            |forward, parameters: &[f64], factor| formula.drift(forward, parameters, factor);
        let is_line = |forward, parameters: &[f64]| {
            let [low, high] = [range.low, 2.0 * range.high.abs() + 0.1]
                .map(|factor| drift(forward, parameters, factor)[1]);
            (low - high).abs() <= 1e-9 * low.abs()
        };
        let searches = (1..=MOST_STEPS).flat_map(|steps| {
            let ways = [(false, false), (true, false), (true, true), (false, true)];
            let from = move |start| {
                ways.map(|(relative, logarithmic)| Anchor::Root {
                    start,
                    relative,
                    logarithmic,
                    steps,
                })
            };
            [range.at(0.5), range.high + 3.0 * (range.high - range.low)].into_iter().flat_map(from)
        });
        let converges = |anchor: &Anchor| {
            everywhere(&|forward, parameters| {
                let root = formula.anchor_at(*anchor, forward, parameters, 0.0);
                let [drift, slope] = drift(forward, parameters, root);
                slope < 0.0
                    && (drift / slope).abs() < 1e-3 * root.abs().max(1e-3)
                    && (root > 0.0 || !stays_positive)
            })
        };
        formula.anchor = if everywhere(&|forward, parameters| {
            drift(forward, parameters, parameters[place]) == [0.0; 2]
        }) {
            Anchor::Nowhere
        } else if everywhere(&is_line) {
            Anchor::Today
        } else {
            { searches }.find(converges).unwrap_or(Anchor::Today)
        };
        Self { stays_positive, ..formula }
    }

    /// The model's terms, with this in place of today's factor.
    pub fn terms_at<T: Real>(&self, forward: T, parameters: &[T], factor: T) -> [T; 4] {
        let mut parameters = parameters.to_vec();
        self.domain.dynamics.factor().into_iter().for_each(|place| parameters[place] = factor);
        self.domain.dynamics.terms(forward, &parameters)
    }

    /// The terms, with their slopes against the log forward and the factor.
    fn slopes_at<T: Real>(&self, forward: T, parameters: &[T], factor: T) -> [Jet<T, 2, 0>; 4] {
        let fixed: Vec<_> = parameters.iter().copied().map(Jet::fixed).collect();
        self.terms_at(Jet::moving(forward, 0, forward), &fixed, Jet::variable(factor, 1))
    }

    /// The drift and its slope.
    fn drift<T: Real>(&self, forward: T, parameters: &[T], factor: T) -> [T; 2] {
        let drift = self.slopes_at(forward, parameters, factor)[1];
        [drift.value, drift.slope(1)]
    }

    fn anchor_at<T: Real>(&self, anchor: Anchor, forward: T, parameters: &[T], today: T) -> T {
        let Anchor::Root { start, relative, logarithmic, steps } = anchor else { return today };
        (0..steps).fold(today.constant(start), |root, _| {
            let [drift, slope] = self.drift(forward, parameters, root);
            let step = -drift / if relative { slope - drift / root } else { slope };
            if logarithmic { root * (step / root).exp() } else { root + step }
        })
    }

    /// m, k, and how much of today's factor lasts on average.
    fn mean_factor<T: Real>(&self, forward: T, parameters: &[T], today: T, expiry: T) -> [T; 3] {
        let one = expiry.constant(1.0);
        if self.anchor == Anchor::Nowhere {
            return [today, expiry.constant(0.0), one];
        }
        let anchor = self.anchor_at(self.anchor, forward, parameters, today);
        let [drift, slope] = self.drift(forward, parameters, anchor);
        let pull = -slope * expiry;
        // (k − 1 + e^−k)/k², by its series where that cancels.
        let small = pull.abs().below(pull.constant(0.01));
        let safe = T::select(small, one, pull);
        let series = pull * (pull * (pull * (-1.0 / 120.0) + 1.0 / 24.0) - 1.0 / 6.0) + 0.5;
        let gained = T::select(small, series, ((-safe).exp() + safe - 1.0) / (safe * safe));
        let drift =
            if self.anchor == Anchor::Today { drift } else { drift + slope * (today - anchor) };
        [today + drift * expiry * gained, pull, one - pull * gained]
    }

    /// The smile at ln(forward/strike). `network` takes the features to its one output.
    pub fn smile<T: Real>(
        &self,
        forward: T,
        distance: T,
        expiry: T,
        parameters: &[T],
        network: impl Fn(&[T]) -> T,
    ) -> Smile<T> {
        let (zero, root) = (expiry.constant(0.0), expiry.sqrt());
        let today = self.domain.dynamics.factor().map_or(zero, |place| parameters[place]);
        let [mean, pull, lasting] = self.mean_factor(forward, parameters, today, expiry);
        let between = if self.halfway { forward * (distance * -0.5).exp() } else { forward };
        let [vol, _, noise, correlation] = self.slopes_at(between, parameters, mean);
        // A drift that pushes the factor away damps nothing.
        let pull = if self.anchor == Anchor::Nowhere { pull } else { pull.max(zero) };
        let wobble = vol.slope(1) * noise.value * root / (pull * 0.5 + 1.0);
        // A factor that may pass zero may take the vol through zero too.
        let usual = if self.stays_positive {
            vol.value
        } else {
            (square(vol.value) + square(wobble) * (pull + 2.0) * 0.25).sqrt()
        };
        // A vol that is very high does not stay so, or the forward is soon absorbed.
        let (level, straying, skew) =
            (asinh(usual * root * 0.7) * (1.0 / 0.7), wobble * 2.0 / usual, vol.slope(0) * root);
        let ratio = if self.anchor == Anchor::Nowhere && self.stays_positive {
            zero + 1.0
        } else {
            self.domain.dynamics.vol(between, parameters) / usual
        };
        let share = square(ratio);

        let stretch = (square(straying) + 1.0).sqrt() * 0.7;
        let mut features = vec![asinh(distance * stretch / level) * 0.7, asinh(level * 2.0) - 0.8];
        if self.domain.dynamics.name_the_forward()[0] {
            features.push(asinh(skew * 4.0));
        }
        if self.domain.dynamics.factor().is_some() {
            features.extend([asinh(straying) - 1.0, correlation.value * 1.5 + 0.4]);
        }
        if self.anchor != Anchor::Nowhere {
            let weight = lasting * share;
            features.extend([lasting * 2.0 - 1.0, weight * 4.0 / (weight + 1.0) - 1.0]);
        }
        if !self.stays_positive {
            features.push(asinh(ratio) * 1.2 - 0.8);
        } else if self.anchor != Anchor::Nowhere {
            features.push((share + 0.05).ln() * 0.5);
        }
        for (place, (&value, &Range { low, high })) in
            parameters.iter().zip(&self.domain.parameters).enumerate()
        {
            let scaled = (value - 0.5 * (low + high)) * (0.6 / (high - low));
            // Paths take the factor and the forward far out of the box.
            let is_factor = self.domain.dynamics.factor() == Some(place);
            features.extend(
                (low < high).then(|| {
                    if is_factor { scaled / (square(scaled) + 1.0).sqrt() } else { scaled }
                }),
            );
        }
        if let Some(range) =
            self.domain.forward.filter(|_| self.domain.dynamics.name_the_forward().contains(&true))
        {
            features.push((forward - range.at(0.5)) / (forward + range.at(0.5)));
        }
        let unsettled = (share - 1.0) / (share + 1.0);
        let size =
            square(straying) + square(skew) * 4.0 + square(level) * 0.1 + square(unsettled) * 0.25;
        Smile {
            deviation: level * ((size / (size + 1.0)).sqrt() * network(&features)).exp(),
            level,
            pull,
            straying,
            share,
        }
    }

    /// How many features its network takes.
    pub fn features(&self) -> usize {
        let (count, (forward, parameters)) =
            (std::cell::Cell::new(0), place_in(&self.domain, [0.5; _]));
        self.smile(forward, 0.0, 1.0, &parameters, |features| {
            count.set(features.len());
            0.0
        });
        count.get()
    }
}
