//! Options on a spot whose path is certain: zero vol, zero spot, or expiry now.

use bsnn_core::option::Payoff;
use bsnn_core::{Output, Values};

use super::{Claim, Dividend, linear_in_spot};
use bsnn_core::number::{Jet, Real};

/// Derivatives against the spot, the rate and the yield.
type Value = Jet<f64, 3, 0>;

/// The best of the discounted payoffs along the path. At the strike, delta is the one out of the money.
pub fn value(claim: &Claim<'_>) -> Values {
    let option = &claim.option;
    let (rate, dividend_yield) =
        (Value::variable(option.rate, 1), Value::variable(option.dividend_yield, 2));
    let (mut best, mut best_time) = (Value::fixed(0.0), option.expiry);
    // `shares` is the present value of the spot at `start`, which stays finite where the spot may not.
    let (mut shares, mut start) = (Value::variable(option.spot, 0), 0.0);
    let at_expiry = Dividend { time: option.expiry, amount: 0.0 };
    for (index, dividend) in claim.dividends.iter().chain([&at_expiry]).enumerate() {
        let shares_at = |time: f64| shares * (dividend_yield * (start - time)).exp();
        // Between dividends the payoff is level only where interest on the strike equals the yield.
        let ratio = option.rate * option.strike / (option.dividend_yield * shares.value);
        let level =
            (ratio.ln() - option.dividend_yield * start) / (option.rate - option.dividend_yield);
        for time in [start, level, dividend.time] {
            let allowed = claim.american || index == claim.dividends.len() && time == option.expiry;
            let strike = (rate * -time).exp() * option.strike;
            let payoff =
                Payoff { sign: Value::fixed(option.sign), strike }.on_exercise(shares_at(time));
            if allowed && (start..=dividend.time).contains(&time) && payoff.value > best.value {
                (best, best_time) = (payoff, time);
            }
        }
        shares = (shares_at(dividend.time) - (rate * -dividend.time).exp() * dividend.amount)
            .max(Value::fixed(0.0));
        start = dividend.time;
    }
    let delta = best.slope(0);
    let held = option.theta_from_equation(best.value, delta, 0.0);
    let theta = if claim.american && best_time == 0.0 { held.min(0.0) } else { held };
    linear_in_spot(best.value, delta).with(
        &[Output::Theta, Output::Rho, Output::DividendRho],
        &[theta, best.slope(1), best.slope(2)],
    )
}
