//! Looking elements up by value. Each is a *key*, a word that equals another just where R takes
//! the elements for equal.

use smallvec::{SmallVec, smallvec};

use crate::NA;

/// Positions from 0.
pub type Places = SmallVec<[u32; 16]>;
pub type Keys = SmallVec<[u64; 32]>;

/// The place of what is not there.
pub const ABSENT: u32 = u32::MAX;

/// Comparing with so many beats hashing them.
const FEW: usize = 8;

/// Whole numbers that lie close together have keys that do too.
#[inline(always)]
fn key_of_integer(number: i32) -> u64 {
    u64::from((number ^ NA) as u32)
}

#[inline(always)]
fn key_of_double(number: f64) -> u64 {
    // R's NA is a NaN with this in its low word.
    const NA_WORD: u32 = 1954;
    let (whole, _) = crate::truncate(number);
    match number {
        _ if f64::from(whole) == number => key_of_integer(whole),
        _ if !number.is_nan() => !number.to_bits(),
        _ if number.to_bits() as u32 == NA_WORD => key_of_integer(NA),
        _ => !f64::NAN.to_bits(),
    }
}

pub fn integer_keys(numbers: &[i32]) -> Keys {
    keys(numbers, key_of_integer)
}

pub fn double_keys(numbers: &[f64]) -> Keys {
    keys(numbers, key_of_double)
}

#[inline(always)]
fn keys<T: Copy>(numbers: &[T], key: impl Fn(T) -> u64) -> Keys {
    let mut keys: Keys = smallvec![0; numbers.len()];
    crate::map(&mut keys, numbers, move |number| (key(number), true));
    keys
}

/// Where each of `wanted` first is in the table.
pub fn places(wanted: &[u64], table: &[u64]) -> Places {
    let mut all: Places = smallvec![ABSENT; wanted.len()];
    let places = &mut all[..];
    if table.len() <= FEW || wanted.len() * table.len() <= 32 * FEW {
        crate::with_wide_registers(
            wanted.len(),
            #[inline(always)]
            move || {
                for (at, &other) in table.iter().enumerate().rev() {
                    for (place, &key) in std::iter::zip(&mut *places, wanted) {
                        *place = if key == other { at as u32 } else { *place };
                    }
                }
            },
        );
    } else if wanted.len() <= FEW {
        for (place, &key) in std::iter::zip(places, wanted) {
            *place = crate::position(table, |other| other == key).map_or(ABSENT, |at| at as u32);
        }
    } else {
        let mut index = Index::new(table);
        index.add_all(|_, _| ());
        index.find_all(wanted, places);
    }
    all
}

/// Where each key first occurs among them.
pub fn first_places(keys: &[u64]) -> Places {
    if keys.len() <= 2 * FEW {
        return places(keys, keys);
    }
    let mut all: Places = smallvec![0; keys.len()];
    let places = &mut all[..];
    Index::new(keys).add_all(|at, first| places[at] = first);
    all
}

/// Whether each key has occurred before.
pub fn repeats(keys: &[u64]) -> impl ExactSizeIterator<Item = bool> + use<> {
    let firsts = first_places(keys).into_iter().enumerate();
    firsts.map(|(at, first)| first as usize != at)
}

/// Where the distinct keys first occur.
pub fn distinct(keys: &[u64]) -> Places {
    firsts_where(keys, |_| true)
}

/// The same for those that are among `others`, or else for those that are not.
pub fn sifted(keys: &[u64], others: &[u64], keeps_shared: bool) -> Places {
    let found = &places(keys, others)[..];
    firsts_where(keys, |at| (found[at] != ABSENT) == keeps_shared)
}

#[inline(always)]
fn firsts_where(keys: &[u64], is_kept: impl Fn(usize) -> bool) -> Places {
    let (mut all, mut count) = (first_places(keys), 0);
    let places = &mut all[..];
    for at in 0..places.len() {
        let is_first = places[at] as usize == at;
        places[count] = at as u32;
        count += usize::from(is_first & is_kept(at));
    }
    all.truncate(count);
    all
}

/// For each key the index of its value among the distinct ones, and where each of those first is.
pub fn groups(keys: &[u64]) -> (Places, Places) {
    let (mut all, mut firsts) = (first_places(keys), Places::new());
    let codes = &mut all[..];
    for at in 0..codes.len() {
        if codes[at] as usize == at {
            codes[at] = firsts.len() as u32;
            firsts.push(at as u32);
        } else {
            codes[at] = codes[codes[at] as usize];
        }
    }
    (all, firsts)
}

/// The first place of each key. Keys that lie close together index the slots themselves, and any
/// others are hashed, with linear probing.
struct Index<'a> {
    keys: &'a [u64],
    /// The least key, if they are not hashed.
    origin: Option<u64>,
    slots: SmallVec<[u32; 256]>,
}

impl<'a> Index<'a> {
    /// The slots of a hashed one start at no more than this, in case few keys are distinct.
    const FIRST_SLOTS: usize = 1 << 12;

    fn new(keys: &'a [u64]) -> Self {
        let room = (4 * keys.len()).next_power_of_two();
        let span = crate::extremes(keys).filter(|[least, most]| most - least < room as u64);
        let slots = span.map_or(room.min(Self::FIRST_SLOTS), |[least, most]| {
            (most - least) as usize + 1
        });
        Self {
            keys,
            origin: span.map(|[least, _]| least),
            slots: smallvec![ABSENT; slots],
        }
    }

    /// Tells `note` of each key's place, and of the first with that key.
    #[inline(always)]
    fn add_all(&mut self, mut note: impl FnMut(usize, u32)) {
        let keys = self.keys;
        if let Some(origin) = self.origin {
            let slots = &mut self.slots[..];
            for (at, key) in keys.iter().enumerate() {
                let slot = &mut slots[(key - origin) as usize];
                *slot = (*slot).min(at as u32);
                note(at, *slot);
            }
            return;
        }
        loop {
            let slots = &mut self.slots[..];
            let (mut room, mut places) = (slots.len() / 2, keys.iter().enumerate());
            let have_fitted = places.all(|(at, &key)| {
                let slot = &mut slots[slot_of(key, slots, keys)];
                room -= usize::from(*slot == ABSENT);
                *slot = (*slot).min(at as u32);
                note(at, *slot);
                room > 0
            });
            if have_fitted {
                return;
            }
            self.slots = smallvec![ABSENT; (3 * keys.len()).next_power_of_two()];
        }
    }

    fn find_all(&self, wanted: &[u64], places: &mut [u32]) {
        let (slots, pairs) = (&self.slots[..], std::iter::zip(places, wanted));
        match self.origin {
            Some(origin) => pairs.for_each(|(place, key)| {
                let slot = slots.get(key.wrapping_sub(origin) as usize);
                *place = slot.copied().unwrap_or(ABSENT);
            }),
            None => pairs.for_each(|(place, &key)| *place = slots[slot_of(key, slots, self.keys)]),
        }
    }
}

/// The slot that has this key's place, or else the free one that would.
#[inline(always)]
fn slot_of(key: u64, slots: &[u32], keys: &[u64]) -> usize {
    // Folding a wide product mixes every bit, whether of an address or of a double.
    let product = u128::from(key) * 0x9e37_79b9_7f4a_7c15;
    let mut slot = (product >> 64) as usize ^ (product >> 32) as usize;
    loop {
        slot &= slots.len() - 1;
        if keys
            .get(slots[slot] as usize)
            .is_none_or(|&other| other == key)
        {
            return slot;
        }
        slot += 1;
    }
}
