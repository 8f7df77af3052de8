//! Reads a `#define`.

use std::cell::Cell;

use diagnostic::{Error, Result};
use indexmap::IndexSet;

use crate::token::{Kind, Token};

pub struct Macro<'a> {
    /// `None` for an object macro. The `...` of a variadic one counts as a parameter.
    pub parameter_count: Option<usize>,
    pub is_variadic: bool,
    pub body: Vec<Piece<'a>>,
    /// Its expansion is being read, so its name is left alone.
    pub is_open: Cell<bool>,
}

pub enum Piece<'a> {
    Token(Token<'a>),
    /// The parameter's number, and whether a space comes before it.
    Parameter(usize, bool),
    /// `#parameter`
    Quoted(usize),
    /// `##`
    Paste,
}

impl<'a> Macro<'a> {
    /// `line` starts with the macro's name.
    pub fn parse(line: &[Token<'a>]) -> Result<Self> {
        let mut rest = &line[1..];
        let has_parameters = rest
            .first()
            .is_some_and(|t| t.text == "(" && !t.follows_space);
        let mut parameters = IndexSet::new();
        if has_parameters {
            let close = rest.iter().position(|token| token.text == ")");
            let unclosed = || Error::syntax("this `(` has no closing `)`").at(rest[0].span);
            let close = close.ok_or_else(unclosed)?;
            parameters = parameter_names(&rest[1..=close])?;
            rest = &rest[close + 1..];
        }
        let mut ends = rest.first().into_iter().chain(rest.last());
        if let Some(paste) = ends.find(|token| token.text == "##") {
            return Err(Error::syntax("`##` needs a token on each side").at(paste.span));
        }
        let mut body = Vec::new();
        let mut tokens = rest.iter();
        while let Some(token) = tokens.next() {
            body.push(match (token.text, parameters.get_index_of(token.text)) {
                ("##", _) => Piece::Paste,
                ("#", _) if has_parameters => {
                    let quoted = tokens.next().and_then(|t| parameters.get_index_of(t.text));
                    let error = || Error::syntax("expected a parameter after `#`").at(token.span);
                    Piece::Quoted(quoted.ok_or_else(error)?)
                }
                (_, Some(number)) => Piece::Parameter(number, token.follows_space),
                _ => Piece::Token(*token),
            });
        }
        Ok(Self {
            parameter_count: has_parameters.then_some(parameters.len()),
            is_variadic: parameters.contains("__VA_ARGS__"),
            body,
            is_open: Cell::new(false),
        })
    }
}

/// `list` runs from after the `(` to the `)`.
fn parameter_names<'a>(list: &[Token<'a>]) -> Result<IndexSet<&'a str>> {
    let mut names = IndexSet::new();
    if list.len() == 1 {
        return Ok(names);
    }
    for pair in list.chunks(2) {
        let name = match (pair[0], pair.get(1).map(|token| token.text)) {
            (dots, Some(")")) if dots.text == "..." => "__VA_ARGS__",
            (name, Some("," | ")")) if name.kind == Kind::Name => name.text,
            (other, _) => {
                let message = "expected parameter names with commas between them";
                return Err(Error::syntax(message).at(other.span));
            }
        };
        if !names.insert(name) {
            return Err(
                Error::syntax(format!("two parameters are called `{name}`")).at(pair[0].span)
            );
        }
    }
    Ok(names)
}
