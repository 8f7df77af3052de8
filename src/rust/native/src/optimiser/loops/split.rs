//! Gives each side of a branch that can be foreseen, as in `if (i > k) x[i - k]`, a fast loop of its own.
//!
//! In each copy the other side is cold, so the count stops short of it. The second copy takes over at
//! the first one's checkpoint.

use super::affine::Forecast;
use super::shape::{Forest, Shape};
use super::survey::{Survey, opening};
use crate::ir::{Block, Edge, Exit, Function, Op};
use crate::optimiser::copy::Copies;
use crate::optimiser::ssa::{isolate, promote_variables};

/// The most operations that a loop may have and be copied.
const LARGEST: usize = 120;

pub fn split_loops(f: &mut Function) {
    let forest = Forest::new(f);
    let plans = forest.shapes(f).into_iter();
    let plans = plans.filter_map(|shape| Some((foreseen_branch(f, &forest, &shape)?, shape)));
    let plans: Vec<_> = plans.collect();
    if plans.is_empty() {
        return;
    }
    let copied: Vec<_> = plans
        .iter()
        .flat_map(|plan| &plan.1.blocks)
        .copied()
        .collect();
    isolate(f, &forest.cfg, &copied);
    for (branch, shape) in &plans {
        let copies = Copies::new(f, &shape.blocks);
        let params = f.blocks[shape.header].params.clone();
        f.blocks[shape.header].edges[1] = Edge::new(copies.block(shape.header), &params);
        // What the branch tests for is usually over sooner.
        f.split_edge(*branch, 1, true);
        f.split_edge(copies.block(*branch), 0, true);
    }
    promote_variables(f);
}

fn foreseen_branch(f: &Function, forest: &Forest, shape: &Shape) -> Option<Block> {
    let Exit::Branch(either) = f.blocks[shape.header].exit else {
        return None;
    };
    let is_small = forest.loops[shape.id].height == 0 && f.size(&shape.blocks) <= LARGEST;
    (f.nodes[either].op == Op::Checkpoint && is_small).then_some(())?;
    let mut forecast = Forecast::new(f, forest, shape, either);
    let survey = Survey::new(
        f,
        forest,
        shape,
        &mut forecast,
        &opening(f, forest, shape),
        true,
    );
    survey
        .steering
        .filter(|&block| forest.always_runs(shape, block))
}
