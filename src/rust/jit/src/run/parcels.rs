//! The items that workers make for a list of results, such as that of `lapply()`.
//!
//! A worker can neither allocate in R nor count references to R's objects. So it packs each item
//! into words, and R's thread makes the objects once the chunk is committed.
//!
//! | Part | Words |
//! |---|---|
//! | item | the list; the index; the slot's tag and bits; an object |
//! | object of R's | its address, or whatever else the slot has there; [`SHARED`] comes first |
//! | worker's vector | its kind; its length; how many attributes; its numbers or objects; each attribute's name and object |

use native::threads::Worker;

use super::workers::give_up;
use super::{Run, Slot};
use crate::r::{Attempt, Sexp, ffi, kind};
use crate::types::{Element, Ty};

/// No vector is of this kind.
const SHARED: u64 = u64::MAX;
const DEEPEST: u32 = 8;
const LARGEST_PARCEL: usize = 1 << 24;

/// Stands in for [`put_item`](super::lists::put_item), where nothing reads the list meanwhile.
pub extern "C" fn put_item(run: &mut Run, list: Sexp, index: usize) -> i64 {
    run.helper(|run| {
        let (Slot { tag, bits, object }, Some(worker)) = (run.spill[0], run.worker()) else {
            return Ok(None);
        };
        worker
            .parcel()
            .extend([list.word(), index as u64, tag, bits]);
        match run.spill[0].ty() {
            Some(Ty::Vector(..)) => pack(worker, Sexp::from_word(object), DEEPEST),
            Some(Ty::Null | Ty::Scalar { .. } | Ty::Range { .. }) => {
                worker.parcel().extend([SHARED, object])
            }
            _ if worker.is_private(object) || worker.is_written(object) => give_up(),
            _ => worker.parcel().extend([SHARED, object]),
        }
        Ok(Some(1))
    })
}

fn pack(worker: &mut Worker, object: Sexp, depth: u32) {
    if depth == 0 || worker.is_written(object.word()) {
        give_up();
    }
    if !worker.is_private(object.word()) {
        return worker.parcel().extend([SHARED, object.word()]);
    }
    let (bytes, attributes) = (number_bytes(object), object.attributes());
    let parcel = worker.parcel();
    let words = bytes.div_ceil(8);
    if parcel.len() + words > LARGEST_PARCEL || parcel.try_reserve(words).is_err() {
        give_up();
    }
    let count = attributes.cells().count();
    parcel.extend([object.kind().into(), object.length() as u64, count as u64]);
    let start = parcel.len();
    parcel.resize(start + words, 0);
    // SAFETY: The vector has that many bytes, and the parcel has just been given room for them.
    unsafe {
        std::ptr::copy_nonoverlapping(
            object.data::<u8>(),
            parcel[start..].as_mut_ptr().cast(),
            bytes,
        )
    };
    if object.kind() == kind::LIST {
        (object.items().iter()).for_each(|&item| pack(worker, item, depth - 1));
    }
    for cell in attributes.cells() {
        // R would not keep these.
        if cell.tag() == ffi::R_DimNamesSymbol && cell.car().items().iter().all(|it| it.is_null()) {
            give_up();
        }
        worker.parcel().push(cell.tag().word());
        pack(worker, cell.car(), depth - 1);
    }
}

/// Puts each item of a parcel in its list.
pub fn deliver(run: &mut Run, mut parcel: &[u64]) -> Attempt<()> {
    while let [list, index, tag, bits, ref rest @ ..] = *parcel {
        let (list, index) = (Sexp::from_word(list), index as usize);
        parcel = match *rest {
            [SHARED, object, ref rest @ ..] => {
                list.set_item(index, run.object_of(Slot { tag, bits, object })?);
                rest
            }
            _ => unpack(run, rest, &keep_in(list, index))?,
        };
    }
    Ok(())
}

/// Makes the object that `words` start with, and gives the rest. It has `keep` store the object before
/// anything else is allocated.
fn unpack<'a>(
    run: &mut Run,
    words: &'a [u64],
    keep: &dyn Fn(&mut Run, Sexp) -> Attempt<()>,
) -> Attempt<&'a [u64]> {
    let (kind, length, attributes, rest) = match *words {
        [SHARED, object, ref rest @ ..] => {
            return keep(run, Sexp::from_word(object)).map(|()| rest);
        }
        [kind, length, attributes, ref rest @ ..] => {
            (kind as u32, length as usize, attributes, rest)
        }
        _ => unreachable!("an object was packed"),
    };
    let vector = run.allocate(kind, length)?;
    let bytes = number_bytes(vector);
    let (numbers, mut rest) = rest.split_at(bytes.div_ceil(8));
    // SAFETY: Both have that many bytes.
    unsafe { std::ptr::copy_nonoverlapping(numbers.as_ptr().cast(), vector.data::<u8>(), bytes) };
    keep(run, vector)?;
    for index in (0..length).take_while(|_| kind == kind::LIST) {
        rest = unpack(run, rest, &keep_in(vector, index))?;
    }
    for _ in 0..attributes {
        let name = Sexp::from_word(rest[0]);
        rest = unpack(run, &rest[1..], &|run, value| {
            let value = run.pin(value);
            run.attach(vector, name, value)
        })?;
    }
    Ok(rest)
}

fn keep_in(list: Sexp, index: usize) -> impl Fn(&mut Run, Sexp) -> Attempt<()> {
    move |_, item| {
        list.set_item(index, item);
        Ok(())
    }
}

fn number_bytes(vector: Sexp) -> usize {
    let element = Element::of_kind(vector.kind()).filter(|element| !element.is_pointer());
    element.map_or(0, |element| vector.length() * element.bytes() as usize)
}
