//! What a worker's code and the threads that run it agree on.

use crate::{AliasSet, Code, Entry, Type};

/// The words ahead of a worker's context, by their indices back from it.
pub mod word {
    pub const WORKER: usize = 0;
    pub const ARENA: usize = 1;
    /// The counter in the chunk's first pass, and after its last.
    pub const START: usize = 2;
    pub const END: usize = 3;
    /// Which array a pass was about to share with another, if that is why it failed.
    pub const CLASH: usize = 4;
    /// What takes the stores that are to have no effect.
    pub const NOWHERE: usize = 5;
    /// Where the tape's next entry goes, and where its room ends.
    pub const TAPE: usize = 6;
    /// The address and the size of each array that the loop writes.
    pub const ARRAYS: usize = TAPE + 2;
    /// Whether the chunk has been through each place that sets a value.
    pub const MARKS: usize = ARRAYS + 2 * super::MOST_ARRAYS;
    /// What the words of the frame are after the chunk, and a copy of the frame.
    pub const RESULTS: usize = MARKS + super::MOST_MARKS;
    pub const FRAME: usize = RESULTS + super::LARGEST_FRAME;
    pub const COUNT: usize = FRAME + super::LARGEST_FRAME;

    pub const fn offset(word: usize) -> i32 {
        -8 * (word as i32 + 1)
    }

    pub const fn at(offset: i32) -> usize {
        (-offset / 8 - 1) as usize
    }
}

pub const MOST_ARRAYS: usize = 16;
pub const MOST_MARKS: usize = 128;
pub const LARGEST_FRAME: usize = 192;
/// A thread's private objects lie in this many bytes.
pub const ARENA_BYTES: usize = 128 << 20;
/// An integer tally that is tested for overflow is below this size when a chunk starts.
pub const MODEST_TALLY: i64 = 1 << 30;

/// The alias sets of those words and of gates, of tapes, and of what a replay saves.
pub const WORDS: AliasSet = AliasSet::Fields(u32::MAX);
pub const TAPE: AliasSet = AliasSet::Elements(u32::MAX);
pub const UNDO: AliasSet = AliasSet::Elements(u32::MAX - 1);

/// A compiled worker and its replay.
pub struct Plan {
    pub entry: Entry,
    pub replay: Option<Entry>,
    pub code: Code,
    pub effects: Effects,
}

/// How a chunk's results are committed.
#[derive(Default)]
pub struct Effects {
    pub carried: Vec<Carried>,
    pub marks: usize,
    /// For each array that the loop writes, the field of the context by which the user would know it.
    pub arrays: Vec<Option<i32>>,
    /// The most words that the replay saves for one entry of the tape.
    pub undo_words: usize,
    pub has_private_objects: bool,
}

/// A value that lasts from pass to pass.
#[derive(Clone)]
pub struct Carried {
    pub home: Home,
    pub ty: Type,
    pub merge: Merge,
    /// The field of the context by which the user would know it.
    pub name: Option<i32>,
    /// A chunk has set it if it has any of these marks, or if there are none.
    pub marks: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Home {
    /// A word of the gate's frame.
    Frame(usize),
    Field(i32),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Merge {
    /// No pass reads what another has left, so the last chunk to set it wins.
    Latest,
    /// The same for an object that is counted, which only the loop itself can set.
    Object,
    /// Passes read it, so a chunk that changes it is the last to count.
    Steady,
    /// Passes only add whole numbers to it, so each chunk has a total of its own.
    Tally { is_bounded: bool },
    /// A copy of the tally with this index.
    Mirror(usize),
    /// The replay works it out.
    Ordered,
}
