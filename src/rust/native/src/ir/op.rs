//! The IR's types and operations.

use super::Variable;

/// Declares an enum together with the names that the text form uses.
macro_rules! named {
    ($(#[$doc:meta])* $enum:ident { $($(#[$about:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $enum {
            $($(#[$about])* $variant,)*
        }

        impl $enum {
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

named! {
    /// An address is an `I64`.
    Type {
        /// What an operation gives when it is run only for its effect.
        Void = "void",
        /// In memory, one byte that holds 0 or 1.
        Bool = "bool",
        /// An unsigned byte, only to load, store and convert.
        U8 = "u8",
        I32 = "i32",
        I64 = "i64",
        F32 = "f32",
        F64 = "f64",
        /// The vector types are the optimiser's own.
        I32x4 = "i32x4",
        I64x2 = "i64x2",
        F32x4 = "f32x4",
        F64x2 = "f64x2",
    }
}

named! {
    UnaryOp {
        /// Wraps on integers.
        Neg = "neg",
        /// Wraps on integers.
        Abs = "abs",
        /// Logical on `Bool`, bitwise on integers.
        Not = "not",
        Sqrt = "sqrt",
        Floor = "floor",
        Ceil = "ceil",
        Trunc = "trunc",
        /// Rounds half to even.
        Nearest = "nearest",
        /// To another type, as Rust's `as` does: a float truncates and saturates, and NaN gives 0.
        Convert = "convert",
        /// To another type of the same size, with the same bits.
        Bitcast = "bitcast",
        /// The optimiser's own: a scalar in every lane.
        Splat = "splat",
        /// The optimiser's own: whether any lane of a mask is set.
        AnyLane = "any_lane",
    }
}

named! {
    /// Both operands have the result's type. Integers wrap, and floats follow IEEE 754.
    BinaryOp {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        /// Integers truncate. Guard against a zero divisor, and the minimum divided by -1.
        Div = "div",
        /// Integers only, with the dividend's sign. Guard it like `Div`.
        Rem = "rem",
        /// Unsigned. Guard against a zero divisor.
        UnsignedDiv = "udiv",
        /// Unsigned. Guard against a zero divisor.
        UnsignedRem = "urem",
        /// Integers, rounded down. Guard that the divisor is positive.
        FlooredDiv = "floored_div",
        FlooredRem = "floored_rem",
        /// The optimiser's own: `Div` and `Rem` of operands that are not negative.
        NaturalDiv = "natural_div",
        NaturalRem = "natural_rem",
        /// The upper half of the signed product.
        MulHigh = "mul_high",
        And = "and",
        Or = "or",
        Xor = "xor",
        /// Shift counts are taken modulo the width.
        ShiftLeft = "shl",
        ShiftRight = "shr",
        UnsignedShiftRight = "ushr",
        /// `if a < b { a } else { b }`, for floats too.
        Min = "min",
        /// `if a > b { a } else { b }`, for floats too.
        Max = "max",
    }
}

named! {
    /// Integers compare as signed. With a NaN, only `Ne` and `Unordered` hold.
    Condition {
        Eq = "eq",
        Ne = "ne",
        Lt = "lt",
        Le = "le",
        Gt = "gt",
        Ge = "ge",
        /// Unsigned `<`: the bounds check.
        Below = "below",
        /// Either float is NaN.
        Unordered = "unordered",
    }
}

named! {
    /// What a helper does besides giving its result.
    Effect {
        /// Nothing, and the result depends only on the arguments. Such calls are merged, moved out
        /// of loops and run ahead of their guards, so any arguments must be safe.
        Pure = "pure",
        /// It changes only state that generated code never loads or stores, as a random draw does.
        Private = "private",
        /// It may also read any memory.
        Reads = "reads",
        /// It may read and write any memory.
        Writes = "writes",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A block's parameter.
    Param,
    /// Integers are sign-extended to 64 bits; floats are their bits.
    Const(i64),
    Unary(UnaryOp),
    Binary(BinaryOp),
    Compare(Condition),
    /// Takes the condition, then the value for true, then the value for false.
    Select,
    /// Takes the address, to which the offset is added.
    Load(AliasSet, i32),
    /// Takes the address, then the value.
    Store(AliasSet, i32),
    Call(Helper),
    /// Makes no code, but no load or store moves past it.
    Fence,
    /// One result of the call that ends the only predecessor. These open their block.
    Result(u32),
    Context,
    /// The address of bytes in this activation's frame, at an offset.
    Scratch(u32),
    /// Whether the machine stack has passed the context's floor.
    StackIsFull,
    /// A condition that is true in a function's copies of itself, and otherwise false.
    IsUnfolded,
    /// A vector made of one scalar for each lane.
    Pack,
    /// The upper or lower half of a vector, converted to lanes of twice the size.
    Widen(bool),
    /// Two vectors, converted to lanes of half the size.
    Narrow,
    /// One lane of a vector.
    Lane(u8),
    /// Runs one of the function's kernels on these arguments.
    Kernel(u32),
    /// What the kernel that has just run has kept at this offset. Takes that kernel's result.
    Kept(i32),
    /// A condition that may be taken as true or as false, until its loop is counted.
    Checkpoint,
    /// Its argument, which the front end knows to be at least this, and below 2 to this power.
    Bounded(i32, u8),
    /// Its argument, which the optimiser may bet is a whole number. See [`Builder::wager`](crate::Builder::wager).
    Wager,
    /// For the store that follows: the address of its array, and how many elements of this size that has.
    Extent(u32),
    /// The front end's name for the loop that it is in.
    Label(u64),
    /// Its block is cold, except that threads must be able to run it.
    Seldom,
    /// Its argument. Other phases leave these for the simplifier to remove.
    Copy,
    /// Variables exist only until the IR is put in SSA form.
    Get(Variable),
    Set(Variable),
}

/// A set of memory that nothing outside the set overlaps. Front ends choose the numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AliasSet {
    /// Memory that may be read only once a guard has passed, such as an array's elements. Two
    /// addresses in it may overlap.
    Elements(u32),
    /// Memory that is safe to read and write wherever its address is known, even ahead of a guard:
    /// a field of the context, a global, an array's header. Accesses at different offsets from
    /// any two addresses never overlap.
    Fields(u32),
    /// Like `Fields`, and nothing writes it during a run.
    Frozen,
    /// The context's fuel.
    Fuel,
}

/// An `extern "C"` function that generated code calls. It must neither panic nor long-jump.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Helper {
    pub address: usize,
    pub result: Type,
    pub effect: Effect,
}

impl Op {
    /// Whether the value depends only on the arguments, and nothing else happens.
    pub fn is_pure(self) -> bool {
        match self {
            Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Select => true,
            Op::Pack | Op::Widen(_) | Op::Narrow | Op::Lane(_) | Op::Bounded(..) => true,

            Op::Call(helper) => helper.effect == Effect::Pure,
            Op::Load(alias_set, _) => alias_set == AliasSet::Frozen,
            op => op.is_leaf(),
        }
    }

    /// Whether it stands in the entry block, and the back end makes it afresh where it is used.
    pub fn is_leaf(self) -> bool {
        matches!(self, Op::Const(_) | Op::Context | Op::Scratch(_))
    }
}

impl BinaryOp {
    pub(crate) fn divides(self) -> bool {
        use BinaryOp::*;
        matches!(
            self,
            Div | Rem
                | UnsignedDiv
                | UnsignedRem
                | NaturalDiv
                | NaturalRem
                | FlooredDiv
                | FlooredRem
        )
    }
}

impl Helper {
    /// Its parameters' types are those of the arguments at each call.
    pub fn new(function: *const (), result: Type, effect: Effect) -> Self {
        Self {
            address: function as usize,
            result,
            effect,
        }
    }
}

impl Type {
    pub fn bytes(self) -> u32 {
        match self {
            Self::Void => 0,
            Self::Bool | Self::U8 => 1,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 => 8,
            Self::I32x4 | Self::I64x2 | Self::F32x4 | Self::F64x2 => 16,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::I32 | Self::I64)
    }

    /// The form that [`Op::Const`] holds, from the low bits of `bits`.
    pub(crate) fn normalise(self, bits: i64) -> i64 {
        match self {
            Self::Bool => bits & 1,
            Self::U8 => bits & 0xff,
            Self::I32 => (bits as i32).into(),
            Self::F32 => (bits as u32).into(),
            _ => bits,
        }
    }

    pub(crate) fn is_vector(self) -> bool {
        self.bytes() == 16
    }

    /// The vector of this four- or eight-byte scalar.
    pub(crate) fn vector(self) -> Self {
        match self {
            Self::I32 => Self::I32x4,
            Self::I64 => Self::I64x2,
            Self::F32 => Self::F32x4,
            Self::F64 => Self::F64x2,
            other => other,
        }
    }

    /// The type of one lane; a scalar is its own lane.
    pub(crate) fn lane(self) -> Self {
        match self {
            Self::I32x4 => Self::I32,
            Self::I64x2 => Self::I64,
            Self::F32x4 => Self::F32,
            Self::F64x2 => Self::F64,
            scalar => scalar,
        }
    }
}
