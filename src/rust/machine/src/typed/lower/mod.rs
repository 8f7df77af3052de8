//! Typed code as native code.
//!
//! A function is compiled together with everything that it calls. Each word of a local or of the
//! stack becomes a value of the IR, so a struct costs what its fields would.

mod calls;
mod counting;
mod function;
mod helpers;
mod host;
mod library;
mod numbers;
mod places;
mod sharing;
mod summary;
mod takeover;
mod unit;

use diagnostic::{Error, Result};
use native::{Code, Context, Entry};

pub use self::library::{HotSpot, Library, choose, existing};
use super::fault::with_call_stack;
use super::heap::Reference;
use super::value::Words;
use super::{Host, Instance};
use crate::verify::Typing;
use crate::{FunctionId, Options, Type};

/// What code that has taken over a frame gives, in place of the instruction to go on at, when the
/// function has returned. The result is then alone on the stack.
pub const RETURNED: u32 = u32::MAX;

pub struct Compiled {
    function: FunctionId,
    entry: Entry,
    /// The words among the arguments that the function does not release.
    borrowed: Vec<u32>,
    code: Code,
}

/// The start of an instance's memory, which is native code's context.
#[repr(C)]
pub struct Header {
    context: Context,
    activation: *mut Activation<'static>,
    calls_left: i64,
    /// Tail calls between different functions since one of them last returned.
    tail_calls: i64,
    halted_at: i64,
}

/// What helpers need of the call in progress.
struct Activation<'a> {
    instance: &'a Instance,
    host: &'a dyn Host,
    call_limit: usize,
    error: Option<Error>,
    /// The instruction that failed, then each call that has been abandoned since.
    active: Vec<u32>,
}

impl Header {
    pub const WORDS: usize = size_of::<Self>() / size_of::<u64>();
}

/// The word of an instance's memory from which native code and helpers exchange operands.
pub fn exchange_start(typing: &Typing) -> usize {
    Header::WORDS + typing.globals[typing.globals.len() - 1] as usize
}

impl Compiled {
    /// Whether the machine stack can take its largest frame.
    #[inline]
    pub fn has_room(&self, host: &dyn Host) -> bool {
        crate::has_room(&self.code, || host.stack_left())
    }

    /// Calls the function. Replaces the arguments in `words` with the result, and gives its type.
    ///
    /// # Safety
    /// This is a whole function of the instance's program, and `words` are its arguments.
    #[inline]
    pub unsafe fn run(
        &self,
        instance: &Instance,
        host: &dyn Host,
        options: Options,
        words: &mut Words,
    ) -> Result<Type> {
        let program = instance.program();
        let mut result = program.declarations().functions[self.function.index()].result;
        let borrowed: Words = self
            .borrowed
            .iter()
            .map(|&offset| words[offset as usize])
            .collect();
        words.resize(
            words.len().max(instance.layouts().words(result) as usize),
            0,
        );
        // SAFETY: The words are the arguments, with room for the result. The top level leaves its
        // result in the exchange.
        unsafe {
            let halted_at = self.enter(instance, host, options, 0, words.as_mut_ptr())?;
            if self.function == FunctionId::TOP_LEVEL {
                result = program
                    .typing()
                    .operands(halted_at)
                    .pop()
                    .unwrap_or_default();
                let exchange = instance
                    .header()
                    .cast::<u64>()
                    .add(exchange_start(program.typing()));
                *words = Words::from_slice(std::slice::from_raw_parts(
                    exchange,
                    instance.layouts().words(result) as usize,
                ));
            }
            for word in borrowed {
                instance
                    .heap()
                    .release(instance.layouts(), Reference::from_word(word));
            }
        }
        Ok(result)
    }

    /// Runs in the interpreter's `frame`, under `depth` calls. Gives the instruction for the
    /// interpreter to go on at, or [`RETURNED`].
    ///
    /// # Safety
    /// This came from the hot spot that the frame is at.
    pub unsafe fn take_over(
        &self,
        instance: &Instance,
        host: &dyn Host,
        options: Options,
        depth: usize,
        frame: *mut u64,
    ) -> Result<u32> {
        let mut slot = frame as u64;
        // SAFETY: The code takes the frame's address, and gives an instruction's number.
        unsafe { self.enter(instance, host, options, depth, &mut slot)? };
        Ok(slot as u32)
    }

    /// Gives the `halt` that was reached, if any was.
    ///
    /// # Safety
    /// This was compiled for the instance's program, and `slots` suit the entry.
    #[inline(always)]
    pub(super) unsafe fn enter(
        &self,
        instance: &Instance,
        host: &dyn Host,
        options: Options,
        depth: usize,
        slots: *mut u64,
    ) -> Result<usize> {
        let (header, call_limit) = (instance.header(), options.call_limit());
        let mut activation = Activation {
            instance,
            host,
            call_limit,
            error: None,
            active: Vec::new(),
        };
        let stack = host.stack_left().saturating_sub(self.code.largest_frame());
        instance.note_native_run();
        // SAFETY: The header is the instance's, and points to `activation` only while that lives.
        let (has_returned, halted_at) = unsafe {
            let outer = header.replace(Header {
                context: Context::with_stack(stack),
                activation: (&raw mut activation).cast(),
                calls_left: call_limit as i64 - depth as i64,
                tail_calls: 0,
                halted_at: 0,
            });
            (
                self.entry.run(header.cast(), slots),
                header.replace(outer).halted_at,
            )
        };
        if has_returned {
            return Ok(halted_at as usize);
        }
        Err(activation.into_error())
    }
}

impl Activation<'_> {
    #[cold]
    fn into_error(self) -> Error {
        let unknown = || Error::internal("native code failed for no reason");
        let error = self.error.unwrap_or_else(unknown);
        with_call_stack(self.instance.program(), error, &self.active)
    }
}
