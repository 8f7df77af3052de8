//! Replaces calls with their callees' code, and a function's tail calls of itself with a loop.

use cranelift_entity::{PrimaryMap, SecondaryMap};

use super::copy::Renamed;
use crate::analysis::{Cfg, Loops};
use crate::ir::{Block, Edge, Exit, Function, FunctionId, Op, Type, Values};

/// The largest callee, in hot operations, that is inlined at any hot call.
const SMALL: usize = 40;
/// The same, for a call in a loop.
const WORTH_IT_IN_A_LOOP: usize = 400;
/// A caller grows by inlining only until it has this many operations.
const LARGEST_CALLER: usize = 4000;
/// A recursive function is inlined into itself until it has about this many hot operations.
const UNFOLDED_SIZE: usize = 360;
const MOST_UNFOLDINGS: usize = 3;
/// The most operations that are tried ahead of a recursive call, in case they settle it.
const LARGEST_BASE: usize = 48;

/// What inlining needs to know of a function, which must then stay as it is.
#[derive(Clone)]
pub struct Callee {
    blocks: Vec<Block>,
    /// The polls ahead of any loop, which are there for recursion.
    opening_polls: Vec<Block>,
    hot_size: usize,
    size: usize,
}

impl Callee {
    /// `None` if it is too large ever to be inlined.
    pub fn new(f: &Function) -> Option<Self> {
        let cfg = Cfg::new(f);
        let hot: Vec<_> = cfg
            .order
            .iter()
            .copied()
            .filter(|&block| !f.blocks[block].cold)
            .collect();
        let (hot_size, size) = (f.size(&hot), f.size(&cfg.order));
        if hot_size > WORTH_IT_IN_A_LOOP || size > 4 * WORTH_IT_IN_A_LOOP {
            return None;
        }
        let before_cycles = cfg
            .order
            .iter()
            .copied()
            .take_while(|&block| !cfg.is_cycle_head(block));
        let opening_polls = before_cycles
            .filter(|&block| f.blocks[block].exit == Exit::Poll)
            .collect();
        Some(Self {
            blocks: cfg.order.clone(),
            opening_polls,
            hot_size,
            size,
        })
    }
}

/// Inlines those of `callees` that are worth it, and says whether there were any.
pub fn inline_calls(
    f: &mut Function,
    functions: &PrimaryMap<FunctionId, Function>,
    callees: &SecondaryMap<FunctionId, Option<Callee>>,
) -> bool {
    let cfg = Cfg::new(f);
    let loops = Loops::new(&cfg);
    let mut sites: Vec<_> = f
        .calls(&cfg.order)
        .filter(|&(block, _)| !f.blocks[block].cold)
        .collect();
    sites.sort_by_key(|&(block, _)| {
        loops
            .innermost(block)
            .map_or(u32::MAX, |inner| loops[inner].height)
    });
    let (mut size, mut changed) = (f.size(&cfg.order), false);
    for (block, id) in sites {
        let Some(callee) = &callees[id] else { continue };
        let limit = if loops.innermost(block).is_some() {
            WORTH_IT_IN_A_LOOP
        } else {
            SMALL
        };
        if callee.hot_size <= limit
            && size + callee.size <= LARGEST_CALLER
            && keeps_tail_calls(f, block, &functions[id], callee)
        {
            splice(f, block, &functions[id], callee);
            size += callee.size;
            changed = true;
        }
    }
    changed
}

/// Inlines the function `id` into itself a few times, and says whether it did.
pub fn unfold_recursion(f: &mut Function, id: FunctionId) -> bool {
    let mut sites = recursive_calls(f, id);
    let Some(callee) = (!sites.is_empty()).then(|| Callee::new(f)).flatten() else {
        return false;
    };
    // Beside a loop, a call costs little.
    if callee.hot_size > SMALL && Loops::new(&Cfg::new(f)).all().next().is_some() {
        return false;
    }
    let (source, mut size) = (f.clone(), callee.hot_size);
    for _ in 0..MOST_UNFOLDINGS {
        let grown = size + sites.len() * callee.hot_size;
        if grown > UNFOLDED_SIZE
            || !sites
                .iter()
                .all(|&block| keeps_tail_calls(f, block, &source, &callee))
        {
            break;
        }
        sites
            .iter()
            .for_each(|&block| splice(f, block, &source, &callee));
        (size, sites) = (grown, recursive_calls(f, id));
    }
    size > callee.hot_size
}

/// The ways through the recursive function `id` that are short and change nothing, as a function that
/// fails if it would take any other.
pub fn base_cases(f: &Function, id: FunctionId) -> Option<Function> {
    if recursive_calls(f, id).is_empty() || f.scratch_bytes > 0 {
        return None;
    }
    let cfg = Cfg::new(f);
    let (mut base, mut returns) = (f.clone(), SecondaryMap::<Block, bool>::new());
    for &block in cfg.order.iter().rev() {
        let data = &f.blocks[block];
        returns[block] = !data.cold
            && !cfg.is_cycle_head(block)
            && data.body.iter().all(|&value| f.is_removable(value))
            && match data.exit {
                Exit::Return(_) => true,
                Exit::Call(..) => false,
                _ => f.successors(block).any(|to| returns[to]),
            };
        if !returns[block] {
            base.blocks[block].body.clear();
            base.blocks[block].cold = false;
            base.end(block, Exit::Fail, []);
        } else if data.exit == Exit::Poll {
            base.settle(block, 0);
        }
    }
    let mut blocks = Cfg::order_of(&base);
    blocks.retain(|&block| returns[block]);
    (returns[Function::ENTRY] && base.size(&blocks) <= LARGEST_BASE).then_some(base)
}

/// Has each recursive call try `base` first. Most calls of a function that branches end there.
pub fn try_base_cases(f: &mut Function, id: FunctionId, base: &Function) {
    let Some(callee) = Callee::new(base) else {
        return;
    };
    for site in recursive_calls(f, id) {
        if f.is_tail_call(site) {
            continue;
        }
        let (call, [returned, failed]) = (
            f.blocks[site].exit.clone(),
            [0, 1].map(|edge| f.blocks[site].edges[edge].clone()),
        );
        let joined = receive_results(f, returned, &base.results);
        let [quick, slow] = [(); 2].map(|()| {
            let block = f.add_block(false);
            let results = (0..).zip(&base.results);
            let results: Values = results
                .map(|(index, &ty)| f.append(block, Op::Result(index), ty, &[]))
                .collect();
            f.end(block, Exit::Jump, [Edge::new(joined, &results)]);
            block
        });
        let otherwise = f.add_block(false);
        f.end(otherwise, call.clone(), [slow.into(), failed]);
        f.end(site, call, [quick.into(), otherwise.into()]);
        splice(f, site, base, &callee);
    }
}

/// Marks the function's own code as not one of its copies, and says whether any asked.
pub fn finish_unfolding(f: &mut Function) -> bool {
    let asking = f
        .nodes
        .values_mut()
        .filter(|node| node.op == Op::IsUnfolded);
    asking.map(|node| node.op = Op::Const(0)).count() > 0
}

fn recursive_calls(f: &Function, id: FunctionId) -> Vec<Block> {
    let is_own = |&(block, callee): &(Block, _)| callee == id && !f.blocks[block].cold;
    let order = Cfg::order_of(f);
    f.calls(&order)
        .filter(is_own)
        .map(|(block, _)| block)
        .collect()
}

/// Turns the tail calls that the function `id` makes of itself into jumps, and says whether it did.
pub fn loop_tail_calls(f: &mut Function, id: FunctionId) -> bool {
    let is_own_tail_call = |&(block, callee): &(Block, _)| callee == id && f.is_tail_call(block);
    let sites: Vec<_> = f
        .calls(&Cfg::order_of(f))
        .filter(is_own_tail_call)
        .collect();
    if sites.is_empty() {
        return false;
    }
    // The old parameters move to the head of the loop.
    let head = f.split_edge(Function::ENTRY, 0, false);
    let params = std::mem::take(&mut f.blocks[Function::ENTRY].params);
    let args = params
        .iter()
        .map(|&param| f.add_param(Function::ENTRY, f.ty(param)))
        .collect();
    f.blocks[head].params = params;
    f.blocks[Function::ENTRY].edges[0].args = args;
    for (block, _) in sites {
        let jump = Edge::new(head, f.blocks[block].exit.operands());
        f.end(block, Exit::Jump, [jump]);
    }
    true
}

/// A chain of tail calls must not start to use stack, as it would if one stopped looking like one.
fn keeps_tail_calls(f: &Function, block: Block, source: &Function, callee: &Callee) -> bool {
    let has_tail_calls =
        |f: &Function, blocks: &[Block]| f.calls(blocks).any(|(block, _)| f.is_tail_call(block));
    let adds_scratch = f.scratch_bytes == 0 && source.scratch_bytes > 0;
    !(f.is_tail_call(block) && has_tail_calls(source, &callee.blocks)
        || adds_scratch && has_tail_calls(f, &f.blocks.keys().collect::<Vec<_>>()))
}

fn splice(f: &mut Function, site: Block, source: &Function, callee: &Callee) {
    let [returned, failed] = [0, 1].map(|edge| f.blocks[site].edges[edge].clone());
    let returned = receive_results(f, returned, &source.results);
    // Whatever recursion passes through the callee passes the caller's own checks too.
    let makes_calls = source.calls(&callee.blocks).next().is_some();
    let drops_stack_check = !makes_calls || checks_stack(f);
    let drops_polls = !makes_calls || polls(f);

    let copies = Renamed::copy(f, source, &callee.blocks);
    for &old in &callee.blocks {
        let copy = copies.block(old);
        for &value in &f.blocks[copy].body {
            match &mut f.nodes[value].op {
                Op::Scratch(offset) => *offset += f.scratch_bytes,
                op @ Op::StackIsFull if drops_stack_check => *op = Op::Const(0),
                op @ Op::IsUnfolded => *op = Op::Const(1),
                _ => {}
            }
        }
        match f.blocks[copy].exit.clone() {
            Exit::Return(results) => f.end(copy, Exit::Jump, [Edge::new(returned, &results)]),
            Exit::Fail => f.end(copy, Exit::Jump, [failed.clone()]),
            Exit::Poll if drops_polls && callee.opening_polls.contains(&old) => f.settle(copy, 0),
            _ => {}
        }
    }
    let entry = Edge::new(
        copies.block(Function::ENTRY),
        f.blocks[site].exit.operands(),
    );
    f.end(site, Exit::Jump, [entry]);
    f.scratch_bytes += source.scratch_bytes;
}

/// A block that takes a call's results as parameters, and goes on along the edge `returned`.
fn receive_results(f: &mut Function, returned: Edge, types: &[Type]) -> Block {
    let receiver = f.add_block(false);
    let results: Values = types.iter().map(|&ty| f.add_param(receiver, ty)).collect();
    for index in 0..f.blocks[returned.to].body.len() {
        let value = f.blocks[returned.to].body[index];
        if let Op::Result(result) = f.nodes[value].op {
            f.make_copy_of(value, results[result as usize]);
        }
    }
    f.end(receiver, Exit::Jump, [returned]);
    receiver
}

/// The blocks that every call of `f` runs first, up to the first real choice.
fn opening(f: &Function) -> impl Iterator<Item = Block> {
    let only_hot_successor = |&block: &Block| {
        let mut hot = f.successors(block).filter(|&to| !f.blocks[to].cold);
        hot.next()
            .filter(|_| hot.next().is_none() && !matches!(f.blocks[block].exit, Exit::Call(..)))
    };
    std::iter::successors(Some(Function::ENTRY), only_hot_successor).take(16)
}

fn checks_stack(f: &Function) -> bool {
    opening(f).any(|block| {
        f.blocks[block]
            .body
            .iter()
            .any(|&value| f.nodes[value].op == Op::StackIsFull)
    })
}

fn polls(f: &Function) -> bool {
    opening(f).any(|block| f.blocks[block].exit == Exit::Poll)
}
