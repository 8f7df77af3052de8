//! Making objects and evaluating code. Results are not protected; arguments are, while these run.

use std::ffi::CString;

use super::{Attempt, Protected, Sexp, ffi, guarded, kind};

pub fn eval(code: Sexp, environment: Sexp) -> Attempt<Sexp> {
    // SAFETY: It runs guarded.
    guarded(|| unsafe { ffi::Rf_eval(code, environment) })
}

/// Whether the last evaluation's result would print.
pub fn is_visible() -> bool {
    // SAFETY: R has one thread.
    unsafe { ffi::R_Visible != 0 }
}

pub fn allocate(kind: u32, length: usize) -> Attempt<Sexp> {
    // SAFETY: It runs guarded.
    guarded(|| unsafe { ffi::Rf_allocVector(kind, length as isize) })
}

/// A vector of numbers, where `T` is what that kind holds.
pub fn vector<T: Copy>(kind: u32, elements: &[T]) -> Attempt<Sexp> {
    let vector = allocate(kind, elements.len())?;
    vector.slice_mut().copy_from_slice(elements);
    Ok(vector)
}

/// A list or a character vector of objects that the caller protects.
pub fn collect(kind: u32, items: &[Sexp]) -> Attempt<Sexp> {
    let list = allocate(kind, items.len())?;
    for (index, &item) in items.iter().enumerate() {
        list.set_item(index, item);
    }
    Ok(list)
}

pub fn symbol(name: &str) -> Attempt<Sexp> {
    let name = CString::new(name).unwrap_or_default();
    // SAFETY: It runs guarded.
    guarded(|| unsafe { ffi::Rf_install(name.as_ptr()) })
}

pub fn cons(head: Sexp, tail: Sexp) -> Attempt<Sexp> {
    // SAFETY: It runs guarded.
    guarded(|| unsafe { ffi::Rf_cons(head, tail) })
}

pub fn language(function: Sexp, arguments: Sexp) -> Attempt<Sexp> {
    cell_of_kind(kind::CALL, function, arguments)
}

pub fn cell_of_kind(kind: u32, head: Sexp, tail: Sexp) -> Attempt<Sexp> {
    let cell = cons(head, tail)?;
    cell.set_kind(kind);
    Ok(cell)
}

pub fn closure(formals: Sexp, body: Sexp, environment: Sexp) -> Attempt<Sexp> {
    let closure = cell_of_kind(kind::CLOSURE, formals, body)?;
    closure.set_tag(environment);
    Ok(closure)
}

/// A closure that differs from `original` only in its code.
pub fn with_body(original: Sexp, body: Sexp) -> Attempt<Sexp> {
    // SAFETY: It runs guarded, and protects the body while it copies.
    let copy = guarded(|| unsafe {
        ffi::Rf_protect(body);
        let copy = ffi::Rf_shallow_duplicate(original);
        ffi::Rf_unprotect(1);
        copy
    })?;
    copy.set_cdr(body);
    Ok(copy)
}

pub fn set_attribute(target: Sexp, name: Sexp, value: Sexp) -> Attempt<()> {
    // SAFETY: It runs guarded, and R protects the target and the value.
    guarded(|| _ = unsafe { ffi::Rf_setAttrib(target, name, value) })
}

pub fn copy_attributes(to: Sexp, from: Sexp) -> Attempt<()> {
    if from.attributes().is_null() {
        return Ok(());
    }
    // SAFETY: It runs guarded, and protects the target while it copies.
    guarded(|| unsafe {
        ffi::SHALLOW_DUPLICATE_ATTRIB(ffi::Rf_protect(to), from);
        ffi::Rf_unprotect(1);
    })
}

pub fn define(name: Sexp, value: Sexp, environment: Sexp) -> Attempt<()> {
    // SAFETY: It runs guarded, and protects the value while R makes a binding.
    guarded(|| unsafe {
        ffi::Rf_defineVar(name, ffi::Rf_protect(value), environment);
        ffi::Rf_unprotect(1);
    })
}

/// Keeps any number of objects alive for as long as its list is.
pub struct Keeper(Sexp);

impl Keeper {
    /// The keeper, and the list that the caller must protect.
    pub fn new() -> Attempt<(Self, Protected)> {
        let list = cons(Sexp::null(), Sexp::null())?;
        Ok((Self(list), Protected::new(list)))
    }

    pub fn keep(&self, value: Sexp) -> Attempt<Sexp> {
        self.0.set_cdr(cons(value, self.0.cdr())?);
        Ok(value)
    }
}

/// R's shared TRUE or FALSE.
pub fn logical(truth: bool) -> Sexp {
    ffi::Rf_ScalarLogical(truth.into())
}
