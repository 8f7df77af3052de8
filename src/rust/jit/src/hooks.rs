//! The routines that patched bytecode calls.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::code::{HOOK_ARGUMENTS, Selector, Unit, patched};
use crate::family::{handle_in, unit_of};
use crate::r::{self, Attempt, ForState, Sexp, ffi, kind};
use crate::region::{Outcome, Region, RegionKind, r_runs_alone};
use crate::{Failure, report, resume};

/// With `strict = TRUE`, a loop that R has had to run this many passes of is an error.
const HOT_PASSES: u64 = 100;

/// A call site sleeps for a while if this many twins in a row lead to no native code.
const IDLE_TWINS: u64 = 200;
const IDLE_SLEEP: Duration = Duration::from_millis(40);
/// A twin takes about as long as this many of a region's hooks.
const TWIN_WEIGHT: u64 = 2;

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
    if region.stands_aside() {
        flag.slice_mut()[0] = Selector::HEADER;
        return Ok(Sexp::null());
    }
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
        Outcome::Rest(end) => {
            r::wake_at(flag, end);
            (Selector::OFF, Sexp::null())
        }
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
    let idle = if !r_runs_alone(caller.family, TWIN_WEIGHT) && entries == entries_before {
        idle + 1
    } else {
        0
    };
    IDLE.set((entries, idle % IDLE_TWINS));
    match unit_to_twin(caller, function, name)? {
        None => flag.slice_mut()[0] = Selector::OFF,
        Some(unit) if can_do_without_twin(unit, idle == IDLE_TWINS) => {
            r::wake_at(flag, Instant::now() + IDLE_SLEEP);
            flag.slice_mut()[0] = Selector::OFF;
        }
        // SAFETY: As above. The VM counts the entry's reference only once the call begins.
        Some(unit) => unsafe { r::set_open_function(4, r::with_body(function, patched(unit)?)?) },
    }
    Ok(Sexp::null())
}

/// A call without a twin has no way into native code, however long it turns out to take.
fn can_do_without_twin(unit: &'static Unit, is_idle: bool) -> bool {
    let is_away = |region: &Region| region.is_off() || region.is_resting();
    let is_promising =
        |region: &Region| region.is_warming_up() || region.is_resting_with_potential();
    !unit.regions().iter().any(is_promising)
        && (is_idle || (!unit.makes_calls && unit.regions().iter().all(is_away)))
}

/// The callee's unit, unless it can never enter native code.
fn unit_to_twin(
    caller: &'static Unit,
    function: Sexp,
    name: Sexp,
) -> Attempt<Option<&'static Unit>> {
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
    Ok(caller.family.function(function, &name)?.filter(|&unit| {
        unit.needs_own_context.is_none()
            && (unit.makes_calls || !unit.regions().iter().all(Region::is_off))
    }))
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
