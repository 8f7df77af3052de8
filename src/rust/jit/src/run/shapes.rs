//! Helpers for the attributes of new vectors, and for subscripts that are not plain places.

use super::heap::Recycler;
use super::lists::find_name;
use super::{Run, Slot};
use crate::r::{self, Attempt, NA_INTEGER, Sexp, ffi, kind};
use crate::types::{Element, Ty};

/// What becomes of a subscript's NAs.
#[derive(Clone, Copy, PartialEq)]
#[repr(u64)]
pub enum Missing {
    Refused,
    Skipped,
    /// They stay, and places past the end become NA too.
    Kept,
}

/// A vector of the type with this tag, whose numbers are not set. One that is reused usually has
/// the attributes already.
#[allow(clippy::too_many_arguments)]
pub extern "C" fn allocate(
    run: &mut Run,
    recycler: Recycler,
    tag: u64,
    length: usize,
    labels: Sexp,
    a: i64,
    b: i64,
    c: i64,
    d: i64,
) -> u64 {
    run.helper(|run| {
        let Some(Ty::Vector(element, shape)) = Ty::of_tag(tag) else {
            return Ok(None);
        };
        let extents = &[a, b, c, d].map(|extent| extent as i32)[..shape.rank.into()];
        let name = if extents.is_empty() {
            ffi::R_NamesSymbol
        } else {
            ffi::R_DimNamesSymbol
        };
        let vector = run.vector_as_left(recycler, element, length)?;
        if has_only(vector, extents, name, labels) {
            return Ok(Some(vector.word()));
        }
        vector.clear_attributes();
        if !extents.is_empty() {
            run.add_extents(vector, extents)?;
        }
        if !labels.is_null() {
            run.add_attribute(vector, name, labels)?;
            // R may have stored a copy, and native code relies on the vector to keep these alive.
            let Some(cell) = vector.attributes().cells().find(|cell| cell.tag() == name) else {
                return Ok(None);
            };
            if cell.car() != labels {
                cell.set_car(labels);
            }
        }
        Ok(Some(vector.word()))
    })
}

fn has_only(vector: Sexp, extents: &[i32], name: Sexp, labels: Sexp) -> bool {
    let mut cells = vector.attributes().cells();
    let is_dim = |cell: Sexp| {
        cell.tag() == ffi::R_DimSymbol
            && cell.car().attributes().is_null()
            && cell.car().slice::<i32>().iter().eq(extents)
    };
    (extents.is_empty() || cells.next().is_some_and(is_dim))
        && (labels.is_null()
            || cells
                .next()
                .is_some_and(|cell| cell.tag() == name && cell.car() == labels))
        && cells.next().is_none()
}

/// The positions, from 1, that the subscript in `spill` picks among `extent` elements with these
/// names. It fails if R would signal an error, or for a number past `limit`.
pub extern "C" fn positions(
    run: &mut Run,
    recycler: Recycler,
    extent: usize,
    limit: usize,
    names: Sexp,
    missing: Missing,
) -> u64 {
    run.helper(|run| {
        if extent > i32::MAX as usize {
            return Ok(None);
        }
        run.check_operands(1);
        let index = run.spill[0];
        let mut resolver = Resolver {
            run,
            recycler,
            extent,
            limit,
            missing,
        };
        if let Some(range) = range_in(index) {
            return Ok(resolver.numbers(range.map(Some))?.map(Sexp::word));
        }
        let Some(index) = resolver.run.stored(index)? else {
            return Ok(None);
        };
        let positions = match index.kind() {
            kind::LOGICAL => resolver.mask(index.slice())?,
            kind::INTEGER if are_places(index.slice(), limit) => {
                let copy = resolver
                    .run
                    .vector(recycler, Element::Integer, index.length())?;
                super::heap::copy_elements(copy, 0, index);
                Some(copy)
            }
            kind::INTEGER => {
                let numbers = index.slice::<i32>().iter();
                resolver.numbers(
                    numbers.map(|&number| (number != NA_INTEGER).then_some(number.into())),
                )?
            }
            kind::DOUBLE => {
                let numbers = index.slice::<f64>().iter();
                // Whether these count as negative, zero or positive depends on the version of R.
                if numbers
                    .clone()
                    .any(|&number| number != 0.0 && number.abs() < 1.0)
                {
                    return Ok(None);
                }
                resolver
                    .numbers(numbers.map(|&number| number.is_finite().then_some(number as i64)))?
            }
            kind::STRING => resolver.names(index.items(), names)?,
            _ => None,
        };
        Ok(positions.map(Sexp::word))
    })
}

fn are_places(numbers: &[i32], limit: usize) -> bool {
    let limit = i32::try_from(limit).unwrap_or(i32::MAX);
    !bulk::any(numbers, |number| number < 1 || number > limit)
}

fn range_in(value: Slot) -> Option<impl Iterator<Item = i64> + Clone> {
    let Ty::Range { ascending } = value.ty()? else {
        return None;
    };
    let (first, step) = (i64::from(value.bits as i32), if ascending { 1 } else { -1 });
    Some((0..(value.bits >> 32) as i64).map(move |index| first + step * index))
}

/// Past this many comparisons of names, R's hashing is quicker.
const MOST_COMPARISONS: usize = 1 << 14;

struct Resolver<'a> {
    run: &'a mut Run,
    recycler: Recycler,
    extent: usize,
    limit: usize,
    missing: Missing,
}

impl Resolver<'_> {
    fn mask(&mut self, mask: &[i32]) -> Attempt<Option<Sexp>> {
        if mask.len() > self.extent {
            return Ok(None);
        }
        let (count, has_na) = bulk::masks::count(mask);
        if mask.len() < self.extent || (self.missing != Missing::Skipped && has_na) {
            let picked = (1..=self.extent as i64)
                .zip(mask.iter().cycle())
                .filter(|pair| *pair.1 != 0);
            return self.numbers(
                picked.map(|(position, &truth)| (truth != NA_INTEGER).then_some(position)),
            );
        }
        let result = self.run.vector(self.recycler, Element::Integer, count)?;
        bulk::masks::positions(mask, 1, result.slice_mut());
        Ok(Some(result))
    }

    /// `None` stands for NA.
    fn numbers(
        &mut self,
        numbers: impl Iterator<Item = Option<i64>> + Clone,
    ) -> Attempt<Option<Sexp>> {
        let (mut least, mut most, mut count, mut absent) = (0, 0, 0, 0);
        for number in numbers.clone() {
            (least, most) = (
                least.min(number.unwrap_or(0)),
                most.max(number.unwrap_or(0)),
            );
            count += usize::from(number != Some(0));
            absent += usize::from(number.is_none());
        }
        let (extent, limit) = (self.extent as i64, self.limit as i64);
        if least < 0 {
            if most > 0 || absent > 0 || least < -extent {
                return Ok(None);
            }
            let mut mask = vec![1; self.extent + 1];
            numbers
                .flatten()
                .for_each(|number| mask[-number as usize] = 0);
            return self.mask(&mask[1..]);
        }
        let is_kept = self.missing == Missing::Kept;
        if (most > limit && !is_kept) || (absent > 0 && self.missing == Missing::Refused) {
            return Ok(None);
        }
        let length = if is_kept { count } else { count - absent };
        let result = self.run.vector(self.recycler, Element::Integer, length)?;
        let picked = numbers.filter(|number| number.map_or(is_kept, |number| number != 0));
        for (position, number) in result.slice_mut().iter_mut().zip(picked) {
            *position = number
                .filter(|&number| number <= limit)
                .map_or(NA_INTEGER, |number| number as i32);
        }
        Ok(Some(result))
    }

    fn names(&mut self, wanted: &[Sexp], names: Sexp) -> Attempt<Option<Sexp>> {
        if names.is_null()
            || (wanted.len() > 16
                && self.extent > 64
                && wanted.len() * self.extent > MOST_COMPARISONS)
        {
            return Ok(None);
        }
        let result = self
            .run
            .vector(self.recycler, Element::Integer, wanted.len())?;
        for (position, &name) in result.slice_mut::<i32>().iter_mut().zip(wanted) {
            *position = find_name(names, name, 0) as i32 + 1;
            if *position < 1 {
                return Ok(None);
            }
        }
        Ok(Some(result))
    }
}

/// The names at the positions in `spill`.
pub extern "C" fn pick_names(run: &mut Run, names: Sexp) -> u64 {
    run.helper(|run| Ok(run.names_at(names, run.spill[0])?.map(Sexp::word)))
}

/// The dimnames of a matrix that is cut along these axes at the two sets of positions in `spill`.
pub extern "C" fn pick_dimnames(run: &mut Run, dimnames: Sexp, first: usize, second: usize) -> u64 {
    run.helper(|run| {
        let picked = run.vector(Recycler::NONE, Element::List, 2)?;
        for (place, axis) in [first, second].into_iter().enumerate() {
            let names = dimnames.items()[axis];
            if !names.is_null() {
                let Some(names) = run.names_at(names, run.spill[place])? else {
                    return Ok(None);
                };
                picked.set_item(place, names);
            }
        }
        if let titles @ [_, ..] = dimnames.names().items() {
            run.protect();
            let titles = r::collect(kind::STRING, &[titles[first], titles[second]])?;
            r::set_attribute(picked, ffi::R_NamesSymbol, titles)?;
        }
        Ok(Some(picked.word()))
    })
}

impl Run {
    /// An atomic value as a vector whose elements are in memory.
    fn stored(&mut self, value: Slot) -> Attempt<Option<Sexp>> {
        Ok(match value.ty() {
            Some(Ty::Vector(..)) => Some(value.object()),
            ty => match ty.and_then(Ty::element) {
                Some(element) => self
                    .as_vector(Recycler::NONE, value, Ty::vector(element).tag())?
                    .map(|vector| self.pin(vector)),
                None => None,
            },
        })
    }

    /// `positions` is a range or an integer vector, and all of them exist.
    fn names_at(&mut self, names: Sexp, positions: Slot) -> Attempt<Option<Sexp>> {
        if names.kind() != kind::STRING || !names.attributes().is_null() {
            return Ok(None);
        }
        let all = Slot::range(1, names.length(), true);
        if (positions.tag, positions.bits) == (all.tag, all.bits) {
            return Ok(Some(names));
        }
        let Some(positions) = self.stored(positions)? else {
            return Ok(None);
        };
        let picked = self.vector(Recycler::NONE, Element::String, positions.length())?;
        for (index, &position) in positions.slice::<i32>().iter().enumerate() {
            picked.set_item(index, names.items()[position as usize - 1]);
        }
        Ok(Some(picked))
    }
}
