//! A script as it was written. The nodes live in an arena.

use diagnostic::Span;

#[derive(Clone, Copy, Debug)]
pub struct Statement<'a> {
    pub kind: StatementKind<'a>,
    pub span: Span,
}

pub type Block<'a> = &'a [Statement<'a>];

#[derive(Clone, Copy, Debug)]
pub enum StatementKind<'a> {
    Expression(&'a Expr<'a>),
    Block(Block<'a>),
    /// The arms of an `if` and its `else if`s, then the last `else`.
    If(&'a [(&'a Expr<'a>, Block<'a>)], Block<'a>),
    Loop(&'a Loop<'a>),
    Switch(&'a Expr<'a>, Block<'a>),
    /// `None` is `default`.
    Case(Option<&'a Expr<'a>>),
    Break,
    Continue,
    Return(Option<&'a Expr<'a>>),
    Delete(&'a Expr<'a>),
    Variable(&'a Variable<'a>),
    /// `extern`, with no initialiser.
    Extern(&'a Variable<'a>),
    Function(&'a Function<'a>),
    Struct(Name<'a>, &'a [Variable<'a>]),
    Enum(Name<'a>, &'a [(Name<'a>, Option<&'a Expr<'a>>)]),
    Alias(&'a Variable<'a>),
    Namespace(Name<'a>, Block<'a>),
    UsingNamespace(&'a Path<'a>),
    Using(&'a Path<'a>),
}

/// A `for`, `while` or `do`.
#[derive(Clone, Copy, Debug)]
pub struct Loop<'a> {
    pub start: Block<'a>,
    pub condition: Option<&'a Expr<'a>>,
    pub step: Option<&'a Expr<'a>>,
    pub body: Block<'a>,
    pub tests_first: bool,
}

/// One declarator with its type: a variable, parameter, field or alias.
#[derive(Clone, Copy, Debug)]
pub struct Variable<'a> {
    pub ty: TypeName<'a>,
    /// Empty for a parameter that has none.
    pub name: Name<'a>,
    pub value: Option<&'a Expr<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    pub result: TypeName<'a>,
    pub path: &'a Path<'a>,
    pub parameters: &'a [Variable<'a>],
    /// `None` for a prototype.
    pub body: Option<Block<'a>>,
    /// The closing brace.
    pub end: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct TypeName<'a> {
    pub base: Base<'a>,
    /// One for each pair of square brackets.
    pub sizes: &'a [Option<&'a Expr<'a>>],
    pub is_const: bool,
    pub is_static: bool,
    pub is_pointer: bool,
    pub is_reference: bool,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum Base<'a> {
    Void,
    Bool,
    Char,
    Int,
    Long,
    Float,
    Double,
    /// `const char *`
    String,
    Auto,
    Named(&'a Path<'a>),
}

#[derive(Clone, Copy, Debug)]
pub struct Name<'a> {
    pub text: &'a str,
    pub span: Span,
}

/// `a::b::name`. A leading `::` is a qualifier with an empty name.
#[derive(Clone, Copy, Debug)]
pub struct Path<'a> {
    pub qualifiers: &'a [Name<'a>],
    pub name: Name<'a>,
    /// It is all that was left of a macro that expands to itself.
    pub is_spent_macro: bool,
    /// It is an `assert` that `NDEBUG` has turned off.
    pub is_turned_off: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum ExprKind<'a> {
    Literal(Literal<'a>),
    Path(&'a Path<'a>),
    Unary(Unary, &'a Expr<'a>),
    Binary(Binary, &'a Expr<'a>, &'a Expr<'a>),
    /// `=`, or with an operator `+=` and its kin. `++x` is `x += 1`.
    Assign(Option<Binary>, &'a Expr<'a>, &'a Expr<'a>),
    /// `x++` or `x--`.
    Postfix(Binary, &'a Expr<'a>),
    Conditional(&'a Expr<'a>, &'a Expr<'a>, &'a Expr<'a>),
    Comma(&'a Expr<'a>, &'a Expr<'a>),
    Cast(&'a TypeName<'a>, &'a Expr<'a>),
    Call(&'a Path<'a>, &'a [&'a Expr<'a>]),
    Method(&'a Expr<'a>, &'a Name<'a>, &'a [&'a Expr<'a>]),
    New(&'a Path<'a>, &'a [&'a Expr<'a>]),
    Index(&'a Expr<'a>, &'a Expr<'a>),
    Field(&'a Expr<'a>, Name<'a>),
    SizeOfType(&'a TypeName<'a>),
    SizeOf(&'a Expr<'a>),
    /// `{1, .y = 2}`
    List(&'a [Item<'a>]),
}

#[derive(Clone, Copy, Debug)]
pub struct Item<'a> {
    pub field: Option<Name<'a>>,
    pub value: &'a Expr<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal<'a> {
    Bool(bool),
    /// C gives some literals an unsigned type, such as `0xFFFFFFFF`.
    Integer {
        value: i64,
        is_long: bool,
        is_unsigned: bool,
    },
    Character(u8),
    Float(f32),
    Double(f64),
    Text(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Plus,
    Minus,
    Not,
    Complement,
}

macro_rules! binary_operators {
    ($($variant:ident $mark:literal $precedence:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Binary { $($variant,)* }

        impl Binary {
            pub fn from_mark(mark: &str) -> Option<Self> {
                match mark {
                    $($mark => Some(Self::$variant),)*
                    _ => None,
                }
            }

            pub fn mark(self) -> &'static str {
                match self { $(Self::$variant => $mark,)* }
            }

            /// A higher one binds more tightly.
            pub fn precedence(self) -> u8 {
                match self { $(Self::$variant => $precedence,)* }
            }
        }
    };
}

binary_operators! {
    Multiply "*" 10, Divide "/" 10, Remainder "%" 10,
    Add "+" 9, Subtract "-" 9,
    ShiftLeft "<<" 8, ShiftRight ">>" 8,
    Less "<" 7, LessOrEqual "<=" 7, Greater ">" 7, GreaterOrEqual ">=" 7,
    Equal "==" 6, NotEqual "!=" 6,
    BitAnd "&" 5, BitXor "^" 4, BitOr "|" 3,
    And "&&" 2, Or "||" 1,
}

impl Literal<'_> {
    pub fn int(value: i32) -> Self {
        Self::Integer {
            value: value.into(),
            is_long: false,
            is_unsigned: false,
        }
    }
}

impl Path<'_> {
    pub fn span(&self) -> Span {
        let first = self.qualifiers.first().unwrap_or(&self.name);
        first.span.to(self.name.span)
    }
}

impl<'a> TypeName<'a> {
    pub fn of(base: Base<'a>, span: Span) -> Self {
        Self {
            base,
            sizes: &[],
            is_const: false,
            is_static: false,
            is_pointer: false,
            is_reference: false,
            span,
        }
    }
}

impl TypeName<'_> {
    pub fn is_char(&self) -> bool {
        matches!(self.base, Base::Char)
    }

    /// A `const` reference is passed by value.
    pub fn is_mutable_reference(&self) -> bool {
        self.is_reference && !self.is_const
    }
}

impl Statement<'_> {
    /// The `;` or `}` that closes it.
    pub fn end(&self) -> Span {
        let start = self.span.end.saturating_sub(1).max(self.span.start);
        Span { start, ..self.span }
    }
}

impl Variable<'_> {
    /// Whether this alias is C's `typedef struct Node Node`, which says nothing here.
    pub fn is_own_alias(&self) -> bool {
        matches!(self.ty.base, Base::Named(path)
            if path.qualifiers.is_empty() && path.name.text == self.name.text)
    }
}
