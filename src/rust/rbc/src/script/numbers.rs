//! Which of R's numbers each of a script's types holds exactly.

use diagnostic::Result;
use machine::{Scalar, Type};

use super::misfit::MOST_EXACT;
use crate::r::{Logical, NA_INTEGER, Sexp, SexpType};

/// A script's number or `bool`, and the R values that it holds exactly.
pub trait Number: Copy + 'static {
    fn from_double(_: f64) -> Option<Self>;

    fn from_logical(_: Logical) -> Option<Self> {
        None
    }

    fn from_integer(value: i32) -> Option<Self> {
        Self::from_double(Some(value).filter(|&value| value != NA_INTEGER)?.into())
    }
}

#[inline]
pub fn number<T: Number>(value: Sexp) -> Result<Option<T>> {
    Ok(match value.kind() {
        SexpType::REALSXP => value.scalar()?.and_then(T::from_double),
        SexpType::INTSXP => value.scalar()?.and_then(T::from_integer),
        _ => value.scalar()?.and_then(T::from_logical),
    })
}

/// The same for a number of the type `ty`, if R's has no class and is there to be read.
#[inline]
pub fn plain_number(value: Sexp, ty: Type) -> Option<Scalar> {
    #[inline]
    fn read<T: Number>(value: Sexp) -> Option<T> {
        match value.kind() {
            SexpType::REALSXP => T::from_double(value.plain_scalar()?),
            SexpType::INTSXP => T::from_integer(value.plain_scalar()?),
            _ => T::from_logical(value.plain_scalar()?),
        }
    }
    match ty {
        Type::Bool => read(value).map(Scalar::Bool),
        Type::Int => read(value).map(Scalar::Int),
        Type::Long => read(value).map(Scalar::Long),
        Type::Float => read(value).map(Scalar::Float),
        Type::Double => read(value).map(Scalar::Double),
        _ => None,
    }
}

impl Number for bool {
    fn from_double(_: f64) -> Option<Self> {
        None
    }

    fn from_logical(Logical(value): Logical) -> Option<Self> {
        (value != NA_INTEGER).then_some(value != 0)
    }
}

impl Number for i32 {
    fn from_double(value: f64) -> Option<Self> {
        Some(value as i32).filter(|&whole| f64::from(whole) == value)
    }
}

impl Number for i64 {
    fn from_double(value: f64) -> Option<Self> {
        Some(value as i64)
            .filter(|&whole| whole as f64 == value && whole.unsigned_abs() <= MOST_EXACT as u64)
    }
}

impl Number for f32 {
    /// It rounds, as it would in C, but does not overflow.
    fn from_double(value: f64) -> Option<Self> {
        Some(value as f32)
            .filter(|rounded| rounded.is_finite() == value.is_finite() && !is_na(value))
    }
}

impl Number for f64 {
    fn from_double(value: f64) -> Option<Self> {
        (!is_na(value)).then_some(value)
    }
}

/// R's `NA` is the NaN whose low half is 1954.
#[inline]
pub fn is_na(value: f64) -> bool {
    value.is_nan() & (value.to_bits() as u32 == 1954)
}
