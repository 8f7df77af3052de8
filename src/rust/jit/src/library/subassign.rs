//! Writing single elements: `x[i] <- v`, `x[[i]] <- v`, `m[i, j] <- v` and `x$name <- v`.
//!
//! Each gives the updated object, which is the old one unless it was shared, too narrow or too short.

use native::{Condition, Effect, Type, Value};

use super::classed::{reclassed, unclassed};
use super::subset::{self, Bracket, cell, guard_in_range, is_name, place_in};
use super::{Arguments, slices};
use crate::lift::{Lift, Lifter, Val, unsupported};
use crate::r::layout;
use crate::run::{heap, lists};
use crate::types::{Element, Shape, Ty, tag};
use crate::version::Test;

pub fn subassign(l: &mut Lifter, a: &Arguments, bracket: Bracket) -> Lift<Val> {
    if bracket == Bracket::Single && !a.is_default && slices::is_slice(l, a) {
        return slices::write(l, a);
    }
    let (x, indices, value) = (a.at(0)?, subset::indices(a)?, a.at(2)?);
    l.check_portable(&value)?;
    let mut view = unclassed(l, x, a.unless_default(&format!("{}<-", bracket.generic())))?;
    // The method that has called `NextMethod()` still has its own.
    if let (true, Ty::Vector(element, _)) = (a.is_default, view.ty) {
        view = copy_as(l, view, element)?;
    }
    let is_number_for_number = view.ty.is_numeric() && value.ty.is_number();
    let is_item = bracket != Bracket::Single && !view.ty.is_numeric() && value.ty != Ty::Null;
    if matches!(x.ty, Ty::Object { .. }) && !is_number_for_number && !is_item {
        return unsupported();
    }
    reclassed(x, single(l, view, indices, value, bracket)?)
}

fn single(l: &mut Lifter, x: Val, indices: Vec<Val>, value: Val, bracket: Bracket) -> Lift<Val> {
    match (x.ty, &indices[..]) {
        (Ty::Environment, &[name]) if bracket != Bracket::Single => set_field(l, x, name, value),
        (Ty::DataFrame, _) => in_data_frame(l, x, &indices, value, bracket),
        (Ty::Null, _) if bracket != Bracket::Single && value.ty != Ty::Null => {
            let empty = l.int(0);
            let list = l.allocate(Element::List, empty)?;
            in_list(l, list, &indices, value, true)
        }
        (Ty::Vector(Element::List, _), _)
            if bracket != Bracket::Single
                || matches!(value.ty, Ty::Scalar { named: false, .. }) =>
        {
            in_list(l, x, &indices, value, false)
        }
        (Ty::Vector(Element::List, _), _) if value.ty.element() == Some(Element::List) => {
            from_list(l, x, &indices, value)
        }
        _ if bracket == Bracket::Dollar => unsupported(),
        _ => in_vector(l, x, &indices, value),
    }
}

/// The object, or a copy of it if anything else refers to it.
pub fn make_own(l: &mut Lifter, x: Val) -> Lift<Val> {
    let element = match x.ty {
        Ty::Vector(element, _) => element,
        Ty::DataFrame => Element::List,
        Ty::Object { .. } => {
            let view = unclassed(l, x, None)?;
            return Ok(Val::new(x.ty, &make_own(l, view)?.parts()[..1]).with_sample(x.sample));
        }
        Ty::Any | Ty::Other | Ty::Function(_) => return unsupported(),
        _ => return Ok(x),
    };
    l.set_apart(Some(&x), false);
    let is_shared = l.has_bits(x.parts()[0], layout::SHARED | layout::ALTREP);
    l.choose_value(is_shared, true, x, |l| copy_as(l, x, element))
}

/// A copy whose elements are of this type. Its extents are the same values, so they stay invariant.
pub fn copy_as(l: &mut Lifter, x: Val, element: Element) -> Lift<Val> {
    let arguments = [l.recycler(), x.parts()[0], l.int(element.kind().into())];
    let object = l.try_call(heap::copy_as as _, &[], &arguments)?;
    let mut parts = x.parts().to_vec();
    (parts[0], parts[1]) = (
        object,
        l.with(object, native::BinaryOp::Add, layout::DATA.into()),
    );
    let copy = Val::new(
        if x.ty == Ty::DataFrame {
            x.ty
        } else {
            Ty::Vector(element, x.shape())
        },
        &parts,
    );
    l.root(&copy);
    Ok(copy.with_sample(x.sample))
}

fn in_vector(l: &mut Lifter, x: Val, indices: &[Val], value: Val) -> Lift<Val> {
    let value = l.as_scalar(value)?;
    let element = widened(l, x, value)?;
    let stored = stored_as(l, value, element)?;
    let vector = writable(l, x, element)?;
    let (vector, offset) = make_room(
        l,
        vector,
        indices,
        !matches!(x.ty, Ty::Vector(..) | Ty::Range { .. }),
    )?;
    if element == Element::String {
        l.set_apart(None, true);
    }
    l.set_element(&vector, offset, stored);
    l.changed_in_place();
    Ok(vector)
}

/// The type that the elements of `x` have once `value` is among them.
pub fn widened(l: &mut Lifter, x: Val, value: Val) -> Lift<Element> {
    let own =
        x.ty.element()
            .or(value.ty.element().filter(|_| x.ty == Ty::Null));
    let element = match (own, value.ty.element()) {
        (Some(own), Some(new)) if own.is_numeric() && new.is_numeric() => own.max(new),
        (Some(own), None) if own.is_numeric() => own,
        (Some(own), Some(new)) if own == new => own,
        (Some(Element::String), Some(Element::Logical))
            if value.is_constant && value.ty == Ty::LOGICAL =>
        {
            Element::String
        }
        _ => return unsupported(),
    };
    if own != Some(element) && matches!(x.ty, Ty::Vector(..)) && !l.is_reached() {
        return l.trap(Test::Unreached(format!(
            "{} changes the vector's type",
            l.describe()
        )));
    }
    Ok(element)
}

/// `x` as a vector in memory whose elements are of this type. It may still be shared.
pub fn writable(l: &mut Lifter, x: Val, element: Element) -> Lift<Val> {
    let mut vector = match x.ty {
        Ty::Vector(..) => x,
        Ty::Null => {
            let empty = l.int(0);
            l.allocate(element, empty)?
        }
        Ty::Scalar { named: true, .. } => return unsupported(),
        _ => l.coerce(x, Ty::vector(x.ty.element().unwrap_or(element)))?,
    };
    if vector.ty.element() != Some(element) {
        vector = copy_as(l, vector, element)?;
    }
    Ok(vector)
}

/// A scalar as an element of this type, which is at least as wide.
pub fn stored_as(l: &mut Lifter, value: Val, element: Element) -> Lift<Value> {
    Ok(match (value.ty.element(), element) {
        (Some(Element::Logical), Element::String) => l.address(crate::r::ffi::R_NaString),
        (Some(own), Element::Double) if own != element => l.widen(value.value(), value.may_be_na()),
        (None, Element::Logical | Element::Integer) => {
            let fits = l.is(
                value.parts()[1],
                Condition::Le,
                Ty::scalar(element).tag() as i64,
            );
            l.guard(fits)?;
            l.narrow_number(value.value())
        }
        _ => value.value(),
    })
}

/// The vector, ready to be changed, and the offset of the element. It grows once that has been
/// needed here, and then there can be no more guards.
fn make_room(l: &mut Lifter, x: Val, indices: &[Val], is_short: bool) -> Lift<(Val, Value)> {
    let &[index] = indices else {
        let (offset, _) = cell(l, x, indices)?;
        return Ok((make_own(l, x)?, offset));
    };
    let (place, length) = (place_in(l, x, index, false)?, x.parts()[2]);
    let is_new = x.sample.is_some_and(|sample| {
        sample.is_vector() && sample.length() == 0
            || subset::sample_item(sample, index)
                .is_some_and(|item| item.is_null() && is_name(index))
    });
    let (unit, position) = (l.top().unit, l.top().position);
    let is_new = is_new
        || subset::is_key(index)
        || (unit.family.observations).has_grown(unit.expression_at(position));
    let lacks_names = is_name(index) && !x.shape().labelled;
    if x.shape().rank > 0 || (l.is_speculative() && !is_short && !is_new && !lacks_names) {
        guard_in_range(l, place, length)?;
        return Ok((make_own(l, x)?, place));
    }
    let is_valid = l.is(
        place,
        Condition::Ge,
        if is_name(index) { lists::ABSENT } else { 0 },
    );
    l.guard(is_valid)?;
    let ty = Ty::Vector(
        x.ty.element().unwrap_or(Element::List),
        Shape {
            labelled: x.shape().labelled || is_name(index),
            ..x.shape()
        },
    );
    let x = make_own(l, x)?;
    let is_inside = l.b.compare(Condition::Below, place, length);
    let is_outside = l.b.not(is_inside);
    let roomy = l.choose_value(
        is_outside,
        false,
        Val::new(ty, x.parts()).with_sample(x.sample),
        |l| {
            let object = if is_name(index) {
                let is_dollar = l.int((l.op_ahead(0) == Some(gnur::Op::DollarGets)).into());
                l.try_call(
                    lists::append_name as _,
                    &[],
                    &[x.parts()[0], index.value(), is_dollar],
                )?
            } else {
                l.try_call(heap::grow as _, &[], &[x.parts()[0], place])?
            };
            Ok(l.new_vector(ty, object))
        },
    )?;
    Ok((
        roomy,
        if is_name(index) {
            l.b.select(is_inside, place, length)
        } else {
            place
        },
    ))
}

fn in_list(l: &mut Lifter, x: Val, indices: &[Val], value: Val, is_short: bool) -> Lift<Val> {
    match value.ty {
        Ty::Null => return remove(l, x, indices),
        Ty::Any => {
            let is_something = l.is(value.parts()[0], Condition::Ne, tag::NULL as i64);
            l.guard(is_something)?;
        }
        _ => {}
    }
    let (list, offset) = make_room(l, x, indices, is_short)?;
    set_item(l, list, offset, value)?;
    Ok(list)
}

/// `x[i] <- list(item)`, which stores even NULL.
fn from_list(l: &mut Lifter, x: Val, indices: &[Val], value: Val) -> Lift<Val> {
    l.guard_is(value.parts()[2], Condition::Eq, 1)?;
    let (list, offset) = make_room(l, x, indices, false)?;
    let (old, first) = (l.element(&list, offset), l.int(0));
    l.set_apart(Some(&old), true);
    let arguments = [list.parts()[0], offset, l.element(&value, first).value()];
    l.call_plain(heap::set_item as _, Type::Void, Effect::Writes, &arguments);
    l.changed_in_place();
    Ok(list)
}

/// Assigning NULL takes an element out of a list.
fn remove(l: &mut Lifter, x: Val, indices: &[Val]) -> Lift<Val> {
    let (&[index], 0, false) = (indices, x.shape().rank, x.shape().decorated) else {
        return unsupported();
    };
    let place = place_in(l, x, index, false)?;
    guard_in_range(l, place, x.parts()[2])?;
    let old = l.element(&x, place);
    l.set_apart(Some(&x), false);
    l.set_apart(Some(&old), true);
    let shorter = l.try_call(lists::remove_item as _, &[], &[x.parts()[0], place])?;
    l.changed_in_place();
    Ok(l.new_vector(x.ty, shorter).with_sample(x.sample))
}

/// Stores in a list that may be changed.
fn set_item(l: &mut Lifter, list: Val, offset: Value, value: Val) -> Lift<()> {
    let old = l.element(&list, offset);
    let store = |l: &mut Lifter| {
        l.set_apart(Some(&old), true);
        l.spill(&[value]);
        let stored = l.call(lists::set_list_item as _, &[list.parts()[0], offset]);
        l.must(stored);
        Ok(Vec::new())
    };
    match value.ty {
        // A part that has been changed in place is there already.
        Ty::Vector(..) | Ty::DataFrame | Ty::Environment | Ty::Object { .. } => {
            let (differs, is_put_back) = (
                l.b.compare(Condition::Ne, old.value(), value.parts()[0]),
                l.is_putting_back(),
            );
            l.choose(differs, is_put_back, &[], store)?
        }
        _ => store(l)?,
    };
    l.changed_in_place();
    Ok(())
}

pub fn set_field(l: &mut Lifter, environment: Val, name: Val, value: Val) -> Lift<Val> {
    let (key, _) = subset::key(l, name)?;
    if !l.pending().is_empty() {
        let old = l.call_plain(
            lists::field_object as _,
            Type::I64,
            Effect::Reads,
            &[environment.value(), key],
        );
        let new = value.object().unwrap_or_else(|| l.int(0));
        let differs = l.b.compare(Condition::Ne, old, new);
        l.choose(differs, false, &[], |l| {
            l.set_apart(Some(&Val::new(Ty::Other, &[old])), true);
            Ok(Vec::new())
        })?;
    }
    l.try_call(lists::set_field as _, &[value], &[environment.value(), key])?;
    l.note_writing();
    Ok(environment)
}

/// What R's own methods do to replace a column with one like it, or to write one cell.
fn in_data_frame(
    l: &mut Lifter,
    x: Val,
    indices: &[Val],
    value: Val,
    bracket: Bracket,
) -> Lift<Val> {
    l.assume_own_methods(&format!("{}<-", bracket.generic()), &["data.frame"])?;
    let is_last = l.of_attributes(&x, lists::is_class_last);
    let is_in_order = l.is(is_last, Condition::Ne, 0);
    l.guard(is_in_order)?;
    let rows = l.of_attributes(&x, lists::count_rows);
    match (indices, bracket) {
        (&[index], Bracket::Double | Bracket::Dollar)
            if matches!(value.ty, Ty::Vector(..)) && subset::is_plain_column(value) =>
        {
            let place = place_in(l, x, index, false)?;
            guard_in_range(l, place, x.parts()[2])?;
            let fits = l.b.compare(Condition::Eq, rows, value.parts()[2]);
            l.guard(fits)?;
            let frame = make_own(l, x)?;
            set_item(l, frame, place, value)?;
            Ok(frame)
        }
        (&[row, index], Bracket::Single) if !is_name(row) && value.ty.is_scalar() => {
            // R's method compares these with the extents before it truncates them.
            for index in [row, index] {
                if matches!(index.ty.element(), None | Some(Element::Double)) {
                    let is_whole = l.is_whole(index.value());
                    l.guard(is_whole)?;
                }
            }
            let frame = make_own(l, x)?;
            let (place, column) = subset::column(l, frame, index)?;
            if !subset::is_plain_column(column) {
                return unsupported();
            }
            let offset = place_in(l, column, row, false)?;
            guard_in_range(l, offset, rows)?;
            let column = in_vector(l, column, &[row], value)?;
            set_item(l, frame, place, column)?;
            Ok(frame)
        }
        _ => unsupported(),
    }
}
