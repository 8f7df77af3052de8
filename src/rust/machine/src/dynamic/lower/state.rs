//! What the compiler knows of the machine at one point.

use native::Type as Ir;

use crate::dynamic::Packed;
use crate::dynamic::packed::Kind;
use crate::ops::r::NA_INTEGER;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Kinds(u8);

/// Where the machine is, and what a version of that block assumes.
#[derive(Clone)]
pub struct State {
    pub site: Site,
    /// The top of the stack, which is in registers. The rest is in memory.
    pub stack: Vec<Kind>,
    /// Each variable is in memory, and in a register too if its kind is known.
    pub variables: Vec<Option<Kind>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Site {
    pub at: usize,
    /// Where the inlined calls go on. The rest of the return stack is in memory.
    pub calls: Vec<u32>,
    /// The earliest instruction reached. Code that is entered at an inner loop finishes that pass
    /// of the outer loop in a copy, so that the loops proper are entered only at their heads.
    pub earliest: usize,
}

pub type Order = (usize, Vec<u32>);

impl Kind {
    const ALL: [Self; 4] = [Self::Double, Self::Integer, Self::Logical, Self::Other];

    /// The kind that native code can hold `value` as. There a logical or an integer is never `NA`.
    pub(super) fn of(value: Packed) -> Option<Self> {
        let is_missing =
            matches!(value.tag, Self::Logical | Self::Integer) && value.bits as i32 == NA_INTEGER;
        (!is_missing && !value.is_absent()).then_some(value.tag)
    }

    pub(super) fn in_register(self) -> Ir {
        match self {
            Self::Logical => Ir::Bool,
            _ => self.in_memory(),
        }
    }

    pub(super) fn in_memory(self) -> Ir {
        if self == Self::Double {
            Ir::F64
        } else {
            Ir::I32
        }
    }
}

impl Kinds {
    pub fn insert(&mut self, kind: Kind) {
        self.0 |= 1 << kind as u8;
    }

    /// The kinds to test an unknown value for. With no evidence, it is taken for a double.
    pub fn guesses(self) -> Vec<Kind> {
        let guesses = Kind::ALL
            .into_iter()
            .filter(|&kind| self.0 >> kind as u8 & 1 == 1);
        if self.0 == 0 {
            vec![Kind::Double]
        } else {
            guesses.collect()
        }
    }
}

impl FromIterator<Kind> for Kinds {
    fn from_iter<I: IntoIterator<Item = Kind>>(kinds: I) -> Self {
        let mut set = Self::default();
        kinds.into_iter().for_each(|kind| set.insert(kind));
        set
    }
}

impl State {
    /// Whether code written for this state is right for `other`, at the same site.
    pub fn covers(&self, other: &Self) -> bool {
        self.stack == other.stack
            && self
                .pairs(other)
                .all(|(ours, theirs)| ours.is_none() || ours == theirs)
    }

    /// Whether they differ only in how much they know.
    pub fn agrees_with(&self, other: &Self) -> bool {
        self.stack == other.stack
            && self
                .pairs(other)
                .all(|(ours, theirs)| ours.zip(theirs).is_none_or(|(a, b)| a == b))
    }

    /// Forgets what `other` does not know.
    pub fn weaken(&mut self, other: &Self) {
        for (ours, theirs) in self.variables.iter_mut().zip(&other.variables) {
            *ours = ours.filter(|_| ours == theirs);
        }
    }

    fn pairs(&self, other: &Self) -> impl Iterator<Item = (Option<Kind>, Option<Kind>)> {
        self.variables
            .iter()
            .copied()
            .zip(other.variables.iter().copied())
    }
}

impl Site {
    /// Sorts sites so that most are written after all that leads to them.
    pub fn order(&self) -> Order {
        let calls = self.calls.iter().map(|next| next - 1);
        (
            usize::MAX - self.earliest,
            calls.chain([self.at as u32]).collect(),
        )
    }
}
