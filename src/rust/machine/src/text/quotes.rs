//! R's strings and quoted names: where they end, and their escapes.

use std::fmt::Write;

use diagnostic::{Error, Result};

use super::lexer::Token;

/// The length of the string or name whose opening quote is at `start`, or `None` if it never ends.
pub fn quoted_length(text: &str, start: usize) -> Option<usize> {
    let bytes = &text.as_bytes()[start..];
    if let Some(closer) = raw_closer(text, start) {
        return text[start..].find(&closer).map(|at| at + closer.len());
    }
    let mut at = 1;
    while *bytes.get(at)? != bytes[0] {
        at += 1 + usize::from(bytes[at] == b'\\');
    }
    Some(at + 1)
}

/// What ends the string at `start`, if it is a raw one such as `r"-(a)-"`.
fn raw_closer(text: &str, start: usize) -> Option<String> {
    let before = text[..start].strip_suffix(['r', 'R'])?;
    let (quote, inside) = text[start..].split_at(1);
    if quote == "`" || before.ends_with(|c: char| c.is_alphanumeric() || c == '.' || c == '_') {
        return None;
    }
    let dashes = &inside[..inside.find(|c| c != '-')?];
    let bracket = "([{".find(inside[dashes.len()..].chars().next()?)?;
    Some(format!("{}{dashes}{quote}", &")]}"[bracket..=bracket]))
}

const ESCAPES: [(char, char); 8] = [
    ('n', '\n'),
    ('t', '\t'),
    ('r', '\r'),
    ('a', '\x07'),
    ('b', '\x08'),
    ('f', '\x0c'),
    ('v', '\x0b'),
    ('\\', '\\'),
];

pub fn quote(text: &str, mark: char) -> String {
    let mut quoted = String::from(mark);
    for c in text.chars() {
        match ESCAPES.iter().find(|escape| escape.1 == c) {
            Some(&(letter, _)) => quoted.extend(['\\', letter]),
            None if c == mark => quoted.extend(['\\', mark]),
            None if c.is_control() => _ = write!(quoted, "\\u{:04x}", c as u32),
            None => quoted.push(c),
        }
    }
    quoted.push(mark);
    quoted
}

/// The text inside a token's quotes, with R's escapes unless it is a raw string.
pub fn unquote(token: Token) -> Result<String> {
    let raw_marks = raw_closer(token.text, 1).map(|closer| closer.len());
    let (opening, closing) = raw_marks.map_or((1, 1), |length| (1 + length, length));
    let mut rest = &token.text[opening..token.text.len() - closing];
    let mut bytes = Vec::new();
    while let Some((plain, escape)) = rest.split_once('\\').filter(|_| raw_marks.is_none()) {
        bytes.extend(plain.bytes());
        let start = token.span.end as usize - escape.len() - 2;
        let unknown = || {
            Error::syntax("unknown escape")
                .at(start..start + 2)
                .note("write `\\\\` for a backslash")
        };
        rest = unescape(escape, &mut bytes).ok_or_else(unknown)?;
    }
    bytes.extend(rest.bytes());
    let text = String::from_utf8(bytes)
        .ok()
        .filter(|text| !text.contains('\0'));
    text.ok_or_else(|| {
        Error::syntax("a string must be UTF-8, with no NUL character").at(token.span)
    })
}

/// Reads what follows a backslash, and gives the text after it.
fn unescape<'a>(escape: &'a str, bytes: &mut Vec<u8>) -> Option<&'a str> {
    let number = |text: &'a str, radix: u32, most: usize| {
        let length = text
            .chars()
            .take(most)
            .take_while(|c| c.is_digit(radix))
            .count();
        Some((
            u32::from_str_radix(&text[..length], radix).ok()?,
            &text[length..],
        ))
    };
    let letter = escape.chars().next()?;
    let after = &escape[letter.len_utf8()..];
    let (character, rest) = match letter {
        'x' | '0'..='7' => {
            let (byte, rest) = if letter == 'x' {
                number(after, 16, 2)?
            } else {
                number(escape, 8, 3)?
            };
            bytes.push(byte.try_into().ok()?);
            return Some(rest);
        }
        'u' | 'U' => {
            let braced = after.strip_prefix('{');
            let (code, rest) = number(
                braced.unwrap_or(after),
                16,
                if letter == 'u' { 4 } else { 8 },
            )?;
            (
                char::from_u32(code)?,
                if braced.is_some() {
                    rest.strip_prefix('}')?
                } else {
                    rest
                },
            )
        }
        '"' | '\'' | '`' | ' ' => (letter, after),
        _ => (ESCAPES.iter().find(|escape| escape.0 == letter)?.1, after),
    };
    bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
    Some(rest)
}
