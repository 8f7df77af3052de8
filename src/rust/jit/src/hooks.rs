//! The routines that hooks call, in the bytecode that R runs for native code.

use crate::code::{HOOK_ARGUMENTS, Selector};
use crate::handle::{handle_in, unit_of};
use crate::profile::{Activity, during};
use crate::r::{self, ForState, Sexp, ffi};
use crate::region::{Admission, Outcome, RegionKind};
use crate::{Failure, report, resume, vm};

/// Enters the region that `flag` is about, and sets the flag to a [`Selector`].
///
/// # Safety
/// R's VM is running a region's hook.
pub unsafe fn enter(handle: Sexp, flag: Sexp, witness: Sexp) -> Result<Sexp, Failure> {
    let environment = take_environment(witness);
    let unit = unit_of(handle)?.ok_or_else(Failure::damaged)?;
    let index = flag.attributes().car().slice::<i32>()[0];
    let region = unit
        .regions()
        .get(index as usize)
        .ok_or_else(Failure::damaged)?;
    if region.record.visits.get() == 0 && region.kind == RegionKind::Function {
        unit.family.add_home(environment)?;
    }
    // SAFETY: The hook of a `for` loop stands just before its STEPFOR.
    let for_state = region
        .is_for_loop()
        .then(|| unsafe { ForState::under(HOOK_ARGUMENTS) });
    let outcome = match region.admit() {
        Admission::Granted => during(Activity::Native, || region.enter(environment, for_state))?,
        Admission::Deferred(_) => Outcome::Header,
        Admission::Forbidden(message) => {
            return Err(Failure::Error(diagnostic::Error::runtime(message)));
        }
        Admission::Never => {
            flag.slice_mut()[0] = Selector::OFF;
            return Ok(Sexp::null());
        }
    };
    let (selector, value) = match outcome {
        Outcome::Header => (Selector::HEADER, Sexp::null()),
        Outcome::Jump(position) => {
            let target = region
                .targets
                .binary_search(&position)
                .map_err(|_| Failure::damaged())?;
            (Selector::TARGETS + target as i32, Sexp::null())
        }
        Outcome::Result {
            value,
            is_visible: true,
        } => (Selector::VISIBLE_RESULT, value),
        Outcome::Result { value, .. } => (Selector::INVISIBLE_RESULT, value),
    };
    flag.slice_mut()[0] = selector;
    Ok(value)
}

/// Replaces the function of the open call with one that enters the VM. The flag is cleared if that
/// does not pay.
///
/// # Safety
/// R's VM is running the hook that redirects a call.
pub unsafe fn redirect(handle: Sexp, name: Sexp, flag: Sexp) -> Result<Sexp, Failure> {
    let family = unit_of(handle)?.ok_or_else(Failure::damaged)?.family;
    // SAFETY: The routine and its three arguments are on top of the call.
    let function = unsafe { r::open_function(4) };
    match vm::entry_of(function, family, name)? {
        None => flag.slice_mut()[0] = Selector::OFF,
        // SAFETY: As above. The VM counts the entry's reference only once the call begins.
        Some(entry) => unsafe { r::set_open_function(4, r::with_body(function, entry)?) },
    }
    Ok(Sexp::null())
}

/// Sets how many elements the innermost `for` loop has taken.
///
/// # Safety
/// R's VM has just started that loop.
pub unsafe fn seek(taken: Sexp) -> Sexp {
    // SAFETY: The routine and its argument are on top of the loop.
    unsafe { ForState::under(2) }.set_position(taken.slice::<i32>()[0].into());
    Sexp::null()
}

/// Takes a list of a call's cell, or a binding, and its new value.
pub fn set_cell(change: Sexp) -> Sexp {
    if let &[cell, value] = change.items() {
        r::Binding::of_cell(cell).store(value);
    }
    Sexp::null()
}

pub fn restore(record: Sexp, flag: Sexp, witness: Sexp) -> Result<Sexp, Failure> {
    let result = resume::restore(record, take_environment(witness))?;
    flag.slice_mut()[0] = i32::from(result.is_some());
    Ok(result.unwrap_or_else(Sexp::null))
}

/// The rows of the report on an entry; `None` for other code.
pub fn report(code: Sexp) -> Result<Option<Vec<report::Row>>, Failure> {
    let Some(handle) = handle_in(code) else {
        return Ok(None);
    };
    Ok(Some(report::rows(
        unit_of(handle)?.ok_or_else(Failure::damaged)?,
    )))
}

/// How many calls have been answered by a shortcut, for the `jit()` that made this entry.
pub fn shortcuts_taken(code: Sexp) -> Result<u64, Failure> {
    let unit = handle_in(code).map(unit_of).transpose()?.flatten();
    Ok(unit.map_or(0, |unit| unit.family.shortcuts.get()))
}

/// A closure's reference would stop R from releasing the frame's variables when it returns.
fn take_environment(witness: Sexp) -> Sexp {
    let environment = witness.environment();
    witness.set_tag(ffi::R_EmptyEnv);
    environment
}
