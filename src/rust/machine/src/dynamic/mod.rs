//! Running programs on R's values.
//!
//! The interpreter does plain scalars itself, and asks its [`Host`] for everything else. Native code
//! works on the interpreter's own state: it is entered where a loop or a subroutine starts, for the
//! types found there, and hands back at any instruction that needs R.

mod lower;
mod machine;
mod packed;
mod variables;

use std::cell::OnceCell;

use diagnostic::Result;

pub use machine::Machine;
pub use packed::Packed;

use crate::ConstantId;
use crate::ops::r::{Routines, Value};

/// R, as a program sees it.
///
/// The host numbers the values that are not plain scalars. A number below the count of the
/// program's constants stands for that constant.
pub trait Host {
    fn routines(&self) -> Routines;

    /// Looks at a variable without running any R code.
    fn inspect(&mut self, name: ConstantId) -> Result<Binding>;

    fn load(&mut self, name: ConstantId) -> Result<Value>;

    /// `is_plain` is what [`Host::inspect`] said.
    fn store(&mut self, name: ConstantId, value: Value, is_plain: bool) -> Result<()>;

    /// Calls a function of R's base package.
    fn apply(&mut self, function: &'static str, arguments: &[Value]) -> Result<Value>;

    /// As the condition of R's `if`.
    fn test(&mut self, condition: Value) -> Result<bool>;

    fn print(&mut self, value: Value) -> Result<()>;

    /// Called now and then. An error stops the run.
    fn poll(&mut self) -> Result<()>;

    /// How many bytes of the machine stack native code may use from here.
    fn stack_left(&self) -> usize;

    /// How many values the host is holding for the machine.
    fn held(&self) -> usize;

    /// Lets go of every value that is not among `live`.
    fn collect(&mut self, live: &mut dyn Iterator<Item = Value>);
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Binding {
    /// `None` if the variable is unbound, or if reading it would run R code.
    pub value: Option<Value>,
    /// Whether assigning it can neither fail nor run R code, and so can be put off.
    pub is_plain: bool,
}

/// What a program on R's values builds as it runs, and keeps for later runs.
#[derive(Default)]
pub(crate) struct Cache {
    names: OnceCell<variables::Names>,
    native: OnceCell<Result<lower::Library>>,
}
