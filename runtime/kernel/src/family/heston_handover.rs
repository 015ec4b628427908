//! The strikes inside a Heston box that the solver prices. A price that jumped by the network's error where the
//! solver takes over would be an arbitrage between close strikes, so there the two are blended.

use std::collections::BTreeMap;
use std::fmt;

use bsnn_core::option::{HestonOption, Vanilla};
use serde::{Deserialize, Serialize};

use super::Range;
use super::heston_box::HestonBox;

/// The most doubts of one box.
pub(super) const MAX_DOUBTS: usize = 16;
/// Halvings that find the exercise boundary, to far less than the network's error times a fade's slope would show.
const HALVINGS: usize = 14;

/// What a doubt may raise to a power. A call is taken as the put that has its price.
const FACTORS: [&str; 11] = [
    "expiry",
    "earned",
    "forgone",
    "variance",
    "mean_reversion",
    "long_variance",
    "vol_of_vol",
    "lead",
    "lag",
    "damping",
    "mean_variance",
];

/// In the order of [`FACTORS`].
fn factors(option: &HestonOption<f64>, total_variance: f64) -> [f64; FACTORS.len()] {
    let Vanilla { expiry, rate, dividend_yield, .. } = option.terms.as_put();
    let correlation = -option.terms.sign * option.correlation;
    [
        expiry,
        rate,
        dividend_yield + 0.01,
        option.variance,
        option.mean_reversion,
        option.long_variance,
        option.vol_of_vol,
        1.0 + correlation,
        1.0 - correlation,
        1.0 + 0.5 * option.mean_reversion * expiry,
        total_variance / expiry,
    ]
}

/// Markets in which an American network is not trusted beside its exercise boundary. Distances are in deviations,
/// and positive away from exercise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Doubt {
    /// It holds where the product of these factors, each to its power, is `above` a limit.
    powers: BTreeMap<String, f64>,
    above: f64,
    /// The solver alone prices spots `up_to` this far from the strike, or from the boundary.
    up_to: f64,
    #[serde(default)]
    from_boundary: bool,
    /// Its share falls to nothing over this much more. It also reaches this far into the exercised spots.
    fade: f64,
}

impl Doubt {
    pub(super) fn check(&self) -> Result<(), String> {
        if let Some(name) = self.powers.keys().find(|name| !FACTORS.contains(&name.as_str())) {
            return Err(format!("box.doubts.powers has {name}, which is not one of {FACTORS:?}"));
        }
        let is_modest = |number: &f64| number.abs() <= 30.0;
        match self.powers.values().chain([&self.up_to, &self.fade]).all(is_modest) {
            true if self.above > 0.0 && self.above.is_finite() && self.fade > 0.0 => Ok(()),
            true => Err("box.doubts needs a positive `above` and `fade`".into()),
            false => Err("box.doubts needs its powers, `up_to` and `fade` within ±30".into()),
        }
    }

    /// The solver's share at a distance from the strike.
    fn share(&self, distance: f64, is_exercised: &dyn Fn(f64) -> bool) -> f64 {
        let Self { up_to, fade, .. } = *self;
        // Where the origin would lie if the solver's share were just none, and just all.
        let (none, all) = (distance - up_to - fade, distance - up_to);
        let origin = if !self.from_boundary {
            0.0
        } else if !is_exercised(none) {
            none
        } else if is_exercised(all) {
            all
        } else {
            (1..=HALVINGS).fold(none, |exercised, halving| {
                let next = exercised + fade / f64::from(1 << halving);
                if is_exercised(next) { next } else { exercised }
            })
        };
        if origin <= none || is_exercised(distance + fade) {
            return 0.0;
        }
        smooth_step((origin - none) / fade)
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { powers, above, up_to, from_boundary, fade } = self;
        let origin = if *from_boundary { "boundary" } else { "strike" };
        write!(formatter, "up to {up_to} deviations from the {origin}, fading over {fade}, where")?;
        powers.iter().try_for_each(|(name, power)| write!(formatter, " {name}^{power}"))?;
        write!(formatter, " > {above}")
    }
}

/// From 0 to 1 as `depth` goes from 0 to 1, with two continuous derivatives.
fn smooth_step(depth: f64) -> f64 {
    let depth = depth.clamp(0.0, 1.0);
    depth * depth * depth * (10.0 + depth * (6.0 * depth - 15.0))
}

/// A box's handovers, ready to be asked for each row.
#[derive(Clone, Debug)]
pub struct Handover {
    domain: HestonBox,
    /// Each doubt's powers in the order of [`FACTORS`], and the logarithm of its limit.
    tests: Vec<([f32; FACTORS.len()], f32)>,
}

impl Handover {
    /// Those of a box, if it has any.
    pub fn of(domain: &HestonBox) -> Option<Self> {
        let test = |doubt: &Doubt| {
            let power = |name| doubt.powers.get(name).map_or(0.0, |&power| power as f32);
            (FACTORS.map(power), doubt.above.ln() as f32)
        };
        (domain.handover.is_some() || !domain.doubts.is_empty()).then(|| Self {
            domain: domain.clone(),
            tests: domain.doubts.iter().map(test).collect(),
        })
    }

    /// The solver's share of the price of an option in the box. `learned` is the network's price at another spot.
    #[inline]
    pub fn solver_share(&self, option: &HestonOption<f64>, learned: &dyn Fn(f64) -> f64) -> f64 {
        let at_edge = self.domain.handover.map_or(0.0, |width| self.at_edge(option, width));
        if self.tests.is_empty() { at_edge } else { at_edge.max(self.in_doubt(option, learned)) }
    }

    #[inline]
    fn at_edge(&self, option: &HestonOption<f64>, width: f64) -> f64 {
        let (Vanilla { spot, strike, expiry, .. }, carry) =
            (option.terms, self.domain.carry(option));
        let Range { low, high } = self.domain.deviations;
        // Bounds on the logarithm and on W spare most options both functions.
        let farthest = (spot - strike).abs() / spot.min(strike) + carry.abs();
        let (least, clear) =
            (option.variance.min(option.long_variance) * expiry, (-low).min(high) - width);
        if farthest * farthest < clear * clear.abs() * least {
            return 0.0;
        }
        let distance = ((spot / strike).ln() + carry) / option.total_variance().sqrt();
        smooth_step(1.0 - (distance - low).min(high - distance) / width)
    }

    fn in_doubt(&self, option: &HestonOption<f64>, learned: &dyn Fn(f64) -> f64) -> f64 {
        let (Vanilla { sign, spot, strike, .. }, variance) =
            (option.terms, option.total_variance());
        let logs = factors(option, variance).map(|factor| (factor as f32).max(1e-30).ln());
        let holds = |(_, (powers, limit)): &(_, &([f32; FACTORS.len()], f32))| {
            powers.iter().zip(logs).map(|(power, log)| power * log).sum::<f32>() > *limit
        };
        let away = -sign * variance.sqrt();
        let is_exercised = |distance: f64| {
            let spot = strike * (distance * away).exp();
            distance < 0.0 && learned(spot) <= sign * (spot - strike)
        };
        (self.domain.doubts.iter().zip(&self.tests).filter(holds))
            .map(|(doubt, _)| doubt.share((spot / strike).ln() / away, &is_exercised))
            .fold(0.0, f64::max)
    }
}
