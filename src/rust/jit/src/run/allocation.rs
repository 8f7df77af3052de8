//! A run's objects, which come from the [`pools`] and go back to them when they die.

use super::{FORESEEN, MAX_PINS, MAX_WRAPPERS, PINS, RECYCLED, ROOTS, Run, STRETCHED, Slot};
use super::{OWNED, UNBOUND, VARIABLES, WRAPPERS};
use crate::pools::pools;
use crate::r::{self, Attempt, Sexp, kind};
use crate::types::{Ty, tag};

impl Run {
    /// A vector whose numbers are not set. Like any allocation, it may free what the run does not hold.
    #[inline]
    pub(super) fn allocate(&mut self, kind: u32, length: usize) -> Attempt<Sexp> {
        self.give_up_if_worker();
        if pools().is_sweep_due() || self.sweeps_always {
            self.sweep();
        }
        pools().vector(kind, length).map_or_else(
            || {
                self.protect();
                r::return_room(|| ())?;
                pools().fresh_vector(kind, length)
            },
            Ok,
        )
    }

    /// Whatever keeps an object from R's collector counts as a reference to it for the length of a sweep.
    #[inline(never)]
    fn sweep(&mut self) {
        self.protect();
        let (kept, parts) = (self.state.kept.items(), self.parts_in_use());
        let held = || {
            parts
                .iter()
                .flat_map(|&(start, count)| &kept[start..][..count])
        };
        held().for_each(|object| object.retain());
        pools().sweep(parts.iter().map(|part| part.1).sum());
        held().for_each(|object| object.release());
    }

    /// The start and the length of each part of the list that R's collector sees.
    pub(super) fn parts_in_use(&self) -> [(usize, usize); 9] {
        let variables = self.state.bindings.len();
        [
            (PINS, self.state.pins.min(MAX_PINS)),
            (STRETCHED, self.stretched().len()),
            (WRAPPERS, 2 * self.state.wrappers.min(MAX_WRAPPERS)),
            (VARIABLES, 2 * variables),
            (FORESEEN, variables),
            (OWNED, variables),
            (UNBOUND, variables),
            (RECYCLED, 2 * self.version().recyclers),
            (ROOTS, self.roots_used),
        ]
    }

    /// A value as an object, which the caller stores before anything else allocates.
    #[inline]
    pub fn object_of(&mut self, value: Slot) -> Attempt<Sexp> {
        match value.ty() {
            Some(Ty::Scalar {
                element,
                named: false,
                ..
            }) => {
                let scalar = self.allocate(element.kind(), 1)?;
                value.store_in(scalar, 0);
                Ok(scalar)
            }
            Some(Ty::Scalar { .. } | Ty::Range { .. } | Ty::Function(_)) => {
                self.protect();
                self.realise(value)
            }
            _ => self.realise(value),
        }
    }

    /// A pinned vector of strings that are safe from the collector.
    pub fn strings(&mut self, strings: &[Sexp]) -> Attempt<Sexp> {
        let vector = self.allocate(kind::STRING, strings.len())?;
        match vector.fresh_strings() {
            Some(places) => places.copy_from_slice(strings),
            None => {
                (strings.iter().enumerate()).for_each(|(at, &string)| vector.set_item(at, string))
            }
        }
        Ok(self.pin(vector))
    }

    /// Gives a pinned vector one more attribute, which needs no checking and is safe from the collector.
    #[inline]
    pub fn attach(&mut self, vector: Sexp, name: Sexp, value: Sexp) -> Attempt<()> {
        self.give_up_if_worker();
        let (bits, parts) = (kind::PAIRLIST.into(), [value, Sexp::null(), name]);
        let cell = match pools().node(bits, parts) {
            Some(cell) => cell,
            None => {
                self.protect();
                pools().fresh_node(bits, parts)?
            }
        };
        vector.append_attribute(cell);
        Ok(())
    }

    /// Shows R's collector what native code holds. Call it before anything that allocates.
    pub fn protect(&mut self) {
        self.give_up_if_worker();
        self.state.latest_binding = None;
        let kept = self.state.kept_objects();
        for (slot, pair) in self.slots[..self.state.bindings.len()]
            .iter()
            .zip(kept[VARIABLES..].chunks_exact_mut(2))
        {
            if slot.tag & tag::CHANGED != 0 {
                pair.copy_from_slice(&slot.objects());
            }
        }
        // What the list holds at a collection is counted as old, and only a full one frees it.
        let oldest = self.state.pins.saturating_sub(MAX_PINS);
        for pin in self.state.dropped_pins.max(oldest)..self.state.earlier_pins {
            kept[PINS + pin % MAX_PINS] = Sexp::null();
        }
        self.state.dropped_pins = self.state.earlier_pins;
        self.mark_list_as_changed();
    }

    /// Keeps an object that a helper has made alive while it makes a few more.
    #[inline]
    pub fn pin(&mut self, object: Sexp) -> Sexp {
        if self.context.is_workers {
            return object;
        }
        self.state.kept_objects()[PINS + self.state.pins % MAX_PINS] = object;
        self.state.pins += 1;
        self.mark_list_as_changed();
        object
    }

    /// The list is written to directly. This has R look at all of it in its next collection.
    #[inline]
    fn mark_list_as_changed(&mut self) {
        let epoch = pools().epoch();
        if epoch.is_none() || self.state.changed_in != epoch {
            self.state.changed_in = epoch;
            let newcomer = Sexp::from_word(self.state.newcomer.as_mut_ptr() as u64);
            self.state.kept.set_item(0, newcomer);
            self.state.kept_objects()[0] = Sexp::null();
        }
    }
}

impl super::State {
    #[inline(always)]
    pub(super) fn kept_objects<'a>(&self) -> &'a mut [Sexp] {
        // SAFETY: The list counts no references, and is marked as changed before anything allocates.
        unsafe { self.kept.items_mut() }
    }
}
