//! Gives a fast loop a trip count, worked out ahead of it, in place of its test, guards and poll.
//!
//! When the count runs out, a copy of the loop's opening tests decides between leaving and going to
//! the checkpoint, from where the original loop takes one pass.

use rustc_hash::FxHashSet;

use super::affine::{Affine, Forecast};
use super::shape::{Forest, Shape};
use super::survey::{Survey, opening, safe_accesses, work, worth_rewriting};
use super::version::is_sum;
use crate::Builder;
use crate::analysis::Cfg;
use crate::ir::{BinaryOp, Block, Condition, Edge, Exit, Function, Op, Type, Value, Variable};
use crate::optimiser::copy::{Copies, block_like};
use crate::optimiser::ssa::{isolate, promote_variables};

/// Roughly how many operations a loop may run between polls: a few milliseconds.
const WORK_BETWEEN_POLLS: usize = 1 << 23;

/// What is to be done to one loop, once the code ahead of it is written.
struct Plan<'a> {
    shape: &'a Shape,
    /// The blocks from the header to the loop's own test, which change nothing.
    opening: Vec<Block>,
    /// Each block whose branch or poll is dropped, with the edge that it takes.
    dropped: Vec<(Block, usize)>,
    /// Each value that is worked out from the count instead.
    rewritten: Vec<(Value, Affine)>,
    /// Each parameter that the first pass sets for good, with its value before and after that.
    settled: Vec<(Value, [Value; 2])>,
    /// Takes the header's parameters when there are no passes left to run.
    done: Block,
    passes: Variable,
    trips: Value,
    drops_polls: bool,
    /// Whether the count is all that the loop's own test allows, so that it ends the loop.
    is_exact: bool,
    safe_accesses: Vec<Value>,
}

impl Plan<'_> {
    fn form_of(&self, value: Value) -> Option<Affine> {
        let found = self
            .rewritten
            .binary_search_by_key(&value, |&(value, _)| value);
        found.ok().map(|at| self.rewritten[at].1)
    }

    fn settling_of(&self, value: Value) -> Option<[Value; 2]> {
        let found = self.settled.iter().find(|&&(param, _)| param == value);
        found.map(|&(_, values)| values)
    }
}

/// Returns the loads and stores under a choice whose addresses are good in every pass.
pub fn count_loops(f: &mut Function) -> FxHashSet<Value> {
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
    plans
        .into_iter()
        .flat_map(|plan| plan.safe_accesses)
        .collect()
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
    let survey = Survey::new(f, forest, shape, &mut forecast, &opening, work.is_some());
    let dropped = survey.dropped.clone();
    if dropped.is_empty() {
        return None;
    }
    if !dropped
        .iter()
        .any(|&(block, _)| Some(&block) == opening.last())
    {
        opening.truncate(1);
    }
    let has_polls = shape
        .blocks
        .iter()
        .any(|&block| f.blocks[block].exit == Exit::Poll);
    let is_exact = !has_polls
        && matches!(dropped[..], [(block, 0)] if Some(&block) == opening.last() && counts_up(f, shape, block));
    if is_exact {
        forecast.last = f.append(Function::ENTRY, Op::Const(i64::MAX - 1), Type::I64, &[]);
    }
    let values = worth_rewriting(f, shape, &forecast);
    let safe_accesses = safe_accesses(f, forest, shape, &forecast, &survey);

    // Sums share vectors only if they make as many passes, so a sum's count follows from its test alone.
    let is_rigid = forest.loops[shape.id].height == 0
        && is_sum(f, forest, shape)
        && dropped.iter().all(|&(block, _)| {
            forest.always_runs(shape, block) && forest.staying_edge(f, shape, block).is_some()
        });

    let (done, _) = block_like(f, shape.header, false);
    let first = f.blocks[shape.preheader].edges[0].args.clone();
    let [no_passes, refused] = [false, true].map(|cold| {
        let block = f.add_block(cold);
        f.end(block, Exit::Jump, [Edge::new(done, &first)]);
        block
    });
    let passes = f.variables.push(Type::I64);
    let settles = |&(.., next): &(Value, Value, Value)| forest.is_invariant(shape, next);
    let settling: Vec<_> = shape.parameters(f).filter(settles).collect();
    let (rewritten, settled, trips) = Builder::insert(f, shape.preheader, |b| {
        for &(block, stay) in &dropped {
            if let Exit::Branch(condition) = b.function.blocks[block].exit {
                let none = if Some(&block) == opening.last() {
                    no_passes
                } else {
                    refused
                };
                forecast.require(b, condition, stay == 0, none);
                if none == no_passes && is_rigid {
                    forecast.all_or_none = Some(refused);
                }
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
        let mut copy = |value| b.emit(Op::Copy, b.type_of(value), &[value]);
        let settled = settling.iter();
        let settled = settled.map(|&(param, first, next)| (param, [first, next].map(&mut copy)));
        let settled = settled.collect();
        let (zero, one) = (b.i64(0), b.i64(1));
        b.set(passes, zero);
        (rewritten, settled, b.add(forecast.last, one))
    });
    let drops_polls = has_polls && work.is_some();
    Some(Plan {
        shape,
        opening,
        dropped,
        rewritten,
        settled,
        done,
        passes,
        trips,
        drops_polls,
        is_exact,
        safe_accesses,
    })
}

/// Whether `block` tests that a counter, which goes up in ones, is below a limit.
fn counts_up(f: &Function, shape: &Shape, block: Block) -> bool {
    let test = f.blocks[block].exit.operands().first();
    let Some([tested, _]) = test.and_then(|&test| f.operands_of(test, Op::Compare(Condition::Lt)))
    else {
        return false;
    };
    let steps_by_one = |(param, _, next)| f.with_constant(next, BinaryOp::Add) == Some((param, 1));
    f.ty(tested) == Type::I64
        && shape
            .parameters(f)
            .any(|carried| carried.0 == tested && steps_by_one(carried))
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
        Builder::insert(f, finished, |b| b.burn(plan.trips));
        for (block, edge) in forest.exits(f, shape) {
            let to = f.blocks[block].edges[edge].to;
            let cold = f.blocks[to].cold;
            // Ways out of the function too: a front end tells from the fuel how seldom a guard fails.
            if to != latch {
                let between = f.split_edge(block, edge, cold);
                Builder::insert(f, between, |b| {
                    let (passes, one) = (b.get(plan.passes), b.i64(1));
                    let begun = b.add(passes, one);
                    b.burn(begun);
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
    if plan.is_exact {
        f.settle(copies.block(last), 1 - stay);
    }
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
        if plan.form_of(param).is_some() || plan.settling_of(param).is_some() {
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
            } else if let Some([first, later]) = plan.settling_of(value) {
                let (passes, zero) = (b.get(plan.passes), b.i64(0));
                let is_first = b.compare(Condition::Eq, passes, zero);
                let now = b.select(is_first, first, later);
                b.function.make_copy_of(value, now);
            }
            b.keep(value);
        }
    });
}
