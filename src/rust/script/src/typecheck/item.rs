//! The two passes over what namespaces declare.

use diagnostic::{Result, Span};
use machine::{FunctionId, Instruction, Root, Scalar, Type, Variable};

use super::scope::NamespaceId;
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
    pub(super) fn script(&mut self, script: Block<'a>, links: &[Signatures<'a>]) -> Result<()> {
        let linked = self.declare_links(links)?;
        let mut outline = Vec::new();
        self.outline(script, NamespaceId::default(), &mut outline)?;
        self.each_outermost(&outline, Self::declare_prototype)?;
        self.define_links(links, &linked)?;
        self.each_outermost(&outline, Self::outermost)?;

        let end = script.last().map_or(Span::default(), Statement::end);
        self.push_instruction(Instruction::Halt, None, end);
        self.prologue.append(&mut self.frame.statements);
        self.trees[0].statements = std::mem::take(&mut self.prologue);
        Ok(())
    }

    /// The first pass.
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

    /// A prototype makes its function count as declared from there on.
    fn declare_prototype(&mut self, entry: &Outermost<'a>) -> Result<()> {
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

    /// The second pass.
    fn outermost(&mut self, entry: &Outermost<'a>) -> Result<()> {
        for item in entry.items.clone().map(ItemId) {
            if let (Meaning::Function(id), Origin::Function(function)) =
                (self.resolve(item)?, self.item(item).origin)
            {
                self.trees[id.index()].statements =
                    self.in_frame_of(item, id, |this| this.function_body(function))?;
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
    fn in_frame_of<T>(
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
            Origin::Function(function) => {
                let (locals, result) = self.signature(function)?;
                self.trees.push(Tree::default());
                Meaning::Function(self.declarations.add_function(machine::Function {
                    name,
                    param_count: locals.len(),
                    locals,
                    result,
                }))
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
                let ty = this.parameter_type(&parameter.ty)?;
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
        let (root, is_const) = (
            Root::Local(machine::LocalId(number as u32)),
            parameter.ty.is_const,
        );
        self.declare_local(parameter.name, |_| {
            Ok(Meaning::Variable { root, ty, is_const })
        })
    }

    fn match_prototype(&mut self, prototype: &ast::Function<'a>) -> Result<()> {
        let (parameters, result) = self.signature(prototype)?;
        let Some((_, types, defined)) = self.lookup(prototype.path).map(|it| self.callee(&it))?
        else {
            return Ok(());
        };
        if defined != result || !parameters.iter().map(|parameter| parameter.ty).eq(types) {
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

    fn function_body(&mut self, function: &ast::Function<'a>) -> Result<Vec<Node>> {
        let declared = self.declarations.functions[self.frame.function.index()].clone();
        self.scoped(|this| {
            for (number, parameter) in function.parameters.iter().enumerate() {
                this.declare_parameter(parameter, number, declared.locals[number].ty)?;
            }
            this.statements(function.body.unwrap_or_default())
        })?;
        let end = function.end;
        match (declared.result, &*declared.name) {
            (Type::Void, _) => self.push_instruction(Instruction::Ret, None, end),
            (Type::Int, "main") => {
                self.push_instruction(Instruction::Ret, Some(Node::zero(Type::Int, end)), end)
            }
            (_, name) => {
                let message = format!("`{name}` reached its end without returning a value");
                self.push(Node::action(Op::Trap(message.into()), Vec::new(), end));
            }
        }
        Ok(std::mem::take(&mut self.frame.statements))
    }
}
