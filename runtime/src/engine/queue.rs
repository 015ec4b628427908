//! Rows of a batch that wait for one formula, so that it runs on full blocks whatever their order.

use bsnn_kernel::{BLOCK, Rows};

/// Up to a block of rows, on the stack.
pub(super) struct Queue<T> {
    /// `None` until the first comes, so that a formula that a batch never needs costs it nothing.
    waiting: Option<[(usize, T); BLOCK]>,
    len: usize,
}

impl<T: Copy> Queue<T> {
    #[inline(always)]
    pub fn new() -> Self {
        Self { waiting: None, len: 0 }
    }

    /// Adds a row, and says whether the queue is now full.
    #[inline(always)]
    #[expect(
        clippy::unnecessary_lazy_evaluations,
        reason = "filling the block is the cost to avoid"
    )]
    pub fn push(&mut self, row: usize, item: T) -> bool {
        self.waiting.get_or_insert_with(|| [(row, item); BLOCK])[self.len % BLOCK] = (row, item);
        self.len += 1;
        self.len == BLOCK
    }

    /// Empties the queue through `formula`, passing `emit` each row with its item and outputs.
    #[inline(always)]
    pub fn flush<const I: usize, const O: usize>(
        &mut self,
        inputs_of: impl Fn(&T) -> [f64; I],
        formula: impl Fn(Rows<'_>),
        mut emit: impl FnMut(usize, &T, [f64; O]),
    ) {
        let (Some(waiting), len @ 1..) = (&self.waiting, std::mem::take(&mut self.len)) else {
            return;
        };
        let mut outputs = [[0.0; BLOCK]; O];
        // A block costs about as much as three lone rows.
        if len > 2 {
            // Spare lanes hold earlier rows, and their results are dropped.
            let mut inputs = [[0.0; BLOCK]; I];
            for (place, (_, item)) in waiting.iter().enumerate() {
                inputs
                    .iter_mut()
                    .zip(inputs_of(item))
                    .for_each(|(column, input)| column[place] = input);
            }
            formula(Rows::Block(&inputs, &mut outputs));
        }
        for (place, (row, item)) in waiting[..len].iter().enumerate() {
            let outputs = if len > 2 {
                outputs.each_ref().map(|column| column[place])
            } else {
                one(&inputs_of(item), &formula)
            };
            emit(*row, item, outputs);
        }
    }
}

/// A formula's outputs for one row.
#[inline(always)]
pub(super) fn one<const O: usize>(inputs: &[f64], formula: impl FnOnce(Rows<'_>)) -> [f64; O] {
    let mut outputs = [0.0; O];
    formula(Rows::One(inputs, &mut outputs));
    outputs
}
