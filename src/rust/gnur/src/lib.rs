//! GNU R's own bytecode: its instruction table, text syntax, verifier and constants.

mod assemble;
mod builder;
mod code;
pub mod compile;
mod disassemble;
mod heap;
mod listing;
mod loops;
mod measure;
mod op;
mod reference;
mod shapes;
mod slot;
mod stored;
mod table;
pub mod text;
mod translate;
mod verify;

pub use assemble::{assemble, is_default_body};
pub use builder::{Builder, Label};
pub use code::{Code, Fault};
pub use disassemble::disassemble;
pub use heap::{Cell, Cells, Characters, Elements, Heap, Kind, Snippet, Unreadable, Value};
pub use listing::{Cases, Entry, LabelId, Listing, Row};
pub use measure::{Size, measure};
pub use op::{ConstId, Effect, Info, Item, Operand, Pc, Word};
pub use shapes::{Shape, Shapes, targets};
pub use slot::{Extras, Slot};
pub use table::{Instr, MATH1_FUNCTIONS, Op, VERSION};
pub use translate::translate;
pub use verify::{are_formals, verify};
