//! Making objects and evaluating code. Results are not protected; arguments are, while these run.

use std::ffi::CString;

use super::{Attempt, Protected, Sexp, ffi, guarded, kind};

pub fn eval(code: Sexp, environment: Sexp) -> Attempt<Sexp> {
    if super::is_drawing() {
        keeping(code, || keeping(environment, super::settle_generator))?;
    }
    // SAFETY: It takes two objects.
    unsafe { guarded(ffi::Rf_eval, [code.word(), environment.word()]) }
}

/// Whether the last evaluation's result would print.
pub fn is_visible() -> bool {
    // SAFETY: R has one thread.
    unsafe { ffi::R_Visible != 0 }
}

#[inline(always)]
pub fn set_visible(is_visible: bool) {
    // SAFETY: R has one thread.
    unsafe { ffi::R_Visible = is_visible.into() }
}

pub fn allocate(kind: u32, length: usize) -> Attempt<Sexp> {
    // SAFETY: It takes a kind and a length.
    unsafe { guarded(ffi::Rf_allocVector, [kind.into(), length as u64]) }
}

/// A vector of numbers, where `T` is what that kind holds.
pub fn vector<T: super::Number>(kind: u32, elements: &[T]) -> Attempt<Sexp> {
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
    // SAFETY: It takes a C string.
    unsafe { guarded(ffi::Rf_install, [name.as_ptr() as u64]) }
}

/// The symbol that stands for an element of `...`: `..1` for index 0.
pub fn dot(index: usize) -> Attempt<Sexp> {
    symbol(&format!("..{}", index + 1))
}

pub fn cons(head: Sexp, tail: Sexp) -> Attempt<Sexp> {
    // SAFETY: It takes two objects.
    unsafe { guarded(ffi::Rf_cons, [head.word(), tail.word()]) }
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
    // SAFETY: It takes an object.
    let copy = keeping(body, || unsafe {
        guarded(ffi::Rf_shallow_duplicate, [original.word()])
    })?;
    copy.set_cdr(body);
    Ok(copy)
}

pub fn external_pointer(address: *const (), tag: Sexp, kept: Sexp) -> Attempt<Sexp> {
    let arguments = [address as u64, tag.word(), kept.word()];
    // SAFETY: It takes an address and two objects.
    unsafe { guarded(ffi::R_MakeExternalPtr, arguments) }
}

pub fn set_attribute(target: Sexp, name: Sexp, value: Sexp) -> Attempt<()> {
    // SAFETY: It takes three objects, and protects the target and the value.
    unsafe { guarded(ffi::Rf_setAttrib, [target, name, value].map(Sexp::word)) }.map(drop)
}

pub fn copy_attributes(to: Sexp, from: Sexp) -> Attempt<()> {
    if from.attributes().is_null() {
        return Ok(());
    }
    let arguments = [to.word(), from.word()];
    // SAFETY: It takes two objects.
    let copy = || unsafe { guarded(ffi::SHALLOW_DUPLICATE_ATTRIB, arguments) };
    keeping(to, copy).map(drop)
}

pub fn define(name: Sexp, value: Sexp, environment: Sexp) -> Attempt<()> {
    let arguments = [name, value, environment].map(Sexp::word);
    // SAFETY: It takes a symbol, a value and an environment.
    keeping(value, || unsafe { guarded(ffi::Rf_defineVar, arguments) }).map(drop)
}

pub fn remove(name: Sexp, environment: Sexp) -> Attempt<()> {
    // SAFETY: It takes a symbol and an environment.
    unsafe { guarded(ffi::R_removeVarFromFrame, [name.word(), environment.word()]) }.map(drop)
}

/// Runs `body` with `object` on R's stack of protected objects, which is cheaper than [`Protected`].
fn keeping<T>(object: Sexp, body: impl FnOnce() -> T) -> T {
    // SAFETY: The two calls pair up, since a guarded call leaves that stack as it found it.
    unsafe {
        ffi::Rf_protect(object);
        let result = body();
        ffi::Rf_unprotect(1);
        result
    }
}

/// Keeps any number of objects alive for as long as its list is.
#[derive(Clone, Copy)]
pub struct Keeper(Sexp);

impl Keeper {
    /// The keeper, and the list that the caller must protect.
    pub fn new() -> Attempt<(Self, Protected)> {
        let list = cons(Sexp::null(), Sexp::null())?;
        Ok((Self(list), Protected::new(list)))
    }

    /// A keeper that lasts as long as `key`, which the caller protects, and is not saved with it. R
    /// then gives the key to `finalizer`.
    pub fn tied_to(key: Sexp, finalizer: extern "C" fn(Sexp)) -> Attempt<Self> {
        let list = cons(Sexp::null(), Sexp::null())?;
        // R copies a value that is referred to, so the list goes in a fresh cell.
        let arguments = [
            key.word(),
            cons(list, Sexp::null())?.word(),
            finalizer as *const () as u64,
            0,
        ];
        super::note_users_code();
        // SAFETY: It takes a key, a value that it protects, a finalizer and a flag.
        unsafe { guarded(ffi::R_MakeWeakRefC, arguments) }.map(|_| Self(list))
    }

    pub fn list(self) -> Sexp {
        self.0
    }

    pub fn keep(&self, value: Sexp) -> Attempt<Sexp> {
        self.0.set_cdr(cons(value, self.0.cdr())?);
        Ok(value)
    }
}

/// Refers to an environment and a value, and lets both go once nothing else refers to the environment.
#[derive(Clone, Copy, PartialEq)]
pub struct Weak(Sexp);

impl Weak {
    /// The caller protects both, and `keep` protects the reference.
    pub fn new(
        environment: Sexp,
        value: Sexp,
        keep: impl FnOnce(Sexp) -> Attempt<Sexp>,
    ) -> Attempt<Self> {
        // R copies a value that is referred to, so it goes in a fresh cell.
        let cell = Protected::new(cons(value, Sexp::null())?);
        // R would keep a weak reference to one of these, and its value, for ever.
        if environment == environment.top_level()
            || environment == ffi::R_BaseEnv
            || environment == ffi::R_EmptyEnv
        {
            return keep(collect(kind::LIST, &[environment, *cell])?).map(Self);
        }
        let arguments = [environment.word(), cell.word(), Sexp::null().word(), 0];
        // SAFETY: It takes a key, a value, a finalizer and a flag.
        keep(unsafe { guarded(ffi::R_MakeWeakRef, arguments) }?).map(Self)
    }

    /// The environment and the value. They last at least until finalizers next run.
    pub fn get(self) -> Option<(Sexp, Sexp)> {
        let &[environment, cell, ..] = self.0.items() else {
            return None;
        };
        (!environment.is_null()).then(|| (environment, cell.car()))
    }
}

/// R's shared TRUE or FALSE.
pub fn logical(truth: bool) -> Sexp {
    ffi::Rf_ScalarLogical(truth.into())
}
