//! `bsnn._bsnn`: the engine on flat arrays. Keywords, broadcasting and result types are in Python.

mod direct;
mod operations;
mod words;

use std::sync::Mutex;

use bsnn::{Dividend, Family, Heston, Model, SolverUse};
use numpy::{PyReadonlyArray1, PyReadwriteArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use operations::{Inputs, MAX_OUTPUTS, Operation};

/// Rows to a task. A batch of fewer than two stays on the caller's thread.
const CHUNK: usize = 1024;

type Schedules = Vec<Vec<(f64, f64)>>;

fn dividends(schedules: Schedules) -> Vec<Vec<Dividend>> {
    schedules
        .into_iter()
        .map(|schedule| {
            schedule.into_iter().map(|(time, amount)| Dividend { time, amount }).collect()
        })
        .collect()
}

fn slices<'a>(columns: &'a [PyReadonlyArray1<'_, f64>], count: usize) -> PyResult<Vec<&'a [f64]>> {
    let columns =
        columns.iter().map(|column| Ok(column.as_slice()?)).collect::<PyResult<Vec<_>>>()?;
    if columns.iter().all(|column| column.len() == 1 || column.len() == count) {
        Ok(columns)
    } else {
        Err(PyValueError::new_err("the columns differ in length"))
    }
}

fn family_named(name: &str) -> PyResult<Family> {
    Family::named(name).ok_or_else(|| {
        PyValueError::new_err(format!(
            "{name:?} is not one of the families {:?}",
            Family::ALL.map(Family::name)
        ))
    })
}

/// The Rust engine.
#[pyclass(frozen)]
struct Engine(bsnn::Engine);

#[pymethods]
impl Engine {
    #[new]
    fn new() -> Self {
        Self(bsnn::Engine::new())
    }

    fn with_model(&self, python: Python<'_>, file: &[u8]) -> PyResult<Self> {
        let model = python
            .detach(|| Model::from_bytes(file))
            .map_err(|error| PyValueError::new_err(error.to_string()))?;
        Ok(Self(self.0.with_model(model)))
    }

    fn with_solver(&self, setting: &str) -> PyResult<Self> {
        Ok(Self(self.0.with_solver_use(match setting {
            "when-needed" => SolverUse::WhenNeeded,
            "always" => SolverUse::Always,
            "never" => SolverUse::Never,
            _ => {
                return Err(PyValueError::new_err(
                    "solver must be 'when-needed', 'always' or 'never'",
                ));
            }
        })))
    }

    fn describe(&self, family: &str) -> PyResult<Option<String>> {
        Ok(self.0.model(family_named(family)?).map(Model::to_json))
    }

    /// See [`direct::answer`].
    fn direct<'py>(
        &self,
        operation: Operation,
        inputs: &Bound<'py, PyTuple>,
    ) -> PyResult<Option<Bound<'py, PyTuple>>> {
        direct::answer(&self.0, operation, inputs)
    }

    /// Fills `outputs` and `statuses`. Each input has one value, or one for each row.
    fn batch(
        &self,
        operation: Operation,
        inputs: Vec<PyReadonlyArray1<'_, f64>>,
        schedules: Schedules,
        mut outputs: Vec<PyReadwriteArray1<'_, f64>>,
        mut statuses: PyReadwriteArray1<'_, u32>,
        threads: Option<usize>,
    ) -> PyResult<()> {
        let python = statuses.py();
        let statuses = statuses.as_slice_mut()?;
        let (count, schedules) = (statuses.len(), dividends(schedules));
        let inputs = Inputs { columns: &slices(&inputs, count)?, schedules: &schedules };
        let mut outputs = outputs
            .iter_mut()
            .map(|column| Ok(column.as_slice_mut()?.chunks_mut(CHUNK)))
            .collect::<PyResult<Vec<_>>>()?;
        let tasks = Mutex::new(statuses.chunks_mut(CHUNK).enumerate().map(|(index, statuses)| {
            (
                index * CHUNK,
                statuses,
                outputs.iter_mut().filter_map(Iterator::next).collect::<Vec<_>>(),
            )
        }));
        let next_task = || tasks.lock().ok()?.next();
        let work = || {
            while let Some((first, statuses, mut outputs)) = next_task() {
                operation.run(&self.0, &inputs, first..first + statuses.len(), |row, result| {
                    statuses[row] = result.map_or_else(|error| error as u32, |_| 0);
                    outputs
                        .iter_mut()
                        .zip(result.unwrap_or(&[f64::NAN; MAX_OUTPUTS]))
                        .for_each(|(column, value)| column[row] = *value);
                });
            }
        };
        // Threads that end with the call, unlike a pool, survive a fork.
        let threads = if count < 2 * CHUNK {
            1
        } else {
            threads
                .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
                .min(count / CHUNK)
        };
        python.detach(|| {
            std::thread::scope(|scope| {
                (1..threads).for_each(|_| drop(scope.spawn(work)));
                work();
            });
        });
        Ok(())
    }

    /// The parameters, their standard errors, the undetermined ones, whether it converged, the rms
    /// error, and each quote's status and fit.
    #[expect(clippy::type_complexity, reason = "Python names the parts")]
    fn calibrate(
        &self,
        python: Python<'_>,
        count: usize,
        inputs: Vec<PyReadonlyArray1<'_, f64>>,
        schedules: Schedules,
        start: Option<[f64; 5]>,
    ) -> PyResult<([f64; 5], [f64; 5], [bool; 5], bool, f64, Vec<(u32, [f64; 4])>)> {
        let schedules = dividends(schedules);
        let inputs = Inputs { columns: &slices(&inputs, count)?, schedules: &schedules };
        let chain: Vec<_> = (0..count).map(|row| inputs.observed(row)).collect();
        let fit = python
            .detach(|| self.0.calibrate(&chain, start.map(Heston::from_array)))
            .map_err(|error| PyValueError::new_err(error.to_string()))?;
        let quotes = fit.quotes.iter().map(|quote| {
            quote.map_or_else(
                |error| (error as u32, [f64::NAN; 4]),
                |quote| {
                    (0, [quote.market_price, quote.market_vol, quote.model_price, quote.model_vol])
                },
            )
        });
        Ok((
            fit.heston.to_array(),
            fit.standard_errors.to_array(),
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
    Ok(Model::shipped_file(family_named(family)?))
}

/// What a status code means.
#[pyfunction]
fn status_text(status: u32) -> String {
    bsnn::Error::from_code(status).map_or_else(
        || if status == 0 { "ok" } else { "unknown status" }.into(),
        |error| error.to_string(),
    )
}

#[pymodule]
fn _bsnn(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("MAX_FILE_BYTES", bsnn::model::MAX_FILE_BYTES)?;
    module.add_class::<Engine>()?;
    module.add_class::<Operation>()?;
    module.add_function(wrap_pyfunction!(shipped_model, module)?)?;
    module.add_function(wrap_pyfunction!(status_text, module)?)?;
    module.add_function(wrap_pyfunction!(words::encode, module)?)
}
