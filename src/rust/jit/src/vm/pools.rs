//! Objects that are free to use, and finding those of the VM's own that have died.
//!
//! R's allocator walks through megabytes of memory before its collector gives any back, so each new
//! object misses the processor's caches. The VM therefore lists the objects that it makes. Between
//! instructions it counts every reference to them, so a *sweep* there takes back each whose count is zero.
//! R and machine code hold objects without counting, so the list is forgotten whenever they could have
//! seen them. Nothing protects the list or the pools: both are emptied after each collection.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

use super::environments::release_environment;
use crate::r::{Sexp, kind, layout};

/// The sizes in bytes of R's classes of small objects. The first class is that of cells.
pub const SIZES: [usize; 6] = [0, 8, 16, 32, 64, 128];
pub const LARGEST_SMALL: usize = SIZES[SIZES.len() - 1];

const CAPACITY: usize = 8192;
/// A sweep waits for this many new objects, or for as many as survived the last one.
const FEWEST_TO_SWEEP: isize = 32;

/// `src/driver.c` fills those that are pools.
#[repr(C)]
pub struct Stack {
    count: Cell<usize>,
    objects: [Cell<Sexp>; CAPACITY],
}

pub struct Pools {
    /// By R's class of size.
    pub small: Box<[Stack; SIZES.len()]>,
    /// Larger vectors by their size in words. Each has the next of that size, or NULL, as its first word.
    large: RefCell<FxHashMap<usize, Sexp>>,
    /// The vectors and closures that only the VM has seen, and the environments that have outlasted
    /// their calls, oldest first.
    young: Box<Stack>,
    /// How many more small objects, or their like in bytes, may be made before the next sweep.
    allowance: Cell<isize>,
}

impl Stack {
    fn new() -> Self {
        Self {
            count: Cell::new(0),
            objects: std::array::from_fn(|_| Cell::new(Sexp::null())),
        }
    }

    /// What finds no room is left to the collector.
    #[inline(always)]
    fn push(&self, object: Sexp) {
        if let Some(place) = self.objects.get(self.count.get()) {
            place.set(object);
            self.count.update(|count| count + 1);
        }
    }

    #[inline(always)]
    pub fn pop(&self) -> Option<Sexp> {
        let last = self.count.get().wrapping_sub(1);
        let object = self.objects.get(last)?.get();
        self.count.set(last);
        Some(object)
    }
}

impl Pools {
    pub fn new() -> Self {
        Self {
            small: Box::new(std::array::from_fn(|_| Stack::new())),
            large: RefCell::default(),
            young: Box::new(Stack::new()),
            allowance: Cell::new(FEWEST_TO_SWEEP),
        }
    }

    /// R has collected whatever was here.
    pub fn empty(&self) {
        self.small.iter().for_each(|pool| pool.count.set(0));
        self.large.borrow_mut().clear();
        self.forget_young();
    }

    /// Leaves the objects that have been made so far to the collector.
    #[inline(always)]
    pub fn forget_young(&self) {
        self.young.count.set(0);
        self.allowance.set(FEWEST_TO_SWEEP);
    }

    #[inline(always)]
    pub fn note_young(&self, object: Sexp, bytes: usize) {
        self.young.push(object);
        self.allowance
            .update(|left| left - 1 - (bytes / (2 * LARGEST_SMALL)) as isize);
    }

    #[inline(always)]
    pub fn is_sweep_due(&self) -> bool {
        self.allowance.get() <= 0
    }

    /// There has been no collection since the pools were emptied.
    pub fn take_large(&self, bytes: usize) -> Option<Sexp> {
        let mut large = self.large.borrow_mut();
        let first = large
            .get_mut(&bytes.div_ceil(8))
            .filter(|first| !first.is_null())?;
        Some(std::mem::replace(first, first.element(0)))
    }

    /// Takes back a cell, a closure or a promise that nothing refers to, and that counts no references.
    #[inline(always)]
    pub fn recycle(&self, node: Sexp) {
        if !node.has(layout::MARKED) && node.attributes().is_null() {
            self.small[0].push(node);
        }
    }

    /// The same for a list of uncounted cells.
    #[inline]
    pub fn recycle_list(&self, mut cell: Sexp) {
        while cell.header() & (layout::KIND | layout::SPARE)
            == u64::from(kind::PAIRLIST) | layout::SPARE
        {
            self.recycle(cell);
            cell = cell.cdr();
        }
    }

    /// No instruction is under way, and there has been no collection since the pools were emptied.
    #[inline(never)]
    pub fn sweep(&self) {
        let young = &self.young.objects[..self.young.count.get()];
        let mut first_alive = young.len();
        // A list is mostly newer than its elements, which may die with it.
        for object in young.iter().rev().map(Cell::get) {
            if !self.reclaim(object) {
                first_alive -= 1;
                young[first_alive].set(object);
            }
        }
        let survivors = &young[first_alive..];
        if survivors.len() > CAPACITY / 2 {
            return self.forget_young();
        }
        std::iter::zip(young, survivors).for_each(|(place, survivor)| place.set(survivor.get()));
        self.young.count.set(survivors.len());
        self.allowance
            .set(FEWEST_TO_SWEEP.max(survivors.len() as isize));
    }

    /// Gives whether the object was dead.
    #[inline(always)]
    fn reclaim(&self, object: Sexp) -> bool {
        // Caches know an environment by its address, so it is only emptied.
        if object.kind() == kind::ENVIRONMENT {
            return release_environment(object);
        }
        if object.has(layout::COUNT) {
            return false;
        }
        if !object.attributes().is_null() {
            self.release_attributes(object);
        }
        match object.kind() {
            kind::CLOSURE => self.release_node(object),
            kind::LIST => {
                object.items().iter().for_each(|item| item.release());
                self.recycle_vector(object);
            }
            _ => self.recycle_vector(object),
        }
        true
    }

    fn release_attributes(&self, object: Sexp) {
        let mut cell = object.attributes();
        object.clear_attributes();
        cell.release();
        while !cell.is_null() && !cell.has(layout::COUNT | layout::MARKED | layout::SPARE) {
            let next = cell.cdr();
            self.release_node(cell);
            cell = next;
        }
    }

    fn release_node(&self, node: Sexp) {
        for part in [node.car(), node.cdr(), node.tag()] {
            part.release();
        }
        node.write(layout::CAR, [Sexp::null(); 3]);
        self.recycle(node);
    }

    /// It becomes a raw vector, so that the collector follows nothing in it and reckons its size rightly.
    #[inline(always)]
    fn recycle_vector(&self, vector: Sexp) {
        let bytes = match self.small.get(vector.size_class()) {
            Some(pool) => {
                pool.push(vector);
                0
            }
            None => self.recycle_large(vector),
        };
        vector.set_bits(!layout::COLLECTOR, kind::RAW.into());
        vector.write(layout::LENGTH, [bytes, 0]);
    }

    fn recycle_large(&self, vector: Sexp) -> usize {
        let bytes = vector.capacity() * element_size(vector.kind());
        let next = self.large.borrow_mut().insert(bytes.div_ceil(8), vector);
        vector.set_element(0, next.unwrap_or_else(Sexp::null));
        bytes
    }
}

#[inline(always)]
pub fn element_size(kind: u32) -> usize {
    match kind {
        kind::LOGICAL | kind::INTEGER => 4,
        kind::COMPLEX => 16,
        kind::RAW => 1,
        _ => 8,
    }
}
