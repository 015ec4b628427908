//! Every read and write through a caller's pointer. Each function here requires what bsnn.h does: a
//! pointer is NULL, or valid for the stated count throughout the call.

use std::ffi::{CStr, c_char};

use super::{BSNN_OK, bsnn_status, guarded};
use bsnn_core::{Error, ensure};

/// What a failed call leaves in an output.
pub(super) trait Output: Copy {
    const FAILED: Self;
}

impl Output for f64 {
    const FAILED: Self = f64::NAN;
}

impl<T> Output for *const T {
    const FAILED: Self = std::ptr::null();
}

impl<T> Output for *mut T {
    const FAILED: Self = std::ptr::null_mut();
}

#[inline(always)]
pub(super) unsafe fn required<'a, T>(pointer: *const T) -> Result<&'a T, Error> {
    // SAFETY: by the module's contract.
    unsafe { pointer.as_ref() }.ok_or(Error::NullPointer)
}

/// An empty array may be NULL.
#[inline(always)]
pub(super) unsafe fn array<'a, T>(pointer: *const T, count: usize) -> Result<&'a [T], Error> {
    if count == 0 {
        return Ok(&[]);
    }
    ensure(!pointer.is_null(), Error::NullPointer)?;
    ensure(count <= isize::MAX as usize / size_of::<T>(), Error::InvalidArgument)?;
    // SAFETY: not NULL, so valid for `count` by the module's contract.
    Ok(unsafe { std::slice::from_raw_parts(pointer, count) })
}

pub(super) unsafe fn text<'a>(pointer: *const c_char) -> Result<&'a CStr, Error> {
    // SAFETY: not NULL, so terminated by the module's contract.
    unsafe { required(pointer).map(|_| CStr::from_ptr(pointer)) }
}

/// Runs a call with one output.
#[inline(always)]
pub(super) unsafe fn single<T: Output>(
    output: *mut T,
    action: impl FnOnce() -> Result<T, Error>,
) -> bsnn_status {
    if output.is_null() {
        return Error::NullPointer as bsnn_status;
    }
    let result = guarded(action);
    // SAFETY: not NULL, so writable by the module's contract.
    unsafe { output.write(result.unwrap_or(T::FAILED)) };
    result.map_or_else(|error| error as bsnn_status, |_| BSNN_OK)
}

/// The outputs of a batch. They may be uninitialised, so no slice is made of them.
pub(super) struct Outputs<T> {
    count: usize,
    values: *mut T,
    statuses: *mut bsnn_status,
    first_failure: Option<(usize, Error)>,
}

impl<T: Output> Outputs<T> {
    /// Either array may be NULL.
    #[inline(always)]
    pub unsafe fn new(count: usize, values: *mut T, statuses: *mut bsnn_status) -> Self {
        Self { count, values, statuses, first_failure: None }
    }

    /// Runs `action`, and returns the status of the first bad row. If it fails, every row does.
    #[inline(always)]
    pub fn filled_by(mut self, action: impl FnOnce(&mut Self) -> Result<(), Error>) -> bsnn_status {
        if let Err(error) = guarded(|| action(&mut self)) {
            (0..self.count).for_each(|row| self.set(row, Err(error)));
            return error as bsnn_status;
        }
        self.first_failure.map_or(BSNN_OK, |(_, error)| error as bsnn_status)
    }

    #[inline(always)]
    pub fn set(&mut self, row: usize, result: Result<T, Error>) {
        assert!(row < self.count);
        if let Err(error) = result
            && self.first_failure.is_none_or(|(first, _)| row < first)
        {
            self.first_failure = Some((row, error));
        }
        // SAFETY: `new` was given arrays of `count` elements or NULL, and `row` is below that.
        unsafe {
            if !self.values.is_null() {
                self.values.add(row).write(result.unwrap_or(T::FAILED));
            }
            if !self.statuses.is_null() {
                self.statuses
                    .add(row)
                    .write(result.map_or_else(|error| error as bsnn_status, |_| BSNN_OK));
            }
        }
    }
}

impl Output for u32 {
    const FAILED: Self = 0;
}

/// An output with the same number of doubles for each row.
pub(super) struct Matrix {
    values: *mut f64,
    rows: usize,
    width: usize,
}

impl Matrix {
    /// Fills it with NaN.
    pub unsafe fn new(values: *mut f64, rows: usize, width: usize) -> Result<Self, Error> {
        let size =
            rows.checked_mul(width).filter(|size| *size <= isize::MAX as usize / size_of::<f64>());
        ensure(size.ok_or(Error::InvalidArgument)? == 0 || !values.is_null(), Error::NullPointer)?;
        let mut matrix = Self { values, rows, width };
        (0..rows).for_each(|row| matrix.set(row, |_| f64::NAN));
        Ok(matrix)
    }

    #[inline(always)]
    pub fn set(&mut self, row: usize, value: impl Fn(usize) -> f64) {
        assert!(row < self.rows);
        // SAFETY: `new` was given `rows` × `width` doubles.
        (0..self.width).for_each(|column| unsafe {
            self.values.add(row * self.width + column).write(value(column))
        });
    }
}

/// Runs a call with an output for each row.
#[inline(always)]
pub(super) unsafe fn batch<T: Output>(
    count: usize,
    values: *mut T,
    statuses: *mut bsnn_status,
    action: impl FnOnce(&mut Outputs<T>) -> Result<(), Error>,
) -> bsnn_status {
    if count > isize::MAX as usize / size_of::<T>() {
        return Error::InvalidArgument as bsnn_status;
    }
    // SAFETY: by the module's contract.
    let outputs = unsafe { Outputs::new(count, values, statuses) };
    outputs.filled_by(|outputs| {
        ensure(count == 0 || !values.is_null(), Error::NullPointer).and_then(|()| action(outputs))
    })
}
