//! The boundary with R: conversions, and the hosts that the other crates run on.
//!
//! Each `.Call` entry is an `extern "C" fn rbc_<name>` whose body is one [`r::enter`], listed in
//! `src/entries.h`.

mod limits;
pub mod r;

// The stack machine.
pub mod machine;

// R bytecode.
mod gnur;

// Scripts.
pub mod script;

// jit().
mod jit;
