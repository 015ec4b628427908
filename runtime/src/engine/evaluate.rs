//! Any set of outputs that a caller names.

use bsnn_core::{Error, Output, Task, Values, in_default_float_mode};

use super::Engine;
use super::answer::{Ask, GREEKS, Method, PARAMETERS, PRICE, SENSITIVITIES};
use super::query::{Checked, Contract, Dynamics, Market, Query, Row};

/// Rows that wait together while each task is done for them.
const CHUNK: usize = 64;

/// The outputs that were asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Evaluation {
    /// Indexed by [`Output`]. One that was not asked for, or that the model does not have, is NaN.
    pub values: Values,
    /// How they were computed.
    pub method: Method,
}

impl Engine {
    /// The `wanted` outputs of one option, with no more work than they need.
    pub fn evaluate(
        &self,
        contract: &Contract,
        market: &Market<'_>,
        wanted: &[Output],
    ) -> Result<Evaluation, Error> {
        let mut result = Err(Error::Internal);
        self.evaluate_each(wanted, [Ok((*contract, *market))].into_iter(), |_, one| result = one);
        result
    }

    /// [`Engine::evaluate`] for many rows, in the manner of [`Engine::price_each`].
    pub fn evaluate_each<'a>(
        &self,
        wanted: &[Output],
        mut rows: impl Iterator<Item = Row<'a>>,
        mut emit: impl FnMut(usize, Result<Evaluation, Error>),
    ) {
        self.evaluate_rows(wanted, &mut rows, &mut emit);
    }

    /// Not generic, so that it is compiled once.
    fn evaluate_rows(
        &self,
        wanted: &[Output],
        rows: &mut dyn Iterator<Item = Row<'_>>,
        emit: &mut dyn FnMut(usize, Result<Evaluation, Error>),
    ) {
        match rows.size_hint() {
            // A lone row should not pay for setting up a chunk.
            (_, Some(..=1)) => self.evaluate_in_chunks::<1>(wanted, rows, emit),
            _ => self.evaluate_in_chunks::<CHUNK>(wanted, rows, emit),
        }
    }

    fn evaluate_in_chunks<const N: usize>(
        &self,
        wanted: &[Output],
        rows: &mut dyn Iterator<Item = Row<'_>>,
        emit: &mut dyn FnMut(usize, Result<Evaluation, Error>),
    ) {
        let needs = |task: Task| task.outputs()[1..].iter().any(|output| wanted.contains(output));
        let (greeks, sensitivities) = (needs(Task::Greeks), needs(Task::Sensitivities));
        let further = needs(Task::Higher) || wanted.contains(&Output::WaitingCost);
        let (mut queries, mut results) = ([Err(Error::Internal); N], [Err(Error::Internal); N]);
        let mut checked = Checked::default();
        in_default_float_mode(|| {
            for first in (0..).step_by(N) {
                let count = queries
                    .iter_mut()
                    .zip(&mut *rows)
                    .map(|(query, row)| *query = Query::of_row(row, &mut checked))
                    .count();
                if count == 0 {
                    break;
                }
                let (queries, results) = (&queries[..count], &mut results[..count]);
                results.fill(Ok(Evaluation { values: Values::UNKNOWN, method: Method::Exact }));
                match greeks {
                    true => self.add(GREEKS, wanted, queries, results),
                    false => self.add(PRICE, wanted, queries, results),
                }
                if sensitivities {
                    self.add(SENSITIVITIES, wanted, queries, results);
                }
                if needs(Task::Parameters) {
                    self.add_by_parameters(wanted, queries, results);
                }
                if further {
                    for (query, result) in queries.iter().zip(&mut *results) {
                        *result =
                            result.and_then(|known| self.add_further(&(*query)?, wanted, known));
                    }
                }
                results.iter().enumerate().for_each(|(place, result)| emit(first + place, *result));
                if count < N {
                    break;
                }
            }
        });
    }

    /// Adds the derivatives against the parameters that each row's own model has.
    fn add_by_parameters(
        &self,
        wanted: &[Output],
        queries: &[Result<Query<'_>, Error>],
        results: &mut [Result<Evaluation, Error>],
    ) {
        for (query, result) in queries.iter().zip(results) {
            let (Ok(query @ Query { dynamics: Dynamics::Own(parameters), .. }), Ok(known)) =
                (query, &mut *result)
            else {
                continue;
            };
            let count = self.model_for(parameters).map_or(0, |(_, own)| own.names.len());
            match self.answer_own(PARAMETERS, query) {
                Ok(([_, slopes @ ..], _)) => {
                    let outputs = Output::BY_PARAMETERS[..count].iter().zip(slopes);
                    outputs
                        .filter(|(output, _)| wanted.contains(output))
                        .for_each(|(&output, slope)| known.values[output] = slope);
                }
                Err(error) => *result = Err(error),
            }
        }
    }

    /// Adds the wanted outputs of one task to the results.
    fn add<const O: usize>(
        &self,
        ask: Ask<O>,
        wanted: &[Output],
        queries: &[Result<Query<'_>, Error>],
        results: &mut [Result<Evaluation, Error>],
    ) {
        let outputs: [_; O] = std::array::from_fn(|index| {
            Some(ask.0.outputs()[index]).filter(|output| wanted.contains(output))
        });
        self.answer_each(ask, &mut queries.iter().copied(), &mut |place, answer| match (
            answer,
            &mut results[place],
        ) {
            (Ok((numbers, method)), Ok(result)) => {
                result.method = method;
                for (output, number) in outputs.into_iter().zip(numbers) {
                    output.into_iter().for_each(|output| result.values[output] = number);
                }
            }
            (Err(Error::NoHeston), _) | (_, Err(_)) => {}
            (Err(error), result) => *result = Err(error),
        });
    }
}
