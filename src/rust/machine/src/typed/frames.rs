//! How the interpreter enters and leaves functions, and hands one over to native code.

use diagnostic::{Result, limits};

use super::action::Callee;
use super::heap::Reference;
use super::interpreter::Run;
use super::lower::{Compiled, RETURNED};
use super::places::copy_words;
use super::{Host, Instance};
use crate::FunctionId;

pub struct Caller {
    /// The action that called.
    pub at: u32,
    pub base: u32,
    tail_calls: u32,
}

impl Run {
    /// Opens a frame where the arguments are, and gives the callee's first instruction.
    #[inline]
    pub fn call(&mut self, callee: &Callee, top: u32) -> Result<usize> {
        if self.callers.len() >= self.options.call_limit() {
            return Err(crate::too_many_calls(self.options.call_limit()));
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
    pub fn enter(&mut self, callee: &Callee) -> Result<usize> {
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

    /// Gives the caller's next action, or `None` if the run is over.
    ///
    /// # Safety
    /// The current frame is that of `function`, which is `id`, and its result is at `top`.
    #[inline(always)]
    pub unsafe fn ret(
        &mut self,
        instance: &Instance,
        id: FunctionId,
        function: &Callee,
        top: u32,
    ) -> Option<usize> {
        // SAFETY: The caller vouches for the frame.
        unsafe { self.leave(instance, function, top, function.result_words) };
        let Some(caller) = self.callers.pop() else {
            self.result = Some(instance.program().declarations().functions[id.index()].result);
            return None;
        };
        (self.base, self.tail_calls) = (caller.base as usize, caller.tail_calls);
        Some(caller.at as usize + 1)
    }

    /// Lets native code run in the current frame. Gives the next action, unless the run is over.
    ///
    /// # Safety
    /// `compiled` is for the hot spot that the frame, which is function `id`'s, is at.
    #[inline(never)]
    pub unsafe fn hand_over(
        &mut self,
        instance: &Instance,
        host: &dyn Host,
        compiled: &Compiled,
        id: FunctionId,
    ) -> Result<Option<usize>> {
        let (actions, frame) = (self.actions.clone(), self.frame());
        // SAFETY: The caller vouches for the frame, and native code leaves it as the interpreter would.
        unsafe {
            let outcome =
                compiled.take_over(instance, host, self.options, self.callers.len(), frame);
            Ok(
                match outcome.inspect_err(|_| self.has_failed_natively = true)? {
                    RETURNED => {
                        let top = instance.program().typing().frames[id.index()].stack_start();
                        self.ret(instance, id, &actions.functions[id.index()], top)
                    }
                    at => Some(actions.starts[at as usize] as usize),
                },
            )
        }
    }

    /// Releases the locals, and moves `count` words from `top` to the frame's start.
    ///
    /// # Safety
    /// The current frame is `function`'s.
    #[inline]
    pub unsafe fn leave(&mut self, instance: &Instance, function: &Callee, top: u32, count: usize) {
        let frame = &mut self.words[self.base..];
        for &offset in &function.references {
            // SAFETY: That word of the frame is a reference.
            instance.heap().release(instance.layouts(), unsafe {
                Reference::from_word(frame[offset as usize])
            });
        }
        let start = frame[..top as usize + count].as_mut_ptr();
        // SAFETY: Both ranges are inside that slice.
        unsafe { copy_words(start.add(top as usize), start, count) };
    }

    /// # Safety
    /// The current instruction is a `halt`.
    pub unsafe fn halt(&mut self, instance: &Instance, top_level: &Callee) {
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
