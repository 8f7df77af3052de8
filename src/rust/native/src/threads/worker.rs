//! One thread's memory while it runs chunks, and the helpers that a worker's code calls.

use std::alloc::{self, Layout};
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::{Duration, Instant};

use super::ledger::read;
use super::plan::{ARENA_BYTES, Home, Merge, word};
use super::team::Job;
use crate::Context;
use crate::context::interrupt_flag;

/// The most words on one tape, and the most bytes that one chunk may save.
const LONGEST_TAPE: usize = 1 << 23;
const MOST_TO_SAVE: usize = 1 << 28;
const ARENA: Layout = match Layout::from_size_align(ARENA_BYTES, 64) {
    Ok(layout) => layout,
    Err(_) => unreachable!(),
};
/// How many lines the words ahead of the context take.
const PREAMBLE: usize = word::COUNT.div_ceil(8);

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u64; 8]);

#[derive(Default)]
pub struct Worker {
    /// The words, then the copy of the context.
    memory: Vec<Line>,
    /// Where the objects that a chunk makes lie, and how much of that they take.
    arena: Option<NonNull<u8>>,
    arena_used: usize,
    chunk: Chunk,
    job: Option<NonNull<Job<'static>>>,
    deadline: Option<Instant>,
}

/// Some passes, and all that they have done.
#[derive(Default)]
pub struct Chunk {
    pub passes: Range<u64>,
    pub has_ended: bool,
    /// What [`outside_window`] or [`aliased`] gave, if that is why it failed, or else zero.
    pub clash: i64,
    pub results: Vec<Result>,
    pub tape: Vec<u64>,
    /// How many of the tape's words are entries.
    pub taped: usize,
    pub parcel: Vec<u64>,
    pub fuel: i64,
    pub time: Duration,
    /// The memory that it may write in place, and the old contents of that.
    windows: Vec<Range<usize>>,
    saved: Vec<u8>,
}

/// What a chunk leaves in a carried value.
#[derive(Clone, Copy)]
pub struct Result {
    pub bits: u64,
    pub is_set: bool,
    /// Whether it is set to what the loop itself must make or count.
    pub is_object: bool,
}

impl Worker {
    /// # Safety
    /// `context` is the one that a worker's code has, and that code has called the caller.
    pub unsafe fn of<'a>(context: *mut Context) -> &'a mut Self {
        // SAFETY: `run` has put its own address there.
        unsafe { &mut *(*word_of(context, word::WORKER) as *mut Self) }
    }

    /// Bytes that only this chunk can see, and that last as long as it does. They are aligned to 16.
    pub fn allocate(&mut self, bytes: usize) -> Option<NonNull<u8>> {
        let start = self.arena_used;
        let end = start.checked_add(bytes).filter(|&end| end < ARENA_BYTES)?;
        self.arena_used = end.next_multiple_of(16);
        // SAFETY: That is within the arena.
        Some(unsafe { self.arena?.add(start) })
    }

    /// What the chunk leaves for [`Host::deliver`](super::Host::deliver), if it is committed.
    pub fn parcel(&mut self) -> &mut Vec<u64> {
        &mut self.chunk.parcel
    }

    pub fn is_private(&self, address: u64) -> bool {
        let is_within =
            |arena: NonNull<u8>| address.wrapping_sub(arena.as_ptr() as u64) < ARENA_BYTES as u64;
        self.arena.is_some_and(is_within)
    }

    /// Whether the loop writes the array that `address` is in.
    pub fn is_written(&mut self, address: u64) -> bool {
        (0..self.job().plan.effects.arrays.len()).any(|array| {
            let [start, bytes] = [0, 1].map(|part| *self.word(word::ARRAYS + 2 * array + part));
            address.wrapping_sub(start) < bytes
        })
    }

    /// Takes copies of what the job's chunks start from.
    pub(super) fn join(&mut self, job: &Job) {
        let bytes = job.host.context_bytes();
        let lines = self.memory.len().max(PREAMBLE + bytes.div_ceil(64));
        self.memory.resize(lines, Line([0; 8]));
        // SAFETY: The context has that size, and nothing changes it until the job is over.
        unsafe { std::ptr::copy(job.context.cast::<u8>(), self.context().cast(), bytes) };
        for (index, &value) in job.frame.iter().enumerate() {
            *self.word(word::FRAME + index) = value;
        }
        if job.plan.effects.has_private_objects && self.arena.is_none() {
            // SAFETY: The size is not zero.
            self.arena = NonNull::new(unsafe { alloc::alloc(ARENA) });
        }
        // Without an arena, no address is within its size of this.
        *self.word(word::ARENA) = self.arena.map_or(1 << 63, |arena| arena.as_ptr() as u64);
    }

    /// Runs the chunk's passes, in up to `stack` bytes and about `patience`.
    pub(super) fn run(
        &mut self,
        job: &Job,
        chunk: Chunk,
        stack: usize,
        patience: Duration,
    ) -> Chunk {
        let (effects, start) = (&job.plan.effects, Instant::now());
        (self.chunk, self.job) = (chunk, Some(NonNull::from(job).cast()));
        (self.arena_used, self.deadline) = (0, Some(start + patience));
        self.chunk.windows.clear();
        self.chunk.saved.clear();
        self.chunk.parcel.clear();
        self.chunk.fuel = 0;
        *self.word(word::START) = job.counter_at(self.chunk.passes.start) as u64;
        *self.word(word::END) = job.counter_at(self.chunk.passes.end) as u64;
        *self.word(word::CLASH) = 0;
        self.open_tape(0);
        (0..effects.marks).for_each(|mark| *self.word(word::MARKS + mark) = 0);

        let context = self.context();
        let stack = stack.saturating_sub(job.plan.code.largest_frame());
        // SAFETY: The context is a copy of one that the code was compiled for, behind its words.
        let (has_ended, fuel) = unsafe {
            *word_of(context, word::WORKER) = std::ptr::from_mut(self) as u64;
            context.write(Context {
                is_workers: true,
                ..Context::with_stack(stack)
            });
            let is_ready = !effects.has_private_objects || job.host.prepare(context);
            let has_ended = is_ready && job.plan.entry.run(context, &mut 0);
            (has_ended, (*context).fuel)
        };

        let mut chunk = std::mem::take(&mut self.chunk);
        chunk.results.clear();
        for carried in &effects.carried {
            let address = match carried.home {
                Home::Frame(index) => word_of(context, word::RESULTS + index).cast(),
                Home::Field(offset) => context.cast::<u8>().wrapping_offset(offset as isize),
            };
            // SAFETY: That is within this worker's memory.
            let bits = unsafe { read(address, carried.ty.bytes()) };
            let mut marks = carried.marks.iter();
            let is_set = marks.len() == 0 || marks.any(|mark| *self.word(word::MARKS + mark) != 0);
            let is_object = is_set && carried.merge == Merge::Object;
            chunk.results.push(Result {
                bits,
                is_set,
                is_object,
            });
        }
        chunk.taped =
            (*self.word(word::TAPE) as usize).wrapping_sub(chunk.tape.as_ptr() as usize) / 8;
        (chunk.has_ended, chunk.clash) = (has_ended, *self.word(word::CLASH) as i64);
        chunk.fuel += Context::FULL_TANK - fuel;
        chunk.time = start.elapsed();
        chunk
    }

    fn job<'a>(&self) -> &'a Job<'a> {
        // SAFETY: Helpers are called only within `run`, which borrows the job.
        unsafe { self.job.expect("a chunk is running").cast().as_ref() }
    }

    pub(super) fn context(&mut self) -> *mut Context {
        self.memory.as_mut_ptr().wrapping_add(PREAMBLE).cast()
    }

    fn word(&mut self, word: usize) -> &mut u64 {
        assert!(word < word::COUNT);
        // SAFETY: `join` has made room for the words.
        unsafe { &mut *word_of(self.context(), word) }
    }

    /// Gives the address after the first `used` words.
    fn open_tape(&mut self, used: usize) -> u64 {
        let room = self.chunk.tape.as_mut_ptr_range();
        let next = room.start.wrapping_add(used) as u64;
        *self.word(word::TAPE) = next;
        *self.word(word::TAPE + 1) = room.end as u64;
        next
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // SAFETY: It was allocated so, and no chunk is running.
        self.arena
            .inspect(|arena| unsafe { alloc::dealloc(arena.as_ptr(), ARENA) });
    }
}

impl Chunk {
    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        8 * (self.tape.len() + self.parcel.capacity())
            + self.saved.capacity()
            + 16 * self.windows.capacity()
    }

    /// Puts back what it has written in place.
    ///
    /// # Safety
    /// The arrays are alive, and no chunk is running.
    pub unsafe fn undo(&self) {
        let mut saved = self.saved.as_ptr();
        for window in &self.windows {
            // SAFETY: `own` has saved the windows one after another.
            unsafe {
                std::ptr::copy_nonoverlapping(saved, window.start as *mut u8, window.len());
                saved = saved.add(window.len());
            }
        }
    }
}

fn word_of(context: *mut Context, word: usize) -> *mut u64 {
    context.cast::<u64>().wrapping_sub(word + 1)
}

pub fn is_interrupted() -> bool {
    // SAFETY: The flag can always be read, and only a signal's handler writes it meanwhile.
    unsafe { AtomicI32::from_ptr(interrupt_flag()) }.load(Ordering::Relaxed) > 0
}

/// Gives whether the chunk is still wanted.
pub(crate) unsafe extern "C" fn poll(context: *mut Context) -> bool {
    // SAFETY: A worker's code passes its context, here and below.
    let (worker, fuel) = unsafe { (Worker::of(context), &mut (*context).fuel) };
    worker.chunk.fuel += Context::FULL_TANK - std::mem::replace(fuel, Context::FULL_TANK);
    worker.job().wants(worker.chunk.passes.start)
        && !is_interrupted()
        && Some(Instant::now()) < worker.deadline
}

/// Makes the tape longer, and gives where `next` has moved to, or zero.
pub(crate) unsafe extern "C" fn extend(context: *mut Context, next: usize) -> u64 {
    // SAFETY: See `poll`.
    let worker = unsafe { Worker::of(context) };
    let words = &mut worker.chunk.tape;
    let (used, more) = (
        (next - words.as_ptr() as usize) / 8,
        words.len().max(1 << 13),
    );
    if words.len() >= LONGEST_TAPE || words.try_reserve_exact(more).is_err() {
        return 0;
    }
    words.resize(words.len() + more, 0);
    worker.open_tape(used)
}

/// The clash of a pass that is about to leave its window in an array.
pub fn outside_window(array: usize) -> i64 {
    array as i64 + 1
}

/// The clash of one that is about to reach the array by another name.
pub fn aliased(array: usize) -> i64 {
    -outside_window(array)
}

/// Claims the chunk's windows in an array, and saves what they hold. Gives whether those of the job's
/// passes are apart. A pass's is at `origin + stride * counter`, and at every `period` unless that is zero.
pub(crate) unsafe extern "C" fn own(
    context: *mut Context,
    base: *const u8,
    bytes: i64,
    origin: i64,
    stride: i64,
    period: i64,
    saves: bool,
) -> bool {
    // SAFETY: See `poll`.
    let worker = unsafe { Worker::of(context) };
    let (
        job,
        Chunk {
            passes,
            windows,
            saved,
            ..
        },
    ) = (worker.job(), &mut worker.chunk);
    let [bytes, origin, stride, period] = [bytes, origin, stride, period].map(i128::from);
    let (width, period) = (stride.abs() * i128::from(job.step), period.abs());
    if width == 0 || width >= 1 << 48 || period != 0 && width * i128::from(job.passes) > period {
        return false;
    }
    let [first, last] = [passes.start, passes.end - 1]
        .map(|pass| origin + stride * i128::from(job.counter_at(pass)));
    let (mut low, width) = (first.min(last), (first - last).abs() + width);
    if period != 0 {
        low = low.rem_euclid(period) - period;
    }
    while saves && low < bytes {
        let [start, end] =
            [low, low + width].map(|end| base as usize + end.clamp(0, bytes) as usize);
        if saved.len() + (end - start) > MOST_TO_SAVE || saved.try_reserve(end - start).is_err() {
            return false;
        }
        // SAFETY: The window is within the array, and no other chunk writes it.
        saved.extend_from_slice(unsafe {
            std::slice::from_raw_parts(start as *const u8, end - start)
        });
        windows.push(start..end);
        low = if period == 0 { bytes } else { low + period };
    }
    true
}
