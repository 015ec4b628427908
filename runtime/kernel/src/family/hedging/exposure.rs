//! The position to be hedged, with and without its units.

use bsnn_core::number::Real;

/// An option position and its market, as numbers, in the order of a model file's inputs.
#[derive(Clone, Copy, Debug)]
pub struct Exposure<T> {
    /// +1 for a call, −1 for a put.
    pub sign: T,
    /// The price of the underlying.
    pub spot: T,
    /// The strike.
    pub strike: T,
    /// Years to expiry.
    pub expiry: T,
    /// The vol, or for a Heston policy the variance.
    pub level: T,
    /// The interest rate.
    pub rate: T,
    /// The cost of trading.
    pub cost: T,
    /// γ.
    pub risk_aversion: T,
    /// Years between trades.
    pub rebalance: T,
    /// Options held; negative if short.
    pub quantity: T,
    /// Shares held.
    pub position: T,
}

impl<T: Real> Exposure<T> {
    /// From the fields in order.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn from_array(
        [
            sign,
            spot,
            strike,
            expiry,
            level,
            rate,
            cost,
            risk_aversion,
            rebalance,
            quantity,
            position,
        ]: [T; 11],
    ) -> Self {
        Self {
            sign,
            spot,
            strike,
            expiry,
            level,
            rate,
            cost,
            risk_aversion,
            rebalance,
            quantity,
            position,
        }
    }

    /// The fields in order.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn to_array(self) -> [T; 11] {
        [
            self.sign,
            self.spot,
            self.strike,
            self.expiry,
            self.level,
            self.rate,
            self.cost,
            self.risk_aversion,
            self.rebalance,
            self.quantity,
            self.position,
        ]
    }
}

/// A call with strike 1 at zero rates: all that the band depends on.
#[derive(Clone, Copy, Debug)]
pub struct ScaledExposure<T> {
    /// ln(forward/strike).
    pub log_forward: T,
    /// Years to expiry.
    pub expiry: T,
    /// The variance now.
    pub variance: T,
    /// Years between trades.
    pub rebalance: T,
    /// The cost of trading.
    pub cost: T,
    /// Risk aversion × strike × |quantity|.
    pub aversion: T,
    /// The sign of the quantity.
    pub side: T,
}
