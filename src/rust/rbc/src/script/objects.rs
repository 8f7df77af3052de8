//! The R objects that a script holds, and when each is deleted.
//!
//! A script sees a handle: a slot's number and generation, so that a stale one is never mistaken
//! for a newer object. The objects themselves are in an R list, where the collector can follow
//! them, and where a finaliser finds those that nothing else has deleted.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use diagnostic::{Error, Result};
use machine::ClassId;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::r::{self, Sexp, SexpType, ffi};

/// How many deleted objects are remembered, in case R hands one back.
const GRAVES: usize = 4096;

pub struct Objects {
    scope: Sexp,
    /// The name of each class's `delete`, if it has one.
    deleters: Vec<Option<Sexp>>,
    /// `.objects` in the scope: for each slot its object, then the name of what must delete it.
    list: Cell<Sexp>,
    /// Never borrowed while R runs.
    table: RefCell<Table>,
}

#[derive(Default)]
struct Table {
    slots: Vec<Slot>,
    free: Vec<usize>,
    by_address: FxHashMap<(Sexp, ClassId), usize>,
    graves: VecDeque<usize>,
    /// How many objects have ever been added.
    added: u64,
    /// The handles of those that came since the last sweep, and of those that outlived it.
    /// Some may be stale.
    recent: Vec<u64>,
    survivors: Vec<u64>,
}

#[derive(Clone, Copy)]
struct Slot {
    generation: u32,
    class: ClassId,
    /// `None` once it has been deleted.
    owner: Option<Owner>,
    is_known_to_r: bool,
    birth: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// It is deleted when the script can reach it no more.
    Script,
    /// It was returned to R, and lives as long as the script does.
    Caller,
    /// It is deleted only if the script says so.
    R,
}

impl Objects {
    pub fn new(scope: Sexp, deleters: Vec<Option<Sexp>>) -> Self {
        Self {
            scope,
            deleters,
            list: Cell::new(Sexp::null()),
            table: RefCell::default(),
        }
    }

    /// A handle for an object that R gives to the script, which may already know it.
    pub fn receive(&self, object: Sexp, class: ClassId, owner: Owner) -> Result<u64> {
        if object.is_null() {
            return Ok(0);
        }
        let known = self
            .table
            .borrow()
            .by_address
            .get(&(object, class))
            .copied();
        let handle = known.map_or_else(
            || self.add(object, class, owner),
            |slot| Ok(self.handle(slot)),
        )?;
        self.table.borrow_mut().slots[slot_of(handle)].is_known_to_r = true;
        Ok(handle)
    }

    pub fn add(&self, object: Sexp, class: ClassId, owner: Owner) -> Result<u64> {
        self.reserve()?;
        let mut table = self.table.borrow_mut();
        let number = table.free.pop().unwrap_or(table.slots.len());
        table.added += 1;
        let slot = Slot {
            generation: table.slots.get(number).map_or(1, |old| old.generation),
            class,
            owner: Some(owner),
            is_known_to_r: false,
            birth: table.added,
        };
        match table.slots.get_mut(number) {
            Some(old) => *old = slot,
            None => table.slots.push(slot),
        }
        table.by_address.insert((object, class), number);
        table.recent.push(handle_of(number, slot));
        if table.recent.len() > 2 * table.slots.len() {
            let Table { recent, slots, .. } = &mut *table;
            recent.retain(|&handle| handle == handle_of(slot_of(handle), slots[slot_of(handle)]));
        }
        drop(table);
        self.store(
            number,
            Some(object),
            self.deleters[class.index()].filter(|_| owner != Owner::R),
        );
        Ok(self.handle(number))
    }

    pub fn get(&self, handle: u64) -> Result<Sexp> {
        let slot = self.table.borrow().slots.get(slot_of(handle)).copied();
        match slot {
            _ if handle == 0 => Err(Error::runtime("the object is null")),
            Some(slot) if slot.owner.is_some() && self.handle(slot_of(handle)) == handle => {
                Ok(self.object(slot_of(handle)))
            }
            _ => Err(Error::runtime("the object has been deleted")),
        }
    }

    /// The object, for R to use. `is_result` keeps it from being swept.
    pub fn send(&self, handle: u64, is_result: bool) -> Result<Sexp> {
        let object = self.get(handle)?;
        let slot = &mut self.table.borrow_mut().slots[slot_of(handle)];
        slot.is_known_to_r = true;
        if is_result && slot.owner == Some(Owner::Script) {
            slot.owner = Some(Owner::Caller);
        }
        Ok(object)
    }

    /// The script's `delete`. As in C++, it does nothing to null.
    pub fn delete(&self, handle: u64) -> Result<()> {
        if handle == 0 {
            return Ok(());
        }
        self.get(handle)?;
        self.release(slot_of(handle), true)
    }

    /// Whether an object has come since the last sweep that may now be out of reach.
    #[inline]
    pub fn needs_sweep(&self) -> bool {
        let mut table = self.table.borrow_mut();
        while let Some(&handle) = table.recent.last() {
            if table.may_sweep(handle) {
                return true;
            }
            table.recent.pop();
        }
        false
    }

    /// Lets go of each object that was not returned to R and is not in `reachable`.
    pub fn sweep(&self, reachable: &FxHashSet<u64>) -> Result<()> {
        let mut table = self.table.borrow_mut();
        let handles = [
            std::mem::take(&mut table.survivors),
            std::mem::take(&mut table.recent),
        ]
        .concat();
        let handles = handles
            .into_iter()
            .filter(|&handle| table.may_sweep(handle));
        let (survivors, doomed) = handles.partition(|handle| reachable.contains(handle));
        table.survivors = survivors;
        drop(table);
        self.release_each(doomed)
    }

    pub fn release_all(&self) -> Result<()> {
        let count = self.table.borrow().slots.len();
        self.release_each((0..count).map(|number| self.handle(number)).collect())
    }

    /// Goes from the newest to the oldest, and carries on if a `delete` fails.
    fn release_each(&self, handles: Vec<u64>) -> Result<()> {
        let mut doomed = Vec::new();
        for handle in handles {
            let slot = self.table.borrow().slots[slot_of(handle)];
            doomed.extend(
                slot.owner
                    .map(|owner| (slot.birth, handle, owner != Owner::R)),
            );
        }
        doomed.sort_unstable();
        let mut outcome = Ok(());
        for (_, handle, is_owned) in doomed.into_iter().rev() {
            // An earlier `delete` may have called back and deleted this one.
            if self.get(handle).is_ok() {
                outcome = self.release(slot_of(handle), is_owned).and(outcome);
            }
        }
        outcome
    }

    /// The object counts as deleted before its `delete` starts, so that runs only once.
    fn release(&self, number: usize, deletes: bool) -> Result<()> {
        let object = self.object(number).own();
        let mut table = self.table.borrow_mut();
        let slot = &mut table.slots[number];
        let deleter = self.deleters[slot.class.index()].filter(|_| deletes);
        slot.owner = None;
        let forgotten = if deleter.is_some() && slot.is_known_to_r {
            self.store(number, Some(*object), None);
            table.graves.push_back(number);
            (table.graves.len() > GRAVES)
                .then(|| table.graves.pop_front())
                .flatten()
        } else {
            Some(number)
        };
        if let Some(number) = forgotten {
            let key = (self.object(number), table.slots[number].class);
            if table.by_address.get(&key) == Some(&number) {
                table.by_address.remove(&key);
            }
            table.slots[number].generation = table.slots[number].generation.wrapping_add(1).max(1);
            table.free.push(number);
            self.store(number, None, None);
        }
        drop(table);
        deleter.map_or(Ok(()), |name| {
            r::call(name, &[*object], self.scope).map(drop)
        })
    }

    /// Makes sure that the list has room for one more slot.
    fn reserve(&self) -> Result<()> {
        let needed = 2 * (self.table.borrow().slots.len() + 1);
        if self.list.get().length() < needed {
            let longer = r::allocate(SexpType::VECSXP, 2 * needed)?.own();
            for (index, item) in self.list.get().items().enumerate() {
                // SAFETY: The new list is longer than the old one.
                unsafe { ffi::SET_VECTOR_ELT(*longer, index as isize, item) };
            }
            r::assign(crate::symbol!(".objects")?, *longer, self.scope)?;
            self.list.set(*longer);
        }
        Ok(())
    }

    fn store(&self, number: usize, object: Option<Sexp>, deleter: Option<Sexp>) {
        for (index, item) in (2 * number as isize..).zip([object, deleter]) {
            // SAFETY: `reserve` made room for every slot, and the scope protects the list.
            unsafe { ffi::SET_VECTOR_ELT(self.list.get(), index, item.unwrap_or(Sexp::null())) };
        }
    }

    fn object(&self, number: usize) -> Sexp {
        self.list
            .get()
            .item(2 * number)
            .expect("every slot is in the list")
    }

    fn handle(&self, number: usize) -> u64 {
        handle_of(number, self.table.borrow().slots[number])
    }
}

impl Table {
    fn may_sweep(&self, handle: u64) -> bool {
        let slot = self.slots[slot_of(handle)];
        handle == handle_of(slot_of(handle), slot)
            && slot.owner.is_some_and(|it| it != Owner::Caller)
    }
}

fn handle_of(number: usize, slot: Slot) -> u64 {
    u64::from(slot.generation) << 32 | number as u64
}

fn slot_of(handle: u64) -> usize {
    handle as u32 as usize
}
