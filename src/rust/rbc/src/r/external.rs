//! Rust values that R's collector owns.

use std::any::Any;

use diagnostic::Result;

use super::{Owned, Sexp, SexpType, ffi, guarded, shield};

/// An external pointer to `value`, which is dropped when R collects the pointer. The pointer keeps
/// the R value `kept` alive, and serialises with it but without `value`.
pub fn external<T: 'static>(value: T, kept: Sexp) -> Result<Owned> {
    let arguments = [0, tag()?.word(), kept.word()];
    // SAFETY: `R_MakeExternalPtr` takes an address and two values, and returns a new value.
    let pointer = unsafe { Sexp::from_word(guarded(ffi::R_MakeExternalPtr, arguments)?).own() };
    pointer.refill(value)?;
    Ok(pointer)
}

impl Sexp {
    /// The value behind an [`external`], if it is a `T`. There is none after serialisation.
    #[inline]
    pub fn external<T: 'static>(&self) -> Option<&T> {
        if !self.is_ours() {
            return None;
        }
        // SAFETY: A pointer with our tag is null or holds a `Box<dyn Any>` until it is collected.
        unsafe {
            ffi::R_ExternalPtrAddr(*self)
                .cast::<Box<dyn Any>>()
                .as_ref()?
                .downcast_ref()
        }
    }

    /// The R value that an [`external`] keeps alive.
    pub fn kept(self) -> Option<Sexp> {
        // SAFETY: This is an external pointer.
        self.is_ours()
            .then(|| unsafe { ffi::R_ExternalPtrProtected(self) })
    }

    /// Gives a value to an [`external`] that has none, as after serialisation, and says whether it
    /// was such a pointer.
    pub fn refill<T: 'static>(self, value: T) -> Result<bool> {
        // SAFETY: This is one of our pointers, and nothing borrows from an empty one.
        unsafe {
            if !self.is_ours() || !ffi::R_ExternalPtrAddr(self).is_null() {
                return Ok(false);
            }
            guarded(
                ffi::R_RegisterCFinalizerEx,
                [self.word(), finalise as *const () as usize, 0],
            )?;
            let boxed: Box<Box<dyn Any>> = Box::new(Box::new(value));
            ffi::R_SetExternalPtrAddr(self, Box::into_raw(boxed).cast());
        }
        Ok(true)
    }

    #[inline]
    fn is_ours(self) -> bool {
        // SAFETY: The tag is read only from an external pointer.
        self.kind() == SexpType::EXTPTRSXP && tag() == Ok(unsafe { ffi::R_ExternalPtrTag(self) })
    }
}

#[inline]
fn tag() -> Result<Sexp> {
    crate::symbol!("rbc")
}

extern "C" fn finalise(pointer: Sexp) {
    // A finaliser has nobody to report to.
    let _ = shield(|| {
        // SAFETY: R calls this once the pointer is unreachable, and `refill` made the box.
        unsafe {
            let address = ffi::R_ExternalPtrAddr(pointer).cast::<Box<dyn Any>>();
            ffi::R_ClearExternalPtr(pointer);
            if !address.is_null() {
                drop(Box::from_raw(address));
            }
        }
        Ok(())
    });
}
