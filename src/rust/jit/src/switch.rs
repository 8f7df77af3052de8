//! `enable_jit()`. The code that it takes over shares a family, so that a callee is compiled once and
//! all compiling has one budget. Its entries stand aside while the switch is off.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;

use crate::code::{Unit, entry};
use crate::family::Family;
use crate::handle::{handle_in, original, unit_of};
use crate::interception;
use crate::r::{self, Attempt, Content, Protected, Sexp, ffi, kind};

/// A family is freed only as a whole, so a new one begins after this many units.
const UNITS_PER_FAMILY: usize = 2000;

thread_local! {
    static IS_ON: Cell<bool> = const { Cell::new(false) };
    /// R has gone by the time that a thread's variables are dropped.
    static FAMILY: ManuallyDrop<RefCell<Option<(&'static Family, Protected)>>> =
        const { ManuallyDrop::new(RefCell::new(None)) };
}

/// `called` is as for [`interception::start`], or NULL to turn the switch off.
pub fn turn(called: Sexp) -> Attempt<()> {
    let is_on = !called.is_null();
    IS_ON.set(is_on);
    match is_on {
        true => interception::start(called)?,
        false => interception::stop()?,
    }
    // R offers only functions that it has not compiled, so this sees to the workspace's other ones.
    let closures: Vec<_> = workspace().map(|found| Protected::new(found.1)).collect();
    for closure in closures.iter().map(|closure| **closure) {
        if is_on && closure.body().kind() == kind::BYTECODE {
            adopt_if_global(closure)?;
        } else if is_on {
            interception::rbc_note_closure(closure);
        } else if !is_jitted(closure.body())? {
            replace_body(closure, original(closure.body()));
        }
    }
    Ok(())
}

/// Whether the unit's entry must leave the work to R.
#[inline]
pub fn has_lapsed(unit: &Unit) -> bool {
    unit.family.is_shared.get() && !IS_ON.get()
}

/// Whether this is an entry that leads into the VM.
pub fn is_jitted(code: Sexp) -> Attempt<bool> {
    let Some(handle) = handle_in(code) else {
        return Ok(false);
    };
    Ok(!unit_of(handle)?.is_some_and(has_lapsed))
}

/// Gives a closure an entry in place, and says whether it has.
pub fn adopt(closure: Sexp, called_as: &str) -> Attempt<bool> {
    let name = name_in_workspace(closure).map_or(called_as.to_owned(), |name| name.name().into());
    let entry = family()?.function(closure, &name)?.map(entry).transpose()?;
    Ok(entry.map(|entry| replace_body(closure, entry)).is_some())
}

/// The same for one that R will not offer, since it has bytecode.
pub fn adopt_if_global(closure: Sexp) -> Attempt<()> {
    let is_users = IS_ON.get() && closure.environment().top_level() == ffi::R_GlobalEnv;
    if is_users && handle_in(closure.body()).is_none() {
        adopt(closure, "<anonymous>")?;
    }
    Ok(())
}

/// Changes a closure for all who refer to it.
pub fn replace_body(closure: Sexp, body: Sexp) {
    // R may be running an entry that only this closure protects. Other bodies live on in their entry.
    if handle_in(closure.body()).is_some() && closure.body() != body {
        std::mem::forget(Protected::new(closure.body()));
    }
    closure.set_cdr(body);
}

/// The global variable that holds this closure. It does not call R.
pub fn name_in_workspace(closure: Sexp) -> Option<Sexp> {
    let found = workspace().find(|found| found.1 == closure);
    found.map(|found| found.0)
}

/// The global variables that hold closures, with their values.
fn workspace() -> impl Iterator<Item = (Sexp, Sexp)> {
    let chains = ffi::R_GlobalEnv.tag().items().iter();
    chains.flat_map(|chain| chain.cells()).filter_map(|cell| {
        match r::Binding::of_cell(cell).content() {
            Content::Value(value) if value.kind() == kind::CLOSURE => Some((cell.tag(), value)),
            _ => None,
        }
    })
}

pub(crate) fn family() -> Attempt<&'static Family> {
    let current = FAMILY.with(|family| family.borrow().as_ref().map(|kept| kept.0));
    if let Some(family) = current.filter(|family| family.unit_count() < UNITS_PER_FAMILY) {
        return Ok(family);
    }
    let (family, anchor) = Family::new(false, None)?;
    family.is_shared.set(true);
    FAMILY.with(|kept| kept.replace(Some((family, anchor))));
    Ok(family)
}
