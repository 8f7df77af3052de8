//! Shortcuts for the closures of packages that do not ship with R. Each applies only to the versions that
//! it was written against.

mod foreach;
mod purrr;
mod rlang;
mod vctrs;

use std::cell::Cell;

use super::{Call, Guarded, OrDecline, Shortcut, Try};
use crate::r::{self, Attempt, Sexp};
use crate::vm::frame::{Caller, Frame};
use crate::vm::packages::{is_release, namespace, variable};
use crate::vm::value::Value;
use crate::vm::world;

macro_rules! shortcuts {
    ($($versions:literal $name:literal ($parameters:literal) for $stands_for:literal => $run:expr,)*) => {
        &[$(($versions, Shortcut { name: $name, parameters: $parameters, stands_for: $stands_for, run: $run })),*]
    };
}

/// Each row starts with how the versions of its package start.
#[rustfmt::skip]
static SHORTCUTS: &[(&str, Shortcut)] = shortcuts! {
    "1.0. 1.1. 1.2." "purrr::as_mapper.default" (".f ...") for "rlang::as_function rlang::as_closure rlang::new_function"
        => purrr::function_mapper,
    "1.0. 1.1. 1.2." "purrr::as_mapper.character" (".f ... .null .default") for "plucker find_extract_default"
        => purrr::path_mapper,
    "1.0. 1.1. 1.2." "purrr::as_mapper.numeric" (".f ... .null .default") for "plucker find_extract_default"
        => purrr::path_mapper,
    "1.0. 1.1. 1.2." "purrr::as_mapper.list" (".f ... .null .default") for "plucker find_extract_default"
        => purrr::path_mapper,
    "1.0. 1.1. 1.2." "purrr::vctrs_vec_compat" ("x") for "inherits is.data.frame" => purrr::as_sequence,
    "1.0. 1.1. 1.2." "purrr::list_simplify_internal" ("x simplify ptype") for "simplify_impl" => purrr::simplify,
    "1.0.1" "purrr::local_deprecation_user_env" ("user_env frame") for "rlang::local_bindings" => purrr::note_user,
    "1.0." "lifecycle::signal_stage" ("stage what") for "rlang::signal" => purrr::signal_stage,

    "1.0. 1.1. 1.2. 1.3." "rlang::arg_match" ("arg values") for "arg_match0" => rlang::match_argument,
    "1.0. 1.1. 1.2. 1.3." "rlang::caller_arg" ("arg") for "as_label" => rlang::label_of_argument,
    "1.0. 1.1. 1.2. 1.3." "rlang::check_dots_unnamed" ("env") for "" => rlang::check_unnamed,
    "1.0. 1.1. 1.2. 1.3." "rlang::list2" ("...") for "" => rlang::list,

    "0.5. 0.6. 0.7." "vctrs::vec_assert" ("x ptype size") for "" => vctrs::assert,
    "0.5. 0.6. 0.7." "vctrs::vec_size_common" ("... .size") for "" => vctrs::common_size,
    "0.5. 0.6. 0.7." "vctrs::vec_recycle_common" ("... .size") for "" => vctrs::recycle,

    "1.5." "foreach::comp" ("e env options srcref") for "" => foreach::compile,
    "1.0." "iterators::nextElem.containeriter" ("obj ...") for "getIterVal getIterVal.containeriter tryCatch"
        => foreach::next_element,
};

/// The closure is one of a namespace's.
pub fn guarded(closure: Sexp) -> Attempt<Option<Guarded>> {
    thread_local! {
        static NAMES: Vec<Option<[Sexp; 2]>> = SHORTCUTS.iter().map(|row| symbols_in(row.1.name).ok().flatten()).collect();
    }
    let holder = |names: &Option<[Sexp; 2]>| {
        let [package, name] = (*names)?;
        namespace(package).filter(|&own| variable(own, name) == Some(Value::object(closure)))
    };
    let found = NAMES.with(|all| {
        all.iter()
            .zip(SHORTCUTS)
            .find_map(|(names, row)| Some((holder(names)?, row)))
    });
    let Some((holder, (versions, shortcut))) = found else {
        return Ok(None);
    };
    let (package, _) = shortcut.name.split_once("::").unwrap_or_default();
    if !is_release(holder, package, versions) || !shortcut.fits(closure) {
        return Ok(None);
    }
    let mut originals = Vec::new();
    for name in shortcut
        .stands_for
        .split_whitespace()
        .chain([shortcut.name])
    {
        let (home, name) = match symbols_in(name)? {
            Some([other, name]) if other.name() != package => {
                let is_known = |&home: &Sexp| world().packages.knows(&other.name(), home);
                (namespace(other).filter(is_known), name)
            }
            Some([_, name]) => (Some(holder), name),
            None => (Some(holder), r::symbol(name)?),
        };
        let Some((binding, _)) = home.and_then(|home| r::find(name, home)) else {
            return Ok(None);
        };
        originals.push(binding.cell());
    }
    // The bindings last as long as the namespace and its imports do.
    world().keeper.keep(holder)?;
    super::words::prepare()?;
    Ok(Some(Guarded {
        shortcut,
        home: closure.environment(),
        originals,
        checked: Cell::new(0),
    }))
}

/// The two parts of `package::name`.
fn symbols_in(name: &str) -> Attempt<Option<[Sexp; 2]>> {
    let symbols = |(package, name)| Ok([r::symbol(package)?, r::symbol(name)?]);
    name.split_once("::").map(symbols).transpose()
}

impl Call<'_> {
    /// The frame of the closure that has made this call, if that is one of purrr's.
    fn caller_in_purrr(&self) -> Try<&'static Frame> {
        match self.frame.caller {
            Caller::Frame(caller)
                if caller.is_called() && world().packages.is_purrr(caller.enclosure) =>
            {
                Ok(caller)
            }
            _ => None.or_decline(),
        }
    }
}
