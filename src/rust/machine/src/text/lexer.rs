//! Splits assembly into statements, each a list of tokens.

use diagnostic::{Error, Result, Span, unexpected_character};
use logos::Logos;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Logos)]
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
                Ok(kind)
                    if kind != Kind::Word || text.is_ascii() || stray_character(text).is_none() =>
                {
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

/// Moves past the brace that closes the one just read, which must be on the same line.
fn skip_braces(lexer: &mut logos::Lexer<Kind>) -> bool {
    let (mut depth, mut quote, mut is_escaped) = (1, None, false);
    for (offset, byte) in lexer
        .remainder()
        .bytes()
        .enumerate()
        .take_while(|&(_, byte)| byte != b'\n')
    {
        match (byte, quote) {
            _ if is_escaped => is_escaped = false,
            (b'\\', Some(_)) => is_escaped = true,
            (_, Some(open)) => quote = quote.filter(|_| byte != open),
            (b'"' | b'\'' | b'`', None) => quote = Some(byte),
            (b'{', None) => depth += 1,
            (b'}', None) if depth > 1 => depth -= 1,
            (b'}', None) => {
                lexer.bump(offset + 1);
                return true;
            }
            _ => {}
        }
    }
    false
}

fn stray_character(word: &str) -> Option<(usize, char)> {
    word.char_indices()
        .find(|&(_, c)| !c.is_ascii() && !c.is_alphanumeric())
}

fn bad_token(text: &str, start: usize) -> Error {
    let first = text.chars().next().unwrap_or_default();
    let (offset, found) = stray_character(text)
        .filter(|_| !"\"'`".contains(first))
        .unwrap_or((0, first));
    let error = match found {
        '"' | '\'' | '`' | '{' => Error::syntax(format!("this {found} is not closed on its line")),
        _ => unexpected_character(found),
    };
    error.at(start + offset..start + offset + found.len_utf8())
}
