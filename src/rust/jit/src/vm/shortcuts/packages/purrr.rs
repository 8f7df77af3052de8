//! What purrr does before and after its loops.

use crate::r::{self, Attempt, Sexp, ffi, kind, layout};
use crate::vm::calls::{call_of, is_code};
use crate::vm::contexts::has_handler;
use crate::vm::frame::Caller;
use crate::vm::heap::{ListBuilder, copy_elements, fill_item, keep};
use crate::vm::packages::routines::flat_length;
use crate::vm::packages::variable;
use crate::vm::primitives::View;
use crate::vm::shelf::Purpose;
use crate::vm::shortcuts::{Call, OrDecline, Try};
use crate::vm::value::Value;
use crate::vm::world;

/// For a function, or a formula with one side.
pub fn function_mapper(call: &mut Call) -> Try<Value> {
    let given = call.foresee(0)?;
    let function = given.as_object().or_decline()?;
    match function.kind() {
        kind::CLOSURE => Ok(given),
        kind::BUILTIN | kind::SPECIAL => closure_for(function),
        kind::CALL => lambda(call, function),
        _ => None.or_decline(),
    }
}

/// rlang makes the same closure of a primitive each time, so this copies the first.
fn closure_for(primitive: Sexp) -> Try<Value> {
    let (heap, shelf, null) = (&world().heap, &world().shelf, Sexp::null());
    let entry = match shelf.get(Purpose::Primitive, primitive) {
        Some(entry) => keep(entry),
        None => {
            heap.settle_generator()?;
            let made = r::session().call("closure_for_primitive", &[primitive]);
            heap.note_definition();
            shelf.put(
                Purpose::Primitive,
                &[primitive, heap.adopt(made.map(|made| *made))?],
            )?
        }
    };
    let first = entry.items()[1];
    if first == primitive {
        return Ok(Value::object(first));
    }
    (first.kind() == kind::CLOSURE && first.attributes().is_null()).or_decline()?;
    let mut environment = first.environment();
    if environment != environment.top_level() {
        let mut cells = ListBuilder::new();
        for cell in environment.car().cells() {
            let value = Some(Value::in_cell(cell)).filter(|value| value.is_value());
            cells.push(heap.node(
                kind::PAIRLIST,
                heap.boxed(value.or_decline()?)?,
                null,
                cell.tag(),
            )?);
        }
        environment = heap.node(
            kind::ENVIRONMENT,
            cells.finish(),
            environment.parent(),
            null,
        )?;
    }
    Ok(Value::object(heap.node(
        kind::CLOSURE,
        first.formals(),
        first.body(),
        environment,
    )?))
}

/// Formulas that are alike get the very same body, so that it is compiled once.
fn lambda(call: &mut Call, formula: Sexp) -> Try<Value> {
    let (world, body) = (world(), formula.cdr().car());
    let (classes, environment) = (
        formula.attribute(ffi::R_ClassSymbol),
        formula.attribute(world.symbols.formula_environment),
    );
    let is_plain = formula.car() == world.symbols.tilde
        && formula.cells().count() == 2
        && classes.items() == world.parts.formula_class.items()
        && environment.kind() == kind::ENVIRONMENT
        && body != ffi::R_MissingArg;
    is_plain.or_decline()?;
    let caller = Caller::Frame(call.frame);
    (call
        .vm
        .has_no_method(world.symbols.length, Value::object(formula), caller)?)
    .or_decline()?;
    let shelf = &world.shelf;
    let entry = shelf
        .get_alike(Purpose::Lambda, body, || Ok([]))?
        .or_decline()?;
    let template = world.parts.lambda;
    let closure = world.heap.node(
        kind::CLOSURE,
        template.formals(),
        entry.items()[0],
        environment,
    )?;
    world.heap.copy_attributes(closure, template)?;
    Ok(Value::object(closure))
}

/// For names and positions, alone or in a list.
pub fn path_mapper(call: &mut Call) -> Try<Value> {
    let (heap, symbols, null) = (&world().heap, &world().symbols, Sexp::null());
    let given = call.foresee(0)?;
    (!call.has(2)? && !given.has_attributes()).or_decline()?;
    let steps = View::of(given)
        .filter(|steps| steps.length < 16)
        .or_decline()?;
    let default = call.foresee(3)?;
    (!default.as_object().is_some_and(is_code) && !default.is_missing()).or_decline()?;
    let (path, default) = (heap.vector(kind::LIST, steps.length)?, heap.boxed(default)?);
    for index in 0..steps.length {
        let step =
            Some(steps.element(index)).filter(|step| step.is_value() && step.as_object().is_none());
        fill_item(path, index, heap.boxed(step.or_decline()?)?);
    }
    let arguments = [
        (null, symbols.small_x),
        (null, path),
        (symbols.dot_default, default),
    ];
    let body = call_of(symbols.pluck_raw, &arguments)?;
    let known = world().shelf.get_alike(Purpose::Plucker, body, || Ok([]))?;
    let mut cells = ListBuilder::new();
    for (name, value) in [
        (symbols.small_x, null),
        (symbols.i, path),
        (symbols.default, default),
    ] {
        cells.push(heap.node(kind::PAIRLIST, value, null, name)?);
    }
    let environment = heap.node(
        kind::ENVIRONMENT,
        cells.finish(),
        call.frame.enclosure,
        null,
    )?;
    let body = known.map_or(body, |entry| entry.items()[0]);
    Ok(Value::object(heap.node(
        kind::CLOSURE,
        world().parts.plucker.formals(),
        body,
        environment,
    )?))
}

/// A plain vector stays as it is.
pub fn as_sequence(call: &mut Call) -> Try<Value> {
    let x = call.foresee(0)?;
    flat_length(x).map(|_| x)
}

/// For results that are scalars of one type, or that cannot all be.
pub fn simplify(call: &mut Call) -> Try<Value> {
    let (x, choice) = (call.foresee(0)?, call.foresee(1)?);
    (choice == Value::truth(r::NA_INTEGER) && call.foresee(2)?.is_null()).or_decline()?;
    let has_only_names = |list: &Sexp| {
        list.attributes()
            .cells()
            .all(|cell| cell.tag() == ffi::R_NamesSymbol)
    };
    let list = x
        .of_kind(kind::LIST)
        .filter(has_only_names)
        .filter(|list| list.is_plain_vector());
    let (list, heap) = (list.or_decline()?, &world().heap);
    let mut elements = list.items().iter().map(|&item| Value::of(item));
    let mut are_single = true;
    for element in elements.clone() {
        are_single &= flat_length(element)? == 1;
    }
    if !are_single {
        return Ok(x);
    }
    let first = elements
        .clone()
        .next()
        .filter(|first| first.as_object().is_none())
        .or_decline()?;
    elements
        .all(|element| element.tag() == first.tag())
        .or_decline()?;
    let vector = heap.vector(first.kind(), list.length())?;
    for (index, &item) in list.items().iter().enumerate() {
        copy_elements(vector, index, item, 0..1);
    }
    heap.copy_attributes(vector, list)?;
    Ok(Value::of(vector))
}

/// Notes whom a warning would be for, until the caller returns.
pub fn note_user(call: &mut Call) -> Try<Value> {
    call.takes_only(0, &[])?;
    let (caller, name) = (call.caller_in_purrr()?, r::symbol("deprecation_user_env")?);
    let state = r::symbol("the")?;
    if variable(caller.enclosure, state).is_none() {
        world().heap.adopt(r::eval(state, caller.enclosure))?;
    }
    let state =
        variable(caller.enclosure, state).and_then(|state| state.of_kind(kind::ENVIRONMENT));
    let state = state
        .filter(|state| !state.has(layout::LOCKED))
        .or_decline()?;
    let user = call.vm.caller_environment(caller.caller)?;
    call.vm.make_contexts()?;
    let context = caller
        .context
        .get()
        .filter(|context| !context.has_exit_code())
        .or_decline()?;
    context.set_exit_code(restoring(state, name)?);
    call.vm.define(state, name, Value::object(user))?;
    call.invisibly(Value::null())
}

/// A list of one call, which puts a variable back as it is now.
fn restoring(environment: Sexp, name: Sexp) -> Attempt<Sexp> {
    let (heap, null) = (&world().heap, Sexp::null());
    let text = heap.boxed(Value::string(name.print_name()))?;
    let (place, inherits) = ((null, environment), (null, r::logical(false)));
    let inner = match variable(environment, name) {
        Some(old) => call_of(
            r::symbol("assign")?,
            &[(null, text), (null, heap.boxed(old)?), place, inherits],
        )?,
        None => call_of(r::symbol("remove")?, &[(null, text), place, inherits])?,
    };
    let call = call_of(r::symbol(".Internal")?, &[(null, inner)])?;
    heap.node(kind::PAIRLIST, call, null, null)
}

/// purrr's superseded functions signal a condition that does nothing unless it has a handler.
pub fn signal_stage(call: &mut Call) -> Try<Value> {
    call.caller_in_purrr()?;
    let are_constants = call
        .frame
        .arguments
        .iter()
        .all(|argument| argument.code.is_none());
    let could_catch =
        |class: &[u8]| class.ends_with(b"condition") || class.starts_with(b"lifecycle");
    (are_constants && !has_handler(could_catch)).or_decline()?;
    call.invisibly(Value::null())
}
