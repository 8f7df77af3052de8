//! Empties a slot at its last use, so that whoever else has its array or string can change that
//! without a copy.

use machine::{Function, Instruction, LocalId, Root, Type};

use super::handover::holds_memory;
use super::liveness::Liveness;
use crate::code::{Access, Body, Line, Op};

pub(super) fn release(body: &mut Body, function: &Function) {
    if !function.locals.iter().any(|local| holds_memory(local.ty)) {
        return;
    }
    let (may_take, is_copy) = (worth_taking(body, function), copied_arrays(body, function));
    let may_be_last = |line: &Line| {
        let is_read_whole = line.op.whole(&Access::Get).is_some();
        let slot = line.op.local().map(LocalId::index);
        slot.is_some_and(|slot| is_copy[slot] || may_take[slot] && is_read_whole)
    };
    if !body.lines.iter().any(may_be_last) {
        return;
    }
    let liveness = Liveness::of(body, function.locals.len());
    let mut partial_uses = Vec::new();
    liveness.walk(&mut body.lines, |at, line, live| {
        let Some(slot) = line.op.local().filter(|&slot| liveness.is_dead(slot, live)) else {
            return;
        };
        if may_take[slot.index()] && line.op.whole(&Access::Get).is_some() {
            line.op = take(Root::Local(slot));
        } else if is_copy[slot.index()] && line.op.whole(&Access::Take).is_none() {
            partial_uses.push((at, Root::Local(slot)));
        }
    });
    for (at, line) in std::mem::take(&mut body.lines).into_iter().enumerate() {
        let (span, statement) = (line.span, line.statement);
        body.lines.push(line);
        if let Some((_, slot)) = partial_uses.pop_if(|last| last.0 == at) {
            let ops = [take(slot), Op::Plain(Instruction::Pop)];
            body.lines.extend(ops.map(|op| Line {
                op,
                span,
                statement,
            }));
        }
    }
}

fn take(slot: Root) -> Op {
    Op::Access(Access::Take, slot.into())
}

/// For each slot, whether its last use should take its value. A caller can lend a parameter for
/// free if it is only ever read, and taking it gains nothing unless it may come back changed.
fn worth_taking(body: &Body, function: &Function) -> Vec<bool> {
    let slots = 0..function.locals.len();
    let may_return = holds_memory(function.result);
    let mut is_own: Vec<_> = slots
        .map(|slot| may_return || slot >= function.param_count)
        .collect();
    for line in &body.lines {
        if let (Op::Access(access, _), Some(slot)) = (&line.op, line.op.local()) {
            is_own[slot.index()] |= access.writes();
        }
    }
    let slots = is_own.into_iter().zip(&function.locals);
    slots
        .map(|(is_own, local)| is_own && holds_memory(local.ty))
        .collect()
}

/// For each slot, whether it is an array that may share its elements with another variable.
fn copied_arrays(body: &Body, function: &Function) -> Vec<bool> {
    let mut is_copy = vec![false; function.locals.len()];
    for pair in body.lines.windows(2) {
        if let Some(Root::Local(slot)) = pair[1].op.whole(&Access::Set) {
            let is_new = matches!(
                pair[0].op,
                Op::Plain(Instruction::Zero(_) | Instruction::NewArray(_))
                    | Op::Access(Access::Take, _)
            );
            is_copy[slot.index()] |=
                !is_new && matches!(function.locals[slot.index()].ty, Type::Array(_));
        }
    }
    is_copy
}
