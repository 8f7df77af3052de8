//! Lowers the counting and copying of blocks.

use std::mem::offset_of;

use native::{AliasSet, Condition, Effect, Type as Ir, Value};
use smallvec::smallvec;

use super::function::{Hold, Item, Lowering};
use super::helpers;
use super::unit::Shared;
use crate::instruction::Numbered;
use crate::typed::heap::Block;
use crate::{Root, Type};

const COUNTS: AliasSet = AliasSet::Fields(Shared::Counts as u32);
const COUNT: i32 = offset_of!(Block, count) as i32;

impl Lowering<'_, '_> {
    /// Counts each item on the stack that is borrowed from a variable that `may_change`.
    pub fn count_borrowed(&mut self, may_change: impl Fn(Root) -> bool) {
        let mut stack = std::mem::take(&mut self.stack);
        let borrowed = stack
            .iter_mut()
            .filter(|item| matches!(item.hold, Hold::Borrowed(root) if may_change(root)));
        borrowed.for_each(|item| self.count(item));
        self.stack = stack;
    }

    /// Makes `item` fit to be kept, or handed to something that will release it.
    pub fn count(&mut self, item: &mut Item) {
        if let Hold::Borrowed(_) = item.hold {
            self.retain(item);
            item.hold = Hold::Counted;
        }
    }

    pub fn retain(&mut self, item: &Item) {
        for &offset in &self.layouts.of(item.ty).references {
            self.add_to_count(item.words[offset as usize], 1);
        }
    }

    pub fn discard(&mut self, item: &Item) {
        let layout = self.layouts.of(item.ty);
        for &offset in layout
            .references
            .iter()
            .filter(|_| item.hold == Hold::Counted)
        {
            let block = item.words[offset as usize];
            // The zero value that a local starts with, or that `take` leaves, is immortal.
            if self.b.as_int(block).is_some() {
                continue;
            }
            let array = self
                .program
                .declarations()
                .as_array(layout.leaves[offset as usize].ty);
            let has_children =
                array.is_some_and(|array| !self.layouts.of(array.element).references.is_empty());
            let effect = if has_children {
                Effect::Writes
            } else {
                Effect::Reads
            };
            let count = self.add_to_count(block, -1);
            let is_held = self.b.convert(Ir::Bool, count);
            self.unless(is_held, |it| {
                _ = it.helper(helpers::free as _, Ir::Void, effect, &[block])
            });
        }
    }

    fn add_to_count(&mut self, block: Value, amount: i64) -> Value {
        let (old, amount) = (
            self.b.load(Ir::I64, COUNTS, block, COUNT),
            self.b.i64(amount),
        );
        let new = self.b.add(old, amount);
        self.b.store(COUNTS, block, COUNT, new);
        new
    }

    /// Copies `block` if it is shared, and has `keep` put the copy in its place.
    pub fn unshare(&mut self, block: Value, keep: impl FnOnce(&mut Self, Value)) {
        let (count, one) = (self.b.load(Ir::I64, COUNTS, block, COUNT), self.b.i64(1));
        let is_alone = self.b.compare(Condition::Eq, count, one);
        self.unless(is_alone, |it| {
            let copy = it.allocating_helper(helpers::unshare as _, &[block]);
            keep(it, copy);
        });
    }

    pub fn concatenate(&mut self) {
        let (mut right, mut left) = (self.pop(), self.pop());
        self.count(&mut left);
        self.count(&mut right);
        let joined =
            self.allocating_helper(helpers::concatenate as _, &[left.words[0], right.words[0]]);
        self.push(Type::String, smallvec![joined]);
    }

    pub fn resize(&mut self, ty: Type) {
        let (mut array, length) = (self.pop(), self.pop_word());
        self.count(&mut array);
        let resized = self.allocating_helper(helpers::resize as _, &[array.words[0], length]);
        self.push(ty, smallvec![resized]);
    }

    pub fn format_integer(&mut self) {
        let (number, format) = (self.pop(), self.pop());
        let (ty, word) = (
            self.b.i32(number.ty.number() as i32),
            self.b.convert(Ir::I64, number.words[0]),
        );
        let text =
            self.allocating_helper(helpers::format_number as _, &[format.words[0], ty, word]);
        self.discard(&format);
        self.push(Type::String, smallvec![text]);
    }

    /// Calls a helper that gives a block, or 0 if it fails.
    fn allocating_helper(&mut self, address: *const (), arguments: &[Value]) -> Value {
        let block = self.helper(address, Ir::I64, Effect::Writes, arguments);
        let (is_well, failed) = (self.b.convert(Ir::Bool, block), self.pass_on_failure());
        self.b.guard(is_well, failed);
        block
    }
}
