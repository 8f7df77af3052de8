//! Moves work that only a loop's exits and cold paths need out of the loop.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::analysis::{Cfg, Loops, side_table};
use crate::ir::{BinaryOp, Block, Function, Op, Value};

/// The most operations that are worked out again for one value.
const LONGEST_RECIPE: u32 = 8;

/// Leaves the originals dead. All of a recursive function counts as a loop.
pub fn sink_to_exits(f: &mut Function, is_recursive: bool) {
    give_exits_blocks(f);
    let cfg = Cfg::new(f);
    let (loops, homes) = (Loops::new(&cfg), cfg.homes(f));
    let is_busy =
        |block: Block| !f.blocks[block].cold && (is_recursive || loops.innermost(block).is_some());
    let is_aside = |value: Value, user: Block| {
        let home = homes[value];
        let has_left = |inner| {
            loops
                .innermost(user)
                .is_none_or(|outer| outer != inner && loops.contains(outer, home))
        };
        is_busy(home) && (f.blocks[user].cold || loops.innermost(home).is_some_and(has_left))
    };

    // Users come first, so that a value stays if it feeds one that stays.
    let mut stays = side_table::<Value, bool>(f.nodes.len());
    let mut depth = side_table::<Value, u32>(f.nodes.len());
    for &block in cfg.order.iter().rev() {
        let data = &f.blocks[block];
        data.exit_uses()
            .for_each(|used| stays[used] |= !is_aside(used, block));
        for &value in data.body.iter().rev() {
            let is_cheap = f.nodes[value].op.is_pure() && !matches!(f.nodes[value].op, Op::Call(_));
            stays[value] |= !is_cheap
                || !is_busy(block)
                || f.nodes[value].op.is_leaf()
                || depth[value] >= LONGEST_RECIPE;
            for &used in &f.nodes[value].args {
                stays[used] |= !is_aside(used, block)
                    && (stays[value]
                        || homes[used] != block
                            && loops.innermost(homes[used]) != loops.innermost(block));
                if !stays[value] {
                    depth[used] = depth[used].max(depth[value] + f.nodes[value].args.len() as u32);
                }
            }
        }
        data.params.iter().for_each(|&param| stays[param] = true);
    }

    let mut copies = FxHashMap::default();
    for &block in &cfg.order {
        let sunk = |used: &Value| {
            !stays[*used] && homes[*used] != block && is_sunk_user(f, &loops, homes[*used], block)
        };
        let wanted: Vec<_> = f.uses(block).filter(sunk).collect();
        if wanted.is_empty() {
            continue;
        }
        copies.clear();
        let mut recipes = Vec::new();
        wanted
            .into_iter()
            .for_each(|value| _ = copy(f, value, &stays, &mut copies, &mut recipes));
        f.rewrite_uses(block, |used| copies.get(&used).copied().unwrap_or(used));
        f.blocks[block].body.splice(0..0, recipes);
    }
    retire_counters(f, &cfg, &loops);
}

fn is_sunk_user(f: &Function, loops: &Loops, home: Block, user: Block) -> bool {
    f.blocks[user].cold || loops.innermost(home) != loops.innermost(user)
}

fn copy(
    f: &mut Function,
    value: Value,
    stays: &SecondaryMap<Value, bool>,
    copies: &mut FxHashMap<Value, Value>,
    recipes: &mut Vec<Value>,
) -> Value {
    if stays[value] {
        return value;
    }
    if let Some(&made) = copies.get(&value) {
        return made;
    }
    let mut node = f.nodes[value].clone();
    node.args
        .iter_mut()
        .for_each(|arg| *arg = copy(f, *arg, stays, copies, recipes));
    let made = f.nodes.push(node);
    copies.insert(value, made);
    recipes.push(made);
    made
}

/// Gives a block of its own to each edge that leaves hot code or a loop with arguments, so that
/// they are made only if it is taken.
fn give_exits_blocks(f: &mut Function) {
    let cfg = Cfg::new(f);
    let loops = Loops::new(&cfg);
    for &block in cfg.order.iter() {
        for index in 0..f.blocks[block].edges.len() {
            let (data, edge) = (&f.blocks[block], &f.blocks[block].edges[index]);
            let cold = f.blocks[edge.to].cold;
            let leaves = cold
                || loops
                    .innermost(block)
                    .is_some_and(|inner| !loops.contains(inner, edge.to));
            if leaves && !data.cold && data.edges.len() > 1 && !edge.args.is_empty() {
                f.split_edge(block, index, cold);
            }
        }
    }
}

/// Has the code after a loop work out its counter from the next value, so that the two are never
/// live at once and can share a register.
fn retire_counters(f: &mut Function, cfg: &Cfg, loops: &Loops) {
    let mut retired = FxHashMap::default();
    for &block in &cfg.order {
        let Some(inner) = loops.innermost(block) else {
            continue;
        };
        let [back, out] = &f.blocks[block].edges[..] else {
            continue;
        };
        let (header, after) = (loops[inner].header, out.to);
        if back.to != header
            || loops.contains(inner, after)
            || cfg.only_predecessor(after).is_none()
        {
            continue;
        }
        for (param, next) in f.blocks[header]
            .params
            .clone()
            .into_iter()
            .zip(back.args.clone())
        {
            if f.ty(param).is_integer()
                && f.with_constant(next, BinaryOp::Add)
                    .is_some_and(|(from, _)| from == param)
            {
                let step = f.nodes[next].args[1];
                let before = f.add_node(Op::Binary(BinaryOp::Sub), f.ty(param), &[next, step]);
                f.blocks[after].body.insert(0, before);
                retired.insert(param, (after, before));
                step_last(f, block, next);
            }
        }
    }
    for &block in cfg.order.iter().filter(|_| !retired.is_empty()) {
        f.rewrite_uses(block, |used| match retired.get(&used) {
            Some(&(after, before)) if cfg.dominates(after, block) => before,
            _ => used,
        });
    }
}

/// Moves a counter's step, and the test of it, to the end of `block` if nothing else there needs them.
fn step_last(f: &mut Function, block: Block, next: Value) {
    let data = &f.blocks[block];
    let is_test = |value: Value| data.exit.operands() == [value] && f.nodes[value].op.is_pure();
    let (moved, kept): (Vec<_>, Vec<_>) =
        (data.body.iter()).partition(|&&value| value == next || is_test(value));
    let needs_them = |&value: &Value| f.nodes[value].args.iter().any(|arg| moved.contains(arg));
    if !kept.iter().any(needs_them) {
        f.blocks[block].body = [kept, moved].concat();
    }
}
