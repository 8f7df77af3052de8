//! Making R values.

use diagnostic::{Error, Result, limits};

use super::{Element, NA_INTEGER, Owned, Sexp, SexpType, ffi, guarded};

/// A new vector that nothing protects yet. Numbers in it are not initialised.
pub fn allocate(kind: SexpType, length: usize) -> Result<Sexp> {
    // SAFETY: `Rf_allocVector` takes a type and a length, and returns a new value.
    unsafe {
        Ok(Sexp::from_word(guarded(
            ffi::Rf_allocVector,
            [kind as usize, length],
        )?))
    }
}

/// A vector of one element that nothing protects yet: the cheap way to return from an entry.
pub fn bare_scalar<T: Element>(value: T) -> Result<Sexp> {
    let scalar = allocate(T::TYPE, 1)?;
    // SAFETY: The vector is new, and has room for one `T`.
    unsafe {
        ffi::DATAPTR_OR_NULL(scalar)
            .cast::<T>()
            .cast_mut()
            .write(value)
    };
    Ok(scalar)
}

pub fn scalar<T: Element>(value: T) -> Result<Owned> {
    bare_scalar(value).map(Sexp::own)
}

pub fn vector<T: Element>(
    values: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
) -> Result<Owned> {
    let values = values.into_iter();
    let length = values.len();
    let vector = allocate(T::TYPE, length)?.own();
    // SAFETY: The vector is new, and has room for `length` elements.
    unsafe {
        let data = ffi::DATAPTR_OR_NULL(*vector).cast::<T>().cast_mut();
        (0..length)
            .zip(values)
            .for_each(|(index, value)| data.add(index).write(value));
    }
    Ok(vector)
}

/// A CHARSXP that nothing protects yet.
pub fn characters(text: &str) -> Result<Sexp> {
    if text.contains('\0') || i32::try_from(text.len()).is_err() {
        return Err(Error::wrong_type(
            "an R string cannot hold a NUL character, or 2 GB",
        ));
    }
    let arguments = [text.as_ptr() as usize, text.len(), ffi::CE_UTF8];
    // SAFETY: `Rf_mkCharLenCE` copies that many bytes, and returns a CHARSXP.
    unsafe { Ok(Sexp::from_word(guarded(ffi::Rf_mkCharLenCE, arguments)?)) }
}

pub fn string(text: &str) -> Result<Owned> {
    strings([text])
}

pub fn strings(
    texts: impl IntoIterator<Item: AsRef<str>, IntoIter: ExactSizeIterator>,
) -> Result<Owned> {
    strings_with_na(texts.into_iter().map(Some))
}

/// A character vector with `NA` for each `None`.
pub fn strings_with_na<S: AsRef<str>>(
    texts: impl IntoIterator<Item = Option<S>, IntoIter: ExactSizeIterator>,
) -> Result<Owned> {
    let texts = texts.into_iter();
    let vector = allocate(SexpType::STRSXP, texts.len())?.own();
    for (index, text) in (0..texts.len()).zip(texts) {
        let element = text.map_or(Ok(ffi::R_NaString), |text| characters(text.as_ref()))?;
        // SAFETY: The index is inside the vector, and the element is a CHARSXP.
        unsafe { ffi::SET_STRING_ELT(*vector, index as isize, element) };
    }
    Ok(vector)
}

/// Symbols are never collected.
pub fn symbol(name: &str) -> Result<Sexp> {
    limits::NAME_BYTES.check(name.len())?;
    let name = characters(name)?.own();
    // SAFETY: `Rf_installTrChar` takes a CHARSXP, and returns a symbol.
    unsafe {
        Ok(Sexp::from_word(guarded(
            ffi::Rf_installTrChar,
            [name.word()],
        )?))
    }
}

/// The symbol of a fixed name, looked up once.
#[macro_export]
macro_rules! symbol {
    ($name:literal) => {{
        static SYMBOL: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
        $crate::r::remembered(&SYMBOL, || $crate::r::symbol($name))
    }};
}

/// The value that `make` gave the first time, which must be one that is never collected.
#[doc(hidden)]
#[inline]
pub fn remembered(
    memory: &std::sync::atomic::AtomicUsize,
    make: impl FnOnce() -> Result<Sexp>,
) -> Result<Sexp> {
    use std::sync::atomic::Ordering::Relaxed;
    match memory.load(Relaxed) {
        0 => make().inspect(|value| memory.store(value.word(), Relaxed)),
        // SAFETY: The value is never collected.
        word => Ok(unsafe { Sexp::from_word(word) }),
    }
}

pub fn list(
    items: impl IntoIterator<Item: AsRef<Sexp>, IntoIter: ExactSizeIterator>,
) -> Result<Owned> {
    try_list(items.into_iter().map(Ok))
}

/// A list whose items are made one by one, so each needs no protection of its own.
pub fn try_list<T: AsRef<Sexp>>(
    items: impl IntoIterator<Item = Result<T>, IntoIter: ExactSizeIterator>,
) -> Result<Owned> {
    let items = items.into_iter();
    let list = allocate(SexpType::VECSXP, items.len())?.own();
    for (index, item) in (0..items.len()).zip(items) {
        // SAFETY: The index is inside the list.
        unsafe { ffi::SET_VECTOR_ELT(*list, index as isize, *item?.as_ref()) };
    }
    Ok(list)
}

/// A copy of a list and its attributes, with one item replaced.
pub fn with_item(list: Sexp, index: usize, item: Sexp) -> Result<Owned> {
    assert!(index < list.items().len());
    // SAFETY: `Rf_shallow_duplicate` takes a value and returns a new one, which has that index.
    unsafe {
        let copy = Sexp::from_word(guarded(ffi::Rf_shallow_duplicate, [list.word()])?).own();
        ffi::SET_VECTOR_ELT(*copy, index as isize, item);
        Ok(copy)
    }
}

/// A named list.
pub fn record<'a>(fields: impl IntoIterator<Item = (&'a str, Owned)>) -> Result<Owned> {
    let (names, values): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
    let record = list(values)?;
    set_attribute(*record, ffi::R_NamesSymbol, *strings(names)?)?;
    Ok(record)
}

/// The columns have the same length.
pub fn data_frame<'a>(columns: impl IntoIterator<Item = (&'a str, Owned)>) -> Result<Owned> {
    let frame = record(columns)?;
    let rows = frame.item(0).map_or(0, Sexp::length) as i32;
    set_attribute(*frame, ffi::R_RowNamesSymbol, *vector([NA_INTEGER, -rows])?)?;
    set_class(*frame, &["data.frame"])?;
    Ok(frame)
}

/// Changes `target` in place, so it must be a value that was just made.
pub fn set_attribute(target: Sexp, name: Sexp, value: Sexp) -> Result<()> {
    // SAFETY: `Rf_setAttrib` takes three values.
    unsafe {
        guarded(
            ffi::Rf_setAttrib,
            [target.word(), name.word(), value.word()],
        )
        .map(drop)
    }
}

pub fn set_class(target: Sexp, classes: &[&str]) -> Result<()> {
    set_attribute(target, ffi::R_ClassSymbol, *strings(classes)?)
}

/// The call `function(arguments...)`, unevaluated.
pub fn language(function: Sexp, arguments: &[Sexp]) -> Result<Owned> {
    let mut cells = Sexp::null();
    // SAFETY: `Rf_cons` and `Rf_lcons` take two values, protect them, and return a new cell.
    unsafe {
        for argument in arguments.iter().rev() {
            cells = Sexp::from_word(guarded(ffi::Rf_cons, [argument.word(), cells.word()])?);
        }
        Ok(Sexp::from_word(guarded(ffi::Rf_lcons, [function.word(), cells.word()])?).own())
    }
}
