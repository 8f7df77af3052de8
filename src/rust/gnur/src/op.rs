//! The types that the instruction table is written in, and the macro that expands it.

use std::fmt;

use once_cell::sync::Lazy;
use rustc_hash::FxHashMap;

use crate::{Instr, Op};

/// One row of the table.
#[derive(Debug)]
pub struct Info {
    pub name: &'static str,
    pub operands: &'static [Operand],
    pub effect: Effect,
    pub description: &'static str,
}

/// What an operand's word in the code means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// A constant: the stored expression, which errors show and methods take arguments from.
    Expr,
    /// A constant symbol.
    Symbol,
    /// Any constant.
    Constant,
    /// A constant that assembly gives as R code, which is not evaluated.
    Quoted,
    /// A constant: nested bytecode or an expression.
    Promise,
    /// A constant list: formals, body and perhaps a source reference.
    Closure,
    /// A constant character vector, or NULL.
    Names,
    /// A constant integer vector of positions whose last is the default, or NULL.
    Labels,
    /// A position in the code.
    Label,
    /// How many stack values the instruction takes, beyond its fixed ones.
    Count,
    /// Whether a loop context wraps a for loop.
    Flag,
    /// An index into [`crate::MATH1_FUNCTIONS`].
    Math1,
}

/// What an instruction does to the top of the stack.
#[derive(Debug)]
pub struct Effect {
    pub takes: &'static [Item],
    /// `None` if the next instruction is never reached from here.
    pub leaves: Option<&'static [Item]>,
    /// `None` if the instruction has no label.
    pub leaves_on_jump: Option<&'static [Item]>,
}

/// A pattern for stack slots in an [`Effect`]. Most stand for the [`crate::Slot`] of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    Value,
    /// As many values as the instruction's count.
    Values,
    Linked,
    /// As many linked values as the instruction's count.
    Linkeds,
    Frame,
    Subset,
    Subassign,
    /// Anything that collects arguments: a `Frame`, a `Subset` or a `Subassign`.
    Arguments,
    For,
    /// A `For`, or the context that wraps one.
    Loop,
    /// The kind of loop context that the instruction's flag names.
    Context,
    Assignment,
    SuperAssignment,
    Mark,
}

/// An index into a code object's constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConstId(pub u32);

/// A position in the code vector. The version is at 0 and the first instruction at 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pc(pub u32);

/// An operand that is one word of code. A negative word becomes too large to be in range.
pub trait Word: Copy {
    fn from_word(word: i32) -> Self;
    fn to_word(self) -> i32;
}

/// The most operands that any instruction has.
pub const MAX_OPERANDS: usize = 4;

impl Op {
    pub fn from_code(code: i32) -> Option<Op> {
        Op::ALL.get(usize::try_from(code).ok()?).copied()
    }

    /// The instruction with exactly this mnemonic, such as `LDCONST`.
    pub fn from_name(name: &str) -> Option<Op> {
        static BY_NAME: Lazy<FxHashMap<&str, Op>> =
            Lazy::new(|| Op::ALL.iter().map(|&op| (op.name(), op)).collect());
        BY_NAME.get(name).copied()
    }

    pub fn info(self) -> &'static Info {
        &crate::table::INFO[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.info().name
    }

    pub fn operands(self) -> &'static [Operand] {
        self.info().operands
    }

    /// The words that the opcode and its operands take up.
    pub fn width(self) -> u32 {
        1 + self.operands().len() as u32
    }

    pub fn falls_through(self) -> bool {
        self.info().effect.leaves.is_some()
    }

    /// Which operand is of this kind, if one is.
    pub fn position_of(self, kind: Operand) -> Option<usize> {
        self.operands().iter().position(|&found| found == kind)
    }
}

impl Operand {
    pub fn is_constant(self) -> bool {
        !matches!(self, Self::Label | Self::Count | Self::Flag | Self::Math1)
    }
}

impl<L: Word> Instr<L> {
    /// Each operand's kind and word.
    pub fn operands(self) -> impl Iterator<Item = (Operand, i32)> {
        self.op().operands().iter().copied().zip(self.words())
    }

    /// The first operand of this kind.
    pub fn operand<W: Word>(self, kind: Operand) -> Option<W> {
        let at = self.op().position_of(kind)?;
        Some(W::from_word(self.words()[at]))
    }

    /// The label operand. SWITCH has none: its labels are among the constants.
    pub fn target(self) -> Option<L> {
        self.operand(Operand::Label)
    }

    pub fn stored_expression(self) -> Option<ConstId> {
        self.operand(Operand::Expr)
    }

    /// The same instruction with its label, if it has one, passed through `convert`.
    pub fn map_target<M: Word>(self, convert: impl FnOnce(L) -> M) -> Instr<M> {
        let mut words = self.words();
        if let Some(at) = self.op().position_of(Operand::Label) {
            words[at] = convert(L::from_word(words[at])).to_word();
        }
        Instr::from_words(self.op(), &words)
    }
}

// `derive` cannot see through the macro that gives the fields their types.
impl<L: Copy> Copy for Instr<L> {}

impl<L: Copy> Clone for Instr<L> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<L: Word> PartialEq for Instr<L> {
    fn eq(&self, other: &Self) -> bool {
        self.op() == other.op() && self.words() == other.words()
    }
}

impl<L: Word> Eq for Instr<L> {}

impl<L: Word> fmt::Debug for Instr<L> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.op().name())?;
        self.operands()
            .try_for_each(|(_, word)| write!(out, " {word}"))
    }
}

impl ConstId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Pc {
    pub const ENTRY: Pc = Pc(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

macro_rules! word {
    ($type:ty, $wrap:expr, $unwrap:expr) => {
        impl $crate::op::Word for $type {
            fn from_word(word: i32) -> Self {
                $wrap(word as u32)
            }

            fn to_word(self) -> i32 {
                $unwrap(self) as i32
            }
        }
    };
}
pub(crate) use word;

word!(ConstId, ConstId, |id: ConstId| id.0);
word!(Pc, Pc, |pc: Pc| pc.0);
word!(u32, |count| count, |count| count);
word!(bool, |flag| flag != 0, |flag| flag);

macro_rules! instructions {
    (@type Label $label:ident) => { $label };
    (@type Count $label:ident) => { u32 };
    (@type Math1 $label:ident) => { u32 };
    (@type Flag $label:ident) => { bool };
    (@type $constant:ident $label:ident) => { ConstId };
    (@items $(stop)?) => { None };
    (@items [$($item:ident)*]) => { Some(&[$($item),*]) };
    ($(
        $code:literal $variant:ident $name:ident $({ $($field:ident: $kind:ident),* })?
        [$($takes:ident)*] -> $leaves:tt $(, jump $on_jump:tt)? $description:literal;
    )*) => {
        /// An opcode.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Op {
            $(#[doc = $description] $variant = $code,)*
        }

        /// An instruction with its operands. `L` is a position, or a builder's label.
        pub enum Instr<L = Pc> {
            $(#[doc = $description] $variant $({ $($field: instructions!(@type $kind L)),* })?,)*
        }

        pub(crate) static INFO: &[Info] = &[$(Info {
            name: stringify!($name),
            operands: &[$($(Operand::$kind),*)?],
            effect: Effect {
                takes: &[$($takes),*],
                leaves: instructions!(@items $leaves),
                leaves_on_jump: instructions!(@items $($on_jump)?),
            },
            description: $description,
        }),*];

        impl Op {
            /// In the order of their codes.
            pub const ALL: &[Op] = &[$(Op::$variant),*];
        }

        impl<L: Word> Instr<L> {
            /// Operands that `words` lacks are zero.
            pub fn from_words(op: Op, words: &[i32]) -> Self {
                let mut words = words.iter().copied();
                let mut next = || words.next().unwrap_or(0);
                match op {
                    $(Op::$variant => Self::$variant $({ $($field: Word::from_word(next())),* })?,)*
                }
            }

            pub fn op(self) -> Op {
                match self {
                    $(Self::$variant { .. } => Op::$variant,)*
                }
            }

            /// The operands, then zeros.
            pub fn words(self) -> [i32; $crate::op::MAX_OPERANDS] {
                match self {
                    $(Self::$variant $({ $($field),* })? => {
                        $crate::op::pad([$($($field.to_word()),*)?])
                    })*
                }
            }
        }
    };
}
pub(crate) use instructions;

pub(crate) fn pad<const N: usize>(words: [i32; N]) -> [i32; MAX_OPERANDS] {
    let mut padded = [0; MAX_OPERANDS];
    padded[..N].copy_from_slice(&words);
    padded
}
