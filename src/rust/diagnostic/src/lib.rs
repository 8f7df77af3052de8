//! Source positions, error kinds and limits.

mod error;
pub mod limits;
mod render;
mod source;
mod suggest;

pub use error::{Details, Error, ErrorKind, Result};
pub use source::{Location, Source, Span};
pub use suggest::{closest, is_invisible, unexpected_character};
