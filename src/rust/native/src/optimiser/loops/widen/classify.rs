//! Decides how each value of a pass is held across a group, and whether the group pays.

use rustc_hash::{FxHashMap, FxHashSet};

use super::overlap::Address;
use super::totals::Total;
use super::trace::{Step, Trace};
use crate::ir::{AliasSet, BinaryOp, Function, Op, Type, UnaryOp, Value};

/// The most operations that a loop may have and be unrolled.
const LARGEST_UNROLLED: usize = 10;
/// The most that it may have for a group to take four vectors of doubles rather than two.
const LARGEST_DOUBLED: usize = 16;
/// Costs are in thirds of a cycle. A float addition that waits for the last one takes this many.
const CHAIN_COST: usize = 9;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    /// The same in every pass of the group.
    Uniform,
    /// A scalar for each pass.
    Separate,
    /// In the lanes of vectors whose lanes have this many bytes.
    Packed(u32),
    /// It depends on the pass before, so is worked out pass by pass at the end of the group.
    Serial,
}

pub struct Plan {
    /// How many passes make a group.
    pub passes: usize,
    classes: FxHashMap<Value, Class>,
    /// Whether the passes run one after another, so that their accesses cannot clash.
    pub is_in_turn: bool,
    /// Those of which each lane keeps a part.
    pub totals: Vec<Total>,
}

/// [`side_by_side`] with the loop's running totals in the lanes too, if it has any.
pub fn with_totals(f: &Function, trace: &Trace) -> Option<Plan> {
    let mut totals = Total::all(f, trace);
    totals.retain(|total| total.is_unseen(f, trace));
    (trace.inner.is_none() && !totals.is_empty()).then(|| side_by_side(f, trace, totals))?
}

/// A plan to run passes in vectors, if that pays, and is sound where no accesses clash.
pub fn side_by_side(f: &Function, trace: &Trace, totals: Vec<Total>) -> Option<Plan> {
    let mut plan = Plan::new(trace);
    let packed = |value: Value| Class::Packed(f.ty(value).bytes());
    plan.classes.extend(
        totals
            .iter()
            .map(|total| (total.param, packed(total.param))),
    );
    while plan.classify(f, trace)? {}
    let mut stages = totals.iter().flat_map(|total| &total.stages);
    stages
        .all(|&stage| plan.class(trace, stage) == packed(stage))
        .then_some(())?;
    plan.totals = totals;
    plan.check_order(f, trace)?;
    let Some(inner) = &trace.inner else {
        let lanes = |class: &Class| if *class == Class::Packed(4) { 4 } else { 2 };
        let lanes = plan.classes.values().map(lanes).max()?;
        let is_small = trace.steps.len() <= LARGEST_DOUBLED && plan.has_only_vectors(f, trace);
        plan.passes = if is_small { 8 } else { 2 * lanes };
        return plan.pays(f, trace).then_some(plan);
    };
    let sums = inner
        .carried
        .iter()
        .filter(|(param, ..)| matches!(plan.class(trace, *param), Class::Packed(_)))
        .count();
    let in_inner = || {
        trace
            .values()
            .filter(|&value| trace.is_in_inner_loop(value))
    };
    let gathers = |value| {
        matches!(f.nodes[value].op, Op::Load(..)) && plan.class(trace, value) == Class::Separate
    };
    plan.passes = if sums == 1 && !in_inner().any(gathers) {
        8
    } else {
        4
    };
    (sums > 0 && !in_inner().any(|value| matches!(f.nodes[value].op, Op::Call(_)))).then_some(plan)
}

/// A plan to unroll a loop so small that counting is much of its work.
pub fn in_turn(f: &Function, trace: &Trace) -> Option<Plan> {
    let is_plain = |step: &Step| matches!(step, Step::Run(value) if cost(f, *value) == 1);
    let mut plan = Plan::new(trace);
    plan.is_in_turn = true;
    plan.classes
        .extend(trace.values().map(|value| (value, Class::Serial)));
    let is_worth_it = trace.steps.len() <= LARGEST_UNROLLED && !plan.has_float_chain(f, trace);
    (is_worth_it && trace.steps.iter().all(is_plain)).then_some(plan)
}

impl Plan {
    fn new(trace: &Trace) -> Self {
        let class = |param| {
            if param == trace.counted.counter {
                Class::Separate
            } else {
                Class::Serial
            }
        };
        let classes = trace
            .carried
            .iter()
            .map(|&(param, ..)| (param, class(param)))
            .collect();
        Self {
            passes: 4,
            classes,
            is_in_turn: false,
            totals: Vec::new(),
        }
    }

    pub fn class(&self, trace: &Trace, value: Value) -> Class {
        self.classes
            .get(&trace.source(value))
            .copied()
            .unwrap_or(Class::Uniform)
    }

    /// How many values hold one of this class.
    pub fn count(&self, class: Class) -> usize {
        match class {
            Class::Uniform => 1,
            Class::Packed(bytes) => self.passes * bytes as usize / 16,
            _ => self.passes,
        }
    }

    /// Goes through the pass once, and says whether an inner loop's parameters need another go.
    fn classify(&mut self, f: &Function, trace: &Trace) -> Option<bool> {
        for value in trace.values() {
            let class = self.class_of(f, trace, value)?;
            self.classes.insert(value, class);
        }
        let mut changed = false;
        for &(param, first, next) in trace.inner.iter().flat_map(|inner| &inner.carried) {
            let old = self.class(trace, param);
            let new = match old
                .max(self.class(trace, first))
                .max(self.class(trace, next))
            {
                Class::Serial => return None,
                Class::Packed(_) if f.ty(param) == Type::Bool => Class::Separate,
                class => class,
            };
            changed |= new != old;
            self.classes.insert(param, new);
        }
        Some(changed)
    }

    fn class_of(&self, f: &Function, trace: &Trace, value: Value) -> Option<Class> {
        let node = &f.nodes[value];
        let operand = |index: usize| self.class(trace, node.args[index]);
        let widest = (0..node.args.len())
            .map(operand)
            .max()
            .unwrap_or(Class::Uniform);
        let streams = |ty: Type| {
            let address = Address::new(f, trace, node.args[0]);
            let is_steady = address
                .others
                .iter()
                .all(|&other| self.class(trace, other) == Class::Uniform);
            ty.bytes() >= 4 && is_steady && address.stride(f) == Some(ty.bytes().into())
        };
        Some(match node.op {
            Op::Load(..) | Op::Store(..) if operand(0) == Class::Serial => return None,
            Op::Load(..) if streams(node.ty) => Class::Packed(node.ty.bytes()),
            Op::Load(..) => widest.min(Class::Separate),
            Op::Store(..) if streams(f.ty(node.args[1])) && operand(1) != Class::Serial => {
                Class::Packed(f.ty(node.args[1]).bytes())
            }
            Op::Store(..) => operand(0).min(Class::Separate),
            op if !op.is_pure() => return None,
            _ if matches!(widest, Class::Uniform | Class::Serial) => widest,
            _ => self
                .lane_bytes(f, trace, value, widest)
                .map_or(Class::Separate, Class::Packed),
        })
    }

    /// The size of the lanes, if `value` has a vector operation that is worth using.
    fn lane_bytes(&self, f: &Function, trace: &Trace, value: Value, widest: Class) -> Option<u32> {
        use BinaryOp::*;
        let node = &f.nodes[value];
        let (ty, from) = (node.ty, f.ty(node.args[0]));
        let first = self.class(trace, node.args[0]);
        let has_packed_operand = matches!(widest, Class::Packed(_));
        if from == Type::Bool && node.op != Op::Select {
            let Class::Packed(bytes) = first else {
                return None;
            };
            if node.op == Op::Unary(UnaryOp::Convert) {
                return Some(ty.bytes()).filter(|&bytes| bytes >= 4);
            }
            let is_mask = |&arg: &Value| matches!(self.class(trace, arg), Class::Packed(_));
            let are_masks = node.args.iter().all(is_mask);
            return (are_masks && ty == Type::Bool && !matches!(node.op, Op::Compare(_)))
                .then_some(bytes);
        }
        let exists = match node.op {
            Op::Compare(_) => {
                return (has_packed_operand && from.bytes() >= 4).then_some(from.bytes());
            }
            Op::Select => matches!(first, Class::Uniform | Class::Packed(_)),
            Op::Unary(UnaryOp::Convert) => {
                use Type::*;
                has_packed_operand
                    && matches!(
                        (from, ty),
                        (I32, _) | (I64, I32 | F64) | (F32, F64) | (F64, F32)
                    )
            }
            Op::Unary(_) | Op::Bounded(..) => true,
            Op::Binary(Add | Sub | And | Or | Xor | Min | Max) => true,
            Op::Binary(Mul) => ty != Type::I64,
            Op::Binary(Div) => ty.is_float(),
            _ => false,
        };
        (exists && ty.bytes() >= 4 && (has_packed_operand || ty.is_float())).then_some(ty.bytes())
    }

    /// Serial steps run last, so nothing before them may rely on a serial guard.
    fn check_order(&self, f: &Function, trace: &Trace) -> Option<()> {
        let (mut is_in_inner, mut has_late_guard) = (false, false);
        for &step in &trace.steps {
            let is_sound = match step {
                Step::Run(value) => {
                    let node = &f.nodes[value];
                    let is_serial = |&value: &Value| self.class(trace, value) == Class::Serial;
                    let needs_guard = matches!(node.op, Op::Load(AliasSet::Elements(_), _))
                        || node.op.is_pure() && !f.is_speculable(value);
                    // Only the last of an inner loop's stores is made, so all must go to one place.
                    let moves_within = matches!(node.op, Op::Store(..))
                        && trace.is_in_inner_loop(trace.source(node.args[0]));
                    !(is_in_inner && node.args.iter().any(is_serial)
                        || has_late_guard && needs_guard && !is_serial(&value)
                        || is_in_inner && moves_within)
                }
                Step::Guard(condition, _) => {
                    has_late_guard |= self.class(trace, condition) == Class::Serial;
                    !(is_in_inner && has_late_guard)
                }
                Step::Poll => true,
                Step::StartInner => {
                    is_in_inner = true;
                    !has_late_guard
                }
                Step::EndInner(goes_on) => {
                    is_in_inner = false;
                    self.class(trace, goes_on) == Class::Uniform
                }
            };
            is_sound.then_some(())?;
        }
        Some(())
    }

    /// Compares the work of a group with that of as many scalar passes.
    fn pays(&self, f: &Function, trace: &Trace) -> bool {
        let is_store = |&value: &Value| matches!(f.nodes[value].op, Op::Store(..));
        let mut pending: Vec<_> = trace.values().filter(is_store).collect();
        let carried = trace
            .carried
            .iter()
            .filter(|&&(param, ..)| param != trace.counted.counter);
        pending.extend(carried.map(|&(.., next)| trace.source(next)));
        pending.extend(trace.steps.iter().filter_map(|step| {
            if let Step::Guard(condition, _) = step {
                Some(trace.source(*condition))
            } else {
                None
            }
        }));

        let (mut scalar, mut grouped, mut seen) = (self.passes, 1, FxHashSet::default());
        while let Some(value) = pending.pop() {
            if trace.is_invariant(value) || f.nodes[value].op == Op::Param || !seen.insert(value) {
                continue;
            }
            let class = self.class(trace, value);
            scalar += self.passes * cost(f, value);
            grouped += self.count(class) * cost(f, value);
            // Address arithmetic comes free with the access.
            let skipped = usize::from(matches!(f.nodes[value].op, Op::Load(..) | Op::Store(..)));
            for (index, &arg) in f.nodes[value].args.iter().enumerate() {
                let is_packed = |class| matches!(class, Class::Packed(_));
                let source = self.class(trace, arg);
                if index >= skipped || is_packed(source) {
                    let is_repacked =
                        source != Class::Uniform && is_packed(source) != is_packed(class);
                    // The first of two lanes is to be had for nothing.
                    let is_halved = source == Class::Packed(8);
                    grouped += usize::from(is_repacked) * (self.passes >> u32::from(is_halved));
                    pending.push(trace.source(arg));
                }
            }
        }
        let floor = if self.has_float_chain(f, trace) {
            CHAIN_COST * self.passes
        } else {
            0
        };
        4 * grouped.max(floor) <= 3 * scalar.max(floor)
    }

    /// Whether all the work of a pass, but for its addresses, is done in vectors.
    fn has_only_vectors(&self, f: &Function, trace: &Trace) -> bool {
        trace.values().all(|value| match self.class(trace, value) {
            Class::Separate => f.nodes[value].op.is_pure() && !f.ty(value).is_float(),
            class => class != Class::Serial,
        })
    }

    fn has_float_chain(&self, f: &Function, trace: &Trace) -> bool {
        trace.carried.iter().any(|&(param, _, next)| {
            f.ty(param).is_float() && self.class(trace, next) == Class::Serial
        })
    }
}

fn cost(f: &Function, value: Value) -> usize {
    match f.nodes[value].op {
        Op::Call(_) => 60,
        Op::Binary(op) if op.divides() => 13,
        Op::Unary(UnaryOp::Sqrt) => 24,
        _ => 1,
    }
}
