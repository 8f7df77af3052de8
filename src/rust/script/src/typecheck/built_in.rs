//! The names that every script starts with. Any declaration hides one.

use std::f64::consts;

use diagnostic::{Result, Span};
use machine::ops::{c, format};
use machine::{Instruction, MathFunction, Scalar, Type};

use super::call::count_arguments;
use super::text::Class;
use super::{Checker, Meaning, fail};
use crate::ast::{Binary, Expr, ExprKind, Literal};
use crate::tree::Node;

#[derive(Clone, Copy, Debug)]
pub enum BuiltIn {
    /// As in C++, it works in `float` if every argument is one, and otherwise in `double`.
    Math(MathFunction),
    /// `sinf` and its kin.
    FloatMath(MathFunction),
    /// Rounds, and gives a `long`.
    ToLong(MathFunction),
    Abs,
    LongAbs,
    Extreme(c::Binary),
    IsNan,
    /// Compares the magnitude with infinity.
    Magnitude(c::Compare),
    SignBit,
    /// `ldexp`
    Scale,
    Len,
    Print,
    /// Writes its one argument, as this type, by this format.
    Put(Type, &'static str),
    /// `strlen`
    TextLength,
    /// `strcmp`
    CompareTexts,
    Format,
    ToString,
    Assert,
    Error,
    Null,
    /// `isdigit` and its kin.
    IsIn(Class),
    /// From the letters that start at one code to those that start at the other.
    ChangeCase([u8; 2]),
    /// Reads a number, and says whether it is an error if there is none.
    Parse(Type, bool),
    Swap,
    /// The library's function of this name.
    Library(&'static str),
    /// The library's comparison.
    Before,
}

pub const ASSERTION_FAILED: &str = "assertion failed";

const FUNCTIONS: &[(&str, BuiltIn)] = &[
    ("abs", BuiltIn::Abs),
    ("labs", BuiltIn::LongAbs),
    ("llabs", BuiltIn::LongAbs),
    ("min", BuiltIn::Extreme(c::Binary::Min)),
    ("max", BuiltIn::Extreme(c::Binary::Max)),
    ("nearbyint", BuiltIn::Math(MathFunction::Rint)),
    ("lround", BuiltIn::ToLong(MathFunction::Round)),
    ("llround", BuiltIn::ToLong(MathFunction::Round)),
    ("lrint", BuiltIn::ToLong(MathFunction::Rint)),
    ("llrint", BuiltIn::ToLong(MathFunction::Rint)),
    ("isnan", BuiltIn::IsNan),
    ("isinf", BuiltIn::Magnitude(c::Compare::Eq)),
    ("isfinite", BuiltIn::Magnitude(c::Compare::Lt)),
    ("signbit", BuiltIn::SignBit),
    ("ldexp", BuiltIn::Scale),
    ("scalbn", BuiltIn::Scale),
    ("len", BuiltIn::Len),
    ("print", BuiltIn::Print),
    ("printf", BuiltIn::Print),
    ("print_int", BuiltIn::Put(Type::Long, "%d\n")),
    ("puts", BuiltIn::Put(Type::String, "%s\n")),
    ("putchar", BuiltIn::Put(Type::Int, "%c")),
    ("strlen", BuiltIn::TextLength),
    ("strcmp", BuiltIn::CompareTexts),
    ("format", BuiltIn::Format),
    ("to_string", BuiltIn::ToString),
    ("assert", BuiltIn::Assert),
    ("error", BuiltIn::Error),
    ("isdigit", BuiltIn::IsIn(&[(b'0', b'9')])),
    ("isupper", BuiltIn::IsIn(&[(b'A', b'Z')])),
    ("islower", BuiltIn::IsIn(&[(b'a', b'z')])),
    ("isalpha", BuiltIn::IsIn(&[(b'A', b'Z'), (b'a', b'z')])),
    (
        "isalnum",
        BuiltIn::IsIn(&[(b'0', b'9'), (b'A', b'Z'), (b'a', b'z')]),
    ),
    (
        "isxdigit",
        BuiltIn::IsIn(&[(b'0', b'9'), (b'A', b'F'), (b'a', b'f')]),
    ),
    ("isspace", BuiltIn::IsIn(&[(b'\t', b'\r'), (b' ', b' ')])),
    ("isblank", BuiltIn::IsIn(&[(b'\t', b'\t'), (b' ', b' ')])),
    (
        "ispunct",
        BuiltIn::IsIn(&[(b'!', b'/'), (b':', b'@'), (b'[', b'`'), (b'{', b'~')]),
    ),
    ("isprint", BuiltIn::IsIn(&[(b' ', b'~')])),
    ("isgraph", BuiltIn::IsIn(&[(b'!', b'~')])),
    ("iscntrl", BuiltIn::IsIn(&[(0, 31), (127, 127)])),
    ("toupper", BuiltIn::ChangeCase(*b"aA")),
    ("tolower", BuiltIn::ChangeCase(*b"Aa")),
    ("atoi", BuiltIn::Parse(Type::Int, false)),
    ("atol", BuiltIn::Parse(Type::Long, false)),
    ("atoll", BuiltIn::Parse(Type::Long, false)),
    ("atof", BuiltIn::Parse(Type::Double, false)),
    ("stoi", BuiltIn::Parse(Type::Int, true)),
    ("stol", BuiltIn::Parse(Type::Long, true)),
    ("stoll", BuiltIn::Parse(Type::Long, true)),
    ("stof", BuiltIn::Parse(Type::Float, true)),
    ("stod", BuiltIn::Parse(Type::Double, true)),
    ("swap", BuiltIn::Swap),
    ("sort", BuiltIn::Library("sort")),
    ("reverse", BuiltIn::Library("reverse")),
    ("__before", BuiltIn::Before),
    ("nullptr", BuiltIn::Null),
    ("NULL", BuiltIn::Null),
];

const CONSTANTS: &[(&str, Scalar)] = &[
    ("M_PI", Scalar::Double(consts::PI)),
    ("M_PI_2", Scalar::Double(consts::FRAC_PI_2)),
    ("M_PI_4", Scalar::Double(consts::FRAC_PI_4)),
    ("M_1_PI", Scalar::Double(consts::FRAC_1_PI)),
    ("M_2_PI", Scalar::Double(consts::FRAC_2_PI)),
    ("M_E", Scalar::Double(consts::E)),
    ("M_LN2", Scalar::Double(consts::LN_2)),
    ("M_LN10", Scalar::Double(consts::LN_10)),
    ("M_LOG2E", Scalar::Double(consts::LOG2_E)),
    ("M_LOG10E", Scalar::Double(consts::LOG10_E)),
    ("M_SQRT2", Scalar::Double(consts::SQRT_2)),
    ("M_SQRT1_2", Scalar::Double(consts::FRAC_1_SQRT_2)),
    ("INFINITY", Scalar::Float(f32::INFINITY)),
    ("HUGE_VAL", Scalar::Double(f64::INFINITY)),
    ("NAN", Scalar::Float(f32::NAN)),
    ("npos", Scalar::Int(-1)),
    ("EXIT_SUCCESS", Scalar::Int(0)),
    ("EXIT_FAILURE", Scalar::Int(1)),
    ("INT_MAX", Scalar::Int(i32::MAX)),
    ("INT_MIN", Scalar::Int(i32::MIN)),
    ("LONG_MAX", Scalar::Long(i64::MAX)),
    ("LONG_MIN", Scalar::Long(i64::MIN)),
    ("LLONG_MAX", Scalar::Long(i64::MAX)),
    ("LLONG_MIN", Scalar::Long(i64::MIN)),
    ("FLT_MAX", Scalar::Float(f32::MAX)),
    ("FLT_MIN", Scalar::Float(f32::MIN_POSITIVE)),
    ("FLT_EPSILON", Scalar::Float(f32::EPSILON)),
    ("DBL_MAX", Scalar::Double(f64::MAX)),
    ("DBL_MIN", Scalar::Double(f64::MIN_POSITIVE)),
    ("DBL_EPSILON", Scalar::Double(f64::EPSILON)),
];

const TYPES: &[(&str, Type)] = &[
    ("string", Type::String),
    ("int32_t", Type::Int),
    ("int64_t", Type::Long),
];

pub(super) fn meaning(name: &str) -> Option<Meaning> {
    fn row<T: Clone>(table: &[(&str, T)], name: &str) -> Option<T> {
        table
            .iter()
            .find(|row| row.0 == name)
            .map(|row| row.1.clone())
    }
    let function = row(FUNCTIONS, name)
        .or_else(|| MathFunction::from_name(name).map(BuiltIn::Math))
        .or_else(|| MathFunction::from_name(name.strip_suffix('f')?).map(BuiltIn::FloatMath));
    (function.map(Meaning::BuiltIn))
        .or_else(|| row(CONSTANTS, name).map(Meaning::Constant))
        .or_else(|| row(TYPES, name).map(Meaning::Type))
}

/// The value of a built-in constant that is a macro in C.
pub fn macro_constant(name: &str) -> Option<&'static Scalar> {
    let found = CONSTANTS.iter().find(|row| row.0 == name && name != "npos");
    found.map(|row| &row.1)
}

pub fn built_in_types<'a>() -> impl Iterator<Item = &'a str> {
    TYPES.iter().map(|row| row.0)
}

/// What a misspelt name may have meant.
pub(super) fn names<'a>() -> impl Iterator<Item = &'a str> {
    let keywords = [
        "bool", "int", "long", "float", "double", "void", "true", "false", "return", "while",
    ];
    let math = MathFunction::ALL.iter().map(|function| function.name());
    let named = FUNCTIONS
        .iter()
        .map(|row| row.0)
        .chain(CONSTANTS.iter().map(|row| row.0));
    named.chain(math).chain(built_in_types()).chain(keywords)
}

/// What to use for a name that C has and scripts do not.
pub(super) fn advice(name: &str) -> Option<&'static str> {
    Some(match name {
        "size_t" | "uint32_t" | "uint64_t" => "scripts have no unsigned types: use `int` or `long`",
        "malloc" | "calloc" | "free" | "vector" => {
            "an array may be sized at run time, `double x[n];`, or grow by `x.push_back(y)`"
        }
        "fma" => "write `x * y + z`, which rounds twice",
        "modf" | "frexp" => "scripts have no pointers: use trunc() or logb()",
        "length" => "use `len(x)`",
        "strcat" | "strcpy" => "strings work with `=`, `+` and comparisons",
        "strstr" | "strchr" | "strncpy" => "use `s.find(part)` and `s.substr(start, count)`",
        "strtol" | "strtod" | "sscanf" => "use `stol(s)` or `stod(s)`",
        "memset" | "memcpy" => "arrays are values: assign one, as in `a = {}` or `a = b`",
        "qsort" => "use `sort(a)` or `sort(a, before)`",
        "exit" | "abort" => "`error(format, ...)` stops the script",
        "fprintf" | "fputs" | "cout" => "use `print(format, ...)`",
        "sprintf" | "snprintf" => "`format(format, ...)` gives a string",
        "rand" | "srand" | "time" | "clock" | "scanf" | "fopen" => {
            "a script reaches only what is linked: see link_function()"
        }
        _ => return None,
    })
}

impl<'a> Checker<'a> {
    pub(super) fn call_built_in(
        &mut self,
        built_in: BuiltIn,
        name: &str,
        arguments: &[&'a Expr<'a>],
        span: Span,
    ) -> Result<Node> {
        let wanted = match built_in {
            BuiltIn::Math(function) | BuiltIn::FloatMath(function) => function.arity(),
            BuiltIn::Library(name) => return self.call_library(name, arguments, span),
            BuiltIn::Extreme(_)
            | BuiltIn::Scale
            | BuiltIn::Swap
            | BuiltIn::Before
            | BuiltIn::CompareTexts => 2,
            BuiltIn::Print | BuiltIn::Format | BuiltIn::Assert | BuiltIn::Error => {
                arguments.len().max(1)
            }
            _ => 1,
        };
        count_arguments(name, wanted, arguments, span)?;
        let write = |text| Node::apply(Instruction::Write, vec![text], Type::Void, span);
        match built_in {
            BuiltIn::Len | BuiltIn::TextLength => {
                let operand = self.operand(arguments[0])?;
                let wanted = match (built_in, operand.ty()) {
                    (_, Type::String) | (BuiltIn::Len, Type::Array(_)) => {
                        return Ok(self.extents(operand, span).swap_remove(0));
                    }
                    (BuiltIn::Len, _) => "an array or a string",
                    _ => "a string",
                };
                let found = self.quote(operand.ty());
                fail(format!("`{name}` takes {wanted}, not {found}"), span)
            }
            BuiltIn::Print => self.format(arguments, span).map(write),
            BuiltIn::Format => self.format(arguments, span),
            BuiltIn::Put(ty, format) => {
                let operands = vec![Node::text(format, span), self.value_as(arguments[0], ty)?];
                Ok(write(formatted(operands, span)))
            }
            BuiltIn::CompareTexts => self.compare_texts(arguments[0], arguments[1], span),
            BuiltIn::Assert => self.assert(arguments[0], &arguments[1..], span),
            BuiltIn::Error => self.message(arguments, span).map(raise),
            BuiltIn::IsIn(class) => self.is_in_class(class, arguments[0], span),
            BuiltIn::ChangeCase(letters) => self.change_case(letters, arguments[0], span),
            BuiltIn::Parse(ty, is_strict) => self.parse_number(ty, is_strict, arguments[0], span),
            BuiltIn::Swap => self.swap(arguments[0], arguments[1], span),
            BuiltIn::Before => self.before(arguments[0], arguments[1], span),
            BuiltIn::Extreme(operator) => self.extreme(operator, name, arguments, span),
            BuiltIn::Null => fail(format!("`{name}` is not a function"), span),
            _ => {
                let numbers = arguments.iter().map(|argument| {
                    self.value(argument)
                        .and_then(|it| self.number_for(name, it))
                });
                let numbers = numbers.collect::<Result<_>>()?;
                self.on_numbers(built_in, numbers, span)
            }
        }
    }

    /// The message is worked out only if the condition fails.
    fn assert(
        &mut self,
        condition: &'a Expr<'a>,
        message: &[&'a Expr<'a>],
        span: Span,
    ) -> Result<Node> {
        if !message.is_empty() {
            let (holds, message) = (self.condition(condition)?, self.message(message, span)?);
            let text = Node::binary(
                c::Binary::Add,
                Node::text(&format!("{ASSERTION_FAILED}: "), span),
                message,
                span,
            );
            return Ok(Node::choose(holds, Node::nothing(span), raise(text), span));
        }
        // This is C's own way to give one.
        if let ExprKind::Binary(Binary::And, condition, message) = condition.kind
            && let ExprKind::Literal(Literal::Text(message)) = message.kind
        {
            return Ok(Node::require(
                self.condition(condition)?,
                &format!("{ASSERTION_FAILED}: {message}"),
                span,
            ));
        }
        Ok(Node::require(
            self.condition(condition)?,
            ASSERTION_FAILED,
            span,
        ))
    }

    /// A string alone is plain text, and one with arguments is a format.
    fn message(&mut self, arguments: &[&'a Expr<'a>], span: Span) -> Result<Node> {
        match arguments {
            [text] => self
                .value_as(text, Type::String)
                .map(|text| Node { span, ..text }),
            _ => self.format(arguments, span),
        }
    }

    fn format(&mut self, arguments: &[&'a Expr<'a>], span: Span) -> Result<Node> {
        let mut operands = vec![self.value_as(arguments[0], Type::String)?];
        for argument in &arguments[1..] {
            let value = self.value(argument)?;
            if !value.ty.is_arithmetic() && value.ty != Type::String {
                return fail(
                    format!("{} cannot be formatted", self.quote(value.ty)),
                    value.span,
                );
            }
            operands.push(value);
        }
        if let Some(Scalar::String(text)) = operands[0].evaluate() {
            let types: Vec<_> = operands[1..].iter().map(|value| value.ty).collect();
            format::check(&text, &types).map_err(|error| error.at(operands[0].span))?;
        }
        Ok(formatted(operands, span))
    }
}

fn raise(message: Node) -> Node {
    let span = message.span;
    Node::apply(Instruction::Raise, vec![message], Type::Void, span)
}

/// The first operand is the format.
pub fn formatted(operands: Vec<Node>, span: Span) -> Node {
    Node::apply(
        Instruction::Format(operands.len() as u32 - 1),
        operands,
        Type::String,
        span,
    )
}
