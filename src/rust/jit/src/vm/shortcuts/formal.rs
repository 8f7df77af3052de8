//! Shortcuts for the methods package, where each class that is met is in its cache.

use super::words::words;
use super::{Call, Halt, OrDecline, Try};
use crate::r::{Sexp, ffi, kind, layout};
use crate::vm::formal::classes::{Definition, classes, first_string, is_kept_as};
use crate::vm::formal::is_formal;
use crate::vm::formal::slots::{environment_in, set_slot, slot_value, value_of_field};
use crate::vm::heap::Scope;
use crate::vm::primitives::View;
use crate::vm::value::Value;
use crate::vm::variables::set_binding;
use crate::vm::world;

pub fn is(call: &mut Call) -> Try<Value> {
    let x = call.force(0)?;
    let (own, wanted) = (classes(x)?, call.foresee(1)?);
    (View::length_of(wanted) == Some(1) && !wanted.has_class()).or_decline()?;
    let (name, class) = first_string(own).zip(first_string(wanted)).or_decline()?;
    if name == class {
        return Ok(Value::logical(true));
    }
    // R goes by `inherits()` for some S3 classes.
    (View::length_of(own) == Some(1) && (is_formal(x) || !x.has_class())).or_decline()?;
    let (own, wanted) = (Definition::named(own)?, Definition::named(wanted)?);
    let link = own.superclasses().find(|link| link.0 == class);
    if class.bytes() == b"ANY" || link.is_some_and(|(_, is_simple)| is_simple) {
        return Ok(Value::logical(true));
    }
    let mut names = own.superclasses().map(|link| link.0).chain([name]);
    (link.is_none() && !names.any(|name| wanted.has_subclass(name))).or_decline()?;
    Ok(Value::logical(false))
}

/// Declines unless the object's slots are valid, and no superclass has a function that says so. Gives any
/// that its own class has.
fn check(x: Value) -> Try<Option<Sexp>> {
    let (class, methods) = (Definition::of(x)?, &world().methods);
    // R would load the package.
    let package =
        first_string(Value::of(class.0.attribute(world().symbols.package))).or_decline()?;
    let is_loaded = ffi::R_NamespaceRegistry
        .binding(methods.joined(None, package)?.or_decline()?)
        .is_some();
    (is_loaded || package.bytes() == b".GlobalEnv").or_decline()?;
    for (name, is_simple) in class.superclasses() {
        (is_simple && Definition::named(Value::string(name))?.validity().is_none()).or_decline()?;
    }
    for (name, wanted) in class.slots() {
        let _scope = Scope::new();
        Definition::named(Value::of(wanted))?;
        let value = slot_value(x, methods.joined(None, name)?.or_decline()?);
        class.check_slot(name, value.or_decline()?)?;
    }
    Ok(class.validity())
}

pub fn valid_object(call: &mut Call) -> Try<Value> {
    (call.frame.arguments.count == 1).or_decline()?;
    let (x, words) = (call.force(0)?, words());
    let Some(validity) = check(x)? else {
        return Ok(Value::logical(true));
    };
    // The function must find the frames of a helper around it, so R's own code calls it.
    let body: Vec<_> = call
        .frame
        .function()
        .body()
        .expression()
        .cells()
        .map(Sexp::car)
        .collect();
    let assigned = |code: Sexp| code.cells().nth(1).map(Sexp::car);
    let &[_, _, _, _, helper, .., lookup, test, report] = &body[..] else {
        return None.or_decline();
    };
    ([helper, lookup].map(assigned) == [words.helper, words.validity].map(Some)).or_decline()?;
    let variables = [
        (words.class, classes(x)?),
        (words.definition, Value::object(Definition::of(x)?.0)),
        (
            words.errors,
            Value::object(world().heap.vector(kind::STRING, 0)?),
        ),
    ];
    call.hand_to_statements(&[helper, lookup, test, report], &variables, validity)
}

/// The default method of `initialize()`, for slots that are given by name.
pub fn initialize(call: &mut Call) -> Try<Value> {
    let given = call.force_dots()?;
    let x = call.force(0)?;
    if given.is_empty() {
        return Ok(x);
    }
    let (original, class) = (x.of_kind(kind::S4).or_decline()?, Definition::of(x)?);
    for (index, &(name, value)) in given.iter().enumerate() {
        (!name.is_null() && given[..index].iter().all(|earlier| earlier.0 != name)).or_decline()?;
        is_kept_as(value, class.class_of_slot(name.print_name())?).or_decline()?;
    }
    let object = world().heap.shallow_copy(original)?;
    for &(name, value) in &given {
        set_slot(object, name, value)?;
    }
    let (x, words) = (Value::object(object), words());
    match check(x) {
        Ok(Some(_)) | Err(Halt::Declined) => call.finish_after(words.valid_object, words.object, x),
        checked => checked.map(|_| x),
    }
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
