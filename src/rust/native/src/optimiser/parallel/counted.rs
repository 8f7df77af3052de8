//! Recognises the loops whose passes can be counted before they run.

use rustc_hash::FxHashSet;

use super::Verdict;
use super::outline::stand_in;
use crate::ir::{AliasSet, BinaryOp, Block, Condition, Effect, Exit, Function, Op, Value};
use crate::optimiser::loops::{Forest, Shape};
use crate::threads::{Host, Obstacle};

/// A loop with no more passes than this, by its constants, is left to be written out.
const FEW: i64 = 16;
/// How many operations within the loop its limit may come of.
const LONGEST_LIMIT: u32 = 4;

pub struct Counted {
    pub preheader: Block,
    pub header: Block,
    /// The blocks that a pass can go through without a cold one, in reverse post-order.
    pub hot: Vec<Block>,
    /// The indices of the header's parameters that those blocks change, the counter's first.
    pub changing: Vec<usize>,
    pub step: i64,
    /// The block that leaves the loop unless the counter is below `limit`, or at it if `is_inclusive`.
    pub test: Block,
    pub limit: Value,
    pub is_inclusive: bool,
    /// The operations within the loop that give the limit, in order.
    pub limit_steps: Vec<Value>,
}

/// What [`Builder::label_loop`](crate::Builder::label_loop) has said of a loop, or zero.
pub fn label(f: &Function, forest: &Forest, shape: &Shape) -> u64 {
    let own = shape
        .blocks
        .iter()
        .filter(|&&block| forest.always_runs(shape, block));
    let label = |&value: &Value| match f.nodes[value].op {
        Op::Label(label) => Some(label),
        _ => None,
    };
    own.flat_map(|&block| &f.blocks[block].body)
        .find_map(label)
        .unwrap_or(0)
}

impl Counted {
    pub fn new(f: &Function, forest: &Forest, shape: &Shape, host: &dyn Host) -> Verdict<Self> {
        // A front end leaves the poll out only of a loop that it knows to be short.
        let polls = |&block: &Block| f.blocks[block].exit == Exit::Poll;
        if !shape.blocks.iter().any(polls) {
            return Err(Obstacle::NoGain);
        }
        let (test, stay) = own_test(f, forest, shape).ok_or(Obstacle::Uncounted)?;
        let compared = f.operands_of(
            f.blocks[test].exit.operands()[0],
            Op::Compare(Condition::Lt),
        );
        let compared: [Value; 2] = compared.ok_or(Obstacle::Uncounted)?;
        let (counter, limit) = (compared[stay], compared[1 - stay]);
        let parameters: Vec<_> = shape.parameters(f).collect();
        let index = parameters.iter().position(|&(param, ..)| param == counter);
        let index = index
            .filter(|_| f.ty(counter).is_integer())
            .ok_or(Obstacle::Uncounted)?;
        let (_, first, next) = parameters[index];
        let step = match f.with_constant(next, BinaryOp::Add) {
            Some((from, step @ 1..0x1_0000)) if from == counter => step,
            _ => return Err(Obstacle::Uncounted),
        };
        let passes = f.constant(limit).zip(f.constant(first));
        let is_few = passes.is_some_and(|(limit, first)| limit.saturating_sub(first) <= FEW * step);
        if is_few && forest.loops[shape.id].height < 2 {
            return Err(Obstacle::NoGain);
        }

        let hot = hot_blocks(f, forest, shape, host)?;
        let changes = |&other: &usize| {
            let (param, _, next) = parameters[other];
            other != index && !is_kept(f, forest, shape, &hot, param, next)
        };
        let changing: Vec<_> = [index]
            .into_iter()
            .chain((0..parameters.len()).filter(changes))
            .collect();
        let is_fixed = |value| {
            let place = parameters.iter().position(|&(param, ..)| param == value);
            forest.is_invariant(shape, value)
                || place.is_some_and(|place| !changing.contains(&place))
        };
        let mut limit_steps = Vec::new();
        if !foresee(f, limit, &is_fixed, LONGEST_LIMIT, &mut limit_steps) {
            return Err(Obstacle::Uncounted);
        }
        Ok(Self {
            preheader: shape.preheader,
            header: shape.header,
            hot: shape
                .blocks
                .iter()
                .copied()
                .filter(|block| hot.contains(block))
                .collect(),
            changing,
            step,
            test,
            limit,
            is_inclusive: stay == 1,
            limit_steps,
        })
    }
}

/// The loop's first choice and the edge that stays, if what comes before it may be done twice.
fn own_test(f: &Function, forest: &Forest, shape: &Shape) -> Option<(Block, usize)> {
    let mut block = shape.header;
    for _ in &shape.blocks {
        let data = &f.blocks[block];
        let has_effect =
            |&value: &Value| !f.is_removable(value) && !matches!(f.nodes[value].op, Op::Label(_));
        if data.body.iter().any(has_effect) {
            return None;
        }
        let edge = match data.exit {
            Exit::Jump | Exit::Poll => 0,
            _ => forest.staying_edge(f, shape, block)?,
        };
        if matches!(data.exit, Exit::Branch(_)) && !f.blocks[data.edges[1 - edge].to].cold {
            return Some((block, edge));
        }
        block = data.edges[edge].to;
        if forest.cfg.is_cycle_head(block) || !f.blocks[block].params.is_empty() {
            return None;
        }
    }
    None
}

/// A branch that calls on the host is taken to be rare, as a warning or a progress report is.
fn hot_blocks(
    f: &Function,
    forest: &Forest,
    shape: &Shape,
    host: &dyn Host,
) -> Verdict<FxHashSet<Block>> {
    let needs_host = |&value: &Value| {
        matches!(f.nodes[value].op, Op::Call(helper) if helper.effect == Effect::Writes)
            && stand_in(f, value, host).is_none()
    };
    let mut left_out = Vec::new();
    let (mut reached, mut pending) = (FxHashSet::default(), vec![shape.header]);
    while let Some(block) = pending.pop() {
        if !f.blocks[block].cold && forest.contains(shape, block) && reached.insert(block) {
            match f.blocks[block].body.iter().any(needs_host) {
                true => left_out.push(block),
                false => pending.extend(f.successors(block)),
            }
        }
    }
    let (mut hot, mut pending) = (FxHashSet::default(), vec![shape.latch]);
    while let Some(block) = pending.pop() {
        if reached.contains(&block) && !left_out.contains(&block) && hot.insert(block) {
            pending.extend(forest.cfg.predecessors(block).map(|(from, _)| from));
        }
    }
    let goes_round = |&block: &Block| {
        let header = forest.loops[forest.loops.innermost(block).unwrap_or(shape.id)].header;
        let mut sources = forest.cfg.predecessors(header).map(|(from, _)| from);
        !hot.contains(&header)
            || sources.any(|from| hot.contains(&from) && forest.cfg.dominates(header, from))
    };
    match hot.contains(&shape.header) && left_out.iter().all(goes_round) {
        true => Ok(hot),
        false if left_out.is_empty() => Err(Obstacle::Detours),
        false => Err(Obstacle::Helper),
    }
}

/// Whether `next` is `param` on every way through the hot blocks.
fn is_kept(
    f: &Function,
    forest: &Forest,
    shape: &Shape,
    hot: &FxHashSet<Block>,
    param: Value,
    next: Value,
) -> bool {
    let (mut seen, mut pending) = (FxHashSet::from_iter([param]), vec![next]);
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        let home = forest.homes[value];
        let index = f.blocks[home]
            .params
            .iter()
            .position(|&other| other == value);
        let Some(index) = index.filter(|_| home != shape.header && hot.contains(&home)) else {
            return false;
        };
        let sources = forest
            .cfg
            .predecessors(home)
            .filter(|(from, _)| hot.contains(from));
        pending.extend(sources.map(|(from, edge)| f.blocks[from].edges[edge].args[index]));
    }
    true
}

/// Whether `value` can be worked out ahead of the loop, by the `steps` that this adds.
fn foresee(
    f: &Function,
    value: Value,
    is_fixed: &dyn Fn(Value) -> bool,
    depth: u32,
    steps: &mut Vec<Value>,
) -> bool {
    if is_fixed(value) {
        return true;
    }
    let node = &f.nodes[value];
    let is_safe = f.is_speculable(value) || matches!(node.op, Op::Load(AliasSet::Fields(_), _));
    let is_known = depth > 0
        && is_safe
        && node
            .args
            .iter()
            .all(|&arg| foresee(f, arg, is_fixed, depth - 1, steps));
    steps.push(value);
    is_known
}
