//! The state of one run of native code, and the helpers that the code calls.
//!
//! R's variables are copied into [`Slot`]s on entry. Scalars go back only when R is about to look;
//! vectors are assigned at once, so their reference counts are always R's own. A variable that the
//! frame lacks is made only when R is about to look, and the run counts its reference. Values that only
//! native code holds are listed in `roots`, and shown to R's collector before it can run.

mod allocation;
pub mod attributes;
mod bindings;
pub mod calls;
mod generator;
pub mod heap;
pub mod lists;
mod parcels;
mod promises;
pub mod shapes;
mod slot;
pub mod sums;
mod workers;
mod wrappers;

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

pub use bindings::{assign_object, assign_variable, box_variable, place_of_owned};
pub use generator::start_drawing;
pub use promises::{Awaited, force_peeked, force_variable, peek_variable};
pub use slot::{MOST_TO_EXPAND, Slot};
pub use workers::Threads;

use crate::pools::pools;
use crate::r::{self, Attempt, Binding, ForState, Jump, Protected, Sexp, ffi, kind, layout};
use crate::types::tag;
use crate::version::{Version, Word};

pub const MAX_VARIABLES: usize = diagnostic::limits::JIT_VARIABLES.value;
pub const MAX_SPILL: usize = 1024;
pub const MAX_ROOTS: usize = 8192;
/// How many places may keep their latest results for reuse.
pub const MAX_RECYCLERS: usize = 512;
/// How many elements of a fused vector are handed to a helper at a time.
pub const BATCH: usize = 512;
/// The most elements that one operation may go through for an argument that R might never use.
pub const MOST_TO_WASTE: usize = 1 << 12;
/// How many objects a helper may [`Run::pin`].
const MAX_PINS: usize = 16;
/// How many vectors keep room that R's own would not have, and how many wrappers are watched.
const MAX_STRETCHED: usize = 32;
const MAX_WRAPPERS: usize = 64;

/// Where each part starts in the list that R's collector sees. The first place is free.
const PINS: usize = 1;
const STRETCHED: usize = PINS + MAX_PINS;
const WRAPPERS: usize = STRETCHED + MAX_STRETCHED;
const VARIABLES: usize = WRAPPERS + 2 * MAX_WRAPPERS;
const FORESEEN: usize = VARIABLES + 2 * MAX_VARIABLES;
const UNBOUND: usize = FORESEEN + MAX_VARIABLES;
const OWNED: usize = UNBOUND + MAX_VARIABLES;
const RECYCLED: usize = OWNED + MAX_VARIABLES;
const ROOTS: usize = RECYCLED + 2 * MAX_RECYCLERS;

/// R calls nest in native code to this depth. Past it R runs alone, and its stack goes as far as
/// it would without `jit()`.
const MAX_NESTING: usize = 24;
/// The C stack that native recursion leaves for helpers, and the most that it takes.
const STACK_RESERVE: usize = 128 << 10;
const MOST_STACK: usize = 4 << 20;

/// Generated code reads and writes the public fields.
#[repr(C)]
pub struct Run {
    pub context: native::Context,
    /// How many elements the root's `for` loop has taken.
    pub taken: i64,
    pub sequence: Slot,
    /// How often the root's loop has gone round, if the version `counts_rounds`.
    pub rounds: u64,
    /// How many more calls into R the root's loop may make before it goes back to its hook.
    pub calls_left: i64,
    /// What a helper or the whole run gives, and whether R would print it.
    pub result: Slot,
    pub is_visible: i64,
    /// The site of the guard that failed. If it tested a type, `result` has the value.
    pub failed_site: i64,
    /// Whether the random generator's state is in C, and newer than `.Random.seed`.
    pub is_drawing: i64,
    /// How many calls and promises R could nest. Past that, R finds out for itself.
    pub room: usize,
    /// A bit for each argument that the procedure that has just failed had used.
    pub used_arguments: u64,
    pub roots_used: usize,
    pub slots: [Slot; MAX_VARIABLES],
    /// Whether the code has used each variable that is foreseen.
    pub uses: [i64; MAX_VARIABLES],
    /// For each variable that is assigned in parts, whether its value is a promise's or an outer variable's.
    pub are_borrowed: [i64; MAX_VARIABLES],
    /// The operands of a helper, or the values of an exit.
    pub spill: [Slot; MAX_SPILL],
    /// A sum in long double that is under way, and the next numbers for it.
    pub carry: u128,
    pub batch: Batch,
    /// Part of the list of kept objects. Those at even indices are counted as references.
    pub roots: *mut Sexp,
    /// Whether the guard that failed did so for a reason that says nothing of the code.
    pub is_disturbed: bool,
    /// A trial sweeps at every allocation, which shows up any object that the code fails to hold.
    pub sweeps_always: bool,
    state: State,
}

/// Whole vectors of these are stored and loaded, and none should straddle two cache lines.
#[repr(C, align(64))]
pub struct Batch([f64; BATCH]);

struct State {
    version: *const Version,
    scopes: Vec<Sexp>,
    bindings: Vec<Option<Binding>>,
    /// Variables that the frame lacks, in the order that they were first assigned.
    unbound: Vec<usize>,
    /// Whether the run has the version's spare vectors, and whether the code has reached an ending.
    has_spares: bool,
    has_ended: bool,
    /// Whether the current helper has given R the variables.
    has_written: bool,
    for_state: Option<ForState>,
    /// A list that counts no references.
    kept: Protected,
    /// Looks to R's write barrier like an object that has just been made.
    newcomer: [u64; 8],
    /// The epoch of the pools in which the barrier was last told so.
    changed_in: Option<u64>,
    /// How many objects have been pinned: in all, before the latest helper, and of those let go.
    pins: usize,
    earlier_pins: usize,
    dropped_pins: usize,
    /// The exits taken, innermost first, and their values.
    exits: Vec<(usize, Vec<Slot>)>,
    jump: Option<Jump>,
    panic: Option<Box<dyn std::any::Any + Send>>,
    /// How many vectors have been stretched, and how many wrappers opened.
    stretched: usize,
    wrappers: usize,
    /// The promise that only R can force, if the code has stopped at one.
    awaited: Option<Awaited>,
    /// The message of an error that a poll has trapped.
    error: Option<Protected>,
    /// The latest promise that has been read without being forced, and its value.
    worked_out: Option<(Sexp, Protected)>,
    work: i64,
    /// The part of that which stands for the elements that algorithms have gone through.
    bulk: i64,
    /// `.Random.seed` before the first draw, where a restart may need it.
    first_seed: Option<Protected>,
    may_restart: bool,
    /// A key of a hash table is usually looked up several times in a row. This has the table and the
    /// variable, until either could be freed.
    latest_binding: Option<(Sexp, Binding)>,
}

thread_local! {
    /// Runs that are not in use, and how many are.
    static POOL: RefCell<(Vec<std::ptr::NonNull<Run>>, usize)> = const { RefCell::new((Vec::new(), 0)) };
}

impl Run {
    /// Lends `body` a run of `version`, unless too many are under way.
    #[inline]
    pub fn with<T>(
        version: &Version,
        body: impl FnOnce(&mut Run) -> Attempt<T>,
    ) -> Attempt<Option<T>> {
        let (spare, depth) = POOL.with_borrow_mut(|pool| (pool.0.pop(), pool.1));
        let mut run = match spare {
            Some(run) => run,
            None if depth >= MAX_NESTING => return Ok(None),
            None => {
                POOL.with_borrow_mut(|pool| pool.1 += 1);
                Self::make()?
            }
        };
        // SAFETY: The run came out of the pool, so nothing else uses it.
        let lent = unsafe { run.as_mut() };
        lent.state.version = version;
        pools().forget_young();
        let result = catch_unwind(AssertUnwindSafe(|| body(lent)));
        lent.finish();
        POOL.with_borrow_mut(|pool| pool.0.push(run));
        result
            .unwrap_or_else(|panic| resume_unwind(panic))
            .map(Some)
    }

    #[cold]
    fn make() -> Attempt<std::ptr::NonNull<Self>> {
        let kept = Protected::new(r::allocate(kind::LIST, ROOTS + MAX_ROOTS)?);
        kept.set_bits(layout::UNCOUNTED, layout::UNCOUNTED);
        let (mut run, roots) = (
            Box::<Self>::new_zeroed(),
            kept.data::<Sexp>().wrapping_add(ROOTS),
        );
        let state = State {
            version: std::ptr::null(),
            scopes: Vec::new(),
            bindings: Vec::new(),
            unbound: Vec::new(),
            has_spares: false,
            has_ended: false,
            has_written: false,
            for_state: None,
            kept,
            newcomer: [0; 8],
            changed_in: None,
            pins: 0,
            earlier_pins: 0,
            dropped_pins: 0,
            exits: Vec::new(),
            jump: None,
            panic: None,
            stretched: 0,
            wrappers: 0,
            awaited: None,
            error: None,
            worked_out: None,
            work: 0,
            bulk: 0,
            first_seed: None,
            may_restart: false,
            latest_binding: None,
        };
        // SAFETY: Every other field is numbers, for which zero is a value.
        unsafe {
            (&raw mut (*run.as_mut_ptr()).state).write(state);
            (*run.as_mut_ptr()).roots = roots;
            Ok(Box::leak(run.assume_init()).into())
        }
    }

    pub fn version<'a>(&self) -> &'a Version {
        // SAFETY: `with` borrows the version for as long as it lends the run.
        unsafe { &*self.state.version }
    }

    /// Gets ready, and gives whether the version suits the variables as they are.
    pub fn enter(
        &mut self,
        environment: Sexp,
        for_state: Option<ForState>,
        is_trial: bool,
    ) -> Attempt<bool> {
        let version = self.version();
        self.sweeps_always = is_trial;
        self.state.for_state = for_state;
        self.state.scopes.clear();
        self.state.scopes.push(environment);
        self.state.bindings.clear();
        self.state
            .bindings
            .resize(version.links.variables.len(), None);

        self.slots[..version.links.variables.len()].fill(Slot::default());
        self.sequence = Slot::default();
        self.roots_used = version.roots;
        let reserve = STACK_RESERVE + version.code.largest_frame();
        let Some(stack) = ffi::rbc_stack_left().checked_sub(reserve) else {
            return Ok(false);
        };
        self.context = native::Context::with_stack(stack.min(MOST_STACK));
        if !self.refresh(true)? {
            return Ok(false);
        }
        if let Some(for_state) = for_state {
            self.taken = for_state.position();
            self.sequence = Slot::of_sequence(for_state)?;
        }
        let suits = |ty: Option<crate::types::Ty>, slot: &Slot| {
            let tag = slot.tag & !tag::CHANGED;
            ty.is_none_or(|ty| ty.tag() == tag || ty.covers(tag))
        };
        let mut variables = version.links.variables.iter().zip(&self.slots);
        Ok(version.sequence == self.sequence.ty()
            && variables.all(|(v, slot)| suits(v.on_entry, slot)))
    }

    /// Runs the code, then gives R its variables. Gives the index of the ending that the code
    /// reached, or `None` if it took an exit. With `ends_call`, every ending returns from the function.
    pub fn execute(&mut self, may_restart: bool, ends_call: bool) -> Attempt<Option<usize>> {
        self.state.may_restart = may_restart;
        if let Some(constants) = self.version().recursive_constants {
            self.room = r::room_to_recurse(constants);
        }
        (self.state.work, self.state.bulk, self.rounds) = (0, 0, 0);
        (self.failed_site, self.is_disturbed) = (-1, false);
        self.borrow_spares();
        let mut ending = [0];
        // SAFETY: The code was compiled for this layout and for the links that `enter` checked.
        let ended = unsafe {
            self.version()
                .entry
                .run(std::ptr::from_mut(self).cast(), ending.as_mut_ptr())
        };
        self.refuel();
        self.state.has_ended = ended;
        if ended && ends_call {
            self.abandon_frame();
        }
        let written = self.write_back();
        if let Some(panic) = self.state.panic.take() {
            resume_unwind(panic);
        }
        if let Some(jump) = self.state.jump.take() {
            return Err(jump);
        }
        assert!(
            ended || self.failed_site >= 0,
            "a helper that cannot fail has failed"
        );
        written.map(|()| ended.then_some(ending[0] as usize))
    }

    /// Lets go of every object.
    fn finish(&mut self) {
        let kept = self.state.kept_objects();
        kept[ROOTS..][..self.roots_used]
            .iter()
            .step_by(2)
            .for_each(|root| root.release());
        while let Some(index) = self.state.unbound.pop() {
            self.count_for_unbound(index, Sexp::null());
        }
        self.give_up_room();
        self.return_spares();
        for (start, count) in self.parts_in_use() {
            kept[start..][..count].fill(Sexp::null());
        }
        (self.state.pins, self.state.wrappers) = (0, 0);
        (self.state.earlier_pins, self.state.dropped_pins) = (0, 0);
        pools().forget_young();
        self.state.exits.clear();
        (self.state.worked_out, self.state.awaited) = (None, None);
        (self.state.first_seed, self.state.error) = (None, None);
    }

    /// About how many passes of loops and calls of recursive functions the run has made.
    pub fn work(&self) -> u64 {
        self.state.work.max(0) as u64
    }

    /// The work that R would not do at the same speed.
    pub fn work_in_own_code(&self) -> u64 {
        (self.state.work - self.state.bulk).max(0) as u64
    }

    /// Counts an algorithm's work on this many elements.
    #[inline]
    pub fn spend(&mut self, elements: usize) {
        self.context.fuel -= (elements / 2) as i64;
        self.state.bulk += (elements / 2) as i64;
    }

    pub fn exits_taken(&self) -> usize {
        self.state.exits.len()
    }

    pub fn take_exits(&mut self) -> Vec<(usize, Vec<Slot>)> {
        std::mem::take(&mut self.state.exits)
    }

    pub fn take_error(&mut self) -> Option<Protected> {
        self.state.error.take()
    }

    /// Brings the next poll nearer, for a helper that does the work of many passes.
    #[inline]
    pub fn burn(&mut self, fuel: usize) {
        self.context.fuel -= fuel as i64;
        self.state.work -= fuel as i64;
    }

    fn refuel(&mut self) {
        self.state.work += native::Context::FULL_TANK - self.context.fuel;
        self.context.fuel = native::Context::FULL_TANK;
    }

    /// Runs the body of a helper. The result is zero if it gives `None`, and if R jumps or Rust
    /// panics. Generated code then leaves: R does the work, or the jump or the panic goes on.
    #[inline]
    pub fn helper<T: Default>(&mut self, body: impl FnOnce(&mut Self) -> Attempt<Option<T>>) -> T {
        // The latest pin may be the only hold on this helper's operand.
        self.state.earlier_pins = self.state.pins.saturating_sub(1);
        self.state.has_written = false;
        match catch_unwind(AssertUnwindSafe(|| body(self))) {
            Ok(Ok(result)) => result.unwrap_or_default(),
            Ok(Err(jump)) => {
                self.yield_variables();
                self.state.jump = Some(jump);
                T::default()
            }
            Err(panic) => {
                self.state.panic = Some(panic);
                T::default()
            }
        }
    }

    /// Answers a poll that is due, and gives whether the code may go on. An interrupt or a time limit is
    /// left for R to raise, so that handlers see every frame.
    pub fn poll(&mut self) -> Attempt<bool> {
        if self.context.fuel < 0 {
            self.refuel();
            self.protect();
            self.state.error = r::process_events()?;
            self.is_disturbed |= self.state.error.is_some();
        }
        self.is_disturbed |= r::is_interrupted();
        Ok(!self.is_disturbed)
    }
}

/// Records the exit whose values are in `spill`.
pub extern "C" fn take_exit(run: &mut Run, exit: usize) {
    let read = |word| match word {
        Word::Constant(constant) => constant,
        Word::Stored(place) => {
            let Slot { tag, bits, object } = run.spill[place / 3];
            [tag, bits, object][place % 3]
        }
    };
    let slots = run.version().exits[exit]
        .slots
        .iter()
        .map(|words| words.map(read));
    let slots = slots
        .map(|[tag, bits, object]| Slot { tag, bits, object })
        .collect();
    run.state.exits.push((exit, slots));
}

/// Code that is to be compiled again leaves at a poll too.
pub extern "C" fn poll(run: &mut Run) -> i64 {
    run.helper(|run| Ok((run.poll()? && !run.version().is_due_for_respeculation()).then_some(1)))
}
