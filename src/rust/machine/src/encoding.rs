//! Code as bytes.
//!
//! An instruction is its opcode, then each operand in unsigned LEB128: one byte for a number below
//! 128. A label is the offset of its instruction's first byte.

use diagnostic::{Error, Result, limits};

use crate::ops::r::NA_INTEGER;
use crate::program::Parts;
use crate::{Constant, Instruction, Label, Opcode, Operand, Program, Scalar};

impl Program {
    /// A program from its bytes and constants alone. If its instructions are typed, R's constants
    /// stand for the typed ones of the same value.
    pub fn from_bytes(bytes: &[u8], constants: Vec<Constant>) -> Result<Self> {
        let mut parts = Parts {
            code: decode(bytes)?,
            constants,
            ..Parts::default()
        };
        if parts.code.iter().any(|instruction| instruction.is_typed()) {
            parts.declarations.top_level();
            parts.constants = parts.constants.into_iter().map(typed_twin).collect();
            parts.code.push(Instruction::Halt);
        }
        Self::verify(parts)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        // Every label gets the width that the last offset needs, so no offset depends on another.
        let code = self.code();
        let size = |instruction: &Instruction, label_width| {
            let width = |(kind, number)| {
                if kind == Operand::Label {
                    label_width
                } else {
                    width(number)
                }
            };
            1 + instruction.operands().map(width).sum::<u32>()
        };
        let (plain, jumps) = code.iter().fold((0, 0), |(bytes, jumps), it| {
            (
                bytes + size(it, 0),
                jumps + u32::from(it.target().is_some()),
            )
        });
        let label_width = (1..)
            .find(|&guess| width(plain + jumps * guess) <= guess)
            .expect("five bytes hold any offset");
        let mut offsets = vec![0];
        if jumps > 0 {
            code.iter()
                .for_each(|it| offsets.push(offsets[offsets.len() - 1] + size(it, label_width)));
        }

        let mut bytes = Vec::with_capacity((plain + jumps * label_width) as usize);
        for instruction in code {
            bytes.push(instruction.opcode().code);
            for (kind, number) in instruction.operands() {
                let (number, width) = match kind {
                    Operand::Label => (offsets[number as usize], label_width),
                    _ => (number, width(number)),
                };
                let more = |group| if group + 1 < width { 0x80 } else { 0 };
                bytes.extend(
                    (0..width).map(|group| (number >> (7 * group)) as u8 & 0x7f | more(group)),
                );
            }
        }
        bytes
    }
}

/// The instructions in `bytes`, with labels turned into instruction numbers.
pub(crate) fn decode(bytes: &[u8]) -> Result<Vec<Instruction>> {
    check_count(bytes)?;
    let (mut code, mut offsets, mut rest) = (Vec::new(), Vec::new(), bytes);
    let fault = |offset: usize, what: String| {
        Error::verify(format!("{what} at offset {offset}")).note("offsets count from 0")
    };
    while let Some(&byte) = rest.split_off_first() {
        let offset = bytes.len() - rest.len() - 1;
        let opcode = Opcode::from_code(byte)
            .ok_or_else(|| fault(offset, format!("unknown opcode {byte}")))?;
        let bad = |problem| fault(offset, format!("{problem} in the `{}`", opcode.name));
        let mut operands = [0; 2];
        for operand in &mut operands[..opcode.operands.len()] {
            *operand = match leb128::read::unsigned(&mut rest) {
                Err(leb128::read::Error::IoError(_)) => {
                    return Err(bad("the bytecode is truncated"));
                }
                number => number
                    .ok()
                    .and_then(|it| it.try_into().ok())
                    .ok_or_else(|| bad("an operand is too large"))?,
            };
        }
        code.push(
            Instruction::from_numbers(byte, operands)
                .ok_or_else(|| bad("an operand is unknown"))?,
        );
        offsets.push(offset as u32);
    }
    offsets.push(bytes.len() as u32);
    for (instruction, &offset) in code.iter_mut().zip(&offsets) {
        let Some(Label(to)) = instruction.target_mut() else {
            continue;
        };
        *to = offsets.binary_search(to).map_err(|after| {
            let place = if after == offsets.len() {
                "past the end"
            } else {
                "into an operand"
            };
            fault(offset as usize, format!("a jump {place} (to offset {to})"))
        })? as u32;
    }
    Ok(code)
}

/// Refuses too many instructions before any memory has gone on them.
fn check_count(mut bytes: &[u8]) -> Result<()> {
    let mut count = 0;
    while count + bytes.len() > limits::INSTRUCTIONS.value
        && let Some(opcode) = bytes
            .split_off_first()
            .and_then(|&code| Opcode::from_code(code))
    {
        opcode
            .operands
            .iter()
            .for_each(|_| _ = leb128::read::unsigned(&mut bytes));
        count += 1;
        limits::INSTRUCTIONS.check(count)?;
    }
    Ok(())
}

fn width(number: u32) -> u32 {
    number.max(1).ilog2() / 7 + 1
}

fn typed_twin(constant: Constant) -> Constant {
    Constant::Typed(match constant {
        Constant::Logical(truth) if truth != NA_INTEGER => Scalar::Bool(truth != 0),
        Constant::Integer(number) if number != NA_INTEGER => Scalar::Int(number),
        Constant::Double(number) => Scalar::Double(number),
        Constant::String(Some(text)) => Scalar::String(text),
        other => return other,
    })
}
