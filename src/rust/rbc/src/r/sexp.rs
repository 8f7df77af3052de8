//! R values, and how to read them.

use std::borrow::Cow;
use std::ffi::{CStr, c_void};
use std::ptr::NonNull;

use diagnostic::{Error, Result};
use extendr_api::{GetSexp, Robj};
pub use extendr_ffi::SEXPTYPE as SexpType;

use super::{ffi, guarded};

/// An R value that something else protects, such as an argument of `.Call` or a part of one. Unlike
/// an [`Owned`](super::Owned), it costs nothing and does not make a vector look shared.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sexp(NonNull<c_void>);

/// The element types of R's atomic vectors.
pub trait Element: Copy {
    const TYPE: SexpType;
}

#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Logical(pub i32);

pub const NA_INTEGER: i32 = i32::MIN;

impl Sexp {
    pub fn null() -> Self {
        ffi::R_NilValue
    }

    /// # Safety
    /// `word` is the address of a live R value.
    pub unsafe fn from_word(word: usize) -> Self {
        // SAFETY: A live value's address is not null.
        Self(unsafe { NonNull::new_unchecked(word as *mut c_void) })
    }

    pub fn word(self) -> usize {
        self.0.as_ptr() as usize
    }

    #[inline]
    pub fn kind(self) -> SexpType {
        // SAFETY: A `Sexp` is a live value.
        unsafe { extendr_ffi::TYPEOF(self.0.as_ptr().cast()) }
    }

    pub fn is_null(self) -> bool {
        self == Self::null()
    }

    /// Whether it has a class attribute.
    pub fn is_object(self) -> bool {
        // SAFETY: A `Sexp` is a live value.
        unsafe { ffi::Rf_isObject(self) != 0 }
    }

    /// Whether its class attribute has this name in it.
    #[inline]
    pub fn inherits(self, class: &str) -> bool {
        let classes = self.attribute(ffi::R_ClassSymbol);
        (0..classes.length()).any(|at| matches!(classes.string_at(at), Ok(Some(it)) if it == class))
    }

    pub fn length(self) -> usize {
        // SAFETY: A `Sexp` is a live value.
        unsafe { ffi::Rf_xlength(self) as usize }
    }

    /// The attribute `name`, a symbol, or `NULL`. Not for `row.names` or a pairlist's names.
    pub fn attribute(self, name: Sexp) -> Sexp {
        // SAFETY: Reading any other attribute of a live value does not allocate.
        unsafe { ffi::Rf_getAttrib(self, name) }
    }

    /// The elements, if this is a vector of `T`. A compact sequence is expanded.
    pub fn slice<T: Element>(&self) -> Result<Option<&[T]>> {
        if self.kind() != T::TYPE {
            return Ok(None);
        }
        if self.length() == 0 {
            return Ok(Some(&[]));
        }
        // SAFETY: This is a vector of `T`, and its data live as long as it does.
        unsafe {
            let mut data = ffi::DATAPTR_OR_NULL(*self);
            if data.is_null() {
                data = guarded(ffi::DATAPTR_RO, [self.word()])? as *const c_void;
            }
            Ok(Some(std::slice::from_raw_parts(data.cast(), self.length())))
        }
    }

    /// The only element, if this is a vector of one `T`.
    pub fn scalar<T: Element>(self) -> Result<Option<T>> {
        if self.kind() != T::TYPE || self.length() != 1 {
            return Ok(None);
        }
        Ok(self.slice()?.map(|elements| elements[0]))
    }

    /// The same, if it has no class and reading it runs no code.
    #[inline]
    pub fn plain_scalar<T: Element>(self) -> Option<T> {
        if self.kind() != T::TYPE || self.length() != 1 || self.is_object() {
            return None;
        }
        // SAFETY: This is a vector of one `T`.
        unsafe { ffi::DATAPTR_OR_NULL(self).cast::<T>().as_ref().copied() }
    }

    /// One integer or double, as a double. `None` for anything else, and for an integer `NA`.
    pub fn number(self) -> Result<Option<f64>> {
        match self.scalar::<i32>()? {
            Some(NA_INTEGER) => Ok(None),
            Some(integer) => Ok(Some(integer.into())),
            None => self.scalar(),
        }
    }

    /// The value of the argument `name`, which must be `TRUE` or `FALSE`.
    pub fn flag(self, name: &str) -> Result<bool> {
        match self.scalar()? {
            Some(Logical(value)) if value != NA_INTEGER => Ok(value != 0),
            _ => Err(Error::wrong_type(format!("`{name}` must be TRUE or FALSE"))),
        }
    }

    /// The elements of a list or an expression vector; none for anything else.
    pub fn items(self) -> impl ExactSizeIterator<Item = Sexp> + DoubleEndedIterator + Clone {
        let is_list = matches!(self.kind(), SexpType::VECSXP | SexpType::EXPRSXP);
        let count = if is_list { self.length() } else { 0 };
        // SAFETY: The index is inside the list.
        (0..count).map(move |index| unsafe { ffi::VECTOR_ELT(self, index as isize) })
    }

    /// Element `index` of a list, from 0.
    pub fn item(self, index: usize) -> Option<Sexp> {
        let is_there = index < self.items().len();
        // SAFETY: The index is inside the list.
        is_there.then(|| unsafe { ffi::VECTOR_ELT(self, index as isize) })
    }

    /// The element of a list that has exactly this name.
    pub fn field(self, name: &str) -> Result<Option<Sexp>> {
        Ok(self.position_of(name)?.and_then(|index| self.item(index)))
    }

    /// The index of that element.
    pub fn position_of(self, name: &str) -> Result<Option<usize>> {
        if self.kind() != SexpType::VECSXP {
            return Ok(None);
        }
        let names = self.attribute(ffi::R_NamesSymbol);
        for index in 0..names.length() {
            if names.string_at(index)?.as_deref() == Some(name) {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// The tag (`NULL` if none) and value of each cell of a pairlist or a call.
    pub fn cells(self) -> impl Iterator<Item = (Sexp, Sexp)> {
        let mut cell = self;
        std::iter::from_fn(move || {
            let is_cell = matches!(cell.kind(), SexpType::LISTSXP | SexpType::LANGSXP);
            // SAFETY: `cell` is a cons cell, and not one of an environment's.
            is_cell.then(|| unsafe {
                let found = (ffi::TAG(cell), ffi::CAR(cell));
                cell = ffi::CDR(cell);
                found
            })
        })
    }

    /// Element `index` of a character vector; `None` for `NA`, another type, or past the end.
    pub fn string_at(&self, index: usize) -> Result<Option<Cow<'_, str>>> {
        if self.kind() != SexpType::STRSXP || index >= self.length() {
            return Ok(None);
        }
        // SAFETY: The index is inside the vector, which keeps the element alive.
        unsafe {
            let element = match ffi::DATAPTR_OR_NULL(*self).cast::<Sexp>() {
                data if data.is_null() => {
                    Self::from_word(guarded(ffi::STRING_ELT, [self.word(), index])?)
                }
                data => *data.add(index),
            };
            (element != ffi::R_NaString)
                .then(|| element.characters())
                .transpose()
        }
    }

    /// The text of a character vector of one string that is not `NA`, or the name of a symbol.
    pub fn text(&self) -> Result<Option<Cow<'_, str>>> {
        match self.kind() {
            // SAFETY: A symbol's name is a CHARSXP that is never collected.
            SexpType::SYMSXP => unsafe { ffi::PRINTNAME(*self).characters().map(Some) },
            SexpType::STRSXP if self.length() == 1 => self.string_at(0),
            _ => Ok(None),
        }
    }

    /// The text as UTF-8.
    ///
    /// # Safety
    /// This is a CHARSXP that outlives `'a`.
    pub unsafe fn characters<'a>(self) -> Result<Cow<'a, str>> {
        // SAFETY: A CHARSXP holds `length()` bytes. A translation lives until `vmaxset`.
        unsafe {
            let bytes = std::slice::from_raw_parts(ffi::R_CHAR(self).cast::<u8>(), self.length());
            if bytes.is_ascii() {
                return Ok(Cow::Borrowed(std::str::from_utf8_unchecked(bytes)));
            }
            let mark = ffi::vmaxget();
            let translated = guarded(ffi::Rf_translateCharUTF8, [self.word()])?;
            let translated = CStr::from_ptr(translated as *const _).to_bytes();
            // R writes a byte that it cannot translate as `<e9>`, which would change the text.
            let brackets = |text: &[u8]| text.iter().filter(|&&byte| byte == b'<').count();
            let is_faithful = brackets(translated) == brackets(bytes);
            let text = str::from_utf8(if is_faithful { translated } else { bytes });
            let text = text.map(str::to_owned);
            ffi::vmaxset(mark);
            let text = text.map_err(|_| Error::wrong_type("a string is not valid in its encoding"));
            text.map(Cow::Owned)
        }
    }
}

impl AsRef<Sexp> for Sexp {
    fn as_ref(&self) -> &Sexp {
        self
    }
}

/// For an argument of an `#[extendr]` entry, which `.Call` protects.
impl From<&Robj> for Sexp {
    fn from(value: &Robj) -> Self {
        // SAFETY: An `Robj` is a live value.
        unsafe { Self::from_word(value.get() as usize) }
    }
}

impl From<Sexp> for Robj {
    fn from(value: Sexp) -> Self {
        // SAFETY: The value is live, and extendr protects it before it allocates.
        unsafe { Robj::from_sexp(value.word() as _) }
    }
}

impl From<()> for Sexp {
    fn from((): ()) -> Self {
        Self::null()
    }
}

impl From<bool> for Logical {
    fn from(value: bool) -> Self {
        Self(value.into())
    }
}

impl Element for Logical {
    const TYPE: SexpType = SexpType::LGLSXP;
}

impl Element for i32 {
    const TYPE: SexpType = SexpType::INTSXP;
}

impl Element for f64 {
    const TYPE: SexpType = SexpType::REALSXP;
}

impl Element for u8 {
    const TYPE: SexpType = SexpType::RAWSXP;
}
