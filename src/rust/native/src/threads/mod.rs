//! Runs the passes of a loop on several threads, with the results of one.
//!
//! A loop that qualifies has a *gate*, a cold call that its `site` answers. That times the loop, and
//! once it is worth it has `optimiser::parallel` make a *worker*: a copy of the loop's hot path that
//! runs a *chunk* of passes and changes nothing that cannot be taken back. A `team` of threads runs
//! chunks, and a `ledger` commits them in order. At the first that has failed the rest are undone,
//! and the loop itself goes on from there, so whatever is unusual happens as it always does.

mod ledger;
mod pace;
pub(crate) mod plan;
mod pool;
pub(crate) mod site;
mod team;
pub(crate) mod worker;

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::{AliasSet, Context, Helper};
pub(crate) use pool::{lock, run_with_helpers, spawn};
pub use worker::Worker;

/// What a front end says of its code, so that its loops may run on threads.
///
/// Each thread has a copy of the context, whose fields are at multiples of eight bytes.
/// [`Effect::Pure`](crate::Effect::Pure) helpers are called from any thread.
pub trait Host: Send + Sync {
    /// The size of the struct that starts with the [`Context`].
    fn context_bytes(&self) -> usize;

    /// How far ahead of an array's elements the address of the array may be.
    fn header_bytes(&self) -> u32 {
        0
    }

    fn role(&self, _alias_set: AliasSet) -> Role {
        Role::Data
    }

    /// Whether nothing reads this part of the context but the pass that has written it.
    fn is_scratch(&self, _offset: i32) -> bool {
        false
    }

    /// What a worker calls in place of `helper`, given those arguments that are constants.
    fn stand_in(&self, _helper: Helper, _constants: &[Option<i64>]) -> Option<StandIn> {
        None
    }

    /// Gets a copy of the context ready for a chunk that makes objects, and gives whether it could.
    ///
    /// # Safety
    /// `context` is a [`Worker`]'s.
    unsafe fn prepare(&self, _context: *mut Context) -> bool {
        true
    }

    /// Takes, on the loop's own thread, what committed chunks have put in their [`Worker::parcel`]s.
    /// If it gives false, the loop's function fails.
    ///
    /// # Safety
    /// `context` is the loop's.
    unsafe fn deliver(&self, _context: *mut Context, _parcel: &[u64]) -> bool {
        true
    }

    /// The user's name for the variable at an offset in the context.
    fn name(&self, _offset: i32) -> Option<String> {
        None
    }

    /// Hears of each loop that cannot use threads, and of each round of one that does.
    fn report(&self, _news: Parallelism) {}

    fn threads(&self) -> usize {
        count()
    }

    /// For tests: every loop that can use threads does so at once, whatever that costs.
    fn is_eager(&self) -> bool {
        is_eager()
    }
}

/// What a worker does with some memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It holds what the loop computes.
    Data,
    /// The same, where the old contents do not matter.
    Fresh,
    /// It holds no elements of arrays, and a worker drops its stores there.
    Needless,
    /// It holds reference counts, which a worker changes only in the objects that it has made.
    Counts,
}

pub struct StandIn {
    /// It touches no array that [`Worker::is_written`], unless its effect is only to read.
    pub function: *const (),
    /// Whether it may call [`Worker::allocate`].
    pub allocates: bool,
    /// The bytes of the context, if any, for a variable that it gives an object.
    pub assigns: Option<Range<i32>>,
}

/// Why a loop's passes run one after another.
#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle<Name = String> {
    /// A pass reads what an earlier one leaves in a variable or an array.
    Dependency(Option<Name>),
    /// It does something that only the main thread may.
    Helper,
    /// Passes take their cold paths too often, or leave the loop.
    Detours,
    Uncounted,
    /// Its passes do too little, or threads have been timed and were no faster.
    NoGain,
    TooLarge,
}

/// What has become of a loop, or of one round of it.
#[derive(Clone, Debug, Default)]
pub struct Parallelism {
    /// What [`Builder::label_loop`](crate::Builder::label_loop) was given, or zero.
    pub label: u64,
    /// How many passes have run on threads, and how many threads they had.
    pub passes: u64,
    pub threads: usize,
    /// The time that those took, and the time spent committing them, which one thread does at a time.
    pub seconds: f64,
    pub serial_seconds: f64,
    pub obstacle: Option<Obstacle>,
}

static THREADS: OnceLock<fn() -> usize> = OnceLock::new();
static IS_EAGER: AtomicBool = AtomicBool::new(false);
static PASSES: AtomicU64 = AtomicU64::new(0);
static SHARED_NANOSECONDS: AtomicU64 = AtomicU64::new(0);

/// `threads` is asked how many threads a loop may use, each time that one is about to.
pub fn count_threads_with(threads: fn() -> usize) {
    _ = THREADS.set(threads);
}

/// Sets [`Host::is_eager`] for the code that is compiled from now on.
pub fn set_eager(is_eager: bool) {
    IS_EAGER.store(is_eager, Relaxed);
}

pub fn is_eager() -> bool {
    IS_EAGER.load(Relaxed)
}

/// How many passes of all loops have run on threads.
pub fn passes() -> u64 {
    PASSES.load(Relaxed)
}

/// The time that those have taken, but for what one thread had to do at a time.
pub fn shared_seconds() -> f64 {
    SHARED_NANOSECONDS.load(Relaxed) as f64 / 1e9
}

impl Obstacle<i32> {
    pub(crate) fn named(self, host: &dyn Host) -> Obstacle {
        match self {
            Self::Dependency(offset) => {
                Obstacle::Dependency(offset.and_then(|offset| host.name(offset)))
            }
            Self::Helper => Obstacle::Helper,
            Self::Detours => Obstacle::Detours,
            Self::Uncounted => Obstacle::Uncounted,
            Self::NoGain => Obstacle::NoGain,
            Self::TooLarge => Obstacle::TooLarge,
        }
    }
}

/// How many threads the process may keep busy.
pub fn count() -> usize {
    THREADS.get().map_or(1, |threads| threads())
}
