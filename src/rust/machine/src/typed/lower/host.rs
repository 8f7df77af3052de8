//! Lowers the ways out of generated code: polls, helpers, the result and failures.

use std::mem::offset_of;

use native::{AliasSet, Block, Effect, Helper, Type as Ir, Value};

use super::function::{HEADER, Item, Lowering};
use super::unit::{Shared, word_type};
use super::{Header, exchange_start, helpers};
use crate::typed::fault::Fault;
use crate::typed::layout::WORD_BYTES;
use crate::{Program, Type};

const EXCHANGE: AliasSet = AliasSet::Fields(Shared::Exchange as u32);

impl Lowering<'_, '_> {
    pub fn poll(&mut self) {
        let next = self.b.block();
        let due = self.aside(true, |it| {
            let is_well = it.helper(helpers::poll as _, Ir::Bool, Effect::Private, &[]);
            let failed = it.pass_on_failure();
            it.b.branch(is_well, next, failed);
        });
        self.b.poll(due);
        self.b.jump(next);
        self.b.switch_to(next);
    }

    /// Has the interpreter's code run the current instruction.
    pub fn perform(&mut self, result: Type) {
        let operands = self.pop_counted();
        self.hand_over(&operands);
        let at = self.b.i32(self.at as i32);
        let is_well = self.helper(helpers::perform as _, Ir::Bool, Effect::Writes, &[at]);
        let failed = self.pass_on_failure();
        self.b.guard(is_well, failed);
        let context = self.b.context();
        let words = self
            .layouts
            .of(result)
            .leaves
            .iter()
            .enumerate()
            .map(|(index, leaf)| {
                self.b.load(
                    word_type(leaf.ty),
                    EXCHANGE,
                    context,
                    exchange_offset(self.program, index),
                )
            });
        let words = words.collect();
        self.push(result, words);
    }

    fn hand_over(&mut self, items: &[Item]) {
        let context = self.b.context();
        for (index, &word) in items.iter().flat_map(|item| &item.words).enumerate() {
            self.b.store(
                EXCHANGE,
                context,
                exchange_offset(self.program, index),
                word,
            );
        }
    }

    pub fn halt(&mut self) {
        let mut items = self.pop_counted();
        self.hand_over(items.pop().as_slice());
        items.iter().for_each(|item| self.discard(item));
        self.release_locals();
        let (context, at) = (self.b.context(), self.b.i64(self.at as i64));
        self.b
            .store(HEADER, context, offset_of!(Header, halted_at) as i32, at);
        self.b.ret(&[]);
    }

    /// A block that fails with `fault`, which takes `details`.
    pub fn fault(&mut self, fault: Fault, details: &[Value]) -> Block {
        self.failing_block(fault as u32, details)
    }

    /// A block that fails with the error that a callee or a helper has recorded.
    pub fn pass_on_failure(&mut self) -> Block {
        self.failing_block(helpers::PASSED_ON, &[])
    }

    fn failing_block(&mut self, fault: u32, details: &[Value]) -> Block {
        let (record, variables) = self.failure;
        self.aside(true, |it| {
            let mut arguments = [fault as i32, it.at as i32]
                .map(|number| it.b.i32(number))
                .to_vec();
            arguments.extend(details.iter().map(|&detail| it.b.convert(Ir::I64, detail)));
            arguments.resize(variables.len(), it.b.i64(0));
            variables
                .into_iter()
                .zip(arguments)
                .for_each(|(variable, value)| it.b.set(variable, value));
            it.b.jump(record);
        })
    }

    pub fn record_failure(&mut self) {
        let (record, variables) = self.failure;
        self.b.switch_to(record);
        let arguments = variables.map(|variable| self.b.get(variable));
        self.helper(helpers::fail as _, Ir::Void, Effect::Private, &arguments);
        self.b.fail();
    }

    /// Calls one of [`helpers`] with the header, then `arguments`.
    pub fn helper(
        &mut self,
        address: *const (),
        result: Ir,
        effect: Effect,
        arguments: &[Value],
    ) -> Value {
        let arguments = [&[self.b.context()], arguments].concat();
        self.b
            .call_helper(Helper::new(address, result, effect), &arguments)
    }
}

fn exchange_offset(program: &Program, index: usize) -> i32 {
    ((exchange_start(program.typing()) + index) * WORD_BYTES) as i32
}
