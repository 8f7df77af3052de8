//! A typed IR, its loop optimiser and the Cranelift back end.
//!
//! A front end declares functions in a [`Module`], writes each with a [`Builder`], and compiles the
//! module to [`Code`]. It emits plain, checked code: a guard is a branch to a cold block, and a
//! loop tests its condition at the top and polls once a pass. The optimiser takes it from there.
//!
//! ```
//! use native::{Builder, Context, Module, Type};
//!
//! let mut module = Module::default();
//! let twice = module.declare(&[Type::I64], &[Type::I64]);
//! let mut b = Builder::new(&twice);
//! let sum = b.add(b.param(0), b.param(0));
//! b.ret(&[sum]);
//! module.define(b);
//!
//! let code = module.compile(&[twice.id]).unwrap();
//! let mut slots = [21];
//! // SAFETY: The function touches no memory, and `slots` holds its argument and its result.
//! assert!(unsafe { code.entry(twice.id).run(&mut Context::new(), slots.as_mut_ptr()) });
//! assert_eq!(slots, [42]);
//! ```

mod analysis;
mod backend;
mod background;
mod builder;
mod context;
mod ir;
mod jobs;
mod module;
mod optimiser;
#[cfg(test)]
mod tests;
pub mod threads;

pub use backend::{Code, Entry};
pub use background::Compilation;
pub use builder::Builder;
pub use context::{Context, watch_for_interrupts};
pub use ir::{
    AliasSet, BinaryOp, Block, Condition, Effect, FunctionId, Helper, Type, UnaryOp, Value,
    Variable,
};
pub use module::{Declaration, Module};
