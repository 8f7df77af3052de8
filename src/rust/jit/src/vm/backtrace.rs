//! The calls that are running, for a profile. Nothing here calls R.

use rir::{Op, Place};

use super::code::{object, sexp};
use super::frame::{Argument, Frame, Ip, Role};
use super::primitives::Operands;
use super::value::{Value, tag};
use super::{Vm, world};
use crate::profile::{self, Step};
use crate::r::{self, Sexp, ffi, kind, layout};
use crate::region::{Region, RegionKind};
use crate::report::{describe_expression, is_accessor, operands};

/// Deeper calls are put down to the last of these.
const MOST_STEPS: usize = 200;

/// Outermost first.
pub fn backtrace() -> Vec<Step> {
    let (frames, mut steps) = (&world().frames, Vec::new());
    let (mut active, mut end) = (world().active.get(), frames.count());
    while !active.is_null() {
        // SAFETY: Activations are live, and this only reads fields that are up to date.
        let (frame, ip, first, outer) = unsafe { Vm::position(active) };
        let mut place = (frame, ip);
        for frame in (first..end).rev().map(|index| frames.at(index)) {
            if frame.role != Role::Dispatcher && !matches!(frame.role, Role::Loop { .. }) {
                steps.push(step(place.0, place.1));
            }
            place = (frame.resume.frame.unwrap_or(frame), frame.resume.ip);
        }
        (active, end) = (outer, first);
    }
    steps.reverse();
    steps.dedup();
    steps.truncate(MOST_STEPS);
    // R keeps no line for some promises. Theirs is that of the call which they were given to.
    for at in 0..steps.len() {
        let mut outer = steps[..at].iter().rev();
        let call = outer.find(|outer| outer.function == steps[at].function);
        steps[at].line = steps[at].line.or(call.and_then(|call| call.line));
    }
    steps
}

/// An entry sees whether `Rprof()` is on. This sees it turned on or off by the code that is running.
pub(super) fn notice_rprof(operands: &Operands) {
    let routine = operands.call.cells().nth(1).map(Sexp::car);
    if routine == Some(world().symbols.rprof)
        && let Some(file) = operands.values.get(1).and_then(|file| file.as_string())
    {
        profile::note_rprof(!file.bytes().is_empty());
    }
}

/// The frame is that of the code, which for a promise is not the innermost.
fn step(frame: &Frame, next: Ip) -> Step {
    let location = frame.code.location_before(next);
    let reference = location
        .reference
        .map(sexp)
        .filter(|reference| reference.kind() == kind::INTEGER);
    let expression = location
        .call
        .or(location.expression)
        .map_or_else(Sexp::null, sexp);
    let expression = assignment_around(expression, frame, next).unwrap_or(expression);
    let (owner, regions) = (function_of(frame), regions_around(frame, next));
    let last_op = frame.code.index_of(next).checked_sub(1);
    let expression = match (last_op.map(|at| &frame.code.ir.ops[at]), regions.first()) {
        // A sample that is taken on returning is for the code before that, and not for the result.
        (None | Some(Op::Return { .. }), _) if frame.has_closure() => None,
        (Some(Op::Checkpoint { .. }), Some(region)) if region.kind == RegionKind::Loop => {
            Some(region.unit.expression_at(region.range.end - 1))
        }
        _ => Some(expression),
    };
    let is_at_home = |scope| frame.family.is_some_and(|family| family.is_at_home(scope));
    let (is_users, variables) = (is_at_home(frame.scope()), |name| value_in(frame, name));
    let call = expression.filter(|code| is_users && code.kind() == kind::CALL);
    let calls_users = call
        .and_then(|call| operands::value_of(call.car(), &variables))
        .is_some_and(|callee| callee.kind() == kind::CLOSURE && is_at_home(callee.environment()));
    let operand = call.filter(|_| !calls_users).and_then(|call| {
        operands::with_class(call, &variables).or_else(|| operands::longest(call, &variables))
    });
    let mut reasons = regions.iter().map(|region| region.record.reason());
    Step {
        function: owner.map_or("<top level>".into(), name_of),
        class: class_of_method(frame).unwrap_or_default(),
        line: reference.and_then(|reference| reference.slice::<i32>().first().copied()),
        code: expression.map_or("its own code".into(), describe_expression),
        operand: operand.unwrap_or_default(),
        calls_users,
        is_users,
        obstacle: reasons
            .find(|reason| !reason.is_empty())
            .unwrap_or_default(),
        threads: regions
            .first()
            .map_or_else(String::new, |region| crate::report::threads_within(region)),
        inlined: regions
            .first()
            .map_or_else(String::new, |region| region.record.inlined()),
    }
}

/// A variable's value, if it is an object already.
fn value_in(frame: &Frame, name: Sexp) -> Option<Sexp> {
    let slot = frame.code.ir.variable(object(name));
    let value = slot.map_or(Value::EMPTY, |slot| frame.slot(slot).get());
    match value.tag() {
        tag::EMPTY | tag::CELL => operands::value_in(frame.scope(), name),
        tag::ARGUMENT => Argument::behind(value).original().forced().as_object(),
        _ => value.as_object(),
    }
}

fn class_of_method(frame: &Frame) -> Option<String> {
    let dispatch = frame.dispatch.get()?;
    let method = (dispatch.method.kind() == kind::SYMBOL).then(|| dispatch.method.name())?;
    let classes = Some(dispatch.classes)
        .filter(|classes| classes.kind() == kind::STRING && !classes.has(layout::ALTREP))?;
    let classes = classes.items().iter();
    classes
        .map(|class| String::from_utf8_lossy(class.bytes()).into_owned())
        .find(|class| method.ends_with(&format!(".{class}")))
}

/// The assignment that a getter or a setter is part of.
fn assignment_around(call: Sexp, frame: &Frame, next: Ip) -> Option<Sexp> {
    let is_assignment = |&code: &Sexp| {
        code.kind() == kind::CALL
            && code.car().kind() == kind::SYMBOL
            && ["<-", "=", "<<-"].contains(&&*code.car().name())
            && code.cdr().car().kind() == kind::CALL
    };
    let before = frame.code.ir.locations[..frame.code.index_of(next)].iter();
    let mut expressions = before.rev().filter_map(|at| at.expression.map(sexp));
    is_accessor(call).then(|| expressions.find(is_assignment))?
}

/// The call whose environment the frame's code runs in.
fn function_of(frame: &Frame) -> Option<&Frame> {
    let frames = (0..world().frames.count())
        .rev()
        .map(|index| world().frames.at(index));
    let is_owner =
        |other: &&Frame| other.has_closure() && other.environment.get() == frame.environment.get();
    Some(frame)
        .filter(|frame| frame.has_closure())
        .or_else(|| frames.into_iter().find(is_owner))
}

/// The name that a method or a function was defined with, or else the one that it has been called by.
pub fn name_of(frame: &Frame) -> String {
    let method = frame
        .dispatch
        .get()
        .map(|dispatch| dispatch.method)
        .filter(|name| name.kind() == kind::SYMBOL);
    let function = Some(frame.function()).filter(|function| function.kind() == kind::CLOSURE);
    let defined = || function.and_then(defining_name);
    function
        .and_then(formal_method_name)
        .or_else(|| method.or_else(defined).map(|name| name.name().into()))
        .unwrap_or_else(|| called_as(frame).into())
}

/// The variable that has a closure where it was made, or the field of `self` or `private` there.
fn defining_name(function: Sexp) -> Option<Sexp> {
    let home = function.environment();
    if home == ffi::R_GlobalEnv {
        return crate::switch::name_in_workspace(function);
    }
    if home == home.top_level() {
        return None;
    }
    let cells = |environment: Sexp| {
        let table = Some(environment.tag()).filter(|table| table.kind() == kind::LIST);
        let chains = table.map_or(&[][..], Sexp::items).iter().copied();
        chains.chain([environment.car()]).flat_map(Sexp::cells)
    };
    let objects = cells(home)
        .filter(|cell| matches!(cell.tag().print_name().bytes(), b"self" | b"private"))
        .filter_map(r::stored_in)
        .filter(|object| object.kind() == kind::ENVIRONMENT);
    // An active binding has its function in place of a value.
    let has_it = |cell: &Sexp| !cell.has(!0 << layout::UNBOXED_SHIFT) && cell.car() == function;
    let mut all = cells(home).chain(objects.flat_map(cells));
    all.find(has_it).map(Sexp::tag)
}

/// An S4 method's generic and signature, as in `area,Circle`.
fn formal_method_name(method: Sexp) -> Option<String> {
    let slot = |name: &str| {
        let found = method
            .attributes()
            .cells()
            .find(|cell| cell.tag().name() == name);
        found
            .map(Sexp::car)
            .filter(|slot| slot.kind() == kind::STRING && !slot.has(layout::ALTREP))
    };
    let parts = slot("generic")?
        .items()
        .iter()
        .chain(slot("defined")?.items());
    let parts: Vec<_> = parts
        .map(|part| String::from_utf8_lossy(part.bytes()))
        .collect();
    Some(parts.join(","))
}

fn called_as(frame: &Frame) -> std::borrow::Cow<'static, str> {
    let head = Some(frame.call)
        .filter(|call| call.kind() == kind::CALL)
        .map_or_else(Sexp::null, Sexp::car);
    let is_member = head.kind() == kind::CALL
        && head.car().kind() == kind::SYMBOL
        && ["$", "::", ":::"].contains(&&*head.car().name());
    match is_member
        .then(|| head.cells().last())
        .flatten()
        .map_or(head, Sexp::car)
    {
        name if name.kind() == kind::SYMBOL && name.name() != "FUN" => name.name(),
        _ => "<anonymous>".into(),
    }
}

/// The regions that the place is in, innermost first.
fn regions_around(frame: &Frame, next: Ip) -> Vec<&'static Region> {
    let (code, here) = (frame.code, frame.code.index_of(next).saturating_sub(1));
    let is_around = |&(at, _): &(usize, usize)| {
        let jumps = code
            .ir
            .ops
            .iter()
            .enumerate()
            .filter_map(|(from, op)| Some((from, op.target()? as usize)));
        // A `for` loop has its checkpoint at its end, just before the jump back.
        let is_own = |&(from, to): &(usize, usize)| to == at || from > at && from <= at + 3;
        jumps
            .filter(|&(from, to)| to <= from)
            .filter(is_own)
            .any(|(from, to)| (to..=from).contains(&here))
    };
    let loops = code
        .ir
        .ops
        .iter()
        .enumerate()
        .filter_map(|(at, op)| match *op {
            Op::Checkpoint { index, .. }
                if at == here
                    || matches!(
                        code.ir.checkpoints[index as usize].place,
                        Place::Loop { .. }
                    ) =>
            {
                Some((at, index as usize + 1))
            }
            _ => None,
        });
    let mut around: Vec<_> = loops
        .filter(|found| found.0 == here || is_around(found))
        .collect();
    around.sort_by_key(|&(at, _)| at.abs_diff(here));
    let counters = around.iter().map(|found| found.1).chain([0]);
    counters
        .filter_map(|index| code.counters[index].region(frame))
        .collect()
}
