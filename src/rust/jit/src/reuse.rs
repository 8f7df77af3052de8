//! Code that arrives again: a block that `with_jit()` or the switch has run before, or another copy of a saved
//! function. The latest few are kept, with their machine code.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::mem::ManuallyDrop;

use crate::code::{Unit, entry};
use crate::family::Family;
use crate::r::{self, Attempt, Content, Protected, Sexp, kind};
use crate::surroundings::{Surroundings, base_names};

const MOST_KEPT: usize = 32;

struct Kept {
    key: Key,
    unit: &'static Unit,
    _anchor: Protected,
}

enum Key {
    /// The family keeps the source.
    Block(Sexp, Owner, Vec<Sexp>, Surroundings),
    /// A handle's record, as R serializes it.
    Saved(Vec<u8>),
}

thread_local! {
    /// The latest to be used is first. R has gone by the time that a thread's variables are dropped.
    static KEPT: ManuallyDrop<RefCell<VecDeque<Kept>>> =
        const { ManuallyDrop::new(RefCell::new(VecDeque::new())) };
}

/// Whom a block is compiled for.
#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Itself { is_strict: bool },
    Switch,
}

/// Has the promise that is a function's first argument run its code in rbc, and gives the entry for
/// that. `None` if it has its value already, or cannot be compiled.
pub fn take_argument(frame: Sexp, is_strict: bool) -> Attempt<Option<Sexp>> {
    let mut content = r::Binding::of_cell(frame.car()).content();
    // An argument that has come through `...` is a promise of a promise.
    while let Content::Unforced(promise) = content {
        if promise.body().kind() == kind::PROMISE {
            content = Content::of_promise(promise.body());
            continue;
        }
        let (source, environment) = (promise.body().expression(), promise.environment());
        let entry = block(source, environment, Owner::Itself { is_strict })?;
        return Ok(entry.inspect(|&entry| promise.set_cdr(entry)));
    }
    Ok(None)
}

/// The entry of a block that runs in `environment` as a promise would; `None` if it cannot be
/// compiled.
pub fn block(source: Sexp, environment: Sexp, owner: Owner) -> Attempt<Option<Sexp>> {
    let known = find(|kept| {
        matches!(&kept.key, Key::Block(known, known_owner, names, surroundings)
            if (*known, *known_owner) == (source, owner)
                && *surroundings == Surroundings::of_eval(environment, names))
    });
    if let Some(unit) = known {
        return entry(unit).map(Some);
    }
    let call = r::session().call("compile_block", &[source, environment])?;
    let constants = (call.kind() == kind::BYTECODE).then(|| call.cdr().items());
    let mut constants = constants.into_iter().flatten();
    let Some(&promise) = constants.find(|constant| constant.kind() == kind::BYTECODE) else {
        return Ok(None);
    };
    let (family, _anchor) = match owner {
        Owner::Itself { is_strict } => Family::new(is_strict, None)?,
        Owner::Switch => crate::switch::family().map(|it| (it, Protected::new(it.anchor)))?,
    };
    family.add_home(environment)?;
    let Some(unit) = family.code(promise, "<top level>")? else {
        return Ok(None);
    };
    let names = base_names([source])?;
    let surroundings = Surroundings::of_eval(environment, &names);
    keep(
        Key::Block(family.keep(source)?, owner, names, surroundings),
        unit,
    );
    entry(unit).map(Some)
}

/// The unit that an equal record has been given, or else the one that `make` gives.
pub fn saved(
    record: Sexp,
    make: impl FnOnce() -> Attempt<Option<&'static Unit>>,
) -> Attempt<Option<&'static Unit>> {
    let bytes = r::session().call("fingerprint", &[record])?;
    if bytes.kind() != kind::RAW {
        return make();
    }
    let known = find(|kept| matches!(&kept.key, Key::Saved(known) if known == bytes.bytes()));
    if known.is_some() {
        return Ok(known);
    }
    Ok(make()?.inspect(|unit| keep(Key::Saved(bytes.bytes().to_vec()), unit)))
}

/// A family that has met ever new functions is let go before it would give up compiling.
fn find(fits: impl Fn(&Kept) -> bool) -> Option<&'static Unit> {
    KEPT.with(|kept| {
        let mut kept = kept.borrow_mut();
        let index = kept.iter().position(fits)?;
        let found = kept
            .remove(index)
            .filter(|found| found.unit.family.is_shared.get() || !found.unit.family.is_worn())?;
        let unit = found.unit;
        kept.push_front(found);
        Some(unit)
    })
}

fn keep(key: Key, unit: &'static Unit) {
    let _anchor = Protected::new(unit.family.anchor);
    KEPT.with(|kept| {
        let mut kept = kept.borrow_mut();
        kept.push_front(Kept { key, unit, _anchor });
        kept.truncate(MOST_KEPT);
    });
}
