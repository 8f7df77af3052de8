//! Cutting a line into its parts, with due regard for R's strings and quoted names.

use std::borrow::Cow;

pub use machine::quoted_length;

/// The characters of `text` that are outside quotes and `%op%`, with their offsets. Such a token
/// shows as its first character.
pub fn unquoted(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let at = next;
        let found = text[at..].chars().next()?;
        next += match found {
            '"' | '\'' | '`' => quoted_length(text, at).unwrap_or(text.len() - at),
            '%' => text[at + 1..].find('%').map_or(1, |inside| inside + 2),
            _ => found.len_utf8(),
        };
        Some((at, found))
    })
}

/// The trimmed parts of `text` between the `separator`s that are outside quotes and brackets.
pub fn split(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let (mut depth, mut start) = (0usize, 0);
    let cuts = unquoted(text).filter(move |&(_, found)| {
        match found {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        found == separator && depth == 0
    });
    cuts.map(|(at, _)| at).chain([text.len()]).map(move |end| {
        let part = &text[start..end];
        start = end + 1;
        part.trim()
    })
}

/// The first word of `text`, which may be quoted, and what follows its spaces.
pub fn word(text: &str) -> (&str, &str) {
    let end = match text.starts_with(['`', '"', '\'']) {
        true => quoted_length(text, 0),
        false => text.find(char::is_whitespace),
    };
    let (word, rest) = text.split_at(end.unwrap_or(text.len()));
    (word, rest.trim_start())
}

/// The text that a bare or quoted word stands for. `None` if it has an escape that only R knows.
pub fn unquote(word: &str) -> Option<Cow<'_, str>> {
    if !word.starts_with(['`', '"', '\'']) {
        return Some(word.into());
    }
    let mut rest = (quoted_length(word, 0)? == word.len()).then(|| &word[1..word.len() - 1])?;
    let mut text = String::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        let code = |digits| char::from_u32(u32::from_str_radix(digits, 16).ok()?);
        let (found, length) = match escape.chars().next()? {
            same @ ('\\' | '`' | '"' | '\'') => (same, 1),
            'n' => ('\n', 1),
            'r' => ('\r', 1),
            't' => ('\t', 1),
            'x' => (
                code(escape.get(1..3)?).filter(|c| ('\x01'..='\x7f').contains(c))?,
                3,
            ),
            _ => return None,
        };
        text.push_str(plain);
        text.push(found);
        rest = &escape[length..];
    }
    Some(if text.is_empty() {
        rest.into()
    } else {
        (text + rest).into()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn separators_inside_quotes_and_brackets_are_text() {
        let text = r#"a = ";\";"; `;`; {1; 2}; r"-(;)";)-" ; x %;% y"#;
        let parts: Vec<_> = split(text, ';').collect();
        assert_eq!(
            parts,
            [
                r#"a = ";\";""#,
                "`;`",
                "{1; 2}",
                r#"r"-(;)";)-""#,
                "x %;% y"
            ]
        );
    }

    #[test]
    fn words_may_be_quoted() {
        assert_eq!(word("`a  b`  @x"), ("`a  b`", "@x"));
        assert_eq!(unquote(r"`a\`\n\x01é`").unwrap(), "a`\n\x01é");
        assert_eq!(unquote(r#""\u00e9""#), None);
        assert_eq!(unquote("'a' 'b'"), None);
        assert_eq!(unquote("'\\"), None);
    }
}
