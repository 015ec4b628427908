//! The last few solves on the grid. Options of one type and expiry in one market share one: at any spot, and
//! without cash dividends at any strike.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::solution::Solution;

/// Enough for the calls and puts of several expiries that come mixed.
const KEPT: usize = 16;

/// A solve, which one thread makes while any others wait for it.
pub(super) type Shared = Arc<OnceLock<Solution>>;

/// Solves that later rows may use. They change no answer's bits, since a key has all that a solve depends on.
#[derive(Default)]
pub struct Recent(Mutex<Vec<(Vec<u64>, Shared)>>);

impl Recent {
    pub(super) fn entry(&self, key: Vec<u64>) -> Shared {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = match kept.iter().position(|(known, _)| *known == key) {
            Some(place) => kept.remove(place),
            None => (key, Shared::default()),
        };
        kept.truncate(KEPT - 1);
        Arc::clone(&kept.insert_mut(0, entry).1)
    }
}

impl fmt::Debug for Recent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Recent")
    }
}
