//! R's C API, made safe to call from Rust.
//!
//! Whatever can jump goes through [`guarded`] and returns a `Result`. A [`Sexp`] is borrowed from
//! whoever protects it; an [`Owned`] protects its value until it is dropped.

mod boundary;
mod build;
mod call;
mod external;
pub mod ffi;
mod owned;
mod register;
mod sexp;
mod source;

pub use boundary::{Unboxed, enter, fields as error_fields, guarded, reply, resume_later, shield};
pub use build::*;
pub use call::*;
pub use external::external;
pub use owned::Owned;
pub use sexp::{Element, Logical, NA_INTEGER, Sexp, SexpType};
pub use source::{source, sources};
