//! Expands macros. A token from a macro's body takes the position of the call, so that errors
//! point at the user's own line.

use std::iter::Peekable;
use std::rc::Rc;

use diagnostic::{Error, Result, Span};

use super::macros::{Macro, Piece};
use super::{Preprocessor, spell};
use crate::errors::counted;
use crate::token::{Kind, Token, tokenise};

/// What is left to read: the expansions in progress, innermost last, and then plain text.
struct Input<'a, 't> {
    expansions: Vec<(Rc<Macro<'a>>, std::vec::IntoIter<Token<'a>>)>,
    text: Peekable<&'t mut dyn Iterator<Item = Token<'a>>>,
}

impl<'a> Preprocessor<'a, '_> {
    pub(super) fn expand(&mut self, tokens: &[Token<'a>]) -> Result<Vec<Token<'a>>> {
        let mut output = Vec::with_capacity(tokens.len());
        self.expand_each(&mut tokens.iter().copied(), |_, token| {
            output.push(token);
            Ok(())
        })?;
        Ok(output)
    }

    pub(super) fn expand_each(
        &mut self,
        text: &mut dyn Iterator<Item = Token<'a>>,
        mut emit: impl FnMut(&mut Self, Token<'a>) -> Result<()>,
    ) -> Result<()> {
        let mut input = Input {
            expansions: Vec::new(),
            text: text.peekable(),
        };
        while let Some(mut token) = input.next() {
            let Some(called) = self.macro_to_expand(&mut token) else {
                let token = self.predefined(token);
                emit(self, token)?;
                continue;
            };
            let arguments = match called.parameter_count {
                None => Vec::new(),
                Some(count) if input.peek().is_some_and(|next| next.text == "(") => {
                    self.arguments(&token, &called, count, &mut input)?
                }
                Some(_) => {
                    emit(self, token)?;
                    continue;
                }
            };
            let body = self.substitute(&called, &arguments, token.span);
            let mut body = body.map_err(|error| error.at(token.span))?;
            if let Some(first) = body.first_mut() {
                first.follows_space = token.follows_space;
            }
            called.is_open.set(true);
            input.expansions.push((called, body.into_iter()));
        }
        Ok(())
    }

    /// Also marks the name of a macro that is met inside that macro.
    fn macro_to_expand(&self, token: &mut Token<'a>) -> Option<Rc<Macro<'a>>> {
        if token.kind != Kind::Name {
            return None;
        }
        let found = self.macros.get(token.text)?;
        token.is_spent |= found.is_open.get();
        (!token.is_spent).then(|| found.clone())
    }

    /// Reads a call from its `(` to its `)`.
    fn arguments(
        &mut self,
        name: &Token<'a>,
        called: &Macro<'a>,
        count: usize,
        input: &mut Input<'a, '_>,
    ) -> Result<Vec<Vec<Token<'a>>>> {
        let fail = |problem: String| {
            Err(Error::syntax(format!("the macro `{}` {problem}", name.text)).at(name.span))
        };
        let (mut arguments, mut current, mut depth) = (Vec::new(), Vec::new(), 0);
        input.next();
        loop {
            let Some(mut token) = input.next() else {
                return fail("has no closing `)`".into());
            };
            self.spend(1).map_err(|error| error.at(name.span))?;
            let takes_commas = called.is_variadic && arguments.len() + 1 == count;
            match token.text {
                ")" if depth == 0 => break,
                "," if depth == 0 && !takes_commas => {
                    arguments.push(std::mem::take(&mut current));
                    continue;
                }
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => drop(self.macro_to_expand(&mut token)),
            }
            current.push(token);
        }
        if count > 0 || !arguments.is_empty() || !current.is_empty() {
            arguments.push(current);
        }
        if called.is_variadic && arguments.len() + 1 == count {
            arguments.push(Vec::new());
        }
        if arguments.len() != count {
            let wanted = counted(count, "argument");
            return fail(format!("takes {wanted}, not {}", arguments.len()));
        }
        Ok(arguments)
    }

    fn substitute(
        &mut self,
        called: &Macro<'a>,
        arguments: &[Vec<Token<'a>>],
        span: Span,
    ) -> Result<Vec<Token<'a>>> {
        let is_paste = |at: usize| matches!(called.body.get(at), Some(Piece::Paste));
        let mut expanded = vec![None::<Vec<Token>>; arguments.len()];
        let mut output: Vec<Token> = Vec::new();
        // Where the tokens that a `##` would paste onto begin. An empty argument leaves none.
        let mut left_start = 0;
        for (at, piece) in called.body.iter().enumerate() {
            let (start, follows_paste) = (output.len(), is_paste(at.wrapping_sub(1)));
            match *piece {
                Piece::Paste => continue,
                Piece::Token(token) => output.push(Token { span, ..token }),
                Piece::Quoted(number) => output.push(self.quoted(&spell(&arguments[number]), span)),
                Piece::Parameter(number, follows_space) => {
                    let argument = &arguments[number];
                    let tokens: &Vec<Token> = match &mut expanded[number] {
                        _ if follows_paste || is_paste(at + 1) => argument,
                        Some(done) => done,
                        undone => undone.insert(self.nested(|this| this.expand(argument))?),
                    };
                    output.extend(tokens);
                    if let Some(first) = output.get_mut(start) {
                        first.follows_space = follows_space;
                    }
                }
            }
            let made = output[start..]
                .iter()
                .map(|token| 1 + token.text.len() / 16);
            self.spend(made.sum::<usize>().max(1))?;
            if !follows_paste {
                left_start = start;
            } else if start > left_start && output[start - 1].text == "," && called.is_variadic {
                // `, ## __VA_ARGS__` drops the comma when nothing follows it.
                output.truncate(if output.len() == start {
                    start - 1
                } else {
                    output.len()
                });
            } else if start > left_start && output.len() > start {
                let right = output.remove(start);
                output[start - 1] = self.paste(output[start - 1], right, span)?;
            }
        }
        Ok(output)
    }

    fn paste(&mut self, left: Token<'a>, right: Token<'a>, span: Span) -> Result<Token<'a>> {
        let text = self.arena.alloc_str(&[left.text, right.text].concat());
        self.spend(text.len() / 16)?;
        match tokenise(text, 0)[..] {
            [pasted, _end] if pasted.text == text => Ok(Token {
                follows_space: left.follows_space,
                ..Token::new(pasted.kind, pasted.text, span)
            }),
            _ => Err(Error::syntax(format!(
                "pasting `{}` and `{}` does not give one token",
                left.text, right.text
            ))),
        }
    }

    pub(super) fn quoted(&self, text: &str, span: Span) -> Token<'a> {
        let literal = format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
        Token::new(Kind::Text, self.arena.alloc_str(&literal), span)
    }
}

impl<'a> Input<'a, '_> {
    fn peek(&mut self) -> Option<Token<'a>> {
        while let Some((called, tokens)) = self.expansions.last() {
            if let Some(token) = tokens.as_slice().first() {
                return Some(*token);
            }
            called.is_open.set(false);
            self.expansions.pop();
        }
        self.text.peek().copied()
    }

    fn next(&mut self) -> Option<Token<'a>> {
        self.peek()?;
        match self.expansions.last_mut() {
            Some((_, tokens)) => tokens.next(),
            None => self.text.next(),
        }
    }
}

impl Drop for Input<'_, '_> {
    /// An error must leave its macros usable for the rest of the file.
    fn drop(&mut self) {
        for (called, _) in &self.expansions {
            called.is_open.set(false);
        }
    }
}
