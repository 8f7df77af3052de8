//! R's values in the IR, and the conversions between their types.

use native::{BinaryOp, Condition, Type, Value};

use super::{Lift, Lifter, Stop, field};
use crate::frames::Scope;
use crate::r::{NA_INTEGER, NA_REAL, Sexp, ffi};
use crate::run::{Slot, heap};
use crate::types::{Element, Shape, Ty, tag};

/// No vector whose elements are in memory is this many bits long.
pub(super) const LENGTH_BITS: u8 = 46;

const MAX_PARTS: usize = 4 + Shape::MAX_RANK as usize;

/// A value of R's, as values of the IR. Which those are depends on its type:
///
/// | Type | Parts |
/// |---|---|
/// | scalar | the value (a double, or an `I64`); its name or NULL, if it is `named` |
/// | `Number` | the value as a double; its tag |
/// | range | the start; the length; the step |
/// | vector, data frame | the object; its elements' address; its length; its names or dimnames, or NULL; each dimension |
/// | `Any` | the three words of a [`Slot`] |
/// | others but NULL | the object |
#[derive(Clone, Copy, PartialEq)]
pub struct Val {
    pub ty: Ty,
    pub(super) parts: [Value; MAX_PARTS],
    /// What it was when the region was compiled, or something like it. Types are guessed from it.
    pub sample: Option<Sexp>,
    /// Whether it is always `sample`.
    pub is_constant: bool,
}

impl Val {
    pub fn new(ty: Ty, parts: &[Value]) -> Self {
        debug_assert_eq!(parts.len(), part_types(ty).len());
        let mut all = [Value::from_u32(0); MAX_PARTS];
        all[..parts.len()].copy_from_slice(parts);
        Self {
            ty,
            parts: all,
            sample: None,
            is_constant: false,
        }
    }

    pub fn null() -> Self {
        Self {
            sample: Some(Sexp::null()),
            is_constant: true,
            ..Self::new(Ty::Null, &[])
        }
    }

    pub fn double(value: Value) -> Self {
        Self::new(Ty::DOUBLE, &[value])
    }

    /// Only a formula has such a scalar: no tag stands for it.
    pub fn complex(parts: [Value; 2]) -> Self {
        Self::new(Ty::scalar(Element::Complex), &parts)
    }

    /// A scalar without a name. `na` says whether it may be NA.
    pub fn scalar(element: Element, value: Value, na: bool) -> Self {
        let na = na || element == Element::Double;
        Self::new(
            Ty::Scalar {
                element,
                named: false,
                na,
            },
            &[value],
        )
    }

    /// An integer that is not NA.
    pub fn integer(value: Value) -> Self {
        Self::scalar(Element::Integer, value, false)
    }

    /// The same scalar with a name, which may be NULL when the code runs, or with none.
    pub fn with_name(self, name: Option<Value>) -> Self {
        match (self.ty, name) {
            (Ty::Scalar { element, na, .. }, Some(name)) => Self::new(
                Ty::Scalar {
                    element,
                    named: true,
                    na,
                },
                &[self.parts[0], name],
            ),
            (
                Ty::Scalar {
                    element,
                    na,
                    named: true,
                },
                None,
            ) => Self::scalar(element, self.parts[0], na),
            _ => self,
        }
    }

    /// The same vector, whose length is known to be this.
    pub fn with_length(mut self, length: Value) -> Self {
        self.parts[2] = length;
        self
    }

    pub fn with_sample(self, sample: Option<Sexp>) -> Self {
        Self {
            sample,
            is_constant: false,
            ..self
        }
    }

    pub fn parts(&self) -> &[Value] {
        &self.parts[..part_types(self.ty).len()]
    }

    pub(super) fn parts_mut(&mut self) -> &mut [Value] {
        &mut self.parts[..part_types(self.ty).len()]
    }

    /// A scalar's value, or a range's start.
    pub fn value(&self) -> Value {
        self.parts[0]
    }

    pub fn name(&self) -> Option<Value> {
        matches!(self.ty, Ty::Scalar { named: true, .. }).then(|| self.parts[1])
    }

    pub fn may_be_na(&self) -> bool {
        !matches!(self.ty, Ty::Scalar { na: false, .. } | Ty::Range { .. })
    }

    /// The object that the value is, or a scalar's name.
    pub fn object(&self) -> Option<Value> {
        match self.ty {
            Ty::Null | Ty::Number | Ty::Range { .. } => None,
            Ty::Scalar { .. } => self.name(),
            Ty::Any => Some(self.parts[2]),
            _ => Some(self.parts[0]),
        }
    }

    /// The address of a vector's elements.
    pub fn data(&self) -> Value {
        self.parts[1]
    }

    /// A vector's names or dimnames, which are NULL unless its shape is `labelled`.
    pub fn labels(&self) -> Value {
        self.parts[3]
    }

    pub fn shape(&self) -> Shape {
        match self.ty {
            Ty::Vector(_, shape) => shape,
            Ty::Scalar { named, .. } => Shape::named(named),
            Ty::DataFrame => Shape {
                decorated: true,
                ..Shape::named(true)
            },
            _ => Shape::PLAIN,
        }
    }

    pub fn dimensions(&self) -> &[Value] {
        &self.parts[4..4 + self.shape().rank as usize]
    }

    pub fn constant(&self) -> Option<Sexp> {
        self.sample.filter(|_| self.is_constant)
    }

    /// The value of a constant number that is not NA.
    pub fn constant_number(&self) -> Option<f64> {
        let constant = self.constant().filter(|_| self.ty.is_number())?;
        let number = match self.ty.element()? {
            Element::Double => constant.slice::<f64>()[0],
            _ => heap::widen(constant.slice::<i32>()[0]),
        };
        (!number.is_nan()).then_some(number)
    }

    /// A constant TRUE or FALSE. R's functions differ on what a number means in its place.
    pub fn constant_flag(&self) -> Option<bool> {
        let is_logical = self.ty.element() == Some(Element::Logical);
        let number = self.constant_number().filter(|_| is_logical)?;
        Some(number != 0.0)
    }

    /// The string that is a constant scalar's one element.
    pub fn constant_string(&self) -> Option<Sexp> {
        let is_string = self.ty.is_scalar() && self.ty.element() == Some(Element::String);
        self.constant()
            .filter(|_| is_string)
            .map(|strings| strings.items()[0])
    }
}

pub fn part_types(ty: Ty) -> &'static [Type] {
    const WORDS: [Type; MAX_PARTS] = [Type::I64; MAX_PARTS];
    match ty {
        Ty::Null => &[],
        Ty::Scalar {
            element: Element::Double,
            named: false,
            ..
        } => &[Type::F64],
        Ty::Scalar {
            element: Element::Double,
            ..
        }
        | Ty::Number => &[Type::F64, Type::I64],
        Ty::Scalar {
            element: Element::Complex,
            ..
        } => &[Type::F64; 2],
        Ty::Scalar { named, .. } => &WORDS[..1 + usize::from(named)],
        Ty::Range { .. } | Ty::Any => &WORDS[..3],
        Ty::Vector(_, shape) => &WORDS[..4 + shape.rank as usize],
        Ty::DataFrame => &WORDS[..4],
        Ty::Environment | Ty::Function(_) | Ty::Object { .. } | Ty::Other => &WORDS[..1],
    }
}

impl Lifter {
    pub fn int(&mut self, value: i64) -> Value {
        *self
            .frame
            .integers
            .entry(value)
            .or_insert_with(|| self.b.i64(value))
    }

    /// The address of an object that outlives the code.
    pub fn address(&mut self, object: Sexp) -> Value {
        self.int(object.word() as i64)
    }

    /// The object that [`Lifter::address`] has given this value for, if it has.
    pub fn known_object(&self, address: Value) -> Option<Sexp> {
        self.b
            .as_int(address)
            .map(|word| Sexp::from_word(word as u64))
    }

    pub fn nil(&mut self) -> Value {
        self.address(Sexp::null())
    }

    /// Compares an `I64` with a constant.
    pub fn is(&mut self, a: Value, condition: Condition, constant: i64) -> Value {
        let constant = self.int(constant);
        self.b.compare(condition, a, constant)
    }

    /// Applies an operation to an `I64` and a constant.
    pub fn with(&mut self, a: Value, op: BinaryOp, constant: i64) -> Value {
        // Lengths and places are of more use to the lifter as constants.
        match (self.b.as_int(a), op) {
            (Some(a), BinaryOp::Add) => return self.int(a.wrapping_add(constant)),
            (Some(a), BinaryOp::Sub) => return self.int(a.wrapping_sub(constant)),
            _ => {}
        }
        let constant = self.int(constant);
        self.b.binary(op, a, constant)
    }

    /// TRUE or FALSE, from a `Bool`.
    pub fn logical(&mut self, truth: Value) -> Val {
        Val::scalar(Element::Logical, self.b.convert(Type::I64, truth), false)
    }

    pub fn known_logical(&mut self, truth: bool) -> Val {
        let value = Val::scalar(Element::Logical, self.int(truth.into()), false);
        Val {
            sample: Some(crate::r::logical(truth)),
            is_constant: true,
            ..value
        }
    }

    pub fn known_integer(&mut self, integer: i32) -> Lift<Val> {
        let object = self.keep_sample(crate::r::vector(crate::r::kind::INTEGER, &[integer])?);
        object.mark_shared();
        self.constant(object)
    }

    /// A constant that the family keeps alive.
    pub fn constant(&mut self, object: Sexp) -> Lift<Val> {
        let slot = Slot::of(object, &[], &[])?;
        let slot = slot.as_range().unwrap_or(slot);
        let ty = slot.ty().unwrap_or(Ty::Other);
        let (bits, address) = (self.int(slot.bits as i64), self.int(slot.object as i64));
        let mut value = match ty {
            Ty::Scalar {
                element: Element::Double,
                named: false,
                ..
            } => Val::double(self.b.f64(f64::from_bits(slot.bits))),
            Ty::Scalar {
                element,
                named: false,
                ..
            } => {
                let is_na =
                    slot.bits as i64 == NA_INTEGER.into() || slot.bits == ffi::R_NaString.word();
                Val::scalar(element, bits, is_na)
            }
            _ => {
                object.mark_shared();
                let tag = self.int(slot.tag as i64);
                self.unpack(ty, [tag, bits, address])
            }
        };
        if matches!(ty, Ty::Vector(..)) && !object.has(crate::r::layout::ALTREP) {
            let data = self.int(object.data::<u8>() as i64);
            value.parts[1..3].copy_from_slice(&[data, self.int(object.length() as i64)]);
        }
        (value.sample, value.is_constant) = (Some(object), true);
        self.expect_like_sample(&value);
        Ok(value)
    }

    pub fn constant_strings(&mut self, strings: &[Sexp]) -> Lift<Val> {
        let strings = crate::r::collect(crate::r::kind::STRING, strings)?;
        self.constant(self.region.unit.family.keep(strings)?)
    }

    /// A value of the type that no code will look at. An exit still makes an object of it.
    pub(super) fn placeholder(&mut self, ty: Ty) -> Val {
        let (nil, zero) = (self.nil(), self.b.f64(0.0));
        let parts: Vec<_> = part_types(ty)
            .iter()
            .map(|&part| if part == Type::F64 { zero } else { nil })
            .collect();
        let mut value = Val::new(ty, &parts);
        match ty {
            Ty::Any => value.parts[0] = self.int(tag::NULL as i64),
            Ty::Range { .. } => {
                value.parts[..3].copy_from_slice(&[1, 0, 1].map(|part| self.int(part)))
            }
            Ty::Scalar {
                element: Element::String,
                ..
            } => value.parts[0] = self.address(ffi::R_NaString),
            Ty::Number => value.parts[1] = self.int(Ty::DOUBLE.tag() as i64),
            _ => {}
        }
        value
    }

    pub fn length(&mut self, value: &Val) -> Option<Value> {
        match value.ty {
            Ty::Null => Some(self.int(0)),
            Ty::Scalar { .. } | Ty::Number => Some(self.int(1)),
            Ty::Range { .. } => Some(value.parts[1]),
            Ty::Vector(..) | Ty::DataFrame => Some(value.parts[2]),
            _ => None,
        }
    }

    /// An integer or a logical as a double, where NA stays NA.
    pub fn widen(&mut self, integer: Value, may_be_na: bool) -> Value {
        let double = self.b.convert(Type::F64, integer);
        if !may_be_na {
            return double;
        }
        let (is_na, na) = (
            self.is(integer, Condition::Eq, NA_INTEGER.into()),
            self.b.f64(NA_REAL),
        );
        self.b.select(is_na, na, double)
    }

    /// A double that is whole or NaN as an integer.
    pub fn narrow_number(&mut self, double: Value) -> Value {
        let (is_na, na) = (
            self.b.compare(Condition::Unordered, double, double),
            self.int(NA_INTEGER.into()),
        );
        let integer = self.b.convert(Type::I64, double);
        self.b.select(is_na, na, integer)
    }

    /// The value as a wider type, which [`Ty::join`] gave. This allocates if that is a vector.
    pub fn coerce(&mut self, value: Val, to: Ty) -> Lift<Val> {
        let coerced = match (value.ty, to) {
            _ if value.ty == to => return Ok(value),
            (Ty::Scalar { .. }, Ty::Scalar { named, .. }) => {
                let name = value.name().or_else(|| named.then(|| self.nil()));
                Val {
                    ty: to,
                    ..value.with_name(name)
                }
            }
            (Ty::Scalar { element, na, .. }, Ty::Number) => {
                let number = if element == Element::Double {
                    value.value()
                } else {
                    self.widen(value.value(), na)
                };
                Val::new(to, &[number, self.int(value.ty.tag() as i64)])
            }
            (Ty::Range { .. }, Ty::Range { .. }) | (Ty::Object { .. }, Ty::Object { .. }) => {
                Val { ty: to, ..value }
            }
            (_, Ty::Any) => {
                self.check_portable(&value)?;
                Val::new(to, &self.pack(&value))
            }
            _ => {
                self.spill(&[value]);
                let arguments = [self.recycler(), self.int(to.tag() as i64)];
                let vector = self.call(heap::to_vector as _, &arguments);
                self.must(vector);
                self.new_vector(to, vector)
            }
        };
        Ok(coerced.with_sample(value.sample))
    }

    /// Refuses a closure whose environment is a frame that does not exist.
    pub fn check_portable(&self, value: &Val) -> Lift<()> {
        match value.ty {
            Ty::Function(index)
                if matches!(self.links.functions[index as usize].scope, Scope::Frame(_)) =>
            {
                Err(Stop::NeedsFrame(
                    "a function that it makes outlives it".into(),
                ))
            }
            _ => Ok(()),
        }
    }

    /// The words of a [`Slot`].
    pub fn pack(&mut self, value: &Val) -> [Value; 3] {
        let (mut tag, zero, nil) = (self.int(value.ty.tag() as i64), self.int(0), self.nil());
        let bits = match value.ty {
            Ty::Any => return [value.parts[0], value.parts[1], value.parts[2]],
            Ty::Scalar { .. } => {
                if let Some(name) = value.name() {
                    let is_unnamed = self.b.compare(Condition::Eq, name, nil);
                    let unnamed = self.int((value.ty.tag() - tag::NAMED) as i64);
                    tag = self.b.select(is_unnamed, unnamed, tag);
                }
                self.b.bitcast(Type::I64, value.value())
            }
            Ty::Number => {
                tag = value.parts[1];
                // A comparison would be merged with the choice that gave the tag, and stay in its loop.
                let is_double = self.with(tag, BinaryOp::And, Element::Double as i64);
                let is_double = self.is(is_double, Condition::Ne, 0);
                let (double, integer) = (
                    self.b.bitcast(Type::I64, value.value()),
                    self.narrow_number(value.value()),
                );
                self.b.select(is_double, double, integer)
            }
            Ty::Range { ascending } => {
                if !ascending {
                    let (is_rising, rising) = (
                        self.is(value.parts[2], Condition::Gt, 0),
                        self.int(tag::RISING as i64),
                    );
                    tag = self.b.select(is_rising, rising, tag);
                }
                let start = self.with(value.parts[0], BinaryOp::And, 0xffff_ffff);
                let length = self.with(value.parts[1], BinaryOp::ShiftLeft, 32);
                self.b.or(start, length)
            }
            _ => zero,
        };
        [tag, bits, value.object().unwrap_or(nil)]
    }

    /// Whether [`Lifter::unpack`] can make this type from a value with this tag.
    pub fn has_type(&mut self, tag: Value, ty: Ty) -> Value {
        let (first, count) = match ty {
            Ty::Any => return self.is(tag, Condition::Ge, tag::NULL as i64),
            Ty::Number => (Ty::LOGICAL.tag(), 3),
            Ty::Range { ascending: false } => (tag::RISING, 2),
            Ty::Object {
                is_scalar: false, ..
            } => (ty.tag(), 2),
            Ty::Scalar { named: true, .. } => {
                let named = self.with(tag, BinaryOp::Or, tag::NAMED as i64);
                return self.is(named, Condition::Eq, ty.tag() as i64);
            }
            _ => return self.is(tag, Condition::Eq, ty.tag() as i64),
        };
        let offset = self.with(tag, BinaryOp::Sub, first as i64);
        self.is(offset, Condition::Below, count)
    }

    /// The value in the words of a [`Slot`], which has this type.
    pub fn unpack(&mut self, ty: Ty, [tag, bits, object]: [Value; 3]) -> Val {
        let nil = self.nil();
        match ty {
            Ty::Null => Val::null(),
            Ty::Scalar { element, named, .. } => {
                let value = if element == Element::Double {
                    self.b.bitcast(Type::F64, bits)
                } else if element.is_pointer() || element == Element::Complex {
                    bits
                } else {
                    self.b.bounded(bits, i32::MIN, 31)
                };
                let name = named.then(|| {
                    let has_name = self.is(tag, Condition::Eq, ty.tag() as i64);
                    self.b.select(has_name, object, nil)
                });
                Val::scalar(element, value, true).with_name(name)
            }
            Ty::Number => {
                let is_double = self.is(tag, Condition::Eq, Ty::DOUBLE.tag() as i64);
                let (double, integer) = (self.b.bitcast(Type::F64, bits), self.widen(bits, true));
                Val::new(ty, &[self.b.select(is_double, double, integer), tag])
            }
            Ty::Range { ascending } => {
                // A bare conversion would be taken to keep the number, in guesses at addresses.
                let raised = self.with(bits, BinaryOp::ShiftLeft, 32);
                let start = self.with(raised, BinaryOp::ShiftRight, 32);
                let start = self.b.convert(Type::I32, start);
                let (start, length) = (
                    self.b.convert(Type::I64, start),
                    self.with(bits, BinaryOp::UnsignedShiftRight, 32),
                );
                let (mut step, down) = (self.int(1), self.int(-1));
                if !ascending {
                    let is_rising = self.is(tag, Condition::Eq, tag::RISING as i64);
                    step = self.b.select(is_rising, step, down);
                }
                Val::new(ty, &[start, length, step])
            }
            Ty::Vector(..) | Ty::DataFrame => self.open_vector(ty, object, true),
            Ty::Any => {
                // The slot of a plain scalar keeps whatever object it had before.
                let offset = self.with(tag, BinaryOp::Sub, tag::SCALAR as i64);
                let is_plain = self.is(offset, Condition::Below, tag::NAMED as i64);
                Val::new(ty, &[tag, bits, self.b.select(is_plain, nil, object)])
            }
            _ => Val::new(ty, &[object]),
        }
    }

    /// The value that a helper has left in the run's `result`.
    pub fn result(&mut self) -> Val {
        let words = self.load_slot(field::RESULT);
        let value = Val::new(Ty::Any, &words);
        self.root(&value);
        value
    }
}
