//! What the builder may ask about R's objects.

/// One of R's objects. Equal objects need not have equal handles, but symbols do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Object(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Symbol,
    Call,
    Bytecode,
    Promise,
    /// Anything that evaluates to itself.
    Constant,
}

pub struct Bytecode {
    pub code: gnur::Code,
    pub constants: Vec<Object>,
    /// The constants that give each word of code its expression, and its source reference.
    pub expressions: Option<Object>,
    pub references: Option<Object>,
}

pub trait Source {
    fn kind(&self, object: Object) -> Kind;
    /// A symbol's name.
    fn name(&self, symbol: Object) -> &str;
    /// The names and the values in a pairlist or a call.
    fn cells(&self, list: Object) -> Vec<(Option<Object>, Object)>;
    /// The elements of an integer vector; none for anything else.
    fn integers(&self, object: Object) -> &[i32];
    /// The symbol that a single string spells.
    fn as_symbol(&self, string: Object) -> Option<Object>;
    /// A single number that is whole and not negative.
    fn as_count(&self, object: Object) -> Option<u32>;
    /// A call made of the cells of `call` after the first few. It lives as long as the function.
    fn tail_as_call(&self, call: Object, skipped: usize) -> Object;
    fn bytecode(&self, object: Object) -> Option<Bytecode>;
    /// A symbol, by its name. The empty name gives the empty argument.
    fn symbol(&self, name: &str) -> Object;
    fn null(&self) -> Object;
    fn logical(&self, truth: bool) -> Object;
    /// The call `FUN(X[[i]], ...)`.
    fn mapping_call(&self) -> Object;
    /// Whether the routine with this name is one that `.Internal()` calls on evaluated arguments.
    fn is_strict_internal(&self, name: Object) -> bool;
    /// Whether base R has a primitive by this name that takes evaluated arguments.
    fn is_builtin(&self, name: Object) -> bool;
    /// Whether a call of the function with this name gets a [`Checkpoint`](crate::Checkpoint).
    fn has_checkpoint(&self, name: Object) -> bool;
}
