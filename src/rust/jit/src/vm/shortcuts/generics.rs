//! Making sure that the generics which a closure calls would reach only base R's own methods.

use std::sync::OnceLock;

use super::{Call, OrDecline, Try, is_original};
use crate::r::{self, Attempt, Sexp, ffi};
use crate::vm::frame::Caller;
use crate::vm::methods::Search;

/// Rows of generics, and of the classes that each is called on.
pub struct Generics {
    rows: &'static [(&'static str, &'static str)],
    methods: OnceLock<Vec<Sexp>>,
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
    fn name_methods(&self) -> Attempt<&Vec<Sexp>> {
        let mut methods = Vec::new();
        for (generics, classes) in self.rows {
            for generic in generics.split_whitespace() {
                for class in classes.split_whitespace() {
                    methods.push(r::symbol(&format!("{generic}.{class}"))?);
                }
            }
        }
        Ok(self.methods.get_or_init(|| methods))
    }
}

impl Call<'_> {
    /// Declines if any of the methods is not base R's own.
    pub fn rule_out_methods(&mut self, generics: &Generics) -> Try<()> {
        let methods = generics
            .methods
            .get()
            .map_or_else(|| generics.name_methods(), Ok)?;
        for &name in methods {
            if name.cdr() != ffi::R_UnboundValue {
                is_original(name).or_decline()?;
            } else if name.references() != 1 {
                // `NextMethod()` searches from where the generic was called.
                for caller in [Caller::Environment(ffi::R_BaseNamespace), self.frame.caller] {
                    (self.vm.search(name, caller, ffi::R_BaseEnv)? == Search::Nothing)
                        .or_decline()?;
                }
            }
        }
        Ok(())
    }
}
