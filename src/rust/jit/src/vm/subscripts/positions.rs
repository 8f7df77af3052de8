//! Which elements a subscript selects.

use smallvec::{SmallVec, smallvec};

use crate::r::{Attempt, Sexp, ffi, kind, layout};
use crate::vm::primitives::sets::is_canonical;
use crate::vm::primitives::{OrDecline, Try, View, with_strings};
use crate::vm::value::Value;
use crate::vm::world;

/// Which elements a subscript selects, from 0.
pub type Positions = bulk::sets::Places;

/// R polls for interrupts in a longer subscript, and never writes out a long range.
const LONGEST: usize = 1 << 22;

/// The index of a cell of a matrix that has no other attribute. Otherwise it is past every end.
#[inline(always)]
pub fn plain_cell(x: Value, [i, j]: [Value; 2]) -> usize {
    let attributes = x.as_object().map_or_else(Sexp::null, Sexp::attributes);
    if attributes.tag() != ffi::R_DimSymbol
        || !attributes.cdr().is_null()
        || attributes.car().has(layout::ALTREP)
    {
        return usize::MAX;
    }
    match (attributes.car().slice::<i32>(), i.as_index(), j.as_index()) {
        (&[rows, columns], i, j) if i < rows as usize && j < columns as usize => {
            i + j * rows as usize
        }
        _ => usize::MAX,
    }
}

pub fn has_only_names(x: Value) -> bool {
    x.as_object().is_none_or(|x| {
        x.attributes()
            .cells()
            .all(|cell| cell.tag() == ffi::R_NamesSymbol)
    })
}

/// What `names()` gives for a vector.
#[inline]
pub fn stored_names(x: Sexp) -> Sexp {
    match x.attribute(ffi::R_DimNamesSymbol).items() {
        &[only] => only,
        _ => x.names(),
    }
}

/// The same, if their strings are at hand.
#[inline]
pub fn names_of(x: Value) -> Option<View> {
    let names = x.as_object().map_or_else(Sexp::null, stored_names);
    View::of(Value::object(names)).filter(|_| names.attributes().is_null())
}

/// Where a name first is. It declines if that depends on encodings.
#[inline]
pub fn position_of(name: Sexp, names: &[Sexp]) -> Try<Option<usize>> {
    let is_known = name.is_ascii() || names.iter().copied().all(is_canonical);
    (is_known && is_usable(name)).or_decline()?;
    Ok(name.place_in(names))
}

#[inline]
fn is_usable(name: Sexp) -> bool {
    is_canonical(name) && name != ffi::R_BlankString && name.bytes() != b"NA"
}

/// The same among a vector's names, which may be NULL.
#[inline]
pub fn position_among(names: Sexp, name: Sexp) -> Try<Option<usize>> {
    (names.is_null() || !names.data::<Sexp>().is_null()).or_decline()?;
    position_of(name, names.items())
}

/// The elements for which a logical vector is TRUE. It may have an NA only if that is skipped.
pub fn masked(mask: View, skips_missing: bool) -> Option<Positions> {
    let truths = mask
        .elements::<i32>()
        .filter(|truths| truths.len() <= LONGEST)?;
    let (count, has_missing) = bulk::masks::count(truths);
    (skips_missing || !has_missing).then_some(())?;
    let mut selected = smallvec![0; count];
    bulk::masks::positions(truths, 0, &mut selected);
    Some(selected)
}

/// The elements that a subscript selects from an extent, if each exists. Its attributes are ignored.
#[inline]
pub fn positions(subscript: Value, extent: usize, names: &[Sexp]) -> Option<Positions> {
    (extent <= i32::MAX as usize).then_some(())?;
    match subscript.as_index() {
        only if only < extent => Some(smallvec![only as u32]),
        _ if subscript.is_missing() => (extent <= LONGEST).then(|| (0..extent as u32).collect()),
        _ => several(
            View::of(subscript).filter(|index| index.length <= LONGEST)?,
            extent,
            names,
        ),
    }
}

fn several(index: View, extent: usize, names: &[Sexp]) -> Option<Positions> {
    let all = (extent <= LONGEST).then_some(0..extent as u32);
    let is_number = matches!(index.kind, kind::INTEGER | kind::DOUBLE);
    match index.kind {
        kind::NULL => Some(Positions::new()),
        kind::LOGICAL if index.length == extent => masked(index, false),
        kind::LOGICAL if (1..extent).contains(&index.length) && !index.has_missing() => Some(
            all?.filter(|&at| index.int(index.recycled(at as usize)) != 0)
                .collect(),
        ),
        _ if is_number && index.length == 1 && index.double(0) <= -1.0 => {
            let left_out = (Value::double(-index.double(0)).as_whole()? as u32 - 1).min(all?.end);
            Some((0..left_out).chain(left_out + 1..extent as u32).collect())
        }
        _ if is_number && index.length > 0 && index.double(0) <= -1.0 => {
            let mut is_kept: SmallVec<[bool; 64]> = smallvec![true; all.clone()?.len()];
            for at in 0..index.length {
                let left_out = Value::double(-index.double(at))
                    .as_whole()
                    .filter(|&n| n > 0)?;
                *is_kept.get_mut(left_out as usize - 1)? = false;
            }
            Some(all?.filter(|&at| is_kept[at as usize]).collect())
        }
        _ if is_number => {
            let (mut selected, mut count): (Positions, _) = (smallvec![0; index.length], 0);
            let (places, limit) = (&mut selected[..], extent as f64 + 1.0);
            let place = move |number: i32| {
                let at = (number as u32).wrapping_sub(1);
                (at, at < extent as u32)
            };
            let are_places = match index.kind {
                _ if !index.has_memory() => false,
                kind::INTEGER => bulk::map(places, index.elements()?, place),
                _ => bulk::map(places, index.elements()?, |x| place(bulk::truncate(x).0)),
            };
            if are_places {
                return Some(selected);
            }
            for number in (0..index.length).map(|at| index.double(at)) {
                (number >= 0.0 && number < limit).then_some(())?;
                places[count] = (number as i64 - 1) as u32;
                count += usize::from(number >= 1.0);
            }
            selected.truncate(count);
            Some(selected)
        }
        kind::STRING if index.length > 0 && !names.is_empty() => {
            let wanted = index.elements::<Sexp>()?;
            if wanted.len().min(names.len()) <= 16 || !wanted.iter().all(|name| name.is_ascii()) {
                return wanted
                    .iter()
                    .map(|&name| Some(position_of(name, names).ok()?? as u32))
                    .collect();
            }
            let places = bulk::sets::places(Sexp::words(wanted), Sexp::words(names));
            let are_found = !places.contains(&bulk::sets::ABSENT);
            (are_found && wanted.iter().copied().all(is_usable)).then_some(places)
        }
        _ => None,
    }
}

/// The elements that one subscript selects from a vector or an array.
#[inline]
pub fn elements(x: View, subscript: Value) -> Option<Positions> {
    let extents = |value: Value| {
        value
            .as_object()
            .map_or_else(Sexp::null, |x| x.attribute(ffi::R_DimSymbol))
            .slice::<i32>()
    };
    match *extents(subscript) {
        [rows, rank]
            if rank as usize == extents(x.value).len() && subscript.kind() != kind::LOGICAL =>
        {
            let index = View::of(subscript)
                .filter(|index| index.is_numeric() && x.length <= i32::MAX as usize)?;
            let cell = |row: usize| {
                let mut axes = extents(x.value).iter().enumerate().rev();
                axes.try_fold(0, |cell, (axis, &extent)| {
                    let at = index.element(row + axis * rows as usize).as_index();
                    (at < extent as usize).then(|| cell * extent as u32 + at as u32)
                })
            };
            (0..rows as usize).map(cell).collect()
        }
        _ if subscript.kind() == kind::STRING => positions(
            subscript,
            x.length,
            x.value.as_object().map_or(&[], |x| stored_names(x).items()),
        ),
        _ => positions(subscript, x.length, &[]),
    }
}

/// What subscripts select along each extent of an array.
pub struct Section {
    pub axes: SmallVec<[Positions; 3]>,
    extents: &'static [i32],
}

impl Section {
    pub fn of(x: Sexp, subscripts: &[Value]) -> Option<Self> {
        let (extents, labels) = (
            x.attribute(ffi::R_DimSymbol).slice::<i32>(),
            x.attribute(ffi::R_DimNamesSymbol).items(),
        );
        (extents.len() == subscripts.len() && x.length() <= i32::MAX as usize).then_some(())?;
        let (mut axes, mut count) = (SmallVec::new(), 1);
        for (axis, (&subscript, &extent)) in subscripts.iter().zip(extents).enumerate() {
            let names = labels.get(axis).map_or(&[][..], |names| names.items());
            let along = positions(subscript, extent as usize, names)?;
            count = Some(count * along.len()).filter(|&count| count <= LONGEST)?;
            axes.push(along);
        }
        Some(Self { axes, extents })
    }

    pub fn cells(&self) -> Positions {
        let mut all: Positions = smallvec![0; self.axes.iter().map(Positions::len).product()];
        if all.is_empty() {
            return all;
        }
        let (cells, mut earlier, mut stride) = (&mut all[..], 1, 1u32);
        for (along, &extent) in self.axes.iter().zip(self.extents) {
            let (first, others) = cells[..earlier * along.len()].split_at_mut(earlier);
            match *first {
                [only] => std::iter::zip(others, &along[1..])
                    .for_each(|(cell, at)| *cell = only + at * stride),
                _ => {
                    for (block, at) in others.chunks_mut(earlier).zip(&along[1..]) {
                        std::iter::zip(block, &*first)
                            .for_each(|(cell, base)| *cell = base + at * stride);
                    }
                }
            }
            first.iter_mut().for_each(|cell| *cell += along[0] * stride);
            (earlier, stride) = (earlier * along.len(), stride.wrapping_mul(extent as u32));
        }
        all
    }
}

/// The symbol that a single ASCII string spells.
pub fn symbol_for(name: Value) -> Attempt<Option<Sexp>> {
    with_strings(name)?
        .as_string()
        .map_or(Ok(None), |name| world().methods.joined(None, name))
}

/// The name that a list's element has as an argument, or NULL. `None` where only R can say.
pub fn argument_name(names: Sexp, index: usize) -> Attempt<Option<Sexp>> {
    match names.items().get(index).filter(|name| name.length() > 0) {
        Some(&name) => symbol_for(Value::string(name)),
        None => Ok(Some(Sexp::null())),
    }
}
