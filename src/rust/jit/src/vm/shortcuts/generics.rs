//! Making sure that the generics which a closure calls would reach only R's own methods.

use super::words::words;
use crate::vm::lookup::value_of;
use std::sync::OnceLock;

use super::{Call, OrDecline, Try, is_original};
use crate::r::{self, Attempt, Sexp, ffi};
use crate::vm::frame::Caller;
use crate::vm::methods::Search;

/// Rows of generics, and of the classes that each is called on.
pub struct Generics {
    rows: &'static [(&'static str, &'static str)],
    methods: OnceLock<Vec<Method>>,
}

struct Method {
    name: Sexp,
    /// Its binding in the stats package, once a search has found that method.
    in_stats: OnceLock<Sexp>,
}

/// The implicit classes of vectors without attributes.
pub const PLAIN: &str = "logical integer double numeric character default";

impl Generics {
    pub const fn new(rows: &'static [(&'static str, &'static str)]) -> Self {
        Self {
            rows,
            methods: OnceLock::new(),
        }
    }

    #[cold]
    fn name_methods(&self) -> Attempt<&Vec<Method>> {
        let mut methods = Vec::new();
        for (generics, classes) in self.rows {
            for generic in generics.split_whitespace() {
                for class in classes.split_whitespace() {
                    methods.push(Method {
                        name: r::symbol(&format!("{generic}.{class}"))?,
                        in_stats: OnceLock::new(),
                    });
                }
            }
        }
        Ok(self.methods.get_or_init(|| methods))
    }
}

impl Call<'_> {
    /// Declines if any of the methods is not R's own.
    pub fn rule_out_methods(&mut self, generics: &Generics) -> Try<()> {
        let methods = generics
            .methods
            .get()
            .map_or_else(|| generics.name_methods(), Ok)?;
        for method @ &Method { name, .. } in methods {
            if name.cdr() != ffi::R_UnboundValue {
                is_original(name).or_decline()?;
            } else if name.references() != 1 {
                // `NextMethod()` searches from where the generic was called.
                for caller in [Caller::Environment(ffi::R_BaseNamespace), self.frame.caller] {
                    match self.vm.search(name, caller, ffi::R_BaseEnv)? {
                        Search::Nothing => true,
                        Search::Closure { function, .. } => method.is_of_stats(function),
                        Search::ForR => false,
                    }
                    .or_decline()?;
                }
            }
        }
        Ok(())
    }
}

impl Method {
    /// Whether this is the closure that the stats package started with.
    fn is_of_stats(&self, function: Sexp) -> bool {
        let held = |environment: Sexp, name| environment.binding(name).map(r::Binding::cell);
        let find = || {
            let namespace = value_of(held(ffi::R_NamespaceRegistry, words().stats)?);
            let cell = held(namespace.as_object()?, self.name)?;
            // The namespace may be unloaded.
            std::mem::forget(r::Protected::new(cell));
            Some(*self.in_stats.get_or_init(|| cell))
        };
        let cell = self.in_stats.get().copied().or_else(find);
        cell.is_some_and(|cell| is_original(cell) && value_of(cell).as_object() == Some(function))
    }
}
