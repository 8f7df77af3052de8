//! How this crate reads and makes R's values without knowing R's C API.

use std::borrow::Cow;

use diagnostic::Result;
use smallvec::SmallVec;

/// R's memory. Every [`Value`] that it hands out lives as long as it does.
pub trait Heap {
    fn kind(&self, value: Value) -> Kind;
    /// What `typeof()` gives.
    fn type_name(&self, value: Value) -> Result<String>;
    fn length(&self, value: Value) -> usize;
    fn inherits(&self, value: Value, class: &str) -> Result<bool>;
    fn attributes(&self, value: Value) -> Result<Vec<(String, Value)>>;
    /// A symbol's name.
    fn name(&self, symbol: Value) -> Result<Cow<'_, str>>;
    /// The cells of a pairlist or a call, the function first; none for anything else.
    fn cells(&self, value: Value) -> Cells;
    /// The elements of a list or an expression vector; none for anything else.
    fn items(&self, value: Value) -> Vec<Value>;
    /// The elements of an atomic vector; `None` for anything else.
    fn elements(&self, value: Value) -> Result<Option<Elements<'_>>>;
    /// The code vector and the constants of a bytecode object.
    fn unpack(&self, bytecode: Value) -> Result<(&[i32], Vec<Value>)>;

    fn null(&self) -> Value;
    /// The empty argument, as in `x[, 1]`.
    fn empty(&self) -> Value;
    fn symbol(&self, name: &str) -> Result<Value>;
    fn call(&self, function: Value, arguments: &[Cell]) -> Result<Value>;
    fn list(&self, items: &[Value]) -> Result<Value>;
    fn logical(&self, value: bool) -> Result<Value>;
    fn integers(&self, values: &[i32]) -> Result<Value>;
    fn double(&self, value: f64) -> Result<Value>;
    fn strings(&self, texts: &[&str]) -> Result<Value>;
    /// Changes a value that was just made.
    fn set_class(&self, value: Value, class: &str) -> Result<()>;
    /// The code must have been verified, or be what R's compiler makes.
    fn bytecode(&self, words: &[i32], constants: &[Value]) -> Result<Value>;

    /// The double that R's parser reads, which is not always the nearest one.
    fn number(&self, text: &str) -> f64;
    /// Has R parse each snippet, and evaluate those that are values.
    fn read(&self, snippets: &[Snippet]) -> Result<Result<Vec<Value>, Unreadable>>;
    /// Whether R's parser can be given any character as it is.
    fn is_utf8(&self) -> bool;
}

/// A handle that only a [`Heap`] makes. Equal handles are the same object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Symbol,
    /// The empty argument.
    Empty,
    Call,
    Pairlist,
    Atomic,
    List,
    Expression,
    Bytecode,
    Other,
}

/// An element of a pairlist or a call.
#[derive(Clone, Copy, Debug)]
pub struct Cell {
    pub tag: Option<Value>,
    pub value: Value,
}

pub type Cells = SmallVec<[Cell; 4]>;

#[derive(Debug)]
pub enum Elements<'a> {
    Logical(Vec<i32>),
    Integer(&'a [i32]),
    Double(&'a [f64]),
    Complex(&'a [[f64; 2]]),
    Raw(&'a [u8]),
    Strings(Vec<Characters>),
}

#[derive(Debug)]
pub enum Characters {
    Missing,
    Text(String),
    /// A string that is not valid text.
    Bytes(Vec<u8>),
}

/// R code from an operand.
#[derive(Debug)]
pub struct Snippet<'a> {
    pub text: Cow<'a, str>,
    pub is_value: bool,
}

/// Which snippet R could not parse or evaluate, and what it said.
#[derive(Debug)]
pub struct Unreadable {
    pub index: usize,
    pub message: String,
}

impl From<Value> for Cell {
    fn from(value: Value) -> Self {
        Self { tag: None, value }
    }
}

impl dyn Heap + '_ {
    /// The call `function(arguments...)`.
    pub fn call_to(&self, function: &str, arguments: &[Value]) -> Result<Value> {
        let cells: Cells = arguments.iter().map(|&value| value.into()).collect();
        self.call(self.symbol(function)?, &cells)
    }

    /// An expression that evaluates to `value`.
    pub fn quoted(&self, value: Value) -> Result<Value> {
        match self.kind(value) {
            Kind::Symbol | Kind::Empty | Kind::Call | Kind::Bytecode => {
                self.call_to("quote", &[value])
            }
            _ => Ok(value),
        }
    }

    /// The call `stop(message)`, for a place where R needs an expression and none is right.
    pub fn failure(&self, message: &str) -> Result<Value> {
        self.call_to("stop", &[self.strings(&[message])?])
    }

    /// The name of the function that `value` calls, if it is a call to a name.
    pub fn callee(&self, value: Value) -> Result<Option<Cow<'_, str>>> {
        match self.cells(value).first() {
            Some(head)
                if self.kind(value) == Kind::Call && self.kind(head.value) == Kind::Symbol =>
            {
                self.name(head.value).map(Some)
            }
            _ => Ok(None),
        }
    }

    pub fn as_integers(&self, value: Value) -> Result<Option<&[i32]>> {
        Ok(match self.elements(value)? {
            Some(Elements::Integer(integers)) => Some(integers),
            _ => None,
        })
    }
}
