//! Shortcuts for `callNextMethod()` and `callGeneric()`. They leave the frames and the variables that R does.

use std::cell::OnceCell;

use rir::{Op, Slot};
use smallvec::SmallVec;

use super::landmarks::Landmark;
use crate::r::{self, Attempt, Sexp, ffi, kind, layout};
use crate::vm::calls::{Invocation, call_of};
use crate::vm::code::sexp;
use crate::vm::dispatch::renamed;
use crate::vm::formal::classes::first_string;
use crate::vm::formal::inheritance::with_next;
use crate::vm::formal::words::words;
use crate::vm::frame::{Argument, Caller, Frame, Ip, Role, reserved};
use crate::vm::heap::keep;
use crate::vm::lookup::value_of;
use crate::vm::matching::{MOST_ARGUMENTS, Matched};
use crate::vm::primitives::{Halt, OrDecline, Try};
use crate::vm::shortcuts::Call;
use crate::vm::subscripts::symbol_for;
use crate::vm::value::Value;
use crate::vm::{Vm, world};

/// `None` if the environment lacks it, or it is NULL.
fn variable(environment: Sexp, name: Sexp) -> Try<Option<Value>> {
    let value = environment
        .binding(name)
        .map(|found| value_of(found.cell()));
    value.is_none_or(Value::is_value).or_decline()?;
    Ok(value.filter(|value| !value.is_null()))
}

/// Whether a method has its next one. `None` for anything but those two classes of method.
fn has_next(function: Sexp) -> Option<bool> {
    (function.kind() == kind::CLOSURE).then_some(())?;
    match first_string(Value::of(function.attribute(ffi::R_ClassSymbol)))?.bytes() {
        b"MethodDefinition" => Some(false),
        b"MethodWithNext" => Some(true),
        _ => None,
    }
}

/// The call of a closure that a frame was called from, unless `eval()` has come between.
fn called_from(frame: &Frame) -> Try<&'static Frame> {
    let Caller::Frame(caller) = frame.caller else {
        return None.or_decline();
    };
    let frames = &world().frames;
    let later = (0..frames.count()).rev().map(|at| frames.at(at));
    let mut later = later.take_while(|&other| !std::ptr::eq(other, caller));
    (caller.has_closure() && later.all(|other| other.role != Role::Eval)).or_decline()?;
    Ok(caller)
}

/// An instruction that returns a temporary and leaves the visibility alone, and that temporary.
fn exit(frame: &Frame, landmark: &Landmark) -> Try<(Slot, Ip)> {
    landmark.find(frame.code, |at, ops| match ops[at] {
        Op::Return {
            from,
            is_visible: None,
        } if from.is_owned() => Some((from.slot(), frame.code.ip(at as rir::Ip))),
        _ => None,
    })
}

/// The frame's own call with another head. It is the same object each time, which `eval()` then knows.
fn own_call_of(frame: &Frame, head: Sexp) -> Attempt<Sexp> {
    const LINES: usize = 128;
    thread_local! {
        static RECENT: OnceCell<Sexp> = const { OnceCell::new() };
    }
    if RECENT.with(|recent| recent.get().is_none()) {
        let list = world().keeper.keep(r::allocate(kind::LIST, LINES)?)?;
        _ = RECENT.with(|recent| recent.set(list));
        world().heap.notice_collection()?;
    }
    let recent = RECENT.with(|recent| *recent.get().expect("it has been made"));
    let location = |outer: &Frame| outer.code.location_before(frame.resume.ip).reference;
    let reference = frame
        .resume
        .frame
        .and_then(location)
        .map_or_else(Sexp::null, sexp);
    let line = (frame.call.word() / 56 + head.word() / 56) as usize % LINES;
    let known = recent.items()[line];
    if !known.is_null()
        && (known.car(), known.cdr()) == (head, frame.call.cdr())
        && known.attribute(ffi::R_SrcrefSymbol) == reference
    {
        return Ok(known);
    }
    let call = renamed(frame.call, head)?;
    if !reference.is_null() {
        world()
            .heap
            .append_attribute(call, ffi::R_SrcrefSymbol, reference)?;
    }
    call.mark_shared();
    recent.set_item(line, call);
    Ok(call)
}

/// Has `eval()` make the frame's own call with another head. `place` is the code of its second argument.
fn evaluate_as(
    call: &mut Call,
    head: Sexp,
    [place, environment]: [Sexp; 2],
    landmark: &Landmark,
) -> Try<Value> {
    call.frame.call.attributes().is_null().or_decline()?;
    let ((result, then), null) = (exit(call.frame, landmark)?, Sexp::null());
    let given = [
        (words().call, own_call_of(call.frame, head)?),
        (place, environment),
    ];
    let own = call_of(world().symbols.eval, &given.map(|(code, _)| (null, code)))?;
    let arguments = given
        .into_iter()
        .map(|(code, value)| Argument::new(null, Value::object(value).retained(), Some(code)));
    call.start(world().symbols.eval, own, arguments, result, then)
}

/// Gives the next method and the generic's name, and assigns them where R does.
fn settle_next(vm: &mut Vm, caller: &'static Frame, method: &'static Frame) -> Try<(Value, Value)> {
    let symbols = &world().symbols;
    let (own, home) = (vm.environment_of(caller)?, vm.environment_of(method)?);
    let (mut outer, generic_in) = (None, |place| {
        variable(place, symbols.generic_variable)?.or_decline()
    });
    let (current, generic) = if let Some(current) = variable(home, symbols.method_variable)? {
        let current = current
            .as_object()
            .filter(|&current| has_next(current).is_some());
        let (current, generic) = (current.or_decline()?, generic_in(home)?);
        if let Some(next) = variable(own, symbols.next_method)? {
            return Ok((next, generic));
        }
        (current, generic)
    } else if method.call.car() == symbols.next_method {
        let place = *outer.insert(vm.caller_environment(method.caller)?);
        let current = variable(place, symbols.next_method)?.and_then(Value::as_object);
        let (current, generic) = (current.or_decline()?, generic_in(place)?);
        match has_next(current).or_decline()? {
            true => (current, generic),
            false => (with_next(current, generic, home)?, generic),
        }
    } else {
        (
            method.function(),
            Value::of(method.function().attribute(symbols.generic)),
        )
    };
    // Otherwise R finds it, and puts it in the generic's table.
    (has_next(current) == Some(true)).or_decline()?;
    let next = Some(current.attribute(words().next_method)).filter(|next| next.is_function());
    let next = Value::object(keep(next.or_decline()?));
    let is_open = |place: Sexp| {
        let is_writable = |name| place.binding(name).is_none_or(r::Binding::is_writable);
        !place.has(layout::LOCKED)
            && is_writable(symbols.next_method)
            && is_writable(symbols.generic_variable)
    };
    (is_open(own) && outer.is_none_or(is_open)).or_decline()?;
    for (place, found) in [(own, next)]
        .into_iter()
        .chain(outer.zip(Some(Value::object(current))))
    {
        vm.define(place, symbols.next_method, found)?;
        vm.define(place, symbols.generic_variable, generic)?;
    }
    caller.check_head();
    Ok((next, generic))
}

pub fn call_next(call: &mut Call) -> Try<Value> {
    static EXIT: Landmark = Landmark::new();
    // A method with parameters of its own has its code in a function called `.local`.
    let caller = called_from(call.frame)?;
    let method = if caller.function().is_object() {
        caller
    } else {
        called_from(caller)?
    };
    (has_next(method.function()).is_some() && method.dispatch.get().is_none()).or_decline()?;
    let (next, generic) = settle_next(call.vm, caller, method)?;
    let head = world().symbols.next_method;
    call.vm.count_shortcut();
    if call.frame.arguments.count > 0 {
        return evaluate_as(
            call,
            head,
            [words().call_environment, caller.scope()],
            &EXIT,
        );
    }
    let is_subscript = first_string(generic)
        .or_decline()?
        .bytes()
        .starts_with(b"[");
    let function = next
        .of_kind(kind::CLOSURE)
        .filter(|next| !next.has_class("internalDispatchMethod"));
    let function = function.filter(|_| !is_subscript).or_decline()?;
    let ((result, then), vm) = (exit(call.frame, &EXIT)?, &mut *call.vm);
    let (own, given) = passed_on(vm, caller, method)?;
    let code = world().cache.of_closure(function)?.or_decline()?;
    let plan = code.plan(given.iter().map(|argument| argument.name));
    let is_odd = |argument: &Argument| argument.is_empty();
    (plan.is_some_and(|plan| !plan.is_partial) && !given.iter().any(is_odd)).or_decline()?;

    // The result is always visible, as that of a primitive's method is.
    let (own, showing) = (
        r::Protected::new(own),
        world().dispatcher.get().expect("the VM has started"),
    );
    vm.ip = then;
    vm.run_code(
        showing,
        caller.scope(),
        Role::Code,
        Some(call.frame.slot(result)),
    )?;
    let (top, to) = (vm.top, vm.frame.slot(showing.ir.first_temporary()));
    let arguments = vm.push_row(given.into_iter(), &[*own])?;
    let invocation = Invocation::new(function, *own, arguments, top, Caller::Frame(caller), to);
    vm.push_call(
        &invocation,
        &Matched::of_code(code, arguments).expect("they have been matched"),
    )?;
    vm.start_function()?;
    Err(Halt::Forcing)
}

/// The call that passes on each of the caller's parameters for which the method had an argument.
fn passed_on(
    vm: &mut Vm,
    caller: &'static Frame,
    method: &'static Frame,
) -> Try<(Sexp, SmallVec<[Argument; 4]>)> {
    let names: SmallVec<[_; 8]> = match method.role {
        Role::Entered => {
            let cells = method.slot(reserved::ARGUMENTS).get().sexp().cells();
            cells
                .map(|cell| (cell.car() != ffi::R_MissingArg).then(|| cell.tag()))
                .collect::<Option<_>>()
        }
        _ => method
            .arguments
            .iter()
            .map(|given| (!given.original().is_empty()).then_some(given.name))
            .collect(),
    }
    .or_decline()?;
    // `match.call()` expands only the first.
    let dots = method
        .call
        .cells()
        .filter(|cell| cell.car() == ffi::R_DotsSymbol);
    let (code, has_one) = (caller.code, dots.count() <= 1);
    let plan = code
        .plan(names.iter().copied())
        .filter(|plan| !plan.is_partial && has_one)
        .or_decline()?;
    let (mut parts, mut given) = (SmallVec::<[_; 4]>::new(), SmallVec::<[_; 4]>::new());
    for index in 0..code.parameter_count() {
        let name = code.variable_name(Slot::of_variable(index));
        let target = if code.dots == Some(index) {
            rir::Target::Dots
        } else {
            rir::Target::Parameter(index)
        };
        if !plan.targets.contains(&target) {
            continue;
        }
        parts.push((name, name));
        match code.ir.rereads.get(index) {
            _ if target == rir::Target::Dots => {
                for dot in vm.dots_of(caller)? {
                    // R's own promises would be counted, and then lost if the shortcut declined.
                    (!dot.is_empty() && matches!(dot, crate::vm::dots::Dot::Argument(_)))
                        .or_decline()?;
                    given.push(dot.passed_on());
                }
            }
            thunk => {
                let thunk = &code.ir.thunks[*thunk.or_decline()? as usize];
                given.push(Argument::of_thunk(name, thunk, Some(caller)));
            }
        }
    }
    (given.len() <= MOST_ARGUMENTS).or_decline()?;
    Ok((call_of(world().symbols.next_method, &parts)?, given))
}

/// `callGeneric()` with arguments, straight from the method that dispatch has chosen.
pub fn call_generic(call: &mut Call) -> Try<Value> {
    static EXIT: Landmark = Landmark::new();
    let (caller, symbols) = (called_from(call.frame)?, &world().symbols);
    let is_direct = ![words().local, symbols.next_method].contains(&caller.call.car());
    (is_direct && call.frame.arguments.count > 0).or_decline()?;
    let environment = call.vm.environment_of(caller)?;
    let name = variable(environment, symbols.generic_variable)?.and_then(first_string);
    let name = symbol_for(Value::string(name.or_decline()?))?.or_decline()?;
    let place = call_of(words().parent_frame, &[])?;
    call.vm.count_shortcut();
    evaluate_as(call, name, [place, environment], &EXIT)
}
