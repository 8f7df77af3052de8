//! Finds what in a fast loop a trip count can stand in for.

use rustc_hash::FxHashSet;

use super::affine::Forecast;
use super::shape::{Forest, Shape};
use crate::ir::{BinaryOp, Block, Effect, Exit, Function, Op, Region, UnaryOp, Value};

/// What a call of a helper counts for beside other operations.
const HELPER_WORK: usize = 50;
/// How many operations deep a condition is traced back to elements.
const DATA_DEPTH: u32 = 4;

/// The branches and polls that a count can stand in for, each with the edge that stays in the loop.
pub fn choose_drops(
    f: &Function,
    forest: &Forest,
    shape: &Shape,
    forecast: &mut Forecast,
    opening: &[Block],
    drops_polls: bool,
) -> Vec<(Block, usize)> {
    let mut dropped = Vec::new();
    // The first pass is sure to reach `certain`. Which passes reach `steered` can be foreseen, so a
    // guard there, as in `if (i > k) x[i - k]`, would fail for passes that never run it.
    let (mut certain, mut steered) = (shape.header, FxHashSet::default());
    for &block in &shape.blocks {
        let steers = |above: Block| match f.blocks[above].exit {
            Exit::Branch(condition) if forest.staying_edge(f, shape, above).is_none() => {
                forecast.can_require(f, condition)
            }
            _ => false,
        };
        let is_optional = forest.loops[shape.id].height == 0 && !forest.always_runs(shape, block);
        if is_optional
            && forest
                .cfg
                .dominator(block)
                .is_some_and(|above| steered.contains(&above) || steers(above))
        {
            steered.insert(block);
            continue;
        }
        forecast.survey(f, block, block == certain);

        let data = &f.blocks[block];
        let onward = match (&data.exit, forest.staying_edge(f, shape, block)) {
            (&Exit::Branch(condition), Some(stay)) if block != shape.header => {
                let is_guard = f.blocks[data.edges[1 - stay].to].cold;
                let is_dropped = (is_guard || Some(&block) == opening.last())
                    && forecast.can_require(f, condition);
                dropped.extend(is_dropped.then_some((block, stay)));
                is_dropped.then_some(stay)
            }
            (Exit::Poll, Some(0)) => {
                dropped.extend(drops_polls.then_some((block, 0)));
                Some(0)
            }
            (exit, _) => (*exit == Exit::Jump || block == shape.header).then_some(0),
        };
        if let Some(edge) = onward.filter(|_| block == certain) {
            certain = data.edges[edge].to;
        }
    }
    dropped
}

/// The blocks up to the first hot way out, or just the header if anything happens before that.
pub fn opening(f: &Function, forest: &Forest, shape: &Shape) -> Vec<Block> {
    let mut blocks = vec![shape.header];
    let mut next = f.blocks[shape.header].edges[0].to;
    while forest.cfg.only_predecessor(next).is_some()
        && f.blocks[next]
            .body
            .iter()
            .all(|&value| f.is_removable(value))
    {
        let Some(stay) = forest.staying_edge(f, shape, next) else {
            break;
        };
        blocks.push(next);
        let edges = &f.blocks[next].edges;
        if !f.blocks[edges[1 - stay].to].cold {
            return blocks;
        }
        next = edges[stay].to;
    }
    vec![shape.header]
}

/// The work of one pass, if that is bounded, so that the loop's polls can go.
pub fn work(f: &Function, forest: &Forest, shape: &Shape) -> Option<usize> {
    let is_closed = shape.blocks[1..]
        .iter()
        .all(|&block| !forest.cfg.is_cycle_head(block));
    let work = |&value: &Value| match f.nodes[value].op {
        Op::Call(helper) => {
            matches!(helper.effect, Effect::Pure | Effect::Private).then_some(HELPER_WORK)
        }
        _ => Some(1),
    };
    let bodies: Option<usize> = shape
        .blocks
        .iter()
        .flat_map(|&block| &f.blocks[block].body)
        .map(work)
        .sum();
    bodies.filter(|_| is_closed)
}

/// The counters, the parts of addresses that move steadily, and what does not change at all.
pub fn worth_rewriting(f: &Function, shape: &Shape, forecast: &Forecast) -> Vec<Value> {
    let mut values: Vec<_> = forecast.counters().collect();
    let mut addresses = Vec::new();
    for &block in &shape.blocks {
        for &value in &f.blocks[block].body {
            match f.nodes[value].parts() {
                _ if forecast.changes(value) == Some(false) => values.push(value),
                (Op::Load(..) | Op::Store(..), &[address, ..]) => addresses.push((address, 0)),
                _ => {}
            }
        }
    }
    while let Some((address, depth)) = addresses.pop() {
        match (forecast.changes(address), f.nodes[address].parts()) {
            (Some(true), _) => values.push(address),
            (None, (Op::Binary(BinaryOp::Add), parts)) if depth < 3 => {
                addresses.extend(parts.iter().map(|&part| (part, depth + 1)))
            }
            _ => {}
        }
    }
    values.sort_unstable();
    values.dedup();
    values
}

/// The accesses to elements that wait only on dropped guards and on tests of elements' values, which
/// say nothing of an address that can be forecast.
pub fn safe_accesses(
    f: &Function,
    forest: &Forest,
    shape: &Shape,
    forecast: &Forecast,
    dropped: &[(Block, usize)],
) -> Vec<Value> {
    let is_harmless = |block: Block| match f.blocks[block].exit {
        _ if block == shape.header || dropped.iter().any(|&(at, _)| at == block) => true,
        Exit::Branch(condition) => is_data(f, condition, DATA_DEPTH),
        ref exit => *exit == Exit::Jump,
    };
    let (mut open, mut accesses) = (FxHashSet::default(), Vec::new());
    for &block in &shape.blocks {
        let mut sources = forest.cfg.predecessors(block).map(|(from, _)| from);
        if block == shape.header || sources.all(|from| open.contains(&from)) {
            let is_steady = |&value: &Value| match f.nodes[value].parts() {
                (
                    Op::Load(Region::Elements(_), _) | Op::Store(Region::Elements(_), _),
                    &[address, ..],
                ) => forecast.changes(address) == Some(true),
                _ => false,
            };
            accesses.extend(f.blocks[block].body.iter().copied().filter(is_steady));
            open.extend(is_harmless(block).then_some(block));
        }
    }
    accesses
}

/// Whether `value` comes only of elements, constants and floats that are not integers in disguise.
fn is_data(f: &Function, value: Value, depth: u32) -> bool {
    match f.nodes[value].parts() {
        (Op::Const(_) | Op::Load(Region::Elements(_), _), _) => true,
        (op, _) if f.ty(value).is_float() && op != Op::Unary(UnaryOp::Convert) => true,
        (op, args) => {
            depth > 0 && op.is_pure() && args.iter().all(|&arg| is_data(f, arg, depth - 1))
        }
    }
}
