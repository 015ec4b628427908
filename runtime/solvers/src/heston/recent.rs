//! The last few solves of a batch. One solve serves every strike of a smile and every spot of a ladder.

use std::cell::RefCell;
use std::rc::Rc;

use super::solution::Solution;

/// Enough for the calls and puts of several expiries that come mixed.
const KEPT: usize = 16;

/// Solves that later rows may use. They change no answer's bits, since a key has all that a solve depends on.
#[derive(Default)]
pub struct Recent(RefCell<Vec<(Vec<u64>, Rc<Solution>)>>);

impl Recent {
    pub(super) fn get_or_solve(
        &self,
        key: Vec<u64>,
        solve: impl FnOnce() -> Solution,
    ) -> Rc<Solution> {
        let mut kept = self.0.borrow_mut();
        let entry = match kept.iter().position(|(known, _)| *known == key) {
            Some(place) => kept.remove(place),
            None => (key, Rc::new(solve())),
        };
        kept.truncate(KEPT - 1);
        Rc::clone(&kept.insert_mut(0, entry).1)
    }
}
