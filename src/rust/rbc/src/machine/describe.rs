//! Programs as R's strings and columns.

use diagnostic::{Error, Result};
use extendr_api::{Robj, extendr, extendr_module};
use machine::{FunctionId, Instruction, Printer, Program};

use super::notation::{Detail, RNotation};
use super::{arguments, program};
use crate::r::{self, Logical, NA_INTEGER, Owned, Sexp};

extendr_module! {
    mod describe;
    fn program_is_typed;
    fn program_size;
    fn program_assembly;
    fn program_listing;
    fn program_instructions;
}

#[extendr]
fn program_is_typed(object: Sexp) -> Robj {
    r::reply(|| Ok(program(object)?.is_typed()))
}

/// The number of instructions.
#[extendr]
fn program_size(object: Sexp) -> Robj {
    r::reply(|| Ok(program(object)?.code().len() as i32))
}

#[extendr]
fn program_assembly(object: Sexp) -> Robj {
    r::reply(|| {
        with_printer(object, Detail::Exact, |_, printer| {
            r::strings(printer.assembly()?)
        })
    })
}

#[extendr]
fn program_listing(object: Sexp, most: Sexp) -> Robj {
    r::reply(|| {
        let most = arguments::count(most, "max")? as usize;
        with_printer(object, Detail::Brief, |_, printer| {
            r::strings(machine::listing(printer, most)?)
        })
    })
}

/// A list of the named `columns` about the instructions that have these `numbers`, from 1.
#[extendr]
fn program_instructions(object: Sexp, numbers: Sexp, columns: Vec<String>) -> Robj {
    r::reply(|| {
        with_printer(object, Detail::Brief, |program, printer| {
            let numbers = numbers.slice::<i32>()?.unwrap_or_default().iter();
            let indices = numbers.map(|&number| (number as usize).wrapping_sub(1));
            if indices.clone().any(|at| at >= program.code().len()) {
                return Err(Error::wrong_type(
                    "the program has no instruction of that number",
                ));
            }
            let columns = columns
                .iter()
                .map(|name| Ok((&**name, column(program, printer, name, indices.clone())?)));
            r::record(columns.collect::<Result<Vec<_>>>()?)
        })
    })
}

fn column(
    program: &Program,
    printer: &Printer,
    name: &str,
    indices: impl ExactSizeIterator<Item = usize>,
) -> Result<Owned> {
    let (code, map) = (program.code(), program.source_map());
    match name {
        "text" => r::strings(
            indices
                .map(|at| printer.instruction(at))
                .collect::<Result<Vec<_>>>()?,
        ),
        "line" => r::vector(indices.map(|at| map.line(at).map_or(NA_INTEGER, |it| it.1 as i32))),
        "label" => {
            r::strings_with_na(indices.map(|at| function_name(program, at).or(printer.label(at))))
        }
        "falls_through" => r::vector(indices.map(|at| Logical::from(code[at].falls_through()))),
        "op" => r::strings(indices.map(|at| code[at].opcode().name)),
        "frame" => r::strings_with_na(indices.map(|at| frame_name(program, printer, at))),
        "targets" | "calls" => {
            r::try_list(indices.map(|at| r::vector(edges(program, at, name == "calls"))))
        }
        _ => Err(Error::internal(format!("there is no column `{name}`"))),
    }
}

fn with_printer(
    object: Sexp,
    detail: Detail,
    write: impl FnOnce(&Program, &Printer) -> Result<Owned>,
) -> Result<Owned> {
    let (program, notation) = (program(object)?, RNotation::of(object, detail));
    write(&program, &Printer::new(&program, &notation))
}

/// The numbers of the instructions that `at` calls, or of those that it jumps to.
fn edges(program: &Program, at: usize, is_call: bool) -> Vec<i32> {
    let indices = match program.code()[at] {
        Instruction::CallFunction(id) | Instruction::TailCall(id) if is_call => {
            vec![program.body(id).start]
        }
        other if matches!(other, Instruction::Call(_)) == is_call => {
            program.targets(at).map(|to| to.index()).collect()
        }
        _ => Vec::new(),
    };
    indices.into_iter().map(|index| index as i32 + 1).collect()
}

/// The typed function that an instruction is in, or the subroutine that it calls.
fn frame_name<'a>(program: &'a Program, printer: &'a Printer, at: usize) -> Option<&'a str> {
    match program.code()[at] {
        _ if program.is_typed() => {
            Some(&program.declarations().functions[program.function_at(at).index()].name)
        }
        Instruction::Call(to) => printer.label(to.index()),
        _ => None,
    }
}

/// The name of the function that starts at an instruction.
fn function_name(program: &Program, at: usize) -> Option<&str> {
    let id = program
        .is_typed()
        .then(|| program.function_at(at))
        .filter(|&id| id != FunctionId::TOP_LEVEL)?;
    (program.body(id).start == at)
        .then(|| program.declarations().functions[id.index()].name.as_str())
}
