//! The two phases over what namespaces declare.

use diagnostic::{Result, Span};
use machine::{FunctionId, Instruction, Root, Scalar, Type, Variable};

use super::scope::NamespaceId;
use super::variable::meaning;
use super::{Checker, Frame, Meaning, built_in, fail};
use crate::ast::{self, Block, Expr, Name, Path, Statement, StatementKind};
use crate::code::Op;
use crate::link::Signatures;
use crate::tree::{Node, Tree};

#[derive(Clone, Copy, Debug)]
pub struct ItemId(usize);

/// Something that a namespace declares.
pub struct Item<'a> {
    name: Name<'a>,
    namespace: NamespaceId,
    /// The number of the statement that first declares it.
    pub position: usize,
    pub origin: Origin<'a>,
    meaning: Option<Meaning>,
    /// What initialises a global, when the top level gets to it.
    pub initialiser: Option<Node>,
}

#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Namespace(NamespaceId),
    Global(&'a ast::Variable<'a>),
    Function(&'a ast::Function<'a>),
    Prototype,
    Struct(&'a [ast::Variable<'a>]),
    Alias(&'a ast::Variable<'a>),
    Enum,
    /// Its value if it was written, and the constant before it.
    Enumerator(Option<&'a Expr<'a>>, Option<ItemId>),
    Using(&'a Path<'a>),
    LinkedFunction(&'a ast::Function<'a>),
    LinkedClass(Type),
}

/// A statement that is directly inside a namespace, and the items that it declares.
struct Outermost<'a> {
    statement: &'a Statement<'a>,
    namespace: NamespaceId,
    items: std::ops::Range<usize>,
}

impl<'a> Checker<'a> {
    pub(super) fn script(
        &mut self,
        script: Block<'a>,
        library: Block<'a>,
        links: &[Signatures<'a>],
    ) -> Result<()> {
        self.outline(library, NamespaceId::LIBRARY, &mut Vec::new())?;
        let linked = self.declare_links(links)?;
        let mut outline = Vec::new();
        self.outline(script, NamespaceId::default(), &mut outline)?;
        self.each_outermost(&outline, Self::declare_prototype)?;
        self.define_links(links, &linked)?;
        self.each_outermost(&outline, Self::outermost)?;
        self.check_specialised()?;

        let end = script.last().map_or(Span::default(), Statement::end);
        self.push_instruction(Instruction::Halt, None, end);
        self.prologue.append(&mut self.frame.statements);
        self.trees[0].statements = std::mem::take(&mut self.prologue);
        Ok(())
    }

    /// The first phase.
    fn outline(
        &mut self,
        block: Block<'a>,
        namespace: NamespaceId,
        outline: &mut Vec<Outermost<'a>>,
    ) -> Result<()> {
        for statement in block {
            (self.frame.namespace, self.frame.now) = (namespace, outline.len());
            if let StatementKind::Namespace(name, members) = statement.kind {
                let opened = self.open_namespace(namespace, name);
                if let Some(inner) = self.errors.recover(opened)? {
                    self.outline(members, inner, outline)?;
                }
                continue;
            }
            let first = self.items.len();
            let declared = self.declare_items(statement);
            self.errors.recover(declared)?;
            let items = first..self.items.len();
            outline.push(Outermost {
                statement,
                namespace,
                items,
            });
        }
        Ok(())
    }

    fn declare_items(&mut self, statement: &'a Statement<'a>) -> Result<()> {
        let mut namespace = self.frame.namespace;
        let (name, origin) = match statement.kind {
            StatementKind::Variable(variable) => (variable.name, Origin::Global(variable)),
            StatementKind::Function(function) if function.body.is_some() => {
                namespace = self.home_of(function.path, namespace)?;
                (function.path.name, Origin::Function(function))
            }
            StatementKind::Struct(name, fields) => (name, Origin::Struct(fields)),
            StatementKind::Alias(alias) if !alias.is_own_alias() => {
                (alias.name, Origin::Alias(alias))
            }
            StatementKind::Using(path) => (path.name, Origin::Using(path)),
            StatementKind::Enum(name, constants) => {
                let mut previous = None;
                for &(name, value) in constants {
                    previous =
                        Some(self.declare(namespace, name, Origin::Enumerator(value, previous))?);
                }
                (name, Origin::Enum)
            }
            StatementKind::UsingNamespace(path) => return self.use_namespace(path),
            _ => return Ok(()),
        };
        self.declare(namespace, name, origin).map(drop)
    }

    /// The namespace that the definition of `path` belongs to.
    pub(super) fn home_of(&mut self, path: &Path<'a>, from: NamespaceId) -> Result<NamespaceId> {
        let mut qualifiers = path.qualifiers.iter();
        qualifiers.try_fold(from, |parent, &name| self.open_namespace(parent, name))
    }

    fn each_outermost(
        &mut self,
        outline: &[Outermost<'a>],
        visit: fn(&mut Self, &Outermost<'a>) -> Result<()>,
    ) -> Result<()> {
        for (now, entry) in outline.iter().enumerate() {
            (self.frame.namespace, self.frame.now) = (entry.namespace, now);
            let result = visit(self, entry);
            self.errors.recover(result)?;
        }
        Ok(())
    }

    /// A prototype makes its function count as declared from there on. An `extern` variable that
    /// nothing defines is a global like any other, so R can give it a value.
    fn declare_prototype(&mut self, entry: &Outermost<'a>) -> Result<()> {
        if let StatementKind::Extern(variable) = entry.statement.kind
            && self.member(entry.namespace, variable.name.text).is_none()
        {
            self.declare(entry.namespace, variable.name, Origin::Global(variable))?;
        }
        let StatementKind::Function(&ast::Function {
            path, body: None, ..
        }) = entry.statement.kind
        else {
            return Ok(());
        };
        let (home, name) = (self.home_of(path, entry.namespace)?, path.name);
        if let Some(ItemId(item)) = self.member(home, name.text) {
            self.items[item].position = self.items[item].position.min(self.frame.now);
        } else if self.member(NamespaceId::HOST, name.text).is_none()
            && built_in::meaning(name.text).is_none()
        {
            self.declare(home, name, Origin::Prototype)?;
        }
        Ok(())
    }

    /// The second phase.
    fn outermost(&mut self, entry: &Outermost<'a>) -> Result<()> {
        let external = match entry.statement.kind {
            StatementKind::Extern(variable) => self.member(entry.namespace, variable.name.text).filter(
                |&item| matches!(self.item(item).origin, Origin::Global(it) if std::ptr::eq(it, variable)),
            ),
            _ => None,
        };
        for item in entry.items.clone().map(ItemId).chain(external) {
            match (self.resolve(item)?, self.item(item).origin) {
                (Meaning::Function(id), Origin::Function(function)) => {
                    self.trees[id.index()].statements =
                        self.in_frame_of(item, id, |this| this.plain_body(function))?;
                }
                (Meaning::Template(template), Origin::Function(_)) => {
                    self.check_template(template)?
                }
                _ => {}
            }
            let initialiser = self.items[item.0].initialiser.take();
            self.frame.statements.extend(initialiser);
        }
        use StatementKind::*;
        match entry.statement.kind {
            Function(function) if function.body.is_none() => self.match_prototype(function),
            Variable(_) | Function(_) | Struct(..) | Alias(_) | Enum(..) | Using(_)
            | UsingNamespace(_) => Ok(()),
            _ => self.statement(entry.statement),
        }
    }

    pub(super) fn item(&self, id: ItemId) -> &Item<'a> {
        &self.items[id.0]
    }

    pub(super) fn add_item(
        &mut self,
        namespace: NamespaceId,
        name: Name<'a>,
        origin: Origin<'a>,
    ) -> ItemId {
        self.items.push(Item {
            name,
            namespace,
            position: self.frame.now,
            origin,
            meaning: None,
            initialiser: None,
        });
        ItemId(self.items.len() - 1)
    }

    /// The meaning of an item, which is worked out the first time that it is asked for.
    pub(super) fn resolve(&mut self, id: ItemId) -> Result<Meaning> {
        if let Some(meaning) = &self.item(id).meaning {
            return Ok(meaning.clone());
        }
        self.items[id.0].meaning = Some(Meaning::Unfinished);
        let meaning = self.nested(self.item(id).name.span, |this| {
            this.in_frame_of(id, FunctionId::TOP_LEVEL, |this| this.define(id))
        });
        let meaning = self.errors.recover(meaning)?.unwrap_or(Meaning::Broken);
        Ok(self.items[id.0].meaning.insert(meaning).clone())
    }

    /// Runs `body` where an item is declared, adding slots to `function`.
    pub(super) fn in_frame_of<T>(
        &mut self,
        id: ItemId,
        function: FunctionId,
        body: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let item = self.item(id);
        let frame = Frame {
            function,
            namespace: item.namespace,
            // A body sees what comes before it, wherever its prototype is.
            now: if function == FunctionId::TOP_LEVEL {
                item.position
            } else {
                self.frame.now
            },
            ..Frame::default()
        };
        let outer = std::mem::replace(&mut self.frame, frame);
        let result = body(self);
        self.frame = outer;
        result
    }

    fn define(&mut self, id: ItemId) -> Result<Meaning> {
        let Item {
            name,
            namespace,
            origin,
            ..
        } = *self.item(id);
        let name = format!("{}{}", self.namespace(namespace).prefix, name.text);
        Ok(match origin {
            Origin::Namespace(id) => Meaning::Namespace(id),
            Origin::Global(variable) => {
                let (meaning, initialiser) = self.global(name, variable)?;
                self.items[id.0].initialiser = initialiser;
                meaning
            }
            Origin::Function(function)
                if function
                    .parameters
                    .iter()
                    .any(|it| it.ty.is_mutable_reference()) =>
            {
                Meaning::Template(self.define_template(id, name, function, namespace)?)
            }
            Origin::Function(function) => {
                let (locals, result) = self.signature(function)?;
                let id = self.add_function(name, locals, result);
                self.note_result(Instruction::CallFunction(id), function);
                Meaning::Function(id)
            }
            Origin::Prototype => Meaning::Undefined,
            Origin::Struct(fields) => Meaning::Type(self.define_struct(name, fields)?),
            Origin::Alias(alias) => self.alias(alias)?,
            Origin::Enum => Meaning::Type(Type::Int),
            Origin::Enumerator(value, previous) => {
                let previous = previous.map(|item| self.resolve(item)).transpose()?;
                self.enumerator(value, previous)?
            }
            Origin::Using(path) => self.lookup(path)?,
            Origin::LinkedFunction(function) => {
                Meaning::Linked(self.link_function(name, function)?)
            }
            Origin::LinkedClass(ty) => Meaning::Type(ty),
        })
    }

    pub(super) fn add_function(
        &mut self,
        name: String,
        locals: Vec<Variable>,
        result: Type,
    ) -> FunctionId {
        self.trees.push(Tree::default());
        self.declarations.add_function(machine::Function {
            name,
            param_count: locals.len(),
            locals,
            result,
        })
    }

    /// Remembers what the type of a call's result cannot say.
    pub(super) fn note_result(&mut self, call: Instruction, function: &ast::Function) {
        if function.result.is_char() {
            self.char_functions.insert(call);
        }
    }

    pub(super) fn enumerator(
        &mut self,
        value: Option<&'a Expr<'a>>,
        previous: Option<Meaning>,
    ) -> Result<Meaning> {
        let value = match (value, previous) {
            (Some(value), _) => self.whole_constant(value, "an enum's value")?,
            (None, Some(Meaning::Constant(previous))) => {
                previous.as_integer().unwrap_or(0).wrapping_add(1)
            }
            (None, _) => 0,
        };
        Ok(Meaning::Constant(
            i32::try_from(value).map_or(Scalar::Long(value), Scalar::Int),
        ))
    }

    /// The parameters and the result type.
    pub(super) fn signature(
        &mut self,
        function: &ast::Function<'a>,
    ) -> Result<(Vec<Variable>, Type)> {
        let result = self.fixed_type(&function.result)?;
        let mut parameters = Vec::new();
        self.scoped(|this| {
            function.parameters.iter().try_for_each(|parameter| {
                if let Some(value) = parameter.value {
                    return fail("scripts have no default arguments", value.span);
                }
                let ty = match parameter.ty.base {
                    // The library's references take any type.
                    ast::Base::Auto if this.frame.namespace == NamespaceId::LIBRARY => Type::Void,
                    _ => this.parameter_type(&parameter.ty)?,
                };
                let name = match parameter.name.text {
                    "" => format!("argument{}", parameters.len() + 1),
                    name => name.into(),
                };
                parameters.push(Variable { name, ty });
                // The size of a later parameter may name this one.
                this.declare_parameter(parameter, parameters.len() - 1, ty)
            })
        })?;
        Ok((parameters, result))
    }

    fn declare_parameter(
        &mut self,
        parameter: &ast::Variable<'a>,
        number: usize,
        ty: Type,
    ) -> Result<()> {
        let root = Root::Local(machine::LocalId(number as u32));
        self.declare_local(parameter.name, |_| {
            Ok(meaning(parameter, root, ty, parameter.ty.is_char()))
        })
    }

    /// Declares a parameter that is passed by value, at the start of a body.
    pub(super) fn receive(&mut self, parameter: &ast::Variable<'a>, number: usize) -> Result<()> {
        let ty = self.declarations.functions[self.frame.function.index()].locals[number].ty;
        if parameter.ty.is_char() {
            let (root, span) = (
                Root::Local(machine::LocalId(number as u32)),
                parameter.name.span,
            );
            self.push(Node::set(root, Node::get(root, ty, span).narrowed(), span));
        }
        self.declare_parameter(parameter, number, ty)
    }

    pub(super) fn match_extern(&mut self, variable: &ast::Variable<'a>) -> Result<()> {
        let (name, mut outwards) = (variable.name, self.outwards(self.frame.namespace));
        let item = outwards.find_map(|namespace| self.member(namespace, name.text));
        drop(outwards);
        let Some(item) = item else {
            return fail(
                format!(
                    "no global `{}` goes with this `extern`: declare one outside any block",
                    name.text
                ),
                name.span,
            );
        };
        match self.frame.scopes.is_outermost() {
            true => Ok(()),
            false => self.declare_local(name, |this| this.resolve(item)),
        }
    }

    fn match_prototype(&mut self, prototype: &ast::Function<'a>) -> Result<()> {
        let (parameters, result) = self.signature(prototype)?;
        let meaning = self.lookup(prototype.path)?;
        let (types, defined, references) = match (&meaning, self.callee(&meaning)) {
            (&Meaning::Template(template), _) => self.template_signature(template),
            (_, Some((_, types, result))) => (types.clone(), result, vec![false; types.len()]),
            _ => return Ok(()),
        };
        let written = prototype
            .parameters
            .iter()
            .map(|it| it.ty.is_mutable_reference());
        if defined != result
            || !parameters.iter().map(|it| it.ty).eq(types)
            || !written.eq(references)
        {
            let name = prototype.path.name;
            return fail(
                format!(
                    "this prototype differs from the definition of `{}`",
                    name.text
                ),
                name.span,
            );
        }
        Ok(())
    }

    fn plain_body(&mut self, function: &ast::Function<'a>) -> Result<Vec<Node>> {
        let result = self.declarations.functions[self.frame.function.index()].result;
        self.function_body(function, result, |this| {
            let mut parameters = function.parameters.iter().enumerate();
            parameters.try_for_each(|(number, parameter)| this.receive(parameter, number))
        })
    }

    pub(super) fn function_body(
        &mut self,
        function: &ast::Function<'a>,
        result: Type,
        declare_parameters: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Vec<Node>> {
        (self.frame.result, self.frame.returns_char) = (result, function.result.is_char());
        self.scoped(|this| {
            declare_parameters(this)?;
            this.statements(function.body.unwrap_or_default())
        })?;
        let end = function.end;
        match (
            result,
            &*self.declarations.functions[self.frame.function.index()].name,
        ) {
            (Type::Void, _) => self.push_return(None, end),
            (Type::Int, "main") => self.push_return(Some(Node::zero(Type::Int, end)), end),
            (_, name) => {
                let message = format!("`{name}` reached its end without returning a value");
                self.push(Node::action(Op::Trap(message.into()), Vec::new(), end));
            }
        }
        Ok(std::mem::take(&mut self.frame.statements))
    }
}
