//! The VM's objects, and the stamps by which its caches know that they are current.
//!
//! A new object is kept on R's stack until the instruction ends, so no caller needs to protect it.
//! Whoever holds it for longer must count as a reference to it, or a sweep of the pools takes it back.

use std::cell::Cell;

use super::value::{Value, Values, tag};
use crate::pools::pools;
use crate::r::{self, Attempt, Sexp, ffi, kind, layout};

pub struct Heap {
    /// A new object, which the next collection marks, and the cell that protects it.
    sentinel: Cell<Sexp>,
    holder: Sexp,
    /// A cached address is good while its stamp is current. The first changes with each collection,
    /// and the second also when R code may have defined a variable.
    since_collection: Cell<u64>,
    since_definition: Cell<u64>,
    /// This changes with those, and when the VM defines a name that may be `watched`.
    since_binding: Cell<u64>,
    watched: Box<[Cell<u64>; WATCH_LINES]>,
}

const WATCH_LINES: usize = 1024;

impl Heap {
    /// `holder` is a cell that lasts.
    pub fn new(holder: Sexp) -> Attempt<Self> {
        let heap = Self {
            sentinel: Cell::new(Sexp::null()),
            holder,
            since_collection: Cell::new(1),
            since_definition: Cell::new(2),
            since_binding: Cell::new(1),
            watched: Box::new([const { Cell::new(0) }; WATCH_LINES]),
        };
        heap.renew().map(|()| heap)
    }

    #[inline(always)]
    pub fn stamp(&self, lasts_until_collection: bool) -> u64 {
        match lasts_until_collection {
            true => self.since_collection.get(),
            false => self.since_definition.get(),
        }
    }

    #[inline(always)]
    pub fn is_current(&self, stamp: u64) -> bool {
        stamp == self.since_collection.get() || stamp == self.since_definition.get()
    }

    /// Other code has run, which may have defined any variable and may hold any object.
    pub fn note_definition(&self) {
        pools().forget_young();
        self.note_unseen_code();
    }

    /// The same for code that has had no way to the VM's objects.
    pub fn note_unseen_code(&self) {
        self.since_definition.set(self.since_definition.get() + 1);
        self.since_binding.set(self.since_binding.get() + 1);
    }

    #[inline(always)]
    pub fn binding_stamp(&self) -> u64 {
        self.since_binding.get()
    }

    /// Gives a stamp that lasts only while no environment gains this name.
    pub fn watch(&self, name: Sexp) -> u64 {
        self.watch_line(name).set(self.binding_stamp());
        self.binding_stamp()
    }

    /// The VM has given an environment a new variable.
    pub fn note_binding(&self, name: Sexp) {
        if self.watch_line(name).get() == self.binding_stamp() {
            self.since_binding.set(self.binding_stamp() + 1);
        }
    }

    fn watch_line(&self, name: Sexp) -> &Cell<u64> {
        &self.watched[name.word() as usize / 8 % WATCH_LINES]
    }

    /// Whoever has let R allocate calls this before using a cached address.
    #[inline(always)]
    pub fn notice_collection(&self) -> Attempt<()> {
        if self.has_collected() {
            self.renew()
        } else {
            Ok(())
        }
    }

    #[inline(always)]
    fn has_collected(&self) -> bool {
        self.sentinel.get().has(layout::MARKED)
    }

    #[cold]
    fn renew(&self) -> Attempt<()> {
        self.since_collection.set(self.since_definition.get() + 1);
        self.since_definition.set(self.since_collection.get());
        self.note_definition();
        self.sentinel.set(r::cons(Sexp::null(), Sexp::null())?);
        self.holder.set_car(self.sentinel.get());
        Ok(())
    }

    #[inline(always)]
    pub fn settle_generator(&self) -> Attempt<()> {
        match r::is_drawing() {
            true => r::settle_generator().and_then(|()| self.notice_collection()),
            false => Ok(()),
        }
    }

    /// Keeps what R has just made until the instruction ends.
    pub fn adopt(&self, made: Attempt<Sexp>) -> Attempt<Sexp> {
        let object = keep(made?);
        self.notice_collection()?;
        Ok(object)
    }

    /// A cell, a closure, an environment or a promise. Its three parts are protected by the caller.
    #[inline(always)]
    pub fn node(&self, kind: u32, car: Sexp, cdr: Sexp, tag: Sexp) -> Attempt<Sexp> {
        self.node_with(kind.into(), [car, cdr, tag])
    }

    /// A cell that does not count as a reference, as the arguments of a primitive must not.
    #[inline(always)]
    pub fn uncounted_cell(&self, car: Sexp, cdr: Sexp, tag: Sexp) -> Attempt<Sexp> {
        self.node_with(
            u64::from(kind::PAIRLIST) | layout::UNCOUNTED,
            [car, cdr, tag],
        )
    }

    #[inline(always)]
    fn node_with(&self, bits: u64, parts: [Sexp; 3]) -> Attempt<Sexp> {
        match pools().node(bits, parts) {
            Some(node) => Ok(keep(node)),
            None => self.adopt(pools().fresh_node(bits, parts)),
        }
    }

    /// A vector whose numbers have yet to be written.
    #[inline(always)]
    pub fn vector(&self, kind: u32, length: usize) -> Attempt<Sexp> {
        match pools().vector(kind, length) {
            Some(vector) => Ok(keep(vector)),
            None => self.adopt(pools().fresh_vector(kind, length)),
        }
    }

    /// A vector of numbers, where `T` is what that kind holds.
    pub fn numbers<T: r::Number>(&self, kind: u32, elements: &[T]) -> Attempt<Sexp> {
        let vector = self.vector(kind, elements.len())?;
        vector.slice_mut().copy_from_slice(elements);
        Ok(vector)
    }

    /// A list or a character vector of objects that the caller protects.
    pub fn items(&self, kind: u32, items: &[Sexp]) -> Attempt<Sexp> {
        let vector = self.vector(kind, items.len())?;
        for (index, &item) in items.iter().enumerate() {
            fill_item(vector, index, item);
        }
        Ok(vector)
    }

    #[inline(always)]
    pub fn boxed(&self, value: Value) -> Attempt<Sexp> {
        match value.tag() {
            tag::OBJECT => Ok(value.sexp()),
            _ => self.make_box(value),
        }
    }

    /// A logical gets a box of its own too: C code may change it in place, and R shares its `TRUE`.
    fn make_box(&self, value: Value) -> Attempt<Sexp> {
        match value.tag() {
            tag::STRING => self.items(kind::STRING, &[keep(value.sexp())]),
            tag::RANGE => {
                let (from, to) = value.ends();
                // SAFETY: It takes two numbers.
                self.adopt(unsafe { r::guarded(ffi::rbc_range, [from as u64, to as u64]) })
            }
            number => {
                assert!(value.is_unboxed_number());
                let scalar = self.vector(number, 1)?;
                // SAFETY: It is a scalar of this type, and has a whole word for it.
                unsafe { scalar.write(layout::DATA, value.bits) };
                Ok(scalar)
            }
        }
    }

    /// A copy that shares its elements and the values of its attributes.
    pub fn shallow_copy(&self, object: Sexp) -> Attempt<Sexp> {
        let is_short = object.is_plain_vector() && object.length() <= 16;
        if !is_short || object.has(layout::TRACE | layout::S4) {
            // SAFETY: It takes an object.
            return self
                .adopt(unsafe { r::guarded(ffi::Rf_shallow_duplicate, [keep(object).word()]) });
        }
        let copy = self.resized(keep(object), object.length())?;
        self.copy_attributes(copy, object)?;
        Ok(copy)
    }

    /// A new vector that starts with the elements of an ordinary one, without its attributes.
    pub fn resized(&self, vector: Sexp, length: usize) -> Attempt<Sexp> {
        let copy = self.vector(vector.kind(), length)?;
        copy_elements(copy, 0, vector, 0..vector.length().min(length));
        Ok(copy)
    }

    pub fn copy_attributes(&self, to: Sexp, from: Sexp) -> Attempt<()> {
        for cell in from.attributes().cells() {
            let _scope = Scope::new();
            self.append_attribute(to, cell.tag(), cell.car())?;
        }
        to.set_bits(layout::OBJECT, from.header() & layout::OBJECT);
        Ok(())
    }

    /// Adds an attribute that the object lacks, and that needs no checking.
    pub fn append_attribute(&self, object: Sexp, name: Sexp, value: Sexp) -> Attempt<()> {
        let cell = self.node(kind::PAIRLIST, value, Sexp::null(), name)?;
        object.append_attribute(cell);
        Ok(())
    }

    /// Adds `dim` and `dimnames` in the same way.
    pub fn append_shape(&self, array: Sexp, extents: &[i32], labels: Sexp) -> Attempt<()> {
        self.append_attribute(
            array,
            ffi::R_DimSymbol,
            self.numbers(kind::INTEGER, extents)?,
        )?;
        self.append_attribute(array, ffi::R_DimNamesSymbol, labels)
    }

    pub fn promise(&self, code: Sexp, environment: Sexp) -> Attempt<Sexp> {
        self.node(kind::PROMISE, ffi::R_UnboundValue, code, environment)
    }

    pub fn forced_promise(&self, code: Sexp, value: Value) -> Attempt<Sexp> {
        self.node(kind::PROMISE, self.boxed(value)?, code, Sexp::null())
    }

    pub fn string(&self, text: &[u8]) -> Attempt<Sexp> {
        let arguments = [text.as_ptr() as u64, text.len() as u64, 1];
        // SAFETY: It takes bytes, their number and an encoding, which is UTF-8.
        self.adopt(unsafe { r::guarded(ffi::Rf_mkCharLenCE, arguments) })
    }
}

/// Sets the CAR of a cell, an environment or a promise that counts its references.
#[inline(always)]
pub fn set_car(node: Sexp, object: Sexp) {
    if node.has(
        layout::MARKED
            | layout::UNCOUNTED
            | layout::ASSIGNMENT_PENDING
            | !0 << layout::UNBOXED_SHIFT,
    ) {
        return node.set_car(object);
    }
    object.retain();
    node.car().release();
    // SAFETY: The collector need not be told of what a new node refers to.
    unsafe { node.write(layout::CAR, object) };
}

/// Sets an element of an ordinary list.
#[inline(always)]
pub fn set_item(list: Sexp, index: usize, item: Sexp) {
    if list.has(layout::MARKED | layout::UNCOUNTED) {
        return list.set_item(index, item);
    }
    item.retain();
    // SAFETY: The list is new.
    unsafe { list.swap_item(index, item) }.release();
}

/// Sets an element that has not been set since the vector was made.
#[inline(always)]
pub fn fill_item(vector: Sexp, index: usize, item: Sexp) {
    if vector.has(layout::MARKED) {
        return vector.set_item(index, item);
    }
    // SAFETY: The vector is new.
    unsafe { vector.swap_item(index, item) };
    if vector.kind() != kind::STRING {
        item.retain();
    }
}

/// Copies between ordinary vectors of one kind, into elements that have not been set.
pub fn copy_elements(to: Sexp, at: usize, from: Sexp, range: std::ops::Range<usize>) {
    fn copy<T: r::Number>(to: Sexp, at: usize, from: Sexp, range: std::ops::Range<usize>) {
        to.slice_mut::<T>()[at..at + range.len()].copy_from_slice(&from.slice()[range]);
    }
    match from.kind() {
        kind::LOGICAL | kind::INTEGER => copy::<i32>(to, at, from, range),
        kind::DOUBLE => copy::<f64>(to, at, from, range),
        kind::COMPLEX => copy::<[f64; 2]>(to, at, from, range),
        kind::RAW => copy::<u8>(to, at, from, range),
        _ if let Some(places) = to.fresh_strings() => {
            places[at..at + range.len()].copy_from_slice(&from.items()[range])
        }
        _ => {
            for (index, &item) in from.items()[range].iter().enumerate() {
                fill_item(to, at + index, item);
            }
        }
    }
}

/// Keeps an object until the instruction or the [`Scope`] ends.
#[inline(always)]
pub fn keep(object: Sexp) -> Sexp {
    let top = Values::top();
    assert!(top < Values::end(), "R's stack has room");
    top.at(0).set(Value::kept(object));
    top.after(1).make_top();
    object
}

/// What is made while this lasts is no longer kept after it.
pub struct Scope(Values);

impl Scope {
    #[inline(always)]
    pub fn new() -> Self {
        Self(Values::top())
    }
}

impl Drop for Scope {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.make_top();
    }
}

/// Builds a pairlist of any length from its start.
pub struct ListBuilder {
    first: super::value::Place,
    last: Option<Sexp>,
    scope: Values,
}

impl ListBuilder {
    pub fn new() -> Self {
        let first = Values::top().at(0);
        keep(Sexp::null());
        Self {
            first,
            last: None,
            scope: Values::top(),
        }
    }

    /// Takes a new cell. Nothing else that has been made since the list began stays kept.
    #[inline(always)]
    pub fn push(&mut self, cell: Sexp) {
        match self.last.replace(cell) {
            Some(last) => last.link(cell),
            None => self.first.set(Value::kept(cell)),
        }
        self.scope.make_top();
    }

    pub fn finish(self) -> Sexp {
        self.first.get().sexp()
    }
}
