//! A recursive-descent parser. After an error it skips to the next statement and carries on.

mod declaration;
mod expression;
mod literal;
mod statement;
mod types;

use std::cell::OnceCell;

use bumpalo::Bump;
use diagnostic::{Error, Result, Span};
use rustc_hash::FxHashSet;

use crate::ast::{Block, Expr, Function, Name, Path, Variable};
use crate::errors::Errors;
use crate::token::{Kind, Token};

/// `tokens` ends with [`Kind::End`]. `type_names` are the types that the script does not declare.
pub fn script<'a>(
    tokens: &[Token<'a>],
    type_names: impl IntoIterator<Item = &'a str>,
    arena: &'a Bump,
) -> Result<Block<'a>> {
    whole(tokens, arena, |parser| {
        parser.type_names.extend(type_names);
        parser.statements("")
    })
}

pub fn expression<'a>(tokens: &[Token<'a>], arena: &'a Bump) -> Result<&'a Expr<'a>> {
    whole(tokens, arena, Parser::expression)
}

/// The signature of a linked function, or with no result type that of a constructor.
pub fn signature<'a>(
    tokens: &[Token<'a>],
    has_result: bool,
    arena: &'a Bump,
) -> Result<&'a Function<'a>> {
    whole(tokens, arena, |parser| parser.signature(has_result))
}

pub fn field<'a>(tokens: &[Token<'a>], arena: &'a Bump) -> Result<Variable<'a>> {
    whole(tokens, arena, Parser::field_signature)
}

fn whole<'a, 't, T>(
    tokens: &'t [Token<'a>],
    arena: &'a Bump,
    rule: impl FnOnce(&mut Parser<'a, 't>) -> Result<T>,
) -> Result<T> {
    let mut parser = Parser {
        tokens,
        position: 0,
        arena,
        errors: Errors::default(),
        depth: 0,
        type_names: FxHashSet::default(),
        hidden_types: Vec::new(),
        value_names: FxHashSet::default(),
        tags: OnceCell::new(),
    };
    let result = rule(&mut parser).and_then(|parsed| match parser.token().kind {
        Kind::End => Ok(parsed),
        _ => Err(parser.expected("nothing more")),
    });
    parser.errors.finish(result)
}

struct Parser<'a, 't> {
    tokens: &'t [Token<'a>],
    position: usize,
    arena: &'a Bump,
    errors: Errors,
    /// The depth of the tree being built. Every later phase recurses this far.
    depth: usize,
    /// The types seen so far. They settle only `(name) - x` and `name * x`, so a struct may still
    /// be used before its definition.
    type_names: FxHashSet<&'a str>,
    /// The type names that variables in the open blocks hide.
    hidden_types: Vec<&'a str>,
    /// The variables and constants seen so far. They tell `int n(size);` from a prototype.
    value_names: FxHashSet<&'a str>,
    /// The name of every struct and enum, wherever it is defined.
    tags: OnceCell<FxHashSet<&'a str>>,
}

impl<'a, 't> Parser<'a, 't> {
    fn token(&self) -> &'t Token<'a> {
        self.ahead(0)
    }

    fn ahead(&self, distance: usize) -> &'t Token<'a> {
        &self.tokens[(self.position + distance).min(self.tokens.len() - 1)]
    }

    fn text(&self) -> &'a str {
        self.token().text
    }

    fn advance(&mut self) -> &'t Token<'a> {
        let token = self.token();
        self.position += usize::from(token.kind != Kind::End);
        token
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_there = self.text() == text;
        self.position += usize::from(is_there);
        is_there
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) {
            return Ok(());
        }
        Err(self.expected(&format!("`{text}`")))
    }

    /// A `;` that is missing at the end of a line is reported there, and then taken as read.
    fn end_of_statement(&mut self) -> Result<()> {
        let next = self.token();
        if next.text != ";" && (next.starts_line || next.text == "}") && next.kind != Kind::Stray {
            let end = self.previous().end as usize;
            let error = Error::syntax("expected `;`").at(end..end);
            return self.errors.report(error);
        }
        self.expect(";")
    }

    fn expected(&self, wanted: &str) -> Error {
        let token = self.token();
        let message = match token.kind {
            Kind::Stray => return token.stray_error(),
            Kind::End => format!("expected {wanted}, but the text ends"),
            Kind::Text => format!("expected {wanted}, found a string"),
            _ => match missing_feature(token.text) {
                Some(message) => message.into(),
                None => format!("expected {wanted}, found `{:.40}`", token.text),
            },
        };
        Error::syntax(message).at(token.span)
    }

    /// An error at the current token.
    fn refuse<T>(&self, message: &str) -> Result<T> {
        Err(Error::syntax(message).at(self.token().span))
    }

    fn previous(&self) -> Span {
        self.tokens[self.position.saturating_sub(1)].span
    }

    /// From `start` to the end of the last token read.
    fn since(&self, start: Span) -> Span {
        let end = self.previous().end.max(start.end);
        Span { end, ..start }
    }

    /// Counts one more level of the tree, until the enclosing [`Self::nested`] returns.
    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        let within = crate::stack::check_nesting(self.depth);
        within.map_err(|error| error.at(self.token().span))
    }

    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        let result = self.deepen().and_then(|()| rule(self));
        self.depth = depth;
        result
    }

    /// Items with commas between them, up to and including `close`. Braces allow a last comma.
    fn separated<T: Copy>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<&'a [T]> {
        let mut items = smallvec::SmallVec::<[T; 4]>::new();
        while !((items.is_empty() || close == "}") && self.eat(close)) {
            items.push(item(self)?);
            if self.eat(close) {
                break;
            }
            if !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(self.arena.alloc_slice_copy(&items))
    }

    fn name(&mut self) -> Result<Name<'a>> {
        if !is_name(self.token()) {
            return Err(self.expected("a name"));
        }
        let Token { text, span, .. } = *self.advance();
        Ok(Name { text, span })
    }

    /// A name for something that has none, at the current token.
    fn no_name(&self) -> Name<'a> {
        let span = self.token().span;
        Name { text: "", span }
    }

    fn path(&mut self) -> Result<&'a Path<'a>> {
        let first = self.token();
        let mut qualifiers = Vec::new();
        let mut name = match self.text() {
            "::" => self.no_name(),
            _ => self.name()?,
        };
        while self.eat("::") {
            qualifiers.push(std::mem::replace(&mut name, self.name()?));
        }
        Ok(self.arena.alloc(Path {
            qualifiers: self.arena.alloc_slice_copy(&qualifiers),
            name,
            is_spent_macro: first.is_spent,
            is_turned_off: first.is_turned_off,
        }))
    }

    /// How far ahead the path that starts `distance` tokens ahead ends, if one starts there.
    fn end_of_path(&self, distance: usize) -> Option<usize> {
        let mut at = distance + usize::from(self.ahead(distance).text == "::");
        while is_name(self.ahead(at)) && self.ahead(at + 1).text == "::" {
            at += 2;
        }
        is_name(self.ahead(at)).then_some(at + 1)
    }
}

fn is_name(token: &Token) -> bool {
    let is_keyword = matches!(
        token.text,
        "break"
            | "case"
            | "continue"
            | "default"
            | "delete"
            | "do"
            | "else"
            | "false"
            | "for"
            | "goto"
            | "if"
            | "namespace"
            | "new"
            | "return"
            | "sizeof"
            | "static_cast"
            | "switch"
            | "true"
            | "typedef"
            | "using"
            | "while"
    );
    token.kind == Kind::Name && !is_keyword && !types::is_type_word(token.text)
}

/// What to say about a word that has a meaning in C or C++, and none here.
fn missing_feature(word: &str) -> Option<&'static str> {
    Some(match word {
        "short" => "scripts have no `short`: use `int`",
        "unsigned" => "scripts have no unsigned types: use `int` or `long`",
        "union" => "scripts have no unions: use a struct",
        "goto" => "scripts have no `goto`: use `break`, `continue` or `return`",
        "class" => "scripts cannot define classes: use a struct, or link one with link_class()",
        "template" => "scripts have no templates",
        "try" | "throw" => "scripts have no exceptions",
        "..." => "a function takes a fixed number of arguments",
        _ => return None,
    })
}
