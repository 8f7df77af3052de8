//! Shows, ahead of a group loop, that no pass touches what another pass of its group stores.

use super::trace::Trace;
use crate::Builder;
use crate::analysis::place;
use crate::ir::BinaryOp::{Add, Max, Min, Mul};
use crate::ir::{AliasSet, Block, Condition, Function, Op, Type, UnaryOp, Value};

/// A loop with more pairs to check than this is not widened.
const MOST_RIVALS: usize = 24;

/// An address as a sum of terms.
#[derive(Clone, Default)]
pub struct Address {
    pub fixed: Vec<Value>,
    /// What the loop's counter is multiplied by, and the inner loop's; `None` stands for 1.
    strides: Vec<Option<Value>>,
    inner_strides: Vec<Option<Value>>,
    /// The terms that are none of those.
    pub others: Vec<Value>,
}

#[derive(Clone)]
pub struct Access {
    address: Address,
    offset: i32,
    bytes: u32,
    is_store: bool,
    is_in_inner_loop: bool,
}

impl Address {
    pub fn new(f: &Function, trace: &Trace, value: Value) -> Self {
        let mut address = Self::default();
        let inner = trace
            .inner
            .as_ref()
            .map(|inner| inner.counted)
            .filter(|inner| trace.is_invariant(inner.trips));
        let mut terms = vec![(value, 0)];
        while let Some((term, depth)) = terms.pop() {
            let term = trace.source(term);
            let (counter, factor) = match f.nodes[term].parts() {
                _ if trace.is_invariant(term) => {
                    address.fixed.push(term);
                    continue;
                }
                (Op::Binary(Add), parts) if depth < 4 => {
                    terms.extend(parts.iter().map(|&part| (part, depth + 1)));
                    continue;
                }
                (Op::Binary(Mul), &[a, b]) if trace.is_invariant(b) => (a, Some(b)),
                (Op::Binary(Mul), &[a, b]) if trace.is_invariant(a) => (b, Some(a)),
                _ => (term, None),
            };
            if counter == trace.counted.counter {
                address.strides.push(factor);
            } else if inner.is_some_and(|inner| inner.counter == counter) {
                address.inner_strides.push(factor);
            } else {
                address.others.push(term);
            }
        }
        address
    }

    /// How far the counter moves it in each pass, if that is a constant.
    pub fn stride(&self, f: &Function) -> Option<i64> {
        let mut factors = self
            .strides
            .iter()
            .map(|factor| factor.map_or(Some(1), |factor| f.constant(factor)));
        factors.try_fold(0_i64, |sum, factor| sum.checked_add(factor?))
    }
}

/// The pairs of accesses that could clash, the earlier first; `None` if one of them cannot be checked.
pub fn rivals(f: &Function, trace: &Trace) -> Option<Vec<[Access; 2]>> {
    let mut accesses: Vec<((AliasSet, i32), Access)> = Vec::new();
    let mut rivals = Vec::new();
    for value in trace.values() {
        let (alias_set, offset, address, moved) = match f.nodes[value].parts() {
            (Op::Load(alias_set, offset), &[address]) => (alias_set, offset, address, value),
            (Op::Store(alias_set, offset), &[address, stored]) => {
                (alias_set, offset, address, stored)
            }
            _ => continue,
        };
        let address = Address::new(f, trace, address);
        let access = Access {
            address,
            offset,
            bytes: f.ty(moved).bytes(),
            is_store: moved != value,
            is_in_inner_loop: trace.is_in_inner_loop(value),
        };
        let stands_still =
            |access: &Access| access.address.strides.is_empty() && access.address.others.is_empty();
        for (_, earlier) in accesses
            .iter()
            .filter(|(at, _)| *at == place(alias_set, offset))
        {
            match (alias_set, earlier.is_store, access.is_store) {
                (AliasSet::Fuel, ..) | (_, false, false) => {}
                // The last pass's stores are made in order, and cover the others.
                (_, true, true) if stands_still(earlier) && stands_still(&access) => {}
                (AliasSet::Elements(_), ..)
                    if earlier.address.others.is_empty() && access.address.others.is_empty() =>
                {
                    let mut pair = [earlier.clone(), access.clone()];
                    // An inner loop loads again after it has stored.
                    if !earlier.is_store && earlier.is_in_inner_loop && access.is_in_inner_loop {
                        pair.reverse();
                    }
                    rivals.push(pair);
                }
                _ => return None,
            }
        }
        accesses.push((place(alias_set, offset), access));
    }
    (rivals.len() <= MOST_RIVALS).then_some(rivals)
}

/// Goes to `clash` unless the two accesses are safe in groups of `passes`.
pub fn guard_apart(
    b: &mut Builder,
    trace: &Trace,
    [early, late]: &[Access; 2],
    passes: usize,
    clash: Block,
) {
    let steady = |access: &Access| {
        let stride = access
            .address
            .stride(&b.function)
            .filter(|_| access.address.inner_strides.is_empty());
        stride.filter(|&stride| (access.bytes.into()..1 << 20).contains(&stride))
    };
    let is_safe = match (steady(early), steady(late)) {
        // In step, the later access must not reach what the earlier one touches in a later pass.
        (Some(stride), Some(same)) if stride == same => {
            let (from, to) = (early.start(b), late.start(b));
            let (lead, span) = (b.sub(to, from), b.i64(stride * passes as i64));
            let is_clear = b.compare(Condition::Ge, lead, span);
            // A load sees none of its group's stores, so after a store it must miss them all.
            let behind = b.i64(if late.is_store {
                0
            } else {
                -stride * passes as i64
            });
            let is_behind = b.compare(Condition::Le, lead, behind);
            b.or(is_clear, is_behind)
        }
        _ => {
            let ([early_low, early_high], [late_low, late_high]) =
                (early.extent(b, trace), late.extent(b, trace));
            let (below, above) = (
                b.compare(Condition::Le, early_high, late_low),
                b.compare(Condition::Le, late_high, early_low),
            );
            let is_apart = b.or(below, above);
            own_cells(b, early, late).map_or(is_apart, |is_own| b.or(is_apart, is_own))
        }
    };
    b.guard(is_safe, clash);
}

/// Whether each pass updates a cell of its own, if both accesses move by one unknown stride.
fn own_cells(b: &mut Builder, early: &Access, late: &Access) -> Option<Value> {
    let (first, second) = (&early.address, &late.address);
    let are_in_step = first.strides == second.strides
        && first.inner_strides.is_empty()
        && second.inner_strides.is_empty();
    (are_in_step && late.is_store && early.bytes == late.bytes).then_some(())?;
    let (from, to, stride) = (early.start(b), late.start(b), sum_of(b, &first.strides));
    let (reach, bytes) = (b.unary(UnaryOp::Abs, stride), b.i64(late.bytes.into()));
    let (is_same, moves) = (
        b.compare(Condition::Eq, from, to),
        b.compare(Condition::Ge, reach, bytes),
    );
    Some(b.and(is_same, moves))
}

impl Access {
    fn start(&self, b: &mut Builder) -> Value {
        let offset = b.i64(self.offset.into());
        self.address
            .fixed
            .iter()
            .fold(offset, |sum, &term| b.add(sum, term))
    }

    /// The first byte that it touches in the whole loop, and the one after the last.
    fn extent(&self, b: &mut Builder, trace: &Trace) -> [Value; 2] {
        let (mut low, bytes) = (self.start(b), b.i64(self.bytes.into()));
        let mut high = b.add(low, bytes);
        let inner = trace
            .inner
            .as_ref()
            .map(|inner| (&self.address.inner_strides, inner.counted));
        for (strides, counted) in inner
            .into_iter()
            .chain([(&self.address.strides, trace.counted)])
        {
            if !strides.is_empty() {
                let (zero, stride, last) = (b.i64(0), sum_of(b, strides), counted.last(b));
                let travel = b.mul(last, stride);
                let (down, up) = (b.binary(Min, travel, zero), b.binary(Max, travel, zero));
                (low, high) = (b.add(low, down), b.add(high, up));
            }
        }
        [low, high]
    }
}

fn sum_of(b: &mut Builder, factors: &[Option<Value>]) -> Value {
    let (zero, one) = (b.constant(Type::I64, 0), b.i64(1));
    factors
        .iter()
        .fold(zero, |sum, factor| b.add(sum, factor.unwrap_or(one)))
}
