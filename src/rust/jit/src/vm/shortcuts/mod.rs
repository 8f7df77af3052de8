//! Quicker ways to the results of some of base R's closures.
//!
//! A shortcut runs in the closure's own frame, as its first instruction. It forces arguments only as
//! the closure itself would, and has no other effect until it has its result. So it may decline at any
//! point, and the closure's bytecode then runs as if nothing had happened.

mod calendar;
mod call;
mod callees;
mod classed;
mod column;
mod frames;
mod functions;
mod generics;
mod groups;
mod handlers;
mod positions;
mod table;
mod text;
mod vectors;
mod words;

use std::cell::Cell;

use super::lookup::{stored_in, value_of};
use super::primitives::{Halt, OrDecline, Try};
use super::value::Value;
use super::{Flow, Vm, world};
use crate::r::{self, Attempt, Sexp, ffi, kind, layout};
use call::Call;

/// R 4.7.0. The shortcuts have been compared with the closures of earlier versions only.
const FIRST_UNKNOWN_R: i32 = 4 << 16 | 7 << 8;

pub struct Shortcut {
    name: &'static str,
    /// The closure's parameters, in the order that `run` takes them to have. More may follow.
    parameters: &'static str,
    /// The other closures of base R whose work it does.
    stands_for: &'static str,
    run: fn(&mut Call) -> Try<Value>,
}

/// A shortcut, and what it relies on.
pub struct Guarded {
    shortcut: &'static Shortcut,
    /// Base R's variables, each of which holds the promise that loads it until `trace()` replaces that.
    originals: Vec<Sexp>,
    checked: Cell<u64>,
}

impl Guarded {
    pub fn of(closure: Sexp) -> Attempt<Option<Self>> {
        thread_local! {
            static NAMES: Vec<Option<Sexp>> = table::SHORTCUTS.iter().map(|row| r::symbol(row.name).ok()).collect();
        }
        let is_it =
            |name: &Option<Sexp>| name.is_some_and(|name| value_of(name) == Value::object(closure));
        let index = (closure.environment() == ffi::R_BaseNamespace
            && ffi::rbc_r_version() < FIRST_UNKNOWN_R)
            .then(|| NAMES.with(|names| names.iter().position(is_it)));
        let Some(shortcut) = index.flatten().map(|index| &table::SHORTCUTS[index]) else {
            return Ok(None);
        };
        let mut formals = closure.formals().cells().map(|cell| cell.tag().name());
        if !shortcut
            .parameters
            .split_whitespace()
            .all(|name| formals.next().is_some_and(|own| own == name))
        {
            return Ok(None);
        }
        words::prepare()?;
        let names = [shortcut.name]
            .into_iter()
            .chain(shortcut.stands_for.split_whitespace());
        let mut originals = names.map(r::symbol).collect::<Attempt<Vec<_>>>()?;
        // Which closures there are depends on the version of R.
        originals.retain(|name| {
            !matches!(name.cdr().kind(), kind::BUILTIN | kind::SPECIAL)
                && name.cdr() != ffi::R_UnboundValue
        });
        Ok(Some(Self {
            shortcut,
            originals,
            checked: Cell::new(0),
        }))
    }

    #[inline]
    fn holds(&self) -> bool {
        let stamp = world().heap.stamp(false);
        if self.checked.get() != stamp && self.originals.iter().copied().all(is_original) {
            self.checked.set(stamp);
        }
        self.checked.get() == stamp
    }
}

/// Whether a variable of base R has the closure that it started with, and that is not being debugged.
#[inline]
fn is_original(name: Sexp) -> bool {
    let is_watched = |closure: Sexp| {
        closure.kind() == kind::CLOSURE
            && closure.has(layout::DEBUG | layout::TRACE | layout::SPARE)
    };
    stored_in(name).is_some_and(|held| held.kind() == kind::PROMISE && !is_watched(held.car()))
}

impl Vm {
    pub(super) fn shortcut(&mut self) -> Flow {
        let frame = self.frame;
        let guarded = frame
            .code
            .shortcut
            .as_ref()
            .expect("only such code has the instruction");
        if !frame.is_called() || frame.enclosure != ffi::R_BaseNamespace || !guarded.holds() {
            return Ok(());
        }
        r::set_visible(true);
        match (guarded.shortcut.run)(&mut Call::new(self)) {
            Ok(result) => {
                frame
                    .family
                    .inspect(|family| family.shortcuts.update(|count| count + 1));
                self.leave_with(result.retained())
            }
            Err(Halt::Declined | Halt::Forcing) => Ok(()),
            Err(Halt::Stop(stop)) => Err(stop),
        }
    }
}
