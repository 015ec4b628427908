//! Turns words such as "call" into codes, without Python's cost for each row.

use numpy::prelude::*;
use numpy::{PyArray1, PyReadonlyArray1, PyUntypedArray};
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

/// The codes of a flat array of an input's words.
#[pyfunction]
pub fn encode<'py>(
    operation: Operation,
    input: usize,
    words: &Bound<'py, PyUntypedArray>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let choices =
        operation.choices(input).ok_or_else(|| PyValueError::new_err("that input is a number"))?;
    Ok(codes(choices, words)?.into_pyarray(words.py()))
}

/// The codes of a flat array of any type.
pub fn codes(choices: &[&str], words: &Bound<'_, PyUntypedArray>) -> PyResult<Vec<f64>> {
    let (kind, python) = (words.dtype(), words.py());
    if kind.kind() == b'U' && kind.is_native_byteorder() == Some(true) && words.is_c_contiguous() {
        let letters: PyReadonlyArray1<'_, u32> =
            words.call_method1("view", (numpy::dtype::<u32>(python),))?.extract()?;
        return Ok(of_letters(choices, letters.as_slice()?, kind.itemsize() / 4));
    }
    let objects: PyReadonlyArray1<'_, Py<PyAny>> =
        words.call_method1("astype", (numpy::dtype::<Py<PyAny>>(python),))?.extract()?;
    let encode = |word: &Py<PyAny>| {
        word.cast_bound::<PyString>(python)
            .ok()
            .and_then(|word| word.to_str().ok())
            .map_or(f64::NAN, |word| code(choices, word.chars()))
    };
    Ok(objects.as_slice()?.iter().map(encode).collect())
}

/// For NumPy's strings: `width` code points each, padded with zeros.
fn of_letters(choices: &[&str], letters: &[u32], width: usize) -> Vec<f64> {
    let mut seen = Vec::<(&[u32], f64)>::new();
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
    letters.chunks(width.max(1)).map(encode).collect()
}
