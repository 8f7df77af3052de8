//! Finds the running totals whose terms may be taken in any order, so that each lane can keep its own.
//!
//! Those are sums of integers, counts in doubles, and least and greatest values. Any other sum of
//! floats depends on its order.

use rustc_hash::FxHashSet;

use super::trace::{Step, Trace};
use crate::Builder;
use crate::ir::BinaryOp::{self, Add, Max, Min, Sub};
use crate::ir::{Block, Condition, Function, Op, Type, UnaryOp, Value};
use crate::optimiser::wagers;

/// The largest step of a count in doubles.
const LARGEST_STEP: f64 = 1024.0;
/// The most passes over which such a count is sure to stay exact.
const MOST_PASSES: i64 = 1 << 36;

pub struct Total {
    pub param: Value,
    /// `Add`, `Min` or `Max`.
    pub op: BinaryOp,
    /// The parameter and what it is as the pass goes on. In a lane, these are only part of the total.
    pub stages: FxHashSet<Value>,
    terms: Vec<Value>,
    first: Value,
}

impl Total {
    pub fn all(f: &Function, trace: &Trace) -> Vec<Self> {
        let carried = trace
            .carried
            .iter()
            .filter(|it| it.0 != trace.counted.counter);
        carried
            .filter_map(|&carried| Self::new(f, trace, carried))
            .collect()
    }

    /// Goes to `declined` unless it starts where the order of its terms cannot matter.
    pub fn guard_start(&self, b: &mut Builder, trace: &Trace, declined: Block) {
        let is_unfit = match self.op {
            _ if b.type_of(self.param) != Type::F64 => return,
            Add => {
                wagers::narrow(b, self.first, declined);
                let most = b.i64(MOST_PASSES);
                b.compare(Condition::Gt, trace.counted.trips, most)
            }
            _ => {
                let (bits, minus_zero) = (b.bitcast(Type::I64, self.first), b.i64(i64::MIN));
                let is_minus_zero = b.compare(Condition::Eq, bits, minus_zero);
                let is_nan = b.compare(Condition::Unordered, self.first, self.first);
                b.or(is_minus_zero, is_nan)
            }
        };
        let is_fit = b.not(is_unfit);
        b.guard(is_fit, declined);
    }

    /// The terms that must be neither NaN nor minus zero. Which of several equal or unordered doubles
    /// is the greatest would depend on their order.
    pub fn doubtful_terms(&self, f: &Function) -> &[Value] {
        let is_extreme = self.op != Add && f.ty(self.param) == Type::F64;
        if is_extreme { &self.terms } else { &[] }
    }

    /// Whether nothing in a pass needs the whole total so far. No part of it is NaN.
    pub fn is_unseen(&self, f: &Function, trace: &Trace) -> bool {
        // What follows from a stage may be wanted only after the loop.
        let mut partial = self.stages.clone();
        for value in trace.values() {
            let (op, args) = f.nodes[value].parts();
            let mut sources = args.iter().map(|&arg| trace.source(arg));
            let is_sound = |source| !partial.contains(&source) || self.stages.contains(&source);
            let may_look = self.stages.contains(&value) || op == Op::Compare(Condition::Unordered);
            if may_look && !sources.clone().all(is_sound) {
                return false;
            }
            if !may_look && sources.any(|source| partial.contains(&source)) {
                if !f.is_speculable(value) {
                    return false;
                }
                partial.insert(value);
            }
        }
        let guards = trace.steps.iter().filter_map(|step| match step {
            Step::Guard(condition, _) => Some(condition),
            _ => None,
        });
        let others = trace.carried.iter().filter(|it| it.0 != self.param);
        let mut needed = guards.chain(others.map(|(.., next)| next));
        !needed.any(|&value| partial.contains(&trace.source(value)))
    }

    fn new(
        f: &Function,
        trace: &Trace,
        (param, first, next): (Value, Value, Value),
    ) -> Option<Self> {
        let mut stages = FxHashSet::from_iter([param]);
        let (mut ops, mut terms) = (Vec::new(), Vec::new());
        for value in trace.values() {
            let node = &f.nodes[value];
            let operand = |index: usize| trace.source(node.args[index]);
            let is_stage: Vec<_> = (0..node.args.len())
                .map(|i| stages.contains(&operand(i)))
                .collect();
            let (op, term) = match (node.op, &is_stage[..]) {
                (Op::Select, [false, true, true]) => {
                    stages.insert(value);
                    continue;
                }
                (Op::Binary(op @ (Add | Min | Max)), [false, true]) => (op, operand(0)),
                (Op::Binary(op @ (Add | Min | Max)), [true, false]) => (op, operand(1)),
                (Op::Binary(Sub), [true, false]) => (Add, operand(1)),
                _ => continue,
            };
            stages.insert(value);
            ops.push(op);
            terms.push(term);
        }
        let op = *ops.first()?;
        let is_exact = match f.ty(param) {
            Type::I32 | Type::I64 => true,
            Type::F64 => op != Add || terms.iter().all(|&term| is_step(f, trace, term)),
            _ => false,
        };
        let is_total = stages.contains(&trace.source(next)) && ops.iter().all(|&other| other == op);
        (is_total && is_exact).then_some(Self {
            param,
            op,
            stages,
            terms,
            first,
        })
    }
}

/// Whether it is a small whole number.
fn is_step(f: &Function, trace: &Trace, term: Value) -> bool {
    match f.nodes[trace.source(term)].parts() {
        (Op::Const(bits), _) => {
            let step = f64::from_bits(bits as u64);
            step.fract() == 0.0 && step.abs() <= LARGEST_STEP
        }
        (Op::Select, &[_, yes, no]) => [yes, no]
            .iter()
            .all(|&it| f.constant(it).is_some() && is_step(f, trace, it)),
        (Op::Unary(UnaryOp::Convert), &[from]) => {
            let flag = f.operands_of(trace.source(from), Op::Unary(UnaryOp::Convert));
            flag.is_some_and(|[flag]| f.ty(flag) == Type::Bool)
        }
        _ => false,
    }
}
