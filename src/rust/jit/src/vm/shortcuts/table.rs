//! The closures that have shortcuts.

use super::{Shortcut, functions};

macro_rules! shortcuts {
    ($($name:literal ($parameters:literal) for $stands_for:literal => $run:expr,)*) => {
        &[$(Shortcut { name: $name, parameters: $parameters, stands_for: $stands_for, run: $run }),*]
    };
}

pub static SHORTCUTS: &[Shortcut] = shortcuts! {
    "stopifnot" ("... exprs exprObject") for "" => functions::stop_if_not,
    "structure" (".Data ...") for "match typeof" => functions::structure,
};
