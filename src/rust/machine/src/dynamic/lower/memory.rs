//! Moves values between registers and the machine's own stacks and variables.

use std::mem::offset_of;

use native::{Block, Builder, Condition, Type as Ir, Value, Variable};

use super::fragment::{Fragment, Register};
use super::state::Kinds;
use super::{Frame, Span};
use crate::dynamic::Packed;
use crate::dynamic::packed::Kind;
use crate::dynamic::variables::Slot;
use crate::ops::r;

const VALUE_BYTES: i32 = size_of::<Packed>() as i32;
pub const RETURN_BYTES: i32 = size_of::<u32>() as i32;
/// Where a value's number is, after its tag.
const PAYLOAD: i32 = offset_of!(Packed, bits) as i32;

const FRAME: native::AliasSet = native::AliasSet::Fields(0);
const SLOTS: native::AliasSet = native::AliasSet::Fields(1);
const VALUES: native::AliasSet = native::AliasSet::Elements(2);
pub const RETURNS: native::AliasSet = native::AliasSet::Elements(3);

/// One of the machine's stacks, as a [`Span`] describes it.
#[derive(Clone, Copy)]
pub struct Stack {
    bottom: Value,
    pub top: Variable,
    ceiling: Value,
    /// Where the top is in the frame.
    top_offset: i32,
}

impl Fragment<'_> {
    pub fn write_prologue(&mut self) {
        for &kind in self.start.taken.iter().rev() {
            let address = self.values.advance(&mut self.b, -VALUE_BYTES);
            let value = self.read(kind, VALUES, address, 0);
            self.hold_beneath(kind, value);
        }
        for (number, &(kind, _)) in self.start.variables.iter().enumerate() {
            if let Some(kind) = kind {
                let value = self.read(kind, SLOTS, self.slots, slot_offset(number));
                self.remember(number, kind, value);
            }
        }
        self.go_to(self.start.at);
    }

    pub fn write_epilogue(&mut self) {
        let (block, at) = self.epilogue;
        self.b.switch_to(block);
        let (frame, at) = (self.b.context(), self.b.get(at));
        self.b.store(FRAME, frame, offset_of!(Frame, at) as i32, at);
        for stack in [self.values, self.returns] {
            let top = self.b.get(stack.top);
            self.b.store(FRAME, frame, stack.top_offset, top);
        }
        self.b.ret(&[]);
    }

    pub fn exit(&mut self) -> Block {
        if let Some(exit) = self.exit {
            return exit;
        }
        let (here, exit) = (self.b.current(), self.b.cold_block());
        self.b.switch_to(exit);
        let calls = self.state.site.calls.clone();
        let top = self
            .values
            .advance(&mut self.b, self.held.len() as i32 * VALUE_BYTES);
        self.write_values(self.held.len(), top);
        let top = self
            .returns
            .advance(&mut self.b, calls.len() as i32 * RETURN_BYTES);
        self.write_returns(&calls, top);
        let at = self.b.i32(self.state.site.at as i32);
        self.b.set(self.epilogue.1, at);
        self.b.jump(self.epilogue.0);
        self.b.switch_to(here);
        *self.exit.insert(exit)
    }

    /// Moves all but the top `kept` values from registers to memory.
    pub fn spill(&mut self, kept: usize) {
        let count = self.held.len().saturating_sub(kept);
        if count > 0 {
            let top = self.claim(self.values, count as i32 * VALUE_BYTES);
            self.write_values(count, top);
            self.held.drain(..count);
            self.state
                .stack
                .drain(..count)
                .for_each(|kind| self.spilled.insert(kind));
        }
    }

    /// Raises a stack's top, if that leaves it below its ceiling.
    pub fn claim(&mut self, stack: Stack, bytes: i32) -> Value {
        let (top, bytes) = (self.b.get(stack.top), self.b.i64(bytes.into()));
        let raised = self.b.add(top, bytes);
        self.guard(Condition::Le, raised, stack.ceiling);
        self.b.set(stack.top, raised);
        self.exit = None;
        raised
    }

    /// Writes the lowest `count` values in registers so that they end at `top`.
    fn write_values(&mut self, count: usize, top: Value) {
        for position in 0..count {
            let offset = (position as i32 - count as i32) * VALUE_BYTES;
            self.write(
                (self.state.stack[position], self.held[position]),
                false,
                VALUES,
                top,
                offset,
            );
        }
    }

    pub fn write_returns(&mut self, calls: &[u32], top: Value) {
        for (&next, position) in calls.iter().rev().zip(1..) {
            let next = self.b.i32(next as i32);
            self.b.store(RETURNS, top, -position * RETURN_BYTES, next);
        }
    }

    /// Brings the top value in memory into a register, and tries the instruction again.
    pub fn take_from_memory(&mut self) {
        let address = self.top_item(self.values, VALUE_BYTES);
        self.guess(self.spilled, VALUES, (address, 0), |it, kind, value| {
            it.b.set(it.values.top, address);
            it.hold_beneath(kind, value);
            it.go_to(it.state.site.at);
        });
    }

    /// The address of the top item in memory, if there is one.
    pub fn top_item(&mut self, stack: Stack, bytes: i32) -> Value {
        let (top, bytes) = (self.b.get(stack.top), self.b.i64(bytes.into()));
        self.guard(Condition::Ne, top, stack.bottom);
        self.b.sub(top, bytes)
    }

    /// Ends the block by testing a value in memory for each of `kinds`, and going on by `found`.
    fn guess(
        &mut self,
        kinds: Kinds,
        alias_set: native::AliasSet,
        (address, offset): (Value, i32),
        found: impl Fn(&mut Self, Kind, Value),
    ) {
        let (tag, exit) = (
            self.b.load(Ir::I32, alias_set, address, offset),
            self.exit(),
        );
        let cases = kinds.guesses().into_iter().map(|kind| {
            let block = self.fork(|it| {
                it.exit = Some(exit);
                if kind != Kind::Double {
                    // Neither `NA` nor the mark of an absent value has a kind.
                    let number = it.b.load(Ir::I32, alias_set, address, offset + PAYLOAD);
                    let excluded = it.b.i32(if kind == Kind::Other {
                        -1
                    } else {
                        r::NA_INTEGER
                    });
                    it.guard(Condition::Ne, number, excluded);
                }
                let value = it.read(kind, alias_set, address, offset);
                found(it, kind, value);
            });
            (kind as i64, block)
        });
        let cases: Vec<_> = cases.collect();
        self.b.switch(tag, &cases, exit);
    }

    fn read(
        &mut self,
        kind: Kind,
        alias_set: native::AliasSet,
        address: Value,
        offset: i32,
    ) -> Value {
        let number = self
            .b
            .load(kind.in_memory(), alias_set, address, offset + PAYLOAD);
        self.b.convert(kind.in_register(), number)
    }

    fn write(
        &mut self,
        (kind, value): (Kind, Value),
        has_tag: bool,
        alias_set: native::AliasSet,
        address: Value,
        offset: i32,
    ) {
        if !has_tag {
            let tag = self.b.i32(kind as i32);
            self.b.store(alias_set, address, offset, tag);
        }
        let number = self.b.convert(kind.in_memory(), value);
        self.b.store(alias_set, address, offset + PAYLOAD, number);
    }

    pub fn load(&mut self, number: usize) -> Option<()> {
        match *self.state.variables.get(number)? {
            Some(kind) => {
                let register = self.register(Register::Variable(number), kind);
                let value = self.b.get(register);
                self.push(kind, value);
            }
            None => self.guess(
                self.stored[number],
                SLOTS,
                (self.slots, slot_offset(number)),
                |it, kind, value| {
                    it.remember(number, kind, value);
                    it.push(kind, value);
                    it.go_to(it.state.site.at + 1);
                },
            ),
        }
        Some(())
    }

    pub fn store(&mut self, number: usize) -> Option<()> {
        self.start
            .variables
            .get(number)
            .filter(|&&(_, is_plain)| is_plain)?;
        let ((kind, value), offset) = (self.pop(), slot_offset(number));
        let has_tag = self.state.variables[number] == Some(kind);
        self.write((kind, value), has_tag, SLOTS, self.slots, offset);
        let yes = self.b.bool(true);
        self.b.store(
            SLOTS,
            self.slots,
            offset + offset_of!(Slot, is_dirty) as i32,
            yes,
        );
        self.stored[number].insert(kind);
        self.remember(number, kind, value);
        Some(())
    }

    fn remember(&mut self, number: usize, kind: Kind, value: Value) {
        let register = self.register(Register::Variable(number), kind);
        self.b.set(register, value);
        self.state.variables[number] = Some(kind);
    }
}

impl Stack {
    pub fn new(b: &mut Builder, offset: usize) -> Self {
        let (frame, top) = (b.context(), b.variable(Ir::I64));
        let [bottom, top_offset, ceiling] = [
            offset_of!(Span<u32>, bottom),
            offset_of!(Span<u32>, top),
            offset_of!(Span<u32>, ceiling),
        ]
        .map(|field| (offset + field) as i32);
        let first_top = b.load(Ir::I64, FRAME, frame, top_offset);
        b.set(top, first_top);
        let [bottom, ceiling] =
            [bottom, ceiling].map(|field| b.load(Ir::I64, native::AliasSet::Frozen, frame, field));
        Self {
            bottom,
            top,
            ceiling,
            top_offset,
        }
    }

    /// Moves the top, unchecked, and gives it.
    fn advance(self, b: &mut Builder, bytes: i32) -> Value {
        let (top, bytes) = (b.get(self.top), b.i64(bytes.into()));
        let moved = b.add(top, bytes);
        b.set(self.top, moved);
        moved
    }
}

fn slot_offset(number: usize) -> i32 {
    (number * size_of::<Slot>()) as i32
}
