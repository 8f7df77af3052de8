//! Programs and the instruction table, as R's strings and data frames.

use diagnostic::{Error, Result};
use machine::{Family, FunctionId, Instruction, OPCODES, Printer, Program};

use super::notation::{Detail, RNotation};
use super::variables::variable_names;
use super::{arguments, program};
use crate::r::{self, Logical, NA_INTEGER, Owned, Sexp};

#[unsafe(no_mangle)]
extern "C" fn rbc_opcodes() -> Sexp {
    r::enter(|| {
        let mut rows: Vec<_> = OPCODES.iter().collect();
        rows.sort_by_key(|row| row.code);
        let operands = rows.iter().map(|row| {
            row.operands
                .iter()
                .map(|it| it.name())
                .collect::<Vec<_>>()
                .join(", ")
        });
        let values = rows.iter().map(|row| match row.family {
            Family::Any => "any",
            Family::R => "R",
            Family::Typed => "typed",
        });
        r::data_frame([
            ("name", r::strings(rows.iter().map(|row| row.name))?),
            (
                "code",
                r::vector(rows.iter().map(|row| i32::from(row.code)))?,
            ),
            ("operands", r::strings(operands)?),
            (
                "stack_effect",
                r::strings(rows.iter().map(|row| row.effect))?,
            ),
            (
                "description",
                r::strings(rows.iter().map(|row| row.description))?,
            ),
            ("values", r::strings(values)?),
        ])
    })
}

#[unsafe(no_mangle)]
extern "C" fn rbc_program_is_typed(object: Sexp) -> Sexp {
    r::enter(|| r::scalar(Logical::from(program(object)?.is_typed())))
}

/// The names that a program on R's values loads or stores.
#[unsafe(no_mangle)]
extern "C" fn rbc_program_variables(object: Sexp) -> Sexp {
    r::enter(|| r::strings(variable_names(&*program(object)?)))
}

/// The number of instructions.
#[unsafe(no_mangle)]
extern "C" fn rbc_program_size(object: Sexp) -> Sexp {
    r::enter(|| r::scalar(program(object)?.code().len() as i32))
}

#[unsafe(no_mangle)]
extern "C" fn rbc_program_assembly(object: Sexp) -> Sexp {
    r::enter(|| {
        with_printer(object, Detail::Exact, |_, printer| {
            r::strings(printer.assembly()?)
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn rbc_program_listing(object: Sexp, most: Sexp) -> Sexp {
    r::enter(|| {
        let most = arguments::count(most, "max")? as usize;
        with_printer(object, Detail::Brief, |_, printer| {
            r::strings(machine::listing(printer, most)?)
        })
    })
}

/// A list of columns about the instructions that have these `numbers`, from 1.
#[unsafe(no_mangle)]
extern "C" fn rbc_program_instructions(object: Sexp, numbers: Sexp) -> Sexp {
    r::enter(|| {
        with_printer(object, Detail::Brief, |program, printer| {
            let indices = numbers
                .slice::<i32>()?
                .unwrap_or_default()
                .iter()
                .map(|&number| (number as usize).wrapping_sub(1));
            if indices.clone().any(|at| at >= program.code().len()) {
                return Err(Error::wrong_type(
                    "the program has no instruction of that number",
                ));
            }
            let text: Result<Vec<_>> = indices.clone().map(|at| printer.instruction(at)).collect();
            let line = |at| {
                program
                    .source_map()
                    .line(at)
                    .map_or(NA_INTEGER, |(_, line)| line as i32)
            };
            let edges = |is_call| {
                r::try_list(
                    indices
                        .clone()
                        .map(|at| r::vector(edges(program, at, is_call))),
                )
            };
            r::record([
                ("text", r::strings(text?)?),
                ("line", r::vector(indices.clone().map(line))?),
                (
                    "label",
                    r::strings_with_na(
                        indices
                            .clone()
                            .map(|at| function_name(program, at).or(printer.label(at))),
                    )?,
                ),
                (
                    "falls_through",
                    r::vector(
                        indices
                            .clone()
                            .map(|at| Logical::from(program.code()[at].falls_through())),
                    )?,
                ),
                (
                    "op",
                    r::strings(indices.clone().map(|at| program.code()[at].opcode().name))?,
                ),
                (
                    "frame",
                    r::strings_with_na(indices.clone().map(|at| frame_name(program, printer, at)))?,
                ),
                ("targets", edges(false)?),
                ("calls", edges(true)?),
            ])
        })
    })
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
