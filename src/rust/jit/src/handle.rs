//! The external pointer by which an entry or a hook names its code. It holds what a new process needs
//! to start again: the original bytecode, the formal arguments, the name and the settings.

use crate::code::Unit;
use crate::family::Family;
use crate::r::{self, Attempt, Protected, Sexp, ffi, kind};

/// The version of what a handle holds. One of another version is refused.
const FORMAT: i32 = 1;

/// The bits of a record's second setting.
const STRICT: i32 = 1;
const ASKED_FOR: i32 = 2;

pub fn of(unit: &'static Unit) -> Attempt<Sexp> {
    if let Some(&handle) = unit.handle.get() {
        return Ok(handle);
    }
    let (family, address) = (unit.family, std::ptr::from_ref(unit).cast());
    let record = record(
        unit.bytecode,
        unit.formals,
        &unit.name.borrow(),
        family.is_strict,
    )?;
    let handle = family.keep(r::external_pointer(address, family.anchor, *record)?)?;
    Ok(*unit.handle.get_or_init(|| handle))
}

pub fn without_unit(body: Sexp, formals: Option<Sexp>) -> Attempt<Protected> {
    let record = record(body, formals, "", false)?;
    r::external_pointer(std::ptr::null(), Sexp::null(), *record).map(Protected::new)
}

fn record(
    bytecode: Sexp,
    formals: Option<Sexp>,
    name: &str,
    is_strict: bool,
) -> Attempt<Protected> {
    let settings = [FORMAT, is_strict.into(), formals.is_some().into()];
    let settings = Protected::new(r::vector(kind::INTEGER, &settings)?);
    let name = Protected::new(r::vector(kind::RAW, name.as_bytes())?);
    let formals = formals.unwrap_or_else(Sexp::null);
    r::collect(kind::LIST, &[bytecode, formals, *name, *settings]).map(Protected::new)
}

/// What a handle holds.
pub struct Record {
    pub bytecode: Sexp,
    pub formals: Option<Sexp>,
    name: Sexp,
    is_strict: bool,
    /// Whether the user named this function, which other entries have only been reached from.
    pub is_asked_for: bool,
}

impl Record {
    /// Gives a copy of a saved function the formal arguments of the first copy, by which the VM and
    /// native code know it.
    #[inline]
    pub fn share_formals(&self, closure: Sexp, unit: &Unit) -> Attempt<()> {
        let (Some(own), Some(shared)) = (self.formals, unit.formals) else {
            return Ok(());
        };
        if closure.formals() == shared {
            return Ok(());
        }
        if r::session()
            .call("is_same_code", &[closure.formals(), own])?
            .slice::<i32>()
            == [1]
        {
            closure.set_car(shared);
        }
        Ok(())
    }
}

pub fn note_asked_for(entry: Sexp) {
    if let Some(handle) = handle_in(entry) {
        handle.cdr().items()[3].slice_mut::<i32>()[1] |= ASKED_FOR;
    }
}

/// `None` if it was saved by another version, or is damaged.
#[inline]
pub fn read(handle: Sexp) -> Option<Record> {
    let &[bytecode, formals, name, settings] = is_handle(handle).then(|| handle.cdr().items())?
    else {
        return None;
    };
    let is_whole =
        [bytecode, name, settings].map(Sexp::kind) == [kind::BYTECODE, kind::RAW, kind::INTEGER];
    let &[FORMAT, flags, is_function] = is_whole.then(|| settings.slice())? else {
        return None;
    };
    Some(Record {
        bytecode,
        formals: (is_function != 0).then_some(formals),
        name,
        is_strict: flags & STRICT != 0,
        is_asked_for: flags & ASKED_FOR != 0,
    })
}

/// The code that an entry was made from. Other code is its own original.
pub fn original(code: Sexp) -> Sexp {
    handle_in(code).map_or(code, |handle| handle.cdr().items()[0])
}

/// The handle among the constants of an entry.
pub fn handle_in(code: Sexp) -> Option<Sexp> {
    let constants = (code.kind() == kind::BYTECODE).then(|| code.cdr().items())?;
    constants
        .get(1)
        .copied()
        .filter(|&handle| is_handle(handle))
}

/// Whether it is bytecode with hooks, which works on the stack of R's own VM. Its first flag follows
/// its handle.
pub fn has_hooks(code: Sexp) -> bool {
    let is_flag =
        |constant: &Sexp| constant.kind() == kind::LOGICAL && !constant.attributes().is_null();
    handle_in(code).is_some() && code.cdr().items().get(2).is_some_and(is_flag)
}

fn is_handle(handle: Sexp) -> bool {
    let is_record = |saved: Sexp| saved.kind() == kind::LIST && saved.length() == 4;
    handle.kind() == kind::POINTER && is_record(handle.cdr())
}

/// Whether it should have a unit, and [`unit_of`] has not been able to give it one.
pub fn is_damaged(handle: Sexp) -> bool {
    handle.kind() != kind::POINTER || handle.tag().kind() == kind::POINTER && handle.payload() == 0
}

/// `None` if the handle has no unit, or cannot be read.
#[inline]
pub fn unit_of(handle: Sexp) -> Attempt<Option<&'static Unit>> {
    if handle.kind() != kind::POINTER || handle.tag().kind() != kind::POINTER {
        return Ok(None);
    }
    let unit = handle.payload() as *const Unit;
    if unit.is_null() || handle.tag().payload() == 0 {
        return revive(handle);
    }
    // SAFETY: The address is that of a unit whose family has not been freed.
    Ok(Some(unsafe { &*unit }))
}

#[cold]
fn revive(handle: Sexp) -> Attempt<Option<&'static Unit>> {
    let Some(Record {
        bytecode,
        formals,
        name,
        is_strict,
        ..
    }) = read(handle)
    else {
        return Ok(None);
    };
    let mut kept_anchor = None;
    let unit = crate::reuse::saved(handle.cdr(), || {
        let (family, anchor) = Family::new(is_strict, None)?;
        kept_anchor = Some(anchor);
        let name = String::from_utf8_lossy(name.bytes());
        match formals {
            Some(formals) => family.body(bytecode, formals, &name),
            None => family.code(bytecode, &name),
        }
    })?;
    if let Some(unit) = unit {
        // SAFETY: The handle is an external pointer.
        unsafe {
            ffi::R_SetExternalPtrTag(handle, unit.family.anchor);
            ffi::R_SetExternalPtrAddr(handle, std::ptr::from_ref(unit).cast_mut().cast());
        }
    }
    Ok(unit)
}
