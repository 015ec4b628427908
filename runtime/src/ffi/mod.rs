//! The C ABI: pointers, status codes and panics, and no pricing logic. cbindgen writes
//! `include/bsnn.h` from this module, with the conventions in `cbindgen.toml` at its top.

#![allow(unsafe_code, non_camel_case_types)]
#![expect(
    clippy::missing_safety_doc,
    reason = "every function has the contract at the top of bsnn.h"
)]

mod calibration;
mod engines;
mod evaluate;
mod forwards;
mod hedges;
mod heston;
mod own;
mod pointers;
mod policies;
mod prices;

use std::ffi::c_char;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use calibration::*;
pub use engines::*;
pub use evaluate::*;
pub use forwards::*;
pub use hedges::*;
pub use heston::*;
pub use own::*;
pub use policies::*;
pub use prices::*;

use bsnn_core::Error;

/// The result of a call or of one row: BSNN_OK, or a bsnn_error.
pub type bsnn_status = u32;
/// Success.
pub const BSNN_OK: bsnn_status = 0;
/// The version of the ABI that this header describes. It changes only if existing programs would break.
pub const BSNN_ABI_VERSION: u32 = 1;

/// The version of the ABI that the library has, to compare with BSNN_ABI_VERSION.
#[unsafe(no_mangle)]
pub extern "C" fn bsnn_abi_version() -> u32 {
    BSNN_ABI_VERSION
}

/// The library's release, such as "0.1.0". The string is static.
#[unsafe(no_mangle)]
pub extern "C" fn bsnn_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// What a status means. The string is static and never NULL.
#[unsafe(no_mangle)]
pub extern "C" fn bsnn_status_text(status: bsnn_status) -> *const c_char {
    if status == BSNN_OK {
        c"ok"
    } else {
        Error::from_code(status).map_or(c"unknown status", Error::text)
    }
    .as_ptr()
}

/// Runs `action`, turning a panic into an error.
#[inline(always)]
fn guarded<T>(action: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(action)).unwrap_or(Err(Error::Internal))
}
