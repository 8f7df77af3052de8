//! Calls into R that may jump.

use std::ffi::c_void;
use std::mem::MaybeUninit;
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

/// Runs `body`, which may call R. It must own nothing that needs dropping, since a jump skips that.
#[inline]
pub fn guarded<T, F: FnOnce() -> T + Copy>(body: F) -> Attempt<T> {
    unsafe extern "C" fn call<T, F: FnOnce() -> T + Copy>(data: *mut c_void) {
        // SAFETY: `data` is the pair below, which outlives the call.
        let (body, result) = unsafe { &mut *data.cast::<(F, MaybeUninit<T>)>() };
        session().inherit_call();
        result.write(body());
    }
    let mut data = (body, MaybeUninit::<T>::uninit());
    let arguments = [&raw mut data as usize, 0, 0, 0];
    // SAFETY: The shim passes the first word to `call`, which has filled the result if it returns.
    unsafe {
        match ffi::rbc_guarded(call::<T, F>, arguments.as_ptr(), &mut 0) {
            None => Ok(data.1.assume_init()),
            Some(token) => Err(Jump(Protected::new(token))),
        }
    }
}

/// Runs `body`, which has no effects, and gives it up unheard if it signals any condition. The
/// caller then has R do the work again where the user's handlers and frames are.
pub fn quietly<T>(body: impl FnOnce() -> T + Copy) -> Attempt<Option<T>> {
    let session = session();
    let Some(frame) = session.innermost_frame() else {
        return Ok(None);
    };
    let (references, target) = (frame.references(), session.trap_target);
    target.set_car(frame);
    let outcome = guarded(|| {
        // SAFETY: This runs guarded, and a jump restores the flag. The handler is gone once the
        // guard's context ends. An interrupt would not come again, so it has to wait.
        unsafe {
            let suspended = std::ptr::replace(&raw mut ffi::R_interrupts_suspended, 1);
            ffi::Rf_eval(session.trap, ffi::R_BaseEnv);
            let value = body();
            ffi::R_interrupts_suspended = suspended;
            value
        }
    });
    target.set_car(Sexp::null());
    // The handler is garbage, but R would count its reference for ever and never free the frame.
    frame.set_references(references);
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(jump) if jump.is_trapped() => Ok(None),
        Err(jump) => Err(jump),
    }
}

impl Jump {
    /// The token for `R_ContinueUnwind()`, which is no longer protected.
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
