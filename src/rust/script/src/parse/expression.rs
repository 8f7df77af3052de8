//! Expressions, by precedence climbing.

use diagnostic::{Result, Span};

use super::types::{NO_TEMPLATES, is_type_word};
use super::{Parser, literal};
use crate::ast::{Base, Binary, Expr, ExprKind, Item, Literal, TypeName, Unary};
use crate::token::Kind;

type Parsed<'a> = Result<&'a Expr<'a>>;

impl<'a> Parser<'a, '_> {
    pub(super) fn expression(&mut self) -> Parsed<'a> {
        let depth = self.depth;
        let mut left = self.assignment()?;
        while self.eat(",") {
            self.deepen()?;
            let right = self.assignment()?;
            left = self.node(ExprKind::Comma(left, right), left.span);
        }
        self.depth = depth;
        Ok(left)
    }

    /// Any expression but a comma. `=` and `?:` group to the right.
    pub(super) fn assignment(&mut self) -> Parsed<'a> {
        self.nested(|this| {
            let left = this.binary(0)?;
            let kind = if this.eat("?") {
                let chosen = this.expression()?;
                this.expect(":")?;
                ExprKind::Conditional(left, chosen, this.assignment()?)
            } else if this.token().kind == Kind::Mark
                && let Some(mark) = this.text().strip_suffix('=')
            {
                this.advance();
                ExprKind::Assign(Binary::from_mark(mark), left, this.assignment()?)
            } else {
                return Ok(left);
            };
            Ok(this.node(kind, left.span))
        })
    }

    /// Operators that bind more tightly than `floor`.
    fn binary(&mut self, floor: u8) -> Parsed<'a> {
        let depth = self.depth;
        let mut left = self.unary()?;
        while let Some(operator) = Binary::from_mark(self.text())
            && operator.precedence() > floor
        {
            self.advance();
            self.deepen()?;
            let right = self.binary(operator.precedence())?;
            left = self.node(ExprKind::Binary(operator, left, right), left.span);
        }
        self.depth = depth;
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<'a> {
        let start = self.token().span;
        let kind = match self.text() {
            "+" => ExprKind::Unary(Unary::Plus, self.operand()?),
            "-" => ExprKind::Unary(Unary::Minus, self.operand()?),
            "!" => ExprKind::Unary(Unary::Not, self.operand()?),
            "~" => ExprKind::Unary(Unary::Complement, self.operand()?),
            mark @ ("++" | "--") => {
                let one = self.node(ExprKind::Literal(Literal::int(1)), start);
                ExprKind::Assign(Binary::from_mark(&mark[1..]), self.operand()?, one)
            }
            "*" | "&" if self.end_of_path(1).is_some() => {
                return self.refuse("expected an expression: scripts have no pointers");
            }
            "sizeof" => self.size_of()?,
            "(" if self.starts_type_in_brackets() => {
                self.advance();
                let ty = self.arena.alloc(self.type_name()?);
                if self.text() != ")" {
                    return Err(self.expected("`)`"));
                }
                ExprKind::Cast(ty, self.operand()?)
            }
            _ => return self.postfix(),
        };
        Ok(self.node(kind, start))
    }

    /// The operand that follows the current token.
    fn operand(&mut self) -> Parsed<'a> {
        self.advance();
        self.nested(Self::unary)
    }

    fn size_of(&mut self) -> Result<ExprKind<'a>> {
        self.advance();
        if !(self.text() == "(" && self.starts_type_in_brackets()) {
            return Ok(ExprKind::SizeOf(self.nested(Self::unary)?));
        }
        self.advance();
        let ty = self.arena.alloc(self.type_name()?);
        self.expect(")")?;
        Ok(ExprKind::SizeOfType(ty))
    }

    fn postfix(&mut self) -> Parsed<'a> {
        let mut left = self.primary()?;
        loop {
            let kind = match self.text() {
                mark @ ("++" | "--") => {
                    self.advance();
                    let operator = if mark == "++" {
                        Binary::Add
                    } else {
                        Binary::Subtract
                    };
                    ExprKind::Postfix(operator, left)
                }
                "[" => {
                    self.advance();
                    let index = self.expression()?;
                    self.expect("]")?;
                    ExprKind::Index(left, index)
                }
                "." | "->" => {
                    self.advance();
                    let name = self.name()?;
                    match self.text() {
                        "(" => ExprKind::Method(left, self.arena.alloc(name), self.arguments()?),
                        _ => ExprKind::Field(left, name),
                    }
                }
                _ => return Ok(left),
            };
            self.deepen()?;
            left = self.node(kind, left.span);
        }
    }

    fn primary(&mut self) -> Parsed<'a> {
        let token = self.token();
        let kind = match (token.kind, token.text) {
            (_, "(") => {
                self.advance();
                let inner = self.expression()?;
                self.expect(")")?;
                inner.kind
            }
            (_, "{") => self.list()?,
            (Kind::Number | Kind::Character | Kind::Text, _) | (_, "true" | "false") => {
                ExprKind::Literal(self.literal().map_err(|error| error.at(token.span))?)
            }
            (_, "new") => self.construction()?,
            (_, "static_cast") => self.static_cast()?,
            (_, word) if is_type_word(word) && matches!(self.ahead(1).text, "(" | "{") => {
                let ty = self.arena.alloc(self.specifiers(&mut Vec::new())?);
                ExprKind::Cast(ty, self.nested(Self::primary)?)
            }
            _ if self.end_of_path(0).is_some() => self.named()?,
            _ => return Err(self.expected("an expression")),
        };
        Ok(self.node(kind, token.span))
    }

    #[inline(never)]
    fn literal(&mut self) -> Result<Literal<'a>> {
        let token = self.advance();
        match token.kind {
            Kind::Number => literal::number(token.text),
            Kind::Character => literal::character(token.text),
            Kind::Text => {
                let mut pieces = vec![token.text];
                while self.token().kind == Kind::Text {
                    pieces.push(self.advance().text);
                }
                Ok(Literal::Text(
                    self.arena.alloc_str(&literal::text(&pieces)?),
                ))
            }
            _ => Ok(Literal::Bool(token.text == "true")),
        }
    }

    /// A variable, a call, or `Type{...}`.
    fn named(&mut self) -> Result<ExprKind<'a>> {
        let path = self.path()?;
        Ok(match self.text() {
            "(" => ExprKind::Call(path, self.arguments()?),
            "<" if is_type_word(self.ahead(1).text) && self.ahead(2).text == ">" => {
                return self.refuse(NO_TEMPLATES);
            }
            "{" if !self.token().starts_line && self.type_names.contains(path.name.text) => {
                let ty = self
                    .arena
                    .alloc(TypeName::of(Base::Named(path), path.span()));
                ExprKind::Cast(ty, self.primary()?)
            }
            _ => ExprKind::Path(path),
        })
    }

    #[inline(never)]
    fn construction(&mut self) -> Result<ExprKind<'a>> {
        self.advance();
        if is_type_word(self.text()) {
            return self.refuse("`new` makes linked objects: an array is written `double x[n]`");
        }
        let class = self.path()?;
        let arguments = if self.text() == "(" {
            self.arguments()?
        } else {
            &[]
        };
        Ok(ExprKind::New(class, arguments))
    }

    #[inline(never)]
    fn static_cast(&mut self) -> Result<ExprKind<'a>> {
        self.advance();
        self.expect("<")?;
        let ty = self.arena.alloc(self.type_name()?);
        self.expect(">")?;
        if self.text() != "(" {
            return Err(self.expected("`(`"));
        }
        Ok(ExprKind::Cast(ty, self.primary()?))
    }

    #[inline(never)]
    fn list(&mut self) -> Result<ExprKind<'a>> {
        self.advance();
        let items = self.separated("}", |this| {
            let mut field = None;
            if this.eat(".") {
                field = Some(this.name()?);
                this.expect("=")?;
            }
            let value = this.assignment()?;
            Ok(Item { field, value })
        })?;
        Ok(ExprKind::List(items))
    }

    #[inline(never)]
    pub(super) fn arguments(&mut self) -> Result<&'a [&'a Expr<'a>]> {
        self.advance();
        self.separated(")", Self::assignment)
    }

    pub(super) fn node(&self, kind: ExprKind<'a>, start: Span) -> &'a Expr<'a> {
        let span = self.since(start);
        self.arena.alloc(Expr { kind, span })
    }
}
