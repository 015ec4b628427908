//! `bsnn._bsnn`: the engine on flat arrays. Broadcasting and result types are in Python.

mod direct;
mod inputs;
mod lists;
mod operations;
mod sharing;
mod words;

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, AtomicU64};

use bsnn::{
    Book, Error, Family, Input, Leg, Market, Model, Output, Parameters, PositionRisk, Scenarios,
    Trading, TwoSided, Unit, Unknown, Utility,
};
use inputs::Inputs;
use lists::Lists;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadwriteArray1, PyUntypedArray};
use operations::{Call, Operation};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use sharing::{Sink, Watch, Worker};

fn value_error(why: impl ToString) -> PyErr {
    PyValueError::new_err(why.to_string())
}

fn input_named(name: &str) -> PyResult<Input> {
    Input::ALL
        .iter()
        .copied()
        .find(|input| input.name() == name)
        .ok_or_else(|| value_error(format!("{name} is not an input")))
}

fn outputs_named(names: &[String]) -> PyResult<Vec<Output>> {
    let known = || Output::all().map(Output::name).collect::<Vec<_>>().join(", ");
    let output = |name: &String| {
        Output::named(name)
            .ok_or_else(|| value_error(format!("{name:?} is not one of the outputs {}", known())))
    };
    names.iter().map(output).collect()
}

/// The inputs of the general path, by name.
#[derive(FromPyObject)]
struct Columns<'py> {
    count: usize,
    flat: HashMap<String, PyReadonlyArray1<'py, f64>>,
    lists: HashMap<String, Bound<'py, Lists>>,
    /// The name of a model of the user's own, and its parameters in order.
    own: Option<(String, Vec<PyReadonlyArray1<'py, f64>>)>,
}

impl Columns<'_> {
    fn with_inputs<R>(
        &self,
        operation: Operation,
        action: impl FnOnce(&Inputs<'_>) -> PyResult<R>,
    ) -> PyResult<R> {
        let lists = self
            .lists
            .iter()
            .map(|(name, lists)| Ok((input_named(name)?, lists.get())))
            .collect::<PyResult<Vec<_>>>()?;
        let model = self
            .own
            .as_ref()
            .map(|(name, _)| Parameters::new(name, &[]))
            .transpose()
            .map_err(value_error)?;
        let parameters = self
            .own
            .iter()
            .flat_map(|(_, columns)| columns)
            .map(|column| column.as_slice())
            .collect::<Result<Vec<_>, _>>()?;
        let mut inputs = Inputs::of(operation, &lists);
        inputs.own = model.as_ref().map(|model| (model, &parameters[..]));
        for (name, column) in &self.flat {
            inputs.set(input_named(name)?, column.as_slice()?);
        }
        if inputs.fit(self.count) {
            action(&inputs)
        } else {
            Err(value_error("the columns differ in length"))
        }
    }
}

/// The Rust engine.
#[pyclass(frozen)]
struct Engine(Worker);

#[pymethods]
impl Engine {
    #[new]
    fn new(
        python: Python<'_>,
        files: Vec<Vec<u8>>,
        solver: &str,
        threads: Option<usize>,
        refinement: usize,
    ) -> PyResult<Self> {
        let (mut engine, mut loaded) = (bsnn::Engine::new(), Vec::new());
        for file in files {
            let model = python.detach(|| Model::from_bytes(&file)).map_err(value_error)?;
            if loaded.iter().any(|name| name == model.name()) {
                let kind = if model.dynamics().is_some() { "model" } else { "family" };
                return Err(value_error(format!("models has two of the {} {kind}", model.name())));
            }
            loaded.push(model.name().to_owned());
            engine = engine.with_model(model);
        }
        let engine = engine.with_refinement(refinement).map_err(|_| {
            value_error(format!("refinement must be from 1 to {}", bsnn::MAX_REFINEMENT))
        })?;
        Ok(Self(Worker::new(&engine, solver.parse().map_err(value_error)?, threads)))
    }

    fn describe(&self, family: &str) -> PyResult<Option<String>> {
        match self.0.engine.own_model(family) {
            Some(own) => Ok(Some(own.to_json())),
            None => {
                Ok(self.0.engine.model(family.parse().map_err(value_error)?).map(Model::to_json))
            }
        }
    }

    /// The parameters of each model of the user's own, in order.
    fn own_models(&self) -> HashMap<String, Vec<String>> {
        let models = self.0.engine.own_models().filter_map(Model::dynamics);
        models.map(|own| (own.name.clone(), own.names.clone())).collect()
    }

    /// A book's band at each spot: its edges, the target, the delta hedge and the status. `trading` has the fields of [`Trading`].
    fn hedge_book<'py>(
        &self,
        python: Python<'py>,
        legs: Columns<'_>,
        spots: Vec<f64>,
        trading: [f64; 6],
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let [cost, cost_per_share, risk_aversion, rebalance, path_vol, position] = trading;
        let trading =
            Trading { cost, cost_per_share, risk_aversion, rebalance, path_vol, position };
        let bands = legs.with_inputs(Operation::Price, |inputs| {
            let mut market = Market::default();
            let leg = |row| {
                let (contract, own) = inputs.option(row, None, None)?;
                market = if contract.expiry > 0.0 { own } else { market };
                Ok(Leg { contract, vol: own.vol, quantity: inputs.get(Input::Quantity, row) })
            };
            let legs: Result<Vec<_>, Error> =
                bsnn::in_default_float_mode(|| (0..legs.count).map(leg).collect());
            let band = |engine: &bsnn::Engine, spot| {
                engine.hedge_book(&Book {
                    legs: legs.as_ref().map_err(|error| *error)?,
                    market: Market { spot, ..market },
                    trading,
                })
            };
            Watch::over(python, &self.0.engine, |engine, watch| {
                spots
                    .iter()
                    .map(|&spot| {
                        if watch.should_stop() {
                            Err(Error::Interrupted)
                        } else {
                            band(engine, spot)
                        }
                    })
                    .collect::<Vec<_>>()
            })
        })?;
        let numbers = |band: Result<bsnn::BookBand, Error>| match band {
            Ok(bsnn::BookBand { band, delta_hedge, .. }) => {
                [band.lower, band.upper, band.target, delta_hedge, 0.0]
            }
            Err(error) => [f64::NAN, f64::NAN, f64::NAN, f64::NAN, f64::from(error as u32)],
        };
        Ok(PyArray1::from_iter(python, bands.into_iter().flat_map(numbers)))
    }

    /// The same as `explain` for a book.
    fn explain_book(&self, status: u32) -> String {
        self.0
            .engine
            .explain(Family::BookHedging, Error::from_code(status).unwrap_or(Error::Internal))
    }

    /// A status's message, with the range if a policy refused, and the input at fault if it is one alone.
    fn explain(&self, status: u32, utility: Option<&str>) -> (String, Option<&'static str>) {
        let utility =
            utility.and_then(|word| Utility::from_parts(Input::Utility.word(word)?, 0.0, 0.0).ok());
        let error = Error::from_code(status).unwrap_or(Error::Internal);
        (
            self.0.engine.explain(utility.map_or(Family::Hedging, Utility::family), error),
            error.input().map(Input::name),
        )
    }

    /// See [`direct::answer`].
    fn direct<'py>(
        &self,
        operation: Operation,
        keywords: &Bound<'py, PyDict>,
        wanted: Option<Vec<String>>,
        own: Option<(String, Vec<Bound<'py, PyAny>>)>,
    ) -> PyResult<Option<Bound<'py, PyTuple>>> {
        direct::answer(
            &self.0,
            operation,
            keywords,
            &outputs_named(&wanted.unwrap_or_default())?,
            own,
        )
    }

    /// Fills `outputs`, with the bits of one output after another, and `statuses`.
    fn batch(
        &self,
        operation: Operation,
        request: (Vec<String>, [Vec<f64>; 3]),
        columns: Columns<'_>,
        mut outputs: PyReadwriteArray1<'_, u64>,
        mut statuses: PyReadwriteArray1<'_, u32>,
    ) -> PyResult<()> {
        let (wanted, [spot_moves, vol_moves, times]) = request;
        let (python, wanted) = (outputs.py(), outputs_named(&wanted)?);
        let sink = Sink {
            outputs: AtomicU64::from_mut_slice(outputs.as_slice_mut()?),
            statuses: AtomicU32::from_mut_slice(statuses.as_slice_mut()?),
        };
        let scenarios = Scenarios { spot_moves: &spot_moves, vol_moves: &vol_moves, times: &times };
        scenarios.count().map_err(|_| value_error(Scenarios::LIMITS))?;
        columns.with_inputs(operation, |inputs| {
            self.0.answer(python, Call { operation, wanted: &wanted, scenarios, inputs }, &sink)
        })
    }

    /// For each row, which differs from the first only in its spot: the outputs, the method and the status.
    fn ladder<'py>(
        &self,
        python: Python<'py>,
        wanted: Vec<String>,
        columns: Columns<'_>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let wanted = outputs_named(&wanted)?;
        if columns.count == 0 {
            return Ok(PyArray1::from_vec(python, Vec::new()));
        }
        let rungs = columns.with_inputs(Operation::Evaluate, |inputs| {
            let (heston, spots) = (
                inputs.heston(0),
                (0..columns.count).map(|row| inputs.get(Input::Spot, row)).collect::<Vec<_>>(),
            );
            Watch::over(python, &self.0.engine, |engine, _| {
                match inputs.option(0, heston.as_ref(), inputs.parameters(0).as_ref()) {
                    Ok((contract, market)) => engine.ladder(&contract, &market, &spots, &wanted),
                    Err(error) => vec![Err(error); spots.len()],
                }
            })
        })?;
        let numbers = rungs.iter().flat_map(|rung| {
            let last = rung.map_or_else(
                |error| [f64::NAN, f64::from(error as u32)],
                |rung| [f64::from(rung.method as u8 + 1), 0.0],
            );
            wanted
                .iter()
                .map(|&output| rung.map_or(f64::NAN, |rung| rung.values[output]))
                .chain(last)
        });
        Ok(PyArray1::from_iter(python, numbers))
    }

    /// For each quote: the fields of its expiry's forward, and the status.
    fn forwards<'py>(
        &self,
        python: Python<'py>,
        columns: Columns<'_>,
        bids: Vec<f64>,
        asks: Vec<f64>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let forwards = columns.with_inputs(Operation::ImpliedVol, |inputs| {
            let quote = |(row, (bid, ask))| {
                inputs.option(row, None, None).map(|(contract, market)| TwoSided {
                    contract,
                    market,
                    bid,
                    ask,
                })
            };
            let chain: Vec<_> = bsnn::in_default_float_mode(|| {
                bids.into_iter().zip(asks).enumerate().map(quote).collect()
            });
            Watch::over(python, &self.0.engine, |engine, _| engine.implied_forwards(&chain))
        })?;
        let numbers = |forward: Result<bsnn::Forward, Error>| match forward {
            Ok(found) => {
                let counts = [found.strikes, found.stale].map(f64::from);
                [
                    found.forward,
                    found.rate,
                    found.dividend_yield,
                    found.rate_shift,
                    found.yield_shift,
                    found.forward_error,
                    found.rate_error,
                    counts[0],
                    counts[1],
                    0.0,
                ]
            }
            Err(error) => {
                std::array::from_fn(|k| if k < 9 { f64::NAN } else { f64::from(error as u32) })
            }
        };
        Ok(PyArray1::from_iter(python, forwards.into_iter().flat_map(numbers)))
    }

    /// The parameters, their standard errors, the undetermined ones, whether it converged, the rms
    /// error, and each quote's status and fit. `known` has each parameter's start, and the value to hold it at.
    #[expect(clippy::type_complexity, reason = "Python names the parts")]
    fn calibrate(
        &self,
        python: Python<'_>,
        columns: Columns<'_>,
        model: Option<&str>,
        known: Vec<(Option<f64>, Option<f64>)>,
    ) -> PyResult<(Vec<f64>, Vec<f64>, Vec<bool>, bool, f64, Vec<(u32, [f64; 4])>)> {
        let unknown = |(start, held): (Option<f64>, Option<f64>)| {
            held.map(Unknown::Held).or(start.map(Unknown::From)).unwrap_or_default()
        };
        let known: Vec<_> = known.into_iter().map(unknown).collect();
        let fit = columns.with_inputs(Operation::Price, |inputs| {
            let chain: Vec<_> = bsnn::in_default_float_mode(|| {
                (0..columns.count).map(|row| inputs.observed(row)).collect()
            });
            Watch::over(python, &self.0.engine, |engine, _| {
                engine.calibrate_model(&chain, model, &known)
            })?
            .map_err(value_error)
        })?;
        let quotes = fit.quotes.iter().map(|quote| match quote {
            Ok(quote) => {
                (0, [quote.market_price, quote.market_vol, quote.model_price, quote.model_vol])
            }
            Err(error) => (*error as u32, [f64::NAN; 4]),
        });
        Ok((
            fit.parameters,
            fit.standard_errors,
            fit.undetermined,
            fit.converged,
            fit.rms_vol_error,
            quotes.collect(),
        ))
    }
}

/// The compiled-in model file of a family.
#[pyfunction]
fn shipped_model(family: &str) -> PyResult<&'static [u8]> {
    Ok(Model::shipped_file(Model::shipped_named(family).map_err(value_error)?.family()))
}

/// See [`bsnn::risk_aversion`].
#[pyfunction]
fn risk_aversion(would_pay: f64, to_shed: f64) -> PyResult<f64> {
    bsnn::risk_aversion(would_pay, to_shed)
        .map_err(|_| value_error("would_pay and to_shed must be positive"))
}

/// What a status code means.
#[pyfunction]
fn status_text(status: u32) -> String {
    Error::from_code(status).map_or_else(
        || if status == 0 { "ok" } else { "unknown status" }.into(),
        |error| error.to_string(),
    )
}

/// The codes of a flat array of an input's words.
#[pyfunction]
fn encode<'py>(
    input: &str,
    words: &Bound<'py, PyUntypedArray>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    Ok(words::codes(input_named(input)?, words)?.into_pyarray(words.py()))
}

/// Whether a position's type means the share itself, and whether it means a future.
#[pyfunction]
fn linear_kind(word: &str) -> (bool, bool) {
    (bsnn::Contract::names_a_share(word), bsnn::Contract::names_a_future(word))
}

/// See [`Lists::read`].
#[pyfunction]
fn read_lists(input: &str, value: &Bound<'_, PyAny>) -> PyResult<Option<Lists>> {
    Ok(Lists::read(input_named(input)?, value))
}

#[pymodule]
fn _bsnn(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let kind = |input: &Input| match input.unit() {
        Unit::Word(_) => "word",
        Unit::Flag => "flag",
        unit if unit.is_list() => "list",
        _ => "number",
    };
    module.add(
        "KINDS",
        Input::ALL.iter().map(|input| (input.name(), kind(input))).collect::<HashMap<_, _>>(),
    )?;
    module.add("RISK_FIGURES", PositionRisk::FIGURES)?;
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("MAX_FILE_BYTES", bsnn::model::MAX_FILE_BYTES)?;
    module.add_class::<Engine>()?;
    module.add_class::<Operation>()?;
    module.add_class::<Lists>()?;
    module.add_function(wrap_pyfunction!(shipped_model, module)?)?;
    module.add_function(wrap_pyfunction!(risk_aversion, module)?)?;
    module.add("VOL_UNDETERMINED", Error::VolUndetermined as u32)?;
    module.add_function(wrap_pyfunction!(status_text, module)?)?;
    module.add_function(wrap_pyfunction!(linear_kind, module)?)?;
    module.add_function(wrap_pyfunction!(read_lists, module)?)?;
    module.add_function(wrap_pyfunction!(encode, module)?)
}
