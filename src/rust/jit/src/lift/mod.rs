//! From bytecode to the IR.
//!
//! The lifter runs the bytecode with types in place of values, and writes the IR for each
//! instruction as it goes. Promises and the user's functions are lifted where they would run.
//!
//! Two rules keep it exact. A guard that fails goes back to the latest *checkpoint*, from which R
//! carries on, so each effect must be followed by a new checkpoint before the next guard. And an
//! operation that cannot be lifted says so before it has any effect, so that R can be given it.

mod ahead;
mod callees;
mod calls;
mod delegate;
mod dispatch;
mod dots;
mod exits;
mod finishing;
mod flow;
mod foreign;
mod formal;
mod fusion;
mod guards;
mod guesses;
mod indirect;
mod instances;
mod iteration;
mod locals;
mod loops;
mod mapping;
pub mod matching;
mod memory;
mod narrowing;
mod order;
mod parts;
mod places;
mod procedures;
mod reasons;
mod samples;
mod short;
mod slots;
mod specials;
mod step;
mod value;
mod variables;
mod variants;
mod vectors;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use native::{Builder, Module, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

pub use calls::Invocation;
pub use dispatch::implicit_classes;
pub use finishing::Lifted;
pub use fusion::{At, Layout, Shifted, Speculation, Stream};
pub use iteration::first_item;
pub use mapping::{Collection, Mapping};
use memory::first_root;
pub use memory::{Memory, field};
pub use short::SHORT;
pub use value::Val;

use crate::code::Unit;
use crate::frames::{Activation, Entry, Role, Scope};
use crate::links::{Assumption, Links, Search};
use crate::r::{Attempt, ForState, Jump, Protected, Sexp};
use crate::region::{Region, RegionKind};
use crate::run::Slot;
use crate::types::{Ty, Variants};
use crate::version::{Ending, Exit, Profile, Site};

pub type Lift<T> = Result<T, Stop>;

/// Why lifting did not go on.
pub enum Stop {
    /// The path has ended: it jumped, returned or left for R.
    Ended,
    /// The operation is not covered for these types. The text, if any, says why in the user's terms.
    Unsupported(String),
    /// R must do something here that needs the frames, so the outermost call must be a real one.
    NeedsFrame(String),
    /// The region cannot be compiled.
    Refused(String),
    /// A type has yet to be seen, and the profile `needs_every_type`.
    Unobserved,
    Jump(Jump),
}

pub struct Lifter {
    pub b: Builder,
    pub state: State,
    region: &'static Region,
    profile: Profile,
    links: Links,
    /// The scopes' environments as they are now, from which types are guessed.
    scopes: Vec<Sexp>,
    sequence: Option<Slot>,
    plan: Plan,
    draft: Draft,
    frame: FrameLayout,
    /// One for each activation.
    flows: Vec<flow::Flow>,
}

/// What is known at a point in the code.
#[derive(Clone)]
pub struct State {
    pub activations: Vec<Activation<Val>>,
    /// The real variables whose values are in registers as well as in their slots.
    cache: FxHashMap<usize, Val>,
    /// Those that have been assigned since they were loaded, so that their slots say so already.
    tagged: u128,
    /// Those that are known not to be unforced promises, or to have been marked as used.
    forced: Rc<FxHashSet<usize>>,
    /// Whether R would print the latest value: 0 or 1.
    pub visible: Value,
    checkpoint: Option<Rc<guards::Checkpoint>>,
    /// Set while R could not resume, so that there must be no new checkpoint.
    is_sealed: bool,
    /// While code that R might skip is lifted: how many activations there were before it.
    speculating_above: Option<usize>,
    /// How many temporary roots are in use.
    temporaries: usize,
    /// The path is known to be taken, whatever the branches before the edge with this number.
    trusted_since: u32,
    /// Whether the current procedure may have changed something outside itself.
    has_acted: bool,
    /// Whether the path has a value whose type is still being observed.
    is_provisional: bool,
}

/// What one draft finds out for the next. Lifting is repeated until nothing here changes.
#[derive(Default)]
struct Plan {
    loops: FxHashMap<u64, loops::LoopPlan>,
    procedures: Vec<procedures::Procedure>,
    /// The real variables that procedures assign, or `None` for any other effect of theirs.
    procedure_effects: FxHashSet<Option<usize>>,
    /// What the results of each call such as `sapply()` are collected as.
    collected: FxHashMap<u64, crate::types::Element>,
    procedures_have_roots: bool,
    /// Whether native code changes an environment that it has as a value, and whether procedures do.
    changes_environments: bool,
    procedures_change_environments: bool,
    /// The names of variables that a callee may change before it uses the argument that names them.
    rebound: FxHashSet<Sexp>,
    /// The further arguments of calls such as `sapply()` that may go unused, by call and place.
    optional_extras: FxHashSet<(u64, usize)>,
    /// The names of functions that the code itself may redefine.
    volatile: FxHashSet<Sexp>,
    /// The variables by name and environment, and the type that each is expected to have.
    variables: FxHashMap<(Sexp, Option<Sexp>), usize>,
    guesses: FxHashMap<usize, Ty>,
    /// Where in the log each variable was first assigned, if that part has been kept.
    first_writes: FxHashMap<usize, usize>,
    /// For each variable, its environment as things are now, and one way to reach it.
    owners: Vec<(Option<Sexp>, Search)>,
    /// The variables that are sometimes a vector and sometimes a scalar or a range.
    mixed: FxHashSet<usize>,
    has_changed: bool,
}

/// What one lifting of the region makes.
#[derive(Default)]
struct Draft {
    module: Module,
    sites: Vec<Site>,
    exits: Vec<Exit>,
    endings: Vec<Ending>,
    recyclers: usize,
    root_count: usize,
    /// Whether the code at hand runs inside a closure that is not the user's.
    is_foreign: bool,
    /// Shortened again when a piece of code is abandoned.
    log: Vec<Note>,
    /// The examples that have been made for guessing types from.
    samples: Vec<Protected>,
    requests: Vec<delegate::Request>,
    pure_requests: Vec<delegate::PureRequest>,
    declarations: FxHashMap<usize, native::Declaration>,
    undefined: Vec<usize>,
    /// Procedures whose results have turned out wider, and whether they may be invisible.
    learned: Vec<(usize, Ty, bool)>,
    edge_count: u32,
    instructions: usize,
    /// Tells the copies of a peeled loop apart.
    salt: u64,
    loop_depth: u32,
    /// How many of those loops are being lifted for their first pass alone.
    peeling: u32,
    counts_rounds: bool,
    /// The frame that alone can see the target of the current assignment, if there is one.
    owner: Option<u64>,
    /// The block that the current instruction's guards fail to.
    failure: Option<native::Block>,
    /// Set while an argument is worked out ahead of time: each real variable that it has read, and
    /// whether that was a promise.
    peeks: Option<Vec<(usize, native::Variable)>>,
    /// Whether those must keep their values through whatever the code goes on to assign.
    peeks_must_last: bool,
    /// Set while an argument that R might never use is worked out.
    is_frugal: bool,
}

/// Something that the code that is kept relies on or does.
enum Note {
    Reaches(usize, Search),
    ReadsThrough(usize),
    Reads(Option<usize>),
    Loads(usize, Ty),
    Enters(usize, Ty),
    Writes(usize, Ty),
    Updates(usize),
    /// It assigns a variable of this name from outside the code of the variable's own function.
    Rebinds(Sexp),
    /// The variable of this name has this type, for the report.
    Has(Sexp, Ty),
    Assumes(Assumption),
    /// On most passes, R or a procedure may change any variable.
    Forgets,
    /// A closure that is not the user's calls one that is.
    CallsBack,
    /// It has R run a routine that the library has no row for.
    CallsRoutine,
    /// It calls a procedure.
    Recurses,
    /// It changes something that R can see, other than by drawing or by assigning a variable.
    Acts,
    /// It may force a real promise, which can read any variable.
    Forces,
    /// It may force a promise whose code it has lifted, or whose value it has foreseen.
    Uses,
    /// It may read a real one, unless that depends on a variable which the code assigns.
    Peeks,
    /// It does work whose cost depends on the data.
    Labours,
    /// It does something else that may be slower than R, and counts that as it does a call into R.
    PaysToll,
    /// A path ends here, and R does the rest.
    Traps,
    Covers(&'static Region, String),
    Leaves(&'static Unit, usize, String),
    /// Nanoseconds that R would take, and that native code saves.
    Saves(i64, i64),
    IsProvisional,
    /// A path ends for want of a type.
    AwaitsType,
}

/// The IR function that is being written.
struct FrameLayout {
    /// The procedure, unless this is the region itself.
    procedure: Option<usize>,
    /// The address of the function's first root, and that of its callees'.
    roots: Value,
    callee_roots: native::Variable,
    /// The site of the guard that has failed, and the block that stores it.
    failed_site: native::Variable,
    failing: Option<native::Block>,
    /// Once a procedure has returned, a bit for each argument that it has used.
    used_arguments: Option<Value>,
    root_pairs: FxHashMap<(u64, usize), usize>,
    /// Whether it sets a root anywhere but on a cold path.
    has_hot_roots: bool,
    integers: FxHashMap<i64, Value>,
    /// By the tag of a value of any type, the types that its variable is known to have.
    variants: FxHashMap<Value, Variants>,
    /// The same for the closures that it has been.
    closures: FxHashMap<Value, crate::feedback::Callees>,
    fusion: fusion::Fusion,
    shorts: short::Shorts,
    /// Each number whose remainder has been compared with something, and the divisor.
    remainders: Vec<[Val; 2]>,
}

const MAX_PASSES: usize = 24;

/// Compiles a region for the values in `environment`, or says why not. `None` asks to see more types.
pub fn lift(
    region: &'static Region,
    environment: Sexp,
    for_state: Option<ForState>,
    mut profile: Profile,
) -> Attempt<Option<Result<Lifted, String>>> {
    let trial = region.unit.family.trial.as_ref();
    profile.has_long_vectors |= trial.is_some_and(|trial| trial.has_long_vectors);
    if let Some(name) = region.unit.needs_own_context {
        return Ok(Some(Err(format!("it calls {}()", name.name()))));
    }
    let sequence = for_state.map(Slot::of_sequence).transpose()?;
    let lifted = catch_unwind(AssertUnwindSafe(|| {
        Lifter::new(region, environment, sequence, profile).run()
    }));
    match lifted
        .unwrap_or_else(|_| Err(Stop::Refused("rbc has a bug here; please report it".into())))
    {
        Ok(lifted) => Ok(Some(Ok(lifted))),
        Err(Stop::Jump(jump)) => Err(jump),
        Err(Stop::Unobserved) => Ok(None),
        Err(Stop::Unsupported(reason) | Stop::NeedsFrame(reason) | Stop::Refused(reason)) => {
            Ok(Some(Err(reason)))
        }
        Err(Stop::Ended) => Ok(Some(Err("machine code covers none of it".into()))),
    }
}

impl Lifter {
    fn new(
        region: &'static Region,
        environment: Sexp,
        sequence: Option<Slot>,
        profile: Profile,
    ) -> Self {
        let mut b = Builder::new(&Module::default().declare(&[], &[]));
        Self {
            state: State::new(&mut b),
            frame: FrameLayout::new(&mut b, None),
            b,
            region,
            profile,
            links: Links::of_root(),
            scopes: vec![environment],
            sequence,
            plan: Plan::default(),
            draft: Draft::default(),
            flows: Vec::new(),
        }
    }

    fn run(mut self) -> Lift<Lifted> {
        for _ in 0..MAX_PASSES {
            self.draft = Draft::default();
            self.plan.has_changed = false;
            self.plan.guesses.clear();
            let entry = self.draft.module.declare(&[], &[Type::I64]);
            self.define(&entry, None, Self::lift_region)?;
            while let Some(procedure) = self.draft.undefined.pop() {
                self.define_procedure(procedure)?;
            }
            self.learn_results();
            self.find_volatile_functions();
            if !self.plan.has_changed {
                return self.finish(entry.id);
            }
        }
        Err(Stop::Refused("its types do not settle".into()))
    }

    /// Writes one function of the IR.
    fn define(
        &mut self,
        declaration: &native::Declaration,
        procedure: Option<usize>,
        body: impl FnOnce(&mut Self) -> Lift<()>,
    ) -> Lift<()> {
        self.b = Builder::new(declaration);
        self.state = State::new(&mut self.b);
        self.frame = FrameLayout::new(&mut self.b, procedure);
        self.flows.clear();
        // How many roots the function needs is known only at the end.
        let (prologue, start) = (self.b.current(), self.b.block());
        self.b.switch_to(start);
        let outcome = loops::ignore_end(body(self)).and_then(|()| self.fill_gaps());
        self.b.switch_to(prologue);
        self.reserve_roots()?;
        self.b.jump(start);
        let empty = Builder::new(declaration);
        self.draft
            .module
            .define(std::mem::replace(&mut self.b, empty));
        outcome
    }

    fn lift_region(&mut self) -> Lift<()> {
        let region = self.region;
        self.activate(region.unit, Role::Root, Scope::Real(0), 0);
        self.top_mut().position = region.header;
        self.checkpoint()?;
        match region
            .unit
            .loops
            .iter()
            .find(|l| region.is_loop_at(l.header))
        {
            Some(own) => {
                if own.is_for() {
                    self.enter_root_for()?;
                }
                self.lift_loop(own)?;
            }
            None => {
                self.count_pass(region);
                if self.walk(region.range.clone(), true)? {
                    self.return_from_region()?;
                }
                self.note_coverage(region, 0);
            }
        }
        self.leave_region()
    }

    /// A function that is looked up once on entry must not be one that the code assigns.
    fn find_volatile_functions(&mut self) {
        let assumed = self.draft.log.iter().filter_map(|note| match note {
            Note::Assumes(assumption) => Some(assumption.name()),
            _ => None,
        });
        let assumed: FxHashSet<_> = assumed.collect();
        for note in &self.draft.log {
            if let &Note::Writes(index, ty) = note
                && assumed.contains(&self.links.variables[index].name)
                && (!self.links.variables[index].is_local || ty.may_be_function())
            {
                self.plan.has_changed |=
                    self.plan.volatile.insert(self.links.variables[index].name);
            }
        }
    }

    pub fn top(&self) -> &Activation<Val> {
        self.state.activations.last().expect("code is running")
    }

    pub fn top_mut(&mut self) -> &mut Activation<Val> {
        self.state.activations.last_mut().expect("code is running")
    }

    fn activate(&mut self, unit: &'static Unit, role: Role, scope: Scope, context: u64) {
        let (stack, locals) = (Vec::new(), Vec::new());
        self.state.activations.push(Activation {
            unit,
            position: 0,
            role,
            scope,
            context,
            stack,
            locals,
        });
        self.flows.push(flow::Flow::new(self.state.temporaries));
    }

    pub(super) fn push(&mut self, value: Val) {
        // R has no quick way with a scalar that has a name.
        if value.name().is_some() {
            self.saves(60, 60);
        }
        self.top_mut().stack.push(Entry::Value(value));
    }

    fn pop(&mut self) -> Lift<Val> {
        match self.top().stack.last() {
            Some(&Entry::Value(value)) => {
                self.top_mut().stack.pop();
                Ok(value)
            }
            _ => Err(Stop::Refused("it uses values from outside the loop".into())),
        }
    }

    /// The operation of the instruction this many after the current one.
    pub fn op_ahead(&self, distance: usize) -> Option<gnur::Op> {
        let (unit, position) = (self.top().unit, self.top().position + distance);
        (position < unit.length()).then(|| unit.at(position).op())
    }

    pub fn remainders(&mut self) -> &mut Vec<[Val; 2]> {
        &mut self.frame.remainders
    }

    /// Counts R's time for what has just been lifted, and how much of it is saved, in nanoseconds.
    pub fn saves(&mut self, r_time: i64, saved: i64) {
        let inner_loops = self
            .draft
            .loop_depth
            .saturating_sub((self.region.kind == RegionKind::Loop).into());
        let is_repeated = self.frame.procedure.is_some();
        let weight = 8i64.pow(inner_loops.min(3) + u32::from(is_repeated));
        match self.draft.log.last_mut() {
            Some(Note::Saves(time, gain)) if saved == r_time && r_time < 10 => {
                (*time, *gain) = (*time + r_time * weight, *gain + saved * weight);
            }
            _ => self
                .draft
                .log
                .push(Note::Saves(r_time * weight, saved * weight)),
        }
    }
}

impl State {
    fn new(b: &mut Builder) -> Self {
        Self {
            activations: Vec::new(),
            cache: FxHashMap::default(),
            tagged: 0,
            forced: Rc::default(),
            visible: b.i64(1),
            checkpoint: None,
            is_sealed: false,
            speculating_above: None,
            temporaries: 0,
            trusted_since: 0,
            has_acted: false,
            is_provisional: false,
        }
    }
}

impl FrameLayout {
    fn new(b: &mut Builder, procedure: Option<usize>) -> Self {
        Self {
            procedure,
            roots: if procedure.is_some() {
                b.param(0)
            } else {
                first_root(b)
            },
            callee_roots: b.variable(Type::I64),
            failed_site: b.variable(Type::I64),
            failing: None,
            used_arguments: None,
            root_pairs: FxHashMap::default(),
            has_hot_roots: false,
            integers: FxHashMap::default(),
            variants: FxHashMap::default(),
            closures: FxHashMap::default(),
            fusion: fusion::Fusion::default(),
            shorts: short::Shorts::default(),
            remainders: Vec::new(),
        }
    }
}

impl From<Jump> for Stop {
    fn from(jump: Jump) -> Self {
        Self::Jump(jump)
    }
}

/// Declines an operation for its operands' types. The report then names the call and the types.
pub fn unsupported<T>() -> Lift<T> {
    Err(Stop::Unsupported(String::new()))
}

/// A key made of a context and a number.
fn mix(context: u64, number: usize) -> u64 {
    (context.rotate_left(23) ^ (number as u64 + 1)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
