//! Moves a counted loop's stores to fields onto its exits, where nothing in the loop reads them.

use super::shape::{Counted, Forest, Shape};
use crate::Builder;
use crate::ir::{AliasSet, Block, Condition, Effect, Function, Op, UnaryOp, Value};

/// The most stores that one loop's exits gain between them.
const MOST_COPIES: usize = 120;
/// How many operations deep a value is worked out again for the pass before.
const DEEPEST: u32 = 6;

struct Site<'a> {
    forest: &'a Forest,
    shape: &'a Shape,
    counted: Counted,
    /// Each value that goes round the loop, with the parameter that holds it in the next pass.
    carried: Vec<(Value, Value)>,
}

pub fn defer_stores(f: &mut Function) {
    let forest = Forest::new(f);
    let innermost = forest
        .shapes(f)
        .into_iter()
        .filter(|shape| forest.loops[shape.id].height == 0);
    let plans: Vec<_> = innermost
        .filter_map(|shape| Some((forest.counted(f, &shape)?, shape)))
        .collect();
    for (counted, shape) in &plans {
        let carried = shape
            .parameters(f)
            .map(|(param, _, next)| (next, param))
            .collect();
        let mut site = Site {
            forest: &forest,
            shape,
            counted: *counted,
            carried,
        };
        site.defer(f);
    }
}

impl Site<'_> {
    fn defer(&mut self, f: &mut Function) {
        let exits = self.forest.exits(f, self.shape);
        let cfg = &self.forest.cfg;
        let has_run = |store: Block, from: Block| cfg.dominates(store, from);
        let mut stores = self.candidates(f);
        stores.retain(|&(block, store)| {
            let stored = f.nodes[store].args[1];
            exits.iter().all(|&(from, _)| has_run(block, from))
                || self.can_recall(f, stored, DEEPEST)
                || self.carry_integer(f, stored)
        });
        stores.truncate(MOST_COPIES / exits.len().max(1));
        if stores.is_empty() {
            return;
        }
        for (from, edge) in exits {
            let between = f.split_edge(from, edge, f.blocks[f.blocks[from].edges[edge].to].cold);
            Builder::insert(f, between, |b| {
                for &(block, store) in &stores {
                    let (Op::Store(alias_set, offset), &[address, mut stored]) =
                        b.function.nodes[store].parts()
                    else {
                        continue;
                    };
                    if !has_run(block, from) {
                        let (earlier, zero) = (self.recall(b, stored), b.i64(0));
                        let is_first = b.compare(Condition::Eq, self.counted.counter, zero);
                        let untouched = b.load(b.type_of(stored), alias_set, address, offset);
                        stored = b.select(is_first, untouched, earlier);
                    }
                    b.store(alias_set, address, offset, stored);
                }
            });
        }
        stores
            .iter()
            .for_each(|&(block, store)| f.blocks[block].body.retain(|&value| value != store));
    }

    /// The stores that run in every pass, and are all that touches their field.
    fn candidates(&self, f: &Function) -> Vec<(Block, Value)> {
        let body = |&block: &Block| {
            f.blocks[block]
                .body
                .iter()
                .map(move |&value| (block, value))
        };
        let (mut stores, mut touched) = (Vec::new(), Vec::new());
        for (block, value) in self.shape.blocks.iter().flat_map(body) {
            match f.nodes[value].op {
                Op::Call(helper) if matches!(helper.effect, Effect::Reads | Effect::Writes) => {
                    return Vec::new();
                }
                Op::Fence => return Vec::new(),
                Op::Load(alias_set @ AliasSet::Fields(_), offset) => {
                    touched.push((alias_set, offset))
                }
                Op::Store(alias_set @ AliasSet::Fields(_), offset) => {
                    touched.push((alias_set, offset));
                    stores.push((block, value, (alias_set, offset)));
                }
                _ => {}
            }
        }
        let makes_calls = f.calls(&self.shape.blocks).next().is_some();
        let is_candidate = |&(block, store, field): &(Block, Value, _)| {
            !makes_calls
                && self.forest.always_runs(self.shape, block)
                && self.forest.is_invariant(self.shape, f.nodes[store].args[0])
                && touched.iter().filter(|&&other| other == field).count() == 1
        };
        stores
            .into_iter()
            .take(MOST_COPIES)
            .filter(is_candidate)
            .map(|(block, store, _)| (block, store))
            .collect()
    }

    /// Carries round the loop the integer that `stored` is converted from, if it is, since that costs
    /// less than converting it in every pass.
    fn carry_integer(&mut self, f: &mut Function, stored: Value) -> bool {
        let double = f.operands_of(stored, Op::Unary(UnaryOp::Bitcast));
        let source = double.and_then(|[double]| f.operands_of(double, Op::Unary(UnaryOp::Convert)));
        let Some([integer]) = source.filter(|&[source]| f.ty(source).is_integer()) else {
            return false;
        };
        let (shape, ty) = (self.shape, f.ty(integer));
        let unused = f.append(Function::ENTRY, Op::Const(0), ty, &[]);
        f.blocks[shape.preheader].edges[0].args.push(unused);
        f.blocks[shape.latch].edges[shape.back_edge]
            .args
            .push(integer);
        self.carried.push((integer, f.add_param(shape.header, ty)));
        true
    }

    fn can_recall(&self, f: &Function, value: Value, depth: u32) -> bool {
        let from_parts = || {
            f.nodes[value]
                .args
                .iter()
                .all(|&arg| self.can_recall(f, arg, depth - 1))
        };
        self.forest.is_invariant(self.shape, value)
            || value == self.counted.counter
            || self.carried.iter().any(|&(next, _)| next == value)
            || depth > 0
                && f.is_speculable(value)
                && !matches!(f.nodes[value].op, Op::Call(_) | Op::Load(..))
                && from_parts()
    }

    /// What `value` was in the pass before this one.
    fn recall(&self, b: &mut Builder, value: Value) -> Value {
        if let Some(&(_, param)) = self.carried.iter().find(|&&(next, _)| next == value) {
            param
        } else if value == self.counted.counter {
            let one = b.i64(1);
            b.sub(value, one)
        } else if self.forest.is_invariant(self.shape, value) {
            value
        } else {
            let node = b.function.nodes[value].clone();
            let args: Vec<_> = node.args.iter().map(|&arg| self.recall(b, arg)).collect();
            b.emit(node.op, node.ty, &args)
        }
    }
}
