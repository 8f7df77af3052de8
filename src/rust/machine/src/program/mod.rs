//! A verified program, and the parts that it is made of.

mod builder;
mod constant;
mod source_map;
mod types;

use std::ops::Range;

use diagnostic::{Error, Result};

pub use builder::Builder;
pub use constant::{Constant, Scalar};
pub use source_map::{Position, SourceMap};
pub(crate) use types::ArrayTypes;
pub use types::{
    ArrayType, Declarations, Function, Global, Import, Place, Root, Step, Struct, Type, Variable,
};

use crate::instruction::Numbered;
use crate::verify::{self, StackEffects, Typing};
use crate::{Instruction, dynamic, typed};

/// Code that has passed the verifier. [`Builder`] makes one.
pub struct Program {
    pub(crate) parts: Parts,
    typing: Option<Typing>,
    pub(crate) typed: typed::Cache,
    pub(crate) dynamic: dynamic::Cache,
}

/// What a program holds, verified or not.
#[derive(Clone, Debug, Default)]
pub(crate) struct Parts {
    pub code: Vec<Instruction>,
    pub constants: Vec<Constant>,
    pub declarations: Declarations,
    /// Where each function's code starts. It ends where the next one's starts.
    pub entries: Vec<u32>,
    pub places: Vec<Place>,
    pub switches: Vec<Cases>,
    pub source_map: SourceMap,
}

/// The values that a `switch` tests for, which are distinct, and where each goes.
pub type Cases = Vec<(i64, Label)>;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $name {
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Numbered for $name {
            fn number(self) -> u32 {
                self.0
            }

            fn from_number(number: u32) -> Option<Self> {
                Some(Self(number))
            }
        }
    )*};
}

ids! {
    /// In a [`Program`], the index of an instruction, or the code's length for its end. In a
    /// [`Builder`], a name for a position that is yet to be known.
    Label,
    ConstantId, PlaceId, SwitchId, SourceId,
    ClassId, StructId, ArrayId, GlobalId, LocalId, ImportId, FunctionId
}

impl FunctionId {
    pub const TOP_LEVEL: Self = Self(0);
}

impl Program {
    pub(crate) fn verify(mut parts: Parts) -> Result<Self> {
        parts.entries.resize(parts.declarations.functions.len(), 0);
        let typing = verify::check(&parts)?;
        Ok(Self {
            parts,
            typing,
            typed: typed::Cache::default(),
            dynamic: dynamic::Cache::default(),
        })
    }

    pub fn code(&self) -> &[Instruction] {
        &self.parts.code
    }

    pub fn constants(&self) -> &[Constant] {
        &self.parts.constants
    }

    /// The variable that a `load` or a `store` names.
    pub fn name(&self, name: ConstantId) -> &str {
        self.parts.constants[name.index()]
            .as_str()
            .unwrap_or_default()
    }

    /// Whether it works on typed values, rather than R's.
    pub fn is_typed(&self) -> bool {
        self.parts.is_typed()
    }

    pub fn declarations(&self) -> &Declarations {
        &self.parts.declarations
    }

    pub fn source_map(&self) -> &SourceMap {
        &self.parts.source_map
    }

    /// The instructions of a typed program's function.
    pub fn body(&self, function: FunctionId) -> Range<usize> {
        self.parts.body(function)
    }

    /// The function of a typed program that holds instruction `at`.
    pub fn function_at(&self, at: usize) -> FunctionId {
        FunctionId(
            self.parts
                .entries
                .partition_point(|&entry| entry as usize <= at) as u32
                - 1,
        )
    }

    /// The variable that a typed instruction changes, in whole or in part.
    pub fn written_variable(&self, instruction: Instruction) -> Option<Root> {
        use Instruction::{Columns, Get, Length};
        let place = instruction
            .place()
            .filter(|_| !matches!(instruction, Get(_) | Length(_) | Columns(_)))?;
        Some(self.parts.places[place.index()].root)
    }

    /// Where instruction `at` may jump, or the subroutine that it calls.
    pub fn targets(&self, at: usize) -> impl Iterator<Item = Label> {
        self.parts.targets(self.parts.code[at])
    }

    /// The instructions among `code` that can run, in a typed program.
    pub(crate) fn reachable(&self, code: Range<usize>) -> impl Iterator<Item = usize> {
        code.filter(|&at| self.typing().effects[at].is_some())
    }

    #[inline]
    pub(crate) fn typing(&self) -> &Typing {
        self.typing.as_ref().expect("the program is typed")
    }

    /// How deep the stack is at each instruction of a program on R's values. An error says where
    /// the depth varies, or where the stack would run out.
    pub fn stack_effects(&self) -> Result<StackEffects> {
        StackEffects::of(&self.parts, 0)
    }
}

impl Parts {
    pub fn is_typed(&self) -> bool {
        !self.declarations.functions.is_empty()
    }

    pub fn body(&self, function: FunctionId) -> Range<usize> {
        let next = self.entries.get(function.index() + 1);
        self.entries[function.index()] as usize..next.map_or(self.code.len(), |&at| at as usize)
    }

    pub fn targets(&self, instruction: Instruction) -> impl Iterator<Item = Label> {
        let cases: &[_] = match instruction {
            Instruction::Switch(cases) => &self.switches[cases.index()],
            _ => &[],
        };
        instruction
            .target()
            .into_iter()
            .chain(cases.iter().map(|case| case.1))
    }

    /// Points `error` at the source of instruction `at`, or failing that at its number.
    pub fn blame(&self, error: Error, at: usize) -> Error {
        match self.source_map.locate(at) {
            Some(location) => error.at_location(location),
            None => error.note(format!("at instruction {}", at + 1)),
        }
    }
}
