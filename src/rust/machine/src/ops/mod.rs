//! What each operation means. The interpreters, the constant folder and native code all come here.

pub mod c;
pub mod format;
pub(crate) mod math;
pub mod r;
pub(crate) mod text;
