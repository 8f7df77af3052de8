//! The options that results and warnings depend on.

use std::sync::LazyLock;

use super::{Sexp, kind, symbol};

#[derive(Clone, Copy)]
pub enum Setting {
    MatrixProduct,
    ExponentPenalty,
    DecimalPoint,
    Digits,
    /// Whether R warns when an assignment makes a vector longer. No native code runs meanwhile.
    CheckBounds,
    /// Whether R warns when the name of an argument is abbreviated.
    PartialArguments,
    /// How deeply calls may nest.
    Expressions,
    /// What a model frame does with them.
    MissingValues,
    KeepSource,
    /// How near two times of a series must be to count as one.
    SeriesTolerance,
    /// Whether jitted code runs in rbc at all.
    Jit,
}

impl Setting {
    /// The option's value, or NULL.
    pub fn value(self) -> Sexp {
        static NAMES: LazyLock<[Sexp; 12]> = LazyLock::new(|| {
            [
                "matprod",
                "scipen",
                "OutDec",
                "digits",
                "check.bounds",
                "warnPartialMatchArgs",
                "expressions",
                "na.action",
                "keep.source",
                "ts.eps",
                "rbc.jit",
                ".Options",
            ]
            .map(|name| symbol(name).unwrap_or_else(|_| Sexp::null()))
        });
        let (name, options) = (NAMES[self as usize], NAMES[NAMES.len() - 1]);
        // An option counts as a reference to its name, beside that of R's table of symbols.
        if name.references() == 1 {
            return Sexp::null();
        }
        // The base package's variables are kept in their symbols.
        let found = options.cdr().cells().find(|cell| cell.tag() == name);
        found.map_or_else(Sexp::null, Sexp::car)
    }

    pub fn is_off(self) -> bool {
        let value = self.value();
        value.kind() == kind::LOGICAL && value.slice::<i32>() == [0]
    }

    pub fn is_on(self) -> bool {
        let value = self.value();
        value.kind() == kind::LOGICAL && value.slice::<i32>() != [0]
    }
}
