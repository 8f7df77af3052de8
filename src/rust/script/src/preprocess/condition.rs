//! The condition of an `#if` or an `#elif`.

use diagnostic::{Error, Result, Span};
use machine::Scalar;

use super::Preprocessor;
use crate::token::{Kind, Token};
use crate::{parse, typecheck};

impl<'a> Preprocessor<'a, '_> {
    pub(super) fn condition(&mut self, line: &[Token<'a>], directive: Span) -> Result<bool> {
        let line = self.answer_defined(line)?;
        let mut tokens = self.expand(&line)?;
        // As in C, every number is a `long`, and a name that is not a macro is 0.
        for token in &mut tokens {
            let text = match token.kind {
                Kind::Name if token.text == "true" => "1L",
                Kind::Name => "0L",
                Kind::Number if token.text.ends_with(['l', 'L']) => continue,
                Kind::Number => self.arena.alloc_str(&format!("{}L", token.text)),
                _ => continue,
            };
            *token = Token::new(Kind::Number, text, token.span);
        }
        let end = line.last().map_or(directive, |last| last.span);
        tokens.push(Token::new(Kind::End, "", end));
        let value = typecheck::constant_condition(parse::expression(&tokens, self.arena)?)?;
        Ok(value == Scalar::Bool(true))
    }

    /// Replaces each `defined NAME` and `defined(NAME)` with 1 or 0.
    fn answer_defined(&self, mut rest: &[Token<'a>]) -> Result<Vec<Token<'a>>> {
        let mut answered = Vec::new();
        while let [first, after @ ..] = rest {
            let name;
            (name, rest) = match after {
                _ if first.text != "defined" => (None, after),
                [open, name, close, after @ ..] if (open.text, close.text) == ("(", ")") => {
                    (Some(name), after)
                }
                [name, after @ ..] if name.kind == Kind::Name => (Some(name), after),
                _ => return Err(Error::syntax("expected a name after `defined`").at(first.span)),
            };
            answered.push(name.map_or(*first, |name| {
                let answer = if self.macros.contains_key(name.text) {
                    "1"
                } else {
                    "0"
                };
                Token::new(Kind::Number, answer, first.span)
            }));
        }
        Ok(answered)
    }
}
