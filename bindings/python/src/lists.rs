//! Inputs that are lists of pairs: one for all rows, or one for each.

use std::collections::HashMap;
use std::ops::Range;

use bsnn::{Dividend, Input, Market, Point};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyList, PyTuple};

/// Lists, end to end.
#[pyclass(frozen)]
#[derive(Default)]
pub struct Lists {
    dividends: Vec<Dividend>,
    points: Vec<Point>,
    spans: Vec<Range<usize>>,
    /// How many rows have a list of their own; `None` if one serves all.
    #[pyo3(get)]
    pub rows: Option<usize>,
}

/// A float or an int, and nothing that would only convert to one.
pub fn plain_number(value: &Bound<'_, PyAny>) -> Option<f64> {
    match value.cast::<PyFloat>() {
        Ok(number) => Some(number.value()),
        Err(_) => value.cast_exact::<PyInt>().ok()?.extract().ok(),
    }
}

/// Passes on each item of a list or a tuple, until `each` fails.
fn for_each(
    value: &Bound<'_, PyAny>,
    mut each: impl FnMut(&Bound<'_, PyAny>) -> Option<()>,
) -> Option<()> {
    match value.cast::<PyTuple>() {
        Ok(tuple) => tuple.iter_borrowed().try_for_each(|item| each(&item)),
        Err(_) => value.cast::<PyList>().ok()?.iter().try_for_each(|item| each(&item)),
    }
}

fn pair(value: &Bound<'_, PyAny>) -> Option<[f64; 2]> {
    let (mut numbers, mut count) = ([0.0; 2], 0);
    for_each(value, |item| {
        *numbers.get_mut(count)? = plain_number(item)?;
        count += 1;
        Some(())
    })?;
    (count == 2).then_some(numbers)
}

impl Lists {
    /// From plain lists, tuples and numbers. `None` for anything else.
    pub fn read(input: Input, value: &Bound<'_, PyAny>) -> Option<Self> {
        let mut shared = Self::default();
        if let Some(span) = shared.append(input, value) {
            return Some(Self { spans: vec![span], ..shared });
        }
        // The options of one underlying often share one list, which is then read once.
        let (mut lists, mut seen) = (Self::default(), HashMap::new());
        for_each(value, |list| {
            let span = match seen.get(&list.as_ptr()) {
                Some(span) => Range::clone(span),
                // pandas leaves NaN in a blank cell.
                None if list.is_none() || plain_number(list).is_some_and(f64::is_nan) => 0..0,
                None => seen.entry(list.as_ptr()).or_insert(lists.append(input, list)?).clone(),
            };
            lists.spans.push(span);
            Some(())
        })?;
        Some(Self { rows: Some(lists.spans.len()), ..lists })
    }

    fn append(&mut self, input: Input, list: &Bound<'_, PyAny>) -> Option<Range<usize>> {
        let first = self.dividends.len() + self.points.len();
        for_each(list, |item| {
            pair(item).map(|[time, value]| match input {
                Input::Dividends => self.dividends.push(Dividend { time, amount: value }),
                _ => self.points.push(Point { time, value }),
            })
        })?;
        Some(first..self.dividends.len() + self.points.len())
    }

    /// Gives a market the list at a place.
    #[inline(always)]
    pub fn put<'a>(&'a self, input: Input, place: usize, market: &mut Market<'a>) {
        let span = self.spans[place].clone();
        match market.points_mut(input) {
            Some(points) => *points = &self.points[span],
            None => market.dividends = &self.dividends[span],
        }
    }
}
