//! Which elements a subscript selects.

use smallvec::{SmallVec, smallvec};

use crate::r::{Attempt, NA_INTEGER, Sexp, ffi, kind, layout};
use crate::vm::primitives::View;
use crate::vm::value::Value;
use crate::vm::world;

/// Which elements a subscript selects, from 0.
pub type Positions = SmallVec<[u32; 16]>;

/// R's call costs little beside selecting more elements than this.
const LONGEST: usize = 512;
/// R polls for interrupts in a longer one.
const LONGEST_MASK: usize = 1 << 22;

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

/// Where an ASCII name is among these. `Err` where only R can say.
pub fn position_of(names: Sexp, name: Sexp) -> Result<Option<usize>, ()> {
    let is_known = name.is_ascii() && name != ffi::R_BlankString && name.bytes() != b"NA";
    match is_known && (names.is_null() || !names.data::<Sexp>().is_null()) {
        true => Ok(names.items().iter().position(|&other| other == name)),
        false => Err(()),
    }
}

/// The elements for which a logical vector is TRUE, unless it has an NA.
pub fn masked(mask: View) -> Option<Positions> {
    let mut selected = Positions::new();
    let truths = mask
        .elements::<i32>()
        .filter(|truths| truths.len() <= i32::MAX as usize)?;
    // Most masks are sparse or come in runs, and a block of FALSE is quick to pass by.
    for (block, start) in truths.chunks(16).zip((0..).step_by(16)) {
        if block.iter().fold(0, |any, truth| any | truth) != 0 {
            (!block.contains(&NA_INTEGER)).then_some(())?;
            let (mut found, mut count) = ([0; 16], 0);
            for (&truth, at) in block.iter().zip(start..) {
                found[count & 15] = at;
                count += usize::from(truth != 0);
            }
            selected.extend_from_slice(&found[..count]);
        }
    }
    Some(selected)
}

/// The elements that a subscript selects from an extent, if each exists.
pub fn positions(subscript: Value, extent: usize, names: Sexp) -> Option<Positions> {
    let all = 0..i32::try_from(extent).ok()? as u32;
    if subscript.is_missing() {
        return (extent <= LONGEST).then(|| all.collect());
    }
    if subscript.as_index() < extent {
        return Some(smallvec![subscript.as_index() as u32]);
    }
    let has_only_names = |index: Sexp| {
        index
            .attributes()
            .cells()
            .all(|cell| cell.tag() == ffi::R_NamesSymbol)
    };
    let index = View::of(subscript).filter(|_| subscript.as_object().is_none_or(has_only_names))?;
    let mut selected = Positions::new();
    match index.kind {
        kind::NULL => {}
        kind::LOGICAL if index.length == extent && extent <= LONGEST_MASK => return masked(index),
        _ if index.length > LONGEST => return None,
        kind::LOGICAL if index.length == 1 && (1..=LONGEST).contains(&extent) => {
            let is_true = index.element(0).as_flag()?;
            selected.extend(all.filter(|_| is_true));
        }
        kind::INTEGER | kind::DOUBLE
            if index.length == 1 && index.double(0) <= -1.0 && extent <= LONGEST =>
        {
            let left_out = Value::double(-index.double(0)).as_whole()? as u32 - 1;
            selected.extend(all.filter(|&at| at != left_out));
        }
        kind::INTEGER | kind::DOUBLE => {
            for number in (0..index.length).map(|at| index.double(at)) {
                (number >= 0.0 && number < extent as f64 + 1.0).then_some(())?;
                if number >= 1.0 {
                    selected.push(number as u32 - 1);
                }
            }
        }
        kind::STRING
            if index.length == 1 || (1..=8 * LONGEST).contains(&(index.length * extent)) =>
        {
            for at in 0..index.length {
                selected.push(position_of(names, index.item(at)).ok()?? as u32);
            }
        }
        _ => return None,
    }
    Some(selected)
}

/// The cells that subscripts select from an array, and how many each selects.
pub fn cells(x: Sexp, subscripts: &[Value]) -> Option<(Positions, SmallVec<[i32; 4]>)> {
    let (extents, labels) = (
        x.attribute(ffi::R_DimSymbol),
        x.attribute(ffi::R_DimNamesSymbol),
    );
    let extents = Some(extents.slice::<i32>())
        .filter(|extents| extents.len() == subscripts.len() && x.length() <= i32::MAX as usize)?;
    let (mut cells, mut counts, mut stride): (Positions, _, u32) =
        (smallvec![0], SmallVec::new(), 1);
    for (index, (&subscript, &extent)) in subscripts.iter().zip(extents).enumerate() {
        let names = labels
            .items()
            .get(index)
            .copied()
            .unwrap_or_else(Sexp::null);
        let along = positions(subscript, extent as usize, names)
            .filter(|along| along.len() * cells.len() <= LONGEST)?;
        let earlier = cells.len();
        cells.resize(earlier * along.len().max(1), 0);
        // From the end, so that the first block is the last to change.
        for (block, &at) in along.iter().enumerate().rev() {
            (0..earlier).for_each(|cell| cells[block * earlier + cell] = cells[cell] + at * stride);
        }
        cells.truncate(earlier * along.len());
        counts.push(along.len() as i32);
        stride = stride.wrapping_mul(extent as u32);
    }
    Some((cells, counts))
}

/// The symbol that a single ASCII string spells.
pub fn symbol_for(name: Value) -> Attempt<Option<Sexp>> {
    name.as_string()
        .map_or(Ok(None), |name| world().methods.joined(None, name))
}

/// The name that a list's element has as an argument, or NULL. `None` where only R can say.
pub fn argument_name(names: Sexp, index: usize) -> Attempt<Option<Sexp>> {
    match names.items().get(index).filter(|name| name.length() > 0) {
        Some(&name) => symbol_for(Value::string(name)),
        None => Ok(Some(Sexp::null())),
    }
}
