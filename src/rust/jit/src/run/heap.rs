//! Helpers that make, copy and grow vectors. Each gives an object, or zero if it fails.

use std::cell::Cell;

use super::{MAX_STRETCHED, RECYCLED, ROOTS, Run, STRETCHED, Slot};
use crate::r::{self, Attempt, NA_INTEGER, NA_REAL, Protected, Sexp, ffi, kind, layout};
use crate::types::{Element, Shape, Ty};

/// The longest vector that is always kept for reuse, and how many elements longer ones may have in all.
const MOST_TO_RECYCLE: usize = 1 << 16;
const ROOM_FOR_LONG_ONES: usize = 3 << 18;

/// The longest that is kept from one run to the next.
const LARGEST_SPARE: usize = 1 << 12;

/// R leaves room when an assignment past the end makes a vector this long.
const SHORTEST_WITH_ROOM: usize = 20;

/// How R would make a vector longer.
#[derive(Clone, Copy, PartialEq)]
pub enum Growth {
    Assignment,
    Concatenation,
}

/// Names a place in the code that makes vectors. It reuses one of its last two results if nothing
/// refers to that any more, so temporaries cost no allocation once a loop is under way.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Recycler(pub usize);

impl Recycler {
    pub const NONE: Self = Self(usize::MAX);
    /// The bits of a vector's first word that hold only its kind if it may be reused.
    pub const BUSY: u64 = layout::KIND | layout::COUNT | layout::OBJECT | layout::TRACE;

    /// Where its two vectors are, in bytes from the run's first root.
    pub fn offset_from_roots(self) -> i32 {
        8 * ((RECYCLED + 2 * self.0) as i32 - ROOTS as i32)
    }
}

/// The recycled vectors that a version's last run left unused, so that a small function that R calls
/// again and again makes only its result.
pub struct Spares {
    /// A list that counts no references.
    list: Protected,
    is_lent: Cell<bool>,
}

impl Spares {
    pub fn new(recyclers: usize) -> Attempt<Option<Self>> {
        if recyclers == 0 {
            return Ok(None);
        }
        let list = Protected::new(r::allocate(kind::LIST, 2 * recyclers)?);
        list.set_bits(layout::UNCOUNTED, layout::UNCOUNTED);
        let is_lent = Cell::new(false);
        Ok(Some(Self { list, is_lent }))
    }
}

impl Run {
    pub(super) fn borrow_spares(&mut self) {
        let spares = self.version().spares.as_ref();
        if let Some(spares) = spares.filter(|spares| !spares.is_lent.replace(true)) {
            let vectors = spares.list.items();
            self.state.kept_objects()[RECYCLED..][..vectors.len()].copy_from_slice(vectors);
            self.state.has_spares = true;
        }
    }

    /// Only a vector that nothing can reach is kept. R counts no reference to a result, nor to what
    /// an exit leaves on its stack.
    pub(super) fn return_spares(&mut self) {
        let has_spares = std::mem::take(&mut self.state.has_spares);
        let Some(spares) = self.version().spares.as_ref().filter(|_| has_spares) else {
            return;
        };
        let is_spare = |vector: &Sexp| {
            self.state.has_ended
                && !vector.is_null()
                && vector.references() == 0
                && vector.word() != self.result.object
                && vector.capacity() <= LARGEST_SPARE
        };
        let recycled = &self.state.kept.items()[RECYCLED..];
        for (index, (&old, &new)) in spares.list.items().iter().zip(recycled).enumerate() {
            let new = Some(new).filter(is_spare).unwrap_or_else(Sexp::null);
            if new != old {
                spares.list.set_item(index, new);
            }
        }
        spares.is_lent.set(false);
    }

    /// A vector without attributes, whose numbers are not set. It is safe until the helper returns.
    #[inline]
    pub fn vector(&mut self, recycler: Recycler, element: Element, length: usize) -> Attempt<Sexp> {
        let vector = self.vector_as_left(recycler, element, length)?;
        vector.clear_attributes();
        Ok(vector)
    }

    /// The same, but a vector that is reused still has the attributes of its last use.
    #[inline]
    pub fn vector_as_left(
        &mut self,
        recycler: Recycler,
        element: Element,
        length: usize,
    ) -> Attempt<Sexp> {
        let is_free = |vector: &&Sexp| {
            vector.header() & Recycler::BUSY == u64::from(element.kind())
                && vector.capacity() >= length
        };
        match self.recycled(recycler).iter().find(is_free) {
            Some(&vector) => {
                if vector.length() != length {
                    self.stretch(vector, length);
                }
                Ok(vector)
            }
            None => self.new_vector(recycler, element, length),
        }
    }

    #[inline]
    fn recycled<'a>(&self, recycler: Recycler) -> &'a mut [Sexp] {
        match recycler.0 {
            // SAFETY: Each recycler has two places ahead of the roots.
            index if index < self.version().recyclers => unsafe {
                std::slice::from_raw_parts_mut(self.roots.sub(ROOTS - RECYCLED - 2 * index), 2)
            },
            _ => &mut [],
        }
    }

    fn new_vector(&mut self, recycler: Recycler, element: Element, length: usize) -> Attempt<Sexp> {
        if let Some(worker) = self.worker() {
            let vector = super::workers::new_vector(worker, element, length);
            if let [latest, earlier] = self.recycled(recycler) {
                *earlier = std::mem::replace(latest, vector);
            }
            return Ok(vector);
        }
        let vector = self.allocate(element.kind(), length)?;
        // A list that is reused would go on counting references to its old elements.
        if let &mut [latest, _] = self.recycled(recycler)
            && !element.is_pointer()
            && (length <= MOST_TO_RECYCLE || self.long_recycled() + length <= ROOM_FOR_LONG_ONES)
        {
            for (offset, kept) in [vector, latest].into_iter().enumerate() {
                self.state
                    .kept
                    .set_item(RECYCLED + 2 * recycler.0 + offset, kept);
            }
        }
        Ok(self.pin(vector))
    }

    /// Changes the length of a vector that R would have made anew.
    pub(super) fn stretch(&mut self, vector: Sexp, length: usize) {
        vector.set_length(length);
        if vector.has(layout::STRETCHED) || self.context.is_workers {
            return;
        }
        vector.set_bits(layout::STRETCHED, layout::STRETCHED);
        if !self.stretched().contains(&vector) {
            let place = STRETCHED + self.state.stretched % MAX_STRETCHED;
            self.state.kept.items()[place].give_up_room();
            self.state.kept.set_item(place, vector);
            self.state.stretched += 1;
        }
    }

    pub(super) fn stretched<'a>(&self) -> &'a mut [Sexp] {
        &mut self.state.kept_objects()[STRETCHED..][..self.state.stretched.min(MAX_STRETCHED)]
    }

    /// Call this before the user's code can see the vectors that native code has made.
    #[inline]
    pub(super) fn give_up_room(&mut self) {
        for vector in self.stretched() {
            std::mem::replace(vector, Sexp::null()).give_up_room();
        }
        self.state.stretched = 0;
    }

    /// How many elements the long vectors that are kept for reuse have.
    fn long_recycled(&self) -> usize {
        let recycled = &self.state.kept.items()[RECYCLED..][..2 * self.version().recyclers];
        let vectors = recycled.iter().filter(|vector| !vector.is_null());
        let capacities = vectors.map(|vector| vector.capacity());
        capacities.filter(|&room| room > MOST_TO_RECYCLE).sum()
    }

    /// A scalar or a range as an ordinary vector, if it would have the `wanted` tag.
    pub fn as_vector(
        &mut self,
        recycler: Recycler,
        value: Slot,
        wanted: u64,
    ) -> Attempt<Option<Sexp>> {
        let fits = |element, named| Ty::Vector(element, Shape::named(named)).tag() == wanted;
        match value.ty() {
            Some(Ty::Scalar {
                element,
                named: false,
                ..
            }) if fits(element, false) => {
                let vector = self.vector(recycler, element, 1)?;
                value.store_in(vector, 0);
                Ok(Some(vector))
            }
            Some(Ty::Scalar { element, named, .. }) if fits(element, named) => {
                self.protect();
                self.realise(value).map(Some)
            }
            Some(Ty::Range { ascending }) if fits(Element::Integer, false) => {
                let vector =
                    self.vector(recycler, Element::Integer, (value.bits >> 32) as usize)?;
                let step = if ascending { 1 } else { -1 };
                for (offset, element) in vector.slice_mut::<i32>().iter_mut().enumerate() {
                    *element = (value.bits as i32).wrapping_add(step * offset as i32);
                }
                Ok(Some(vector))
            }
            _ => Ok(None),
        }
    }

    /// A copy with the same attributes and room for `capacity` elements. Numbers may be widened.
    pub fn copy(
        &mut self,
        recycler: Recycler,
        source: Sexp,
        element: Element,
        capacity: usize,
    ) -> Attempt<Sexp> {
        self.check_readable(source);
        let copy = self.vector(recycler, element, capacity)?;
        copy_elements(copy, 0, source);
        self.burn(source.length() / 16);
        if capacity != source.length() {
            copy.set_length(source.length());
        }
        for cell in source.attributes().cells() {
            self.attach(copy, cell.tag(), cell.car())?;
        }
        copy.set_bits(
            layout::OBJECT | layout::S4,
            source.header() & (layout::OBJECT | layout::S4),
        );
        Ok(copy)
    }

    /// The vector with `length` elements, of which the new ones are missing. It is the same object
    /// if it may be changed and has room; room doubles, so growth takes constant time on average.
    pub fn grown(&mut self, vector: Sexp, length: usize, growth: Growth) -> Attempt<Sexp> {
        let (old_length, element) = (vector.length(), element_of(vector));
        let mut grown = vector;
        let keeps_room = growth == Growth::Assignment && length >= SHORTEST_WITH_ROOM;
        // A vector that may be recycled must not keep R's mark.
        let may_recycle = keeps_room && vector.has(layout::STRETCHED) && !element.is_pointer();
        if vector.has(layout::SHARED | layout::ALTREP) || vector.capacity() < length || may_recycle
        {
            // The old one is about to be let go of.
            if vector.has(layout::STRETCHED)
                && let Some(old) = self.stretched().iter_mut().find(|old| **old == vector)
            {
                self.pin(vector);
                std::mem::replace(old, Sexp::null()).give_up_room();
            }
            let room = if length < 1 << 18 {
                length.max(4)
            } else {
                length / 8
            };
            grown = self.copy(Recycler::NONE, vector, element, length + room)?;
        }
        let names = grown.names();
        if !names.is_null() {
            let longer = self.grown(names, length, growth)?;
            (old_length..length).for_each(|index| longer.set_item(index, ffi::R_BlankString));
            let cell = grown
                .attributes()
                .cells()
                .find(|cell| cell.tag() == ffi::R_NamesSymbol);
            cell.inspect(|cell| cell.set_car(longer));
        }
        if keeps_room {
            grown.set_length(length);
            grown.set_bits(layout::STRETCHED, 0);
        } else {
            self.stretch(grown, length);
        }
        Ok(grown)
    }
}

pub fn element_of(vector: Sexp) -> Element {
    Element::of_kind(vector.kind()).expect("it is a vector")
}

/// Copies all of `source` into `target`, whose elements are the same or wider numbers.
pub fn copy_elements(target: Sexp, at: usize, source: Sexp) {
    fn copy<T: r::Number>(target: Sexp, at: usize, source: Sexp) {
        target.slice_mut::<T>()[at..][..source.length()].copy_from_slice(source.slice());
    }
    match (element_of(target), element_of(source)) {
        (Element::Double, Element::Double) => copy::<f64>(target, at, source),
        (Element::Double, _) => {
            for (wide, &narrow) in target.slice_mut()[at..].iter_mut().zip(source.slice()) {
                *wide = widen(narrow);
            }
        }
        (Element::Logical | Element::Integer, _) => copy::<i32>(target, at, source),
        (Element::Complex, _) => copy::<[f64; 2]>(target, at, source),
        (Element::Raw, _) => copy::<u8>(target, at, source),
        _ if let Some(places) = target.fresh_strings() => {
            places[at..][..source.length()].copy_from_slice(source.items())
        }
        (Element::String | Element::List, _) => {
            source
                .items()
                .iter()
                .enumerate()
                .for_each(|(index, &item)| target.set_item(at + index, item));
        }
    }
}

#[inline]
pub fn widen(integer: i32) -> f64 {
    if integer == NA_INTEGER {
        NA_REAL
    } else {
        integer.into()
    }
}

pub extern "C" fn allocate(run: &mut Run, recycler: Recycler, kind: u64, length: usize) -> u64 {
    run.helper(|run| {
        let Some(element) = Element::of_kind(kind as u32) else {
            return Ok(None);
        };
        Ok(Some(run.vector(recycler, element, length)?.word()))
    })
}

/// A copy of a vector that may be changed, whose elements are of this kind.
pub extern "C" fn copy_as(run: &mut Run, recycler: Recycler, vector: Sexp, kind: u64) -> u64 {
    run.helper(|run| {
        let Some(element) = Element::of_kind(kind as u32) else {
            return Ok(None);
        };
        Ok(Some(
            run.copy(recycler, vector, element, vector.length())?.word(),
        ))
    })
}

/// Whether the names follow another attribute, which R's own growth may change.
pub fn has_late_names(vector: Sexp) -> bool {
    (vector.attributes().cells().skip(1)).any(|cell| cell.tag() == ffi::R_NamesSymbol)
}

/// Makes room for the element at `index`, from 0, which is past the end.
pub extern "C" fn grow(run: &mut Run, vector: Sexp, index: usize) -> u64 {
    run.helper(|run| {
        if index >= i32::MAX as usize || has_late_names(vector) {
            return Ok(None);
        }
        Ok(Some(
            run.grown(vector, index + 1, Growth::Assignment)?.word(),
        ))
    })
}

/// The value in `spill` as a vector with the `wanted` tag.
pub extern "C" fn to_vector(run: &mut Run, recycler: Recycler, wanted: u64) -> u64 {
    run.helper(|run| {
        Ok(run
            .as_vector(recycler, run.spill[0], wanted)?
            .map(Sexp::word))
    })
}

/// Gives the value in `spill` as the result: as a scalar, if it is a plain vector of one number.
pub extern "C" fn only_element(run: &mut Run) -> i64 {
    let value = run.spill[0];
    let is_single = matches!(value.ty(), Some(Ty::Vector(element, Shape::PLAIN)) if element.is_numeric())
        && value.object().is_plain_vector()
        && value.object().length() == 1;
    run.result = match is_single {
        true => Slot::of_element(value.object(), 0),
        false => value,
    };
    1
}

/// Puts an object that R can reach in `result`.
pub extern "C" fn sort(run: &mut Run, object: Sexp) -> i64 {
    run.helper(|run| {
        run.result = run.sort_held(object)?;
        Ok(Some(1))
    })
}

/// The address of an ALTREP vector's elements.
pub extern "C" fn data_of(run: &mut Run, vector: Sexp) -> *mut u8 {
    run.watch_wrappers(vector);
    vector.data()
}

pub extern "C" fn length_of(vector: Sexp) -> usize {
    vector.length()
}

pub extern "C" fn attribute_in(attributes: Sexp, name: Sexp) -> Sexp {
    attributes
        .cells()
        .find(|cell| cell.tag() == name)
        .map_or_else(Sexp::null, Sexp::car)
}

/// Stores a string, or an object in a list.
pub extern "C" fn set_item(vector: Sexp, index: usize, item: Sexp) {
    vector.set_item(index, item);
}
