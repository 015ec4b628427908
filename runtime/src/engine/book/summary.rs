//! The sums over a book's legs that its policy reads.

use bsnn_kernel::family::book_hedging::{SPANS, Summary};

/// How one leg's share of the delta hedge moves with the log spot.
#[derive(Clone, Copy, Debug)]
pub struct Motion {
    /// The variance of the path until the leg expires, and at least a period's.
    life: f64,
    /// The first four derivatives.
    slopes: [f64; 4],
}

impl Motion {
    /// From the first derivative, Black's d₁, and the variance left by the leg's own vol and by the path's. The
    /// higher derivatives are those of a European with that gamma: they only set the band's width.
    #[inline]
    pub fn new(gamma: f64, d1: f64, own: f64, life: f64, period: f64) -> Self {
        if gamma == 0.0 || !(own > 0.0 && life > 0.0) {
            return Self { life: life.max(period), slopes: [0.0; 4] };
        }
        // A leg that expires before the next trade moves by as much as one that expires at it.
        let (shrink, d) =
            (if life < period { (life / period).sqrt() } else { 1.0 }, d1.clamp(-9.0, 9.0));
        let (first, unit) = (gamma * shrink, shrink / own.sqrt());
        let factors =
            [1.0, -d * unit, (d * d - 1.0) * unit * unit, d * (3.0 - d * d) * unit * unit * unit];
        Self { life: life.max(period), slopes: factors.map(|factor| factor * first) }
    }
}

/// The derivatives summed over the legs, for each span of variance. A leg that expires within it counts for less.
#[inline(always)]
fn sums<const N: usize>(legs: &[Motion], spans: [f64; N]) -> [[f64; 4]; N] {
    let mut sums = [[0.0; 4]; N];
    for leg in legs {
        for (sums, span) in sums.iter_mut().zip(spans) {
            let share = leg.life / (leg.life + span);
            let weights = [share, share * share, share * share * share, (share * share).powi(2)];
            (0..4).for_each(|n| sums[n] += weights[n] * leg.slopes[n]);
        }
    }
    sums
}

/// A book as its policy sees it, with positions in units of 1/(risk aversion × spot).
pub fn summarise(legs: &[Motion], cost: f64, period: f64) -> Summary<f64> {
    let (horizon, now) = legs.iter().fold((period, [0.0; 4]), |(horizon, sums), leg| {
        (leg.life.max(horizon), std::array::from_fn(|n| sums[n] + leg.slopes[n]))
    });
    // Each term alone would give the half-width a life of its own, and the shortest wins.
    let patience = |[first, second, third, _]: [f64; 4]| {
        let [first, second, third] =
            [first, second, third].map(|slope| (slope / cost.max(1e-30)).powi(2));
        let root = (0.5 * second).sqrt();
        (first + root * root.sqrt() + (third / 6.0).powf(0.6) + horizon.powi(-3)).cbrt().recip()
    };
    let patience = patience(sums(legs, [0.5 * patience(now)])[0]) + period;
    let spans = SPANS.map(|span| span * patience);
    let mut moves = sums(legs, spans);
    for (terms, span) in moves.iter_mut().zip(spans) {
        // √(spanⁿ/n!).
        let root = span.sqrt();
        let scales =
            [root, span * 0.5f64.sqrt(), span * root / 6f64.sqrt(), span * span / 24f64.sqrt()];
        terms.iter_mut().zip(scales).for_each(|(term, scale)| *term *= scale);
    }
    Summary { cost, period, horizon, patience, gamma: now[0], moves }
}
