//! Which of R's numbers each of a script's types holds exactly.

use diagnostic::Result;
use machine::Type;
use machine::ops::c::Word;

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

/// The word of a number of the type `ty`, if R's has no class and is there to be read.
#[inline(always)]
pub fn plain_word(value: Sexp, ty: Type) -> Option<u64> {
    // A jump through a table would cost the commonest case as much as reading it does.
    if ty == Type::Double
        && let Some(double) = value.plain_scalar()
    {
        return f64::from_double(double).map(Word::to_word);
    }
    converted_word(value, ty)
}

fn converted_word(value: Sexp, ty: Type) -> Option<u64> {
    #[inline]
    fn read<T: Number + Word>(value: Sexp) -> Option<u64> {
        let number = match value.plain_scalar() {
            Some(double) => T::from_double(double),
            None if let Some(integer) = value.plain_scalar() => T::from_integer(integer),
            None => T::from_logical(value.plain_scalar()?),
        };
        number.map(T::to_word)
    }
    match ty {
        Type::Double => read::<f64>(value),
        Type::Int => read::<i32>(value),
        Type::Bool => read::<bool>(value),
        Type::Long => read::<i64>(value),
        Type::Float => read::<f32>(value),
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
