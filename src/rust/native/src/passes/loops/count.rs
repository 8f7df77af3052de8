//! Gives a fast loop a trip count, worked out ahead of it, in place of its test, guards and poll.
//!
//! When the count runs out, a copy of the loop's opening tests decides between leaving and going to
//! the checkpoint, from where the original loop takes one pass.

use rustc_hash::FxHashSet;

use super::affine::{Affine, Forecast};
use super::shape::{Forest, Shape};
use crate::analysis::Cfg;
use crate::ir::{
    BinaryOp, Block, Condition, Edge, Effect, Exit, Function, Op, Region, Type, Value, Variable,
};
use crate::passes::copy::{Copies, block_like};
use crate::passes::ssa::{isolate, promote_variables};
use crate::{Builder, Context};

/// Roughly how many operations a loop may run between polls: tens of milliseconds.
const WORK_BETWEEN_POLLS: usize = 1 << 26;
/// What a call of a helper counts for in that.
const HELPER_WORK: usize = 50;

/// What is to be done to one loop, once the code ahead of it is written.
struct Plan<'a> {
    shape: &'a Shape,
    /// The blocks from the header to the loop's own test, which change nothing.
    opening: Vec<Block>,
    /// Each block whose branch or poll is dropped, with the edge that it takes.
    dropped: Vec<(Block, usize)>,
    /// Each value that is worked out from the count instead.
    rewritten: Vec<(Value, Affine)>,
    /// Takes the header's parameters when there are no passes left to run.
    done: Block,
    passes: Variable,
    trips: Value,
    drops_polls: bool,
}

impl Plan<'_> {
    fn form_of(&self, value: Value) -> Option<Affine> {
        let found = self
            .rewritten
            .binary_search_by_key(&value, |&(value, _)| value);
        found.ok().map(|at| self.rewritten[at].1)
    }
}

pub fn count_loops(f: &mut Function) {
    let forest = Forest::new(f);
    let shapes = forest.shapes(f);
    let plans: Vec<_> = shapes
        .iter()
        .filter_map(|shape| plan(f, &forest, shape))
        .collect();
    let opened: Vec<_> = plans
        .iter()
        .flat_map(|plan| &plan.opening)
        .copied()
        .collect();
    isolate(f, &Cfg::new(f), &opened);
    plans.iter().for_each(|plan| apply(f, &forest, plan));
    promote_variables(f);
    // The checkpoints that are left belong to loops with nothing to gain.
    for node in f
        .nodes
        .values_mut()
        .filter(|node| node.op == Op::Checkpoint)
    {
        node.op = Op::Const(1);
    }
}

fn plan<'a>(f: &mut Function, forest: &Forest, shape: &'a Shape) -> Option<Plan<'a>> {
    let Exit::Branch(either) = f.blocks[shape.header].exit else {
        return None;
    };
    if f.nodes[either].op != Op::Checkpoint
        || forest.staying_edge(f, shape, shape.header) != Some(0)
    {
        return None;
    }
    let work = work(f, forest, shape);
    let most = work.map_or(usize::MAX >> 33, |work| (WORK_BETWEEN_POLLS / work).max(1));
    let last = f.append(Function::ENTRY, Op::Const(most as i64 - 1), Type::I64, &[]);
    let mut forecast = Forecast::new(f, forest, shape, last);
    let mut opening = opening(f, forest, shape);
    let dropped = choose_drops(f, forest, shape, &mut forecast, &opening, work.is_some());
    if dropped.is_empty() {
        return None;
    }
    if !dropped
        .iter()
        .any(|&(block, _)| Some(&block) == opening.last())
    {
        opening.truncate(1);
    }
    let values = worth_rewriting(f, shape, &forecast);

    let (done, _) = block_like(f, shape.header, false);
    let first = f.blocks[shape.preheader].edges[0].args.clone();
    let [no_passes, refused] = [false, true].map(|cold| {
        let block = f.add_block(cold);
        f.end(block, Exit::Jump, [Edge::new(done, &first)]);
        block
    });
    let passes = f.variables.push(Type::I64);
    let (rewritten, trips) = Builder::insert(f, shape.preheader, |b| {
        for &(block, stay) in &dropped {
            if let Exit::Branch(condition) = b.function.blocks[block].exit {
                let none = if Some(&block) == opening.last() {
                    no_passes
                } else {
                    refused
                };
                forecast.require(b, condition, stay == 0, none);
            }
        }
        // Copies, since another loop that defines the originals may be copied before they are used.
        let rewrite = |value| {
            let Affine { start, step } = forecast.form(b, value, refused);
            let mut copy = |part| b.emit(Op::Copy, b.type_of(part), &[part]);
            (
                value,
                Affine {
                    start: copy(start),
                    step: step.map(copy),
                },
            )
        };
        let rewritten = values.into_iter().map(rewrite).collect();
        let (zero, one) = (b.i64(0), b.i64(1));
        b.set(passes, zero);
        (rewritten, b.add(forecast.last, one))
    });
    let drops_polls = work.is_some();
    Some(Plan {
        shape,
        opening,
        dropped,
        rewritten,
        done,
        passes,
        trips,
        drops_polls,
    })
}

/// The branches and polls that a count can stand in for, each with the edge that stays in the loop.
fn choose_drops(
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
fn opening(f: &Function, forest: &Forest, shape: &Shape) -> Vec<Block> {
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
fn work(f: &Function, forest: &Forest, shape: &Shape) -> Option<usize> {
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
fn worth_rewriting(f: &Function, shape: &Shape, forecast: &Forecast) -> Vec<Value> {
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

fn apply(f: &mut Function, forest: &Forest, plan: &Plan) {
    let shape = plan.shape;
    let params = f.blocks[shape.header].params.clone();
    copy_opening(f, forest, plan);
    for &block in &shape.blocks {
        rewrite_values(f, plan, block);
    }

    // The back edge gets a block first, since settling a branch renumbers its edges.
    let latch = f.split_edge(shape.latch, shape.back_edge, false);
    let back = f.blocks[latch].edges[0].clone();
    let finished = f.add_block(false);
    Builder::insert(f, finished, |b| {
        let at_end = |(&param, &next)| {
            plan.form_of(param)
                .map_or(next, |form| form.after(b, plan.trips))
        };
        let args = params.iter().zip(&back.args).map(at_end).collect();
        b.function.end(
            finished,
            Exit::Jump,
            [Edge {
                to: plan.done,
                args,
            }],
        );
    });
    Builder::insert(f, latch, |b| {
        let (passes, one) = (b.get(plan.passes), b.i64(1));
        let passes = b.add(passes, one);
        b.set(plan.passes, passes);
        let goes_on = b.compare(Condition::Lt, passes, plan.trips);
        b.function
            .end(latch, Exit::Branch(goes_on), [back, finished.into()]);
    });
    f.settle(shape.header, 0);
    plan.dropped
        .iter()
        .for_each(|&(block, edge)| f.settle(block, edge));

    if plan.drops_polls {
        Builder::insert(f, finished, |b| burn_fuel(b, plan.trips));
        for (block, edge) in forest.exits(f, shape) {
            let to = f.blocks[block].edges[edge].to;
            let cold = f.blocks[to].cold;
            if to != latch && (!cold || forest.loops.innermost(to).is_some()) {
                let between = f.split_edge(block, edge, cold);
                Builder::insert(f, between, |b| {
                    let (passes, one) = (b.get(plan.passes), b.i64(1));
                    let begun = b.add(passes, one);
                    burn_fuel(b, begun);
                });
            }
        }
    }
}

/// Has `plan.done` run the loop's opening, and go to the checkpoint where that would go on.
fn copy_opening(f: &mut Function, forest: &Forest, plan: &Plan) {
    let copies = Copies::new(f, &plan.opening);
    let header = copies.block(plan.shape.header);
    let args = f.blocks[plan.done].params.clone();
    f.end(plan.done, Exit::Jump, [Edge::new(header, &args)]);

    let checkpoint = f.blocks[header].edges[1].clone();
    let last = plan.opening[plan.opening.len() - 1];
    let stay = forest.staying_edge(f, plan.shape, last).unwrap_or(0);
    f.blocks[copies.block(last)].edges[stay] = checkpoint;
    for &block in &plan.opening {
        if block == plan.shape.header || f.blocks[block].exit == Exit::Poll {
            f.settle(copies.block(block), 0);
        }
    }
}

fn rewrite_values(f: &mut Function, plan: &Plan, block: Block) {
    let mut body = std::mem::take(&mut f.blocks[block].body);
    // A counter stops being a parameter, whose place a dead one takes.
    for index in 0..f.blocks[block].params.len() {
        let param = f.blocks[block].params[index];
        if plan.form_of(param).is_some() {
            f.blocks[block].params[index] = f.add_node(Op::Param, f.ty(param), &[]);
            body.insert(0, param);
        }
    }
    Builder::insert(f, block, |b| {
        for value in body {
            if let Some(form) = plan.form_of(value) {
                let passes = b.get(plan.passes);
                let now = form.after(b, passes);
                b.function.make_copy_of(value, now);
            }
            b.keep(value);
        }
    });
}

fn burn_fuel(b: &mut Builder, passes: Value) {
    let context = b.context();
    let fuel = b.load(Type::I64, Region::Fuel, context, Context::FUEL_OFFSET);
    let left = b.sub(fuel, passes);
    b.store(Region::Fuel, context, Context::FUEL_OFFSET, left);
}
