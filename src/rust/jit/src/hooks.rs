//! The routines that patched bytecode calls.

use std::cell::Cell;

use crate::code::{HOOK_ARGUMENTS, Selector, Unit, patched};
use crate::family::{handle_in, unit_of};
use crate::r::{self, Attempt, ForState, Sexp, ffi, kind};
use crate::region::{Outcome, Region, RegionKind};
use crate::{Failure, report, resume};

/// With `strict = TRUE`, a loop that R has had to run this many passes of is an error.
const HOT_PASSES: u64 = 100;

/// A call site is given up if this many twins in a row lead to no native code, unless its callee
/// has yet to be compiled.
const IDLE_TWINS: u64 = 200;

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
    let (selector, value) = match region.enter(environment, for_state)? {
        Outcome::Off if unit.family.is_strict && region.kind == RegionKind::Loop => {
            insist(region)?;
            (Selector::HEADER, Sexp::null())
        }
        Outcome::Off => (Selector::OFF, Sexp::null()),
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

fn insist(region: &Region) -> Result<(), Failure> {
    if region.record.visits.get() < HOT_PASSES {
        return Ok(());
    }
    let line = region.unit.line_at(region.range.end - 1);
    let place = line.map_or_else(String::new, |line| format!(" on line {line}"));
    let (name, reason) = (region.unit.name.borrow(), region.record.reason());
    let message = format!("the loop{place} in `{name}` cannot run natively: {reason}");
    Err(Failure::Error(diagnostic::Error::runtime(message)))
}

/// Replaces the function of the open call with one that can enter native code. The flag is cleared
/// if that does not pay.
///
/// # Safety
/// R's VM is running a twin's hook.
pub unsafe fn twin(handle: Sexp, name: Sexp, flag: Sexp) -> Result<Sexp, Failure> {
    thread_local! {
        /// Native entries when the latest twin was made, and how many have been made since one.
        static IDLE: Cell<(u64, u64)> = const { Cell::new((0, 0)) };
    }
    let caller = unit_of(handle)?.ok_or_else(Failure::damaged)?;
    // SAFETY: The routine and its three arguments are on top of the call.
    let function = unsafe { r::open_function(4) };
    let (entries, (entries_before, idle)) = (caller.family.native_entries.get(), IDLE.get());
    let idle = if entries == entries_before {
        idle + 1
    } else {
        0
    };
    IDLE.set((entries, idle % IDLE_TWINS));
    match twin_of(caller, function, name, idle == IDLE_TWINS)? {
        // SAFETY: As above. The VM counts the entry's reference only once the call begins.
        Some(twin) => unsafe { r::set_open_function(4, twin) },
        None => flag.slice_mut()[0] = Selector::OFF,
    }
    Ok(Sexp::null())
}

fn twin_of(
    caller: &'static Unit,
    function: Sexp,
    name: Sexp,
    is_idle: bool,
) -> Attempt<Option<Sexp>> {
    if function.kind() != kind::CLOSURE
        || handle_in(function.body()).is_some()
        || !(caller.family.is_users(function) || is_replicate(function))
    {
        return Ok(None);
    }
    let name = if name.is_null() {
        "<anonymous>".into()
    } else {
        name.name()
    };
    let Some(unit) = caller.family.function(function, &name)? else {
        return Ok(None);
    };
    if unit.needs_own_context.is_some()
        || (is_idle && !unit.regions().iter().any(Region::is_warming_up))
        || (unit.regions().iter().all(Region::is_off) && !unit.makes_calls)
    {
        return Ok(None);
    }
    r::with_body(function, patched(unit)?).map(Some)
}

/// It makes a function of its argument, and the twin of that needs a hook in this one.
fn is_replicate(function: Sexp) -> bool {
    let formals = function
        .formals()
        .cells()
        .map(|cell| cell.tag().print_name().bytes());
    function.environment() == ffi::R_BaseNamespace && formals.eq([&b"n"[..], b"expr", b"simplify"])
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

/// Takes a list of a call's cell and its new value.
pub fn set_cell(change: Sexp) -> Sexp {
    if let &[cell, value] = change.items() {
        cell.set_car(value);
    }
    Sexp::null()
}

pub fn restore(record: Sexp, flag: Sexp, witness: Sexp) -> Result<Sexp, Failure> {
    let result = resume::restore(record, take_environment(witness))?;
    flag.slice_mut()[0] = i32::from(result.is_some());
    Ok(result.unwrap_or_else(Sexp::null))
}

/// The rows of the report on patched code; `None` for other code.
pub fn report(code: Sexp) -> Result<Option<Vec<report::Row>>, Failure> {
    let Some(handle) = handle_in(code) else {
        return Ok(None);
    };
    Ok(Some(report::rows(
        unit_of(handle)?.ok_or_else(Failure::damaged)?,
    )))
}

/// A closure's reference would stop R from releasing the frame's variables when it returns.
fn take_environment(witness: Sexp) -> Sexp {
    let environment = witness.environment();
    witness.set_tag(ffi::R_EmptyEnv);
    environment
}
