//! What foreach does for each loop and each pass.

use crate::profile::{Activity, during};
use crate::r::{self, Sexp, ffi, kind};
use crate::surroundings::base_names;
use crate::vm::frame::Caller;
use crate::vm::lookup::value_of;
use crate::vm::packages::variable;
use crate::vm::primitives::{View, exactly};
use crate::vm::shelf::{Purpose, hash_of_source};
use crate::vm::shortcuts::words::words;
use crate::vm::shortcuts::{Call, OrDecline, Try};
use crate::vm::value::{Value, tag};
use crate::vm::world;

/// foreach has R's compiler compile a loop's body each time that the loop starts. This gives the same
/// bytecode, and then that very object, so that its machine code is used again too.
pub fn compile(call: &mut Call) -> Try<Value> {
    call.takes_only(3, &[])?;
    let (heap, shelf) = (&world().heap, &world().shelf);
    let settings = variable(call.frame.enclosure, r::symbol("compilerOptions")?);
    let settings = settings
        .and_then(|settings| settings.of_kind(kind::ENVIRONMENT))
        .or_decline()?;
    let is_usual = variable(settings, r::symbol("optimize")?).and_then(Value::as_whole) == Some(2)
        && variable(settings, r::symbol("suppressAll")?) == Some(Value::logical(true));
    is_usual.or_decline()?;
    let environment = call.force(1)?.of_kind(kind::ENVIRONMENT).or_decline()?;
    let options = call.force(2)?.of_kind(kind::LIST).or_decline()?;
    let is_about_notes = |name: &Sexp| name.bytes() == b"suppressUndefined";
    (options.length() == 1 && options.names().items().iter().any(is_about_notes)).or_decline()?;
    let source = call.force(0)?.of_kind(kind::CALL).or_decline()?;

    let is_hidden =
        |&name: &Sexp| r::find(name, environment).is_none_or(|found| found.0.cell() != name);
    let fits = |entry: &Sexp| match *entry.items() {
        [_, _, top_level, names, hidden] => {
            top_level == environment.top_level()
                && names
                    .items()
                    .iter()
                    .filter(|name| is_hidden(name))
                    .eq(hidden.items())
        }
        _ => false,
    };
    if let Some(entry) = shelf.get(Purpose::Compiled, source).filter(fits) {
        return Ok(Value::object(entry.items()[1]));
    }
    let code = during(Activity::Compiling, || {
        r::session().call("try_compile", &[source, environment])
    });
    heap.note_definition();
    let code = heap.adopt(code.map(|code| *code))?;
    (code.kind() == kind::BYTECODE).or_decline()?;
    if hash_of_source(source).is_some() {
        let names = base_names([source])?;
        let hidden: Vec<_> = names.iter().copied().filter(is_hidden).collect();
        let [names, hidden] = [
            heap.items(kind::LIST, &names)?,
            heap.items(kind::LIST, &hidden)?,
        ];
        shelf.put(
            Purpose::Compiled,
            &[source, code, environment.top_level(), names, hidden],
        )?;
    }
    Ok(Value::object(code))
}

/// For an iterator over a plain vector that has an element left, and lets every one through.
pub fn next_element(call: &mut Call) -> Try<Value> {
    let (iterator, symbols) = (call.foresee(0)?, &world().symbols);
    let list = iterator
        .of_kind(kind::LIST)
        .filter(|list| list.is_plain_vector());
    let [state, length, check, _] = exactly(list.or_decline()?.items())?;
    let are_called = |strings: Sexp, names: &[&[u8]]| {
        strings.is_plain_vector()
            && strings
                .items()
                .iter()
                .map(|name| name.bytes())
                .eq(names.iter().copied())
    };
    let is_as_made = are_called(
        iterator.sexp().names(),
        &[b"state", b"length", b"checkFunc", b"recycle"],
    ) && are_called(
        iterator.sexp().attribute(ffi::R_ClassSymbol),
        &[b"containeriter", b"iter"],
    ) && state.kind() == kind::ENVIRONMENT
        && !state.is_object()
        && check.kind() == kind::CLOSURE
        && check.formals().tag() == ffi::R_DotsSymbol
        && Value::of(check.body().expression()) == Value::logical(true);
    is_as_made.or_decline()?;
    for generic in [symbols.dollar, symbols.set_dollar] {
        (call
            .vm
            .has_no_method(generic, iterator, Caller::Frame(call.frame))?)
        .or_decline()?;
    }
    let counter = state
        .binding(symbols.i)
        .filter(|it| it.is_writable())
        .or_decline()?;
    let taken = Some(value_of(counter.cell())).filter(|taken| taken.tag() == tag::INTEGER);
    let taken = usize::try_from(taken.or_decline()?.as_int())
        .ok()
        .or_decline()?;
    let vector = variable(state, words().obj).filter(|vector| !vector.has_class());
    let vector = vector.and_then(View::of).or_decline()?;
    (taken < vector.length && Value::of(length) == Value::count(vector.length)).or_decline()?;
    let element = vector.element(taken);
    (element.is_value() && !element.is_missing()).or_decline()?;
    call.vm.define(state, symbols.i, Value::count(taken + 1))?;
    Ok(element)
}
