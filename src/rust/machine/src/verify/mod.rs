//! The verifier. Of every program it proves that:
//!
//! - its instructions work all on R's values or all on typed ones, and only the latter kind
//!   declares anything;
//! - each operand names something that exists, and each label an instruction or the end.
//!
//! Of a typed program, whose engines check none of this, it also proves that:
//!
//! - every type is declared before it is used, and is within the limits;
//! - each place is a part of a variable that its function can see;
//! - each instruction meets the same types on the stack by every path, and they are those it needs;
//! - control leaves a function only by `ret` or `tail_call`, with nothing else on the stack, and
//!   leaves the top level only by `halt`.

mod effects;
mod typed;
mod typing;

use diagnostic::{Error, Result, limits};

pub use effects::StackEffects;
pub(crate) use typing::{Frame, Stack, Typing};

use crate::program::Parts;
use crate::{Constant, Declarations, Family, Instruction, Operand};

pub(crate) fn check(parts: &Parts) -> Result<Option<Typing>> {
    limits::INSTRUCTIONS.check(parts.constants.len())?;
    if !parts.is_typed() && parts.declarations != Declarations::default() {
        return Err(Error::verify(
            "the program has declarations, but no top level",
        ));
    }
    check_bound_names(&parts.declarations)?;
    for (at, &instruction) in parts.code.iter().enumerate() {
        check_operands(parts, instruction).map_err(|error| parts.blame(error, at))?;
    }
    parts.is_typed().then(|| typed::check(parts)).transpose()
}

/// R makes a symbol of each of these.
fn check_bound_names(declared: &Declarations) -> Result<()> {
    let params = declared
        .functions
        .iter()
        .flat_map(|it| it.locals.iter().take(it.param_count));
    (declared.globals.iter().map(|it| &it.name))
        .chain(declared.imports.iter().map(|it| &it.name))
        .chain(params.map(|it| &it.name))
        .try_for_each(|name| limits::NAME_BYTES.check(name.len()))
}

fn check_operands(parts: &Parts, instruction: Instruction) -> Result<()> {
    let name = instruction.opcode().name;
    if parts.is_typed() && instruction.opcode().family == Family::R {
        return Err(Error::verify(format!(
            "`{name}` works on R's values, but this program is typed"
        ))
        .note("the `values` column of opcodes() says which instructions go together"));
    }
    if !parts.is_typed() && instruction.is_typed() {
        return Err(Error::verify(format!(
            "`{name}` is typed, but this program declares nothing"
        )));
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
            (Operand::Name, Some(Constant::String(Some(text)))) if is_name(text) => {
                limits::NAME_BYTES.check(text.len())?;
                continue;
            }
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

/// Whether R can bind a variable of this name, if it is not too long.
fn is_name(text: &str) -> bool {
    let is_dots = text
        .strip_prefix("..")
        .is_some_and(|rest| rest == "." || rest.parse::<u32>().is_ok());
    !text.is_empty() && !is_dots
}
