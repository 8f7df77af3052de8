//! The counted blocks that hold strings and arrays.
//!
//! Values share a block until one of them is written, and only then is it copied. A failed run
//! does not release what its frames held; [`Heap::recount`] puts the counts right afterwards.

mod block;

use std::alloc;
use std::ptr::{self, NonNull};

use diagnostic::{Error, Result, limits};

use super::layout::{Layouts, WORD_BYTES};
use crate::Type;
pub use block::{Block, Reference};
use block::{FREE, NO_STORAGE};

/// A freed block keeps this much memory for its next use.
const KEPT_BYTES: usize = 256;
/// A header, and its places in the lists of all blocks, of free ones and of those being recounted.
const HEADER_BYTES: usize = footprint(size_of::<Block>()) + 3 * size_of::<Reference>();

#[derive(Default)]
pub struct Heap {
    /// A header lives as long as its heap, so native code may read one ahead of its guards.
    blocks: Vec<Reference>,
    free: Vec<Reference>,
    bytes_held: usize,
    /// Where text is formatted.
    draft: String,
    /// Bytes filled or copied, by which the caller paces its polls.
    pub work: usize,
}

impl Heap {
    /// A block whose bytes are zero. If its elements hold references, the caller fills them in.
    pub fn allocate(
        &mut self,
        layouts: &Layouts,
        element: Type,
        size: [usize; 2],
    ) -> Result<Reference> {
        let length = size[0].saturating_mul(size[1]);
        limits::ARRAY_LENGTH.check(length.max(size[0]).max(size[1]))?;
        let bytes = length * layouts.stride(element);
        let block = self.header(element, size)?;
        if bytes <= block.capacity.get() {
            // SAFETY: The storage has that many bytes.
            unsafe { block.storage.get().write_bytes(0, bytes) };
        } else {
            self.replace_storage(block, bytes)
                .inspect_err(|_| self.recycle(block))?;
        }
        self.work += bytes;
        Ok(block)
    }

    #[inline]
    pub fn string(&mut self, text: &str) -> Result<Reference> {
        let block = self.header(Type::Void, [0, 1])?;
        self.append(block, text)
            .inspect_err(|_| self.recycle(block))?;
        Ok(block)
    }

    /// A string of the text that `write` appends.
    #[inline]
    pub fn written_string(
        &mut self,
        write: impl FnOnce(&mut String) -> Result<()>,
    ) -> Result<Reference> {
        let mut draft = std::mem::take(&mut self.draft);
        let string = write(&mut draft).and_then(|()| self.string(&draft));
        draft.clear();
        draft.shrink_to(KEPT_BYTES);
        self.draft = draft;
        string
    }

    /// Joins two strings, and uses up both.
    #[inline]
    pub fn concatenate(
        &mut self,
        layouts: &Layouts,
        left: Reference,
        right: Reference,
    ) -> Result<Reference> {
        let mut joined = left;
        if left.count.get() != 1 {
            joined = self.string(left.text())?;
            self.release(layouts, left);
        }
        self.append(joined, right.text())?;
        self.release(layouts, right);
        Ok(joined)
    }

    /// A string with one byte replaced, which is `string` itself if nothing else holds that. The
    /// caller still holds `string`.
    ///
    /// # Safety
    /// The old byte at `index` and the new one are both ASCII.
    pub unsafe fn with_byte(
        &mut self,
        string: Reference,
        index: usize,
        byte: u8,
    ) -> Result<Reference> {
        let changed = match string.count.get() {
            1 => string.retained(),
            _ => self.string(string.text())?,
        };
        // SAFETY: The index is inside the text, which stays UTF-8.
        unsafe { changed.data.get().add(index).write(byte) };
        Ok(changed)
    }

    /// A 1-D array of `length` elements. It uses up `array`. The caller fills in any references among
    /// the new elements.
    #[inline]
    pub fn resized(
        &mut self,
        layouts: &Layouts,
        array: Reference,
        length: usize,
    ) -> Result<Reference> {
        limits::ARRAY_LENGTH.check(length)?;
        let array = self.unshare(layouts, array)?;
        let stride = layouts.stride(array.element.get());
        let (old, new) = (array.length() * stride, length * stride);
        if new > array.capacity.get() {
            // The extra room makes a run of `push_back`s linear.
            self.grow(array, new.max(old + old / 2).max(KEPT_BYTES))?;
        }
        if new >= old {
            // SAFETY: The storage has `new` bytes.
            unsafe { write_zeros(array.data.get().add(old), new - old) };
        } else {
            self.release_from(layouts, array, length);
        }
        array.rows.set(length as i32);
        self.work += new.abs_diff(old);
        Ok(array)
    }

    /// A block that reads the host's memory. Hold a count on it, so that any write copies it.
    ///
    /// # Safety
    /// `data` holds the elements, unchanged, until [`Heap::end_loan`].
    pub unsafe fn lend(
        &mut self,
        element: Type,
        size: [usize; 2],
        data: *const u8,
    ) -> Result<Reference> {
        let block = self.header(element, size)?;
        block.data.set(data.cast_mut());
        Ok(block)
    }

    /// Gives up the count on a lent block, which gets its own copy if anything else holds it.
    pub fn end_loan(&mut self, layouts: &Layouts, block: Reference) {
        if block.count.get() > 1 {
            let (lent, bytes) = (block.data.get(), block.bytes(layouts));
            let storage =
                allocate_zeroed(bytes).unwrap_or_else(|| alloc::handle_alloc_error(layout(bytes)));
            self.set_storage(block, storage, bytes);
            // SAFETY: Both have that many bytes.
            unsafe { ptr::copy_nonoverlapping(lent, storage, bytes) };
        }
        self.release(layouts, block);
    }

    /// A block with the same elements that nothing else holds. It uses up `block`.
    #[inline]
    pub fn unshare(&mut self, layouts: &Layouts, block: Reference) -> Result<Reference> {
        if block.count.get() == 1 {
            return Ok(block);
        }
        let copy = self.allocate(layouts, block.element.get(), block.size())?;
        if !block.is_blank.get() {
            // SAFETY: The blocks have the same size.
            unsafe {
                ptr::copy_nonoverlapping(block.data.get(), copy.data.get(), copy.bytes(layouts))
            };
            copy.children(layouts).for_each(Reference::retain);
        }
        self.release(layouts, block);
        Ok(copy)
    }

    #[inline]
    pub fn release(&mut self, layouts: &Layouts, block: Reference) {
        block.count.update(|count| count - 1);
        if block.count.get() == 0 {
            self.free(layouts, block);
        }
    }

    /// Frees a block whose count has reached zero. Types nest only so deep, and so does this.
    #[inline]
    pub fn free(&mut self, layouts: &Layouts, block: Reference) {
        if block.element.get() != Type::Void && !block.element.get().is_arithmetic() {
            self.release_from(layouts, block, 0);
        }
        self.recycle(block);
    }

    /// Releases what the elements from `first` on hold.
    fn release_from(&mut self, layouts: &Layouts, block: Reference, first: usize) {
        for child in block.children_from(layouts, first) {
            self.release(layouts, child);
        }
    }

    /// Counts afresh from `roots`, and frees whatever they do not reach.
    pub fn recount(&mut self, layouts: &Layouts, roots: impl Iterator<Item = Reference>) {
        fn count(layouts: &Layouts, block: Reference) {
            block.retain();
            if block.count.get() == 1 {
                block
                    .children(layouts)
                    .for_each(|child| count(layouts, child));
            }
        }
        let mut in_use = self.blocks.clone();
        in_use.retain(|block| block.count.get() != FREE);
        in_use.iter().for_each(|block| block.count.set(0));
        roots.for_each(|root| count(layouts, root));
        in_use.retain(|block| block.count.get() == 0);
        in_use.into_iter().for_each(|block| self.recycle(block));
    }

    pub fn blocks_in_use(&self) -> usize {
        self.blocks.len() - self.free.len()
    }

    #[inline]
    fn header(&mut self, element: Type, [rows, columns]: [usize; 2]) -> Result<Reference> {
        let block = match self.free.pop() {
            Some(block) => block,
            None => {
                limits::SCRIPT_MEMORY.check(self.bytes_held + HEADER_BYTES)?;
                self.bytes_held += HEADER_BYTES;
                let block = Reference(NonNull::from(Box::leak(Box::new(Block::empty()))));
                self.blocks.push(block);
                block
            }
        };
        block.count.set(1);
        block.rows.set(rows as i32);
        block.columns.set(columns as i32);
        block.element.set(element);
        block.data.set(block.storage.get());
        Ok(block)
    }

    /// `string` is unshared, so `text` is not a part of it.
    #[inline]
    fn append(&mut self, string: Reference, text: &str) -> Result<()> {
        let old = string.text().len();
        let new = old + text.len();
        limits::STRING_BYTES.check(new)?;
        if new > string.capacity.get() {
            self.grow(string, new.max(2 * old).next_multiple_of(32))?;
        }
        // SAFETY: The storage has room for `new` bytes.
        unsafe {
            let end = string.data.get().add(old);
            match *text.as_bytes() {
                // Scripts often build a string one character at a time.
                [byte] => end.write(byte),
                _ => ptr::copy_nonoverlapping(text.as_ptr(), end, text.len()),
            }
        }
        string.rows.set(new as i32);
        self.work += text.len();
        Ok(())
    }

    /// Gives `block` new storage, whose bytes are zero.
    fn replace_storage(&mut self, block: Reference, bytes: usize) -> Result<()> {
        self.check_room(bytes)?;
        let storage = allocate_zeroed(bytes).ok_or_else(|| no_memory(bytes))?;
        self.set_storage(block, storage, bytes);
        Ok(())
    }

    /// Enlarges the storage of `block`. The system can do that for a large one without a copy.
    fn grow(&mut self, block: Reference, bytes: usize) -> Result<()> {
        let old_bytes = block.capacity.get();
        if old_bytes == 0 {
            return self.replace_storage(block, bytes);
        }
        self.check_room(bytes)?;
        // SAFETY: The allocator gave this storage for that size, and the new size is within the limit.
        let storage = unsafe { alloc::realloc(block.storage.get(), layout(old_bytes), bytes) };
        if storage.is_null() {
            return Err(no_memory(bytes));
        }
        block.storage.set(storage);
        block.data.set(storage);
        block.capacity.set(bytes);
        self.bytes_held = self.bytes_held + footprint(bytes) - footprint(old_bytes);
        Ok(())
    }

    fn check_room(&self, bytes: usize) -> Result<()> {
        limits::SCRIPT_MEMORY.check(self.bytes_held.saturating_add(footprint(bytes)))
    }

    fn set_storage(&mut self, block: Reference, storage: *mut u8, bytes: usize) {
        let (old, old_bytes) = (
            block.storage.replace(storage),
            block.capacity.replace(bytes),
        );
        block.data.set(storage);
        self.bytes_held = self.bytes_held + footprint(bytes) - footprint(old_bytes);
        if old_bytes > 0 {
            // SAFETY: The allocator gave this storage for that size.
            unsafe { alloc::dealloc(old, layout(old_bytes)) };
        }
    }

    #[inline]
    fn recycle(&mut self, block: Reference) {
        if block.capacity.get() > KEPT_BYTES {
            self.set_storage(block, NO_STORAGE, 0);
        }
        block.count.set(FREE);
        self.free.push(block);
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        for block in std::mem::take(&mut self.blocks) {
            self.set_storage(block, NO_STORAGE, 0);
            // SAFETY: `header` leaked this box, and no reference outlives the heap.
            drop(unsafe { Box::from_raw(block.0.as_ptr()) });
        }
    }
}

/// What an allocation takes up. An allocator adds a tag and rounds a small size up to a class, which
/// for millions of short strings is a third of their memory.
const fn footprint(bytes: usize) -> usize {
    match bytes {
        0 => 0,
        1..=0x8000 => bytes + bytes / 4 + 16,
        _ => bytes.saturating_add(0x1000),
    }
}

fn allocate_zeroed(bytes: usize) -> Option<*mut u8> {
    if bytes == 0 {
        return Some(NO_STORAGE);
    }
    // SAFETY: The size is not zero.
    Some(unsafe { alloc::alloc_zeroed(layout(bytes)) }).filter(|storage| !storage.is_null())
}

/// # Safety
/// `start` has room for `bytes`.
#[inline]
unsafe fn write_zeros(start: *mut u8, bytes: usize) {
    // SAFETY: The caller vouches for the room.
    unsafe {
        // A `push_back` adds one element, for which a call to `memset` is slow.
        match bytes {
            1 => start.write(0),
            4 => start.cast::<[u8; 4]>().write([0; 4]),
            8 => start.cast::<[u8; 8]>().write([0; 8]),
            _ => start.write_bytes(0, bytes),
        }
    }
}

#[cold]
fn no_memory(bytes: usize) -> Error {
    Error::limit(format!("cannot allocate {bytes} bytes"))
}

fn layout(bytes: usize) -> alloc::Layout {
    alloc::Layout::from_size_align(bytes, WORD_BYTES).expect("the size is within the limit")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_string_is_charged_what_it_takes_up() {
        let mut heap = Heap::default();
        heap.string("a").unwrap();
        // glibc's chunks for the header and the text, and the entry in `blocks`.
        assert!(heap.bytes_held >= 80 + 48 + 8);
    }
}
