//! R code that has been worked out from instructions.

use diagnostic::Result;

use crate::{Cell, Cells, Heap, Value};

/// Stands for a value that the VM has computed already. No variable has this name.
pub const ON_STACK: &str = "*value*";

/// The most parts that an operand can have and still be shown in full. Without a bound, the stored
/// expressions of a long sum would take quadratic space when saved.
const SHOWN_PARTS: u32 = 12;

#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub expr: Value,
    /// The index of the first instruction that it stands for.
    pub start: usize,
    pub parts: u32,
    pub depth: usize,
    /// Whether evaluating it a second time does no harm.
    pub is_pure: bool,
}

/// An argument of a call in the making.
#[derive(Clone, Copy, Debug)]
pub struct Argument {
    pub tag: Option<Value>,
    pub term: Term,
}

impl Term {
    pub fn leaf(expr: Value, start: usize) -> Self {
        Self {
            expr,
            start,
            parts: 1,
            depth: 0,
            is_pure: true,
        }
    }

    /// Code that someone else wrote, of any size and effect.
    pub fn opaque(expr: Value, start: usize) -> Self {
        Self {
            parts: u32::MAX,
            is_pure: false,
            ..Self::leaf(expr, start)
        }
    }

    pub fn call(heap: &dyn Heap, function: Term, arguments: &[Argument]) -> Result<Self> {
        let cells: Cells = arguments.iter().map(|&argument| argument.into()).collect();
        let mut call = Self {
            expr: heap.call(function.expr, &cells)?,
            ..function
        };
        for Argument { term, .. } in arguments {
            call.start = call.start.min(term.start);
            call.parts = call.parts.saturating_add(term.parts);
            call.depth = call.depth.max(term.depth);
            call.is_pure &= term.is_pure;
        }
        call.depth += 1;
        Ok(call)
    }

    pub fn impure(self) -> Self {
        Self {
            is_pure: false,
            ..self
        }
    }

    pub fn is_leaf(self) -> bool {
        self.parts == 1 && self.depth == 0
    }

    pub fn is_small(self) -> bool {
        self.parts <= SHOWN_PARTS
    }
}

impl From<Term> for Argument {
    fn from(term: Term) -> Self {
        Self { tag: None, term }
    }
}

impl From<Argument> for Cell {
    fn from(argument: Argument) -> Self {
        Self {
            tag: argument.tag,
            value: argument.term.expr,
        }
    }
}
