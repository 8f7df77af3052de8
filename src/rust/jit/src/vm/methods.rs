//! Finding S3 methods, as R does.

use std::cell::Cell;

use super::code::object;
use super::frame::Caller;
use super::lookup::{is_removed, stored_in, value_of};
use super::value::Value;
use super::{Vm, world};
use crate::r::{self, Attempt, Sexp, ffi, kind, layout};

/// The names of methods, by the generic and the class's string. A line is good until a collection.
pub struct Methods {
    lines: Box<[Cell<Option<Line>>; LINES]>,
    found: Box<[Cell<Option<Found>>; FOUND_LINES]>,
}

/// The first binding that a search from a top level has met, until any may have gained the name.
#[derive(Clone, Copy)]
struct Found {
    /// The name, the top level and the generic's home.
    key: [Sexp; 3],
    binding: Option<Sexp>,
    stamp: u64,
}

#[derive(Clone, Copy)]
struct Line {
    prefix: Option<(Sexp, char)>,
    string: Sexp,
    name: Sexp,
    stamp: u64,
}

const LINES: usize = 1024;
const FOUND_LINES: usize = 128;

/// What a search for a method has found.
#[derive(Clone, Copy, PartialEq)]
pub enum Search {
    Nothing,
    Closure {
        function: Sexp,
        name: Sexp,
    },
    /// Only R can finish the search, or call what it finds.
    ForR,
}

impl Methods {
    pub fn new() -> Self {
        Self {
            lines: Box::new([const { Cell::new(None) }; LINES]),
            found: Box::new([const { Cell::new(None) }; FOUND_LINES]),
        }
    }

    /// The symbol `generic.class`. `None` for a class whose text depends on the locale.
    #[inline]
    pub fn name(&self, generic: Sexp, class: Sexp) -> Attempt<Option<Sexp>> {
        self.joined(Some((generic, '.')), class)
    }

    /// The symbol for a string, perhaps after another symbol and a separator.
    #[inline]
    pub fn joined(&self, prefix: Option<(Sexp, char)>, string: Sexp) -> Attempt<Option<Sexp>> {
        match self.known(prefix, string) {
            Some(name) => Ok(Some(name)),
            None if !string.is_ascii() || !(1..=200).contains(&string.length()) => Ok(None),
            None => Self::install(self.line(prefix, string), prefix, string).map(Some),
        }
    }

    /// Whether it is known without a search that an object has no method.
    #[inline]
    pub fn are_absent(&self, generic: Sexp, object: Sexp) -> bool {
        let is_absent = |class| {
            self.known(Some((generic, '.')), class)
                .is_some_and(is_unbound)
        };
        classes_of_object(object).is_some_and(|classes| {
            (0..classes.stored_length()).all(|at| is_absent(classes.element(at)))
        }) && is_absent(world().symbols.default.print_name())
    }

    /// The first binding of a method's name that R would come to from a top level, or the marker of a
    /// table that only R can search.
    #[inline]
    fn first_binding(&self, key @ [name, top, home]: [Sexp; 3]) -> Option<Sexp> {
        let hash = (name.word() ^ top.word() << 7).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let line = &self.found[(hash >> (64 - FOUND_LINES.ilog2())) as usize];
        let heap = &world().heap;
        if let Some(found) = line.get()
            && (found.key, found.stamp) == (key, heap.binding_stamp())
        {
            return found.binding;
        }
        let binding = places_from(top, home).find_map(|place| match place {
            Some(environment) => Some(environment.binding(name)?.cell()),
            None => Some(ffi::R_UnboundValue),
        });
        let stamp = heap.watch(name);
        line.set(Some(Found {
            key,
            binding,
            stamp,
        }));
        binding
    }

    #[inline(always)]
    fn line(&self, prefix: Option<(Sexp, char)>, string: Sexp) -> &Cell<Option<Line>> {
        let hash = (prefix.map_or(0, |prefix| prefix.0.word()) ^ string.word() << 7)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15);
        &self.lines[(hash >> (64 - LINES.ilog2())) as usize]
    }

    #[inline(always)]
    fn known(&self, prefix: Option<(Sexp, char)>, string: Sexp) -> Option<Sexp> {
        let line = self.line(prefix, string).get()?;
        ((line.string, line.prefix, line.stamp) == (string, prefix, world().heap.stamp(true)))
            .then_some(line.name)
    }

    #[inline(never)]
    fn install(
        line: &Cell<Option<Line>>,
        prefix: Option<(Sexp, char)>,
        string: Sexp,
    ) -> Attempt<Sexp> {
        let name = world().heap.adopt(match prefix {
            Some((first, separator)) => r::symbol(&format!(
                "{}{separator}{}",
                first.name(),
                String::from_utf8_lossy(string.bytes())
            )),
            // SAFETY: It takes a string.
            None => unsafe { r::guarded(ffi::Rf_installTrChar, [string.word()]) },
        })?;
        line.set(Some(Line {
            prefix,
            string,
            name,
            stamp: world().heap.stamp(true),
        }));
        Ok(name)
    }
}

/// Where R looks for a method once it has come to a top level. `None` is a place that only R can search.
fn places_from(top: Sexp, home: Sexp) -> impl Iterator<Item = Option<Sexp>> {
    let table = home.binding(world().symbols.methods_table);
    let table = table.map(|table| value_of(table.cell()).of_kind(kind::ENVIRONMENT));
    let outer = |&inner: &Sexp| match inner == ffi::R_GlobalEnv {
        true => Some(ffi::R_BaseEnv),
        false => Some(inner.parent()).filter(|&outer| outer != ffi::R_EmptyEnv),
    };
    let others = std::iter::successors(Some(top), outer).skip(1);
    [Some(top)].into_iter().chain(table).chain(others.map(Some))
}

/// The first binding of a method's name that has a function, or that only R can read. `home` is the
/// generic's environment.
pub fn method_binding(name: Sexp, caller: Sexp, home: Sexp) -> Option<r::Binding> {
    let top = top_level(caller);
    let inner = caller
        .ancestors()
        .take_while(|&inner| inner != top)
        .map(Some);
    let mut bindings =
        inner
            .chain(places_from(top, top_level(home)))
            .filter_map(|place| match place {
                Some(environment) => environment.binding(name),
                None => Some(r::Binding::of_cell(ffi::R_UnboundValue)),
            });
    bindings.find(|binding| binding.may_be_function())
}

/// Each binding of a name counts as a reference to it, beside that of R's table of symbols.
#[inline(always)]
pub fn is_unbound(name: Sexp) -> bool {
    name.references() == 1 && name.cdr() == ffi::R_UnboundValue
}

#[inline(always)]
fn classes_of_object(object: Sexp) -> Option<Sexp> {
    let classes = Some(object.attribute(ffi::R_ClassSymbol)).filter(|_| !object.has(layout::S4));
    classes.filter(|classes| classes.kind() == kind::STRING && !classes.has(layout::ALTREP))
}

/// The classes that a value dispatches on. `None` where only R knows them.
#[inline]
pub fn classes_of(value: Value) -> Option<Sexp> {
    match value.as_object().filter(|object| object.is_object()) {
        Some(object) => classes_of_object(object),
        None => implicit_classes(value),
    }
}

fn implicit_classes(value: Value) -> Option<Sexp> {
    // R names the class of a call for its function, if that is one of the language's own.
    if let Some(call) = value.of_kind(kind::CALL) {
        let mut rows = world().parts.syntax_classes.items().iter();
        let is_own = |classes: &&Sexp| {
            call.car().kind() == kind::SYMBOL && classes.items() == [call.car().print_name()]
        };
        if let Some(&classes) = rows.find(is_own) {
            return Some(classes).filter(|_| call.attribute(ffi::R_DimSymbol).is_null());
        }
    }
    let extents = value
        .as_object()
        .map_or_else(Sexp::null, |object| object.attribute(ffi::R_DimSymbol));
    let shape = match extents.length() {
        0 => 0,
        2 => 1,
        _ => 2,
    };
    let by_shape = *world()
        .parts
        .implicit_classes
        .items()
        .get(value.kind() as usize)?;
    by_shape.items().get(shape).copied()
}

/// R's `topenv()`.
pub fn top_level(environment: Sexp) -> Sexp {
    environment
        .ancestors()
        .find(|&inner| is_top_level(inner))
        .unwrap_or(ffi::R_GlobalEnv)
}

fn is_top_level(environment: Sexp) -> bool {
    let symbols = &world().symbols;
    let is_package = || {
        let name = Value::of(environment.attribute(symbols.name)).as_string();
        name.is_some_and(|name| name.bytes().starts_with(b"package:"))
    };
    let is_mark = |name: Sexp| name == symbols.namespace || name == symbols.package_name;
    environment == ffi::R_GlobalEnv
        || environment == ffi::R_BaseNamespace
        || environment == ffi::R_BaseEnv
        || match environment.tag().is_null() {
            true => environment.car().cells().any(|cell| is_mark(cell.tag())),
            false => environment
                .binding(symbols.namespace)
                .or_else(|| environment.binding(symbols.package_name))
                .is_some(),
        }
        || !environment.attributes().is_null() && is_package()
}

impl Vm {
    /// The method for one class, as seen from the caller and registered in the generic's namespace.
    #[inline]
    pub(super) fn find_method(
        &mut self,
        generic: Sexp,
        class: Sexp,
        caller: Caller,
        home: Sexp,
    ) -> Attempt<Search> {
        let Some(name) = world().methods.name(generic, class)? else {
            return Ok(Search::ForR);
        };
        if is_unbound(name) {
            return Ok(Search::Nothing);
        }
        self.search(name, caller, home)
    }

    pub(super) fn search(&mut self, name: Sexp, caller: Caller, home: Sexp) -> Attempt<Search> {
        if let Caller::Frame(frame) = caller
            && frame.code.ir.variable(object(name)).is_some()
        {
            self.environment_of(frame)?;
        }
        let mut environment = caller.scope();
        while !is_top_level(environment) {
            match self.method_in(environment, name)? {
                _ if environment == ffi::R_EmptyEnv => return Ok(Search::ForR),
                Search::Nothing => environment = environment.parent(),
                found => return Ok(found),
            }
        }
        let Some(binding) = world().methods.first_binding([name, environment, home]) else {
            return Ok(Search::Nothing);
        };
        match value_of(binding).of_kind(kind::CLOSURE) {
            Some(function) if name != world().symbols.sort_list => {
                Ok(Search::Closure { function, name })
            }
            _ => self.search_from_top(name, environment, home),
        }
    }

    #[cold]
    fn search_from_top(&mut self, name: Sexp, top: Sexp, home: Sexp) -> Attempt<Search> {
        for place in places_from(top, home) {
            match place.map_or(Ok(Search::ForR), |place| self.method_in(place, name))? {
                Search::Nothing => {}
                found => return Ok(found),
            }
        }
        Ok(Search::Nothing)
    }

    fn method_in(&mut self, environment: Sexp, name: Sexp) -> Attempt<Search> {
        let Some(binding) = environment.binding(name).map(|found| found.cell()) else {
            return Ok(Search::Nothing);
        };
        let value = value_of(binding);
        Ok(
            match value.as_object().filter(|object| object.is_function()) {
                Some(function)
                    if function.kind() == kind::CLOSURE && name != world().symbols.sort_list =>
                {
                    Search::Closure { function, name }
                }
                None if value.is_value() || is_removed(binding) => Search::Nothing,
                // R forces a method that has yet to be loaded, and the next search finds it.
                _ => {
                    let promise = stored_in(binding).filter(|held| held.kind() == kind::PROMISE);
                    match promise.filter(|promise| {
                        !value.is_value() && promise.body().kind() != kind::BYTECODE
                    }) {
                        Some(promise) => {
                            self.expose()?;
                            self.evaluate(promise, environment)?;
                            return self.method_in(environment, name);
                        }
                        None => Search::ForR,
                    }
                }
            },
        )
    }
}
