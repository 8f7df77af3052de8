//! The instructions, and the operands that they take.

use std::fmt;

/// A place in a frame: first the variables, then the temporaries.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Slot(pub u32);

/// The index of an instruction.
pub type Ip = u32;

/// An index into one of a [`Function`](crate::Function)'s tables.
pub type Id = u32;

/// A value that an instruction reads: a constant, or a slot that it borrows or uses up.
///
/// A variable is an operand only where it has been assigned or forced on every path, so reading it
/// runs no code unless R has changed the frame from outside.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Operand(u32);

/// `to` is always a temporary. An instruction's call, for errors and dispatch, is in its
/// [`Location`](crate::Location).
#[derive(Clone, Copy, Debug, PartialEq)]
#[rustfmt::skip]
pub enum Op {
    Move { to: Slot, from: Operand },
    Drop { slot: Slot },
    /// Reads a variable of this code, which may be a promise or not yet be defined.
    Load { to: Slot, variable: Slot, keeps_missing: bool },
    /// Reads a variable that this code does not assign. `name` is among the names.
    Lookup { to: Slot, name: Id, keeps_missing: bool },
    /// Reads the variable that `<<-` would assign.
    LookupOuter { to: Slot, name: Id },
    /// Reads `..1` or the like.
    LoadDot { to: Slot, symbol: Operand, keeps_missing: bool },
    /// `is_boxed` is false where R's VM would keep a scalar in the binding itself.
    Store { variable: Slot, from: Operand, is_boxed: bool },
    StoreOuter { name: Id, from: Operand },
    /// Returns at once if the VM has a quicker way to the function's result.
    Shortcut,
    Visible(bool),

    Jump { target: Ip },
    JumpUnless { test: Operand, target: Ip },
    /// The left side of `&&` or `||`. It jumps if that settles the result.
    Decide { to: Slot, from: Operand, is_and: bool, target: Ip },
    /// Combines the right side with the left, which is in `to`.
    Combine { to: Slot, from: Operand, is_and: bool },
    Switch { from: Operand, table: Id },
    /// Polls for interrupts and counts, then jumps.
    Checkpoint { index: Id, target: Ip },
    /// A loop's state is two slots: the sequence, and how many elements have been taken.
    StartFor { state: Slot, variable: Slot },
    StepFor { state: Slot, variable: Slot, target: Ip },
    /// Catches a `break` or a `next` in other code. `next` lands on the following instruction.
    EnterLoop { target: Ip },
    LeaveLoop,
    /// `None` leaves the visibility as the last call set it.
    Return { from: Operand, is_visible: Option<bool> },
    EndThunk { from: Operand, is_visible: Option<bool> },
    /// `return()` from a promise, or from inside [`Op::EnterLoop`].
    ReturnJump { from: Operand },

    Add { to: Slot, a: Operand, b: Operand },
    Subtract { to: Slot, a: Operand, b: Operand },
    Multiply { to: Slot, a: Operand, b: Operand },
    Divide { to: Slot, a: Operand, b: Operand },
    Compare { relation: Relation, to: Slot, a: Operand, b: Operand },
    Binary { operator: Binary, to: Slot, a: Operand, b: Operand },
    Unary { operator: Unary, to: Slot, a: Operand },

    /// Calls `x`'s method for a subscript, if it has one, and jumps. Otherwise it uses nothing up.
    Dispatch { bracket: Bracket, to: Slot, x: Operand, target: Ip },
    /// The same for an assignment, where `x` is in `to`.
    DispatchAssign { bracket: Bracket, to: Slot, value: Operand, target: Ip },
    Element { bracket: Bracket, to: Slot, x: Operand, i: Operand },
    Cell { bracket: Bracket, to: Slot, x: Operand, i: Operand, j: Operand },
    Field { to: Slot, x: Operand, symbol: Operand },
    /// `@`, on the value in `to`.
    Attribute { to: Slot, symbol: Operand },
    SetElement { bracket: Bracket, to: Slot, value: Operand, i: Operand },
    SetCell { bracket: Bracket, to: Slot, value: Operand, i: Operand, j: Operand },
    SetField { to: Slot, value: Operand, symbol: Operand },
    /// Takes a variable's value to change a part of it, and jumps. It goes on if there is a promise
    /// to force first, or the variable is not yet local.
    StartAssign { to: Slot, variable: Slot, target: Ip },
    /// Copies the value in `slot` if more than one variable or list holds it.
    Unshare { slot: Slot },
    /// Moves the part of `whole` that a nested assignment will change, and copies it if it is shared.
    TakePart { to: Slot, part: Operand, whole: Slot },

    /// `parts` is the operand of MAKECLOSURE.
    Closure { to: Slot, parts: Operand },
    /// `variable` is this code's variable of that name, or else slot 0.
    Function { to: Slot, name: Id, variable: Slot },
    CheckFunction { slot: Slot },
    /// Goes on if the name stands for base R's function. Otherwise R makes the call, and it jumps.
    GuardBase { to: Slot, name: Id, variable: Slot, target: Ip },
    /// Calls a function with lazy arguments.
    Call { to: Slot, function: Slot, call: Id },
    /// Calls the method that is in `function`, for code that was built as
    /// [`Input::Method`](crate::Input::Method).
    CallMethod { to: Slot, function: Slot, call: Id },
    /// Calls a primitive on values.
    Apply { to: Slot, call: Id },
    /// An empty element is an error, unless the primitive `takes_empty` arguments.
    ForceDots { takes_empty: bool },
    /// Has R run the whole call of a special primitive, or evaluate what is not a call.
    Special { to: Slot },
    /// If the value in `to` has a class, has R run the whole call with it as the first argument, and
    /// jumps.
    SpecialIfObject { to: Slot, target: Ip },
    Missing { to: Slot, variable: Slot },
    Substitute { to: Slot, variable: Slot },
    /// Leaves the method's result in `to`, for the return that follows.
    UseMethod { to: Slot, generic: Operand },
    NextMethod { to: Slot },
    Recall { to: Slot },
    /// Makes a list of the value in `to` and its visibility.
    WithVisible { to: Slot },

    /// The state of `lapply()` and `vapply()` is that of a `for` loop, then the results so far.
    StartMap { state: Slot },
    /// Raises `vapply()`'s errors about its arguments.
    CheckMap { state: Slot, template: Operand, uses_names: Operand },
    /// Sets the variable to the next index and jumps, or goes on when there is none.
    StepMap { state: Slot, variable: Slot, target: Ip },
    /// `template` is `vapply()`'s, or NULL.
    Collect { state: Slot, from: Operand, template: Operand },
    EndMap { state: Slot, template: Operand, uses_names: Operand },
    /// Takes the result of the last of `mapply()`'s calls and makes the next, after which it runs again.
    StepZip,
    /// The same for the loop of purrr's maps.
    StepMapper,
    /// What is left of one of magrittr's pipes once its last stage has run.
    EndPipe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bracket {
    Single,
    Double,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Eq,
    Ne,
    Lt,
    Le,
    Ge,
    Gt,
}

impl Relation {
    /// The one that R writes so.
    pub fn named(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"==" => Self::Eq,
            b"!=" => Self::Ne,
            b"<" => Self::Lt,
            b"<=" => Self::Le,
            b">=" => Self::Ge,
            b">" => Self::Gt,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Power,
    Modulo,
    Quotient,
    And,
    Or,
    Colon,
    LogBase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Minus,
    Plus,
    Not,
    Sqrt,
    Exp,
    Log,
    /// An index into [`gnur::MATH1_FUNCTIONS`].
    Math(u8),
    SeqLen,
    SeqAlong,
    IsNull,
    IsLogical,
    IsInteger,
    IsDouble,
    IsComplex,
    IsCharacter,
    IsSymbol,
    IsObject,
}

impl Slot {
    /// The slots that come before the variables, for whoever runs the code.
    pub const RESERVED: u32 = 7;

    #[inline]
    pub fn after(self, count: u32) -> Self {
        Self(self.0 + count)
    }

    /// Which of the variables this is.
    #[inline]
    pub fn variable_index(self) -> usize {
        (self.0 - Self::RESERVED) as usize
    }

    #[inline]
    pub fn of_variable(index: usize) -> Self {
        Self(Self::RESERVED + index as u32)
    }
}

impl Operand {
    const CONSTANT: u32 = 1;
    const OWNED: u32 = 2;
    const KEEPS_MISSING: u32 = 4;
    const SHIFT: u32 = 4;

    #[inline]
    pub fn constant(index: Id) -> Self {
        Self(index << Self::SHIFT | Self::CONSTANT)
    }

    #[inline]
    pub fn borrowed(slot: Slot) -> Self {
        Self(slot.0 << Self::SHIFT)
    }

    #[inline]
    pub fn owned(slot: Slot) -> Self {
        Self(slot.0 << Self::SHIFT | Self::OWNED)
    }

    /// A variable that is a subscript, and so may be the empty argument.
    pub fn subscript(variable: Slot) -> Self {
        Self(variable.0 << Self::SHIFT | Self::KEEPS_MISSING)
    }

    pub fn keeps_missing(self) -> bool {
        self.0 & Self::KEEPS_MISSING != 0
    }

    #[inline]
    pub fn is_constant(self) -> bool {
        self.0 & Self::CONSTANT != 0
    }

    /// Whether the instruction uses the value up.
    #[inline]
    pub fn is_owned(self) -> bool {
        self.0 & Self::OWNED != 0
    }

    /// Among the constants or the slots.
    #[inline]
    pub fn index(self) -> usize {
        (self.0 >> Self::SHIFT) as usize
    }

    #[inline]
    pub fn slot(self) -> Slot {
        Slot(self.0 >> Self::SHIFT)
    }
}

impl Op {
    /// Where it may jump, unless it is a switch.
    pub fn target(mut self) -> Option<Ip> {
        self.target_mut().copied()
    }

    pub(crate) fn target_mut(&mut self) -> Option<&mut Ip> {
        match self {
            Self::Jump { target }
            | Self::JumpUnless { target, .. }
            | Self::Decide { target, .. }
            | Self::Checkpoint { target, .. }
            | Self::StepFor { target, .. }
            | Self::EnterLoop { target }
            | Self::Dispatch { target, .. }
            | Self::DispatchAssign { target, .. }
            | Self::StartAssign { target, .. }
            | Self::GuardBase { target, .. }
            | Self::SpecialIfObject { target, .. }
            | Self::StepMap { target, .. } => Some(target),
            _ => None,
        }
    }
}

impl fmt::Debug for Slot {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "s{}", self.0)
    }
}

impl fmt::Debug for Operand {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let prefix = match (self.is_constant(), self.is_owned()) {
            (true, _) => "k",
            (false, true) => "s",
            (false, false) => "&s",
        };
        write!(out, "{prefix}{}", self.index())
    }
}
