//! Heston's equation on a grid in the spot and the variance.

use bsnn_core::option::{HestonOption, Vanilla};

use crate::plane::{Axis, Grid, Spacing, Terms};

/// The equation's terms at a variance, which are the same at every spot.
pub fn terms(option: &HestonOption<f64>, variance: f64) -> Terms {
    Terms {
        variance,
        drift: option.mean_reversion * (option.long_variance - variance),
        factor_variance: option.vol_of_vol * option.vol_of_vol * variance,
        covariance: option.correlation * option.vol_of_vol * variance,
    }
}

/// A grid for forwards from `low` to `high`, with `cells` × 20 by `cells` × 6 cells. Doubling `cells`
/// halves each cell and keeps every node, as extrapolation needs. More nodes crowd around a `focus`: a
/// forward next to which an exercise boundary may lie.
pub fn grid(
    option: &HestonOption<f64>,
    (low, high): (f64, f64),
    focus: Option<f64>,
    cells: usize,
) -> Grid {
    let Vanilla { strike, expiry, rate, dividend_yield, .. } = option.terms;
    let (deviation, lasting) = (option.total_variance().sqrt(), option.persistence() * expiry);
    // Vol of vol gives the spot exponential tails on top of its Gaussian ones.
    let reach = (4.5 * deviation
        + 2.5 * option.vol_of_vol * lasting
        + (rate - dividend_yield).abs() * expiry)
        .min(15.0);
    // Nodes crowd around the strike, which is one of them, unless it is too far away to matter.
    let centre = strike.clamp(low * (-reach).exp(), high * reach.exp());
    // Where the variance mostly collapses, the spot's density has a spike there.
    let crowding = 0.4 * deviation.min(1.0) / (1.0 + 0.3 * option.vol_of_vol * lasting / deviation)
        + 0.15 * (high / centre).ln().abs().min((low / centre).ln().abs());
    let focused = |at: f64, width: f64, pull: f64| focus.map(|_| (at, width, pull));
    let spacing = Spacing {
        crowding,
        focus: focused((focus.unwrap_or(centre) / centre).ln(), 0.1 * deviation.min(1.0), 0.8),
    };
    let [across, up] = if focus.is_some() { [30.0, 7.75] } else { [20.0, 6.0] };
    let reaches = [(centre / low).ln(), (high / centre).ln()].map(|gap| gap.max(0.0) + reach);
    let logs = spacing.around_zero(reaches, across, cells);
    let spots = logs.map(|x| centre * x.clamp(-600.0, 600.0).exp());

    // √v moves like a Brownian motion with vol ξ/2. The grid covers today's variance and the long-run
    // one with four such deviations to spare, however far apart the two are.
    let usual = deviation / expiry.sqrt();
    let highest = 1.1 * option.variance.max(option.long_variance).sqrt()
        + 2.0 * option.vol_of_vol * lasting.sqrt();
    let spacing =
        Spacing { crowding: usual, focus: focused(option.variance.sqrt(), 0.1 * usual, 0.2) };
    let count = (up * cells as f64) as usize;
    let variances =
        spacing.nodes(spacing.place(highest) / count as f64, count).map(|root| root * root);
    Grid { spots: Axis::new(spots.collect()), factors: Axis::new(variances.collect()) }
}
