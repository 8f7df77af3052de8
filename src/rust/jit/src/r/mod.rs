//! R's objects, environments and evaluator, as native code sees them.
//!
//! Generated code reads R's objects in place, so this module does too. [`probe`] checks their
//! layout against the running R before anything else uses it.

mod build;
pub mod complex;
mod environment;
pub mod ffi;
mod finalizers;
pub mod generator;
mod guard;
mod object;
mod options;
mod probe;
mod room;
mod session;
mod trap;
mod vector;
mod vm;

pub use build::*;
pub use environment::{Binding, Content, base_binding_from, find, find_function, stored_in};
pub use finalizers::{note_users_code, without_finalizers};
pub use generator::{is_drawing, settle_generator, start_drawing};
pub use guard::{
    Attempt, Jump, Protected, Signal, call_quietly, eval_quietly, guarded, is_interrupted,
    process_events, quietly,
};
pub use object::{NA_INTEGER, NA_REAL, Sexp, kind, layout};
pub use options::Setting;
pub use probe::probe;
pub use room::return_room;
pub use session::{session, start};
pub use trap::locate_handlers;
pub use vector::{Number, Stored};
pub use vm::{ForState, open_function, room_to_recurse, set_open_function};
