//! R code to bytecode, as R's own compiler makes it at its default level of optimisation: the same
//! instructions, the same constants in the same order, and the same tables of locations.
//!
//! Any error means that the code is left to R's compiler, unless it is too large for that too.
//! Code that R's compiler would refuse is always declined.

mod calls;
mod control;
mod digest;
mod places;
mod rows;
mod rules;
mod scope;
mod tree;
mod unit;

use bumpalo::Bump;
use diagnostic::{Error, Result, limits};

use crate::{Heap, Instr, Label, Value};
pub use rows::least_rows;
use rules::Rule;
use tree::{Form, Node, Tree};
use unit::{Location, Unit};

/// What `compiler::compile()` gives for `expression`.
pub fn compile_expression(session: &dyn Session, expression: Value) -> Result<Value> {
    let arena = Bump::new();
    let mut compiler = Compiler::new(session, &arena)?;
    let code = compiler.tree.read(expression)?;
    compiler.hide_assigned(&[code])?;
    let unit = compiler.nested(code, Location::of(code), Context::BODY)?;
    Ok(unit.value)
}

/// The body of what `compiler::cmpfun()` gives for a closure with these parts.
pub fn compile_function(
    session: &dyn Session,
    formals: Value,
    body: Value,
    srcref: Value,
) -> Result<Value> {
    let arena = Bump::new();
    let mut compiler = Compiler::new(session, &arena)?;
    let (formals, body) = (compiler.tree.read(formals)?, compiler.tree.read(body)?);
    let mut start = Location::of(body);
    if body.rule_of_callee() != Some(Rule::Block) {
        start.srcref = compiler.tree.srcrefs(srcref)?.at(0);
        // R 4.2 knows a block by the text of the function called, so takes `{ f }(x)` for one.
        let mut leftmost = body.call().and_then(|call| call.callee.call());
        while let Some(call) = leftmost {
            if call.callee.rule() == Some(Rule::Block) {
                return declined();
            }
            leftmost = call
                .callee
                .call()
                .or_else(|| call.arguments.first()?.code.call());
        }
    }
    Ok(compiler.function_body(formals, body, start)?.value)
}

/// What the compiler asks of the running R, for code in one environment.
pub trait Session {
    fn heap(&self) -> &dyn Heap;
    /// `None` for a value that has no attributes. An error for a promise.
    fn attributes(&self, value: Value) -> Result<Option<Attributes>>;
    /// Whether the two may be one constant. R's compiler asks `identical()`.
    fn are_identical(&self, one: Value, other: Value) -> Result<bool>;
    /// A list of a closure's formals, body and environment.
    fn closure_parts(&self, closure: Value) -> Result<Value>;
    /// Where a search from the environment finds the name.
    fn home(&self, name: Value) -> Result<Home>;
    /// `None` unless base R binds the name to a primitive.
    fn primitive(&self, name: Value) -> Result<Option<Primitive>>;
    /// The call to `function` that would make the closure that base R binds to the name.
    fn definition(&self, name: Value) -> Result<Value>;
    /// Whether `.Internal()` has a routine of this name that takes evaluated arguments.
    fn is_builtin_internal(&self, name: Value) -> Result<bool>;
    /// Evaluates in base R. `None` if that warns, fails or gives more than `longest` elements.
    fn evaluate(&self, expression: Value, longest: usize) -> Result<Option<Value>>;
}

pub struct Attributes {
    /// `NULL` if there is none.
    pub srcref: Value,
    pub has_class: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// Base R, reached before the search path, so that nothing can come to hide it.
    BaseNamespace,
    /// Base R, at the end of the search path.
    BasePackage,
    Elsewhere,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Primitive {
    Builtin,
    Special,
}

struct Compiler<'a> {
    session: &'a dyn Session,
    tree: Tree<'a>,
    /// The code object that is being written.
    unit: Unit<'a>,
    /// A nested assignment has its subscripts compiled twice, so this can outgrow the code.
    steps: usize,
}

/// What surrounds an expression.
#[derive(Clone, Copy)]
struct Context {
    /// Its value is that of the code object.
    is_last: bool,
    /// Values that an assignment must not change may be waiting on the stack.
    is_operand: bool,
    /// `return()` has to leave a promise or a loop context.
    returns_by_jump: bool,
    /// Where `next` and `break` go, if a plain jump will do.
    exits: Option<(Label, Label)>,
}

/// What remains to do after an expression's instructions, if it is the last.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    Return,
    ReturnInvisibly,
    Nothing,
}

impl Context {
    const BODY: Self = Self {
        is_last: true,
        is_operand: false,
        returns_by_jump: false,
        exits: None,
    };

    const PROMISE: Self = Self {
        is_operand: true,
        returns_by_jump: true,
        ..Self::BODY
    };

    /// For a part that more code follows, and that has nothing new under it on the stack.
    fn followed(self) -> Self {
        Self {
            is_last: false,
            ..self
        }
    }

    fn operand(self) -> Self {
        Self {
            is_operand: true,
            exits: None,
            ..self.followed()
        }
    }
}

impl<'a> Compiler<'a> {
    fn new(session: &'a dyn Session, arena: &'a Bump) -> Result<Self> {
        let tree = Tree::new(session, arena)?;
        let unit = Unit::new(tree.null, Location::of(tree.null), tree.null);
        Ok(Self {
            session,
            tree,
            unit,
            steps: 0,
        })
    }

    /// Compiles a code object of its own.
    fn nested(
        &mut self,
        code: &'a Node<'a>,
        start: Location<'a>,
        context: Context,
    ) -> Result<&'a Node<'a>> {
        let outer = std::mem::replace(&mut self.unit, Unit::new(code, start, self.tree.null));
        self.unlocated(code, context)?;
        std::mem::replace(&mut self.unit, outer).finish(&mut self.tree)
    }

    fn expression(&mut self, code: &'a Node<'a>, context: Context) -> Result<()> {
        self.located(code, |this| this.unlocated(code, context))
    }

    /// Has errors in what `write` emits blamed on `code`.
    fn located(
        &mut self,
        code: &'a Node<'a>,
        write: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let outer = self.unit.location;
        self.unit.location = Location {
            expression: code,
            srcref: code.srcrefs.at(0).or(outer.srcref),
        };
        write(self)?;
        self.unit.location = outer;
        Ok(())
    }

    /// A variable or a constant takes the location of what is around it.
    fn unlocated(&mut self, code: &'a Node<'a>, context: Context) -> Result<()> {
        self.steps += 1;
        limits::COMPILED_PARTS.check(self.steps)?;
        let ending = match (self.folded(code)?, code.form) {
            (Some(constant), _) => self.load(constant),
            (None, Form::Call(call)) => {
                return self.located(code, |this| {
                    let ending = this.call(code, call, context)?;
                    this.end(ending, context);
                    Ok(())
                });
            }
            (None, Form::Name(_)) => self.variable(code, false),
            (None, Form::Empty) => return declined(),
            (None, _) => self.load(code),
        };
        self.end(ending, context);
        Ok(())
    }

    fn end(&mut self, ending: Ending, context: Context) {
        if context.is_last && ending != Ending::Nothing {
            if ending == Ending::ReturnInvisibly {
                self.unit.emit(Instr::Invisible);
            }
            self.unit.emit(Instr::Return);
        }
    }

    fn load(&mut self, constant: &Node) -> Ending {
        let instr = match self.tree.common(constant) {
            Some(index) => [Instr::LdNull, Instr::LdTrue, Instr::LdFalse][index],
            None => Instr::LdConst {
                value: self.unit.constant(constant),
            },
        };
        self.unit.emit(instr);
        Ending::Return
    }

    fn variable(&mut self, variable: &Node, may_be_missing: bool) -> Ending {
        if variable.is_dots() {
            self.unit.emit(Instr::DotsErr);
            return Ending::Nothing;
        }
        let name = self.unit.constant(variable);
        let is_in_dots = variable.rule() == Some(Rule::DotsElement);
        self.unit.emit(match (is_in_dots, may_be_missing) {
            (false, false) => Instr::GetVar { name },
            (false, true) => Instr::GetVarMissOk { name },
            (true, false) => Instr::DdVal { name },
            (true, true) => Instr::DdValMissOk { name },
        });
        Ending::Return
    }
}

#[cold]
fn declined<T>() -> Result<T> {
    Err(Error::syntax("this code is left to R's compiler"))
}
