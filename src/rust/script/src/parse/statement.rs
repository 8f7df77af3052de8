//! Statements and blocks.

use diagnostic::{Error, Result};

use super::{Parser, is_name, missing_feature};
use crate::ast::{Block, Expr, Loop, Statement, StatementKind};
use crate::token::Kind;

impl<'a> Parser<'a, '_> {
    /// Statements up to `close`, which is left unread, or the end of the text.
    pub(super) fn statements(&mut self, close: &str) -> Result<Block<'a>> {
        let hidden_before = self.hidden_types.len();
        let mut block = Vec::new();
        while self.text() != close && self.token().kind != Kind::End {
            let start = self.position;
            let result = self.statement(&mut block);
            if self.errors.recover(result)?.is_none() {
                self.skip_statement(start);
            }
        }
        self.type_names
            .extend(self.hidden_types.drain(hidden_before..));
        Ok(self.arena.alloc_slice_copy(&block))
    }

    /// Moves past the statement that began at `start` and has an error at the current token.
    pub(super) fn skip_statement(&mut self, start: usize) {
        let failure = std::mem::replace(&mut self.position, start);
        let is_for = self.text() == "for";
        let (mut braces, mut brackets) = (0, 0);
        loop {
            let (token, is_past) = (self.token(), self.position >= failure);
            if token.kind == Kind::End || token.text == "}" && braces == 0 && self.position > start
            {
                return;
            }
            self.advance();
            match token.text {
                "{" => braces += 1,
                "}" => braces -= 1,
                "(" => brackets += 1,
                ")" => brackets -= 1,
                _ => {}
            }
            let ends = token.text == "}" || token.text == ";" && (!is_for || brackets <= 0);
            if is_past && ends && braces <= 0 && !matches!(self.text(), "else" | "," | ")") {
                return;
            }
        }
    }

    pub(super) fn block(&mut self) -> Result<Block<'a>> {
        let open = self.token().span;
        self.expect("{")?;
        let block = self.nested(|this| this.statements("}"))?;
        if !self.eat("}") {
            return Err(Error::syntax("this `{` has no closing `}`").at(open));
        }
        Ok(block)
    }

    /// Adds to `block`, because one declaration may hold several.
    fn statement(&mut self, block: &mut Vec<Statement<'a>>) -> Result<()> {
        if self.eat(";") {
            return Ok(());
        }
        if self.starts_declaration() {
            return self.declaration(block);
        }
        let start = self.token().span;
        let kind = match self.text() {
            "{" => StatementKind::Block(self.block()?),
            "if" => self.if_chain()?,
            "for" | "while" | "do" => StatementKind::Loop(self.arena.alloc(self.any_loop()?)),
            "switch" => {
                self.advance();
                StatementKind::Switch(self.condition()?, self.body()?)
            }
            "case" | "default" => {
                let has_value = self.advance().text == "case";
                let value = has_value.then(|| self.assignment()).transpose()?;
                self.expect(":")?;
                StatementKind::Case(value)
            }
            "namespace" => self.namespace()?,
            "else" => return self.refuse("this `else` follows no `if`"),
            _ => {
                let kind = self.simple_statement()?;
                self.end_of_statement()?;
                kind
            }
        };
        let span = self.since(start);
        block.push(Statement { kind, span });
        Ok(())
    }

    /// A statement that ends with `;`, up to there.
    fn simple_statement(&mut self) -> Result<StatementKind<'a>> {
        let next = self.ahead(1);
        if let Some(message) = missing_feature(self.text())
            && (next.kind != Kind::Mark || matches!(next.text, "{" | "<"))
        {
            return self.refuse(message);
        }
        if is_name(self.token()) && next.text == ":" {
            return self.refuse("scripts have no labels or `goto`");
        }
        Ok(if self.eat("break") {
            StatementKind::Break
        } else if self.eat("continue") {
            StatementKind::Continue
        } else if self.eat("return") {
            StatementKind::Return(self.expression_before(";")?)
        } else if self.eat("delete") {
            StatementKind::Delete(self.expression()?)
        } else if self.eat("using") {
            self.using()?
        } else {
            StatementKind::Expression(self.expression()?)
        })
    }

    /// The statement that an `if` or a loop governs.
    fn body(&mut self) -> Result<Block<'a>> {
        if self.text() == "{" {
            return self.block();
        }
        let mut block = Vec::new();
        self.nested(|this| this.statement(&mut block))?;
        Ok(self.arena.alloc_slice_copy(&block))
    }

    fn condition(&mut self) -> Result<&'a Expr<'a>> {
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")")?;
        Ok(condition)
    }

    fn expression_before(&mut self, end: &str) -> Result<Option<&'a Expr<'a>>> {
        (self.text() != end).then(|| self.expression()).transpose()
    }

    /// Reads `else if`s in a loop, so that a long chain does not count as nesting.
    fn if_chain(&mut self) -> Result<StatementKind<'a>> {
        let mut arms = Vec::new();
        let otherwise = loop {
            self.advance();
            arms.push((self.condition()?, self.body()?));
            if !self.eat("else") {
                break &[][..];
            }
            if self.text() != "if" {
                break self.body()?;
            }
        };
        Ok(StatementKind::If(
            self.arena.alloc_slice_copy(&arms),
            otherwise,
        ))
    }

    fn any_loop(&mut self) -> Result<Loop<'a>> {
        let keyword = self.advance().text;
        let (mut start, mut step) = (Vec::new(), None);
        let (condition, body) = match keyword {
            "while" => (Some(self.condition()?), self.body()?),
            "do" => {
                let body = self.body()?;
                self.expect("while")?;
                let condition = self.condition()?;
                self.end_of_statement()?;
                (Some(condition), body)
            }
            _ => {
                self.expect("(")?;
                self.loop_start(&mut start)?;
                let condition = self.expression_before(";")?;
                self.expect(";")?;
                step = self.expression_before(")")?;
                self.expect(")")?;
                (condition, self.body()?)
            }
        };
        Ok(Loop {
            start: self.arena.alloc_slice_copy(&start),
            condition,
            step,
            body,
            tests_first: keyword != "do",
        })
    }

    fn loop_start(&mut self, block: &mut Vec<Statement<'a>>) -> Result<()> {
        if self.starts_declaration() {
            return self.declaration(block);
        }
        block.extend(self.expression_before(";")?.map(|expression| Statement {
            kind: StatementKind::Expression(expression),
            span: expression.span,
        }));
        self.expect(";")
    }

    /// `namespace a::b { }` is two namespaces, and one with no name is its parent.
    fn namespace(&mut self) -> Result<StatementKind<'a>> {
        self.advance();
        if self.text() == "{" {
            return Ok(StatementKind::Namespace(self.no_name(), self.block()?));
        }
        let name = self.name()?;
        if self.text() != "::" {
            return Ok(StatementKind::Namespace(name, self.block()?));
        }
        let (kind, span) = (self.nested(Self::namespace)?, name.span);
        let inner = self.arena.alloc([Statement { kind, span }]);
        Ok(StatementKind::Namespace(name, inner))
    }

    fn using(&mut self) -> Result<StatementKind<'a>> {
        if self.eat("namespace") {
            return Ok(StatementKind::UsingNamespace(self.path()?));
        }
        if self.ahead(1).text == "=" {
            return self.alias();
        }
        Ok(StatementKind::Using(self.path()?))
    }
}
