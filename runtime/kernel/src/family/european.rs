//! The European Black-Scholes surface, learned without the normal distribution function.
//!
//! With F and K the present values of the share and the strike, s = σ√τ and z = ln(F/K)/s, the
//! product of the call C and the put P is smooth, even in z, and decays like a Gaussian:
//!
//! ```text
//! C·P = F·K·s²·exp(g(z², s) − z²/2)          C − P = F − K
//! ```
//!
//! The network learns the slowly varying g, and the two equations are solved for C and P. So the
//! payoff, put-call parity and positive prices hold whatever the weights are.

use super::surface::{Surface, SurfaceBox};
use super::{Descriptor, Facts, Network, Role};
use bsnn_core::number::{Real, square};
use bsnn_core::option::Vanilla;

pub(super) static FAMILY: Descriptor<SurfaceBox> = Descriptor {
    facts: Facts {
        revision: 1,
        role: Role::Surface { american: false, heston: false },
        shape: (2, 1),
        builds_on: None,
    },
    with_box: |domain| domain.under(European),
};

/// Past this z² the time value, under 1e-80 of the strike, is taken as zero so that no derivative
/// underflows.
const NEGLIGIBLE_Z_SQUARED: f64 = 400.0;

/// The European surface.
#[derive(Clone, Copy, Debug)]
pub struct European;

impl Surface for European {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn price<T: Real>(option: &Vanilla<T>, network: &impl Network<T>) -> T {
        let Vanilla { sign, spot, strike, expiry, rate, dividend_yield, vol } = *option;
        let variance = vol * vol * expiry;
        let log_moneyness = (rate - dividend_yield).times_plus(expiry, (spot / strike).ln());
        let z_squared = square(log_moneyness) * variance.recip();
        let features = [(z_squared - 9.0) / (z_squared + 9.0) * 1.5, variance * 0.18 - 1.0];
        let [g] = network.call(features);

        let share = spot * (-dividend_yield * expiry).exp();
        let bond = strike * (-rate * expiry).exp();
        // −2 is about the level of g.
        let product = share * bond * variance * (g - (z_squared * 0.5 + 2.0)).exp();
        // The cheaper of C and P, in the form that does not cancel. One test picks the side for both
        // terms, so that at F = K their kinks cancel in the derivatives.
        let call_is_dearer = bond.below(share);
        let gap = T::select(call_is_dearer, share - bond, bond - share);
        let time_value = product * 2.0 / (gap + gap.times_plus(gap, product * 4.0).sqrt());
        let zero = gap.constant(0.0);
        let matters = z_squared.below(zero.constant(NEGLIGIBLE_Z_SQUARED));
        let in_the_money = T::select(call_is_dearer, sign, -sign).is_above_zero();
        T::select(in_the_money, gap, zero) + T::select(matters, time_value, zero)
    }
}
