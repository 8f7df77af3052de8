//! The IR for helpers, the run's fields, and keeping R's objects alive and counted.
//!
//! A variable without a frame *holds* its object: it counts a reference, as a binding would. A value
//! on the stack is either fresh, and then has a temporary root, or borrowed from something that
//! holds it; before that can change, [`Lifter::set_apart`] sets the value apart.

use std::mem::offset_of;

use native::{AliasSet, BinaryOp, Condition, Effect, Helper, Type, Value};

use super::{Lift, Lifter, Stop, Val};
use crate::frames::Entry;
use crate::r::{Sexp, layout};
use crate::run::heap::{self, Recycler};
use crate::run::{MAX_RECYCLERS, MAX_ROOTS, MAX_SPILL, Run, Slot};
use crate::types::{Element, Ty, tag};

/// Offsets in a [`Run`].
pub mod field {
    use super::{Run, Slot, offset_of};

    pub const TAKEN: i32 = offset_of!(Run, taken) as i32;
    pub const CALLS_LEFT: i32 = offset_of!(Run, calls_left) as i32;
    pub const ROUNDS: i32 = offset_of!(Run, rounds) as i32;
    pub const SEQUENCE: i32 = offset_of!(Run, sequence) as i32;
    pub const RESULT: i32 = offset_of!(Run, result) as i32;
    pub const IS_VISIBLE: i32 = offset_of!(Run, is_visible) as i32;
    pub const FAILED_SITE: i32 = offset_of!(Run, failed_site) as i32;
    pub const IS_DRAWING: i32 = offset_of!(Run, is_drawing) as i32;
    pub const ROOM: i32 = offset_of!(Run, room) as i32;
    pub const USED_ARGUMENTS: i32 = offset_of!(Run, used_arguments) as i32;
    pub const ROOTS_USED: i32 = offset_of!(Run, roots_used) as i32;
    pub const CARRY: i32 = offset_of!(Run, carry) as i32;
    pub const BATCH: i32 = offset_of!(Run, batch) as i32;
    pub const ROOTS: i32 = offset_of!(Run, roots) as i32;

    pub fn variable(index: usize) -> i32 {
        (offset_of!(Run, slots) + index * size_of::<Slot>()) as i32
    }

    pub fn use_of(index: usize) -> i32 {
        (offset_of!(Run, uses) + index * size_of::<i64>()) as i32
    }

    pub fn is_borrowed(index: usize) -> i32 {
        (offset_of!(Run, are_borrowed) + index * size_of::<i64>()) as i32
    }

    pub fn spill(index: usize) -> i32 {
        (offset_of!(Run, spill) + index * size_of::<Slot>()) as i32
    }
}

/// The sets of memory that cannot overlap.
pub struct Memory;

impl Memory {
    pub const RUN: AliasSet = AliasSet::Fields(0);
    pub const ROOTS: AliasSet = AliasSet::Elements(0);
    /// Lengths, attributes, dimensions and ages, which only helpers change.
    pub const HEADERS: AliasSet = AliasSet::Elements(1);
    /// Each object's first word, which has its reference count. It may be read ahead of a guard,
    /// so a slot's object is always a live one.
    pub const COUNTS: AliasSet = AliasSet::Fields(1);

    /// The counts of a trial.
    pub const PASSES: AliasSet = AliasSet::Fields(2);
    /// Elements that are being written for the first time, and that no operand can overlap.
    pub const FRESH: AliasSet = AliasSet::Elements(2);

    pub fn elements(element: Element) -> AliasSet {
        AliasSet::Elements(3 + element.max(Element::Integer) as u32)
    }

    pub fn stored_as(element: Element) -> Type {
        match element {
            Element::Logical | Element::Integer => Type::I32,
            Element::Double | Element::Complex => Type::F64,
            Element::Raw => Type::U8,
            Element::String | Element::List => Type::I64,
        }
    }
}

/// The context of the temporary roots, which no activation has.
const TEMPORARY: u64 = u64::MAX;

pub(super) fn first_root(b: &mut native::Builder) -> Value {
    let run = b.context();
    b.load(Type::I64, AliasSet::Frozen, run, field::ROOTS)
}

impl Lifter {
    /// Calls a helper that takes the run first, may do anything, and gives a word.
    pub fn call(&mut self, helper: *const (), arguments: &[Value]) -> Value {
        let arguments: Vec<_> = [self.b.context()]
            .into_iter()
            .chain(arguments.iter().copied())
            .collect();
        self.call_plain(helper, Type::I64, Effect::Writes, &arguments)
    }

    pub fn call_plain(
        &mut self,
        helper: *const (),
        result: Type,
        effect: Effect,
        arguments: &[Value],
    ) -> Value {
        self.b
            .call_helper(Helper::new(helper, result, effect), arguments)
    }

    /// Calls a helper on values in `spill` and on words, and leaves for R if it gives zero.
    pub fn try_call(
        &mut self,
        helper: *const (),
        spilled: &[Val],
        arguments: &[Value],
    ) -> Lift<Value> {
        spilled
            .iter()
            .try_for_each(|value| self.check_portable(value))?;
        if spilled.len() > MAX_SPILL {
            return super::unsupported();
        }
        self.stumble_on_operands()?;
        self.spill(spilled);
        let result = self.call(helper, arguments);
        let succeeded = self.is(result, Condition::Ne, 0);
        self.guard_outcome(succeeded)?;
        Ok(result)
    }

    pub fn load_field(&mut self, offset: i32) -> Value {
        let run = self.b.context();
        self.b.load(Type::I64, Memory::RUN, run, offset)
    }

    pub fn store_field(&mut self, offset: i32, value: Value) {
        let run = self.b.context();
        self.b.store(Memory::RUN, run, offset, value);
    }

    pub fn load_slot(&mut self, offset: i32) -> [Value; 3] {
        [0, 8, 16].map(|word| self.load_field(offset + word))
    }

    pub fn store_slot(&mut self, offset: i32, value: &Val) {
        for (word, value) in [0, 8, 16].into_iter().zip(self.pack(value)) {
            self.store_field(offset + word, value);
        }
    }

    /// Puts a helper's operands in the run's `spill`.
    pub fn spill(&mut self, values: &[Val]) {
        for (index, value) in values.iter().enumerate() {
            self.store_slot(field::spill(index), value);
        }
    }

    /// `usual`, unless `condition` holds, which it seldom does; then what `otherwise` gives.
    pub fn rarely<const N: usize>(
        &mut self,
        condition: Value,
        usual: [Value; N],
        otherwise: impl FnOnce(&mut Self) -> [Value; N],
    ) -> [Value; N] {
        let chosen = self.choose(condition, true, &usual, |lifter| {
            Ok(otherwise(lifter).to_vec())
        });
        chosen
            .ok()
            .and_then(|values| values.try_into().ok())
            .unwrap_or(usual)
    }

    /// `usual` if `condition` is false, else what `otherwise` gives. That must not change the state.
    pub fn choose(
        &mut self,
        condition: Value,
        is_rare: bool,
        usual: &[Value],
        otherwise: impl FnOnce(&mut Self) -> Lift<Vec<Value>>,
    ) -> Lift<Vec<Value>> {
        let variables: Vec<_> = usual
            .iter()
            .map(|&value| self.b.variable(self.b.type_of(value)))
            .collect();
        variables
            .iter()
            .zip(usual)
            .for_each(|(&variable, &value)| self.b.set(variable, value));
        let (other, after) = (
            if is_rare {
                self.b.cold_block()
            } else {
                self.b.block()
            },
            self.b.block(),
        );
        self.b.branch(condition, other, after);
        self.b.switch_to(other);
        let values = otherwise(self)?;
        variables
            .iter()
            .zip(&values)
            .for_each(|(&variable, &value)| self.b.set(variable, value));
        self.b.jump(after);
        self.b.switch_to(after);
        let chosen: Vec<_> = variables.into_iter().map(|v| self.b.get(v)).collect();
        for ((&chosen, &usual), other) in chosen.iter().zip(usual).zip(values) {
            self.expect_like(chosen, [usual, other]);
        }
        Ok(chosen)
    }

    /// The same for two values of R's that have one type.
    pub fn choose_value(
        &mut self,
        condition: Value,
        is_rare: bool,
        usual: Val,
        otherwise: impl FnOnce(&mut Self) -> Lift<Val>,
    ) -> Lift<Val> {
        let parts = self.choose(condition, is_rare, usual.parts(), |lifter| {
            Ok(otherwise(lifter)?.parts().to_vec())
        })?;
        Ok(Val::new(usual.ty, &parts).with_sample(usual.sample))
    }

    /// Runs `body` for each index from 0 to below `count`. It must not change the state.
    pub fn repeat(
        &mut self,
        count: Value,
        mut body: impl FnMut(&mut Self, Value) -> Lift<()>,
    ) -> Lift<()> {
        if let Some(count) = self.short_length(count) {
            return (0..count).try_for_each(|index| {
                let index = self.int(index);
                body(self, index)
            });
        }
        self.labour();
        let (counter, zero) = (self.b.variable(Type::I64), self.int(0));
        let [header, pass, after] = [(); 3].map(|()| self.b.block());
        self.b.set(counter, zero);
        self.b.jump(header);
        self.b.switch_to(header);
        let index = self.b.get(counter);
        let goes_on = self.b.compare(Condition::Lt, index, count);
        self.b.branch(goes_on, pass, after);
        self.b.switch_to(pass);
        body(self, index)?;
        let next = self.with(index, BinaryOp::Add, 1);
        self.b.set(counter, next);
        self.b.jump(header);
        self.b.switch_to(after);
        Ok(())
    }

    /// Runs `body`, which has no effect, and forgets what it has learned: later code may skip it.
    pub fn keeping_state<T>(&mut self, body: impl FnOnce(&mut Self) -> Lift<T>) -> Lift<T> {
        let state = self.state.clone();
        let result = body(self)?;
        self.state = state;
        Ok(result)
    }

    /// Names a new place that makes vectors. Recursion could find a result still in use.
    pub fn recycler(&mut self) -> Value {
        if self.frame.procedure.is_some() || self.draft.recyclers == MAX_RECYCLERS {
            return self.int(Recycler::NONE.0 as i64);
        }
        self.draft.recyclers += 1;
        self.int(self.draft.recyclers as i64 - 1)
    }

    /// A fresh vector without attributes, whose numbers are not set.
    pub fn allocate(&mut self, element: Element, length: Value) -> Lift<Val> {
        self.afford(Some(length))?;
        let arguments = [self.recycler(), self.int(element.kind().into()), length];
        let allocate = |l: &mut Self| l.try_call(heap::allocate as _, &[], &arguments);
        let object = match self.b.as_int(arguments[0]).map(usize::try_from) {
            Some(Ok(recycler)) if self.draft.loop_depth > 0 && !element.is_pointer() => {
                let (spare, is_unfit) = self.recycled(recycler, element, length);
                self.choose(is_unfit, false, &[spare], |l| Ok(vec![allocate(l)?]))?[0]
            }
            _ => allocate(self)?,
        };
        let data = self.with(object, BinaryOp::Add, layout::DATA.into());
        let vector = Val::new(Ty::vector(element), &[object, data, length, self.nil()]);
        self.root(&vector);
        Ok(vector)
    }

    /// One of a recycler's two vectors, and whether it will not do as it is.
    fn recycled(&mut self, recycler: usize, element: Element, length: Value) -> (Value, Value) {
        let (roots, offset) = (
            first_root(&mut self.b),
            Recycler(recycler).offset_from_roots(),
        );
        let [first, second] =
            [0, 8].map(|word| self.b.load(Type::I64, Memory::ROOTS, roots, offset + word));
        let is_held = self.has_bits(first, layout::COUNT);
        let spare = self.b.select(is_held, second, first);
        (spare, self.is_unfit(spare, element, 0, length, None))
    }

    /// Whether any of these bits is set in an object's first word.
    pub fn has_bits(&mut self, object: Value, bits: u64) -> Value {
        let header = self.b.load(Type::I64, Memory::COUNTS, object, 0);
        let set = self.with(header, BinaryOp::And, bits as i64);
        self.is(set, Condition::Ne, 0)
    }

    /// Adds 1 or -1 to an object's reference count, unless that has stuck.
    pub(super) fn count(&mut self, object: Value, change: i64) {
        if self.is_nil(object) {
            return;
        }
        let header = self.b.load(Type::I64, Memory::COUNTS, object, 0);
        let count = self.with(header, BinaryOp::And, layout::COUNT as i64);
        let is_stuck = self.is(count, Condition::Eq, layout::COUNT as i64);
        let changed = self.with(header, BinaryOp::Add, change << layout::COUNT_SHIFT);
        let header = self.b.select(is_stuck, header, changed);
        self.b.store(Memory::COUNTS, object, 0, header);
    }

    /// Whether an object is known to be NULL, as that of a closure is until it is made.
    fn is_nil(&self, object: Value) -> bool {
        self.b.as_int(object) == Some(Sexp::null().word() as i64)
    }

    /// Keeps a value alive until the end of the statement.
    pub fn root(&mut self, value: &Val) {
        if self.is_lazy(value) {
            self.state.temporaries += 1;
            let key = (TEMPORARY, self.state.temporaries);
            return self.with_objects([Some(*value)], move |l, [kept]| {
                kept.and_then(|kept| kept.object())
                    .inspect(|&object| l.set_root(key, 1, object));
            });
        }
        for object in [value.object(), self.string_in(value)]
            .into_iter()
            .flatten()
        {
            self.state.temporaries += 1;
            self.set_root((TEMPORARY, self.state.temporaries), 1, object);
        }
    }

    /// Frees the temporary roots after the first `kept`. What they hold is let go of if it may be large.
    pub(super) fn drop_temporaries(&mut self, kept: usize) {
        let used = std::mem::replace(&mut self.state.temporaries, kept);
        if self.profile.has_long_vectors {
            let nil = self.nil();
            (kept + 1..=used).for_each(|index| self.set_root((TEMPORARY, index), 1, nil));
        }
    }

    /// Makes `key` hold `new` in place of `old`.
    pub(super) fn hold(&mut self, key: (u64, usize), old: Option<&Val>, new: Option<&Val>) {
        self.frame.fusion.changes += usize::from(old.is_some_and(|old| old.ty.holds_object()));
        self.with_objects([old.copied(), new.copied()], move |l, [old, new]| {
            l.replace_held(key, old.as_ref(), new.as_ref())
        });
    }

    fn replace_held(&mut self, key: (u64, usize), old: Option<&Val>, new: Option<&Val>) {
        let [old_object, new_object] = [old, new].map(|value| value.and_then(Val::object));
        if let Some(object) = new_object {
            self.count(object, 1);
        }
        if let Some(object) = old_object {
            self.count(object, -1);
        }
        if new_object.or(old_object).is_some() {
            let object = new_object.unwrap_or_else(|| self.nil());
            self.set_root(key, 0, object);
        }
        if let Some(string) = new.and_then(|value| self.string_in(value)) {
            self.set_root(key, 1, string);
        }
    }

    /// The values that wait on the stacks, and that refer to objects.
    pub fn pending(&self) -> Vec<Val> {
        let entries = self
            .state
            .activations
            .iter()
            .flat_map(|activation| &activation.stack);
        let mut values = Vec::new();
        for entry in entries.filter(|entry| !matches!(entry, Entry::For { .. })) {
            entry.map(&mut |&value: &Val| {
                let is_unmade = matches!(value.ty, Ty::Function(_)) && self.is_nil(value.value());
                if value.ty.holds_object()
                    && !value.is_constant
                    && !is_unmade
                    && !values.contains(&value)
                {
                    values.push(value);
                }
            });
        }
        values
    }

    /// Call this before `object` is changed or let go of. Values that wait on the stacks keep what
    /// they have: they get roots, and the object counts as shared if it is one of them.
    pub fn set_apart(&mut self, object: Option<&Val>, is_let_go: bool) {
        self.frame.fusion.changes += 1;
        for waiting in self.pending() {
            if is_let_go {
                self.root(&waiting);
            }
            let may_alias = |object: &&Val| match (object.ty, waiting.ty) {
                (Ty::Vector(a, _), Ty::Vector(b, _)) => a == b,
                (Ty::Any | Ty::Other, Ty::Vector(..) | Ty::Any)
                | (Ty::Vector(..) | Ty::DataFrame, Ty::Any) => true,
                (
                    Ty::Vector(Element::List, _) | Ty::Other | Ty::Any,
                    Ty::Object { .. } | Ty::DataFrame,
                ) => true,
                // The vector under a class is the same object.
                (Ty::Vector(..), Ty::Object { .. }) | (Ty::Object { .. }, Ty::Vector(..)) => true,
                (a, b) => a.has_class() && (b.has_class() || b == Ty::Any),
            };
            if self.is_lazy(&waiting) && waiting.shape().labelled {
                // Its names are borrowed, and only a real vector would count them.
                self.b.note_uses(&waiting.parts()[..1]);
            }
            let pair = [object.filter(may_alias).copied(), Some(waiting)];
            if pair[0].is_some() {
                self.with_objects(pair, Self::share_if_same);
            }
        }
    }

    fn share_if_same(&mut self, pair: [Option<Val>; 2]) {
        if let [Some(a), Some(b)] = pair.map(|value| value?.object()) {
            let is_same = self.b.compare(Condition::Eq, a, b);
            self.share_if(is_same, a);
        }
    }

    pub(super) fn share_if(&mut self, condition: Value, object: Value) {
        self.rarely(condition, [], |lifter| {
            let header = lifter.b.load(Type::I64, Memory::COUNTS, object, 0);
            let header = lifter.with(header, BinaryOp::Or, layout::COUNT as i64);
            lifter.b.store(Memory::COUNTS, object, 0, header);
            []
        });
    }

    /// [`Lifter::set_apart`] for an argument of the open call, which is about to change it.
    pub fn set_apart_all_but_call(&mut self, object: &Val) {
        let call = self.top_mut().stack.pop();
        self.set_apart(Some(object), false);
        self.top_mut().stack.extend(call);
    }

    /// The same for the target of a replacement function, which waits under the value and the open call.
    pub fn set_apart_target(&mut self, target: &Val) {
        let call = self.top_mut().stack.pop();
        let place = self.top().stack.len() - 2;
        let own = self.top_mut().stack.remove(place);
        self.set_apart(Some(target), false);
        self.top_mut().stack.insert(place, own);
        self.top_mut().stack.extend(call);
    }

    /// Runs code that may change any object, with the values that wait on the stacks counted.
    pub(super) fn with_pending_held<T>(
        &mut self,
        body: impl FnOnce(&mut Self) -> Lift<T>,
    ) -> Lift<T> {
        self.with_held(self.pending(), body)
    }

    pub(super) fn with_held<T>(
        &mut self,
        values: Vec<Val>,
        body: impl FnOnce(&mut Self) -> Lift<T>,
    ) -> Lift<T> {
        self.frame.fusion.changes += 1;
        let count_all = |l: &mut Self, change| {
            for &value in &values {
                l.with_objects([Some(value)], move |l, [kept]| {
                    kept.and_then(|kept| kept.object())
                        .inspect(|&object| l.count(object, change));
                });
            }
        };
        values.iter().for_each(|value| self.root(value));
        count_all(self, 1);
        let result = body(self)?;
        count_all(self, -1);
        Ok(result)
    }

    /// The string that a scalar is, or NULL when the code runs if it turns out not to be one.
    fn string_in(&mut self, value: &Val) -> Option<Value> {
        match value.ty {
            Ty::Scalar {
                element: Element::String,
                ..
            } => Some(value.value()),
            Ty::Any => {
                let named = self.with(value.parts()[0], BinaryOp::Or, tag::NAMED as i64);
                let is_string =
                    self.is(named, Condition::Eq, (Ty::STRING.tag() | tag::NAMED) as i64);
                let nil = self.nil();
                Some(self.b.select(is_string, value.parts()[1], nil))
            }
            _ => None,
        }
    }

    /// Each key has a pair of roots, of which the first is counted.
    fn set_root(&mut self, key: (u64, usize), which: usize, object: Value) {
        let count = self.frame.root_pairs.len();
        let pair = *self.frame.root_pairs.entry(key).or_insert(count);
        if !self.b.is_cold() {
            self.frame.has_hot_roots = true;
        } else if self.frame.procedure.is_some() {
            self.claim_roots();
        }
        self.b.store(
            Memory::ROOTS,
            self.frame.roots,
            8 * (2 * pair + which) as i32,
            object,
        );
    }

    /// Writes the start of the function, which makes room for its roots.
    pub(super) fn reserve_roots(&mut self) -> Lift<()> {
        let count = 2 * self.frame.root_pairs.len();
        if count > MAX_ROOTS / 4 {
            return Err(Stop::Refused("it is too large".into()));
        }
        let end = self.with(self.frame.roots, BinaryOp::Add, 8 * count as i64);
        self.b.set(self.frame.callee_roots, end);
        if self.frame.procedure.is_none() {
            self.draft.root_count = count;
        } else if self.frame.has_hot_roots {
            self.claim_roots();
        }
        Ok(())
    }

    /// Tells the run that a procedure's roots will have to be cleared.
    fn claim_roots(&mut self) {
        let (end, first) = (self.b.get(self.frame.callee_roots), first_root(&mut self.b));
        let bytes = self.b.sub(end, first);
        let (needed, used) = (
            self.with(bytes, BinaryOp::ShiftRight, 3),
            self.load_field(field::ROOTS_USED),
        );
        let used = self.b.binary(BinaryOp::Max, needed, used);
        self.store_field(field::ROOTS_USED, used);
    }

    /// Whether a procedure that is called now has room for its roots.
    pub(super) fn has_room_for_roots(&mut self) -> Value {
        let (roots, first) = (self.b.get(self.frame.callee_roots), first_root(&mut self.b));
        let offset = self.b.sub(roots, first);
        self.is(offset, Condition::Le, 6 * MAX_ROOTS as i64)
    }
}
