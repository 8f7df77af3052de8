//! Questions about a value's type, size and missingness, and conversions between types.

use native::{BinaryOp, Condition, Effect, Type, UnaryOp, Value};

use super::classed::unclassed;
use super::elementwise::{Attributes, elementwise, guard_plain_dim};
use super::{Arguments, logic, strings};
use crate::lift::{Lift, Lifter, Val, unsupported};
use crate::r::{NA_REAL, Sexp, ffi, kind};
use crate::run::{MOST_TO_EXPAND, heap, lists};
use crate::types::{Element, Shape, Ty, tag};

/// `is.numeric()` and its kin, for types that settle the question.
pub fn is_type(l: &mut Lifter, a: &Arguments, test: fn(Ty) -> bool) -> Lift<Val> {
    let x = a.at(0)?;
    match x.ty {
        Ty::Any | Ty::Other | Ty::Object { .. } | Ty::DataFrame => unsupported(),
        Ty::Number => {
            let mut truth = l.b.bool(false);
            for ty in [Ty::LOGICAL, Ty::INTEGER, Ty::DOUBLE]
                .into_iter()
                .filter(|&ty| test(ty))
            {
                let is_it = l.is(x.parts()[1], Condition::Eq, ty.tag() as i64);
                truth = l.b.or(truth, is_it);
            }
            Ok(l.logical(truth))
        }
        ty => Ok(l.known_logical(test(ty))),
    }
}

/// `is.list()` and the other tests of how a value is stored, which no class changes.
pub fn is_of_kind(l: &mut Lifter, a: &Arguments, kinds: &[u32]) -> Lift<Val> {
    extern "C" fn kind_of(tag: u64, object: Sexp) -> u64 {
        Ty::of_tag(tag)
            .and_then(kind_of_type)
            .unwrap_or_else(|| object.kind())
            .into()
    }
    let x = a.at(0)?;
    if let Some(kind) = kind_of_type(x.ty) {
        return Ok(l.known_logical(kinds.contains(&kind)));
    }
    let [tag, _, object] = l.pack(&x);
    let own = l.call_plain(kind_of as _, Type::I64, Effect::Reads, &[tag, object]);
    // An S4 object may stand for the environment or the symbol in it.
    l.guard_is(own, Condition::Ne, kind::S4.into())?;
    let set = l.int(kinds.iter().fold(0, |set, kind| set | 1 << kind));
    let shifted = l.b.binary(BinaryOp::ShiftRight, set, own);
    Ok(Val::scalar(
        Element::Logical,
        l.with(shifted, BinaryOp::And, 1),
        false,
    ))
}

fn kind_of_type(ty: Ty) -> Option<u32> {
    match ty.class().map_or(ty, |class| class.contents.ty) {
        Ty::Null => Some(kind::NULL),
        Ty::DataFrame => Some(kind::LIST),
        Ty::Environment => Some(kind::ENVIRONMENT),
        Ty::Function(_) => Some(kind::CLOSURE),
        ty => ty.element().map(Element::kind),
    }
}

pub fn is_atomic(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    use kind::{COMPLEX, DOUBLE, INTEGER, LOGICAL, NULL, RAW, STRING};
    /// From this version on, NULL is not.
    const R_4_4: i32 = 4 << 16 | 4 << 8;
    let kinds = [NULL, LOGICAL, INTEGER, DOUBLE, COMPLEX, STRING, RAW];
    is_of_kind(l, a, &kinds[usize::from(ffi::rbc_r_version() >= R_4_4)..])
}

pub fn is_null(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = a.at(0)?;
    if x.ty != Ty::Any {
        return Ok(l.known_logical(x.ty == Ty::Null));
    }
    let is_null = l.is(x.parts()[0], Condition::Eq, tag::NULL as i64);
    Ok(l.logical(is_null))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Na,
    Nan,
    Finite,
    Infinite,
}

/// `is.na()`, `is.nan()`, `is.finite()` and `is.infinite()`.
pub fn classify(l: &mut Lifter, a: &Arguments, class: Class) -> Lift<Val> {
    let x = a.at(0)?;
    if x.shape().decorated {
        return unsupported();
    }
    elementwise(l, &[x], Attributes::First, move |l, v| {
        is_of_class(l, v[0], class).map(|truth| l.logical(truth))
    })
}

pub fn is_of_class(l: &mut Lifter, x: Val, class: Class) -> Lift<Value> {
    Ok(match (x.ty.element(), class) {
        (Some(Element::String), Class::Na) => strings::is_na(l, x.value()),
        (Some(Element::Logical | Element::Integer), Class::Na | Class::Finite) => {
            let is_na = l.any_na(&[x]).unwrap_or_else(|| l.b.bool(false));
            if class == Class::Na {
                is_na
            } else {
                l.b.not(is_na)
            }
        }
        (Some(Element::Logical | Element::Integer), _) => l.b.bool(false),
        (Some(Element::Double) | None, Class::Na) => l.is_nan(x.value()),
        (Some(Element::Double) | None, Class::Nan) => {
            let (is_nan, is_na) = (l.is_nan(x.value()), is_na_real(l, x.value()));
            let is_other = l.b.not(is_na);
            l.b.and(is_nan, is_other)
        }
        (Some(Element::Double) | None, _) => {
            let size = l.b.unary(UnaryOp::Abs, x.value());
            l.is_double(
                size,
                if class == Class::Finite {
                    Condition::Lt
                } else {
                    Condition::Eq
                },
                f64::INFINITY,
            )
        }
        _ => return unsupported(),
    })
}

/// Whether a double is NA, as against any other NaN.
pub fn is_na_real(l: &mut Lifter, double: Value) -> Value {
    let bits = l.b.bitcast(Type::I64, double);
    let payload = l.with(bits, BinaryOp::And, u32::MAX.into());
    let (is_nan, is_marked) = (
        l.is_nan(double),
        l.is(payload, Condition::Eq, (NA_REAL.to_bits() as u32).into()),
    );
    l.b.and(is_nan, is_marked)
}

/// `as.integer()`, `as.numeric()` and `as.logical()`.
pub fn convert(l: &mut Lifter, a: &Arguments, element: Element) -> Lift<Val> {
    let x = a.at(0)?;
    if x.ty.element() == Some(element) && x.shape() == Shape::PLAIN {
        return Ok(x);
    }
    // R keeps a range of doubles compact.
    if let (Ty::Range { .. }, Element::Double) = (x.ty, element) {
        l.guard_is(x.parts()[1], Condition::Le, MOST_TO_EXPAND as i64)?;
        l.doubt_work_on(x.parts()[1]);
    }
    elementwise(l, &[x], Attributes::Dropped, move |l, v| match element {
        _ if !v[0].ty.is_number() => unsupported(),
        Element::Logical => logic::as_logical(l, v[0]),
        Element::Integer => l.as_integer(v[0]),
        _ => l.as_double(v[0]).map(Val::double),
    })
}

pub fn length(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = unclassed(l, a.at(0)?, a.unless_default("length"))?;
    match x.ty {
        Ty::Scalar { .. } | Ty::Number => l.known_integer(1),
        _ => length_of(l, x).map(Val::integer),
    }
}

/// A value's length, which fits an integer.
pub fn length_of(l: &mut Lifter, x: Val) -> Lift<Value> {
    extern "C" fn of_any(tag: u64, bits: u64, object: crate::r::Sexp) -> i64 {
        match Ty::of_tag(tag) {
            Some(Ty::Null) => 0,
            Some(Ty::Scalar { .. }) => 1,
            Some(Ty::Range { .. }) => (bits >> 32) as i64,
            Some(Ty::Vector(..)) => heap::length_of(object) as i64,
            _ => -1,
        }
    }
    let x = unclassed(l, x, Some("length"))?;
    if x.ty == Ty::DataFrame {
        l.assume_own_methods("length", &["data.frame"])?;
    }
    let length = match l.length(&x) {
        Some(length) if !matches!(x.ty, Ty::Vector(..)) => return Ok(length),
        Some(length) => length,
        None if x.ty == Ty::Any => l.call_plain(of_any as _, Type::I64, Effect::Reads, x.parts()),
        None => return unsupported(),
    };
    let fits = l.is(length, Condition::Below, 1 << 31);
    l.guard(fits)?;
    Ok(length)
}

/// `nrow()` and `ncol()`. With `or_vector`, `NROW()` and `NCOL()`.
pub fn extent(l: &mut Lifter, a: &Arguments, axis: usize, or_vector: bool) -> Lift<Val> {
    let x = match a.at(0)? {
        x if !or_vector => unclassed(l, x, Some("dim"))?,
        x => x,
    };
    match x.ty {
        Ty::DataFrame => {
            l.assume_own_methods("dim", &["data.frame"])?;
            let rows = l.of_attributes(&x, lists::count_rows);
            Ok(Val::integer(if axis == 0 { rows } else { x.parts()[2] }))
        }
        Ty::Vector(_, shape) if shape.rank > 0 => {
            guard_plain_dim(l, &x)?;
            Ok(Val::integer(x.dimensions()[axis]))
        }
        ty if ty.element().is_some() && x.shape().rank == 0 => match (or_vector, axis) {
            (false, _) => Ok(Val::null()),
            (true, 0) => length_of(l, x).map(Val::integer),
            (true, _) => Ok(Val::integer(l.int(1))),
        },
        _ => unsupported(),
    }
}

pub fn dim(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = a.at(0)?;
    match x.ty {
        Ty::Vector(_, shape) if shape.rank > 0 => {
            guard_plain_dim(l, &x)?;
            let dim = l.attribute_of(&x, ffi::R_DimSymbol);
            Ok(l.open_vector(Ty::vector(Element::Integer), dim, true))
        }
        ty if ty.element().is_some() || ty == Ty::Null => Ok(Val::null()),
        _ => unsupported(),
    }
}

pub fn names(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = unclassed(l, a.at(0)?, a.unless_default("names"))?;
    match x.ty {
        Ty::DataFrame => l.assume_own_methods("names", &["data.frame"])?,
        Ty::Vector(_, shape) if shape.has_names() => {}
        Ty::Scalar { named: true, .. } => {
            let name = x.name().expect("it is named");
            l.guard_is(name, Condition::Ne, ffi::R_NilValue.word() as i64)?;
            return Ok(Val::scalar(Element::String, name, true));
        }
        Ty::Vector(..)
        | Ty::Range { .. }
        | Ty::Null
        | Ty::Number
        | Ty::Scalar { named: false, .. } => return Ok(Val::null()),
        _ => return unsupported(),
    }
    let sample = x.sample.map(crate::r::Sexp::names);
    Ok(l.open_vector(Ty::vector(Element::String), x.labels(), true)
        .with_sample(sample))
}
