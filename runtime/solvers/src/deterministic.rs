//! Options on a spot whose path is certain: zero vol, zero spot, or expiry now.

use bsnn_core::number::{Jet, Real};
use bsnn_core::option::Payoff;
use bsnn_core::{Output, Values};

use crate::{Claim, linear_in_spot};

/// The price alone, if an American cannot be exercised before the time at which it `opens`.
pub fn price(claim: &Claim<'_>, opens: f64) -> f64 {
    best::<0>(claim, opens).0.value
}

/// The price with all its derivatives. At the strike, delta is the one out of the money.
pub fn value(claim: &Claim<'_>) -> Values {
    let (best, best_time) = best::<4>(claim, 0.0);
    let (delta, today) = (best.slope(0), claim.today());
    let held = today.theta_from_equation(best.value, delta, 0.0);
    let is_exercised = claim.american && best_time == 0.0 && held > 0.0;
    let [theta, charm] = if is_exercised { [0.0; 2] } else { [held, today.dividend_yield * delta] };
    linear_in_spot(best.value, delta).with(
        &[Output::Theta, Output::Rho, Output::DividendRho, Output::Charm, Output::ByDividends],
        &[theta, best.slope(1), best.slope(2), charm, best.slope(3)],
    )
}

/// The best of the discounted payoffs along the path, and its time. It has the first `N` of the derivatives
/// against the spot, the rate, the yield and a factor on the cash dividends.
#[inline(always)]
fn best<const N: usize>(claim: &Claim<'_>, opens: f64) -> (Jet<f64, N, 0>, f64) {
    let variable = |value, direction| {
        if direction < N { Jet::<f64, N, 0>::variable(value, direction) } else { Jet::fixed(value) }
    };
    let option = &claim.option;
    let (mut best, mut best_time) = (Jet::fixed(0.0), option.expiry);
    // Present values as a period starts: of the spot, which stays finite where the spot may not, and of cash.
    let (mut shares, mut discount) = (variable(option.spot, 0), Jet::fixed(1.0));
    for period in claim.periods() {
        let (rate, dividend_yield) = (variable(period.rate, 1), variable(period.dividend_yield, 2));
        let after = |wait: f64| match wait {
            0.0 => (shares, discount),
            _ => (shares * (dividend_yield * -wait).exp(), discount * (rate * -wait).exp()),
        };
        let at_end = after(period.duration());
        let mut consider = |time: f64, (shares, discount): (Jet<f64, N, 0>, Jet<f64, N, 0>)| {
            let payoff = Payoff { sign: Jet::fixed(option.sign), strike: discount * option.strike }
                .on_exercise(shares);
            if time >= opens && payoff.value > best.value {
                (best, best_time) = (payoff, time);
            }
        };
        if claim.american {
            let first = opens.clamp(period.start, period.end);
            consider(first, after(first - period.start));
            // Within a period the payoff is level only where interest on the strike equals the yield.
            let ratio = period.rate * option.strike * discount.value
                / (period.dividend_yield * shares.value);
            let level = ratio.ln() / (period.rate - period.dividend_yield);
            if level > 0.0 && level < period.duration() {
                consider(period.start + level, after(level));
            }
        }
        if claim.american || period.end == option.expiry && period.ex_date.is_none() {
            consider(period.end, at_end);
        }
        (shares, discount) = at_end;
        if let Some(date) = period.ex_date {
            shares =
                (shares * date.kept - discount * variable(1.0, 3) * date.cash).max(Jet::fixed(0.0));
        }
    }
    (best, best_time)
}
