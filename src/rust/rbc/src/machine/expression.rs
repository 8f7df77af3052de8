//! Infix arithmetic as a program: operands first, then their operator.

use diagnostic::{Error, Result, Source, limits, unexpected_character};
use extendr_api::{Robj, extendr, extendr_module};
use machine::ops::r::{Binary, Unary};
use machine::{Family, Instruction, OPCODES};

use super::notation::RNotation;
use crate::r::{self, Sexp, SexpType};

extendr_module! {
    mod expression;
    fn compile_expr;
    fn check_infix;
    fn refuse_infix;
}

enum Task {
    Compile(Sexp),
    Emit(Instruction),
    /// Takes a symbol.
    Store(Sexp),
}

/// `source` is the text that `expression` was parsed from, or `NULL`.
#[extendr]
fn compile_expr(expression: Sexp, source: Sexp) -> Robj {
    r::reply(|| {
        let size = crate::gnur::measure(expression);
        // But for brackets, each call and its function's name come to one instruction or more.
        limits::ASSEMBLY_INSTRUCTIONS
            .check(size.parts.saturating_sub(size.calls).max(size.calls))?;
        let (mut notation, mut text) = (RNotation::default(), String::new());
        let mut tasks = vec![Task::Compile(expression)];
        while let Some(task) = tasks.pop() {
            match task {
                Task::Emit(instruction) => text.push_str(instruction.opcode().name),
                Task::Store(name) => {
                    text.extend([
                        "store ",
                        &notation.text_literal(&name.text()?.unwrap_or_default())?,
                    ]);
                }
                Task::Compile(part) => match part.kind() {
                    SexpType::LANGSXP => {
                        let expanded =
                            expand(part).map_err(|error| point_at(error, part, source))?;
                        tasks.extend(expanded.into_iter().rev());
                        continue;
                    }
                    SexpType::SYMSXP => text.extend([
                        "load ",
                        &notation.text_literal(&part.text()?.unwrap_or_default())?,
                    ]),
                    _ => text.extend(["push ", &notation.literal(part)?]),
                },
            }
            text.push('\n');
            limits::SOURCE_BYTES.check(text.len())?;
        }
        let program = machine::assemble(Source::new(None, text), &notation)?;
        notation.into_object(program)
    })
}

/// Refuses text that is past a limit before R's parser, which takes 200 bytes for each token, reads it.
#[extendr]
fn check_infix(lines: Sexp) -> Robj {
    r::reply(|| {
        let source = r::source(lines, Sexp::null())?;
        let is_in_word = |it: u8| it.is_ascii_alphanumeric() || matches!(it, b'.' | b'_' | 0x80..);
        let is_operator = |it: u8| b"+-*/^<>=!&|%".contains(&it);
        let (text, mut at, mut count) = (source.text().as_bytes(), 0, 0);
        let end_of = |start: usize, goes_on: &dyn Fn(usize) -> bool| {
            (start + 1..text.len())
                .find(|&at| !goes_on(at))
                .unwrap_or(text.len())
        };
        // Each name, number and run of operators comes to one instruction or more.
        while let Some(&first) = text.get(at) {
            count += usize::from(is_in_word(first) || is_operator(first));
            limits::ASSEMBLY_INSTRUCTIONS.check(count)?;
            at = match first {
                b'#' => end_of(at, &|it| text[it] != b'\n'),
                // Only R can tell where a raw string ends.
                b'r' | b'R' if matches!(text.get(at + 1), Some(b'"' | b'\'')) => break,
                b'"' | b'\'' | b'`' => {
                    let mut close = at + 1;
                    while let Some(&inside) = text.get(close).filter(|&&it| it != first) {
                        close += 1 + usize::from(inside == b'\\');
                    }
                    close + 1
                }
                b'0'..=b'9' | b'.' => end_of(at, &|it| {
                    is_in_word(text[it])
                        || b"+-".contains(&text[it]) && b"eEpP".contains(&text[it - 1])
                }),
                _ if is_in_word(first) => {
                    let end = end_of(at, &|it| is_in_word(text[it]));
                    limits::NAME_BYTES.check(end - at)?;
                    end
                }
                _ if is_operator(first) => end_of(at, &|it| is_operator(text[it])),
                _ => at + 1,
            };
        }
        Ok(())
    })
}

/// Signals the `message` of R's parser, which stopped at this line and column.
#[extendr]
fn refuse_infix(text: Sexp, message: Sexp, line: i32, column: i32) -> Robj {
    r::reply(|| -> Result<()> {
        let source = Source::new(None, text.text()?.unwrap_or_default());
        let start = parser_offset(&source, line as u32, column as usize);
        let start = start.unwrap_or(source.text().trim_end().len());
        let error = match source.text()[start..].chars().next() {
            Some(found) if !found.is_ascii() && !found.is_alphanumeric() => {
                unexpected_character(found)
            }
            _ => Error::syntax(message.text()?.unwrap_or_default()),
        };
        Err(error.at(start..start).locate(&source))
    })
}

/// R's parser takes a tab to the next multiple of 8. `None` for the end of the input, which it puts
/// on a line that is not there.
fn parser_offset(source: &Source, line: u32, column: usize) -> Option<usize> {
    let mut reached = 0usize;
    let (offset, _) = source.line(line).char_indices().find(|&(_, found)| {
        reached = (reached + 1).next_multiple_of(if found == '\t' { 8 } else { 1 });
        reached >= column
    })?;
    Some(source.line_span(line).start as usize + offset)
}

/// What a call comes to, in order.
fn expand(call: Sexp) -> Result<Vec<Task>> {
    let mut cells = call.cells();
    let head = cells.next().map_or(Sexp::null(), |(_, head)| head);
    let name = head
        .text()?
        .ok_or_else(|| Error::syntax("the function in a call must be a name"))?;
    let (tags, arguments): (Vec<_>, Vec<_>) = cells.unzip();
    if let "=" | "<-" = &*name {
        return match arguments[..] {
            [target, value]
                if target.kind() == SexpType::SYMSXP
                    && !arguments.contains(&r::ffi::R_MissingArg) =>
            {
                Ok(vec![
                    Task::Compile(value),
                    Task::Emit(Instruction::Dup),
                    Task::Store(target),
                ])
            }
            _ => Err(Error::syntax("only a variable can be assigned")),
        };
    }
    let (unary, binary) = (Unary::from_function(&name), Binary::from_function(&name));
    if unary.is_none() && binary.is_none() && name != "(" {
        return Err(unknown_function(&name));
    }
    if tags.iter().any(|tag| !tag.is_null()) || arguments.contains(&r::ffi::R_MissingArg) {
        return Err(Error::syntax(format!(
            "give each argument of `{name}`, by position"
        )));
    }
    let negate = Instruction::RUnary(Unary::Neg);
    let operators = match (arguments.len(), unary, binary) {
        (1, ..) if name == "(" => vec![],
        // Like R's unary plus, this turns a logical into an integer.
        (1, _, Some(Binary::Add)) => vec![negate; 2],
        (1, Some(op), _) => vec![Instruction::RUnary(op)],
        (2, _, Some(op)) => vec![Instruction::RBinary(op)],
        (count @ 3.., _, Some(op @ (Binary::Min | Binary::Max))) => {
            vec![Instruction::RBinary(op); count - 1]
        }
        (count, ..) => {
            let wanted = if binary.is_some() {
                "two arguments"
            } else {
                "one argument"
            };
            return Err(Error::syntax(format!(
                "`{name}` takes {wanted} here, not {count}"
            )));
        }
    };
    Ok(arguments
        .into_iter()
        .map(Task::Compile)
        .chain(operators.into_iter().map(Task::Emit))
        .collect())
}

/// Points `error` at the first use of the function that `call` calls.
fn point_at(error: Error, call: Sexp, source: Sexp) -> Error {
    let head = call.cells().next().map_or(Sexp::null(), |(_, head)| head);
    let (Ok(Some(name)), Ok(Some(text))) = (head.text(), source.text()) else {
        return error;
    };
    let is_word = name.starts_with(char::is_alphanumeric);
    let is_use = |&start: &usize| {
        let is_called =
            text[start + name.len()..].trim_start().starts_with('(') || name == "function";
        !is_word
            || is_called
                && !text[..start].ends_with(|c: char| c.is_alphanumeric() || "._".contains(c))
    };
    match text
        .match_indices(&*name)
        .map(|(start, _)| start)
        .find(is_use)
    {
        Some(start) => error
            .at(start..start + name.len())
            .locate(&Source::new(None, text)),
        None => error,
    }
}

fn unknown_function(name: &str) -> Error {
    let error = Error::syntax(format!("the machine has no instruction for `{name}`"));
    if let "&&" | "||" = name {
        return error.note(format!("did you mean `{}`?", &name[1..]));
    }
    let names = OPCODES
        .iter()
        .filter(|row| row.family == Family::R)
        .map(|row| row.name);
    error.suggest(
        name,
        names.filter(|name| {
            Unary::from_function(name).is_some() || Binary::from_function(name).is_some()
        }),
    )
}
