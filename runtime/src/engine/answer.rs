//! The answer to a query: from its formula if that covers it, or else from a closed form or a solver.

use std::hint::cold_path;
use std::ops::ControlFlow::{self, Break, Continue};

use bsnn_core::option::{HestonOption, MAX_PARAMETERS, Vanilla};
use bsnn_core::{Error, Output, Task, Values, ensure};
use bsnn_kernel::{Rows, closed_form};
use bsnn_solvers::{self as solvers, Claim, Recent};

use super::Engine;
use super::gate::{Flat, Formula, Route};
use super::own::OwnQueue;
use super::query::{Dynamics, Query};
use super::queue::{Queue, one};

/// How an answer was computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// A closed form.
    Exact,
    /// A network, inside its certified box.
    Network,
    /// A classical numerical method.
    Solver,
}

impl Method {
    /// The name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Network => "network",
            Self::Solver => "solver",
        }
    }
}

/// A task that has `O` outputs.
#[derive(Clone, Copy)]
pub(super) struct Ask<const O: usize>(pub Task);

pub(super) const PRICE: Ask<1> = Ask(Task::Value);
pub(super) const GREEKS: Ask<7> = Ask(Task::Greeks);
pub(super) const SENSITIVITIES: Ask<6> = Ask(Task::Sensitivities);
pub(super) const PARAMETERS: Ask<{ 1 + MAX_PARAMETERS }> = Ask(Task::Parameters);

/// A task's outputs in order, all finite.
pub(super) type Answer<const O: usize> = Result<([f64; O], Method), Error>;

impl<const O: usize> Ask<O> {
    #[inline(always)]
    pub fn finite(self, outputs: [f64; O], method: Method) -> Answer<O> {
        ensure(outputs.iter().fold(true, |all, output| all & output.is_finite()), Error::Overflow)
            .map(|()| (outputs, method))
    }

    #[inline(never)]
    pub fn pick(self, flat: &Flat<'_>, values: Values, method: Method) -> Answer<O> {
        let values = flat.adjusted(values);
        self.finite(std::array::from_fn(|index| values[self.0.outputs()[index]]), method)
    }

    /// The query as a flat option, if it has no lists.
    #[inline(always)]
    fn admit<'a>(self, query: &Query<'a>) -> Result<Option<Flat<'a>>, Error> {
        let route = query.route();
        ensure(self.0 != Task::Sensitivities || route.flat().heston.is_some(), Error::NoHeston)?;
        Ok(if let Route::Flat(flat) = route { Some(flat) } else { None })
    }
}

/// What the rows of a batch share: a queue for each formula, and the solves that may serve again.
struct Batch<'a> {
    queues: [Queue<Flat<'a>>; Formula::COUNT],
    recent: Recent,
}

impl Engine {
    /// The answer to one query.
    #[inline(always)]
    pub(super) fn answer<const O: usize>(&self, ask: Ask<O>, query: &Query<'_>) -> Answer<O> {
        match ask.admit(query)? {
            Some(flat) => self.ask_formula(ask, self.formula(&flat), &flat, None),
            None => self.answer_scheduled(ask, *query),
        }
    }

    /// Kept apart, so that a flat query's numbers stay in registers.
    #[inline(never)]
    fn answer_scheduled<const O: usize>(&self, ask: Ask<O>, query: Query<'_>) -> Answer<O> {
        if let Dynamics::Own(_) = query.dynamics {
            return self.answer_own(ask, &query);
        }
        match self.ask_scheduled(ask, query, None) {
            Continue(flat) => self.ask_formula(ask, self.formula(&flat), &flat, None),
            Break(answer) => answer,
        }
    }

    /// The flat option whose answer is the query's, or else that answer.
    #[inline(never)]
    fn ask_scheduled<'a, const O: usize>(
        &self,
        ask: Ask<O>,
        query: Query<'a>,
        recent: Option<&Recent>,
    ) -> ControlFlow<Answer<O>, Flat<'a>> {
        let route = query.route();
        route.as_claim(|claim| match route.flat().folded(claim) {
            Some(flat) if claim.is_flat() || ask.0 != Task::Greeks => Continue(flat),
            // Theta alone knows the shape of the curves.
            Some(flat) => Break(self.ask_formula(ask, self.formula(&flat), &flat, None).and_then(
                |(outputs, method)| {
                    let mut values = Values::UNKNOWN.with(ask.0.outputs(), &outputs);
                    values[Output::Theta] += claim.roll(&flat.option, &values);
                    ask.pick(&flat, values, method)
                },
            )),
            None => Break(self.ask_solvers(ask, route.flat(), claim, recent)),
        })
    }

    /// Answers each query, passing `emit` its row and result, in no particular order. All callers share one copy.
    #[inline(never)]
    pub(super) fn answer_each<'a, const O: usize>(
        &self,
        ask: Ask<O>,
        queries: &mut dyn Iterator<Item = Result<Query<'a>, Error>>,
        emit: &mut dyn FnMut(usize, Answer<O>),
    ) {
        self.answer_each_inline(ask, queries, emit);
    }

    /// The same, compiled into a caller for whom a few nanoseconds a row count.
    #[inline(always)]
    pub(super) fn answer_each_inline<'a, const O: usize>(
        &self,
        ask: Ask<O>,
        queries: impl Iterator<Item = Result<Query<'a>, Error>>,
        mut emit: impl FnMut(usize, Answer<O>),
    ) {
        let mut batch =
            Batch { queues: std::array::from_fn(|_| Queue::new()), recent: Recent::default() };
        let mut own = OwnQueue::new();
        // `for_each` inlines the caller's adaptors, where a `for` loop would pass each row through memory.
        queries.enumerate().for_each(
            #[inline(always)]
            |(row, query)| match query {
                Ok(query) => match ask.admit(&query) {
                    Ok(Some(flat)) => self.enqueue(ask, &mut batch, (row, flat), &mut emit),
                    Ok(None) if matches!(query.dynamics, Dynamics::Own(_)) => {
                        self.enqueue_own(ask, &mut own, (row, &query), &mut emit)
                    }
                    Ok(None) => self.enqueue_scheduled(ask, &mut batch, (row, query), &mut emit),
                    Err(error) => emit(row, Err(error)),
                },
                Err(error) => emit(row, Err(error)),
            },
        );
        self.flush_own(ask, &mut own, &mut emit);
        Formula::all().for_each(|formula| self.flush(ask, formula, &mut batch, &mut emit));
    }

    #[inline(always)]
    fn enqueue<'a, const O: usize>(
        &self,
        ask: Ask<O>,
        batch: &mut Batch<'a>,
        (row, flat): (usize, Flat<'a>),
        emit: &mut impl FnMut(usize, Answer<O>),
    ) {
        let formula = self.formula(&flat);
        if batch.queues[formula.index()].push(row, flat) {
            self.flush(ask, formula, batch, emit);
        }
    }

    #[inline(never)]
    fn enqueue_scheduled<'a, const O: usize>(
        &self,
        ask: Ask<O>,
        batch: &mut Batch<'a>,
        (row, query): (usize, Query<'a>),
        emit: &mut impl FnMut(usize, Answer<O>),
    ) {
        match self.ask_scheduled(ask, query, Some(&batch.recent)) {
            Continue(flat) => self.enqueue(ask, batch, (row, flat), emit),
            Break(answer) => emit(row, answer),
        }
    }

    #[inline(never)]
    fn flush<const O: usize>(
        &self,
        ask: Ask<O>,
        formula: Formula,
        batch: &mut Batch<'_>,
        emit: &mut impl FnMut(usize, Answer<O>),
    ) {
        let (queue, recent) = (&mut batch.queues[formula.index()], Some(&batch.recent));
        let run = |rows: Rows<'_>| self.run(formula, ask.0, rows);
        let emit = |row, flat: &Flat<'_>, outputs| {
            emit(row, self.accept(ask, formula, flat, outputs, recent))
        };
        match [false, true].map(|american| Formula::surface(american, true)).contains(&formula) {
            true => queue.flush(Flat::heston_inputs, run, emit),
            false => queue.flush(|flat| flat.option.to_array(), run, emit),
        }
    }

    #[inline(always)]
    fn ask_formula<const O: usize>(
        &self,
        ask: Ask<O>,
        formula: Formula,
        flat: &Flat<'_>,
        recent: Option<&Recent>,
    ) -> Answer<O> {
        let mut outputs = [0.0; O];
        match flat.heston {
            Some(_) => self.run(formula, ask.0, Rows::One(&flat.heston_inputs(), &mut outputs)),
            None => self.run(formula, ask.0, Rows::One(&flat.option.to_array(), &mut outputs)),
        }
        self.accept(ask, formula, flat, outputs, recent)
    }

    /// Leaves a price of NaN where the formula does not cover a row.
    #[inline(always)]
    fn run(&self, formula: Formula, task: Task, rows: Rows<'_>) {
        match (self.surface(formula), rows) {
            (Some(model), rows) => model.evaluator().run(self.instructions, task, rows),
            (None, rows) if formula == Formula::BLACK => closed_form(self.instructions, task, rows),
            (None, Rows::One(_, outputs)) => outputs[0] = f64::NAN,
            (None, Rows::Block(_, outputs)) => outputs[0].fill(f64::NAN),
        }
    }

    /// The answer, given what a formula made of an option.
    #[inline(always)]
    fn accept<const O: usize>(
        &self,
        ask: Ask<O>,
        formula: Formula,
        flat: &Flat<'_>,
        outputs: [f64; O],
        recent: Option<&Recent>,
    ) -> Answer<O> {
        let method = if formula == Formula::BLACK { Method::Exact } else { Method::Network };
        if outputs[0].is_nan() {
            cold_path();
            self.fall_back(ask, formula, *flat, recent)
        } else if flat.heston.is_some() {
            self.hand_over(ask, formula, *flat, outputs, recent)
        } else if O == 1 || flat.is_plain() {
            ask.finite(outputs, method)
        } else {
            ask.pick(&{ *flat }, Values::UNKNOWN.with(ask.0.outputs(), &outputs), method)
        }
    }

    /// A Heston network's answer, blended with the solver's where its box hands over.
    #[inline(always)]
    fn hand_over<const O: usize>(
        &self,
        ask: Ask<O>,
        formula: Formula,
        flat: Flat<'_>,
        outputs: [f64; O],
        recent: Option<&Recent>,
    ) -> Answer<O> {
        let handover = &self.handovers[usize::from(formula == Formula::surface(true, true))];
        let option = HestonOption::from_array(flat.heston_inputs());
        let learned = |spot: f64| {
            let moved = HestonOption { terms: Vanilla { spot, ..option.terms }, ..option };
            one::<1>(&moved.to_array(), |rows| self.run(formula, Task::Value, rows))[0]
        };
        match handover.as_ref().map(|handover| handover.solver_share(&option, &learned)) {
            Some(share) if share > 0.0 => self.blend(ask, flat, outputs, share, recent),
            _ if O == 1 || flat.is_plain() => ask.finite(outputs, Method::Network),
            _ => ask.pick(&flat, Values::UNKNOWN.with(ask.0.outputs(), &outputs), Method::Network),
        }
    }

    #[cold]
    fn blend<const O: usize>(
        &self,
        ask: Ask<O>,
        flat: Flat<'_>,
        outputs: [f64; O],
        share: f64,
        recent: Option<&Recent>,
    ) -> Answer<O> {
        let (learned, _) =
            ask.pick(&flat, Values::UNKNOWN.with(ask.0.outputs(), &outputs), Method::Network)?;
        let (solved, method) =
            self.fall_back(ask, Formula::surface(flat.american, true), flat, recent)?;
        Ok((std::array::from_fn(|k| learned[k] + share * (solved[k] - learned[k])), method))
    }

    #[inline(never)]
    fn fall_back<const O: usize>(
        &self,
        ask: Ask<O>,
        tried: Formula,
        flat: Flat<'_>,
        recent: Option<&Recent>,
    ) -> Answer<O> {
        match tried == Formula::surface(false, false) {
            true => self.ask_formula(ask, Formula::BLACK, &flat, None),
            false => {
                Route::Flat(flat).as_claim(|claim| self.ask_solvers(ask, &flat, claim, recent))
            }
        }
    }

    #[inline(never)]
    fn ask_solvers<const O: usize>(
        &self,
        ask: Ask<O>,
        flat: &Flat<'_>,
        claim: &Claim<'_>,
        recent: Option<&Recent>,
    ) -> Answer<O> {
        match solvers::exact(claim) {
            Some(values) => ask.pick(flat, values, Method::Exact),
            None => {
                let mut effort = self.may_solve()?;
                effort.recent = effort.recent.or(recent);
                ask.pick(flat, solvers::solve(effort, claim, ask.0)?, Method::Solver)
            }
        }
    }
}
