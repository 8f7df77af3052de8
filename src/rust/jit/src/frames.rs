//! The state of R's evaluator at a point in native code: enough for R to carry on from there.
//!
//! While code is compiled a `V` is a typed value of the IR. In an exit it is an index among the
//! values that the exit stores.

use std::rc::Rc;

use crate::code::Unit;
use crate::r::{Sexp, ffi, kind};

/// One piece of bytecode that is running.
#[derive(Clone, PartialEq)]
pub struct Activation<V> {
    pub unit: &'static Unit,
    pub position: usize,
    pub role: Role,
    pub scope: Scope,
    /// Tells this place in the calls from the others that run the same unit.
    pub context: u64,
    pub stack: Vec<Entry<V>>,
    /// For a function without a frame: the variables that [`Unit::locals`] names.
    pub locals: Vec<Local<V>>,
}

#[derive(Clone, PartialEq)]
pub enum Role {
    /// The code that R entered native code from. Its environment exists.
    Root,
    /// A function that the activation before this one has called, and that has no frame in R.
    Function {
        function: u16,
        /// For each of [`Unit::parameters`], its place among the call's arguments. It stops short of
        /// the elements of `...` if those are not known.
        supplied: Rc<[Option<usize>]>,
    },
    /// An argument of the call on top of the stack of the activation at index `caller`.
    Argument { caller: usize, index: usize },
    /// The default of a formal argument. R cannot resume inside one.
    Default,
}

/// The environment that code runs in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    /// One that exists, by its index among the [`Links`](crate::links::Links).
    Real(u16),
    /// The frame that the function's activation with this context would have.
    Frame(u64),
}

#[derive(Clone, PartialEq)]
pub struct Local<V> {
    /// `None` if no path to here gives the variable a value.
    pub value: Option<V>,
    /// An integer: one of [`status`].
    pub status: V,
    /// Whether every path to here gives it a value. An argument may have one before it is forced.
    pub is_ready: bool,
    /// For an argument of a procedure, whether every path has forced it, where `status` is not constant.
    pub was_forced: bool,
}

pub mod status {
    /// Not assigned, or a promise that has not been forced.
    pub const EMPTY: i64 = 0;
    pub const FORCED: i64 = 1;
    /// An argument of a procedure, or of a mapping's function, that was forced before it was assigned
    /// has both bits.
    pub const ASSIGNED: i64 = 2;
    /// Only on the way back to R: a promise that R must force at once.
    pub const DUE: i64 = -1;
}

/// Something on the stack of R's VM.
#[derive(Clone, PartialEq)]
pub enum Entry<V> {
    Value(V),
    /// The loop that the STARTFOR at `opened` began. The root's own loop has no such position.
    For {
        opened: Option<usize>,
        name: Sexp,
        sequence: V,
        taken: V,
    },
    Call(Call<V>),
    /// The assignment that the instruction at `opened` began, and its right-hand side.
    Assignment {
        opened: usize,
        value: V,
    },
    /// What the instruction at this position has pushed, which holds no value. The context of a `for`
    /// loop has no entry of its own.
    Mark(usize),
}

/// A call, or a subscript with any arguments, that the instruction at `opened` began.
#[derive(Clone, PartialEq)]
pub struct Call<V> {
    pub opened: usize,
    /// `None` if that instruction would find the same function again.
    pub function: Option<V>,
    pub arguments: Vec<Argument<V>>,
    pub progress: Option<Progress<V>>,
    pub route: Route,
    /// Whether R's stack has no entry for it: the instruction at `opened` leads to it.
    pub is_implied: bool,
}

/// What lies between a call and the code that native code runs for it.
#[derive(Clone, PartialEq)]
pub enum Route {
    Direct,
    /// Dispatch, which finds a method. An S3 method's frame says how.
    Method(Lookup, Option<Rc<Dispatch>>),
    /// The call under this one, whose argument with this index is the function.
    Argument(usize),
    /// The call under this one, which evaluates the source of its argument with this index among variables of
    /// its own. The function stands for that.
    Quoted(usize),
    /// The same for the right side of `%>%`. The function's argument stands for the left.
    Piped,
    /// The end of a function, whose result may be visible. The one argument is its `on.exit()` code.
    Leaving {
        is_visible: bool,
    },
    /// The frames of `tryCatch()` or the like.
    Handlers,
    /// Frames that R cannot resume in.
    Sealed,
}

/// A search for a method by its name.
#[derive(Clone, Copy, PartialEq)]
pub enum Lookup {
    /// From the caller's scope. The generic's own is `home`, unless that is a primitive.
    S3 {
        name: Sexp,
        scope: u16,
        home: Option<u16>,
    },
    S4 {
        name: Sexp,
        generic: Sexp,
    },
}

/// How far S3 dispatch has got.
#[derive(Clone, PartialEq)]
pub struct Dispatch {
    pub generic: Sexp,
    pub group: Option<Sexp>,
    /// As strings. The method is that of the one at `index`, or past them the default.
    pub classes: Rc<[Sexp]>,
    pub index: usize,
    /// For an operator, whether each operand has that class.
    pub sides: Vec<bool>,
    pub scope: u16,
    pub home: Option<u16>,
}

/// How far a call such as `sapply()` has got with calling the function that it was given.
#[derive(Clone, PartialEq)]
pub struct Progress<V> {
    /// The argument that is the function, or that is its body in the case of `replicate()`.
    pub argument: usize,
    pub function: V,
    /// A vector or a list. Its last element serves for all the calls past its length.
    pub results: V,
    /// How many calls have returned.
    pub taken: V,
    /// The arguments that every call is given, each with the formal that takes it, if one does. They
    /// are worked out ahead, and R would not do so until a call uses them.
    pub extras: Rc<[(usize, Option<usize>)]>,
    /// The name of each argument of a call, and the formal that takes it.
    pub arguments: Rc<[(Sexp, Option<usize>)]>,
    /// An integer, with a bit for each extra that the calls which have returned have used.
    pub used: V,
}

#[derive(Clone, PartialEq)]
pub struct Argument<V> {
    /// A symbol, or NULL.
    pub name: Sexp,
    pub source: Source,
    /// The value, once it has been worked out, unless a callee's [`Local`] has it.
    pub value: Option<V>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// Bytecode, or an expression that R did not compile.
    Promise(Sexp),
    Constant(Sexp),
    Pushed,
    /// The value that the instruction which calls a replacement function adds.
    Assigned,
    Missing,
    /// `...` as a whole, and its element with this index.
    Dots,
    Dot(usize),
}

impl<V> Activation<V> {
    /// The call of `on.exit()` that a function without a frame has made.
    pub fn exit_call(&self) -> Option<Sexp> {
        let (position, call) = self.unit.exit_call?;
        (matches!(self.role, Role::Function { .. }) && self.position > position).then_some(call)
    }

    /// Whether it is in a loop whose context only an exit would make.
    pub fn lacks_loop_context(&self) -> bool {
        self.stack.iter().any(|entry| match *entry {
            Entry::For {
                opened: Some(opened),
                ..
            } => self.unit.opens_loop_context(opened + 1),
            Entry::Mark(opened) => self.unit.opens_loop_context(opened),
            _ => false,
        })
    }

    /// The most calls and promises that R nests for it, and on the way to the next.
    pub fn depth(&self) -> i64 {
        let own = if matches!(self.role, Role::Argument { .. }) {
            2
        } else {
            1
        };
        // `sapply()` is two calls, and its function's argument a promise.
        let on_the_way =
            |call: &Call<V>| call.route.depth() + 4 * i64::from(call.progress.is_some());
        own + self.call().map_or(0, on_the_way)
    }

    /// The same activation with each value converted, in a fixed order.
    pub fn map<W>(&self, convert: &mut impl FnMut(&V) -> W) -> Activation<W> {
        let stack = self.stack.iter().map(|entry| entry.map(convert)).collect();
        let locals = self.locals.iter().map(|local| Local {
            value: local.value.as_ref().map(&mut *convert),
            status: convert(&local.status),
            is_ready: local.is_ready,
            was_forced: local.was_forced,
        });
        Activation {
            locals: locals.collect(),
            stack,
            role: self.role.clone(),
            unit: self.unit,
            position: self.position,
            scope: self.scope,
            context: self.context,
        }
    }

    /// The call on top of the stack.
    pub fn call(&self) -> Option<&Call<V>> {
        match self.stack.last() {
            Some(Entry::Call(call)) => Some(call),
            _ => None,
        }
    }

    pub fn call_mut(&mut self) -> Option<&mut Call<V>> {
        match self.stack.last_mut() {
            Some(Entry::Call(call)) => Some(call),
            _ => None,
        }
    }
}

impl<V> Call<V> {
    pub fn new(opened: usize, function: Option<V>) -> Self {
        Self {
            opened,
            function,
            arguments: Vec::new(),
            progress: None,
            route: Route::Direct,
            is_implied: false,
        }
    }
}

impl Route {
    /// The most calls and promises that R nests on the way.
    pub fn depth(&self) -> i64 {
        match self {
            Self::Direct | Self::Leaving { .. } => 0,
            Self::Method(..) | Self::Argument(_) | Self::Sealed => 3,
            Self::Quoted(_) | Self::Piped => 8,
            Self::Handlers => 24,
        }
    }
}

impl Lookup {
    pub fn name(self) -> Sexp {
        let (Self::S3 { name, .. } | Self::S4 { name, .. }) = self;
        name
    }
}

impl<V> Argument<V> {
    /// One that is a cell of a call's source.
    pub fn of_cell(cell: Sexp) -> Self {
        let source = match cell.car() {
            code if code == ffi::R_DotsSymbol => Source::Dots,
            code if code == ffi::R_MissingArg => Source::Missing,
            code if matches!(code.kind(), kind::SYMBOL | kind::CALL) => Source::Promise(code),
            constant => Source::Constant(constant),
        };
        Self {
            name: cell.tag(),
            source,
            value: None,
        }
    }

    /// A value without a name.
    pub fn pushed(value: V) -> Self {
        Self {
            name: Sexp::null(),
            source: Source::Pushed,
            value: Some(value),
        }
    }
}

impl<V> Entry<V> {
    pub fn map<W>(&self, convert: &mut impl FnMut(&V) -> W) -> Entry<W> {
        match self {
            Self::Value(value) => Entry::Value(convert(value)),
            &Self::For {
                opened,
                name,
                ref sequence,
                ref taken,
            } => Entry::For {
                opened,
                name,
                sequence: convert(sequence),
                taken: convert(taken),
            },
            Self::Call(call) => Entry::Call(Call {
                opened: call.opened,
                route: call.route.clone(),
                is_implied: call.is_implied,
                function: call.function.as_ref().map(&mut *convert),
                progress: call.progress.as_ref().map(|progress| Progress {
                    argument: progress.argument,
                    function: convert(&progress.function),
                    results: convert(&progress.results),
                    taken: convert(&progress.taken),
                    extras: progress.extras.clone(),
                    arguments: progress.arguments.clone(),
                    used: convert(&progress.used),
                }),
                arguments: Vec::from_iter(call.arguments.iter().map(|argument| Argument {
                    name: argument.name,
                    source: argument.source,
                    value: argument.value.as_ref().map(&mut *convert),
                })),
            }),
            &Self::Assignment { opened, ref value } => Entry::Assignment {
                opened,
                value: convert(value),
            },
            &Self::Mark(opened) => Entry::Mark(opened),
        }
    }
}
