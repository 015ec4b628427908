//! Where a lattice puts its nodes and time steps.

use crate::{Claim, Dividend};

/// How many deviations the grid reaches. A path leaves it with probability 6e-7.
const REACH: f64 = 5.0;
/// In logarithms, the furthest that the grid reaches above and below the forward. A martingale gets
/// e¹⁴ times higher with probability under 1e-6, and below e⁻²⁰ the spot no longer counts.
const FARTHEST: (f64, f64) = (14.0, 20.0);
/// The share of the option's life that has a finer grid, to resolve an exercise boundary near the spot.
const OPENING: f64 = 1.0 / 64.0;
const MAX_NODES: f64 = 4096.0;
/// Samples to a cell, when values pass from one grid to the next.
pub const SAMPLES: usize = 4;
/// Where the strike falls between two samples. At this root of the second Bernoulli polynomial, the
/// kink costs their sum no error of second order.
const STRIKE_OFFSET: f64 = 0.211_324_865_405_187;

/// The time between two dividends, with a grid of its own. The grid is even in ln S and drifts with
/// the forward.
pub struct Stage {
    pub duration: f64,
    /// The cash paid as the stage ends.
    pub dividend: f64,
    pub steps: usize,
    /// The distance between nodes, in ln S.
    pub spacing: f64,
    /// The spot at each node as the stage ends.
    pub spots: Vec<f64>,
}

/// The stages from today to expiry, with `resolution` nodes to a deviation over the option's life.
pub fn stages(claim: &Claim<'_>, resolution: f64) -> Vec<Stage> {
    let option = &claim.option;
    let mut dates = claim.dividends.to_vec();
    for time in [OPENING * option.expiry, option.expiry] {
        if let Err(place) = dates.binary_search_by(|date| date.time.total_cmp(&time)) {
            dates.insert(place, Dividend { time, amount: 0.0 });
        }
    }
    let reach = |time: f64| {
        let deviation = option.vol * time.sqrt();
        (
            (REACH * deviation).min(FARTHEST.0),
            (deviation * (REACH + 0.5 * deviation)).min(FARTHEST.1),
        )
    };
    let (mut low, mut high, mut start) = (option.spot, option.spot, 0.0);
    let stage = |Dividend { time, amount }| {
        let duration = time - start;
        let growth = (option.rate - option.dividend_yield) * duration;
        let (before, after) = (reach(start), reach(time));
        high *= (growth + after.0 - before.0).exp();
        low *= (growth - after.1 + before.1).exp();

        // Early stages reach less far, so they can afford to be finer.
        let wanted = option.vol * (4.0 * time).min(option.expiry).sqrt() / resolution;
        // A step with variance spacing²/3 also has the normal's kurtosis: fourth order in space.
        let spread = option.vol * (3.0 * duration).sqrt();
        let steps = (spread / wanted).powi(2).ceil().max(1.0);
        let width = (high / low).ln();
        let spacing = (spread / steps.sqrt()).max(0.25 * wanted).max(width / MAX_NODES).max(1e-12);

        let anchor = if option.strike > 0.0 {
            option.strike.ln() - STRIKE_OFFSET * spacing / SAMPLES as f64
        } else {
            0.0
        };
        let first = (low.ln() - (low.ln() - anchor).rem_euclid(spacing) - 2.0 * spacing).exp();
        let ratio = spacing.exp();
        let spots = std::iter::successors(Some(first), |spot| Some(spot * ratio))
            .take((width / spacing) as usize + 7)
            .collect();

        // Far below the dividend and the strike the value is linear in the spot, and needs no nodes.
        let floor = 0.05 * amount.min(option.strike.max(1e-6 * high)).min(high);
        low = (low - amount).max(low.min(floor));
        high = (high - amount).max(low);
        start = time;
        Stage { duration, dividend: amount, steps: steps as usize, spacing, spots }
    };
    dates.into_iter().map(stage).collect()
}
