//! Small calls on plain inputs, without the tens of microseconds that broadcasting in NumPy takes.

use std::sync::atomic::{AtomicU32, AtomicU64};

use bsnn::{Input, Output, Parameters, Unit};
use numpy::prelude::*;
use numpy::{PyArray1, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use crate::inputs::Inputs;
use crate::lists::{Lists, plain_number};
use crate::operations::{Call, Operation};
use crate::sharing::{CHUNK, Sink, Worker};
use crate::words;

/// The most outputs of a lone row that are kept on the stack.
const WIDEST: usize = Output::STANDARD.len() + 1;

/// The outputs, as numbers or as arrays, then the statuses, then whether nothing is to be raised. `None`
/// leaves the call to the general path: a keyword is missing or unknown, or an input is long or not plain.
/// `own` is the model that the keywords choose, if any, with its parameters in order.
pub fn answer<'py>(
    worker: &Worker,
    operation: Operation,
    keywords: &Bound<'py, PyDict>,
    wanted: &[Output],
    own: Option<(String, Vec<Bound<'py, PyAny>>)>,
) -> PyResult<Option<Bound<'py, PyTuple>>> {
    let (python, [needed, others]) = (keywords.py(), operation.keywords());
    let (mut scalars, mut columns, mut lists) = ([None; Input::ALL.len()], Vec::new(), Vec::new());
    let (mut missing, mut raises) = (needed.iter().map(|group| group.len()).sum::<usize>(), true);
    for (name, value) in keywords {
        let name = name.cast::<PyString>()?.to_str()?;
        let among = |groups: &[&[Input]]| {
            groups.iter().copied().flatten().copied().find(|input| input.name() == name)
        };
        let Some(input) = among(needed).inspect(|_| missing -= 1).or_else(|| among(others)) else {
            match (name, value.extract::<&str>()) {
                ("errors", Ok(errors @ ("raise" | "nan"))) => raises = errors == "raise",
                ("model" | "parameters", _) if own.is_some() => {}
                _ => return Ok(None),
            }
            continue;
        };
        if input.unit().is_list() {
            match Lists::read(input, &value) {
                _ if value.is_none() => {}
                Some(shared) if shared.rows.is_none() => lists.push((input, shared)),
                _ => return Ok(None),
            }
        } else if let Some(number) = scalar(input, &value) {
            scalars[input as usize] = Some(number);
        } else if let Some(column) = column(input, &value)? {
            columns.push((input, column));
        } else {
            return Ok(None);
        }
    }
    let (mut is_scalar, mut parameters) = (columns.is_empty(), Vec::new());
    for value in own.iter().flat_map(|(_, values)| values) {
        let number = plain_number(value).map(|number| vec![number]);
        is_scalar &= number.is_some();
        // Any input that is a number would do.
        let Some(values) = number.or(column(Input::Spot, value)?) else { return Ok(None) };
        parameters.push(values);
    }
    let parameters: Vec<_> = parameters.iter().map(Vec::as_slice).collect();
    let model = own.and_then(|(name, _)| Parameters::new(&name, &[]).ok());
    let lists: Vec<_> = lists.iter().map(|(input, lists)| (*input, lists)).collect();
    let mut inputs = Inputs::of(operation, &lists);
    Input::ALL
        .iter()
        .zip(&scalars)
        .filter(|(_, number)| number.is_some())
        .for_each(|(input, number)| inputs.set(*input, number.as_slice()));
    columns.iter().for_each(|(input, column)| inputs.set(*input, column));
    inputs.own = model.as_ref().map(|model| (model, &parameters[..]));
    let lengths = columns.iter().map(|(_, column)| column.len());
    let count = lengths.chain(parameters.iter().map(|column| column.len())).max().unwrap_or(1);
    let lacks_rate =
        inputs.is_absent(Input::Rate) && lists.iter().all(|(input, _)| *input != Input::RateCurve);
    if missing > 0 || lacks_rate || !is_scalar && !inputs.fit(count) {
        return Ok(None);
    }

    let call = Call { operation, wanted, scenarios: Default::default(), inputs: &inputs };
    let width = call.width();
    let (mut one, mut many);
    let (bits, statuses) = if is_scalar && width <= WIDEST {
        one = ([0; WIDEST], [0]);
        (&mut one.0[..width], &mut one.1[..])
    } else {
        many = (vec![0; width * count], vec![0; count]);
        (&mut many.0[..], &mut many.1[..])
    };
    worker.answer(
        python,
        call,
        &Sink {
            outputs: AtomicU64::from_mut_slice(bits),
            statuses: AtomicU32::from_mut_slice(statuses),
        },
    )?;
    let item = |index: usize| match (bits.get(index * count..(index + 1) * count), is_scalar) {
        _ if index > width => {
            PyBool::new(python, !raises || statuses.iter().all(|status| *status == 0))
                .to_owned()
                .into_any()
        }
        (Some(bits), true) => PyFloat::new(python, f64::from_bits(bits[0])).into_any(),
        (Some(bits), false) => {
            PyArray1::from_iter(python, bits.iter().copied().map(f64::from_bits)).into_any()
        }
        (None, true) => PyInt::new(python, statuses[0]).into_any(),
        (None, false) => PyArray1::from_slice(python, statuses).into_any(),
    };
    PyTuple::new(python, (0..width + 2).map(item)).map(Some)
}

fn scalar(input: Input, value: &Bound<'_, PyAny>) -> Option<f64> {
    match input.unit() {
        Unit::Word(_) => Some(words::code(input, value.cast::<PyString>().ok()?.to_str().ok()?)),
        Unit::Flag => Some(value.cast::<PyBool>().ok()?.is_true().into()),
        _ if value.is_none() => Some(f64::NAN),
        _ => plain_number(value),
    }
}

/// The values of a short list or flat array. A subclass, such as a masked array, is not plain.
fn column(input: Input, value: &Bound<'_, PyAny>) -> PyResult<Option<Vec<f64>>> {
    let short = 1..2 * CHUNK;
    if let Ok(list) = value.cast_exact::<PyList>() {
        let values = || list.iter().map(|item| scalar(input, &item)).collect();
        return Ok(short.contains(&list.len()).then(values).flatten());
    }
    match (value.cast_exact::<PyUntypedArray>(), input.unit()) {
        (Ok(array), _) if array.ndim() != 1 || !short.contains(&array.len()) => Ok(None),
        (Ok(array), Unit::Word(_)) => words::codes(input, array).map(Some),
        (Ok(array), _) => {
            Ok(array.cast::<PyArray1<f64>>().ok().and_then(|array| array.to_vec().ok()))
        }
        (Err(_), _) => Ok(None),
    }
}
