//! Running typed programs.
//!
//! An [`Instance`] holds a program's globals and heap. The interpreter and native code work on the
//! same memory, so one instance can use both.

mod action;
mod fault;
mod frames;
mod heap;
mod image;
mod instance;
mod interpreter;
pub(crate) mod layout;
mod lower;
mod perform;
mod places;
mod stepper;
mod translate;
mod value;

use std::cell::OnceCell;
use std::rc::Rc;

use diagnostic::Result;

pub use fault::with_call_stack;
pub use instance::Instance;
pub use stepper::{Frame, Stepper};
pub use value::{Array, Elements, Value};

use crate::ImportId;

/// What a typed program can reach outside itself.
pub trait Host {
    /// Called now and then. An error stops the run.
    fn poll(&self) -> Result<()>;

    /// Writes to the console.
    fn write(&self, text: &str) -> Result<()>;

    /// How many bytes of the machine stack native code may use from here.
    fn stack_left(&self) -> usize;

    /// The one method that may call back into the instance. `at` is the calling instruction.
    fn call_linked(
        &self,
        import: ImportId,
        at: usize,
        arguments: &[Value],
    ) -> Result<Value<'static>>;
}

/// What a typed program builds when it first runs, and shares among its instances.
#[derive(Default)]
pub(crate) struct Cache {
    image: OnceCell<image::Image>,
    /// At each grain.
    actions: [OnceCell<Rc<action::Actions>>; 3],
    native: OnceCell<lower::Library>,
}
