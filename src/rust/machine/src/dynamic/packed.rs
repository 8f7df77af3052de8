//! How the stack and the variables hold R's values.

use crate::ops::r::Value;

/// A [`Value`] as two plain numbers, which move through registers as an enum does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Packed {
    pub(super) tag: Kind,
    /// Anything but a double is in the low half.
    pub(super) bits: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
pub enum Kind {
    Logical,
    Integer,
    Double,
    Other,
}

impl Packed {
    /// Stands for a variable's value that only the host can give.
    pub(super) const ABSENT: Self = Self {
        tag: Kind::Other,
        bits: u32::MAX as u64,
    };

    #[inline]
    pub(super) fn is_absent(self) -> bool {
        self.tag == Kind::Other && self.bits as u32 == u32::MAX
    }

    #[inline(always)]
    pub fn value(self) -> Value {
        match self.tag {
            Kind::Logical => Value::Logical(self.bits as i32),
            Kind::Integer => Value::Integer(self.bits as i32),
            Kind::Double => Value::Double(f64::from_bits(self.bits)),
            Kind::Other => Value::Other(self.bits as u32),
        }
    }
}

impl From<Value> for Packed {
    #[inline(always)]
    fn from(value: Value) -> Self {
        let (tag, bits) = match value {
            Value::Logical(truth) => (Kind::Logical, truth as u64),
            Value::Integer(number) => (Kind::Integer, number as u64),
            Value::Double(number) => (Kind::Double, number.to_bits()),
            Value::Other(number) => (Kind::Other, number.into()),
        };
        Self { tag, bits }
    }
}
