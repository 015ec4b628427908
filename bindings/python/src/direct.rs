//! Small calls on plain inputs, without the tens of microseconds that broadcasting in NumPy takes.

use numpy::prelude::*;
use numpy::{PyArray1, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyList, PyString, PyTuple};

use crate::operations::{Inputs, MAX_INPUTS, MAX_OUTPUTS, Operation};
use crate::{CHUNK, words};

type Choices = Option<&'static [&'static str]>;

/// The outputs and then the status, as numbers or as arrays. `None` leaves the call to the general
/// path: an input is not plain, there are enough rows for threads, or a row is bad.
pub fn answer<'py>(
    engine: &bsnn::Engine,
    operation: Operation,
    inputs: &Bound<'py, PyTuple>,
) -> PyResult<Option<Bound<'py, PyTuple>>> {
    let python = inputs.py();
    let (mut values, mut lists) = ([[f64::NAN]; MAX_INPUTS], Vec::new());
    for (place, input) in inputs.iter_borrowed().enumerate().take(MAX_INPUTS) {
        let choices = operation.choices(place);
        if operation.takes_dividends_at(place) && !input.is_none() {
            return Ok(None);
        } else if let Some(value) = scalar(choices, &input) {
            values[place] = [value];
        } else if let Some(list) = list(choices, &input)? {
            lists.push((place, list));
        } else {
            return Ok(None);
        }
    }
    let mut columns = values.each_ref().map(|value| &value[..]);
    lists.iter().for_each(|(place, list)| columns[*place] = list);
    let inputs = Inputs { columns: &columns, schedules: &[] };
    let count = lists.iter().map(|(_, list)| list.len()).max().unwrap_or(1);
    if columns.iter().any(|column| column.len() != 1 && column.len() != count) {
        return Ok(None);
    }

    let (mut width, mut all_good) = (0, true);
    // Writes one output after another.
    let mut run = |outputs: &mut [f64]| {
        operation.run(engine, &inputs, 0..count, |row, result| {
            all_good &= result.is_ok();
            for (output, value) in result.unwrap_or_default().iter().enumerate() {
                (outputs[output * count + row], width) = (*value, output + 1);
            }
        });
    };
    let outputs = if lists.is_empty() {
        let mut outputs = [0.0; MAX_OUTPUTS];
        run(&mut outputs);
        let output = |index| match outputs[..width].get(index) {
            Some(value) => PyFloat::new(python, *value).into_any(),
            None => PyInt::new(python, 0).into_any(),
        };
        PyTuple::new(python, (0..width + 1).map(output))?
    } else {
        let mut outputs = vec![0.0; MAX_OUTPUTS * count];
        python.detach(|| run(&mut outputs));
        let output = |index| match outputs[..width * count].chunks(count).nth(index) {
            Some(values) => PyArray1::from_slice(python, values).into_any(),
            None => PyArray1::<u32>::zeros(python, count, false).into_any(),
        };
        PyTuple::new(python, (0..width + 1).map(output))?
    };
    Ok(all_good.then_some(outputs))
}

fn scalar(choices: Choices, input: &Bound<'_, PyAny>) -> Option<f64> {
    match choices {
        Some(choices) => {
            Some(words::code(choices, input.cast::<PyString>().ok()?.to_str().ok()?.chars()))
        }
        None if input.is_none() => Some(f64::NAN),
        None if input.is_instance_of::<PyFloat>() || input.is_exact_instance_of::<PyInt>() => {
            input.extract().ok()
        }
        None => None,
    }
}

/// The values of a short list or flat array. A subclass, such as a masked array, is not plain.
fn list(choices: Choices, input: &Bound<'_, PyAny>) -> PyResult<Option<Vec<f64>>> {
    let short = 1..2 * CHUNK;
    if let Ok(list) = input.cast_exact::<PyList>() {
        let values = || list.iter().map(|item| scalar(choices, &item)).collect();
        return Ok(short.contains(&list.len()).then(values).flatten());
    }
    match (input.cast_exact::<PyUntypedArray>(), choices) {
        (Ok(array), _) if array.ndim() != 1 || !short.contains(&array.len()) => Ok(None),
        (Ok(array), Some(choices)) => words::codes(choices, array).map(Some),
        (Ok(array), None) => {
            Ok(array.cast::<PyArray1<f64>>().ok().and_then(|array| array.to_vec().ok()))
        }
        (Err(_), _) => Ok(None),
    }
}
