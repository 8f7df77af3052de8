//! Resolves names and checks types, turning the syntax tree into trees of stack operations.
//!
//! A first phase only lists what each namespace declares. The second works out the meaning of each
//! item when it is reached or first used, so anything may be used before its definition.

mod assignment;
mod built_in;
mod call;
mod convert;
mod expression;
mod initialiser;
mod item;
mod library;
mod linked;
mod maths;
mod method;
mod operator;
mod place;
mod reference;
mod row;
mod scope;
mod statement;
mod text;
mod types;
mod variable;

use std::rc::Rc;

use diagnostic::{Error, Result, Span};
use machine::{
    Declarations, FunctionId, ImportId, Instruction, Label, Root, Scalar, Type, Variable,
};

pub use built_in::{ASSERTION_FAILED, built_in_types, macro_constant};
pub use library::parse_library;
pub use reference::is_specialised;
pub use variable::{is_hidden_global, made_flag_of};

use crate::ast::{self, Block, Expr};
use crate::code::Op;
use crate::errors::Errors;
use crate::link::Signatures;
use crate::tree::{Node, Tree};
use built_in::BuiltIn;
use item::Item;
use rustc_hash::{FxHashMap, FxHashSet};
use scope::{Namespace, NamespaceId, Scopes};

/// The name of each slot that the script did not ask for.
pub const TEMPORARY: &str = "tmp";

/// The declarations of a script, and the statements of each of its functions.
pub fn check<'a>(
    script: Block<'a>,
    library: Block<'a>,
    links: &[Signatures<'a>],
) -> Result<(Declarations, Vec<Tree>)> {
    let mut checker = Checker::new();
    let result = checker.script(script, library, links);
    checker.errors.finish(result)?;
    Ok((checker.declarations, checker.trees))
}

/// The `bool` value of an expression that has no names in it but built-in ones.
pub fn constant_condition(condition: &Expr) -> Result<Scalar> {
    let value = Checker::new().condition(condition)?.evaluate();
    value.ok_or_else(|| Error::syntax("this condition has no value").at(condition.span))
}

struct Checker<'a> {
    declarations: Declarations,
    /// One for each function.
    trees: Vec<Tree>,
    /// Initialisers that need nothing else, and so run before the first statement, as in C.
    prologue: Vec<Node>,
    namespaces: Vec<Namespace<'a>>,
    items: Vec<Item<'a>>,
    /// One for each struct.
    layouts: Vec<types::Layout>,
    /// One for each linked class.
    classes: Vec<linked::Class<'a>>,
    templates: reference::Templates<'a>,
    /// The functions and imports whose result is a `char`.
    char_functions: FxHashSet<Instruction>,
    /// What is declared in a block, but shared by every specialised copy of its function.
    local_structs: FxHashMap<*const ast::Statement<'a>, Type>,
    statics: FxHashMap<*const ast::Variable<'a>, variable::Static>,
    frame: Frame<'a>,
    errors: Errors,
    /// How many expressions and items are being checked, one inside another.
    depth: usize,
}

/// The function being checked, and the point in it.
#[derive(Default)]
struct Frame<'a> {
    function: FunctionId,
    namespace: NamespaceId,
    /// The number of the outermost statement, counting through namespaces.
    now: usize,
    scopes: Scopes<'a>,
    statements: Vec<Node>,
    break_to: Option<Label>,
    continue_to: Option<Label>,
    /// The result's type as it was written.
    result: Type,
    returns_char: bool,
    /// The slots that go back to the caller with the result.
    lent: Vec<Root>,
    /// What `sort` compares with, in the library.
    order: Option<library::Order>,
}

/// What a name stands for.
#[derive(Clone, Debug)]
enum Meaning {
    Variable {
        root: Root,
        ty: Type,
        is_const: bool,
    },
    /// A reference, or a `char` variable.
    Place(Rc<place::Located>),
    Constant(Scalar),
    Character(u8),
    Type(Type),
    Namespace(NamespaceId),
    Function(FunctionId),
    /// A function that has reference parameters.
    Template(reference::TemplateId),
    Linked(ImportId),
    BuiltIn(BuiltIn),
    /// A function that has a prototype and nothing else.
    Undefined,
    /// Its own declaration is being checked.
    Unfinished,
    /// Its declaration has an error, which has been reported.
    Broken,
}

impl Checker<'_> {
    fn new() -> Self {
        let mut declarations = Declarations::default();
        declarations.top_level();
        Self {
            declarations,
            trees: vec![Tree::default()],
            prologue: Vec::new(),
            namespaces: Namespace::outermost(),
            items: Vec::new(),
            layouts: Vec::new(),
            classes: Vec::new(),
            templates: Default::default(),
            char_functions: Default::default(),
            local_structs: Default::default(),
            statics: Default::default(),
            frame: Frame::default(),
            errors: Errors::default(),
            depth: 0,
        }
    }

    /// The parser bounds the depth of one tree, but checking an item may start on another.
    fn nested<T>(&mut self, span: Span, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        let result = crate::stack::check_nesting(self.depth).and_then(|()| body(self));
        self.depth -= 1;
        result.map_err(|error| error.at(span))
    }

    fn slot(&mut self, name: &str, ty: Type) -> Root {
        let name = name.into();
        Root::Local(
            self.declarations
                .add_local(self.frame.function, Variable { name, ty }),
        )
    }

    /// Adds to `setup` what stores `value` in a new slot, and gives the slot.
    fn spill(&mut self, value: Node, setup: &mut Vec<Node>) -> Root {
        let (slot, span) = (self.slot(TEMPORARY, value.ty), value.span);
        setup.push(Node::set(slot, value, span));
        slot
    }

    /// Evaluates `value` in `setup`, and gives what reads it again, any number of times.
    fn remember(&mut self, value: Node, setup: &mut Vec<Node>) -> Node {
        if value.as_constant().is_some() {
            return value;
        }
        let (ty, span, flavour) = (value.ty, value.span, value.flavour);
        Node::get(self.spill(value, setup), ty, span).flavoured(flavour)
    }

    fn push(&mut self, statement: Node) {
        self.frame.statements.push(statement);
    }

    fn push_instruction(&mut self, instruction: Instruction, operand: Option<Node>, span: Span) {
        self.push(Node::action(
            Op::Plain(instruction),
            Vec::from_iter(operand),
            span,
        ));
    }

    /// The name of a type in backquotes, for a message.
    fn quote(&self, ty: Type) -> String {
        let name = self.declarations.type_name(ty);
        format!("`{name}`")
    }
}

fn fail<T>(message: impl Into<String>, span: Span) -> Result<T> {
    Err(Error::wrong_type(message).at(span))
}
