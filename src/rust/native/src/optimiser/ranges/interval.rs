//! Intervals of integers, and what each operation does to them.

use crate::ir::{BinaryOp, Condition, Type, UnaryOp};

/// The values from `low` to `high`. For a float, it also says that the value is a whole number,
/// and not minus zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i64,
    pub high: i64,
}

/// Up to here, an `F64` holds every whole number.
const EXACT: i64 = 1 << 53;

/// Where a growing bound stops next: the limits that guards usually keep to.
const LOW_STOPS: [i64; 6] = [1, 0, -1, -(i32::MAX as i64), -(1 << 48), -EXACT];
const HIGH_STOPS: [i64; 3] = [i32::MAX as i64, 1 << 48, EXACT];

impl Interval {
    /// For a float, this says nothing, not even that it is whole.
    pub const ANY: Self = Self::new(i64::MIN, i64::MAX);

    pub const fn new(low: i64, high: i64) -> Self {
        Self { low, high }
    }

    pub fn exactly(value: i64) -> Self {
        Self::new(value, value)
    }

    pub fn of_type(ty: Type) -> Self {
        match ty {
            Type::Bool => Self::new(0, 1),
            Type::U8 => Self::new(0, 255),
            Type::I32 => Self::new(i32::MIN.into(), i32::MAX.into()),
            _ => Self::ANY,
        }
    }

    pub fn of_constant(ty: Type, bits: i64) -> Self {
        match ty {
            Type::F64 => {
                let whole = f64::from_bits(bits as u64) as i64;
                let is_whole = (whole as f64).to_bits() == bits as u64;
                if is_whole {
                    Self::exactly(whole).fit(ty)
                } else {
                    Self::ANY
                }
            }
            _ if ty.is_float() || ty.is_vector() => Self::ANY,
            _ => Self::exactly(bits),
        }
    }

    /// Itself if `ty` holds all of it exactly, or else whatever `ty` can hold.
    pub fn fit(self, ty: Type) -> Self {
        let room = match ty {
            Type::F64 => Self::new(-EXACT, EXACT),
            _ if ty.is_float() || ty.is_vector() => return Self::ANY,
            _ => Self::of_type(ty),
        };
        if self.is_within(room) {
            self
        } else {
            Self::of_type(ty)
        }
    }

    pub fn is_within(self, outer: Self) -> bool {
        outer.low <= self.low && self.high <= outer.high
    }

    pub fn contains(self, value: i64) -> bool {
        Self::exactly(value).is_within(self)
    }

    pub fn constant(self) -> Option<i64> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn union(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// If they do not overlap, the code is never reached, and any answer will do.
    pub fn meet(self, other: Self) -> Self {
        let both = Self::new(self.low.max(other.low), self.high.min(other.high));
        if both.low <= both.high { both } else { self }
    }

    /// Covers `grown`, with each bound that moved taken on to its next stop.
    pub fn widen(self, grown: Self) -> Self {
        let low = LOW_STOPS
            .into_iter()
            .find(|&stop| stop <= grown.low)
            .unwrap_or(i64::MIN);
        let high = HIGH_STOPS
            .into_iter()
            .find(|&stop| stop >= grown.high)
            .unwrap_or(i64::MAX);
        Self::new(
            if grown.low < self.low { low } else { self.low },
            if grown.high > self.high {
                high
            } else {
                self.high
            },
        )
    }

    pub fn unary(self, op: UnaryOp, ty: Type) -> Option<Self> {
        let negated = || Some(Self::new(self.high.checked_neg()?, self.low.checked_neg()?));
        match op {
            UnaryOp::Convert
            | UnaryOp::Floor
            | UnaryOp::Ceil
            | UnaryOp::Trunc
            | UnaryOp::Nearest => Some(self),
            UnaryOp::Neg if ty.is_float() && self.contains(0) => None,
            UnaryOp::Neg => negated(),
            UnaryOp::Abs => Some(self.union(negated()?).meet(Self::new(0, i64::MAX))),
            UnaryOp::Not if ty == Type::Bool => Some(Self::new(1 - self.high, 1 - self.low)),
            _ => None,
        }
    }

    /// The exact results, before any wrapping or rounding. `None` if they are not known.
    pub fn binary(self, op: BinaryOp, other: Self, ty: Type) -> Option<Self> {
        use BinaryOp::*;
        let corners = |apply: fn(i64, i64) -> Option<i64>| {
            let row = |a| {
                Some(
                    Self::exactly(apply(a, other.low)?).union(Self::exactly(apply(a, other.high)?)),
                )
            };
            Some(row(self.low)?.union(row(self.high)?))
        };
        let (natural, other_natural) = (self.low >= 0, other.low >= 0);
        let gives_minus_zero = self.contains(0) && !other_natural || other.contains(0) && !natural;
        let count = other
            .constant()
            .filter(|count| (0..i64::from(8 * ty.bytes())).contains(count));
        match op {
            Add => corners(i64::checked_add),
            Sub => corners(i64::checked_sub),
            Mul if ty.is_float() && gives_minus_zero => None,
            Mul => corners(i64::checked_mul),
            Min => corners(|a, b| Some(a.min(b))),
            Max => corners(|a, b| Some(a.max(b))),
            _ if ty.is_float() => None,
            Div | NaturalDiv if other.low > 0 => corners(i64::checked_div),
            Div | NaturalDiv | UnsignedDiv if natural && other_natural => {
                Some(Self::new(0, self.high))
            }
            FlooredDiv if other.low > 0 => corners(i64::checked_div_euclid),
            FlooredRem if other.low > 0 => {
                let most = other.high - 1;
                Some(Self::new(
                    0,
                    if natural { most.min(self.high) } else { most },
                ))
            }
            Rem | NaturalRem => {
                let most = other
                    .low
                    .checked_abs()?
                    .max(other.high.checked_abs()?)
                    .max(1)
                    - 1;
                Some(Self::new(
                    self.low.clamp(-most, 0),
                    self.high.clamp(0, most),
                ))
            }
            UnsignedRem if other_natural => Some(Self::new(0, other.high.max(1) - 1)),
            And if natural && other_natural => Some(Self::new(0, self.high.min(other.high))),
            And if natural || other_natural => {
                Some(Self::new(0, if natural { self.high } else { other.high }))
            }
            Or | Xor if natural && other_natural => {
                let highest = self.high.max(other.high);
                Some(Self::new(0, i64::MAX >> (highest.leading_zeros() - 1)))
            }
            Xor => {
                let highest = self.high.max(other.high).max(!self.low).max(!other.low);
                let most = i64::MAX >> (highest.leading_zeros() - 1);
                Some(Self::new(!most, most))
            }
            ShiftRight => count.map(|count| Self::new(self.low >> count, self.high >> count)),
            UnsignedShiftRight if natural => self.binary(ShiftRight, other, ty),
            UnsignedShiftRight => count
                .filter(|&count| count > 0)
                .map(|count| Self::new(0, Self::of_type(ty).high >> (count - 1))),
            _ => None,
        }
    }

    /// Whether `self <condition> other` always holds, or never does.
    pub fn decide(self, condition: Condition, other: Self) -> Option<bool> {
        let (always, never) = match condition {
            Condition::Lt => (self.high < other.low, self.low >= other.high),
            Condition::Le => (self.high <= other.low, self.low > other.high),
            Condition::Eq => (
                self == other && self.low == self.high,
                self.high < other.low || other.high < self.low,
            ),
            Condition::Below if self.low >= 0 && other.low >= 0 => {
                return self.decide(Condition::Lt, other);
            }
            Condition::Unordered => (false, true),
            _ => (false, false),
        };
        (always || never).then_some(always)
    }

    /// Narrows both sides, given whether `self <condition> other` holds.
    pub fn assume(self, condition: Condition, holds: bool, other: Self) -> [Self; 2] {
        let ordered = |a: Self, b: Self, gap: i64| {
            [
                a.meet(Self::new(i64::MIN, b.high.saturating_sub(gap))),
                b.meet(Self::new(a.low.saturating_add(gap), i64::MAX)),
            ]
        };
        let swapped = |[b, a]: [Self; 2]| [a, b];
        match (condition, holds) {
            (Condition::Lt, true) => ordered(self, other, 1),
            (Condition::Le, true) => ordered(self, other, 0),
            (Condition::Lt, false) => swapped(ordered(other, self, 0)),
            (Condition::Le, false) => swapped(ordered(other, self, 1)),
            (Condition::Eq, true) => [self.meet(other), other.meet(self)],
            (Condition::Eq, false) => [self.without(other), other.without(self)],
            (Condition::Below, true) if other.low >= 0 => {
                ordered(self.meet(Self::new(0, i64::MAX)), other, 1)
            }
            _ => [self, other],
        }
    }

    fn without(self, other: Self) -> Self {
        match other.constant().filter(|_| self.low < self.high) {
            Some(value) => Self::new(
                self.low + i64::from(value == self.low),
                self.high - i64::from(value == self.high),
            ),
            None => self,
        }
    }
}
