//! Jump threading: an edge whose arguments decide the next branch goes straight past it.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::copy::Copies;
use super::ssa::{isolate, promote_variables};
use crate::analysis::Cfg;
use crate::ir::{Block, Exit, Function, Value, evaluate};

/// The most operations that are copied for one edge.
const LARGEST_BLOCK: usize = 8;

/// Says whether it changed anything.
pub fn thread_jumps(f: &mut Function) -> bool {
    let cfg = Cfg::new(f);
    let mut shortcuts = Vec::new();
    let mut joins = Vec::new();
    for &join in &cfg.order {
        let data = &f.blocks[join];
        // Copying the head of a loop would give the loop a second way in.
        if data.params.is_empty()
            || data.body.len() > LARGEST_BLOCK
            || !matches!(data.exit, Exit::Branch(_) | Exit::Switch(_))
            || cfg.is_cycle_head(join)
        {
            continue;
        }
        let found = shortcuts.len();
        for (from, edge) in cfg.predecessors(join) {
            let taken = edge_taken(f, join, &f.blocks[from].edges[edge].args);
            shortcuts.extend(taken.map(|taken| (from, edge, join, taken)));
        }
        joins.extend((shortcuts.len() > found).then_some(join));
    }
    if shortcuts.is_empty() {
        return false;
    }
    isolate(f, &cfg, &joins);
    // Later joins first, so that a copy of an earlier one takes their shortcuts with it.
    for (from, edge, join, taken) in shortcuts.into_iter().rev() {
        let copy = Copies::new(f, &[join]).block(join);
        f.settle(copy, taken);
        f.blocks[copy].cold |= f.blocks[from].cold;
        f.blocks[from].edges[edge].to = copy;
    }
    promote_variables(f);
    true
}

/// The edge that `block` takes when it is entered with `args`, if their constants decide it.
fn edge_taken(f: &Function, block: Block, args: &[Value]) -> Option<usize> {
    let data = &f.blocks[block];
    let passed = data.params.iter().zip(args);
    let mut known: FxHashMap<Value, i64> = passed
        .filter_map(|(&param, &arg)| Some((param, f.constant(arg)?)))
        .collect();
    if known.is_empty() {
        return None;
    }
    for &value in &data.body {
        let node = &f.nodes[value];
        let constant = |arg: &Value| f.constant(*arg).or(known.get(arg).copied());
        let args: Option<SmallVec<[i64; 4]>> = node.args.iter().map(constant).collect();
        let result =
            args.and_then(|args| evaluate(node.op, node.ty, f.ty(*node.args.first()?), &args));
        known.extend(result.map(|result| (value, result)));
    }
    data.edge_taken(|value| known.get(&value).copied())
}
