//! An algorithm's view of a value, whether that is a scalar, a range or an object.

use std::borrow::Cow;

use super::job::{Decline, Outcome, ensure};
use crate::r::{NA_INTEGER, Sexp, ffi, layout};
use crate::run::{MOST_TO_EXPAND, Slot, heap};
use crate::types::{Element, Ty};

/// In an ALTREP vector of more elements, R's shortcuts repay a call into R.
pub const LONG_ALTREP: usize = 200;

/// One of the values in the run's `spill`. It and its slices last until the algorithm returns.
#[derive(Clone, Copy)]
pub struct Operand {
    slot: &'static Slot,
    ty: Ty,
}

impl Operand {
    #[inline]
    pub(super) fn new(slot: &'static Slot) -> Self {
        let ty = slot.ty().unwrap_or(Ty::Null);
        Self { slot, ty }
    }

    /// Whether it is anything but NULL, which stands for an argument that was left out.
    pub fn is_given(self) -> bool {
        self.ty != Ty::Null
    }

    /// The word that was passed for one that is no value of R's, such as an address.
    pub fn word(self) -> u64 {
        self.slot.bits
    }

    pub fn element(self) -> Element {
        self.ty.element().unwrap_or(Element::Logical)
    }

    #[inline]
    pub fn length(self) -> usize {
        match self.ty {
            Ty::Scalar { .. } => 1,
            Ty::Range { .. } => (self.slot.bits >> 32) as usize,
            Ty::Vector(..) => self.slot.object().length(),
            _ => 0,
        }
    }

    /// The elements, which are `T`s. It is empty for a range.
    #[inline]
    pub fn stored<T: crate::r::Stored>(self) -> &'static [T] {
        match self.ty {
            Ty::Scalar { .. } => {
                assert!(size_of::<T>() <= 8);
                let padding = usize::from(cfg!(target_endian = "big")) * (8 - size_of::<T>());
                // SAFETY: The word holds a `T` in its low bytes.
                let element = unsafe { &*(&raw const self.slot.bits).byte_add(padding).cast() };
                std::slice::from_ref(element)
            }
            Ty::Vector(..) => self.slot.object().slice(),
            _ => &[],
        }
    }

    /// The first element and the step, if it is a range.
    pub fn as_range(self) -> Option<(i32, i32)> {
        let Ty::Range { ascending } = self.ty else {
            return None;
        };
        Some((self.slot.bits as i32, if ascending { 1 } else { -1 }))
    }

    /// The elements of a logical or integer operand.
    #[inline]
    pub fn integers(self) -> Outcome<Cow<'static, [i32]>> {
        ensure(self.element() <= Element::Integer)?;
        let Some((first, step)) = self.as_range() else {
            return Ok(self.stored().into());
        };
        ensure(self.length() <= MOST_TO_EXPAND)?;
        Ok((0..self.length() as i32)
            .map(|i| first + step * i)
            .collect())
    }

    /// The same, where none is NA.
    pub fn known_integers(self) -> Outcome<Cow<'static, [i32]>> {
        let integers = self.integers()?;
        ensure(!integers.contains(&NA_INTEGER))?;
        Ok(integers)
    }

    /// The elements of any numeric operand.
    #[inline]
    pub fn doubles(self) -> Outcome<Cow<'static, [f64]>> {
        match self.element() {
            Element::Double => Ok(self.stored().into()),
            _ => Ok(self.integers()?.iter().map(|&i| heap::widen(i)).collect()),
        }
    }

    /// The same, where none is missing, infinite or nearly so.
    #[inline]
    pub fn finite(self) -> Outcome<Cow<'static, [f64]>> {
        let doubles = self.doubles()?;
        ensure(doubles.iter().fold(true, |all, x| all & (x.abs() < 1e300)))?;
        Ok(doubles)
    }

    pub fn strings(self) -> Outcome<&'static [Sexp]> {
        ensure(self.element() == Element::String)?;
        Ok(self.stored())
    }

    /// A single finite number that is not a logical.
    #[inline]
    pub fn number(self) -> Outcome<f64> {
        ensure(self.length() == 1)?;
        let number = match self.element() {
            Element::Double => self.stored()[0],
            Element::Integer => heap::widen(self.integers()?[0]),
            _ => f64::NAN,
        };
        ensure(number.is_finite())?;
        Ok(number)
    }

    /// A single whole number that is not negative, and fits an integer.
    #[inline]
    pub fn count(self) -> Outcome<usize> {
        whole(self.number()?)
    }

    #[inline]
    pub fn count_or(self, default: usize) -> Outcome<usize> {
        if self.is_given() {
            self.count()
        } else {
            Ok(default)
        }
    }

    /// TRUE or FALSE, and FALSE if it was left out.
    pub fn flag(self) -> Outcome<bool> {
        match self.ty {
            Ty::Null => Ok(false),
            Ty::LOGICAL if self.slot.bits <= 1 => Ok(self.slot.bits == 1),
            _ => Err(Decline::Unusual),
        }
    }

    #[inline]
    pub fn names(self) -> Option<&'static [Sexp]> {
        match self.ty {
            Ty::Scalar { named: true, .. } => {
                // SAFETY: The word is the name's address.
                let name = unsafe { &*(&raw const self.slot.object).cast() };
                Some(std::slice::from_ref(name))
            }
            Ty::Vector(_, shape) if shape.has_names() => Some(self.slot.object().names().items()),
            _ => None,
        }
    }

    /// The vector that holds its names, if that is an ordinary one.
    pub fn names_object(self) -> Option<Sexp> {
        let is_named = matches!(self.ty, Ty::Vector(_, shape) if shape.has_names());
        let names = is_named.then(|| self.slot.object().names());
        names.filter(|names| names.attributes().is_null() && !names.has(layout::ALTREP))
    }

    /// Whether it would be an ALTREP object in R.
    pub fn is_altrep(self) -> bool {
        match self.ty {
            Ty::Vector(..) => self.slot.object().has(layout::ALTREP),
            _ => self.as_range().is_some(),
        }
    }

    pub fn is_matrix(self) -> bool {
        matches!(self.ty, Ty::Vector(_, shape) if shape.rank == 2)
    }

    /// A matrix's rows and columns. A vector is taken for one column.
    #[inline]
    pub fn extents(self) -> Outcome<[usize; 2]> {
        if !self.is_matrix() {
            ensure(self.length() <= i32::MAX as usize)?;
            return Ok([self.length(), 1]);
        }
        let dim = self.slot.object().attribute(ffi::R_DimSymbol);
        ensure(dim.attributes().is_null())?;
        Ok([0, 1].map(|axis| dim.slice::<i32>()[axis] as usize))
    }

    /// Those of a matrix or an array.
    pub fn all_extents(self) -> smallvec::SmallVec<[usize; 4]> {
        let extents = self
            .slot
            .object()
            .attribute(ffi::R_DimSymbol)
            .slice::<i32>();
        extents.iter().map(|&extent| extent as usize).collect()
    }

    /// A matrix's row and column names, each of which may be NULL.
    #[inline]
    pub fn labels(self) -> Outcome<[Sexp; 2]> {
        if !matches!(self.ty, Ty::Vector(_, shape) if shape.rank == 2 && shape.labelled) {
            return Ok([Sexp::null(); 2]);
        }
        let list = self.slot.object().attribute(ffi::R_DimNamesSymbol);
        let labels = [list.items()[0], list.items()[1]];
        let is_bare = |object: &Sexp| object.attributes().is_null();
        ensure(is_bare(&list) && labels.iter().all(is_bare) && labels != [Sexp::null(); 2])?;
        Ok(labels)
    }
}

pub fn has_nan(values: &[f64]) -> bool {
    bulk::any(values, f64::is_nan)
}

/// An index into an operand that is used again and again. It seldom needs the division.
#[inline]
pub fn recycled(index: usize, length: usize) -> usize {
    match length {
        0 | 1 => 0,
        _ if index < length => index,
        _ => index % length,
    }
}

/// A number as a count, if it is whole, is not negative and fits an integer.
#[inline]
pub fn whole(number: f64) -> Outcome<usize> {
    let count = number as i32;
    ensure(count >= 0 && f64::from(count) == number)?;
    Ok(count as usize)
}
