//! Finding a variable or a function in environments, with a cache at each place that looks.

use std::cell::Cell;

use super::value::Value;
use super::world;
pub use crate::r::stored_in;
use crate::r::{Sexp, ffi, kind, layout};

/// A name in code, and what the last search for it found.
pub struct Name {
    pub symbol: Sexp,
    /// Whether dispatch may give a method's frame such a variable. It is then never cached.
    pub is_of_dispatch: bool,
    /// A search that comes to this environment ends at this binding, while the stamp is current.
    start: Cell<Sexp>,
    binding: Cell<Sexp>,
    stamp: Cell<u64>,
    /// The same for the environment where the last search began, until any may have gained the name.
    origin: Cell<Sexp>,
    origin_stamp: Cell<u64>,
}

impl Name {
    pub fn new(symbol: Sexp) -> Self {
        let (start, binding) = (Cell::new(Sexp::null()), Cell::new(Sexp::null()));
        Self {
            symbol,
            is_of_dispatch: is_of_dispatch(symbol),
            start,
            binding,
            stamp: Cell::new(0),
            origin: Cell::new(Sexp::null()),
            origin_stamp: Cell::new(0),
        }
    }

    /// What the cache says of a search from `environment`, or `EMPTY`.
    #[inline(always)]
    pub fn cached(&self, environment: Sexp) -> Value {
        if environment == ffi::R_GlobalEnv && self.symbol.has(layout::FOUND_IN_BASE) {
            return value_of(self.symbol);
        }
        match self.is_cached_for(environment) {
            true => value_of(self.binding.get()),
            false => Value::EMPTY,
        }
    }

    #[inline(always)]
    fn is_cached_for(&self, environment: Sexp) -> bool {
        let heap = &world().heap;
        self.origin.get() == environment && self.origin_stamp.get() == heap.binding_stamp()
            || self.start.get() == environment && heap.is_current(self.stamp.get())
    }

    /// Whether a cache, R's or this one, says that the search finds what base R has by this name.
    #[inline(always)]
    pub fn is_known_as_base(&self, environment: Sexp) -> bool {
        environment == ffi::R_GlobalEnv && self.symbol.has(layout::FOUND_IN_BASE)
            || self.binding.get() == self.symbol && self.is_cached_for(environment)
    }

    /// The first binding from `origin` on. For a function, it passes other values by.
    #[inline]
    pub fn find(&self, origin: Sexp, wants_function: bool) -> Option<Sexp> {
        let is_known = self.is_cached_for(origin) && is_answer(self.binding.get(), wants_function);
        if !is_known {
            self.origin_stamp.set(0);
            let is_first = self.search(origin, wants_function)?;
            if is_first && self.can_cache() {
                self.origin.set(origin);
                self.origin_stamp.set(world().heap.watch(self.symbol));
            }
        }
        Some(self.binding.get())
    }

    fn can_cache(&self) -> bool {
        !self.is_of_dispatch && self.symbol != ffi::R_SeedsSymbol
    }

    /// Leaves the binding in the cache, and gives whether the search has passed no other of the name.
    fn search(&self, origin: Sexp, wants_function: bool) -> Option<bool> {
        let heap = &world().heap;
        let cached = heap.is_current(self.stamp.get()).then(|| self.start.get());
        // Where the run of environments began that cannot gain the name unnoticed.
        let (mut start, mut is_lasting, mut is_first) = (origin, true, true);
        for environment in origin.ancestors() {
            if Some(environment) == cached && is_answer(self.binding.get(), wants_function) {
                return Some(is_first);
            }
            match self.binding_in(environment, wants_function) {
                Some(binding) if is_answer(binding, wants_function) => {
                    let is_shortened = environment == ffi::R_GlobalEnv && binding == self.symbol;
                    let stamp = heap.stamp(is_lasting && !is_shortened);
                    self.start.set(start);
                    self.binding.set(binding);
                    self.stamp.set(if self.can_cache() { stamp } else { 0 });
                    return Some(is_first);
                }
                None if is_sealed(environment) => {}
                None if is_searched_globally(environment) => is_lasting = false,
                other => {
                    is_first &= other.is_none();
                    (start, is_lasting) = (environment.parent(), true);
                }
            }
        }
        None
    }

    /// R marks the names that the search path finds in base R, the names of its syntax, and the frames
    /// that have none of those.
    #[inline(always)]
    fn binding_in(&self, environment: Sexp, wants_function: bool) -> Option<Sexp> {
        let symbol = self.symbol;
        if environment == ffi::R_GlobalEnv
            && symbol.has(layout::FOUND_IN_BASE)
            && is_answer(symbol, wants_function)
        {
            return Some(symbol);
        }
        let lacks_it = wants_function && symbol.has(environment.header() & layout::SPECIAL_SYMBOL);
        (!lacks_it).then(|| Some(environment.binding(symbol)?.cell()))?
    }
}

/// Whether a search ends at this binding. One that must run code to be read always does.
#[inline(always)]
fn is_answer(binding: Sexp, wants_function: bool) -> bool {
    match value_of(binding) {
        Value::EMPTY => !is_removed(binding),
        value => !wants_function || value.as_object().is_some_and(Sexp::is_function),
    }
}

#[rustfmt::skip]
pub fn is_of_dispatch(symbol: Sexp) -> bool {
    matches!(
        symbol.print_name().bytes(),
        b".Generic" | b".Class" | b".Method" | b".Group" | b".GenericCallEnv" | b".GenericDefEnv"
            | b".target" | b".defined" | b".nextMethod" | b".Methods"
    )
}

/// A binding's value, or `EMPTY` if reading it would run code or fail.
#[inline(always)]
pub fn value_of(binding: Sexp) -> Value {
    if binding.kind() != kind::SYMBOL {
        return Value::in_cell(binding);
    }
    match binding.has(layout::ACTIVE) {
        true => Value::EMPTY,
        false => Value::bound(binding.cdr()),
    }
}

/// The unbound marker stands for a table that only R can search, which is not a removed variable.
pub fn is_removed(binding: Sexp) -> bool {
    binding != ffi::R_UnboundValue && stored_in(binding) == Some(ffi::R_UnboundValue)
}

/// Whether it is the global environment or is attached.
pub fn is_searched_globally(environment: Sexp) -> bool {
    environment.has(layout::ATTACHED) || environment == ffi::R_GlobalEnv
}

/// Whether it is a namespace that has been locked, or the imports of one.
fn is_sealed(environment: Sexp) -> bool {
    let is_imports =
        |inner: Sexp| inner != ffi::R_EmptyEnv && inner.parent() == ffi::R_BaseNamespace;
    environment == ffi::R_BaseNamespace
        || environment.has(layout::LOCKED)
            && (is_imports(environment) || is_imports(environment.parent()))
}
