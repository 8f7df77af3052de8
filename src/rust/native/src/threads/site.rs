//! What answers a loop's gate.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::pace::{Pace, Step};
use super::plan::Plan;
use super::pool::lock;
use super::team::{self, Order};
use super::{Host, Obstacle, PASSES, Parallelism, SHARED_NANOSECONDS};
use crate::Context;
use crate::optimiser::parallel::{self, Outline};

/// A worker is compiled once the loop has taken, or will take, several times as long as that does.
const PRICE: f64 = 3e6;
const PRICE_OF_AN_OPERATION: f64 = 15e3;
/// With one thread, the loop runs for this long before it asks again.
const TIME_ALONE: f64 = 20e6;
/// How often passes may clash over an array before they stop writing any in place.
const MOST_CLASHES: u32 = 2;
const MOST_THREADS: usize = 256;

/// What a gate is given if it is not to call again in this run of the loop.
const NEVER: i64 = i64::MAX;
/// What it is given if its function is to fail.
pub const FAILED: i64 = i64::MIN;

pub struct Site {
    /// How far the counter may go, in runs of the loop that do not call the gate.
    pub credit: AtomicI64,
    /// The counter, the other parameters of the loop's header that change, and what it takes from outside.
    pub frame: Box<[AtomicU64]>,
    label: u64,
    outline: Outline,
    host: Arc<dyn Host>,
    is_eager: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    plan: Option<Plan>,
    is_refused: bool,
    /// Whether the host could not take what the last round has made.
    has_failed: bool,
    clashes: u32,
    pace: Pace,
    threads: usize,
    /// The counter at the start of this run of the loop.
    first: i64,
    /// When the stint that is under way began, and the counter at its start and at its end.
    stint: Option<(Instant, i64, i64)>,
}

impl Site {
    pub fn new(label: u64, outline: Outline, host: Arc<dyn Host>) -> Self {
        let (mut state, is_eager) = (State::default(), host.is_eager());
        state.pace.debt = PRICE + PRICE_OF_AN_OPERATION * outline.size as f64;
        Self {
            credit: AtomicI64::new(0),
            frame: outline.names.iter().map(|_| AtomicU64::new(0)).collect(),
            label,
            outline,
            host,
            is_eager,
            state: Mutex::new(state),
        }
    }

    /// Runs what passes it should, and gives how many the loop is then to run before it calls again.
    unsafe fn visit(
        &self,
        state: &mut State,
        context: *mut Context,
        counter: &mut i64,
        end: i64,
    ) -> Option<u64> {
        let step = self.outline.step;
        while !state.is_refused {
            let left = (end.saturating_sub(*counter).max(0) as u64).div_ceil(step as u64);
            let done = (counter.saturating_sub(state.first) / step).max(0) as u64;
            let next = match left {
                2.. if self.is_eager => Step::Round(left),
                _ => state.pace.next(done, left, state.threads as u64),
            };
            let passes = match next {
                Step::Stint(passes) => return Some(passes),
                Step::Round(passes) => passes,
                Step::Leave(passes) => {
                    if !self.is_eager {
                        self.credit
                            .store((passes as i64).saturating_mul(step), Relaxed);
                    }
                    return None;
                }
            };
            state.threads = self.host.threads().clamp(1, MOST_THREADS);
            if state.threads == 1 {
                state.pace.debt = TIME_ALONE;
                state.pace.is_alone = true;
                return (!self.is_eager).then_some(1);
            }
            state.pace.is_alone = false;
            // SAFETY: The caller is the gate.
            let (committed, seen) = unsafe { self.round(state, context, passes) };
            if state.has_failed {
                return None;
            }
            *counter += committed as i64 * step;
            self.frame[0].store(*counter as u64, Relaxed);
            // SAFETY: As above.
            let must_poll = unsafe { (*context).fuel < 0 } && left > committed;
            if seen > committed || committed == 0 || must_poll {
                return Some(seen.saturating_sub(committed).max(1));
            }
        }
        self.credit.store(i64::MAX, Relaxed);
        None
    }

    /// Gives how many passes are done, and how many the loop must have made before the next round.
    unsafe fn round(&self, state: &mut State, context: *mut Context, passes: u64) -> (u64, u64) {
        let mut frame: Vec<_> = self.frame.iter().map(|word| word.load(Relaxed)).collect();
        if state.plan.is_none() {
            match self.compile(state.clashes < MOST_CLASHES) {
                Ok(plan) => state.plan = Some(plan),
                Err(obstacle) => {
                    state.is_refused = true;
                    let obstacle = Some(obstacle.named(&*self.host));
                    self.host.report(Parallelism {
                        label: self.label,
                        obstacle,
                        ..Parallelism::default()
                    });
                }
            }
        }
        let Some(plan) = &state.plan else {
            return (0, 0);
        };
        let order = Order {
            plan,
            host: &*self.host,
            passes,
            step: self.outline.step,
            threads: state.threads,
            nanoseconds: (!self.is_eager).then_some(state.pace.each.max(0.1)),
        };
        let start = Instant::now();
        // SAFETY: The caller is the gate.
        let mut outcome = unsafe { team::run(&order, context, &mut frame) };
        let shared_until = start.elapsed();
        // SAFETY: See above.
        let deliver = |parcel: Vec<u64>| unsafe { self.host.deliver(context, &parcel) };
        state.has_failed = !outcome.parcels.drain(..).all(deliver);
        let time = start.elapsed();
        outcome.committing += time - shared_until;
        // SAFETY: See above.
        unsafe { (*context).fuel -= outcome.fuel };
        for (word, value) in self.frame.iter().zip(frame) {
            word.store(value, Relaxed);
        }

        let [nanoseconds, work] = [time, outcome.work].map(|time| time.as_nanos() as f64);
        let is_gain = state
            .pace
            .note_round(nanoseconds, outcome.committed, work, outcome.fuel);
        PASSES.fetch_add(outcome.committed, Relaxed);
        let shared = time.saturating_sub(outcome.committing);
        SHARED_NANOSECONDS.fetch_add(shared.as_nanos() as u64, Relaxed);
        if outcome.has_strayed {
            state.clashes += 1;
            state.plan.take_if(|_| state.clashes == MOST_CLASHES);
        }
        let stop = outcome
            .stop
            .or((!self.is_eager).then_some(Obstacle::NoGain));
        let stop = stop.filter(|_| !is_gain);
        self.host.report(Parallelism {
            label: self.label,
            passes: outcome.committed,
            threads: state.threads,
            seconds: time.as_secs_f64(),
            serial_seconds: outcome.committing.as_secs_f64(),
            obstacle: stop.map(|obstacle| obstacle.named(&*self.host)),
        });
        (outcome.committed, outcome.seen)
    }

    /// On a thread of its own, since the loop may be near the end of its stack.
    fn compile(&self, may_own: bool) -> Result<Plan, Obstacle<i32>> {
        let (outline, host) = (&self.outline, &*self.host);
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(super::pool::STACK_BYTES);
            let thread =
                thread.spawn_scoped(scope, || parallel::compile_worker(outline, host, may_own));
            thread
                .ok()
                .and_then(|thread| thread.join().ok())
                .unwrap_or(Err(Obstacle::TooLarge))
        })
    }
}

/// Is called when the loop has stopped short of `end`. Leaves in the frame what to go on with, and
/// gives the counter at which to stop next.
pub unsafe extern "C" fn gate(context: *mut Context, site: &Site, end: i64) -> i64 {
    let visit = || {
        let state = &mut *lock(&site.state);
        let (step, mut counter) = (site.outline.step, site.frame[0].load(Relaxed) as i64);
        let has_ended = |stint: &(_, i64, i64)| stint.2 == counter;
        let stint = state.stint.take();
        if let Some((start, from, _)) = stint.filter(has_ended) {
            let passes = (counter.saturating_sub(from) / step).max(0) as u64;
            state
                .pace
                .note_stint(start.elapsed().as_nanos() as f64, passes);
        } else {
            state.first = counter;
            if let Some(runs) = state.pace.start_run(stint.is_some() && !site.is_eager) {
                let credit = end
                    .saturating_sub(counter)
                    .max(1)
                    .saturating_mul(runs as i64);
                site.credit.store(credit, Relaxed);
                return None;
            }
        }
        site.credit.store(0, Relaxed);
        let end = end.min((1 << site.outline.counter_bits) - 1 - step);
        let passes = match counter {
            ..0 => Some(counter.unsigned_abs().div_ceil(step as u64).min(1 << 32)),
            // SAFETY: This is the gate.
            _ => unsafe { site.visit(state, context, &mut counter, end) },
        };
        if std::mem::take(&mut state.has_failed) {
            return Some(FAILED);
        }
        let until = counter.saturating_add((passes? as i64).saturating_mul(step));
        state.stint = Some((Instant::now(), counter, until));
        Some(until)
    };
    // Half a round cannot be made sense of, and no panic may cross generated code.
    let until = catch_unwind(AssertUnwindSafe(visit)).unwrap_or_else(|_| std::process::abort());
    until.unwrap_or(NEVER)
}
