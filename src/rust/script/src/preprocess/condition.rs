//! The condition of an `#if` or an `#elif`.

use diagnostic::{Error, Result, Span};
use machine::Scalar;

use super::Preprocessor;
use crate::token::{Kind, Token};
use crate::{parse, typecheck};

impl<'a> Preprocessor<'a, '_> {
    pub(super) fn condition(&mut self, line: &[Token<'a>], directive: Span) -> Result<bool> {
        let line = self.answer_defined(line)?;
        let mut tokens = Vec::new();
        // As in C, every number is a `long`, and a name that is not a macro is 0.
        self.expand_each(&mut line.iter().copied(), |this, token| {
            let constant = typecheck::macro_constant(token.text);
            let text = match (token.kind, constant) {
                (_, Some(value)) if this.is_defined(token.text) => {
                    if value.as_integer().is_none() {
                        let message =
                            format!("`#if` takes integers, and `{}` is not one", token.text);
                        return Err(Error::syntax(message).at(token.span));
                    }
                    let cast = [(Kind::Mark, "("), (Kind::Name, "long"), (Kind::Mark, ")")];
                    tokens.extend(cast.map(|(kind, text)| Token::new(kind, text, token.span)));
                    None
                }
                (Kind::Name, _) if token.text == "true" => Some("1L"),
                (Kind::Name, _) => Some("0L"),
                (Kind::Number, _) if !token.text.ends_with(['l', 'L']) => {
                    Some(&*this.arena.alloc_str(&format!("{}L", token.text)))
                }
                _ => None,
            };
            tokens.push(text.map_or(token, |text| Token::new(Kind::Number, text, token.span)));
            Ok(())
        })?;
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
                let answer = if self.is_defined(name.text) { "1" } else { "0" };
                Token::new(Kind::Number, answer, first.span)
            }));
        }
        Ok(answered)
    }
}
