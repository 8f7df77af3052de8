//! Refuses assembly with too many instructions before any memory has gone on them.

use diagnostic::{Result, limits};
use logos::Logos;

use super::lexer::Kind;
use super::names::is_name;
use crate::{Opcode, Operand};

pub fn check_size(text: &str) -> Result<()> {
    // An instruction and its separator take two bytes or more.
    if text.len() / 2 < limits::ASSEMBLY_INSTRUCTIONS.value {
        return Ok(());
    }
    limits::ASSEMBLY_INSTRUCTIONS.check(count(text, limits::ASSEMBLY_INSTRUCTIONS.value + 1))
}

/// Counts instructions, and stops at `most`.
fn count(text: &str, most: usize) -> usize {
    let (mut lexer, mut count) = (Kind::lexer(text), 0);
    // The first token of the current instruction, how many it has so far, and its open brackets.
    let (mut first, mut tokens, mut depth) = ("", 0, 0);
    while count < most {
        let kind = lexer.next();
        let is_over = match kind {
            None | Some(Ok(Kind::End)) => true,
            Some(Ok(Kind::Comma)) => depth == 0 && is_complete(first, tokens),
            Some(Ok(Kind::Colon)) if tokens == 1 => {
                tokens = 0;
                false
            }
            Some(other) => {
                if tokens == 0 {
                    first = lexer.slice();
                }
                tokens += 1;
                depth += i32::from(other == Ok(Kind::Open)) - i32::from(other == Ok(Kind::Close));
                false
            }
        };
        if is_over {
            count += usize::from(tokens > 0 && !is_directive(first));
            (tokens, depth) = (0, 0);
        }
        if kind.is_none() {
            break;
        }
    }
    count
}

/// Whether a comma after so many tokens ends the instruction.
fn is_complete(first: &str, tokens: usize) -> bool {
    let is_word = first.starts_with(|it: char| it.is_ascii_alphabetic());
    match is_word.then(|| Opcode::from_name(first)).flatten() {
        Some(opcode) => tokens > opcode.operands.len() && opcode.operands != [Operand::Cases],
        None => !is_directive(first),
    }
}

fn is_directive(first: &str) -> bool {
    first.starts_with('.') && is_name(first)
}

#[cfg(test)]
mod tests {
    use super::count;

    #[test]
    fn only_instructions_count() {
        for (text, expected) in [
            ("", 0),
            ("1, 2, ADD,\n", 3),
            ("top:\n a: push, 1; push c(1, 2), .5 # 1, 2", 3),
            (".function int f(int a, int b)\nmove a, b, ret", 2),
            ("switch 1: a, 2: b, 3: a", 1),
        ] {
            assert_eq!(count(text, usize::MAX), expected, "{text}");
        }
    }
}
