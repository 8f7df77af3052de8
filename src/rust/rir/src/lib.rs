//! A register IR at R's level.
//!
//! [`build`] turns a function's bytecode into one [`Function`], together with the code of its promises
//! and of its default arguments. Every instruction has a general form, so nothing here depends on
//! types. The crate does not call R: it reads R's objects through [`Source`].

mod build;
mod function;
mod matching;
mod op;
mod peephole;
mod source;

pub use build::{Input, build};
pub use function::{
    Argument, Call, Callee, Checkpoint, Default, Function, Location, Place, Probe, Switch, Thunk,
};
pub use matching::{Target, match_arguments};
pub use op::{Binary, Bracket, Id, Ip, Op, Operand, Relation, Slot, Unary};
pub use source::{Bytecode, Kind, Object, Source};
