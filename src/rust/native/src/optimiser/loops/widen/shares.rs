//! A running total while the group loop has a part of it in each lane.

use super::classify::Plan;
use super::totals::Total;
use super::trace::Trace;
use crate::Builder;
use crate::ir::{BinaryOp, Op, UnaryOp, Value, Variable};

pub struct Shares<'a> {
    pub total: &'a Total,
    /// What a pass leaves in it.
    pub next: Value,
    pub vectors: Vec<Variable>,
    /// The total without the lanes.
    whole: Variable,
}

impl<'a> Shares<'a> {
    /// Starts the lanes. `state` has a variable for each parameter of the loop.
    pub fn new(
        b: &mut Builder,
        trace: &Trace,
        plan: &Plan,
        total: &'a Total,
        state: &[Variable],
    ) -> Self {
        let mut carried = trace.carried.iter().zip(state);
        let found = carried.find(|(it, _)| it.0 == total.param);
        let (&(param, first, next), &whole) = found.expect("a total is a parameter");
        let ty = b.type_of(param);
        let start = if total.op == BinaryOp::Add {
            b.constant(ty, 0)
        } else {
            first
        };
        let start = b.emit(Op::Unary(UnaryOp::Splat), ty.vector(), &[start]);
        let count = plan.count(plan.class(trace, param));
        let vectors: Vec<_> = (0..count).map(|_| b.variable(ty.vector())).collect();
        vectors.iter().for_each(|&variable| b.set(variable, start));
        Self {
            total,
            next,
            vectors,
            whole,
        }
    }

    /// Takes the lanes into the total.
    pub fn gather(&self, b: &mut Builder) {
        let vectors: Vec<_> = self
            .vectors
            .iter()
            .map(|&variable| b.get(variable))
            .collect();
        let merged = vectors
            .into_iter()
            .reduce(|a, z| b.binary(self.total.op, a, z));
        let (merged, mut whole) = (merged.expect("a group has a vector"), b.get(self.whole));
        let ty = b.type_of(whole);
        for lane in 0..16 / ty.bytes() as u8 {
            let part = b.emit(Op::Lane(lane), ty, &[merged]);
            whole = b.binary(self.total.op, whole, part);
        }
        b.set(self.whole, whole);
    }
}
