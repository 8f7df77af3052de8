//! Reading and writing the objects that vectors are.

use super::Val;
use super::value::LENGTH_BITS;
use super::{Lifter, Memory};
use crate::r::{Sexp, ffi, layout};
use crate::run::heap;
use crate::types::{Element, Ty};
use native::{BinaryOp, Condition, Effect, Type, Value};

impl Lifter {
    /// A vector of this type that a helper has just made.
    pub fn new_vector(&mut self, ty: Ty, object: Value) -> Val {
        let vector = self.open_vector(ty, object, false);
        self.root(&vector);
        vector
    }

    /// Reads the parts of a vector from its object.
    pub fn open_vector(&mut self, ty: Ty, object: Value, may_be_altrep: bool) -> Val {
        let (data, length) = self.elements_of(object, may_be_altrep);
        let mut vector = Val {
            ty,
            ..Val::new(Ty::DataFrame, &[object, data, length, self.nil()])
        };
        let shape = vector.shape();
        if shape.labelled {
            let name = if shape.rank == 0 {
                ffi::R_NamesSymbol
            } else {
                ffi::R_DimNamesSymbol
            };
            vector.parts[3] = self.attribute_of(&vector, name);
        }
        if shape.rank > 0 {
            let dim = self.attribute_of(&vector, ffi::R_DimSymbol);
            let (extents, _) = self.elements_of(dim, true);
            for axis in 0..shape.rank as usize {
                let extent = self
                    .b
                    .load(Type::I32, Memory::HEADERS, extents, 4 * axis as i32);
                vector.parts[4 + axis] = self.b.convert(Type::I64, extent);
            }
        }
        vector
    }

    /// The address and the number of a vector's elements.
    pub fn elements_of(&mut self, object: Value, may_be_altrep: bool) -> (Value, Value) {
        let data = self.with(object, BinaryOp::Add, layout::DATA.into());
        let length = self
            .b
            .load(Type::I64, Memory::HEADERS, object, layout::LENGTH);
        if !may_be_altrep {
            return (data, self.b.bounded(length, 0, LENGTH_BITS));
        }
        let is_altrep = self.has_bits(object, layout::ALTREP);
        let [data, length] = self.rarely(is_altrep, [data, length], |lifter| {
            let run = lifter.b.context();
            [
                lifter.call_plain(
                    heap::data_of as _,
                    Type::I64,
                    Effect::Private,
                    &[run, object],
                ),
                lifter.call_plain(heap::length_of as _, Type::I64, Effect::Private, &[object]),
            ]
        });
        (data, self.b.bounded(length, 0, LENGTH_BITS))
    }

    /// An attribute that a vector's shape says it has.
    pub fn attribute_of(&mut self, vector: &Val, name: Sexp) -> Value {
        let (object, shape) = (vector.parts[0], vector.shape());
        if !shape.decorated && shape.labelled != (shape.rank > 0) {
            let cell = self
                .b
                .load(Type::I64, Memory::HEADERS, object, layout::ATTRIBUTES);
            return self.b.load(Type::I64, Memory::HEADERS, cell, layout::CAR);
        }
        let arguments = [
            self.b
                .load(Type::I64, Memory::HEADERS, object, layout::ATTRIBUTES),
            self.address(name),
        ];
        self.call_plain(
            heap::attribute_in as _,
            Type::I64,
            Effect::Private,
            &arguments,
        )
    }

    /// What `helper` makes of an object's attributes.
    pub fn of_attributes(&mut self, object: &Val, helper: extern "C" fn(Sexp) -> i64) -> Value {
        let attributes = (self.b).load(
            Type::I64,
            Memory::HEADERS,
            object.parts[0],
            layout::ATTRIBUTES,
        );
        self.call_plain(helper as _, Type::I64, Effect::Pure, &[attributes])
    }

    /// Element `index`, from 0, of an atomic vector, a range or a scalar, without its name. For a
    /// list it is an `Other` that has yet to be narrowed. The index is in range.
    pub fn element(&mut self, vector: &Val, index: Value) -> Val {
        let element = match vector.ty {
            Ty::Vector(element, _) => element,
            Ty::DataFrame => Element::List,
            Ty::Range { ascending } => {
                let offset = if ascending {
                    index
                } else {
                    self.b.mul(index, vector.parts[2])
                };
                return Val::integer(match self.b.as_int(offset) {
                    Some(offset) => self.with(vector.value(), BinaryOp::Add, offset),
                    None => self.b.add(vector.value(), offset),
                });
            }
            _ => return vector.with_name(None),
        };
        if let (Some(short), Some(index)) = (self.short(vector), self.b.as_int(index))
            && let Some(&known) = short.elements.get(index as usize)
        {
            return known.with_sample(None);
        }
        let address = self.b.element(vector.data(), index, element.bytes());
        let stored = self.b.load(
            Memory::stored_as(element),
            Memory::elements(element),
            address,
            0,
        );
        match element {
            Element::Double => Val::double(stored),
            Element::Complex => {
                let imaginary = self
                    .b
                    .load(Type::F64, Memory::elements(element), address, 8);
                Val::complex([stored, imaginary])
            }
            Element::List => Val::new(Ty::Other, &[stored]),
            _ => Val::scalar(
                element,
                self.b.convert(Type::I64, stored),
                element != Element::Raw,
            ),
        }
    }

    /// Writes element `index` of an atomic vector that may be changed. `value` is of its type.
    pub fn set_element(&mut self, vector: &Val, index: Value, value: Value) {
        let element = vector.ty.element().expect("it is a vector");
        let through_r = |l: &mut Self| {
            let arguments = [vector.parts[0], index, value];
            l.call_plain(heap::set_item as _, Type::Void, Effect::Writes, &arguments);
        };
        if element == Element::List {
            return through_r(self);
        }
        if element == Element::String {
            // R's collector must hear of a string that is younger than its vector.
            let ages = layout::MARKED | layout::OLDEST;
            let [own, its] = [vector.parts[0], value].map(|object| {
                let header = self.b.load(Type::I64, Memory::HEADERS, object, 0);
                let mark = self.with(header, BinaryOp::And, layout::MARKED as i64);
                let (is_old, none) = (self.is(mark, Condition::Ne, 0), self.int(0));
                let age = self.with(header, BinaryOp::And, ages as i64);
                self.b.select(is_old, age, none)
            });
            let is_younger = self.b.compare(Condition::Lt, its, own);
            self.rarely(is_younger, [], |l| {
                through_r(l);
                []
            });
        }
        let address = self.b.element(vector.data(), index, element.bytes());
        let stored = self.b.convert(Memory::stored_as(element), value);
        self.b
            .note_extent(vector.data(), vector.parts[2], element.bytes());
        self.b.store(Memory::elements(element), address, 0, stored);
    }
}
