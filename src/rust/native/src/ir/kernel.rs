//! A loop whose passes are independent, as straight code on lanes.

use super::{Op, Type};

/// It runs whole vectors of passes, from pass 0, and gives how many passes it has run.
///
/// Its first argument is the number of passes, less a vector, and is not negative. A vector in which
/// any pass fails a guard is left undone, so the stores and what is kept come last.
#[derive(Clone, Debug, Default)]
pub struct Kernel {
    /// Each with the type of one lane. A step's operands are the indices of earlier steps.
    pub steps: Vec<(Lanewise, Type)>,
    pub arguments: usize,
}

#[derive(Clone, Debug)]
pub enum Lanewise {
    Constant(i64),
    /// A `Bool` is passed as an `I64` of all ones or all zeros.
    Argument(usize),
    /// The number of each lane's pass.
    Pass,
    /// An element for each pass, the first of them at an offset from an argument.
    Load(usize, i32),
    /// The one element there, which no store reaches.
    LoadOne(usize, i32),
    Compute(Op, Vec<usize>),
    /// The kernel stops unless every lane has this value.
    Guard(usize, bool),
    /// Like `Load`, with the step that gives the elements.
    Store(usize, i32, usize),
    /// Lanes that start as this argument, and keep their values from one vector to the next.
    Total(usize),
    /// Gives a `Total` the lanes of the second step. They are all available to [`Op::Kept`].
    Update(usize, usize),
    /// Makes the lanes available to [`Op::Kept`].
    Keep(usize),
}

impl Kernel {
    /// The size of a vector.
    pub const BYTES: u32 = 32;

    /// How many passes fill a vector of its largest type.
    pub fn lanes(&self) -> u32 {
        let sizes = self.steps.iter().map(|(_, ty)| ty.bytes());
        Self::BYTES / sizes.fold(4, u32::max)
    }
}

/// A kernel as machine code, which may be placed anywhere.
#[derive(Clone, Debug)]
pub struct KernelCode {
    pub bytes: Vec<u8>,
    pub entry: usize,
    /// The size of the block of memory that it works in, and the offset there of each vector that is kept.
    pub block_bytes: u32,
    pub kept: Vec<i32>,
}
