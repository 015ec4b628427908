//! Making, inspecting and freeing engines.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::sync::Arc;

use super::bsnn_status;
use super::pointers::{array, required, single, text};
use crate::{Engine, Error, Family, LoadError, Model, SolverUse};

/// Use the solvers wherever no network is certified. This is the default.
pub const BSNN_SOLVER_WHEN_NEEDED: u32 = 1;
/// Use the solvers in place of the networks: to audit an answer, or keep one method across bumps.
pub const BSNN_SOLVER_ALWAYS: u32 = 2;
/// Use no solver, for a hard bound on latency: a query that needs one gets BSNN_ERROR_SOLVER_FORBIDDEN.
pub const BSNN_SOLVER_NEVER: u32 = 3;

/// Answers queries. It never changes once made, and is safe from any number of threads.
pub struct bsnn_engine {
    pub(super) engine: Engine,
    /// Kept here so that callers need not free them.
    texts: Vec<Texts>,
}

impl bsnn_engine {
    /// Those of the model of a family, or of a user's model of this name.
    pub(super) fn texts(&self, name: &CStr) -> Result<&Texts, Error> {
        let name = name.to_str().unwrap_or_default();
        let lack =
            if Family::named(name).is_some() { Error::NoModel } else { Error::InvalidArgument };
        self.texts.iter().find(|texts| texts.name == name).ok_or(lack)
    }
}

/// What there is to say of one model.
pub(super) struct Texts {
    name: String,
    pub parameters: Vec<CString>,
    checksum: CString,
    description: CString,
    /// The message of each error that leaves a range of its box.
    refusals: Vec<(Error, CString)>,
}

thread_local! {
    static LOAD_ERROR: RefCell<CString> = RefCell::default();
}

fn boxed(engine: Engine) -> *mut bsnn_engine {
    let describe = |model: &Model| {
        let text = |text: String| CString::new(text).unwrap_or_default();
        let ranged = Error::all().filter(|error| model.problem().range_of(*error).is_some());
        Texts {
            name: model.name().into(),
            parameters: model
                .dynamics()
                .iter()
                .flat_map(|own| &own.names)
                .cloned()
                .map(text)
                .collect(),
            checksum: text(model.checksum().into()),
            description: text(model.to_json()),
            refusals: ranged
                .map(|error| (error, text(engine.explain(model.family(), error))))
                .collect(),
        }
    };
    let texts = crate::in_default_float_mode(|| {
        let shipped = Family::SHIPPED.into_iter().filter_map(|family| engine.model(family));
        shipped.chain(engine.own_models()).map(describe).collect()
    });
    Box::into_raw(Box::new(bsnn_engine { engine, texts }))
}

/// A new engine with the model, or the failure's status with its message left for `bsnn_load_error`.
fn with_loaded(
    base: &bsnn_engine,
    source: &str,
    loaded: Result<impl Into<Arc<Model>>, LoadError>,
) -> Result<*mut bsnn_engine, Error> {
    let message = loaded
        .as_ref()
        .err()
        .map_or(String::new(), |error| format!("{source}{error}").replace('\0', " "));
    LOAD_ERROR.set(CString::new(message).unwrap_or_default());
    match loaded {
        Ok(model) => Ok(boxed(base.engine.with_model(model))),
        Err(LoadError::Unreadable(_)) => Err(Error::ModelUnreadable),
        Err(LoadError::NoModelFiles) => Err(Error::NoModelFiles),
        Err(_) => Err(Error::ModelRefused),
    }
}

/// Makes an engine with the shipped models. European Black-Scholes is served by its closed form.
#[cfg(feature = "shipped-models")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_engine_new(out: *mut *mut bsnn_engine) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe { single(out, || Ok(boxed(Engine::new()))) }
}

/// Makes an engine like `engine`, but with the model at `path` (UTF-8) answering for its family, or if it is
/// of your own, for its name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_engine_with_model(
    engine: *const bsnn_engine,
    path: *const c_char,
    out: *mut *mut bsnn_engine,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        single(out, || {
            let (base, path) = (required(engine)?, text(path)?.to_string_lossy());
            with_loaded(base, &format!("{path}: "), Model::open(&*path))
        })
    }
}

/// The same for a model file that is already in memory. The bytes are not kept.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_engine_with_model_bytes(
    engine: *const bsnn_engine,
    bytes: *const u8,
    size: usize,
    out: *mut *mut bsnn_engine,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        single(out, || with_loaded(required(engine)?, "", Model::from_bytes(array(bytes, size)?)))
    }
}

/// The same for the compiled-in model of a family: "european" turns on the European network.
#[cfg(feature = "shipped-models")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_engine_with_shipped_model(
    engine: *const bsnn_engine,
    family: *const c_char,
    out: *mut *mut bsnn_engine,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        single(out, || {
            let (base, name) = (required(engine)?, text(family)?.to_string_lossy());
            let unknown = |why: String| LoadError::Unreadable(std::io::Error::other(why));
            with_loaded(base, "", Model::shipped_named(&name).map_err(unknown))
        })
    }
}

/// Makes an engine like `engine`, but with one of the BSNN_SOLVER_ settings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_engine_with_solver(
    engine: *const bsnn_engine,
    setting: u32,
    out: *mut *mut bsnn_engine,
) -> bsnn_status {
    let solver_use = match setting {
        BSNN_SOLVER_WHEN_NEEDED => Ok(SolverUse::WhenNeeded),
        BSNN_SOLVER_ALWAYS => Ok(SolverUse::Always),
        BSNN_SOLVER_NEVER => Ok(SolverUse::Never),
        _ => Err(Error::InvalidArgument),
    };
    // SAFETY: by the contract in bsnn.h.
    unsafe { single(out, || Ok(boxed(required(engine)?.engine.with_solver_use(solver_use?)))) }
}

/// Makes an engine like `engine`, but with the lattice and the grid from 1 to 8 times as fine, to
/// audit an answer. Their time grows with the cube of that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_engine_with_refinement(
    engine: *const bsnn_engine,
    refinement: u32,
    out: *mut *mut bsnn_engine,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe {
        single(out, || required(engine)?.engine.with_refinement(refinement as usize).map(boxed))
    }
}

/// Frees an engine, or does nothing for NULL. Engines made from it stay valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_engine_free(engine: *mut bsnn_engine) {
    if !engine.is_null() {
        // SAFETY: it came from `boxed`, and the caller frees it once.
        drop(unsafe { Box::from_raw(engine) });
    }
}

/// The full message of this thread's last load, or "" if that worked. It is valid until the thread's next load.
#[unsafe(no_mangle)]
pub extern "C" fn bsnn_load_error() -> *const c_char {
    LOAD_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

unsafe fn model_text(
    engine: *const bsnn_engine,
    family: *const c_char,
    which: impl FnOnce(&Texts) -> &CStr,
    out: *mut *const c_char,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe { single(out, || Ok(which(required(engine)?.texts(text(family)?)?).as_ptr())) }
}

/// The SHA-256 of the engine's model of a family, such as "american", or of your own of this name.
/// The engine owns the string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_model_checksum(
    engine: *const bsnn_engine,
    family: *const c_char,
    out: *mut *const c_char,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe { model_text(engine, family, |texts| &texts.checksum, out) }
}

/// That model's certificate, box, checksum and training config, as JSON. The engine owns the string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_model_certificate(
    engine: *const bsnn_engine,
    family: *const c_char,
    out: *mut *const c_char,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h.
    unsafe { model_text(engine, family, |texts| &texts.description, out) }
}

/// bsnn_status_text, but if the engine's policy of this family, such as "hedging" or "log_utility", refused
/// an input, with the range that it covers. The engine owns the string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bsnn_explain(
    engine: *const bsnn_engine,
    family: *const c_char,
    status: bsnn_status,
    out: *mut *const c_char,
) -> bsnn_status {
    // SAFETY: by the contract in bsnn.h. The status's own text is static.
    unsafe {
        model_text(
            engine,
            family,
            |texts| {
                let ranged = texts.refusals.iter().find(|(error, _)| *error as u32 == status);
                ranged.map_or(CStr::from_ptr(super::bsnn_status_text(status)), |(_, text)| text)
            },
            out,
        )
    }
}
