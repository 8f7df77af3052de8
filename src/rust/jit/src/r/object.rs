//! Reading and writing R's objects through their layout.

use std::ptr::NonNull;

use super::ffi;

pub const NA_INTEGER: i32 = i32::MIN;
pub const NA_REAL: f64 = f64::from_bits(0x7ff0_0000_0000_07a2);

/// An R object. Whoever holds one sees to it that R can reach the object, and asks for the parts of a
/// cell only if it is laid out as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Sexp(NonNull<u8>);

// SAFETY: R has one thread, and no `Sexp` leaves it. This lets R's own globals be statics.
unsafe impl Sync for Sexp {}
// SAFETY: As above.
unsafe impl Send for Sexp {}

/// R's `SEXPTYPE`s.
pub mod kind {
    pub const NULL: u32 = 0;
    pub const SYMBOL: u32 = 1;
    pub const PAIRLIST: u32 = 2;
    pub const CLOSURE: u32 = 3;
    pub const ENVIRONMENT: u32 = 4;
    pub const PROMISE: u32 = 5;
    pub const CALL: u32 = 6;
    pub const SPECIAL: u32 = 7;
    pub const BUILTIN: u32 = 8;
    pub const CHARACTERS: u32 = 9;
    pub const LOGICAL: u32 = 10;
    pub const INTEGER: u32 = 13;
    pub const DOUBLE: u32 = 14;
    pub const COMPLEX: u32 = 15;
    pub const STRING: u32 = 16;
    pub const DOTS: u32 = 17;
    pub const LIST: u32 = 19;
    pub const EXPRESSION: u32 = 20;
    pub const BYTECODE: u32 = 21;
    pub const POINTER: u32 = 22;
    pub const WEAK_REFERENCE: u32 = 23;
    pub const RAW: u32 = 24;
    pub const S4: u32 = 25;
}

/// Byte offsets in an object, and the bits of its first word.
pub mod layout {
    pub const ATTRIBUTES: i32 = 8;
    pub const CAR: i32 = 32;
    pub const CDR: i32 = 40;
    pub const TAG: i32 = 48;
    pub const LENGTH: i32 = 32;
    pub const CAPACITY: i32 = 40;
    pub const DATA: i32 = 48;

    pub const KIND: u64 = 0x1f;
    pub const SCALAR: u64 = 1 << 5;
    pub const OBJECT: u64 = 1 << 6;
    pub const ALTREP: u64 = 1 << 7;
    /// On a binding: the argument was not supplied.
    pub const MISSING: u64 = 0xf << 8;
    /// On a symbol: it is one such as `..1`.
    pub const DOT: u64 = 1 << 8;
    /// On a promise: it is being forced, or that was interrupted.
    pub const SEEN: u64 = 0xffff << 8;
    pub const S4: u64 = 1 << 12;
    pub const GROWABLE: u64 = 1 << 13;
    /// On a vector, and only while native code runs: it is `GROWABLE` where R's own would not be.
    pub const STRETCHED: u64 = 1 << 14;
    /// On a string: whether it is marked as bytes, Latin-1 or UTF-8.
    pub const ENCODING: u64 = 0xe << 8;
    pub const UTF8: u64 = 1 << 11;
    pub const ASCII: u64 = 1 << 14;
    pub const ASSIGNMENT_PENDING: u64 = 1 << 19;
    /// On a symbol: it is one of the language's own. On an environment: it has no such variable.
    pub const SPECIAL_SYMBOL: u64 = 1 << 20;
    /// On a symbol: R has noted that the global search path finds it in the base package.
    pub const FOUND_IN_BASE: u64 = 1 << 21;
    pub const LOCKED: u64 = 1 << 22;
    pub const ACTIVE: u64 = 1 << 23;
    /// On an environment: it is on the search path.
    pub const ATTACHED: u64 = 1 << 23;
    /// The object has been through a collection.
    pub const MARKED: u64 = 1 << 24;
    /// With `MARKED`: it is in the older of the two old generations.
    pub const OLDEST: u64 = 1 << 28;
    /// The bits that only the collector may change.
    pub const COLLECTOR: u64 = MARKED | 0xf << 28;
    pub const DEBUG: u64 = 1 << 25;
    pub const TRACE: u64 = 1 << 26;
    pub const DEBUG_ONCE: u64 = 1 << 27;
    /// The same bit on anything but a closure: what it refers to is not counted.
    pub const UNCOUNTED: u64 = DEBUG_ONCE;
    /// All of these are set on a vector that R has allocated by itself, and not from a page.
    pub const NODE_CLASS: u64 = 7 << 29;
    pub const COUNT_SHIFT: u32 = 32;
    /// The reference count, which sticks at its maximum.
    pub const COUNT: u64 = 0xffff << COUNT_SHIFT;
    pub const SHARED: u64 = 0xfffe << COUNT_SHIFT;
    /// Above this: the type of a scalar that a binding or a promise holds unboxed.
    pub const UNBOXED_SHIFT: u32 = 48;
}

const STUCK: u32 = 0xffff;

impl Sexp {
    pub fn null() -> Self {
        ffi::R_NilValue
    }

    /// The object that generated code knows by this word.
    pub(crate) fn from_word(word: u64) -> Self {
        NonNull::new(word as *mut u8).map_or_else(Self::null, Self)
    }

    /// The same for a word that is known to be an object's.
    #[inline(always)]
    pub(crate) fn at(word: u64) -> Self {
        debug_assert!(word != 0);
        // SAFETY: No object is at address zero.
        Self(unsafe { NonNull::new_unchecked(word as *mut u8) })
    }

    pub fn word(self) -> u64 {
        self.0.as_ptr() as u64
    }

    /// # Safety
    /// The object has a `T` there.
    #[inline(always)]
    pub(super) unsafe fn read<T: Copy>(self, offset: i32) -> T {
        // SAFETY: The caller vouches for it.
        unsafe { self.0.offset(offset as isize).cast().read() }
    }

    /// Writes without counting references or telling the collector.
    ///
    /// # Safety
    /// The object has room for a `T` there, and is still one that R can read and collect afterwards.
    #[inline(always)]
    pub(crate) unsafe fn write<T>(self, offset: i32, value: T) {
        // SAFETY: The caller vouches for it.
        unsafe { self.0.offset(offset as isize).cast().write(value) }
    }

    pub fn header(self) -> u64 {
        // SAFETY: Every object starts with one.
        unsafe { self.read(0) }
    }

    fn set_header(self, header: u64) {
        // SAFETY: As above.
        unsafe { self.write(0, header) }
    }

    /// The first word after the header's part: an unboxed number, an address or a primitive's index.
    #[inline(always)]
    pub(crate) fn payload(self) -> u64 {
        // SAFETY: Every object has this word.
        unsafe { self.read(layout::CAR) }
    }

    pub fn has(self, bits: u64) -> bool {
        self.header() & bits != 0
    }

    pub(crate) fn set_bits(self, mask: u64, bits: u64) {
        self.set_header(self.header() & !mask | bits);
    }

    pub fn kind(self) -> u32 {
        (self.header() & layout::KIND) as u32
    }

    pub fn is_null(self) -> bool {
        self == Self::null()
    }

    pub fn is_object(self) -> bool {
        self.has(layout::OBJECT)
    }

    pub fn is_function(self) -> bool {
        matches!(self.kind(), kind::CLOSURE | kind::BUILTIN | kind::SPECIAL)
    }

    pub fn is_vector(self) -> bool {
        matches!(
            self.kind(),
            kind::LOGICAL | kind::INTEGER..=kind::STRING | kind::LIST | kind::RAW
        )
    }

    /// Whether it is a vector that holds its own elements.
    #[inline(always)]
    pub fn is_plain_vector(self) -> bool {
        self.is_vector() && !self.has(layout::ALTREP)
    }

    pub fn references(self) -> u32 {
        ((self.header() & layout::COUNT) >> layout::COUNT_SHIFT) as u32
    }

    pub(crate) fn set_references(self, count: u32) {
        self.set_bits(
            layout::COUNT,
            u64::from(count.min(STUCK)) << layout::COUNT_SHIFT,
        );
    }

    #[inline(always)]
    pub(crate) fn retain(self) {
        if self.references() != STUCK {
            self.set_header(self.header() + (1 << layout::COUNT_SHIFT));
        }
    }

    #[inline(always)]
    pub(crate) fn release(self) {
        if (1..STUCK).contains(&self.references()) {
            self.set_header(self.header() - (1 << layout::COUNT_SHIFT));
        }
    }

    /// Makes whoever would change the object copy it first.
    pub(crate) fn mark_shared(self) {
        self.set_references(STUCK);
    }

    pub fn car(self) -> Self {
        // SAFETY: The object has this part, as the type's invariant says.
        unsafe { self.read(layout::CAR) }
    }

    pub fn cdr(self) -> Self {
        // SAFETY: The object has this part, as the type's invariant says.
        unsafe { self.read(layout::CDR) }
    }

    pub fn tag(self) -> Self {
        // SAFETY: The object has this part, as the type's invariant says.
        unsafe { self.read(layout::TAG) }
    }

    /// The cells of a pairlist or a call.
    pub fn cells(self) -> impl Iterator<Item = Self> + Clone {
        std::iter::successors(Some(self), |cell| Some(cell.cdr())).take_while(|c| !c.is_null())
    }

    pub(crate) fn set_car(self, value: Self) {
        // SAFETY: For the length of the call, the object is a pairlist cell.
        self.as_cell(|| unsafe { ffi::SETCAR(self, value) });
    }

    pub(crate) fn set_cdr(self, value: Self) {
        // SAFETY: As above.
        self.as_cell(|| unsafe { ffi::SETCDR(self, value) });
    }

    pub(crate) fn set_tag(self, value: Self) {
        // SAFETY: As above.
        self.as_cell(|| unsafe { ffi::SET_TAG(self, value) });
    }

    /// Closures and promises are laid out as cells, whose setters are the only ones that every
    /// version of R exports. They count references and tell the collector.
    fn as_cell<T>(self, set: impl FnOnce() -> T) {
        let own = self.kind();
        self.set_kind(kind::PAIRLIST);
        set();
        self.set_kind(own);
    }

    pub(super) fn set_kind(self, kind: u32) {
        self.set_bits(layout::KIND, kind.into());
    }

    pub fn formals(self) -> Self {
        self.car()
    }

    pub fn body(self) -> Self {
        self.cdr()
    }

    /// A closure's or a promise's environment.
    pub fn environment(self) -> Self {
        self.tag()
    }

    /// The source of bytecode; anything else is its own source.
    pub fn expression(self) -> Self {
        match self.kind() {
            kind::BYTECODE => self
                .cdr()
                .items()
                .first()
                .copied()
                .unwrap_or_else(Self::null),
            _ => self,
        }
    }

    pub fn attributes(self) -> Self {
        // SAFETY: Every object has them.
        unsafe { self.read(layout::ATTRIBUTES) }
    }

    /// The attribute as it is stored, or NULL.
    #[inline]
    pub fn attribute(self, name: Self) -> Self {
        let cell = self.attributes().cells().find(|cell| cell.tag() == name);
        cell.map_or_else(Self::null, Self::car)
    }

    pub(crate) fn clear_attributes(self) {
        // SAFETY: NULL is never collected.
        unsafe { self.write(layout::ATTRIBUTES, Self::null()) };
    }

    pub(crate) fn set_attributes(self, cells: Self) {
        // SAFETY: They are a pairlist.
        unsafe { ffi::SET_ATTRIB(self, cells) }
    }

    /// Takes a new cell, for an attribute that the object lacks.
    #[inline]
    pub(crate) fn append_attribute(self, cell: Self) {
        match self.attributes().cells().last() {
            Some(last) => last.link(cell),
            None if self.has(layout::MARKED) => self.set_attributes(cell),
            None => {
                // SAFETY: The collector need not be told of what a new object refers to.
                unsafe { self.write(layout::ATTRIBUTES, cell) };
                cell.retain();
            }
        }
    }

    /// Gives the last cell of a list another after it.
    #[inline(always)]
    pub(crate) fn link(self, cell: Self) {
        if self.has(layout::MARKED) {
            return self.set_cdr(cell);
        }
        // SAFETY: The collector need not be told of what a new cell refers to.
        unsafe { self.write(layout::CDR, cell) };
        if !self.has(layout::UNCOUNTED) {
            cell.retain();
        }
    }

    pub fn names(self) -> Self {
        self.attribute(ffi::R_NamesSymbol)
    }

    pub fn has_class(self, name: &str) -> bool {
        let class = self.attribute(ffi::R_ClassSymbol);
        class.kind() == kind::STRING && class.items().iter().any(|c| c.bytes() == name.as_bytes())
    }

    /// The bytes of one string.
    pub fn bytes<'a>(self) -> &'a [u8] {
        self.slice()
    }

    /// Whether a string is equal to no other string object, whatever the encodings.
    pub(crate) fn is_ascii(self) -> bool {
        self.has(layout::ASCII)
    }

    /// A symbol's name, as a string.
    pub fn print_name(self) -> Self {
        self.car()
    }

    /// A symbol's name, for messages.
    pub fn name(self) -> std::borrow::Cow<'static, str> {
        String::from_utf8_lossy(self.print_name().bytes())
    }
}
