//! How control crosses between R and Rust. `src/boundary.c` is the other half.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use diagnostic::{Error, Result};

use super::{NA_INTEGER, Owned, Sexp, ffi, list, record, scalar, string, strings};

thread_local! {
    /// The jump that the current entry has caught and must resume.
    static JUMP: Cell<Option<Owned>> = const { Cell::new(None) };
}

/// The last panic's message and place, from any thread.
static PANIC: Mutex<String> = Mutex::new(String::new());

/// Runs the body of a `.Call` entry. Once the entry has returned, C resumes any jump that
/// [`guarded`] caught, or else has R signal the body's error.
#[inline]
pub fn enter<T: Into<Sexp>>(body: impl FnOnce() -> Result<T>) -> Sexp {
    // Clean-up after a jump may call R, and R may call another entry.
    let outer_jump = JUMP.take();
    let result = match shield(body) {
        Ok(value) => match JUMP.take() {
            None => value.into(),
            Some(jump) => fail(*jump, true),
        },
        Err(error) => report(&error),
    };
    JUMP.set(outer_jump);
    result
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
/// [`enter`] resumes the jump. A `SEXP` result is not protected.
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

/// Has [`enter`] resume the jump that this token stands for.
pub fn resume_later(token: Sexp) -> Error {
    JUMP.set(Some(token.own()));
    Error::unwind()
}

#[cold]
fn report(error: &Error) -> Sexp {
    if let Some(jump) = JUMP.take() {
        return fail(*jump, true);
    }
    match (fields(error), JUMP.take()) {
        (Ok(fields), _) => fail(*fields, false),
        (Err(_), Some(jump)) => fail(*jump, true),
        (Err(_), None) => Sexp::null(),
    }
}

fn fail(what: Sexp, is_jump: bool) -> Sexp {
    // SAFETY: The entry returns to C without allocating, and C protects `what` first.
    unsafe { ffi::rbc_fail(what, is_jump.into()) };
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
