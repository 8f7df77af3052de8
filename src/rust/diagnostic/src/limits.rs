//! Every limit on size and nesting, in one table. R's `rbc_limits()` shows it to users.

use crate::{Error, Result};

/// A bound set well above real use. Input past it is refused.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub name: &'static str,
    pub value: usize,
    /// What is counted, as a plural: it completes "more than 100 ...".
    pub counts: &'static str,
}

macro_rules! limits {
    ($($name:ident = $value:expr, $counts:literal;)*) => {
        $(
            #[doc = $counts]
            pub const $name: Limit = Limit { name: stringify!($name), value: $value, counts: $counts };
        )*
        pub const ALL: &[Limit] = &[$($name),*];
    };
}

limits! {
    SOURCE_BYTES = 1 << 30, "bytes of source text";
    NAME_BYTES = 10_000, "bytes in a name that R binds";

    // The stack machine.
    INSTRUCTIONS = 1 << 26, "instructions, or constants, in a program";
    ASSEMBLY_INSTRUCTIONS = 1 << 24, "instructions in assembly, a list of tokens or an expression";
    TRACE_STEPS = 5_000_000, "steps in a trace";
    SHOWN_BYTES = 4096, "bytes in a script's variable whose value a machine or a trace lists";
    STACK_DEPTH = 1_000_000, "values, or calls, on the stack, unless `stack_limit` is given";
    CALL_DEPTH = 100_000, "nested calls in an interpreted script, unless `stack_limit` is given";
    TAIL_CALLS = 1 << 27, "tail calls in a row";
    STACK_WORDS = 1 << 25, "numbers in a script's globals, or on its stack";
    NATIVE_WORDS = 1 << 22, "instructions and stack values in a script's native code";
    SCRIPT_MEMORY = 1 << 31, "bytes in a script's arrays and strings";
    EXPORTED_BYTES = 1 << 31, "bytes in one value that a script gives to R";
    ARRAY_LENGTH = i32::MAX as usize, "elements in a script's array";
    STRUCT_WORDS = 1024, "numbers in a struct, not counting those in arrays of over 16";
    TYPE_NESTING = 200, "structs and arrays inside one another";
    STRING_BYTES = 1 << 28, "bytes in a script's string";
    FORMAT_WIDTH = 100_000, "characters in a format's width or precision";

    // R bytecode.
    STACK_OPERANDS = 1000, "indices or routine arguments for one R instruction";
    NESTED_CODE = 1000, "levels of promises and closures in R bytecode";
    LISTING_ROWS = 8_000_000, "rows in a listing of R bytecode";
    EXPRESSION_DEPTH = 1000, "levels of calls in an R expression that is listed or written as text";
    TEXT_ELEMENTS = 10_000_000, "elements in a constant, or parts of R code, written as text";

    // Compiling R code. Past these, R's own compiler does it, though `dis()` refuses too many parts.
    COMPILED_DEPTH = 200, "levels of calls in R code that rbc compiles itself";
    COMPILED_PARTS = 1 << 22, "calls, names and constants in R code that rbc compiles itself";

    // Scripts.
    SCRIPT_NESTING = 10_000, "nested brackets, blocks or operators in a script";
    SCOPE_NESTING = 200, "nested namespaces, or structs within structs";
    MACRO_NESTING = 200, "nested includes or macro calls";
    MACRO_TOKENS = 1 << 23, "tokens made by macros and includes";
    SPECIALISED_CODE = 1 << 20, "operations in the copies of functions that take references";
    LINKED_CALLS = 500, "nested calls from a script to R and back";

    // jit(). Past these, R runs the code.
    JIT_UNITS = 100_000, "functions and promises that one jit() follows";
    JIT_VARIABLES = 2_000, "variables in one loop or function that runs natively";
    JIT_INSTRUCTIONS = 400_000, "instructions compiled for one loop or function";
}

impl Limit {
    /// Refuses an `amount` above the limit.
    #[inline]
    pub fn check(&self, amount: usize) -> Result<()> {
        if amount > self.value {
            return Err(self.exceeded());
        }
        Ok(())
    }

    #[cold]
    pub fn exceeded(&self) -> Error {
        Error::limit(format!("more than {} {}", self.value, self.counts))
    }
}
