//! Columns with room to spare, so that adding rows to a data frame in a loop takes linear time.
//!
//! `serialize()` would show R's own mark for such room. So only a table here knows of it, which holds
//! the columns until R leaves the VM, without counting as a reference to them.

use std::cell::{Cell, RefCell};

use super::super::column::{copy_of, write};
use crate::r::{self, Attempt, Sexp, kind, layout};
use crate::vm::primitives::View;
use crate::vm::world;

/// Copying a shorter column costs less than the call does.
pub const SHORTEST: usize = 128;
const MOST_COLUMNS: usize = 256;

thread_local! {
    static HOLDER: Cell<Option<Sexp>> = const { Cell::new(None) };
    /// Each column of the holder, its type and its capacity.
    static COLUMNS: RefCell<Vec<(Sexp, u32, usize)>> = RefCell::default();
}

fn index_of(column: Sexp) -> Option<usize> {
    COLUMNS.with_borrow(|columns| columns.iter().position(|row| row.0 == column))
}

/// Whether a column that only its data frame has could take this length.
pub fn has_room(column: Sexp, length: usize) -> bool {
    let row = |index| COLUMNS.with_borrow(|columns| columns[index]);
    column.references() == 1
        && !column.has(layout::TRACE | layout::GROWABLE)
        && index_of(column)
            .map(row)
            .is_some_and(|row| row.1 == column.kind() && length <= row.2)
}

/// It is a column for which [`has_room`] holds, or is as long already. The new elements have yet to be written.
pub fn lengthen(column: Sexp, length: usize) {
    assert!(column.length() == length || has_room(column, length));
    // SAFETY: It was made at least this long.
    unsafe { column.write(layout::LENGTH, length) };
}

/// A longer copy without attributes, whose new elements have yet to be written. It has room to spare
/// if it `replaces` the original.
pub fn longer(x: View, length: usize, replaces: bool) -> Attempt<Sexp> {
    if !replaces || length < SHORTEST {
        return copy_of(x, length);
    }
    let (heap, holder, capacity) = (&world().heap, holder()?, length + length / 2);
    r::return_room(|| ())?;
    let column = heap.adopt(r::allocate(x.kind, capacity))?;
    // SAFETY: It has just been made longer than this.
    unsafe { column.write(layout::LENGTH, length) };
    write(column, 0, x)?;
    if COLUMNS.with_borrow(Vec::len) == MOST_COLUMNS {
        give_up_room();
    }
    let (row, old) = ((column, x.kind, capacity), index_of(x.value.sexp()));
    COLUMNS.with_borrow_mut(|columns| {
        match old.map(|index| std::mem::replace(&mut columns[index], row)) {
            Some((old, _, capacity)) => old.lose_room(capacity),
            None => columns.push(row),
        }
        holder.set_item(old.unwrap_or(columns.len() - 1), column);
    });
    Ok(column)
}

fn holder() -> Attempt<Sexp> {
    if let Some(holder) = HOLDER.get() {
        return Ok(holder);
    }
    let heap = &world().heap;
    let holder = heap.adopt(
        world()
            .keeper
            .keep(heap.adopt(r::allocate(kind::LIST, MOST_COLUMNS))?),
    )?;
    holder.set_bits(layout::UNCOUNTED, layout::UNCOUNTED);
    HOLDER.set(Some(holder));
    Ok(holder)
}

#[inline]
pub fn give_up_room() {
    if let Some(holder) = HOLDER.get() {
        for (index, (column, _, capacity)) in COLUMNS.take().into_iter().enumerate() {
            column.lose_room(capacity);
            holder.set_item(index, Sexp::null());
        }
    }
}
