//! The things that R's VM keeps on its stack, and which of them each item of an effect stands for.

use crate::{ConstId, Instr, Item, Operand};

/// One thing on the stack, however many of the VM's words it takes up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    Value,
    /// A value whose reference count INCLNK has raised.
    Linked,
    /// A function and the arguments collected for it.
    Frame(Extras),
    /// The object of a default `[` or `[[`, and the arguments collected for it.
    Subset,
    /// The same for `[<-` or `[[<-`, with the right-hand side.
    Subassign,
    /// The state of a for loop.
    For,
    /// A loop context.
    Context,
    /// A loop context with a copy of the for-loop state under it.
    ForContext,
    /// The right-hand side and the binding of an assignment to part of this variable.
    Assignment(ConstId),
    SuperAssignment(ConstId),
    /// What INCLNKSTK pushed.
    Mark,
}

/// The unusual arguments that a call frame has collected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Extras {
    pub empty: bool,
    pub dots: bool,
    /// GETTER_CALL and SETTER_CALL overwrite the first argument, so in code that has them it matters
    /// whether there has been one, and whether an empty one came after it.
    pub started: bool,
    pub later_empty: bool,
}

impl Slot {
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Value => "a value",
            Self::Linked => "a value linked by INCLNK",
            Self::Frame(Extras { dots: true, .. }) => "a call frame with `...`",
            Self::Frame(Extras { empty: true, .. }) => "a call frame with an empty argument",
            Self::Frame(_) => "a call frame",
            Self::Subset => "a subset frame",
            Self::Subassign => "a subassignment frame",
            Self::For => "a for loop's state",
            Self::Context => "a loop context",
            Self::ForContext => "a for loop's context",
            Self::Assignment(_) => "an open assignment",
            Self::SuperAssignment(_) => "an open superassignment",
            Self::Mark => "a mark from INCLNKSTK",
        }
    }
}

impl Item {
    /// How many slots this stands for in `instr`.
    pub fn count(self, instr: Instr) -> usize {
        match self {
            Self::Values | Self::Linkeds => instr.operand(Operand::Count).unwrap_or(0u32) as usize,
            _ => 1,
        }
    }

    /// `None` for a choice of slots: the instruction leaves the one that it found.
    pub(crate) fn slot(self, instr: Instr) -> Option<Slot> {
        Some(match self {
            Self::Value | Self::Values => Slot::Value,
            Self::Linked | Self::Linkeds => Slot::Linked,
            Self::Frame => Slot::Frame(Extras::default()),
            Self::Subset => Slot::Subset,
            Self::Subassign => Slot::Subassign,
            Self::For => Slot::For,
            Self::Context if instr.operand(Operand::Flag)? => Slot::ForContext,
            Self::Context => Slot::Context,
            Self::Assignment => Slot::Assignment(instr.operand(Operand::Symbol)?),
            Self::SuperAssignment => Slot::SuperAssignment(instr.operand(Operand::Symbol)?),
            Self::Mark => Slot::Mark,
            Self::Arguments | Self::Loop => return None,
        })
    }

    pub(crate) fn accepts(self, slot: Slot, instr: Instr) -> bool {
        match self {
            Self::Value | Self::Values => matches!(slot, Slot::Value | Slot::Linked),
            Self::Frame => matches!(slot, Slot::Frame(_)),
            Self::Arguments => matches!(slot, Slot::Frame(_) | Slot::Subset | Slot::Subassign),
            Self::Loop => matches!(slot, Slot::For | Slot::ForContext),
            _ => self.slot(instr) == Some(slot),
        }
    }

    pub(crate) fn noun(self, instr: Instr) -> &'static str {
        let usual = if self == Self::Loop {
            Slot::For
        } else {
            Slot::Frame(Extras::default())
        };
        self.slot(instr).unwrap_or(usual).noun()
    }
}
