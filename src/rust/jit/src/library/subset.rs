//! Reading single elements: `x[i]`, `x[[i]]`, `m[i, j]` and `x$name`.

use native::{BinaryOp, Condition, Effect, Type, Value};

use super::{Arguments, slices};
use crate::lift::{Lift, Lifter, Val, first_item, unsupported};
use crate::r::{self, NA_INTEGER, Sexp, ffi, kind};
use crate::run::lists;
use crate::types::{Element, Shape, Ty};

/// Which of R's three ways of taking a part.
#[derive(Clone, Copy, PartialEq)]
pub enum Bracket {
    Single,
    Double,
    Dollar,
}

impl Bracket {
    pub fn generic(self) -> &'static str {
        ["[", "[[", "$"][self as usize]
    }
}

pub fn subset(l: &mut Lifter, a: &Arguments, bracket: Bracket) -> Lift<Val> {
    if let Some(class) = a.at(0)?.ty.class() {
        let x = super::classed::unclassed(l, a.at(0)?, a.unless_default(bracket.generic()))?;
        return match x.shape().rank == 0 && !class.contents.is_special {
            true => a.with_first(x, |a| subset(l, a, bracket)),
            false => single(l, x, indices(a)?, bracket),
        };
    }
    if bracket == Bracket::Single && slices::is_slice_to_read(l, a) {
        return slices::read(l, a);
    }
    let x = a.at(0)?;
    let mut element = [single(l, x, indices(a)?, bracket)?];
    if matches!(x.ty, Ty::Vector(Element::Double, _))
        && l.short(&x).is_none()
        && !x.sample.is_some_and(has_fractions)
    {
        l.wager(&mut element)?;
    }
    Ok(element[0])
}

fn has_fractions(sample: Sexp) -> bool {
    let is_readable = sample.kind() == kind::DOUBLE && !sample.has(r::layout::ALTREP);
    is_readable && (sample.slice::<f64>().iter().take(64)).any(|x| x.fract() != 0.0)
}

/// `.subset()` and `.subset2()`, which do not dispatch.
pub fn without_dispatch(l: &mut Lifter, a: &Arguments, bracket: Bracket) -> Lift<Val> {
    let (x, a) = (
        a.at(0)?,
        &Arguments {
            is_default: true,
            ..*a
        },
    );
    match x.ty {
        Ty::DataFrame => {
            let list =
                Val::new(Ty::Vector(Element::List, x.shape()), x.parts()).with_sample(x.sample);
            a.with_first(list, |a| subset(l, a, bracket))
        }
        _ => subset(l, a, bracket),
    }
}

fn single(l: &mut Lifter, x: Val, indices: Vec<Val>, bracket: Bracket) -> Lift<Val> {
    match (x.ty, &indices[..]) {
        (Ty::Environment, &[name]) if bracket != Bracket::Single => field(l, x, name),
        (Ty::Null, [_]) if bracket == Bracket::Dollar => Ok(Val::null()),
        (Ty::DataFrame, _) => of_data_frame(l, x, &indices, bracket),
        (Ty::Vector(Element::List, _), &[index]) if bracket != Bracket::Single => {
            item(l, x, index, bracket)
        }
        (Ty::Vector(Element::List, _), _) if bracket == Bracket::Double => {
            let (offset, _) = cell(l, x, &indices)?;
            let object = l.element(&x, offset).value();
            l.narrow_object(object, x.sample.and_then(first_item))
        }
        (Ty::Vector(Element::List | Element::Complex, _), _) => unsupported(),
        _ if bracket == Bracket::Dollar || (x.ty.element().is_none() && x.ty != Ty::Number) => {
            unsupported()
        }
        (_, &[index]) => element(l, x, index, bracket),
        _ => {
            let (offset, places) = cell(l, x, &indices)?;
            let name = (x.shape().labelled && bracket == Bracket::Single).then(|| {
                let mut arguments = [l.int(0); 5];
                arguments[0] = x.labels();
                arguments[1..=places.len()].copy_from_slice(&places);
                l.call_plain(
                    lists::element_name as _,
                    Type::I64,
                    Effect::Pure,
                    &arguments,
                )
            });
            Ok(l.element(&x, offset).with_name(name))
        }
    }
}

/// The subscripts, if each picks one element.
pub fn indices(a: &Arguments) -> Lift<Vec<Val>> {
    let indices = a.values()?;
    let is_negative = |index: &Val| index.constant_number().is_some_and(|index| index < 1.0);
    let is_plain = a.dots().all(|argument| argument.name.is_null());
    if is_plain
        && !indices.is_empty()
        && indices.iter().all(is_single)
        && !indices.iter().any(is_negative)
    {
        Ok(indices)
    } else {
        unsupported()
    }
}

/// Where a subscript points, from 0. That is negative or past any end unless it names an element;
/// for a name that is not among `names` it is [`lists::ABSENT`].
pub fn place(l: &mut Lifter, index: Val, names: Value, may_be_partial: bool) -> Lift<Value> {
    if let Some(number) = index.constant_number() {
        return Ok(l.int((number as i64).saturating_sub(1)));
    }
    let position = match index.ty.element() {
        Some(Element::String) => {
            let arguments = [names, index.value(), l.int(may_be_partial.into())];
            let place = l.call_plain(lists::find_name as _, Type::I64, Effect::Pure, &arguments);
            return (index.constant_string())
                .map_or(Ok(place), |name| l.settled_place(place, names, name));
        }
        Some(Element::Integer) => index.value(),
        Some(_) => l.b.convert(Type::I64, index.value()),
        None => {
            let is_position = l.is(index.parts()[1], Condition::Ne, Ty::LOGICAL.tag() as i64);
            l.guard(is_position)?;
            l.b.convert(Type::I64, index.value())
        }
    };
    Ok(l.with(position, BinaryOp::Sub, 1))
}

/// The same for the one subscript of a vector.
pub fn place_in(l: &mut Lifter, x: Val, index: Val, may_be_partial: bool) -> Lift<Value> {
    let names = match x.ty {
        Ty::Vector(..) | Ty::DataFrame if x.shape().has_names() => x.labels(),
        Ty::Scalar { named: true, .. } if is_name(index) => return unsupported(),
        _ => l.nil(),
    };
    place(l, index, names, may_be_partial)
}

pub fn is_single(index: &Val) -> bool {
    match index.ty {
        Ty::Scalar { element, .. } => matches!(
            element,
            Element::Integer | Element::Double | Element::String
        ),
        ty => ty == Ty::Number,
    }
}

pub fn is_name(index: Val) -> bool {
    index.ty.element() == Some(Element::String)
}

/// Whether it is a name that varies, as that of an entry in a dictionary does.
pub fn is_key(index: Val) -> bool {
    is_name(index) && !index.is_constant
}

pub fn guard_in_range(l: &mut Lifter, place: Value, length: Value) -> Lift<()> {
    let is_inside = l.b.compare(Condition::Below, place, length);
    l.guard(is_inside)
}

/// The offset of an array's element, and its place along each dimension.
pub fn cell(l: &mut Lifter, x: Val, indices: &[Val]) -> Lift<(Value, Vec<Value>)> {
    if indices.len() != x.shape().rank as usize
        || (!x.shape().labelled && indices.iter().any(|&index| is_name(index)))
    {
        return unsupported();
    }
    let mut places = Vec::new();
    for (axis, (&index, &extent)) in indices.iter().zip(x.dimensions()).enumerate() {
        let names = match is_name(index) {
            true => slices::names_along(l, x, axis),
            false => l.nil(),
        };
        let place = place(l, index, names, false)?;
        guard_in_range(l, place, extent)?;
        places.push(place);
    }
    let mut offset = places[places.len() - 1];
    for (&place, &extent) in places.iter().zip(x.dimensions()).rev().skip(1) {
        let start = l.b.mul(offset, extent);
        offset = l.b.add(start, place);
    }
    Ok((offset, places))
}

fn element(l: &mut Lifter, x: Val, index: Val, bracket: Bracket) -> Lift<Val> {
    let (place, length) = (
        place_in(l, x, index, false)?,
        l.length(&x).expect("it is a vector"),
    );
    let has_names = x.shape().has_names() && bracket == Bracket::Single;
    let kind = x.ty.element().filter(|&element| element != Element::Raw);
    let (Some(kind), false, false, Bracket::Single) = (
        kind,
        l.is_speculative(),
        has_names || is_name(index),
        bracket,
    ) else {
        guard_in_range(l, place, length)?;
        let name = match x.name() {
            _ if !has_names => None,
            Some(name) => Some(name),
            // There is only one object for each string of ASCII.
            None if index.constant_string().is_some_and(Sexp::is_ascii) => Some(index.value()),
            None => {
                let names = l.open_vector(Ty::vector(Element::String), x.labels(), true);
                Some(l.element(&names, place).value())
            }
        };
        return Ok(l.element(&x, place).with_name(name));
    };
    // Past the end, and for a missing subscript, R gives NA.
    let is_missing = match index.ty.element() {
        Some(Element::Integer) => l.is(index.value(), Condition::Eq, NA_INTEGER.into()),
        _ => l.is_nan(index.value()),
    };
    // The place of the most negative number wraps round to the greatest.
    let is_positive = l.is(place, Condition::Below, i64::MAX);
    let is_covered = l.b.or(is_positive, is_missing);
    l.guard(is_covered)?;
    let na = slices::missing_value(l, kind);
    let is_inside = l.b.compare(Condition::Below, place, length);
    l.choose_value(is_inside, false, na, |l| Ok(l.element(&x, place)))
}

/// An element of a list. A name that is not there gives NULL.
fn item(l: &mut Lifter, x: Val, index: Val, bracket: Bracket) -> Lift<Val> {
    let (place, length) = (
        place_in(l, x, index, bracket == Bracket::Dollar)?,
        x.parts()[2],
    );
    let sample = x.sample.and_then(|list| sample_item(list, index));
    let may_be_absent = is_key(index) || !l.is_speculative() || sample.is_some_and(Sexp::is_null);
    let object = if is_name(index) && may_be_absent {
        let is_clear = l.is(place, Condition::Ne, lists::UNCLEAR);
        l.guard(is_clear)?;
        let (is_there, nil) = (l.is(place, Condition::Ge, 0), l.nil());
        l.choose(is_there, false, &[nil], |l| {
            Ok(vec![l.element(&x, place).value()])
        })?[0]
    } else {
        guard_in_range(l, place, length)?;
        l.element(&x, place).value()
    };
    l.narrow_object(object, sample)
}

pub fn sample_item(list: Sexp, index: Val) -> Option<Sexp> {
    if list.kind() != kind::LIST {
        return None;
    }
    let place = match (index.constant_string(), index.constant_number()) {
        (Some(name), _) => lists::find_name(list.names(), name, 0),
        (_, Some(number)) => number as i64 - 1,
        _ => return first_item(list),
    };
    let item = usize::try_from(place)
        .ok()
        .and_then(|place| list.items().get(place).copied());
    item.or(is_name(index).then(Sexp::null))
        .filter(|&item| item != ffi::R_MissingArg)
}

/// The symbol of a constant name, or else the string.
pub fn key(l: &mut Lifter, name: Val) -> Lift<(Value, Option<Sexp>)> {
    match name
        .constant_string()
        .filter(|name| name.is_ascii() && name.length() > 0)
    {
        Some(string) => {
            let symbol = r::symbol(&String::from_utf8_lossy(string.bytes()))?;
            Ok((l.address(symbol), Some(symbol)))
        }
        None if is_name(name) => Ok((name.value(), None)),
        None => unsupported(),
    }
}

pub fn field(l: &mut Lifter, environment: Val, name: Val) -> Lift<Val> {
    let (key, symbol) = key(l, name)?;
    l.try_call(lists::get_field as _, &[], &[environment.value(), key])?;
    l.note_reading();
    let sampled = environment
        .sample
        .filter(|sample| sample.kind() == kind::ENVIRONMENT);
    let binding = sampled
        .zip(symbol)
        .and_then(|(environment, symbol)| environment.binding(symbol));
    let (sample, value) = (l.sample_of_binding(binding)?, l.result());
    l.narrow_result(value, sample)
}

/// What R's own methods give for a column, and for one cell of a column without attributes.
fn of_data_frame(l: &mut Lifter, x: Val, indices: &[Val], bracket: Bracket) -> Lift<Val> {
    let generic = bracket.generic();
    match (indices, bracket) {
        (&[index], Bracket::Double | Bracket::Dollar) => {
            l.assume_own_methods(generic, &["data.frame"])?;
            column(l, x, index).map(|column| column.1)
        }
        (&[row, index], Bracket::Single | Bracket::Double) if !is_name(row) => {
            l.assume_own_methods(generic, &["data.frame"])?;
            let (_, column) = column(l, x, index)?;
            if !is_plain_column(column) {
                return unsupported();
            }
            element(l, column, row, Bracket::Double)
        }
        _ => unsupported(),
    }
}

/// A column's place and its value.
pub fn column(l: &mut Lifter, x: Val, index: Val) -> Lift<(Value, Val)> {
    let place = place_in(l, x, index, false)?;
    guard_in_range(l, place, x.parts()[2])?;
    let object = l.element(&x, place).value();
    // The column is there, even if the sample is from before it was added.
    let sample = x.sample.and_then(|frame| sample_item(frame, index));
    let sample = sample.filter(|sample| !sample.is_null());
    Ok((place, l.narrow_object(object, sample)?))
}

pub fn is_plain_column(column: Val) -> bool {
    column.shape() == Shape::PLAIN
        && column
            .ty
            .element()
            .is_some_and(|e| !matches!(e, Element::List | Element::Complex))
}
