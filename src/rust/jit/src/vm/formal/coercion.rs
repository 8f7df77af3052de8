//! The methods of `as()` that R has put in its table.

use super::classes::{Definition, classes, first_string, is_kept_as};
use super::words::words;
use super::{Table, find_generic, is_ordinary_method};
use crate::r::{Sexp, ffi, kind};
use crate::vm::primitives::{OrDecline, Try};
use crate::vm::value::Value;
use crate::vm::world;

/// The method that takes a value to a class other than its own.
pub fn method_for(x: Value, class: Sexp) -> Try<Sexp> {
    let own = classes(x)?;
    let definition = Definition::named(own)?;
    let has_package = own
        .as_object()
        .is_some_and(|own| own.length() == 1 && !own.attribute(world().symbols.package).is_null());
    let home = match has_package {
        true => definition.home()?,
        false => ffi::R_MethodsNamespace,
    };
    let table = Table::of(find_generic(words().coerce, home)?.environment()).or_decline()?;
    let from = Table::longer_name(None, first_string(own).or_decline()?)?.or_decline()?;
    let name = Table::longer_name(Some(from), class)?.or_decline()?;
    let method = table
        .method(name)
        .filter(|&found| is_ordinary_method(found));
    method.or_decline()
}

/// Whether a method's code is `from`, or `if (strict) ... else from`.
pub fn keeps_value(method: Sexp, is_strict: bool) -> bool {
    let (words, mut code) = (words(), method.body().expression());
    let parts = |code: Sexp, head| {
        let is_call = code.kind() == kind::CALL && code.car() == head;
        (if is_call { code.cdr() } else { Sexp::null() })
            .cells()
            .map(Sexp::car)
    };
    while let (Some(only), 1) = (
        parts(code, words.brace).next(),
        parts(code, words.brace).count(),
    ) {
        code = only;
    }
    if !is_strict && parts(code, words.branch).next() == Some(words.strict) {
        code = parts(code, words.branch).nth(2).unwrap_or(code);
    }
    let parameters = method.formals().cells().map(Sexp::tag);
    code == words.from && parameters.eq([words.from, words.to, words.strict])
}

/// Declines unless the value is of the class, and `as()` gives it back when that need not be strict.
pub fn check_kept(x: Value, class: Sexp) -> Try<()> {
    if is_kept_as(x, class) {
        return Ok(());
    }
    let mut links = Definition::named(classes(x)?)?.superclasses();
    (links.any(|link| link == (class, true)) && keeps_value(method_for(x, class)?, false))
        .or_decline()
}
