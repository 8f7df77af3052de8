//! rlang's checks of arguments.

use rir::Slot;

use crate::r::{self, Content, Sexp, ffi, kind, layout};
use crate::vm::code::{object, sexp};
use crate::vm::frame::{Argument, Caller, Frame};
use crate::vm::primitives::View;
use crate::vm::promises::default_thunk;
use crate::vm::shortcuts::functions::constant_strings;
use crate::vm::shortcuts::words::words;
use crate::vm::shortcuts::{Call, OrDecline, Try};
use crate::vm::value::{Value, tag};
use crate::vm::world;

const LONGEST_CHAIN: u32 = 8;

/// The name that the first argument is.
fn name_given(call: &Call) -> Try<Sexp> {
    let code = call
        .argument(0)
        .and_then(|argument| argument.code)
        .map(Sexp::expression);
    code.filter(|name| name.kind() == kind::SYMBOL && name.is_ordinary_name())
        .or_decline()
}

fn calling_frame(call: &Call) -> Try<&'static Frame> {
    match call.frame.caller {
        Caller::Frame(caller) if caller.has_closure() => Ok(caller),
        _ => None.or_decline(),
    }
}

type Strings = smallvec::SmallVec<[Sexp; 16]>;

fn strings_of(value: Value) -> Option<Strings> {
    let view =
        View::of(value).filter(|view| view.kind == kind::STRING && !value.has_attributes())?;
    Some((0..view.length).map(|at| view.item(at)).collect())
}

/// The strings that forcing it would give, if that only reads variables and perhaps a default such as
/// `c("a", "b")`. It stays unforced, since rlang can tell.
fn strings_behind(argument: &'static Argument, depth: u32) -> Option<Strings> {
    if argument.forced().is_value() {
        return strings_of(argument.forced());
    }
    if let Some(promise) = argument.promise.get().as_object() {
        return strings_promised(promise, depth);
    }
    let (owner, code) = (argument.untouched_owner()?, argument.code?.expression());
    let variable = owner.code.ir.variable(object(code));
    match variable.map(|variable| (variable, owner.slot(variable).get())) {
        Some((_, slot)) if slot.is_value() => strings_of(slot.with_origin(0)),
        Some((_, slot)) if slot.tag() == tag::ARGUMENT && depth < LONGEST_CHAIN => {
            strings_behind(Argument::behind(slot), depth + 1)
        }
        Some((variable, slot)) if slot.tag() == tag::DEFAULT => constant_strings(
            sexp(default_thunk(owner, variable.variable_index())?.code).expression(),
            owner,
        ),
        _ => strings_in(code, owner.environment.get()?, depth),
    }
}

fn strings_promised(promise: Sexp, depth: u32) -> Option<Strings> {
    (!promise.has(layout::SEEN) && depth < LONGEST_CHAIN).then_some(())?;
    strings_in(
        promise.body().expression(),
        promise.environment(),
        depth + 1,
    )
}

fn strings_in(code: Sexp, environment: Sexp, depth: u32) -> Option<Strings> {
    match code.kind() {
        kind::SYMBOL if code.is_ordinary_name() => match r::find(code, environment)?.0.content() {
            Content::Unforced(promise) => strings_promised(promise, depth),
            Content::Value(value) => strings_of(Value::object(value)),
            _ => None,
        },
        kind::CALL if code.car() == words().c => {
            (r::find_function(code.car(), environment)?.cell() == code.car()).then_some(())?;
            let string = |cell: Sexp| {
                Value::of(cell.car())
                    .as_string()
                    .filter(|_| cell.tag().is_null())
            };
            code.cdr().cells().map(string).collect()
        }
        _ => strings_of(Value::object(code)),
    }
}

/// For one of the choices, or all of them in order.
pub fn match_argument(call: &mut Call) -> Try<Value> {
    call.takes_only(1, &[1])?;
    let (name, caller) = (name_given(call)?, calling_frame(call)?);
    let is_passed_on = |argument: &Argument| argument.value.get().tag() == tag::FORWARDED;
    (!call.frame.arguments.iter().any(is_passed_on)).or_decline()?;
    let source = match call.argument(1) {
        Some(choices) => choices.untouched_owner().and(choices.code),
        None => caller
            .function()
            .formals()
            .cells()
            .find(|cell| cell.tag() == name)
            .map(Sexp::car),
    };
    let choices = constant_strings(source.or_decline()?.expression(), caller).or_decline()?;
    let given = strings_behind(call.argument(0).or_decline()?, 0).or_decline()?;
    let is_chosen = given == choices || given.len() == 1 && choices.contains(&given[0]);
    (is_chosen && !choices.contains(&ffi::R_NaString)).or_decline()?;
    call.force(0)?;
    Ok(Value::string(given[0]))
}

/// For a parameter of the caller that was given a name.
pub fn label_of_argument(call: &mut Call) -> Try<Value> {
    call.takes_only(1, &[])?;
    let name = name_given(call)?;
    let environment = call.vm.caller_environment(call.frame.caller)?;
    let promise = environment.binding(name).and_then(r::Binding::promise);
    let given = promise
        .filter(|_| environment != ffi::R_GlobalEnv)
        .or_decline()?
        .body()
        .expression();
    let is_in_words = |&byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_');
    let is_label = given.kind() == kind::SYMBOL
        && given != ffi::R_MissingArg
        && given.print_name().bytes().iter().all(is_in_words);
    is_label
        .then(|| Value::string(given.print_name()))
        .or_decline()
}

/// For a caller that has something in `...`.
pub fn check_unnamed(call: &mut Call) -> Try<Value> {
    call.takes_only(0, &[])?;
    let caller = calling_frame(call)?;
    let dots = caller
        .slot(Slot::of_variable(caller.code.dots.or_decline()?))
        .get();
    let is_in_dots = |&(index, _): &(usize, _)| caller.dots.get() >> index & 1 != 0;
    let mut given = caller.arguments.iter().enumerate().filter(is_in_dots);
    (dots.tag() == tag::DOTS && caller.dots.get() != 0 && given.all(|(_, it)| it.name.is_null()))
        .or_decline()?;
    call.invisibly(Value::null())
}

/// What follows `!!!`.
pub fn spliced(code: Sexp) -> Option<Sexp> {
    (0..3).try_fold(code, |code, _| is_negation(code).then(|| code.cdr().car()))
}

fn is_negation(code: Sexp) -> bool {
    code.kind() == kind::CALL
        && code.car().kind() == kind::SYMBOL
        && code.car().print_name().bytes() == b"!"
}

/// The value of an element of `...` that rlang would take as it is.
pub fn plain_dot(call: &mut Call, argument: &'static Argument) -> Try<Value> {
    (!argument.code.map(Sexp::expression).is_some_and(is_negation)).or_decline()?;
    let value = call.foresee_argument(argument)?;
    (!value.has_class() && !value.is_missing())
        .then_some(value)
        .or_decline()
}

/// rlang evaluates an element without forcing its promise, and purrr never looks at that again.
pub fn list(call: &mut Call) -> Try<Value> {
    call.caller_in_purrr()?;
    let mut items = smallvec::SmallVec::<[_; 8]>::new();
    for (name, argument) in call.dots() {
        name.is_null().or_decline()?;
        items.push(world().heap.boxed(plain_dot(call, argument)?)?);
    }
    Ok(Value::object(world().heap.items(kind::LIST, &items)?))
}
