//! Reading and writing the elements of R's vectors in place. Their type and their index are checked.

use super::complex::Complex;
use super::{NA_INTEGER, NA_REAL, Sexp, ffi, kind, layout};

/// What some kinds of vector have as their elements.
///
/// # Safety
/// `KINDS` has a bit only for each kind whose elements are laid out as this type is.
pub unsafe trait Stored: Copy {
    const KINDS: u32;

    #[inline(always)]
    fn is_held_by(kind: u32) -> bool {
        Self::KINDS >> kind & 1 != 0
    }
}

/// One that R can take any value of.
pub trait Number: Stored {}

macro_rules! stored {
    ($($type:ty: $($kind:ident)|+,)*) => {$(
        // SAFETY: Each is as large as the C type of those kinds, and has a value for any of its bits.
        unsafe impl Stored for $type {
            const KINDS: u32 = $(1 << kind::$kind)|+;
        }
    )*};
}

stored! {
    u8: RAW | CHARACTERS,
    i32: LOGICAL | INTEGER,
    u32: INTEGER,
    f64: DOUBLE,
    u64: DOUBLE,
    i64: DOUBLE,
    Complex: COMPLEX,
    [f64; 2]: COMPLEX,
    Sexp: STRING | LIST | EXPRESSION | WEAK_REFERENCE,
}

impl Number for u8 {}
impl Number for i32 {}
impl Number for u32 {}
impl Number for f64 {}
impl Number for i64 {}
impl Number for Complex {}
impl Number for [f64; 2] {}

impl Sexp {
    /// The length of a vector, or of NULL.
    pub fn length(self) -> usize {
        if self.has(layout::ALTREP) || self.is_null() {
            // SAFETY: Only ALTREP objects of base R get here, and their lengths are stored.
            return unsafe { ffi::Rf_xlength(self) } as usize;
        }
        self.stored_length()
    }

    /// The length of an ordinary vector.
    #[inline(always)]
    pub(crate) fn stored_length(self) -> usize {
        self.payload() as usize
    }

    /// R's `TRUELENGTH`: a vector's room, a string's hash, or how full a table of variables is.
    #[inline(always)]
    pub(crate) fn true_length(self) -> usize {
        // SAFETY: Every object has this word.
        unsafe { self.read(layout::CAPACITY) }
    }

    /// Which of R's pages it is from: 0 for cells, then one for each size of small vector.
    #[inline(always)]
    pub(crate) fn size_class(self) -> usize {
        ((self.header() & layout::NODE_CLASS) >> layout::NODE_CLASS.trailing_zeros()) as usize
    }

    /// How many elements an ordinary vector has room for.
    pub(crate) fn capacity(self) -> usize {
        match self.has(layout::GROWABLE) {
            true => self.true_length(),
            false => self.stored_length(),
        }
    }

    /// Uses more or less of an ordinary vector's room, in the way that R's own growth does. That
    /// takes the unused room to hold missing values already. What is given up must hold no references.
    pub(crate) fn set_length(self, length: usize) {
        assert!(self.is_plain_vector() && length <= self.capacity());
        if length < self.length() {
            match self.kind() {
                kind::LOGICAL | kind::INTEGER => self.slice_mut()[length..].fill(NA_INTEGER),
                kind::DOUBLE => self.slice_mut()[length..].fill(NA_REAL),
                kind::COMPLEX => self.slice_mut()[length..].fill([NA_REAL; 2]),
                kind::RAW => self.slice_mut()[length..].fill(0u8),
                // SAFETY: NA is never collected.
                kind::STRING => unsafe { self.items_mut()[length..].fill(ffi::R_NaString) },
                // SAFETY: Nor is NULL.
                _ => unsafe { self.items_mut()[length..].fill(Self::null()) },
            }
        }
        // SAFETY: It has that much room, all of which has been written.
        unsafe { self.write(layout::LENGTH, [length, self.capacity()]) };
        let scalar = if length == 1 { layout::SCALAR } else { 0 };
        self.set_bits(layout::SCALAR, layout::GROWABLE | scalar);
    }

    /// Where a vector's elements are, or null if an ALTREP object has not made them.
    pub(crate) fn data<T>(self) -> *mut T {
        if self.has(layout::ALTREP) {
            // SAFETY: This method neither allocates nor jumps.
            return unsafe { ffi::DATAPTR_OR_NULL(self) }.cast();
        }
        (self.word() as *mut u8)
            .wrapping_offset(layout::DATA as isize)
            .cast()
    }

    #[inline(always)]
    fn holds<T: Stored>(self) -> bool {
        T::is_held_by(self.kind())
    }

    #[inline(always)]
    fn elements<T: Stored>(self) -> *mut [T] {
        if self.holds::<T>() && !self.has(layout::ALTREP) {
            return std::ptr::slice_from_raw_parts_mut(self.data(), self.stored_length());
        }
        self.unusual_elements()
    }

    #[cold]
    fn unusual_elements<T: Stored>(self) -> *mut [T] {
        match self
            .holds::<T>()
            .then(|| self.data::<T>())
            .filter(|data| !data.is_null())
        {
            Some(data) => std::ptr::slice_from_raw_parts_mut(data, self.length()),
            None => std::ptr::slice_from_raw_parts_mut(std::ptr::dangling_mut(), 0),
        }
    }

    /// A vector's elements. It is empty unless they are `T`s, and have been made.
    #[inline]
    pub(crate) fn slice<'a, T: Stored>(self) -> &'a [T] {
        // SAFETY: The vector is live and has these elements.
        unsafe { &*self.elements() }
    }

    /// The same for writing, where it is NULL or has `T`s. Its holder takes one at a time.
    #[inline]
    pub(crate) fn slice_mut<'a, T: Number>(self) -> &'a mut [T] {
        assert!(self.holds::<T>() || self.is_null());
        // SAFETY: The vector is live and has these elements, and any number will do for one.
        unsafe { &mut *self.elements() }
    }

    /// The same for a list or a character vector, without counting references or telling the collector.
    ///
    /// # Safety
    /// The collector finds whatever is stored: the vector is new, or holds that already, or it lasts.
    #[inline]
    pub(crate) unsafe fn items_mut<'a>(self) -> &'a mut [Self] {
        assert!(self.holds::<Self>());
        // SAFETY: The vector is live and has these elements.
        unsafe { &mut *self.elements() }
    }

    #[inline(always)]
    fn place<T: Stored>(self, index: usize) -> *mut T {
        assert!(!self.has(layout::ALTREP) && self.holds::<T>() && index < self.stored_length());
        self.data::<T>().wrapping_add(index)
    }

    /// An element of an ordinary vector.
    #[inline(always)]
    pub(crate) fn element<T: Stored>(self, index: usize) -> T {
        // SAFETY: `place` has checked that it exists.
        unsafe { self.place::<T>(index).read() }
    }

    #[inline(always)]
    pub(crate) fn set_element<T: Number>(self, index: usize, number: T) {
        // SAFETY: `place` has checked that it exists.
        unsafe { self.place::<T>(index).write(number) }
    }

    /// Stores an object in an ordinary vector, and gives the one that was there.
    ///
    /// # Safety
    /// As for [`Sexp::items_mut`].
    #[inline(always)]
    pub(crate) unsafe fn swap_item(self, index: usize, item: Self) -> Self {
        // SAFETY: `place` has checked that it exists.
        unsafe { self.place::<Self>(index).replace(item) }
    }

    /// The elements of a list or a character vector.
    pub fn items<'a>(self) -> &'a [Self] {
        self.slice()
    }

    /// The addresses of these objects.
    pub fn words(objects: &[Self]) -> &[u64] {
        // SAFETY: An object is its address, which `probe` has found to be a word.
        unsafe { std::slice::from_raw_parts(objects.as_ptr().cast(), objects.len()) }
    }

    /// Where this very object first is among others.
    #[inline]
    pub fn place_in(self, objects: &[Self]) -> Option<usize> {
        match objects.len() {
            ..32 => objects.iter().position(|&other| other == self),
            _ => bulk::position(Self::words(objects), |other| other == self.word()),
        }
    }

    /// Stores an object in a list, or a string in a character vector.
    #[inline]
    pub(crate) fn set_item(self, index: usize, value: Self) {
        if self.has(layout::ALTREP) || self.age() > value.age() {
            return self.set_item_for_collector(index, value);
        }
        // SAFETY: The collector need not be told of an object that is no younger than the vector.
        let old = unsafe { self.swap_item(index, value) };
        // Nothing reads the count of a string, which is never changed in place.
        if !self.has(layout::UNCOUNTED) && self.kind() != kind::STRING {
            value.retain();
            old.release();
        }
    }

    /// The places of a character vector that is so new that strings can be written there as plain words.
    #[inline(always)]
    pub(crate) fn fresh_strings<'a>(self) -> Option<&'a mut [Self]> {
        let is_new =
            self.header() & (layout::KIND | layout::ALTREP | layout::MARKED) == kind::STRING.into();
        // SAFETY: It is new.
        is_new.then(|| unsafe { self.items_mut() })
    }

    /// R's collector must be told when an object comes to refer to a younger one.
    #[inline(always)]
    fn age(self) -> u64 {
        match self.has(layout::MARKED) {
            true => self.header() & (layout::MARKED | layout::OLDEST),
            false => 0,
        }
    }

    #[inline(never)]
    fn set_item_for_collector(self, index: usize, value: Self) {
        assert!(self.holds::<Self>() && index < self.length());
        // SAFETY: The index is in range, and callers store only strings in character vectors.
        unsafe {
            match self.kind() {
                kind::STRING => ffi::SET_STRING_ELT(self, index as isize, value),
                _ => _ = ffi::SET_VECTOR_ELT(self, index as isize, value),
            }
        }
    }
}
