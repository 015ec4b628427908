//! Heston's equation on a grid in the spot and the variance.

use bsnn_core::option::{HestonOption, Vanilla};

use crate::plane::{Axis, Grid, Spacing, Terms};

/// The share of a grid's reach that a forward may use up before the grid grows.
const SLACK: f64 = 0.58;

/// The equation's terms at a variance, which are the same at every spot.
pub fn terms(option: &HestonOption<f64>, variance: f64) -> Terms {
    Terms {
        variance,
        drift: option.mean_reversion * (option.long_variance - variance),
        factor_variance: option.vol_of_vol * option.vol_of_vol * variance,
        covariance: option.correlation * option.vol_of_vol * variance,
    }
}

/// Where a grid's forwards lie.
pub struct Span {
    /// A node, around which the others crowd.
    pub centre: f64,
    /// How far the logarithms go below and above it.
    pub reaches: [f64; 2],
    /// The width of the crowd.
    pub crowding: f64,
}

impl Span {
    /// For forwards from `low` to `high`. It is the same for all within about four deviations of the strike.
    pub fn new(option: &HestonOption<f64>, (low, high): (f64, f64)) -> Self {
        let Vanilla { strike, expiry, rate, dividend_yield, .. } = option.terms;
        let deviation = option.total_variance().sqrt();
        let straying = option.vol_of_vol * option.persistence() * expiry;
        // Vol of vol gives the spot exponential tails on top of its Gaussian ones.
        let reach =
            (7.0 * deviation + 2.5 * straying + (rate - dividend_yield).abs() * expiry).min(15.0);
        // The centre is the strike, unless that is too far away to matter.
        let centre = strike.clamp(low * (-reach).exp(), high * reach.exp());
        let [below, above] = [(centre / low).ln(), (high / centre).ln()];
        let excess = |gap: f64| (gap - SLACK * reach).max(0.0);
        Self {
            centre,
            reaches: [below, above].map(|gap| reach + excess(gap)),
            // Where the variance mostly collapses, the spot's density has a spike at the centre.
            crowding: 0.4 * deviation.min(1.0) / (1.0 + 0.3 * straying / deviation)
                + 0.3 * excess(below.abs().min(above.abs())),
        }
    }

    /// A grid of `cells` × 22 by `cells` × 6 cells, each cut `fineness` times in both directions. More nodes
    /// crowd around a `focus`: the forward of today's exercise boundary.
    pub fn grid(
        &self,
        option: &HestonOption<f64>,
        focus: Option<f64>,
        cells: usize,
        fineness: usize,
    ) -> Grid {
        let (expiry, deviation) = (option.terms.expiry, option.total_variance().sqrt());
        let spacing = Spacing {
            crowding: self.crowding,
            focus: focus.map(|at| ((at / self.centre).ln(), 0.1 * deviation.min(1.0), 0.8)),
        };
        let [across, up] = if focus.is_some() { [32.0, 7.75] } else { [22.0, 6.0] };
        let logs = spacing.around_zero(self.reaches, across, cells * fineness);
        let spots = logs.map(|x| self.centre * x.clamp(-600.0, 600.0).exp());

        // √v moves like a Brownian motion with vol ξ/2. The grid covers today's variance and the long-run
        // one with four such deviations to spare, however far apart the two are.
        let usual = deviation / expiry.sqrt();
        let highest = 1.1 * option.variance.max(option.long_variance).sqrt()
            + 2.0 * option.vol_of_vol * (option.persistence() * expiry).sqrt();
        let spacing = Spacing {
            crowding: usual,
            focus: focus.map(|_| (option.variance.sqrt(), 0.1 * usual, 0.3)),
        };
        let count = (up * cells as f64) as usize * fineness;
        let variances =
            spacing.nodes(spacing.place(highest) / count as f64, count).map(|root| root * root);
        Grid { spots: Axis::new(spots.collect()), factors: Axis::new(variances.collect()) }
    }
}
