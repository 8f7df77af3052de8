//! Telling R's assembly from the stack machine's by their mnemonics.

use diagnostic::{Error, Result, Source};
use machine::{Family, Opcode};

use super::{scan, shorten};
use crate::{Entry, Op};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Stack,
    R,
}

/// Text with only the mnemonics that both share is stack code, since R's cannot do without RETURN.
pub fn dialect(source: &Source) -> Result<Dialect> {
    // Neither dialect allows more, and this is the quicker scan.
    machine::check_size(source.text())?;
    let mut first: Option<(Dialect, &str, usize)> = None;
    for (line, number) in source.text().split('\n').zip(1..) {
        for statement in statements(line) {
            let word = scan::word(statement).0;
            match (first, dialect_of(word)) {
                (None, Some(found)) => first = Some((found, word, number)),
                (Some((known, other, other_number)), Some(found)) if found != known => {
                    let message = format!(
                        "the code mixes two dialects: `{}` on line {other_number} is {}, and `{}` \
                         on line {number} is {}",
                        shorten(other),
                        known.name(),
                        shorten(word),
                        found.name()
                    );
                    let span = super::parse::span_in(source.text(), word);
                    return Err(Error::syntax(message).at(span).locate(source));
                }
                _ => {}
            }
        }
    }
    Ok(first.map_or(Dialect::Stack, |(dialect, ..)| dialect))
}

fn statements(line: &str) -> impl Iterator<Item = &str> {
    let line = line.trim();
    // In these two, a semicolon separates operands.
    let takes_list = || {
        let entry = Entry::from_mnemonic(scan::word(line).0);
        matches!(entry, Some(Entry::Op(Op::MakeClosure | Op::Switch)))
    };
    let is_end = |at: usize| {
        ["#", "//", "$$"]
            .iter()
            .any(|end| line[at..].starts_with(end))
    };
    let has_several = line.contains(';') && !takes_list();
    let several = has_several.then(|| {
        let end = scan::unquoted(line)
            .map(|(at, _)| at)
            .find(|&at| is_end(at));
        scan::split(&line[..end.unwrap_or(line.len())], ';')
    });
    several
        .into_iter()
        .flatten()
        .chain((!has_several).then_some(line))
}

/// The one dialect in which a statement can start with `word`.
fn dialect_of(word: &str) -> Option<Dialect> {
    let first = word.chars().next().filter(|&first| first != '#')?;
    if first == '@' || word.ends_with(".OP") {
        return Some(Dialect::R);
    }
    if first.is_ascii_digit() || "-\"'".contains(first) || word.contains(':') {
        return Some(Dialect::Stack);
    }
    let is_stack = Opcode::from_name(word).is_some_and(|row| row.family != Family::Typed);
    match (is_stack, Entry::from_mnemonic(word).is_some()) {
        (true, false) => Some(Dialect::Stack),
        (false, true) => Some(Dialect::R),
        _ => None,
    }
}

impl Dialect {
    fn name(self) -> &'static str {
        match self {
            Self::Stack => "stack assembly",
            Self::R => "R assembly",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(text: &str) -> Result<Dialect> {
        dialect(&Source::new(None, text))
    }

    #[test]
    fn comments_strings_and_operands_are_not_mnemonics() {
        for text in [
            "",
            "POP\nADD",
            "return: push 1 // a; RETURN",
            "'; RETURN'; 2 # a; GOTO",
        ] {
            assert_eq!(of(text), Ok(Dialect::Stack), "{text}");
        }
        for text in [
            "MAKECLOSURE x; max",
            "#a: b\nADD $$ a; print\n@l",
            "LDCONST {1; 2}",
        ] {
            assert_eq!(of(text), Ok(Dialect::R), "{text}");
        }
    }

    #[test]
    fn a_mixture_names_a_line_of_each() {
        let message = of("POP\nLDCONST 1\nADD; push 2")
            .unwrap_err()
            .message
            .clone();
        assert!(message.contains("`LDCONST` on line 2") && message.contains("`push` on line 3"));
    }
}
