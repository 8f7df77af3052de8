//! Operations on typed values: C's, with every case defined.
//!
//! Both operands have one type, shifts included. Integers wrap, a shift count is taken modulo the
//! width, and a float becomes an integer by truncating and saturating, with NaN giving 0.
//!
//! Each operation is written on words, which is how the machine holds a number: in the low bits of
//! a `u64`, with the rest ignored. `fold` applies it to constants, and gives `None` where the
//! instruction would be refused or would raise an error.

use std::cmp::Ordering;

use native::Condition;

use crate::{MathFunction, Scalar, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Neg,
    /// Logical on `bool`, bitwise on integers.
    Not,
    Abs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    /// `a < b ? a : b`
    Min,
    /// `a > b ? a : b`
    Max,
}

/// Gives a `bool`. Strings compare by their bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// A number that fits in a word.
pub trait Word: Copy {
    fn from_word(word: u64) -> Self;
    fn to_word(self) -> u64;
}

macro_rules! words {
    ($($ty:ty: |$word:ident| $from:expr, |$value:ident| $to:expr;)*) => {$(
        impl Word for $ty {
            #[inline(always)]
            fn from_word($word: u64) -> Self {
                $from
            }

            #[inline(always)]
            fn to_word(self) -> u64 {
                let $value = self;
                $to
            }
        }
    )*};
}

words! {
    bool: |word| word as u8 != 0, |value| value.into();
    i32: |word| word as i32, |value| value as u64;
    i64: |word| word as i64, |value| value as u64;
    f32: |word| f32::from_bits(word as u32), |value| value.to_bits().into();
    f64: |word| f64::from_bits(word), |value| value.to_bits();
}

impl Unary {
    pub fn accepts(self, ty: Type) -> bool {
        match self {
            Self::Neg | Self::Abs => ty.is_number(),
            Self::Not => ty.is_integer() || ty == Type::Bool,
        }
    }

    pub fn fold(self, a: &Scalar) -> Option<Scalar> {
        let ty = Some(a.ty()).filter(|&ty| self.accepts(ty))?;
        Scalar::from_word(ty, self.apply(ty, a.word()?))
    }

    #[inline(always)]
    pub(crate) fn apply(self, ty: Type, a: u64) -> u64 {
        match (self, ty) {
            (Self::Not, Type::Bool) => (!bool::from_word(a)).to_word(),
            (Self::Not, _) => !a,
            (Self::Neg, Type::Float) => (-f32::from_word(a)).to_word(),
            (Self::Neg, Type::Double) => (-f64::from_word(a)).to_word(),
            (Self::Neg, _) => a.wrapping_neg(),
            (Self::Abs, Type::Float) => f32::from_word(a).abs().to_word(),
            (Self::Abs, Type::Double) => f64::from_word(a).abs().to_word(),
            (Self::Abs, _) => integer(ty, a).wrapping_abs().to_word(),
        }
    }
}

impl Binary {
    pub fn accepts(self, ty: Type) -> bool {
        match self {
            Self::Add => ty.is_number() || ty == Type::String,
            Self::Sub | Self::Mul | Self::Div | Self::Min | Self::Max => ty.is_number(),
            Self::Rem | Self::Shl | Self::Shr => ty.is_integer(),
            Self::And | Self::Or | Self::Xor => ty.is_integer() || ty == Type::Bool,
        }
    }

    pub fn fold(self, a: &Scalar, b: &Scalar) -> Option<Scalar> {
        let ty = Some(a.ty()).filter(|&ty| ty == b.ty() && self.accepts(ty))?;
        match (a, b) {
            (Scalar::String(a), Scalar::String(b)) => {
                Some(Scalar::String([&**a, b].concat().into()))
            }
            _ => Scalar::from_word(ty, self.apply(ty, a.word()?, b.word()?)?),
        }
    }

    /// `None` for an integer divided by zero.
    #[inline(always)]
    pub(crate) fn apply(self, ty: Type, a: u64, b: u64) -> Option<u64> {
        macro_rules! on_integers {
            ($ty:ty) => {{
                let (a, b) = (<$ty>::from_word(a), <$ty>::from_word(b));
                let result = match self {
                    Self::Add => a.wrapping_add(b),
                    Self::Sub => a.wrapping_sub(b),
                    Self::Mul => a.wrapping_mul(b),
                    Self::Div | Self::Rem if b == 0 => return None,
                    Self::Div => a.wrapping_div(b),
                    Self::Rem => a.wrapping_rem(b),
                    Self::And => a & b,
                    Self::Or => a | b,
                    Self::Xor => a ^ b,
                    Self::Shl => a.wrapping_shl(b as u32),
                    Self::Shr => a.wrapping_shr(b as u32),
                    Self::Min => a.min(b),
                    Self::Max => a.max(b),
                };
                result.to_word()
            }};
        }
        macro_rules! on_floats {
            ($ty:ty) => {{
                let (a, b) = (<$ty>::from_word(a), <$ty>::from_word(b));
                let result = match self {
                    Self::Add => a + b,
                    Self::Sub => a - b,
                    Self::Mul => a * b,
                    Self::Div => a / b,
                    Self::Min if a < b => a,
                    Self::Max if a > b => a,
                    _ => b,
                };
                result.to_word()
            }};
        }
        Some(match ty {
            Type::Long => on_integers!(i64),
            Type::Float => on_floats!(f32),
            Type::Double => on_floats!(f64),
            _ => on_integers!(i32),
        })
    }
}

impl Compare {
    pub fn accepts(self, ty: Type) -> bool {
        match ty {
            Type::Object(_) => matches!(self, Self::Eq | Self::Ne),
            _ => ty.is_arithmetic() || ty == Type::String,
        }
    }

    pub fn fold(self, a: &Scalar, b: &Scalar) -> Option<bool> {
        match (a, b) {
            (Scalar::String(a), Scalar::String(b)) => Some(self.holds(Some(a.cmp(b)))),
            _ if a.ty() == b.ty() => Some(self.apply(a.ty(), a.word()?, b.word()?)),
            _ => None,
        }
    }

    #[inline(always)]
    pub(crate) fn apply(self, ty: Type, a: u64, b: u64) -> bool {
        self.holds(match ty {
            Type::Float => f32::from_word(a).partial_cmp(&f32::from_word(b)),
            Type::Double => f64::from_word(a).partial_cmp(&f64::from_word(b)),
            _ => Some(integer(ty, a).cmp(&integer(ty, b))),
        })
    }

    pub(crate) fn condition(self) -> Condition {
        match self {
            Self::Eq => Condition::Eq,
            Self::Ne => Condition::Ne,
            Self::Lt => Condition::Lt,
            Self::Le => Condition::Le,
            Self::Gt => Condition::Gt,
            Self::Ge => Condition::Ge,
        }
    }

    /// `order` is `None` if either operand is NaN.
    #[inline(always)]
    pub(crate) fn holds(self, order: Option<Ordering>) -> bool {
        match self {
            Self::Eq => order.is_some_and(Ordering::is_eq),
            Self::Ne => !order.is_some_and(Ordering::is_eq),
            Self::Lt => order.is_some_and(Ordering::is_lt),
            Self::Le => order.is_some_and(Ordering::is_le),
            Self::Gt => order.is_some_and(Ordering::is_gt),
            Self::Ge => order.is_some_and(Ordering::is_ge),
        }
    }
}

/// The `cast` instruction on a constant.
pub fn fold_cast(a: &Scalar, to: Type) -> Option<Scalar> {
    Scalar::from_word(to, cast(a.ty(), to, a.word()?))
}

/// The `c_math` instruction on constants.
pub fn fold_math(function: MathFunction, arguments: &[Scalar]) -> Option<Scalar> {
    let (x, y) = (arguments.first()?, arguments.last()?);
    let fits = arguments.len() == function.arity() && x.ty() == y.ty() && x.ty().is_float();
    let ty = fits.then_some(x.ty())?;
    Scalar::from_word(ty, math(function, ty, x.word()?, y.word()?))
}

#[inline(always)]
pub(crate) fn cast(from: Type, to: Type, a: u64) -> u64 {
    macro_rules! convert {
        ($value:expr, $zero:literal) => {
            match to {
                Type::Bool => ($value != $zero).to_word(),
                Type::Int => ($value as i32).to_word(),
                Type::Long => ($value as i64).to_word(),
                Type::Float => ($value as f32).to_word(),
                _ => ($value as f64).to_word(),
            }
        };
    }
    match from {
        Type::Float => convert!(f32::from_word(a), 0.0),
        Type::Double => convert!(f64::from_word(a), 0.0),
        _ => convert!(integer(from, a), 0),
    }
}

pub(crate) fn math(function: MathFunction, ty: Type, x: u64, y: u64) -> u64 {
    match ty {
        Type::Float => function
            .of_floats(f32::from_word(x), f32::from_word(y))
            .to_word(),
        _ => function
            .of_doubles(f64::from_word(x), f64::from_word(y))
            .to_word(),
    }
}

/// A `bool`, an `int`, a `long` or an object, widened.
#[inline(always)]
pub(crate) fn integer(ty: Type, word: u64) -> i64 {
    match ty {
        Type::Bool => bool::from_word(word).into(),
        Type::Int => i32::from_word(word).into(),
        _ => i64::from_word(word),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Scalar::{Bool, Double, Float, Int, Long};

    #[test]
    fn defines_what_c_leaves_open() {
        assert_eq!(
            Binary::Div.fold(&Int(i32::MIN), &Int(-1)),
            Some(Int(i32::MIN))
        );
        assert_eq!(Binary::Rem.fold(&Long(i64::MIN), &Long(-1)), Some(Long(0)));
        assert_eq!(Binary::Shl.fold(&Int(1), &Int(33)), Some(Int(2)));
        assert_eq!(Unary::Abs.fold(&Int(i32::MIN)), Some(Int(i32::MIN)));
        assert_eq!(fold_cast(&Double(1e300), Type::Int), Some(Int(i32::MAX)));
        assert_eq!(fold_cast(&Float(f32::NAN), Type::Long), Some(Long(0)));
        assert_eq!(fold_cast(&Float(f32::NAN), Type::Bool), Some(Bool(true)));
    }

    #[test]
    fn leaves_faults_to_run_time() {
        assert_eq!(Binary::Div.fold(&Int(1), &Int(0)), None);
        assert_eq!(Binary::Add.fold(&Int(1), &Long(1)), None);
        assert_eq!(fold_math(MathFunction::Pow, &[Double(2.0)]), None);
    }
}
