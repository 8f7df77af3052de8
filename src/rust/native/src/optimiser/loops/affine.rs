//! Finds the values that are `start + pass * step`, and works out how many passes keep them in range.

use rustc_hash::FxHashMap;

use super::shape::{Forest, Shape};
use crate::Builder;
use crate::analysis::Footprint;
use crate::ir::BinaryOp::{Add, Mul, Sub, UnsignedDiv};
use crate::ir::{Block, Condition, Function, Op, Type, UnaryOp, Value};

/// Both parts are worked out ahead of the loop, and have the value's type, in which they wrap.
#[derive(Clone, Copy)]
pub struct Affine {
    pub start: Value,
    /// `None` if the value does not change.
    pub step: Option<Value>,
}

impl Affine {
    /// The value once this many passes have run.
    pub fn after(self, b: &mut Builder, passes: Value) -> Value {
        let Some(step) = self.step else {
            return self.start;
        };
        let passes = b.convert(b.type_of(step), passes);
        let moved = b.mul(passes, step);
        b.add(self.start, moved)
    }
}

/// Chains of operations longer than this are not followed.
const DEEPEST: u32 = 32;

/// Writes the code ahead of one loop.
pub struct Forecast<'a> {
    forest: &'a Forest,
    shape: &'a Shape,
    written: Footprint,
    /// Whether each value that can be forecast changes, and how long its chain is.
    kinds: FxHashMap<Value, (bool, u32)>,
    /// The first value and the step of each counter.
    counters: FxHashMap<Value, (Value, Value, bool)>,
    forms: FxHashMap<Value, Affine>,
    /// The `I32` values that an earlier limit keeps from wrapping.
    unwrapped: Vec<Value>,
    /// The number of the last pass that is safe so far, from 0.
    pub last: Value,
    /// If set, a limit that would cut the passes down goes here instead.
    pub all_or_none: Option<Block>,
}

impl<'a> Forecast<'a> {
    pub fn new(f: &Function, forest: &'a Forest, shape: &'a Shape, last: Value) -> Self {
        let is_fixed = |value| forest.is_invariant(shape, value);
        // A search often ends after a pass or two, which would not repay dividing by its stride.
        let is_search = super::survey::is_search(f, forest, shape);
        let counter = |(param, first, next): (Value, Value, Value)| {
            let step = match f.nodes[next].parts() {
                _ if !f.ty(param).is_integer() => None,
                (Op::Binary(op @ (Add | Sub)), &[a, step]) if a == param && is_fixed(step) => {
                    Some((step, op == Sub))
                }
                (Op::Binary(Add), &[step, b]) if b == param && is_fixed(step) => {
                    Some((step, false))
                }
                _ => None,
            };
            let is_worth_it = |&(step, _): &(Value, bool)| !is_search || f.constant(step).is_some();
            step.filter(is_worth_it)
                .map(|(step, descends)| (param, (first, step, descends)))
        };
        let counters: FxHashMap<_, _> = shape.parameters(f).filter_map(counter).collect();
        Self {
            forest,
            shape,
            written: Footprint::written_by(f, shape.blocks.iter().copied()),
            kinds: counters.keys().map(|&param| (param, (true, 0))).collect(),
            counters,
            forms: FxHashMap::default(),
            unwrapped: Vec::new(),
            last,
            all_or_none: None,
        }
    }

    /// Looks at the operations of `block`, in order. `is_certain` says that the first pass runs it.
    pub fn survey(&mut self, f: &Function, block: Block, is_certain: bool) {
        for &value in &f.blocks[block].body {
            let node = &f.nodes[value];
            let Some(kinds) = node
                .args
                .iter()
                .map(|&arg| self.kind(arg))
                .collect::<Option<Vec<_>>>()
            else {
                continue;
            };
            let changing = kinds.iter().filter(|&&(changes, _)| changes).count();
            let is_known = match (node.op, changing) {
                (Op::Load(alias_set, offset), 0) => {
                    is_certain && !self.written.touches(alias_set, offset)
                }
                (op, 0) => op.is_pure() && (is_certain || f.is_speculable(value)),
                (Op::Binary(Add | Sub), _)
                | (Op::Binary(Mul) | Op::Unary(UnaryOp::Convert | UnaryOp::Neg), 1) => {
                    node.ty.is_integer()
                }
                _ => false,
            };
            let depth = 1 + kinds.iter().map(|&(_, depth)| depth).max().unwrap_or(0);
            if is_known && depth <= DEEPEST {
                self.kinds.insert(value, (changing > 0, depth));
            }
        }
    }

    /// Whether `value` changes from pass to pass; `None` if it cannot be forecast.
    pub fn changes(&self, value: Value) -> Option<bool> {
        self.kind(value).map(|(changes, _)| changes)
    }

    /// Whether [`Self::require`] can take this condition.
    pub fn can_require(&self, f: &Function, condition: Value) -> bool {
        match f.nodes[condition].parts() {
            _ if self.changes(condition).is_some() => true,
            (Op::Compare(Condition::Lt | Condition::Below | Condition::Eq), &[a, b])
                if f.ty(a).is_integer() =>
            {
                matches!(
                    (self.changes(a), self.changes(b)),
                    (Some(true), Some(false)) | (Some(false), Some(true))
                )
            }
            _ => false,
        }
    }

    /// Cuts the passes down to those in which `condition` is `holds`; goes to `none` if there are none.
    pub fn require(&mut self, b: &mut Builder, condition: Value, holds: bool, none: Block) {
        let (op, args) = b.function.nodes[condition].parts();
        let (Op::Compare(test), &[x, y], None) = (op, args, self.changes(condition)) else {
            let first = self.form(b, condition, none).start;
            let is_met = if holds { first } else { b.not(first) };
            return b.guard(is_met, none);
        };
        let on_left = self.changes(x) == Some(true);
        let (moving, fixed) = if on_left { (x, y) } else { (y, x) };
        let (form, bound) = (self.form(b, moving, none), self.form(b, fixed, none).start);
        let (left, right) = if on_left {
            (form.start, bound)
        } else {
            (bound, form.start)
        };
        let first = b.compare(test, left, right);
        let is_met = if holds { first } else { b.not(first) };
        b.guard(is_met, none);

        // The ends of the run of values that meet it, which wraps for `Eq`.
        let ty = b.type_of(moving);
        let mut beside = |offset: i64| {
            let offset = b.constant(ty, offset as u64);
            b.add(bound, offset)
        };
        let (below, above) = (beside(-1), beside(1));
        let [least, most] = if test == Condition::Lt {
            signed_ends(b, ty)
        } else {
            [0, u64::MAX].map(|end| b.constant(ty, end))
        };
        let ends = match (test, on_left, holds) {
            (Condition::Eq, _, true) => [bound, bound],
            (Condition::Eq, _, false) => [above, below],
            (_, true, true) => [least, below],
            (_, true, false) => [bound, most],
            (_, false, true) => [above, most],
            (_, false, false) => [least, bound],
        };
        self.keep_between(b, form, ends);
        let is_index = test == Condition::Below
            && on_left
            && holds
            && b.as_int(bound).is_some_and(|bound| bound >= 0);
        self.unwrapped
            .extend((test == Condition::Lt || is_index).then_some(moving));
    }

    /// The start and step of a value that can be forecast.
    pub fn form(&mut self, b: &mut Builder, value: Value, none: Block) -> Affine {
        if self.forest.is_invariant(self.shape, value) {
            return Affine {
                start: value,
                step: None,
            };
        }
        if let Some(&form) = self.forms.get(&value) {
            return form;
        }
        let form = match self.counters.get(&value) {
            Some(&(start, step, true)) => Affine {
                start,
                step: Some(b.unary(UnaryOp::Neg, step)),
            },
            Some(&(start, step, false)) => Affine {
                start,
                step: Some(step),
            },
            None => self.combine(b, value, none),
        };
        self.forms.insert(value, form);
        form
    }

    pub fn counters(&self) -> impl Iterator<Item = Value> {
        self.counters.keys().copied()
    }

    fn combine(&mut self, b: &mut Builder, value: Value, none: Block) -> Affine {
        let node = b.function.nodes[value].clone();
        let parts: Vec<_> = node
            .args
            .iter()
            .map(|&arg| self.form(b, arg, none))
            .collect();
        let starts: Vec<_> = parts.iter().map(|part| part.start).collect();
        let start = b.emit(node.op, node.ty, &starts);
        if parts.iter().all(|part| part.step.is_none()) {
            return Affine { start, step: None };
        }
        let is_product = node.op == Op::Binary(Mul);
        let mut step_of = |part: &Affine| {
            part.step.unwrap_or_else(|| {
                if is_product {
                    part.start
                } else {
                    b.constant(node.ty, 0)
                }
            })
        };
        let steps: Vec<_> = parts.iter().map(&mut step_of).collect();
        let is_widened = node.ty.bytes() > b.type_of(node.args[0]).bytes();
        if is_widened && !self.unwrapped.contains(&node.args[0]) {
            let ends = signed_ends(b, Type::I32);
            self.keep_between(b, parts[0], ends);
        }
        Affine {
            start,
            step: Some(b.emit(node.op, node.ty, &steps)),
        }
    }

    /// Cuts the passes down to those in which `form`, which starts between `ends`, is still there.
    fn keep_between(&mut self, b: &mut Builder, form: Affine, [low, high]: [Value; 2]) {
        let Some(step) = form.step else { return };
        let ty = b.type_of(step);
        let (zero, one) = (b.constant(ty, 0), b.constant(ty, 1));
        let (descends, stands) = (
            b.compare(Condition::Lt, step, zero),
            b.compare(Condition::Eq, step, zero),
        );
        let (down, up) = (b.sub(form.start, low), b.sub(high, form.start));
        let (room, stride) = (b.select(descends, down, up), b.unary(UnaryOp::Abs, step));
        let stride = b.select(stands, one, stride);
        let steps = b.binary(UnsignedDiv, room, stride);
        // The last pass is small enough for either type.
        let last = b.convert(ty, self.last);
        let steps = b.select(stands, last, steps);
        let is_sooner = b.compare(Condition::Below, steps, last);
        if let Some(none) = self.all_or_none {
            let has_room = b.not(is_sooner);
            return b.guard(has_room, none);
        }
        let last = b.select(is_sooner, steps, last);
        self.last = b.convert(Type::I64, last);
    }

    fn kind(&self, value: Value) -> Option<(bool, u32)> {
        let fixed = self
            .forest
            .is_invariant(self.shape, value)
            .then_some((false, 0));
        fixed.or_else(|| self.kinds.get(&value).copied())
    }
}

fn signed_ends(b: &mut Builder, ty: Type) -> [Value; 2] {
    let least = 1 << (8 * ty.bytes() - 1);
    [least, least - 1].map(|end| b.constant(ty, end))
}
