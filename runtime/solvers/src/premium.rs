//! An American option with one exercise boundary, as the European price plus the early-exercise
//! premium (Kim 1990). For a put with strike 1, and d₁, d₂ taken for the ratio S/B(τ − t):
//!
//! ```text
//! premium = ∫ (r·e^−rt·N(−d₂) − q·S·e^−qt·N(−d₁)) dt
//! ```

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::boundary::Boundary;
use super::quadrature::{self, RULE, refine};
use super::{Effort, european, exercised};
use bsnn_core::number::{Arithmetic, Jet, Lanes, Real, dispatch, square};
use bsnn_core::option::{ScaledPut, Vanilla};
use bsnn_core::{Task, Values};

/// A panel is split until halving it changes the premium by less than this share of the strike: as a rule,
/// and for a quick answer.
const TOLERANCE: [f64; 2] = [1e-11, 2e-7];
/// No listed option has more years than this, and past it the quick boundary loses a digit.
const LONGEST_QUICK: f64 = 10.0;
/// Bounds the work where rounding keeps a panel from settling.
const MAX_PANELS: usize = 2_000;
/// The premium of a spot further than this from the strike, in logarithms, is that at this distance.
const FARTHEST: f64 = 500.0;
/// The relative size of the bumps for vega and the rhos. The panels are held fixed across them, so
/// the premium is smooth to the last digits.
const BUMP: f64 = 1e-6;

/// The premium with its first two derivatives against ln S.
type Premium = Jet<f64, 1, 1>;

/// A stretch of the put's life, in a variable in which the integrand is smooth: √t over the half
/// nearer today, and, if its label is true, the fourth root of the time left over the other half.
type Panel = quadrature::Panel<bool>;

struct Integrand<'a> {
    effort: Effort<'a>,
    put: ScaledPut<f64>,
    boundary: &'a Boundary,
    log_spot: f64,
}

impl Integrand<'_> {
    fn over(&self, (near_expiry, from, to): Panel) -> Premium {
        let (nodes, weights) = &*RULE;
        let ScaledPut { deviation, rate, dividend_yield } = self.put;
        dispatch!(self.effort.instructions, simd => {
            let zero = Lanes { simd, vector: f64x8::splat(simd, 0.0) };
            let x = zero.load(nodes) * (to - from) + from;
            let (time, left, speed) = if near_expiry {
                (-square(x * x) + 1.0, square(x * x), x * x * x * 4.0)
            } else {
                (x * x, -x * x + 1.0, x * 2.0)
            };
            let weight = zero.load(weights) * speed * (to - from);
            let spread = time.sqrt() * deviation;
            let log_spot = Jet::<_, 1, 1>::variable(zero.constant(self.log_spot), 0);
            let shift = self.boundary.log_at(left) - time * (rate - dividend_yield);
            let minus_d2 = (Jet::fixed(shift) - log_spot) * Jet::fixed(spread.recip()) + Jet::fixed(spread * 0.5);
            let interest = minus_d2.normal_cdf() * Jet::fixed((time * -rate).exp() * rate);
            let shares = (log_spot - Jet::fixed(time * dividend_yield)).exp() * (minus_d2 - Jet::fixed(spread)).normal_cdf();
            let terms = (interest - shares * dividend_yield) * Jet::fixed(weight);
            Jet {
                value: terms.value.vector.reduce_sum(),
                slopes: [Some(terms.slope(0).vector.reduce_sum())],
                curvature: Some(terms.second().vector.reduce_sum()),
            }
        })
    }

    /// The premium, and the panels that it took.
    fn adaptively(&self) -> (Premium, Vec<Panel>) {
        let ScaledPut { deviation, rate, dividend_yield } = self.put;
        // Panels shrink towards today until they resolve the fastest thing that happens: the spot
        // reaching the boundary, the drift outrunning the vol, or discounting.
        let distance = (self.log_spot - self.boundary.log_at(1.0)) / deviation;
        let pace = self.put.drift().abs() + deviation + (rate + dividend_yield.abs()).sqrt();
        let finest = 0.25 * distance.min(pace.recip()).max(1e-10);
        let (mut panels, mut to) = (vec![(true, 0.0, 0.5f64.powf(0.25))], 0.5f64.sqrt());
        while to > 0.0 {
            let from = if to > finest { 0.25 * to } else { 0.0 };
            panels.push((false, from, to));
            to = from;
        }
        let tolerance = TOLERANCE[usize::from(self.effort.quick)];
        let is_rough = |&[first, second]: &[Premium; 2], whole: &Premium| {
            let change = first + second - *whole;
            change.value.abs() > tolerance
                || change.second().abs() * deviation.min(1.0) > 1e5 * tolerance.min(1e-10)
        };
        let (panels, parts): (_, Vec<_>) =
            refine(panels, MAX_PANELS, |panel| self.over(panel), is_rough).into_iter().unzip();
        (parts.into_iter().fold(Premium::fixed(0.0), |total, part| total + part), panels)
    }
}

/// `None` if the boundary was not found.
pub fn american(effort: Effort<'_>, option: &Vanilla<f64>, task: Task) -> Option<Values> {
    let (put, effort) = (
        option.as_put(),
        Effort { quick: effort.quick && option.expiry <= LONGEST_QUICK, ..effort },
    );
    let scaled = ScaledPut::of(&put);
    let boundary = Boundary::solve(effort, &scaled, None)?;
    let log_spot = (put.spot.ln() - put.strike.ln()).clamp(-FARTHEST, FARTHEST);
    if log_spot <= boundary.log_at(1.0) {
        return Some(exercised(option));
    }
    let integrand = Integrand { effort, put: scaled, boundary: &boundary, log_spot };
    let (premium, panels) = integrand.adaptively();

    // A call's spot is the put's strike: its premium is S·f(ln K/S) where the put's is K·f(ln S/K).
    let is_call = option.sign > 0.0;
    let slope = if is_call { premium.value - premium.slope(0) } else { premium.slope(0) };
    let per_spot = put.strike / option.spot;
    let mut greeks = european(option);
    greeks.price += put.strike * premium.value.max(0.0);
    greeks.delta += per_spot * slope;
    greeks.gamma += per_spot * (premium.second() - premium.slope(0)) / option.spot;
    greeks.theta = option.theta_from_equation(greeks.price, greeks.delta, greeks.gamma);
    if task == Task::Value {
        return Some(Values::UNKNOWN.with(task.outputs(), &[greeks.price]));
    }
    let solved_again = |put: ScaledPut<f64>, near: &Boundary| {
        let boundary = Boundary::solve(effort, &put, Some(near))?;
        let integrand = Integrand { put, boundary: &boundary, ..integrand };
        Some((panels.iter().map(|&panel| integrand.over(panel).value).sum::<f64>(), boundary))
    };
    // The bumps are smaller than what a quick search leaves, so it takes one more step.
    let polished = if effort.quick { Some(solved_again(scaled, &boundary)?) } else { None };
    let (base, near) =
        polished.as_ref().map_or((premium.value, &boundary), |(base, near)| (*base, near));
    let derivative =
        |bumped, size: f64| Some(put.strike * (solved_again(bumped, near)?.0 - base) / size);
    let ScaledPut { deviation, rate, dividend_yield } = scaled;
    // Raising the rate and lowering the yield never lead to a second boundary.
    let shift = BUMP * (rate + dividend_yield.abs()).max(1e-6) * deviation.clamp(1e-3, 1.0);
    let by_rate = derivative(ScaledPut { rate: rate + shift, ..scaled }, shift)? * option.expiry;
    let by_yield =
        derivative(ScaledPut { dividend_yield: dividend_yield - shift, ..scaled }, -shift)?
            * option.expiry;
    greeks.vega +=
        derivative(ScaledPut { deviation: deviation * (1.0 + BUMP), ..scaled }, option.vol * BUMP)?;
    greeks.rho += if is_call { by_yield } else { by_rate };
    greeks.dividend_rho += if is_call { by_rate } else { by_yield };
    Some(greeks.into())
}
