//! The types that the VM has seen instructions give.
//!
//! A failed guard shows one type at one place, and costs a compilation. So once a version has been dropped
//! for one, the VM notes every type for a while, and the next version allows for them all.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::r::{Sexp, kind};
use crate::types::{Ty, Variants};

/// How many instructions are watched. That takes about half a millisecond.
const WINDOW: u32 = 20_000;

static LEFT: AtomicU32 = AtomicU32::new(0);

/// They only guide guesses, so they keep no code alive.
#[derive(Default)]
pub struct Observations {
    types: RefCell<FxHashMap<Instruction, Observation>>,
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
    pub fn add(&self, instruction: Instruction, ty: Ty) {
        let (mut all, variants) = (self.types.borrow_mut(), Variants::default());
        let known = all
            .entry(instruction)
            .or_insert(Observation { ty, variants });
        known.ty = known.ty.join_seen(ty);
        known.variants.add(ty);
    }

    pub fn get(&self, instruction: &Instruction) -> Option<Observation> {
        self.types.borrow().get(instruction).copied()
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
