//! Lets the last group leave the loop itself, where it has all that the code after the loop needs.

use rustc_hash::FxHashMap;

use super::trace::Trace;
use crate::Builder;
use crate::analysis::Cfg;
use crate::ir::{Block, Edge, Exit, Function, Node, Op, Value, Values};
use crate::optimiser::copy::block_like;
use crate::optimiser::loops::shape::Shape;

/// The most blocks that are searched for uses of the loop's values.
const REACH: usize = 16;
/// How many operations deep a value is worked out again from the counter.
const DEEPEST: u32 = 4;

/// Puts a block on the loop's exit that takes the next values of the header's parameters, if the
/// code after it needs nothing else from the loop but what follows from its counter.
pub fn share_exit(f: &mut Function, cfg: &Cfg, trace: &Trace) -> Option<Block> {
    let (shape, counter) = (trace.shape, trace.counted.counter);
    let exit = f.blocks[shape.latch].edges[1].clone();
    let users = blocks_after(f, cfg, shape)?;
    let next_values: Vec<Value> = trace.carried.iter().map(|&(.., next)| next).collect();
    let uses = users.iter().flat_map(|&block| f.uses(block));
    let mut wanted: Vec<_> = uses.chain(exit.args.iter().copied()).collect();
    wanted.retain(|used| !trace.is_invariant(*used) && !next_values.contains(used));
    let follows = |&used: &Value| follows_counter(f, trace, used, DEEPEST);
    wanted.iter().all(follows).then_some(())?;

    let (finish, params) = block_like(f, shape.header, false);
    f.end(finish, Exit::Jump, [exit]);
    f.blocks[shape.latch].edges[1] = Edge::new(finish, &next_values);
    let mut passed: FxHashMap<_, _> = next_values.into_iter().zip(params).collect();
    passed.retain(|&next, _| !trace.is_invariant(next));
    Builder::insert(f, finish, |b| {
        passed.insert(counter, trace.counted.last(b));
        wanted
            .iter()
            .for_each(|&used| _ = remake(b, trace, used, &mut passed));
    });
    for block in users.into_iter().chain([finish]) {
        f.rewrite_uses(block, |used| passed.get(&used).copied().unwrap_or(used));
    }
    Some(finish)
}

fn follows_counter(f: &Function, trace: &Trace, value: Value, depth: u32) -> bool {
    let node = &f.nodes[value];
    let is_cheap = depth > 0 && matches!(node.op, Op::Unary(_) | Op::Binary(_));
    let from_parts = || {
        node.args
            .iter()
            .all(|&arg| follows_counter(f, trace, arg, depth - 1))
    };
    value == trace.counted.counter
        || trace.is_invariant(value)
        || is_cheap && f.is_speculable(value) && from_parts()
}

/// Works out again a value that follows from the counter. `made` has those that are to hand.
fn remake(
    b: &mut Builder,
    trace: &Trace,
    value: Value,
    made: &mut FxHashMap<Value, Value>,
) -> Value {
    if trace.is_invariant(value) || made.contains_key(&value) {
        return made.get(&value).copied().unwrap_or(value);
    }
    let Node { op, ty, args } = b.function.nodes[value].clone();
    let args: Values = args
        .iter()
        .map(|&arg| remake(b, trace, arg, made))
        .collect();
    *made.entry(value).or_insert(b.emit(op, ty, &args))
}

/// The blocks past the loop's own exit that could use its values, if no other way leads to them.
fn blocks_after(f: &Function, cfg: &Cfg, shape: &Shape) -> Option<Vec<Block>> {
    let (mut found, mut pending) = (Vec::new(), vec![f.blocks[shape.latch].edges[1].to]);
    while let Some(block) = pending.pop() {
        // Another loop's group is not in the graph.
        (cfg.rank(block) > 0 && found.len() < REACH).then_some(())?;
        if block != shape.header && cfg.dominates(shape.header, block) && !found.contains(&block) {
            found.push(block);
            pending.extend(f.successors(block));
        }
    }
    let is_inside = |(from, _)| from == shape.latch || found.contains(&from);
    let is_closed = found
        .iter()
        .all(|&block| cfg.predecessors(block).all(is_inside));
    is_closed.then_some(found)
}
