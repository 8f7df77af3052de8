//! Splits assembly into statements, each a list of tokens.

use diagnostic::{Error, Result, Span, unexpected_character};
use logos::Logos;

use super::names::is_name_character;
use super::quotes::quoted_length;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Logos)]
#[logos(extras = LineEnd)]
#[logos(skip r"[ \t\x0c]+")]
#[logos(skip(r"(#|//)[^\n]*", allow_greedy = true))]
pub enum Kind {
    #[regex(r"[;\n]")]
    End,
    /// A mnemonic, a name, a number, a type or a place.
    #[regex(r#"([^\x00-\x20\x7f;#/:,(){}"'`]|::)+"#)]
    Word,
    #[regex(r#""([^"\\\n]|\\[^\n])*""#)]
    #[regex(r"'([^'\\\n]|\\[^\n])*'")]
    #[regex(r#"[rR]["']-*[(\[{]"#, skip_raw_string)]
    String,
    #[regex(r"`([^`\\\n]|\\[^\n])*`")]
    Backquoted,
    #[token("{", skip_braces)]
    Braces,
    #[token(":")]
    Colon,
    #[token(",")]
    Comma,
    #[token("(")]
    Open,
    #[token(")")]
    Close,
}

/// Where the line ends that was last asked about, so that a long line is searched only once.
#[derive(Default)]
pub struct LineEnd(usize);

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub span: Span,
}

/// Reads one statement at a time.
pub struct Statements<'a> {
    lexer: logos::Lexer<'a, Kind>,
    tokens: Vec<Token<'a>>,
    next: usize,
}

impl<'a> Statements<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            lexer: Kind::lexer(text),
            tokens: Vec::new(),
            next: 0,
        }
    }

    /// Moves to the next statement that is not empty, and says whether there is one.
    pub fn advance(&mut self) -> Result<bool> {
        self.tokens.clear();
        self.next = 0;
        while let Some(kind) = self.lexer.next() {
            let (text, span) = (self.lexer.slice(), Span::from(self.lexer.span()));
            match kind {
                Ok(Kind::End) if self.tokens.is_empty() => {}
                Ok(Kind::End) => break,
                Ok(kind) if kind != Kind::Word || text.is_ascii() || !text.contains(is_stray) => {
                    self.tokens.push(Token { kind, text, span });
                }
                _ => {
                    let rest = self.lexer.remainder();
                    self.lexer.bump(rest.find('\n').unwrap_or(rest.len()));
                    return Err(bad_token(text, span.start as usize));
                }
            }
        }
        Ok(!self.tokens.is_empty())
    }

    pub fn peek(&self, ahead: usize) -> Option<Token<'a>> {
        self.tokens.get(self.next + ahead).copied()
    }

    pub fn take(&mut self) -> Option<Token<'a>> {
        self.peek(0).inspect(|_| self.next += 1)
    }

    /// Takes the next token if it is of this kind.
    pub fn skip(&mut self, kind: Kind) -> bool {
        self.peek(0).is_some_and(|token| token.kind == kind) && self.take().is_some()
    }

    /// Takes a token of one of `kinds`, which are together called `what`.
    pub fn expect(&mut self, kinds: &[Kind], what: &str) -> Result<Token<'a>> {
        match self.take() {
            Some(token) if kinds.contains(&token.kind) => Ok(token),
            Some(token) => Err(token.is_not(what)),
            None => {
                let last = self.last();
                Err(Error::syntax(format!("expected {what} after {}", last.quoted())).at(last.span))
            }
        }
    }

    pub fn expect_end(&self) -> Result<()> {
        match self.peek(0) {
            Some(token) => Err(token
                .is_not("the end of the instruction")
                .note("put `;` or a line end between instructions")),
            None => Ok(()),
        }
    }

    /// If the word just taken starts R code such as `c(1, 2)` or `1:3`, takes the rest of that.
    pub fn skip_rest_of_code(&mut self) -> bool {
        let is_code = self
            .peek(0)
            .is_some_and(|it| matches!(it.kind, Kind::Open | Kind::Colon));
        let mut depth = 0;
        while let Some(token) = self
            .peek(0)
            .filter(|it| is_code && (depth > 0 || it.kind != Kind::Comma))
        {
            depth += i32::from(token.kind == Kind::Open) - i32::from(token.kind == Kind::Close);
            self.next += 1;
        }
        is_code
    }

    /// The token that was taken last.
    pub fn taken(&self) -> Token<'a> {
        self.tokens[self.next - 1]
    }

    pub fn last(&self) -> Token<'a> {
        self.tokens[self.tokens.len() - 1]
    }
}

impl Token<'_> {
    pub fn is_not(&self, what: &str) -> Error {
        Error::syntax(format!("expected {what}, found {}", self.quoted())).at(self.span)
    }

    /// For a message.
    pub fn quoted(&self) -> String {
        const LONGEST: usize = 60;
        let shown = &self.text[..self.text.floor_char_boundary(LONGEST)];
        format!(
            "`{shown}{}`",
            if shown.len() < self.text.len() {
                "..."
            } else {
                ""
            }
        )
    }
}

/// Moves past the brace that closes the one just read, which must be on the same line. It stops
/// after a stray character.
fn skip_braces(lexer: &mut logos::Lexer<Kind>) -> bool {
    let line = rest_of_line(lexer);
    let (mut depth, mut end) = (0, 0);
    while let Some(found) = line[end..].chars().next() {
        end += match found {
            '"' | '\'' | '`' => quoted_length(line, end).unwrap_or(line.len() - end),
            _ => found.len_utf8(),
        };
        depth += i32::from(found == '{') - i32::from(found == '}');
        if depth == 0 || is_stray(found) {
            lexer.bump(end - 1);
            break;
        }
    }
    depth == 0
}

fn skip_raw_string(lexer: &mut logos::Lexer<Kind>) -> bool {
    let length = quoted_length(rest_of_line(lexer), 1);
    let rest = length.map(|length| 1 + length - lexer.slice().len());
    rest.map(|rest| lexer.bump(rest)).is_some()
}

/// The line, from the start of the token that is being read.
fn rest_of_line<'a>(lexer: &mut logos::Lexer<'a, Kind>) -> &'a str {
    let (text, start) = (lexer.source(), lexer.span().start);
    if lexer.extras.0 <= start {
        lexer.extras.0 = text[start..].find('\n').map_or(text.len(), |at| start + at);
    }
    &text[start..lexer.extras.0]
}

fn is_stray(found: char) -> bool {
    !found.is_ascii() && !is_name_character(found)
}

fn bad_token(text: &str, start: usize) -> Error {
    let mut characters = text.char_indices();
    let first = characters.clone().next().unwrap_or_default();
    let (offset, found) = match first.1 {
        '"' | '\'' | '`' => None,
        '{' => characters.next_back(),
        _ => characters.find(|&(_, c)| is_stray(c) || c == '"' || c == '\''),
    }
    .unwrap_or(first);
    let error = match found {
        '"' | '\'' | '`' | '{' => Error::syntax(format!("this {found} is not closed on its line")),
        _ => unexpected_character(found),
    };
    error.at(start + offset..start + offset + found.len_utf8())
}
