//! Heston's (1993) model of the variance v:  dv = κ(θ − v)dt + ξ√v dW.

/// Heston's five parameters.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Heston {
    /// The variance now: 0.04 for a vol of 20%.
    pub variance: f64,
    /// The speed, per year, at which the variance returns to its long-run level.
    pub mean_reversion: f64,
    /// The long-run variance.
    pub long_variance: f64,
    /// The volatility of the variance.
    pub vol_of_vol: f64,
    /// The correlation between the spot and the variance.
    pub correlation: f64,
}
