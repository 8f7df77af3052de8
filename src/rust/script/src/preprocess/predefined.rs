//! The macros that C and its headers define. Most are built-in names here, which any declaration may
//! hide, so they are not expanded.

use super::Preprocessor;
use crate::token::{Kind, Token};
use crate::typecheck;

impl<'a> Preprocessor<'a, '_> {
    pub(super) fn is_defined(&self, name: &str) -> bool {
        let is_predefined = matches!(name, "__LINE__" | "__FILE__" | "NULL" | "assert")
            || typecheck::macro_constant(name).is_some();
        self.macros.contains_key(name) || is_predefined && !self.withdrawn.contains(name)
    }

    /// What becomes of a token that is none of the script's own macros.
    pub(super) fn predefined(&self, token: Token<'a>) -> Token<'a> {
        match token.text {
            "assert" => Token {
                is_turned_off: (self.are_asserts_off).unwrap_or_else(|| self.is_defined("NDEBUG")),
                ..token
            },
            "__LINE__" | "__FILE__" => {
                let (file, span) = self.sources.split(token.span);
                let file = self.sources.file(file);
                if token.text == "__FILE__" {
                    return self.quoted(file.name().unwrap_or_default(), token.span);
                }
                let line = file.line_of(span.start).to_string();
                Token::new(Kind::Number, self.arena.alloc_str(&line), token.span)
            }
            _ => token,
        }
    }
}
