//! The types that the VM has seen instructions give.
//!
//! A failed guard shows one type at one place, and costs a compilation. So once a version has been dropped
//! for one, the VM notes every type for a while, and the next version allows for them all.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::family::holds_data;
use crate::r::{Attempt, Sexp, Weak, kind};
use crate::types::{Ty, Variants};

/// How many instructions are watched. That takes about half a millisecond.
const WINDOW: u32 = 20_000;

static LEFT: AtomicU32 = AtomicU32::new(0);

/// They only guide guesses, so they keep no code alive.
#[derive(Default)]
pub struct Observations {
    types: RefCell<FxHashMap<Instruction, Observation>>,
    closures: RefCell<FxHashMap<Instruction, Callees>>,
    /// The source of each function that has come with several environments.
    instances: RefCell<FxHashSet<Sexp>>,
    /// The source of each assignment that has made a vector longer. These are noted at all times.
    growing: RefCell<FxHashSet<Sexp>>,
}

/// Known by its source, since the VM and the lifter may each have compiled that.
#[derive(PartialEq, Eq, Hash)]
pub struct Instruction([Sexp; 2], usize);

#[derive(Clone, Copy)]
pub struct Observation {
    /// The narrowest type that covers them.
    pub ty: Ty,
    pub variants: Variants,
    /// A copy of the first, if that was a short vector of numbers with names.
    pub example: Option<Sexp>,
}

/// The closures that one instruction has given, or that one call has come to.
#[derive(Clone, Default)]
pub struct Callees {
    /// One for each function, with whether that has also come with another environment.
    closures: Vec<(Weak, bool)>,
    /// How often one of those functions has come again, and the code was still not ready for it.
    repeats: usize,
    /// Whether there are more than it pays to tell apart, or other things than closures.
    pub are_many: bool,
}

impl Callees {
    const MOST: usize = 8;

    /// Those whose environments are still alive.
    pub fn closures(&self) -> impl Iterator<Item = (Sexp, bool)> {
        self.closures
            .iter()
            .filter_map(|&(weak, has_siblings)| Some((weak.get()?.1, has_siblings)))
    }

    /// Takes a callee that the code was not ready for.
    pub fn add_missed(
        &mut self,
        callee: Sexp,
        remember: impl FnOnce() -> Attempt<Weak>,
    ) -> Attempt<()> {
        self.repeats += usize::from(!self.add(callee, remember)?);
        self.are_many |= self.repeats > 3 * Self::MOST;
        Ok(())
    }

    /// Gives whether its function is new here.
    fn add(&mut self, callee: Sexp, remember: impl FnOnce() -> Attempt<Weak>) -> Attempt<bool> {
        let is_closure = callee.kind() == kind::CLOSURE && !callee.is_object();
        self.closures.retain(|closure| closure.0.get().is_some());
        let is_akin = |known: &&mut (Weak, bool)| {
            known.0.get().is_some_and(|(environment, known)| {
                is_closure
                    && have_one_source(known, callee)
                    && environment.parent() == callee.environment().parent()
            })
        };
        let has_room = self.closures.len() < Self::MOST && !self.are_many;
        match self.closures.iter_mut().find(is_akin) {
            Some((known, _)) => {
                let home = |known: &Weak| known.get().map(|known| known.0);
                let earlier = home(known).filter(|&earlier| earlier != callee.environment());
                // What has made this function again has probably made the others too.
                for (other, has_siblings) in &mut self.closures {
                    *has_siblings |= earlier.is_some() && home(other) == earlier;
                }
                return Ok(false);
            }
            // A closure is remembered for as long as its environment lasts.
            None if is_closure && has_room && !holds_data(callee.body().expression()) => {
                self.closures.push((remember()?, false))
            }
            None => self.are_many = true,
        }
        Ok(true)
    }
}

pub fn have_one_source(a: Sexp, b: Sexp) -> bool {
    a.formals() == b.formals() && a.body().expression() == b.body().expression()
}

impl Instruction {
    /// `bytecode` is `body` itself, or one of its promises.
    pub fn new(body: Sexp, bytecode: Sexp, position: usize) -> Self {
        let source = bytecode.expression();
        let owner = if source.kind() == kind::SYMBOL {
            body.expression()
        } else {
            source
        };
        Self([source, owner], position)
    }
}

impl Observations {
    pub fn add(
        &self,
        instruction: Instruction,
        ty: Ty,
        example: impl FnOnce() -> Attempt<Option<Sexp>>,
    ) -> Attempt<()> {
        let mut known = match self.get(&instruction) {
            Some(known) => known,
            None => Observation {
                ty,
                variants: Variants::default(),
                example: example()?,
            },
        };
        known.ty = known.ty.join_seen(ty);
        known.variants.add(ty);
        self.types.borrow_mut().insert(instruction, known);
        Ok(())
    }

    pub fn get(&self, instruction: &Instruction) -> Option<Observation> {
        self.types.borrow().get(instruction).copied()
    }

    pub fn add_closure(
        &self,
        instruction: Instruction,
        closure: Sexp,
        remember: impl FnOnce() -> Attempt<Weak>,
    ) -> Attempt<()> {
        let mut all = self.closures.borrow_mut();
        all.entry(instruction)
            .or_default()
            .add(closure, remember)
            .map(drop)
    }

    /// The closures that an instruction has given, if it has not always been the same one.
    pub fn closures(&self, instruction: &Instruction) -> Option<Callees> {
        let is_varied =
            |all: &Callees| all.closures.len() > 1 || all.closures.iter().any(|closure| closure.1);
        self.closures
            .borrow()
            .get(instruction)
            .cloned()
            .filter(is_varied)
    }

    pub fn note_instance(&self, closure: Sexp) {
        self.instances
            .borrow_mut()
            .insert(closure.body().expression());
    }

    pub fn is_instance(&self, closure: Sexp) -> bool {
        self.instances
            .borrow()
            .contains(&closure.body().expression())
    }

    pub fn note_growth(&self, assignment: Sexp) {
        self.growing.borrow_mut().insert(assignment);
    }

    pub fn has_grown(&self, assignment: Sexp) -> bool {
        self.growing.borrow().contains(&assignment)
    }
}

pub fn start_watching() {
    LEFT.store(WINDOW, Relaxed);
}

#[inline(always)]
pub fn is_watching() -> bool {
    LEFT.load(Relaxed) > 0
}

/// Counts an instruction that has been watched.
pub fn count_instruction() {
    LEFT.store(LEFT.load(Relaxed).saturating_sub(1), Relaxed);
}
