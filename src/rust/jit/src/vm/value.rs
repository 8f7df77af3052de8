//! The values in a frame. They lie on the stack of R's own VM, so the collector finds them.

use std::cell::Cell;

use crate::r::{NA_INTEGER, NA_REAL, Sexp, ffi, kind, layout};

/// An entry of R's stack: a tag, 32 bits that only a variable uses, and a word.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Value {
    head: u64,
    pub bits: u64,
}

pub type Place = &'static Cell<Value>;

/// R's collector follows the word of an entry whose tag is above 255.
pub mod tag {
    use crate::r::kind;

    /// Scalars without attributes, which have the numbers of R's types.
    pub const LOGICAL: u32 = kind::LOGICAL;
    pub const INTEGER: u32 = kind::INTEGER;
    pub const DOUBLE: u32 = kind::DOUBLE;
    /// `from:to`, with at least two elements.
    pub const RANGE: u32 = 15;

    /// A temporary that is free, or a variable that has no binding that is known of.
    pub const EMPTY: u32 = 16;
    /// A parameter whose argument it has not read. The word is the [`Argument`](super::super::Argument).
    pub const ARGUMENT: u32 = 17;
    pub const DEFAULT: u32 = 18;
    pub const MISSING: u32 = 19;
    /// The word has a bit for each of the frame's arguments that is in `...`.
    pub const DOTS: u32 = 20;
    /// The states of an argument. The word is the frame of its thunk, or the argument it stands for.
    pub const UNFORCED: u32 = 21;
    pub const FORCING: u32 = 22;
    pub const FORWARDED: u32 = 23;
    /// A variable whose closure has yet to be made. The word is the operand of MAKECLOSURE.
    pub const CLOSURE: u32 = 24;
    /// R's mark for entries that its own counting of references skips. The word says how many.
    pub const SKIPPED: u32 = 253;

    /// One string without attributes.
    pub const STRING: u32 = 256;
    /// Any other value. The entry counts as a reference to it.
    pub const OBJECT: u32 = 257;
    /// A variable that is in an environment. The word is its binding.
    pub const CELL: u32 = 258;
    /// An object that is only kept from the collector.
    pub const KEPT: u32 = 259;
}

/// Where a variable's value came from. Below these bits is the index of a parameter's argument, or
/// the order in which another variable was defined.
pub mod origin {
    pub const PROMISED: u32 = 1 << 31;
    pub const DEFAULTED: u32 = 1 << 30;
    pub const INDEX: u32 = DEFAULTED - 1;
}

impl Value {
    pub const EMPTY: Self = Self::new(tag::EMPTY, 0);

    pub const fn new(tag: u32, bits: u64) -> Self {
        Self {
            head: tag as u64,
            bits,
        }
    }

    pub fn double(number: f64) -> Self {
        Self::new(tag::DOUBLE, number.to_bits())
    }

    pub fn integer(number: i32) -> Self {
        Self::new(tag::INTEGER, number as u64)
    }

    pub fn logical(truth: bool) -> Self {
        Self::new(tag::LOGICAL, truth.into())
    }

    /// A logical that may be NA.
    pub fn truth(truth: i32) -> Self {
        Self::new(tag::LOGICAL, truth as u64)
    }

    pub fn string(string: Sexp) -> Self {
        Self::new(tag::STRING, string.word())
    }

    /// Neither end is NA.
    pub fn range(from: i32, to: i32) -> Self {
        match from == to {
            true => Self::integer(from),
            false => Self::new(tag::RANGE, u64::from(from as u32) | (to as u64) << 32),
        }
    }

    /// A length, as R gives it.
    pub fn count(count: usize) -> Self {
        i32::try_from(count).map_or(Self::double(count as f64), Self::integer)
    }

    pub fn null() -> Self {
        Self::object(Sexp::null())
    }

    pub fn object(object: Sexp) -> Self {
        Self::new(tag::OBJECT, object.word())
    }

    pub fn kept(object: Sexp) -> Self {
        Self::new(tag::KEPT, object.word())
    }

    /// Any object, unboxed if it is a scalar.
    #[inline(always)]
    pub fn of(object: Sexp) -> Self {
        let header = object.header();
        if header & (layout::SCALAR | layout::ALTREP | layout::S4) == layout::SCALAR
            && object.attributes().is_null()
        {
            match (header & layout::KIND) as u32 {
                kind::DOUBLE => return Self::new(tag::DOUBLE, object.element::<f64>(0).to_bits()),
                tag @ (kind::INTEGER | kind::LOGICAL) => {
                    return Self::new(tag, object.element::<i32>(0) as u64);
                }
                kind::STRING => return Self::new(tag::STRING, object.element::<Sexp>(0).word()),
                _ => {}
            }
        }
        Self::object(object)
    }

    /// What a binding or a promise holds. It is `EMPTY` if reading it would run code or fail.
    #[inline(always)]
    pub fn in_cell(cell: Sexp) -> Self {
        match cell.header() & (!0 << layout::UNBOXED_SHIFT | layout::ACTIVE) {
            0 => Self::bound(cell.car()),
            _ => Self::unboxed_in(cell),
        }
    }

    /// The same for what a binding points to.
    #[inline(always)]
    pub fn bound(object: Sexp) -> Self {
        match object.kind() {
            kind::PROMISE | kind::SYMBOL | kind::DOTS => Self::behind(object),
            _ => Self::of(object),
        }
    }

    fn behind(object: Sexp) -> Self {
        let value = match object.kind() {
            kind::PROMISE if object.has(!0 << layout::UNBOXED_SHIFT) => {
                return Self::unboxed_in(object);
            }
            kind::PROMISE => object.car(),
            kind::DOTS => return Self::EMPTY,
            _ => object,
        };
        match value == ffi::R_UnboundValue || object == ffi::R_MissingArg {
            true => Self::EMPTY,
            false => Self::of(value),
        }
    }

    #[inline(always)]
    fn unboxed_in(holder: Sexp) -> Self {
        match (holder.header() >> layout::UNBOXED_SHIFT) as u32 {
            kind::DOUBLE => Self::new(tag::DOUBLE, holder.payload()),
            0 => Self::EMPTY,
            tag => Self::new(tag, holder.payload() as i32 as u64),
        }
    }

    pub fn tag(self) -> u32 {
        self.head as u32
    }

    pub fn origin(self) -> u32 {
        (self.head >> 32) as u32
    }

    pub fn with_origin(self, origin: u32) -> Self {
        Self {
            head: u64::from(self.tag()) | u64::from(origin) << 32,
            ..self
        }
    }

    pub fn is_unboxed_number(self) -> bool {
        self.tag() <= tag::DOUBLE
    }

    /// Whether it is one of R's values, and not a state.
    pub fn is_value(self) -> bool {
        self.tag() <= tag::RANGE || self.tag() & !1 == tag::STRING
    }

    pub fn as_int(self) -> i32 {
        self.bits as i32
    }

    pub fn as_f64(self) -> f64 {
        f64::from_bits(self.bits)
    }

    /// The word of a tag that the collector follows.
    pub fn sexp(self) -> Sexp {
        Sexp::at(self.bits)
    }

    pub fn as_object(self) -> Option<Sexp> {
        (self.tag() == tag::OBJECT).then(|| self.sexp())
    }

    pub fn of_kind(self, kind: u32) -> Option<Sexp> {
        self.as_object().filter(|object| object.kind() == kind)
    }

    pub fn as_string(self) -> Option<Sexp> {
        (self.tag() == tag::STRING).then(|| self.sexp())
    }

    /// A single TRUE or FALSE.
    pub fn as_flag(self) -> Option<bool> {
        (self.tag() == tag::LOGICAL && self.as_int() != NA_INTEGER).then(|| self.as_int() != 0)
    }

    /// A logical, an integer or a double, as a double.
    #[inline(always)]
    pub fn as_number(self) -> Option<f64> {
        match self.tag() {
            tag::DOUBLE => Some(self.as_f64()),
            tag::INTEGER | tag::LOGICAL => Some(widen(self.as_int())),
            _ => None,
        }
    }

    /// An integer or a double that is a whole number in the range of integers.
    pub fn as_whole(self) -> Option<i32> {
        let whole = match self.tag() {
            tag::INTEGER => self.as_int(),
            tag::DOUBLE => Some(self.as_f64() as i32).filter(|&n| f64::from(n) == self.as_f64())?,
            _ => return None,
        };
        (whole != NA_INTEGER).then_some(whole)
    }

    /// The element that a scalar subscript selects, from 0. Any other value gives one past every end.
    #[inline(always)]
    pub fn as_index(self) -> usize {
        match self.tag() {
            tag::INTEGER => (self.as_int() as usize).wrapping_sub(1),
            tag::DOUBLE => (self.as_f64() as i64 as usize).wrapping_sub(1),
            _ => usize::MAX,
        }
    }

    pub fn ends(self) -> (i32, i32) {
        (self.bits as i32, (self.bits >> 32) as i32)
    }

    /// R's type.
    pub fn kind(self) -> u32 {
        match self.tag() {
            tag::OBJECT => self.sexp().kind(),
            tag::STRING => kind::STRING,
            tag::RANGE => kind::INTEGER,
            scalar => scalar,
        }
    }

    pub fn is_null(self) -> bool {
        self.as_object() == Some(Sexp::null())
    }

    pub fn is_missing(self) -> bool {
        self.as_object() == Some(ffi::R_MissingArg)
    }

    pub fn has_class(self) -> bool {
        self.as_object().is_some_and(Sexp::is_object)
    }

    pub fn has_attributes(self) -> bool {
        self.as_object()
            .is_some_and(|object| !object.attributes().is_null())
    }

    /// Counts one more holder, and gives the value without its origin.
    #[inline(always)]
    pub fn retained(self) -> Self {
        if self.tag() == tag::OBJECT {
            self.sexp().retain();
        }
        Self::new(self.tag(), self.bits)
    }

    #[inline(always)]
    pub fn release(self) {
        if self.tag() == tag::OBJECT {
            self.sexp().release();
        }
    }
}

/// An integer or a logical as a double.
pub fn widen(integer: i32) -> f64 {
    if integer == NA_INTEGER {
        NA_REAL
    } else {
        integer.into()
    }
}

/// The address of an entry of R's stack, or of a table of constants.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Values(*const Cell<Value>);

impl Values {
    pub fn of(table: &[Cell<Value>]) -> Self {
        Self(table.as_ptr())
    }

    /// Past the last entry that the collector sees.
    pub fn top() -> Self {
        // SAFETY: R has one thread.
        Self(unsafe { ffi::R_BCNodeStackTop }.cast())
    }

    pub fn end() -> Self {
        // SAFETY: As above.
        Self(unsafe { ffi::R_BCNodeStackEnd }.cast())
    }

    /// Every entry under the new top must have been written since it was last above the top.
    #[inline(always)]
    pub fn make_top(self) {
        // SAFETY: As above.
        unsafe { ffi::R_BCNodeStackTop = self.0.cast_mut().cast() }
    }

    #[inline(always)]
    pub fn after(self, count: usize) -> Self {
        Self(self.0.wrapping_add(count))
    }

    pub fn before(self, count: usize) -> Self {
        Self(self.0.wrapping_sub(count))
    }

    pub fn since(self, start: Self) -> usize {
        (self.0 as usize - start.0 as usize) / size_of::<Value>()
    }

    /// The entry is good while its frame or its table lasts. The IR's slots and constants are in
    /// range, and whoever pushes entries has checked for room.
    #[inline(always)]
    pub fn at(self, index: usize) -> Place {
        // SAFETY: See above.
        unsafe { &*self.0.add(index) }
    }

    pub fn address<T>(self) -> *mut T {
        self.0.cast_mut().cast()
    }
}
