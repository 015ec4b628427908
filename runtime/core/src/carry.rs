//! What holding the underlying pays.

/// The most cash dividends in one market.
pub const MAX_DIVIDENDS: usize = 1_000;

/// A cash dividend. It drops the spot by its amount on its date, but not below zero.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Dividend {
    /// Years until the share goes ex-dividend. It counts if this is above zero and not after expiry.
    pub time: f64,
    /// The cash for each share.
    pub amount: f64,
}

impl Dividend {
    /// Whether it affects an option with this expiry.
    #[inline]
    pub fn counts(&self, expiry: f64) -> bool {
        self.amount > 0.0 && self.time > 0.0 && self.time <= expiry
    }
}

/// The most points in one curve.
pub const MAX_POINTS: usize = 1_000;

/// A point of a curve, or a proportional dividend.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Point {
    /// Years from now.
    pub time: f64,
    /// The rate, yield, vol or share of the spot, as a decimal.
    pub value: f64,
}
