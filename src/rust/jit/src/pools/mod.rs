//! Making R's objects without calling R for each.
//!
//! An allocation can fail with a long jump, and a guard against that costs more than the allocation. So
//! small objects come from pools that one guarded call fills.
//!
//! R's allocator walks through megabytes of memory before its collector gives any back, so each new
//! object misses the processor's caches. The objects that are made here are therefore listed as *young*.
//! Wherever every reference to them is counted, a *sweep* takes back each whose count is zero. R holds
//! objects without counting, so the list is forgotten whenever R could have seen them, and between the
//! VM and machine code. Nothing protects the list or the pools: both are emptied after each collection.

mod sweep;

use std::cell::{Cell, RefCell};

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::r::{self, Attempt, Protected, Sexp, ffi, kind, layout};
pub use sweep::{release_environment, release_promise};

/// The sizes in bytes of R's classes of small objects. The first class is that of cells.
const SIZES: [usize; 6] = [0, 8, 16, 32, 64, 128];
const LARGEST_SMALL: usize = SIZES[SIZES.len() - 1];

const CAPACITY: usize = 8192;
/// A sweep waits for this many new objects, or for as many as survived the last one.
const FEWEST_TO_SWEEP: isize = 32;

/// `src/driver.c` fills those that are pools.
#[repr(C)]
struct Stack {
    count: Cell<usize>,
    objects: [Cell<u64>; CAPACITY],
}

pub struct Pools {
    /// By R's class of size.
    small: [Stack; SIZES.len()],
    /// Larger vectors by their size in words. Each has the next of that size, or NULL, as its first word.
    large: RefCell<FxHashMap<usize, Sexp>>,
    /// Vectors, closures, and the environments that have outlasted their calls, oldest first.
    young: Stack,
    /// How many more small objects, or their like in bytes, may be made before the next sweep.
    allowance: Cell<isize>,
    /// An object that was new when the pools were last emptied, and that the next collection marks.
    sentinel: Cell<Option<Sexp>>,
    holder: Cell<Option<Protected>>,
    emptyings: Cell<u64>,
}

// SAFETY: Only R's thread allocates.
unsafe impl Sync for Pools {}

#[inline(always)]
pub fn pools() -> &'static Pools {
    static POOLS: Pools = Pools {
        small: [const { Stack::new() }; SIZES.len()],
        large: RefCell::new(FxHashMap::with_hasher(FxBuildHasher)),
        young: Stack::new(),
        allowance: Cell::new(0),
        sentinel: Cell::new(None),
        holder: Cell::new(None),
        emptyings: Cell::new(0),
    };
    &POOLS
}

impl Stack {
    const fn new() -> Self {
        Self {
            count: Cell::new(0),
            objects: [const { Cell::new(0) }; CAPACITY],
        }
    }

    /// What finds no room is left to the collector.
    #[inline(always)]
    fn push(&self, object: Sexp) {
        if let Some(place) = self.objects.get(self.count.get()) {
            place.set(object.word());
            self.count.update(|count| count + 1);
        }
    }

    #[inline(always)]
    fn pop(&self) -> Option<Sexp> {
        let last = self.count.get().wrapping_sub(1);
        let object = self.objects.get(last)?.get();
        self.count.set(last);
        Some(Sexp::at(object))
    }
}

impl Pools {
    #[inline(always)]
    fn has_collected(&self) -> bool {
        self.sentinel
            .get()
            .is_none_or(|sentinel| sentinel.has(layout::MARKED))
    }

    /// A number that changes with each collection, unless one has only just happened.
    #[inline(always)]
    pub fn epoch(&self) -> Option<u64> {
        (!self.has_collected()).then(|| self.emptyings.get())
    }

    /// A vector whose numbers have yet to be written, if one is to be had without calling R.
    #[inline(always)]
    pub fn vector(&self, kind: u32, length: usize) -> Option<Sexp> {
        let bytes = length.saturating_mul(element_size(kind));
        let vector = match bytes {
            _ if self.has_collected() => None,
            0 => None,
            1..=LARGEST_SMALL => self.small[size_class(bytes)].pop(),
            _ => self.take_large(bytes),
        };
        Some(self.prepare_vector(vector?, kind, length))
    }

    /// The same from R, which may collect garbage first. It is not protected.
    #[cold]
    pub fn fresh_vector(&self, kind: u32, length: usize) -> Attempt<Sexp> {
        self.empty_if_collected()?;
        let vector = match length.saturating_mul(element_size(kind)) {
            0 => return r::allocate(kind, 0),
            bytes @ 1..=LARGEST_SMALL => self.fill(size_class(bytes))?,
            bytes => return Ok(self.note_young(r::allocate(kind, length)?, bytes)),
        };
        Ok(self.prepare_vector(vector, kind, length))
    }

    #[inline(always)]
    fn prepare_vector(&self, vector: Sexp, kind: u32, length: usize) -> Sexp {
        let scalar = if length == 1 { layout::SCALAR } else { 0 };
        vector.set_bits(!layout::COLLECTOR, u64::from(kind) | scalar);
        // SAFETY: It is from the pool for this size, and what fills it is never collected.
        unsafe {
            vector.write(layout::LENGTH, length);
            match kind {
                kind::LIST => vector.items_mut().fill(Sexp::null()),
                kind::STRING => vector.items_mut().fill(ffi::R_BlankString),
                _ => {}
            }
        }
        self.note_young(vector, length * element_size(kind))
    }

    /// A cell, a closure, an environment or a promise with this first word, if one is to be had without
    /// calling R.
    #[inline(always)]
    pub fn node(&self, bits: u64, parts: [Sexp; 3]) -> Option<Sexp> {
        let node = (!self.has_collected()).then(|| self.small[0].pop())??;
        Some(prepare_node(node, bits, parts))
    }

    /// The same from R. The caller protects the parts, and then the node.
    #[cold]
    pub fn fresh_node(&self, bits: u64, parts: [Sexp; 3]) -> Attempt<Sexp> {
        self.empty_if_collected()?;
        Ok(prepare_node(self.fill(0)?, bits, parts))
    }

    fn empty_if_collected(&self) -> Attempt<()> {
        if self.has_collected() {
            self.small.iter().for_each(|pool| pool.count.set(0));
            self.large.borrow_mut().clear();
            self.forget_young();
            self.emptyings.update(|count| count + 1);
            let sentinel = Protected::new(r::cons(Sexp::null(), Sexp::null())?);
            self.sentinel.set(Some(*sentinel));
            self.holder.set(Some(sentinel));
        }
        Ok(())
    }

    /// Fills a pool that is empty, and gives one more object. No collection has seen that.
    fn fill(&self, class: usize) -> Attempt<Sexp> {
        let (pool, sentinel) = (&raw const self.small[class], self.sentinel.get());
        let arguments = [
            pool as u64,
            SIZES[class] as u64,
            sentinel.expect("it has been made").word(),
        ];
        // SAFETY: It takes an empty pool, a size and the sentinel.
        unsafe { r::guarded(ffi::rbc_fill_pool, arguments) }
    }

    /// Leaves the objects that have been made so far to the collector.
    #[inline(always)]
    pub fn forget_young(&self) {
        self.young.count.set(0);
        self.allowance.set(FEWEST_TO_SWEEP);
    }

    #[inline(always)]
    pub fn note_young(&self, object: Sexp, bytes: usize) -> Sexp {
        if object.has(layout::MARKED) {
            return object;
        }
        self.young.push(object);
        self.allowance
            .update(|left| left - 1 - (bytes / (2 * LARGEST_SMALL)) as isize);
        object
    }

    #[inline(always)]
    pub fn is_sweep_due(&self) -> bool {
        self.allowance.get() <= 0
    }

    fn take_large(&self, bytes: usize) -> Option<Sexp> {
        let mut large = self.large.borrow_mut();
        let first = large
            .get_mut(&bytes.div_ceil(8))
            .filter(|first| !first.is_null())?;
        let next = u64::from_ne_bytes(*first.slice().first_chunk()?);
        Some(std::mem::replace(first, Sexp::at(next)))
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
        while cell.header() & (layout::KIND | layout::UNCOUNTED)
            == u64::from(kind::PAIRLIST) | layout::UNCOUNTED
        {
            self.recycle(cell);
            cell = cell.cdr();
        }
    }
}

#[inline(always)]
fn prepare_node(node: Sexp, bits: u64, parts: [Sexp; 3]) -> Sexp {
    node.set_bits(!layout::COLLECTOR, bits);
    // SAFETY: The node is new, so the collector need not be told.
    unsafe { node.write(layout::CAR, parts) };
    if bits & layout::UNCOUNTED == 0 {
        parts[0].retain();
        parts[1].retain();
        parts[2].retain();
    }
    node
}

#[inline(always)]
fn size_class(bytes: usize) -> usize {
    1 + bytes.div_ceil(8).next_power_of_two().trailing_zeros() as usize
}

#[inline(always)]
fn element_size(kind: u32) -> usize {
    match kind {
        kind::LOGICAL | kind::INTEGER => 4,
        kind::COMPLEX => 16,
        kind::RAW => 1,
        _ => 8,
    }
}
