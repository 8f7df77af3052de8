//! The verifier. Of every program it proves that:
//!
//! - its instructions work all on R's values or all on typed ones;
//! - each operand names something that exists, and each label an instruction or the end.

mod effects;

use diagnostic::{Error, Result};

pub use effects::StackEffects;

use crate::program::Parts;
use crate::{Constant, Family, Instruction, Operand};

pub(crate) fn operands(parts: &Parts) -> Result<()> {
    let check = |(at, &instruction)| check(parts, instruction).map_err(|e| parts.blame(e, at));
    parts.code.iter().enumerate().try_for_each(check)
}

fn check(parts: &Parts, instruction: Instruction) -> Result<()> {
    let name = instruction.opcode().name;
    if parts.is_typed() && instruction.opcode().family == Family::R {
        return Err(Error::verify(format!(
            "`{name}` works on R's values, but this program is typed"
        ))
        .note("the `values` column of opcodes() says which instructions go together"));
    }
    for (kind, number) in instruction.operands() {
        let count = match kind {
            Operand::Constant | Operand::TypedConstant | Operand::Name => parts.constants.len(),
            Operand::Label => parts.code.len() + 1,
            Operand::Place => parts.places.len(),
            Operand::Cases => parts.switches.len(),
            Operand::Function => parts.declarations.functions.len(),
            Operand::Import => parts.declarations.imports.len(),
            Operand::Type | Operand::Math | Operand::Count => continue,
        };
        if number as usize >= count {
            let kind = if kind == Operand::Name {
                "constant"
            } else {
                kind.name()
            };
            let message =
                format!("`{name}` uses {kind} index {number}, but the program has {count}");
            return Err(Error::verify(message).note("indices count from 0"));
        }
        let needs = match (kind, parts.constants.get(number as usize)) {
            (Operand::Name, Some(Constant::String(Some(text)))) if is_name(text) => continue,
            (Operand::Name, _) => "a variable's name",
            (Operand::Constant, Some(Constant::Typed(_))) => "one of R's values",
            (Operand::TypedConstant, Some(Constant::Typed(_))) => continue,
            (Operand::TypedConstant, _) => "a number, a bool or a string",
            _ => continue,
        };
        return Err(Error::verify(format!(
            "`{name}` needs {needs}, which constant {number} is not"
        )));
    }
    Ok(())
}

/// Whether R can bind a variable of this name.
fn is_name(text: &str) -> bool {
    const LONGEST_NAME: usize = 10_000;
    let is_dots = text
        .strip_prefix("..")
        .is_some_and(|rest| rest == "." || rest.parse::<u32>().is_ok());
    !text.is_empty() && text.len() <= LONGEST_NAME && !is_dots
}
