//! Batches. Rows wait in one small queue for each formula, so the kernel runs on full blocks
//! whatever their order, and nothing is allocated.

use super::Engine;
use super::answer::{Answer, Vectorised};
use super::query::{Method, Query};
use super::route::{Route, scalar_route};
use bsnn_core::Error;
use crate::kernel::{BLOCK, row_of};
use bsnn_core::option::{Vanilla};

/// Rows waiting for one formula of `I` inputs.
#[derive(Clone, Copy)]
pub(super) struct Queue<const I: usize> {
    inputs: [[f64; BLOCK]; I],
    rows: [usize; BLOCK],
    len: usize,
}

impl<const I: usize> Queue<I> {
    pub const EMPTY: Self = Self { inputs: [[0.0; BLOCK]; I], rows: [0; BLOCK], len: 0 };

    /// Adds a row, and says whether the queue is now full.
    #[inline(always)]
    pub fn push(&mut self, row: usize, inputs: [f64; I]) -> bool {
        let place = self.len % BLOCK;
        for (column, input) in self.inputs.iter_mut().zip(inputs) {
            column[place] = input;
        }
        self.rows[place] = row;
        self.len = place + 1;
        self.len == BLOCK
    }

    /// Empties the queue, passing each row's result to `emit`.
    #[inline(always)]
    pub fn flush<R: Copy>(
        &mut self,
        one: impl Fn(&[f64; I]) -> R,
        block: impl Fn(&[[f64; BLOCK]; I]) -> [R; BLOCK],
        mut emit: impl FnMut(usize, R),
    ) {
        // A block costs about as much as three lone rows.
        if self.len > 2 {
            return self.flush_as_block(block, emit);
        }
        for place in 0..std::mem::take(&mut self.len) {
            emit(self.rows[place], one(&row_of(&self.inputs, place)));
        }
    }

    /// The same, for a formula that is only compiled for blocks.
    #[inline(always)]
    pub fn flush_as_block<R: Copy>(
        &mut self,
        block: impl Fn(&[[f64; BLOCK]; I]) -> [R; BLOCK],
        mut emit: impl FnMut(usize, R),
    ) {
        let len = std::mem::take(&mut self.len);
        if len > 0 {
            // Spare lanes hold zeros or earlier rows, and their results are dropped.
            self.rows[..len]
                .iter()
                .zip(block(&self.inputs))
                .for_each(|(&row, result)| emit(row, result));
        }
    }
}

/// Options waiting for the formula that is likely theirs.
#[derive(Clone, Copy)]
struct Unconfirmed {
    queue: Queue<7>,
    /// Kept in case one must take another route after all.
    american: [bool; BLOCK],
}

impl Engine {
    /// Answers each query, passing `emit` its row and result, in no particular order.
    #[inline(always)]
    pub(super) fn answer_each<'a, A: Answer>(
        &self,
        queries: impl Iterator<Item = Result<Query<'a>, Error>>,
        mut emit: impl FnMut(usize, Result<(A, Method), Error>),
    ) {
        let mut queues =
            [Unconfirmed { queue: Queue::EMPTY, american: [false; BLOCK] }; Vectorised::ALL.len()];
        let mut heston_queues = None;
        // `for_each` inlines the caller's adaptors, where a `for` loop would pass each row through memory.
        queries.enumerate().for_each(
            #[inline(always)]
            |(row, query)| match query {
                Ok(query) => match self.likely_route(&query) {
                    Route::Kernel(formula) => {
                        let waiting = &mut queues[formula as usize];
                        waiting.american[waiting.queue.len % BLOCK] = query.american;
                        if waiting.queue.push(row, query.option.to_array()) {
                            self.flush(formula, waiting, &mut emit);
                        }
                    }
                    Route::Heston { american } => {
                        let queue = &mut heston_queues.get_or_insert([Queue::<11>::EMPTY; 2])
                            [usize::from(american)];
                        if queue.push(row, query.heston_inputs()) {
                            self.flush_heston(american, queue, &mut emit);
                        }
                    }
                    route => emit(row, self.scalar_answer(&query, route)),
                },
                Err(error) => emit(row, Err(error)),
            },
        );
        for formula in Vectorised::ALL {
            self.flush(formula, &mut queues[formula as usize], &mut emit);
        }
        for (american, queue) in [false, true].into_iter().zip(heston_queues.iter_mut().flatten()) {
            self.flush_heston(american, queue, &mut emit);
        }
    }

    #[inline(never)]
    fn flush_heston<A: Answer>(
        &self,
        american: bool,
        queue: &mut Queue<11>,
        emit: &mut impl FnMut(usize, Result<(A, Method), Error>),
    ) {
        queue.flush(
            |inputs| A::heston_one(self, american, inputs),
            |inputs| A::heston_block(self, american, inputs),
            |row, answer| emit(row, answer.finite(Method::Network)),
        );
    }

    #[inline]
    fn flush<A: Answer>(
        &self,
        formula: Vectorised,
        Unconfirmed { queue, american }: &mut Unconfirmed,
        emit: &mut impl FnMut(usize, Result<(A, Method), Error>),
    ) {
        if queue.len == 0 {
            return;
        }
        let covered = self.covered(formula, &queue.inputs);
        if covered[..queue.len].contains(&false) {
            let Queue { inputs, rows, len } = std::mem::replace(queue, Queue::EMPTY);
            for place in 0..len {
                let option = Vanilla::from_array(row_of(&inputs, place));
                if covered[place] {
                    queue.push(rows[place], option.to_array());
                } else {
                    let query =
                        Query { option, american: american[place], heston: None, dividends: &[] };
                    emit(rows[place], self.scalar_answer(&query, scalar_route(&query)));
                }
            }
        }
        queue.flush(
            |inputs| A::one(self, formula, inputs),
            |inputs| A::block(self, formula, inputs),
            |row, answer| emit(row, answer.finite(formula.method())),
        );
    }
}
