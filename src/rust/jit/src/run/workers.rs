//! Runs on other threads, for the passes of a loop that `native` shares out.
//!
//! A worker has a copy of the run, bit for bit, that is never dropped. The vectors that it makes lie in
//! its own memory, laid out as R's are, and it counts references to no others. It never calls R: a
//! helper that is about to calls [`Run::protect`] first, which gives the chunk up, as the pools do.

use std::mem::offset_of;
use std::panic::resume_unwind;

use native::threads::{Host, Parallelism, Role, StandIn, Worker};
use native::{AliasSet, Context, Helper};

use super::{MAX_VARIABLES, OWNED, RECYCLED, ROOTS, Run, Slot, UNBOUND, shapes};
use super::{heap, lists, parcels};
use crate::lift::{Memory, field};
use crate::r::{self, Attempt, Sexp, kind, layout};
use crate::types::{Element, Ty, tag};
use crate::{library, report};

/// What `native` needs to know of one version's code.
pub struct Threads {
    pub variables: Vec<String>,
}

impl Host for Threads {
    fn context_bytes(&self) -> usize {
        size_of::<Run>()
    }

    fn header_bytes(&self) -> u32 {
        layout::DATA as u32
    }

    fn role(&self, alias_set: AliasSet) -> Role {
        match alias_set {
            Memory::ROOTS | Memory::HEADERS | Memory::PASSES => Role::Needless,
            Memory::COUNTS => Role::Counts,
            Memory::FRESH => Role::Fresh,
            _ => Role::Data,
        }
    }

    fn is_scratch(&self, offset: i32) -> bool {
        let parts = [
            (field::RESULT, size_of::<Slot>()),
            (field::spill(0), size_of::<[Slot; super::MAX_SPILL]>()),
            (field::BATCH, size_of::<super::Batch>()),
            (offset_of!(Run, roots_used) as i32, size_of::<usize>()),
        ];
        (parts.iter()).any(|&(start, bytes)| (start..start + bytes as i32).contains(&offset))
    }

    fn stand_in(&self, helper: Helper, constants: &[Option<i64>]) -> Option<StandIn> {
        let own = helper.address as *const ();
        let makers = [
            heap::allocate as _,
            heap::to_vector as _,
            heap::copy_as as _,
            shapes::allocate as _,
            shapes::positions as _,
        ];
        let assigners: [(*const (), *const ()); 2] = [
            (super::assign_object as _, assign_object as _),
            (super::assign_variable as _, assign_variable as _),
        ];
        if let Some(&(_, function)) = assigners.iter().find(|pair| pair.0 == own) {
            let index = constants[1]? as usize;
            let assigns = Some(field::variable(index)..field::variable(index + 1));
            return Some(StandIn {
                function,
                allocates: true,
                assigns,
            });
        }
        let stores_result = own == lists::put_item as _ && constants[3] == Some(1);
        if stores_result || own == lists::make_list as _ {
            return Some(StandIn {
                function: if stores_result {
                    parcels::put_item as _
                } else {
                    make_list as _
                },
                allocates: !stores_result,
                assigns: None,
            });
        }
        let allocates = makers.contains(&own) || library::is_pure_algorithm(own, constants);
        let only_reads = [heap::attribute_in as _, heap::sort as _].contains(&own)
            || library::is_thread_safe(own);
        (allocates || only_reads).then_some(StandIn {
            function: own,
            allocates,
            assigns: None,
        })
    }

    unsafe fn prepare(&self, context: *mut Context) -> bool {
        // SAFETY: It is a worker's copy of a run.
        let (run, worker) = unsafe { (&mut *context.cast::<Run>(), Worker::of(context)) };
        let Some(places) = worker.allocate(size_of::<[Sexp; ROOTS - UNBOUND]>()) else {
            return false;
        };
        // SAFETY: These are the places ahead of the roots, of which a worker has none.
        unsafe {
            let places = places.cast::<Sexp>();
            let variables = self.variables.len().min(MAX_VARIABLES);
            let recycled = RECYCLED - UNBOUND..RECYCLED - UNBOUND + 2 * run.version().recyclers;
            (0..variables)
                .chain(OWNED - UNBOUND..OWNED - UNBOUND + variables)
                .chain(recycled)
                .for_each(|place| places.add(place).write(Sexp::null()));
            run.roots = places.add(ROOTS - UNBOUND).as_ptr();
        }
        true
    }

    unsafe fn deliver(&self, context: *mut Context, parcel: &[u64]) -> bool {
        // SAFETY: It is the run whose code has called the gate.
        let run = unsafe { &mut *context.cast::<Run>() };
        run.helper(|run| parcels::deliver(run, parcel).map(|()| Some(true)))
    }

    fn name(&self, offset: i32) -> Option<String> {
        let index = usize::try_from(offset - field::variable(0)).ok()? / size_of::<Slot>();
        self.variables.get(index).cloned()
    }

    fn report(&self, news: Parallelism) {
        // SAFETY: A label is the address of a region of the family that owns the code.
        let region = unsafe { (news.label as *const crate::region::Region).as_ref() };
        region.inspect(|region| report::note_threads(region, news));
    }
}

impl Run {
    /// The thread's memory, if this is a worker's copy of a run.
    #[inline]
    pub(super) fn worker<'a>(&mut self) -> Option<&'a mut Worker> {
        // SAFETY: Only a worker's context says so.
        self.context
            .is_workers
            .then(|| unsafe { Worker::of(std::ptr::from_mut(self).cast()) })
    }

    #[inline(always)]
    pub(super) fn give_up_if_worker(&self) {
        if self.context.is_workers {
            give_up();
        }
    }

    /// Gives up if this is a worker, and the object's elements are not for it to read.
    #[inline]
    pub fn check_readable(&mut self, object: Sexp) {
        if (self.worker())
            .is_some_and(|worker| object.has(layout::ALTREP) || worker.is_written(object.word()))
        {
            give_up();
        }
    }

    /// The same for the first values in `spill`.
    #[inline]
    pub fn check_operands(&mut self, count: usize) {
        if self.context.is_workers {
            (0..count).for_each(|index| self.check_readable(self.spill[index].objects()[0]));
        }
    }

    /// Gives a vector that has just been made an attribute that it lacks, after any others.
    pub fn add_attribute(&mut self, vector: Sexp, name: Sexp, value: Sexp) -> Attempt<()> {
        let Some(worker) = self.worker() else {
            self.protect();
            return r::set_attribute(vector, name, value);
        };
        let cell = object(worker, kind::PAIRLIST, size_of::<Sexp>());
        // SAFETY: Both lie in the worker's own memory, which the collector never sees.
        unsafe {
            cell.write(layout::CAR, [value, Sexp::null(), name]);
            match vector.attributes().cells().last() {
                Some(last) => last.write(layout::CDR, cell),
                None => vector.write(layout::ATTRIBUTES, cell),
            }
        }
        Ok(())
    }

    pub fn add_extents(&mut self, vector: Sexp, extents: &[i32]) -> Attempt<()> {
        let dim = self.vector(heap::Recycler::NONE, Element::Integer, extents.len())?;
        dim.slice_mut().copy_from_slice(extents);
        if self.context.is_workers {
            return self.add_attribute(vector, r::ffi::R_DimSymbol, dim);
        }
        self.pin(vector);
        self.attach(vector, r::ffi::R_DimSymbol, dim)
    }
}

/// [`Run::helper`] catches this, and the chunk fails.
#[cold]
pub(super) fn give_up() -> ! {
    resume_unwind(Box::new(()))
}

pub(super) fn new_vector(worker: &mut Worker, element: Element, length: usize) -> Sexp {
    if element.is_pointer() {
        give_up();
    }
    any_vector(worker, element, length)
}

fn any_vector(worker: &mut Worker, element: Element, length: usize) -> Sexp {
    let vector = object(
        worker,
        element.kind(),
        length.saturating_mul(element.bytes() as usize),
    );
    // SAFETY: It has room for that many elements.
    unsafe { vector.write(layout::LENGTH, [length, 0]) };
    vector.set_bits(layout::SCALAR, if length == 1 { layout::SCALAR } else { 0 });
    vector
}

/// One without attributes, with this many bytes from where a vector's elements start.
fn object(worker: &mut Worker, kind: u32, bytes: usize) -> Sexp {
    let memory = worker.allocate(bytes.saturating_add(layout::DATA as usize));
    let object = Sexp::from_word(memory.unwrap_or_else(|| give_up()).as_ptr() as u64);
    // SAFETY: The memory is new, and starts with the header and the attributes.
    unsafe { object.write(0, [u64::from(kind), Sexp::null().word()]) };
    object
}

/// The only kind of list that a worker makes. Nothing there can change or copy it.
extern "C" fn make_list(run: &mut Run, count: usize, names: Sexp) -> u64 {
    run.helper(|run| {
        let Some(worker) = run.worker() else {
            return Ok(None);
        };
        let list = any_vector(worker, Element::List, count);
        // SAFETY: The collector never sees a worker's memory.
        for (place, &value) in unsafe { list.items_mut() }.iter_mut().zip(&run.spill) {
            let item = match value.ty() {
                Some(Ty::Null) => Sexp::null(),
                Some(Ty::Scalar {
                    element,
                    named: false,
                    ..
                }) => {
                    let scalar = new_vector(worker, element, 1);
                    value.store_in(scalar, 0);
                    scalar
                }
                Some(Ty::Vector(..)) if !worker.is_written(value.object) => value.object(),
                _ => give_up(),
            };
            if worker.is_private(item.word()) {
                item.retain();
            }
            *place = item;
        }
        if !names.is_null() {
            run.add_attribute(list, r::ffi::R_NamesSymbol, names)?;
        }
        Ok(Some(list.word()))
    })
}

extern "C" fn assign_object(run: &mut Run, index: usize, tag: u64, object: Sexp) -> i64 {
    assign_variable(run, index, tag, 0, object.word())
}

extern "C" fn assign_variable(
    run: &mut Run,
    index: usize,
    tag: u64,
    bits: u64,
    object: u64,
) -> i64 {
    let (slot, Some(worker)) = (
        Slot {
            tag: tag | tag::CHANGED,
            bits,
            object,
        },
        run.worker(),
    ) else {
        return 0;
    };
    run.slots[index] = slot;
    if matches!(
        slot.ty(),
        Some(Ty::Scalar { .. } | Ty::Range { .. } | Ty::Null)
    ) {
        return 1;
    }
    let own = Some(slot.object()).filter(|_| worker.is_private(object));
    run.count_for_unbound(index, own.unwrap_or_else(Sexp::null));
    // Another name for a written array would keep that from being changed in place.
    (!worker.is_written(object)).into()
}
