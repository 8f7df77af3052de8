//! Finding a variable or a function in environments, with a cache at each place that looks.

use std::cell::Cell;

use super::value::Value;
use super::world;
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
        }
    }

    /// What the cache says of a search from `environment`, or `EMPTY`.
    #[inline(always)]
    pub fn cached(&self, environment: Sexp) -> Value {
        if self.is_known_as_base(environment) {
            return value_of(self.symbol);
        }
        match self.start.get() == environment && world().heap.is_current(self.stamp.get()) {
            true => value_of(self.binding.get()),
            false => Value::EMPTY,
        }
    }

    /// Whether a cache, R's or this one, says that the search finds what base R has by this name.
    #[inline(always)]
    pub fn is_known_as_base(&self, environment: Sexp) -> bool {
        environment == ffi::R_GlobalEnv && self.symbol.has(layout::FOUND_IN_BASE)
            || self.binding.get() == self.symbol
                && self.start.get() == environment
                && world().heap.is_current(self.stamp.get())
    }

    /// The first binding from `environment` on. For a function, it passes other values by.
    #[inline]
    pub fn find(&self, mut environment: Sexp, wants_function: bool) -> Option<Sexp> {
        let heap = &world().heap;
        let is_answer = |binding: Sexp| match value_of(binding) {
            Value::EMPTY => !is_removed(binding),
            value => !wants_function || value.as_object().is_some_and(Sexp::is_function),
        };
        let cached = heap.is_current(self.stamp.get()).then(|| self.start.get());
        // Where the run of environments began that cannot gain the name unnoticed.
        let (mut start, mut is_lasting) = (environment, true);
        while environment != ffi::R_EmptyEnv {
            if Some(environment) == cached && is_answer(self.binding.get()) {
                return Some(self.binding.get());
            }
            if environment == ffi::R_GlobalEnv
                && self.symbol.has(layout::FOUND_IN_BASE)
                && is_answer(self.symbol)
            {
                return Some(self.symbol);
            }
            let binding = environment
                .binding(self.symbol)
                .map(|binding| binding.cell());
            if let Some(binding) = binding.filter(|&binding| is_answer(binding)) {
                self.start.set(start);
                self.binding.set(binding);
                self.stamp.set(
                    if self.is_of_dispatch || self.symbol == ffi::R_SeedsSymbol {
                        0
                    } else {
                        heap.stamp(is_lasting)
                    },
                );
                return Some(binding);
            }
            if binding.is_some() || !(is_searched_globally(environment) || is_sealed(environment)) {
                (start, is_lasting) = (environment.parent(), true);
            } else {
                is_lasting &= is_sealed(environment);
            }
            environment = environment.parent();
        }
        None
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

/// What a binding points to, unless it is active or holds a scalar itself.
pub fn stored_in(binding: Sexp) -> Option<Sexp> {
    let is_plain = !binding.has(layout::ACTIVE | !0 << layout::UNBOXED_SHIFT);
    is_plain.then(|| {
        if binding.kind() == kind::SYMBOL {
            binding.cdr()
        } else {
            binding.car()
        }
    })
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
