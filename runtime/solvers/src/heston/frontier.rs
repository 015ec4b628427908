//! Today's exercise boundary on Heston's grid. Gamma jumps there, so nodes crowd around it, and polynomials
//! through them are not trusted right up to it.

use bsnn_core::option::Vanilla;

use crate::plane::Section;

/// An option is taken to be near its boundary once its time value is under this share of what exercise would earn
/// until expiry. That is about a seventh of a deviation away, at any rate.
const NEAR: f64 = 0.02;
/// How many deviations a rough solve's boundary may be off.
const LEEWAY: f64 = 0.5;
/// An approach starts between these many cells from the boundary.
const CELLS: [f64; 2] = [2.0, 8.0];
/// A node is exercised if its time value is under this share of that at the approach's start.
const NOTHING: f64 = 1e-3;

/// The time value and its slope, against a payoff that goes on below zero.
fn time_value(option: &Vanilla<f64>, spot: f64, [price, delta]: [f64; 2]) -> [f64; 2] {
    [price - option.sign * (spot - option.strike), delta - option.sign]
}

/// Pairs of neighbouring nodes' spots, from out of the money inwards.
fn inwards(section: &Section, sign: f64) -> Vec<[f64; 2]> {
    let spots: Vec<_> =
        if sign > 0.0 { section.spots().collect() } else { section.spots().rev().collect() };
    spots.array_windows().copied().collect()
}

/// About where the boundary is, if a rough solve has one. `today` has the rates that hold now.
pub fn locate(rough: &Section, today: &Vanilla<f64>) -> Option<f64> {
    let at = |spot: f64| {
        let [price, delta, ..] = rough.at(spot);
        time_value(today, spot, [price, delta])
    };
    let is_near = |spot: f64| {
        let earned = today.sign * (today.dividend_yield * spot - today.rate * today.strike);
        today.sign * (spot - today.strike) > 0.0
            && earned > 0.0
            && at(spot)[0] <= NEAR * earned * today.expiry
    };
    let [held, near] = inwards(rough, today.sign).into_iter().find(|&[_, inner]| is_near(inner))?;
    let ([value, slope], beyond) = (at(held), near * (near / held).powi(2));
    Some((held - 2.0 * value / slope).max(held.min(beyond)).min(held.max(beyond)))
}

/// The last cells before the boundary, over which the time value is a parabola that meets the payoff smoothly.
pub struct Approach {
    /// The last spot that is read from the grid.
    pub anchor: f64,
    pub boundary: f64,
    /// The farthest node that was seen to be exercised.
    end: f64,
}

impl Approach {
    /// `read` gives the price and delta at a spot, and `guess` is from [`locate`].
    pub fn find(
        fine: &Section,
        option: &Vanilla<f64>,
        (guess, deviation): (f64, f64),
        read: impl Fn(f64) -> [f64; 2],
    ) -> Option<Self> {
        let is_near = |[spot, _]: &[f64; 2]| (spot / guess).ln().abs() < LEEWAY * deviation;
        let mut nodes = inwards(fine, option.sign).into_iter().filter(is_near);
        let clear = nodes.by_ref().map_while(|[spot, next]| {
            let [value, slope] = time_value(option, spot, read(spot));
            let cells = -2.0 * value / slope / (next - spot);
            (value > 0.0 && cells > CELLS[0]).then_some((spot, next, value, cells))
        });
        let (anchor, next, value, cells) = clear.last().filter(|(.., cells)| *cells < CELLS[1])?;
        // Beyond it the time value only ripples, unless it rises again at a second boundary.
        let end = nodes
            .map(|[spot, _]| (spot, time_value(option, spot, [fine.price(spot), 0.0])[0]))
            .take_while(|(_, left)| *left < value)
            .filter(|(_, left)| *left < NOTHING * value)
            .last()?;
        Some(Self { anchor, boundary: anchor + cells * (next - anchor), end: end.0 })
    }

    /// For a spot past the anchor: how far it still is from the boundary, from 1 down to 0.
    pub fn share_left(&self, spot: f64) -> Option<f64> {
        ((spot - self.anchor) * (self.end - spot) > 0.0)
            .then(|| ((spot - self.boundary) / (self.anchor - self.boundary)).max(0.0))
    }
}
