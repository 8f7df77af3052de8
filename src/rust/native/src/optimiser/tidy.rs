//! Clears up after other phases: dead code, needless parameters, and blocks that only jump.

use cranelift_entity::SecondaryMap;

use crate::analysis::{Cfg, side_table};
use crate::ir::{Block, BlockData, Edge, Exit, Function, Value};

/// Each round finds the needless parameters of one more level of nested loops.
const PARAMETER_ROUNDS: usize = 8;

/// Values that stand for others, to be applied to every use at once.
#[derive(Default)]
pub struct Replacements(SecondaryMap<Value, Option<Value>>);

impl Replacements {
    /// With room to replace every value of `f`.
    pub fn for_all(f: &Function) -> Self {
        Self(side_table(f.nodes.len()))
    }

    pub fn insert(&mut self, old: Value, new: Value) {
        self.0[old] = Some(new);
    }

    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(next) = self.0[value] {
            value = next;
        }
        value
    }

    pub fn apply(&self, f: &mut Function, blocks: &[Block]) {
        blocks
            .iter()
            .for_each(|&block| f.rewrite_uses(block, |used| self.resolve(used)));
    }
}

pub fn tidy(f: &mut Function, cfg: &Cfg) {
    bypass_needless_parameters(f, cfg);
    remove_dead_values(f, cfg);
    skip_empty_blocks(f, cfg);
    merge_chains(f, cfg);
}

/// Marks as cold each block that fails, or is reached only through cold ones.
pub fn spread_cold(f: &mut Function) {
    let cfg = Cfg::new(f);
    for &block in &cfg.order[1..] {
        let mut earlier = cfg
            .predecessors(block)
            .filter(|&(from, _)| cfg.rank(from) < cfg.rank(block));
        let is_cold = |(from, edge): (Block, usize)| {
            f.blocks[from].cold
                || edge == 1 && matches!(f.blocks[from].exit, Exit::Poll | Exit::Call(..))
        };
        if earlier.all(is_cold) || matches!(f.blocks[block].exit, Exit::Fail | Exit::Unreachable) {
            f.blocks[block].cold = true;
        }
    }
}

/// Replaces the uses of each parameter that is only ever passed one value, or itself.
fn bypass_needless_parameters(f: &mut Function, cfg: &Cfg) {
    let mut replacements = Replacements::default();
    let mut rounds = 0;
    while rounds < PARAMETER_ROUNDS {
        let mut changed = false;
        for &block in &cfg.order[1..] {
            for (index, &param) in f.blocks[block].params.iter().enumerate() {
                if replacements.resolve(param) != param {
                    continue;
                }
                let mut args = (cfg.predecessors(block))
                    .map(|(from, edge)| {
                        replacements.resolve(f.blocks[from].edges[edge].args[index])
                    })
                    .filter(|&arg| arg != param);
                if let Some(first) = args.next().filter(|&first| args.all(|arg| arg == first)) {
                    replacements.insert(param, first);
                    changed = true;
                }
            }
        }
        if !changed {
            break;
        }
        rounds += 1;
    }
    if rounds > 0 {
        replacements.apply(f, &cfg.order);
    }
}

fn remove_dead_values(f: &mut Function, cfg: &Cfg) {
    let mut live = side_table::<Value, bool>(f.nodes.len());
    let mut slot = side_table::<Value, Option<(Block, u32)>>(f.nodes.len());
    let mut stack = Vec::with_capacity(f.nodes.len());
    stack.extend(&f.blocks[Function::ENTRY].params);
    for &block in &cfg.order {
        let data = &f.blocks[block];
        (0..)
            .zip(&data.params)
            .for_each(|(index, &param)| slot[param] = Some((block, index)));
        stack.extend(data.body.iter().filter(|&&value| !f.is_removable(value)));
        stack.extend(data.exit.operands());
    }
    while let Some(value) = stack.pop() {
        if std::mem::replace(&mut live[value], true) {
            continue;
        }
        stack.extend(&f.nodes[value].args);
        if let Some((block, index)) = slot[value] {
            let passed =
                |(from, edge): (Block, usize)| f.blocks[from].edges[edge].args[index as usize];
            stack.extend(cfg.predecessors(block).map(passed));
        }
    }
    for &block in &cfg.order {
        f.blocks[block].body.retain(|&value| live[value]);
        if f.blocks[block].params.iter().all(|&param| live[param]) {
            continue;
        }
        let mut params = std::mem::take(&mut f.blocks[block].params);
        for (from, edge) in cfg.predecessors(block) {
            let mut params = params.iter();
            f.blocks[from].edges[edge]
                .args
                .retain(|_| params.next().is_some_and(|&p| live[p]));
        }
        params.retain(|&param| live[param]);
        f.blocks[block].params = params;
    }
}

fn skip_empty_blocks(f: &mut Function, cfg: &Cfg) {
    // Later blocks first, so that a chain of empty blocks is crossed in one step.
    for &block in cfg.order.iter().rev() {
        for index in 0..f.blocks[block].edges.len() {
            let next = &f.blocks[f.blocks[block].edges[index].to];
            let is_empty =
                next.exit == Exit::Jump && next.params.is_empty() && next.body.is_empty();
            // An empty cold block stays, since it is what says that the edge is cold.
            if is_empty && (!next.cold || f.blocks[block].cold || f.blocks[next.edges[0].to].cold) {
                f.blocks[block].edges[index] = next.edges[0].clone();
            }
        }
        let data = &mut f.blocks[block];
        if matches!(data.exit, Exit::Branch(_) | Exit::Switch(_))
            && data.edges.iter().all(|edge| *edge == data.edges[0])
        {
            data.exit = Exit::Jump;
            data.edges.truncate(1);
        }
    }
}

/// Joins each block to its only successor, if it is that block's only predecessor.
fn merge_chains(f: &mut Function, cfg: &Cfg) {
    let mut entries = side_table::<Block, u32>(f.blocks.len());
    let mut stack = vec![Function::ENTRY];
    while let Some(block) = stack.pop() {
        entries[block] += 1;
        if entries[block] == 1 {
            stack.extend(f.successors(block));
        }
    }
    let mut replacements = None;
    for &block in cfg.order[1..].iter().filter(|&&block| entries[block] > 0) {
        while f.blocks[block].exit == Exit::Jump {
            let Edge { to, args } = f.blocks[block].edges[0].clone();
            if entries[to] != 1 {
                break;
            }
            let BlockData {
                params,
                body,
                exit,
                edges,
                cold,
            } = std::mem::take(&mut f.blocks[to]);
            for (param, arg) in params.into_iter().zip(args) {
                replacements
                    .get_or_insert_with(Replacements::default)
                    .insert(param, arg);
            }
            f.blocks[block].body.extend(body);
            f.blocks[block].cold &= cold;
            f.end(block, exit, edges);
        }
    }
    if let Some(replacements) = replacements {
        replacements.apply(f, &cfg.order);
    }
}
