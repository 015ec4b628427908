//! The American Black-Scholes surface: the exercise boundary B, and the premium E over the European.
//!
//! Only puts are needed, since a call is a put with its roles swapped. A put with strike 1 depends
//! on s = σ√τ, a = rτ and b = qτ, and on the spot. The network sees the first three alone. It gives
//! the boundary, and the shape of the premium along y = ln(S/B)/s as a small function g:
//!
//! ```text
//! c = (a − b)/s − s/2        k = softplus(c)        h = 1 − B − European(B)
//! E = h·exp(y·(g(y) − k) − 0.4·(softplus(y + c)² − k²))
//! ```
//!
//! The factor h makes the price meet the payoff at B whatever the weights are, and the rest gives
//! the premium its Gaussian tail. Keeping the spot out of the network means that one pass serves for
//! the boundary and the premium, and that delta and gamma need no derivatives of the network.

use super::surface::{Surface, SurfaceBox};
use super::{Descriptor, Differentiable, Facts, Formula, Network, Role, bump};
use crate::fused::Kernel;
use bsnn_core::number::{Real, both, softplus, square};
use bsnn_core::option::{Black, Greeks, ScaledPut, Vanilla};

pub(super) static FAMILY: Descriptor<SurfaceBox> = Descriptor {
    facts: Facts {
        revision: 1,
        role: Role::Surface { american: true, heston: false },
        // The outputs are the boundary, then the premium's shape.
        shape: (6, 12),
        builds_on: None,
    },
    with_box: |domain| domain.under(American),
};

/// The premium is at most max(a, a − b). Below this it is taken as zero, before the features that
/// divide by it turn rounding into Greeks.
pub(super) const NEGLIGIBLE_GAIN: f64 = 1e-9;

/// The network leaves a put to the solver unless r is at least this, or −q at least [`LEAST_CARRY`].
const LEAST_RATE: f64 = 5e-5;
const LEAST_CARRY: f64 = 2e-3;
/// It also does so if σ√τ is above this and r is below −q × [`SLIVER_RATIO`].
pub const SLIVER_DEVIATION: f64 = 0.75;
/// See [`SLIVER_DEVIATION`].
pub const SLIVER_RATIO: f64 = 0.05;

/// The premium's decay away from the boundary, as the network describes it.
pub(super) struct PremiumShape<T> {
    /// c: the drift of the log spot, in deviations.
    pub drift: T,
    /// k.
    pub escape: T,
    /// A line, and the steepness, centre and height of each of three rational bumps.
    pub terms: [T; 11],
}

impl<T: Real> PremiumShape<T> {
    /// y as a share of the way from the boundary to infinity.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn remoteness(&self, y: T) -> T {
        // A drift away from the boundary squeezes the premium against it; one towards it spreads it.
        let width = ((self.escape - self.drift) * 0.9 + 3.0) / (self.escape + 1.0);
        y / (y + width)
    }

    /// g, at a remoteness. Unlike a polynomial, the bumps can move to where the premium bends, and stay
    /// bounded past the spots that training saw.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn correction(&self, u: T) -> T {
        let [level, slope, s0, c0, h0, s1, c1, h1, s2, c2, h2] = self.terms;
        let x = u.times_plus(u.constant(2.0), u.constant(-0.6));
        let (first, second, third) =
            (bump(x, s0, c0 + 1.0, h0), bump(x, s1, c1, h1), bump(x, s2, c2 - 1.0, h2));
        (slope.times_plus(u, level) + first) + (second + third)
    }
}

/// The features that describe a put's rates and vol, and the logarithm of a boundary that starts,
/// as the true one does, at min(1, a/b).
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn describe<T: Real>(put: &ScaledPut<T>) -> ([T; 6], T) {
    let ScaledPut { deviation: s, rate: a, dividend_yield: b } = *put;
    let (per_s, c, gap) = (s.recip(), put.drift(), a - b);
    // |a − b|, smoothed over the width a·s at which the start of the boundary leaves the strike.
    let root = gap.times_plus(gap, square(a * s) * 4.0).sqrt();
    // A smooth max(−b, 0). It earns only on the spot, and the boundary falls about like 1/spread³.
    let carry = (a.times_plus(a, b * b).sqrt() - b) * 0.5;
    let spread = s.times_plus(s + 1.0, s.constant(1.0));
    let gain = carry.times_plus((spread * spread * spread).recip(), a);
    let floor = s.constant(1e-7);
    let [log_gain, log_gap] = both!(
        ln,
        gain.times_plus(per_s, floor),
        (root + gap).times_plus(per_s * 0.5, a * 0.1 + floor)
    );
    let features = [
        s * 3.0 / (s + 2.0) - 0.8,
        c * 2.0 / c.times_plus(c, s.constant(9.0)).sqrt(),
        a * 2.5 / (a + s) - 0.6,
        gap / gap.times_plus(gap, square((a + carry) * s) * 9.0).sqrt(),
        log_gain.times_plus(s.constant(0.3), s.constant(1.0)),
        log_gap.times_plus(s.constant(0.3), s.constant(1.0)),
    ];
    // Two forms of one ratio, each free of cancellation on its side.
    let rising = gap.is_above_zero();
    let drop =
        T::select(rising, a * s * s * 2.0, root - gap) / T::select(rising, root + gap, a * 2.0);
    (features, -(drop + 1.0).ln())
}

/// A scaled put's boundary and premium, for every spot.
pub struct Solution<T> {
    put: ScaledPut<T>,
    /// ln B.
    pub log_boundary: T,
    shape: PremiumShape<T>,
}

impl<T: Real> Solution<T> {
    /// One pass of the network.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(put: &ScaledPut<T>, network: &impl Network<T>) -> Self {
        let (features, log_start) = describe(put);
        let (drift, escape) = (put.drift(), softplus(put.drift()));
        let unit = -put.deviation / (escape + 1.0);
        let [depth, terms @ ..]: [T; 12] = network.call(features);
        let log_boundary = depth.times_plus(unit, unit.times_plus(unit.constant(1.5), log_start));
        Self { put: *put, log_boundary, shape: PremiumShape { drift, escape, terms } }
    }

    /// The premium at `y` ≥ 0 deviations above the boundary.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn premium(&self, y: T) -> T {
        let PremiumShape { drift, escape, .. } = self.shape;
        let tail = (square(escape) - square(softplus(y + drift))) * 0.4 - y * escape;
        let decay = y.times_plus(self.shape.correction(self.shape.remoteness(y)), tail).exp();
        let boundary = self.log_boundary.exp();
        (-boundary + 1.0 - self.put.european(boundary, self.log_boundary).price()) * decay
    }
}

/// The American surface.
#[derive(Clone, Copy, Debug)]
pub struct American;

impl Surface for American {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn price<T: Real>(option: &Vanilla<T>, network: &impl Network<T>) -> T {
        let put = option.as_put();
        let scaled = ScaledPut::of(&put);
        let solution = Solution::new(&scaled, network);
        let log_moneyness = (option.spot / option.strike).ln();
        let y = (-option.sign * log_moneyness - solution.log_boundary) * scaled.deviation.recip();
        let premium = solution.premium(y);
        let european = Black::with_log_moneyness(option, log_moneyness).price();
        let gain = scaled.rate.max(scaled.rate - scaled.dividend_yield);
        let held = y.is_above_zero()
            & gain.constant(NEGLIGIBLE_GAIN).below(gain)
            & premium.is_above_zero();
        T::select(held, premium, y.constant(0.0))
            .times_plus(put.strike, european)
            .max(option.exercise_value())
    }

    /// The box, less some slivers, given here for puts. With q < r < 0 there are two boundaries. Where
    /// exercise gains next to nothing, the boundary is so sensitive to r that a network's rho is
    /// worthless, though its price is still good.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn covers<T: Real>(domain: &SurfaceBox, option: &Vanilla<T>) -> T::Mask {
        let variance = option.vol * option.vol * option.expiry;
        let narrow = variance.at_most(variance.constant(SLIVER_DEVIATION * SLIVER_DEVIATION));
        let call =
            option.sign.is_above_zero() & is_regular(option.dividend_yield, option.rate, narrow);
        let put =
            (-option.sign).is_above_zero() & is_regular(option.rate, option.dividend_yield, narrow);
        domain.contains(option) & (call | put)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn bound<T: Real>(option: &Vanilla<T>, greeks: Greeks<T>) -> Greeks<T> {
        greeks.within_bounds(option, true)
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn is_regular<T: Real>(rate: T, dividend_yield: T, narrow: T::Mask) -> T::Mask {
    let zero = rate.constant(0.0);
    let earns_interest = rate.constant(LEAST_RATE).at_most(rate)
        & (narrow | (dividend_yield * -SLIVER_RATIO).at_most(rate));
    let earns_carry =
        zero.at_most(rate) & narrow & dividend_yield.at_most(rate.constant(-LEAST_CARRY));
    let never_exercised = rate.at_most(zero) & rate.at_most(dividend_yield);
    earns_interest | earns_carry | never_exercised
}

/// ln(B/K) of a put with strike 1, if the network can be trusted for it. With little interest at stake
/// the price barely depends on the boundary, so training barely pins it down.
#[inline(never)]
pub fn log_boundary(kernel: &Kernel<'_>, put: &Vanilla<f64>) -> Option<f64> {
    (put.rate * put.expiry >= 1e-3).then(|| kernel.one(&ExerciseBoundary, &put.to_array())[0])
}

struct ExerciseBoundary;

impl Formula<7, 1> for ExerciseBoundary {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn evaluate<T: Real>(&self, put: [T; 7], network: &impl Differentiable<T>) -> [T; 1] {
        [Solution::new(&ScaledPut::of(&Vanilla::from_array(put)), network).log_boundary]
    }
}
