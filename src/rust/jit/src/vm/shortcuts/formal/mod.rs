//! Shortcuts for the methods package, where each class that is met is in its cache.

mod landmarks;
pub mod next;
mod r6;
pub mod validity;

use super::{Call, Halt, OrDecline, Try};
use crate::r::{Sexp, ffi, kind, layout};
use crate::vm::formal::classes::{Definition, classes, first_string, is_undefined};
use crate::vm::formal::coercion::{check_kept, keeps_value, method_for};
use crate::vm::formal::is_formal;
use crate::vm::formal::slots::{environment_in, set_slot, value_of_field};
use crate::vm::formal::words::words;
use crate::vm::primitives::{View, attributes};
use crate::vm::subscripts::symbol_for;
use crate::vm::value::Value;
use crate::vm::variables::set_binding;
use crate::vm::world;
use landmarks::Landmark;

/// The name of one class.
fn single_class(class: Value) -> Try<Sexp> {
    (View::length_of(class) == Some(1) && !class.has_class()).or_decline()?;
    first_string(class).or_decline()
}

pub fn is(call: &mut Call) -> Try<Value> {
    let x = call.force(0)?;
    let (own, wanted) = (classes(x)?, call.foresee(1)?);
    let (name, class) = (first_string(own).or_decline()?, single_class(wanted)?);
    if name == class {
        return Ok(Value::logical(true));
    }
    if !is_formal(x) && !own.has_attributes() && is_undefined(name)? {
        return attributes::inherits(&[x, wanted, Value::logical(false)])?.or_decline();
    }
    // R goes by `inherits()` for some S3 classes.
    (View::length_of(own) == Some(1) && (is_formal(x) || !x.has_class())).or_decline()?;
    let own = Definition::named(own)?;
    let link = own.superclasses().find(|link| link.0 == class);
    let wanted = match Definition::named(wanted) {
        // R searches the caller's package for it, and may load that.
        Err(Halt::Declined) if link.is_none() && !wanted.has_attributes() => {
            let is_at_home = call.frame.caller.scope().top_level() == ffi::R_MethodsNamespace;
            (is_at_home && is_undefined(class)?).or_decline()?;
            return own.home().map(|_| Value::logical(false));
        }
        wanted => wanted?,
    };
    if class.bytes() == b"ANY" || link.is_some_and(|(_, is_simple)| is_simple) {
        return Ok(Value::logical(true));
    }
    let mut names = own.superclasses().map(|link| link.0).chain([name]);
    (link.is_none() && !names.any(|name| wanted.has_subclass(name))).or_decline()?;
    Ok(Value::logical(false))
}

/// `getClass()`, which needs no other argument for a class that is in the cache.
pub fn class(call: &mut Call) -> Try<Value> {
    let class = call.foresee(0)?;
    match class.kind() {
        kind::S4 => Ok(class),
        _ => Ok(Value::object(Definition::named(class)?.0)),
    }
}

/// `getClassDef()`.
pub fn definition(call: &mut Call) -> Try<Value> {
    (!call.has(3)?).or_decline()?;
    class(call)
}

pub fn is_virtual(call: &mut Call) -> Try<Value> {
    let class = call.foresee(0)?;
    single_class(class)?;
    let flag = Value::of(Definition::named(class)?.0.attribute(words().is_virtual));
    flag.as_flag().map(Value::logical).or_decline()
}

/// `as()`. The closure's own code calls a method that does any work.
pub fn coerce(call: &mut Call) -> Try<Value> {
    static METHOD: Landmark = Landmark::new();
    let (x, wanted) = (call.foresee(0)?, call.foresee(1)?);
    let class = single_class(wanted)?;
    if first_string(classes(x)?) == Some(class) || class.bytes() == b"ANY" {
        return Ok(x);
    }
    let method = method_for(x, class)?;
    if keeps_value(method, call.foresee(2)?.as_flag().or_decline()?) {
        return Ok(x);
    }
    let at = METHOD.assignment(call.frame.code, words().as_method)?;
    call.go_on_after(at, &[(words().as_method, Value::object(method))])
}

/// `slot<-`, which changes the object itself, whoever else has it.
pub fn assign_slot(call: &mut Call) -> Try<Value> {
    let is_checked = call.force(2)?.as_flag().or_decline()?;
    let (x, name, value) = (call.foresee(0)?, call.foresee(1)?, call.foresee(3)?);
    let (object, name) = (
        x.of_kind(kind::S4).or_decline()?,
        symbol_for(name)?.or_decline()?,
    );
    let class = Definition::of(x)?.class_of_slot(name.print_name())?;
    (x != value && !value.is_missing()).or_decline()?;
    if is_checked {
        check_kept(value, class)?;
    }
    set_slot(object, name, value)?;
    Ok(x)
}

/// The object of a Reference Class that `$` or `$<-` has been given, and the binding of the name.
fn member(call: &mut Call) -> Try<(Value, Sexp, Sexp)> {
    let name = call.argument(1).and_then(|argument| argument.code);
    let name = name
        .and_then(|code| Value::of(code).as_string())
        .or_decline()?;
    let (x, symbol) = (
        call.foresee(0)?,
        world().methods.joined(None, name)?.or_decline()?,
    );
    let binding = environment_in(x).and_then(|fields| fields.binding(symbol));
    (symbol.is_ordinary_name() && !x.sexp().has(layout::TRACE)).or_decline()?;
    Ok((x, name, binding.or_decline()?.cell()))
}

pub fn field(call: &mut Call) -> Try<Value> {
    Some(value_of_field(member(call)?.2))
        .filter(|value| value.is_value())
        .or_decline()
}

pub fn set_field(call: &mut Call) -> Try<Value> {
    let ((x, name, binding), value) = (member(call)?, call.foresee(2)?);
    (Definition::of(x)?.has_field(name) && set_binding(binding, value)?).or_decline()?;
    call.invisibly(x)
}
