//! Writes out every pass of a loop that is known to make very few, such as one over three dimensions.

use super::shape::{Forest, Shape};
use crate::ir::{BinaryOp, Block, Exit, Function, Op, Type, evaluate};
use crate::optimiser::copy::Copies;
use crate::optimiser::ssa::{isolate, promote_variables};

const MOST_PASSES: usize = 6;
/// The most operations that one loop may grow to, and that all may add to a function.
const LARGEST: usize = 900;
const GROWTH_BUDGET: usize = 3000;

/// The branch that ends a loop.
struct Test {
    block: Block,
    staying_edge: usize,
    /// How often it lets the loop go on.
    passes: usize,
}

/// Says whether it unrolled any loop. Only one inside another repays the time to compile it.
pub fn unroll_short_loops(f: &mut Function) -> bool {
    let forest = Forest::new(f);
    let (mut plans, mut budget) = (Vec::new(), GROWTH_BUDGET);
    for shape in forest.shapes(f) {
        let own = &forest.loops[shape.id];
        if own.height == 0
            && own.parent.is_some()
            && let Some(test) = find_test(f, &forest, &shape)
            && let size = test.passes * f.size(&shape.blocks)
            && size <= LARGEST.min(budget)
        {
            budget -= size;
            plans.push((shape, test));
        }
    }
    if plans.is_empty() {
        return false;
    }
    let copied: Vec<_> = plans
        .iter()
        .flat_map(|plan| &plan.0.blocks)
        .copied()
        .collect();
    isolate(f, &forest.cfg, &copied);
    plans
        .iter()
        .for_each(|(shape, test)| unroll(f, shape, test));
    promote_variables(f);
    true
}

fn find_test(f: &Function, forest: &Forest, shape: &Shape) -> Option<Test> {
    let always_run = shape
        .blocks
        .iter()
        .filter(|&&b| forest.always_runs(shape, b));
    always_run.copied().find_map(|block| {
        let Exit::Branch(condition) = f.blocks[block].exit else {
            return None;
        };
        let staying_edge = forest.staying_edge(f, shape, block)?;
        let (op @ Op::Compare(_), operands) = f.nodes[condition].parts() else {
            return None;
        };
        let (counter, first, next) = shape.parameters(f).find(|it| operands.contains(&it.0))?;
        let (from, step) = f.with_constant(next, BinaryOp::Add)?;
        let (mut now, ty) = (
            f.constant(first).filter(|_| from == counter)?,
            f.ty(counter),
        );
        for passes in 0..=MOST_PASSES {
            let value = |&operand| f.constant(operand).or((operand == counter).then_some(now));
            let values: Vec<_> = operands.iter().map(value).collect::<Option<_>>()?;
            if (evaluate(op, Type::Bool, ty, &values)? != 0) != (staying_edge == 0) {
                return Some(Test {
                    block,
                    staying_edge,
                    passes,
                });
            }
            now = evaluate(Op::Binary(BinaryOp::Add), ty, ty, &[now, step])?;
        }
        None
    })
}

fn unroll(f: &mut Function, shape: &Shape, test: &Test) {
    let copies: Vec<_> = (0..=test.passes)
        .map(|_| Copies::new(f, &shape.blocks))
        .collect();
    let mut way_in = (shape.preheader, 0);
    for copy in &copies {
        f.blocks[way_in.0].edges[way_in.1].to = copy.block(shape.header);
        way_in = (copy.block(shape.latch), shape.back_edge);
    }
    for (pass, copy) in copies.iter().enumerate() {
        let leaves = usize::from(pass == test.passes);
        f.settle(copy.block(test.block), test.staying_edge ^ leaves);
        // The loop around this one polls.
        for block in shape.blocks.iter().map(|&block| copy.block(block)) {
            if f.blocks[block].exit == Exit::Poll {
                f.settle(block, 0);
            }
        }
    }
}
