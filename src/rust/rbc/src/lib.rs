//! The boundary with R: conversions, and the hosts that the other crates run on.
//!
//! A `.Call` entry is an `#[extendr]` function whose body is one [`r::reply`]. Those that
//! `src/entries.h` lists are raw: an `extern "C" fn rbc_<name>` whose body is one [`r::enter`].

mod allocator;
mod limits;
mod r;
mod threads;

// The stack machine.
mod machine;

// R bytecode.
mod gnur;

// Scripts.
mod script;

// jit().
mod jit;

extendr_api::extendr_module! {
    mod rbc;
    use limits;
    use machine;
    use gnur;
    use script;
    use threads;
    use jit;
}
