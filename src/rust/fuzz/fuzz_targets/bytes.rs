//! The byte decoder, and the opening of saved programs.
//!
//! An input is a byte that gives the length of the bytecode, the bytecode, and then the details of
//! a saved program. Their checksum is put right, so that damage reaches the verifier.

#![no_main]

use machine::{Constant, Program};
use rbc_fuzz::{accepted, check_program};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&length, rest)) = input.split_first() else {
        return;
    };
    let (bytecode, details) = rest.split_at(rest.len().min(length.into()));
    let constants = vec![
        Constant::Integer(3),
        Constant::Double(2.5),
        Constant::String(Some("x".into())),
        Constant::String(Some("%d".into())),
        Constant::Logical(1),
        Constant::Integer(i32::MAX),
        Constant::String(None),
        Constant::Null,
    ];
    let program = if details.is_empty() {
        Program::from_bytes(bytecode, constants)
    } else {
        let checksum = machine::checksum([bytecode, details]);
        Program::open(bytecode, &[&checksum, details].concat(), constants)
    };
    if let Some(program) = accepted(program) {
        check_program(&program.into());
    }
});
