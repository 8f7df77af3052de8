//! Typed code as native code.
//!
//! A function is compiled together with everything that it calls. Each word of a local or of the
//! stack becomes a value of the IR, so a struct costs what its fields would.

mod calls;
mod function;
mod helpers;
mod numbers;
mod places;
mod sharing;
mod summary;
mod unit;

use std::cell::{Cell, OnceCell};

use diagnostic::{Error, Result, limits};
use native::{Code, Context, Entry};

use self::summary::Summary;
use super::fault::with_call_stack;
use super::heap::Reference;
use super::value::Words;
use super::{Host, Instance};
use crate::verify::Typing;
use crate::{Engine, FunctionId, Options, Type};

/// A function with no loop is compiled once the host has called it this often.
const CALLS_WORTH_COMPILING: u32 = 500;

/// A program's native code, made as it is needed.
pub struct Library {
    summaries: Vec<Summary>,
    shelves: Vec<Shelf>,
}

/// What the library has for one function.
#[derive(Default)]
struct Shelf {
    /// How often it has been interpreted.
    calls: Cell<u32>,
    /// Its code without and with a count of calls.
    variants: [OnceCell<Result<Compiled>>; 2],
}

pub struct Compiled {
    function: FunctionId,
    entry: Entry,
    /// The words among the arguments that the function does not release.
    borrowed: Vec<u32>,
    _code: Code,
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

/// The native code to call `function` through, or `None` if the interpreter should run it.
#[inline]
pub fn choose(
    instance: &Instance,
    function: FunctionId,
    options: Options,
) -> Result<Option<&Compiled>> {
    if options.engine == Engine::Interpreter {
        return Ok(None);
    }
    let library = instance.program().typed.native.get_or_init(|| {
        let summaries = summary::summarise(instance.program());
        let shelves = summaries.iter().map(|_| Shelf::default()).collect();
        Library { summaries, shelves }
    });
    let counts_calls = options.stack_limit.is_some();
    let Shelf { calls, variants } = &library.shelves[function.index()];
    let variant = &variants[usize::from(counts_calls)];
    let may_pay =
        library.summaries[function.index()].repeats || calls.get() >= CALLS_WORTH_COMPILING;
    if options.engine == Engine::Auto && variant.get().is_none() && !may_pay {
        calls.update(|count| count + 1);
        return Ok(None);
    }
    match variant
        .get_or_init(|| unit::compile(instance, &library.summaries, function, counts_calls))
    {
        Ok(compiled) => Ok(Some(compiled)),
        Err(error)
            if options.engine == Engine::Auto && error.kind == diagnostic::ErrorKind::Limit =>
        {
            Ok(None)
        }
        Err(error) => Err(error.clone()),
    }
}

impl Compiled {
    /// Replaces the arguments in `words` with the result, and gives its type.
    ///
    /// # Safety
    /// This was compiled for the instance's program, and `words` are the function's arguments.
    #[inline]
    pub unsafe fn run(
        &self,
        instance: &Instance,
        host: &dyn Host,
        options: Options,
        words: &mut Words,
    ) -> Result<Type> {
        let (program, header) = (instance.program(), instance.header());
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
        let call_limit = options.stack_limit.unwrap_or(limits::CALL_DEPTH.value);
        let mut activation = Activation {
            instance,
            host,
            call_limit,
            error: None,
            active: Vec::new(),
        };
        // SAFETY: The header is the instance's, and points to `activation` only while that lives.
        // The code was lowered for these words and for this memory.
        unsafe {
            let outer = header.replace(Header {
                context: Context::with_stack(host.stack_left()),
                activation: (&raw mut activation).cast(),
                calls_left: call_limit as i64,
                tail_calls: 0,
                halted_at: 0,
            });
            let has_returned = self.entry.run(header.cast(), words.as_mut_ptr());
            let halted_at = header.replace(outer).halted_at as usize;
            if !has_returned {
                let error = activation
                    .error
                    .unwrap_or_else(|| Error::internal("native code failed for no reason"));
                return Err(with_call_stack(program, error, &activation.active));
            }
            if self.function == FunctionId::TOP_LEVEL {
                result = program
                    .typing()
                    .operands(halted_at)
                    .pop()
                    .unwrap_or_default();
                let exchange = header.cast::<u64>().add(exchange_start(program.typing()));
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
}
