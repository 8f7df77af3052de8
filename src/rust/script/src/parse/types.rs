//! The names of types, and the structs and enums that they may define.

use diagnostic::{Error, Result, Span};

use super::Parser;
use crate::ast::{Base, Name, Path, Statement, StatementKind, TypeName, Variable};
use crate::token::Kind;

pub(super) const NO_TEMPLATES: &str =
    "scripts have no templates: an array is written `double x[n]`";

pub(super) fn is_type_word(word: &str) -> bool {
    matches!(
        word,
        "void"
            | "bool"
            | "int"
            | "long"
            | "float"
            | "double"
            | "auto"
            | "signed"
            | "unsigned"
            | "char"
            | "short"
            | "struct"
            | "enum"
            | "union"
            | "const"
            | "constexpr"
            | "static"
            | "inline"
            | "volatile"
            | "register"
            | "extern"
    )
}

impl<'a> Parser<'a, '_> {
    /// Whether a `(` opens a cast.
    pub(super) fn starts_type_in_brackets(&self) -> bool {
        if is_type_word(self.ahead(1).text) {
            // `(int(x) + 1)` is an expression.
            return !matches!(self.ahead(2).text, "(" | "{");
        }
        self.end_of_path(1).is_some_and(|end| {
            let is_closed = self.ahead(end).text == ")";
            let is_type = self.type_names.contains(self.ahead(end - 1).text);
            is_type && (is_closed || self.ahead(end).text == "*")
                || is_closed && self.ahead(end + 1).text == "{"
                || self.ahead(end).text == "[" && self.ahead(end + 1).text == "]"
        })
    }

    pub(super) fn type_name(&mut self) -> Result<TypeName<'a>> {
        let mut definitions = Vec::new();
        let specified = self.specifiers(&mut definitions)?;
        if !definitions.is_empty() {
            return Err(Error::syntax("a type cannot be defined here").at(specified.span));
        }
        self.pointer(specified)
    }

    /// The part of a type that comes before any name. A struct or enum that it defines is added
    /// to `definitions`.
    pub(super) fn specifiers(
        &mut self,
        definitions: &mut Vec<Statement<'a>>,
    ) -> Result<TypeName<'a>> {
        let start = self.token().span;
        let (mut base, mut is_const, mut is_static) = (None, false, false);
        loop {
            match (self.text(), base) {
                ("const" | "constexpr", _) => is_const = true,
                ("static", _) => is_static = true,
                ("inline" | "volatile" | "register" | "extern", _) => {}
                ("void", None) => base = Some(Base::Void),
                ("bool", None) => base = Some(Base::Bool),
                ("unsigned", None) if self.ahead(1).text == "char" => {}
                ("char", None) => base = Some(Base::Char),
                ("float", None) => base = Some(Base::Float),
                ("double", None) => base = Some(Base::Double),
                ("auto", None) => base = Some(Base::Auto),
                ("int" | "signed", None | Some(Base::Int)) => base = Some(Base::Int),
                ("int" | "signed", Some(Base::Long)) => {}
                ("long", None | Some(Base::Int | Base::Long)) => base = Some(Base::Long),
                ("double", Some(Base::Long)) | ("long", Some(Base::Double)) => {
                    return self.refuse("scripts have no `long double`: use `double`");
                }
                ("struct" | "enum", None) => {
                    base = Some(Base::Named(self.tagged(definitions)?));
                    continue;
                }
                (_, None) if self.end_of_path(0).is_some() => {
                    base = Some(Base::Named(self.path()?));
                    continue;
                }
                _ => break,
            }
            self.advance();
        }
        if matches!(base, Some(Base::Char)) && self.text() == "*" {
            if !is_const {
                return self.refuse("scripts have no `char *`: use `string` or `const char *`");
            }
            self.advance();
            (base, is_const) = (Some(Base::String), self.eat("const"));
        }
        let ty = TypeName {
            base: base.ok_or_else(|| self.expected("a type"))?,
            sizes: &[],
            is_const,
            is_static,
            is_pointer: false,
            is_reference: false,
            span: self.since(start),
        };
        if self.text() == "<" {
            return self.refuse(NO_TEMPLATES);
        }
        self.sizes(ty)
    }

    pub(super) fn pointer(&mut self, ty: TypeName<'a>) -> Result<TypeName<'a>> {
        Ok(TypeName {
            is_pointer: self.eat("*"),
            is_reference: self.eat("&"),
            ..ty
        })
    }

    /// Adds the sizes in square brackets. Those after a name are the outer ones.
    pub(super) fn sizes(&mut self, ty: TypeName<'a>) -> Result<TypeName<'a>> {
        let mut sizes = Vec::new();
        while self.eat("[") {
            sizes.push(
                (self.text() != "]")
                    .then(|| self.assignment())
                    .transpose()?,
            );
            self.expect("]")?;
        }
        sizes.extend(ty.sizes);
        let sizes = self.arena.alloc_slice_copy(&sizes);
        Ok(TypeName { sizes, ..ty })
    }

    /// `struct` or `enum`, then a name, a definition or both.
    fn tagged(&mut self, definitions: &mut Vec<Statement<'a>>) -> Result<&'a Path<'a>> {
        let keyword = self.advance();
        if matches!(self.text(), "class" | "struct") {
            return self.refuse("scripts have no scoped enums: use a plain `enum`");
        }
        let path = match self.text() {
            "{" => self.arena.alloc(Path {
                qualifiers: &[],
                name: self.invented_name(keyword.text, keyword.span),
                is_spent_macro: false,
                is_turned_off: false,
            }),
            _ => self.path()?,
        };
        self.type_names.insert(path.name.text);
        if self.eat("{") {
            let kind = if keyword.text == "struct" {
                StatementKind::Struct(path.name, self.nested(|this| this.fields(definitions))?)
            } else {
                let constants = self.separated("}", |this| {
                    let name = this.name()?;
                    this.value_names.insert(name.text);
                    Ok((name, this.eat("=").then(|| this.assignment()).transpose()?))
                })?;
                StatementKind::Enum(path.name, constants)
            };
            let span = self.since(keyword.span);
            definitions.push(Statement { kind, span });
        }
        Ok(path)
    }

    /// A name that no script can write, and that no other type has.
    fn invented_name(&self, keyword: &str, span: Span) -> Name<'a> {
        let text = self
            .arena
            .alloc_str(&format!("{keyword} #{}", self.position));
        Name { text, span }
    }

    /// As in C, a type defined among the fields belongs to the scope around the struct.
    fn fields(&mut self, definitions: &mut Vec<Statement<'a>>) -> Result<&'a [Variable<'a>]> {
        let mut fields = Vec::new();
        while self.text() != "}" && self.token().kind != Kind::End {
            let (start, mut members) = (self.position, Vec::new());
            let hidden_before = self.hidden_types.len();
            let result = self.declaration(&mut members);
            self.type_names
                .extend(self.hidden_types.drain(hidden_before..));
            if self.errors.recover(result)?.is_none() {
                self.skip_statement(start);
            }
            for member in members {
                match member.kind {
                    StatementKind::Variable(field) => fields.push(*field),
                    StatementKind::Function(method) => self.errors.report(
                        Error::syntax("a struct has no methods: write a function that takes it")
                            .at(method.path.span()),
                    )?,
                    _ => definitions.push(member),
                }
            }
        }
        self.expect("}")?;
        Ok(self.arena.alloc_slice_copy(&fields))
    }
}
