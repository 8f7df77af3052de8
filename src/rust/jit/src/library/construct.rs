//! Ranges, and new vectors and lists.

use native::{BinaryOp, Condition, Type, Value};

use super::Arguments;
use super::inspect::length_of;
use crate::lift::{Layout, Lift, Lifter, Val, unsupported};
use crate::r::{self, Sexp, kind};
use crate::run::lists;
use crate::types::{Element, Shape, Ty};

/// `from:to`, where `from` is whole.
pub fn colon(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (from, to) = (l.as_scalar(a.at(0)?)?, l.as_scalar(a.at(1)?)?);
    range(l, from, to)
}

pub fn range(l: &mut Lifter, from: Val, to: Val) -> Lift<Val> {
    let is_falling = from
        .constant_number()
        .zip(to.constant_number())
        .is_some_and(|(from, to)| from > to);
    let ascending = l.is_speculative()
        && !is_falling
        && !(to.constant_number() == Some(1.0) && from.constant().is_none());
    let is_fraction = to.constant_number().is_some_and(|to| to.fract() != 0.0);
    let to = match to.ty.is_number() && to.ty.element() != Some(Element::Integer) {
        true if is_fraction || !l.is_speculative() => last_before(l, from, to)?,
        _ => to,
    };
    let mut whole = |end: Val| {
        let integer = l.as_integer(end)?;
        let integer = l.known(integer)?.value();
        if l.b.type_of(end.value()) == Type::F64
            && end.constant_number().is_none_or(|end| end.fract() != 0.0)
        {
            let back = l.b.convert(Type::F64, integer);
            let is_whole = l.b.compare(Condition::Eq, back, end.value());
            l.guard(is_whole)?;
        }
        Ok::<_, crate::lift::Stop>(integer)
    };
    let (first, last) = (whole(from)?, whole(to)?);
    if ascending && from.constant_number() == Some(1.0) {
        l.expect_like(last, [to.value()]);
        let count = l.settled(last)?;
        if l.short_length(count).is_some() {
            return Ok(from_one(l, count));
        }
    }
    let (mut distance, mut step) = (l.b.sub(last, first), l.int(1));
    if !ascending {
        let (is_rising, down) = (l.is(distance, Condition::Ge, 0), l.int(-1));
        (distance, step) = (
            l.b.unary(native::UnaryOp::Abs, distance),
            l.b.select(is_rising, step, down),
        );
    }
    let is_usual = l.is(distance, Condition::Below, i32::MAX.into());
    l.guard(is_usual)?;
    Ok(Val::new(
        Ty::Range { ascending },
        &[first, l.with(distance, BinaryOp::Add, 1), step],
    ))
}

/// The last step from `from` that does not pass `to`, by R's tolerance.
fn last_before(l: &mut Lifter, from: Val, to: Val) -> Lift<Val> {
    let (from, to) = (l.as_double(from)?, l.as_double(to)?);
    let (one, tolerance) = (l.b.f64(1.0), l.b.f64(f32::EPSILON.into()));
    let distance = l.b.sub(to, from);
    let distance = l.b.unary(native::UnaryOp::Abs, distance);
    let count = [one, tolerance]
        .into_iter()
        .fold(distance, |sum, term| l.b.add(sum, term));
    let count = l.b.unary(native::UnaryOp::Trunc, count);
    let (steps, is_rising) = (l.b.sub(count, one), l.b.compare(Condition::Le, from, to));
    let (above, below) = (l.b.add(from, steps), l.b.sub(from, steps));
    Ok(Val::double(l.b.select(is_rising, above, below)))
}

pub fn last_of_range(l: &mut Lifter, first: Value, length: Value, step: Value) -> Value {
    let steps = l.with(length, BinaryOp::Sub, 1);
    let distance = l.b.mul(steps, step);
    l.b.add(first, distance)
}

pub fn seq_len(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let length = l.as_count(a.at(0)?)?;
    l.settled(length).map(|length| from_one(l, length))
}

pub fn seq_along(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let length = length_of(l, a.at(0)?)?;
    l.settled(length).map(|length| from_one(l, length))
}

pub fn from_one(l: &mut Lifter, length: Value) -> Val {
    let one = l.int(1);
    Val::new(Ty::Range { ascending: true }, &[one, length, one])
}

/// `numeric(n)` and its kin.
pub fn zeros(l: &mut Lifter, a: &Arguments, element: Element) -> Lift<Val> {
    let length = a.number(l, "length")?;
    let length = l.as_count(length)?;
    let zero = match element {
        // R fills a new list or character vector.
        Element::String | Element::List => {
            l.may_be_long(length)?;
            return l.allocate(element, length);
        }
        Element::Double => l.b.f64(0.0),
        _ => l.int(0),
    };
    l.defer(Layout::plain(length), move |_, _| {
        Ok(Val::scalar(element, zero, false))
    })
}

pub fn vector(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let element = match a.at(0)?.constant_string().map(Sexp::bytes) {
        Some(b"logical") => Element::Logical,
        Some(b"integer") => Element::Integer,
        Some(b"numeric" | b"double") => Element::Double,
        Some(b"character") => Element::String,
        Some(b"list") => Element::List,
        _ => return unsupported(),
    };
    zeros(l, a, element)
}

pub fn list(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let mut names = Sexp::null();
    if a.dots().any(|argument| !argument.name.is_null()) {
        let strings = r::collect(kind::STRING, &a.tags())?;
        names = l.top().unit.family.keep(strings)?;
        names.mark_shared();
    }
    list_of(l, &a.values()?, names)
}

/// A new list. Its names are a constant, or NULL.
pub fn list_of(l: &mut Lifter, values: &[Val], names: Sexp) -> Lift<Val> {
    let arguments = [l.int(values.len() as i64), l.address(names)];
    let list = l.try_call(lists::make_list as _, values, &arguments)?;
    let sample = l.sample_list(values, names)?;
    let ty = Ty::Vector(Element::List, Shape::named(!names.is_null()));
    Ok(l.new_vector(ty, list).with_sample(sample))
}
