//! Linked functions and classes, which become the program's imports.

use diagnostic::{Error, Result, Span};
use indexmap::IndexMap;
use machine::{ClassId, Import, ImportId, Instruction, Type};

use super::item::{ItemId, Origin};
use super::scope::NamespaceId;
use super::{Checker, Meaning, fail};
use crate::ast::{Expr, Function, Name, Path, Variable};
use crate::errors::already_reported;
use crate::link::{Linked, Signatures, full_name};
use crate::tree::Node;

pub struct Class<'a> {
    /// `None` where a signature has an error.
    constructor: Option<ImportId>,
    destructor: ImportId,
    methods: IndexMap<&'a str, Option<ImportId>>,
    fields: IndexMap<&'a str, Option<Field>>,
}

/// A field of a linked class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub object: Type,
    pub ty: Type,
    pub get: ImportId,
    /// `None` if it is `const`.
    pub set: Option<ImportId>,
}

impl<'a> Checker<'a> {
    /// Declares only the names, because signatures may use the script's structs.
    pub(super) fn declare_links(&mut self, links: &[Signatures<'a>]) -> Result<Vec<ItemId>> {
        let mut items = Vec::new();
        for link in links {
            let (path, origin) = match *link {
                Signatures::Function(function) => (function.path, Origin::LinkedFunction(function)),
                Signatures::Class(constructor, ..) => {
                    let name = full_name(constructor.path);
                    let ty = Type::Object(self.declarations.add_class(&name));
                    let destructor = self.import(Linked::Delete(&name), vec![ty], Type::Void);
                    self.classes.push(Class {
                        constructor: None,
                        destructor,
                        methods: IndexMap::new(),
                        fields: IndexMap::new(),
                    });
                    (constructor.path, Origin::LinkedClass(ty))
                }
            };
            let home = match path.qualifiers {
                [] => NamespaceId::HOST,
                _ => self.home_of(path, NamespaceId::default())?,
            };
            items.push(self.declare(home, path.name, origin)?);
        }
        Ok(items)
    }

    pub(super) fn define_links(
        &mut self,
        links: &[Signatures<'a>],
        items: &[ItemId],
    ) -> Result<()> {
        self.frame.namespace = NamespaceId::default();
        for (link, &item) in links.iter().zip(items) {
            if let (
                Meaning::Type(ty @ Type::Object(class)),
                Signatures::Class(constructor, methods, fields),
            ) = (self.resolve(item)?, link)
            {
                let name = full_name(constructor.path);
                let signature = self.linked_signature(constructor);
                self.classes[class.index()].constructor = (self.errors.recover(signature)?)
                    .map(|(params, _)| self.import(Linked::New(&name), params, ty));
                for field in fields {
                    let linked = self.link_field(&name, ty, field);
                    let (Name { text, span }, linked) = (field.name, self.errors.recover(linked)?);
                    if self.classes[class.index()]
                        .fields
                        .insert(text, linked)
                        .is_some()
                    {
                        let message = format!("`{name}` has two fields called `{text}`");
                        self.errors.report(Error::wrong_type(message).at(span))?;
                    }
                }
                for method in methods {
                    let (Name { text, span }, signature) =
                        (method.path.name, self.linked_signature(method));
                    let import = self.errors.recover(signature)?.map(|(params, result)| {
                        self.import(
                            Linked::Method(&name, text),
                            [vec![ty], params].concat(),
                            result,
                        )
                    });
                    if let Some(import) = import {
                        self.note_result(Instruction::CallLinked(import), method);
                    }
                    if self.classes[class.index()]
                        .methods
                        .insert(text, import)
                        .is_some()
                    {
                        let message = format!("`{name}` has two methods called `{text}`");
                        self.errors.report(Error::wrong_type(message).at(span))?;
                    }
                }
            }
        }
        Ok(())
    }

    pub(super) fn link_function(
        &mut self,
        name: String,
        function: &Function<'a>,
    ) -> Result<ImportId> {
        if self.frame.namespace == NamespaceId::HOST {
            self.frame.namespace = NamespaceId::default();
        }
        let (params, result) = self.linked_signature(function)?;
        let import = self.import(Linked::Function(&name), params, result);
        self.note_result(Instruction::CallLinked(import), function);
        Ok(import)
    }

    fn link_field(&mut self, class: &str, object: Type, field: &Variable<'a>) -> Result<Field> {
        let (name, ty) = (field.name.text, self.field_type(&field.ty)?);
        let get = self.import(Linked::Get(class, name), vec![object], ty);
        let set = (!field.ty.is_const)
            .then(|| self.import(Linked::Set(class, name), vec![object, ty], Type::Void));
        Ok(Field {
            object,
            ty,
            get,
            set,
        })
    }

    pub(super) fn linked_field(&self, class: ClassId, name: &Name) -> Result<Field> {
        let fields = &self.classes[class.index()].fields;
        let found = fields.get(name.text).ok_or_else(|| {
            let class = self.quote(Type::Object(class));
            Error::wrong_type(format!("{class} has no field `{}`", name.text))
                .at(name.span)
                .suggest(name.text, fields.keys().copied())
        })?;
        found.ok_or_else(already_reported)
    }

    fn linked_signature(&mut self, function: &Function<'a>) -> Result<(Vec<Type>, Type)> {
        if let Some(parameter) = function
            .parameters
            .iter()
            .find(|it| it.ty.is_mutable_reference())
        {
            return fail(
                "an R function cannot change its argument: return the new value",
                parameter.ty.span,
            );
        }
        let (parameters, result) = self.signature(function)?;
        Ok((
            parameters.iter().map(|parameter| parameter.ty).collect(),
            result,
        ))
    }

    fn import(&mut self, linked: Linked, params: Vec<Type>, result: Type) -> ImportId {
        let name = linked.to_string();
        self.declarations.add_import(Import {
            name,
            params,
            result,
        })
    }

    pub(super) fn new_object(
        &mut self,
        class: &Path<'a>,
        arguments: &[&'a Expr<'a>],
        span: Span,
    ) -> Result<Node> {
        let Meaning::Type(Type::Object(id)) = self.lookup(class)? else {
            let message = format!(
                "`new` needs a linked class, which `{}` is not",
                class.name.text
            );
            return fail(message, class.span());
        };
        let constructor = self.classes[id.index()]
            .constructor
            .ok_or_else(already_reported)?;
        self.call_with(
            &Meaning::Linked(constructor),
            class.name.text,
            None,
            arguments,
            span,
        )
    }

    pub(super) fn delete(&mut self, object: &'a Expr<'a>, span: Span) -> Result<Node> {
        let object = self.value(object)?;
        let Type::Object(class) = object.ty else {
            return fail(
                format!("`delete` needs an object, not {}", self.quote(object.ty)),
                object.span,
            );
        };
        let destructor = Instruction::CallLinked(self.classes[class.index()].destructor);
        Ok(Node::apply(destructor, vec![object], Type::Void, span))
    }

    pub(super) fn method(&self, receiver: Type, name: &Name) -> Result<Meaning> {
        let methods = match receiver {
            Type::Object(class) => &self.classes[class.index()].methods,
            _ => &IndexMap::new(),
        };
        let found = methods.get(name.text).ok_or_else(|| {
            Error::wrong_type(format!(
                "{} has no method `{}`",
                self.quote(receiver),
                name.text
            ))
            .at(name.span)
            .suggest(name.text, methods.keys().copied())
        })?;
        found.map(Meaning::Linked).ok_or_else(already_reported)
    }
}
