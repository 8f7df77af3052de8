//! Lowers entering, calling and leaving a function.

use std::mem::offset_of;

use diagnostic::limits;
use native::{Condition, Type as Ir, Value};

use super::function::{HEADER, Hold, Item, Lowering};
use super::summary::{Summary, uses};
use super::{Header, RETURNED};
use crate::typed::fault::Fault;
use crate::{FunctionId, Instruction, Root};

const CALLS_LEFT: usize = offset_of!(Header, calls_left);
const TAIL_CALLS: usize = offset_of!(Header, tail_calls);

impl<'a> Lowering<'a, '_> {
    pub fn enter(&mut self) {
        let function = &self.program.declarations().functions[self.id.index()];
        let summary = self.summary(self.id);
        if summary.checks {
            let full = self.fault(Fault::StackFull, &[]);
            self.b.check_stack(full);
        }

        let mut next_param = 0..;
        for (local, param) in function.params().iter().enumerate() {
            let words = self.layouts.of(param.ty).leaves.iter().zip(&mut next_param);
            let words: Vec<_> = words.map(|(_, index)| self.b.param(index)).collect();
            self.write_local(local, &words);
        }

        self.b.jump(self.restart.0);
        self.b.switch_to(self.restart.0);
        if summary.checks || summary.tail_calls_itself {
            self.poll();
        }
        let set_first = self.set_before_use();
        for (local, variable) in function
            .locals
            .iter()
            .enumerate()
            .skip(function.param_count)
        {
            // Setting a local releases its old blocks, so it must have some.
            let has_blocks = !self.layouts.of(variable.ty).references.is_empty();
            if has_blocks || set_first[local] != Some(true) {
                let zero = self.zero(variable.ty);
                self.write_local(local, &zero.words);
            }
        }
    }

    /// For each local that is used ahead of the first jump, whether its first use sets all of it.
    fn set_before_use(&self) -> Vec<Option<bool>> {
        let (program, mut first) = (self.program, vec![None; self.locals.len()]);
        let opening = program.reachable(self.code.clone());
        for at in opening.take_while(|&at| program.targets(at).next().is_none()) {
            let sets_all = matches!(program.code()[at], Instruction::Set(place) | Instruction::SetConst(place, _)
                if program.parts.places[place.index()].path.is_empty());
            for used in uses(program, self.id, at) {
                if let Root::Local(local) = used.root {
                    first[local.index()].get_or_insert(sets_all);
                }
            }
        }
        first
    }

    /// A call that stands in for a tail call leaves no trace in the call stack or its depth.
    pub fn call(&mut self, callee: FunctionId, is_tail: bool) {
        let summary = self.summary(callee);
        self.count_borrowed(|root| matches!(root, Root::Global(id) if summary.writes.contains(id)));
        let mut arguments = self.pop_operands();
        for (argument, &is_borrowed) in arguments.iter_mut().zip(&summary.borrows) {
            if !is_borrowed {
                self.count(argument);
            }
        }
        let is_counted = self.unit.counts_calls && !is_tail;
        if is_counted {
            let (left, none) = (self.add_to_header(CALLS_LEFT, -1), self.b.i64(0));
            self.require(Condition::Ge, left, none, Fault::TooManyCalls);
        }
        let results = self.invoke(callee, &arguments, is_tail);
        if is_counted {
            self.add_to_header(CALLS_LEFT, 1);
        }
        let kept = arguments
            .iter()
            .zip(&summary.borrows)
            .filter(|&(_, &is_borrowed)| is_borrowed);
        kept.for_each(|(argument, _)| self.discard(argument));
        self.push(
            self.program.declarations().functions[callee.index()].result,
            results.into(),
        );
    }

    /// Only a call that may be part of a cycle needs to reuse the frame.
    pub fn tail_call(&mut self, callee: FunctionId) {
        if callee == self.id && self.takeover.is_none() {
            return self.restart();
        }
        if !self.summary(callee).is_in_tail_cycle || self.takeover.is_some() {
            self.call(callee, true);
            return self.ret();
        }
        let (made, limit) = (
            self.add_to_header(TAIL_CALLS, 1),
            self.b.i64(limits::TAIL_CALLS.value as i64),
        );
        self.require(Condition::Le, made, limit, Fault::TooManyTailCalls);
        let arguments = self.pop_counted();
        self.release_locals();
        let results = self.invoke(callee, &arguments, true);
        self.b.ret(&results);
    }

    pub fn ret(&mut self) {
        if self.takeover.is_some() {
            return self.hand_back(RETURNED);
        }
        let mut result = self.stack.pop();
        result.iter_mut().for_each(|item| self.count(item));
        self.release_locals();
        if self.summary(self.id).is_in_tail_cycle {
            let (context, zero) = (self.b.context(), self.b.i64(0));
            self.b.store(HEADER, context, TAIL_CALLS as i32, zero);
        }
        self.b.ret(result.as_ref().map_or(&[], |item| &item.words));
    }

    pub fn release_locals(&mut self) {
        self.release_locals_but(|_| false);
    }

    fn release_locals_but(&mut self, is_kept: impl Fn(usize) -> bool) {
        let borrows = &self.summary(self.id).borrows;
        for local in 0..self.locals.len() {
            let has_blocks = !self.layouts.of(self.locals[local].ty).references.is_empty();
            if has_blocks && borrows.get(local) != Some(&true) && !is_kept(local) {
                let item = self.read_local(local);
                self.discard(&item);
            }
        }
    }

    /// A tail call to itself is a loop.
    fn restart(&mut self) {
        let (start, counter) = self.restart;
        let (made, one) = (self.b.get(counter), self.b.i32(1));
        let limit = self.b.i32(limits::TAIL_CALLS.value as i32);
        self.require(Condition::Lt, made, limit, Fault::TooManyTailCalls);
        let made = self.b.add(made, one);
        self.b.set(counter, made);

        let mut arguments = self.pop_operands();
        let is_passed_on = |(local, argument): (usize, &Item)| {
            argument.hold == Hold::Borrowed(Root::Local(crate::LocalId(local as u32)))
                && argument.ty == self.locals[local].ty
        };
        let unchanged: Vec<_> = arguments.iter().enumerate().map(is_passed_on).collect();
        let changed = arguments
            .iter_mut()
            .zip(&unchanged)
            .filter(|&(_, &same)| !same);
        changed.for_each(|(argument, _)| self.count(argument));
        self.release_locals_but(|local| unchanged.get(local) == Some(&true));
        for (local, argument) in arguments.iter().enumerate() {
            self.write_local(local, &argument.words);
        }
        self.b.jump(start);
    }

    fn invoke(&mut self, callee: FunctionId, arguments: &[Item], is_tail: bool) -> Vec<Value> {
        let failed = if is_tail {
            self.aside(true, |it| it.b.fail())
        } else {
            self.pass_on_failure()
        };
        let words: Vec<_> = arguments
            .iter()
            .flat_map(|item| item.words.clone())
            .collect();
        self.b
            .call(&self.unit.declarations[&callee], &words, failed)
    }

    fn require(&mut self, condition: Condition, a: Value, b: Value, otherwise: Fault) {
        let (holds, failed) = (self.b.compare(condition, a, b), self.fault(otherwise, &[]));
        self.b.guard(holds, failed);
    }

    fn add_to_header(&mut self, offset: usize, amount: i64) -> Value {
        let (context, amount) = (self.b.context(), self.b.i64(amount));
        let old = self.b.load(Ir::I64, HEADER, context, offset as i32);
        let new = self.b.add(old, amount);
        self.b.store(HEADER, context, offset as i32, new);
        new
    }

    fn summary(&self, function: FunctionId) -> &'a Summary {
        &self.unit.summaries[function.index()]
    }
}
