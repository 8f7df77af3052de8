//! Reading and writing several elements at once: `x[a:b]`, `m[i, ]`, `x[-1]`, `x[x > 0]` and so on.

use native::{BinaryOp, Condition, Type, Value};

use super::complex::{self, is_complex};
use super::elementwise::{guard_divides, guard_plain_dim, recycled};
use super::subassign::{make_own, stored_as, widened, writable};
use super::subscripts::{Axis, Pick, Usage, is_negative, pick};
use super::{Arguments, reductions, subset};
use crate::lift::{Layout, Lift, Lifter, Memory, Speculation, Stream, Val, unsupported};
use crate::r::{self, NA_INTEGER, NA_REAL, ffi};
use crate::run::heap;
use crate::run::shapes::{self, Missing};
use crate::types::{Element, Ty};

/// Whether this call of `[` or `[<-` is on an atomic vector, and may not be for a single element.
pub fn is_slice(l: &Lifter, a: &Arguments) -> bool {
    // Even one complex number is a vector.
    let is_cut =
        |x: &Val| is_atomic(x.ty) || is_list(x) && a.at(2).is_ok_and(|value| is_list(&value));
    a.at(0)
        .is_ok_and(|x| is_complex(&x) || is_cut(&x) && may_pick_several(l, a))
}

fn is_list(x: &Val) -> bool {
    matches!(x.ty, Ty::Vector(Element::List, shape) if shape.rank == 0)
}

/// The same for `[`, which also cuts lists and the columns of data frames.
pub fn is_slice_to_read(l: &Lifter, a: &Arguments) -> bool {
    match a.at(0).map(|x| x.ty) {
        Ok(Ty::Vector(Element::List, shape)) => shape.rank == 0,
        Ok(Ty::DataFrame) => may_pick_several(l, a),
        _ => is_slice(l, a),
    }
}

fn may_pick_several(l: &Lifter, a: &Arguments) -> bool {
    subset::indices(a).map_or(true, |indices| {
        indices.iter().any(|index| is_negative(l, index))
    })
}

pub fn is_atomic(ty: Ty) -> bool {
    ty.element()
        .is_some_and(|element| !matches!(element, Element::List | Element::Complex))
}

pub fn read(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (x, mut indices, mut drops) = (a.at(0)?, Vec::new(), true);
    for argument in a.dots() {
        match argument.value.and_then(|value| value.constant_flag()) {
            _ if argument.name.is_null() => indices.push(argument.value),
            Some(flag) if argument.name == r::symbol("drop")? => drops = flag,
            _ => return unsupported(),
        }
    }
    if x.name().is_some() {
        return unsupported();
    }
    l.attempt(|l| match indices[..] {
        [rows, Some(column)] if x.ty == Ty::DataFrame && a.dots().len() == 2 => {
            of_column(l, x, rows, column)
        }
        _ if x.ty == Ty::DataFrame => unsupported(),
        [Some(index)] => of_vector(l, x, index),
        [_, _, ..] => of_array(l, x, &indices, drops),
        _ => unsupported(),
    })
}

/// What R's own method gives for some rows of one column.
fn of_column(l: &mut Lifter, frame: Val, rows: Option<Val>, column: Val) -> Lift<Val> {
    if !subset::is_single(&column) || is_negative(l, &column) || rows.is_some_and(subset::is_name) {
        return unsupported();
    }
    l.assume_own_methods("[", &["data.frame"])?;
    match (subset::column(l, frame, column)?.1, rows) {
        (column, _) if !subset::is_plain_column(column) => unsupported(),
        (column, Some(rows)) => of_vector(l, column, rows),
        (column, None) => Ok(column),
    }
}

fn of_vector(l: &mut Lifter, x: Val, index: Val) -> Lift<Val> {
    let (element, has_names) = (
        x.ty.element().expect("it is a vector"),
        x.shape().has_names(),
    );
    let has_known_na = element <= Element::String && element != Element::Complex;
    let may_miss = !l.is_speculative() && !has_names && has_known_na;
    let missing = if may_miss {
        Missing::Kept
    } else {
        Missing::Refused
    };
    let usage = if has_names {
        Usage::Listed
    } else {
        Usage::Streamed
    };
    let pick = pick_flat(l, x, Some(index), missing, usage)?;
    let mut layout = Layout::plain(pick.count(l));
    if has_names {
        let positions = pick.positions(l);
        layout.labels = Some(names_at(l, x.labels(), positions)?);
    }
    let slice = l.defer(layout, move |l, at| {
        let place = pick.place(l, at.index)?;
        if !may_miss || !matches!(pick, Pick::Checked(_)) {
            return Ok(l.element(&x, place));
        }
        let (exists, na) = (l.is(place, Condition::Ge, 0), missing_value(l, element));
        l.choose_value(exists, false, na, |l| Ok(l.element(&x, place)))
    })?;
    Ok(slice.with_sample(x.sample.filter(|_| element == Element::List)))
}

pub fn missing_value(l: &mut Lifter, element: Element) -> Val {
    let na = match element {
        Element::Double => l.b.f64(NA_REAL),
        Element::String => l.address(ffi::R_NaString),
        _ => l.int(NA_INTEGER.into()),
    };
    Val::scalar(element, na, true)
}

/// The names at these positions, which all exist.
pub fn names_at(l: &mut Lifter, names: Value, positions: Val) -> Lift<Value> {
    let picked = l.try_call(shapes::pick_names as _, &[positions], &[names])?;
    l.root(&Val::new(Ty::Other, &[picked]));
    Ok(picked)
}

fn of_array(l: &mut Lifter, x: Val, indices: &[Option<Val>], drops: bool) -> Lift<Val> {
    let is_labelled = x.shape().labelled;
    let picks = pick_each(
        l,
        x,
        indices,
        if is_labelled {
            Usage::Listed
        } else {
            Usage::Repeated
        },
    )?;
    let kept: Vec<_> = (0..picks.len())
        .filter(|&axis| !drops || !matches!(picks[axis], Pick::One(_)))
        .collect();
    let counts: Vec<_> = kept.iter().map(|&axis| picks[axis].count(l)).collect();
    let mut layout = match counts[..] {
        [count] => Layout::plain(count),
        [rows, columns] => {
            guard_plain_dim(l, &x)?;
            let length = l.b.mul(rows, columns);
            Layout {
                dimensions: counts.clone(),
                is_by_cell: true,
                ..Layout::plain(length)
            }
        }
        _ => return unsupported(),
    };
    // An extent of one would be dropped, and one of zero has no names.
    for &count in counts.iter().filter(|_| is_labelled || kept.len() > 1) {
        l.guard_is(count, Condition::Gt, drops.into())?;
    }
    if is_labelled && has_labels(l, x, &kept)? {
        let positions: Vec<_> = kept.iter().map(|&axis| picks[axis].positions(l)).collect();
        layout.labels = Some(if let [axis] = kept[..] {
            let names = names_along(l, x, axis);
            names_at(l, names, positions[0])?
        } else {
            let arguments = [x.labels(), l.int(kept[0] as i64), l.int(kept[1] as i64)];
            let dimnames = l.try_call(shapes::pick_dimnames as _, &positions, &arguments)?;
            l.root(&Val::new(Ty::Other, &[dimnames]));
            dimnames
        });
    }
    l.defer(layout, move |l, at| {
        let along = at.cell.filter(|_| kept.len() > 1).unwrap_or([at.index; 2]);
        let mut offset = l.int(0);
        for (axis, pick) in picks.iter().enumerate().rev() {
            let place = pick.place(l, along[usize::from(axis != kept[0])])?;
            offset = step_in(l, offset, x.dimensions()[axis], place);
        }
        Ok(l.element(&x, offset))
    })
}

/// Whether any of these axes has names. That is guessed from the sample, and guarded.
fn has_labels(l: &mut Lifter, x: Val, axes: &[usize]) -> Lift<bool> {
    let dimnames = x.sample.map_or(&[][..], |sample| {
        sample.attribute(ffi::R_DimNamesSymbol).items()
    });
    let guess = axes
        .iter()
        .any(|&axis| dimnames.get(axis).is_none_or(|names| !names.is_null()));
    let keeps_all = axes.len() == x.dimensions().len();
    let has_labels = keeps_all || guess == l.speculates(Speculation::Labels);
    let (mut has_names, nil) = (l.b.bool(false), l.nil());
    for &axis in axes {
        let names = names_along(l, x, axis);
        let is_named = l.b.compare(Condition::Ne, names, nil);
        has_names = l.b.or(has_names, is_named);
    }
    let is_as_guessed = if has_labels {
        has_names
    } else {
        l.b.not(has_names)
    };
    if l.speculates(Speculation::Labels) {
        l.guard_speculation(Speculation::Labels, is_as_guessed)?;
    } else {
        l.guard(is_as_guessed)?;
    }
    Ok(has_labels)
}

pub fn write(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (x, value) = (a.at(0)?, a.at(2)?);
    let indices: Vec<_> = a.dots().map(|argument| argument.value).collect();
    if a.dots().any(|argument| !argument.name.is_null())
        || !(is_atomic(value.ty)
            || value.ty == Ty::Number
            || is_complex(&x) && is_complex(&value)
            || is_list(&x))
    {
        return unsupported();
    }
    l.attempt(|l| {
        let element = widened(l, x, value)?;
        let missing = if value.ty.is_scalar() {
            Missing::Skipped
        } else {
            Missing::Refused
        };
        let may_grow = !l.is_speculative() && x.shape().rank == 0 && !is_complex(&x);
        let usage = if may_grow {
            Usage::Growing
        } else {
            Usage::Listed
        };
        let (mut picks, extents) = match indices[..] {
            [index] => (
                vec![pick_flat(l, x, index, missing, usage)?],
                vec![l.int(0)],
            ),
            _ => (
                pick_each(l, x, &indices, Usage::Listed)?,
                x.dimensions().to_vec(),
            ),
        };
        let counts: Vec<_> = picks.iter().map(|pick| pick.count(l)).collect();
        let count = counts[1..]
            .iter()
            .fold(counts[0], |all, &count| l.b.mul(all, count));
        if x.ty.element() != Some(element) {
            l.guard_is(count, Condition::Gt, 0)?;
        }
        let (length, recycles) = (
            l.length(&value).expect("it is atomic"),
            !l.speculates(Speculation::SameLengths),
        );
        let mut scalar = None;
        if value.ty.is_scalar() {
            scalar = Some(stored_as(l, value, element)?);
        } else if recycles {
            guard_divides(l, length, count)?;
        } else {
            let is_same = l.b.compare(Condition::Eq, length, count);
            l.guard_speculation(Speculation::SameLengths, is_same)?;
            let mut several = picks
                .iter_mut()
                .filter(|pick| !matches!(pick, Pick::One(_)));
            if let (Some(Pick::Run(run)), None, Some(_)) =
                (several.next(), several.next(), l.short_length(length))
            {
                *run = Val::new(run.ty, &[run.value(), length, run.parts()[2]]);
            }
        }
        l.burn(count)?;
        let vector = writable(l, x, element)?;
        let mut vector = make_own(l, vector)?;
        if may_grow {
            vector = with_room_for(l, vector, &picks[0])?;
        }
        if element.is_pointer() {
            l.set_apart(None, true);
        }

        let zero = l.int(0);
        for_each_place(l, &picks, &extents, [zero; 2], &|l, [offset, index]| {
            let stored = match scalar {
                Some(scalar) => scalar,
                None => {
                    let index = if recycles {
                        recycled(l, index, length)?
                    } else {
                        index
                    };
                    let next = l.element(&value, index);
                    if element == Element::Complex {
                        complex::set_element(l, &vector, offset, next);
                        return Ok(());
                    }
                    stored_as(l, next, element)?
                }
            };
            if element == Element::List {
                let old = l.element(&vector, offset);
                l.set_apart(Some(&old), false);
            }
            l.set_element(&vector, offset, stored);
            Ok(())
        })?;
        l.changed_in_place();
        l.saves(100, 90);
        Ok(vector)
    })
}

/// The vector, made longer if any place is past its end. No guard may follow.
fn with_room_for(l: &mut Lifter, vector: Val, pick: &Pick) -> Lift<Val> {
    let (positions, zero) = (Stream::stored(pick.positions(l)), l.int(0));
    let [last] = reductions::fold(l, &positions, [zero], |l, [last], _, next| {
        Ok([l.b.binary(BinaryOp::Max, next.value(), last)])
    })?;
    let is_short = l.b.compare(Condition::Gt, last, vector.parts()[2]);
    l.choose_value(is_short, false, vector, |l| {
        let place = l.with(last, BinaryOp::Sub, 1);
        let object = l.try_call(heap::grow as _, &[], &[vector.parts()[0], place])?;
        Ok(l.new_vector(vector.ty, object))
    })
}

/// Gives `body` the offset of each element that is picked, and how many have come before it.
fn for_each_place(
    l: &mut Lifter,
    picks: &[Pick],
    extents: &[Value],
    [offset, index]: [Value; 2],
    body: &dyn Fn(&mut Lifter, [Value; 2]) -> Lift<()>,
) -> Lift<()> {
    let Some((pick, inner)) = picks.split_last() else {
        return body(l, [offset, index]);
    };
    let (count, zero) = (pick.count(l), l.int(0));
    let visit = |l: &mut Lifter, along| {
        let place = pick.place(l, along)?;
        let next = [
            step_in(l, offset, extents[inner.len()], place),
            match l.b.as_int(index) {
                Some(0) => along,
                _ if matches!(pick, Pick::One(_)) => index,
                _ => step_in(l, index, count, along),
            },
        ];
        for_each_place(l, inner, extents, next, body)
    };
    if matches!(pick, Pick::One(_)) {
        visit(l, zero)
    } else {
        l.repeat(count, visit)
    }
}

/// The offset of a place along an axis, within the slab that the later axes have picked.
fn step_in(l: &mut Lifter, slab: Value, extent: Value, place: Value) -> Value {
    let start = l.b.mul(slab, extent);
    l.b.add(start, place)
}

/// What a single subscript picks, of a vector or of an array.
fn pick_flat(
    l: &mut Lifter,
    x: Val,
    mut index: Option<Val>,
    missing: Missing,
    usage: Usage,
) -> Lift<Pick> {
    if let Some(cells) = index.filter(|index| index.shape().rank == 2 && x.shape().rank > 0)
        && cells.ty.element() != Some(Element::Logical)
    {
        index = Some(positions_of_cells(l, x, cells)?);
    }
    let names = if x.shape().has_names() {
        x.labels()
    } else {
        l.nil()
    };
    let extent = l.length(&x).expect("it is atomic");
    pick(
        l,
        index,
        Axis {
            number: 0,
            extent,
            names,
            missing,
            usage,
        },
    )
}

/// Where the elements are that the rows of a matrix name, as in `m[cbind(i, j)]`.
fn positions_of_cells(l: &mut Lifter, x: Val, cells: Val) -> Lift<Val> {
    let (&[rows, columns], true) = (cells.dimensions(), cells.ty.is_numeric()) else {
        return unsupported();
    };
    l.guard_is(columns, Condition::Eq, x.shape().rank.into())?;
    l.guard_is(x.parts()[2], Condition::Le, i32::MAX.into())?;
    l.defer(Layout::plain(rows), move |l, at| {
        let (mut offset, nil) = (l.int(0), l.nil());
        for (axis, &extent) in x.dimensions().iter().enumerate().rev() {
            let column = l.int(axis as i64);
            let index = step_in(l, column, rows, at.index);
            let number = l.element(&cells, index);
            let place = subset::place(l, number, nil, false)?;
            subset::guard_in_range(l, place, extent)?;
            offset = step_in(l, offset, extent, place);
        }
        Ok(Val::integer(l.with(offset, BinaryOp::Add, 1)))
    })
}

fn pick_each(l: &mut Lifter, x: Val, indices: &[Option<Val>], usage: Usage) -> Lift<Vec<Pick>> {
    if indices.len() != x.dimensions().len() || indices.is_empty() {
        return unsupported();
    }
    let mut picks = Vec::new();
    for (number, (&index, &extent)) in indices.iter().zip(x.dimensions()).enumerate() {
        let names = names_along(l, x, number);
        picks.push(pick(
            l,
            index,
            Axis {
                number,
                extent,
                names,
                missing: Missing::Refused,
                usage,
            },
        )?);
    }
    Ok(picks)
}

/// An array's names along an axis, or NULL.
pub fn names_along(l: &mut Lifter, x: Val, axis: usize) -> Value {
    if !x.shape().labelled {
        return l.nil();
    }
    l.b.load(
        Type::I64,
        Memory::elements(Element::List),
        x.labels(),
        r::layout::DATA + 8 * axis as i32,
    )
}
