//! How control crosses between R and Rust. `src/boundary.c` is the other half.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use diagnostic::{Error, Result};
use extendr_api::Robj;

use super::{
    NA_INTEGER, Owned, Sexp, SexpType, ffi, list, record, scalar, set_class, string, strings,
};

thread_local! {
    /// The jump that the current entry has caught and must resume.
    static JUMP: Cell<Option<Owned>> = const { Cell::new(None) };
}

/// Whether `JUMP` holds one. Every entry asks, and this is much quicker to read.
static HAS_JUMP: AtomicBool = AtomicBool::new(false);

/// The last panic's message and place, from any thread.
static PANIC: Mutex<String> = Mutex::new(String::new());

/// What an entry has R do in place of returning.
enum Failure {
    /// Resume the jump that this token stands for.
    Jump(Owned),
    /// Signal the error that has these fields.
    Error(Owned),
}

/// A number as the result of a raw entry. C makes it into an object once Rust has returned, which needs no
/// guard against a jump.
#[derive(Clone, Copy)]
pub enum Unboxed {
    Integer(i32),
    Double(f64),
}

impl From<Unboxed> for Sexp {
    #[inline]
    fn from(returned: Unboxed) -> Self {
        let (kind, number) = match returned {
            Unboxed::Integer(number) => (SexpType::INTSXP, number.into()),
            Unboxed::Double(number) => (SexpType::REALSXP, number),
        };
        // SAFETY: This only notes the number.
        unsafe { ffi::rbc_return_number(kind as i32, number) };
        Self::null()
    }
}

/// Runs the body of an `#[extendr]` entry. A failure is returned as a value, for R's `unwrap()`:
/// extendr's own way would lose an error's class, and pass its text to `Rf_error` as a format.
pub fn reply<T: Into<Robj>>(body: impl FnOnce() -> Result<T>) -> Robj {
    attempt(|| body().map(T::into))
        .unwrap_or_else(|(Failure::Jump(value) | Failure::Error(value))| value.into())
}

/// Runs the body of a raw entry. Once the entry has returned, C acts on any failure.
#[inline]
pub fn enter<T: Into<Sexp>>(body: impl FnOnce() -> Result<T>) -> Sexp {
    attempt(body).map_or_else(fail, T::into)
}

#[inline]
fn attempt<T>(body: impl FnOnce() -> Result<T>) -> std::result::Result<T, Failure> {
    // Clean-up after a jump may call R, and R may call another entry.
    let outer_jump = HAS_JUMP.load(Relaxed).then(|| replace_jump(None));
    match shield(body) {
        Ok(value) if outer_jump.is_none() && !HAS_JUMP.load(Relaxed) => Ok(value),
        result => {
            let result = result.map_err(|error| failure(&error));
            replace_jump(outer_jump.flatten()).map_or(result, |token| Err(Failure::Jump(token)))
        }
    }
}

#[cold]
fn replace_jump(token: Option<Owned>) -> Option<Owned> {
    HAS_JUMP.store(token.is_some(), Relaxed);
    JUMP.replace(token)
}

/// Turns a panic into an error. Use it in each helper that generated code or R's collector calls.
#[inline]
pub fn shield<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|_| {
        let cause = PANIC.lock().map(|text| text.clone()).unwrap_or_default();
        Err(Error::internal(format!(
            "rbc has a bug; please report it: {cause}"
        )))
    })
}

/// Calls a C function that may jump. If it does, this returns [`Error::unwind`], and
/// the entry resumes the jump. A `SEXP` result is not protected.
///
/// # Safety
/// `function` takes exactly these arguments, each a pointer or an integer.
#[inline]
pub unsafe fn guarded<const N: usize>(
    function: unsafe extern "C" fn(),
    arguments: [usize; N],
) -> Result<usize> {
    let (mut words, mut result) = ([0; 4], 0);
    words[..N].copy_from_slice(&arguments);
    // SAFETY: The shim reads four words and writes one; the caller vouches for the call.
    match unsafe { ffi::rbc_guarded(function, words.as_ptr(), &mut result) } {
        None => Ok(result),
        Some(token) => Err(resume_later(token)),
    }
}

/// Has the current entry resume the jump that this token stands for.
pub fn resume_later(token: Sexp) -> Error {
    replace_jump(Some(token.own()));
    Error::unwind()
}

#[unsafe(no_mangle)]
extern "C" fn rbc_resume_jump(token: Sexp) -> Sexp {
    fail(Failure::Jump(token.own()))
}

#[cold]
fn failure(error: &Error) -> Failure {
    if let Some(token) = replace_jump(None) {
        return Failure::Jump(token);
    }
    let classed = fields(error).and_then(|it| set_class(*it, &["rbc_failure"]).map(|()| it));
    // If R could not make the fields, it has jumped, and that goes first.
    Failure::Error(classed.unwrap_or_else(|_| Sexp::null().own()))
}

#[cold]
fn fail(failure: Failure) -> Sexp {
    let (Failure::Jump(what) | Failure::Error(what)) = &failure;
    // SAFETY: The entry returns to C without allocating, and C protects `what` first.
    unsafe { ffi::rbc_fail(**what, matches!(failure, Failure::Jump(_)).into()) };
    Sexp::null()
}

/// What R's `signal_error()` makes a condition from.
pub fn fields(error: &Error) -> Result<Owned> {
    let place = error.location.as_ref();
    let others: Result<Vec<_>> = error.others.iter().map(fields).collect();
    record([
        ("kind", string(error.kind.word())?),
        ("message", string(&error.to_string().replace('\0', "\\0"))?),
        ("file", strings(place.and_then(|p| p.file.as_ref()))?),
        ("line", scalar(place.map_or(NA_INTEGER, |p| p.line as i32))?),
        (
            "column",
            scalar(place.map_or(NA_INTEGER, |p| p.column as i32))?,
        ),
        ("call_stack", strings(error.call_stack.iter())?),
        ("others", list(others?)?),
    ])
}

#[unsafe(no_mangle)]
extern "C" fn rbc_start_rust() {
    unsafe extern "C" {
        #[cfg_attr(windows, link_name = "UserBreak")]
        static mut R_interrupts_pending: std::ffi::c_int;
    }

    super::owned::add_slots();
    // SAFETY: It is one of R's global variables.
    unsafe { native::watch_for_interrupts(&raw mut R_interrupts_pending) };
    // The hook belongs to this library's own copy of Rust's runtime.
    std::panic::set_hook(Box::new(|panic| {
        if let Ok(mut text) = PANIC.lock() {
            *text = panic.to_string();
        }
    }));
}
