//! A region's machine code for one set of types, and what running it has shown.

use std::cell::{Cell, RefCell};
use std::time::Instant;

use gnur::Instr;
use rustc_hash::FxHashMap;

use crate::code::{Snippet, Unit};
use crate::feedback::have_one_source;
use crate::frames::{Activation, Route, Scope};
use crate::links::Links;
use crate::r::{self, Attempt, Protected, Sexp, kind};
use crate::report::Coverage;
use crate::resume::{Loan, Sequel, Stopped};
use crate::run::calls::PureCall;
use crate::run::heap::Spares;
use crate::run::{Run, Slot, take_exit};
use crate::types::{Ty, Variants, tag};

pub struct Version {
    pub code: native::Code,
    pub entry: native::Entry,
    pub links: Links,
    /// The type of what the root's `for` loop runs over.
    pub sequence: Option<Ty>,
    pub roots: usize,
    pub recyclers: usize,
    pub spares: Option<Spares>,
    /// The most constants that any of its recursive functions has, if there are any.
    pub recursive_constants: Option<usize>,
    pub snippets: Vec<Snippet>,
    pub pure_calls: Vec<PureCall>,
    pub sites: Vec<Site>,
    pub exits: Vec<Exit>,
    pub endings: Vec<Ending>,
    /// About how many nanoseconds a pass saves.
    pub gain: i64,
    /// Whether it changes nothing that R can see but the random generator's state.
    pub is_restartable: bool,
    /// Whether the root's loop counts its passes, since neither its sequence nor its work shows them.
    pub counts_rounds: bool,
    /// Whether the root is one of the recursive functions.
    pub is_recursive: bool,
    pub coverage: Coverage,
    pub profile: RefCell<Profile>,
    pub failures: RefCell<FxHashMap<usize, Failures>>,
    /// Whether a guard has failed that the next version would do without.
    pub has_learned: Cell<bool>,
    pub work: Cell<u64>,
    pub calls_into_r: Cell<u64>,
    pub compiled_at: Instant,
}

/// A way for the code to finish in good order.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Jump(usize),
    Result,
}

/// A state that R can carry on from. Its first value says whether R's result would print.
pub struct Exit {
    pub activations: Vec<Activation<usize>>,
    pub slots: Vec<[Word; 3]>,
    /// The vectors that have yet to be made: each one's slot, which has its names, and its elements' slots.
    pub vectors: Vec<(usize, std::ops::Range<usize>)>,
}

/// One word of an exit's value.
#[derive(Clone, Copy)]
pub enum Word {
    Constant(u64),
    /// By its place among the words of the run's `spill`.
    Stored(usize),
}

/// A reason to take an exit.
pub struct Site {
    pub key: SiteKey,
    pub unit: &'static Unit,
    pub position: usize,
    pub test: Test,
    /// The variable that it tests, which need not be the instruction's own.
    pub variable: Option<Sexp>,
    /// The exit whose values it leaves in `spill`. A procedure takes its own.
    pub exit: Option<usize>,
    /// What the code there allows for.
    pub generality: Generality,
}

/// Names an instruction at one place in the calls, from one compilation to the next.
pub type SiteKey = u64;

#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    /// The operands were not of the usual sort.
    Operands,
    /// A value did not have this type.
    Type(Ty),
    /// A value of any type had none of the [`Variants`].
    Variant,
    /// A double that looked like a count was not a modest whole number.
    Whole,
    /// A vector was too long to go through without a poll.
    Short,
    /// A vector that was short had another length, or other names.
    Shape,
    /// The instruction reads an argument that only R can work out, with every frame in place.
    Unforced,
    /// Enough values have been seen here to compile for their type.
    Observed,
    /// The instruction was left out, as it might never be reached, for this reason.
    Unreached(String),
    /// R must take over from here whatever happens, for this reason.
    Always(String),
    /// An interrupt, deep recursion or a redefined function: nothing to compile differently for.
    Event,
}

/// What earlier versions have learned.
#[derive(Clone, Default)]
pub struct Profile {
    pub sites: FxHashMap<SiteKey, Feedback>,
    /// Whether a promise has turned up that could not be read on entry.
    pub has_hard_promises: bool,
    /// Whether loops over the elements of vectors poll, and temporaries are let go of at once.
    pub has_long_vectors: bool,
    /// Whether a short vector has turned out to have another shape, so that none is expected.
    pub has_varying_shapes: bool,
    /// Whether to give up at a value whose type is not known, since the VM can show it for less.
    pub needs_every_type: bool,
    pub respeculations: crate::respeculation::Respeculations,
}

#[derive(Clone, Copy, Default)]
pub struct Feedback {
    /// Whether a double that was taken to be whole has not been.
    pub has_fractions: bool,
    pub generality: Generality,
    pub is_reached: bool,
    /// For an instruction that has been respeculated, the passes between failures that make exits the
    /// cheaper way.
    pub tolerable_gap: Option<u64>,
    pub seen: Option<Ty>,
    /// How often `seen` has been replaced by an unrelated type.
    pub changes: u8,
    /// The type that `seen` has last replaced.
    pub replaced: Option<Ty>,
    /// The closure that was seen, if one was.
    pub closure: Option<r::Weak>,
    pub variants: Variants,
    /// The types that it has given in turn, once `seen` is any type.
    pub results: Variants,
}

/// How much an instruction's code allows for. Each step is slower and fails less.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Generality {
    /// No NA, and indices in range.
    #[default]
    Speculative,
    /// Whatever native code can do without a warning.
    Checked,
    /// R's own function, called without frames.
    Pure,
    /// R's VM, with everything in place.
    Full,
}

#[derive(Clone, Copy, Default)]
pub struct Failures {
    pub count: u64,
    /// The version's work when the count began.
    pub since: u64,
}

/// How many values a site observes before the code is compiled for them.
const OBSERVATIONS: u64 = 3;

impl Feedback {
    pub fn with_shared(self, unit: &Unit, position: usize) -> Self {
        let shared = unit
            .shared_feedback
            .borrow()
            .get(&position)
            .copied()
            .unwrap_or_default();
        Self {
            generality: self.generality.max(shared.generality),
            is_reached: self.is_reached || shared.is_reached,
            has_fractions: shared.has_fractions,
            variants: shared.variants,
            results: shared.results,
            ..self
        }
    }
}

impl Site {
    /// Notes the type of a value that had none of the instruction's variants.
    pub fn add_variant(&self, value: Slot) -> Attempt<()> {
        if matches!(self.unit.at(self.position), Instr::Call { .. }) {
            let mut callees = self.unit.callees.borrow_mut();
            let remember = || self.unit.family.remember(value.object());
            callees
                .entry(self.position)
                .or_default()
                .add_missed(value.objects()[0], remember)?;
        }
        let mut shared_feedback = self.unit.shared_feedback.borrow_mut();
        let variants = &mut shared_feedback.entry(self.position).or_default().variants;
        variants.add(value.ty().unwrap_or(Ty::Any));
        Ok(())
    }

    /// Notes that the instruction gives these types in turn, and so does the variable that it reads. One
    /// that the code never assigns is better served by a version for each.
    fn note_mixed(&self, types: impl Iterator<Item = Ty> + Clone) {
        let mut shared_feedback = self.unit.shared_feedback.borrow_mut();
        let results = &mut shared_feedback.entry(self.position).or_default().results;
        types.clone().for_each(|ty| results.add(ty));
        if let Instr::GetVar { name } = self.unit.at(self.position)
            && (self.unit.instructions()).any(|(_, instr)| instr == Instr::SetVar { name })
        {
            let mut mixed = self.unit.mixed.borrow_mut();
            let variants = mixed.entry(self.unit.constant(name)).or_default();
            types.for_each(|ty| variants.add(ty));
        }
    }

    /// Passes on what is cheap to allow for wherever the instruction runs.
    pub fn share(&self, feedback: Feedback) {
        let mut shared_feedback = self.unit.shared_feedback.borrow_mut();
        let shared = shared_feedback.entry(self.position).or_default();
        match self.test {
            Test::Operands => shared.generality = Generality::Checked,
            Test::Whole => shared.has_fractions = true,
            Test::Unreached(_) => shared.is_reached = true,
            Test::Observed => {
                shared.seen = feedback
                    .seen
                    .filter(|&ty| !matches!(ty, Ty::Other | Ty::Any))
            }
            _ => {}
        }
    }
}

impl Version {
    /// Whether R does the instruction, for the code or after it.
    pub fn needs_r_at(&self, unit: &Unit, position: usize) -> bool {
        let is_trap = |site: &&Site| matches!(site.test, Test::Unreached(_) | Test::Always(_));
        let traps = self.sites.iter().filter(is_trap);
        let helped = self.coverage.notes.iter().map(|note| (note.0, note.1));
        helped
            .chain(traps.map(|site| (site.unit, site.position)))
            .any(|place| place == (unit, position))
    }

    /// Notes a value's type, and gives whether the code may go on as it is.
    pub fn observe(&self, site: usize, value: Slot) -> Attempt<bool> {
        self.see(site, value, None)?;
        let mut failures = self.failures.borrow_mut();
        let seen = failures.entry(site).or_default();
        seen.count += 1;
        Ok(seen.count < OBSERVATIONS)
    }

    /// Widens the type that a site will be compiled for, from `expected` if it has none yet. Gives whether
    /// there was anything to learn.
    pub fn see(&self, site: usize, value: Slot, expected: Option<Ty>) -> Attempt<bool> {
        let site = &self.sites[site];
        let feedback = self.profile.borrow().sites.get(&site.key).copied();
        let mut feedback = feedback.unwrap_or_default();
        let knowledge = |own: &Feedback| {
            (
                own.seen,
                own.generality,
                own.changes,
                self.profile.borrow().has_hard_promises,
            )
        };
        let known = knowledge(&feedback);
        let general = |ty| {
            if let Ty::Function(_) = ty {
                Ty::Other
            } else {
                ty
            }
        };
        match value.ty().map(general) {
            None if value.tag == tag::UNFORCED && self.links.foresees_any() => {
                self.profile.borrow_mut().has_hard_promises = true;
            }
            None if value.tag == tag::UNFORCED
                && feedback.generality == Generality::Speculative =>
            {
                feedback.generality = Generality::Checked
            }
            None => feedback.generality = Generality::Full,
            Some(ty) => {
                let before = feedback.seen.or(expected.map(general));
                let joined = before.map_or(ty, |before| before.join_seen(ty));
                let is_closure = ty == Ty::Other && value.object().kind() == kind::CLOSURE;
                if let (true, Some(Ty::Function(index))) = (is_closure, expected)
                    && have_one_source(
                        value.object(),
                        self.links.functions[index as usize].template,
                    )
                    && site.variable.is_none()
                {
                    site.unit.family.observations.note_instance(value.object());
                }
                // A guess may simply have been wrong, so the first surprises replace it.
                let elsewhere = Feedback::default()
                    .with_shared(site.unit, site.position)
                    .results;
                let mut earlier = feedback.replaced.into_iter().chain(elsewhere.types());
                let has_come_back = !is_closure && earlier.any(|old| old.covers(value.tag));
                // A part that is another closure each time is told apart where it is called.
                let is_part = site.variable.is_none() && matches!(expected, Some(Ty::Function(_)));
                // A list's elements are filled in one by one, and then often grow.
                let is_filling = site.variable.is_none()
                    && !is_closure
                    && [before, Some(ty)].contains(&Some(Ty::Null));
                let is_replaced = (joined == Ty::Any || is_closure)
                    && feedback.changes < 2
                    && !has_come_back
                    && !is_filling
                    && !(is_closure && is_part);
                let joined = if is_closure { Ty::Any } else { joined };
                if is_replaced {
                    feedback.replaced = before.filter(|&before| before != Ty::Any);
                } else if joined == Ty::Any {
                    let types = before.into_iter().chain([ty]).filter(|&ty| ty != Ty::Any);
                    let grown = types.clone().filter(|ty| is_filling && ty.is_scalar());
                    site.note_mixed(types.chain(grown.filter_map(Ty::element).map(Ty::vector)));
                }
                feedback.changes += u8::from(is_replaced && before.is_some());
                feedback.seen = Some(if is_replaced { ty } else { joined });
                feedback.closure = None;
                if is_closure && is_replaced {
                    feedback.closure = Some(site.unit.family.remember(value.object())?);
                }
                if expected.is_some() && feedback.seen == before {
                    feedback.generality = feedback.generality.max(Generality::Checked);
                }
            }
        }
        self.profile.borrow_mut().sites.insert(site.key, feedback);
        site.share(feedback);
        Ok(knowledge(&feedback) != known || feedback.closure.is_some())
    }

    /// Joins the exits that a run has taken into one state, whose values are R's objects.
    pub fn stopped(&self, run: &mut Run) -> Attempt<Stopped> {
        if let Some(exit) = self.sites[run.failed_site as usize].exit {
            take_exit(run, exit);
        }
        let exits = run.take_exits();
        let count: usize = exits.iter().map(|exit| exit.1.len()).sum();
        let root =
            &self.exits[exits.last().expect("a run that fails takes an exit").0].activations[0];
        let depth: usize = exits
            .iter()
            .map(|exit| self.exits[exit.0].activations.len())
            .sum();
        run.protect();
        let values = Protected::new(r::allocate(kind::LIST, count + depth + root.stack.len())?);
        let mut stopped = Stopped {
            activations: Vec::new(),
            values,
            next_free: 0,
            homeless: Vec::new(),
            methods: FxHashMap::default(),
            leaving: FxHashMap::default(),
            sequel: run
                .take_error()
                .map(Sequel::Raise)
                .or(r::is_interrupted().then_some(Sequel::Interrupt)),
            is_visible: exits[0].1[0].bits != 0,
        };
        for (exit, slots) in exits.iter().rev() {
            let (first_value, first) = (stopped.next_free, stopped.activations.len());
            let activations = &self.exits[*exit].activations;
            for &slot in slots {
                stopped
                    .values
                    .set_item(stopped.next_free, run.realise(slot)?);
                if let Some(Ty::Function(index)) = slot.ty()
                    && let Scope::Frame(context) = self.links.functions[index as usize].scope
                    && let Some(home) = activations.iter().position(|a| a.context == context)
                {
                    stopped.homeless.push((stopped.next_free, first + home));
                }
                stopped.next_free += 1;
            }
            for (place, elements) in &self.exits[*exit].vectors {
                let vector = Slot::to_vector(&slots[elements.clone()], slots[*place].object())?;
                stopped.values.set_item(first_value + place, vector);
            }
            stopped
                .activations
                .extend(activations.iter().map(|activation| {
                    let mut activation = activation.map(&mut |value| first_value + value);
                    if let crate::frames::Role::Argument { caller, .. } = &mut activation.role {
                        *caller += first;
                    }
                    activation
                }));
        }
        for (depth, activation) in stopped.activations.iter().enumerate() {
            if let Some(Route::Method(lookup, _)) = activation.call().map(|call| &call.route) {
                let binding = lookup
                    .binding(run.scopes())
                    .expect("the code's assumptions hold");
                stopped.methods.insert(depth, Loan::of(binding));
            }
        }
        Ok(stopped)
    }
}
