//! Range analysis: which values an integer can take, and which doubles are surely whole.
//!
//! It walks the dominator tree until the ranges of loop parameters stop growing, narrowing each
//! value by the branches that lead to its use. [`rewrite`] then acts on what it found.

mod interval;
mod rewrite;

use cranelift_entity::SecondaryMap;

use crate::analysis::{Cfg, side_table};
use crate::ir::{BinaryOp, Block, Condition, Exit, Function, Op, Type, UnaryOp, Value};
use interval::Interval;
pub use rewrite::apply_ranges;

/// After this many walks, a parameter that still grows may be anything; after twice as many, all may.
const PATIENT_WALKS: u32 = 5;
/// How many operations a branch's news is carried through.
const REACH: u32 = 2;

struct Ranges<'a> {
    cfg: &'a Cfg,
    /// `None` for a parameter that no edge has reached yet.
    known: SecondaryMap<Value, Option<Interval>>,
    /// What `known` held before a branch narrowed it for a block and those below it.
    undo: Vec<(Block, Value, Option<Interval>)>,
    /// All that each parameter has been passed.
    passed: SecondaryMap<Value, Option<Interval>>,
}

impl<'a> Ranges<'a> {
    fn solve(f: &Function, cfg: &'a Cfg) -> Self {
        let mut ranges = Self {
            cfg,
            known: side_table(f.nodes.len()),
            undo: Vec::new(),
            passed: SecondaryMap::new(),
        };
        for walk in 1.. {
            let mut grew = false;
            for &block in cfg.tree_order() {
                ranges.enter(f, block);
                f.blocks[block]
                    .body
                    .iter()
                    .for_each(|&value| ranges.define(f, value));
                for edge in 0..f.blocks[block].edges.len() {
                    grew |= ranges.pass_arguments(f, block, edge, walk);
                }
            }
            if !grew {
                break;
            }
        }
        ranges
    }

    /// Starts `block`. Blocks are entered in the order of the dominator tree.
    fn enter(&mut self, f: &Function, block: Block) {
        let still_holds = |from: Block| from != block && self.cfg.dominates(from, block);
        let kept = self.undo.iter().rposition(|&(from, ..)| still_holds(from));
        self.forget(kept.map_or(0, |last| last + 1));
        for &param in &f.blocks[block].params {
            self.known[param] = Some(self.passed[param].unwrap_or(Interval::of_type(f.ty(param))));
        }
        if let Some((from, edge)) = self.cfg.only_predecessor(block) {
            self.take_edge(f, from, edge, block);
        }
    }

    fn define(&mut self, f: &Function, value: Value) {
        self.known[value] = Some(self.compute(f, value, REACH));
    }

    /// The range of `value` at the current point.
    fn of(&self, f: &Function, value: Value) -> Interval {
        self.refresh(f, value, REACH)
    }

    /// Says whether the arguments made a parameter that was already visited grow.
    fn pass_arguments(&mut self, f: &Function, from: Block, index: usize, walk: u32) -> bool {
        let edge = &f.blocks[from].edges[index];
        if edge.args.is_empty() {
            return false;
        }
        let mark = self.undo.len();
        self.take_edge(f, from, index, from);
        let goes_back = self.cfg.rank(edge.to) <= self.cfg.rank(from);
        let mut grew = false;
        for (&param, &arg) in f.blocks[edge.to].params.iter().zip(&edge.args) {
            let (new, any) = (self.of(f, arg), Interval::of_type(f.ty(param)));
            let old = self.passed[param];
            let grown = match old {
                _ if goes_back && walk > 2 * PATIENT_WALKS => any,
                None => new,
                Some(old) if !goes_back || new.is_within(old) => old.union(new),
                Some(_) if walk > PATIENT_WALKS || new == any => any,
                Some(old) if f.ty(param).is_float() => old.widen(new).fit(f.ty(param)),
                Some(old) => old.widen(new).meet(any),
            };
            grew |= goes_back && old != Some(grown);
            self.passed[param] = Some(grown);
        }
        self.forget(mark);
        grew
    }

    fn forget(&mut self, mark: usize) {
        for (_, value, old) in self.undo.drain(mark..).rev() {
            self.known[value] = old;
        }
    }

    fn take_edge(&mut self, f: &Function, from: Block, edge: usize, scope: Block) {
        if let Exit::Branch(condition) = f.blocks[from].exit {
            self.narrow(
                f,
                condition,
                Interval::exactly((edge == 0).into()),
                scope,
                2 * REACH,
            );
        }
    }

    /// Notes that `value` is within `range`, and what that says of its operands.
    fn narrow(&mut self, f: &Function, value: Value, range: Interval, scope: Block, reach: u32) {
        let node = &f.nodes[value];
        let old = self.refresh(f, value, 0);
        if reach == 0 || old.is_within(range) || node.ty.is_float() && old == Interval::ANY {
            return;
        }
        let range = old.meet(range);
        self.undo
            .push((scope, value, self.known[value].replace(range)));
        let operand = |index: usize| self.of(f, node.args[index]);
        let narrowed = match (node.op, range.constant()) {
            (Op::Compare(condition), Some(holds)) if self.are_numbers(f, &node.args) => {
                operand(0).assume(condition, holds != 0, operand(1))
            }
            (Op::Binary(BinaryOp::And), Some(1)) | (Op::Binary(BinaryOp::Or), Some(0))
                if node.ty == Type::Bool =>
            {
                [range; 2]
            }
            (Op::Unary(UnaryOp::Not), Some(holds)) if node.ty == Type::Bool => {
                [Interval::exactly(1 - holds); 2]
            }
            (Op::Unary(UnaryOp::Convert), _)
                if self.are_numbers(f, &node.args) && operand(0).fit(node.ty) == operand(0) =>
            {
                [range; 2]
            }
            // Wrapping is undone by wrapping back, so this holds whenever the difference does not.
            (Op::Binary(BinaryOp::Add), _) if operand(1).constant().is_some() => {
                let Some(before) = range.binary(BinaryOp::Sub, operand(1), node.ty) else {
                    return;
                };
                [before.fit(node.ty), Interval::ANY]
            }
            _ => return,
        };
        for (&arg, range) in node.args.iter().zip(narrowed) {
            self.narrow(f, arg, range, scope, reach - 1);
        }
    }

    /// Whether each is an integer, or a float that is known to be whole.
    fn are_numbers(&self, f: &Function, values: &[Value]) -> bool {
        let is_number = |&value: &Value| match f.ty(value) {
            ty if ty.is_float() => self.refresh(f, value, 0) != Interval::ANY,
            ty => !ty.is_vector(),
        };
        values.iter().all(is_number)
    }

    /// Works `value` out again from its operands, which a branch may have narrowed since.
    fn refresh(&self, f: &Function, value: Value, reach: u32) -> Interval {
        let node = &f.nodes[value];
        match (node.op, self.known[value]) {
            (Op::Const(bits), _) => Interval::of_constant(node.ty, bits),
            (_, None) => Interval::of_type(node.ty),
            // A float must not turn whole below its definition, where it would have no integer form.
            (_, Some(Interval::ANY)) if node.ty.is_float() => Interval::ANY,
            (Op::Unary(_) | Op::Binary(_), Some(known)) if reach > 0 => {
                known.meet(self.compute(f, value, reach - 1))
            }
            (_, Some(known)) => known,
        }
    }

    /// The dividend, its range and the divisor, if a whole double is divided by a whole constant. One
    /// of this size cannot be rounded up to a whole quotient that it falls short of.
    fn whole_quotient(
        &self,
        f: &Function,
        value: Value,
        reach: u32,
    ) -> Option<(Value, Interval, i64)> {
        let (dividend, divisor) = super::wagers::as_quotient(f, value)?;
        let range = self.refresh(f, dividend, reach);
        range
            .is_within(Interval::new(-1 << 52, 1 << 52))
            .then_some((dividend, range, divisor))
    }

    fn compute(&self, f: &Function, value: Value, reach: u32) -> Interval {
        let node = &f.nodes[value];
        let operand = |index: usize| self.refresh(f, node.args[index], reach);
        let exact = match node.op {
            Op::Const(bits) => Some(Interval::of_constant(node.ty, bits)),
            Op::Unary(UnaryOp::Floor)
                if let Some((_, range, divisor)) = self.whole_quotient(f, node.args[0], reach) =>
            {
                Some(Interval::new(
                    range.low.div_euclid(divisor),
                    range.high.div_euclid(divisor),
                ))
            }
            Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Select
                if !self.are_numbers(f, &node.args) =>
            {
                None
            }
            Op::Unary(op) => operand(0).unary(op, node.ty),
            Op::Binary(op) => operand(0).binary(op, operand(1), node.ty),
            Op::Compare(condition) => operand(0)
                .decide(condition, operand(1))
                .map(|holds| Interval::exactly(holds.into())),
            Op::Bounded(least, bits) => {
                Some(Interval::new(least.into(), (1 << bits) - 1).meet(operand(0)))
            }
            // The lesser of two, taken as unsigned.
            Op::Select
                if operand(2).low >= 0
                    && f.operands_of(node.args[0], Op::Compare(Condition::Below))
                        .is_some_and(|compared: [Value; 2]| compared == node.args[1..]) =>
            {
                Some(Interval::new(0, operand(2).high))
            }
            Op::Select => Some(operand(1).union(operand(2))),
            _ => None,
        };
        exact.map_or(Interval::of_type(node.ty), |range| range.fit(node.ty))
    }
}
