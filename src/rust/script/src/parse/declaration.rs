//! Types, and the declarations of variables, functions, structs and enums.

use diagnostic::{Error, Result, Span};

use super::{Parser, is_name};
use crate::ast::{
    Base, Expr, ExprKind, Function, Name, Path, Statement, StatementKind, TypeName, Variable,
};
use crate::token::{Kind, Token};
use crate::typecheck::macro_constant;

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
    pub(super) fn starts_declaration(&self) -> bool {
        if is_type_word(self.text()) || self.text() == "typedef" {
            return true;
        }
        let Some(end) = self.end_of_path(0) else {
            return false;
        };
        let next = self.ahead(end);
        let is_type = self.type_names.contains(self.ahead(end - 1).text);
        match next.text {
            _ if super::missing_feature(self.text()).is_some() => false,
            "*" | "&" => is_type,
            "[" => self.ahead(end + 1).text == "]",
            "const" => !next.starts_line,
            _ => is_name(next) && (is_type || !next.starts_line),
        }
    }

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

    pub(super) fn declaration(&mut self, block: &mut Vec<Statement<'a>>) -> Result<()> {
        let start = self.token().span;
        let is_alias = self.eat("typedef");
        let (is_extern, is_tagged) = (self.text() == "extern", self.is_at_tag());
        let specified = self.specifiers(block)?;
        if is_tagged && !is_alias && !self.starts_declarator() {
            return self.end_of_statement();
        }
        loop {
            let ty = self.pointer(specified)?;
            let end = self.end_of_path(0);
            let has_brackets = !is_alias && end.is_some_and(|end| self.ahead(end).text == "(");
            let kind = if has_brackets && !(end == Some(1) && self.starts_arguments()) {
                StatementKind::Function(self.function(ty)?)
            } else {
                let mut variable = self.declarator(ty, Self::name)?;
                if has_brackets {
                    variable.value = Some(self.bracketed_value(ty)?);
                }
                let variable = self.arena.alloc(variable);
                let name = variable.name;
                if is_alias {
                    self.type_names.insert(name.text);
                    StatementKind::Alias(variable)
                } else {
                    self.hidden_types.extend(self.type_names.take(name.text));
                    StatementKind::Variable(variable)
                }
            };
            let span = self.since(start);
            match kind {
                StatementKind::Variable(variable) if is_extern && variable.value.is_none() => {
                    let kind = StatementKind::Extern(variable);
                    block.push(Statement { kind, span });
                }
                kind => block.push(Statement { kind, span }),
            }
            if matches!(kind, StatementKind::Function(function) if function.body.is_some()) {
                return Ok(());
            }
            if self.text() == ":" {
                return self.refuse("scripts have no range `for`: count up to `len(a)`");
            }
            if !self.eat(",") {
                return self.end_of_statement();
            }
        }
    }

    /// Whether the `(` after a name holds its first value, as in `int n(3)`, and not parameters. A name
    /// that is not yet known is taken for a struct that is defined further on.
    fn starts_arguments(&self) -> bool {
        let Some(end) = self.end_of_path(2) else {
            let Token { kind, text, .. } = *self.ahead(2);
            return match kind {
                Kind::Name => !is_type_word(text),
                Kind::Mark => matches!(text, "(" | "+" | "-" | "!" | "~" | "++" | "--"),
                _ => kind != Kind::End,
            };
        };
        let (name, next) = (self.ahead(end - 1).text, self.ahead(end));
        let is_value = self.value_names.contains(name) || macro_constant(name).is_some();
        match next.text {
            _ if next.kind != Kind::Mark => false,
            "(" => self.ahead(end + 1).text != "&",
            "<" | "*" | "&" | "[" | "," | ")" => is_value && !self.may_be_type(name),
            _ => true,
        }
    }

    fn may_be_type(&self, name: &str) -> bool {
        let tags = self.tags.get_or_init(|| {
            let pairs = self.tokens.windows(2);
            let tagged = pairs.filter(|pair| matches!(pair[0].text, "struct" | "enum"));
            tagged.map(|pair| pair[1].text).collect()
        });
        self.type_names.contains(name) || tags.contains(name)
    }

    /// The brackets of `int n(3)` or `string s(3, 'a')`.
    fn bracketed_value(&mut self, ty: TypeName<'a>) -> Result<&'a Expr<'a>> {
        let start = self.token().span;
        match (self.arguments()?, ty.base) {
            (&[value], _) => Ok(value),
            (arguments, Base::Named(path)) => Ok(self.node(ExprKind::Call(path, arguments), start)),
            _ => Err(Error::syntax("this variable takes one value").at(self.since(start))),
        }
    }

    fn is_at_tag(&self) -> bool {
        matches!(self.text(), "struct" | "enum")
    }

    /// Tells `struct A {} a;` from a struct that lacks its `;` and the declaration after it.
    fn starts_declarator(&self) -> bool {
        let token = self.token();
        token.text == "*" || is_name(token) && !(token.starts_line && self.starts_declaration())
    }

    /// The rest of `using name = type`.
    pub(super) fn alias(&mut self) -> Result<StatementKind<'a>> {
        let name = self.name()?;
        self.expect("=")?;
        let (ty, value) = (self.type_name()?, None);
        self.type_names.insert(name.text);
        Ok(StatementKind::Alias(self.arena.alloc(Variable {
            ty,
            name,
            value,
        })))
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

    fn pointer(&mut self, ty: TypeName<'a>) -> Result<TypeName<'a>> {
        Ok(TypeName {
            is_pointer: self.eat("*"),
            is_reference: self.eat("&"),
            ..ty
        })
    }

    /// Adds the sizes in square brackets. Those after a name are the outer ones.
    fn sizes(&mut self, ty: TypeName<'a>) -> Result<TypeName<'a>> {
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

    /// A name, or `(&name)`, and what follows it.
    fn declarator(
        &mut self,
        mut ty: TypeName<'a>,
        name: impl FnOnce(&mut Self) -> Result<Name<'a>>,
    ) -> Result<Variable<'a>> {
        let is_bracketed = self.ahead(1).text == "&" && self.eat("(") && self.eat("&");
        let name = name(self)?;
        self.value_names.insert(name.text);
        if is_bracketed {
            self.expect(")")?;
            ty.is_reference = true;
        }
        let ty = self.sizes(ty)?;
        let has_value = self.text() == "{" || self.eat("=");
        let value = has_value.then(|| self.assignment()).transpose()?;
        Ok(Variable { ty, name, value })
    }

    pub(super) fn signature(&mut self, has_result: bool) -> Result<&'a Function<'a>> {
        let nothing = TypeName::of(Base::Void, self.token().span);
        let result = if has_result {
            self.type_name()?
        } else {
            nothing
        };
        let function = self.function(result)?;
        if function.body.is_some() {
            return Err(Error::syntax("a signature has no body").at(function.end));
        }
        self.eat(";");
        Ok(function)
    }

    /// A field of a linked class.
    pub(super) fn field_signature(&mut self) -> Result<Variable<'a>> {
        let (ty, name) = (self.type_name()?, self.name()?);
        let (ty, value) = (self.sizes(ty)?, None);
        self.eat(";");
        Ok(Variable { ty, name, value })
    }

    fn function(&mut self, result: TypeName<'a>) -> Result<&'a Function<'a>> {
        let path = self.path()?;
        self.expect("(")?;
        if self.text() == "void" && self.ahead(1).text == ")" {
            self.advance();
        }
        let parameters = self.separated(")", |this| {
            let ty = this.type_name()?;
            this.declarator(ty, |this| match is_name(this.token()) {
                true => this.name(),
                false => Ok(this.no_name()),
            })
        })?;
        let mut body = None;
        if self.text() == "{" {
            let names = parameters.iter().map(|parameter| parameter.name.text);
            let hidden: Vec<_> = names
                .filter_map(|name| self.type_names.take(name))
                .collect();
            body = Some(self.block()?);
            self.type_names.extend(hidden);
        }
        Ok(self.arena.alloc(Function {
            result,
            path,
            parameters,
            body,
            end: self.previous(),
        }))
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
