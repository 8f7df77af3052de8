//! The elements that a logical vector picks.

use crate::{NA, with_wide_registers};

/// For each set of eight truths as bits, where its TRUEs are.
static PLACES: [[u8; 8]; 256] = {
    let (mut places, mut bits) = ([[0; 8]; 256], 0);
    while bits < places.len() {
        let (mut left, mut found) = (bits, 0);
        while left != 0 {
            places[bits][found] = left.trailing_zeros() as u8;
            (left, found) = (left & (left - 1), found + 1);
        }
        bits += 1;
    }
    places
};

#[inline(always)]
fn is_true(truth: i32) -> bool {
    truth << 1 != 0
}

/// How many are TRUE, and whether any is NA.
#[inline]
pub fn count(truths: &[i32]) -> (usize, bool) {
    with_wide_registers(
        truths.len(),
        #[inline(always)]
        move || {
            let (mut count, mut missing) = (0, 0);
            for &truth in truths {
                count += u32::from(is_true(truth));
                missing |= u32::from(truth == NA);
            }
            (count as usize, missing != 0)
        },
    )
}

/// Fills `out` with the positions of the TRUEs, where that of the first element is `origin`.
#[inline]
pub fn positions(truths: &[i32], origin: u32, out: &mut [u32]) {
    with_wide_registers(
        truths.len() / 4,
        #[inline(always)]
        move || {
            // More positions are written than are kept, for as long as there is room.
            let (mut seen, mut found) = (0, 0);
            for block in truths.as_chunks::<32>().0 {
                let Some(room) = out.get_mut(found..found + block.len()) else {
                    break;
                };
                let mut kept = 0;
                for (eighth, bits) in bits_of(block).to_le_bytes().into_iter().enumerate() {
                    let start = origin + (seen + 8 * eighth) as u32;
                    let places = PLACES[usize::from(bits)].map(|at| start + u32::from(at));
                    room[kept..kept + 8].copy_from_slice(&places);
                    kept += bits.count_ones() as usize;
                }
                (seen, found) = (seen + block.len(), found + kept);
            }
            let (blocks, rest) = truths[seen..].as_chunks::<32>();
            for block in blocks {
                let mut bits = bits_of(block);
                while let Some(place) = out.get_mut(found).filter(|_| bits != 0) {
                    *place = origin + seen as u32 + bits.trailing_zeros();
                    (bits, found) = (bits & (bits - 1), found + 1);
                }
                seen += block.len();
            }
            for (&truth, position) in rest.iter().zip(origin + seen as u32..) {
                let Some(place) = out.get_mut(found) else {
                    break;
                };
                *place = position;
                found += usize::from(is_true(truth));
            }
        },
    );
}

#[inline(always)]
fn bits_of(block: &[i32; 32]) -> u32 {
    let mut bits = 0;
    for (at, &truth) in block.iter().enumerate() {
        bits |= u32::from(is_true(truth)) << at;
    }
    bits
}
