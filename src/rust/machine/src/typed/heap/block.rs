//! One block, as the heap, the interpreter and native code see it.

use std::cell::Cell;
use std::ptr::{self, NonNull};

use crate::Type;
use crate::typed::layout::Layouts;

/// The count of a block that the program owns. No run can release it that often.
const IMMORTAL: i64 = 1 << 62;
/// The count of a block that is not in use.
pub(super) const FREE: i64 = -1;

#[repr(C)]
pub struct Block {
    pub count: Cell<i64>,
    pub rows: Cell<i32>,
    pub columns: Cell<i32>,
    pub data: Cell<*mut u8>,
    /// `void` for the bytes of a string.
    pub(super) element: Cell<Type>,
    /// What the block has allocated. It is `data`, unless the host has lent the data.
    pub(super) storage: Cell<*mut u8>,
    pub(super) capacity: Cell<usize>,
    /// Whether every byte is zero and will stay so.
    pub(super) is_blank: Cell<bool>,
}

/// A block of a heap that is alive.
#[derive(Clone, Copy)]
pub struct Reference(pub(super) NonNull<Block>);

impl Reference {
    /// # Safety
    /// `word` came from [`Reference::word`], and the block's heap outlives the result.
    #[inline]
    pub unsafe fn from_word(word: u64) -> Self {
        // SAFETY: A block's address is not null.
        Self(unsafe { NonNull::new_unchecked(word as *mut Block) })
    }

    pub fn word(self) -> u64 {
        self.0.as_ptr() as u64
    }

    #[inline]
    pub fn retain(self) {
        self.count.update(|count| count + 1);
    }

    pub(super) fn retained(self) -> Self {
        self.retain();
        self
    }

    /// From here on it is always shared, and a new holder need not retain it.
    pub fn make_immortal(self, is_blank: bool) -> u64 {
        self.count.set(IMMORTAL);
        self.is_blank.set(is_blank);
        self.word()
    }

    /// The blocks that the elements hold.
    pub(super) fn children(self, layouts: &Layouts) -> impl Iterator<Item = Reference> {
        self.children_from(layouts, 0)
    }

    pub(super) fn children_from(
        self,
        layouts: &Layouts,
        first: usize,
    ) -> impl Iterator<Item = Reference> {
        let layout = layouts.of(self.element.get());
        let length = if layout.references.is_empty() {
            0
        } else {
            self.length()
        };
        let offsets = (first..length).flat_map(move |index| {
            layout
                .references
                .iter()
                .map(move |&offset| index * layout.leaves.len() + offset as usize)
        });
        // SAFETY: The layout says that these words, which are inside the block, are references.
        offsets.map(move |offset| unsafe {
            Self::from_word(*self.data.get().cast::<u64>().add(offset))
        })
    }
}

impl std::ops::Deref for Reference {
    type Target = Block;

    #[inline]
    fn deref(&self) -> &Block {
        // SAFETY: The heap is alive, and it never frees a header before it is dropped.
        unsafe { self.0.as_ref() }
    }
}

impl Block {
    pub(super) fn empty() -> Self {
        Self {
            count: Cell::new(FREE),
            rows: Cell::new(0),
            columns: Cell::new(0),
            data: Cell::new(NO_STORAGE),
            element: Cell::new(Type::Void),
            storage: Cell::new(NO_STORAGE),
            capacity: Cell::new(0),
            is_blank: Cell::new(false),
        }
    }

    #[inline]
    pub fn size(&self) -> [usize; 2] {
        [self.rows.get() as usize, self.columns.get() as usize]
    }

    #[inline]
    pub fn element(&self) -> Type {
        self.element.get()
    }

    #[inline]
    pub fn length(&self) -> usize {
        self.size()[0] * self.size()[1]
    }

    /// A string's text, which the caller holds a count on for as long as it reads.
    pub fn text(&self) -> &str {
        debug_assert_eq!(self.element.get(), Type::Void);
        // SAFETY: A string's block holds `rows` bytes, all copied from whole `str`s.
        unsafe {
            str::from_utf8_unchecked(std::slice::from_raw_parts(self.data.get(), self.size()[0]))
        }
    }

    pub(super) fn bytes(&self, layouts: &Layouts) -> usize {
        self.length() * layouts.stride(self.element.get())
    }
}

pub(super) const NO_STORAGE: *mut u8 = ptr::dangling_mut::<u64>().cast();
