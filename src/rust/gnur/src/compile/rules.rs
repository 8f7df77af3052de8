//! What R's compiler knows of each name in base R. Any other primitive is called by its type.

use crate::{MATH1_FUNCTIONS, Op};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    // Calls that have instructions of their own.
    Block,
    Parenthesis,
    If,
    Switch,
    For,
    While,
    Repeat,
    Break,
    Next,
    Return,
    Function,
    Local,
    Assign,
    SuperAssign,
    ShortCircuit(Op, Op),
    Unary(Op),
    Binary(Op),
    UnaryOrBinary(Op, Op),
    Math1(u32),
    Log,
    TypeTest(Op),
    DotCall,
    Subscript(&'static Subscript),
    Dollar,
    Namespace,
    Internal,
    /// A closure that may do no more than hand its arguments to `.Internal()`.
    Wrapper,
    /// It gets a guard, and then an ordinary call.
    OnlyGuarded,

    // Replacement functions. Called directly, they are as any other primitive.
    Subassign(&'static Subscript),
    DollarAssign,
    SlotAssign,

    // Names that matter wherever they are bound.
    Dots,
    DotsElement,
    /// It may run `break` or `next`.
    Evaluates,
    /// It assigns the variable that its first argument names.
    AssignsByName,
    /// Its arguments assign nothing here. `Quotes` holds only for base R's.
    Formula,
    Quotes,
    /// Its arguments are not compiled.
    Template,
    /// It is never inlined.
    Opaque,
    Declined,
}

/// The instructions for `[`, `[[` or their replacement functions.
#[derive(Debug, PartialEq, Eq)]
pub struct Subscript {
    /// For indices that are all there and have no names.
    pub start_plain: Op,
    /// For one such index, two, and more.
    pub by_rank: [Op; 3],
    pub start: Op,
    pub finish: Op,
}

const fn subscript(start_plain: Op, by_rank: [Op; 3], start: Op, finish: Op) -> Subscript {
    Subscript {
        start_plain,
        by_rank,
        start,
        finish,
    }
}

#[rustfmt::skip]
static SUBSCRIPTS: [Subscript; 4] = {
    use Op::*;
    [
        subscript(StartSubsetN, [VecSubset, MatSubset, SubsetN], StartSubset, DfltSubset),
        subscript(StartSubset2N, [VecSubset2, MatSubset2, Subset2N], StartSubset2, DfltSubset2),
        subscript(StartSubassignN, [VecSubassign, MatSubassign, SubassignN],
                  StartSubassign, DfltSubassign),
        subscript(StartSubassign2N, [VecSubassign2, MatSubassign2, Subassign2N],
                  StartSubassign2, DfltSubassign2),
    ]
};

pub fn rule(name: &str) -> Option<Rule> {
    use Rule::*;
    Some(match name {
        "{" => Block,
        "(" => Parenthesis,
        "if" => If,
        "switch" => Switch,
        "for" => For,
        "while" => While,
        "repeat" => Repeat,
        "break" => Break,
        "next" => Next,
        "return" => Return,
        "function" => Function,
        "local" => Local,
        "<-" | "=" => Assign,
        "<<-" => SuperAssign,
        "&&" => ShortCircuit(Op::And1st, Op::And2nd),
        "||" => ShortCircuit(Op::Or1st, Op::Or2nd),
        "+" => UnaryOrBinary(Op::UPlus, Op::Add),
        "-" => UnaryOrBinary(Op::UMinus, Op::Sub),
        "*" => Binary(Op::Mul),
        "/" => Binary(Op::Div),
        "^" => Binary(Op::Expt),
        "==" => Binary(Op::Eq),
        "!=" => Binary(Op::Ne),
        "<" => Binary(Op::Lt),
        "<=" => Binary(Op::Le),
        ">=" => Binary(Op::Ge),
        ">" => Binary(Op::Gt),
        "&" => Binary(Op::And),
        "|" => Binary(Op::Or),
        ":" => Binary(Op::Colon),
        "!" => Unary(Op::Not),
        "exp" => Unary(Op::Exp),
        "sqrt" => Unary(Op::Sqrt),
        "seq_along" => Unary(Op::SeqAlong),
        "seq_len" => Unary(Op::SeqLen),
        "log" => Log,
        "is.character" => TypeTest(Op::IsCharacter),
        "is.complex" => TypeTest(Op::IsComplex),
        "is.double" => TypeTest(Op::IsDouble),
        "is.integer" => TypeTest(Op::IsInteger),
        "is.logical" => TypeTest(Op::IsLogical),
        "is.name" | "is.symbol" => TypeTest(Op::IsSymbol),
        "is.null" => TypeTest(Op::IsNull),
        "is.object" => TypeTest(Op::IsObject),
        ".Call" => DotCall,
        "[" => Subscript(&SUBSCRIPTS[0]),
        "[[" => Subscript(&SUBSCRIPTS[1]),
        "[<-" => Subassign(&SUBSCRIPTS[2]),
        "[[<-" => Subassign(&SUBSCRIPTS[3]),
        "$" => Dollar,
        "$<-" => DollarAssign,
        "@<-" => SlotAssign,
        "::" | ":::" => Namespace,
        ".Internal" => Internal,
        "atan2" | "besselY" | "beta" | "choose" | "drop" | "identical" | "inherits"
        | "is.loaded" | "is.vector" | "lbeta" | "lchoose" | "match" | "nchar" | "polyroot"
        | "rep.int" | "rep_len" | "typeof" | "vector" | "which.max" | "which.min" => Wrapper,
        "require" | "with" => OnlyGuarded,
        "..." => Dots,
        "eval" | "evalq" | "source" => Evaluates,
        "assign" | "delayedAssign" => AssignsByName,
        "~" => Formula,
        "expression" | "quote" => Quotes,
        "bquote" => Template,
        ".Last.value" | "standardGeneric" => Opaque,
        // R does not compile code that may call the first, and only some versions fold the second.
        "browser" | "is.R" => Declined,
        _ if name.strip_prefix("..").is_some_and(is_number) => DotsElement,
        _ => Math1(MATH1_FUNCTIONS.iter().position(|&known| known == name)? as u32),
    })
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether it is taken to stay base R's, with no guard, even outside a namespace.
#[rustfmt::skip]
pub fn is_syntax(name: &str) -> bool {
    matches!(name,
        "+" | "-" | "*" | "/" | "^" | "%%" | "%/%" | "%*%" | ":" | "~"
        | "==" | "!=" | "<" | "<=" | ">=" | ">" | "!" | "&" | "&&" | "|" | "||"
        | "<-" | "<<-" | "=" | "(" | "{" | "::" | ":::"
        | "[" | "[[" | "$" | "@" | "[<-" | "[[<-" | "$<-" | "@<-"
        | "if" | "switch" | "for" | "while" | "repeat" | "break" | "next"
        | "function" | "return" | "local")
}

/// Whether a call with constant arguments is made at once.
#[rustfmt::skip]
pub fn is_foldable_function(name: &str) -> bool {
    matches!(name,
        "+" | "-" | "*" | "/" | "^" | "%%" | ":" | "("
        | "==" | "!=" | "<" | "<=" | ">=" | ">" | "!" | "&" | "&&" | "|" | "||"
        | "c" | "rep" | "seq.int" | "seq_along" | "seq_len"
        | "max" | "min" | "prod" | "range" | "sum"
        | "abs" | "sign" | "ceiling" | "floor" | "round" | "signif" | "trunc"
        | "sqrt" | "exp" | "expm1" | "log" | "log10" | "log1p" | "log2"
        | "cos" | "sin" | "tan" | "acos" | "asin" | "atan" | "atan2"
        | "cosh" | "sinh" | "tanh" | "acosh" | "asinh" | "atanh"
        | "gamma" | "lgamma" | "lbeta" | "choose" | "lchoose"
        | "Arg" | "Conj" | "Im" | "Mod" | "Re")
}

pub fn is_foldable_variable(name: &str) -> bool {
    matches!(name, "pi" | "T" | "F")
}
