//! The instruction set, in one table. The encoder, the assembler, the listing and R's `opcodes()`
//! all read it.

use diagnostic::Error;
use once_cell::sync::Lazy;
use rustc_hash::FxHashMap;

use crate::ops::{c, r};
use crate::{ConstantId, FunctionId, ImportId, Label, MathFunction, PlaceId, SwitchId, Type};

/// One instruction. [`OPCODES`] describes each.
///
/// A typed instruction that takes a place pops the indices of its path, which were pushed in the
/// path's order, each an `int` or a `long`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Instruction {
    // For values of either kind. In a typed program a condition is a `bool`.
    Halt,
    Pop,
    Dup,
    Swap,
    Over,
    Jump(Label),
    JumpIfTrue(Label),
    JumpIfFalse(Label),
    Ret,

    // For R's values. A variable's name is a string constant.
    Push(ConstantId),
    Load(ConstantId),
    Store(ConstantId),
    Call(Label),
    Print,
    RUnary(r::Unary),
    RBinary(r::Binary),

    // For typed values.
    Const(ConstantId),
    Zero(Type),
    Get(PlaceId),
    Set(PlaceId),
    /// `Get` for a whole variable whose value is dead: a later write then needs no copy.
    Take(PlaceId),
    /// To the first place from the second. Neither has indices.
    Move(PlaceId, PlaceId),
    SetConst(PlaceId, ConstantId),
    Increment(PlaceId, ConstantId),
    Length(PlaceId),
    Columns(PlaceId),
    /// Takes an array type with no size.
    NewArray(Type),
    /// Takes a struct type.
    Pack(Type),
    /// Between numbers and `bool`, or between arrays that differ only in having a size.
    Cast(Type),
    Unary(c::Unary, Type),
    Binary(c::Binary, Type),
    Compare(c::Compare, Type),
    Math(MathFunction, Type),
    Switch(SwitchId),
    CallFunction(FunctionId),
    /// The callee's result type is the caller's. Not for the top level.
    TailCall(FunctionId),
    CallLinked(ImportId),
    Byte,
    ByteOrZero,
    Format(u32),
    Write,
    Trap(ConstantId),
    /// `Trap` for a message that is worked out. The verifier lets it fall through.
    Raise,
    Substring,
    Find,
    FindLast,
    SetByte,
    Repeat,
    /// Takes a number's type.
    Parse(Type),
    /// Takes a 1-D array type with no size.
    Resize(Type),
}

/// A row of the instruction table.
#[derive(Debug)]
pub struct Opcode {
    pub code: u8,
    pub name: &'static str,
    pub family: Family,
    pub operands: &'static [Operand],
    /// What is popped, then what is pushed, with the top at the right.
    pub effect: &'static str,
    pub description: &'static str,
}

/// The values that an instruction works on. One program uses R's values or typed ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Any,
    R,
    Typed,
}

/// What an operand's number stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Constant,
    TypedConstant,
    Name,
    Label,
    Type,
    Place,
    Math,
    Cases,
    Function,
    Import,
    Count,
}

/// An operand as the number that encodes it.
pub(crate) trait Numbered: Sized {
    fn number(self) -> u32;
    fn from_number(number: u32) -> Option<Self>;
}

macro_rules! table {
    ($($family:ident {$(
        $code:literal $name:literal [$($shape:tt)*] ($($operand:ident: $kind:ident),*)
        $effect:literal $description:literal;
    )*})*) => {
        /// Every instruction. Saved programs hold these codes, so they never change.
        pub static OPCODES: &[Opcode] = &[$($(Opcode {
            code: $code,
            name: $name,
            family: Family::$family,
            operands: &[$(Operand::$kind),*],
            effect: $effect,
            description: $description,
        },)*)*];

        impl Instruction {
            /// The code, and the operands followed by zeros.
            pub(crate) fn to_numbers(self) -> (u8, [u32; 2]) {
                use Instruction::*;
                match self {
                    $($($($shape)* => ($code, padded(&[$($operand.number()),*])),)*)*
                }
            }

            pub(crate) fn from_numbers(code: u8, operands: [u32; 2]) -> Option<Self> {
                use Instruction::*;
                let mut operands = operands.into_iter();
                match code {
                    $($($code => {
                        $(let $operand = Numbered::from_number(operands.next()?)?;)*
                        Some($($shape)*)
                    })*)*
                    _ => None,
                }
            }
        }
    };
}

// An instruction on R's values has a plain name. Its counterpart on C's numbers starts with `c_`.
table! {
    Any {
        0 "halt" [Halt] () "--" "Stop. The result is the top of the stack.";
        6 "pop" [Pop] () "a --" "Drop the top value.";
        7 "jump_if_true" [JumpIfTrue(to)] (to: Label) "a --" "Jump if a is true.";
        8 "jump" [Jump(to)] (to: Label) "--" "Go on at the label.";
        9 "jump_if_false" [JumpIfFalse(to)] (to: Label) "a --" "Jump if a is false.";
        10 "dup" [Dup] () "a -- a a" "Copy the top value.";
        11 "swap" [Swap] () "a b -- b a" "Exchange the top two values.";
        12 "over" [Over] () "a b -- a b a" "Copy the second value to the top.";
        13 "ret" [Ret] () "--" "Go back to the instruction after the latest call.";
    }
    R {
        1 "push" [Push(k)] (k: Constant) "-- a" "Push a constant.";
        2 "add" [RBinary(r::Binary::Add)] () "a b -- c" "a + b";
        3 "sub" [RBinary(r::Binary::Sub)] () "a b -- c" "a - b";
        4 "mul" [RBinary(r::Binary::Mul)] () "a b -- c" "a * b";
        5 "div" [RBinary(r::Binary::Div)] () "a b -- c" "a / b";
        14 "call" [Call(to)] (to: Label) "--" "Run the subroutine at the label, on this stack.";
        15 "load" [Load(name)] (name: Name) "-- a" "Push a variable's value.";
        16 "store" [Store(name)] (name: Name) "a --" "Assign a to a variable.";
        17 "print" [Print] () "a -- a" "Print the top value as R would.";
        18 "mod" [RBinary(r::Binary::Mod)] () "a b -- c" "a %% b";
        19 "idiv" [RBinary(r::Binary::IntDiv)] () "a b -- c" "a %/% b";
        20 "pow" [RBinary(r::Binary::Pow)] () "a b -- c" "a ^ b";
        21 "neg" [RUnary(r::Unary::Neg)] () "a -- b" "-a";
        22 "eq" [RBinary(r::Binary::Eq)] () "a b -- c" "a == b";
        23 "ne" [RBinary(r::Binary::Ne)] () "a b -- c" "a != b";
        24 "lt" [RBinary(r::Binary::Lt)] () "a b -- c" "a < b";
        25 "le" [RBinary(r::Binary::Le)] () "a b -- c" "a <= b";
        26 "gt" [RBinary(r::Binary::Gt)] () "a b -- c" "a > b";
        27 "ge" [RBinary(r::Binary::Ge)] () "a b -- c" "a >= b";
        28 "not" [RUnary(r::Unary::Not)] () "a -- b" "!a";
        29 "and" [RBinary(r::Binary::And)] () "a b -- c" "a & b";
        30 "or" [RBinary(r::Binary::Or)] () "a b -- c" "a | b";
        31 "min" [RBinary(r::Binary::Min)] () "a b -- c" "min(a, b)";
        32 "max" [RBinary(r::Binary::Max)] () "a b -- c" "max(a, b)";
        33 "atan2" [RBinary(r::Binary::Atan2)] () "a b -- c" "atan2(a, b)";
        34 "abs" [RUnary(r::Unary::Abs)] () "a -- b" "abs(a)";
        35 "sign" [RUnary(r::Unary::Sign)] () "a -- b" "sign(a)";
        36 "sqrt" [RUnary(r::Unary::Sqrt)] () "a -- b" "sqrt(a)";
        37 "floor" [RUnary(r::Unary::Floor)] () "a -- b" "floor(a)";
        38 "ceiling" [RUnary(r::Unary::Ceiling)] () "a -- b" "ceiling(a)";
        39 "trunc" [RUnary(r::Unary::Trunc)] () "a -- b" "trunc(a)";
        40 "round" [RUnary(r::Unary::Round)] () "a -- b" "round(a)";
        41 "exp" [RUnary(r::Unary::Exp)] () "a -- b" "exp(a)";
        42 "expm1" [RUnary(r::Unary::Expm1)] () "a -- b" "expm1(a)";
        43 "log" [RUnary(r::Unary::Log)] () "a -- b" "log(a)";
        44 "log2" [RUnary(r::Unary::Log2)] () "a -- b" "log2(a)";
        45 "log10" [RUnary(r::Unary::Log10)] () "a -- b" "log10(a)";
        46 "log1p" [RUnary(r::Unary::Log1p)] () "a -- b" "log1p(a)";
        47 "sin" [RUnary(r::Unary::Sin)] () "a -- b" "sin(a)";
        48 "cos" [RUnary(r::Unary::Cos)] () "a -- b" "cos(a)";
        49 "tan" [RUnary(r::Unary::Tan)] () "a -- b" "tan(a)";
        50 "asin" [RUnary(r::Unary::Asin)] () "a -- b" "asin(a)";
        51 "acos" [RUnary(r::Unary::Acos)] () "a -- b" "acos(a)";
        52 "atan" [RUnary(r::Unary::Atan)] () "a -- b" "atan(a)";
        53 "sinh" [RUnary(r::Unary::Sinh)] () "a -- b" "sinh(a)";
        54 "cosh" [RUnary(r::Unary::Cosh)] () "a -- b" "cosh(a)";
        55 "tanh" [RUnary(r::Unary::Tanh)] () "a -- b" "tanh(a)";
        56 "asinh" [RUnary(r::Unary::Asinh)] () "a -- b" "asinh(a)";
        57 "acosh" [RUnary(r::Unary::Acosh)] () "a -- b" "acosh(a)";
        58 "atanh" [RUnary(r::Unary::Atanh)] () "a -- b" "atanh(a)";
        59 "gamma" [RUnary(r::Unary::Gamma)] () "a -- b" "gamma(a)";
        60 "lgamma" [RUnary(r::Unary::Lgamma)] () "a -- b" "lgamma(a)";
    }
    Typed {
        128 "const" [Const(k)] (k: TypedConstant) "-- a" "Push a typed constant.";
        129 "zero" [Zero(ty)] (ty: Type) "-- a" "Push the zero value of a type.";
        130 "get" [Get(at)] (at: Place) "indices -- a" "Push the value at a place.";
        131 "set" [Set(at)] (at: Place) "indices a --" "Put a at a place.";
        132 "take" [Take(at)] (at: Place) "-- a" "Push a variable's value, and zero the variable.";
        133 "move" [Move(to, from)] (to: Place, from: Place) "--"
            "Copy the second place to the first.";
        134 "set_const" [SetConst(at, k)] (at: Place, k: TypedConstant) "indices --"
            "Put a constant at a place.";
        135 "increment" [Increment(at, k)] (at: Place, k: TypedConstant) "indices --"
            "Add a constant to the number at a place.";
        136 "len" [Length(at)] (at: Place) "indices -- n"
            "Push the number of elements, rows or bytes at a place.";
        137 "columns" [Columns(at)] (at: Place) "indices -- n"
            "Push the number of columns of the 2-D array at a place.";
        138 "new_array" [NewArray(ty)] (ty: Type) "sizes -- a" "Make an array of zeros.";
        139 "pack" [Pack(ty)] (ty: Type) "fields -- a" "Make a struct from its fields.";
        140 "cast" [Cast(to)] (to: Type) "a -- b" "Convert a number, or fix or free an array's size.";
        141 "c_neg" [Unary(c::Unary::Neg, ty)] (ty: Type) "a -- b" "-a, wrapping";
        142 "c_not" [Unary(c::Unary::Not, ty)] (ty: Type) "a -- b" "!a for a bool, else ~a";
        143 "c_abs" [Unary(c::Unary::Abs, ty)] (ty: Type) "a -- b" "abs(a), wrapping";
        144 "c_add" [Binary(c::Binary::Add, ty)] (ty: Type) "a b -- c"
            "a + b, wrapping; joins strings";
        145 "c_sub" [Binary(c::Binary::Sub, ty)] (ty: Type) "a b -- c" "a - b, wrapping";
        146 "c_mul" [Binary(c::Binary::Mul, ty)] (ty: Type) "a b -- c" "a * b, wrapping";
        147 "c_div" [Binary(c::Binary::Div, ty)] (ty: Type) "a b -- c" "a / b; integers truncate";
        148 "c_rem" [Binary(c::Binary::Rem, ty)] (ty: Type) "a b -- c" "a % b, with a's sign";
        149 "c_and" [Binary(c::Binary::And, ty)] (ty: Type) "a b -- c" "a & b";
        150 "c_or" [Binary(c::Binary::Or, ty)] (ty: Type) "a b -- c" "a | b";
        151 "c_xor" [Binary(c::Binary::Xor, ty)] (ty: Type) "a b -- c" "a ^ b";
        152 "c_shl" [Binary(c::Binary::Shl, ty)] (ty: Type) "a b -- c" "a << b, b modulo the width";
        153 "c_shr" [Binary(c::Binary::Shr, ty)] (ty: Type) "a b -- c" "a >> b, keeping the sign";
        154 "c_min" [Binary(c::Binary::Min, ty)] (ty: Type) "a b -- c" "a < b ? a : b";
        155 "c_max" [Binary(c::Binary::Max, ty)] (ty: Type) "a b -- c" "a > b ? a : b";
        156 "c_eq" [Compare(c::Compare::Eq, ty)] (ty: Type) "a b -- c" "a == b";
        157 "c_ne" [Compare(c::Compare::Ne, ty)] (ty: Type) "a b -- c" "a != b";
        158 "c_lt" [Compare(c::Compare::Lt, ty)] (ty: Type) "a b -- c" "a < b";
        159 "c_le" [Compare(c::Compare::Le, ty)] (ty: Type) "a b -- c" "a <= b";
        160 "c_gt" [Compare(c::Compare::Gt, ty)] (ty: Type) "a b -- c" "a > b";
        161 "c_ge" [Compare(c::Compare::Ge, ty)] (ty: Type) "a b -- c" "a >= b";
        162 "c_math" [Math(function, ty)] (function: Math, ty: Type) "arguments -- a"
            "Apply one of C's maths functions.";
        163 "switch" [Switch(cases)] (cases: Cases) "a --"
            "Jump to the case that equals a, if there is one.";
        164 "call_function" [CallFunction(f)] (f: Function) "arguments -- result"
            "Call a function, in a new frame.";
        165 "tail_call" [TailCall(f)] (f: Function) "arguments --"
            "Call a function in this frame, and return its result.";
        166 "call_linked" [CallLinked(f)] (f: Import) "arguments -- result"
            "Call a function that the host has linked.";
        167 "format" [Format(count)] (count: Count) "format arguments -- text"
            "Format that many arguments as C's sprintf does.";
        168 "write" [Write] () "text --" "Write a string to the console.";
        169 "trap" [Trap(message)] (message: TypedConstant) "--" "Raise an error.";
        170 "byte" [Byte] () "text index -- n" "Push one byte of a string's UTF-8, as an int.";
        171 "raise" [Raise] () "text --" "Raise an error with this message.";
        172 "substring" [Substring] () "text start count -- text"
            "Push up to count bytes from start; all the rest if count is negative.";
        173 "find" [Find] () "text part start -- n"
            "Push where part first occurs at or after start, or -1.";
        174 "find_last" [FindLast] () "text part start -- n"
            "Push where part last occurs at or before start, or -1.";
        175 "set_byte" [SetByte] () "n index text -- text"
            "Replace one ASCII character of a string with another.";
        176 "parse" [Parse(ty)] (ty: Type) "text is_strict -- a"
            "Read the number that starts a string. Without one, fail or push 0.";
        177 "resize" [Resize(ty)] (ty: Type) "n array -- array"
            "Cut a 1-D array to n elements, or add zeros.";
        178 "byte_or_zero" [ByteOrZero] () "text index -- n"
            "As byte, but push 0 if the index is the string's length.";
        179 "repeat" [Repeat] () "text count -- text" "Join count copies of a string.";
    }
}

/// Other spellings that the assembler takes.
const ALIASES: &[(&str, &str)] = &[
    ("subtract", "sub"),
    ("multiply", "mul"),
    ("divide", "div"),
    ("push_constant", "push"),
    ("push_variable", "load"),
    ("op_const", "push"),
];

impl Instruction {
    pub fn opcode(self) -> &'static Opcode {
        Opcode::from_code(self.to_numbers().0).expect("the table gave the code")
    }

    pub(crate) fn is_typed(self) -> bool {
        self.opcode().family == Family::Typed
    }

    /// Where a jump or a subroutine call goes.
    pub fn target(self) -> Option<Label> {
        { self }.target_mut().copied()
    }

    pub fn target_mut(&mut self) -> Option<&mut Label> {
        match self {
            Self::Jump(to) | Self::JumpIfTrue(to) | Self::JumpIfFalse(to) | Self::Call(to) => {
                Some(to)
            }
            _ => None,
        }
    }

    /// The place that it reads, or the one that it writes.
    pub fn place(self) -> Option<PlaceId> {
        use Instruction::*;
        match self {
            Get(place) | Take(place) | Length(place) | Columns(place) => Some(place),
            Set(place) | Move(place, _) | SetConst(place, _) | Increment(place, _) => Some(place),
            _ => None,
        }
    }

    /// Whether the instruction after this one can run next.
    pub fn falls_through(self) -> bool {
        !matches!(
            self,
            Self::Halt | Self::Jump(_) | Self::Ret | Self::TailCall(_) | Self::Trap(_)
        )
    }

    pub(crate) fn operands(self) -> impl Iterator<Item = (Operand, u32)> {
        self.opcode()
            .operands
            .iter()
            .copied()
            .zip(self.to_numbers().1)
    }
}

impl Opcode {
    pub fn from_code(code: u8) -> Option<&'static Self> {
        static BY_CODE: Lazy<[Option<&Opcode>; 256]> = Lazy::new(|| {
            std::array::from_fn(|code| OPCODES.iter().find(|row| usize::from(row.code) == code))
        });
        BY_CODE[usize::from(code)]
    }

    /// Ignores case and the prefix `OP_`, and knows the aliases.
    pub fn from_name(name: &str) -> Option<&'static Self> {
        static BY_NAME: Lazy<FxHashMap<&str, &Opcode>> = Lazy::new(|| {
            let mut rows: FxHashMap<_, _> = OPCODES.iter().map(|row| (row.name, row)).collect();
            for (alias, name) in ALIASES {
                rows.insert(alias, rows[name]);
            }
            rows
        });
        let lower_case = || {
            let name = name.to_ascii_lowercase();
            let bare = || BY_NAME.get(name.strip_prefix("op_")?);
            BY_NAME.get(name.as_str()).or_else(bare)
        };
        BY_NAME.get(name).or_else(lower_case).copied()
    }

    /// The error for a word that is no mnemonic, and is written `quoted`. It suggests a typed
    /// instruction only if no other is near.
    pub fn unknown(word: &str, quoted: &str) -> Error {
        let error = Error::syntax(format!("unknown instruction {quoted}"));
        if let Some(op) = r::Binary::from_function(word) {
            let name = Instruction::RBinary(op).opcode().name;
            return error.note(format!("did you mean `{name}`?"));
        }
        let word = word.to_ascii_lowercase();
        let word = word.strip_prefix("op_").unwrap_or(&word);
        let is_typed =
            |name: &&str| Self::from_name(name).is_some_and(|it| it.family == Family::Typed);
        match error.suggest(
            word,
            Self::names().filter(|name| word.starts_with("c_") || !is_typed(name)),
        ) {
            error if error.notes.is_empty() => error.suggest(word, Self::names()),
            error => error,
        }
    }

    /// Every spelling that [`Opcode::from_name`] knows.
    pub fn names<'a>() -> impl Iterator<Item = &'a str> {
        let aliases = ALIASES.iter().map(|&(alias, _)| alias);
        OPCODES.iter().map(|row| row.name).chain(aliases)
    }
}

impl Operand {
    pub fn name(self) -> &'static str {
        match self {
            Self::Constant | Self::TypedConstant => "constant",
            Self::Name => "name",
            Self::Label => "label",
            Self::Type => "type",
            Self::Place => "place",
            Self::Math => "maths function",
            Self::Cases => "cases",
            Self::Function => "function",
            Self::Import => "linked function",
            Self::Count => "count",
        }
    }
}

impl Numbered for u32 {
    fn number(self) -> u32 {
        self
    }

    fn from_number(number: u32) -> Option<Self> {
        Some(number)
    }
}

fn padded(operands: &[u32]) -> [u32; 2] {
    std::array::from_fn(|index| operands.get(index).copied().unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_has_its_own_code_and_name() {
        for row in OPCODES {
            let instruction = Instruction::from_numbers(row.code, [1, 2]).unwrap();
            assert_eq!(instruction.opcode().name, row.name);
            assert_eq!(
                Opcode::from_name(&row.name.to_uppercase()).unwrap().code,
                row.code
            );
        }
    }
}
