//! magrittr's lazy pipes. Each stage runs in a *mask*: an environment in which `.` is a promise of the
//! stage before.

use std::time::{Duration, Instant};

use rir::{Op, Operand, Slot};

use crate::pools::release_environment;
use crate::r::{self, Attempt, Sexp, ffi, kind, layout};
use crate::vm::callbacks::names_in;
use crate::vm::calls::{call_of, is_code};
use crate::vm::code::object;
use crate::vm::evaluation::needs_compiling;
use crate::vm::frame::{Frame, Role};
use crate::vm::heap::{fill_item, keep, set_item};
use crate::vm::primitives::{OrDecline, Try};
use crate::vm::requests::Then;
use crate::vm::shelf::{Purpose, hash_of_source};
use crate::vm::value::{Place, Value, tag};
use crate::vm::{Flow, Vm, clear, put, world};

const RESULT: Slot = Slot(Slot::RESERVED);
const MASKS: Slot = Slot(RESULT.0 + 1);
/// What `%<>%` assigns to, or NULL.
const TARGET: Slot = Slot(RESULT.0 + 2);
const LAST_STAGE: Slot = Slot(RESULT.0 + 3);

const MOST_STAGES: usize = 64;
const ADVANCE: Duration = Duration::from_millis(20);

pub fn code() -> (Vec<Op>, u32) {
    let (from, is_visible) = (Operand::owned(RESULT), None);
    let ops = vec![Op::EndPipe, Op::Return { from, is_visible }];
    (ops, LAST_STAGE.0 + 1)
}

/// In the order in which magrittr numbers them.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Plain = 1,
    Assigning,
    Tee,
    Exposing,
}

impl Kind {
    const ALL: [(Self, &[u8]); 4] = [
        (Self::Plain, b"%>%"),
        (Self::Assigning, b"%<>%"),
        (Self::Tee, b"%T>%"),
        (Self::Exposing, b"%$%"),
    ];

    /// An inner pipe goes by its name, whatever that is bound to.
    fn of(code: Sexp) -> Option<Self> {
        let is_it = |row: &(Self, &[u8])| is_call_of(code, row.1);
        Self::ALL.into_iter().find(is_it).map(|row| row.0)
    }

    /// The call that a right-hand side stands for.
    fn stage(self, right: Sexp) -> Attempt<Sexp> {
        let (heap, symbols, null) = (&world().heap, &world().symbols, Sexp::null());
        let call =
            |head, [first, second]: [Sexp; 2]| call_of(head, &[(null, first), (null, second)]);
        if self == Self::Exposing {
            let with = call(r::symbol("::")?, [r::symbol("base")?, r::symbol("with")?])?;
            return call(with, [symbols.dot, right]);
        }
        let (head, arguments) = match right.kind() {
            kind::CALL => (right.car(), right.cdr()),
            _ => (right, null),
        };
        let is_dot = |argument: Sexp| {
            let negated = |code: Sexp, _| is_call_of(code, b"!").then(|| code.cdr().car());
            argument == symbols.dot || (0..3).try_fold(argument, negated) == Some(symbols.dot)
        };
        let stage = match arguments.cells().map(Sexp::car).any(is_dot) {
            true => right,
            false => {
                let arguments = heap.node(kind::PAIRLIST, symbols.dot, arguments, null)?;
                heap.node(kind::CALL, head, arguments, null)?
            }
        };
        match self {
            Self::Tee => call(r::symbol("{")?, [stage, symbols.dot]),
            _ => Ok(stage),
        }
    }
}

fn is_call_of(code: Sexp, name: &[u8]) -> bool {
    code.kind() == kind::CALL
        && code.car().kind() == kind::SYMBOL
        && code.car().print_name().bytes() == name
}

fn sides(call: Sexp) -> Option<[Sexp; 2]> {
    let mut arguments = call.cdr().cells().map(Sexp::car);
    let sides = [arguments.next()?, arguments.next()?];
    let is_given = |&side: &Sexp| side != ffi::R_MissingArg && side != ffi::R_DotsSymbol;
    (arguments.next().is_none() && sides.iter().all(is_given)).then_some(sides)
}

/// What is assigned to, and then the stages in order. It declines a functional sequence, and a side in
/// brackets, which is evaluated first.
fn unroll(mut call: Sexp, mut pipe: Kind) -> Try<Vec<Sexp>> {
    let (mut stages, mut target) = (Vec::new(), Sexp::null());
    loop {
        let [left, right] = sides(call).or_decline()?;
        let is_plain =
            matches!(right.kind(), kind::SYMBOL | kind::CALL) && !is_call_of(right, b"(");
        ((is_plain || pipe == Kind::Exposing) && stages.len() < MOST_STAGES).or_decline()?;
        stages.push(pipe.stage(right)?);
        if pipe == Kind::Assigning {
            target = left;
        }
        match Kind::of(left) {
            Some(inner) => (call, pipe) = (left, inner),
            None => {
                (left != world().symbols.dot && !is_call_of(stages[0], b"return")).or_decline()?;
                stages.extend([left, target]);
                stages.reverse();
                return Ok(stages);
            }
        }
    }
}

/// Code for a stage that R may be the one to force, as when a later one is a function that it must run.
fn promised(stage: Sexp) -> Attempt<Sexp> {
    if !is_code(stage) {
        return Ok(stage);
    }
    let code = world().snippets.interpreting(stage)?;
    let is_users = |&name: &Sexp| name != world().symbols.dot;
    if stage.kind() != kind::CALL || !names_in(stage).iter().any(is_users) {
        return Ok(code);
    }
    let entry = crate::code::entry_without_unit(code, None);
    world().heap.adopt(entry.map(|entry| *entry))
}

/// A list of the call, the kind of pipe and the target. Then each stage has its code, and the stage itself
/// if that would gain by being compiled.
fn plan_for(call: Sexp, pipe: Kind) -> Try<Sexp> {
    let (packages, number) = (&world().packages, Value::integer(pipe as i32));
    let known = world().shelf.get(Purpose::Pipe, call);
    if let Some(plan) = known.filter(|plan| Value::of(plan.items()[1]) == number) {
        return Ok(keep(plan));
    }
    let start = Instant::now();
    (packages.budget.allows(start, ADVANCE) && hash_of_source(call).is_some()).or_decline()?;
    let unrolled = unroll(call, pipe)?;
    let mut parts = vec![call, world().heap.boxed(number)?, unrolled[0]];
    for (index, &stage) in unrolled.iter().enumerate().skip(1) {
        parts.push(match index + 1 == unrolled.len() {
            true => world().snippets.interpreting(stage)?,
            false => promised(stage)?,
        });
        let is_compiled = stage.kind() == kind::CALL && needs_compiling(stage);
        parts.push(if is_compiled { stage } else { Sexp::null() });
    }
    let plan = world().shelf.put(Purpose::Pipe, &parts)?;
    // Translating the stages takes a few times as long again.
    packages.budget.spend(start, 3 * start.elapsed());
    Ok(plan)
}

fn own_variable(frame: &Frame, name: Sexp) -> Option<Value> {
    let value = match frame.variable(frame.code.ir.variable(object(name))?) {
        cell if cell.tag() == tag::CELL => Value::in_cell(cell.sexp()),
        value => value,
    };
    value.is_value().then(|| value.with_origin(0))
}

/// The routine takes its arguments from the variables of the operator's frame.
pub fn start(vm: &mut Vm, to: Place, _: &[Value]) -> Try<()> {
    let (frame, symbols) = (vm.frame, &world().symbols);
    let environment = own_variable(frame, symbols.env).and_then(|it| it.of_kind(kind::ENVIRONMENT));
    let environment = environment.or_decline()?;
    let started = plan_of(frame).and_then(|plan| run(vm, to, plan, environment));
    if matches!(started, Err(crate::vm::primitives::Halt::Declined)) {
        vm.lend_by_name(&names_in(frame.call), environment)?;
    }
    started
}

fn plan_of(frame: &Frame) -> Try<Sexp> {
    let symbols = &world().symbols;
    let [left, right, pipe, lazy] = [symbols.lhs, symbols.rhs, symbols.kind, symbols.lazy]
        .map(|name| own_variable(frame, name));
    let is_written_out = sides(frame.call)
        .is_some_and(|sides| sides.map(|side| Some(Value::of(side))) == [left, right]);
    (is_written_out && lazy.is_some()).or_decline()?;
    let is_it = |row: &(Kind, _)| pipe == Some(Value::integer(row.0 as i32));
    plan_for(
        frame.call,
        Kind::ALL.into_iter().find(is_it).or_decline()?.0,
    )
}

fn run(vm: &mut Vm, to: Place, plan: Sexp, environment: Sexp) -> Try<()> {
    let (heap, null, stages) = (&world().heap, Sexp::null(), plan.items()[3..].chunks(2));
    let masks = heap.vector(kind::LIST, stages.len() - 1)?;
    let (mut mask, mut code) = (environment, null);
    for (index, stage) in stages.enumerate() {
        if index > 0 {
            let promise = heap.promise(code, mask)?;
            let cell = heap.node(kind::PAIRLIST, promise, null, world().symbols.dot)?;
            mask = heap.node(kind::ENVIRONMENT, cell, environment, null)?;
            mask.set_bits(layout::SPECIAL_SYMBOL, layout::SPECIAL_SYMBOL);
            fill_item(masks, index - 1, mask);
        }
        let compiled = Some(stage[1]).filter(|source| !source.is_null());
        let compiled = compiled.map(|source| world().evaluations.bytecode(source, mask));
        code = compiled.transpose()?.flatten().map_or(stage[0], keep);
    }
    let last = world().cache.of_code(code, None)?.or_decline()?;
    let piper = world().packages.piper.get().expect("the VM has started");
    vm.run_code(piper, environment, Role::Code, Some(to))?;
    let frame = vm.frame;
    put(frame.slot(MASKS), Value::object(masks));
    frame.slot(TARGET).set(Value::kept(plan.items()[2]));
    frame.slot(LAST_STAGE).set(Value::kept(code));
    Ok(vm.run_code(last, mask, Role::Code, Some(frame.slot(RESULT)))?)
}

impl Vm {
    /// The last stage has given its value.
    pub(in crate::vm) fn end_pipe(&mut self) -> Flow {
        let frame = self.frame;
        let masks = frame.slot(MASKS).get().sexp();
        // Then the environment that they are in can let go of its values when its function returns.
        for index in (0..masks.length()).rev() {
            let mask = masks.items()[index];
            set_item(masks, index, Sexp::null());
            release_environment(mask);
        }
        clear(frame.slot(MASKS));
        let (target, result) = (frame.slot(TARGET).get().sexp(), frame.slot(RESULT).get());
        if target.is_null() {
            return Ok(());
        }
        let is_own = |binding: r::Binding| binding.is_writable();
        let assign = world().symbols.assign;
        let is_simple = target.kind() == kind::SYMBOL
            && !result
                .as_object()
                .is_some_and(|it| is_code(it) || result.is_missing())
            && frame.scope().binding(target).is_some_and(is_own)
            && crate::vm::foresight::is_base_function(assign, frame);
        if is_simple {
            self.define(frame.scope(), target, result)?;
            r::set_visible(false);
            return Ok(());
        }
        let (null, value) = (Sexp::null(), world().heap.boxed(result)?);
        self.expose()?;
        let assignment = call_of(assign, &[(null, target), (null, value)])?;
        self.ask_to_evaluate(assignment, Then::Nothing)
    }
}
