//! Keeps freed blocks for each thread to use again. The compilers make and drop so many short vectors
//! that the system's allocator took a sixth of their time.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::null_mut;

#[global_allocator]
static ALLOCATOR: Recycler = Recycler;

struct Recycler;

const ALIGNMENT: usize = 16;
const LARGEST: usize = 32 << 10;
const CLASSES: usize = class_of(LARGEST) + 1;
/// A thread keeps about this much of each class.
const MOST_BYTES: usize = 64 << 10;

/// Free blocks of one size, each of which starts with the address of the next.
struct Bin {
    first: Cell<*mut u8>,
    /// How many more it may take.
    room: Cell<usize>,
}

struct Bins([Bin; CLASSES]);

thread_local! {
    static BINS: Bins = const {
        let mut bins = [const { Bin { first: Cell::new(null_mut()), room: Cell::new(0) } }; CLASSES];
        let mut class = 0;
        while class < CLASSES {
            bins[class].room = Cell::new(MOST_BYTES / block_of(class).size());
            class += 1;
        }
        Bins(bins)
    };
}

/// Sizes go up by 16 to 64, and from there in four steps to each power of two.
const fn class_of(size: usize) -> usize {
    let last = size - 1;
    let shift = (last | 64).ilog2() as usize - 2;
    4 * (shift - 4) + (last >> shift)
}

const fn block_of(class: usize) -> Layout {
    let shift = (class / 4).saturating_sub(1);
    // SAFETY: The alignment is a power of two, and the size is small.
    unsafe { Layout::from_size_align_unchecked((class - 4 * shift + 1) << (shift + 4), ALIGNMENT) }
}

fn class(layout: Layout) -> Option<usize> {
    (layout.size() <= LARGEST && layout.align() <= ALIGNMENT).then(|| class_of(layout.size()))
}

impl Bin {
    fn pop(&self) -> Option<*mut u8> {
        let block = Some(self.first.get()).filter(|block| !block.is_null())?;
        // SAFETY: `push` wrote the next address there.
        self.first.set(unsafe { block.cast::<*mut u8>().read() });
        self.room.update(|room| room + 1);
        Some(block)
    }

    /// Says whether there was room.
    ///
    /// # Safety
    /// `block` is of this bin's class, and is no longer in use.
    unsafe fn push(&self, block: *mut u8) -> bool {
        let has_room = self.room.get() > 0;
        if has_room {
            // SAFETY: Every block has the size and the alignment for an address.
            unsafe { block.cast::<*mut u8>().write(self.first.replace(block)) };
            self.room.update(|room| room - 1);
        }
        has_room
    }
}

impl Drop for Bins {
    fn drop(&mut self) {
        for (class, bin) in self.0.iter().enumerate() {
            while let Some(block) = bin.pop() {
                // SAFETY: The system gave it with this layout.
                unsafe { System.dealloc(block, block_of(class)) }
            }
        }
    }
}

// SAFETY: Every block is the system's. One that has a class is always given and taken back with that
// class's layout, which is at least the one asked for, and is in one bin at most.
unsafe impl GlobalAlloc for Recycler {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let class = class(layout);
        let kept = class.and_then(|class| BINS.try_with(|bins| bins.0[class].pop()).ok()?);
        // SAFETY: The caller vouches that the size is not zero.
        kept.unwrap_or_else(|| unsafe { System.alloc(class.map_or(layout, block_of)) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let class = class(layout);
        // SAFETY: The caller gives the layout that the block was asked for with.
        unsafe {
            let keep = |class: usize| BINS.try_with(|bins| bins.0[class].push(block));
            if class.map(keep) != Some(Ok(true)) {
                System.dealloc(block, class.map_or(layout, block_of));
            }
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: As for `alloc`, and the block has that size.
        unsafe {
            if class(layout).is_none() {
                return System.alloc_zeroed(layout);
            }
            let block = self.alloc(layout);
            if !block.is_null() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    unsafe fn realloc(&self, block: *mut u8, old: Layout, size: usize) -> *mut u8 {
        // SAFETY: The caller vouches for the block, its layout and the new size.
        unsafe {
            let new = Layout::from_size_align_unchecked(size, old.align());
            match (class(old), class(new)) {
                (None, None) => System.realloc(block, old, size),
                (before, after) if before == after => block,
                _ => {
                    let moved = self.alloc(new);
                    if !moved.is_null() {
                        moved.copy_from_nonoverlapping(block, old.size().min(size));
                        self.dealloc(block, old);
                    }
                    moved
                }
            }
        }
    }
}

// Each size has the smallest class that holds it.
const _: () = {
    let mut size = 1;
    while size <= LARGEST {
        let class = class_of(size);
        assert!(
            block_of(class).size() >= size && (class == 0 || block_of(class - 1).size() < size)
        );
        size += 1;
    }
};
