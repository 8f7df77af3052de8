//! Deals a loop's passes out in chunks, which get smaller towards the end so that uneven passes are
//! balanced. Whichever thread ends the earliest chunk commits those that are ready.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::Host;
use super::ledger::{Ledger, Outcome};
use super::plan::Plan;
use super::pool::{self, lock};
use super::worker::{Chunk, Worker, is_interrupted};
use crate::Context;

const CHUNK_NANOSECONDS: f64 = 150e3;
/// The last chunks are not made shorter than this.
const LEAST_NANOSECONDS: f64 = 3e3;
/// Chunks are a multiple of this where they can be, which suits vectors and cache lines.
const GROUP: u64 = 16;
/// How many chunks for each thread may wait for an earlier one.
const MOST_WAITING: usize = 48;
/// A chunk that takes this long, and far longer than it should, is left to the loop itself, which
/// lets its host attend to events and time limits.
const PATIENCE: Duration = Duration::from_secs(2);
/// The memory of this many chunks is kept for the next job.
const MOST_SPARES: usize = 8;
const LARGEST_SPARE: usize = 1 << 20;

thread_local! {
    static WORKER: RefCell<Worker> = RefCell::default();
    static SPARES: RefCell<Vec<Chunk>> = const { RefCell::new(Vec::new()) };
}

/// Some passes that are to be run on threads.
pub struct Order<'a> {
    pub plan: &'a Plan,
    pub host: &'a dyn Host,
    pub passes: u64,
    /// What each adds to the counter, which is the first word of the frame.
    pub step: i64,
    pub threads: usize,
    /// What a pass is expected to take. Without that, chunks are tiny.
    pub nanoseconds: Option<f64>,
}

pub struct Job<'a> {
    pub plan: &'a Plan,
    pub host: &'a dyn Host,
    pub context: *const Context,
    pub frame: Vec<u64>,
    pub passes: u64,
    pub step: i64,
    threads: usize,
    /// Chunks that start here or later will not count.
    cutoff: AtomicU64,
    queue: Mutex<Queue<'a>>,
}

// SAFETY: The context is only read while the job lasts.
unsafe impl Sync for Job<'_> {}

struct Queue<'a> {
    next: u64,
    nanoseconds: Option<f64>,
    /// Chunks that have run, by their first passes.
    waiting: BTreeMap<u64, Chunk>,
    spares: Vec<Chunk>,
    /// A thread takes it out to commit.
    ledger: Option<Ledger<'a>>,
}

/// # Safety
/// The frame and the context are those of the gate that the plan was made for, and the loop has at
/// least that many passes left, unless its own test says otherwise.
pub unsafe fn run(order: &Order, context: *mut Context, frame: &mut [u64]) -> Outcome {
    // SAFETY: The caller vouches for it.
    let (ledger, floor) = unsafe {
        (
            Ledger::new(order.plan, context, frame),
            (*context).stack_floor,
        )
    };
    let job = Job {
        plan: order.plan,
        host: order.host,
        context,
        frame: frame.to_vec(),
        passes: order.passes,
        step: order.step,
        threads: order.threads,
        cutoff: AtomicU64::new(order.passes),
        queue: Mutex::new(Queue {
            next: 0,
            nanoseconds: order.nanoseconds,
            waiting: BTreeMap::new(),
            spares: SPARES.take(),
            ledger: Some(ledger),
        }),
    };
    // No pass gets deeper than it could in the loop itself.
    let stack = (&raw const job as usize)
        .saturating_sub(floor)
        .min(pool::STACK_BYTES / 2);
    pool::run_with_helpers(order.threads, &|| {
        WORKER.with_borrow_mut(|worker| job.work(worker, stack))
    });

    let mut queue = lock(&job.queue);
    let mut ledger = queue.ledger.take().expect("no thread is committing");
    ledger
        .refused
        .extend(std::mem::take(&mut queue.waiting).into_values());
    // SAFETY: The threads have left the job.
    unsafe { ledger.close(context, frame) };
    let spares = queue.spares.drain(..).chain(ledger.spares);
    SPARES.set(
        spares
            .filter(|chunk| chunk.bytes() <= LARGEST_SPARE)
            .take(MOST_SPARES)
            .collect(),
    );
    ledger.outcome
}

impl Job<'_> {
    pub fn counter_at(&self, pass: u64) -> i64 {
        self.frame[0] as i64 + pass as i64 * self.step
    }

    pub fn wants(&self, pass: u64) -> bool {
        pass < self.cutoff.load(Ordering::Relaxed)
    }

    fn work(&self, worker: &mut Worker, stack: usize) {
        worker.join(self);
        while let Some((chunk, expected)) = self.take() {
            let chunk = worker.run(self, chunk, stack, PATIENCE + 20 * expected);
            if !chunk.has_ended {
                self.cutoff.fetch_min(chunk.passes.start, Ordering::Relaxed);
            }
            self.hand_in(chunk, worker);
        }
    }

    /// The next chunk, and how long it should take.
    fn take(&self) -> Option<(Chunk, Duration)> {
        let mut queue = loop {
            let queue = lock(&self.queue);
            if !self.wants(queue.next) || is_interrupted() {
                return None;
            }
            if queue.waiting.len() < MOST_WAITING * self.threads {
                break queue;
            }
            drop(queue);
            std::thread::yield_now();
        };
        let left = self.passes - queue.next;
        let share = left / (2 * self.threads as u64);
        let size = match queue.nanoseconds {
            None => 1 + queue.next % 3,
            Some(each) => match share.min((CHUNK_NANOSECONDS / each) as u64) {
                size if share >= 2 * GROUP && each < CHUNK_NANOSECONDS => {
                    size.max(1).next_multiple_of(GROUP)
                }
                size => size.max((LEAST_NANOSECONDS / each) as u64),
            },
        };
        let (mut chunk, size) = (queue.spares.pop().unwrap_or_default(), size.clamp(1, left));
        chunk.passes = queue.next..queue.next + size;
        queue.next += size;
        let expected = queue.nanoseconds.unwrap_or(0.0) * size as f64;
        Some((chunk, Duration::from_nanos(expected as u64)))
    }

    fn hand_in(&self, chunk: Chunk, worker: &mut Worker) {
        let mut queue = lock(&self.queue);
        if let Some(each) = queue.nanoseconds.as_mut().filter(|_| chunk.has_ended) {
            let latest =
                chunk.time.as_nanos() as f64 / (chunk.passes.end - chunk.passes.start) as f64;
            *each = latest.max(*each / 2.0).max(0.1);
        }
        queue.waiting.insert(chunk.passes.start, chunk);
        let Some(mut ledger) = queue.ledger.take() else {
            return;
        };
        while ledger.outcome.stop.is_none()
            && let Some(chunk) = queue.waiting.remove(&ledger.outcome.seen)
        {
            drop(queue);
            let start = Instant::now();
            // SAFETY: This thread's worker has joined the job, and is between chunks.
            unsafe { ledger.accept(chunk, worker.context()) };
            ledger.outcome.committing += start.elapsed();
            if ledger.outcome.stop.is_some() {
                self.cutoff.store(0, Ordering::Relaxed);
            }
            queue = lock(&self.queue);
            queue.spares.append(&mut ledger.spares);
        }
        queue.ledger = Some(ledger);
    }
}
