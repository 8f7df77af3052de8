//! The ways in which a typed instruction fails, on either engine.

use diagnostic::{Error, ErrorKind, limits};

use crate::Program;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Fault {
    /// Takes the index and the length, as do the next two.
    Index,
    Row,
    Column,
    DivisionByZero,
    /// Takes the limit.
    TooManyCalls,
    StackFull,
    TooManyTailCalls,
    /// Takes the index of its message among the constants.
    Trap,
}

impl Fault {
    /// In the order of their numbers.
    pub const ALL: [Self; 8] = [
        Self::Index,
        Self::Row,
        Self::Column,
        Self::DivisionByZero,
        Self::TooManyCalls,
        Self::StackFull,
        Self::TooManyTailCalls,
        Self::Trap,
    ];

    /// The fault for an index out of bounds on one `axis` of an array.
    pub fn bounds(rank: u8, axis: usize) -> Self {
        match (rank, axis) {
            (1, _) => Self::Index,
            (_, 0) => Self::Row,
            _ => Self::Column,
        }
    }

    #[cold]
    pub fn error(self, program: &Program, [a, b]: [i64; 2]) -> Error {
        let hint = "does the recursion ever end?";
        match self {
            Self::Index => Error::runtime(format!("index {a} is out of bounds for length {b}")),
            Self::Row => Error::runtime(format!("row index {a} is out of bounds for {b} rows")),
            Self::Column => {
                Error::runtime(format!("column index {a} is out of bounds for {b} columns"))
            }
            Self::DivisionByZero => Error::runtime("integer division by zero"),
            Self::TooManyCalls => crate::too_many_calls(a as usize),
            Self::StackFull => {
                Error::limit("stack overflow: calls nest too deeply for the machine's stack")
                    .note(hint)
            }
            Self::TooManyTailCalls => limits::TAIL_CALLS.exceeded().note(hint),
            Self::Trap => {
                Error::runtime(program.constants()[a as usize].as_str().unwrap_or_default())
            }
        }
    }
}

/// Adds the place and the call stack to `error`. `active` lists the instruction that failed, then
/// each call that led to it.
#[cold]
pub fn with_call_stack(program: &Program, mut error: Error, active: &[u32]) -> Error {
    let Some(&failed) = active.first().filter(|_| error.kind != ErrorKind::Unwind) else {
        return error;
    };
    let describe = |at: usize| {
        let name = &program.declarations().functions[program.function_at(at).index()].name;
        match program.source_map().line(at) {
            Some((source, line)) => {
                let file = source
                    .name()
                    .map_or(String::new(), |file| format!("{file}, "));
                format!("{name} ({file}line {line})")
            }
            None => format!("{name} (instruction {})", at + 1),
        }
    };
    error
        .call_stack
        .extend(crate::call_stack(active.iter().copied(), describe));
    program.parts.blame(error, failed as usize)
}
