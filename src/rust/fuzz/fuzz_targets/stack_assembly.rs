//! The stack assembler, and the translation of what it accepts to R's bytecode.

#![no_main]

use bumpalo::Bump;
use diagnostic::{Result, Source};
use gnur::Heap;
use machine::{Plain, Program};
use rbc_fuzz::{ToyHeap, accepted, check_program, check_text};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Some(program) = accepted(machine::assemble(Source::new(None, text), &Plain)) {
        check_text(&program);
        to_r_bytecode(&program).expect("every program becomes sound R bytecode");
        check_program(&program.into());
    }
});

fn to_r_bytecode(program: &Program) -> Result<()> {
    let arena = Bump::new();
    let heap = ToyHeap::new(&arena);
    let constants = vec![heap.double(1.0)?; program.constants().len()];
    let listing = gnur::translate(&heap, program, heap.list(&[])?, &constants)?;
    gnur::assemble(&heap, &listing, None).map(drop)
}
