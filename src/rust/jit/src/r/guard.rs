//! Calls into R that may jump. `src/attempts.c` is the part that a jump crosses.

use std::ops::Deref;

use super::trap::{Trap, handlers_word};
use super::{Sexp, ffi, kind, session, without_finalizers};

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
    handlers_word: usize,
    is_interruptible: std::ffi::c_int,
}

/// Calls a C function that may jump. An object that it gives is not protected.
///
/// # Safety
/// `function` takes exactly these arguments, each a pointer or an integer. The result means
/// something only if it gives an object.
#[inline]
pub unsafe fn guarded<const N: usize>(function: Function, arguments: [u64; N]) -> Attempt<Sexp> {
    // SAFETY: The caller vouches for the call.
    unsafe { attempt(function, arguments, None, false) }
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
    // SAFETY: The caller vouches for the call.
    unsafe { trapping(function, arguments, false) }.map(Result::ok)
}

/// Why [`eval_quietly`] has no value.
pub enum Signal {
    /// R will signal it again when it does the work again.
    Condition,
    /// An interrupt, which is pending once more.
    Interrupt,
    /// The message of a time limit's error. The caller must raise it.
    TimeLimit(Protected),
}

/// [`quietly`] for a protected call, which stops as soon as it would in R. No finalizer runs.
pub fn eval_quietly(call: Sexp) -> Attempt<Result<Sexp, Signal>> {
    // SAFETY: It takes two objects.
    unsafe { call_quietly(ffi::Rf_eval, [call.word(), ffi::R_GlobalEnv.word()]) }
}

/// The same for any C function that gives an object.
///
/// # Safety
/// As for [`guarded`].
pub unsafe fn call_quietly<const N: usize>(
    function: Function,
    arguments: [u64; N],
) -> Attempt<Result<Sexp, Signal>> {
    // SAFETY: The caller vouches for the call.
    let condition = match without_finalizers(|| unsafe { trapping(function, arguments, true) })? {
        Ok(value) => return Ok(Ok(value)),
        Err(None) => return Ok(Err(Signal::Condition)),
        Err(Some(jump)) => jump.value().items()[0],
    };
    if condition.has_class("interrupt") {
        // SAFETY: R has one thread.
        unsafe { ffi::R_interrupts_pending = 1 };
        return Ok(Err(Signal::Interrupt));
    }
    // R makes no object of an error that its C code raises.
    if !condition.is_object() {
        let message = latest_error()?;
        if without_finalizers(|| session().call("is_time_limit", &[*message]))?.slice::<i32>()
            == [1]
        {
            return Ok(Err(Signal::TimeLimit(message)));
        }
    }
    Ok(Err(Signal::Condition))
}

/// Gives the result, or the jump that the trap has started if the call could be made.
///
/// # Safety
/// As for [`guarded`].
unsafe fn trapping<const N: usize>(
    function: Function,
    arguments: [u64; N],
    is_interruptible: bool,
) -> Attempt<Result<Sexp, Option<Jump>>> {
    let Some(frame) = session()
        .innermost_frame()
        .filter(|_| handlers_word().is_some())
    else {
        return Ok(Err(None));
    };
    let trap = Trap::toward(frame)?;
    // SAFETY: The caller vouches for the call.
    let outcome = unsafe { attempt(function, arguments, Some(trap.cell()), is_interruptible) };
    if outcome.is_ok() {
        trap.put_away();
    }
    match outcome {
        Ok(value) => Ok(Ok(value)),
        Err(jump) if jump.is_trapped() => Ok(Err(Some(jump))),
        Err(jump) => Err(jump),
    }
}

fn latest_error() -> Attempt<Protected> {
    // SAFETY: It takes a C string, which R's buffer holds.
    unsafe { guarded(ffi::Rf_mkString, [ffi::R_curErrorBuf() as u64]) }.map(Protected::new)
}

/// Whether R would raise an interrupt if it looked now.
pub fn is_interrupted() -> bool {
    // SAFETY: R has one thread.
    unsafe { ffi::R_interrupts_pending != 0 && ffi::R_interrupts_suspended == 0 }
}

/// Lets R deal with a console's events and check its time limits. Gives the message of an error,
/// which no handler has heard yet.
pub fn process_events() -> Attempt<Option<Protected>> {
    // SAFETY: It takes nothing.
    unsafe {
        if session().innermost_frame().is_none() {
            return guarded(ffi::R_ProcessEvents, []).map(|_| None);
        }
        if without_finalizers(|| quietly(ffi::R_ProcessEvents, []))?.is_some() {
            return Ok(None);
        }
    }
    latest_error().map(Some)
}

/// # Safety
/// As for [`guarded`].
#[inline]
unsafe fn attempt<const N: usize>(
    function: Function,
    arguments: [u64; N],
    trap: Option<Sexp>,
    is_interruptible: bool,
) -> Attempt<Sexp> {
    let mut call = Call {
        function,
        arguments: [0; 4],
        call_word: session().call_word(),
        trap,
        handlers_word: handlers_word().unwrap_or(0),
        is_interruptible: is_interruptible.into(),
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
        Sexp::from_word(self.0.payload())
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
