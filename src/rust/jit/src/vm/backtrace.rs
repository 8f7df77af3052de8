//! The calls that are running, for a profile. Nothing here calls R.

use rir::{Op, Place};

use super::code::sexp;
use super::frame::{Frame, Ip, Role};
use super::primitives::Operands;
use super::{Vm, world};
use crate::profile::{self, Step};
use crate::r::{Sexp, ffi, kind, layout};
use crate::region::Region;
use crate::report::describe_expression;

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
    // A sample that is taken on returning is for the code before that, and not for the result.
    let is_whole = match last_op.map(|at| &frame.code.ir.ops[at]) {
        None | Some(Op::Return { .. }) => frame.has_closure(),
        _ => false,
    };
    let mut reasons = regions.iter().map(|region| region.record.reason());
    Step {
        function: owner.map_or("<top level>".into(), name_of),
        class: class_of_method(frame).unwrap_or_default(),
        line: reference.and_then(|reference| reference.slice::<i32>().first().copied()),
        code: match describe_expression(expression) {
            _ if is_whole => "its own code".into(),
            code if ["`for`", "`while`", "`repeat`"].contains(&&*code) => {
                format!("the {code} loop")
            }
            code => code,
        },
        is_users: frame
            .family
            .is_some_and(|family| family.is_at_home(frame.scope())),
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

/// The assignment that a getter or a setter is part of. They have `*tmp*` in place of the variable.
fn assignment_around(call: Sexp, frame: &Frame, next: Ip) -> Option<Sexp> {
    let first =
        |call: Sexp| (call.kind() == kind::CALL && !call.cdr().is_null()).then(|| call.cdr().car());
    let is_named =
        |code: Sexp, names: &[&str]| code.kind() == kind::SYMBOL && names.contains(&&*code.name());
    first(call).filter(|&object| is_named(object, &["*tmp*"]))?;
    let before = frame.code.ir.locations[..frame.code.index_of(next)]
        .iter()
        .rev();
    before
        .filter_map(|location| location.expression.map(sexp))
        .find(|&code| {
            first(code).is_some_and(|target| target.kind() == kind::CALL)
                && is_named(code.car(), &["<-", "=", "<<-"])
        })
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

/// A method's own name, or else the one that the running function has been called by.
pub fn name_of(frame: &Frame) -> String {
    let method = frame
        .dispatch
        .get()
        .map(|dispatch| dispatch.method)
        .filter(|name| name.kind() == kind::SYMBOL);
    let function = Some(frame.function()).filter(|function| function.kind() == kind::CLOSURE);
    let is_global = |function: &Sexp| function.environment() == ffi::R_GlobalEnv;
    let global = || {
        function
            .filter(is_global)
            .and_then(crate::switch::name_in_workspace)
    };
    function
        .and_then(formal_method_name)
        .or_else(|| method.or_else(global).map(|name| name.name().into()))
        .unwrap_or_else(|| called_as(frame).into())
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
