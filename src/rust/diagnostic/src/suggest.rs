//! Guesses at what the user meant.

use crate::Error;

/// No real name is longer, and comparing two names takes quadratic time.
const LONGEST_NAME: usize = 100;

/// The name in `known` that `typed` most likely misspells, ignoring case.
pub fn closest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if typed.len() > LONGEST_NAME {
        return None;
    }
    let typed = typed.to_lowercase();
    let tolerance = (typed.chars().count() + 1) / 3;
    known
        .into_iter()
        .filter(|name| name.len() <= LONGEST_NAME)
        .map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name))
        .filter(|&(distance, _)| distance <= tolerance)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, name)| name)
}

/// The error for a character that starts no token. It names those that word processors put in.
pub fn unexpected_character(found: char) -> Error {
    let (name, fix) = match found {
        '\u{2018}' | '\u{2019}' | '\u{201a}' => ("curly quote", "use a straight quote, '"),
        '\u{201c}' | '\u{201d}' | '\u{201e}' => ("curly quote", "use a straight quote, \""),
        '\u{a0}' | '\u{2007}' | '\u{202f}' => ("non-breaking space", "use a plain space"),
        '\u{2010}'..='\u{2015}' | '\u{2212}' => ("dash", "use a plain minus sign, -"),
        _ if is_invisible(found) => ("invisible character", "delete it"),
        _ if found.is_whitespace() => ("kind of space", "use a plain space"),
        _ if found.is_control() => ("control character", "delete it"),
        _ => return Error::syntax(format!("unexpected character `{found}`")),
    };
    Error::syntax(format!("unexpected {name} U+{:04X}", found as u32)).note(fix)
}

pub fn is_invisible(character: char) -> bool {
    matches!(character, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_near_names() {
        let known = ["push", "pop", "jump_if_true"];
        assert_eq!(closest("PSUH", known), Some("push"));
        assert_eq!(closest("jump_iftrue", known), Some("jump_if_true"));
        assert_eq!(closest("halt", known), None);
    }

    #[test]
    fn names_pasted_characters() {
        assert_eq!(
            unexpected_character('“').message,
            "unexpected curly quote U+201C"
        );
        assert!(
            unexpected_character('\u{a0}')
                .message
                .contains("non-breaking space")
        );
    }
}
