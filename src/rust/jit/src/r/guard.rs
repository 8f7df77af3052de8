//! Calls into R that may jump. `src/attempts.c` is the part that a jump crosses.

use std::ops::Deref;

use super::{Sexp, ffi, kind, layout, session};

/// The outcome of something that R may leave by an error, an interrupt or a `return()`.
pub type Attempt<T> = Result<T, Jump>;

/// A long jump that was stopped short. The `.Call` entry resumes it once Rust has returned.
#[derive(Debug)]
pub struct Jump(Protected);

/// An object that R keeps until this is dropped.
#[derive(Debug)]
pub struct Protected(Sexp);

type Function = unsafe extern "C" fn();

/// C's `struct attempt`.
#[repr(C)]
struct Call {
    function: Function,
    arguments: [u64; 4],
    call_word: usize,
    trap: Option<Sexp>,
}

/// Calls a C function that may jump. An object that it gives is not protected.
///
/// # Safety
/// `function` takes exactly these arguments, each a pointer or an integer. The result means
/// something only if it gives an object.
#[inline]
pub unsafe fn guarded<const N: usize>(function: Function, arguments: [u64; N]) -> Attempt<Sexp> {
    // SAFETY: The caller vouches for the call.
    unsafe { attempt(function, arguments, None) }
}

/// The same for a function without effects, which is given up unheard if it signals any condition.
/// The caller then has R do the work again where the user's handlers and frames are.
///
/// # Safety
/// As for [`guarded`].
pub unsafe fn quietly<const N: usize>(
    function: Function,
    arguments: [u64; N],
) -> Attempt<Option<Sexp>> {
    let session = session();
    let Some(frame) = session.innermost_frame() else {
        return Ok(None);
    };
    let (references, target) = (frame.references(), session.trap_target);
    target.set_car(frame);
    // SAFETY: The caller vouches for the call.
    let outcome = unsafe { attempt(function, arguments, Some(session.trap)) };
    target.set_car(Sexp::null());
    // The handler is garbage, but R would count its reference for ever and never free the frame.
    frame.set_references(references);
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(jump) if jump.is_trapped() => Ok(None),
        Err(jump) => Err(jump),
    }
}

/// Lets R deal with a console's events and check its time limits. Gives the message of an error,
/// which no handler has heard yet.
pub fn process_events() -> Attempt<Option<Protected>> {
    // SAFETY: Neither function takes more than it is given, and R's buffer holds a C string.
    unsafe {
        if session().innermost_frame().is_none() {
            return guarded(ffi::R_ProcessEvents, []).map(|_| None);
        }
        if quietly(ffi::R_ProcessEvents, [])?.is_some() {
            return Ok(None);
        }
        let message = guarded(ffi::Rf_mkString, [ffi::R_curErrorBuf() as u64])?;
        Ok(Some(Protected::new(message)))
    }
}

/// # Safety
/// As for [`guarded`].
#[inline]
unsafe fn attempt<const N: usize>(
    function: Function,
    arguments: [u64; N],
    trap: Option<Sexp>,
) -> Attempt<Sexp> {
    let mut call = Call {
        function,
        arguments: [0; 4],
        call_word: session().call_word(),
        trap,
    };
    call.arguments[..N].copy_from_slice(&arguments);
    let (words, mut result) = ([&raw const call as usize, 0, 0, 0], 0);
    // SAFETY: The shim reads four words and writes one; the caller vouches for the call.
    match unsafe { ffi::rbc_guarded(ffi::rbc_attempt, words.as_ptr(), &mut result) } {
        None => Ok(Sexp::from_word(result as u64)),
        Some(token) => Err(Jump(Protected::new(token))),
    }
}

impl Jump {
    /// The token for `R_ContinueUnwind()`. Nothing protects it once this returns.
    pub fn into_token(self) -> Sexp {
        *self.0
    }

    /// What the jump is carrying to its target.
    pub fn value(&self) -> Sexp {
        Sexp::from_word(self.0.read(layout::CAR))
    }

    /// Whether the jump carries the record of the trap's handler, which is NULL.
    fn is_trapped(&self) -> bool {
        let record = self.value();
        record.kind() == kind::LIST && record.items().get(2) == Some(&Sexp::null())
    }
}

impl Protected {
    pub fn new(value: Sexp) -> Self {
        // SAFETY: The one cell that this takes comes from R's reserve if memory is short.
        unsafe { ffi::R_PreserveObject(value) };
        Self(value)
    }
}

impl Deref for Protected {
    type Target = Sexp;

    fn deref(&self) -> &Sexp {
        &self.0
    }
}

impl Drop for Protected {
    fn drop(&mut self) {
        // SAFETY: `new` preserved it.
        unsafe { ffi::R_ReleaseObject(self.0) }
    }
}
