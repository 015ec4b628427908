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

use num_complex::Complex64;

use super::super::quadrature::{RULE, refine};
use super::{Solved, Wanted};
use crate::error::{Error, ensure};
use crate::number::{Greeks, Heston, HestonOption, Vanilla};

/// A panel is split until halving it changes the price by less than this share of max(spot, strike).
const TOLERANCE: f64 = 1e-10;
const MAX_PANELS: usize = 4_000;
const ANGLE: f64 = PI / 12.0;
/// The size of the bumps of ln φ, which is smooth, for the parameters' sensitivities.
const BUMP: f64 = 1e-5;

/// The integrals for the price, S·delta, S²·gamma, the derivative against expiry at fixed F and K,
/// and the derivatives against the five parameters.
type Integrals = [f64; 9];

/// The square root without the trigonometry of `Complex64::sqrt`, which is several times slower.
fn principal_root(z: Complex64) -> Complex64 {
    let larger = (0.5 * (z.norm() + z.re.abs())).sqrt();
    let smaller = if larger > 0.0 { 0.5 * z.im / larger } else { 0.0 };
    if z.re >= 0.0 {
        Complex64::new(larger, smaller)
    } else {
        Complex64::new(smaller.abs(), larger.copysign(z.im))
    }
}

/// ln φ as A + v·B, and B's derivative against expiry.
fn exponent(heston: &Heston, expiry: f64, u: Complex64) -> [Complex64; 3] {
    let Heston { mean_reversion, long_variance, vol_of_vol, correlation, .. } = *heston;
    let (q, xi_squared) = (u * u + 0.25, vol_of_vol * vol_of_vol);
    let beta = mean_reversion - correlation * vol_of_vol * (0.5 + Complex64::I * u);
    let root = principal_root(beta * beta + xi_squared * q);
    // (e^−Dτ − 1)/2D, and below ln(1 + w)/w: series keep the digits where the arguments vanish.
    let decay = -root * expiry;
    let y = if decay.l1_norm() < 1e-3 {
        -0.5 * expiry * (1.0 + decay * (0.5 + decay * (1.0 / 6.0 + decay / 24.0)))
    } else {
        (decay.exp() - 1.0) / (2.0 * root)
    };
    let difference =
        if (beta.conj() * root).re > 0.0 { -xi_squared * q / (beta + root) } else { beta - root };
    let w = -difference * y;
    let b = q * y / (1.0 + w);
    let inflow = mean_reversion * long_variance;
    let a = if inflow == 0.0 {
        Complex64::ZERO
    } else {
        let log_ratio = if w.l1_norm() < 1e-3 {
            1.0 - w * (0.5 - w * (1.0 / 3.0 - w * (0.25 - w / 5.0)))
        } else {
            Complex64::new(0.5 * (1.0 + w).norm_sqr().ln(), (1.0 + w).arg()) / w
        };
        -inflow * q / (beta + root) * (expiry + 2.0 * y * log_ratio)
    };
    [a, b, -0.5 * q - beta * b + 0.5 * xi_squared * b * b]
}

struct Integrand {
    heston: Heston,
    expiry: f64,
    total_variance: f64,
    log_moneyness: f64,
    direction: Complex64,
    wanted: Wanted,
}

impl Integrand {
    /// The integrands, as shares of max(F, K), and a bound on their size that does not oscillate.
    fn at(&self, distance: f64) -> (Integrals, f64) {
        let (u, heston) = (self.direction * distance, &self.heston);
        let (q, power) = (u * u + 0.25, 0.5 + Complex64::I * u);
        let phase = Complex64::I * u * self.log_moneyness - 0.5 * self.log_moneyness.abs();
        let [a, b, b_rate] = exponent(heston, self.expiry, u);
        let factor = self.direction / (PI * q);
        let (black, model) = (
            (phase - 0.5 * q * self.total_variance).exp() * factor,
            (phase + a + heston.variance * b).exp() * factor,
        );
        let gap = black - model;
        let ageing = heston.mean_reversion * heston.long_variance * b + heston.variance * b_rate;
        let mut terms = [
            gap.re,
            (gap * power).re,
            -(gap * q).re,
            -(model * ageing).re,
            -(model * b).re,
            0.0,
            0.0,
            0.0,
            0.0,
        ];
        for parameter in (1..5).filter(|_| self.wanted == Wanted::Sensitivities) {
            let [above, below] = [BUMP, -BUMP].map(|bump| {
                let mut moved = heston.to_array();
                moved[parameter] += bump;
                let [a, b, _] = exponent(&Heston::from_array(moved), self.expiry, u);
                a + heston.variance * b
            });
            terms[4 + parameter] = -(model * (above - below)).re / (2.0 * BUMP);
        }
        (terms, black.l1_norm() + model.l1_norm())
    }

    fn over(&self, from: f64, to: f64) -> Integrals {
        let mut sums = [0.0; 9];
        for (node, weight) in RULE.0.iter().zip(RULE.1) {
            let (terms, _) = self.at(from + node * (to - from));
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += weight * (to - from) * term);
        }
        sums
    }
}

/// A European option without cash dividends, with a positive spot, strike and total variance.
pub fn european(option: &HestonOption<f64>, wanted: Wanted) -> Result<Solved, Error> {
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
    let integrand = Integrand {
        heston,
        expiry,
        total_variance,
        log_moneyness,
        direction: Complex64::cis(angle),
        wanted,
    };

    let mut ends = vec![0.0, total_variance.sqrt().recip().min(2.0)];
    while let Some(&end) = ends.last().filter(|&&end| {
        ends.len() < 60
            && integrand.at(end).1 * end * (1.0 + end * end * total_variance.sqrt())
                > 10.0 * TOLERANCE
    }) {
        ends.push(3.0 * end);
    }
    let panels = ends.windows(2).map(|pair| ((), pair[0], pair[1])).collect();
    let is_rough = |[a, b]: &[Integrals; 2], whole: &Integrals| {
        (a[0] + b[0] - whole[0]).abs() > TOLERANCE
            || (a[2] + b[2] - whole[2]).abs() * total_variance.sqrt() > 1e4 * TOLERANCE
    };
    let parts = refine(panels, MAX_PANELS, |((), from, to)| integrand.over(from, to), is_rough);
    ensure(parts.len() < MAX_PANELS, Error::BeyondHestonLimits)?;
    let size = (spot * (-dividend_yield * expiry).exp()).max(strike * (-rate * expiry).exp());
    let [price, shares, convexity, ageing, sensitivities @ ..]: Integrals =
        std::array::from_fn(|k| size * parts.iter().map(|(_, part)| part[k]).sum::<f64>());

    let black =
        super::super::european(&Vanilla { vol: (total_variance / expiry).sqrt(), ..option.terms });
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
    Ok(Solved { greeks, sensitivities })
}
