//! Finds the running totals whose terms may be taken in any order, so that each lane can keep its own.
//!
//! Those are sums of integers, counts in doubles, and least and greatest values. Any other sum of
//! floats depends on its order.

use rustc_hash::FxHashSet;

use super::trace::Trace;
use crate::ir::BinaryOp::{self, Add, Max, Min, Sub};
use crate::ir::{Function, Op, Type, UnaryOp, Value};

/// The largest step of a count in doubles.
const LARGEST_STEP: f64 = 1024.0;
/// The most passes over which such a count is sure to stay exact.
pub const MOST_PASSES: i64 = 1 << 36;

pub struct Total {
    pub param: Value,
    /// `Add`, `Min` or `Max`.
    pub op: BinaryOp,
    /// The parameter and what it is as the pass goes on. In a lane, these are only part of the total.
    pub stages: FxHashSet<Value>,
    pub terms: Vec<Value>,
}

impl Total {
    pub fn new(f: &Function, trace: &Trace, param: Value, next: Value) -> Option<Self> {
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
