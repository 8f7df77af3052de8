//! Making programs from text, tokens and bytes.

use std::borrow::Cow;

use diagnostic::{Error, Result, Source, limits};
use extendr_api::{Robj, extendr, extendr_module};
use machine::{Opcode, Operand, Program};
use rustc_hash::FxHashMap;

use super::notation::RNotation;
use super::object;
use crate::r::{self, Owned, Sexp, SexpType};

extendr_module! {
    mod read;
    fn assemble;
    fn program;
}

#[extendr]
fn assemble(code: Sexp, file: Sexp) -> Robj {
    r::reply(|| {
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

#[extendr]
fn program(bytecode: Sexp, constants: Sexp) -> Robj {
    r::reply(|| {
        let bytes = match bytecode.slice()? {
            Some(raw) => Cow::Borrowed(raw),
            None => Cow::Owned(spelt_bytes(bytecode)?),
        };
        let constants = constant_list(constants)?;
        let program = Program::from_bytes(&bytes, object::read_constants(*constants)?)?;
        object::with_constants(program, |_| Ok((*constants).own()), Vec::new())
    })
}

fn constant_list(constants: Sexp) -> Result<Owned> {
    use SexpType::{CPLXSXP, INTSXP, LGLSXP, NILSXP, RAWSXP, REALSXP, STRSXP, VECSXP};
    match constants.kind() {
        VECSXP => Ok(constants.own()),
        NILSXP | LGLSXP | INTSXP | REALSXP | CPLXSXP | STRSXP | RAWSXP
            if !constants.is_object() =>
        {
            // A list takes eight times the memory, so the length is checked first.
            limits::INSTRUCTIONS.check(constants.length())?;
            r::call_package("as.list", &[constants])
        }
        _ => Err(Error::wrong_type("`constants` must be a list")),
    }
}

/// The bytes that numbers, mnemonics, or the text between the braces of a C array stand for.
fn spelt_bytes(value: Sexp) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match value.kind() {
        SexpType::VECSXP if !value.is_object() => {
            value.items().try_for_each(|part| spell(part, &mut bytes))?;
        }
        _ => spell(value, &mut bytes)?,
    }
    Ok(bytes)
}

fn spell(part: Sexp, bytes: &mut Vec<u8>) -> Result<()> {
    let wrong =
        || Error::wrong_type("`bytecode` must be a raw vector, numbers or mnemonics, with no NA");
    match part.kind() {
        _ if part.is_object() => return Err(wrong()),
        SexpType::RAWSXP => bytes.extend(part.slice::<u8>()?.unwrap_or_default()),
        SexpType::INTSXP => {
            for &number in part.slice::<i32>()?.unwrap_or_default() {
                let known = (number != r::NA_INTEGER).then_some(number);
                bytes.push(byte(known.ok_or_else(wrong)?.into())?);
            }
        }
        SexpType::REALSXP => {
            for &number in part.slice::<f64>()?.unwrap_or_default() {
                bytes.push(byte(number)?);
            }
        }
        SexpType::STRSXP => {
            for index in 0..part.length() {
                let text = part.string_at(index)?.ok_or_else(wrong)?;
                spell_text(&text, bytes)?;
            }
        }
        _ => return Err(wrong()),
    }
    Ok(())
}

fn spell_text(text: &str, bytes: &mut Vec<u8>) -> Result<()> {
    // Code has few distinct words, so each is looked up once.
    let mut known = FxHashMap::default();
    for code in text.lines().filter_map(|line| line.split("//").next()) {
        let words = code
            .as_bytes()
            .split(|it| matches!(it, b',' | b' ' | b'\t'));
        for word in words.filter(|it| !it.is_empty()) {
            // A short word is its own key, which is quicker to compare than its bytes are.
            let key = (word.len() < 16)
                .then(|| word.iter().fold(1, |key, &it| key << 8 | u128::from(it)));
            let byte = match key.and_then(|key| known.get(&key)) {
                Some(&byte) => byte,
                None => {
                    let byte = word_byte(&String::from_utf8_lossy(word))?;
                    known.extend(key.map(|key| (key, byte)));
                    byte
                }
            };
            bytes.push(byte);
        }
    }
    Ok(())
}

fn word_byte(word: &str) -> Result<u8> {
    match (Opcode::from_name(word), word.strip_prefix("0x")) {
        (Some(opcode), _) => Ok(opcode.code),
        (_, Some(hex)) if let Ok(number) = u32::from_str_radix(hex, 16) => byte(number.into()),
        _ if let Ok(number) = word.parse() => byte(number),
        _ => Err(Opcode::unknown(word, &format!("`{word:.60}`"))),
    }
}

#[inline]
fn byte(number: f64) -> Result<u8> {
    if f64::from(number as u8) == number {
        return Ok(number as u8);
    }
    Err(Error::wrong_type(format!(
        "`bytecode` must hold whole numbers from 0 to 255, not {number}"
    )))
}

/// Assembly for a list of tokens, with each instruction on the line that is its token's number.
///
/// A string is a piece of assembly, and any other value is pushed. A bare mnemonic takes its
/// operands from the tokens after it.
fn join_tokens(tokens: Sexp, notation: &mut RNotation) -> Result<String> {
    if tokens.length() > limits::ASSEMBLY_INSTRUCTIONS.value {
        limits::ASSEMBLY_INSTRUCTIONS.check(sure_pushes(tokens))?;
    }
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

/// Counts the values that are too far from any mnemonic to be its operands.
fn sure_pushes(tokens: Sexp) -> usize {
    const MOST_OPERANDS: usize = 2;
    let mut since_text = MOST_OPERANDS;
    let is_push = |token: &Sexp| {
        let is_text = matches!(token.kind(), SexpType::STRSXP | SexpType::SYMSXP);
        since_text = if is_text { 0 } else { since_text + 1 };
        since_text > MOST_OPERANDS
    };
    tokens.items().filter(is_push).count()
}
