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
use super::shape::{Forest, Shape};
use crate::Builder;
use crate::analysis::Footprint;
use crate::ir::{AliasSet, BinaryOp, Block, Edge, Exit, Function, Node, Op, Type, Value};
use crate::optimiser::copy::{Copies, block_like};
use crate::optimiser::ssa::{isolate, promote_variables};

/// The largest hot path that is copied, for an innermost loop and for the one around it.
const LARGEST: [usize; 2] = [1200, 300];
/// How many operations one round may add to a function, since each costs time to compile.
const GROWTH_BUDGET: usize = 8000;

/// How many operations of an address are looked through for a counter.
const LONGEST_ADDRESS: usize = 32;

/// What versioning did.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Versioned {
    Nothing,
    /// The copies are as good as they will get until they are counted.
    Plain,
    /// A copy has lost a cold path that rejoined it, or gained guards: more is known in it.
    Clearer,
}

/// The headers of the innermost loops, then of the loops around those that only add something up.
pub fn loops_to_version(f: &mut Function) -> [FxHashSet<Block>; 2] {
    let forest = Forest::new(f);
    let loops = &forest.loops;
    let mut levels = [FxHashSet::default(), FxHashSet::default()];
    for shape in forest
        .shapes(f)
        .iter()
        .filter(|shape| loops[shape.id].height == 0)
    {
        levels[0].insert(shape.header);
        let outer = loops[shape.id]
            .parent
            .filter(|&outer| loops[outer].children.len() == 1);
        levels[1].extend(
            outer
                .filter(|_| is_sum(f, &forest, shape))
                .map(|outer| loops[outer].header),
        );
    }
    levels
}

/// Whether a loop does float arithmetic, and stores no elements but perhaps one.
pub fn is_sum(f: &Function, forest: &Forest, shape: &Shape) -> bool {
    let hot = shape.blocks.iter().filter(|&&block| !f.blocks[block].cold);
    let nodes = hot
        .flat_map(|&block| &f.blocks[block].body)
        .map(|&value| &f.nodes[value]);
    let params = &f.blocks[shape.header].params;
    let is_counter = |value: Value| {
        shape.parameters(f).any(|(param, _, next)| {
            param == value && f.with_constant(next, BinaryOp::Add).is_some()
        })
    };
    let follows_counter = |address: Value| {
        let (mut pending, mut budget) = (vec![address], 0..LONGEST_ADDRESS);
        while let Some(value) = pending.pop().filter(|_| budget.next().is_some()) {
            if params.contains(&value) && is_counter(value) {
                return true;
            }
            pending.extend(
                f.nodes[value]
                    .args
                    .iter()
                    .filter(|&&arg| !forest.is_invariant(shape, arg)),
            );
        }
        false
    };
    let fills = |node: &Node| {
        matches!(node.op, Op::Store(AliasSet::Elements(_), _)) && follows_counter(node.args[0])
    };
    nodes
        .clone()
        .any(|node| node.ty.is_float() && matches!(node.op, Op::Binary(_)))
        && !nodes.clone().any(fills)
}

pub fn version_loops(f: &mut Function, headers: &FxHashSet<Block>) -> Versioned {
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
        return Versioned::Nothing;
    }
    let is_clearer = |(narrowing, shape, hot): &(Narrowing, Shape, Vec<Block>)| {
        !narrowing.is_empty() || has_detours(f, &forest, shape, hot)
    };
    let outcome = if plans.iter().any(is_clearer) {
        Versioned::Clearer
    } else {
        Versioned::Plain
    };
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
    outcome
}

/// Whether a cold path comes back into the loop with memory or values changed.
fn has_detours(f: &Function, forest: &Forest, shape: &Shape, hot: &[Block]) -> bool {
    let cold = shape
        .blocks
        .iter()
        .copied()
        .filter(|block| !hot.contains(block));
    let passes_values = |block: Block| {
        f.blocks[block]
            .edges
            .iter()
            .any(|edge| !edge.args.is_empty() && forest.contains(shape, edge.to))
    };
    let written = Footprint::written_by(f, cold.clone());
    written.is_everything() || !written.places().is_empty() || cold.clone().any(passes_values)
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
