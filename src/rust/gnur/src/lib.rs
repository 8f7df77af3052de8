//! GNU R's own bytecode: its instruction table, text syntax, verifier and constants.

mod builder;
mod code;
mod op;
mod reference;
mod shapes;
mod table;

pub use builder::{Builder, Label};
pub use code::{Code, Fault};
pub use op::{ConstId, Effect, Info, Item, Operand, Pc, Word};
pub use shapes::{Extras, Shape, Shapes, Slot, targets};
pub use table::{Instr, MATH1_FUNCTIONS, Op, VERSION};
