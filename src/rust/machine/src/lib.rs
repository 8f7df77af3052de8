//! The stack machine: one instruction table, for R's values and for typed ones.
//!
//! A [`Program`] comes from [`assemble`], from bytes, or from a compiler's [`Builder`], and is
//! always verified. [`dynamic`] runs one that works on R's values and [`typed`] one that works on
//! typed values, each by interpreting it or as native code.

pub mod dynamic;
mod encoding;
mod instruction;
pub mod ops;
mod program;
mod saving;
mod text;
pub mod typed;
mod verify;

use diagnostic::{Error, limits};

pub use instruction::{Family, Instruction, OPCODES, Opcode, Operand};
pub use ops::math::MathFunction;
pub use program::{
    ArrayId, ArrayType, Builder, Cases, ClassId, Constant, ConstantId, Declarations, Function,
    FunctionId, Global, GlobalId, Import, ImportId, Label, LocalId, Place, PlaceId, Position,
    Program, Root, Scalar, SourceId, SourceMap, Step, Struct, StructId, SwitchId, Type, Variable,
};
pub use saving::{FORMAT_VERSION, checksum};
pub use text::{
    Names, Notation, Plain, Printer, assemble, check_size, listing, quoted_length, write_literal,
};
pub use verify::StackEffects;

/// How to run a program.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub engine: Engine,
    /// The most calls that may be active, and the most of R's values on the stack. With `None` the
    /// usual limits hold, but typed native code goes as deep as the machine's own stack allows.
    pub stack_limit: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    /// Compiles when that is likely to pay.
    #[default]
    Auto,
    Interpreter,
    Native,
}

impl Options {
    /// For a typed program.
    fn call_limit(self) -> usize {
        self.stack_limit.unwrap_or(limits::CALL_DEPTH.value)
    }
}

/// Native code takes a whole frame before it checks the stack, so a huge one must be seen to fit.
/// Every host keeps back enough for a small one.
#[inline]
fn has_room(code: &native::Code, stack_left: impl FnOnce() -> usize) -> bool {
    const SMALL_FRAME: usize = 16 << 10;
    code.largest_frame() <= SMALL_FRAME || code.largest_frame() <= stack_left()
}

#[cold]
fn too_many_calls(limit: usize) -> Error {
    Error::limit(format!("stack overflow: more than {limit} nested calls"))
        .note("does the recursion ever end? `stack_limit` sets this limit")
}

/// Describes the calls at these instructions, which come innermost first.
fn call_stack(
    calls: impl ExactSizeIterator<Item = u32>,
    describe: impl Fn(usize) -> String,
) -> Vec<String> {
    const MOST_NAMED: usize = 20_000;
    let unnamed = calls.len().saturating_sub(MOST_NAMED);
    let named = calls.take(MOST_NAMED).map(|at| describe(at as usize));
    named
        .chain((unnamed > 0).then(|| format!("{unnamed} calls further out")))
        .collect()
}
