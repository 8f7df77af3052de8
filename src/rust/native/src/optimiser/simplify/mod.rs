//! One walk down the dominator tree that folds constants, applies algebra, reuses values and loads,
//! and decides branches that an earlier one has decided.

mod rules;
mod versions;

use std::collections::hash_map::Entry;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::tidy::{Replacements, tidy};
use crate::analysis::{Cfg, side_table};
use crate::ir::{
    BinaryOp, Block, Condition, Exit, Function, Node, Op, Type, UnaryOp, Value, Values, evaluate,
};
use versions::Versions;

/// Rules make new operations, to which rules apply in turn, down to this depth.
const RULE_DEPTH: u32 = 12;

struct Simplifier<'a> {
    f: &'a mut Function,
    cfg: &'a Cfg,
    block: Block,
    replacements: Replacements,
    /// The last block to compute each node, from a version of memory if it is a load.
    computed: FxHashMap<(Node, u32), (Value, Block)>,
    /// The value that a condition has in a block and below it.
    decided: SecondaryMap<Value, Option<(bool, Block)>>,
    memory: Versions,
    depth: u32,
    has_changed_edges: bool,
}

pub fn simplify(f: &mut Function) {
    let cfg = Cfg::new(f);
    let mut simplifier = Simplifier {
        computed: FxHashMap::with_capacity_and_hasher(f.size(&cfg.order), Default::default()),
        memory: Versions::new(f, &cfg),
        replacements: Replacements::for_all(f),
        decided: side_table(f.nodes.len()),
        f,
        cfg: &cfg,
        block: Function::ENTRY,
        depth: 0,
        has_changed_edges: false,
    };
    for &block in cfg.tree_order() {
        simplifier.visit(block);
    }
    let cfg = if simplifier.has_changed_edges {
        Cfg::new(f)
    } else {
        cfg
    };
    tidy(f, &cfg);
}

impl Simplifier<'_> {
    fn visit(&mut self, block: Block) {
        self.block = block;
        self.memory.enter(self.cfg, block);
        if let Some((from, _)) = self.cfg.only_predecessor(block) {
            let source = &self.f.blocks[from];
            if let Exit::Branch(condition) = source.exit {
                // The branch may have swapped its edges since the graph was drawn.
                let taken = source.edges[0].to == block;
                self.decide(condition, taken, RULE_DEPTH);
            } else if source.exit == Exit::Jump && source.edges[0].to == block {
                for (&param, &arg) in self.f.blocks[block]
                    .params
                    .iter()
                    .zip(&source.edges[0].args)
                {
                    self.replacements.insert(param, arg);
                }
            }
        }
        let room = Vec::with_capacity(self.f.blocks[block].body.len());
        for value in std::mem::replace(&mut self.f.blocks[block].body, room) {
            let mut node = self.f.nodes[value].clone();
            node.args
                .iter_mut()
                .for_each(|arg| *arg = self.resolve(*arg));
            let simpler = self.add(node, Some(value));
            if simpler != value {
                self.replacements.insert(value, simpler);
            }
        }
        self.simplify_exit();
        self.memory.leave(block, &self.f.blocks[block].exit);
    }

    fn simplify_exit(&mut self) {
        let block = self.block;
        let mut data = std::mem::take(&mut self.f.blocks[block]);
        data.exit_uses_mut()
            .for_each(|used| *used = self.resolve(*used));
        // Resolving adds nothing but constants, which go to the entry.
        data.body.append(&mut self.f.blocks[block].body);
        self.f.blocks[block] = data;
        if let Exit::Branch(condition) = self.f.blocks[block].exit
            && let Some([opposite]) = self.f.operands_of(condition, Op::Unary(UnaryOp::Not))
        {
            self.f.blocks[block].exit = Exit::Branch(self.resolve(opposite));
            self.f.blocks[block].edges.swap(0, 1);
            self.has_changed_edges = true;
        }
        if let Exit::Branch(condition) = self.f.blocks[block].exit {
            self.decide_arguments(condition);
        }
        if let Some(edge) = self.f.blocks[block].edge_taken(|value| self.f.constant(value)) {
            self.f.settle(block, edge);
            self.has_changed_edges = true;
        }
    }

    /// Makes constants of the flags that a branch on `condition` passes along with it, and of a
    /// logical that it has found to be false, as the first operand of `&&` may be.
    fn decide_arguments(&mut self, condition: Value) {
        if let Some([tested, zero]) = self.f.operands_of(condition, Op::Compare(Condition::Eq))
            && self.f.ty(tested).is_integer()
            && self.f.constant(zero) == Some(0)
        {
            let args = self.f.blocks[self.block].edges[0].args.iter_mut();
            args.filter(|arg| **arg == tested)
                .for_each(|arg| *arg = zero);
        }
        for edge in 0..2 {
            for index in 0..self.f.blocks[self.block].edges[edge].args.len() {
                let arg = self.f.blocks[self.block].edges[edge].args[index];
                if let Some(bits) =
                    self.flag_value(arg, |flag| (flag == condition).then_some(edge == 0))
                {
                    self.f.blocks[self.block].edges[edge].args[index] =
                        self.constant(self.f.ty(arg), bits);
                }
            }
        }
    }

    /// The value of a condition that `known` knows, perhaps negated, perhaps as an integer.
    fn flag_value(&self, value: Value, known: impl Fn(Value) -> Option<bool>) -> Option<i64> {
        let widened = self
            .f
            .operands_of(value, Op::Unary(UnaryOp::Convert))
            .filter(|_| self.f.ty(value).is_integer());
        let [flag] = widened.unwrap_or([value]);
        let opposite = || {
            self.f
                .operands_of(flag, Op::Unary(UnaryOp::Not))
                .and_then(|[opposite]| known(opposite))
        };
        known(flag)
            .or_else(|| opposite().map(|holds| !holds))
            .map(i64::from)
    }

    /// Notes that `condition` is `holds` from here on, and what follows from that.
    fn decide(&mut self, condition: Value, holds: bool, depth: u32) {
        if self.known(condition).is_some() || depth == 0 {
            return;
        }
        self.decided[condition] = Some((holds, self.block));
        let Node { op, args, .. } = self.f.nodes[condition].clone();
        let implied = match (op, holds) {
            (Op::Unary(UnaryOp::Not), _) => !holds,
            (Op::Binary(BinaryOp::And), true) | (Op::Binary(BinaryOp::Or), false) => holds,
            _ => return,
        };
        args.into_iter()
            .for_each(|arg| self.decide(arg, implied, depth - 1));
    }

    fn known(&self, condition: Value) -> Option<bool> {
        let (holds, from) = self.decided[condition]?;
        self.cfg.dominates(from, self.block).then_some(holds)
    }

    /// The simplest value that equals `value` here.
    fn resolve(&mut self, value: Value) -> Value {
        let mut value = self.replacements.resolve(value);
        let node = &self.f.nodes[value];
        if node.ty != Type::Bool && !matches!(node.op, Op::Select | Op::Unary(UnaryOp::Convert)) {
            return value;
        }
        while let Some([condition, yes, no]) = self.f.operands_of(value, Op::Select)
            && let Some(holds) = self.known(condition)
        {
            value = if holds { yes } else { no };
        }
        match self.flag_value(value, |flag| self.known(flag)) {
            Some(bits) => self.constant(self.f.ty(value), bits),
            None => value,
        }
    }

    fn constant(&mut self, ty: Type, bits: i64) -> Value {
        self.make(Op::Const(ty.lane().normalise(bits)), ty, &[])
    }

    fn make(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let args = args.iter().map(|&arg| self.resolve(arg)).collect();
        self.add(Node { op, ty, args }, None)
    }

    /// A value for `node`: a simpler one, one that exists, or else a new one at the end of the
    /// block. That takes the place of `old`, if it is given.
    fn add(&mut self, mut node: Node, old: Option<Value>) -> Value {
        if let Some(simpler) = self.fold(&mut node) {
            return simpler;
        }
        let version = match node.op {
            Op::Load(alias_set, offset) => Some(self.memory.of(alias_set, offset)),
            op => op.is_pure().then_some(0),
        };
        let home = if node.op.is_leaf() {
            Function::ENTRY
        } else {
            self.block
        };
        let value = old.unwrap_or_else(|| self.f.nodes.next_key());
        match version.map(|version| self.computed.entry((node.clone(), version))) {
            Some(Entry::Occupied(earlier)) if self.cfg.dominates(earlier.get().1, self.block) => {
                return earlier.get().0;
            }
            Some(entry) => _ = entry.insert_entry((value, home)),
            None => self.run(&node),
        }
        match old {
            Some(old) => self.f.nodes[old] = node,
            None => _ = self.f.nodes.push(node),
        }
        self.f.blocks[home].body.push(value);
        value
    }

    /// Notes what an operation that is not pure does to memory.
    fn run(&mut self, node: &Node) {
        self.memory.run(node.op);
        if let (Op::Store(alias_set, offset), &[address, stored]) = (node.op, &node.args[..]) {
            let load = Node {
                op: Op::Load(alias_set, offset),
                ty: self.f.ty(stored),
                args: Values::from_slice(&[address]),
            };
            self.computed.insert(
                (load, self.memory.of(alias_set, offset)),
                (stored, self.block),
            );
        }
    }

    fn fold(&mut self, node: &mut Node) -> Option<Value> {
        let from = self.f.ty(*node.args.first()?);
        if node.op == Op::Copy {
            return Some(node.args[0]);
        }
        if node.args.iter().all(|&arg| self.f.constant(arg).is_some()) {
            let constants = node.args.iter().filter_map(|&arg| self.f.constant(arg));
            let constants: smallvec::SmallVec<[i64; 4]> = constants.collect();
            if let Some(bits) = evaluate(node.op, node.ty, from, &constants) {
                return Some(self.constant(node.ty, bits));
            }
        }
        if self.depth == RULE_DEPTH {
            return None;
        }
        self.depth += 1;
        let simpler = self.apply_rules(node);
        self.depth -= 1;
        simpler
    }
}
