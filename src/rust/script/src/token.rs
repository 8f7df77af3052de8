//! Splits text into the preprocessor's tokens. Keywords are still plain names here.

use diagnostic::{Error, Span, is_invisible, unexpected_character};
use logos::{Lexer, Logos};

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    /// As written, so a literal keeps its quotes and never equals a name or a mark.
    pub text: &'a str,
    pub span: Span,
    pub starts_line: bool,
    pub follows_space: bool,
    /// It names a macro and was met inside that macro, so it is never expanded.
    pub is_spent: bool,
    /// It is an `assert` that `NDEBUG` has turned off.
    pub is_turned_off: bool,
}

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"([ \t\x0B\x0C]|\\[ \t]*\n)+")]
#[logos(subpattern latin = r"[A-Za-z_\u{C0}-\u{D6}\u{D8}-\u{F6}]")]
#[logos(subpattern letter = r"(?&latin)|[\u{F8}-\u{1FFF}\u{3040}-\u{D7FF}]")]
pub enum Kind {
    #[regex("(?&letter)((?&letter)|[0-9])*")]
    Name,
    #[regex(r"\.?[0-9]([eEpP][+-]|'[0-9A-Za-z]|[0-9A-Za-z_.])*")]
    Number,
    #[regex(r#""([^"\\\n]|\\(.|\n))*""#)]
    Text,
    #[regex(r"'([^'\\\n]|\\.)*'")]
    Character,
    #[regex(r"[(){}\[\];,?~.:#]|[-+*/%&|^!<>=]=?|<<=?|>>=?|\+\+|--|&&|\|\||->|::|##|\.\.\.")]
    Mark,
    #[token("\n")]
    LineEnd,
    #[token("//", line_comment)]
    #[token("/*", block_comment)]
    Comment,
    /// Text that is no token. It is an error only if it reaches the parser.
    Stray,
    End,
}

/// The tokens of `text`, whose first byte has the position `base`. The last is [`Kind::End`].
pub fn tokenise(text: &str, base: u32) -> Vec<Token<'_>> {
    tokens(text, base).collect()
}

/// The same, one at a time.
pub fn tokens(text: &str, base: u32) -> impl Iterator<Item = Token<'_>> {
    let mut lexer = Kind::lexer(text);
    let (mut starts_line, mut last_end, mut has_ended) = (true, 0, false);
    std::iter::from_fn(move || {
        while let Some(kind) = lexer.next() {
            match kind.unwrap_or(Kind::Stray) {
                Kind::LineEnd => starts_line = true,
                Kind::Comment => {}
                kind => {
                    let range = lexer.span();
                    let span = (base as usize + range.start..base as usize + range.end).into();
                    let token = Token {
                        starts_line,
                        follows_space: range.start != last_end,
                        ..Token::new(kind, lexer.slice(), span)
                    };
                    // A directive is still one behind such a space, or skipped code would swallow it.
                    starts_line &= token.looks_blank();
                    last_end = range.end;
                    return Some(token);
                }
            }
        }
        let end = base as usize + last_end;
        (!std::mem::replace(&mut has_ended, true)).then(|| Token {
            starts_line: true,
            ..Token::new(Kind::End, "", (end..end).into())
        })
    })
}

fn line_comment(lexer: &mut Lexer<Kind>) {
    let rest = lexer.remainder();
    let mut line_ends = rest.match_indices('\n').map(|(at, _)| at);
    let end = line_ends.find(|&at| !rest[..at].ends_with('\\'));
    lexer.bump(end.unwrap_or(rest.len()));
}

/// Whether the comment is closed.
fn block_comment(lexer: &mut Lexer<Kind>) -> bool {
    let end = lexer.remainder().find("*/");
    lexer.bump(end.map_or(lexer.remainder().len(), |at| at + 2));
    end.is_some()
}

impl<'a> Token<'a> {
    pub fn new(kind: Kind, text: &'a str, span: Span) -> Self {
        Self {
            kind,
            text,
            span,
            starts_line: false,
            follows_space: true,
            is_spent: false,
            is_turned_off: false,
        }
    }

    /// Whether it is a space or an invisible character that the language does not allow.
    pub fn looks_blank(&self) -> bool {
        let is_blank = |c: char| c.is_whitespace() || is_invisible(c);
        self.kind == Kind::Stray && self.text.starts_with(is_blank)
    }

    /// What is wrong with a [`Kind::Stray`] token.
    pub fn stray_error(&self) -> Error {
        let error = match self.text.chars().next().unwrap_or_default() {
            '"' => Error::syntax("this string has no closing quote"),
            '\'' => Error::syntax("this character has no closing quote"),
            '/' => Error::syntax("this comment has no closing `*/`"),
            other => unexpected_character(other),
        };
        error.at(self.span)
    }
}
