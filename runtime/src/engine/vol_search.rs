//! The search for the vol that gives a price, one trial at a time so that a batch can run many.
//!
//! It is a secant method kept inside a bracket, on the square root of the price above its value at
//! zero vol. Next to the exercise boundary that excess grows like a square, and its root like a line.

use bsnn_core::{Error, Range};

/// The search ends once the vol's relative error is expected to be under this.
const TOLERANCE: f64 = 2e-8;
/// After this many trials it only bisects, which is certain to end.
const SECANT_TRIALS: u32 = 16;

pub(super) enum Step {
    Continue,
    Done(Result<f64, Error>),
}

pub(super) struct Search {
    /// The price at zero vol.
    floor: f64,
    /// √(wanted price − floor).
    target: f64,
    /// The root lies between these. Until a trial overshoots, the upper end is only a limit.
    bracket: Range,
    overshot: bool,
    /// The vols that a network prices. Trials stay inside until its edge is known not to suffice.
    cheap: Range,
    trial: f64,
    /// An estimate of vega, for the first step.
    vega: f64,
    /// The last two trials that gave more than the floor, latest first, as a vol and its miss.
    earlier: [Option<(f64, f64)>; 2],
    trials: u32,
}

impl Search {
    pub fn new(
        price: f64,
        floor: f64,
        (guess, vega): (f64, f64),
        highest: f64,
        cheap: Range,
    ) -> Self {
        let bracket = Range::new(0.0, highest);
        let trial = bracket.clamp(cheap.clamp(guess));
        Self {
            floor,
            target: (price - floor).sqrt(),
            bracket,
            overshot: false,
            cheap,
            trial,
            vega,
            earlier: [None; 2],
            trials: 0,
        }
    }

    /// A search above a vol that gives `floor`.
    pub fn above(vol: f64, price: f64, floor: f64, highest: f64) -> Self {
        let bracket = Range::new(vol, highest);
        Self { bracket, ..Self::new(price, floor, (1.5 * vol, f64::NAN), highest, bracket) }
    }

    /// The vol to price next.
    #[inline]
    pub fn trial(&self) -> f64 {
        self.trial
    }

    /// Takes vols and prices from searches for other prices of the option, nearest last.
    pub fn recall(&mut self, seen: &[(f64, f64)]) -> Step {
        let (wanted, mut known) =
            (self.floor + self.target * self.target, Vec::<(f64, f64)>::new());
        let mut seen: Vec<_> = seen
            .iter()
            .copied()
            .filter(|&(vol, price)| self.bracket.contains(vol) && price > self.floor)
            .collect();
        seen.sort_by(|a, b| (a.1 - wanted).abs().total_cmp(&(b.1 - wanted).abs()));
        // Trials that are much closer to each other than to the root would give a slope of rounding errors.
        for (vol, price) in seen {
            if known.len() < 3
                && known
                    .iter()
                    .all(|other| (other.1 - price).abs() > 0.01 * (other.1 - wanted).abs())
            {
                known.push((vol, price));
            }
        }
        let Some((&(vol, price), further)) = known.split_first() else { return Step::Continue };
        for (earlier, &(vol, price)) in self.earlier.iter_mut().zip(further) {
            *earlier = Some((vol, (price - self.floor).sqrt() - self.target));
        }
        self.trial = vol;
        self.observe(price)
    }

    /// Takes the price at [`Search::trial`].
    pub fn observe(&mut self, price: f64) -> Step {
        let (vol, root) = (self.trial, (price - self.floor).max(0.0).sqrt());
        let miss = root - self.target;
        self.trials += 1;
        if miss == 0.0 {
            return Step::Done(Ok(vol));
        } else if miss > 0.0 {
            (self.bracket.high, self.overshot) = (vol, true);
        } else if vol >= self.bracket.high {
            return Step::Done(Err(Error::PriceTooHigh));
        } else {
            self.bracket.low = vol;
        }
        let Range { low, high } = self.bracket;

        let (estimate, error) =
            if root > 0.0 { self.interpolate(vol, miss, root) } else { (f64::NAN, f64::NAN) };
        let inside = (low..=high).contains(&estimate);
        if inside && error <= TOLERANCE * estimate {
            return Step::Done(Ok(estimate));
        }
        if self.overshot && high - low <= TOLERANCE * high {
            return Step::Done(Ok(0.5 * (low + high)));
        }
        if high < 1e-12 {
            return Step::Done(Err(Error::VolUndetermined));
        }
        let next = if inside && self.trials <= SECANT_TRIALS {
            estimate.clamp(0.25 * vol, 4.0 * vol)
        } else if !self.overshot {
            high.min(2.0 * low)
        } else if low > 0.0 {
            (low * high).sqrt()
        } else {
            0.5 * high
        };
        let kept_cheap = self.cheap.clamp(next);
        self.trial = if low < kept_cheap && kept_cheap < high { kept_cheap } else { next };
        Step::Continue
    }

    /// The root by inverse interpolation through the trials so far, and about how far off it is.
    fn interpolate(&mut self, vol: f64, miss: f64, root: f64) -> (f64, f64) {
        let earlier = self.earlier;
        self.earlier = [Some((vol, miss)), earlier[0]];
        let Some((vol_1, miss_1)) = earlier[0] else {
            let step = -miss * 2.0 * root / self.vega;
            // The guessed vega may be a hundred times too large.
            return (vol + step, 100.0 * step.abs());
        };
        let slope = (vol - vol_1) / (miss - miss_1);
        let secant = -miss * slope;
        let Some((vol_2, miss_2)) = earlier[1] else { return (vol + secant, secant.abs()) };
        let bend = miss * miss_1 * (slope - (vol_1 - vol_2) / (miss_1 - miss_2)) / (miss - miss_2);
        // The next term of the series is smaller than this one by about the spread of the trials.
        let spread = ((vol_2 - vol) / vol).abs();
        (vol + secant + bend, (bend.abs() * (4.0 * spread).min(1.0)).max(secant * secant / vol))
    }
}
