//! The interpreter for typed code.
//!
//! It checks no types and no offsets, because the verifier has: a frame has room for its function's
//! locals and stack, and each action finds there the values that it expects.

use std::rc::Rc;

use diagnostic::{Result, limits};

use super::action::{Action, Actions, Slot};
use super::fault::{Fault, with_call_stack};
use super::frames::Caller;
use super::heap::Reference;
use super::places::{copy_words, read_word, write_word};
use super::value::Words;
use super::{Host, Instance};
use crate::ops::c::{self, Word};
use crate::ops::format::Argument;
use crate::{FunctionId, Options, Type};

const STEPS_BETWEEN_POLLS: u64 = 1 << 16;

/// One call from the host, and the calls that it makes.
pub struct Run {
    pub actions: Rc<Actions>,
    /// The next action.
    pub at: usize,
    pub words: Vec<u64>,
    /// Where the current frame starts among `words`.
    pub base: usize,
    pub callers: Vec<Caller>,
    /// Once the run is over, the type of the result that `words` start with.
    pub result: Option<Type>,
    pub options: Options,
    /// Whether the error came from native code, which has accounted for the current frame.
    pub has_failed_natively: bool,
    pub tail_calls: u32,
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
            options,
            has_failed_natively: false,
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
                    .filter(|_| !self.has_failed_natively)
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
        let (list, mut next) = (list.as_ptr(), self.at);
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
            let mut frame = areas[0];
            macro_rules! result {
                ($slot:expr) => {
                    *$slot.in_frame(frame)
                };
            }
            macro_rules! resume {
                ($next:expr) => {{
                    next = $next;
                    frame = self.frame();
                    areas[0] = frame;
                }};
            }
            macro_rules! binary {
                ($op:expr, $ty:expr, $slots:ident) => {{
                    let result = $op.apply($ty, word!($slots[1]), word!($slots[2]));
                    result!($slots[0]) =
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
                let action = &*list.add(next);
                next += 1;
                match *action {
                    Action::Nothing => {}
                    Action::Copy { to, from } => result!(to) = word!(from),
                    Action::SetGlobal { to, from } => word!(to) = word!(from),
                    Action::CopyWords { to, from, count } => {
                        copy_words(from.address(&areas), to.address(&areas), count as usize)
                    }
                    Action::TakeWords { to, from, count } => {
                        copy_words(from.address(&areas), to.address(&areas), count as usize);
                        from.address(&areas).write_bytes(0, count as usize);
                    }
                    Action::TakeBlock { to, from, zero } => {
                        result!(to) = from.address(&areas).replace(zero)
                    }
                    Action::Share { to, from } => {
                        word!(to) = word!(from);
                        Reference::from_word(word!(to)).retain();
                        // Sharing leads to copying, which may take long.
                        instance.pace(host)?;
                    }
                    Action::Replace { to, from } => {
                        let old = to.address(&areas).replace(word!(from));
                        instance.heap().release(layouts, Reference::from_word(old));
                    }
                    Action::Concatenate { top } => {
                        let [left, right] =
                            [top, top + 1].map(|at| Reference::from_word(word!(Slot::frame(at))));
                        word!(Slot::frame(top)) = instance.concatenate(host, left, right)?.word();
                    }
                    Action::Resize { top } => {
                        let array = Reference::from_word(word!(Slot::frame(top + 1)));
                        let length = word!(Slot::frame(top)) as i64;
                        word!(Slot::frame(top)) = instance.resize(array, length)?.word();
                    }
                    Action::FormatInteger { top, ty } => {
                        let format = Reference::from_word(word!(Slot::frame(top)));
                        let number = Argument::Number(ty, word!(Slot::frame(top + 1)));
                        word!(Slot::frame(top)) = instance.format(host, format, &[number])?.word();
                        instance.heap().release(layouts, format);
                    }
                    Action::Byte {
                        top,
                        index,
                        ty,
                        ends_in_zero,
                    } => {
                        let index = c::integer(ty, word!(index));
                        let string = Reference::from_word(word!(Slot::frame(top)));
                        result!(Slot::frame(top)) = instance.byte(string, index, ends_in_zero)?;
                    }
                    Action::Length { to, block } => {
                        result!(to) = Reference::from_word(word!(block)).rows.get().to_word()
                    }
                    Action::GetElement { to, ref element } => {
                        result!(to) =
                            read_word(element.width, element.locate::<false>(instance, &areas)?);
                    }
                    Action::SetElement { from, ref element } => {
                        write_word(
                            element.width,
                            element.locate::<true>(instance, &areas)?,
                            word!(from),
                        );
                    }
                    Action::GetElementWords {
                        to,
                        count,
                        ref element,
                    } => {
                        let from = element.locate::<false>(instance, &areas)?;
                        copy_words(from, to.in_frame(frame), count.into());
                    }
                    Action::SetElementWords {
                        from,
                        count,
                        ref element,
                    } => {
                        let to = element.locate::<true>(instance, &areas)?;
                        copy_words(from.in_frame(frame), to, count.into());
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
                    Action::Unary(op, ty, [to, a]) => result!(to) = op.apply(ty, word!(a)),
                    Action::Compare(op, ty, [to, a, b]) => {
                        result!(to) = op.apply(ty, word!(a), word!(b)).to_word()
                    }
                    Action::Cast(from, into, [to, a]) => {
                        result!(to) = c::cast(from, into, word!(a))
                    }
                    Action::Math(function, ty, [to, x, y]) => {
                        result!(to) = c::math(function, ty, word!(x), word!(y))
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
                        resume!(self.call(&functions[callee.index()], top)?);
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
                        resume!(self.enter(callee)?);
                    }
                    Action::Ret { top, function } => {
                        let Some(resumed) =
                            self.ret(instance, function, &functions[function.index()], top)
                        else {
                            return Ok(());
                        };
                        resume!(resumed);
                    }
                    Action::Watch(ref spot) => {
                        if let Some(compiled) = spot.visit(instance, self.options)?
                            && compiled.has_room(host)
                        {
                            let Some(resumed) =
                                self.hand_over(instance, host, compiled, spot.function())?
                            else {
                                return Ok(());
                            };
                            resume!(resumed);
                        }
                    }
                    Action::Halt => {
                        self.halt(instance, &functions[0]);
                        return Ok(());
                    }
                    Action::Perform { top } => {
                        instance.perform(host, self.instruction(), frame.add(top as usize))?
                    }
                    Action::Place {
                        top,
                        ref access,
                        ref source,
                    } => {
                        self.use_place(instance, top, access, source.as_deref())?;
                        instance.pace(host)?;
                    }
                    Action::Other { top } => self.use_stack(instance, frame.add(top as usize))?,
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
}
