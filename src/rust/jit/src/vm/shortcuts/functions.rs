//! Shortcuts for small functions that are called all the time.

use super::callees::computed;
use super::column::set_class;
use super::frames::construct::is_syntactic;
use super::vectors::plain;
use super::words::words;
use super::{Call, OrDecline, Try};
use crate::r::{self, Sexp, ffi, kind, layout};
use crate::vm::code::object;
use crate::vm::foresight::is_base_function;
use crate::vm::frame::{Argument, Caller, Frame};
use crate::vm::lookup::{is_of_dispatch, value_of};
use crate::vm::primitives::{Primitive, View, is_inert};
use crate::vm::shelf::Purpose;
use crate::vm::subscripts::symbol_for;
use crate::vm::value::Value;
use crate::vm::world;
use smallvec::SmallVec;

pub fn stop_if_not(call: &mut Call) -> Try<Value> {
    (!call.has(1)? && !call.has(2)?).or_decline()?;
    for (_, argument) in call.dots() {
        let test = call.force_argument(argument)?;
        let test = View::of(test)
            .filter(|test| test.kind == kind::LOGICAL && !test.value.has_class())
            .or_decline()?;
        (0..test.length)
            .all(|index| test.int(index) == 1)
            .or_decline()?;
    }
    call.invisibly(Value::null())
}

/// For an ordinary vector that has at most names, and attributes that R stores as they are.
pub fn structure(call: &mut Call) -> Try<Value> {
    let (data, heap) = (call.force(0)?, &world().heap);
    let view = View::of(data)
        .filter(|view| view.kind != kind::NULL)
        .or_decline()?;
    let attributes = call.force_dots()?;
    let original = heap.boxed(data)?;
    let has_only_names = original
        .attributes()
        .cells()
        .all(|cell| cell.tag() == ffi::R_NamesSymbol);
    (original.is_plain_vector() && has_only_names && !attributes.is_empty()).or_decline()?;
    for (index, &(name, value)) in attributes.iter().enumerate() {
        let is_new = !name.is_null() && attributes[..index].iter().all(|earlier| earlier.0 != name);
        (is_new && original.attribute(name).is_null() && is_stored_as_given(name, value, view))
            .or_decline()?;
    }
    // Only this call's own argument holds a vector that its code has just made.
    let is_private = |argument: &Argument| {
        call.frame
            .arguments
            .iter()
            .any(|own| std::ptr::eq(own, argument))
            && argument.value.get() == data
            && argument.promise.get() == Value::EMPTY
    };
    let result = match original.references() == 1 && call.argument(0).is_some_and(is_private) {
        true if !original.has(layout::TRACE | layout::S4) => original,
        // R wraps a longer one, which is quicker than copying it.
        _ => heap.shallow_copy((view.length <= 256).then_some(original).or_decline()?)?,
    };
    for (name, value) in attributes {
        match name == ffi::R_ClassSymbol {
            true => set_class(result, heap.boxed(value)?)?,
            false => heap.append_attribute(result, name, heap.boxed(value)?)?,
        }
    }
    Ok(Value::object(result))
}

fn is_stored_as_given(name: Sexp, value: Value, data: View) -> bool {
    let given = plain(value).ok().filter(|given| given.length > 0);
    let strings = given.filter(|given| given.kind == kind::STRING);
    match name.print_name().bytes() {
        b"class" => strings.is_some_and(|classes| {
            let is_allowed = |class: Sexp| {
                class != ffi::R_NaString
                    && (class.bytes() != b"factor" || data.kind == kind::INTEGER)
            };
            (0..classes.length).all(|at| is_allowed(classes.item(at)))
        }),
        b"names" => strings.is_some_and(|names| names.length == data.length),
        b"row.names" => {
            strings.is_some()
                || given.is_some_and(|rows| rows.kind == kind::INTEGER && rows.length == 2)
        }
        [b'.', ..] | b"dim" | b"dimnames" | b"tsp" | b"comment" => false,
        _ => !value.is_null(),
    }
}

/// For a parameter of the caller, whose default is a call of `c()` on strings.
pub fn match_argument(call: &mut Call) -> Try<Value> {
    let Caller::Frame(caller) = call.frame.caller else {
        return None.or_decline();
    };
    let is_direct = call
        .frame
        .resume
        .frame
        .is_some_and(|outer| std::ptr::eq(outer, caller));
    (is_direct && caller.has_closure() && call.frame.arguments.count == 1).or_decline()?;
    let name = call
        .argument(0)
        .and_then(|argument| argument.code)
        .or_decline()?
        .expression();
    let formal = caller
        .function()
        .formals()
        .cells()
        .find(|cell| cell.tag() == name)
        .or_decline()?;
    let choices = constant_strings(formal.car(), caller).or_decline()?;
    choices
        .iter()
        .all(|&choice| choice.is_ascii() && choice != ffi::R_NaString)
        .or_decline()?;
    let given = plain(call.force(0)?)?;
    let mut strings = (given.kind == kind::STRING)
        .then(|| (0..given.length).map(|at| given.item(at)))
        .or_decline()?;
    if strings.clone().eq(choices.iter().copied()) {
        return Ok(Value::string(choices[0]));
    }
    let only = strings
        .next()
        .filter(|only| given.length == 1 && only.length() > 0 && choices.contains(only));
    only.map(Value::string).or_decline()
}

/// The strings of a call such as `c("a", "b")`.
pub fn constant_strings(expression: Sexp, owner: &Frame) -> Option<SmallVec<[Sexp; 16]>> {
    (expression.kind() == kind::CALL
        && expression.car() == words().c
        && !expression.cdr().is_null())
    .then_some(())?;
    let cells = expression.cdr().cells();
    let strings = cells.map(|cell| {
        Value::of(cell.car())
            .as_string()
            .filter(|_| cell.tag().is_null())
    });
    strings
        .collect::<Option<_>>()
        .filter(|_| is_base_function(words().c, owner))
}

/// The default `control` of `deparse()`, as R's routine takes it.
const DEPARSE_OPTIONS: f64 = 1093.0;

/// Of a symbol or a call, as in `deparse(substitute(x))`.
pub fn deparse(call: &mut Call) -> Try<Value> {
    let code = call.force(0)?;
    let is_known =
        |code: Sexp| code.kind() == kind::SYMBOL || code.kind() == kind::CALL && is_inert(code);
    (code.as_object().is_some_and(is_known)
        && !code.is_missing()
        && !call.has(2)?
        && !call.has(3)?)
    .or_decline()?;
    let (width, lines) = (
        call.force(1)?,
        call.has(4)?.then(|| call.foresee(4)).transpose()?,
    );
    let lines = lines.unwrap_or(Value::integer(-1));
    (matches!(width.as_whole(), Some(20..=500)) && matches!(lines.as_whole(), Some(-1 | 1..)))
        .or_decline()?;
    deparsed(code.sexp(), width, lines)
}

/// The same with the default options, for a symbol or an inert call.
pub fn deparsed(code: Sexp, width: Value, lines: Value) -> Try<Value> {
    let name = (code.kind() == kind::SYMBOL).then(|| code.print_name());
    if let Some(name) = name.filter(|name| name.length() < 20 && is_syntactic(name.bytes())) {
        return Ok(Value::string(name));
    }
    let (quotes_names, options) = (
        Value::logical(name.is_none()),
        Value::double(DEPARSE_OPTIONS),
    );
    Primitive::run_internal(
        words().deparse,
        &[Value::object(code), width, quotes_names, options, lines],
    )
}

/// `get()` from a frame that has no such variable, and so needs no environment for it.
pub fn get(call: &mut Call) -> Try<Value> {
    call.takes_only(1, &[3])?;
    let Caller::Frame(caller) = call.frame.caller else {
        return None.or_decline();
    };
    call.has(0)?.or_decline()?;
    let name = symbol_for(call.force(0)?)?.or_decline()?;
    let is_own = caller.code.ir.variable(object(name)).is_some() || is_of_dispatch(name);
    (name.is_ordinary_name() && !is_own && caller.has_closure()).or_decline()?;
    let binding = match call.foresee(3)?.as_string().map(Sexp::bytes) {
        Some(b"any") => r::find(name, caller.scope()).map(|found| found.0),
        Some(b"function") => r::find_function(name, caller.scope()),
        _ => None,
    };
    Some(value_of(binding.or_decline()?.cell()))
        .filter(|value| value.is_value())
        .or_decline()
}

/// `parse()` of a short string, without source references. What parses with no warning is kept.
pub fn parse(call: &mut Call) -> Try<Value> {
    const LONGEST: usize = 2000;
    call.takes_only(1, &[])?;
    (call.has(2)? && !r::Setting::KeepSource.is_on()).or_decline()?;
    let is_short =
        |text: &Sexp| text.is_ascii() && text.length() <= LONGEST && *text != ffi::R_NaString;
    let text = call.foresee(2)?.as_string().filter(is_short).or_decline()?;
    let (heap, shelf) = (&world().heap, &world().shelf);
    if let Some(known) = shelf.get(Purpose::Parsed, text) {
        return Ok(Value::object(known.items()[1]));
    }
    let routine = r::symbol("str2expression")?.tag();
    let code = computed(routine, &[(Sexp::null(), heap.boxed(Value::string(text))?)])?;
    shelf.put(Purpose::Parsed, &[text, code])?;
    Ok(Value::object(code))
}
