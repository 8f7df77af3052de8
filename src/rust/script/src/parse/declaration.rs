//! The declarations of variables, functions and aliases.

use diagnostic::{Error, Result};

use super::types::is_type_word;
use super::{Parser, is_name};
use crate::ast::{
    Base, Expr, ExprKind, Function, Name, Statement, StatementKind, TypeName, Variable,
};
use crate::token::{Kind, Token};
use crate::typecheck::macro_constant;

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
}
