//! A sampling profiler. A thread counts ticks, and whenever the work changes hands, those so far are
//! put down to what has been running, and where. `Rprof()` reads R's contexts instead, so while it is on
//! every call has one.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::code::Unit;
use crate::report::operands::Operand;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Activity {
    Interpreter,
    Vm,
    Native,
    Primitive,
    Compiling,
    Collector,
}

/// One call of a function, and the place that it has reached.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Step {
    pub function: String,
    /// The class that the function is an S3 method for, if it was called as one.
    pub class: String,
    pub line: Option<i32>,
    pub code: String,
    /// The variable that the code there is slow for, if one stands out.
    pub operand: Operand,
    /// Whether the code there is a call of one of the user's functions.
    pub calls_users: bool,
    pub is_users: bool,
    /// Why the loop around the place is not native code, if that is known.
    pub obstacle: String,
    /// The functions that have been compiled into the native code there.
    pub inlined: String,
    /// Whether its loops ran on threads, or why not.
    pub threads: String,
}

/// What was running under which calls, outermost first, and for how many ticks.
pub type Samples = FxHashMap<(Activity, Vec<Step>), u32>;

const TICK: Duration = Duration::from_micros(500);

const ACTIVITIES: [Activity; 5] = [
    Activity::Interpreter,
    Activity::Vm,
    Activity::Native,
    Activity::Primitive,
    Activity::Compiling,
];

static ACTIVITY: AtomicU8 = AtomicU8::new(0);
/// The ticks that have yet to be put down, and how many of them fell in a collection.
static TICKS: AtomicU32 = AtomicU32::new(0);
static COLLECTING_TICKS: AtomicU32 = AtomicU32::new(0);
static IS_TICKING: AtomicBool = AtomicBool::new(false);
static IS_RPROF_ON: AtomicBool = AtomicBool::new(false);
static TIMES_CALLS_APART: AtomicBool = AtomicBool::new(false);

thread_local! {
    static PROFILE: RefCell<Option<(JoinHandle<()>, Samples)>> = const { RefCell::new(None) };
}

/// Gives false if a profile is being taken already, or no thread can be had.
pub fn start(allows_inlining: bool) -> bool {
    if IS_TICKING.swap(true, Relaxed) {
        return false;
    }
    let ticker = std::thread::Builder::new().spawn(|| {
        while IS_TICKING.load(Relaxed) {
            std::thread::sleep(TICK);
            COLLECTING_TICKS.fetch_add(is_collecting().into(), Relaxed);
            TICKS.fetch_add(1, Relaxed);
        }
    });
    IS_TICKING.store(ticker.is_ok(), Relaxed);
    TIMES_CALLS_APART.store(ticker.is_ok() && !allows_inlining, Relaxed);
    PROFILE.set(ticker.ok().map(|ticker| (ticker, Samples::default())));
    IS_TICKING.load(Relaxed)
}

/// R suspends interrupts while it collects, and otherwise only for moments.
fn is_collecting() -> bool {
    // SAFETY: It is an aligned integer that lasts, and any value that it has had will do.
    unsafe {
        std::sync::atomic::AtomicI32::from_ptr(&raw mut crate::r::ffi::R_interrupts_suspended)
    }
    .load(Relaxed)
        != 0
}

pub fn stop() -> Samples {
    IS_TICKING.store(false, Relaxed);
    TIMES_CALLS_APART.store(false, Relaxed);
    sample(None);
    let (ticker, samples) = PROFILE.take().unzip();
    ticker.map(JoinHandle::join);
    TICKS.store(0, Relaxed);
    samples.unwrap_or_default()
}

pub(crate) fn note_rprof(is_on: bool) {
    IS_RPROF_ON.store(is_on, Relaxed);
}

#[inline(always)]
pub(crate) fn is_rprof_on() -> bool {
    IS_RPROF_ON.load(Relaxed)
}

/// Whether native code must not run if it has other functions compiled into it.
#[inline(always)]
pub(crate) fn forbids_inlining() -> bool {
    is_rprof_on() || TIMES_CALLS_APART.load(Relaxed)
}

/// Notes that the work changes hands, and gives who had it.
#[inline(always)]
pub fn switch_to(activity: Activity) -> Activity {
    catch_up();
    let before = ACTIVITY.load(Relaxed);
    ACTIVITY.store(activity as u8, Relaxed);
    ACTIVITIES[usize::from(before)]
}

#[inline(always)]
pub fn during<T>(activity: Activity, work: impl FnOnce() -> T) -> T {
    let before = switch_to(activity);
    let result = work();
    switch_to(before);
    result
}

/// The same for R's work on one instruction of native code, which the VM's frames do not show.
#[inline(always)]
pub(crate) fn during_call<T>(place: (&Unit, usize), work: impl FnOnce() -> T) -> T {
    during(Activity::Primitive, || {
        let result = work();
        if is_behind() {
            sample(Some(place));
        }
        result
    })
}

/// Whoever is about to leave a place calls this.
#[inline(always)]
pub fn catch_up() {
    if is_behind() {
        sample(None);
    }
}

#[inline(always)]
pub fn is_behind() -> bool {
    TICKS.load(Relaxed) != 0
}

#[cold]
fn sample(place: Option<(&Unit, usize)>) {
    let ticks = TICKS.swap(0, Relaxed);
    let collecting = COLLECTING_TICKS.swap(0, Relaxed).min(ticks);
    let shares = [
        (
            ACTIVITIES[usize::from(ACTIVITY.load(Relaxed))],
            ticks - collecting,
        ),
        (Activity::Collector, collecting),
    ];
    PROFILE.with_borrow_mut(|profile| {
        let Some((_, samples)) = profile else { return };
        let mut steps = crate::vm::backtrace();
        steps.extend(place.map(|(unit, position)| Step {
            function: crate::report::function_name(unit),
            line: unit.line_at(position),
            code: crate::report::describe(unit, position),
            is_users: true,
            ..Step::default()
        }));
        for (activity, ticks) in shares.into_iter().filter(|share| share.1 > 0) {
            *samples.entry((activity, steps.clone())).or_default() += ticks;
        }
    });
}
