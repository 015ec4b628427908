//! The best fraction in the stock, used only to check policies.

use bsnn::family::Range;
use bsnn::family::allocation::{ScaledInvestor, UtilityKind};

/// Nodes on each side of today's wealth.
const SIDE: usize = 40;

/// The optimal fraction within `bounds`.
pub fn optimal_fraction(utility: UtilityKind, investor: ScaledInvestor<f64>, bounds: Range) -> f64 {
    // Under constant relative risk aversion, Merton's (1969) fraction is optimal once bounded.
    let merton = bounds.clamp(investor.excess_drift / investor.aversion);
    if utility == UtilityKind::Exponential && investor.variance > 1e-8 {
        constrained_exponential(investor, bounds)
    } else {
        merton
    }
}

/// Under exponential utility a bound that may bind later changes today's choice, so this solves the
/// Hamilton-Jacobi-Bellman equation for the certainty equivalent w of the scaled wealth x:
///
/// ```text
/// ∂w/∂t = max over π of π·m·x·w′ − ½π²x²(w′² − w″),     w = x at t = 0
/// ```
fn constrained_exponential(investor: ScaledInvestor<f64>, bounds: Range) -> f64 {
    let ScaledInvestor { excess_drift, aversion, variance } = investor;
    let boldest = bounds.low.abs().max(bounds.high.abs()).max(1e-3);
    let spacing = boldest * (4.0 * variance.sqrt() + excess_drift.abs() * variance) / SIDE as f64;
    let (up, down) = (spacing.exp_m1(), -(-spacing).exp_m1());
    let mut values: Vec<f64> =
        (0..=2 * SIDE).map(|j| aversion * (spacing * (j as f64 - SIDE as f64)).exp()).collect();

    // The best fraction at a node and what it gains, from differences that are exact for a line.
    let decide = |around: &[f64]| {
        let (rise, fall) = ((around[2] - around[1]) / up, (around[1] - around[0]) / down);
        let slope = (rise * down + fall * up) / (up + down);
        let risk = (slope * slope - 2.0 * (rise - fall) / (up + down)).max(f64::MIN_POSITIVE);
        let fraction = bounds.clamp(excess_drift * slope / risk);
        (fraction, fraction * (excess_drift * slope - 0.5 * fraction * risk))
    };
    let steps = (2.0 * variance * (boldest / spacing.min(down)).powi(2)).ceil();
    let mut gains = vec![0.0; values.len()];
    for _ in 0..steps as usize {
        for (gain, around) in gains[1..].iter_mut().zip(values.windows(3)) {
            *gain = decide(around).1;
        }
        // Far below, the bound binds and gains scale with wealth; far above, they are level.
        (gains[0], gains[2 * SIDE]) = (gains[1] * (1.0 - down), gains[2 * SIDE - 1]);
        values.iter_mut().zip(&gains).for_each(|(value, gain)| *value += gain * variance / steps);
    }
    decide(&values[SIDE - 1..]).0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn far_from_its_bounds_the_exponential_investor_holds_mertons_fraction() {
        let investor = ScaledInvestor { excess_drift: 0.4, aversion: 4.0, variance: 0.2 };
        let fraction = optimal_fraction(UtilityKind::Exponential, investor, Range::new(0.0, 1.0));
        assert!((fraction - 0.1).abs() < 1e-5, "{fraction}");
    }

    #[test]
    fn a_bound_that_may_bind_later_makes_the_exponential_investor_hold_less() {
        let investor = ScaledInvestor { excess_drift: 0.45, aversion: 0.5, variance: 0.7 };
        let fraction = optimal_fraction(UtilityKind::Exponential, investor, Range::new(0.0, 1.0));
        assert!((0.7..0.89).contains(&fraction), "{fraction}, where Merton's is 0.9");
    }
}
