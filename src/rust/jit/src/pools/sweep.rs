//! Taking back what has died, without R's collector.

use std::cell::Cell;

use super::{CAPACITY, FEWEST_TO_SWEEP, Pools, element_size, pools};
use crate::r::{Sexp, ffi, kind, layout, stored_in};

impl Pools {
    /// Takes back each young object that nothing counts. The next sweep waits for at least `cost` more.
    #[inline(never)]
    pub fn sweep(&self, cost: usize) {
        if self.has_collected() {
            return self.forget_young();
        }
        let young = &self.young.objects[..self.young.count.get()];
        let mut first_alive = young.len();
        // A list is mostly newer than its elements, which may die with it.
        for object in young.iter().rev().map(Cell::get) {
            if !self.reclaim(Sexp::at(object)) {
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
            .set(FEWEST_TO_SWEEP.max((survivors.len() + cost) as isize));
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
        while !cell.is_null() && !cell.has(layout::COUNT | layout::MARKED | layout::UNCOUNTED) {
            let next = cell.cdr();
            self.release_node(cell);
            cell = next;
        }
    }

    fn release_node(&self, node: Sexp) {
        for part in [node.car(), node.cdr(), node.tag()] {
            part.release();
        }
        // SAFETY: Nothing refers to it, and NULL is never collected.
        unsafe { node.write(layout::CAR, [Sexp::null(); 3]) };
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
        // SAFETY: Nothing refers to it, and it has this many bytes.
        unsafe { vector.write(layout::LENGTH, [bytes, 0]) };
    }

    fn recycle_large(&self, vector: Sexp) -> usize {
        let bytes = vector.capacity() * element_size(vector.kind());
        let next = self.large.borrow_mut().insert(bytes.div_ceil(8), vector);
        // SAFETY: It is large, and is about to be raw bytes, which the collector does not follow.
        unsafe { vector.write(layout::DATA, next.unwrap_or_else(Sexp::null)) };
        bytes
    }
}

/// Empties a function's environment if nothing can reach it, so that its values are not taken for shared.
/// Gives whether it has. The function has returned, and its result has been counted.
pub fn release_environment(environment: Sexp) -> bool {
    let own_cells = || {
        environment
            .car()
            .cells()
            .take_while(|cell| cell.references() == 1)
    };
    let is_cycle = |held: Sexp| match held.kind() {
        kind::PROMISE | kind::CLOSURE => {
            held.references() == 1 && held.environment() == environment
        }
        _ => held == environment,
    };
    let references = environment.references() as usize;
    if references > 0
        && own_cells()
            .filter_map(stored_in)
            .filter(|&held| is_cycle(held))
            .count()
            != references
    {
        return false;
    }
    let rest = release_cells(environment.car());
    environment.parent().release();
    // SAFETY: Nothing can reach it, and it could reach those cells already.
    unsafe { environment.write(layout::CAR, [rest, ffi::R_EmptyEnv]) };
    true
}

/// Lets go of a list as far as nothing else has it, and gives the rest.
fn release_cells(mut cell: Sexp) -> Sexp {
    while cell.references() == 1 && !cell.has(layout::ACTIVE) {
        match stored_in(cell) {
            Some(dots) if dots.kind() == kind::DOTS && dots.references() == 1 => {
                release_cells(dots).release()
            }
            Some(held) => release_promise(held),
            None => {}
        }
        let next = cell.cdr();
        cell.tag().release();
        cell.set_bits(!0 << layout::COUNT_SHIFT, 0);
        // SAFETY: Its only holder is letting go, and NULL is never collected.
        unsafe { cell.write(layout::CAR, [Sexp::null(); 3]) };
        pools().recycle(cell);
        cell = next;
    }
    cell
}

/// Drops a reference, and those of a promise if it was the last. What takes their place is never
/// collected, so the collector need not be told.
#[inline]
pub fn release_promise(object: Sexp) {
    if object.kind() == kind::PROMISE && object.references() == 1 && !object.has(layout::UNCOUNTED)
    {
        if !object.has(!0 << layout::UNBOXED_SHIFT) {
            object.car().release();
            // SAFETY: The promise is dead, and R keeps this marker.
            unsafe { object.write(layout::CAR, ffi::R_UnboundValue) };
        }
        object.environment().release();
        object.body().release();
        // SAFETY: The promise is dead, and NULL is never collected.
        unsafe { object.write(layout::CDR, [Sexp::null(); 2]) };
        pools().recycle(object);
    }
    object.release();
}
