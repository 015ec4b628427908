//! Ranges: the limits of an input, and the sides of the box in which a model may answer.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::number::Real;

/// A closed interval, written `[low, high]`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<f64>", into = "[f64; 2]")]
pub struct Range {
    /// The lower end.
    pub low: f64,
    /// The upper end.
    pub high: f64,
}

impl Range {
    /// The interval from `low` to `high`.
    pub const fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    /// Whether `x` is inside. NaN is not.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn contains<T: Real>(self, x: T) -> T::Mask {
        x.constant(self.low).at_most(x) & x.at_most(x.constant(self.high))
    }

    /// The nearest point inside.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn clamp<T: Real>(self, x: T) -> T {
        x.max(x.constant(self.low)).min(x.constant(self.high))
    }

    /// The point a `share` of the way from the lower end to the upper.
    pub fn at(self, share: f64) -> f64 {
        self.clamp(self.low * (1.0 - share) + self.high * share)
    }

    /// The same on a logarithmic scale, for a positive range.
    pub fn log_at(self, share: f64) -> f64 {
        self.clamp(self.low.powf(1.0 - share) * self.high.powf(share))
    }

    /// The same on the scale of square roots.
    pub fn root_at(self, share: f64) -> f64 {
        self.clamp(Self::new(self.low.sqrt(), self.high.sqrt()).at(share).powi(2))
    }

    /// The range widened by a part in a million, for a quantity that is computed or written to a few
    /// digits, and so may land just outside the edge that it was meant to be on.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn forgiving(self) -> Self {
        Self::new(self.low - 1e-6 * self.low.abs(), self.high + 1e-6 * self.high.abs())
    }

    /// Checks a range that a box has only if it is for a certain `purpose`.
    pub fn check_if(
        range: Option<Self>,
        applies: bool,
        name: &str,
        limits: Self,
        purpose: &str,
    ) -> Result<(), String> {
        match (range, applies) {
            (Some(range), true) => range.check(name, limits),
            (Some(_), false) => Err(format!("box.{name} is only for {purpose}")),
            (None, true) => Err(format!("box.{name} is needed for {purpose}")),
            (None, false) => Ok(()),
        }
    }

    /// Refuses a range that is reversed or reaches past `limits`.
    pub fn check(self, name: &str, limits: Self) -> Result<(), String> {
        let Self { low, high } = self;
        if !(limits.contains(low) && limits.contains(high)) {
            Err(format!(
                "box.{name} = [{low}, {high}] must lie within [{}, {}]",
                limits.low, limits.high
            ))
        } else if low > high {
            Err(format!("box.{name} = [{low}, {high}] has its lower end above its upper end"))
        } else {
            Ok(())
        }
    }
}

impl fmt::Display for Range {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let end = |x: f64| if x.abs() < 1e4 { x.to_string() } else { format!("{x:e}") };
        write!(formatter, "{} to {}", end(self.low), end(self.high))
    }
}

impl TryFrom<Vec<f64>> for Range {
    type Error = &'static str;

    fn try_from(ends: Vec<f64>) -> Result<Self, Self::Error> {
        match ends[..] {
            [low, high] => Ok(Self { low, high }),
            _ => Err("a range is two numbers, [low, high]"),
        }
    }
}

impl From<Range> for [f64; 2] {
    fn from(range: Range) -> Self {
        [range.low, range.high]
    }
}
