//! What the fuzz targets ask of an input, beyond that nothing crashes.

mod heap;
mod run;

use std::rc::Rc;

use diagnostic::{ErrorKind, Result};
use machine::{Plain, Printer, Program};

pub use heap::ToyHeap;
pub use run::outcome;

/// A program lists, survives saving, and gives the same outcome on both engines.
pub fn check_program(program: &Rc<Program>) {
    let text = assembly(program);
    machine::listing(&Printer::new(program, &Plain), 20).expect("the program lists");

    let (bytecode, details) = program.save();
    let opened = Program::open(&bytecode, &details, program.constants().to_vec());
    assert_eq!(assembly(&opened.expect("the saved program opens")), text);

    run::compare_engines(program);
}

/// A program's text assembles to a program with the same text.
pub fn check_text(program: &Program) {
    let text = assembly(program);
    let again = machine::assemble(diagnostic::Source::new(None, &text), &Plain)
        .unwrap_or_else(|error| panic!("{error}\n{text}"));
    assert_eq!(assembly(&again), text);
}

/// The value, if there is one. A refusal must blame the input, in a message that can be shown.
pub fn accepted<T>(result: Result<T>) -> Option<T> {
    result
        .inspect_err(|error| {
            assert_ne!(error.kind, ErrorKind::Internal, "{error}");
            assert!(!error.to_string().is_empty());
        })
        .ok()
}

fn assembly(program: &Program) -> String {
    let lines = Printer::new(program, &Plain).assembly();
    lines.expect("the program has a text").join("\n")
}
