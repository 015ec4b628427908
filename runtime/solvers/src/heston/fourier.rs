//! European options under Heston, by Lewis's (2001) Fourier integral.
//!
//! With F and K the present values of the share and the strike, x = ln(F/K), φ the characteristic
//! function at u − i/2, q = u² + ¼ and W the expected total variance:
//!
//! ```text
//! price = Black(W) + √(FK)/π · Re ∫ e^iux·(e^−qW/2 − φ)/q du
//! ```
//!
//! Subtracting Black's integrand leaves little to integrate. As in Andersen and Lake (2018), the path
//! leaves the real axis at an angle, which turns the oscillation of short expiries into decay, and φ
//! is in a form with no branch cut to cross at long ones.

use std::f64::consts::PI;

use fearless_simd::prelude::*;
use fearless_simd::{f64x2, f64x8};

use crate::quadrature::{RULE, refine};
use bsnn_core::number::{Complex, Instructions, Lanes, Real, dispatch};
use bsnn_core::option::{Greeks, Heston, HestonOption, Vanilla};
use bsnn_core::{Error, Output, Task, Values, ensure};

/// A panel is split until halving it changes the price by less than this share of min(spot, strike).
const TOLERANCE: f64 = 1e-10;
const MAX_PANELS: usize = 4_000;
const ANGLE: f64 = PI / 12.0;
/// The size of the bumps of ln φ, which is smooth, for the parameters' sensitivities.
const BUMP: f64 = 1e-5;

/// The integrals for the price, S·delta, S²·gamma, the derivative against expiry at fixed F and K,
/// and the derivatives against the five parameters.
type Integrals = [f64; 9];

/// ln φ as A + v·B, and B's derivative against expiry.
#[cfg_attr(not(debug_assertions), inline(always))]
fn exponent<T: Real>(heston: &Heston, expiry: f64, u: Complex<T>) -> [Complex<T>; 3] {
    let Heston { mean_reversion, long_variance, vol_of_vol, correlation, .. } = *heston;
    let (q, xi_squared, small) = (u * u + 0.25, vol_of_vol * vol_of_vol, u.re.constant(1e-3));
    let beta = (u.times_i() + 0.5) * (-correlation * vol_of_vol) + mean_reversion;
    let root = (beta * beta + q * xi_squared).sqrt();
    // (e^−Dτ − 1)/2D, and below ln(1 + w)/w: series keep the digits where the arguments vanish.
    let decay = root * -expiry;
    let y = Complex::select(
        decay.size().below(small),
        (decay * (decay * (decay * (1.0 / 24.0) + 1.0 / 6.0) + 0.5) + 1.0) * (-0.5 * expiry),
        (decay.exp() + -1.0) / (root * 2.0),
    );
    let share = q / (beta + root);
    let w = y * Complex::select(beta.dot(root).is_above_zero(), share * xi_squared, root - beta);
    let b = q * y / (w + 1.0);
    let inflow = mean_reversion * long_variance;
    let a = if inflow == 0.0 {
        q * 0.0
    } else {
        let log_ratio = Complex::select(
            w.size().below(small),
            w * (w * (w * (w * 0.2 + -0.25) + 1.0 / 3.0) + -0.5) + 1.0,
            (w + 1.0).ln() / w,
        );
        share * -inflow * (y * log_ratio * 2.0 + expiry)
    };
    [a, b, (b * (0.5 * xi_squared) - beta) * b - q * 0.5]
}

struct Integrand {
    instructions: Instructions,
    heston: Heston,
    expiry: f64,
    total_variance: f64,
    log_moneyness: f64,
    direction: Complex<f64>,
    task: Task,
    /// [`TOLERANCE`] in the integrands' unit, as far as their rounding allows.
    tolerance: f64,
}

impl Integrand {
    /// The integrands, as shares of max(F, K), and last a bound on their size that does not oscillate.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn at<T: Real>(&self, distance: T) -> [T; 10] {
        let (heston, Complex { re, im }) = (&self.heston, self.direction);
        let direction = Complex { re: distance.constant(re), im: distance.constant(im) };
        let u = Complex { re: distance * re, im: distance * im };
        let (q, power) = (u * u + 0.25, u.times_i() + 0.5);
        let phase = u.times_i() * self.log_moneyness + -0.5 * self.log_moneyness.abs();
        let [a, b, b_rate] = exponent(heston, self.expiry, u);
        let factor = direction / (q * PI);
        let (black, model) = (
            (phase - q * (0.5 * self.total_variance)).exp() * factor,
            (phase + a + b * heston.variance).exp() * factor,
        );
        let gap = black - model;
        let ageing = b * (heston.mean_reversion * heston.long_variance) + b_rate * heston.variance;
        let mut terms = [distance.constant(0.0); 10];
        terms[..5].copy_from_slice(&[
            gap.re,
            (gap * power).re,
            -(gap * q).re,
            -(model * ageing).re,
            -(model * b).re,
        ]);
        terms[9] = black.size() + model.size();
        let bumped = if self.task == Task::Sensitivities { 1..5 } else { 0..0 };
        for parameter in bumped {
            let mut change = q * 0.0;
            for bump in [BUMP, -BUMP] {
                let mut moved = heston.to_array();
                moved[parameter] += bump;
                let [a, b, _] = exponent(&Heston::from_array(moved), self.expiry, u);
                change = change + (a + b * heston.variance) * bump.signum();
            }
            terms[4 + parameter] = (model * change).re * (-0.5 / BUMP);
        }
        terms
    }

    /// [`Integrand::at`] eight distances.
    #[inline(never)]
    fn at_each(&self, distances: [f64; 8]) -> [[f64; 8]; 10] {
        dispatch!(self.instructions, simd => self.at_each_with(simd, distances))
    }

    #[inline(always)]
    fn at_each_with<S: Simd>(&self, simd: S, distances: [f64; 8]) -> [[f64; 8]; 10] {
        let mut values = [[0.0; 8]; 10];
        // SSE2 is there only for processors from before 2013, and is not worth four times the code.
        if const { cfg!(target_arch = "x86_64") && S::f64s::LEN == 2 } {
            for (pair, distances) in distances.as_chunks().0.iter().enumerate() {
                let terms = self.at(Lanes { simd, vector: f64x2::load_array_ref(simd, distances) });
                for k in 0..10 {
                    terms[k].vector.store_slice(&mut values[k][2 * pair..][..2]);
                }
            }
        } else {
            let terms = self.at(Lanes { simd, vector: f64x8::load_array_ref(simd, &distances) });
            for k in 0..10 {
                values[k] = terms[k].vector.to_array();
            }
        }
        values
    }

    fn over(&self, from: f64, to: f64) -> Integrals {
        let (nodes, weights) = &*RULE;
        let terms = self.at_each(nodes.map(|node| from + node * (to - from)));
        std::array::from_fn(|k| {
            (to - from)
                * terms[k].iter().zip(weights).map(|(term, weight)| term * weight).sum::<f64>()
        })
    }

    /// The ends of panels, each three times as far out as the last, until the integrands have died away.
    fn panel_ends(&self) -> Vec<f64> {
        let (mut ends, deviation) = (vec![0.0], self.total_variance.sqrt());
        let mut next = deviation.recip().min(2.0);
        while ends.len() < 60 {
            let candidates = std::array::from_fn(|k| next * 3f64.powi(k as i32));
            for (end, size) in candidates.into_iter().zip(self.at_each(candidates)[9]) {
                ends.push(end);
                let matters = size * end * (1.0 + end * end * deviation) > 10.0 * self.tolerance;
                if !matters {
                    return ends;
                }
                next = 3.0 * end;
            }
        }
        ends
    }
}

/// A European option without cash dividends, with a positive spot, strike and total variance.
pub fn european(
    instructions: Instructions,
    option: &HestonOption<f64>,
    task: Task,
) -> Result<Values, Error> {
    let (Vanilla { spot, strike, expiry, rate, dividend_yield, .. }, heston) =
        (option.terms, option.parameters());
    let (total_variance, log_moneyness) =
        (option.total_variance(), spot.ln() - strike.ln() + (rate - dividend_yield) * expiry);
    // Far out φ oscillates too. The path bends only if that does not undo the damping of e^iux.
    let own_frequency = heston.correlation
        * (heston.variance + heston.mean_reversion * heston.long_variance * expiry);
    let angle = if log_moneyness * (heston.vol_of_vol * log_moneyness - own_frequency) >= 0.0 {
        ANGLE * log_moneyness.signum()
    } else {
        0.0
    };
    let shortfall = (-0.5 * log_moneyness.abs()).exp();
    let tolerance = TOLERANCE * shortfall * shortfall.max(1e-2);
    let integrand = Integrand {
        instructions,
        heston,
        expiry,
        total_variance,
        log_moneyness,
        direction: Complex { re: angle.cos(), im: angle.sin() },
        task,
        tolerance,
    };

    let panels = integrand.panel_ends().windows(2).map(|pair| ((), pair[0], pair[1])).collect();
    let is_rough = |[a, b]: &[Integrals; 2], whole: &Integrals| {
        (a[0] + b[0] - whole[0]).abs() > tolerance
            || (a[2] + b[2] - whole[2]).abs() * total_variance.sqrt() > 1e4 * tolerance
    };
    let parts = refine(panels, MAX_PANELS, |((), from, to)| integrand.over(from, to), is_rough);
    ensure(parts.len() < MAX_PANELS, Error::BeyondHestonLimits)?;
    let size = (spot * (-dividend_yield * expiry).exp()).max(strike * (-rate * expiry).exp());
    let sums: Integrals = std::array::from_fn(|k| parts.iter().map(|(_, part)| part[k]).sum());
    // Very far from the money, the integral's rounding could be worth more than the smaller of F and K.
    let is_noise = shortfall < 1e-3 && sums[0].abs() < tolerance;
    let [price, shares, convexity, ageing, sensitivities @ ..] =
        sums.map(|sum| if is_noise { 0.0 } else { size * sum });

    let black = crate::european(&Vanilla { vol: (total_variance / expiry).sqrt(), ..option.terms });
    let (price, delta) = (black.price + price, black.delta + shares / spot);
    let greeks = Greeks {
        price,
        delta,
        gamma: black.gamma + convexity / spot / spot,
        vega: 2.0 * heston.variance.sqrt() * sensitivities[0],
        theta: rate * price - (rate - dividend_yield) * spot * delta - ageing,
        rho: expiry * (spot * delta - price),
        dividend_rho: -expiry * spot * delta,
    };
    let against = if task == Task::Sensitivities { Output::BY_HESTON } else { &[] };
    Ok(Values::from(greeks).with(against, &sensitivities))
}
