//! Turns words such as "call" into codes, without Python's cost for each row.

use bsnn::Input;
use numpy::prelude::*;
use numpy::{PyReadonlyArray1, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::types::PyString;

/// The code of the type "stock".
pub const SHARE: f64 = -1.0;

/// The place of a word among an input's; NaN if it is none of them.
pub fn code(input: Input, word: &str) -> f64 {
    let other = || {
        if input == Input::Type && bsnn::Contract::names_a_share(word) { SHARE } else { f64::NAN }
    };
    input.word(word).map_or_else(other, |place| place as f64)
}

/// The codes of a flat array of any type.
pub fn codes(input: Input, words: &Bound<'_, PyUntypedArray>) -> PyResult<Vec<f64>> {
    let (kind, python) = (words.dtype(), words.py());
    if kind.kind() == b'U' && kind.is_native_byteorder() == Some(true) && words.is_c_contiguous() {
        let letters: PyReadonlyArray1<'_, u32> =
            words.call_method1("view", (numpy::dtype::<u32>(python),))?.extract()?;
        return Ok(of_letters(input, letters.as_slice()?, kind.itemsize() / 4));
    }
    let objects: PyReadonlyArray1<'_, Py<PyAny>> = match words.extract() {
        Ok(objects) => objects,
        Err(_) => words.call_method1("astype", (numpy::dtype::<Py<PyAny>>(python),))?.extract()?,
    };
    let encode = |word: &Py<PyAny>| {
        word.cast_bound::<PyString>(python)
            .ok()
            .and_then(|word| word.to_str().ok())
            .map_or(f64::NAN, |word| code(input, word))
    };
    Ok(objects.as_array().iter().map(encode).collect())
}

/// For NumPy's strings: `width` code points each, padded with zeros.
fn of_letters(input: Input, letters: &[u32], width: usize) -> Vec<f64> {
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
        let text = word
            .iter()
            .take_while(|&&letter| letter != 0)
            .map(|&letter| char::from_u32(letter).unwrap_or_default());
        let code = code(input, &text.collect::<String>());
        seen.extend((seen.len() < 8).then_some((word, code)));
        code
    };
    letters.chunks(width.max(1)).map(encode).collect()
}
