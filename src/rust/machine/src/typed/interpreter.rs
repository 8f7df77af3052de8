//! The interpreter for typed code.
//!
//! It checks no types and no offsets, because the verifier has: a frame has room for its function's
//! locals and stack, and each action finds there the values that it expects.

use std::rc::Rc;

use diagnostic::{Result, limits};

use super::action::{Action, Actions, Callee, Element, Slot};
use super::fault::{Fault, with_call_stack};
use super::general::{read_word, write_word};
use super::heap::Reference;
use super::value::Words;
use super::{Host, Instance};
use crate::ops::c::{self, Word};
use crate::{FunctionId, Options, Type};

const STEPS_BETWEEN_POLLS: u64 = 1 << 16;

/// One call from the host, and the calls that it makes.
pub struct Run {
    actions: Rc<Actions>,
    /// The next action.
    pub at: usize,
    pub words: Vec<u64>,
    /// Where the current frame starts among `words`.
    pub base: usize,
    pub callers: Vec<Caller>,
    /// Once the run is over, the type of the result that `words` start with.
    pub result: Option<Type>,
    pub call_limit: usize,
    tail_calls: u32,
}

pub struct Caller {
    /// The action that called.
    pub at: u32,
    base: u32,
    tail_calls: u32,
}

impl Run {
    /// # Safety
    /// `arguments` are the words of the function's arguments, which the run takes over. The run is
    /// only ever used with one instance of the actions' program, and not at all after an error.
    pub unsafe fn new(
        actions: Rc<Actions>,
        function: FunctionId,
        arguments: &[u64],
        options: Options,
    ) -> Result<Self> {
        let mut run = Self {
            actions: actions.clone(),
            at: 0,
            words: arguments.to_vec(),
            base: 0,
            callers: Vec::new(),
            result: None,
            call_limit: options.stack_limit.unwrap_or(limits::CALL_DEPTH.value),
            tail_calls: 0,
        };
        run.at = run.enter(&actions.functions[function.index()])?;
        Ok(run)
    }

    /// Runs to the end, and moves the result to `words`.
    pub fn finish(
        mut self,
        instance: &Instance,
        host: &dyn Host,
        words: &mut Words,
    ) -> Result<Type> {
        self.advance(instance, host, u64::MAX)?;
        let ty = self.result.expect("the run is over");
        *words = Words::from_slice(&self.words[..instance.layouts().words(ty) as usize]);
        Ok(ty)
    }

    /// Runs `steps` actions, or to the end.
    pub fn advance(&mut self, instance: &Instance, host: &dyn Host, mut steps: u64) -> Result<()> {
        while steps > 0 && self.result.is_none() {
            let batch = steps.min(STEPS_BETWEEN_POLLS);
            steps -= batch;
            // SAFETY: The frames were laid out for this instance's program.
            let mut outcome = unsafe { self.execute(instance, host, batch) };
            if outcome.is_ok() && steps > 0 && self.result.is_none() {
                outcome = instance.sealed(|| host.poll());
            }
            outcome.map_err(|error| {
                let calls = self.callers.iter().rev().map(|caller| caller.at as usize);
                let active: Vec<_> = [self.at]
                    .into_iter()
                    .chain(calls)
                    .map(|at| self.actions.origins[at])
                    .collect();
                with_call_stack(instance.program(), error, &active)
            })?;
        }
        Ok(())
    }

    /// # Safety
    /// As for [`Run::new`].
    unsafe fn execute(&mut self, instance: &Instance, host: &dyn Host, steps: u64) -> Result<()> {
        let (program, actions) = (&**instance.program(), self.actions.clone());
        let (
            Actions {
                list,
                functions,
                starts,
                ..
            },
            layouts,
        ) = (&*actions, instance.layouts());
        let mut next = self.at;
        let constants = instance.image().constants.as_ptr().cast_mut();
        // SAFETY: See the top of this file. No action writes a constant, and the frame's address is
        // worked out again whenever `words` may move.
        unsafe {
            let mut areas = [self.frame(), instance.globals(), constants, constants];
            macro_rules! word {
                ($slot:expr) => {
                    *$slot.address(&areas)
                };
            }
            macro_rules! binary {
                ($op:expr, $ty:expr, $slots:ident) => {{
                    let result = $op.apply($ty, word!($slots[1]), word!($slots[2]));
                    word!($slots[0]) =
                        result.ok_or_else(|| Fault::DivisionByZero.error(program, [0; 2]))?;
                }};
            }
            macro_rules! jump_if {
                ($condition:expr, $to:expr) => {
                    if $condition {
                        // This keeps it a branch, which the processor can predict.
                        std::hint::cold_path();
                        next = $to as usize;
                    }
                };
            }
            for _ in 0..steps {
                self.at = next;
                let action = list.get_unchecked(next);
                next += 1;
                match *action {
                    Action::Nothing => {}
                    Action::Copy { to, from } => word!(to) = word!(from),
                    Action::CopyWords { to, from, count } => to
                        .address(&areas)
                        .copy_from(from.address(&areas), count as usize),
                    Action::Share { to, from } => {
                        word!(to) = word!(from);
                        Reference::from_word(word!(to)).retain();
                    }
                    Action::Replace { to, from } => {
                        let old = to.address(&areas).replace(word!(from));
                        instance.heap().release(layouts, Reference::from_word(old));
                    }
                    Action::Length { to, block } => {
                        word!(to) = Reference::from_word(word!(block)).rows.get().to_word()
                    }
                    Action::GetElement { to, ref element } => {
                        word!(to) =
                            read_word(element.width, element.locate::<false>(instance, &areas)?);
                    }
                    Action::SetElement { from, ref element } => {
                        write_word(
                            element.width,
                            element.locate::<true>(instance, &areas)?,
                            word!(from),
                        );
                    }
                    Action::GetWord { top, ref access } => {
                        word!(Slot::frame(top)) =
                            read_word(access.width(), self.locate::<false>(instance, access, top)?);
                    }
                    Action::SetWord {
                        top,
                        from,
                        ref access,
                    } => {
                        write_word(
                            access.width(),
                            self.locate::<true>(instance, access, top)?,
                            word!(from),
                        );
                    }
                    Action::AddInts(slots) => binary!(c::Binary::Add, Type::Int, slots),
                    Action::AddDoubles(slots) => binary!(c::Binary::Add, Type::Double, slots),
                    Action::MultiplyDoubles(slots) => binary!(c::Binary::Mul, Type::Double, slots),
                    Action::Ints(op, slots) => binary!(op, Type::Int, slots),
                    Action::Longs(op, slots) => binary!(op, Type::Long, slots),
                    Action::Floats(op, slots) => binary!(op, Type::Float, slots),
                    Action::Doubles(op, slots) => binary!(op, Type::Double, slots),
                    Action::Unary(op, ty, [to, a]) => word!(to) = op.apply(ty, word!(a)),
                    Action::Compare(op, ty, [to, a, b]) => {
                        word!(to) = op.apply(ty, word!(a), word!(b)).to_word()
                    }
                    Action::Cast(from, into, [to, a]) => word!(to) = c::cast(from, into, word!(a)),
                    Action::Math(function, ty, [to, x, y]) => {
                        word!(to) = c::math(function, ty, word!(x), word!(y))
                    }
                    Action::Jump { to } => next = to as usize,
                    Action::Branch {
                        condition,
                        when,
                        to,
                    } => jump_if!(bool::from_word(word!(condition)) == when, to),
                    Action::BranchOnInts {
                        operands: [a, b],
                        orders,
                        to,
                    } => {
                        let order = i32::from_word(word!(a)).cmp(&i32::from_word(word!(b)));
                        jump_if!(orders >> (order as i8 + 1) & 1 == 1, to);
                    }
                    Action::Switch { value, ty, cases } => {
                        let cases = &program.parts.switches[cases.index()];
                        let found = cases
                            .binary_search_by_key(&c::integer(ty, word!(value)), |case| case.0);
                        next = found.map_or(next, |index| starts[cases[index].1.index()] as usize);
                    }
                    Action::Call { top, callee } => {
                        next = self.call(&functions[callee.index()], top)?;
                        areas[0] = self.frame();
                    }
                    Action::TailCall {
                        top,
                        caller,
                        callee,
                    } => {
                        if self.tail_calls as usize >= limits::TAIL_CALLS.value {
                            return Err(Fault::TooManyTailCalls.error(program, [0; 2]));
                        }
                        self.tail_calls += 1;
                        let callee = &functions[callee.index()];
                        self.leave(
                            instance,
                            &functions[caller.index()],
                            top,
                            callee.param_words,
                        );
                        next = self.enter(callee)?;
                        areas[0] = self.frame();
                    }
                    Action::Ret { top, function } => {
                        let returning = &functions[function.index()];
                        self.leave(instance, returning, top, returning.result_words);
                        let Some(caller) = self.callers.pop() else {
                            self.result =
                                Some(program.declarations().functions[function.index()].result);
                            return Ok(());
                        };
                        (next, self.base, self.tail_calls) = (
                            caller.at as usize + 1,
                            caller.base as usize,
                            caller.tail_calls,
                        );
                        areas[0] = self.frame();
                    }
                    Action::Halt => {
                        self.halt(instance, &functions[0]);
                        return Ok(());
                    }
                    Action::Perform { top } => {
                        instance.perform(host, self.instruction(), areas[0].add(top as usize))?
                    }
                    Action::Place {
                        top,
                        ref access,
                        ref source,
                    } => {
                        self.use_place(instance, top, access, source.as_deref())?;
                    }
                    Action::Other { top } => {
                        self.use_stack(instance, areas[0].add(top as usize))?
                    }
                }
            }
        }
        self.at = next;
        Ok(())
    }

    /// The instruction that the current action is for.
    pub fn instruction(&self) -> usize {
        self.actions.origins[self.at] as usize
    }

    #[inline]
    pub fn frame(&mut self) -> *mut u64 {
        self.words.as_mut_ptr().wrapping_add(self.base)
    }

    /// Opens a frame where the arguments are, and gives the callee's first instruction.
    #[inline]
    fn call(&mut self, callee: &Callee, top: u32) -> Result<usize> {
        if self.callers.len() >= self.call_limit {
            return Err(crate::too_many_calls(self.call_limit));
        }
        let caller = Caller {
            at: self.at as u32,
            base: self.base as u32,
            tail_calls: std::mem::take(&mut self.tail_calls),
        };
        self.base += top as usize;
        let entry = self.enter(callee)?;
        self.callers.push(caller);
        Ok(entry)
    }

    #[inline]
    fn enter(&mut self, callee: &Callee) -> Result<usize> {
        let end = self.base + callee.frame_words;
        if self.words.len() < end {
            limits::STACK_WORDS.check(end)?;
            self.words.resize(end, 0);
        }
        if !callee.zeros.is_empty() {
            self.words[self.base + callee.param_words..][..callee.zeros.len()]
                .copy_from_slice(&callee.zeros);
        }
        Ok(callee.entry)
    }

    /// Releases the locals, and moves `count` words from `top` to the frame's start.
    ///
    /// # Safety
    /// The current frame is `function`'s.
    #[inline]
    unsafe fn leave(&mut self, instance: &Instance, function: &Callee, top: u32, count: usize) {
        let frame = &mut self.words[self.base..];
        for &offset in &function.references {
            // SAFETY: That word of the frame is a reference.
            instance.heap().release(instance.layouts(), unsafe {
                Reference::from_word(frame[offset as usize])
            });
        }
        match count {
            1 => frame[0] = frame[top as usize],
            _ => frame.copy_within(top as usize..top as usize + count, 0),
        }
    }

    /// # Safety
    /// The current instruction is a `halt`.
    unsafe fn halt(&mut self, instance: &Instance, top_level: &Callee) {
        let typing = instance.program().typing();
        let mut types = typing.operands(self.instruction());
        let result = types.pop().unwrap_or_default();
        let mut top = typing.frames[0].stack_start();
        // SAFETY: The stack holds values of those types, in the top level's frame.
        unsafe {
            for ty in types {
                instance.release(ty, &self.words[top as usize..]);
                top += typing.layouts.words(ty);
            }
            self.leave(
                instance,
                top_level,
                top,
                typing.layouts.words(result) as usize,
            );
        }
        self.result = Some(result);
    }
}

impl Element {
    /// # Safety
    /// `areas` are those of the frame that the action runs in.
    #[inline(always)]
    unsafe fn locate<const TO_WRITE: bool>(
        &self,
        instance: &Instance,
        areas: &[*mut u64; 4],
    ) -> Result<*mut u64> {
        // SAFETY: The slots hold an array and its indices, which are checked.
        unsafe {
            let variable = self.array.address(areas);
            let mut block = Reference::from_word(*variable);
            let index = |axis: usize| {
                let (word, spare) = (*self.indices[axis].address(areas), self.spare_bits[axis]);
                let (index, length) = ((word as i64) << spare >> spare, block.size()[axis]);
                match (index as u64) < length as u64 {
                    true => Ok(index as usize),
                    false => Err(Fault::bounds(self.rank, axis)
                        .error(instance.program(), [index, length as i64])),
                }
            };
            let mut element = index(0)?;
            if self.rank == 2 {
                element = element * block.size()[1] + index(1)?;
            }
            if TO_WRITE && block.count.get() != 1 {
                std::hint::cold_path();
                block = instance.heap().unshare(instance.layouts(), block)?;
                *variable = block.word();
            }
            Ok(block
                .data
                .get()
                .add(element * usize::from(self.stride) + usize::from(self.offset))
                .cast())
        }
    }
}
