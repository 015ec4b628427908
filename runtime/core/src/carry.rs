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

    /// Calls `action` on the dividends that count, in order of time, with those on one date merged.
    /// They are kept on the stack, since a query with no vol is exact and may not allocate.
    #[doc(hidden)]
    pub fn scheduled<R>(dividends: &[Self], expiry: f64, action: impl FnOnce(&[Self]) -> R) -> R {
        if dividends.is_empty() {
            return action(dividends);
        }
        let mut buffer = [Self { time: 0.0, amount: 0.0 }; MAX_DIVIDENDS];
        let mut count = 0;
        for dividend in dividends.iter().filter(|dividend| dividend.counts(expiry)) {
            match buffer[..count].binary_search_by(|other| other.time.total_cmp(&dividend.time)) {
                Ok(place) => buffer[place].amount += dividend.amount,
                Err(place) => {
                    buffer.copy_within(place..count, place + 1);
                    (buffer[place], count) = (*dividend, count + 1);
                }
            }
        }
        action(&buffer[..count])
    }
}
