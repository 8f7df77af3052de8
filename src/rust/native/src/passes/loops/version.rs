//! Gives a loop a fast copy that holds only its hot path.
//!
//! ```text
//! entry ──> start ──> checkpoint ──> copy of the hot blocks ──> back to checkpoint
//!             ^           │                 │ a cold edge
//!             │           v                 v
//!             └──── the original loop, now cold: it finishes one pass
//! ```
//!
//! Nothing that a cold block does can then hold back the fast copy. The checkpoint is a branch
//! that either way is right; it keeps a way open to the original until the loop is counted.

use rustc_hash::FxHashSet;

use super::narrow::Narrowing;
use super::shape::{Forest, Shape, block_like};
use crate::Builder;
use crate::analysis::{Cfg, Footprint, Loops};
use crate::ir::{Block, Edge, Exit, Function, Op, Type};
use crate::passes::copy::Copies;
use crate::passes::ssa::{isolate, promote_variables};

/// The largest hot path that is copied, for an innermost loop and for the one around it.
const LARGEST: [usize; 2] = [1200, 300];
/// How many operations one round may add to a function, since each costs time to compile.
const GROWTH_BUDGET: usize = 8000;

/// The headers of the innermost loops, then of the loops just around them.
pub fn loops_by_height(f: &Function) -> [FxHashSet<Block>; 2] {
    let loops = Loops::new(&Cfg::new(f));
    [0, 1].map(|height| {
        loops
            .all()
            .filter(|&id| loops[id].height == height)
            .map(|id| loops[id].header)
            .collect()
    })
}

/// Versions the loops with these headers, and says whether there were any worth it.
pub fn version_loops(f: &mut Function, headers: &FxHashSet<Block>) -> bool {
    let forest = Forest::new(f);
    let mut budget = GROWTH_BUDGET;
    let mut plans = Vec::new();
    for shape in forest
        .shapes(f)
        .into_iter()
        .filter(|shape| headers.contains(&shape.header))
    {
        let hot = hot_path(f, &forest, &shape);
        let size = f.size(&hot);
        let largest = LARGEST[usize::from(forest.loops[shape.id].height > 0)].min(budget);
        // Beside a call that may write anything, there is little to gain.
        let is_opaque = Footprint::written_by(f, hot.iter().copied()).is_everything();
        if hot.contains(&shape.latch) && size <= largest && !is_opaque {
            budget -= size;
            plans.push((Narrowing::new(f, &forest, &shape, &hot), shape, hot));
        }
    }
    if plans.is_empty() {
        return false;
    }
    let copied: Vec<_> = plans.iter().flat_map(|(.., hot)| hot).copied().collect();
    isolate(f, &forest.cfg, &copied);
    for (narrowing, shape, hot) in &plans {
        version(f, shape, hot, narrowing);
        let own = hot
            .iter()
            .filter(|&&block| forest.loops.innermost(block) == Some(shape.id));
        own.for_each(|&block| f.blocks[block].cold = true);
    }
    promote_variables(f);
    true
}

/// The blocks that a pass can reach without a cold one.
fn hot_path(f: &Function, forest: &Forest, shape: &Shape) -> Vec<Block> {
    let mut reached = FxHashSet::from_iter([shape.header]);
    for &block in &shape.blocks {
        let from_hot = forest
            .cfg
            .predecessors(block)
            .any(|(from, _)| reached.contains(&from));
        if from_hot && !f.blocks[block].cold {
            reached.insert(block);
        }
    }
    shape
        .blocks
        .iter()
        .copied()
        .filter(|block| reached.contains(block))
        .collect()
}

fn version(f: &mut Function, shape: &Shape, hot: &[Block], narrowing: &Narrowing) {
    let copies = Copies::new(f, hot);
    let (checkpoint, args) = block_like(f, shape.header, false);
    let either = f.append(checkpoint, Op::Checkpoint, Type::Bool, &[]);
    let ways = [copies.block(shape.header), shape.header].map(|to| Edge::new(to, &args));
    f.end(checkpoint, Exit::Branch(either), ways);

    let [start, _] = [
        (shape.preheader, 0),
        (copies.block(shape.latch), shape.back_edge),
    ]
    .map(|(from, edge)| {
        let (gate, args) = block_like(f, shape.header, false);
        f.blocks[from].edges[edge].to = gate;
        let refused = f.add_block(true);
        f.end(refused, Exit::Jump, [Edge::new(shape.header, &args)]);
        Builder::insert(f, gate, |b| {
            if from == shape.preheader {
                narrowing.narrow_invariants(
                    b,
                    hot.iter().map(|&block| copies.block(block)),
                    refused,
                );
            }
            let args = narrowing.narrow_arguments(b, args, refused);
            b.function.end(
                b.current(),
                Exit::Jump,
                [Edge {
                    to: checkpoint,
                    args,
                }],
            );
        });
        gate
    });
    f.blocks[shape.latch].edges[shape.back_edge].to = start;
}
