//! Lets a loop's [`Site`] stop it at any pass, and move it on, at no cost to each pass.
//!
//! ```text
//! entry ──> run ──> the loop, with a limit that may be lower ──> at the real limit? ──> exit
//!            ^                                                          │ no
//!            └───────────────────── the gate, which is cold <───────────┘
//! ```

use rustc_hash::FxHashMap;

use super::counted::Counted;
use crate::Builder;
use crate::ir::BinaryOp::{Max, Min};
use crate::ir::{Condition, Edge, Effect, Exit, Function, Helper, Op, Type, Value};
use crate::optimiser::copy::block_like;
use crate::threads::plan::WORDS;
use crate::threads::site::{self, Site};

/// `inputs` are what the site's frame holds: first the parameters that change.
pub fn add_gate(f: &mut Function, counted: &Counted, inputs: &[Value], site: &Site) {
    let (params, limit) = (f.blocks[counted.header].params.clone(), counted.limit);
    let counter = params[counted.changing[0]];
    let (ty, slack) = (f.ty(counter), i64::from(counted.is_inclusive));
    let (run, args) = block_like(f, counted.header, false);
    let stop = f.add_param(run, ty);
    f.end(run, Exit::Jump, [Edge::new(counted.header, &args)]);

    // A run of the loop that the site's credit does not cover stops before its first pass.
    let firsts = f.blocks[counted.preheader].edges[0].args.clone();
    let first = firsts[counted.changing[0]];
    let largest = f.append(
        Function::ENTRY,
        Op::Const(i64::MAX >> (64 - 8 * ty.bytes())),
        ty,
        &[],
    );
    let first_stop = Builder::insert(f, counted.preheader, |b| {
        let mut ahead: FxHashMap<_, _> = params.iter().copied().zip(firsts).collect();
        for &value in &counted.limit_steps {
            let node = b.function.nodes[value].clone();
            let args: Vec<_> = node
                .args
                .iter()
                .map(|arg| *ahead.get(arg).unwrap_or(arg))
                .collect();
            ahead.insert(value, b.emit(node.op, node.ty, &args));
        }
        let distance = b.sub(*ahead.get(&limit).unwrap_or(&limit), first);
        let (distance, address) = (
            b.convert(Type::I64, distance),
            b.i64(site.credit.as_ptr() as i64),
        );
        let credit = b.load(Type::I64, WORDS, address, 0);
        let (credit, zero, slack) = (
            b.sub(credit, distance),
            b.i64(0),
            b.constant(ty, slack as u64),
        );
        b.store(WORDS, address, 0, credit);
        let (is_due, at_once) = (b.compare(Condition::Lt, credit, zero), b.sub(first, slack));
        b.select(is_due, at_once, largest)
    });
    let entry = &mut f.blocks[counted.preheader].edges[0];
    entry.to = run;
    entry.args.push(first_stop);

    let leaving = usize::from(!counted.is_inclusive);
    let (check, gate) = (
        f.split_edge(counted.test, leaving, false),
        f.add_block(true),
    );
    let real_test = f.blocks[counted.test].exit.operands()[0];
    let compared = f.nodes[real_test].args.clone();
    let again = f.append(check, Op::Compare(Condition::Lt), Type::Bool, &compared);
    f.blocks[check].exit = Exit::Branch(again);
    f.blocks[check].edges.insert(1 - leaving, gate.into());
    let is_outside = counted.limit_steps.is_empty() && !params.contains(&limit);
    let home = if is_outside { run } else { counted.test };
    let lower = f.append(home, Op::Binary(Min), ty, &[limit, stop]);
    let compared = if counted.is_inclusive {
        [lower, counter]
    } else {
        [counter, lower]
    };
    let test = f.append(
        counted.test,
        Op::Compare(Condition::Lt),
        Type::Bool,
        &compared,
    );
    f.blocks[counted.test].exit = Exit::Branch(test);

    Builder::insert(f, gate, |b| {
        let (frame, slack) = (b.i64(site.frame.as_ptr() as i64), b.i64(slack));
        for (offset, &input) in (0..).step_by(8).zip(inputs) {
            let word = if offset == 0 {
                b.convert(Type::I64, input)
            } else {
                input
            };
            b.store(WORDS, frame, offset, word);
        }
        let end = b.convert(Type::I64, limit);
        let arguments = [
            b.context(),
            b.i64(std::ptr::from_ref(site) as i64),
            b.add(end, slack),
        ];
        let until = b.call_helper(
            Helper::new(site::gate as _, Type::I64, Effect::Writes),
            &arguments,
        );
        let (failure, failed) = (b.i64(site::FAILED), b.cold_block());
        b.function.end(failed, Exit::Fail, []);
        let goes_on = b.compare(Condition::Ne, until, failure);
        b.guard(goes_on, failed);
        let mut args = params.clone();
        for (offset, &index) in (0..).step_by(8).zip(&counted.changing).skip(1) {
            args[index] = b.load(b.type_of(params[index]), WORDS, frame, offset);
        }
        // This shows range analysis that the counter only goes up.
        let moved = b.load(Type::I64, WORDS, frame, 0);
        let moved = b.convert(ty, moved);
        args[counted.changing[0]] = b.binary(Max, moved, first);
        let (stop, largest) = (b.sub(until, slack), b.convert(Type::I64, largest));
        let is_never = b.compare(Condition::Le, largest, until);
        let stop = b.select(is_never, largest, stop);
        args.push(b.convert(ty, stop));
        b.function
            .end(b.current(), Exit::Jump, [Edge::new(run, &args)]);
    });
}
