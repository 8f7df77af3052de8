//! Lets a call that ends a function reuse its frame, if the call is part of a recursion. Other
//! calls keep their frames, which cost little and show in the call stack of an error.

use machine::Instruction::{CallFunction, Ret, TailCall};
use machine::{Declarations, FunctionId};

use crate::code::{Body, Op};

struct Call {
    caller: usize,
    callee: usize,
    line: usize,
}

pub(super) fn reuse_frames(declarations: &Declarations, bodies: &mut [Body]) {
    let result = |function: usize| declarations.functions[function].result;
    let mut calls = Vec::new();
    for (caller, body) in bodies.iter().enumerate() {
        for (line, op) in body.lines.iter().map(|line| &line.op).enumerate() {
            let mut next = body.lines[line + 1..]
                .iter()
                .filter(|it| !matches!(it.op, Op::Label(_)));
            if let Op::Plain(CallFunction(callee)) = *op
                && result(callee.index()) == result(caller)
                && next.next().is_some_and(|next| next.op == Op::Plain(Ret))
            {
                calls.push(Call {
                    caller,
                    callee: callee.index(),
                    line,
                });
            }
        }
    }
    keep_endless(&mut calls, bodies.len(), |call| (call.caller, call.callee));
    keep_endless(&mut calls, bodies.len(), |call| (call.callee, call.caller));

    for call in &calls {
        let body = &mut bodies[call.caller];
        let line = &mut body.lines[call.line];
        line.op = Op::Plain(TailCall(FunctionId(call.callee as u32)));
        body.notes
            .push((line.statement, "the tail call reuses this frame".into()));
    }
    for body in bodies {
        body.lines.dedup_by(|next, call| {
            matches!(
                (&call.op, &next.op),
                (Op::Plain(TailCall(_)), Op::Plain(Ret))
            )
        });
    }
}

/// Keeps the calls from which a chain of them can go on for ever. `ends` gives the direction.
fn keep_endless(
    calls: &mut Vec<Call>,
    function_count: usize,
    ends: impl Fn(&Call) -> (usize, usize),
) {
    let (mut exits, mut sources) = (vec![0; function_count], vec![Vec::new(); function_count]);
    for (from, to) in calls.iter().map(&ends) {
        exits[from] += 1;
        sources[to].push(from);
    }
    let mut dead_ends: Vec<_> = (0..function_count).filter(|&it| exits[it] == 0).collect();
    while let Some(function) = dead_ends.pop() {
        for &from in &sources[function] {
            exits[from] -= 1;
            dead_ends.extend((exits[from] == 0).then_some(from));
        }
    }
    calls.retain(|call| exits[ends(call).1] > 0);
}
