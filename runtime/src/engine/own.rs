//! Models that users have written down: from the file's graph inside its box, and from the grid outside.

use bsnn_core::option::{MAX_PARAMETERS, Parameters};
use bsnn_core::{Error, Output, Task, Values, ensure, in_default_float_mode};
use bsnn_files::Model;
use bsnn_kernel::Rows;
use bsnn_kernel::family::dynamics::{DynamicsBox, TERMS};
use bsnn_solvers::Diffusion;

use super::answer::{Answer, Ask, Method, PRICE};
use super::gate::{Flat, Route};
use super::query::{Checked, Contract, Market, Query, Row};
use super::queue::{Queue, one};
use super::{Engine, SolverUse};

/// A European in a flat market, and the model that prices it.
#[derive(Clone, Copy)]
pub(super) struct Own<'a> {
    flat: Flat<'a>,
    parameters: &'a Parameters,
    model: &'a Model,
    domain: &'a DynamicsBox,
    /// What passing time adds to theta for each unit of rho and of dividend rho, as the curves roll.
    roll: [f64; 2],
}

/// The rows of a batch that wait for one model.
pub(super) struct OwnQueue<'a>(Queue<Own<'a>>, Option<Own<'a>>);

impl OwnQueue<'_> {
    #[inline(always)]
    pub fn new() -> Self {
        Self(Queue::new(), None)
    }
}

impl Own<'_> {
    #[inline(always)]
    fn inputs(&self) -> [f64; TERMS + MAX_PARAMETERS] {
        let terms = self.flat.option.to_array();
        std::array::from_fn(
            |k| if k < TERMS { terms[k] } else { self.parameters.values[k - TERMS] },
        )
    }
}

impl Engine {
    /// The model of your own with this name.
    pub fn own_model(&self, name: &str) -> Option<&Model> {
        self.own_models().find(|model| model.name() == name)
    }

    /// Every model of your own that it has.
    pub fn own_models(&self) -> impl Iterator<Item = &Model> {
        self.own.iter().map(|model| &**model)
    }

    /// The model that these parameters name, with its box.
    #[inline]
    pub(crate) fn model_for(
        &self,
        parameters: &Parameters,
    ) -> Result<(&Model, &DynamicsBox), Error> {
        let mut models = self.own_models().filter_map(|model| Some((model, model.dynamics()?)));
        models.find(|(_, own)| parameters.are_for(&own.name)).ok_or(Error::UnknownModel)
    }

    /// [`Engine::price`] for a market with parameters, without a second copy of the other routes' code.
    pub(crate) fn own_price(&self, contract: &Contract, market: &Market<'_>) -> Result<f64, Error> {
        in_default_float_mode(|| Ok(self.answer_own(PRICE, &Query::new(contract, market)?)?.0[0]))
    }

    /// The same for [`Engine::price_each`].
    pub(crate) fn own_price_each<'a>(
        &'a self,
        rows: impl Iterator<Item = Row<'a>>,
        emit: &mut dyn FnMut(usize, Result<f64, Error>),
    ) {
        let (mut queue, mut checked) = (OwnQueue::new(), Checked::default());
        let mut emit = |row, answer: Answer<1>| emit(row, answer.map(|([price], _)| price));
        in_default_float_mode(|| {
            for (row, query) in rows.map(|row| Query::of_row(row, &mut checked)).enumerate() {
                match query {
                    Ok(query) => self.enqueue_own(PRICE, &mut queue, (row, &query), &mut emit),
                    Err(error) => emit(row, Err(error)),
                }
            }
            self.flush_own(PRICE, &mut queue, &mut emit);
        });
    }

    #[inline]
    fn own<'a>(&'a self, query: &Query<'a>) -> Result<Own<'a>, Error> {
        // A build that takes no files has no such model, and is spared the code.
        ensure(cfg!(feature = "model-files"), Error::UnknownModel)?;
        let route @ Route::Own(flat, lists, parameters) = query.route() else {
            return Err(Error::UnknownModel);
        };
        let (model, domain) = self.model_for(parameters)?;
        let (given, rest) = parameters.values.split_at(domain.names.len());
        ensure(
            given.iter().all(|x| x.is_finite()) && rest.iter().all(|x| *x == 0.0),
            Error::InvalidParameters,
        )?;
        let own = Own { flat, parameters, model, domain, roll: [0.0; 2] };
        if lists.are_empty() && !flat.may_exercise_early() {
            return Ok(own);
        }
        route.as_claim(|claim| {
            let option = claim.as_flat_european().ok_or(Error::OnlyEuropean)?;
            let rolled = |rhos: [f64; 3]| {
                let outputs = [Output::Rho, Output::DividendRho, Output::Vega];
                claim.roll(&option, &Values::UNKNOWN.with(&outputs, &rhos))
            };
            Ok(Own {
                flat: Flat { option, ..flat },
                roll: [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]].map(rolled),
                ..own
            })
        })
    }

    #[inline(never)]
    pub(super) fn answer_own<const O: usize>(&self, ask: Ask<O>, query: &Query<'_>) -> Answer<O> {
        let own = self.own(query)?;
        self.accept_own(ask, &own, one(&own.inputs(), |rows| self.run_own(&own, ask.0, rows)))
    }

    #[inline(never)]
    pub(super) fn enqueue_own<'a, const O: usize>(
        &'a self,
        ask: Ask<O>,
        queue: &mut OwnQueue<'a>,
        (row, query): (usize, &Query<'a>),
        emit: &mut dyn FnMut(usize, Answer<O>),
    ) {
        let own = match self.own(query) {
            Ok(own) => own,
            Err(error) => return emit(row, Err(error)),
        };
        if queue.1.as_ref().is_none_or(|first| !std::ptr::eq(first.model, own.model)) {
            self.flush_own(ask, queue, emit);
            queue.1 = Some(own);
        }
        if queue.0.push(row, own) {
            self.flush_own(ask, queue, emit);
        }
    }

    #[inline(never)]
    pub(super) fn flush_own<const O: usize>(
        &self,
        ask: Ask<O>,
        OwnQueue(queue, first): &mut OwnQueue<'_>,
        emit: &mut dyn FnMut(usize, Answer<O>),
    ) {
        if cfg!(feature = "model-files")
            && let Some(first) = first
        {
            let run = |rows: Rows<'_>| self.run_own(first, ask.0, rows);
            queue.flush(Own::inputs, run, |row, own, outputs| {
                emit(row, self.accept_own(ask, own, outputs))
            });
        }
    }

    /// Leaves a price of NaN where the network may not answer.
    fn run_own(&self, own: &Own<'_>, task: Task, rows: Rows<'_>) {
        let (count, evaluator) = (TERMS + own.domain.names.len(), own.model.evaluator());
        match (self.solver_use, rows) {
            (SolverUse::Always, Rows::One(_, outputs)) => outputs[0] = f64::NAN,
            (SolverUse::Always, Rows::Block(_, outputs)) => outputs[0].fill(f64::NAN),
            (_, Rows::One(inputs, outputs)) => {
                evaluator.run(self.instructions, task, Rows::One(&inputs[..count], outputs))
            }
            (_, Rows::Block(inputs, outputs)) => {
                evaluator.run(self.instructions, task, Rows::Block(&inputs[..count], outputs))
            }
        }
    }

    #[inline]
    fn accept_own<const O: usize>(
        &self,
        ask: Ask<O>,
        own: &Own<'_>,
        outputs: [f64; O],
    ) -> Answer<O> {
        let (mut values, method) = match outputs[0].is_nan() {
            true => self.solve_own(own, ask.0)?,
            false if O == 1 => return ask.finite(outputs, Method::Network),
            false => (Values::UNKNOWN.with(ask.0.outputs(), &outputs), Method::Network),
        };
        values[Output::Theta] +=
            own.roll[0] * values[Output::Rho] + own.roll[1] * values[Output::DividendRho];
        ask.pick(&own.flat, values, method)
    }

    #[cold]
    fn solve_own(&self, own: &Own<'_>, task: Task) -> Result<(Values, Method), Error> {
        let dynamics = &own.domain.dynamics;
        let model = Diffusion {
            terms: &|forward, parameters| dynamics.terms(forward, parameters),
            parameters: &own.parameters.values[..own.domain.names.len()],
            factor: dynamics.factor(),
            local: dynamics.name_the_forward().contains(&true),
        };
        match model.exact(&own.flat.option)? {
            Some(values) => Ok((values, Method::Exact)),
            None => Ok((model.solve(self.may_solve()?, &own.flat.option, task)?, Method::Solver)),
        }
    }
}
