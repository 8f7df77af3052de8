//! Stack code as the optimiser sees it: the machine's instructions, with constants and places
//! written out, so that only those that survive reach the program's lists.

use diagnostic::Span;
use machine::{Cases, Instruction, Label, LocalId, Place, Root, Scalar};

/// The code of one function.
#[derive(Default)]
pub struct Body {
    pub lines: Vec<Line>,
    /// Labels count from 0 in each function.
    pub label_count: usize,
    /// What the optimiser did, each with the number of the statement that it concerns.
    pub notes: Vec<(u32, String)>,
}

#[derive(Clone, Debug)]
pub struct Line {
    pub op: Op,
    pub span: Span,
    pub statement: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    Const(Scalar),
    Access(Access, Place),
    /// An instruction whose operands need no list.
    Plain(Instruction),
    Switch(Cases),
    Trap(Box<str>),
    Label(Label),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Access {
    Get,
    Take,
    Length,
    Columns,
    Set,
    SetConst(Box<Scalar>),
    MoveFrom(Root),
    Increment(Box<Scalar>),
}

impl Op {
    /// Where it may jump.
    pub fn targets(&self) -> impl Iterator<Item = Label> {
        let (single, cases) = match self {
            Self::Plain(instruction) => (instruction.target(), &[][..]),
            Self::Switch(cases) => (None, &cases[..]),
            _ => (None, &[][..]),
        };
        single.into_iter().chain(cases.iter().map(|case| case.1))
    }

    pub fn retarget(&mut self, mut new: impl FnMut(Label) -> Label) {
        let change = |label: &mut Label| *label = new(*label);
        match self {
            Self::Plain(instruction) => instruction.target_mut().into_iter().for_each(change),
            Self::Switch(cases) => cases.iter_mut().map(|case| &mut case.1).for_each(change),
            _ => {}
        }
    }

    pub fn falls_through(&self) -> bool {
        match self {
            Self::Plain(instruction) => instruction.falls_through(),
            Self::Trap(_) => false,
            _ => true,
        }
    }

    /// The variable, if this is `access` to the whole of one.
    pub fn whole(&self, access: &Access) -> Option<Root> {
        match self {
            Self::Access(found, place) if found == access && place.path.is_empty() => {
                Some(place.root)
            }
            _ => None,
        }
    }

    /// The variable that it reads or writes, in whole or in part.
    pub fn root(&self) -> Option<Root> {
        match self {
            Self::Access(_, place) => Some(place.root),
            _ => None,
        }
    }

    pub fn local(&self) -> Option<LocalId> {
        match self.root()? {
            Root::Local(local) => Some(local),
            Root::Global(_) => None,
        }
    }

    /// Whether it may run code that reads or writes globals. A linked function may call back.
    pub fn is_call(&self) -> bool {
        use Instruction::{CallFunction, CallLinked};
        matches!(self, Self::Plain(CallFunction(_) | CallLinked(_)))
    }
}

impl Access {
    pub fn writes(&self) -> bool {
        !matches!(self, Self::Get | Self::Length | Self::Columns)
    }
}
