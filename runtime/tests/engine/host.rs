//! The library as a guest. `tests/c/host.c` tries the floating-point modes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bsnn::{Error, OptionType};

use crate::cases::*;

#[test]
fn making_an_engine_leaves_the_panic_hook_alone() {
    static SEEN: AtomicUsize = AtomicUsize::new(0);
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| match panic.payload_as_str() {
        Some("the host's own") => _ = SEEN.fetch_add(1, Ordering::Relaxed),
        _ => usual(panic),
    }));
    let mut engine = std::ptr::null_mut();
    // SAFETY: the pointer is to a live local, and the engine is freed once.
    unsafe {
        assert_eq!(bsnn::ffi::bsnn_engine_new(&mut engine), bsnn::ffi::BSNN_OK);
        bsnn::ffi::bsnn_engine_free(engine);
    }
    assert!(std::panic::catch_unwind(|| panic!("the host's own")).is_err());
    assert_eq!(SEEN.load(Ordering::Relaxed), 1);
}

#[test]
fn an_interrupt_stops_the_solvers_and_leaves_the_formulas() {
    let asked = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&asked);
    let engine = ENGINE.with_interrupt(move || counter.fetch_add(1, Ordering::Relaxed) >= 1);
    let fast = Case::american(OptionType::Put, [36.0, 40.0, 1.0, 0.06, 0.0, 0.2]);
    let slow = fast.clone().paying(&[(0.5, 1.0)]);
    let errors = [&slow, &slow, &fast].map(|case| case.quote(&engine).err());
    assert_eq!(
        (errors, asked.load(Ordering::Relaxed)),
        ([None, Some(Error::Interrupted), None], 2)
    );
}
