//! Reading operands as numbers.

use native::{Condition, Type, UnaryOp, Value};

use crate::lift::{Lift, Lifter, Val, field, unsupported};
use crate::r::NA_INTEGER;
use crate::run::heap;
use crate::types::{Element, Ty};

impl Lifter {
    /// A value that must have length one, as a scalar without a name.
    pub fn as_scalar(&mut self, value: Val) -> Lift<Val> {
        match value.ty {
            Ty::Scalar { named: true, .. } => Ok(value.with_name(None)),
            Ty::Scalar { .. } | Ty::Number => Ok(value),
            Ty::Vector(Element::List | Element::Complex, _) => unsupported(),
            Ty::Vector(..) | Ty::Range { .. } => {
                let (length, first) = (self.length(&value).expect("it is a vector"), self.int(0));
                let is_single = self.is(length, Condition::Eq, 1);
                self.guard(is_single)?;
                Ok(self.element(&value, first))
            }
            Ty::Any => {
                let mut words = self.pack(&value);
                // `diff()`, `which()` and their like give vectors, even of one element.
                if !self.is_speculative() {
                    let is_number = self.has_type(words[0], Ty::Number);
                    let is_other = self.b.not(is_number);
                    let opened = self.choose(is_other, false, &words, |l| {
                        l.spill(&[value]);
                        l.call(heap::only_element as _, &[]);
                        Ok(l.load_slot(field::RESULT).to_vec())
                    })?;
                    words = [opened[0], opened[1], opened[2]];
                }
                let is_number = self.has_type(words[0], Ty::Number);
                self.guard(is_number)?;
                Ok(self.unpack(Ty::Number, words))
            }
            _ => unsupported(),
        }
    }

    /// A numeric scalar as a double. An integer NA becomes a double one.
    pub fn as_double(&mut self, value: Val) -> Lift<Value> {
        match value.ty {
            Ty::Number
            | Ty::Scalar {
                element: Element::Double,
                ..
            } => Ok(value.value()),
            Ty::Scalar {
                element: Element::Logical | Element::Integer,
                ..
            } => {
                let value = self.hoped_known(value)?;
                Ok(self.widen(value.value(), value.may_be_na()))
            }
            _ => unsupported(),
        }
    }

    /// A numeric scalar as `as.integer()` makes it, where that does not warn.
    pub fn as_integer(&mut self, value: Val) -> Lift<Val> {
        if matches!(
            value.ty.element(),
            Some(Element::Logical | Element::Integer)
        ) && value.ty.is_scalar()
        {
            return Ok(Val::scalar(
                Element::Integer,
                value.value(),
                value.may_be_na(),
            ));
        }
        if let Some(number) = value
            .constant_number()
            .filter(|number| number.abs() <= i32::MAX.into())
        {
            return Ok(Val::integer(self.int(number as i64)));
        }
        let double = self.as_double(value)?;
        if self.is_speculative() {
            // NaN converts to zero, and anything too large to something that is out of range.
            let (integer, is_nan) = (self.b.convert(Type::I64, double), self.is_nan(double));
            self.guard_not(is_nan)?;
            let fits = self.fits_integer(integer);
            self.guard(fits)?;
            return Ok(Val::integer(integer));
        }
        let (size, limit) = (
            self.b.unary(UnaryOp::Abs, double),
            self.b.f64(2f64.powi(31)),
        );
        let is_too_large = self.b.compare(Condition::Ge, size, limit);
        self.guard_not(is_too_large)?;
        Ok(Val::scalar(
            Element::Integer,
            self.narrow_number(double),
            true,
        ))
    }

    /// A length or a count: a single number that is not negative, cut to a whole one.
    pub fn as_count(&mut self, value: Val) -> Lift<Value> {
        let value = self.as_scalar(value)?;
        if !value.ty.is_number() || value.ty.element() == Some(Element::Logical) {
            return unsupported();
        }
        let tag = self.tag_of_number(value);
        self.guard_is(tag, Condition::Ne, Ty::LOGICAL.tag() as i64)?;
        let count = self.as_integer(value)?.value();
        let is_valid = match self.b.type_of(value.value()) {
            Type::F64 => {
                let zero = self.b.f64(0.0);
                self.b.compare(Condition::Ge, value.value(), zero)
            }
            _ => self.is(count, Condition::Ge, 0),
        };
        self.guard(is_valid)?;
        self.expect_like(count, [value.value()]);
        Ok(count)
    }

    /// An integer or a logical that is known not to be NA, unless NAs have turned up here.
    pub fn hoped_known(&mut self, value: Val) -> Lift<Val> {
        if self.is_speculative() {
            self.known(value)
        } else {
            Ok(value)
        }
    }

    /// An integer or a logical that is known not to be NA.
    pub fn known(&mut self, value: Val) -> Lift<Val> {
        let Ty::Scalar {
            element, na: true, ..
        } = value.ty
        else {
            return Ok(value);
        };
        let is_known = self.is(value.value(), Condition::Ne, NA_INTEGER.into());
        self.guard(is_known)?;
        Ok(Val::scalar(element, value.value(), false).with_name(value.name()))
    }

    /// Whether any of these integers or logicals is NA; `None` if none can be.
    pub fn any_na(&mut self, values: &[Val]) -> Option<Value> {
        let doubtful = values.iter().filter(|value| value.may_be_na());
        let tests: Vec<_> = doubtful
            .map(|value| self.is(value.value(), Condition::Eq, NA_INTEGER.into()))
            .collect();
        tests.into_iter().reduce(|a, b| self.b.or(a, b))
    }

    /// An integer or a logical that is NA where `is_na` holds.
    pub fn or_na(&mut self, element: Element, value: Value, is_na: Option<Value>) -> Val {
        let Some(is_na) = is_na else {
            return Val::scalar(element, value, false);
        };
        let na = self.int(NA_INTEGER.into());
        Val::scalar(element, self.b.select(is_na, na, value), true)
    }

    pub fn is_nan(&mut self, double: Value) -> Value {
        self.b.compare(Condition::Unordered, double, double)
    }

    /// Compares a double with a constant.
    pub fn is_double(&mut self, double: Value, condition: Condition, constant: f64) -> Value {
        let constant = self.b.f64(constant);
        self.b.compare(condition, double, constant)
    }

    pub fn is_whole(&mut self, double: Value) -> Value {
        let whole = self.b.unary(UnaryOp::Floor, double);
        self.b.compare(Condition::Eq, whole, double)
    }

    /// Whether an `I64` is in the range of R's integers.
    pub fn fits_integer(&mut self, integer: Value) -> Value {
        let shifted = self.with(integer, native::BinaryOp::Add, i32::MAX.into());
        self.is(shifted, Condition::Below, u32::MAX.into())
    }

    /// The tag of a numeric scalar's type.
    pub fn tag_of_number(&mut self, value: Val) -> Value {
        match value.ty.element() {
            Some(element) => self.int(Ty::scalar(element).tag() as i64),
            None => value.parts()[1],
        }
    }
}

/// The type that arithmetic on these numbers is done in; `None` if that depends on a `Number`.
pub fn common_element(values: &[Val]) -> Option<Element> {
    let is = |element| move |value: &Val| value.ty.element() == element;
    match (
        values.iter().any(is(Some(Element::Double))),
        values.iter().any(is(None)),
    ) {
        (true, _) => Some(Element::Double),
        (false, true) => None,
        (false, false) => Some(Element::Integer),
    }
}
