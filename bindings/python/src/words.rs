//! Turns words such as "call" into codes, without Python's cost for each row.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::operations::Operation;

/// The place of a word among the choices, in any case and as an initial; NaN if it is none of them.
pub fn code(choices: &[&str], word: impl Iterator<Item = char> + Clone) -> f64 {
    let word = word.map(|letter| letter.to_ascii_lowercase());
    let matches =
        |choice: &&str| word.clone().eq(choice.chars()) || word.clone().eq(choice.chars().take(1));
    choices.iter().position(matches).map_or(f64::NAN, |place| place as f64)
}

fn choices(operation: Operation, input: usize) -> PyResult<&'static [&'static str]> {
    operation.choices(input).ok_or_else(|| PyValueError::new_err("that input is a number"))
}

/// For NumPy's strings: `width` code points each, padded with zeros.
#[pyfunction]
pub fn encode_fixed<'py>(
    operation: Operation,
    input: usize,
    letters: PyReadonlyArray1<'py, u32>,
    width: usize,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (choices, mut seen) = (choices(operation, input)?, Vec::<(&[u32], f64)>::new());
    let encode = |word| {
        // A column has few spellings. Every one is compared, since which matches is a coin toss.
        let same = |other: &[u32]| {
            other.iter().zip(word).fold(0, |differ, (a, b): (&u32, &u32)| differ | (a ^ b)) == 0
        };
        let known = seen.iter().fold(f64::INFINITY, |known, (other, code)| {
            std::hint::select_unpredictable(same(other), *code, known)
        });
        if known != f64::INFINITY {
            return known;
        }
        let word: &[u32] = word;
        let code = code(
            choices,
            word.iter()
                .take_while(|&&letter| letter != 0)
                .map(|&letter| char::from_u32(letter).unwrap_or_default()),
        );
        seen.extend((seen.len() < 8).then_some((word, code)));
        code
    };
    Ok(letters
        .as_slice()?
        .chunks(width.max(1))
        .map(encode)
        .collect::<Vec<_>>()
        .into_pyarray(letters.py()))
}

/// For an array of Python objects, as pandas and Polars give.
#[pyfunction]
pub fn encode_objects<'py>(
    operation: Operation,
    input: usize,
    words: PyReadonlyArray1<'py, Py<PyAny>>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (python, choices) = (words.py(), choices(operation, input)?);
    let encode = |word: &Py<PyAny>| {
        word.cast_bound::<PyString>(python)
            .ok()
            .and_then(|word| word.to_str().ok())
            .map_or(f64::NAN, |word| code(choices, word.chars()))
    };
    Ok(words.as_slice()?.iter().map(encode).collect::<Vec<_>>().into_pyarray(python))
}
