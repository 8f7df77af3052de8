//! Objects that are made once and used again, so that the code in them is compiled once too.

use std::cell::RefCell;
use std::hash::{BuildHasher, Hash, Hasher};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};

use crate::r::{self, Attempt, Keeper, Sexp, ffi, kind};
use crate::vm::value::Value;
use crate::vm::world;

/// Each entry is a list that starts with the code that it was made for. A full shelf is cleared.
pub struct Shelf {
    entries: Sexp,
    places: RefCell<FxHashMap<(Purpose, u64), usize>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Purpose {
    Pipe,
    Lambda,
    Plucker,
    Primitive,
    Mapping,
    Compiled,
    Parsed,
}

const ROOM: usize = 2048;
const MOST_PARTS: usize = 5000;
const LONGEST_CONSTANT: usize = 64;

impl Shelf {
    pub fn new(keeper: Keeper) -> Attempt<Self> {
        Ok(Self {
            entries: keeper.keep(r::allocate(kind::LIST, ROOM)?)?,
            places: RefCell::default(),
        })
    }

    /// The entry for this very object.
    pub fn get(&self, purpose: Purpose, key: Sexp) -> Option<Sexp> {
        self.at(purpose, key.word())
            .filter(|entry| entry.items()[0] == key)
    }

    /// The caller keeps the parts alive, and the first is the key.
    pub fn put(&self, purpose: Purpose, parts: &[Sexp]) -> Attempt<Sexp> {
        self.put_at(purpose, parts[0].word(), parts)
    }

    /// The entry for code that is identical to this, which `make` gives the other parts of if there is none.
    /// `None` for code that holds data.
    pub fn get_alike<const N: usize>(
        &self,
        purpose: Purpose,
        code: Sexp,
        make: impl FnOnce() -> Attempt<[Sexp; N]>,
    ) -> Attempt<Option<Sexp>> {
        let Some(hash) = hash_of_source(code) else {
            return Ok(None);
        };
        if let Some(entry) = self.at(purpose, hash).map(crate::vm::heap::keep)
            && are_identical(entry.items()[0], code)?
        {
            return Ok(Some(entry));
        }
        let parts = [&[code][..], &make()?].concat();
        self.put_at(purpose, hash, &parts).map(Some)
    }

    fn at(&self, purpose: Purpose, key: u64) -> Option<Sexp> {
        let place = *self.places.borrow().get(&(purpose, key))?;
        Some(self.entries.items()[place])
    }

    fn put_at(&self, purpose: Purpose, key: u64, parts: &[Sexp]) -> Attempt<Sexp> {
        parts.iter().for_each(|part| part.mark_shared());
        let entry = world().heap.items(kind::LIST, parts)?;
        let mut places = self.places.borrow_mut();
        if places.len() == ROOM {
            places.clear();
            (0..ROOM).for_each(|place| self.entries.set_item(place, Sexp::null()));
        }
        let free = places.len();
        self.entries
            .set_item(*places.entry((purpose, key)).or_insert(free), entry);
        Ok(entry)
    }
}

/// `None` unless it is made of names and short constants, as parsed code is. Anything else could keep the
/// user's data alive.
pub fn hash_of_source(code: Sexp) -> Option<u64> {
    let mut waiting: smallvec::SmallVec<[_; 32]> = smallvec::smallvec![code];
    let mut hasher: FxHasher = FxBuildHasher.build_hasher();
    for _ in 0..MOST_PARTS {
        let Some(part) = waiting.pop() else {
            return Some(hasher.finish());
        };
        let is_about_source = |cell: Sexp| {
            matches!(
                cell.tag().print_name().bytes(),
                b"srcref" | b"srcfile" | b"wholeSrcref"
            )
        };
        let is_bare = || part.attributes().cells().all(is_about_source);
        match part.kind() {
            kind::SYMBOL | kind::NULL => part.word().hash(&mut hasher),
            kind::CALL | kind::PAIRLIST if is_bare() => {
                for cell in part.cells() {
                    cell.tag().word().hash(&mut hasher);
                    waiting.push(cell.car());
                }
            }
            _ if !part.is_plain_vector() || part.length() > LONGEST_CONSTANT => return None,
            kind::INTEGER if part.has_class("srcref") => part.slice::<i32>().hash(&mut hasher),
            _ if !part.attributes().is_null() => return None,
            kind::LIST => waiting.extend_from_slice(part.items()),
            kind::STRING => Sexp::words(part.items()).hash(&mut hasher),
            _ => match Value::of(part) {
                number if number.is_unboxed_number() => {
                    (number.tag(), number.bits).hash(&mut hasher)
                }
                _ => part.length().hash(&mut hasher),
            },
        }
    }
    None
}

fn are_identical(a: Sexp, b: Sexp) -> Attempt<bool> {
    /// Has the signs of zeros, the order of attributes and source references count.
    const STRICTLY: u64 = 63;
    if a == b {
        return Ok(true);
    }
    // SAFETY: It takes two objects and flags.
    let answer = unsafe { r::guarded(ffi::rbc_identical, [a.word(), b.word(), STRICTLY]) };
    Ok(world().heap.adopt(answer)?.slice::<i32>()[0] == 1)
}
