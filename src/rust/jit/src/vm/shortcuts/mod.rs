//! Quicker ways to the results of some of R's own closures.
//!
//! A shortcut runs in the closure's own frame, as its first instruction. It forces arguments only as
//! the closure itself would, and has no other effect until it has its result. So it may decline at any
//! point, and the closure's bytecode then runs as if nothing had happened.

mod calendar;
mod call;
mod callees;
mod cells;
mod classed;
mod column;
mod formal;
mod formatting;
mod frames;
mod functions;
mod generics;
mod groups;
mod handlers;
mod nearness;
mod output;
mod ownership;
mod packages;
mod positions;
mod retrying;
mod series;
mod sorting;
mod statistics;
mod table;
mod text;
mod totals;
mod vectors;
mod words;

use std::cell::Cell;

use super::formal::classes::first_string;
use super::lookup::{stored_in, value_of};
use super::primitives::{Halt, OrDecline, Try};
use super::value::Value;
use super::{Flow, Vm, world};
use crate::r::{self, Attempt, Sexp, ffi, kind, layout};
use call::Call;
pub use frames::give_up_room;
pub use retrying::Awaited;

/// R 4.7.0. The shortcuts have been compared with the closures of earlier versions only.
pub(super) const FIRST_UNKNOWN_R: i32 = 4 << 16 | 7 << 8;

pub struct Shortcut {
    /// `name`, `package::name`, or for an S4 method `package::generic,class`.
    name: &'static str,
    /// The closure's parameters, in the order that `run` takes them to have. More may follow.
    parameters: &'static str,
    /// The other closures whose work it does.
    stands_for: &'static str,
    run: fn(&mut Call) -> Try<Value>,
}

/// A shortcut, and what it relies on.
pub struct Guarded {
    shortcut: &'static Shortcut,
    home: Sexp,
    /// The bindings of those closures, each of which holds the promise that loads it until `trace()` replaces that.
    originals: Vec<Sexp>,
    checked: Cell<u64>,
}

/// Where the closure of a shortcut is found.
struct Address {
    /// `None` for base.
    package: Option<Sexp>,
    name: Sexp,
    class: Option<&'static str>,
}

impl Shortcut {
    fn fits(&self, closure: Sexp) -> bool {
        let mut formals = closure.formals().cells().map(|cell| cell.tag().name());
        let mut parameters = self.parameters.split_whitespace();
        parameters.all(|name| formals.next().is_some_and(|own| own == name))
    }
}

impl Address {
    fn of(row: &Shortcut) -> Attempt<Self> {
        let (package, name) = row.name.split_once("::").unzip();
        let (generic, class) = name.and_then(|name| name.split_once(',')).unzip();
        Ok(Self {
            package: package.map(r::symbol).transpose()?,
            name: r::symbol(generic.or(name).unwrap_or(row.name))?,
            class,
        })
    }

    fn has(&self, closure: Sexp) -> bool {
        let (home, symbols) = (closure.environment(), &world().symbols);
        let variable =
            |environment: Sexp, name| value_of(environment.binding(name)?.cell()).as_object();
        let attribute = |name| first_string(Value::of(closure.attribute(name)));
        let namespace = self.package.map_or(Some(ffi::R_BaseNamespace), |name| {
            variable(ffi::R_NamespaceRegistry, name)
        });
        namespace == Some(home)
            && match self.class {
                None => variable(home, self.name) == Some(closure),
                Some(class) => {
                    attribute(symbols.generic) == Some(self.name.print_name())
                        && attribute(symbols.defined_for)
                            .is_some_and(|own| own.bytes() == class.as_bytes())
                }
            }
    }
}

impl Guarded {
    pub fn of(closure: Sexp) -> Attempt<Option<Self>> {
        thread_local! {
            static ADDRESSES: Vec<Option<Address>> = table::SHORTCUTS.iter().map(|row| Address::of(row).ok()).collect();
        }
        let home = closure.environment();
        let is_it = |address: &Option<Address>| {
            address.as_ref().is_some_and(|address| address.has(closure))
        };
        let may_have = (home.has(layout::LOCKED) || home == ffi::R_BaseNamespace)
            && ffi::rbc_r_version() < FIRST_UNKNOWN_R;
        let index = may_have.then(|| ADDRESSES.with(|addresses| addresses.iter().position(is_it)));
        let shortcut = match index {
            Some(Some(index)) => &table::SHORTCUTS[index],
            Some(None) if home != ffi::R_BaseNamespace => return packages::guarded(closure),
            _ => return Ok(None),
        };
        if !shortcut.fits(closure) {
            return Ok(None);
        }
        words::prepare()?;
        let names = shortcut
            .name
            .rsplit("::")
            .take(1)
            .chain(shortcut.stands_for.split_whitespace());
        let names = names.map(r::symbol).collect::<Attempt<Vec<_>>>()?;
        // Which closures there are depends on the version of R.
        let homes = [home, ffi::R_BaseNamespace];
        let originals = names
            .into_iter()
            .filter_map(|name| homes.iter().find_map(|home| home.binding(name)));
        let is_primitive = |cell: Sexp| {
            stored_in(cell).is_some_and(|held| matches!(held.kind(), kind::BUILTIN | kind::SPECIAL))
        };
        let originals = originals
            .map(r::Binding::cell)
            .filter(|&cell| !is_primitive(cell))
            .collect();
        Ok(Some(Self {
            shortcut,
            home,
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

/// Whether a variable of one of R's namespaces has the closure that it started with, and that is not being debugged.
#[inline]
pub fn is_original(name: Sexp) -> bool {
    let is_watched = |closure: Sexp| {
        closure.kind() == kind::CLOSURE
            && closure.has(layout::DEBUG | layout::TRACE | layout::DEBUG_ONCE)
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
        if !frame.is_called() || frame.enclosure != guarded.home || !guarded.holds() {
            return Ok(());
        }
        r::set_visible(true);
        let mut call = Call::new(self);
        match (guarded.shortcut.run)(&mut call) {
            Ok(result) => self.end_shortcut(result),
            Err(Halt::Declined)
                if let Some(argument) = call.lacking
                    && r::session().homes().contains(&guarded.home) =>
            {
                self.await_argument(argument);
                Ok(())
            }
            Err(Halt::Declined | Halt::Forcing) => Ok(()),
            Err(Halt::Stop(stop)) => Err(stop),
        }
    }

    pub(super) fn end_shortcut(&mut self, result: Value) -> Flow {
        self.count_shortcut();
        self.leave_with(result.retained())
    }

    pub(super) fn count_shortcut(&self) {
        let family = self.frame.family;
        family.inspect(|family| family.shortcuts.update(|count| count + 1));
    }
}
