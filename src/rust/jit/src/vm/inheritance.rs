//! The attributes that an operator's result takes from its operands.

use super::primitives::View;
use super::value::Value;
use super::world;
use crate::r::{Attempt, Sexp, ffi, kind, layout};

/// A value's attributes. Every operator keeps those of all but the last kind.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Shape {
    Bare,
    Names,
    Array,
    LabelledArray,
    Other,
}

/// The operand whose length and attributes the result has.
#[derive(Clone, Copy)]
pub struct Heir {
    pub model: View,
    shape: Shape,
}

impl Shape {
    /// `None` for an S4 object, and for attributes that R sorts out in ways of its own.
    #[inline]
    pub fn of(value: Value) -> Option<Self> {
        let first = value.as_object().map_or_else(Sexp::null, Sexp::attributes);
        let second = || first.cdr();
        Some(match first.tag() {
            _ if first.is_null() => Self::Bare,
            name if name == ffi::R_NamesSymbol && second().is_null() => Self::Names,
            name if name != ffi::R_DimSymbol => return Self::of_other(value.sexp()),
            _ if second().is_null() => Self::Array,
            _ if second().tag() == ffi::R_DimNamesSymbol && second().cdr().is_null() => {
                Self::LabelledArray
            }
            _ => return Self::of_other(value.sexp()),
        })
    }

    fn of_other(x: Sexp) -> Option<Self> {
        let has = |name| !x.attribute(name).is_null();
        let is_mixed = has(ffi::R_DimSymbol) && has(ffi::R_NamesSymbol)
            || has(ffi::R_TspSymbol) && (has(ffi::R_DimSymbol) || has(ffi::R_NamesSymbol));
        let is_known = matches!(x.kind(), kind::LOGICAL | kind::INTEGER | kind::DOUBLE)
            && !x.has(layout::S4 | layout::TRACE);
        (is_known && !is_mixed).then_some(Self::Other)
    }
}

/// The order in which R gives a result the attributes that it does not simply copy.
fn shaping() -> [Sexp; 3] {
    [ffi::R_DimSymbol, ffi::R_DimNamesSymbol, ffi::R_NamesSymbol]
}

impl Heir {
    pub fn of(a: View, b: View) -> Option<Self> {
        let shapes = [Shape::of(a.value)?, Shape::of(b.value)?];
        let ((model, shape), (other, its)) = match (a.length, shapes[0]) < (b.length, shapes[1]) {
            true => ((b, shapes[1]), (a, shapes[0])),
            false => ((a, shapes[0]), (b, shapes[1])),
        };
        let extents = |x: View| x.value.sexp().attributes().car();
        let fits = match its {
            _ if other.length == 0 => false,
            Shape::Other => other.length == model.length && are_alike(model, other),
            Shape::Bare => model.length.is_multiple_of(other.length),
            _ if shape == Shape::Other => false,
            Shape::Names => model.length.is_multiple_of(other.length),
            _ => {
                shape >= Shape::Array
                    && extents(a).slice::<i32>() == extents(b).slice::<i32>()
                    && [a, b].iter().all(|&x| extents(x).attributes().is_null())
            }
        };
        // R may drop the extents of an array of one element that meets a vector.
        let is_doubtful = shape >= Shape::Array && model.length == 1 && its == Shape::Names;
        (fits && !is_doubtful).then_some(Self { model, shape })
    }

    /// An operand that R uses again keeps its attributes in their order, and a new result has R's order.
    #[inline]
    pub fn has_known_order(self, operands: [View; 2], gives_doubles: bool) -> bool {
        if self.shape != Shape::Other {
            return true;
        }
        let place = |cell: Sexp| cell.tag().place_in(&shaping());
        let may_be_reused = |x: &View| {
            let is_converted = x.kind == kind::LOGICAL;
            let is_of_kind = (x.kind == kind::DOUBLE) == gives_doubles;
            x.value.has_attributes()
                && (is_converted || is_of_kind && x.value.sexp().references() == 0)
        };
        let attributes = self.model.value.sexp().attributes();
        operands.iter().all(|x| x.is_numeric())
            && (attributes.cells().map(place).is_sorted() || !operands.iter().any(may_be_reused))
    }

    #[inline]
    pub fn of_arithmetic(self, result: Sexp) -> Attempt<Value> {
        let source = self.model.value.as_object();
        let Some(source) = source.filter(|&own| self.shape == Shape::Other && own != result) else {
            return with_attributes_of(self.model, result);
        };
        for cell in source.attributes().cells() {
            if !shaping().contains(&cell.tag()) {
                (world().heap).append_attribute(result, cell.tag(), cell.car())?;
            }
        }
        result.set_bits(layout::OBJECT, source.header() & layout::OBJECT);
        with_some_of(source, &shaping(), result)
    }

    /// For a comparison, `&` or `|`, which keep the class only of a time series.
    #[inline]
    pub fn of_test(self, result: Sexp) -> Attempt<Value> {
        if self.shape != Shape::Other {
            return with_attributes_of(self.model, result);
        }
        let source = self.model.value.sexp();
        if source.attribute(ffi::R_TspSymbol).is_null() {
            return with_some_of(source, &shaping(), result);
        }
        result.set_bits(layout::OBJECT, source.header() & layout::OBJECT);
        with_some_of(source, &[ffi::R_TspSymbol, ffi::R_ClassSymbol], result)
    }
}

/// Whether they have the same attributes in the same order, and agree on those that R compares.
fn are_alike(a: View, b: View) -> bool {
    let [a, b] = [a, b].map(|x| {
        let attributes = x.value.as_object().map(Sexp::attributes);
        attributes.unwrap_or_else(Sexp::null).cells()
    });
    let agree = |(a, b): (Sexp, Sexp)| match a.tag() {
        name if name != b.tag() => false,
        name if name == ffi::R_DimSymbol => a.car().slice::<i32>() == b.car().slice::<i32>(),
        name if name == ffi::R_TspSymbol => a.car().slice::<f64>() == b.car().slice::<f64>(),
        _ => true,
    };
    a.clone().count() == b.clone().count() && a.zip(b).all(agree)
}

/// Gives a result all the attributes of its model, unless it has taken that one's place.
pub fn with_attributes_of(model: View, result: Sexp) -> Attempt<Value> {
    if let Some(source) = model.value.as_object().filter(|&source| source != result) {
        world().heap.copy_attributes(result, source)?;
    }
    Ok(Value::of(result))
}

/// The same for only its names or its extents.
pub fn with_shape_of(model: View, result: Sexp) -> Attempt<Value> {
    match model.value.as_object() {
        Some(source) => with_some_of(source, &shaping(), result),
        None => Ok(Value::of(result)),
    }
}

fn with_some_of(source: Sexp, names: &[Sexp], result: Sexp) -> Attempt<Value> {
    for &name in names {
        let value = source.attribute(name);
        if !value.is_null() {
            world().heap.append_attribute(result, name, value)?;
        }
    }
    Ok(Value::of(result))
}
