//! Shares a call's rows among threads, and lets Ctrl-C stop it.
//!
//! Rows that a formula answers go first, in large chunks. Those that need a solver take from microseconds
//! to a second each, and follow in chunks that shrink towards the end, so that threads finish together.
//! Threads start only once the work has proved long enough to pay for them. They end with the call, which
//! unlike a pool survives a fork.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use bsnn::{Engine, Error, SolverUse, in_default_float_mode};
use pyo3::prelude::*;

use crate::operations::Call;

/// The most rows in a chunk.
pub const CHUNK: usize = 1024;
/// What starting a thread costs, several times over.
const WORTHWHILE: Duration = Duration::from_micros(150);
/// How often Python is asked about signals, which needs the GIL.
const POLL: Duration = Duration::from_millis(50);

/// Where results go: the bits of a column of doubles for each output, end to end, and the statuses.
pub struct Sink<'a> {
    pub outputs: &'a [AtomicU64],
    pub statuses: &'a [AtomicU32],
}

impl Sink<'_> {
    #[inline(always)]
    fn put(&self, row: usize, result: Result<&[f64], Error>) {
        self.statuses[row].store(result.map_or_else(|error| error as u32, |_| 0), Relaxed);
        let count = self.statuses.len();
        match result {
            Ok(values) => values.iter().enumerate().for_each(|(output, value)| {
                self.outputs[output * count + row].store(value.to_bits(), Relaxed)
            }),
            Err(_) => self.outputs[row..]
                .iter()
                .step_by(count)
                .for_each(|slot| slot.store(f64::NAN.to_bits(), Relaxed)),
        }
    }
}

/// Watches for a signal. Only the thread that made it can ask Python; the others follow that one.
pub struct Watch {
    caller: ThreadId,
    stopped: AtomicBool,
    /// When Python was last asked, and what it raised.
    state: Mutex<(Instant, Option<PyErr>)>,
}

impl Watch {
    pub fn should_stop(&self) -> bool {
        if !self.stopped.load(Relaxed)
            && thread::current().id() == self.caller
            && let Ok(mut state) = self.state.lock()
            && state.0.elapsed() > POLL
        {
            *state = (
                Instant::now(),
                Python::try_attach(|python| python.check_signals().err()).flatten(),
            );
            self.stopped.store(state.1.is_some(), Relaxed);
        }
        self.stopped.load(Relaxed)
    }

    /// Runs `work` without the GIL, on an engine that a signal interrupts.
    pub fn over<R: Send>(
        python: Python<'_>,
        engine: &Engine,
        work: impl FnOnce(&Engine, &Self) -> R + Send,
    ) -> PyResult<R> {
        let watch = Arc::new(Self {
            caller: thread::current().id(),
            stopped: false.into(),
            state: Mutex::new((Instant::now(), None)),
        });
        let shared = Arc::clone(&watch);
        let engine = engine.with_interrupt(move || shared.should_stop()).with_shared_solves();
        let result = python.detach(|| work(&engine, &watch));
        watch.state.lock().ok().and_then(|mut state| state.1.take()).map_or(Ok(result), Err)
    }

    /// Calls `work` on ranges that cover `0..count`, of at least `least` rows but for the last.
    fn share(
        &self,
        count: usize,
        least: usize,
        threads: Option<usize>,
        work: impl Fn(Range<usize>) + Sync,
    ) {
        let (cursor, began) = (AtomicUsize::new(0), Instant::now());
        let left = || count.saturating_sub(cursor.load(Relaxed));
        let take = |size: usize| {
            let size = size.clamp(least, CHUNK);
            let first = cursor.fetch_add(size, Relaxed);
            if first < count {
                in_default_float_mode(|| work(first..count.min(first + size)));
            }
        };
        while left() > 0 && began.elapsed() < WORTHWHILE {
            take(count - left());
        }
        if left() == 0 {
            return;
        }
        let threads = threads
            .unwrap_or_else(|| thread::available_parallelism().map_or(1, usize::from))
            .min(left().div_ceil(least));
        let finish = || {
            while left() > 0 && !self.should_stop() {
                take(left() / (4 * threads - 3));
            }
        };
        thread::scope(|scope| {
            let (working, done) = mpsc::channel::<()>();
            for working in std::iter::repeat_n(working, threads - 1) {
                // If the system refuses a thread, the others do its share.
                _ = thread::Builder::new().spawn_scoped(scope, || (finish(), drop(working)));
            }
            finish();
            while done.recv_timeout(POLL) == Err(mpsc::RecvTimeoutError::Timeout) {
                self.should_stop();
            }
        });
    }
}

/// An engine, with how it may use the machine.
#[derive(Clone)]
pub struct Worker {
    pub engine: Engine,
    formulas: Engine,
    has_solvers: bool,
    threads: Option<usize>,
}

impl Worker {
    pub fn new(engine: &Engine, solver_use: SolverUse, threads: Option<usize>) -> Self {
        let engine = engine.with_solver_use(solver_use);
        Self {
            formulas: engine.without_solvers(),
            engine,
            has_solvers: solver_use != SolverUse::Never,
            threads,
        }
    }

    /// Answers every row.
    pub fn answer(&self, python: Python<'_>, call: Call<'_>, sink: &Sink<'_>) -> PyResult<()> {
        let count = sink.statuses.len();
        let by_formula = |rows: Range<usize>| {
            call.run(&self.formulas, rows.clone(), |place, result| {
                sink.put(rows.start + place, result)
            })
        };
        match count {
            ..=1 => in_default_float_mode(|| by_formula(0..count)),
            2..=CHUNK => python.detach(|| in_default_float_mode(|| by_formula(0..count))),
            _ => Watch::over(python, &self.engine, |_, watch| {
                watch.share(count, CHUNK, self.threads, by_formula)
            })?,
        }
        let is_left = |row: &usize| {
            self.has_solvers && sink.statuses[*row].load(Relaxed) == Error::SolverForbidden as u32
        };
        let left: Vec<_> = (0..count).filter(is_left).collect();
        if left.is_empty() {
            return Ok(());
        }
        Watch::over(python, &self.engine, |engine, watch| {
            watch.share(left.len(), 1, self.threads, |places| {
                let rows = &left[places];
                call.run(engine, rows.iter().copied(), |place, result| {
                    sink.put(rows[place], result)
                });
            });
        })
    }
}
