//! The values in a program's constants list.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use crate::Type;
use crate::ops::c::{self, Word};

/// Two constants are equal when their bits are: 1 is not 1L, 0 is not -0, and NA is not NaN.
#[derive(Clone, Debug)]
pub enum Constant {
    Null,
    /// 0, 1 or [`NA_INTEGER`](crate::ops::r::NA_INTEGER).
    Logical(i32),
    Integer(i32),
    Double(f64),
    /// `None` is R's missing string.
    String(Option<Rc<str>>),
    /// Any other value of R's. It is at the constant's own index in the list that R holds.
    Foreign(u32),
    Typed(Scalar),
}

/// A typed value that can be a constant. Equality is by bits here too.
#[derive(Clone, Debug)]
pub enum Scalar {
    Bool(bool),
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    String(Rc<str>),
}

impl Constant {
    /// The text of a string that is not missing.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(Some(text)) | Self::Typed(Scalar::String(text)) => Some(text),
            _ => None,
        }
    }

    fn key(&self) -> (u8, Type, Option<u64>, Option<&str>) {
        let (kind, bits) = match self {
            Self::Null => (0, 0),
            Self::Logical(n) => (1, n.to_word()),
            Self::Integer(n) => (2, n.to_word()),
            Self::Double(x) => (3, x.to_word()),
            Self::String(_) => (4, 0),
            Self::Foreign(index) => (5, (*index).into()),
            Self::Typed(scalar) => return (6, scalar.ty(), scalar.word(), self.as_str()),
        };
        (kind, Type::Void, Some(bits), self.as_str())
    }
}

impl Scalar {
    pub fn ty(&self) -> Type {
        match self {
            Self::Bool(_) => Type::Bool,
            Self::Int(_) => Type::Int,
            Self::Long(_) => Type::Long,
            Self::Float(_) => Type::Float,
            Self::Double(_) => Type::Double,
            Self::String(_) => Type::String,
        }
    }

    /// The value of a `bool`, an `int` or a `long`.
    pub fn as_integer(&self) -> Option<i64> {
        let word = self.word().filter(|_| !self.ty().is_float())?;
        Some(c::integer(self.ty(), word))
    }

    /// `None` for a string.
    pub(crate) fn word(&self) -> Option<u64> {
        Some(match *self {
            Self::Bool(value) => value.to_word(),
            Self::Int(value) => value.to_word(),
            Self::Long(value) => value.to_word(),
            Self::Float(value) => value.to_word(),
            Self::Double(value) => value.to_word(),
            Self::String(_) => return None,
        })
    }

    /// `None` unless `ty` is a number or `bool`.
    #[inline]
    pub fn from_word(ty: Type, word: u64) -> Option<Self> {
        Some(match ty {
            Type::Bool => Self::Bool(Word::from_word(word)),
            Type::Int => Self::Int(Word::from_word(word)),
            Type::Long => Self::Long(Word::from_word(word)),
            Type::Float => Self::Float(Word::from_word(word)),
            Type::Double => Self::Double(Word::from_word(word)),
            _ => return None,
        })
    }

    fn key(&self) -> (Type, Option<u64>, &str) {
        let text = if let Self::String(text) = self {
            text
        } else {
            ""
        };
        (self.ty(), self.word(), text)
    }
}

impl From<Scalar> for Constant {
    fn from(scalar: Scalar) -> Self {
        Self::Typed(scalar)
    }
}

macro_rules! compare_by_key {
    ($($ty:ty),*) => {$(
        impl PartialEq for $ty {
            fn eq(&self, other: &Self) -> bool {
                self.key() == other.key()
            }
        }

        impl Eq for $ty {}

        impl Hash for $ty {
            fn hash<H: Hasher>(&self, state: &mut H) {
                let key = self.key();
                key.hash(state);
            }
        }
    )*};
}

compare_by_key!(Constant, Scalar);
