//! Lets the last group leave the loop itself, where it has all that the code after the loop needs.

use rustc_hash::FxHashMap;

use super::trace::Trace;
use crate::Builder;
use crate::analysis::Cfg;
use crate::ir::{Block, Edge, Exit, Function, Value};
use crate::passes::copy::block_like;
use crate::passes::loops::shape::Shape;

/// The most blocks that are searched for uses of the loop's values.
const REACH: usize = 16;

/// Puts a block on the loop's exit that takes the next values of the header's parameters, if the
/// code after it needs nothing else from the loop but its counter.
pub fn share_exit(f: &mut Function, cfg: &Cfg, trace: &Trace) -> Option<Block> {
    let (shape, counter) = (trace.shape, trace.counted.counter);
    let exit = f.blocks[shape.latch].edges[1].clone();
    let users = blocks_after(f, cfg, shape)?;
    let next_values: Vec<Value> = trace.carried.iter().map(|&(.., next)| next).collect();
    let is_known =
        |used: Value| trace.is_invariant(used) || used == counter || next_values.contains(&used);
    let uses = users.iter().flat_map(|&block| f.uses(block));
    uses.chain(exit.args.iter().copied())
        .all(is_known)
        .then_some(())?;

    let (finish, params) = block_like(f, shape.header, false);
    f.end(finish, Exit::Jump, [exit]);
    f.blocks[shape.latch].edges[1] = Edge::new(finish, &next_values);
    let mut passed: FxHashMap<_, _> = next_values.into_iter().zip(params).collect();
    passed.retain(|&next, _| !trace.is_invariant(next));
    let last = Builder::insert(f, finish, |b| {
        let one = b.i64(1);
        b.sub(trace.counted.trips, one)
    });
    passed.insert(counter, last);
    for block in users.into_iter().chain([finish]) {
        f.rewrite_uses(block, |used| passed.get(&used).copied().unwrap_or(used));
    }
    Some(finish)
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
