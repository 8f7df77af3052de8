//! Making programs from text, tokens and bytes.

use diagnostic::{Error, Result, Source, limits};
use machine::{Opcode, Operand, Program};

use super::notation::RNotation;
use super::object;
use crate::r::{self, Sexp, SexpType};

#[unsafe(no_mangle)]
extern "C" fn rbc_assemble(code: Sexp, file: Sexp) -> Sexp {
    r::enter(|| {
        let mut notation = RNotation::default();
        let source = match code.kind() {
            SexpType::VECSXP if file.is_null() => {
                Source::new(None, join_tokens(code, &mut notation)?)
            }
            _ => r::source(code, file)?,
        };
        let program = machine::assemble(source, &notation)?;
        notation.into_object(program)
    })
}

#[unsafe(no_mangle)]
extern "C" fn rbc_program(bytecode: Sexp, constants: Sexp) -> Sexp {
    r::enter(|| {
        let bytes = bytecode
            .slice()?
            .ok_or_else(|| Error::wrong_type("`bytecode` must be a raw vector"))?;
        if constants.kind() != SexpType::VECSXP {
            return Err(Error::wrong_type("`constants` must be a list"));
        }
        let program = Program::from_bytes(bytes, object::read_constants(constants)?)?;
        object::with_constants(program, |_| Ok(constants.own()), Vec::new())
    })
}

/// Assembly for a list of tokens, with each instruction on the line that is its token's number.
///
/// A string is a piece of assembly, and any other value is pushed. A bare mnemonic takes its
/// operands from the tokens after it.
fn join_tokens(tokens: Sexp, notation: &mut RNotation) -> Result<String> {
    let (mut text, mut line_ends) = (String::new(), 0);
    let mut wanted: &[Operand] = &[];
    for token in tokens.items() {
        let operand = wanted.split_off_first();
        match operand {
            Some(_) => text.push(' '),
            None => text.extend(std::iter::repeat_n('\n', std::mem::take(&mut line_ends))),
        }
        line_ends += 1;
        match (token.text()?, operand) {
            (Some(piece), None) => {
                wanted = Opcode::from_name(piece.trim()).map_or(&[], |opcode| opcode.operands);
                text.push_str(&piece);
            }
            (Some(name), Some(Operand::Name)) => text.push_str(&notation.text_literal(&name)?),
            (Some(word), Some(kind)) if *kind != Operand::Constant => text.push_str(&word),
            _ => text.push_str(&notation.literal(token)?),
        }
        limits::SOURCE_BYTES.check(text.len())?;
    }
    Ok(text)
}
